"""`select`: stream documents through a model, and keep the sentences that would teach it most."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mbner.data.batch import DEFAULT_BATCH_TOKENS, WINDOW_TOKENS, split_document
from mbner.data.explanation import SCORE_DECIMALS
from mbner.errors import UsageError
from mbner.pipeline.inputs import DocumentsOrPaths, ensure_tokenized, load_documents, to_document
from mbner.pipeline.model import Model
from mbner.pipeline.tagger import Tagger
from mbner.supervision.selection.ranking import SENTENCE_COST_TOKENS, Candidate, CandidatePool
from mbner.supervision.selection.records import SelectedSentence
from mbner.supervision.selection.uncertainty import (
    TokenUncertainty,
    UncertaintyEstimator,
    mark_numbers,
)
from mbner.text.document import GOLD, Document
from mbner.utils.arguments import check_is_collection
from mbner.utils.arrays import get_segment_ids
from mbner.utils.files import PathLike
from mbner.utils.hashing import combine_hashes
from mbner.utils.parallel import map_on_threads

DEFAULT_SENTENCE_COUNT = 100

_MIN_UNCERTAINTY = 0.005


class _Part(NamedTuple):
    """The sentences of the input's `document` from `first_sentence` on, as the document `text`."""

    text: Document
    document: Document
    document_index: int
    first_sentence: int


def select(
    texts: Iterable[str | Document],
    model: Tagger | PathLike | None = None,
    *,
    sentences: int | None = None,
    max_tokens: int | None = None,
    exclude: DocumentsOrPaths = (),
    language: str | None = None,
    jobs: int | None = None,
) -> list[SelectedSentence]:
    """Return the sentences whose labels would teach `model` most, best first.

    Memory grows with the size of the result, not with that of `texts`. No sentence is returned
    twice, nor one that `model` has a complete gold annotation of.

    Parameters
    ----------
    texts : iterable of str or Document
        Raw text, as `mbner.read` yields it. Its annotations are ignored.
    model : Tagger or path, optional
        Without a model, the result covers many distinct capitalised words.
    sentences, max_tokens : int, optional
        The most sentences, and the most tokens, to return. With neither, 100 sentences.
    exclude : iterable of Document, or paths
        Text whose sentences are skipped, whatever their white space and letter case.
    language : str, optional
        The tokeniser's language; by default the model's, or else "en".
    jobs : int, optional
        The number of threads; by default one per core. The result does not depend on it.

    Examples
    --------
    >>> (best,) = select(["It rained. We met Ilse Varnok in Lisbon."], sentences=1)
    >>> best.sentence.text, best.start, best.end
    ('We met Ilse Varnok in Lisbon.', 11, 40)
    """
    check_texts(texts)
    if model is not None and not isinstance(model, Tagger):
        model = Tagger.load(model)
    selector = SentenceSelector(None if model is None else model.model, language)
    selector.exclude_documents(load_documents(exclude, annotations=False))
    if sentences is None and max_tokens is None:
        sentences = DEFAULT_SENTENCE_COUNT
    return selector.select_sentences(texts, sentences, max_tokens, jobs)


