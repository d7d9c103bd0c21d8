"""`distill`: choose raw text, have the teacher label it, and train the student."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mbner.data.passages import extract_passage
from mbner.errors import InputError, UsageError
from mbner.pipeline.inputs import DocumentsOrPaths, ensure_tokenized, load_documents, to_document
from mbner.pipeline.model import Model
from mbner.pipeline.streaming import tag_stream
from mbner.pipeline.tagger import Tagger
from mbner.pipeline.training import mark_as_silver
from mbner.pipeline.unannotated import select_annotated_documents
from mbner.supervision.distillation.label_cache import LabelCache
from mbner.supervision.distillation.labelling import LabellingProgress, PassageLabeller
from mbner.supervision.distillation.passages import (
    count_tokens,
    sample_passages,
    split_into_passages,
)
from mbner.supervision.distillation.teacher import Teacher, load_teacher
from mbner.supervision.selection import SentenceSelector
from mbner.supervision.selection.selector import check_texts, iterate_sentence_keys
from mbner.text.document import Document
from mbner.utils.files import PathLike
from mbner.utils.parallel import resolve_job_count

DEFAULT_MAX_TOKENS = 300_000
DEFAULT_SILVER_SOURCE = "silver"

POOL_FACTOR = 10
"""Text is selected from a uniform sample of this many times `max_tokens`."""
ROUND_COUNT = 3
"""The student is trained before each round, and selects that round's text."""
HELD_OUT_SHARE = 0.04

_MIN_POOL_TOKENS = 100_000


class Distillation(NamedTuple):
    """The result of `distill`.

    Attributes
    ----------
    student : Tagger
    silver_tokens, held_out_tokens : int
        The tokens that the teacher labelled for training, and for measuring `agreement`.
    cached_tokens : int
        How many of both were labelled by an earlier run.
    agreement : float or None
        The F1, in percent, of the student's entities against the teacher's on the held-out text.
        None if neither finds an entity there.
    """

    student: Tagger
    silver_tokens: int
    held_out_tokens: int
    cached_tokens: int
    agreement: float | None


def distill(
    texts: Iterable[str | Document],
    teacher: Tagger | PathLike,
    *,
    corpus: DocumentsOrPaths = (),
    max_tokens: int = DEFAULT_MAX_TOKENS,
    language: str | None = None,
    jobs: int | None = None,
    on_progress: Callable[[LabellingProgress], object] | None = None,
) -> Distillation:
    """Train a fast model, without an encoder, on gold text and on text that `teacher` labels.

    The teacher's labels are cached, so the same call resumes after an interruption.

    Parameters
    ----------
    texts : iterable of str or Document
        Raw text, as `mbner.read` yields it. Its annotations are ignored.
    teacher : Tagger, path or str
        An mbner model, whose training text, corrections, rules and resources carry over; or a
        token-classification model, as a directory or a name on the Hugging Face Hub.
    corpus : iterable of Document, or paths
        Further gold text.
    max_tokens : int
        The most tokens that the teacher labels. If `texts` has more, sentences are selected.
    language : str, optional
        By default that of an mbner teacher, or else "en".
    jobs : int, optional
        The number of threads; by default one per core. The student does not depend on it.
    on_progress : callable, optional
        Called with a `LabellingProgress` whenever the teacher has labelled a passage.
    """
    check_texts(texts)
    if max_tokens < 1:
        raise UsageError(f"`max_tokens` must be at least 1, got {max_tokens}.")
    jobs = resolve_job_count(jobs)
    loaded = load_teacher(teacher, language)
    gold = _load_new_gold(corpus, loaded)
    pool = _sample_raw_text(texts, loaded, gold, max_tokens)
    total_tokens = min(max_tokens, count_tokens(pool))
    held_out, pool = _split_held_out(pool, int(HELD_OUT_SHARE * total_tokens))
    with closing(LabelCache(loaded.digest)) as cache:
        labeller = PassageLabeller(loaded, cache, total_tokens, jobs, on_progress)
        held_out = labeller.label_passages(held_out)
        training_tokens = total_tokens - count_tokens(held_out)
        silver = _label_training_text(pool, training_tokens, labeller, loaded, gold, jobs)
    if not silver:
        raise UsageError(f"No sentence fits in `max_tokens`, which is {max_tokens}. Increase it.")
    student = loaded.train_student(gold, silver, jobs)
    if student is None:
        raise InputError("The teacher found no entity in the raw text. Provide other text.")
    return Distillation(
        Tagger(student.with_rules(loaded.rules)),
        count_tokens(silver),
        count_tokens(held_out),
        labeller.cached_tokens,
        _measure_agreement(student, held_out, jobs),
    )


