import random
from collections import defaultdict

import pytest

import mbner

TEXTS = {
    "a": "[Paul Volcker](PER) of [Texaco Inc](ORG) spoke. [Volcker](PER) left [Britain](LOC).",
    "b": "[VOLCKER](PER) saw the [United Kingdom](LOC) and [Washington](LOC).",
    "c": "[John Smith](PER) cooks for [Washington](PER). [Smith](PER) is in [Britain](LOC).",
    "d": "[John Smith](PER) sails for [Merck KGaA](ORG), and [Smith](PER) for [Merck & Co](ORG).",
}


def get_id(index, query, **options):
    return index.names(query, **options).entity_id[0]


def get_entities(index, hidden=False):
    return {(row.name, row.label): row.mentions for row in index.names(hidden=hidden).itertuples()}


def read_state(index):
    """Return every entity with its mentions, without the ids."""
    state = []
    for hidden in (False, True):
        mentions = defaultdict(list)
        for row in index.iter_rows(mentions=True, hidden=hidden):
            mentions[row["entity_id"]].append((row["document"], row["start"]))
        for row in index.iter_rows(hidden=hidden):
            locations = sorted(mentions[row["entity_id"]])
            assert (row["mentions"], row["documents"]) == (len(locations), len(dict(locations)))
            state.append((locations, row["name"], row["label"], hidden))
    return sorted(state)


@pytest.fixture
def index(index_texts):
    return index_texts(TEXTS)


@pytest.fixture
def edited_index(index):
    index.merge(get_id(index, "kingdom"), get_id(index, "britain"))
    index.rename(get_id(index, "volcker"), "Volcker, Paul Adolph")
    index.relabel(get_id(index, "texaco"), "COMPANY")
    index.hide(get_id(index, "washington", label="PER"))
    index.split(get_id(index, "merck"), ["Merck KGaA"])
    index.rename(index.split(get_id(index, "smith"), documents=["d"]), "John Smith (sailor)")
    return index


EDITED_ENTITIES = {
    ("United Kingdom", "LOC"): 3,
    ("Volcker, Paul Adolph", "PER"): 3,
    ("Texaco Inc", "COMPANY"): 1,
    ("Washington", "LOC"): 1,
    ("Merck KGaA", "ORG"): 1,
    ("Merck & Co", "ORG"): 1,
    ("John Smith", "PER"): 2,
    ("John Smith (sailor)", "PER"): 2,
}


def test_edits_take_effect(edited_index):
    assert get_entities(edited_index) == EDITED_ENTITIES
    assert get_entities(edited_index, hidden=True) == {("Washington", "PER"): 1}
    assert edited_index.names("adolph").mentions.tolist() == [3]
    actions = [edit.action for edit in reversed(edited_index.list_edits())]
    assert actions == ["merge", "rename", "relabel", "hide", "split", "split", "rename"]


def test_undo_restores_entities_and_ids(index, request):
    original = index.names(mentions=True)
    request.getfixturevalue("edited_index")
    while index.list_edits():
        index.undo()
    assert index.names(mentions=True).equals(original)
    with pytest.raises(mbner.UsageError, match="no edit to undo"):
        index.undo()


def test_edits_survive_changed_and_removed_documents(edited_index, index_texts):
    ids = edited_index.names().set_index("name").entity_id.drop("Washington").to_dict()
    index_texts({name: f"Changed. {text}" for name, text in TEXTS.items()})
    assert get_entities(edited_index) == EDITED_ENTITIES
    index_texts({"e": "[Orrin](LOC)"}, prune=True)
    assert get_entities(edited_index) == {("Orrin", "LOC"): 1}
    index_texts(TEXTS, prune=True)
    assert get_entities(edited_index) == EDITED_ENTITIES
    assert edited_index.names().set_index("name").entity_id.drop("Washington").to_dict() == ids


def test_edits_survive_other_labels_and_span_edges(edited_index, index_texts):
    replacements = {
        "(PER)": "(PERSON)",
        "[Texaco Inc](ORG)": "[Texaco](PERSON) Inc",
        "[Paul Volcker]": "[Dr Paul Volcker]",
        "the [United Kingdom](LOC)": "[the United Kingdom](GPE)",
    }
    texts = dict(TEXTS)
    for old, new in replacements.items():
        texts = {name: text.replace(old, new) for name, text in texts.items()}
    index_texts(texts)
    expected = {
        (name.replace(" Inc", ""), label.replace("PER", "PERSON")): count
        for (name, label), count in EDITED_ENTITIES.items()
    }
    assert get_entities(edited_index) == expected
    assert get_entities(edited_index, hidden=True) == {("Washington", "PERSON"): 1}


