"""The row formats of published corpora, with the features that their real files have."""

import pytest

from formats.helpers import list_entities
from mbner import InputError, write

HIPE_HEADER = "TOKEN NE-COARSE-LIT NE-COARSE-METO NE-FINE-LIT NE-NESTED NEL-LIT MISC"
WEBANNO_PREFIX = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api."
NAMED_ENTITY_LAYER = f"{WEBANNO_PREFIX}ner.type.NamedEntity|identifier|value"


def join_rows(*rows):
    """Return the lines of `rows`, with tabs for the spaces in all but comments."""
    return "".join(
        (row if row[:2] in ("# ", "#F") else row.replace(" ", "\t")) + "\n" for row in rows
    )


def format_conllu(*misc_values):
    rows = (f"{n} w{n} _ _ _ _ _ _ _ {misc}" for n, misc in enumerate(misc_values, 1))
    return join_rows(*rows)


def format_webanno(layers, *rows):
    return join_rows("#FORMAT=WebAnno TSV 3.3", *layers, "", "#Text=unused", *rows)


def test_finer_section_markers_are_not_tokens(read_content, notices, tmp_path):
    article = ["<HEADLINE>  ", "  ", "Orrin B-ORG B-LOC", "Oy I-ORG O", "  ", "<BODY>  ", "  "]
    content = join_rows(*[*article, "Bram B-PER O", '" O O', "< O O", "  "] * 2)
    documents = read_content("a.csv", content)
    assert [d.sentences for d in documents] == [[["Orrin", "Oy"], ["Bram", '"', "<"]]] * 2
    assert list_entities(documents) == [("Orrin Oy", "ORG"), ("Bram", "PER")] * 2
    assert [(notice.kind, notice.line) for notice in notices] == [("nested", 3), ("nested", 14)]
    write(documents, tmp_path / "out.conll")
    reread = read_content("b.conll", (tmp_path / "out.conll").read_text(), predicted=True)
    assert [d.sentences for d in reread] == [d.sentences for d in documents]


@pytest.mark.parametrize(
    "second_tags, expected_label, notice_kind",
    [
        ("B-PER I-PER O B-ORG", "ORG", "other-annotation"),  # A tagger's output.
        ("O B-NAME O O", "LOC", "nested"),
        ("B-ROLE I-ROLE I-ROLE O", "LOC", "nested"),  # The inner level comes first.
    ],
)
def test_second_tag_column_is_classified_by_content(
    read_content, notices, second_tags, expected_label, notice_kind
):
    rows = zip("abcd", ["B-PER", "I-PER", "O", "B-LOC"], second_tags.split(), strict=True)
    entities = list_entities(read_content("a.conll", join_rows(*map(" ".join, rows))))
    assert entities == [("a b", "PER"), ("d", expected_label)]
    assert [notice.kind for notice in notices] == [notice_kind]


@pytest.mark.parametrize("second_tags", ["B-PER.ind O B-LOC.town", "O B-EVENT O"])
@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv"])
def test_independent_tag_columns_need_the_columns_option(read_content, name, second_tags):
    rows = zip("abc", ["B-PER", "O", "B-LOC"], second_tags.split(), strict=True)
    content = join_rows(*map(" ".join, rows))
    with pytest.raises(InputError, match=r'columns 2 and 3 .*`columns="word,tag,_"`'):
        read_content(name, content)
    assert len(list_entities(read_content(name, content, columns="word,tag,_"))) == 2
    assert read_content(name, content, annotations=False)[0].tokens == ["a", "b", "c"]


@pytest.mark.parametrize("other_tags", [("B-NP", "B-VP"), ("S-nr", "S-v"), ("B", "E")])
def test_chunks_and_segmentation_are_not_entity_levels(read_content, notices, other_tags):
    content = join_rows(*["Bram {} B-PER".format(*other_tags), f"left {other_tags[1]} O"] * 10)
    assert (list_entities(read_content("a.conll", content)), notices) == (
        [("Bram", "PER")] * 10,
        [],
    )


