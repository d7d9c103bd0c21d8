import random
from dataclasses import replace
from pathlib import Path

import pytest

import mbner
from mbner import Document, InputError, Tagger, UsageError, cli
from mbner.supervision.distillation import distiller
from mbner.supervision.distillation.passages import count_tokens, sample_passages
from mbner.supervision.distillation.teacher import load_teacher, read_general_examples
from mbner.supervision.distillation.token_classifier import TokenClassifier
from mbner.text.tokenizer import tokenize
from support import CASES
from tiny_models import save_tiny_model

CORPUS = CASES / "train-small.conll"
TAGS = ["O", "B-SHIP", "I-SHIP"]


def make_texts(count):
    rng = random.Random(0)

    def make_name():
        return "".join(rng.choices("bdklmnrstaeiou", k=6)).title()

    return [
        f"{make_name()} {make_name()} sailed to {make_name()}.\n"
        f"The clerk thanked Bram Tolvey {i} times."
        for i in range(count)
    ]


def make_document(text, **fields):
    return Document(text, segmentation=tokenize(text, "en"), **fields)


def list_spans(documents):
    return [[(e.start, e.end, e.label) for e in document.entities] for document in documents]


def list_silver(tagger):
    return [document for document in tagger.training if document.provenance == "silver"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MBNER_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def teacher():
    return Tagger.train(CORPUS, gazetteers="none")


@pytest.fixture(scope="module")
def classifier_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("classifier")
    return save_tiny_model(directory, "BertForTokenClassification", id2label=dict(enumerate(TAGS)))


def test_student_has_gold_text_and_the_teacher_labels(teacher):
    texts = make_texts(14)
    result = mbner.distill(texts, teacher)
    silver = list_silver(result.student)
    assert list_spans(result.student.training)[: len(teacher.training)] == list_spans(
        teacher.training
    )
    assert list_spans(silver) == list_spans(teacher.pipe(silver))
    assert all(document.weight < 1 for document in silver)
    assert count_tokens(silver) == result.silver_tokens
    assert result.silver_tokens + result.held_out_tokens == count_tokens(map(make_document, texts))
    silver_lines = {line for document in silver for line in document.text.split("\n")}
    held_out = ["\n".join(s for s in t.split("\n") if s not in silver_lines) for t in texts]
    held_out = list(filter(None, held_out))
    assert count_tokens(map(make_document, held_out)) == result.held_out_tokens > 0
    expected = mbner.evaluate(list(teacher.pipe(held_out)), result.student).f1
    assert result.agreement == pytest.approx(expected)


def test_interrupted_run_resumes_within_max_tokens(teacher, monkeypatch):
    loaded, tagged = load_teacher(teacher, None), []

    def tag_documents(documents, jobs):
        for document in documents:
            tagged.append(document)
            yield teacher.tag(document)

    def interrupt_run(progress):
        assert progress.total_tokens == 100
        if progress.labelled_tokens > 70:
            raise KeyboardInterrupt

    monkeypatch.setattr(distiller, "ROUND_COUNT", 2)
    monkeypatch.setattr(
        distiller, "load_teacher", lambda *_: replace(loaded, tag_documents=tag_documents)
    )
    with pytest.raises(KeyboardInterrupt):
        mbner.distill(make_texts(100), teacher, max_tokens=100, on_progress=interrupt_run, jobs=1)
    interrupted_tokens = count_tokens(tagged)
    result = mbner.distill(make_texts(100)[::-1], teacher, max_tokens=100, jobs=2)
    assert result.cached_tokens == interrupted_tokens
    assert 85 < count_tokens(tagged) == result.silver_tokens + result.held_out_tokens <= 100
    # The sentences with new names teach most.
    assert sum("sailed" in d.text for d in tagged) > 3 * sum("clerk" in d.text for d in tagged)


def test_corrections_and_rules_carry_over_and_can_be_forgotten(teacher):
    Path("rules.jsonl").write_text('{"label": "JOB", "pattern": "clerk"}\n')
    correction = Document("The Grey Petrel left.", entities=[(4, 15, "SHIP")])
    edited = Tagger(teacher.model).learn(correction, "ships", rules="rules.jsonl")
    student = mbner.distill(make_texts(4), edited).student
    text = "The clerk saw the Grey Petrel."
    assert [e.label for e in student.tag(text).entities] == ["JOB", "SHIP"]
    student.forget("rules.jsonl").forget("ships").forget("silver")
    assert student.model.to_bytes() == teacher.model.to_bytes()


def test_merged_corrections_stay_examples(teacher):
    correction = Document("The Grey Petrel left.", entities=[(4, 15, "SHIP")])
    retrained = Tagger(teacher.model).learn(correction, "ships").retrain()
    student = mbner.distill(make_texts(4), retrained).student
    assert student.training[-1].text == correction.text
    assert "ships" not in student.forget("ships").info()["sources"]


def test_gold_sentences_get_no_silver_label(teacher):
    with pytest.raises(InputError, match="no sentence that is not labelled"):
        mbner.distill(mbner.read(CORPUS, annotations=False), teacher)


def test_sample_is_bounded_and_has_no_duplicates():
    documents = list(map(make_document, make_texts(50)))
    sample = sample_passages(documents * 2, 100, ())
    assert 100 <= count_tokens(sample) < 100 + count_tokens(documents[:1])
    assert len({passage.text for passage in sample}) == len(sample)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["PER", "ORG", "LOC", "DATE"], {"PER", "ORG", "LOC"}),
        (["PER"], {"PER"}),
        (["PERSON", "ORG", "LOC", "GPE"], set()),
    ],
)
def test_starter_corpus_is_used_where_its_labels_fit(labels, expected):
    assert {e.label for d in read_general_examples(labels) for e in d.entities} == expected


