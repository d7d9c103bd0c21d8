import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner.data.batch import Batch
from mbner.data.normalized_text import NormalizedText
from mbner.resources.gazetteers import Gazetteers
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize
from mbner.text.words import Column

INVISIBLE_CHARACTERS = "\u00ad\u200b\u200c\u200d\u200e\u202a\u202c\u2060\u2069\ufeff"
TEXT = "Dr. Varnok's ship left Rotter-\ndam (www.a.org).\n\nMaria Tolvey\nPeter Holt\tSão Tomé"


def get_words(text, language="en"):
    batch = Batch.from_documents([Document(text, segmentation=tokenize(text, language))])
    return [batch.words.strings[word_id] for word_id in batch.word_ids]


@given(st.dictionaries(st.integers(0, len(TEXT)), st.text(INVISIBLE_CHARACTERS, max_size=3)))
def test_invisible_characters_change_no_token_or_sentence(insertions):
    text = "".join(insertions.get(i, "") + TEXT[i : i + 1] for i in range(len(TEXT) + 1))
    actual = Document(text, segmentation=tokenize(text))
    assert get_words(text) == get_words(TEXT)
    assert actual.segments.sentences.tolist() == tokenize(TEXT).sentences.tolist()
    assert all(token == token.strip(INVISIBLE_CHARACTERS) for token in actual.tokens)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rotter-\ndam", "Rotterdam"),
        ("Rotter- \r\n  dam", "Rotterdam"),
        ("Rotter\u00ad\ndam", "Rotterdam"),
        ("Rotter¬\ndam", "Rotterdam"),
        ("ROTTER-\nDAM", "ROTTERDAM"),
        ("Dun-\nmar-\nrow", "Dunmarrow"),
        ("Mc-\nDonald", "McDonald"),
        ("Os-\nborn", "Osborn"),
        ("Rotter-\ndam-based", "Rotterdam-based"),
        ("Anglo-\nDutch", "Anglo-Dutch"),
        ("London-\nba\u00adsed", "London-based"),
        ("U.S.-\nbuilt", "U.S.-built"),
        ("EU-\nwide", "EU-wide"),
        ("F-\n16", "F-16"),
        ("state-of-\nthe-art", "state-of-the-art"),
    ],
)
def test_word_hyphenated_at_line_end_is_one_token(text, expected):
    assert get_words(text) == [expected]
    assert Document(text, segmentation=tokenize(text)).tokens == [text]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "pre-\nand post-war", "pre - and post-war"),
        ("de", "Ein-\nund Ausfuhr", "Ein - und Ausfuhr"),
        ("nl", "in-\nen uitvoer", "in - en uitvoer"),
        ("en", "Swed-\nen", "Sweden"),
        ("en", "Orrin -\nthe port", "Orrin - the port"),
        ("en", "Orrin-\n\nthe port", "Orrin - the port"),
        ("en", "Mexi-\nco. Varnok", "Mexico . Varnok"),
    ],
)
def test_only_hyphenation_joins_lines(language, text, expected):
    assert get_words(text, language) == expected.split()


def test_given_tokens_with_the_same_spelling_share_a_word():
    ids, words = Column.from_strings(
        ["Jos\u00e9", "\u200eJo\u00adse\u0301", "x", "Jo-\nsé", "\u200b"]
    )
    assert (ids.tolist(), words.strings) == ([0, 0, 1, 0, 2], ["José", "x", ""])


def test_name_list_matches_despite_invisible_characters():
    gazetteers = Gazetteers({"LOC": ["Port Or\u00adrin\u200e", "Tessel"]})
    batch = Batch.from_documents([Document.from_tokens([["Port", "Orrin", "or", "Tes\u200bsel"]])])
    assert gazetteers.get_token_flags(batch)[:, 0].tolist() == [True, True, False, True]


def test_phrase_search_ignores_hyphenation_and_invisible_characters():
    text = NormalizedText.from_tokens(["to", "Rotter-\ndam", "or", "Rot\u00adterdam"])
    starts, ends = text.find_phrase("Rotter\u200bdam", ignore_case=False)
    assert (starts.tolist(), ends.tolist()) == ([1, 3], [2, 4])