@pytest.mark.parametrize("name", ["a.conll", "a.txt"])
@pytest.mark.parametrize("outside", [" _", " -", " 0", ""])
def test_sparse_tags_are_never_read_as_unlabelled(read_content, name, outside):
    content = join_rows(*["Bram B-PER", *[f"w{outside}"] * 9] * 2)
    with pytest.raises(InputError, match=rf"{name}:\d+: "):
        read_content(name, content)


@pytest.mark.parametrize("separator", ["\t", ","])
def test_tags_are_never_read_as_the_words(read_content, separator):
    content = "O B-PER Bram\nO O left\nO O for\nB-LOC B-ORG Orrin\n".replace(" ", separator)
    with pytest.raises(InputError, match="column 1 holds tags"):
        read_content("a.csv", content)


def test_sentence_and_token_numbers_are_not_the_words(read_content):
    documents = read_content("a.tsv", join_rows("1-1 Bram B-PER", "1-2 left O", "", "2-1 Go O"))
    assert documents[0].sentences == [["Bram", "left"], ["Go"]]


@pytest.mark.parametrize(
    "rows", ["Bram B-PER Q42\n", "Bram B-PER 0.9\n", "Bram NNP B-PER\nsaw VBD O\nus PRP O\n"]
)
def test_extra_column_is_not_part_of_a_label_or_token(read_content, rows):
    with pytest.raises(InputError, match="3 columns, not 2"):
        read_content("a.conll", "left O\n" * 30 + rows)


def test_hipe_flags_give_spacing_and_sentences(read_content, notices):
    content = join_rows(
        HIPE_HEADER,
        "# language = en",
        "# hipe2022:document_id = gazette-0",
        "# hipe2022:date = 1790-03-03",
        "St B-org _ _ B-loc NIL NoSpaceAfter",
        ". I-org _ _ I-loc NIL EndOfLine|EndOfSentence",
        "# segment_iiif_link = _",
        "Orrin I-org _ _ I-loc NIL NoSpaceAfter",
        "! O _ _ O _ EndOfSentence",
        "# O _ _ O _ _".replace(" ", "\t"),
        '" O _ _ O _ _',
    )
    (document,) = read_content("a.tsv", content)
    assert (document.id, document.text) == ("gazette-0", 'St. Orrin!\n# "')
    assert document.metadata == {"date": "1790-03-03", "language": "en"}
    assert list_entities([document]) == [("St. Orrin", "org")]
    assert [(notice.kind, notice.line) for notice in notices] == [("nested", 5)]


def test_hipe_fine_column_is_selectable_and_masked_file_is_unlabelled(read_content):
    content = join_rows(HIPE_HEADER, "Bram B-pers O B-pers.ind O _ NoSpaceAfter", ". O O O O _ _")
    (document,) = read_content("a.tsv", content, columns="word,_,_,tag,_,_,_")
    assert (document.text, list_entities([document])) == ("Bram.", [("Bram", "pers.ind")])
    (document,) = read_content("a.txt", join_rows(HIPE_HEADER, "Bram _ _ _ _ _ _"))
    assert (document.tokens, document.labelled) == (["Bram"], False)


def test_webanno_stacked_subtoken_and_utf16_annotations(read_content, notices):
    content = format_webanno(
        [f"{WEBANNO_PREFIX}lexmorph.type.pos.POS|PosValue|coarseValue", NAMED_ENTITY_LAYER],
        "1-1 0-2 🎉 X X _ _ ",
        r"1-2 3-8 Orrin N N *[1]|*[2] LOC[1]|SHIP\_OWNER[2] ",
        r"1-3 9-14 Trust N N *[2] SHIP\_OWNER[2] ",
        r"1-4 14-15 \; P P _ _ ",
        "",
        "2-1 16-26 🎉pro-Bram A A _ _ ",
        "2-1.1 22-26 Bram _ _ * PER ",
    )
    (document,) = read_content("a.tsv", content)
    assert document.text == "🎉 Orrin Trust;\n🎉pro-Bram"
    assert list_entities([document]) == [("Orrin Trust", "SHIP_OWNER"), ("Bram", "PER")]
    assert [(notice.kind, notice.line) for notice in notices] == [("overlap", 7)]


