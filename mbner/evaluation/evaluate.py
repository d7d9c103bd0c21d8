"""`evaluate`: score a model, a file of predictions, or settings by cross-validation."""

import os
from collections.abc import Sequence
from itertools import chain
from typing import Any, cast

from mbner import formats
from mbner.errors import InputError, UsageError
from mbner.evaluation.alignment import align_entities
from mbner.evaluation.folds import Fold, map_folds, select_fold_documents
from mbner.evaluation.gold import (
    DocumentSource,
    drop_gold_segmentation,
    load_labelled_documents,
    split_options,
)
from mbner.evaluation.overlap import measure_overlap
from mbner.evaluation.scoring import Evaluation
from mbner.evaluation.verifiability import is_verifiable
from mbner.formats.rows.token_rows import TokenRows
from mbner.pipeline.model import Model
from mbner.pipeline.tagger import Tagger
from mbner.pipeline.training import read_resources
from mbner.resources.gazetteers import GazetteerPaths
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document, Entity
from mbner.utils.files import PathLike
from mbner.utils.progress import track_progress


def evaluate(
    gold: DocumentSource,
    model: Tagger | PathLike | None = None,
    *,
    predicted: DocumentSource | None = None,
    folds: int | None = None,
    strict: bool = False,
    min_score: float = 0.0,
    jobs: int | None = None,
    **options: Any,
) -> Evaluation:
    """Score entities against labelled text. An entity is correct if its span and label match.

    Specify at most one of `model`, `predicted` and `folds`. With none, `gold` names files in
    conlleval's layout, whose last two columns are the gold and the predicted tag. Where the
    annotation is partial, or lacks a label, predictions that it cannot decide are not counted.

    Parameters
    ----------
    gold : iterable of Document, or paths
    model : Tagger or path
        The model that tags the gold text.
    predicted : iterable of Document, or paths
        Any tagger's output for the same text, in any segmentation into tokens and documents.
    folds : int
        The number of cross-validation folds (see `mbner.evaluation.folds.split_folds`). The
        counts of all folds are summed.
    strict : bool
        Discard the entities of a file whose tags violate its scheme, such as one that starts
        with I- in IOB2. By default they count, as in conlleval.
    min_score : float
        Discard predicted entities with a lower score.
    jobs : int, optional
        The number of threads; by default one per core.
    **options
        Options of `mbner.read` and, with `folds`, of `Tagger.train`.

    Examples
    --------
    >>> tokens = [["Bram", "left", "Orrin"]]
    >>> gold = Document.from_tokens(tokens, [(0, 1, "PER"), (2, 3, "LOC")])
    >>> evaluate([gold], predicted=[Document.from_tokens(tokens, [(0, 1, "PER")])])
    Evaluation(precision=100.00, recall=50.00, f1=66.67)
    """
    read_options, training_options = split_options(options)
    read_options["strict"] = strict
    _validate_arguments(model, predicted, folds, training_options, min_score)
    accuracy = overlap = None
    if folds is not None:
        documents, predictions = _cross_validate(
            gold, folds, jobs, read_options, **training_options
        )
    elif model is not None:
        tagger = model if isinstance(model, Tagger) else Tagger.load(model)
        read_options.setdefault("language", tagger.settings.language)
        documents = load_labelled_documents(gold, read_options)
        predictions = _predict_entities(tagger, documents, jobs)
        overlap = measure_overlap(
            documents, chain(tagger.training, tagger.model.corrections.documents)
        )
    elif predicted is not None:
        documents = load_labelled_documents(gold, read_options)
        # Options such as `format` and `columns` describe the gold file only.
        shared = {name: read_options[name] for name in read_options.keys() & {"language", "strict"}}
        predicted_documents = load_labelled_documents(predicted, shared | {"predicted": True})
        predictions = align_entities(documents, predicted_documents)
    else:
        documents, predictions, accuracy = _read_conlleval_files(gold, read_options)
    predictions = [
        [e for e in entities if e.score >= min_score and is_verifiable(d, e.start, e.end, e.label)]
        for d, entities in zip(documents, predictions, strict=True)
    ]
    return Evaluation(
        documents, predictions, "strict" if strict else "conlleval", accuracy, overlap
    )