class SentenceSelector:
    """Ranks sentences under `model`, or by spelling alone. `select` describes the parameters."""

    def __init__(self, model: Model | None, language: str | None = None) -> None:
        self.model = model
        self.language = language or ("en" if model is None else model.settings.language)
        self._estimator = UncertaintyEstimator(model)
        self._excluded_keys: set[str] = set()
        if model is not None:
            documents = [*model.training, *model.corrections.documents]
            self.exclude_documents(d for d in documents if d.provenance == GOLD and not d.partial)

    def exclude_documents(self, documents: Iterable[Document]) -> None:
        """Never select a sentence that equals one of `documents`, or one of their sentences."""
        for document in documents:
            self._excluded_keys.add(make_sentence_key(document.text))
            self._excluded_keys.update(iterate_sentence_keys(self._tokenize_document(document)))

    def select_sentences(
        self,
        texts: Iterable[str | Document],
        sentences: int | None = None,
        max_tokens: int | None = None,
        jobs: int | None = None,
    ) -> list[SelectedSentence]:
        """Return the best sentences of `texts` within both limits. None is no limit."""
        for name, limit in ("sentences", sentences), ("max_tokens", max_tokens):
            if limit is not None and limit < 1:
                raise UsageError(f"`{name}` must be at least 1, got {limit}.")
        pool = CandidatePool(sentences or math.inf, max_tokens or math.inf)
        pending: deque[list[_Part]] = deque()

        def iterate_batches() -> Iterator[list[Document]]:
            for parts in self._group_into_batches(texts):
                pending.append(parts)
                yield [part.text for part in parts]

        estimate = self._estimator.estimate_uncertainty
        with closing(map_on_threads(estimate, iterate_batches(), jobs)) as results:
            for uncertainty in results:
                pool.add_candidates(self._build_candidates(pending.popleft(), uncertainty, pool))
        return pool.rank_sentences()

    def _tokenize_document(self, document: Document) -> Document:
        if self.model is None or document.segmentation is not None:
            return ensure_tokenized(document, self.language)
        return replace(document, segmentation=self.model.tokenize(document.text, self.language))

    def _group_into_batches(self, texts: Iterable[str | Document]) -> Iterator[list[_Part]]:
        has_encoder = self.model is not None and self.model.vector_extractor is not None
        batch_tokens = WINDOW_TOKENS // 2 if has_encoder else DEFAULT_BATCH_TOKENS
        parts: list[_Part] = []
        token_count = 0
        for index, text in enumerate(texts):
            document = self._tokenize_document(to_document(text))
            starts, _, bounds = document.segments
            is_long = starts.size > batch_tokens
            for first_token, part in (
                split_document(document, batch_tokens) if is_long else [(0, document)]
            ):
                first_sentence = int(bounds.searchsorted(first_token)) if first_token else 0
                if starts.size:
                    parts.append(_Part(part, document, index, first_sentence))
                if (token_count := token_count + part.segments.starts.size) >= batch_tokens:
                    yield parts
                    parts, token_count = [], 0
        if parts:
            yield parts

    def _build_candidates(
        self, parts: list[_Part], uncertainty: TokenUncertainty, pool: CandidatePool
    ) -> Iterator[Candidate]:
        """Yield the sentences of a batch that are not excluded and can enter `pool`, best first."""
        batch, spans, values = uncertainty
        bounds, words = batch.sentence_bounds, batch.folded_hashes
        costs = (np.diff(bounds) + SENTENCE_COST_TOKENS)[batch.sentence_ids]
        token_gains = np.where(values >= _MIN_UNCERTAINTY, values / costs, 0)
        pool.add_uncertainties(words, values)
        gains = np.add.reduceat(token_gains * pool.compute_word_factors(words), bounds[:-1])
        # Sentences that differ only in their numbers have the same bigrams.
        masked_words = np.where(mark_numbers(batch)[batch.word_ids], 1, words)
        bigrams = combine_hashes(batch.shift_values(masked_words, -1), masked_words)
        part_bounds = bounds.searchsorted(batch.document_bounds)
        part_ids, span_bounds = get_segment_ids(part_bounds), spans.starts.searchsorted(bounds)
        span_rows = list(zip(*(column.tolist() for column in spans), strict=True))
        for sentence in np.argsort(-gains, kind="stable").tolist():
            if gains[sentence] <= pool.min_gain:
                return
            start, end = bounds[sentence : sentence + 2].tolist()
            entities = None
            if self.model is not None:
                rows = span_rows[span_bounds[sentence] : span_bounds[sentence + 1]]
                entities = [
                    (a - start, b - start, self.model.labels[label], round(score, SCORE_DECIMALS))
                    for a, b, label, score in rows
                ]
            _, document, document_index, first_sentence = parts[part_ids[sentence]]
            sentence_index = first_sentence + sentence - int(part_bounds[part_ids[sentence]])
            selected = SelectedSentence.from_document(
                document, document_index, sentence_index, entities
            )
            if (key := make_sentence_key(selected.sentence.text)) not in self._excluded_keys:
                pairs = zip(token_gains[start:end].tolist(), words[start:end].tolist(), strict=True)
                # A word that occurs twice has the higher of its gains.
                word_gains = {word: gain for gain, word in sorted(pairs) if gain}
                yield Candidate(selected, key, word_gains, frozenset(bigrams[start:end].tolist()))


def make_sentence_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in white space and letter case."""
    return "".join(text.split()).casefold()


def iterate_sentence_keys(document: Document) -> Iterator[str]:
    """Yield the key of each sentence of a tokenised document."""
    starts, ends, bounds = document.segments
    for start, end in zip(starts[bounds[:-1]].tolist(), ends[bounds[1:] - 1].tolist(), strict=True):
        yield make_sentence_key(document.text[start:end])


def check_texts(texts: object) -> None:
    """Raise UsageError unless `texts` is a collection, and not one text or a path."""
    if isinstance(texts, str | os.PathLike | Document):
        raise UsageError("`texts` must be a list or an iterator. For files, pass mbner.read(path).")
    check_is_collection("texts", texts)