def test_unwritable_cache_only_warns(teacher):
    Path("cache").write_text("a file")
    with pytest.warns(UserWarning, match="will not resume"):
        assert mbner.distill(make_texts(3), teacher).silver_tokens > 0


def test_classifier_matches_transformers(classifier_directory, monkeypatch):
    import transformers

    monkeypatch.setattr("mbner.resources.encoder.transformer.supports_int8", lambda: False)
    words = ["Ilse", "left", "the", "Grey", "Petrel", "in", "Orrin", "at", "dawn"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(classifier_directory)
    model = transformers.AutoModelForTokenClassification.from_pretrained(classifier_directory)
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    classes = model(**inputs).logits[0].argmax(-1)
    tags = [TAGS[classes[inputs.word_ids().index(index)]] for index in range(len(words))]
    documents = [Document.from_tokens([words]), Document.from_tokens([words * 20])]
    short, long = TokenClassifier(classifier_directory).tag_documents(documents, 2)
    spans = [(e.start_token, e.end_token, e.label) for e in short.entities]
    assert spans == mbner.schemes.to_spans(tags) != []
    assert long.entities[-1].start_token > 170  # Nothing is truncated.


def test_classifier_teaches_beside_a_corpus(classifier_directory):
    student = mbner.distill(make_texts(4), classifier_directory, corpus=CORPUS).student

    labels = {(e.text, e.label) for d in list_silver(student) for e in d.entities}
    assert "SHIP" in student.labels
    assert ("Bram Tolvey", "SHIP") not in labels


def test_model_without_entity_tags_is_refused(tmp_path):
    directory = save_tiny_model(tmp_path / "model", "BertForTokenClassification")
    with pytest.raises(InputError, match="not an entity tagger: its classes are LABEL_0"):
        mbner.distill(make_texts(3), directory)


def test_student_of_an_encoder_model_has_no_encoder(tmp_path):
    encoder = save_tiny_model(tmp_path / "encoder")
    teacher = Tagger.train(CORPUS, gazetteers="none", encoder=encoder)
    student = mbner.distill(make_texts(5), teacher).student
    assert student.info()["encoder"] is None
    assert list_silver(student)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_tokens": 0}, "`max_tokens` must be at least 1, got 0"),
        ({"max_tokens": 1}, "No sentence fits"),
        ({"language": "de"}, "the teacher's is 'en'"),
    ],
)
def test_invalid_arguments(teacher, options, message):
    with pytest.raises(UsageError, match=message):
        mbner.distill(make_texts(3), teacher, **options)


def test_command_marks_silver_examples_and_forgets_them(teacher, capsys):
    def run_command(command_line, *arguments, status=0):
        assert cli.run([*command_line.split(), *arguments]) == status
        return capsys.readouterr()

    teacher.save("teacher")
    Path("raw.txt").write_text("\n\n".join(texts := make_texts(14)))
    notices = run_command("distill raw.txt --teacher teacher -o student").err
    assert "remaining" in notices
    assert "Student and teacher agree with F1" in notices
    assert "silver" in run_command("info student").out
    explanation = run_command("explain -m student --text", texts[9]).out
    assert any("raw.txt:" in line and "silver" in line for line in explanation.splitlines())
    run_command("forget raw.txt -m student")
    assert Tagger.load("student").info()["silver"] == {}
    assert (
        "also an input" in run_command("distill raw.txt --teacher teacher -o teacher", status=2).err
    )
    assert "x.mbner" in run_command("distill raw.txt --teacher x.mbner -o other", status=1).err
