import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import select_longest_matches
from mbner.errors import InputError, InputWarning, UsageError
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import Gazetteers
from mbner.storage.state import StateReader
from mbner.text.document import Document
from support import ROOT

phrases = st.lists(st.sampled_from(["ab", "Ab", "cd", "ef"]), min_size=1, max_size=4)


def make_batch(*sentences):
    return Batch.from_documents([Document.from_tokens(sentences)])


@given(st.lists(phrases, max_size=8), st.lists(phrases, min_size=1, max_size=4))
def test_find_matches_agrees_with_brute_force(entries, sentences):
    folded_entries = {" ".join(entry).lower() for entry in entries}
    expected, first_token = [], 0
    for sentence in sentences:
        pairs = [(a, b) for a in range(len(sentence)) for b in range(a + 1, len(sentence) + 1)]
        expected += [
            (first_token + a, first_token + b)
            for a, b in pairs
            if " ".join(sentence[a:b]).lower() in folded_entries
        ]
        first_token += len(sentence)
    matches = Gazetteers({"X": [" ".join(e) for e in entries]}).find_matches(make_batch(*sentences))
    assert list(zip(matches.starts, matches.ends, strict=True)) == expected


@pytest.mark.parametrize(
    ("entry", "tokens", "flagged"),
    [
        ("U.S.", ["U.S", "."], True),
        ("Baden-Baden", ["Baden", "-", "Baden"], True),
        ("Port Orrin", ["Port Orrin"], True),
        ("洛岑薇", ["洛", "岑", "薇"], True),
        ("Bath", ["BATH"], True),
        ("de", ["De"], True),
        ("Bath", ["bath"], False),
        ("WHO", ["Who"], False),
        ("Into", ["In", "to"], False),
    ],
)
def test_token_flags_ignore_tokenisation_but_require_entry_capitals(entry, tokens, flagged):
    flags = Gazetteers({"X": [entry]}).get_token_flags(make_batch(tokens))
    assert flags[:, 0].tolist() == [flagged] * len(tokens)


def test_select_longest_matches_prefers_leftmost_longest():
    gazetteers = Gazetteers({"X": ["a", "a b", "b c d", "d"]})
    matches = select_longest_matches(gazetteers.find_matches(make_batch(["a", "b", "c", "d"])))
    assert list(zip(matches.starts, matches.ends, strict=True)) == [(0, 2), (3, 4)]


def test_directory_accepts_bom_crlf_comments_and_extra_fields(tmp_path):
    (tmp_path / "SHIP.old.TXT").write_bytes(b"\xef\xbb\xbf# Ships\r\n\r\n Grey Petrel \t3\r\n#Tern")
    (tmp_path / "README.txt").write_text("Not a list")
    gazetteers = Gazetteers.read(["none", tmp_path])
    assert gazetteers.lists == {"SHIP.old": ["Grey Petrel", "#Tern"]}
    assert gazetteers.labels == ["SHIP"]


def test_encoding_error_reports_file_and_line(tmp_path):
    (tmp_path / "PER.txt").write_bytes(b"Bram\nZo\xeb\n")
    with pytest.raises(InputError, match=r"PER.txt:2: .*UTF-8"):
        Gazetteers.read(tmp_path)


def test_ten_lists_are_bundled():
    gazetteers = Gazetteers.read()
    assert len(gazetteers.names) == 10
    assert set(gazetteers.labels) == {"PER", "ORG", "LOC", "MISC"}
    assert len(gazetteers.levels) > 50_000


def write_lists(directory, **lists):
    directory.mkdir()
    for name, text in lists.items():
        (directory / f"{name}.txt").write_text(text)
    return directory


def test_directories_add_to_the_bundled_lists_and_equal_names_merge(tmp_path):
    first = write_lists(tmp_path / "first", SHIP="Tern\nSkua", **{"LOC.cities": "Orrin"})
    second = write_lists(tmp_path / "second", SHIP="Skua\nAuk", LICENSE_PLATE="AB 123")
    bundled = Gazetteers.read().lists
    custom = {"SHIP": ["Tern", "Skua", "Auk"], "LICENSE_PLATE": ["AB 123"], "LOC.cities": ["Orrin"]}
    cities = {"LOC.cities": [*bundled["LOC.cities"], "Orrin"]}
    assert Gazetteers.read([first, str(second)]).lists == bundled | custom | cities
    assert Gazetteers.read(first).lists == bundled | cities | {"SHIP": ["Tern", "Skua"]}
    assert Gazetteers.read([first, "None", second]).lists == custom
    assert Gazetteers.read("none").lists == {}


def test_unsupported_file_is_skipped_with_warning(tmp_path):
    directory = write_lists(tmp_path / "lists", SHIP="Tern")
    (directory / "PORT.csv").write_text("Orrin")
    with pytest.warns(InputWarning, match=r"skipped 1 file, such as PORT\.csv"):
        Gazetteers.read(["none", directory])
    with pytest.raises(UsageError, match="`gazetteers` must be a directory"):
        Gazetteers.read({"SHIP": ["Tern"]})


def test_licences_are_stored_with_their_lists(tmp_path):
    paths = sorted(ROOT.glob("gazetteers/LICENSE*"))
    bundled = {path.name: path.read_text("utf-8") for path in paths}
    for holder in ("GeoNames", "Unicode, Inc", "Princeton University", "Daniele Faraglia"):
        assert holder in "".join(bundled.values())
    directory = write_lists(tmp_path / "lists", SHIP="Tern", LICENSE="Harbour terms")
    custom = {"LICENSE.txt": "Harbour terms"}
    for argument, expected in [(directory, bundled | custom), (["none", directory], custom)]:
        state = Resources.read(argument).to_state()
        assert state["gazetteers"]["licences"] == expected
        assert Resources.from_state(StateReader(state)).gazetteers.licences == expected
    state = Resources.read().to_state()
    del state["gazetteers"]["licences"]  # As in format 1.
    assert Resources.from_state(StateReader(state)).gazetteers.licences == bundled


def test_package_metadata_declares_every_bundled_licence():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {path for pattern in project["license-files"] for path in ROOT.glob(pattern)}
    assert declared == {ROOT / "LICENSE", *ROOT.glob("gazetteers/LICENSE*")}
    assert all(name in project["license"] for name in ("MIT", "CC-BY-4.0", "Unicode", "WordNet"))
