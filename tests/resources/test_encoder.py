import pickle
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner import Document, InputError, ModelError, Tagger, UsageError, evaluate, read
from mbner.data.batch import Batch
from mbner.resources.encoder import token_encoder
from mbner.resources.encoder.chunking import split_into_chunks
from mbner.resources.encoder.model_files import ENGLISH_ENCODER
from mbner.resources.encoder.token_encoder import TokenEncoder
from mbner.resources.encoder.vector_cache import (
    get_cache_path,
    read_cached_vectors,
    write_cached_vectors,
)
from support import STARTER
from tiny_models import MAX_POSITIONS, save_tiny_model

PEOPLE = ["Ilse", "Bram", "Tova", "Joren", "Maret", "Osk"]
PLACES = ["Orrin", "Lund", "Bergen", "Turku", "Ghent", "Porto"]
CORPUS = [
    Document.from_tokens(
        [[person, "sailed", "to", place, "."]], [(0, 1, "PER"), (3, 4, "LOC")], source=person
    )
    for person, place in zip(PEOPLE, PLACES, strict=True)
]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MBNER_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def encoded_sequences(monkeypatch):
    """The piece ids of each forward pass."""
    sequences, compute_means = [], token_encoder._compute_means

    def record_sequence(transformer, piece_ids, *arguments):
        sequences.append(tuple(piece_ids))
        return compute_means(transformer, piece_ids, *arguments)

    monkeypatch.setattr(token_encoder, "_compute_means", record_sequence)
    return sequences


def encode_sentences(directory, sentences):
    batch = Batch.from_documents([Document.from_tokens(sentences)])
    return TokenEncoder.resolve(directory, "en").encode_batch(batch)


def train_tagger(encoder):
    return Tagger.train(CORPUS, encoder=encoder, gazetteers="none", jobs=1)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=12), st.integers(8, 40))
def test_chunks_cover_each_piece_once_within_the_size_limit(sentence_sizes, max_size):
    bounds = np.cumsum([0, *sentence_sizes])
    chunks = split_into_chunks(bounds, bounds[[0, -1]], 20, max_size)
    assert [i for chunk in chunks for i in range(chunk.start, chunk.end)] == list(range(bounds[-1]))
    assert all(chunk.context_end - chunk.context_start <= max_size for chunk in chunks)


def test_vectors_are_piece_means_of_the_reference_implementation(tiny_encoder):
    import transformers

    words = ["Ilse", "sailed", "to", "Orrin", "."]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    output = transformers.AutoModel.from_pretrained(tiny_encoder)(
        **inputs, output_hidden_states=True
    )
    states = np.stack([output.hidden_states[i][0].detach().numpy() for i in (0, 2, 3, 4)], 1)
    word_ids = np.array(inputs.word_ids())
    expected = [states[word_ids == index].mean(axis=0) for index in range(len(words))]
    np.testing.assert_allclose(encode_sentences(tiny_encoder, [words]), expected, atol=0.02)


def test_long_sentences_and_unusual_tokens_are_not_truncated(tiny_encoder):
    words = ["x" * 95, "\u200b", "😀", "[SEP]", "\ud800", *["word"] * 3 * MAX_POSITIONS, "end"]
    vectors = encode_sentences(tiny_encoder, [words]).astype(np.float32)
    assert len(vectors) == len(words)
    assert np.isfinite(vectors).all()
    assert (np.linalg.norm(vectors, axis=2) > 0.1).all()


def test_saved_model_tags_explains_and_learns(tiny_encoder, tmp_path):
    tagger = train_tagger(tiny_encoder)
    tagger.save(tmp_path / "model")
    loaded, text = Tagger.load(tmp_path / "model"), "Tova sailed to Lund."
    assert loaded.tag(text).entities == tagger.tag(text).entities
    assert [(e.text, e.label) for e in loaded.explain(text)] == [("Tova", "PER"), ("Lund", "LOC")]
    assert loaded.model.resources.encoder.model.name == tiny_encoder.name
    loaded.learn([Document(text, entities=[(0, 4, "SHIP"), (15, 19, "LOC")])])
    assert loaded.tag(text).entities[0].label == "SHIP"


