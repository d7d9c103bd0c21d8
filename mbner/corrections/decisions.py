"""Turning the votes on corrected names into overrides, each with a reason and an example."""

from collections.abc import Sequence

import numpy as np

from mbner.corrections.additions import AdditionVote
from mbner.corrections.concordance import NO_LABEL, OTHER_LABEL, SAME_LABEL, UNKNOWN
from mbner.corrections.corrected_text import CorrectedText
from mbner.corrections.evidence import StoredEvidence
from mbner.corrections.removals import RemovalVote
from mbner.corrections.training_text import TrainingText
from mbner.corrections.weights import ADDITION_WEIGHTS, REMOVAL_WEIGHTS, compute_odds
from mbner.data.batch import Spans
from mbner.data.explanation import Example
from mbner.data.phrase_matcher import PhraseMatches, select_longest_matches
from mbner.data.span_processor import SpanOverride
from mbner.utils.arrays import BoolArray
from mbner.utils.hashing import factorize_keys

_LATEST_LABEL_FACTOR = 2.0  # Multiplies the odds of a name's latest label against its others.
_LISTED_NAME_SCORE = 0.5


def build_removals(vote: RemovalVote, corrected_text: CorrectedText) -> SpanOverride:
    """Remove the entities that are more likely wrong than right."""
    odds = compute_odds(vote.features, REMOVAL_WEIGHTS)
    rows = np.flatnonzero(vote.is_eligible & (odds > 1))

    def explain_token(range_id: int, token: int) -> tuple[str, Example]:
        row = rows[range_id]
        reason = (
            "A correction has no such entity in these words, and the vote gave that "
            f"{odds[row] / (1 + odds[row]):.0%} here."
        )
        return reason, _cite_nearest(vote.evidence.corrected, row, NO_LABEL, corrected_text)

    starts, ends, *_ = vote.spans.select(rows)
    return SpanOverride(starts, ends, Spans.make_empty(), False, explain_token)


def build_additions(
    vote: AdditionVote, is_removed: BoolArray, corrected_text: CorrectedText
) -> SpanOverride:
    """Tag the matches that more likely than not have a corrected label, the longest first.

    An entity that the system predicts too keeps the higher of the two scores, unless its first
    token `is_removed`.
    """
    starts, ends, mentions = vote.matches
    odds = compute_odds(vote.features, ADDITION_WEIGHTS) * vote.is_eligible
    odds[vote.is_confirmed & is_removed[starts]] = 0
    groups, first_rows = factorize_keys(starts * (ends.max() + 1) + ends)
    is_latest = mentions == np.maximum.reduceat(mentions, first_rows)[groups]
    weights = np.where(is_latest, _LATEST_LABEL_FACTOR * odds, odds)
    rows = np.lexsort((-mentions, -weights, groups))[first_rows]
    totals = np.add.reduceat(odds, first_rows)
    shares = weights[rows] / np.add.reduceat(weights, first_rows).clip(np.finfo(float).tiny)
    scores = np.zeros(odds.size)
    scores[rows] = shares * totals / (1 + totals)
    rows = rows[(totals > 1) | (vote.is_confirmed[rows] & (totals > 0))]
    # A confirmed name also takes part here, so that no shorter name replaces it.
    rows = select_longest_matches(PhraseMatches(starts[rows], ends[rows], rows)).entries
    rows = rows[~vote.is_confirmed[rows] | (scores[rows] > vote.predicted.scores[rows])]

    def explain_token(range_id: int, token: int) -> tuple[str, Example]:
        row = rows[range_id]
        example = _cite_nearest(vote.evidence.corrected, row, SAME_LABEL, corrected_text)
        reason = (
            f"A correction labels this name {example.tag}, and the vote gave that "
            f"{scores[row]:.0%} here."
        )
        return reason, example

    spans = Spans(starts, ends, vote.label_ids, scores.astype(np.float32)).select(rows)
    return SpanOverride(spans.starts, spans.ends, spans, False, explain_token)


def build_vetoes(
    vote: AdditionVote, labels: Sequence[str], corrected_text: CorrectedText, training: TrainingText
) -> SpanOverride:
    """Undo the entities that a retrained system gives a corrected name with a new label.

    The additions, which apply afterwards, restore those that the vote supports. Any other gets
    back the label that the original training text or the gazetteers have for the name.
    """
    predicted = vote.predicted
    is_echo = (predicted.labels == vote.label_ids) & ~predicted.is_original
    is_echo &= predicted.is_exact | ~predicted.is_credible
    rows = np.flatnonzero(is_echo)
    starts, ends, _ = vote.matches
    rows = select_longest_matches(PhraseMatches(starts[rows], ends[rows], rows)).entries
    label_ids, scores = np.zeros(rows.size, np.int64), np.zeros(rows.size, np.float32)
    entity_rows: dict[int, int] = {}
    counts = vote.evidence.trained_counts[:, rows]
    is_trained = counts[OTHER_LABEL] > counts[NO_LABEL] + counts[UNKNOWN]
    is_listed = vote.is_listed[rows].any(axis=1) & ~counts.any(axis=0)
    for index in np.flatnonzero(is_trained | is_listed).tolist():
        if is_trained[index]:
            trained = vote.evidence.trained
            nearest = trained.find_nearest(rows[index], OTHER_LABEL)
            entity_rows[index] = entity_row = trained.occurrences.span_ids[nearest]
            label_id = training.spans.labels[entity_row]
            scores[index] = counts[OTHER_LABEL, index] / (counts[:, index].sum() + 1)
        else:
            label_id, scores[index] = vote.is_listed[rows[index]].argmax(), _LISTED_NAME_SCORE
        label_ids[index] = labels.index(training.labels[label_id])

    def explain_token(range_id: int, token: int) -> tuple[str, Example]:
        mention = corrected_text.mentions[vote.matches.entries[rows[range_id]]]
        reason = (
            f"A correction labels this name {mention.label}, but the vote went against it here."
        )
        if range_id in entity_rows:
            return reason, training.cite_entity(entity_rows[range_id])
        return reason, mention.to_example(mention.label)

    spans = Spans(starts[rows], ends[rows], label_ids, scores)
    return SpanOverride(spans.starts, spans.ends, spans.select(scores > 0), False, explain_token)


def _cite_nearest(
    evidence: StoredEvidence, query: int, relation: int, corrected_text: CorrectedText
) -> Example:
    _, starts, ends, _, span_ids = evidence.occurrences
    row = evidence.find_nearest(query, relation)
    return corrected_text.cite_occurrence(int(starts[row]), int(ends[row]), int(span_ids[row]))
