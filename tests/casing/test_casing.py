import json
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mbner import (
    Document,
    InputError,
    ModelError,
    Tagger,
    Truecaser,
    UsageError,
    mine,
    read,
    truecase,
)
from mbner.casing import CasePreprocessor, sentence_styles
from mbner.casing.classifier import CaseClassifier
from mbner.casing.spelling import recase_word
from mbner.cli import run
from mbner.data.batch import Batch
from mbner.formats.parts import DocumentPart
from mbner.pipeline.inputs import ensure_tokenized
from mbner.storage.state import StateReader

TEXT = (
    "We met Ilse McKay in Orrin on a calm day. They saw the rain near New Orrin. "
    'She said, "The new boat is here." He sold an iPhone to the KSW crew. '
    "Then the rain fell and the police closed the road. Salt is dear. "
    "We sailed past İzmir and Straße with Zoë and O'Hara. They met the crew.\n\n"
)


def make_batch(*texts):
    return Batch.from_documents([ensure_tokenized(Document(text), "en") for text in texts])


def preprocess_text(tagger, text):
    batch = tagger.model.casing.preprocess_batch(make_batch(text))
    return " ".join(batch.words.strings[i] for i in batch.word_ids)


def convert_documents(documents, convert_case):
    return [replace(document, text=convert_case(document.text)) for document in documents]


@pytest.fixture(scope="module")
def truecaser():
    return Truecaser.train([TEXT * 3], gazetteers="none")


@pytest.fixture(scope="module")
def small_corpus(cases):
    return list(read(cases / "train-small.conll"))


@pytest.fixture(scope="module")
def tagger(small_corpus):
    return Tagger.train(small_corpus)


@pytest.mark.parametrize(
    ("text", "style"),
    [
        ("He left Orrin.", sentence_styles.PROSE),
        ("he left orrin.", sentence_styles.LOWER_CASE),
        ("HE LEFT THE STRAßE.", sentence_styles.UPPER_CASE),
        ("SOCCER - ORRIN v DUNMARROW", sentence_styles.UPPER_CASE),
        ("Police Close the Road to Orrin", sentence_styles.TITLE_CASE),
        ("12 : 30", sentence_styles.NEUTRAL),
        ("我在IBM工作了三年", sentence_styles.NEUTRAL),
    ],
)
def test_sentence_style_is_detected(text, style):
    assert sentence_styles.classify_sentences(make_batch(text)).tolist() == [style]


def test_case_is_reliable_only_mid_sentence_in_prose():
    batch = make_batch("Rain fell, Bram said on 3 May.\n\nRAIN FALLS\n\nRain Falls On Port Orrin")
    styles = sentence_styles.classify_sentences(batch)
    is_reliable = sentence_styles.is_case_reliable(batch, styles, np.arange(len(batch)))
    words = [batch.words.strings[i] for i in batch.word_ids[is_reliable]]
    assert words == ["fell", "said", "on", "May"]


@pytest.mark.parametrize("convert_case", [str.lower, str.upper])
@pytest.mark.parametrize(
    "text",
    [
        "They met Ilse McKay in Orrin.",
        "The KSW crew sold an iPhone.",
        "We saw the new boat near New Orrin.",  # The bigram determines the case.
        "We sold the salt.",  # Capitalised in training only at the start of a sentence.
        "They met O’Hara.",  # The input's apostrophe is preserved.
        unicodedata.normalize("NFD", "We met Zoë in Orrin."),
    ],
)
def test_truecase_restores_original_text(truecaser, convert_case, text):
    assert truecaser.truecase(convert_case(text)) == text


def test_headline_case_uses_evidence_from_document_body(truecaser):
    story = "\n\nThe crew of Rain left the quay."
    assert truecaser.truecase("THEY SAW RAIN") == "They saw rain"
    restored = truecaser.truecase("THEY SAW THE CREW OF RAIN" + story)
    assert restored == "They saw the crew of Rain" + story
    assert (
        truecaser.truecase("Police Closed the Road Near Orrin")
        == "Police closed the road near Orrin"
    )


@pytest.mark.parametrize(
    "text", [TEXT, "Ilse McKay 3 New Orrin 0", "The Rain fell.", "It fell.\n\n(JS)", "", " \n"]
)
def test_correctly_cased_text_is_unchanged(truecaser, text):
    assert truecaser.truecase(text) == text


def test_normalise_removes_only_positional_capitals(truecaser):
    text = "The rain fell, Police said. Ilse met the Crew."
    assert (
        truecaser.truecase(text, normalise=True) == "the rain fell, Police said. Ilse met the Crew."
    )


