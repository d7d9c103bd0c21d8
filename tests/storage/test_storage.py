import copy
import io
import json
import os
import random
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from mbner import Document, ModelError, Tagger, mine, read
from mbner.data.training_set import TrainingSet
from mbner.pipeline.model import Model
from mbner.storage import container
from mbner.storage.state import StateReader

FUZZ_ROUNDS = int(os.environ.get("MBNER_FUZZ_ROUNDS", 150))
DTYPES = st.sampled_from(["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
ARRAYS = DTYPES.flatmap(
    lambda dtype: hnp.arrays(
        dtype,
        hnp.array_shapes(min_dims=0, min_side=0),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
TEXT = st.text(st.characters(), max_size=6)
STATES = st.recursive(
    st.dictionaries(st.text(), ARRAYS | st.integers() | st.lists(st.text()), max_size=3),
    lambda states: st.dictionaries(st.text(), states, max_size=2),
    max_leaves=4,
)


def serialize_state(state):
    file = io.BytesIO()
    container.write_state(state, file)
    return file.getvalue()


def deserialize_state(data, from_state=lambda reader: reader):
    return container.read_state(io.BytesIO(data), "the.model", from_state)


def rewrite_archive(data, members=None, **manifest_entries):
    """Return a model file with the given archive members and manifest entries replaced."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        contents = {name: old.read(name) for name in old.namelist()}
        manifest = json.loads(contents["manifest.json"]) | manifest_entries
        contents["manifest.json"] = json.dumps(manifest)
        for name, content in (contents | (members or {})).items():
            new.writestr(name, content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def assert_state_equal(reader, state):
    for name, value in state.items():
        if isinstance(value, dict):
            assert_state_equal(reader.get_child(name), value)
        elif isinstance(value, np.ndarray):
            shape = value.shape
            assert reader.get_array(name, value.dtype, shape).tobytes() == value.tobytes()
        else:
            assert reader.get_value(name, type(value)) == value


@given(STATES)
def test_state_round_trips(state):
    assert_state_equal(deserialize_state(serialize_state(state)), state)


def test_archive_bytes_do_not_depend_on_the_time(monkeypatch):
    state = {"deflated": np.zeros(9000), "stored": np.random.default_rng(0).random(9000)}
    expected = serialize_state(state)
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert serialize_state(state) == expected
    members = zipfile.ZipFile(io.BytesIO(expected)).infolist()
    assert {member.date_time for member in members} == {(1980, 1, 1, 0, 0, 0)}
    methods = [member.compress_type for member in members[1:]]
    assert methods == [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED]


def test_numpy_can_read_the_arrays():
    array = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    assert (np.load(io.BytesIO(serialize_state({"a": array})))["arrays/0"] == array).all()


@st.composite
def draw_document(draw):
    sentences = draw(st.lists(st.lists(TEXT, max_size=4), max_size=3))
    token_count = sum(map(len, sentences))
    token_list_size = {"min_size": token_count, "max_size": token_count}
    labels = TEXT.filter(str.strip)
    spans = [(i, i + 1, draw(labels)) for i in range(token_count) if draw(st.booleans())]
    columns = st.dictionaries(st.sampled_from(["pos", "lemma"]), st.lists(TEXT, **token_list_size))
    document = Document.from_tokens(
        sentences,
        spans,
        id=draw(TEXT | st.integers() | st.just("12")),
        source=draw(TEXT),
        columns=draw(columns) if token_count else {},
    )
    document.line, document.multiline = draw(st.integers(1, 10**10)), draw(st.booleans())
    if draw(st.booleans()):
        document.lines = np.array(
            draw(st.lists(st.integers(1, 10**6), **token_list_size)), np.int64
        )
    return document


def get_comparable_fields(document):
    lines = None if document.lines is None else document.lines.tolist()
    return (
        (document.text, document.id, document.source, document.line, document.multiline, lines),
        ([array.tolist() for array in document.segments], document.entities, document.columns),
    )


@given(st.lists(draw_document(), max_size=3))
def test_training_documents_round_trip(originals):
    restored = deserialize_state(
        serialize_state(TrainingSet.from_documents(originals).to_state()), TrainingSet.from_state
    )
    assert list(map(get_comparable_fields, restored)) == list(map(get_comparable_fields, originals))
    token_locations = [
        (index, token)
        for index, document in enumerate(originals)
        for token in range(len(document.tokens))
    ]
    assert [
        restored.locate_token(token) for token in range(len(token_locations))
    ] == token_locations


@pytest.fixture(scope="module")
def model_bytes(cases):
    return serialize_state(
        Tagger.train(cases / "train-small.conll", "classic", gazetteers="none").model.to_state()
    )


def test_load_rejects_pickle(cases):
    with pytest.raises(ModelError, match=r"not-a-model\.pkl: this is not an mbner model"):
        Tagger.load(cases / "not-a-model.pkl")


def test_load_rejects_other_archives(model_bytes):
    arrays = io.BytesIO()
    np.savez(arrays, a=np.zeros(3))
    for data in (b"", arrays.getvalue(), rewrite_archive(model_bytes, format="another")):
        with pytest.raises(ModelError, match="not an mbner model"):
            deserialize_state(data)


@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.999])
def test_load_rejects_truncated_file(model_bytes, fraction):
    with pytest.raises(
        ModelError, match=r"the\.model: this model is damaged: the file is truncated"
    ):
        deserialize_state(model_bytes[: int(fraction * len(model_bytes))])


def test_load_rejects_newer_format(model_bytes):
    with pytest.raises(ModelError, match="format 99, from a newer mbner"):
        deserialize_state(rewrite_archive(model_bytes, version=99, state="laid out otherwise"))


def test_load_migrates_only_older_format():
    def load(data):
        return container.read_state(io.BytesIO(data), "", lambda _: "read", lambda _: "migrated")

    data = serialize_state({"old": 5})
    assert (load(data), load(rewrite_archive(data, version=1))) == ("read", "migrated")


def test_load_rejects_object_array(model_bytes):
    member = io.BytesIO()
    np.save(member, np.array([{}], object))
    with pytest.raises(ModelError, match="damaged"):
        deserialize_state(rewrite_archive(model_bytes, members={"arrays/0.npy": member.getvalue()}))


def test_failed_save_preserves_previous_file(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match="allow_pickle"):
        container.save_state(
            {"valid": np.zeros(9), "invalid": np.array([{}], object)}, tmp_path / "model"
        )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def make_archive_with_declared_size(name, size):
    """Return a small model file in which one member declares `size` uncompressed bytes."""
    file = io.BytesIO(serialize_state({"a": np.zeros(3)}))
    with zipfile.ZipFile(file, "a") as archive:
        archive.getinfo(name).file_size = size
        archive.comment = b""  # Makes zipfile rewrite its central directory.
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address space limit")
def test_load_rejects_oversized_models_within_2_gb_of_memory(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    )
    one_array = serialize_state({"a": np.zeros(3)})
    files = [
        (
            make_archive_with_declared_size("arrays/0.npy", 9 << 30),
            "arrays would unpack to 9,216 MB",
        ),
        (
            make_archive_with_declared_size("manifest.json", 3 << 30),
            "manifest would unpack to 3,072 MB",
        ),
        (make_archive_with_declared_size("arrays/0.npy", 7 << 30), "damaged"),
        (rewrite_archive(one_array, members={"arrays/0.npy": header.getvalue()}), "damaged"),
        (rewrite_archive(one_array, members={"manifest.json": "[" * 10**6}), "damaged"),
    ]
    for index, (data, _) in enumerate(files):
        (tmp_path / str(index)).write_bytes(data)
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from mbner.storage import container
from mbner import ModelError
for index in range({len(files)}):
    try:
        container.load_state(str(index), print)
    except ModelError as error:
        print(error)
"""
    stdout = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    for line, (_, expected) in zip(stdout.splitlines(), files, strict=True):
        assert expected in line


def test_mutated_bytes_are_rejected_or_load_an_equal_model(model_bytes):
    rng, rejected_count = random.Random(0), 0
    for _ in range(FUZZ_ROUNDS):
        data = bytearray(model_bytes)
        for _ in range(rng.choice([1, 1, 5])):
            data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            model = deserialize_state(bytes(data), Model.from_state)
        except ModelError:
            rejected_count += 1
        else:
            assert serialize_state(model.to_state()) == model_bytes
    assert rejected_count > FUZZ_ROUNDS // 3


def iterate_entries(state):
    """Yield the parent state and the key of each entry, at any depth."""
    for name, value in state.items():
        yield state, name
        if isinstance(value, dict):
            yield from iterate_entries(value)


def mutate_value(value, rng):
    """Return a random replacement for `value` that a well-formed archive could contain."""
    if isinstance(value, np.ndarray) and value.size and value.ndim and rng.random() < 0.9:
        mutated = value.copy()
        extreme_value = rng.choice([-1, 0, 1, 2, 255, value.size, 2**31 - 1, -(2**62), 2**63 - 1])
        flat_index = rng.choice([0, -1, rng.randrange(value.size), slice(None)])
        mutated.flat[flat_index] = np.array(extreme_value).astype(value.dtype)
        reshaped_arrays = [
            value[:-1],
            value[..., :-1],
            value[:0],
            value[::-1],
            value.T,
            value[None],
        ]
        return rng.choice(
            [mutated] * 6 + reshaped_arrays + [value.repeat(2, 0), value.astype("f8")]
        )
    if isinstance(value, list) and value and rng.random() < 0.8:
        return rng.choice([value[:-1], value * 2, value[::-1], [*value[1:], "x"], [*value[1:], 3]])
    if type(value) in (int, float) and rng.random() < 0.8:
        return type(value)(rng.choice([-1, 0, 1, value - 1, value + 1, 10**9, 10**30]))
    if isinstance(value, str) and rng.random() < 0.8:
        return rng.choice([value[:-1], "", "overlap", "learned", "classic", "standard", "lookup"])
    return rng.choice([None, True, False, 0, 1.5, "x", [], [[]], {}, np.zeros(2, np.int64)])


@pytest.fixture(scope="module")
def mined_directory(cases, tmp_path_factory):
    directory = tmp_path_factory.mktemp("raw") / "mined"
    texts = [Document("They met Bram Tolvey and Ilse Varnok in Paris, Rome and Orrin. " * 9)]
    mine(texts, directory, names_from=cases / "train-small.conll", jobs=1)
    return directory


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"system": "standard"},
        {"system": "classic", "normalise_case": True},
        {"system": "lookup"},
        pytest.param(
            {"system": "ensemble", "members": 2},
            marks=pytest.mark.skipif(not find_spec("lightgbm"), reason="needs the ensemble extra"),
        ),
    ],
    ids=lambda settings: settings["system"],
)
def test_mutated_entry_is_rejected_or_loads_a_working_model(
    settings, cases, mined_directory, tmp_path
):
    (tmp_path / "LOC.txt").write_text("Orrin\nPort Dunmarrow\n")
    corpus = list(read(cases / "train-small.conll"))
    for document in corpus:
        document.columns = {"pos": [token[0] for token in document.tokens]}
    tagger = Tagger.train(corpus, gazetteers=tmp_path, mined=mined_directory, **settings)
    state = tagger.learn(cases / "correction.conll").model.to_state()
    rng, rejected_count = random.Random(0), 0
    for _ in range(FUZZ_ROUNDS):
        mutated = copy.deepcopy(state)
        parent, name = rng.choice(list(iterate_entries(mutated)))
        parent[name] = mutate_value(parent[name], rng)
        print(name, repr(parent[name])[:200])
        try:
            tagger = Tagger(Model.from_state(StateReader(mutated)))
            # Loading extracts no features, so their number is checked at first use.
            tagged = tagger.tag("Ilse Varnok of Kestrel Works left Orrin.\n\nbram tolvey met ZED.")
        except ModelError:
            rejected_count += 1
            continue
        json.dumps([tagged.entities, tagger.info()], allow_nan=False)
        assert all(document.tokens for document in tagger.training)
    assert rejected_count > FUZZ_ROUNDS // 3
