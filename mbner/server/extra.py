"""The check for the `server` extra. This module imports nothing that the extra installs."""

from importlib.util import find_spec

from mbner.errors import MbnerError, describe_missing_extra


def check_server_extra() -> None:
    """Raise MbnerError unless FastAPI and uvicorn are installed."""
    if find_spec("fastapi") is None or find_spec("uvicorn") is None:
        raise MbnerError(describe_missing_extra("This command", "server"))
