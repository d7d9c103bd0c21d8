import numpy as np
import pytest

from mbner import Document, Tagger, mine
from mbner.data.batch import Batch
from mbner.features.standard import StandardFeatures
from mbner.resources.collection import Resources
from mbner.systems.registry import resolve_settings

RAW_TEXTS = [
    "Then Holt Corp rose 10 points. Then Holt fell, and Holt fell again.",
    "Quill Corp rose 25 points.",
    "We sailed to Cape Velm",
    "We flew to Port Ash",
    "Then Quill fell.",
]


@pytest.fixture
def mined_directory(tmp_path):
    mine(map(Document, RAW_TEXTS), tmp_path / "m", gazetteers="none", dimensions=4, jobs=1)
    return tmp_path / "m"


def compute_dense_features(mined_directory, *texts):
    """Return each numeric feature as a matrix (tokens, width), with runs of capitalised words."""
    batch = Batch.from_documents([Document.from_tokens([text.split()]) for text in texts])
    features = StandardFeatures(resolve_settings(), Resources.read("none", mined_directory), ())
    is_capitalised = np.array([word.istitle() for word in batch.words.strings], np.float32)
    view = features.create_view(batch)
    blocks = view.extract_features(
        np.arange(len(batch)), is_capitalised[batch.word_ids]
    ).dense_blocks
    bounds = np.arange(len(batch) + 1)
    return {
        name: block.table.average_rows(block.rows[:, 0].clip(0), bounds, block.width)
        for name, block in blocks.items()
    }


def test_mining_writes_context_label_counts(mined_directory):
    header, *rows = (mined_directory / "clues.tsv").read_text().replace("\t", " ").splitlines()
    assert header.endswith("LOC ORG")
    assert {"last/size corp <more> 0 2", "after/after2 rose 00 0 2"} <= set(rows)
    # "Holt" is short for "Holt Corp" and counts once. "Quill" is in another document.
    assert [row for row in rows if row.startswith("first/size") and "<one>" in row] == [
        "first/size holt <one> 0 1"
    ]


def test_context_features_are_transformed_label_distributions(mined_directory):
    features = compute_dense_features(mined_directory, "Tern Corp rose 99", "off to New Auk")
    two_organisations, two_locations = np.array([[0, 2, 1], [2, 0, 1]]) / 3
    for name, token, probabilities in [
        ("last/size", 0, two_organisations),
        ("after/after2", 1, two_organisations),
        ("before/after", 6, two_locations),
        ("after/size", 7, two_locations),
        ("first/last", 6, np.array([0, 0, 1])),
    ]:
        np.testing.assert_allclose(features[f"clue:{name}"][token], probabilities**0.75, atol=1e-6)


def test_topic_is_weighted_mean_of_own_document_vectors(mined_directory):
    alone = compute_dense_features(mined_directory, "Holt fell fell Auk")
    batched = compute_dense_features(mined_directory, "Then", "Holt fell fell Auk")
    holt, fell, _, unknown = alone["vector"] / 2
    assert holt.any() and fell.any() and not unknown.any()
    expected = 8 * (holt + 2**0.5 * fell) / (2 + 2**0.5 + 2)
    np.testing.assert_allclose(alone["topic"][0], expected, atol=1e-5)
    np.testing.assert_array_equal(batched["topic"][1:], alone["topic"])


@pytest.mark.parametrize("metric", ["learned", "mvdm"])
def test_saved_model_includes_mined_data(mined_directory, cases, tmp_path, metric):
    tagger = Tagger.train(
        cases / "train-small.conll", mined=mined_directory, gazetteers="none", metric=metric
    )
    tagger.save(tmp_path / "model")
    text = "Ilse Varnok joined Kestrel Works in Orrin."
    assert Tagger.load(tmp_path / "model").tag(text).entities == tagger.tag(text).entities != []
