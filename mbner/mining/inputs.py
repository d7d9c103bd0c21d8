"""Reading the inputs of `mine`: the raw text, and the optional labelled corpus."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mbner.data.corpus import Corpus
from mbner.errors import InputError, InputWarning
from mbner.formats import list_sources, read
from mbner.formats.extraction.base import ExtractionError
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize
from mbner.utils.arguments import check_is_collection
from mbner.utils.files import PathLike
from mbner.utils.progress import track_progress

MiningInput = PathLike | Iterable[PathLike | Document]

_CORPUS_READ_OPTIONS = {"encoding", "columns", "label_names"}


def read_labelled_corpus(
    corpus: MiningInput, language: str, read_options: dict[str, Any]
) -> Corpus:
    """Read `corpus`, with those of `read_options` that also apply to labelled text."""
    options = {name: read_options[name] for name in read_options.keys() & _CORPUS_READ_OPTIONS}
    documents: list[Document] = []
    for item in to_iterable("names_from", corpus):
        if isinstance(item, Document):
            documents.append(
                replace(item, segmentation=item.segmentation or tokenize(item.text, language))
            )
        else:
            documents += read(item, language=language, **options)
    return Corpus.from_documents(documents)


class RawTextReader:
    """An iterable of the documents in `raw`, excluding any files in `output_directory`.

    Attributes
    ----------
    document_count : int
        The number of documents yielded so far.
    skipped_errors : list of str
        The error message of each file that was skipped as unreadable or by `skip_broken`.
    """

    def __init__(
        self,
        raw: MiningInput,
        output_directory: Path,
        skip_broken: bool,
        read_options: dict[str, Any],
    ) -> None:
        self.document_count = 0
        self.skipped_errors: list[str] = []
        self._items = to_iterable("raw", raw)
        self._output_directory = output_directory.resolve()
        self._skip_broken = skip_broken
        self._read_options = read_options

    def __iter__(self) -> Iterator[Document]:
        sources: Iterable[PathLike | Document] = self._expand_directories()
        # Expand a sequence eagerly, so that a mistyped path is reported before any file is mined.
        if isinstance(self._items, Sequence):
            sources = list(sources)
        for document in track_progress(self._read_documents(sources), "Reading documents"):
            self.document_count += 1
            yield document

    def _expand_directories(self) -> Iterator[PathLike | Document]:
        for item in self._items:
            if isinstance(item, Document):
                yield item
                continue
            for path in list_sources(item, self._read_options.get("format"), annotations=False):
                if not Path(path).resolve().is_relative_to(self._output_directory):
                    yield path

    def _read_documents(self, sources: Iterable[PathLike | Document]) -> Iterator[Document]:
        for source in sources:
            if isinstance(source, Document):
                yield source
            elif self._skip_broken and (error := self._find_read_error(source)) is not None:
                self._report_skipped_file(error)
            else:
                try:
                    yield from read(source, annotations=False, **self._read_options)
                except ExtractionError as extraction_error:  # It precedes the first document.
                    self._report_skipped_file(str(extraction_error))

    def _report_skipped_file(self, error: str) -> None:
        self.skipped_errors.append(error)
        warnings.warn(f"Skipped a broken file. {error}", InputWarning, stacklevel=1)

    def _find_read_error(self, path: PathLike) -> str | None:
        """Read all of `path` in advance, so that no part of a broken file is counted.

        Return the error message, if any. A pipe cannot be read twice, and is not checked.
        """
        if str(path) == "-" or not Path(path).is_file():
            return None
        options = self._read_options
        try:
            for _ in read(path, annotations=False, notices=lambda notice: None, **options):
                pass
        except (InputError, OSError) as error:
            return str(error)
        return None


def to_iterable(parameter: str, inputs: MiningInput) -> Iterable[PathLike | Document]:
    """Return the paths and documents of `inputs`, which is the value of `parameter`."""
    if isinstance(inputs, str | os.PathLike | Document):
        return [inputs]
    check_is_collection(parameter, inputs)
    return inputs
