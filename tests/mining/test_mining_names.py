import warnings

import numpy as np
import pytest

from mbner import Document, InputError, InputWarning, mine
from mbner.data.batch import Batch
from mbner.data.corpus import Corpus
from mbner.resources.mined import MinedData

SEED_LISTS = {
    "LOC": ["Orrin", "Dunmarrow", "Tessel and Holm", "Österreich"],
    "ORG": ["Kestrel Works", "Petrel"],
    "PER.given": ["Ilse", "Bram"],
}


@pytest.fixture
def mine_names(tmp_path):
    """Return a function that mines its texts and returns a set of "name/LABEL" strings."""
    (tmp_path / "lists").mkdir()
    for name, lines in SEED_LISTS.items():
        (tmp_path / "lists" / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")

    def run_mining(*texts, **options):
        options = {"gazetteers": tmp_path / "lists", "dimensions": 2, "jobs": 1} | options
        result = mine([Document(text) for text in texts], tmp_path / "mined", **options)
        return {f"{name.text}/{label}" for label, names in result.names.items() for name in names}

    return run_mining


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ships left Orrin and Velm.", "Orrin/LOC, Velm/LOC"),
        ("Ships left Velm, Port Ash, or Orrin.", "Velm/LOC, Port Ash/LOC, Orrin/LOC"),
        ("Orrin and the\nVelm Marches signed it.", "Orrin/LOC, Velm Marches/LOC"),
        ("They met Ilse Varnok and Quill Tolvey.", "Ilse Varnok/PER, Quill Tolvey/PER"),
        ("They met Prime Minister Holt and Quill.", "Holt/PER, Quill/PER"),
        ("It sued Velm Corp. (VLM) and Quill.", "Velm Corp./ORG, Quill/ORG"),
        ("It sued the Bank of Orrin and Velm Mutual.", "Bank of Orrin/ORG, Velm Mutual/ORG"),
        ("It sued Petrel and Quill &amp; Holt.", "Petrel/ORG, Quill & Holt/ORG"),
        ("Ships left <b>Orrin</b> and <a href='x'>Velm</a>.", "Orrin/LOC, Velm/LOC"),
        ("Ships left Velm, Tessel and Holm.", "Velm/LOC, Tessel and Holm/LOC"),
        ("Yesterday Orrin and Velm signed it.", "Orrin/LOC, Velm/LOC"),
        ("In Dunmarrow, Petrel and Velm signed it.", "Petrel/ORG, Velm/ORG"),
        ("Velm and Orrin signed it. We left Velm.", "Orrin/LOC, Velm/LOC"),
        ("Ships left Orrin and Velm\n REUTER\n", "Orrin/LOC, Velm/LOC"),
        ("It sued Orrin-based Velm Corp and Quill.", "Velm Corp/ORG, Quill/ORG"),
        ("It sued Quill and Orrin's Velm.", ""),
        ("It hurt Orrin and Quill. We met Ilse Quill.", ""),
        ("It sued Holt Quill and Velm Inc.", ""),
        ("Ships left Velm and Quill.", ""),
        ("Ships left Orrin, Petrel and Velm.", ""),
        ("Ships left New Orrin and Velm.", ""),
        ("Ships left Tessel and Holm.", ""),
        ("Farmers and Orrin signed it.", ""),
        ("It sued Quill and Holt Plc.", ""),
        ("It sued Quill and Co.", ""),
        ("It sued the Ministry of Trade and Industry.", ""),
        ("They met Quill of Orrin and Holt of Velm.", ""),
        ("Ships left Orrin on Monday and Tuesday.", ""),
        ("PETREL AND VELM SIGN DEAL\n\nIt is done.", ""),
        ("Storm Hits Orrin and Closes Port\n\nIt is over.", ""),
        ("Talks With Orrin and Big Losses\nThe day is over.", ""),
        ("the ports are\nOrrin and Total 1.2 3.4 5.6 7.8 9.0 1.2 3.4 5.6 7.8", ""),
    ],
)
def test_labels_propagate_through_conjunctions(mine_names, text, expected):
    assert mine_names(text) == set(filter(None, expected.split(", ")))


def test_mostly_lower_case_word_is_not_mined(mine_names):
    names = mine_names("It hurt Orrin and Farmers. The farmers told other farmers.")
    assert names == {"Orrin/LOC"}


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Sie verließen Orrin und Velm. Orrin und die Regierung schwiegen."),
        ("Dutch", "Ze verlieten Orrin en Velm."),
        ("es", "Salieron de Orrin y Velm. Ya salieron."),
    ],
)
def test_bundled_grammars_of_other_languages_find_names(mine_names, language, text):
    assert mine_names(text, language=language) == {"Orrin/LOC", "Velm/LOC"}


