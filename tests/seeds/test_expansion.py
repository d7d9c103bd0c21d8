import random

import pytest

from mbner import Document, InputError, InputWarning, UsageError, mine, read
from mbner.cli import run
from mbner.mining import chunking
from mbner.mining.expansion import PhraseIndex, token_sample
from mbner.mining.seed_lists import SeedLists
from mbner.resources.gazetteers import read_name_list
from seeds.helpers import CROPS, SHIPS, TOOLS, generate_documents, generate_texts, write_lists

FAST_OPTIONS = {"gazetteers": "none", "dimensions": 4, "jobs": 1}


@pytest.fixture(scope="module")
def index():
    return PhraseIndex.from_documents(generate_documents())


def find_texts(index, names, *arguments, **options):
    return [
        name.text for name in index.find_similar_names({"X": names}, *arguments, **options)["X"]
    ]


@pytest.mark.parametrize("names", [CROPS, TOOLS, SHIPS])
def test_three_seeds_give_the_rest_of_their_class(index, names):
    assert sorted(find_texts(index, names[:3], min_score=0.3)) == sorted(names[3:])


def test_seeds_match_in_any_case_and_rejected_names_are_left_out(index):
    names = find_texts(index, ["Wheat", "BARLEY", "rye", "absent"], ["Oats"])
    assert sorted(names) == sorted(CROPS[4:])


def test_each_phrase_goes_to_one_label_in_order_of_score(index):
    seeds = {"CROP": CROPS[:3], "TOOL": TOOLS[:3], "NONE": ["absent"], "EMPTY": []}
    result = index.find_similar_names(seeds, max_names=3)
    assert {name.text for name in result["CROP"]} < set(CROPS[3:])
    assert {name.text for name in result["TOOL"]} == set(TOOLS[3:])
    assert result["NONE"] == result["EMPTY"] == []
    scores = [name.score for name in result["CROP"]]
    assert scores == sorted(scores, reverse=True) and len(scores) == 3
    assert all(name.text in name.example for name in result["CROP"])


def test_conjunction_is_inferred_for_language_without_grammar():
    texts = [text.replace(" and ", " ja ") for text in generate_texts()]
    index = PhraseIndex.from_documents(map(Document, texts), "fi")
    strings, classes = index.profiler.sample.vocabulary.strings, index.profiler.classes
    assert [strings[i] for i in classes.is_conjunction.nonzero()[0]] == ["ja"]
    assert sorted(find_texts(index, CROPS[:3])) == sorted(CROPS[3:])


def test_names_in_script_without_spaces_are_expanded():
    rng, crops = random.Random(0), ["小麦", "玉米", "大豆", "棉花", "咖啡", "橡胶"]
    templates = ["他们出口{}、{}、{}。", "农民种植{}、{}。", "今年{0}价格上涨了{3}元。"]
    texts = [rng.choice(templates).format(*rng.sample(crops, 3), i) for i in range(150)]
    index = PhraseIndex.from_documents(map(Document, texts), "zh")
    assert sorted(find_texts(index, crops[:3], max_names=3)) == sorted(crops[3:])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("we sell wheat, palm oil and rye", [["wheat"], ["palm oil"], ["rye"]]),
        ("we sell wheat, rye, or the oats", [["wheat"], ["rye"], ["oats"]]),
        ("wheat and rye, oats and millet", [["wheat"], ["rye"], [], ["oats"], ["millet"]]),
        ("we sell wheat, rye", []),
        ("and wheat or", []),
    ],
)
def test_enumeration_slots(text, expected):
    profiler = PhraseIndex.from_documents([Document(text)]).profiler
    phrases = ["wheat", "palm", "oil", "palm oil", "rye", "oats", "millet"]
    (starts, ends, entries), _ = profiler.sample.find_names(phrases)
    slots = profiler.enumerations.find_slots(starts, ends)
    slot_indices = range(profiler.enumerations.slot_count)
    assert [[phrases[e] for e in entries[slots == slot]] for slot in slot_indices] == expected


