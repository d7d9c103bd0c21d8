import json
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mbner.errors import UsageError
from mbner.text import tokenizer
from mbner.text.document import Document
from mbner.text.scanner import MAX_SENTENCE_TOKENS, MAX_TOKEN_CHARACTERS
from mbner.text.tokenizer import tokenize


def format_tokenization(text, language="en"):
    """Return the tokens of `text` separated by spaces, and its sentences by " | "."""
    document = Document(text, segmentation=tokenize(text, language))
    return " | ".join(" ".join(sentence) for sentence in document.sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \n\t", ""),
        ("Bram's dog isn't ILSE’S.", "Bram 's dog is n't ILSE ’S ."),
        ("O'Neill and d'Arcy, we'll see", "O'Neill and d'Arcy , we 'll see"),
        ("the dogs' bone", "the dogs ' bone"),
        ("Mr. J. Tolvey of Acme Corp. left.", "Mr. J. Tolvey of Acme Corp. left ."),
        ("The U.S.'s U.S.-built ships", "The U.S. 's U.S.-built ships"),
        ("He left the U.S.", "He left the U.S."),
        ("$1,200.50 (3.5%) at 10:30, 1/2", "$ 1,200.50 ( 3.5 % ) at 10:30 , 1/2"),
        ("AT&T -- well-known... in Orrin/Tessel", "AT&T -- well-known ... in Orrin / Tessel"),
        ("Orrin—Tessel–Dunmarrow", "Orrin — Tessel – Dunmarrow"),
        ("See https://a.org/b?c=1, or a.b@c.org.", "See https://a.org/b?c=1 , or a.b@c.org ."),
        ('He said: "Go. Now." "No," I said.', 'He said : " Go . | Now . " | " No , " I said .'),
        ('"Why?" he asked. (See Orrin.) Then', '" Why ? " he asked . | ( See Orrin . ) | Then'),
        ("So Ilse\r\nleft.\r\n \r\nBram\r\rcame", "So Ilse left . | Bram | came"),
        ("To the USA.Maria left in 1990.Then", "To the USA . | Maria left in 1990 . | Then"),
        ("the U.S.Army in W.Va. and", "the U.S.Army in W.Va. and"),
        ("In Orrin.4 Then NATO.12,13 So", "In Orrin . 4 | Then NATO . 12,13 | So"),
        ("No.4 Fig.3 and v1.2 of Vol.2 So", "No.4 Fig.3 and v1.2 of Vol.2 So"),
        ("Orrinʼs and Bram´s", "Orrin ʼs and Bram ´s"),
        ("(www.a.org/Orrin_(port)), a.org/Bram.", "( www.a.org/Orrin_(port) ) , a.org/Bram ."),
        ("<Ilse.Varnok+x@a.org>, km/h", "< Ilse.Varnok+x@a.org > , km / h"),
        ("见https://a.org/b了", "见 https://a.org/b 了"),
        ("<li><b>Go.</b> Now</li><li>Bram", "<li> | Go . | Now | </li> <li> | Bram"),
        ("<B>Ilse</B> of <KSW>, a < b", "Ilse of < KSW > , a < b"),
        ("<a href=x>Orrin</a> <i>Tessel</i>.", "Orrin </a> <i> Tessel ."),
        ("in orrin. the road", "in orrin . | the road"),
        ("It rose in 1990. Then it fell.", "It rose in 1990 . | Then it fell ."),
        ("\ufeffBram\x03 left", "Bram left"),
        ("昨天IBM到了。「你好」", "昨 天 IBM 到 了 。 | 「 你 好 」"),
        ("น้ำดี", "น้ำ ดี"),
        ("Süder\u00adholt 👩🏽\u200d🔬!", "Süder\u00adholt 👩🏽\u200d🔬 !"),
    ],
)  # fmt: skip
def test_tokenize_splits_english_tokens_and_sentences(text, expected):
    assert format_tokenization(text) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("German", "Am 3. Mai kam z.B. Dr. Holt. Gut.", "Am 3. Mai kam z.B. Dr. Holt . | Gut ."),
        ("nl_BE", "twee auto's", "twee auto's"),
        ("fr", "L'Europe d'Orrin", "L' Europe d' Orrin"),
        ("uk", "Марʼяна", "Марʼяна"),
        ("TR", "İzmir'de", "İzmir 'de"),
        ("other", "Bram left. Ilse came.", "Bram left . | Ilse came ."),
    ],
)
def test_tokenize_applies_language_specific_rules(language, text, expected):
    assert format_tokenization(text, language) == expected


