"""The vote on predicted entities whose text a correction leaves unlabelled."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mbner.corrections.concordance import NO_LABEL, OTHER_LABEL, SAME_LABEL, Phrases
from mbner.corrections.contexts import ContextText
from mbner.corrections.corrected_text import CorrectedText
from mbner.corrections.evidence import NameEvidence, RangeContexts
from mbner.corrections.training_text import TrainingText
from mbner.data.batch import Batch, Spans
from mbner.utils.arrays import compute_bounds, concatenate_ranges, get_segment_ids
from mbner.utils.hashing import combine_hashes, factorize_keys


def select_removal_candidates(batch: Batch, spans: Spans, corrected_text: CorrectedText) -> Spans:
    """Return the spans all of whose words occur outside the entities of a correction."""
    is_labelled = corrected_text.unlabelled_words.find_keys(batch.words.folded_hashes) < 0
    totals = compute_bounds(is_labelled[batch.word_ids])
    return spans.select(totals[spans.starts] == totals[spans.ends])


class RemovalVote:
    """Weighs the removal of `spans`, predicted entities of `text` whose label ids index `labels`.

    Attributes
    ----------
    is_eligible : ndarray of bool
        Whether a correction has the span's text, in a compatible case, without that label.
    """

    def __init__(
        self,
        text: ContextText,
        spans: Spans,
        labels: Sequence[str],
        corrected_text: CorrectedText,
        training: TrainingText,
    ) -> None:
        self.spans = spans
        starts, ends, label_ids, _ = spans
        tokens, bounds = concatenate_ranges(starts, ends), compute_bounds(ends - starts)
        offsets = tokens - starts[get_segment_ids(bounds)]
        hashes = combine_hashes(
            offsets, text.batch.words.folded_hashes[text.batch.word_ids[tokens]]
        )
        phrase_ids, rows = factorize_keys(np.add.reduceat(hashes, bounds[:-1]) + label_ids)
        phrases = Phrases(text.batch, starts[rows], ends[rows], labels, label_ids[rows])
        queries = RangeContexts(text, starts, ends, training)
        self.evidence = NameEvidence(queries, phrases, phrase_ids, corrected_text, training)
        self.is_eligible = self.evidence.corrected_counts[NO_LABEL] > 0

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        """One value per span for each key of `REMOVAL_WEIGHTS`."""
        evidence = self.evidence
        corrected, trained = evidence.corrected_counts, evidence.trained_counts
        return {
            "bias": np.ones(self.is_eligible.size),
            "corrections": np.log1p(evidence.exact_counts[NO_LABEL]),
            "adjacent_words": evidence.corrected.compare_neighbours(NO_LABEL),
            "adjacent_shapes": evidence.corrected.compare_shapes(NO_LABEL),
            "trained_no_label": np.log1p(trained[NO_LABEL]),
            "opposing_corrections": np.log1p(corrected[SAME_LABEL] + corrected[OTHER_LABEL]),
            "trained_label": np.log1p(trained[SAME_LABEL] + trained[OTHER_LABEL]),
            "system_opposes": self.spans.scores.astype(np.float64),
        }