@pytest.mark.parametrize("texts", [[], [""], ["wheat"], [", and ,"], ["1 2 3", "wheat wheat"]])
def test_degenerate_text_gives_no_names(texts):
    assert find_texts(PhraseIndex.from_documents(map(Document, texts)), ["wheat"]) == []


def test_sample_is_bounded_and_keeps_rare_seeds(monkeypatch):
    monkeypatch.setattr(token_sample, "MAX_SAMPLE_TOKENS", 300)
    documents = [*generate_documents(), Document("They planted teff.")]
    index = PhraseIndex.from_documents(documents, names=["teff"])
    assert len(index.profiler.sample) < 400
    assert [name.text for name in index.describe_names(["Teff"])] == ["teff"]


def test_lists_are_independent_of_document_order(tmp_path, monkeypatch):
    monkeypatch.setattr(token_sample, "MAX_SAMPLE_TOKENS", 2000)
    documents, options = generate_documents(), {"seeds": {"CROP": CROPS[:3]}, **FAST_OPTIONS}
    expected = mine(documents, tmp_path / "first", **options).names
    monkeypatch.setattr(chunking, "CHUNK_CHARACTERS", 2000)
    assert mine(documents[::-1], tmp_path / "second", **options).names == expected


@pytest.mark.parametrize("option", ["--seeds", "--gazetteers"])
def test_mine_command_writes_editable_list(tmp_path, capsys, option):
    (raw := tmp_path / "raw.txt").write_text("\n\n".join(generate_texts()))
    seeds = write_lists(tmp_path / "seeds", CROP=CROPS[:3], O=["millet"])
    output = tmp_path / "mined"
    assert run(["mine", str(raw), option, str(seeds), "-o", str(output), "--dimensions", "4"]) == 0
    names = read_name_list(output / "names" / "CROP.txt")
    assert sorted(names[:3]) == sorted(CROPS[:3]) and sorted(names) == sorted(CROPS[:-1])
    assert "CROP" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["wheat, rye; oats"], "none of its seeds, such as 'wheat, rye; oats'. Write one name per"),
        (["teff", "absent"], "the text has 1 of its 2 seeds, 1 time in all"),
    ],
)
def test_mine_explains_missing_names(tmp_path, names, reason):
    documents = [*generate_documents(), Document("Nobody knows teff here")]
    with pytest.warns(InputWarning, match=f"No new names for CROP: .*{reason}"):
        mine(documents, tmp_path / "mined", seeds={"CROP": names}, **FAST_OPTIONS)


def test_seed_lists_are_merged_by_label(tmp_path):
    first = write_lists(tmp_path / "a", CROP=["\ufeffwheat\r", "", " sugar  beet "], O=["lead"])
    lists = {"CROP.more": ["wheat", "rye"], "CROP.parts": ["meal"], "EMPTY": []}
    second = write_lists(tmp_path / "b", **lists)
    expected = SeedLists({"CROP": ["wheat", "sugar beet", "rye"]}, ["lead"])
    assert SeedLists.read([first, second]) == expected
    assert SeedLists.read(second / "CROP.more.txt").names == {"CROP": ["wheat", "rye"]}


def test_invalid_seeds_are_rejected(tmp_path):
    with pytest.raises(InputError, match="neither a directory nor"):
        SeedLists.read(tmp_path / "absent")
    with pytest.raises(InputError, match="contains no names"):
        SeedLists.read(write_lists(tmp_path / "seeds", CROP=["# none yet"]))
    with pytest.raises(UsageError, match="a list of strings, got 'CROP': 'wheat'"):
        SeedLists.read({"CROP": "wheat"})


def test_commodities_are_expanded_from_reuters(data_dir):
    index = PhraseIndex.from_documents(read(sorted((data_dir / "reuters21578").glob("*.sgm"))[:6]))
    seeds = ["wheat", "corn", "sugar", "coffee", "cocoa", "gold", "copper", "soybeans", "cotton"]
    assert {"barley", "rice", "silver", "zinc"} < set(find_texts(index, seeds, max_names=30))
