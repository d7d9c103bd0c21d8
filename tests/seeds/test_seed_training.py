import json
from dataclasses import replace

import numpy as np
import pytest

from mbner import Document, InputError, InputWarning, Tagger, UsageError, mine, train_from_seeds
from mbner.cli import run
from mbner.data.batch import Batch, Spans
from mbner.mining.grammar import Grammar
from mbner.pipeline.inputs import ensure_tokenized
from mbner.pipeline.starter import read_starter_corpus
from mbner.resources.gazetteers import Gazetteers
from mbner.resources.mined import MinedData
from mbner.supervision.seeds import base_model, passages
from mbner.supervision.seeds.list_matches import find_listed_spans
from mbner.supervision.seeds.span_joining import join_split_names
from seeds.helpers import CROPS, PEOPLE, SHIPS, generate_documents, generate_texts, write_lists

FAST_OPTIONS = {"gazetteers": "none", "restore_case": False, "jobs": 1}


@pytest.fixture(scope="module", autouse=True)
def small_starter_corpus():
    documents = [d for d in read_starter_corpus() if "news" in d.source][::12]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(base_model, "read_starter_corpus", lambda: documents)
        yield


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    directory = tmp_path_factory.mktemp("seeds") / "mined"
    mine(generate_documents(), directory, seeds={"CROP": CROPS[:3]}, gazetteers="none", jobs=1)
    return directory


@pytest.fixture
def raw(tmp_path):
    (path := tmp_path / "raw.txt").write_text("\n\n".join(generate_texts()))
    return path


def get_entities(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.tag(text).entities]


def to_batch(texts):
    return Batch.from_documents([ensure_tokenized(Document(text), "en") for text in texts])


def make_spans(*ranges):
    starts, ends = np.array(ranges).T
    return Spans(starts, ends, np.zeros_like(starts), np.ones(starts.size, np.float32))


def get_span_texts(batch, spans):
    words = [batch.words.strings[word_id] for word_id in batch.word_ids]
    return [" ".join(words[start:end]) for start, end in zip(*spans[:2], strict=True)]


def test_command_trains_seed_label_and_general_labels(tmp_path, raw, capsys):
    seeds = write_lists(tmp_path / "seeds", CROP=CROPS[:3], O=["millet"])
    model = tmp_path / "crops.mbner"
    assert run(["train", "--seeds", str(seeds), "--raw", str(raw), "-o", str(model)]) == 0
    assert "CROP: 4 names besides the seeds" in capsys.readouterr().err
    tagger = Tagger.load(model)
    assert tagger.labels == ("CROP", "LOC", "MISC", "ORG", "PER")
    text = "Traders sold 9 tonnes of lentils, millet and sugar beet. John Tolvey repaired ladders."
    expected = [("lentils", "CROP"), ("sugar beet", "CROP"), ("John Tolvey", "PER")]
    assert get_entities(tagger, text) == expected
    assert tagger.info()["silver"] == tagger.info()["sources"]
    lines = raw.read_text().splitlines()
    for document in (d for d in tagger.training if d.source.endswith("raw.txt")):
        assert all(e.text in lines[document.get_line(e.start_token) - 1] for e in document.entities)


@pytest.mark.filterwarnings("ignore:No new names")
def test_seed_labels_replace_and_divide_general_labels():
    seeds = {"ship": SHIPS[:3], "person": PEOPLE[:2]}
    tagger = train_from_seeds(seeds, iter(generate_documents()), restore_case=False, jobs=1)
    assert "PER" not in tagger.labels
    text = "The vessel Fulmar docked at pier 3. Anna Brandt told Maria Quill about 4 complaints."
    expected = [("Fulmar", "ship"), ("Anna Brandt", "person"), ("Maria Quill", "person")]
    assert get_entities(tagger, text) == expected


def test_corpus_keeps_its_labels_and_does_not_contradict_seeds(mined):
    corpus = [
        Document(text, entities=[(text.index(tool), text.index(tool) + 7, "TOOL")])
        for text in generate_texts(30, seed=1)
        for tool in ["ladders"]
        if text.count(tool) == 1
    ]
    options = {"mined": mined, **FAST_OPTIONS}
    tagger = train_from_seeds({"CROP": CROPS[:3]}, generate_documents(), corpus, **options)
    assert tagger.labels == ("CROP", "TOOL")
    text = "The price of maize rose by 4 percent. Workers borrowed 5 ladders from the shed."
    assert get_entities(tagger, text) == [("maize", "CROP"), ("ladders", "TOOL")]
    assert [d.provenance for d in tagger.training].count("gold") == len(corpus)


def test_other_language_with_encoder_has_only_seed_labels(mined, tiny_encoder):
    options = {"mined": mined, "encoder": tiny_encoder, "language": "other", **FAST_OPTIONS}
    tagger = train_from_seeds({"CROP": CROPS[:3]}, generate_documents(30), **options)
    assert tagger.labels == ("CROP",)
    assert get_entities(tagger, "Peter Holt harvested oats in week 2.") == [("oats", "CROP")]


