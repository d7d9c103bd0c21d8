"""The layout of a mined directory, and its contents as one object."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from mbner.data.batch import Batch
from mbner.errors import InputError
from mbner.resources.mined.case_counts import CaseCounts
from mbner.resources.mined.context_counts import ContextLabelCounts
from mbner.resources.mined.names import MinedNames
from mbner.resources.vectors import WordVectors
from mbner.storage.state import State, StateReader
from mbner.text.words import LOWER, Words
from mbner.utils.arrays import BoolArray, Int64Array, concatenate_ranges
from mbner.utils.files import PathLike

FORMAT_NAME = "mbner-mined"
FORMAT_VERSION = 1

MANIFEST_FILE = "mined.json"
NAMES_DIRECTORY = "names"
CAPITALISATION_FILE = "capitalisation.tsv"
BIGRAMS_FILE = "bigrams.tsv"
CONTEXT_COUNTS_FILE = "clues.tsv"
VECTORS_FILE = "vectors.txt"


@dataclass(frozen=True, eq=False)
class MinedData:
    """The data that `mbner.mine` extracted from raw text."""

    names: MinedNames
    case_counts: CaseCounts
    context_counts: ContextLabelCounts
    vectors: WordVectors

    @property
    def labels(self) -> list[str]:
        """The labels of the name lists, sorted."""
        return self.names.labels

    def get_name_flags(self, batch: Batch) -> BoolArray:
        """Return, per token and label, whether the token is part of a mined name."""
        matches, membership = self.names.find_matches(batch)
        match_indices, label_ids = membership.nonzero()
        starts, ends = matches.starts[match_indices], matches.ends[match_indices]
        flags = np.zeros((len(batch), len(self.labels)), np.bool_)
        flags[concatenate_ranges(starts, ends), label_ids.repeat(ends - starts)] = True
        return flags

    def is_mostly_capitalised(self, words: Words) -> BoolArray:
        """Return whether each of `words` is in lower case in under half of its occurrences."""
        counts = self.case_counts.get_total_counts(words.folded_hashes)
        return counts.sum(axis=1) > 2 * counts[:, LOWER]

    def without_documents(self, fingerprints: Int64Array) -> Self:
        """Return a copy without the names that depend only on the documents in `fingerprints`."""
        return replace(self, names=self.names.without_documents(fingerprints))

    def without_text(self, removed: Batch, remaining: Batch) -> Self:
        """Return a copy without the names and spellings that only `removed` can account for."""
        return replace(
            self,
            names=self.names.without_text(removed, remaining),
            case_counts=self.case_counts.without_spellings(removed, remaining),
        )

    @classmethod
    def read(cls, directory: PathLike) -> Self:
        """Read a `directory` written by `mbner.mine`, which the user may have edited since."""
        root = Path(directory)
        manifest = read_manifest(root)
        if manifest is None:
            raise InputError(
                f"{root} is not a mined directory: it has no valid {MANIFEST_FILE}. "
                "Create one with 'mbner mine'."
            )
        if manifest.get("version") != FORMAT_VERSION:
            raise InputError(
                f"{root} has format version {manifest.get('version')!r}, and this release reads "
                f"version {FORMAT_VERSION}. Upgrade mbner, or mine the text again."
            )
        for file_name in (CAPITALISATION_FILE, BIGRAMS_FILE, CONTEXT_COUNTS_FILE, VECTORS_FILE):
            path = root / file_name
            if not path.is_file():
                raise InputError(f"{path} is missing. Restore it, or mine the text again.")
        return cls(
            MinedNames.read(root / NAMES_DIRECTORY),
            CaseCounts.read(root / CAPITALISATION_FILE, root / BIGRAMS_FILE),
            ContextLabelCounts.read(root / CONTEXT_COUNTS_FILE),
            WordVectors.read(root / VECTORS_FILE),
        )

    def to_state(self) -> State:
        """Return the state of each component."""
        return {
            "names": self.names.to_state(),
            "cases": self.case_counts.to_state(),
            "clues": self.context_counts.to_state(),
            "vectors": self.vectors.to_state(),
        }

    @classmethod
    def from_state(cls, reader: StateReader) -> Self:
        """Build the mined data from the stored state of its components."""
        return cls(
            MinedNames.from_state(reader.get_child("names")),
            CaseCounts.from_state(reader.get_child("cases")),
            ContextLabelCounts.from_state(reader.get_child("clues")),
            WordVectors.from_state(reader.get_child("vectors")),
        )


def read_manifest(directory: Path) -> dict[str, Any] | None:
    """Return the manifest of `directory`, or None if it is not a mined directory."""
    try:
        manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    is_valid = isinstance(manifest, dict) and manifest.get("format") == FORMAT_NAME
    return manifest if is_valid else None