def test_capital_after_quotation_mark_is_learned():
    truecaser = Truecaser.train([TEXT * 12], gazetteers="none")
    assert truecaser.truecase('he said, "the rain fell."') == 'He said, "The rain fell."'


@given(st.text(st.sampled_from("aB ßİıΣςǅﬁé\u0301.\n'-3我\ud800"), max_size=40), st.booleans())
def test_truecase_changes_only_letter_case(truecaser, text, normalise):
    restored = truecaser.truecase(text, normalise=normalise)
    assert len(restored) == len(text)
    for old, new in zip(text, restored, strict=True):
        assert recase_word(old, 0).upper() == recase_word(new, 0).upper()


@given(
    st.lists(st.sampled_from(["rain", "RAIN FELL", "We saw Rain", "new orrin", "."]), min_size=2)
)
def test_windows_are_restored_independently(truecaser, texts):
    def restore_words(*document_texts):
        batch = truecaser.restorer.restore_case(make_batch(*document_texts))
        assert len(set(batch.words.strings)) == len(batch.words)
        return [batch.words.strings[i] for i in batch.word_ids]

    assert restore_words(*texts) == [word for text in texts for word in restore_words(text)]


def test_pos_tags_determine_case_of_unknown_words():
    rng = np.random.default_rng(0)

    def make_document(convert_case):
        name_flags = rng.integers(2, size=60).astype(bool)
        words = ["".join(rng.choice(list("bdkaeiou"), 7)) for _ in name_flags]
        words = [
            word.title() if is_name else word
            for word, is_name in zip(words, name_flags, strict=True)
        ]
        tags = ["PRP", *("NNP" if is_name else "NN" for is_name in name_flags)]
        tokens = ["We", *words, "left"]
        return Document.from_tokens(
            [list(map(convert_case, tokens))], columns={"pos": [*tags, "VBD"]}
        )

    truecaser = Truecaser.train([make_document(str) for _ in range(60)], gazetteers="none")
    lowered = make_document(str.lower)
    restored = truecaser.truecase(lowered).split()[1:]
    assert [word.istitle() for word in restored] == [t == "NNP" for t in lowered.columns["pos"][1:]]


def test_truecase_works_from_mined_counts_alone(tmp_path):
    (tmp_path / "raw.txt").write_text(TEXT * 12, encoding="utf-8")
    mine(tmp_path / "raw.txt", tmp_path / "mined", jobs=1)
    restored = truecase("THEY MET MCKAY NEAR NEW ORRIN.", mined=tmp_path / "mined")
    assert restored == "They met McKay near New Orrin."


def test_classifier_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    inputs, base_logits = rng.normal(size=(9, 5)), rng.normal(size=(9, 4))
    classes = np.arange(9) % 4
    weights = [rng.normal(size=(5, 6)), rng.normal(size=(6, 4))]
    gradients = [np.zeros_like(matrix) for matrix in weights]

    def compute_probabilities():
        odds = np.exp(base_logits + (inputs @ weights[0]).clip(0) @ weights[1])
        return odds / odds.sum(axis=1, keepdims=True)

    def compute_loss():
        return -np.log(compute_probabilities()[np.arange(9), classes]).sum()

    classifier = CaseClassifier(*weights)
    classifier._compute_gradients(CaseClassifier(*gradients), inputs, base_logits, classes)

    probabilities = classifier.predict_proba(inputs, base_logits)
    assert_allclose(probabilities, compute_probabilities(), atol=1e-5)
    loss = compute_loss()
    for matrix, gradient in zip(weights, gradients, strict=True):
        for index in np.ndindex(matrix.shape):
            matrix[index] += 1e-7
            assert_allclose((compute_loss() - loss) / 1e-7, gradient[index], atol=1e-3)
            matrix[index] -= 1e-7


def test_tagger_finds_entities_in_single_case_text(tagger, cases, tmp_path):
    tagger.save(tmp_path / "m.mbner")
    (document,) = Tagger.load(tmp_path / "m.mbner").pipe(read(cases / "case-lost.txt"))
    assert [entity[:4] for entity in document.entities] == [
        (0, 11, "ilse varnok", "PER"),
        (19, 32, "kestrel works", "ORG"),
        (36, 41, "orrin", "LOC"),
        (78, 89, "BRAM TOLVEY", "PER"),
        (100, 109, "DUNMARROW", "LOC"),
    ]