def _load_new_gold(corpus: DocumentsOrPaths, teacher: Teacher) -> list[Document]:
    """Return the documents of `corpus` that the student does not inherit anyway."""
    documents = load_documents(corpus, language=teacher.settings.language)
    documents = select_annotated_documents(documents, teacher.settings, teacher.resources)
    if unlabelled := next((document for document in documents if not document.labelled), None):
        raise InputError(
            f"{unlabelled.format_location()}: this text has no labels, which `corpus` needs."
        )

    def make_key(document: Document) -> tuple[object, ...]:
        return document.text, *((e.start, e.end, e.label) for e in document.entities)

    inherited = set(map(make_key, teacher.examples))
    return [document for document in documents if make_key(document) not in inherited]


def _sample_raw_text(
    texts: Iterable[str | Document], teacher: Teacher, gold: Sequence[Document], max_tokens: int
) -> list[Document]:
    """Return passages of `texts` in random order, without the sentences that have labels."""
    language, model = teacher.settings.language, teacher.model
    labelled = [*teacher.examples, *gold, *(() if model is None else model.corrections.documents)]
    excluded_keys = {key for document in labelled for key in iterate_sentence_keys(document)}
    documents = (ensure_tokenized(to_document(text).with_entities([]), language) for text in texts)
    pool_tokens = max(POOL_FACTOR * max_tokens, _MIN_POOL_TOKENS)
    if not (pool := sample_passages(documents, pool_tokens, excluded_keys)):
        raise InputError("The raw text has no sentence that is not labelled already.")
    return pool


def _split_held_out(
    pool: Sequence[Document], max_tokens: int
) -> tuple[list[Document], list[Document]]:
    """Return the first sentences of `pool`, up to `max_tokens`, and its other sentences.

    The latter lack any copy of a held-out sentence.
    """
    held_out = []
    for passage in pool:
        sentence_count = int(passage.segments.sentences[1:].searchsorted(max_tokens, "right"))
        if sentence_count:
            held_out.append(extract_passage(passage, np.arange(sentence_count)))
        if (max_tokens := max_tokens - count_tokens([passage])) <= 0:
            break
    keys = {key for passage in held_out for key in iterate_sentence_keys(passage)}
    return held_out, [part for passage in pool for part in split_into_passages(passage, keys)]


def _label_training_text(
    pool: Sequence[Document],
    max_tokens: int,
    labeller: PassageLabeller,
    teacher: Teacher,
    gold: Sequence[Document],
    jobs: int,
) -> list[Document]:
    """Return silver passages: all of `pool` if it fits in `max_tokens`, else selected sentences."""

    def label_as_silver(passages: Sequence[Document]) -> list[Document]:
        return [
            replace(
                mark_as_silver(passage),
                source=passage.source or DEFAULT_SILVER_SOURCE,
                annotated_labels=teacher.labels,
            )
            for passage in labeller.label_passages(passages)
        ]

    if count_tokens(pool) <= max_tokens:
        return label_as_silver(pool)
    silver: list[Document] = []
    for round_number in range(1, ROUND_COUNT + 1):
        if (round_tokens := max_tokens * round_number // ROUND_COUNT - count_tokens(silver)) < 1:
            continue
        student = teacher.train_student(gold, silver, jobs)
        selector = SentenceSelector(student, teacher.settings.language)
        selector.exclude_documents(silver)
        # Sentences of one passage stay together, as context for the teacher and the student.
        indices = defaultdict(list)
        for selected in selector.select_sentences(pool, max_tokens=round_tokens, jobs=jobs):
            indices[selected.document_index].append(selected.sentence_index)
        silver += label_as_silver(
            [extract_passage(pool[i], sorted(indices[i])) for i in sorted(indices)]
        )
    return silver


def _measure_agreement(student: Model, held_out: Sequence[Document], jobs: int) -> float | None:
    expected, actual = (
        {(i, e.start, e.end, e.label) for i, d in enumerate(documents) for e in d.entities}
        for documents in (held_out, tag_stream(student, held_out, jobs=jobs))
    )
    total = len(expected) + len(actual)
    return 200 * len(expected & actual) / total if total else None