def _validate_arguments(
    model: object,
    predicted: object,
    folds: int | None,
    training_options: dict[str, Any],
    min_score: float,
) -> None:
    if sum(argument is not None for argument in (model, predicted, folds)) > 1:
        raise UsageError("Specify only one of `model`, `predicted` and `folds`.")
    if training_options and folds is None:
        name = next(iter(training_options))
        raise UsageError(f"`{name}` is a training option, so it requires `folds`.")
    if not 0 <= min_score <= 1:
        raise UsageError(f"`min_score` must be between 0 and 1, got {min_score}.")


def _predict_entities(
    tagger: Tagger, gold: Sequence[Document], jobs: int | None
) -> list[list[Entity]]:
    """Return the entities that `tagger` predicts for the text of each gold document."""
    tagged = tagger.pipe(map(drop_gold_segmentation, gold), jobs=jobs)
    return [
        document.entities for document in track_progress(tagged, "Tagging documents", len(gold))
    ]


def _cross_validate(
    gold: DocumentSource,
    fold_count: int,
    jobs: int | None,
    read_options: dict[str, Any],
    *,
    gazetteers: GazetteerPaths = None,
    mined: PathLike | None = None,
    vectors: PathLike | None = None,
    encoder: PathLike | None = None,
    **options: Any,
) -> tuple[list[Document], list[list[Entity]]]:
    """Return the test documents of all folds in file order, and the prediction for each."""
    settings = resolve_settings(language=read_options.get("language"), **options)
    documents = load_labelled_documents(gold, read_options | {"language": settings.language})

    def predict_fold(fold: Fold, thread_count: int) -> list[tuple[Document, list[Entity]]]:
        if fold.has_only_test_entities:
            return [(document, []) for document in fold.test]
        tagger = Tagger(Model.fit(fold.train, settings, fold.resources, thread_count))
        predictions = _predict_entities(tagger, fold.test, thread_count)
        return list(zip(fold.test, predictions, strict=True))

    resources = read_resources(
        [settings], gazetteers, mined, vectors, encoder
    ).with_encoder_caching()
    documents = select_fold_documents(documents, settings, resources)
    fold_results = map_folds(predict_fold, documents, fold_count, settings, resources, jobs)
    pairs = [pair for result in fold_results for pair in result]
    pairs.sort(key=lambda pair: (pair[0].source, pair[0].line))
    return [document for document, _ in pairs], [entities for _, entities in pairs]


def _read_conlleval_files(
    paths: Any, read_options: dict[str, Any]
) -> tuple[list[Document], list[list[Entity]], float]:
    """Return the gold documents, the predictions and the token accuracy, as a percentage."""
    paths = [paths] if isinstance(paths, str | os.PathLike | Document) else list(paths)
    advice = "To score a model or another file, specify `model`, `predicted` or `folds`."
    if any(isinstance(path, Document) for path in paths):
        raise UsageError("To score Document objects, specify `model`, `predicted` or `folds`.")
    try:
        pairs = list(formats.read_pairs(paths, include_docstart=True, **read_options))
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    if not pairs:
        raise InputError(f"{paths[0]}: there is nothing to score. {advice}")
    documents = [gold for gold, _ in pairs]
    accuracy = _compute_token_accuracy(documents)
    return documents, [predicted.entities for _, predicted in pairs], accuracy


def _compute_token_accuracy(documents: Sequence[Document]) -> float:
    """Return the percentage of input rows whose gold and predicted tags are equal."""
    correct_count = row_count = 0
    for document in documents:
        rows = cast(TokenRows, document.rows)
        gold_index, tag_index = map(rows.column_names.index, ("gold", "tag"))
        table = (row.split(rows.separator) for row in rows)
        correct_count += sum(fields[gold_index] == fields[tag_index] for fields in table)
        row_count += len(rows)
    return 100 * correct_count / row_count
