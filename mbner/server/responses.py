"""JSON responses."""

import json
from typing import Any

from starlette.responses import JSONResponse


class AsciiJsonResponse(JSONResponse):
    """JSON with every non-ASCII character escaped, since UTF-8 cannot encode a lone surrogate.

    A route that returns one directly also avoids FastAPI's slow conversion of its result.
    """

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode("ascii")


def create_error_response(status_code: int, message: str) -> AsciiJsonResponse:
    """Return `{"detail": message}`, the body of every error."""
    headers = {"WWW-Authenticate": "Bearer"} if status_code == 401 else None
    return AsciiJsonResponse({"detail": message}, status_code, headers)
