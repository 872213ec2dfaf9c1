"""The application: endpoints, pages and the guard in front of them."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response

from aftertaste._core.files import PathLike
from aftertaste._core.version import __version__
from aftertaste.errors import OptionError
from aftertaste.server import schemas
from aftertaste.server.body import body_refusal
from aftertaste.server.error_responses import HANDLED, handle_error
from aftertaste.server.guard import Guard
from aftertaste.server.metrics import Measured, Metrics
from aftertaste.server.reload import LiveModel, warm_up_model
from aftertaste.server.routes import Endpoints

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGES = {"index.html": "/", "docs.html": "/docs"}
_DESCRIPTION = (
    f"Bodies are JSON of up to {schemas.MAX_BODY_BYTES >> 20} MB. A batch holds up to "
    f"{schemas.MAX_BATCH_ROWS:,} rows, and a text up to {schemas.MAX_TEXT_CHARACTERS:,} "
    "characters. A request that is refused gets a 4xx status, with the reason in `error` and its "
    "place in `field`. A server that has a token wants `Authorization: Bearer TOKEN`."
)


def create_app(
    model_path: PathLike, *, token: str | None = None, allow_hosts: Iterable[str] = ()
) -> FastAPI:
    """Make an ASGI application that serves the model in a file, and follows that file's changes.

    Parameters
    ----------
    model_path : path
        A saved model.
    token : str, optional
        16 or more ASCII characters, which clients send as `Authorization: Bearer TOKEN`.
        Without one, the application answers only its own machine.
    allow_hosts : list of str
        The names, other than localhost, by which clients reach it.

    Returns
    -------
    fastapi.FastAPI

    Examples
    --------
    >>> import aftertaste as at
    >>> from aftertaste.server import create_app
    >>> from fastapi.testclient import TestClient
    >>> at.train(at.generate(300), "ridge", holdout=0).save("beer.model")
    >>> client = TestClient(create_app("beer.model"), "http://localhost")
    >>> list(client.post("/predict", json={"text": "Crisp and bright."}).json())
    ['prediction', 'low', 'high', 'evidence']
    """
    if token is not None and not re.fullmatch(r"[!-~]{16,}", token):
        raise OptionError(
            "A token is 16 or more ASCII characters, with no spaces. "
            "`openssl rand -hex 24` makes a good one."
        )
    live = LiveModel(Path(model_path).absolute(), Metrics())

    @asynccontextmanager
    async def following_the_file(app: FastAPI) -> AsyncIterator[None]:
        warm_up(app)
        following = asyncio.create_task(live.follow())
        yield
        following.cancel()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="Aftertaste",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=following_the_file,
        exception_handlers=dict.fromkeys(HANDLED, handle_error),
    )
    app.state.live = live
    routes = Endpoints(live).add_to(app.router)
    open_paths = {"/openapi.json", *_add_pages(app)}
    hosts = [allow_hosts] if isinstance(allow_hosts, str) else allow_hosts
    app.add_middleware(Guard, token=token, hosts=hosts, open_paths=open_paths)
    app.add_middleware(Measured, metrics=live.metrics, routes=routes)
    return app


def warm_up(app: FastAPI) -> None:
    """Load the kernels that requests need.

    This starts Polars' threads, so `create_app` leaves it to the process that serves. A server
    that makes the application and then forks, as gunicorn's `--preload` does, would hang otherwise.
    """
    warm_up_model(app.state.live.current.model)
    body_refusal(b"")


def _add_pages(app: FastAPI) -> list[str]:
    paths = []
    for file in (files(__package__) / "static").iterdir():
        if media_type := _MEDIA_TYPES.get(Path(file.name).suffix):
            paths.append(_PAGES.get(file.name, f"/static/{file.name}"))
            app.add_route(paths[-1], _fixed(file.read_bytes(), media_type), include_in_schema=False)
    return paths


def _fixed(content: bytes, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def respond(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return respond
