"""`check`: find the structural faults and the likely annotation errors of a labelled corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

from mbner.data.explanation import SCORE_DECIMALS, Example
from mbner.errors import InputError, UsageError
from mbner.evaluation.folds import select_fold_documents
from mbner.evaluation.gold import DocumentSource
from mbner.evaluation.suspects import Suspect, find_suspects
from mbner.formats import Notice
from mbner.formats.notices import quote_value
from mbner.pipeline.inputs import ensure_tokenized, load_documents
from mbner.pipeline.training import read_resources
from mbner.resources.gazetteers import GazetteerPaths
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document, Entity
from mbner.utils.files import PathLike

_MIN_DUPLICATE_WORDS = 4  # A shorter sentence that recurs with equal labels is not reported.


class Finding(NamedTuple):
    """One fault or likely annotation error, with its location. docs/check.md lists the kinds.

    Only the kinds "suspect" and "unlabelled" have the last four fields. `mention` is the span in
    its sentence, with the annotated label as its tag. `suggested` is the label that wins the vote,
    and `example` its nearest voter. `score`, at most 1, ranks the findings.
    """

    kind: str
    file: str
    line: int
    message: str
    mention: Example | None = None
    suggested: str | None = None
    score: float | None = None
    example: Example | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON representation, as printed by `mbner check --json`."""
        record = {"kind": self.kind, "file": self.file, "line": self.line, "message": self.message}
        if (mention := self.mention) is None:
            return record
        return record | {
            "text": mention.sentence[mention.start : mention.end],
            "label": mention.tag,
            "suggested": self.suggested,
            "score": self.score,
            "sentence": mention.sentence,
            "example": None if self.example is None else self.example.to_dict(),
        }

    def __str__(self) -> str:
        return f"{self.file or '(no file)'}:{self.line}: {self.kind}: {self.message}"


class _LabelledSentence(NamedTuple):
    """A sentence's tokens and its ``(start_token, end_token, label)`` spans, relative to it."""

    tokens: tuple[str, ...]
    spans: tuple[tuple[int, int, str], ...]


def check(
    corpus: DocumentSource,
    *,
    suspects: int = 100,
    gazetteers: GazetteerPaths = None,
    language: str | None = None,
    seed: int | None = None,
    encoder: PathLike | None = None,
    jobs: int | None = None,
    **read_options: Any,
) -> list[Finding]:
    """List a corpus's faults by file and line, then its likely annotation errors by score.

    Parameters
    ----------
    corpus : paths, or iterable of Document
        Malformed tags and spans can be detected only in files.
    suspects : int
        The maximum number of findings of each of the kinds "suspect" and "unlabelled". Finding
        them trains five models; 0 skips the training.
    gazetteers, language, seed, encoder, jobs
        As for `Tagger.train`.
    **read_options
        Options of `mbner.read`.

    Examples
    --------
    >>> first = Document.from_tokens([["Bram", "left"]], [(0, 1, "PER")], source="a")
    >>> second = Document.from_tokens([["Ilse", "came"]], [(0, 1, "Per")], source="b")
    >>> print(*check([first, second]))
    b:1: label-case: the label 'Per' (1 in all) differs only in case from 'PER' (1).
    """
    if suspects < 0:
        raise UsageError(f"`suspects` must be at least 0, got {suspects}.")
    settings = resolve_settings(language=language, seed=seed, restore_case=False)
    notices: list[Notice] = []
    read_options |= {"language": settings.language, "lenient": True, "notices": notices.append}
    documents = [
        ensure_tokenized(document, settings.language)
        for document in load_documents(corpus, **read_options)
    ]
    # A reader compares labels within one file; `_find_label_case_variants` covers all files.
    faults = [Finding(*notice) for notice in notices if notice.kind != "similar-label"]
    labelled = [document for document in documents if document.labelled]
    if not labelled and not faults:
        location = f"{documents[0].format_location()}: " if documents else ""
        raise InputError(
            f"{location}there are no labels to check. Provide a file with tags or spans."
        )
    faults += _find_unlabelled_documents(documents)
    faults += _find_label_case_variants(labelled)
    faults += _find_duplicates(labelled)
    faults.sort(key=lambda finding: (finding.file, finding.line))
    if not suspects:
        return faults
    resources = read_resources([settings], gazetteers, encoder=encoder).with_encoder_caching()
    annotated_documents = select_fold_documents(labelled, settings, resources)
    ranked = find_suspects(annotated_documents, settings, resources, jobs)
    annotated = islice((suspect for suspect in ranked if suspect.entity.label != "O"), suspects)
    unannotated = islice((suspect for suspect in ranked if suspect.entity.label == "O"), suspects)
    return [*faults, *map(_describe_suspect, [*annotated, *unannotated])]