def test_webanno_layer_is_selected_or_requested(read_content):
    ship, cargo = "#T_SP=webanno.custom.Ship|Kind", "#T_SP=webanno.custom.Cargo|Kind"
    assert list_entities(read_content("a.tsv", format_webanno([ship], "1-1 0-1 a tug"))) == [
        ("a", "tug")
    ]
    content = format_webanno([ship, cargo], "1-1 0-1 a tug _", "1-2 2-3 b _ salt")
    with pytest.raises(InputError, match=r"Ship\|Kind or in Cargo\|Kind"):
        read_content("a.tsv", content)
    assert list_entities(read_content("a.tsv", content, columns="_,_,word,_,tag")) == [
        ("b", "salt")
    ]
    with pytest.raises(InputError, match=r":5: the annotation '\*' has no label"):
        read_content("a.tsv", format_webanno([NAMED_ENTITY_LAYER], "1-1 0-1 a * *"))


def test_ontonotes_rows_vary_in_length_and_brackets_must_balance(read_content):
    def format_part(number, *values):
        rows = [
            f"bn/a 0 {n} w{n} NN * - - - - {value} {'(V*) ' * number}-\n"
            for n, value in enumerate(values)
        ]
        return f"#begin document (bn/a); part {number}\n{''.join(rows)}\n#end document\n"

    documents = read_content(
        "train.txt", format_part(0, "(GPE)", "*") + format_part(1, "(A*", "*)")
    )
    assert [document.id for document in documents] == ["(bn/a); part 0", "(bn/a); part 1"]
    assert list_entities(documents) == [("w0", "GPE"), ("w0 w1", "A")]
    for values in [("(A*", "*"), ("*", "*)"), ("(A*", "(B)")]:
        with pytest.raises(InputError, match=r":3: .* not a balanced bracket"):
            read_content("train.txt", format_part(0, *values))


@pytest.mark.parametrize(
    "misc_values, expected, notice_kinds",
    [
        (["NE=P_1-pf_2", "NE=P_1-ps_3", "NE=P_4"], [("w1 w2", "P"), ("w3", "P")], ["nested"] * 2),
        (["NamedEntity=Yes|NER=B-PER", "_"], [("w1", "PER")], []),
        (["B-PER", "SpaceAfter=No|I-PER", "O"], [("w1 w2", "PER")], []),
        (["NamedEntity=Yes", "NamedEntity=Yes"], None, ["other-annotation"]),
        (["Entity=(e1-person", "Entity=e1)"], None, ["other-annotation"]),
        (["Tag=NNP", "Chunk=B-NP"], None, []),
    ],
)
def test_conllu_misc_values_follow_their_tools(
    read_content, notices, misc_values, expected, notice_kinds
):
    (document,) = read_content("a.conllu", format_conllu(*misc_values))
    assert (list_entities([document]) if document.labelled else None) == expected
    assert [notice.kind for notice in notices] == notice_kinds


@pytest.mark.parametrize("misc, message", [("Ent=B-PER", "unknown key"), ("NER=", "malformed tag")])
def test_conllu_tag_that_is_not_understood_is_an_error(read_content, misc, message):
    with pytest.raises(InputError, match=f":2: .*{message}"):
        read_content("a.conllu", format_conllu("_", misc))


def test_single_tag_of_a_multiword_token_covers_all_its_words(read_content):
    content = join_rows("1-2 Ddel _ _ _ _ _ _ _ ner=S-LOC") + format_conllu("_", "_", "ner=O")
    assert list_entities(read_content("a.conllu", content)) == [("Ddel", "LOC")]
