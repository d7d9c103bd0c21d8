import random

import numpy as np
import pytest

from mbner import Document, Tagger, evaluate, read
from mbner.data.batch import Batch
from mbner.data.corpus import Corpus
from mbner.errors import UsageError
from mbner.systems.registry import resolve_settings
from support import STARTER


@pytest.fixture(scope="module")
def train_test_split():
    documents = list(read(sorted(STARTER.glob("encyclopaedia*"))))
    return [d for i, d in enumerate(documents) if i % 5], documents[::5]


@pytest.fixture(scope="module")
def tagger(train_test_split):
    return Tagger.train(train_test_split[0], gazetteers="none")


def transform_words(document, transform):
    spans = [(e.start_token, e.end_token, e.label) for e in document.entities]
    return Document.from_tokens([list(map(transform, s)) for s in document.sentences], spans)


def concatenate_documents(documents):
    spans, first_token = [], 0
    for document in documents:
        spans += [
            (first_token + e.start_token, first_token + e.end_token, e.label)
            for e in document.entities
        ]
        first_token += len(document.tokens)
    return Document.from_tokens([s for d in documents for s in d.sentences], spans)


def test_entities_and_scores_do_not_depend_on_the_batch(tagger, train_test_split):
    expected = [tagger.tag(document).entities for document in train_test_split[1]]
    for batch_size, jobs in [(700, 2), (100_000, 1)]:
        batched = tagger.pipe(train_test_split[1][::-1], batch_size=batch_size, jobs=jobs)
        assert [document.entities for document in batched][::-1] == expected


def test_model_depends_on_seed_but_not_on_jobs(train_test_split, tmp_path):
    results = []
    for index, (seed, jobs) in enumerate([(1, 1), (1, 2), (2, 1)]):
        model = Tagger.train(train_test_split[0][:10], gazetteers="none", seed=seed, jobs=jobs)
        model.save(tmp_path / str(index))
        results.append(
            (
                (tmp_path / str(index)).read_bytes(),
                model.model.system.token_memory.memory.points.index.points,
            )
        )
    assert results[0][0] == results[1][0]
    assert not np.array_equal(results[0][1], results[2][1])


def test_uncased_script_scores_like_lower_case(train_test_split):
    hebrew = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבגדהוזחטיךכלםמןנסעףפץצקרש")
    scores = []
    for transform in (str.lower, lambda word: word.lower().translate(hebrew)):
        train, test = ([transform_words(d, transform) for d in part] for part in train_test_split)
        scores.append(evaluate(test, Tagger.train(train, gazetteers="none")).f1)
    assert scores[0] > 45
    assert scores[1] > scores[0] - 3


def test_single_document_corpus_scores_like_separate_documents(tagger, train_test_split):
    single_document_tagger = Tagger.train(
        [concatenate_documents(train_test_split[0])], gazetteers="none"
    )
    assert (
        evaluate(train_test_split[1], single_document_tagger).f1
        > evaluate(train_test_split[1], tagger).f1 - 3
        > 55
    )


def test_random_labels_do_not_leak_into_features():
    """With unique words and random labels, only label leakage could make a word predictive."""
    rng = random.Random(0)
    documents = []
    for _ in range(400):
        words = ["".join(rng.choices("abcdefghij", k=9)) for _ in range(150)]
        spans = [(i, i + 1, "X") for i in range(150) if rng.random() < 0.3]
        documents.append(Document.from_tokens([words[:75], words[75:]], spans))
    system = Tagger.train(documents, gazetteers="none").model.system
    corpus = Corpus.from_documents(documents)
    predicted = system.predict(corpus.batch)
    assert np.isin(predicted.starts, corpus.spans.starts).sum() < 0.5 * corpus.spans.starts.size


def test_evidence_weights_sum_to_votes_of_training_tokens(tagger, train_test_split):
    batch, corpus = (
        Batch.from_documents(train_test_split[1][:1]),
        Corpus.from_documents(train_test_split[0]),
    )
    tags = ["O", *(f"{prefix}-{label}" for label in corpus.labels for prefix in "BIES")]
    evidence = tagger.model.system.explain_tokens(batch, np.arange(len(batch)))
    searched = [token_evidence for token_evidence in evidence if token_evidence.examples.size]
    assert 0 < len(searched) < len(evidence)
    for token_evidence in searched:
        assert list(token_evidence.tags) == [
            tags[c] for c in corpus.classes[token_evidence.examples]
        ]
        assert token_evidence.votes == pytest.approx(
            {
                t: token_evidence.weights[np.equal(token_evidence.tags, t)].sum()
                for t in token_evidence.tags
            }
        )
        assert (np.diff(token_evidence.distances) >= 0).all()


def test_predict_variants_matches_predict(tagger, train_test_split):
    batch = Batch.from_documents(train_test_split[1])
    variants = [resolve_settings(k=k, votes=v) for k, v in [(1, "majority"), (32, "exponential")]]
    first, second = tagger.model.system.predict_variants(batch, variants)
    expected = tagger.model.system.predict(batch)
    assert all(np.array_equal(a, b) for a, b in zip(second[:3], expected[:3], strict=True))
    assert not np.array_equal(first.starts, expected.starts)


@pytest.mark.parametrize("system", ["classic", "standard"])
@pytest.mark.parametrize("metric", ["learned", "overlap", "mvdm"])
def test_every_metric_works_with_both_feature_sets(train_test_split, system, metric, tmp_path):
    Tagger.train(train_test_split[0][:30], system, metric=metric).save(tmp_path / "m")
    assert evaluate(train_test_split[1][:8], tmp_path / "m").f1 > 30


def test_features_can_be_selected(train_test_split):
    tagger = Tagger.train(train_test_split[0][:5], gazetteers="none", features=["word", "suffix*"])
    (evidence,) = tagger.model.system.explain_tokens(
        tagger.model.prepare_batch(train_test_split[1][:1]), np.array([0])
    )
    assert "suffix2/case" in evidence.features
    assert not {"run", "grams3", "shape"} & evidence.features.keys()
    with pytest.raises(UsageError, match="Did you mean 'word'"):
        Tagger.train(train_test_split[0][:5], features=["wrod"])


def test_english_accuracy_and_calibration(data_dir):
    directory = data_dir / "conll2003-en"
    tagger = Tagger.train(read(directory / "eng.train"), gazetteers="none")
    gold = list(read(directory / "eng.testa"))
    tagged = list(tagger.pipe(gold))
    assert evaluate(gold, predicted=tagged).f1 > 93.6
    scores, is_correct = np.array(
        [
            (e.score, e._replace(score=1.0) in gold_document.entities)
            for gold_document, predicted_document in zip(gold, tagged, strict=True)
            for e in predicted_document.entities
        ]
    ).T
    assert (
        np.abs(np.bincount((10 * scores).astype(int), scores - is_correct)).sum()
        < 0.03 * scores.size
    )
