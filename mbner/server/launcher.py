"""Opening a server's socket, and running uvicorn on it."""

import errno
import socket
from typing import TYPE_CHECKING

from mbner.errors import MbnerError, UsageError
from mbner.server.extra import check_server_extra

if TYPE_CHECKING:
    import uvicorn
    from starlette.types import ASGIApp

_MAX_PORT = 65535
_SHUTDOWN_TIMEOUT_SECONDS = 3


def open_listener(host: str, port: int | None, default_port: int = 0) -> socket.socket:
    """Return a listening socket. Call this before slow work, so that errors appear at once.

    If `port` is None, it has `default_port` if that is free, and otherwise any free port.
    Raises MbnerError if the `server` extra is missing or the address is unavailable.
    """
    check_server_extra()
    if port is not None and not 0 <= port <= _MAX_PORT:
        raise UsageError(f"`port` must be between 0 and {_MAX_PORT}, got {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    bound_port = default_port if port is None else port
    try:
        listener = socket.create_server((host, bound_port), family=family)
    except (OSError, TypeError) as error:  # TypeError: the host name cannot be encoded.
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
            raise MbnerError(f"Cannot listen on port {bound_port} of {host!r}: {reason}.") from None
        if port is None and default_port:
            return open_listener(host, 0)
        raise MbnerError(
            f"Port {bound_port} of {host} is in use. Stop the program that uses it, or specify "
            "another `port`."
        ) from None
    # Connections inherit this. Without it, a small response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def get_port(listener: socket.socket) -> int:
    """Return the port that `listener` is bound to."""
    return int(listener.getsockname()[1])


def create_server(application: "ASGIApp") -> "uvicorn.Server":
    """Return a uvicorn server without an access log, which would record the token."""
    import uvicorn

    config = uvicorn.Config(
        application,
        access_log=False,
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        ws="none",
    )
    return uvicorn.Server(config)


def run_server(application: "ASGIApp", listener: socket.socket) -> None:
    """Serve `application` until SIGINT or SIGTERM, which uvicorn raises again after shutdown."""
    create_server(application).run(sockets=[listener])
