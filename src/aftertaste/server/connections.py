"""Closing connections whose clients have stalled. Uvicorn times only the gap after an answer."""

import asyncio
import math
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 1000
PATIENCE_SECONDS = 15.0
_LEAST_BYTES_A_SECOND = 10_000
_MAX_HEAD_BYTES = 1 << 20


class TimedConnection(HttpToolsProtocol):
    """A client has `PATIENCE_SECONDS` to send a request or to take an answer.

    A body that keeps coming earns more time. The time that we take to answer does not count.
    """

    _deadline = math.inf
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_for_client()
        self._check_deadline()
        if len(self.connections) >= MAX_CONNECTIONS:
            # Otherwise stalled clients could hold every place, by coming back as they are dropped.
            others = cast(set[TimedConnection], self.connections - {self})
            if (stalest := min(others, key=lambda other: other._deadline))._deadline < math.inf:
                stalest._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _MAX_HEAD_BYTES:
            self._drop()

    def on_body(self, body: bytes) -> None:
        earned = self._deadline + len(body) / _LEAST_BYTES_A_SECOND
        self._deadline, self._head_bytes = min(earned, self.loop.time() + PATIENCE_SECONDS), 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        if not (self.cycle.response_complete or self.flow.write_paused):
            self._deadline = math.inf
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._wait_for_client()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._wait_for_client()
        super().pause_writing()

    def _wait_for_client(self) -> None:
        self._deadline = self.loop.time() + PATIENCE_SECONDS

    def _check_deadline(self) -> None:
        """One timer for each connection costs less than one for each request."""
        left = self._deadline - self.loop.time()
        self._timer = self.loop.call_later(min(left, PATIENCE_SECONDS), self._check_deadline)
        if left <= 0:
            self._drop()

    def _drop(self) -> None:
        self._timer.cancel()
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read what is buffered.