@pytest.mark.parametrize("language", ["", "xx", "Englsh", "42"])
def test_tokenize_rejects_unknown_language(language):
    with pytest.raises(UsageError, match="Unknown language"):
        tokenize("Bram", language)


def test_entities_in_other_scripts_align_with_token_boundaries(cases):
    for line in (cases / "scripts.jsonl").read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        starts, ends, _ = tokenize(record["text"])
        assert all(start in starts and end in ends for start, end, _ in record["label"])


FRAGMENTS = [
    "-\n",
    "\u00ad\n",
    "\t",
    "   ",
    "|",
    "<br>",
    "</p>",
    "a@b.c",
    "www.",
    "\u200b",
    "abc.1",
]
FRAGMENTS += [
    *"aAnts1 .,:/-'\"()\n\r?洛。\u0301\u200d\ud800ß",
    "Mr.",
    "U.S.",
    "n't",
    "://",
    "Bram ",
]
TEXTS = st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join)


@given(st.lists(TEXTS, max_size=5), st.sampled_from(["en", "fr"]))
def test_texts_in_one_call_do_not_affect_each_other(texts, language):
    texts += ["He met Dr.", "The <B>x", "</B> Orrin-", "\nborn", "word " * 7000, "", "\u200eEnd."]
    actual = tokenizer.tokenize_texts(texts, language)
    for text, segmentation in zip(texts, actual, strict=True):
        assert all(map(np.array_equal, segmentation, tokenize(text, language)))


@settings(max_examples=600)
@given(TEXTS, st.sampled_from(["en", "de", "fr", "tr", "ja", "el"]))
def test_tokens_are_ordered_and_cover_all_visible_characters(text, language):
    starts, ends, sentence_bounds = tokenize(text, language)
    assert (starts < ends).all() and (ends[:-1] <= starts[1:]).all()
    assert sentence_bounds[0] == 0 and sentence_bounds[-1] == starts.size
    assert (np.diff(sentence_bounds) > 0).all()
    is_covered = np.zeros(len(text), bool)
    for start, end in zip(starts, ends, strict=True):
        token = text[start:end]
        assert end <= len(text) and token == token.strip()
        assert len(token.split()) == 1 or "-" in token or "\u00ad" in token or token[0] == "<"
        assert not unicodedata.category(text[start]).startswith("M")
        is_covered[start:end] = True
    for index in np.flatnonzero(~is_covered):
        assert unicodedata.category(text[index])[0] in "ZCM" or text[index] in "ำຳﾞﾟ🏻🏼🏽🏾🏿"


@pytest.mark.parametrize("block_size", [1, 7, 100])
def test_result_is_independent_of_block_size(monkeypatch, block_size):
    text = (
        "Dr. Varnok's ship (U.S.-built) isn't \"here.\" Bram left\r\n\r\nOrrin, 3.5 km.\nSo. " * 30
    )
    text += "Ilse Varnok\nBram Tolvey\tOrrin\nThey sailed to Rotter-\ndam with Ilse\nVarnok.\n" * 30
    text += "a\n" + " " * 1000 + "\nb"
    expected = format_tokenization(text)
    monkeypatch.setattr(tokenizer, "_BLOCK_CHARACTERS", block_size)
    assert format_tokenization(text) == expected


@pytest.mark.parametrize(
    "fragment", ["x", "a.", "-", "Ab ", "a@", "a.org/", "<p>", "e\u0301", "'s", "http://"]
)
def test_oversized_tokens_and_sentences_are_split_without_loss(fragment):
    text = fragment * (200_000 // len(fragment))
    starts, ends, sentence_bounds = tokenize(text)
    assert (ends - starts).max() <= MAX_TOKEN_CHARACTERS
    assert np.diff(sentence_bounds).max() <= 2 * MAX_SENTENCE_TOKENS
    assert (ends - starts).sum() == len(text.replace(" ", ""))


def test_long_sentence_is_not_split_within_a_name():
    text = "then came Bram Tolvey " * 2000
    document = Document(text, segmentation=tokenize(text))
    split_points = {(first[-1], second[0]) for first, second in pairwise(document.sentences)}
    assert split_points == {("then", "came")}
