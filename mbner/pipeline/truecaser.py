"""Case restoration as a tool of its own: text in, text out."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.casing import sentence_styles
from mbner.casing.inputs import TAG_COLUMNS
from mbner.casing.model import LARGE_BUDGET
from mbner.casing.restorer import CaseRestorer
from mbner.casing.spelling import recase_word
from mbner.data.batch import DEFAULT_BATCH_TOKENS, Batch, split_document
from mbner.data.corpus import assign_groups
from mbner.errors import InputError, UsageError
from mbner.pipeline.inputs import ensure_tokenized, load_documents, to_document
from mbner.pipeline.tagger import Tagger
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import GazetteerPaths
from mbner.text.document import Document
from mbner.utils.arguments import check_is_collection
from mbner.utils.files import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Truecaser:
    """Restores the letter case of text. Create one with `train` or `from_model`.

    Examples
    --------
    >>> truecaser = Truecaser.train(["We met Ilse McKay in Orrin. They saw the rain."])
    >>> truecaser.truecase("THEY MET ILSE MCKAY.")
    'They met Ilse McKay.'
    """

    restorer: CaseRestorer
    language: str = "en"

    @classmethod
    def train(
        cls,
        texts: Iterable[str | Document] = (),
        *,
        mined: PathLike | None = None,
        gazetteers: GazetteerPaths = None,
        language: str = "en",
        seed: int = 0,
    ) -> Self:
        """Learn from well-cased text, which needs no labels.

        Parameters
        ----------
        texts : iterable of str or Document
            Held in memory. POS and chunk tags are used if every document has them.
        mined : path, optional
            A directory that `mbner.mine` wrote: the way to learn from a large archive.
        gazetteers : path or list of paths, optional
            As for `Tagger.train`.
        """
        inputs = [texts] if isinstance(texts, str | Document) else texts
        check_is_collection("texts", inputs)
        documents = [ensure_tokenized(to_document(text), language) for text in inputs]
        documents = [document for document in documents if document.segments.starts.size]
        # Mined counts can decide alone, but a batch cannot be empty.
        batch = Batch.from_documents(documents or [Document.from_tokens([["."]])], TAG_COLUMNS)
        if mined is None and sentence_styles.PROSE not in sentence_styles.classify_sentences(batch):
            raise InputError(
                "There is no text with both capitals and lower case to learn from. "
                "Provide well-cased text, or a mined directory."
            )
        groups = assign_groups(batch)
        resources = Resources.read(gazetteers, mined)
        return cls(CaseRestorer.train(batch, groups, resources, LARGE_BUDGET, seed), language)

    @classmethod
    def from_model(cls, model: Tagger | PathLike, language: str | None = None) -> Self:
        """Use what a tagger, or a model file, has learnt about case, by default in its language."""
        tagger = model if isinstance(model, Tagger) else Tagger.load(model)
        if tagger.model.casing.restorer is None:
            raise UsageError(
                "This model has no case model: its corpus has none, or it was trained "
                "with `restore_case=False`. Use another model, or learn from well-cased text."
            )
        return cls(tagger.model.casing.restorer, language or tagger.settings.language)

    def truecase(self, text: str | Document, *, normalise: bool = False) -> str:
        """Return the text with case restored in the sentences that lack it.

        Those are headlines, and sentences in capitals or in lower case. Only the case of letters
        changes, so offsets into the text stay valid.

        Parameters
        ----------
        normalise : bool
            Also remove capitals that only mark the start of a sentence or a quotation.
        """
        document = ensure_tokenized(to_document(text), self.language)
        starts, ends, _ = document.segments
        if not starts.size:
            return document.text
        chunks, offset = [], 0
        for first_token, part in split_document(document, DEFAULT_BATCH_TOKENS):
            original = Batch.from_documents([part], TAG_COLUMNS)
            restored = self.restorer.restore_case(original, normalise=normalise)
            changed = np.flatnonzero(
                original.words.hashes[original.word_ids] != restored.words.hashes[restored.word_ids]
            )
            rows = np.stack(
                [
                    starts[first_token + changed],
                    ends[first_token + changed],
                    restored.word_ids[changed],
                ],
                1,
            )
            words: list[str] = []
            for start, end, word in rows.tolist():
                spelling = restored.words.strings[word]
                if len(spelling) != end - start:  # The text has its accents as separate marks.
                    case, template = (
                        int(restored.words.cases[word]),
                        unicodedata.normalize("NFD", spelling),
                    )
                    spelling = recase_word(document.text[start:end], case, template)
                words += document.text[offset:start], spelling
                offset = end
            chunks.append("".join(words))
        return "".join([*chunks, document.text[offset:]])


def truecase(
    text: str | Document,
    model: Tagger | PathLike | None = None,
    *,
    corpus: Iterable[Document] | PathLike | None = None,
    mined: PathLike | None = None,
    normalise: bool = False,
    language: str = "en",
) -> str:
    """Return a text with its letter case restored. For many texts, keep one `Truecaser`.

    Parameters
    ----------
    model : Tagger or path, optional
        Use what this model knows about case. The default is the starter model.
    corpus : iterable of Document, or path, optional
        In place of a model, well-cased text to learn from.
    mined : path, optional
        In place of a model, a directory that `mbner.mine` wrote. Best used with a corpus.
    normalise : bool
        As in `Truecaser.truecase`.
    language : str
        Of the corpus and the text. A model knows its own.
    """
    if corpus is None and mined is None:
        truecaser = Truecaser.from_model(Tagger.starter() if model is None else model)
        return truecaser.truecase(text, normalise=normalise)
    if model is not None:
        raise UsageError("Specify either `model`, or `corpus` and `mined`, not both.")
    texts = [] if corpus is None else load_documents(corpus, annotations=False)
    truecaser = Truecaser.train(texts, mined=mined, language=language)
    return truecaser.truecase(text, normalise=normalise)
