import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner.data.batch import WINDOW_TOKENS, Batch, split_document
from mbner.data.corpus import Corpus
from mbner.errors import InputError
from mbner.text.document import Document
from mbner.text.words import LOWER, MIXED, TITLE, UNCASED, UPPER, Words
from mbner.utils.hashing import HashIndex, factorize_keys

tokens = st.text("abAB1é 洛🎉", min_size=1, max_size=3)
documents = st.lists(st.lists(st.lists(tokens, max_size=4), max_size=3), min_size=1, max_size=4)


@given(documents)
def test_batch_preserves_tokens_and_bounds(texts):
    batch = Batch.from_documents([Document.from_tokens(text) for text in texts])
    sentences = [sentence for text in texts for sentence in text if sentence]
    assert [batch.words.strings[i] for i in batch.word_ids] == [t for s in sentences for t in s]
    assert np.diff(batch.sentence_bounds).tolist() == [len(s) for s in sentences]
    assert np.diff(batch.document_bounds).tolist() == [sum(map(len, text)) for text in texts]
    assert batch.tokens_before.tolist() == [i for s in sentences for i in range(len(s))]


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3)))
def test_hash_tables_match_dict_reference(keys):
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(keys))}
    array = np.array(keys, np.int64)
    assert factorize_keys(array)[0].tolist() == [ranks[key] for key in keys]
    queries = [*keys, *range(-5, 6)]
    assert HashIndex(array).find_keys(np.array(queries)).tolist() == [
        ranks.get(q, -1) for q in queries
    ]


def test_words_classify_case_and_normalise_to_nfc():
    words = Words.from_strings(["éa", "Éa", "ÉA", "éA", "12", "e\u0301a", "d’Or", "D'or"])
    assert words.cases[:5].tolist() == [LOWER, TITLE, UPPER, MIXED, UNCASED]
    assert len(set(words.folded_hashes[:4])) == 1
    assert len(set(words.hashes[:4])) == 4
    assert words.hashes[5] == words.hashes[0]
    assert words.folded_hashes[6] == words.folded_hashes[7]


def test_split_document_preserves_windows():
    lengths = np.random.default_rng(0).integers(1, 900, 40)
    document = Document.from_tokens([[f"w{n}"] * n for n in lengths])
    parts = list(split_document(document, 2 * WINDOW_TOKENS))
    windows = [
        first_token + window_start
        for first_token, part in parts
        for window_start in Batch.from_documents([part]).window_bounds[:-1]
    ]
    assert len(parts) > 2
    assert windows == Batch.from_documents([document]).window_bounds[:-1].tolist()
    assert [token for _, part in parts for token in part.tokens] == document.tokens


def build_document(sentence_count):
    return Document.from_tokens([["Bram", "left", "it", "."]] * sentence_count, [(0, 1, "PER")])


@pytest.mark.parametrize(
    ("sizes", "groups"),
    [([50] * 6, 6), ([500] * 2, 2), ([5], 5), ([5000], 20), ([1] * 5000, 20), ([5000, 5, 5], 20)],
)
def test_groups_are_documents_or_sentence_blocks(sizes, groups):
    corpus = Corpus.from_documents([build_document(size) for size in sizes])
    assert corpus.groups[-1] + 1 == groups
    assert not corpus.batch.tokens_before[np.flatnonzero(np.diff(corpus.groups)) + 1].any()


@pytest.mark.parametrize("spans", [[(0, 2, "A"), (1, 2, "B")], [(1, 3, "A")]])
def test_corpus_rejects_overlapping_and_cross_sentence_entities(spans):
    with pytest.raises(InputError, match="overlaps another"):
        Corpus.from_documents([Document.from_tokens([["a", "b"], ["c"]], spans)])


def test_from_tokens_rejects_flat_token_list():
    with pytest.raises(InputError, match="list of sentences"):
        Document.from_tokens(["Bram", "left"])


def test_selected_sentences_have_no_unused_words():
    document = Document.from_tokens([["a", "b", "c"], ["d", "e"]])
    selection, tokens = Batch.from_documents([document]).select_sentences(np.array([0]))
    assert (list(selection.words.strings), tokens.tolist()) == (["a", "b", "c"], [0, 1, 2])
