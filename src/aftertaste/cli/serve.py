import logging
from typing import Annotated

from typer import Option

import aftertaste as at
from aftertaste._core.progress import log
from aftertaste.cli import shared
from aftertaste.cli.terminal import say


def serve(
    model: shared.ModelFile,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="AFTERTASTE_TOKEN", help="The secret that clients must send.")
    ] = None,
    allow_hosts: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="NAME", help="A name of this server; may be repeated."),
    ] = None,
    workers: Annotated[int, Option(min=1, max=256, help="Processes; each uses one core.")] = 1,
) -> None:
    """Serve a model over HTTP, with a page to try it.

    Replace the file, and the new model is taken up without a pause.
    """

    def announce(address: str) -> None:
        say(f"Serving {model} at {address} (the API is described at /docs). Ctrl+C stops it.")

    # The library's remarks on each request would put users' ids in the log.
    log.setLevel(logging.WARNING)
    say(f"Loading {model}.")
    at.serve(
        model,
        host=host,
        port=port,
        token=token,
        allow_hosts=allow_hosts or (),
        workers=workers,
        on_ready=announce,
    )
