"""What a request must pass before the application sees it."""

import functools
import ipaddress
import re
import secrets
from collections.abc import Collection, Iterable

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aftertaste._core.caller import flag
from aftertaste.server.body import body_refusal, receive_body
from aftertaste.server.error_responses import refusal, too_large
from aftertaste.server.schemas import MAX_BODY_BYTES

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_LONGEST_HOST = 260
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@functools.lru_cache(256)
def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


class Guard:
    """`open_paths` hold nothing of the model: a browser loads them, then asks for the token."""

    def __init__(
        self, app: ASGIApp, token: str | None, hosts: Iterable[str], open_paths: Collection[str]
    ) -> None:
        self._app, self._token, self._open_paths = app, token, open_paths
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if refused := self._refusal(scope):
            await refused(scope, receive, send_with_headers)
            return
        try:
            body = await receive_body(receive)
        except ClientDisconnect:
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await (body_refusal(body) or self._app)(scope, receive_again, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._answers_to(host):
            # Whoever reads this may have started the server either way.
            advice = f"See {flag('allow_hosts')}, or allow_hosts in Python."
            return refusal(403, f"Host: not a name of this server. {advice}", "Host")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Origin: requests from other sites are refused.", "Origin")
        if self._token is None:
            # This holds even if the application is mounted in a server that listens more widely.
            client = _address((scope.get("client") or [""])[0])
            if client and not client.is_loopback:
                return refusal(403, "Without a token, this server answers only its own machine.")
        elif scope["path"] not in self._open_paths and not _bears(headers, self._token):
            advice = "Authorization: send the server's token, as `Bearer TOKEN`."
            return refusal(401, advice, "Authorization", {"WWW-Authenticate": "Bearer"})
        length = headers.get("content-length", "")
        return too_large() if length.isdecimal() and float(length) > MAX_BODY_BYTES else None

    def _answers_to(self, header: str) -> bool:
        """Another site can point its own name at us, but it cannot pose as a bare address."""
        if len(header) > _LONGEST_HOST or not (found := _HOST.fullmatch(header)):
            return False
        host = found[1] or found[2]
        return host in self._hosts or is_loopback(host) or bool(self._token and _address(host))


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), token.encode())
