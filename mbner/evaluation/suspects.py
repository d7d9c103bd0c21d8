"""Detection of likely annotation errors, by the votes of examples from other documents."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from mbner.data.explanation import Example
from mbner.data.phrase_labels import OUTSIDE
from mbner.evaluation.folds import Fold, map_folds
from mbner.evaluation.verifiability import is_verifiable
from mbner.explain.citations import TrainingSetCiter
from mbner.pipeline.model import Model
from mbner.pipeline.streaming import tag_stream
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.systems.base import SupportsExplain, TokenEvidence
from mbner.text.document import Document, Entity
from mbner.utils.arrays import concatenate_ranges

_FOLD_COUNT = 5
_MIN_VOTE_MARGIN = 0.5
_MIN_SUSPECT_SCORE = 0.1
# The entity score of an annotation that the tagger misses. It is low because the tagger also
# misses many correct annotations of unknown names.
_MISSED_ENTITY_SCORE = 0.3


class Suspect(NamedTuple):
    """An annotation whose label loses the vote, or a predicted entity without an annotation.

    `entity.label` is "O" where there is no annotation. `suggested_label` wins the vote with
    `vote_share`, and is "O" for no entity. `example` is its nearest voter.
    """

    score: float
    document: Document
    entity: Entity
    suggested_label: str
    vote_share: float
    example: Example | None


def find_suspects(
    documents: Sequence[Document], settings: Settings, resources: Resources, jobs: int | None
) -> list[Suspect]:
    """Return the suspects of `documents` by cross-validation, in descending order of score.

    A model of the whole corpus would miss them: its metric partly fits each wrong label.
    """
    units = {document.text for document in documents if document.segments.starts.size}
    if len(units) < _FOLD_COUNT:
        units = {" ".join(sentence) for document in documents for sentence in document.sentences}
    if len(units) < _FOLD_COUNT:
        return []
    mention_counts = Counter(
        (entity.text, entity.label) for document in documents for entity in document.entities
    )

    def check_fold(fold: Fold, thread_count: int) -> list[Suspect]:
        if not fold.has_training_entities:
            return []
        model = Model.fit(fold.train, settings, fold.resources, thread_count)
        return list(_score_disagreements(model, fold.test, mention_counts))

    fold_results = map_folds(check_fold, documents, _FOLD_COUNT, settings, resources, jobs)
    return sorted(
        chain.from_iterable(fold_results),
        key=lambda suspect: (-suspect.score, suspect.document.source, suspect.document.line),
    )


def _score_disagreements(
    model: Model, documents: Sequence[Document], mention_counts: Counter[tuple[str, str]]
) -> Iterator[Suspect]:
    """Yield the disagreements between `model` and the annotations that pass both thresholds.

    `mention_counts` counts the annotations of the whole corpus by text and label.
    """
    assert isinstance(model.predictor, SupportsExplain)
    batch, citer = model.prepare_batch(documents), TrainingSetCiter(model.training)
    disagreements = [
        (document, entity, first_token + entity.start_token, first_token + entity.end_token)
        for document, tagged, first_token in zip(
            documents,
            tag_stream(model, documents, jobs=1),
            batch.document_bounds.tolist(),
            strict=False,
        )
        for entity in _find_disagreements(document, tagged)
        # A label that is absent from the training folds can receive no vote.
        if entity.label == "O" or entity.label in model.labels
    ]
    if not disagreements:
        return
    starts, ends = np.array([(start, end) for _, _, start, end in disagreements]).T
    all_evidence = iter(model.predictor.explain_tokens(batch, concatenate_ranges(starts, ends)))
    for document, entity, start, end in disagreements:
        evidence = list(islice(all_evidence, end - start))
        shares = _average_label_votes(evidence)
        top_label = max(shares, key=shares.__getitem__)
        margin = min(shares[top_label] - shares[entity.label], 1.0)
        opposing = mention_counts[entity.text, top_label]
        agreeing = mention_counts[entity.text, entity.label]
        if entity.label == "O":
            agreeing = 1 + model.phrase_counter.count_labels(entity.text)[OUTSIDE]
        # Many votes are unanimous. They are ranked by the tagger's score, and by the labels of the
        # other mentions of the same text (Laplace smoothing, excluding this mention).
        score = margin * entity.score * (opposing + 1) / (opposing + agreeing + 1)
        if margin >= _MIN_VOTE_MARGIN and score >= _MIN_SUSPECT_SCORE:
            example = _cite_nearest_voter(evidence, top_label, citer)
            yield Suspect(score, document, entity, top_label, shares[top_label], example)


def _find_disagreements(document: Document, tagged: Document) -> Iterator[Entity]:
    """Yield the annotations that `tagged` lacks, then its unannotated entities with label "O".

    Each has the score of the predicted entity with the same span, if there is one.
    """
    predicted_by_span = {(entity.start, entity.end): entity for entity in tagged.entities}
    is_annotated = np.zeros(document.segments.starts.size, np.bool_)
    for entity in document.entities:
        is_annotated[entity.start_token : entity.end_token] = True
        predicted = predicted_by_span.get((entity.start, entity.end))
        if predicted is None:
            yield entity._replace(score=_MISSED_ENTITY_SCORE)
        elif predicted.label != entity.label:
            yield entity._replace(score=predicted.score)
    for entity in tagged.entities:
        is_unmarked = not is_annotated[entity.start_token : entity.end_token].any()
        if is_unmarked and is_verifiable(document, entity.start, entity.end, entity.label):
            yield entity._replace(label="O")


def _get_label(tag: str) -> str:
    return tag[2:] or tag


def _average_label_votes(evidence: list[TokenEvidence]) -> defaultdict[str, float]:
    """Return each label's share of the vote, averaged over the tokens of `evidence`."""
    shares: defaultdict[str, float] = defaultdict(float)
    for token_evidence in evidence:
        for tag, share in token_evidence.votes.items():
            shares[_get_label(tag)] += share / len(evidence)
    return shares


def _cite_nearest_voter(
    evidence: list[TokenEvidence], label: str, citer: TrainingSetCiter
) -> Example | None:
    """Return the nearest example that voted for `label` on any token of `evidence`."""
    voters = [
        (float(distance), int(token_index), tag, float(weight))
        for item in evidence
        for token_index, tag, distance, weight in zip(
            item.examples, item.tags, item.distances, item.weights, strict=True
        )
        if _get_label(tag) == label
    ]
    if not voters:
        return None
    distance, token_index, tag, weight = min(voters)
    return citer.cite_token(token_index, tag, distance, weight)
