"""The guards, the launcher and the shared JavaScript modules, on a minimal application."""

import sys

import pytest

pytest.importorskip("fastapi", reason="the server extra is not installed")

import httpx

from mbner.errors import InputError, MbnerError, UsageError
from mbner.server.access import LOOPBACK_HOST, AccessPolicy
from mbner.server.application import create_application, mount_page
from mbner.server.launcher import get_port, open_listener
from mbner.utils.escaping import escape_control_characters

TOKEN = "0123456789abcdef"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PAGE = """<!DOCTYPE html><link rel="icon" href="/static/shared/icon.svg">
<link rel="stylesheet" href="/static/shared/base.css"><body><p id="text"></p>"""


@pytest.fixture
def connect(start_server, tmp_path):
    """Return a function that starts an echo server on loopback, and returns a client of it."""
    (tmp_path / "index.html").write_text(PAGE)

    def connect(host=LOOPBACK_HOST, token=TOKEN):
        access = AccessPolicy(host, token)
        application = create_application("echo", access, max_body_bytes=200, public_paths=["/up"])
        mount_page(application, "echo", tmp_path)
        application.get("/up")(lambda: True)

        @application.post("/echo")
        def echo_words(words: list[str]):
            if not words:
                raise InputError("`words` is empty.")
            return words

        port = start_server(application)
        return httpx.Client(base_url=f"http://{LOOPBACK_HOST}:{port}", trust_env=False, timeout=30)

    return connect


def test_token_is_required_except_on_public_paths(connect):
    with connect() as client:
        for path in ("/", "/?token=", "/?token=é", f"/?token={TOKEN}0", "/openapi.json"):
            assert client.get(path).status_code == 401
        assert client.post("/echo", json=["a"]).status_code == 401
        assert client.post("/echo", json=["a"], headers=BEARER).json() == ["a"]
        for path in (f"/?token={TOKEN}", "/up", "/static/shared/api.js"):
            assert client.get(path).status_code == 200
        assert client.get("/static/shared/%2e%2e/access.py").status_code == 404


def test_foreign_host_or_origin_is_rejected(connect):
    with connect(token=None) as client:
        for host in ("localhost:9", "[::1]:9", "127.0.0.1"):
            assert client.get("/", headers={"Host": host}).status_code == 200
        for host in ("example.test", "127.0.0.1.example.test", "a@127.0.0.1"):
            assert client.get("/", headers={"Host": host}).status_code in (400, 403)
        for origin in ("http://example.test", "null", "http://127.0.0.1:9"):
            assert client.post("/echo", json=["a"], headers={"Origin": origin}).status_code == 403
        own_origin = {"Origin": str(client.base_url).rstrip("/")}
        assert client.post("/echo", json=["a"], headers=own_origin).status_code == 200


def test_policy_of_public_host_accepts_any_name_with_token(connect):
    with connect(host="0.0.0.0") as client:
        assert client.get("/", headers={"Host": "example.test"}).status_code == 401
        assert client.get("/", headers={"Host": "example.test", **BEARER}).status_code == 200


def test_bad_body_gets_client_error_with_message(connect):
    headers = {"Content-Type": "application/json"}
    with connect(token=None) as client:
        for content, status in [
            (b"[" * 201, 413),
            (iter([b"[" * 150] * 2), 413),
            (b"[", 422),
            (b"[NaN]", 422),
            (b"[]", 400),
        ]:
            response = client.post("/echo", content=content, headers=headers)
            assert response.status_code == status
            assert isinstance(response.json()["detail"], str)
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert client.post("/echo", content=b'["\\ud800"]', headers=headers).json() == ["\ud800"]


def test_token_is_generated_unless_host_is_loopback(monkeypatch):
    assert AccessPolicy.from_host("localhost").token is None
    assert AccessPolicy.from_host("::1").format_url(80) == "http://[::1]:80/"
    tokens = {AccessPolicy.from_host(host).token for host in ("0.0.0.0", "", "example.test")}
    assert len({*tokens, AccessPolicy.from_host(require_token=True).token} - {None}) == 4
    monkeypatch.setenv("MBNER_TOKEN", TOKEN)
    assert AccessPolicy.from_host().format_url(80) == f"http://127.0.0.1:80/?token={TOKEN}"
    monkeypatch.setenv("MBNER_TOKEN", "short")
    with pytest.raises(UsageError, match="16 to 256"):
        AccessPolicy.from_host()


def test_used_port_is_an_error_only_if_specified():
    with open_listener(LOOPBACK_HOST, 0) as listener:
        port = get_port(listener)
        with pytest.raises(MbnerError, match=f"Port {port} of 127.0.0.1 is in use"):
            open_listener(LOOPBACK_HOST, port)
        with open_listener(LOOPBACK_HOST, None, default_port=port) as other_listener:
            assert get_port(other_listener) != port
    with pytest.raises(UsageError, match="got 70000"):
        open_listener(LOOPBACK_HOST, 70000)


def test_missing_extra_is_reported(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(MbnerError, match=r"\.\[server\]"):
        open_listener(LOOPBACK_HOST, 0)


def test_entities_are_rendered_as_text_at_code_point_offsets(connect, open_page):
    text = "😀 <b>𠮷田</b> \u202e\x1b\r شركة"
    spans = [{"start": 5, "end": 7, "label": "<i>"}, {"start": 16, "end": 20, "label": "ORG"}]
    with connect() as client:
        page = open_page(str(client.base_url.join(f"/?token={TOKEN}")))
    script = """async ([text, spans]) => {
        const { setChildren } = await import("/static/shared/dom.js");
        const { renderEntities } = await import("/static/shared/entities.js");
        const { postJson } = await import("/static/shared/api.js");
        const [echoed] = await postJson("/echo", [text]);
        setChildren(document.getElementById("text"), renderEntities(echoed, spans));
    }"""
    page.evaluate(script, [text, spans])
    assert page.locator("mark").all_text_contents() == ["𠮷田<i>", "شركةORG"]
    expected = escape_control_characters(text[:7] + "<i>" + text[7:] + "ORG", keep_layout=True)
    assert page.locator("#text").text_content() == expected
    assert page.locator("b, i").count() == 0
