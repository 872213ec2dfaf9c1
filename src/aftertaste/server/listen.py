"""Listening on a port."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors.multiprocess import SIGNALS, Multiprocess

from aftertaste._core.caller import naming_flags, option
from aftertaste._core.files import PathLike
from aftertaste._core.progress import log
from aftertaste.errors import AftertasteError, OptionError
from aftertaste.server.app import create_app, warm_up
from aftertaste.server.connections import MAX_CONNECTIONS, TimedConnection
from aftertaste.server.guard import is_loopback
from aftertaste.server.metrics import shared_by_workers


def serve(
    model_path: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    workers: int = 1,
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
    workers : int, default 1
        Processes that answer, each with its own copy of the model. More than one are spawned, so a
        script must call this from its main thread, under `if __name__ == "__main__":`.
    on_ready : callable, optional
        Gets the server's URL once it is listening.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.train(at.generate(300), "ridge", holdout=0).save("beer.model")
    >>> at.serve("beer.model", on_ready=print)  # doctest: +SKIP
    http://127.0.0.1:8000
    """
    if workers < 1:
        raise OptionError(f"workers must be 1 or more, not {workers}.")
    if token is None and not is_loopback(host):
        raise OptionError(
            f"Listening on {host or 'every address'} would show the model, and the rating "
            "histories in it, to other machines. Set a token in AFTERTASTE_TOKEN."
        )
    names = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    if names and token is None:
        raise OptionError(f"{option('allow_hosts')} lets other machines in, so it needs a token.")
    make_app = partial(_ready_app, model_path, token, [host, *names])
    # Even with workers: a bad model is refused here, and kernels are compiled once for them all.
    app = make_app()
    config = uvicorn.Config(
        app if workers == 1 else partial(_worker_app, make_app),
        factory=workers > 1,
        workers=workers,
        http=TimedConnection,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        # One worker often accepts a whole burst of connections. Renewed, they go to the least busy.
        limit_connection_max_age=None if workers == 1 else 2,
        timeout_worker_healthcheck=60,
        timeout_graceful_shutdown=10,
    )
    # A request's fields have Python's names, however the server was started.
    with _listen(host, port) as listener, suppress(KeyboardInterrupt), naming_flags(False):
        if on_ready:
            on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            _supervise(config, listener)


def _ready_app(model_path: PathLike, token: str | None, hosts: list[str]) -> FastAPI:
    app = create_app(model_path, token=token, allow_hosts=hosts)
    warm_up(app)
    # Full collections would walk every imported module, and pause requests for as long.
    gc.collect()
    gc.freeze()
    return app


def _supervise(config: uvicorn.Config, listener: socket.socket) -> None:
    """Run the workers, and replace any that dies."""
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    supervisor = Multiprocess(config, [listener])
    try:
        with shared_by_workers():
            supervisor.run()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise AftertasteError("A worker could not start, for the reason above.")


def _worker_app(make_app: Callable[[], FastAPI]) -> FastAPI:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        return make_app()
    except AftertasteError as error:
        log.error(error)
        sys.exit(STARTUP_FAILURE)  # Any other status would have it started again, for ever.


def _stop_with_parent() -> None:
    """A killed supervisor must not leave workers that hold the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError) as error:
        raise OptionError(
            f"Cannot listen on {host}, port {port} ({error}). "
            f"Choose another with {option('port')} or {option('host')}."
        ) from error
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
