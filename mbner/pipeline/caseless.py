"""Tagging text that has lost its letter case, with a second system trained in lower case.

That is 3 to 6 points of F1 better than restoring the case. Most users have no such text, so the
second system is trained when it is first needed, and not stored in the model file.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from mbner.casing.spelling import convert_to_case
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.pipeline.model_cache import load_or_train
from mbner.systems.base import MentionEvidence, SystemContext, TokenEvidence
from mbner.systems.learned import LearnedSystem
from mbner.text.words import LOWER
from mbner.utils.arrays import Int64Array

MAX_TRAINING_TOKENS = 500_000
"""A larger corpus restores case well, and would take too long to train on while tagging."""

_lowercase_systems: WeakKeyDictionary[LearnedSystem, LearnedSystem] = WeakKeyDictionary()
_lock = threading.Lock()


class CaselessRouter:
    """Sends the windows in `Batch.is_caseless` to the lower-case system, and others to `system`.

    `build_corpus` returns the corpus of `system`.
    """

    def __init__(
        self, system: LearnedSystem, context: SystemContext, build_corpus: Callable[[], Corpus]
    ) -> None:
        self._system, self._context, self._build_corpus = system, context, build_corpus

    def predict(self, batch: Batch) -> Spans:
        """Find the entities of `batch`."""
        if batch.is_caseless is None:
            return self._system.predict(batch)
        parts = []
        for system, part, tokens in self._split_batch(batch):
            spans = system.predict(part)
            parts.append((tokens[spans.starts], tokens[spans.ends - 1] + 1, *spans[2:]))
        spans = Spans(*map(np.concatenate, zip(*parts, strict=True)))
        return spans.select(spans.starts.argsort())

    def explain_tokens(self, batch: Batch, tokens: Int64Array) -> list[TokenEvidence]:
        """Return the evidence for `tokens` of `batch`."""
        evidence: dict[int, TokenEvidence] = {}
        for system, part, part_tokens in self._split_batch(batch):
            rows = np.flatnonzero(np.isin(part_tokens, tokens))
            items = system.explain_tokens(part, rows)
            evidence.update(zip(part_tokens[rows].tolist(), items, strict=True))
        return [evidence[token] for token in tokens.tolist()]

    def explain_mentions(self, batch: Batch) -> list[MentionEvidence]:
        """Return the vote on the label of each mention in `batch`."""
        return [
            item._replace(
                start_token=int(tokens[item.start_token]),
                end_token=int(tokens[item.end_token - 1]) + 1,
            )
            for system, part, tokens in self._split_batch(batch)
            for item in system.explain_mentions(part)
        ]

    def _split_batch(self, batch: Batch) -> Iterator[tuple[LearnedSystem, Batch, Int64Array]]:
        """Yield each system with its part of `batch`, and that part's token indices."""
        if batch.is_caseless is None:
            yield self._system, batch, np.arange(len(batch))
            return
        if not batch.is_caseless.all():
            yield self._system, *batch.select_sentences(np.flatnonzero(~batch.is_caseless))
        part, tokens = batch.select_sentences(np.flatnonzero(batch.is_caseless))
        yield self._load_lowercase_system(), convert_to_case(part, LOWER), tokens

    def _load_lowercase_system(self) -> LearnedSystem:
        with _lock:
            if self._system not in _lowercase_systems:
                # The learned weights identify the corpus and the resources.
                key = self._system.token_memory.memory.network.input_weights.tobytes()
                _lowercase_systems[self._system] = load_or_train(
                    key + repr(self._context.settings).encode(),
                    self._train_lowercase_system,
                    partial(LearnedSystem.from_state, context=self._context),
                )
            return _lowercase_systems[self._system]

    def _train_lowercase_system(self) -> LearnedSystem:
        corpus = self._build_corpus()
        corpus = replace(corpus, batch=convert_to_case(corpus.batch, LOWER))
        return LearnedSystem.fit(corpus, self._context, 1)
