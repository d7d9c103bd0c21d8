"""The page in Chromium, against the real server."""

import errno
import os

import pytest

import mbner
from mbner.server.access import AccessPolicy

pytest.importorskip("fastapi", reason="the server extra is not installed")
expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

from mbner.server.review.application import create_review_application  # noqa: E402

TEXT = "The Grey Petrel met Silver Tern off Orrin today."
EXHAUSTED = "The archive is exhausted"


@pytest.fixture
def open_review(start_session, start_server, open_page, lookup_model):
    """Return a function that opens a review with the labels 1 PORT and 2 SHIP."""

    def open_review(*texts):
        session, access = (
            start_session(texts, lookup_model),
            AccessPolicy.from_host(require_token=True),
        )
        page = open_page(
            access.format_url(start_server(create_review_application(session, access)))
        )
        expect(page.locator("#sentence")).to_be_visible()
        return page

    return open_review


def read_names(path):
    return [[(entity.text, entity.label) for entity in d.entities] for d in mbner.read(path)]


def press_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def get_piece(page, text):
    return page.locator("#sentence").get_by_text(text, exact=True).last


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def accept_last_sentence(page):
    page.keyboard.press("Enter")
    expect(page.get_by_text(EXHAUSTED)).to_be_visible()


def test_keyboard_edits_skips_and_undoes(open_review, labels_path):
    page = open_review(TEXT)
    press_keys(page, "ArrowDown Shift+ArrowUp")  # "The" joins the first entity.
    press_keys(page, "ArrowRight ArrowRight Shift+ArrowRight 1 2")
    press_keys(page, "ArrowDown Delete z ArrowUp x")
    accept_last_sentence(page)
    assert read_names(labels_path) == [[("The Grey Petrel", "SHIP"), ("Silver Tern", "SHIP")]]

    page.keyboard.press("z")
    expect(page.locator("#sentence mark")).to_have_count(2)
    assert read_names(labels_path) == []
    page.keyboard.press("s")
    click_button(page, "Review 1 skipped sentence")
    expect(page.locator("#sentence mark").last).to_have_text("OrrinPORT")


def test_mouse_edits_and_changes_an_earlier_answer(open_review, labels_path):
    page = open_review(TEXT)
    get_piece(page, "Silver").drag_to(get_piece(page, "off"))
    page.locator(".label-bar").get_by_role("button", name="SHIP").click()
    handle = page.locator(".handle[data-edge=end]").bounding_box()
    page.mouse.move(handle["x"] + 4, handle["y"] + handle["height"] / 2)
    page.mouse.down()
    get_piece(page, "Tern").hover()
    page.mouse.up()
    get_piece(page, "Grey").click()
    click_button(page, "Remove")
    click_button(page, "Accept")
    expect(page.get_by_text(EXHAUSTED)).to_be_visible()
    assert read_names(labels_path) == [[("Silver Tern", "SHIP"), ("Orrin", "PORT")]]

    page.get_by_role("link", name="Answers").click()
    page.get_by_role("link", name="Edit").click()
    get_piece(page, "today").click()
    click_button(page, "Accept")
    expect(page.locator(".list mark")).to_have_count(3)
    assert read_names(labels_path)[0][2] == ("today", "SHIP")
    click_button(page, "Delete")
    expect(page.get_by_text("There is no answer to show.")).to_be_visible()
    assert read_names(labels_path) == []


@pytest.mark.parametrize(
    ("text", "keys", "expected_name"),
    [
        ("👩‍👩‍👧 😀 saw 𝔅ram", "ArrowRight ArrowRight ArrowRight ArrowRight", "𝔅ram"),
        ("𠮷在北京见他。", "ArrowRight ArrowRight ArrowRight Shift+ArrowRight", "北京"),
        ("زار محمد القاهرة أمس", "ArrowLeft ArrowLeft Shift+ArrowLeft", "محمد القاهرة"),
        ("Vesby-based crews", "ArrowRight Alt+Shift+ArrowLeft Alt+Shift+ArrowLeft", "Vesby"),
    ],
)
def test_offsets_in_any_script(open_review, labels_path, text, keys, expected_name):
    page = open_review(text)
    press_keys(page, f"{keys} 1")
    expect(page.locator("#sentence mark")).to_have_text(f"{expected_name}PORT")
    accept_last_sentence(page)
    assert read_names(labels_path) == [[(expected_name, "PORT")]]


