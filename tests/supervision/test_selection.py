import json
import math
import random
from pathlib import Path

import pytest

import mbner
from mbner import Document, Tagger, UsageError, cli
from mbner.formats.parts import DocumentPart
from mbner.supervision.selection import SelectedSentence, ranking
from mbner.supervision.selection.uncertainty import UncertaintyEstimator
from mbner.text.tokenizer import tokenize
from support import CASES

CORPUS = CASES / "train-small.conll"
KNOWN = "The clerk thanked Bram Tolvey."
NOVEL = "The clerk thanked Oswin Quarrel of Zedhaven."


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(CORPUS, gazetteers="none")


def select_texts(*arguments, **options):
    return [selected.sentence.text for selected in mbner.select(*arguments, **options)]


def make_sentences(count):
    rng = random.Random(0)
    names = ["".join(rng.choices("bdklmnrstaeiou", k=6)).title() for _ in range(count // 4)]
    verbs = ["met", "thanked", "wrote to", "sailed with"]
    return [
        f"Then {rng.choice(names)} {rng.choice(verbs)} {rng.choice(names)}." for _ in range(count)
    ]


@pytest.mark.parametrize("system", ["standard", "classic", None])
def test_unknown_names_rank_first(system):
    model = system and Tagger.train(CORPUS, system, gazetteers="none")
    assert select_texts(["It rained.", KNOWN, NOVEL], model)[0] == NOVEL


def test_missed_name_counts():
    model = Tagger.train(system="lookup")
    texts = ["The clerk thanked oswin.", "The clerk thanked Zedhaven."]
    best, _ = mbner.select(texts, model)
    assert (best.sentence.text, best.sentence.entities) == (texts[1], [])


def test_rare_label_counts_more(tagger):
    counts = tagger.training.label_counts
    text = "Bram Tolvey joined Kestrel Works."
    document = Document(text, segmentation=tokenize(text, "en"))
    _, spans, values = UncertaintyEstimator(tagger.model).estimate_uncertainty([document])
    assert [tagger.labels[label] for label in spans.labels] == ["PER", "ORG"]
    assert counts["PER"] > counts["ORG"]
    person_factor, organisation_factor = values[spans.starts] / (1 - spans.scores)
    assert organisation_factor > person_factor


def test_corrected_name_is_not_uncertain(tagger):
    corrected = Tagger(tagger.model).learn(
        Document(NOVEL, entities=[(18, 31, "PER"), (35, 43, "LOC")])
    )
    texts = ["The clerk saw Oswin Quarrel of Zedhaven."]
    before, after = (mbner.select(texts, model)[0].gain for model in (tagger, corrected))
    assert after < before / 2


def test_near_duplicates_rank_last_and_duplicates_are_dropped():
    copies = [f"On day {day} Oswin Quarrel met Ulma Fenn in Zedhaven." for day in range(30)]
    texts = select_texts([*copies, copies[0].upper(), "We saw Tirrel."])
    assert texts[:2] == [copies[0], "We saw Tirrel."]
    assert len(texts) == 31


def test_text_without_capitals_is_ranked_by_new_words():
    assert select_texts(["rain rain rain", "barley and zinc"])[0] == "barley and zinc"


def test_training_and_excluded_sentences_are_skipped(tagger):
    texts = ["Ilse Varnok joined Kestrel Works in Orrin.", NOVEL, KNOWN]
    assert select_texts(
        texts, tagger, exclude=[Document(f"It rained. {NOVEL.lower()}".title())]
    ) == [KNOWN]


def test_result_matches_tagging_in_long_documents_and_any_job_count(tagger):
    documents = [Document("", id="empty"), Document(" 😀\n".join(make_sentences(5500)), id="long")]
    selected = mbner.select(documents, tagger, sentences=40, jobs=2)
    tagged = tagger.tag(documents[1])
    sentences = tagged.sentences
    assert len(selected) == 40
    for item in selected:
        assert (item.document, item.document_index) == ("long", 1)
        assert tagged.text[item.start : item.end] == item.sentence.text
        assert item.sentence.tokens == sentences[item.sentence_index]
        assert [(item.start + e.start, e.text, e.label) for e in item.sentence.entities] == [
            (e.start, e.text, e.label) for e in tagged.entities if item.start <= e.start < item.end
        ]
    assert [item.gain for item in selected] == sorted((i.gain for i in selected), reverse=True)
    serial = mbner.select(documents, tagger, sentences=40, jobs=1)
    assert [item.start for item in serial] == [item.start for item in selected]


def test_offsets_in_a_part_refer_to_its_file():
    (selected,) = mbner.select([DocumentPart("We met Ulma.", "big.txt", offset=500)])
    assert (selected.start, selected.end) == (500, 512)


def test_max_tokens_bounds_the_result():
    selected = mbner.select(make_sentences(400), max_tokens=100)
    assert 90 < sum(len(item.sentence.tokens) for item in selected) <= 100


def make_candidates(count):
    rng = random.Random(1)
    document = Document.from_tokens([["word"]])
    return [
        ranking.Candidate(
            SelectedSentence(document, index, 0, 4, index, 0),
            str(index),
            {rng.randrange(40): rng.random() for _ in range(3)},
            frozenset(rng.sample(range(200), 5)),
        )
        for index in range(count)
    ]


def test_lazy_ranking_matches_exhaustive_greedy_search():
    candidates, expected = make_candidates(60), []

    def compute_gain(candidate):
        covered = {bigram for other in expected for bigram in other.bigrams}
        overlap = len(candidate.bigrams & covered) / len(candidate.bigrams)
        return (1 - overlap**ranking.OVERLAP_EXPONENT) * sum(
            gain * ranking.REPEATED_WORD_FACTOR ** sum(word in c.word_gains for c in expected)
            for word, gain in candidate.word_gains.items()
        )

    for _ in range(20):
        expected.append(max((c for c in candidates if c not in expected), key=compute_gain))
    pool = ranking.CandidatePool(20, math.inf)
    pool.add_candidates(candidates)
    assert [s.document for s in pool.rank_sentences()] == [c.selected.document for c in expected]


def test_pool_is_bounded_and_keeps_an_early_best_candidate():
    candidates = make_candidates(5000)
    candidates[3].word_gains[99] = 50.0
    pool = ranking.CandidatePool(5, math.inf)
    pool.add_candidates(candidates)
    assert len(pool._candidates) < 1100
    assert pool.rank_sentences()[0].document == 3


def test_word_that_is_often_uncertain_counts_more():
    texts = ["We saw Tirrel.", *(f"We {verb} Ulma." for verb in ("met", "left", "heard"))]
    assert "Ulma" in select_texts(texts)[0]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("raw.txt", {}, "mbner.read"),
        ([NOVEL], {"sentences": 0}, "`sentences` must be at least 1, got 0"),
        ([NOVEL], {"max_tokens": -1}, "`max_tokens` must be at least 1"),
    ],
)
def test_invalid_arguments(texts, options, message):
    with pytest.raises(UsageError, match=message):
        mbner.select(texts, **options)


