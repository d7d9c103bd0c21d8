"""The HTML output, in headless Chromium with real clicks and key presses."""

import json
import os
import select
import shutil
import subprocess
import time

import pytest

from marked_text import parse_marked_text
from mbner import Document, Tagger, cli, write
from mbner.formats.explanations import write_explanations

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1280,800"
)
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "ArrowRight": 39}
INJECTION = "</template></script><img/src=x/onerror=document.title=1>&amp;\"'<!--"


class BrowserTab:
    """One tab, controlled through the DevTools protocol on file descriptors 3 and 4."""

    def __init__(self, executable, profile_directory):
        flags = [*CHROMIUM_FLAGS.split(), f"--user-data-dir={profile_directory}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", executable]
        self.process = subprocess.Popen(
            [*command, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.buffer, self.request_id, self.session = b"", 0, {}
        tab = self.send_command("Target.createTarget", url="about:blank")
        self.session = self.send_command("Target.attachToTarget", flatten=True, **tab)

    def send_command(self, method, **params):
        self.request_id += 1
        message = {"id": self.request_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.buffer:
                readable, _, _ = select.select([self.process.stdout], [], [], 60)
                assert readable, "Chromium did not respond within 60 seconds"
                chunk = self.process.stdout.read(1 << 16)
                assert chunk, "Chromium has exited"
                self.buffer += chunk
            response, _, self.buffer = self.buffer.partition(b"\0")
            if (response := json.loads(response)).get("id") == self.request_id:
                return response["result"]

    def evaluate_script(self, expression):
        response = self.send_command("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in response, response
        return response["result"].get("value")

    def open_page(self, path):
        self.send_command("Page.navigate", url=path.as_uri())
        for _ in range(600):
            state = self.evaluate_script("document.readyState + location.href")
            if state == "complete" + path.as_uri():
                return
            time.sleep(0.05)
        pytest.fail("The page did not load within 30 seconds")

    def get_visible_texts(self, selector):
        elements = f"[...document.querySelectorAll({selector!r})]"
        return self.evaluate_script(
            f"{elements}.filter(e => e.checkVisibility()).map(e => e.textContent)"
        )

    def click_element(self, selector):
        # Chromium drops input until a new page has been painted.
        frames = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        self.send_command("Runtime.evaluate", expression=frames, awaitPromise=True)
        box = self.evaluate_script(
            f"document.querySelector({selector!r}).getClientRects()[0].toJSON()"
        )
        event = {"x": box["x"] + 5, "y": box["y"] + 5, "button": "left", "clickCount": 1}
        for event_type in ("mousePressed", "mouseReleased"):
            self.send_command("Input.dispatchMouseEvent", type=event_type, **event)

    def press_keys(self, *keys):
        for key in keys:
            for event_type in ("keyDown", "keyUp"):
                self.send_command(
                    "Input.dispatchKeyEvent",
                    type=event_type,
                    key=key,
                    windowsVirtualKeyCode=KEY_CODES[key],
                )


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None or os.name != "posix":
        pytest.skip("chromium is not installed")
    browser = BrowserTab(executable, tmp_path_factory.mktemp("profile"))
    with browser.process:
        yield browser
        browser.process.terminate()


@pytest.fixture
def build_page(cases, tmp_path):
    """Return a function that runs a command with HTML output, and returns the page's path."""

    def run_command(command):
        model_path, page_path = tmp_path / "model", tmp_path / "page.html"
        Tagger.train(cases / "train-small.conll", gazetteers="none").save(model_path)
        text = "Ilse Varnok joined Kestrel Works in Orrin. The clerk thanked Ilse Varnok."
        assert cli.run([command, "-m", str(model_path), "--text", text, "-o", str(page_path)]) == 0
        return page_path

    return run_command


def test_label_checkbox_filters_text_and_table(browser, build_page):
    browser.open_page(build_page("tag"))
    assert browser.get_visible_texts("h1") == ["4 names in 1 document"]
    assert browser.get_visible_texts("tbody tr")[0] == "Ilse VarnokPER2"
    assert browser.get_visible_texts("mark small") == ["PER", "ORG", "LOC", "PER"]
    browser.click_element("label:last-child")
    assert browser.get_visible_texts("mark small") == ["ORG", "LOC"]
    assert browser.get_visible_texts("td:first-child") == ["Kestrel Works", "Orrin"]
    assert browser.get_visible_texts("mark")[0].startswith("Ilse Varnok")
    assert browser.evaluate_script("performance.getEntriesByType('resource').length") == 0


def test_merged_names_are_searchable_and_link_to_their_mentions(browser, tmp_path):
    def search_names(query):
        browser.evaluate_script("document.querySelector('#names input').select()")
        browser.send_command("Input.insertText", text=query)
        return browser.get_visible_texts("tr[data-variants] a")

    texts = [
        "[Jörg Müller](PER) left [Łódź](LOC). [Müller](PER) wrote.",
        " ".join(f"[Ship {i}](SHIP)" for i in range(150)),
        "Then [MÜLLER](PER) sailed.",
    ]
    write([parse_marked_text(text, f"d{i}") for i, text in enumerate(texts)], tmp_path / "a.html")
    browser.open_page(tmp_path / "a.html")
    rows = browser.get_visible_texts("tbody tr")
    assert (len(rows), rows[0]) == (100, "Jörg MüllerMüller · MÜLLERPER3")
    browser.evaluate_script("document.querySelector('#names > button').click()")
    assert len(browser.get_visible_texts("tbody tr")) == 152
    assert search_names("lodz") == search_names("ŁÓDŹ") == ["Łódź"]
    assert search_names("[(*") == []
    assert search_names("muller, JORG") == ["Jörg Müller"]
    browser.press_keys("Tab", "Enter")
    assert browser.get_visible_texts(".mentions li")[1:] == [
        "Jörg Müller left Łódź. Müller wrote. d0",
        "Then MÜLLER sailed. d2",
    ]
    browser.click_element(".mentions li:last-child a")
    assert browser.evaluate_script("document.querySelector(':target').textContent") == "MÜLLERPER"
    browser.evaluate_script("document.querySelector('#m2').click()")
    assert browser.get_visible_texts("[aria-expanded]") == ["Łódź"]


def test_click_or_key_press_shows_explanation(browser, build_page):
    browser.open_page(build_page("explain"))
    assert browser.get_visible_texts("#why li") == []
    # Hide LOC, then select the first entity.
    browser.press_keys("Tab", " ", "Tab", "Tab", "Tab", "Enter")
    assert browser.get_visible_texts("#why h2 bdi") == ["Ilse Varnok"]
    assert "train-small.conll:" in browser.get_visible_texts("#why cite")[0]
    browser.press_keys("ArrowRight")
    assert browser.get_visible_texts("#why h2 bdi") == ["Kestrel Works"]
    browser.press_keys("ArrowRight")
    assert browser.get_visible_texts("#why h2 bdi") == ["Ilse Varnok"]
    browser.press_keys("Escape")
    assert (
        browser.get_visible_texts("#why li")
        == browser.get_visible_texts("[aria-expanded=true]")
        == []
    )
    browser.click_element("mark:nth-of-type(2)")
    assert browser.get_visible_texts("#why h2 bdi") == ["Kestrel Works"]


def test_markup_in_user_text_is_escaped(browser, tmp_path):
    tokens, spans = [[INJECTION, INJECTION + "X", "left"]], [(1, 2, INJECTION)]
    document = Document.from_tokens(tokens, spans, id=INJECTION, source=INJECTION)
    tagger = Tagger.train([document], "classic", gazetteers="none", k=1)
    write([document], tmp_path / "tag.html")
    write_explanations([(document, tagger.explain(document))], tmp_path / "explain.html")
    for name in ("tag.html", "explain.html"):
        browser.open_page(tmp_path / name)
        browser.click_element("mark")
        assert browser.get_visible_texts(".text") == [f"{INJECTION} {INJECTION}X{INJECTION} left"]
        assert (
            browser.get_visible_texts("article h2")
            == browser.get_visible_texts("label bdi")
            == [INJECTION]
        )
        assert browser.evaluate_script("document.querySelectorAll('img, script').length") == 1
    assert browser.get_visible_texts("#why cite")[0] == f"{INJECTION}:1"


def test_empty_page_shows_zero_counts(browser, tmp_path):
    write([], tmp_path / "empty.html")
    browser.open_page(tmp_path / "empty.html")
    assert browser.get_visible_texts("h1") == ["0 names in 0 documents"]
