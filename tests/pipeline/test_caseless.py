import pytest

from mbner import Document, Tagger, evaluate, read
from mbner.utils.files import get_cache_directory
from support import STARTER


@pytest.fixture(scope="module")
def split():
    documents = list(read(sorted(STARTER.glob("encyclopaedia*"))))
    return documents[:50], documents[-20:]


@pytest.fixture(scope="module")
def tagger(split):
    return Tagger.train(split[0])


def convert_case(documents, convert):
    return [
        Document.from_tokens(
            [list(map(convert, sentence)) for sentence in document.sentences],
            [(entity.start_token, entity.end_token, entity.label) for entity in document.entities],
        )
        for document in documents
    ]


@pytest.mark.parametrize("convert", [str.lower, str.upper])
def test_text_without_case_scores_like_a_model_trained_in_lower_case(split, tagger, convert):
    reference = Tagger.train(convert_case(split[0], str.lower))
    expected = evaluate(convert_case(split[1], str.lower), reference).f1
    assert evaluate(convert_case(split[1], convert), tagger).f1 == pytest.approx(expected, abs=1)


def test_mixed_batch_gives_the_entities_of_separate_calls(split, tagger):
    documents = [*split[1][:2], *convert_case(split[1][2:4], str.lower), split[1][4]]
    expected = [tagger.tag(document).entities for document in documents]
    assert [document.entities for document in tagger.pipe(documents)] == expected


def test_explanations_agree_with_the_entities(split, tagger):
    (document,) = convert_case(split[1][:1], str.lower)
    explanations = tagger.explain(document)
    assert explanations
    for explanation in explanations:
        votes = explanation.mention.votes
        assert max(votes, key=votes.get) == explanation.label


def test_forget_deletes_the_cached_lowercase_system(split, tmp_path, monkeypatch):
    monkeypatch.setenv("MBNER_CACHE", str(tmp_path))
    extra = Document.from_tokens([["Ilse", "left"]], [(0, 1, "PER")], source="private")
    tagger = Tagger.train([*split[0][:5], extra], gazetteers="none", missing_labels="negative")
    tagger.tag("the ship sailed from bergen to turku with ilse on board.")
    assert list(get_cache_directory().rglob("*.mbner"))
    tagger.forget("private")
    assert not list(get_cache_directory().rglob("*.mbner"))