def test_new_variants_follow_the_edits(edited_index, index_texts):
    text = "[P. Volcker](PER), [BRITAIN](LOC), [MERCK KGAA](ORG), [John Smith](PER)"
    index_texts({"e": text})
    names = ("Volcker, Paul Adolph", "United Kingdom", "Merck KGaA", "John Smith")
    expected = {key: count + (key[0] in names) for key, count in EDITED_ENTITIES.items()}
    assert get_entities(edited_index) == expected


def test_hidden_name_does_not_hide_a_later_full_name(index_texts):
    index = index_texts({"a": "[Baker](PER)"})
    index.hide(get_id(index, "baker"))
    index_texts({"b": "[James Baker](PER) and [Baker](PER)"})
    assert get_entities(index) == {("James Baker", "PER"): 2}


def test_split_moves_short_forms_with_their_full_name(index):
    entity_id = index.merge(get_id(index, "smith"), get_id(index, "volcker"))
    new_id = index.split(entity_id, "Paul Volcker")
    assert index.names(entity_id=new_id).variants[0] == ["Paul Volcker", "Volcker"]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("merge", [], "at least one other"),
        ("merge", [10**30], "no entity with the id"),
        ("split", [], "either `variants` or `documents`"),
        ("split", [["Nobody"]], "no variant 'Nobody'"),
        ("split", [["John Smith", "Smith"]], "but not all"),
        ("rename", [" \n"], "`name` must have 1 to"),
        ("relabel", [None], "`label` must have 1 to"),
    ],
)
def test_invalid_edit_changes_nothing(index, method, arguments, message):
    state = read_state(index)
    with pytest.raises(mbner.UsageError, match=message):
        getattr(index, method)(get_id(index, "smith"), *arguments)
    assert read_state(index) == state
    assert index.list_edits() == []


def make_random_texts(rng, count):
    names = ["Ann Roe", "A. Roe", "Roe", "ROE", "Bo Roe", "Bo", "Mrs Roe"]
    names += ["Roe Inc", "Roe Bank", "RB"]
    return {
        str(i): ", ".join(
            f"[{name}]({rng.choice(['PER', 'PER', 'ORG 0.5', 'ORG'])})"
            for name in rng.sample(names, 4)
        )
        for i in range(count)
    }


def apply_random_edit(index, rng):
    """Apply an edit, and return the mentions of each entity that it must produce."""
    rows = list(index.iter_rows())
    row, other = rng.sample(rows, 2)
    entity_id = row["entity_id"]
    groups = {
        r["entity_id"]: set() for hidden in (False, True) for r in index.iter_rows(hidden=hidden)
    }
    for hidden in (False, True):
        for mention in index.iter_rows(mentions=True, hidden=hidden):
            groups[mention["entity_id"]].add((mention["document"], mention["start"]))
    action = rng.choice(["merge", "rename", "hide", "variants", "documents", "documents"])
    if action == "variants" and len(row["variants"]) > 1:
        new_id = index.split(entity_id, rng.choice(row["variants"]))
        mentions = index.iter_rows(mentions=True, entity_id=new_id)
        groups[new_id] = {(mention["document"], mention["start"]) for mention in mentions}
        groups[entity_id] -= groups[new_id]
    elif action == "documents" and row["documents"] > 1:
        document = rng.choice(sorted(groups[entity_id]))[0]
        new_id = index.split(entity_id, documents=[document])
        groups[new_id] = {location for location in groups[entity_id] if location[0] == document}
        groups[entity_id] -= groups[new_id]
    elif action == "merge":
        index.merge(entity_id, other["entity_id"])
        groups[entity_id] |= groups.pop(other["entity_id"])
    elif action == "hide":
        index.hide(entity_id)
    else:
        index.rename(entity_id, f"Name {rng.random()}")
    return sorted(map(sorted, groups.values()))


@pytest.mark.parametrize("seed", [1, 9, 15, 41, 62])
def test_random_edits_are_exact_reversible_and_survive_regrouping(index_texts, seed):
    rng = random.Random(seed)
    texts = make_random_texts(rng, 16)
    index_texts(dict(list(texts.items())[:8]))
    index = index_texts(texts)
    states = [read_state(index)]
    for _ in range(8):
        expected_groups = apply_random_edit(index, rng)
        states.append(read_state(index))
        assert [entity[0] for entity in states[-1]] == expected_groups
    index_texts({"other": "[Orrin](LOC)"}, prune=True)
    index_texts(texts, prune=True)
    while index.list_edits():
        assert read_state(index) == states.pop()
        index.undo()
    assert [read_state(index)] == states
