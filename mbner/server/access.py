"""The address that a server listens on, and the token that its clients need."""

import ipaddress
import os
import re
import secrets
from dataclasses import dataclass, field
from typing import Self

from mbner.errors import UsageError

LOOPBACK_HOST = "127.0.0.1"
TOKEN_VARIABLE = "MBNER_TOKEN"

_VALID_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,256}")  # Needs no escaping in a URL or a header.


def is_loopback_host(host: str) -> bool:
    """Whether `host` is "localhost" or a loopback address. No name is resolved."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class AccessPolicy:
    """Who may use a server. Create one with `from_host`.

    Attributes
    ----------
    host : str
        The name or address to listen on.
    token : str or None
        The secret that a request must carry. It is None only on a loopback host.
    """

    host: str
    token: str | None = field(repr=False)

    @classmethod
    def from_host(cls, host: str = LOOPBACK_HOST, *, require_token: bool = False) -> Self:
        """Return the policy for `host`, with $MBNER_TOKEN as its token if that is set.

        Otherwise it has a random token if `require_token` is set or `host` is not loopback.
        """
        token = os.environ.get(TOKEN_VARIABLE) or None
        if token is not None and not _VALID_TOKEN.fullmatch(token):
            raise UsageError(
                f"${TOKEN_VARIABLE} must be 16 to 256 ASCII letters, digits or characters from "
                "._~-. Unset it to get a random token."
            )
        if token is None and (require_token or not is_loopback_host(host)):
            token = secrets.token_urlsafe(24)
        return cls(host, token)

    def format_url(self, port: int) -> str:
        """Return the URL of the start page, with the token."""
        # A browser cannot open a wildcard address.
        host = {"0.0.0.0": LOOPBACK_HOST, "::": "::1"}.get(self.host, self.host)
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return f"http://{authority}/" + ("" if self.token is None else f"?token={self.token}")
