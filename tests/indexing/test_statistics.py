import random
from collections import Counter

import pytest

import mbner
from marked_text import parse_marked_text
from mbner.indexing import document_pages, statistics


@pytest.mark.parametrize(
    ("dates", "unit", "period_count", "expected_counts"),
    [
        (["2024-02-28", "2024-03-01", None], "day", 3, {"2024-02-28": 2, "2024-03-01": 2}),
        (["1923-11-05", "1924-06-01", "1924-06-09"], "month", 8, {"1923-11": 2, "1924-06": 4}),
        (["1923-11-05", "1923-12"], "month", 2, {"1923-11": 2, "1923-12": 2}),
        (["1923-11-05", "1925"], "year", 3, {"1923": 2, "1925": 2}),
        (["1701", "1923-11-05"], "decade", 23, {"170": 2, "192": 2}),
    ],
)
def test_timeline_has_the_finest_unit_that_fits(dates, unit, period_count, expected_counts):
    text = "[Roe](PER), [ROE](PER)"
    documents = [parse_marked_text(text, i, metadata={"date": d}) for i, d in enumerate(dates)]
    mbner.index([*documents, parse_marked_text("[Orrin](LOC)", "undated")], "names.db")
    with mbner.EntityIndex("names.db").reading() as connection:
        timeline = statistics.compute_timeline(connection, 1)
        assert statistics.compute_timeline(connection, 2) is None
    assert (timeline.unit, len(timeline.counts)) == (unit, period_count)
    assert +Counter(timeline.counts) == expected_counts


def test_cooccurrences_equal_a_direct_count(index_texts, monkeypatch):
    rng, names = random.Random(0), ["Orrin", "Selwe", "Varn", "Tolm", "Hidden"]
    name_lists = [["Base", *rng.choices(names, [8, 4, 2, 1, 4], k=4)] for _ in range(200)]
    name_lists += [names] * 5
    index = index_texts({i: " ".join(f"[{n}](LOC)" for n in r) for i, r in enumerate(name_lists)})
    ids = index.names().set_index("name").entity_id.to_dict()
    index.hide(ids["Hidden"])
    counts = Counter(name for row in name_lists[:200] for name in set(row) - {"Base", "Hidden"})
    with index.reading() as connection:
        exact = statistics.count_cooccurrences(connection, ids["Base"], 3)
        monkeypatch.setattr(statistics, "_MAX_SAMPLE_DOCUMENTS", 100)
        sampled = statistics.count_cooccurrences(connection, ids["Base"], 3)
    assert [(entity.name, count) for entity, count in exact.entities] == counts.most_common(3)
    assert (exact.is_estimate, sampled.is_estimate) == (False, True)
    estimates = {entity.name: count for entity, count in sampled.entities}
    assert estimates == pytest.approx(dict(counts.most_common(3)), rel=0.2)


@pytest.mark.parametrize("page_characters", [3, 17, 1000])
def test_pages_cover_a_document_without_dividing_a_mention(monkeypatch, page_characters):
    monkeypatch.setattr(document_pages, "PAGE_CHARACTERS", page_characters)
    document = parse_marked_text("😀 [Ann van Roe](PER) is in [Port Selwe](LOC). " * 5, "a")
    mbner.index([document, parse_marked_text("", "empty")], "names.db")
    text, mention_texts = "", []
    with mbner.EntityIndex("names.db").reading() as connection:
        while len(text) < len(document.text):
            page = document_pages.read_document_page(connection, 1, len(text))
            last_position = page.start + len(page.text) - 1
            assert document_pages.read_document_page(connection, 1, last_position) == page
            text += page.text
            mention_texts += [text[mention.start : mention.end] for mention in page.mentions]
        assert document_pages.read_document_page(connection, 1, 10**9) == page
        assert document_pages.read_document_page(connection, 2).text == ""
    assert (text, mention_texts) == (document.text, [e.text for e in document.entities])
