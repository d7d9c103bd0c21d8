"""Fixtures that run an application on 127.0.0.1, and open it in the system's Chromium."""

import shutil
import threading
from contextlib import ExitStack

import pytest

from mbner.server.access import LOOPBACK_HOST, TOKEN_VARIABLE
from mbner.server.launcher import create_server, get_port, open_listener

TIMEOUT_MILLISECONDS = 30_000


@pytest.fixture(autouse=True)
def unset_token_variable(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)


@pytest.fixture
def start_server():
    """Return a function that serves an application in a thread, and returns its port."""
    with ExitStack() as stack:

        def start_server(application):
            listener = stack.enter_context(open_listener(LOOPBACK_HOST, 0))
            server = create_server(application)
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return get_port(listener)

        yield start_server


@pytest.fixture(scope="module")
def chromium():
    """The browser. Playwright's event loop occupies the main thread, so it ends with the module."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("chromium is not installed")
    sync_api.expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Return a function that opens a URL in a new tab.

    The test fails on an uncaught exception, a CSP violation or a request to another host.
    """
    context = chromium.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(TIMEOUT_MILLISECONDS)
    problems = []

    def record_request(request):
        if not request.url.startswith((f"http://{LOOPBACK_HOST}:", "file:")):
            problems.append(f"request to {request.url}")

    def record_message(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    context.on("request", record_request)
    context.on("console", record_message)
    context.on("weberror", lambda error: problems.append(error.error.stack or str(error.error)))

    def open_page(url):
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert problems == []
