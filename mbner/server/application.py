"""The FastAPI application that each server starts from: guards, errors and static files."""

import mimetypes
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from mbner.errors import MbnerError
from mbner.server.access import AccessPolicy
from mbner.server.guards import STATIC_PREFIX, AccessGuard, BodySizeGuard, SecurityHeaders
from mbner.server.responses import AsciiJsonResponse, create_error_response
from mbner.utils.files import PACKAGE_ROOT

_SHARED_DIRECTORIES = {
    "shared": PACKAGE_ROOT / "server" / "static",
    "output": PACKAGE_ROOT / "formats" / "writers" / "assets",
}


def create_application(
    title: str,
    access: AccessPolicy,
    *,
    max_body_bytes: int,
    public_paths: Collection[str] = (),
    **fastapi_options: Any,
) -> FastAPI:
    """Return an application without routes, which serves the shared files at /static/shared/.

    A route reports bad input by raising MbnerError, which becomes status 400. The body of every
    error is `{"detail": message}`.

    Parameters
    ----------
    public_paths : collection of str
        The paths that need no token, such as a health check.
    **fastapi_options
        Passed to FastAPI. Its documentation pages are off, since they load from the network.
    """
    application = FastAPI(
        title=title,
        version=version("mbner"),
        docs_url=None,
        redoc_url=None,
        default_response_class=AsciiJsonResponse,
        exception_handlers={
            MbnerError: _report_input_error,
            OSError: _report_os_error,
            RequestValidationError: _report_validation_error,
        },
        **fastapi_options,
    )
    # The middleware that is added last runs first.
    application.add_middleware(BodySizeGuard, max_body_bytes=max_body_bytes)
    application.add_middleware(AccessGuard, access=access, public_paths=public_paths)
    application.add_middleware(SecurityHeaders)
    # The Windows registry can give .js a type that browsers reject for modules.
    mimetypes.add_type("text/javascript", ".js")
    for name, directory in _SHARED_DIRECTORIES.items():
        application.mount(STATIC_PREFIX + name, StaticFiles(directory=directory))
    return application


def mount_page(application: FastAPI, name: str, directory: Path) -> None:
    """Serve `directory` at /static/`name`/, and its index.html at /."""
    page = (directory / "index.html").read_text("utf-8")

    @application.get("/", include_in_schema=False)
    async def get_page() -> HTMLResponse:
        return HTMLResponse(page)

    application.mount(STATIC_PREFIX + name, StaticFiles(directory=directory))


async def _report_input_error(request: Request, error: MbnerError) -> Response:
    return create_error_response(400, str(error))


async def _report_os_error(request: Request, error: OSError) -> Response:
    prefix = f"{error.filename}: " if error.filename else ""
    return create_error_response(500, f"{prefix}{error.strerror or error}.")


async def _report_validation_error(request: Request, error: RequestValidationError) -> Response:
    """Describe the first problem. FastAPI's own response would repeat the whole input."""
    problem = error.errors()[0]
    location = ".".join(map(str, problem["loc"]))
    return create_error_response(422, f"{location:.200}: {problem['msg']:.500}.")