def _find_unlabelled_documents(documents: Sequence[Document]) -> Iterator[Finding]:
    message = "this text has no labels, so training rejects it."
    for document in documents:
        if not document.labelled:
            yield Finding("no-labels", document.source, document.line, message)


def _find_label_case_variants(documents: Sequence[Document]) -> Iterator[Finding]:
    """Report each entity whose label differs only in case from a more frequent label."""
    counts = Counter(entity.label for document in documents for entity in document.entities)
    canonical_labels: dict[str, str] = {}
    for label, _ in counts.most_common():
        canonical_labels.setdefault(label.casefold(), label)
    for document in documents:
        for entity in document.entities:
            label, canonical = entity.label, canonical_labels[entity.label.casefold()]
            if label != canonical:
                message = (
                    f"the label {quote_value(label)} ({counts[label]:,} in all) differs only in "
                    f"case from {quote_value(canonical)} ({counts[canonical]:,})."
                )
                line = document.get_line(entity.start_token)
                yield Finding("label-case", document.source, line, message)


def _find_duplicates(documents: Sequence[Document]) -> Iterator[Finding]:
    """Report duplicate documents and, in the others, duplicate and conflicting sentences."""
    seen_documents: dict[tuple[_LabelledSentence, ...], Document] = {}
    seen_sentences: dict[tuple[str, ...], tuple[_LabelledSentence, Document, int]] = {}
    for document in documents:
        sentences = dict(_iterate_sentences(document))
        key = tuple(sentences.values())
        if key and key in seen_documents:
            message = f"this document repeats the one at {seen_documents[key].format_location()}."
            yield Finding("duplicate-document", document.source, document.line, message)
            continue
        seen_documents[key] = document
        for start_token, sentence in sentences.items():
            tokens = sentence.tokens
            if tokens not in seen_sentences:
                seen_sentences[tokens] = sentence, document, start_token
                continue
            first_sentence, first_document, first_start_token = seen_sentences[tokens]
            if first_sentence != sentence:
                kind, relation = "conflict", "has other labels at"
            elif sum(any(map(str.isalpha, token)) for token in tokens) >= _MIN_DUPLICATE_WORDS:
                kind, relation = "duplicate-sentence", "is also at"
            else:
                continue
            first_location = first_document.format_location(first_start_token)
            message = f"{quote_value(' '.join(tokens))} {relation} {first_location}."
            yield Finding(kind, document.source, document.get_line(start_token), message)


def _iterate_sentences(document: Document) -> Iterator[tuple[int, _LabelledSentence]]:
    """Yield each sentence of `document`, preceded by the index of its first token."""
    tokens, bounds = document.tokens, document.segments.sentences
    entities_by_sentence: defaultdict[int, list[Entity]] = defaultdict(list)
    for entity in document.entities:
        sentence_index = int(bounds.searchsorted(entity.start_token, "right")) - 1
        entities_by_sentence[sentence_index].append(entity)
    for sentence_index, (start, end) in enumerate(pairwise(bounds.tolist())):
        spans = tuple(
            (entity.start_token - start, entity.end_token - start, entity.label)
            for entity in entities_by_sentence[sentence_index]
        )
        yield start, _LabelledSentence(tuple(tokens[start:end]), spans)


def _describe_suspect(suspect: Suspect) -> Finding:
    score, document, entity, suggested_label, vote_share, example = suspect
    mention = Example.from_document(document, entity.start_token, entity.end_token, entity.label)
    annotation = "no name" if entity.label == "O" else entity.label
    suggestion = "no name" if suggested_label == "O" else suggested_label
    return Finding(
        "unlabelled" if entity.label == "O" else "suspect",
        mention.file,
        mention.line,
        f"{quote_value(entity.text)} is marked as {annotation}, but {vote_share:.0%} of the vote "
        f"says {suggestion}.",
        mention,
        suggested_label,
        round(score, SCORE_DECIMALS),
        example,
    )