def test_grammar_file_enables_unsupported_language(mine_names, tmp_path):
    text = "Laivat Orrin ja Velm lähtivät."
    with pytest.warns(InputWarning, match="`grammar`"):
        assert mine_names(text, language="fi") == set()
    grammar_path = tmp_path / "fi.toml"
    grammar_path.write_text('conjunctions = "ja tai"')
    with warnings.catch_warnings(action="error", category=InputWarning):
        assert mine_names(text, language="fi", grammar=grammar_path) == {"Orrin/LOC", "Velm/LOC"}
    grammar_path.write_text('conjunctions = ["ja"]')
    with pytest.raises(InputError, match="'conjunctions' must be a string"):
        mine_names(text, grammar=grammar_path)


def test_well_supported_name_becomes_seed_in_next_round(mine_names):
    text = "We left Orrin and Velm. We left Velm and Dunmarrow. We left Velm and Quill."
    assert "Quill/LOC" not in mine_names(text, rounds=1)
    assert "Quill/LOC" in mine_names(text, rounds=2)


def test_oversized_run_is_ignored_and_long_list_is_mined(mine_names):
    members = [f"Velm{chr(97 + i % 26)}{i}x" for i in range(10_000)]
    names = mine_names(
        "we saw " + "Word " * 100_000 + "and Orrin", f"we saw {', '.join(members)} and Orrin."
    )
    assert names == {f"{name}/LOC" for name in [*members, "Orrin"]}


def make_ship_document(sentence, name):
    """Return a document in which `name` has the label "a/SHIP", which needs escaping in a path."""
    tokens = sentence.split()
    start = tokens.index(name)
    return Document.from_tokens([tokens], [(start, start + 1, "a/SHIP")])


def format_flagged_tokens(mined: MinedData, batch):
    tokens = np.array(batch.words.strings)[batch.word_ids]
    return " ".join(tokens[mined.get_name_flags(batch).any(axis=1)])


def test_name_is_ignored_in_its_only_source_document(mine_names, tmp_path):
    documents = [
        make_ship_document("The Auk passed Skua and Orrin", "Auk"),
        make_ship_document("The Tern passed Gull and Auk", "Tern"),
        make_ship_document("Then Tern passed Gull and Skua", "Tern"),
    ]
    text = "We saw Auk and Skua. We saw Tern and Gull. We left Orrin and Velm."
    ships = {f"{name}/a/SHIP" for name in ("Auk", "Skua", "Tern", "Gull")}
    assert mine_names(text, names_from=documents) == ships | {"Orrin/LOC", "Velm/LOC"}
    mined = MinedData.read(tmp_path / "mined")
    assert mined.labels == ["LOC", "a/SHIP"]

    training_batch = Corpus.from_documents(documents).batch
    tagging_batch = Batch.from_documents(documents)
    expected = "Auk Skua Orrin Tern Gull Auk Tern Gull Skua"
    assert format_flagged_tokens(mined, tagging_batch) == expected
    assert format_flagged_tokens(mined, training_batch) == "Orrin Tern Gull Auk Tern Gull Skua"

    fingerprints = training_batch.fingerprints
    without_first = mined.without_documents(fingerprints[:1])
    assert format_flagged_tokens(without_first, tagging_batch) == "Orrin Tern Gull Tern Gull"
    only_first = mined.without_documents(fingerprints[1:])
    assert format_flagged_tokens(only_first, tagging_batch) == "Auk Skua Orrin Auk Skua"
    only_last = mined.without_documents(fingerprints[:2])
    assert format_flagged_tokens(only_last, training_batch) == "Orrin Tern Gull"


def test_name_known_only_from_its_annotation_depends_on_that_document(mine_names, tmp_path):
    documents = [
        make_ship_document("The Auk sank", "Auk"),
        make_ship_document("The Tern sank", "Tern"),
    ]
    assert mine_names("Auk and Tern sank.", names_from=documents) == {"Auk/a/SHIP", "Tern/a/SHIP"}
    flags = MinedData.read(tmp_path / "mined").get_name_flags(
        Corpus.from_documents(documents).batch
    )
    assert flags[:, 0].tolist() == [False, False, False, False, True, False]
