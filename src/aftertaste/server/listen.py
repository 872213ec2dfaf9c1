"""Listening on a port."""

import gc
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress

import uvicorn

from aftertaste._core.files import PathLike
from aftertaste.errors import OptionError
from aftertaste.server.app import create_app
from aftertaste.server.guard import is_loopback

_MOST_CONNECTIONS = 1000


def serve(
    model_path: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serve a model over HTTP until interrupted.

    Parameters
    ----------
    model_path, token, allow_hosts
        As for `aftertaste.server.create_app`. `allow_hosts` needs a token.
    host : str, default "127.0.0.1"
        The address to listen on. Any but a loopback address needs a token.
    port : int, default 8000
        0 picks a free one.
    on_ready : callable, optional
        Gets the server's URL once it is listening.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.train(at.generate(300), "ridge", holdout=0).save("beer.model")
    >>> at.serve("beer.model", on_ready=print)  # doctest: +SKIP
    http://127.0.0.1:8000
    """
    if token is None and not is_loopback(host):
        raise OptionError(
            f"Listening on {host or 'every address'} would show the model, and the rating "
            "histories in it, to other machines. Set a token in AFTERTASTE_TOKEN."
        )
    names = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    if names and token is None:
        raise OptionError("--allow-host lets other machines in, so it needs a token.")
    app = create_app(model_path, token=token, allow_hosts=[host, *names])
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=10,
    )
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        # Full collections would walk every imported module, and pause requests for as long.
        gc.collect()
        gc.freeze()
        if on_ready:
            on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_MOST_CONNECTIONS)
    except (OSError, OverflowError) as error:
        raise OptionError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another with --port or --host."
        ) from error
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