def test_command_writes_a_corpus_that_can_be_excluded(tagger, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tagger.save("model")
    Path("raw.txt").write_text(text := f"{KNOWN} {NOVEL}\n")
    assert cli.run(["select", "raw.txt", "-m", "model", "-n", "1", "-o", "first.jsonl"]) == 0
    record = json.loads(Path("first.jsonl").read_text())
    assert list(record) == ["id", "text", "spans", "document", "start", "end"]
    assert (record["document"], text[record["start"] : record["end"]]) == ("raw.txt", NOVEL)
    (document,) = mbner.read("first.jsonl")
    assert [e.text for e in document.entities] == [span["text"] for span in record["spans"]]
    capsys.readouterr()
    assert cli.run(["select", "raw.txt", "--exclude", "first.jsonl"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["text"] == KNOWN
    assert "spans" not in record


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "raw.txt"], "JSON Lines"),
        (["-o", "labels.jsonl"], "not known to be output"),
        (["-o", "labels.jsonl", "--exclude", "labels.jsonl"], "also an input"),
    ],
)
def test_command_does_not_replace_other_files(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("raw.txt").write_text(NOVEL)
    Path("labels.jsonl").write_text(labels := '{"text": "It rained.", "spans": []}\n')
    assert cli.run(["select", "raw.txt", *options]) == 2
    assert message in capsys.readouterr().err
    assert (Path("raw.txt").read_text(), Path("labels.jsonl").read_text()) == (NOVEL, labels)
