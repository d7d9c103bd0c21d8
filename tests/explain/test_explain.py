import json
import linecache
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from mbner import Document, ModelError, Tagger, UsageError, cli
from support import CASES

SMALL_CORPUS, NEWS_CORPUS = (
    CASES / "train-small.conll",
    CASES.parent.parent / "corpora/starter/news-01.ner",
)
TEXT = "Ilse Varnok joined Kestrel Works in Lisbon on Tuesday. The crew left Orrin-bound."


@cache
def train_tagger(corpus=SMALL_CORPUS, system="standard"):
    return Tagger.train(corpus, system)


@pytest.mark.parametrize("system", ["standard", "classic"])
@pytest.mark.parametrize("corpus", [SMALL_CORPUS, NEWS_CORPUS])
def test_example_weights_sum_to_votes_and_citations_match_source_lines(corpus, system):
    tagger = train_tagger(corpus, system)
    explanations = tagger.explain(TEXT, examples=10**6)
    assert [e[:5] for e in explanations] == [e[:5] for e in tagger.tag(TEXT).entities] != []
    for vote in (vote for explanation in explanations for vote in explanation.tokens):
        assert (vote.text, vote.voters) == (TEXT[vote.start : vote.end], len(vote.examples))
        assert 0 < len(vote.features) <= 5
        distances = [example.distance for example in vote.examples]
        assert distances == sorted(distances)
        shares = Counter()
        for example in vote.examples:
            shares[example.tag] += example.weight
            word = example.sentence[example.start : example.end]
            line = linecache.getline(example.file, example.line)
            assert word in line
            assert example.tag == "O" or example.tag[2:] in line
        assert shares == pytest.approx(vote.votes, abs=0.01)


def test_leading_label_of_the_mention_vote_is_the_predicted_label():
    text = NEWS_CORPUS.with_name("sport-01.ner").read_text()[:900]
    explanations = train_tagger(NEWS_CORPUS).explain(text)
    leading_labels = [next(iter(explanation.mention.votes)) for explanation in explanations]
    assert leading_labels == [explanation.label for explanation in explanations] != []


def test_explain_word_reports_why_it_is_untagged():
    tagger = Tagger(
        replace(
            train_tagger(NEWS_CORPUS).model,
            system=replace(
                train_tagger(NEWS_CORPUS).model.system,
                token_memory=replace(
                    train_tagger(NEWS_CORPUS).model.system.token_memory, threshold=0.1
                ),
            ),
        )
    )
    (filtered,) = tagger.explain(TEXT, "ON")
    assert (filtered.text, filtered.label, filtered.examples) == ("on", None, [])
    assert "No examples voted" in filtered.reason
    (outvoted,) = train_tagger().explain("Then the boats stayed in Orrin.", "boats")
    assert (outvoted.label, outvoted.examples[0].tag) == (None, "O")
    assert "0 in names, 1 outside" in outvoted.reason
    assert [(e.text, e.label) for e in train_tagger().explain(TEXT, "Varnok")] == [
        ("Ilse Varnok", "PER")
    ]
    assert "Orrin-bound" in tagger.explain(TEXT, "Orrin")[0].text
    for word in ("Orr", "", "Dunmarrow"):
        with pytest.raises(UsageError, match="does not contain"):
            tagger.explain(TEXT, word)


def test_correction_that_removes_entity_is_cited():
    correction = Document.from_tokens([["Rain", "fell", "on", "Orrin", "."]], [], source="fix")
    (explanation,) = (
        Tagger(train_tagger().model).learn(correction).explain("Rain fell on Orrin.", "Orrin")
    )
    assert (explanation.label, explanation.correction.file) == (None, "fix")
    assert "has no name here. Without it, this is LOC" in explanation.reason


def test_explain_covers_every_part_of_long_document():
    text = "Bram Tolvey sailed. " + "Then the rain fell and the boats stayed in. " * 3300 + TEXT
    explanations = train_tagger().explain(text, examples=1)
    assert [e[:5] for e in explanations] == [e[:5] for e in train_tagger().tag(text).entities]
    final_explanations = [e for e in explanations if e.text == "Ilse Varnok"]
    assert [vote.examples[0].tag for vote in final_explanations[0].tokens] == ["B-PER", "E-PER"]


def test_lookup_system_reports_no_explanations():
    with pytest.raises(UsageError, match="lookup system has no explanations"):
        train_tagger(SMALL_CORPUS, "lookup").explain(TEXT)
    corrected = Tagger(train_tagger(SMALL_CORPUS, "lookup").model).learn(CASES / "correction.conll")
    assert "has no explanations" in corrected.explain("We saw Lisbon.")[0].reason


def test_out_of_range_example_index_raises_model_error():
    system = train_tagger().model.system
    memory = replace(system.token_memory, tokens=system.token_memory.tokens + 999)
    with pytest.raises(ModelError, match="damaged"):
        Tagger(replace(train_tagger().model, system=replace(system, token_memory=memory))).explain(
            TEXT
        )


def test_explain_command_output_formats_and_errors(tmp_path, capsys):
    train_tagger().save(model := tmp_path / "model")
    command = ["explain", "-m", str(model), "--text", "Bram Tolvey sailed \x1b[2J to Dunmarrow."]
    assert cli.run(command) == 0
    stdout = capsys.readouterr().out
    assert f"{SMALL_CORPUS.name}:" in stdout and "distance" in stdout and "counted most" in stdout
    assert "\x1b" not in stdout
    assert cli.run([*command, "--json", "--word", "sailed", "--word", "dunmarrow"]) == 0
    spans = json.loads(capsys.readouterr().out)["spans"]
    assert [(s["text"], s["label"]) for s in spans] == [("sailed", None), ("Dunmarrow", "LOC")]
    assert spans[1]["tokens"][0]["examples"][0]["file"].endswith(SMALL_CORPUS.name)
    assert cli.run([*command, "--word", "Lisbon", "-o", str(tmp_path / "page.html")]) == 2
    assert cli.run([*command, "--to", "csv"]) == 2
    assert list(tmp_path.iterdir()) == [model]
