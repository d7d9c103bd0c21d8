"""The vote on whether an occurrence of a corrected name has the corrected meaning."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mbner.corrections.concordance import (
    IN_LONGER_NAME,
    NO_LABEL,
    OTHER_LABEL,
    SAME_LABEL,
    UNKNOWN,
    Phrases,
)
from mbner.corrections.contexts import ANY_CASE, LOWER_CASE, ContextText
from mbner.corrections.corrected_text import CorrectedText
from mbner.corrections.evidence import (
    NEARBY_TOKENS,
    NameEvidence,
    RangeContexts,
    find_shared_keys,
)
from mbner.corrections.predictions import align_spans, find_longer_names
from mbner.corrections.training_text import TrainingText
from mbner.data.batch import Spans
from mbner.data.phrase_matcher import PhraseMatches
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import factorize_keys

_MAX_CONJUNCTION_TOKENS = 2  # As in ", and".
_FREQUENT_WORD_RATE = 1 / 2000


class AdditionVote:
    """Weighs `matches` in `text` against `spans`, the prediction, whose label ids index `labels`.

    The entries of `matches` are corrected mentions: rows of `corrected_text.spans`.

    Attributes
    ----------
    label_ids : ndarray of int64
        The corrected label of each match.
    is_confirmed : ndarray of bool
        Whether the system predicts this entity, with a label of the original training text.
    is_eligible : ndarray of bool
        False for a match in an incompatible letter case, or inside a longer name.
    """

    def __init__(
        self,
        text: ContextText,
        spans: Spans,
        labels: Sequence[str],
        matches: PhraseMatches,
        corrected_text: CorrectedText,
        training: TrainingText,
    ) -> None:
        self.matches, self._spans = matches, spans
        self._corrected_text, self._training = corrected_text, training
        phrase_ids, first_rows = factorize_keys(matches.entries)
        starts, ends, own_ids, _ = corrected_text.spans.select(matches.entries[first_rows])
        phrases = Phrases(corrected_text.batch, starts, ends, corrected_text.labels, own_ids)
        self._own_label_ids = own_ids[phrase_ids]
        self.label_ids = np.array([*map(labels.index, corrected_text.labels)])[self._own_label_ids]
        self.queries = queries = RangeContexts(text, matches.starts, matches.ends, training)
        self.evidence = NameEvidence(queries, phrases, phrase_ids, corrected_text, training)

        self.predicted = predicted = align_spans(queries, spans, labels, corrected_text, training)
        self.is_confirmed = predicted.is_exact & (predicted.labels == self.label_ids)
        self.is_confirmed &= predicted.is_original
        self._is_known_neighbour = self.evidence.corrected.find_shared_neighbours(SAME_LABEL)
        self.is_in_longer_name, self._follows_name_word = find_longer_names(
            queries, predicted, self._is_known_neighbour, training
        )
        # All spellings with capitals count, so that "NATO" corrects "Nato".
        cases, corrected = queries.possible_cases, self.evidence.corrected
        cases = np.where(cases == LOWER_CASE, cases, cases | (ANY_CASE - LOWER_CASE))
        self._mention_counts = corrected.count_relations(corrected.contexts.possible_cases, cases)[
            SAME_LABEL
        ]
        self.is_eligible = (self._mention_counts > 0) & ~self.is_in_longer_name
        self.is_listed = training.find_listed_labels(text.batch, matches.starts, matches.ends)

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        """One value per match for each key of `ADDITION_WEIGHTS`.

        The context counts in proportion to the evidence that the name has another meaning.
        """
        ambiguity = self._measure_ambiguity()
        context_weights = sum(ambiguity.values(), np.zeros(self.label_ids.size)).clip(max=1)
        context = {
            name: context_weights * value for name, value in self._compare_contexts().items()
        }
        # A story about a ship may well mention the place that it is named after.
        context["window"] *= ~ambiguity["known_name"]
        return self._describe_match() | ambiguity | context

    def _describe_match(self) -> dict[str, np.ndarray]:
        """Return the features that apply whether or not the name is ambiguous."""
        evidence, queries, predicted = self.evidence, self.queries, self.predicted
        is_lower = queries.written_cases == LOWER_CASE
        is_extended = (predicted.starts < queries.starts) | (predicted.ends > queries.ends)
        is_extended &= predicted.is_credible & (is_lower | (queries.ends - queries.starts == 1))
        return {
            "bias": np.ones(is_lower.size),
            "corrections": np.log(self._mention_counts.clip(1)),
            "several_tokens": queries.ends - queries.starts > 1,
            "lower_case": is_lower,
            "other_case": evidence.exact_counts[SAME_LABEL] == 0,
            "incompatible_case": evidence.corrected_counts[SAME_LABEL] == 0,
            "follows_name_word": self._follows_name_word,
            "system_extends": predicted.scores * is_extended,
        }

    def _measure_ambiguity(self) -> dict[str, np.ndarray]:
        """Count the other uses of each name, in the corrections, training text and gazetteers."""
        evidence, queries, training = self.evidence, self.queries, self._training
        trained, stored = evidence.trained_counts, evidence.corrected.contexts
        may_be_word = (queries.possible_cases & LOWER_CASE > 0) | training.capitalises_nouns
        # In text that was not annotated for the label, an ordinary word may be a mention. Other
        # occurrences were judged to be no name, or lack the capital of the corrected name.
        is_ordinary = (
            self._has_lower_case_mention(stored.possible_cases) | training.capitalises_nouns
        )
        unlabelled_counts = trained[NO_LABEL] + trained[UNKNOWN] * ~(may_be_word & is_ordinary)
        rates = training.compute_rates(trained[NO_LABEL] + trained[UNKNOWN])
        batch = queries.text.batch
        hashes = batch.words.folded_hashes[batch.word_ids[queries.starts]]
        inflections = training.inflection_counts[hashes] * (queries.ends - queries.starts == 1)

        # The surname "Rice" is no rival of the corrected word "rice" at the start of a sentence.
        may_be_name = ~(may_be_word & self._has_lower_case_mention(stored.written_cases))
        may_be_name |= queries.written_cases == LOWER_CASE
        is_known = may_be_name & ((trained[OTHER_LABEL] > 0) | self.is_listed.any(axis=1))
        # For a new label the system is not consulted, since retraining changes its answer.
        labels, predicted = self._corrected_text.labels, self.predicted
        is_new = np.array([label not in training.labels for label in labels])[self._own_label_ids]
        is_opposed = predicted.is_exact & predicted.is_original & ~self.is_confirmed
        return {
            "opposing_corrections": np.log1p(evidence.corrected_counts[NO_LABEL]),
            "trained_other_label": np.log1p(trained[OTHER_LABEL] * may_be_name),
            "trained_no_label": np.log1p(unlabelled_counts),
            "frequency": np.log1p(rates / _FREQUENT_WORD_RATE) * may_be_word,
            "inflections": np.log(inflections.clip(1)) * may_be_word,
            "known_name": is_known & is_new,
            "system_opposes": predicted.scores * (is_known & ~is_new & is_opposed),
        }

    def _has_lower_case_mention(self, stored_cases: Int64Array) -> BoolArray:
        """Return whether a corrected mention of each name has LOWER_CASE in `stored_cases`."""
        query_cases = np.full(self.label_ids.size, LOWER_CASE)
        return self.evidence.corrected.count_relations(stored_cases, query_cases)[SAME_LABEL] > 0

    def _compare_contexts(self) -> dict[str, np.ndarray]:
        """Compare each match's context with those of the stored occurrences."""
        corrected, queries, text = self.evidence.corrected, self.queries, self._corrected_text
        weights = queries.adjacent_specificities
        adjacent = (self._is_known_neighbour * weights).sum(axis=1)
        is_conjunct = self._find_conjuncts()
        mentions = RangeContexts(text, text.spans.starts, text.spans.ends, self._training)
        is_label_neighbour = find_shared_keys(
            self._own_label_ids, queries.adjacent_keys, text.spans.labels, mentions.adjacent_keys
        )
        return {
            "adjacent_words": adjacent,
            "nearby_words": corrected.compare_nearby_words(SAME_LABEL),
            "adjacent_shapes": corrected.compare_shapes(SAME_LABEL),
            "label_words": ((is_label_neighbour & ~self._is_known_neighbour) * weights).sum(axis=1),
            "conjunction": is_conjunct,
            "window": self._share_within_windows((adjacent + is_conjunct).clip(max=1)),
            "opposing_words": corrected.compare_neighbours(NO_LABEL, OTHER_LABEL, IN_LONGER_NAME),
        }

    def _find_conjuncts(self) -> BoolArray:
        """Return whether only function words lie between a match and another name of its label."""
        queries, batch, mentions = self.queries, self.queries.text.batch, self.matches.entries
        is_conjunct = np.zeros(mentions.size, np.bool_)
        rows = np.flatnonzero(self.is_eligible)
        for side, own_edges, other_edges in (
            (-1, queries.starts, queries.ends - 1),
            (1, queries.ends - 1, queries.starts),
        ):
            neighbours = np.full(len(batch), -1)
            neighbours[other_edges[rows]] = mentions[rows]
            is_linked = np.ones(mentions.size, np.bool_)
            for gap in range(1, _MAX_CONJUNCTION_TOKENS + 1):
                is_linked &= queries.is_function_word[:, NEARBY_TOKENS + side * gap - (side > 0)]
                others = batch.take_at_offset(neighbours, own_edges, side * (gap + 1), -1)
                is_same_label = self._corrected_text.spans.labels[others] == self._own_label_ids
                is_conjunct |= is_linked & is_same_label & (others >= 0) & (others != mentions)
        return is_conjunct

    def _share_within_windows(self, support: np.ndarray) -> np.ndarray:
        """Return by how much the best occurrence of the same name in the window exceeds each."""
        window_ids = self.queries.text.batch.window_ids[self.queries.starts]
        groups, first_rows = factorize_keys(
            self.matches.entries * (window_ids.max() + 1) + window_ids
        )
        best = np.zeros(first_rows.size)
        np.maximum.at(best, groups, support * self.is_eligible)
        return (best[groups] - support).clip(0)