def test_text_and_labels_stay_text(open_review, labels_path):
    page = open_review("Orrin wrote <b>bold</b> &amp; left")
    expect(page.locator("#sentence")).to_have_text("OrrinPORT wrote <b>bold</b> &amp; left")
    press_keys(page, "ArrowDown l")
    page.keyboard.type("<i>NEW</i>\n")
    expect(page.locator("#sentence small")).to_have_text("<i>NEW</i>")
    click_button(page, "Rename <i>NEW</i>")
    page.keyboard.type("SHIP<br>\n")
    expect(page.locator("#sentence small")).to_have_text("SHIP<br>")
    accept_last_sentence(page)
    assert read_names(labels_path) == [[("Orrin", "SHIP<br>")]]


def test_search_apply_to_all_and_examples(open_review, labels_path):
    page = open_review(
        *("Aboard Marlin Star it rained.", "We saw Marlin Star sail.", "A marlin star sign."),
        *("The Marlin Star Inn closed.", "Then Marlin Stars won."),
    )
    page.keyboard.press("/")
    page.get_by_role("searchbox").fill("marlin star")
    page.keyboard.press("Enter")
    expect(page.locator(".list > li")).to_have_count(5)
    page.locator(".list").get_by_role("link", name="Annotate").first.click()
    get_piece(page, "Marlin").drag_to(get_piece(page, "Star"))
    press_keys(page, "2 o")
    expect(page.get_by_role("checkbox")).to_have_count(3)
    expect(page.get_by_role("checkbox").last).not_to_be_checked()  # It is in lower case.
    press_keys(page, "ArrowDown Space Enter")
    expect(page.get_by_text("Labelled 1 occurrence.")).to_be_visible()
    documents = list(mbner.read(labels_path))
    assert [(d.text[:6], d.partial, len(d.entities), len(d.rejected)) for d in documents] == [
        ("We saw", True, 1, 0),
        ("The Ma", True, 0, 1),
    ]

    expect(page.locator("#activity")).to_have_text("Model up to date")
    page.reload()
    page.locator("#sentence mark").click()
    expect(page.locator("#inspector li")).to_contain_text("We saw Marlin StarSHIP sail.")


def test_similar_names_are_accepted_and_rejected(open_review, labels_path):
    ports = ["Orrin", "Skarvik", "Halsund", "Vesby"]
    page = open_review(
        *(f"They call at {a} and {b} today." for a in ports for b in ports if a != b)
    )
    page.get_by_role("link", name="Similar names").click()
    for name, action in ("Halsund", "Accept"), ("Vesby", "Reject"):
        row = page.locator(".choices li").filter(has=page.locator(".name", has_text=name))
        row.get_by_role("checkbox").check()
        click_button(page, action)
        expect(row).to_have_count(0)
    documents = list(mbner.read(labels_path))
    assert [entity.text for d in documents for entity in d.entities] == ["Halsund"]
    assert [d.text[start:end] for d in documents for start, end, _ in d.rejected] == ["Vesby"]


def test_a_failed_save_is_shown_and_the_sentence_stays(open_review, labels_path, monkeypatch):
    def fail_to_flush(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    page = open_review(TEXT)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_to_flush)
        page.keyboard.press("Enter")
        expect(page.locator(".banner")).to_contain_text("No space left on device")
    assert read_names(labels_path) == []
    accept_last_sentence(page)
    expect(page.locator(".banner")).to_have_count(0)
    assert len(read_names(labels_path)) == 1
    click_button(page, "Save model")
    expect(page.locator(".toast")).to_contain_text("labels.reviewed.mbner")
    assert (
        mbner.Tagger.load(labels_path.with_name("labels.reviewed.mbner")).training[0].text == TEXT
    )


def test_a_second_tab_overwrites_only_on_request(open_review, open_page, labels_path):
    first_page = open_review(TEXT)
    second_page = open_page(first_page.url)
    second_page.set_viewport_size({"width": 360, "height": 700})
    expect(second_page.locator("#sentence mark")).to_have_count(2)
    accept_last_sentence(first_page)
    press_keys(second_page, "ArrowDown x Enter")
    expect(second_page.locator(".banner")).to_contain_text("answered differently")
    assert second_page.evaluate("document.documentElement.scrollWidth") == 360
    assert read_names(labels_path) == [[("Grey Petrel", "SHIP"), ("Orrin", "PORT")]]
    click_button(second_page, "Replace with mine")
    expect(second_page.get_by_text(EXHAUSTED)).to_be_visible()
    assert read_names(labels_path) == [[("Orrin", "PORT")]]
