"""Mined name lists, which record the labelled documents that each name depends on."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

import numpy as np

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatches
from mbner.errors import InputError
from mbner.resources.gazetteers import Gazetteers
from mbner.resources.mined.tables import parse_count, read_rows, write_rows
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import BoolArray, Int64Array, compute_bounds, get_segment_ids
from mbner.utils.hashing import combine_hashes

_HEADER = ("name", "support", "example", "depends on")


class MinedName(NamedTuple):
    """One line of a mined name list.

    `support` counts the name's occurrences in conjunctions or, for an expanded seed list, anywhere.
    `sources` holds the fingerprints of the labelled documents from which it was derived, any one of
    which is sufficient. It is empty for a name that does not depend on a labelled corpus.
    """

    text: str
    support: int = 1
    example: str = ""
    sources: tuple[int, ...] = ()


class MinedNames:
    """One name list per label.

    Line i, counted over all lists, has ``sources[source_bounds[i]:source_bounds[i + 1]]``, and
    ``supports[i]`` occurrences in the raw text's conjunctions. A stored model may lack `supports`.
    """

    def __init__(
        self,
        gazetteers: Gazetteers,
        sources: Int64Array,
        source_bounds: Int64Array,
        supports: Int64Array | None,
    ) -> None:
        self.gazetteers = gazetteers
        self.sources = sources
        self.source_bounds = source_bounds
        self.supports = supports

    @classmethod
    def from_lists(cls, names_by_label: Mapping[str, Sequence[MinedName]]) -> Self:
        """Build the lists from `names_by_label`. Example sentences are left out."""
        texts = {label: [name.text for name in names] for label, names in names_by_label.items()}
        all_names = [name for label in sorted(names_by_label) for name in names_by_label[label]]
        return cls(
            Gazetteers(texts),
            np.array([source for name in all_names for source in name.sources], np.int64),
            compute_bounds([len(name.sources) for name in all_names]),
            np.array([name.support for name in all_names], np.int64),
        )

    @property
    def labels(self) -> list[str]:
        """The labels, sorted."""
        return self.gazetteers.names

    def find_matches(self, batch: Batch) -> tuple[PhraseMatches, BoolArray]:
        """Return the matches in `batch` and, per match and label, whether that list contains it.

        In training, a name is ignored in the document that is its only source.
        """
        matches = self.gazetteers.find_matches(batch)
        membership = self.gazetteers.get_list_membership(batch, matches)
        if batch.fingerprints is not None and self.sources.size:
            match_indices, label_ids = membership.nonzero()
            name_ids = matches.entries[match_indices] * len(self.labels) + label_ids
            starts = matches.starts[match_indices]
            document_ids = batch.document_bounds.searchsorted(starts, "right") - 1
            keys = combine_hashes(name_ids, batch.fingerprints[document_ids])
            membership[match_indices, label_ids] = ~np.isin(keys, self._hash_single_sources())
        return matches, membership

    def _hash_single_sources(self) -> Int64Array:
        """Hash (name id, source) for each name with exactly one source.

        A name id combines a gazetteer entry and a label, so several lines may share it.
        """
        list_sizes = [len(lines) for lines in self.gazetteers.lists.values()]
        label_ids = get_segment_ids(compute_bounds(list_sizes))
        name_ids = self.gazetteers.entries * len(list_sizes) + label_ids
        pairs = np.column_stack([name_ids[get_segment_ids(self.source_bounds)], self.sources])
        pairs = np.unique(pairs, axis=0)
        _, first_indices, counts = np.unique(pairs[:, 0], return_index=True, return_counts=True)
        pairs = pairs[first_indices[counts == 1]]
        independent_name_ids = name_ids[np.diff(self.source_bounds) == 0]
        pairs = pairs[~np.isin(pairs[:, 0], independent_name_ids)]
        return combine_hashes(pairs[:, 0].copy(), pairs[:, 1].copy())

    def without_documents(self, fingerprints: Int64Array) -> Self:
        """Return a copy without the sources in `fingerprints` and the names that have no other."""
        if not self.sources.size:
            return self
        keep_source = ~np.isin(self.sources, fingerprints)
        line_ids = get_segment_ids(self.source_bounds)[keep_source]
        source_counts = np.bincount(line_ids, minlength=self.source_bounds.size - 1)
        keep_line = (source_counts > 0) | (np.diff(self.source_bounds) == 0)
        return self._select_lines(keep_line, keep_source, self.supports)

    def without_text(self, removed: Batch, remaining: Batch) -> Self:
        """Return a copy without the names that may have been mined from `removed` alone.

        Such a name occurs in `removed` at least as often as its support, and not in `remaining`.
        The other names lose those occurrences from their support.
        """
        removed_counts, remaining_counts = self._count_occurrences(removed, remaining)
        supports = None if self.supports is None else self.supports - removed_counts
        keep_line = (removed_counts == 0) | (remaining_counts > 0)
        if supports is not None:
            keep_line |= supports > 0
        return self._select_lines(keep_line, np.ones(self.sources.size, np.bool_), supports)

    def _count_occurrences(self, *batches: Batch) -> list[Int64Array]:
        """Return how often each batch has each line's name, with or without a final full stop."""
        stems = [n.removesuffix(".") for names in self.gazetteers.lists.values() for n in names]
        variants = Gazetteers({"": [*stems, *(f"{stem}." for stem in stems)]})
        line_counts = []
        for batch in batches:
            matches = variants.find_matches(batch)
            matches = matches.select(variants.get_list_membership(batch, matches)[:, 0])
            # Where the full stop is a token of its own, both variants match at one start.
            stem_entries, stop_entries = variants.entries.reshape(2, -1)
            canonical_entries = np.arange(len(variants.levels))
            canonical_entries[stop_entries] = stem_entries
            keys = np.unique(canonical_entries[matches.entries] * len(batch) + matches.starts)
            counts = np.bincount(keys // max(len(batch), 1), minlength=canonical_entries.size)
            line_counts.append(counts[stem_entries])
        return line_counts

    def _select_lines(
        self, keep_line: BoolArray, keep_source: BoolArray, supports: Int64Array | None
    ) -> Self:
        """Return the lines in `keep_line`, with their sources in `keep_source` and `supports`."""
        keep_line_iterator = iter(keep_line.tolist())
        lists = {
            label: [line for line in lines if next(keep_line_iterator)]
            for label, lines in self.gazetteers.lists.items()
        }
        line_ids = get_segment_ids(self.source_bounds)
        keep_source = keep_source & keep_line[line_ids]
        source_counts = np.bincount(line_ids[keep_source], minlength=keep_line.size)
        return type(self)(
            Gazetteers(lists),
            self.sources[keep_source],
            compute_bounds(source_counts[keep_line]),
            None if supports is None else supports[keep_line],
        )

    @classmethod
    def read(cls, directory: Path) -> Self:
        """Read the LABEL.txt files in `directory`. Only the name field of a line is required."""
        paths = sorted(directory.iterdir()) if directory.is_dir() else []
        return cls.from_lists(
            {
                unquote(path.stem): list(_read_names(path))
                for path in paths
                if path.suffix.lower() == ".txt" and not path.name.startswith(".")
            }
        )

    def to_state(self) -> State:
        """Return the lists and arrays to store in a model file."""
        return {
            "lists": self.gazetteers.to_state(),
            "sources": self.sources,
            "bounds": self.source_bounds,
            **({} if self.supports is None else {"supports": self.supports}),
        }

    @classmethod
    def from_state(cls, reader: StateReader) -> Self:
        """Build the lists from their stored state, validating the source bounds."""
        gazetteers = Gazetteers.from_state(reader.get_child("lists"))
        sources = reader.get_array("sources", np.int64)
        source_bounds = reader.get_bounds("bounds", sources.size, gazetteers.entries.size)
        supports = None
        if "supports" in reader:
            supports = reader.get_array("supports", np.int64, gazetteers.entries.shape)
        return cls(gazetteers, sources, source_bounds, supports)


def _read_names(path: Path) -> Iterable[MinedName]:
    for line_number, fields in read_rows(path):
        text, support_field, example, sources_field = [*fields, "", "", ""][:4]
        try:
            sources = _parse_fingerprints(sources_field) if sources_field else ()
        except ValueError:
            raise InputError(
                f"{path}:{line_number}: {sources_field[:40]!r} in the fourth field is not a list "
                "of document fingerprints. Restore the field, or delete the line."
            ) from None
        support = parse_count(support_field or "1", path, line_number)
        yield MinedName(" ".join(text.split()), support, example, sources)


def write_names(
    directory: Path,
    names_by_label: Mapping[str, Sequence[MinedName]],
    suggestions: Mapping[str, Sequence[MinedName]],
) -> None:
    """Create `directory`, with one LABEL.txt file per label. `suggestions` are commented out."""
    directory.mkdir()
    for label, names in names_by_label.items():
        rows: list[Sequence[object]] = [
            (name.text, name.support, name.example, _format_fingerprints(name.sources))
            for name in names
        ]
        if suggestions.get(label):
            rows.append(["# Less probable names follow. To accept one, remove its # sign."])
            rows += [(f"# {name.text}", name.support, name.example) for name in suggestions[label]]
        write_rows(directory / f"{_escape_label(label)}.txt", _HEADER, rows)


def _parse_fingerprints(field: str) -> tuple[int, ...]:
    return tuple(np.frombuffer(bytes.fromhex(field), ">i8").tolist())


def _format_fingerprints(fingerprints: Sequence[int]) -> str:
    """Return `fingerprints` as space-separated groups of 16 hexadecimal digits."""
    return np.array(fingerprints, ">i8").tobytes().hex(" ", 8)


def _escape_label(label: str) -> str:
    """Percent-encode `label` for a file name, since it may contain a slash or start with a dot."""
    parts = (character if character.isalnum() else quote(character, safe="") for character in label)
    return "".join(parts).replace(".", "%2E")