def test_case_settings_control_preprocessing(small_corpus, tagger):
    text = "The rain fell on Orrin.\n\nbram tolvey sailed to the orrin."
    first, second = "he rain fell on Orrin . ", " sailed to the "
    normalised = Tagger.train(small_corpus, "lookup", normalise_case=True, restore_case=False)
    unrestored = Tagger.train(small_corpus, "lookup", restore_case=False)
    assert preprocess_text(tagger, text) == f"T{first}Bram Tolvey{second}Orrin ."
    assert preprocess_text(normalised, text) == f"t{first}bram tolvey{second}orrin ."
    assert preprocess_text(unrestored, text) == f"T{first}bram tolvey{second}orrin ."


@pytest.mark.parametrize("convert_case", [str.lower, lambda text: text.replace("ß", "s").upper()])
def test_single_case_model_converts_input_to_that_case(small_corpus, convert_case, tmp_path):
    Tagger.train(convert_documents(small_corpus, convert_case)).save(tmp_path / "m.mbner")
    tagger, text = Tagger.load(tmp_path / "m.mbner"), "Bram Tolvey sailed to Dunmarrow ."
    assert (
        preprocess_text(tagger, text)
        == preprocess_text(tagger, convert_case(text))
        == convert_case(text)
    )
    assert [entity.text for entity in tagger.tag(text).entities] == ["Bram Tolvey", "Dunmarrow"]
    with pytest.raises(UsageError, match="no case model"):
        truecase(text, tagger)


def test_short_headlines_are_unchanged_if_frequent_in_training(small_corpus, tagger):
    headlines = Document.from_tokens([["RAIN", "FELL"], ["It", "fell", "on", "us"]] * 500, [])
    headline_tagger = Tagger.train([*small_corpus, headlines], "lookup")
    text = "ORRIN ROAD\n\nRain fell.\n\nTHE RAIN FELL ON ORRIN"
    assert preprocess_text(headline_tagger, text) == "ORRIN ROAD Rain fell . The rain fell on Orrin"
    assert preprocess_text(headline_tagger, "ORRIN ROAD") == "Orrin road"
    assert preprocess_text(tagger, text) == "Orrin road Rain fell . The rain fell on Orrin"


@pytest.mark.parametrize(
    "corrupt_state",
    [
        lambda state: state.update(only_case=3),
        lambda state: state.update(familiar=-1),
        lambda state: state["restorer"]["words"].update(keys=np.zeros(1000, np.int64)),
        lambda state: state["restorer"]["network"].update(first=np.zeros((2, 32), np.float32)),
    ],
)
def test_from_state_rejects_corrupt_state(tagger, corrupt_state):
    state = tagger.model.casing.to_state()
    corrupt_state(state)
    with pytest.raises(ModelError):
        CasePreprocessor.from_state(StateReader(state), tagger.settings, tagger.model.resources)


@pytest.mark.parametrize("texts", [[], [""], ["all in lower case"]])
def test_training_rejects_text_without_mixed_case(texts):
    with pytest.raises(InputError, match="well-cased"):
        Truecaser.train(texts)


def test_command_writes_output_and_rejects_conflicting_options(tagger, cases, tmp_path, capsys):
    model, corpus = str(tmp_path / "m.mbner"), str(cases / "train-small.conll")
    output_path = tmp_path / "o.jsonl"
    tagger.save(model)
    assert run(["truecase", str(cases / "case-lost.txt"), "-m", model]) == 0
    assert capsys.readouterr().out == (
        "Ilse Varnok joined Kestrel Works in Orrin.\n\nThe road past Straße 9 was shut.\n\n"
        "Bram Tolvey sailed to Dunmarrow.\n"
    )
    arguments = ["--text", 'RAIN FELL ON "ORRIN"', "--corpus", corpus, "-o", str(output_path)]
    assert run(["truecase", *arguments]) == 0
    assert json.loads(output_path.read_text()) == {"id": "text", "text": 'Rain fell on "Orrin"'}
    assert run(["truecase", "--text", "a", "-m", model, "--corpus", corpus]) == 2
    assert run(["truecase", "--text", "a", "-m", model, "-o", model]) == 2


def test_command_joins_parts_of_long_file(cases, monkeypatch, capsys):
    parts = [DocumentPart("rain fell. ", "f"), DocumentPart("bram sailed.", "f", offset=11)]
    monkeypatch.setattr("mbner.cli.truecase.read_texts", lambda *_, **__: parts)
    assert run(["truecase", "--corpus", str(cases / "train-small.conll"), "--to", "jsonl"]) == 0
    assert json.loads(capsys.readouterr().out) == {"id": "f", "text": "Rain fell. Bram sailed."}
