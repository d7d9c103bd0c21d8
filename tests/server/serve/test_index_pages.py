"""The index's routes, and its pages in Chromium."""

import pytest

import mbner
from marked_text import parse_marked_text

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

TOKEN = "0123456789abcdef"
MARKUP = "<img src=x onerror=alert`1`>&amp;\"'"


@pytest.fixture
def page(connect, index, tagger, open_page):
    return open_page(f"{connect(tagger, index, TOKEN).base_url}/?token={TOKEN}")


def click_link(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_invalid_requests_change_nothing(connect, index):
    client = connect(index=index)
    for path, status in [
        ("entities/99", 404),
        ("entities/99/mentions", 404),
        ("entities/1/mentions?with_entity=99", 404),
        ("documents/99", 404),
        (f"entities/{2**63}", 422),
        ("entities?offset=-1", 422),
        (f"entities?query={'a' * 501}", 400),
        (f"entities?offset={2**63 - 1}&query=%22%27*%00%ff", 200),
        ("entities/1/mentions?variant=%27%20OR%201&period=%25", 200),
    ]:
        response = client.get(f"/api/{path}")
        assert response.status_code == status, path
        assert not response.json().get("entities") and not response.json().get("mentions")
    index.hide(2)
    for path, body, status in [
        ("entities/1/merge", {"entity_ids": [1]}, 400),
        ("entities/1/split", {}, 400),
        ("entities/1/split", {"document_ids": [99]}, 400),
        ("entities/1/rename", {"name": " "}, 400),
        ("entities/1/hide", {"hidden": "yes"}, 422),
        ("undo", {"edit_id": 99}, 400),
    ]:
        assert client.post(f"/api/{path}", json=body).status_code == status, path
    assert client.post("/tag", json={"text": "a"}).status_code == 404
    assert len(index.list_edits()) == 1


def test_search_filters_and_links_have_urls(page):
    names, marks = page.locator(".entities a"), page.locator(".context mark")
    expect(page.locator("main h2")).to_have_text("5 names with 9 mentions in 3 documents")
    page.get_by_label("Search names").fill("R")
    expect(names).to_have_text(["Ann Roe"])
    page.get_by_label("Search names").fill("MULLER")
    expect(names).to_have_text(["Müller"])
    page.reload()
    expect(names).to_have_text(["Müller"])
    click_link(page, "Names")
    click_link(page, "LOC 3")
    expect(names).to_have_text(["Orrin", "Britain", "United Kingdom"])
    click_link(page, "Orrin")
    click_link(page, "Ann Roe")
    expect(marks).to_have_text(["Ann Roe", "Roe", "ANN ROE", "Ann Roe"])
    expect(page.get_by_label("Occurs with").locator("li").first).to_have_text("Orrin LOC2")
    click_link(page, "1923-01: 3 mentions")
    expect(marks).to_have_text(["Ann Roe", "Roe", "ANN ROE"])
    page.get_by_label("Occurs with").locator("li", has_text="Müller").get_by_text("1").click()
    expect(marks).to_have_text(["Ann Roe", "Roe"])
    page.get_by_label("Variants").get_by_role("link", name="Roe", exact=True).click()
    expect(marks).to_have_text(["Roe"])
    marks.click()
    expect(page.locator(".text mark")).to_have_text(
        ["Ann RoePER", "OrrinLOC", "RoePER", "MüllerPER"]
    )
    expect(page.locator(".text [aria-current]")).to_have_text("RoePER")
    page.locator(".text mark").last.click()
    expect(page.locator("main h2")).to_have_text("Müller PER")
    click_link(page, "Tag text")
    page.get_by_label("Text", exact=True).fill("😀 Ilse Varnok left.")
    click_button(page, "Tag")
    expect(page.locator(".text mark")).to_have_text(["Ilse VarnokPER"])


def test_each_edit_is_saved_and_can_be_undone(page, index):
    heading, original = page.locator("main h2"), index.names()
    click_link(page, "United Kingdom")
    click_button(page, "Merge")
    page.get_by_role("dialog").get_by_label("Search names").fill("brit")
    page.get_by_label("Britain", exact=True).check()
    click_button(page, "Merge")
    expect(page.locator(".context mark")).to_have_text(["Britain", "United Kingdom"])
    click_button(page, "Rename")
    page.get_by_label("Name", exact=True).fill(" ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("must have 1 to 500 characters")
    page.get_by_label("Name", exact=True).fill("UK")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("UK LOC")
    click_button(page, "Relabel")
    page.get_by_label("Label", exact=True).fill("COUNTRY")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("UK COUNTRY")
    page.get_by_label("Select variant Britain").check()
    click_button(page, "Split off variants")
    expect(heading).to_have_text("Britain LOC")
    click_link(page, "Ann Roe")
    page.get_by_label("Select document a").check()
    click_button(page, "Split off documents")
    expect(page.locator(".context mark")).to_have_text(["Ann Roe", "Roe"])
    click_button(page, "Hide")
    expect(page.get_by_role("button", name="Unhide")).to_be_visible()
    click_link(page, "Hidden")
    expect(page.locator(".entities a")).to_have_text(["Ann Roe"])
    assert index.names(label="COUNTRY").variants.tolist() == [["United Kingdom"]]
    click_link(page, "Edits")
    for edit_count in range(6, 0, -1):
        expect(page.locator("main li")).to_have_count(edit_count)
        click_button(page, "Undo")
    expect(page.locator("#undo")).to_be_hidden()
    assert index.names().equals(original)


def test_markup_stays_text_and_long_lists_have_pages(connect, index, open_page):
    text = f"{MARKUP} [{MARKUP}{'x' * 80}]({MARKUP}). " * 51
    mbner.index(parse_marked_text(text, MARKUP, metadata={MARKUP: MARKUP}), index.path)
    page = open_page(str(connect(index=index).base_url))
    page.set_viewport_size({"width": 375, "height": 700})

    def check_page(selector, count):
        expect(page.locator(selector)).to_have_count(count)
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 375

    check_page(".entities a", 6)
    page.locator(".entities a").first.click()
    check_page(".context", 50)
    click_link(page, "Next")
    check_page(".context", 1)
    page.locator(".context a").click()
    check_page(".text mark", 51)
    expect(page.locator(".text [aria-current]")).to_be_in_viewport()
    page.evaluate("location.hash = '#/entity?id=99'")
    expect(page.locator("main")).to_contain_text("no entity with the id 99")
