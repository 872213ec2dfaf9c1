"""A model over HTTP, with a page to try it. Everything here calls the public `Model` methods."""

from aftertaste.server.app import create_app
from aftertaste.server.listen import serve

__all__ = ["create_app", "serve"]