def test_entities_do_not_depend_on_other_documents(tiny_encoder):
    tagger = train_tagger(tiny_encoder)
    texts = ["Osk sailed to Riga.", "Anna met Bram. " * 30, "", "Porto"]
    expected = [tagger.tag(text).entities for text in texts]
    assert [document.entities for document in tagger.pipe(texts, jobs=2)] == expected


def test_folds_encode_each_text_once(tiny_encoder, encoded_sequences):
    evaluate(CORPUS, folds=3, encoder=tiny_encoder, gazetteers="none", jobs=1)
    assert len(encoded_sequences) == len(set(encoded_sequences)) == len(CORPUS)


def test_tagging_is_not_cached_and_forget_clears_the_cache(tiny_encoder, encoded_sequences):
    tagger = train_tagger(tiny_encoder).retrain()
    assert len(encoded_sequences) == len(CORPUS)
    for _ in range(2):
        tagger.tag("A private note.")
    assert len(encoded_sequences) == len(CORPUS) + 2
    assert get_cache_path().exists()
    tagger.forget("Ilse")
    assert not get_cache_path().exists()


def test_cache_evicts_oldest_entries_at_its_size_limit(monkeypatch):
    monkeypatch.setenv("MBNER_ENCODER_CACHE_MB", "1")
    for index in range(20):
        write_cached_vectors(bytes([index]), bytes([index]) * 200_000)
    assert read_cached_vectors(bytes([0])) is None
    assert read_cached_vectors(bytes([19])) == bytes([19]) * 200_000
    assert get_cache_path().stat().st_size < 1_500_000


def test_changed_moved_or_missing_encoder(tmp_path, monkeypatch):
    directory = save_tiny_model(tmp_path / "encoder", seed=1)
    tagger = train_tagger(directory)
    shutil.copytree(directory, tmp_path / "copy")
    token_encoder._load_transformer.cache_clear()
    save_tiny_model(directory, seed=2)
    with pytest.raises(ModelError, match="has another revision"):
        tagger.tag("Osk sailed to Lund.")
    shutil.rmtree(directory)
    with pytest.raises(ModelError, match="was not found"):
        tagger.tag("Osk sailed to Lund.")
    monkeypatch.setenv("MBNER_ENCODER", str(tmp_path / "copy"))
    assert [entity.text for entity in tagger.tag("Osk sailed to Lund.").entities] == ["Osk", "Lund"]


def test_pickled_weights_are_refused(tiny_encoder, tmp_path):
    directory = shutil.copytree(tiny_encoder, tmp_path / "pickled")
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        train_tagger(directory)


def test_custom_model_code_is_not_run(tiny_encoder, tmp_path):
    directory = shutil.copytree(tiny_encoder, tmp_path / "custom")
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'executed')!r}, 'w')")
    (directory / "config.json").write_text(
        '{"model_type": "custom", "auto_map": {"AutoConfig": "custom.C", "AutoModel": "custom.M"}}'
    )
    with pytest.raises(InputError, match="cannot be loaded as a text encoder"):
        train_tagger(directory)
    assert not (tmp_path / "executed").exists()


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[encoder\]"'):
        train_tagger("auto")


@pytest.fixture(scope="module")
def pretrained_name():
    pytest.importorskip("transformers", reason="the encoder extra is not installed")
    try:
        TokenEncoder.resolve("auto", "en")
    except InputError as error:
        pytest.skip(f"{ENGLISH_ENCODER} is unavailable: {error}")
    return ENGLISH_ENCODER


def test_pretrained_encoder_and_vectors_improve_a_small_corpus(pretrained_name, monkeypatch):
    documents = list(read(sorted(STARTER.glob("encyclopaedia*"))))
    training, test = documents[:8], documents[-12:]
    baseline = evaluate(test, Tagger.train(training, gazetteers="none")).f1
    with_encoder = Tagger.train(training, gazetteers="none", encoder=pretrained_name)
    assert evaluate(test, with_encoder).f1 > baseline + 10
    pickled = pickle.dumps(Tagger.train(training, gazetteers="none", vectors=pretrained_name))
    for name in ("torch", "transformers", "tokenizers", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, name, None)
    assert evaluate(test, pickle.loads(pickled)).f1 > baseline
