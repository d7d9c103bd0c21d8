import json
import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbner
from marked_text import parse_marked_text
from mbner.variants.collection import MentionCollection


def merge_mentions(*marked_texts):
    """Return the mention texts of each entity, by its name and label."""
    documents = list(map(parse_marked_text, marked_texts))
    collection = MentionCollection()
    variant_ids = [collection.add_mentions(d.text, d.entities) for d in documents]
    names = {i: entity[:2] for entity in collection.merge_variants() for i in entity.variant_ids}
    texts = defaultdict(list)
    for document, ids in zip(documents, variant_ids, strict=True):
        for entity, variant_id in zip(document.entities, ids, strict=True):
            texts[names[variant_id]].append(entity.text)
    return dict(texts)


def mark_names(names, label):
    return [f"[{name}]({label})" for name in names.split("|")]


@pytest.mark.parametrize(
    ("names", "label"),
    [
        ("Paul Volcker|PAUL VOLCKER|Paul\n Volcker|Volcker|VOLCKER|Volcker's", "PER"),
        ("Paul Volcker|Paul Volcker|Paul A. Volcker|P. Volcker|P.A. Volcker|Volcker, Paul", "PER"),
        ("Anna Roth|Dr. Anna Roth|Frau Prof. Roth|Anna Roth, PhD", "PERSON"),
        ("William Oake|William Oake|Bill Oake|Wm. Oake", "person-actor"),
        ("Vincent van Gogh|Van Gogh|V. van Gogh", "pers.ind"),
        ("Jörg Müller|Jörg Müller|Jorg Muller|Joerg Mueller|JÖRG MÜLLER", "PER"),
        ("Иван Петров|ИВАН ПЕТРОВ|И. Петров|Петров", "PER"),
        ("山田太郎|山田太郎|山田 太郎|山田太郎さん", "PER"),
        ("Texaco Inc|Texaco Inc|Texaco|TEXACO INC.|Texaco, Inc.|The Texaco Co", "ORG"),
        ("Procter & Gamble|Procter & Gamble|Procter and Gamble Co", "ORG"),
        ("Wal-Mart|Wal-Mart|Wal Mart|Walmart", "ORG"),
        ("Siemens AG|Siemens AG|Siemens A.G.|Sie-\nmens|Sie\xadmens", "ORG"),
        ("Газпром|Газпром|ОАО «Газпром»", "ORG"),
        ("トヨタ|トヨタ|トヨタ株式会社", "ORG"),
        ("Finance Ministry|Finance Ministry|Ministry of Finance", "ORG"),
        ("International Monetary Fund|IMF|I.M.F.", "ORG"),
        ("São Paulo|São Paulo|Sao Paulo|SAO PAULO", "LOC"),
        ("Calif.|California", "LOC"),
    ],
)
def test_variants_in_separate_documents_merge(names, label):
    expected_name = "California" if "Calif." in names else names.split("|")[0]
    assert merge_mentions(*mark_names(names, label)) == {(expected_name, label): names.split("|")}


@pytest.mark.parametrize(
    ("names", "label"),
    [
        ("James Baker|Howard Baker|Baker", "PER"),
        ("John Smith|Jane Smith|J. Smith", "PER"),
        ("John A. Smith|John B. Smith|John Smith", "PER"),
        ("Paul Roe|Paula Roe", "PER"),
        ("Henry Ford|Henry Ford II", "PER"),
        ("John Smith|Mrs John Smith", "PER"),
        ("John Smith|Mrs Smith", "PER"),
        ("Mr Smith|Mrs Smith", "PER"),
        ("Texaco Inc|Texaco Canada Inc", "ORG"),
        ("Bank of Japan|Bank of England|Japan", "ORG"),
        ("Miami University|University of Miami", "ORG"),
        ("General Motors|Motors", "SHIP"),
        ("York|New York", "LOC"),
        ("La Paz|Paz", "LOC"),
        ("folic acid|acid", "DRUG"),
        ("C|C++|C#", "LANGUAGE"),
        ("Java 1.5|Java 15", "LANGUAGE"),
        ("कल|काल", "LOC"),
        ("?|!", "MISC"),
    ],
)
@pytest.mark.parametrize("is_one_document", [False, True])
def test_different_entities_stay_apart(names, label, is_one_document):
    texts = mark_names(names, label)
    entities = merge_mentions(*([" and ".join(texts)] if is_one_document else texts))
    assert sorted(entities.values()) == sorted([name] for name in names.split("|"))


@pytest.mark.parametrize(
    "text",
    [
        "[Chase Manhattan Corp](ORG) grew, and [Chase](ORG) hired.",
        "The [New York Yankees](ORG) won. The [Yankees](ORG) lead.",
        "The [Federal Reserve](ORG) met. The [Fed](ORG) cut rates.",
        "The [European Community](ORG) met. The [EC](ORG) agreed.",
        "[Petroleos Mexicanos](ORG) ([PEMEX](ORG)) drills.",
        "[Deng Xiaoping](PER) spoke. [Deng](PER) left.",
        "[Gabriel García Márquez](PER) wrote. [García Márquez](PER) and [García](PER) read.",
        "[Helmut Kohl](PER) kam. [Kohls](PER) Rede war lang.",
        "[Paul Volcker](PER 0.95) spoke. [Volcker](ORG 0.4) left.",
    ],
)
def test_short_form_joins_full_name_in_its_document(text):
    first = parse_marked_text(text).entities[0]
    assert list(merge_mentions(text)) == [(first.text, first.label)]


