"""ASGI middleware: the checks that a request passes before any route, and the security headers."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mbner.server.access import AccessPolicy, is_loopback_host
from mbner.server.responses import create_error_response

STATIC_PREFIX = "/static/"

_HOST_HEADER = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"  # An assignment to innerHTML throws.
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # A page's URL contains the token.
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class SecurityHeaders:
    """Adds the Content-Security-Policy and the related headers to every response."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        await self.app(scope, receive, send_with_headers)


@dataclass
class AccessGuard:
    """Rejects a request with a foreign Host or Origin header, or without the token.

    The token is a bearer token or the query parameter `token`. It is never a cookie, which a
    browser would send to every port of the host. Static files and `public_paths` need none.
    """

    app: ASGIApp
    access: AccessPolicy
    public_paths: Collection[str] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        rejection = self._find_rejection(scope) if scope["type"] == "http" else None
        await (rejection or self.app)(scope, receive, send)

    def _find_rejection(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_allowed_host(host):
            return create_error_response(403, "The Host header does not name this server.")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return create_error_response(403, "Requests from another origin are not allowed.")
        is_public = scope["path"].startswith(STATIC_PREFIX) or scope["path"] in self.public_paths
        if not is_public and not self._has_token(scope, headers):
            return create_error_response(
                401, "The token is missing or wrong. Use the URL that the server printed."
            )
        return None

    def _is_allowed_host(self, host: str) -> bool:
        """On loopback, allow only loopback names, against DNS rebinding. A tunnel may remap ports.

        A server on another address can have any name, and its token protects it.
        """
        if (match := _HOST_HEADER.fullmatch(host)) is None:
            return False
        name = match["ipv6"] or match["name"]
        return is_loopback_host(name) or not is_loopback_host(self.access.host)

    def _has_token(self, scope: Scope, headers: Headers) -> bool:
        if self.access.token is None:
            return True
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = QueryParams(scope["query_string"]).get("token", "")
        return secrets.compare_digest(token.encode(errors="replace"), self.access.token.encode())


@dataclass
class BodySizeGuard:
    """Rejects a body above `max_body_bytes`, without reading it if its length is declared."""

    app: ASGIApp
    max_body_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        declared_bytes = int(Headers(scope=scope).get("content-length", 0))
        body, has_more = bytearray(), True
        while has_more and max(declared_bytes, len(body)) <= self.max_body_bytes:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            has_more = message.get("more_body", False)
        if max(declared_bytes, len(body)) > self.max_body_bytes:
            detail = f"The request body exceeds the limit of {self.max_body_bytes:,} bytes."
            await create_error_response(413, detail)(scope, receive, send)
            return
        pending: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay_body() -> Message:
            return pending.pop() if pending else await receive()

        await self.app(scope, replay_body, send)
