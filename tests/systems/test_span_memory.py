import numpy as np
import pytest

from mbner import Document, Tagger, evaluate, read


def make_document(sentence, spans):
    return Document.from_tokens([sentence.split()], spans, source="corpus.ner")


def get_entities(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.tag(text).entities]


@pytest.mark.parametrize(
    ("system", "settings"), [("standard", {}), ("ensemble", {}), ("classic", {"k": 1})]
)
def test_names_that_differ_in_digits_are_different_names(system, settings):
    labels = {"B12": "VITAMIN", "B52": "AIRCRAFT", "B17": "AIRCRAFT"}
    corpus = [make_document(f"We saw {n} today .", [(2, 3, label)]) for n, label in labels.items()]
    tagger = Tagger.train(corpus * 5, system, gazetteers="none", **settings)
    for name, label in labels.items():
        assert get_entities(tagger, f"We saw {name} today.") == [(name, label)]


@pytest.fixture(scope="module")
def list_tagger():
    names = {
        "BAND": ["Zorn", "Kelm", "Brax", "Duvo", "Pirl", "Nask"],
        "TOWN": ["Orrin", "Lunda", "Tavik", "Meros", "Haldo", "Sunne"],
    }
    corpus = [
        make_document(
            f"We like {members[i]} , {members[i - 1]} and {members[i - 2]} .",
            [(start, start + 1, label) for start in (2, 4, 6)],
        )
        for label, members in names.items()
        for i in range(len(members))
    ]
    return Tagger.train(corpus, gazetteers="none")


@pytest.mark.parametrize(("first", "label"), [("Zorn, Kelm", "BAND"), ("Orrin, Tavik", "TOWN")])
def test_unseen_name_takes_the_label_of_its_list(list_tagger, first, label):
    assert get_entities(list_tagger, f"We like {first} and Quiff.")[-1] == ("Quiff", label)


def test_explanation_cites_whole_stored_mentions(list_tagger):
    explanation = list_tagger.explain("We like Zorn, Kelm and Brax.")[0]
    examples = explanation.mention.examples
    assert sum(example.weight for example in examples) == pytest.approx(1, abs=0.01)
    assert examples[0].sentence[examples[0].start : examples[0].end] == "Zorn"
    assert (examples[0].tag, examples[0].file) == ("BAND", "corpus.ner")


@pytest.mark.parametrize("k", [1, 7, 40])
def test_scores_are_calibrated_under_any_k(data_dir, k):
    directory = data_dir / "crossner" / "music"
    tagger = Tagger.train(directory / "train.txt", k=k)
    result = evaluate(list(read(directory / "dev.txt")), tagger)
    scores, is_correct = np.array(
        [
            (entity.score, entity[:4] in {gold[:4] for gold in document.entities})
            for document, entities in zip(result.gold, result.predictions, strict=True)
            for entity in entities
        ]
    ).T
    bins = np.minimum(scores * 10, 9).astype(int)
    assert np.abs(np.bincount(bins, scores - is_correct)).sum() / scores.size < 0.06