def test_edited_list_is_used(tmp_path):
    seeds = {"CROP": CROPS[:3]}
    mine(generate_documents(), tmp_path / "mined", seeds=seeds, gazetteers="none", jobs=1)
    path = tmp_path / "mined" / "names" / "CROP.txt"
    path.write_text(path.read_text().replace("\noats\t", "\n# oats\t") + "teff\n")
    tagger = train_from_seeds(seeds, mined=path.parents[1], system="lookup", gazetteers="none")
    expected = [("wheat", "CROP"), ("maize", "CROP"), ("teff", "CROP")]
    assert get_entities(tagger, "wheat, oats, maize and teff") == expected


@pytest.mark.parametrize("option", ["--seeds", "--gazetteers"])
def test_lookup_needs_no_corpus(tmp_path, capsys, option):
    lists, model = write_lists(tmp_path / "lists", CROP=CROPS), str(tmp_path / "lookup.mbner")
    assert (
        run(["train", "--system=lookup", "--gazetteers=none", option, str(lists), "-o", model]) == 0
    )
    assert run(["tag", "-m", model, "--text", "No sugar beet.", "--to", "jsonl"]) == 0
    (span,) = json.loads(capsys.readouterr().out)["spans"]
    assert (span["text"], span["label"]) == ("sugar beet", "CROP")
    tagger = Tagger.load(model).learn(Document("We grow teff.", entities=[(8, 12, "CROP")]))
    assert get_entities(tagger.retrain(), "rye and teff") == [("rye", "CROP"), ("teff", "CROP")]


def test_missing_inputs_are_reported(tmp_path, raw, mined, capsys):
    with pytest.raises(UsageError, match="`seeds` needs `raw`"):
        train_from_seeds({"CROP": CROPS})
    with pytest.raises(InputError, match="`raw` contains no text"):
        train_from_seeds({"CROP": CROPS}, [Document(" ")], mined=mined)
    with (
        pytest.raises(InputError, match="`raw` has none of the seeds, such as 'zinc'"),
        pytest.warns(InputWarning, match="`mined` has no list for METAL"),
    ):
        train_from_seeds({"METAL": ["zinc"]}, raw, mined=mined)
    assert run(["train", "--raw", str(raw), "-o", str(tmp_path / "model")]) != 0
    assert "--raw needs --seeds" in capsys.readouterr().err


def test_context_separates_senses_of_listed_word():
    texts = [
        f"Mines sold {a} and {b} today." for a in ("zinc", "tin", "lead") for b in ("gold", "iron")
    ]
    texts += ["The bond has a lead manager in town.", "They met a new manager in a bank."] * 10
    batch, lists = to_batch(texts * 5), Gazetteers({"M": ["zinc", "tin", "lead", "gold", "iron"]})
    spans, is_unknown = find_listed_spans(batch, lists, Spans.make_empty())
    assert get_span_texts(batch, spans).count("lead") == 10
    assert not is_unknown[batch.document_bounds[6:26:2] + 4].any()  # "lead" before "manager".


def test_listed_word_is_skipped_in_other_names_and_merged_in_compounds():
    batch = to_batch(["Rice oil rose , said Ann Rice of the Oil Board and Rice"])
    base_spans = make_spans((5, 7), (9, 11), (12, 13))
    spans, _ = find_listed_spans(batch, Gazetteers({"C": ["rice", "oil"]}), base_spans)
    assert get_span_texts(batch, spans) == ["Rice oil"]


@pytest.mark.parametrize(
    ("text", "ranges", "expected"),
    [
        ("Holt and Co Ltd rose", [(0, 1), (2, 4)], ["Holt and Co Ltd"]),
        ("Orrin Wheat and Barley Co", [(0, 2)], ["Orrin Wheat and Barley Co"]),
        ("Holt Corp and Quill Co", [(0, 2), (3, 5)], ["Holt Corp", "Quill Co"]),
        ("Holt and Quill Co", [(0, 1), (2, 4)], ["Holt", "Quill Co"]),
        ("Auk Award for Best Film", [(0, 2), (3, 5)], ["Auk Award for Best Film"]),
        ("Auk Award to Ilse Holt", [(0, 2), (3, 5)], ["Auk Award", "Ilse Holt"]),
    ],
)
def test_split_names_are_joined(mined, text, ranges, expected):
    batch, grammar = to_batch([text]), Grammar.from_language("en")
    names = ["Tern Award for Music"]
    spans = join_split_names(batch, make_spans(*ranges), names, grammar, MinedData.read(mined))
    assert get_span_texts(batch, spans) == expected


def test_sample_is_bounded_keeps_rare_seed_and_ignores_order(monkeypatch):
    monkeypatch.setattr(passages, "_MAX_POOL_CHARACTERS", 3000)
    documents = [*generate_documents(300), Document("They grow Teff here.")]
    samples = []
    for ordered in (documents, [replace(d) for d in reversed(documents)] * 2):
        pool = passages.PassagePool(["teff"])
        list(map(pool.add_document, ordered))
        samples.append(pool.select_passages(Gazetteers({"CROP": ["teff"]}), 200, "en"))
    first, second = ([passage.text for passage in sample] for sample in samples)
    assert first == second and "They grow Teff here." in first
    assert 200 <= sum(len(passage.tokens) for passage in samples[0]) < 260