def test_family_name_follows_its_own_document():
    texts = ["[James Baker](PER) and [Baker](PER)"] * 20 + ["[Howard Baker](PER), [BAKER](PER)"]
    entities = merge_mentions(*texts, "[Baker](PER) alone")
    assert entities["Howard Baker", "PER"] == ["Howard Baker", "BAKER"]
    assert len(entities["James Baker", "PER"]) == 41


def test_title_outside_the_span_separates_a_couple():
    entities = merge_mentions("[John Roe](PER) came. Mr [Roe](PER) and Mrs. [Roe](PER) left.")
    assert entities == {("John Roe", "PER"): ["John Roe", "Roe"], ("Mrs Roe", "PER"): ["Roe"]}


def test_company_name_divided_at_a_conjunction_is_one_entity():
    texts = ["[Orrin Roe](ORG) and [Co Inc](ORG) hired.", "[Varn](ORG) & [Co](ORG) grew."]
    texts += ["Stone and [Weir Corp](ORG) rose."] * 3 + ["[Weir](ORG) fell."]
    texts += ["[Varn](ORG) and [Tolm Corp](ORG) met."] * 3 + ["[Tolm Corp](ORG) grew."] * 3
    assert merge_mentions(*texts) == {
        ("Orrin Roe and Co Inc", "ORG"): ["Orrin Roe", "Co Inc"],
        ("Varn", "ORG"): ["Varn", "Co", *["Varn"] * 3],
        ("Stone and Weir Corp", "ORG"): [*["Weir Corp"] * 3, "Weir"],
        ("Tolm Corp", "ORG"): ["Tolm Corp"] * 6,
    }


def test_abbreviation_may_be_far_commoner_than_its_full_name():
    texts = ["[U.K.](LOC), [Fla.](LOC)"] * 90 + ["[United Kingdom](LOC), [U.K.](LOC)"] * 3
    names = [name for name, _ in merge_mentions(*texts, *["[Florida](LOC)"] * 3)]
    assert names == ["United Kingdom", "Florida"]


def test_established_name_is_no_short_form():
    texts = ["The [Senate](ORG) met."] * 5 + ["The [Senate Finance Committee](ORG), [Senate](ORG)"]
    assert merge_mentions(*texts)["Senate", "ORG"] == ["Senate"] * 6


def test_only_uncertain_labels_yield_to_the_majority():
    texts = ["[Jordan](LOC 0.95)"] * 3
    assert list(merge_mentions(*texts, "[JORDAN](ORG 0.4)")) == [("Jordan", "LOC")]
    assert list(merge_mentions(*texts, "[Jordan](PER)")) == [("Jordan", "LOC"), ("Jordan", "PER")]


def test_result_does_not_depend_on_document_order():
    rng = random.Random(0)
    words = ["Ann", "A.", "Roe", "ROE", "Bank", "of", "Inc", "AR", "and", "Mrs", "Roes", "van"]
    texts = [
        rng.choice([", ", " and "]).join(
            f"[{' '.join(rng.choices(words, k=rng.randint(1, 3)))}]"
            f"({rng.choice(['PER', 'ORG', 'LOC'])} 0.{rng.choice([3, 6, 95])})"
            for _ in range(5)
        )
        for _ in range(150)
    ]
    results = []
    for _ in range(3):
        rng.shuffle(texts)
        results.append({name: sorted(texts) for name, texts in merge_mentions(*texts).items()})
    assert results[0] == results[1] == results[2]


@given(
    st.lists(
        st.text("aAsé .,'&-()\n\u200b\u0301山1", min_size=1, max_size=8).filter(str.strip),
        max_size=6,
    ),
    st.sampled_from(["PER", "ORG", "LOC", "X"]),
)
def test_every_mention_of_any_text_has_an_entity(names, label):
    entities = merge_mentions(" ".join(f"[{name}]({label} 0.5)" for name in names))
    assert sorted(text for texts in entities.values() for text in texts) == sorted(names)


def test_b_cubed_on_aida(data_dir, tmp_path):
    path = data_dir / "aida" / "eng.testa.links.jsonl"
    mbner.index(path, tmp_path / "index")
    mentions = mbner.names(tmp_path / "index", mentions=True)
    predicted = mentions.set_index(["document", "start"]).entity_id.to_dict()
    pairs = [
        (span["entity_id"], predicted[record["id"], span["start"]])
        for record in map(json.loads, path.read_text("utf-8").splitlines())
        for span in record["spans"]
        if span.get("entity_id") and span["label"] in ("PER", "ORG")
    ]
    overlaps = Counter(pairs)
    recall, precision = (
        sum(overlaps[pair] / sizes[pair[side]] for pair in pairs) / len(pairs)
        for side, sizes in enumerate(map(Counter, zip(*pairs, strict=True)))
    )
    assert precision >= 0.98
    assert 2 * precision * recall / (precision + recall) >= 0.965
