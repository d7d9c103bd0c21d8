"""Name lists, and the occurrences of their entries."""

import copy
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatcher, PhraseMatches
from mbner.errors import InputError, InputWarning, UsageError
from mbner.storage.state import State, StateReader, pack_text
from mbner.text.words import MIXED, TITLE, UNCASED, UPPER, Words
from mbner.utils.arrays import BoolArray, compute_bounds, concatenate_ranges
from mbner.utils.files import PathLike, get_bundled_directory
from mbner.utils.formatting import format_count
from mbner.utils.hashing import combine_hashes

MAX_MATCH_TOKENS = 32
BUNDLED_LABELS = ("LOC", "MISC", "ORG", "PER")

GazetteerPaths = PathLike | Iterable[PathLike] | None

_LICENCE_NAME = re.compile(r"LICEN[CS]E([.-]|$)", re.IGNORECASE)
_IGNORED_NAME = re.compile(r"\.|README([.-]|$)|(Thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_ABSENT = 3  # The case level of an entry that a list does not contain.
_CASE_LEVELS = np.zeros(5, np.uint8)
_CASE_LEVELS[[TITLE, MIXED]] = 1
_CASE_LEVELS[[UPPER, UNCASED]] = 2


class Gazetteers:
    """Named lists of names. A list called "LOC.cities" has the label LOC.

    Matching ignores letter case and white space, so it does not depend on tokenisation unless a
    token boundary falls between two cased letters.

    Attributes
    ----------
    names : list of str
        The names of the lists, sorted.
    entries : ndarray of int64
        The entry of each line of each list, concatenated. Equivalent lines share an entry.
    levels : ndarray of uint8, shape (entries, lists)
        How a list writes an entry: 0 lower case, 1 capitalised, 2 upper case, 3 not at all.
    signatures : ndarray of int64
        Per entry, a hash of its row of `levels`.
    licences : mapping of str to str
        The text of each LICENSE file that came with the lists, by file name.
    """

    def __init__(
        self, lists: Mapping[str, Sequence[str]], licences: Mapping[str, str] | None = None
    ) -> None:
        self.licences = licences or {}
        self.names = sorted(lists)
        self.lists = {name: lists[name] for name in self.names}
        lines = Words.from_strings([line for name in self.names for line in lists[name]])
        self._matcher = PhraseMatcher(lines, max_tokens=MAX_MATCH_TOKENS)
        self.entries = self._matcher.entries
        self.levels = np.full((self._matcher.entry_count, len(self.names)), _ABSENT, np.uint8)
        self.signatures = np.zeros(len(self.levels), np.int64)
        line_levels = np.where(lines.cases == UNCASED, 0, _CASE_LEVELS[lines.cases])
        bounds = compute_bounds([len(lists[name]) for name in self.names])
        for list_index, column in enumerate(self.levels.T):
            rows = slice(bounds[list_index], bounds[list_index + 1])
            np.minimum.at(column, self.entries[rows], line_levels[rows].astype(np.uint8))
            self.signatures = combine_hashes(self.signatures, column.astype(np.int64))

    @classmethod
    def read(cls, paths: GazetteerPaths = None) -> Self:
        """Read the bundled lists and those of each directory, merging lists of the same name.

        The string "none" among `paths` excludes the bundled lists.
        """
        lists: dict[str, list[str]] = {}
        licences: dict[str, str] = {}
        for directory in _resolve_directories(paths):
            list_paths, licence_paths = _list_files(directory)
            for path in list_paths:
                names = read_name_list(path)
                if path.stem in lists:
                    names = list(dict.fromkeys([*lists[path.stem], *names]))
                lists[path.stem] = names
            for name, text in _read_licences(licence_paths).items():
                previous = licences.get(name, "")
                licences[name] = previous if text in previous else f"{previous}\n{text}".lstrip()
        return cls(lists, licences)

    @property
    def labels(self) -> list[str]:
        """The label of each list."""
        return [name.partition(".")[0] for name in self.names]

    @property
    def is_part_list(self) -> BoolArray:
        """Whether each list contains words that occur inside names, rather than whole names."""
        return np.array([name.lower().endswith(".parts") for name in self.names], np.bool_)

    def find_matches(self, batch: Batch) -> PhraseMatches:
        """Find every entry within a sentence, in any letter case. Matches may overlap."""
        return self._matcher.find_matches(batch.words, batch.word_ids, batch.tokens_after)

    def get_list_membership(self, batch: Batch, matches: PhraseMatches) -> BoolArray:
        """Return, per match and list, whether the list contains it in a compatible case.

        "Bath" matches "Bath" and "BATH" but not "bath"; "WHO" does not match "Who".
        """
        token_levels = _CASE_LEVELS[batch.words.cases[batch.word_ids]]
        match_levels = np.maximum(token_levels[matches.starts], token_levels[matches.ends - 1] > 0)
        return self.levels[matches.entries] <= match_levels[:, None]

    def get_token_flags(self, batch: Batch, matches: PhraseMatches | None = None) -> BoolArray:
        """Return, per token and list, whether the token lies in a match of that list."""
        if matches is None:
            matches = self.find_matches(batch)
        match_indices, list_indices = self.get_list_membership(batch, matches).nonzero()
        starts, ends = matches.starts[match_indices], matches.ends[match_indices]
        flags = np.zeros((len(batch), len(self.names)), np.bool_)
        flags[concatenate_ranges(starts, ends), list_indices.repeat(ends - starts)] = True
        return flags

    def to_state(self) -> State:
        """Return the lists for the model file."""
        texts = {str(i): pack_text("\n".join(lines)) for i, lines in enumerate(self.lists.values())}
        licences = {"licences": dict(self.licences)} if self.licences else {}
        return {"names": self.names, "lists": texts, **licences}

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the lists and their index from the stored lines."""
        names, lists = stored.get_strings("names"), stored.get_child("lists")
        licences = stored.get_value("licences", dict) if "licences" in stored else {}
        stored.check_entry(all(isinstance(text, str) for text in licences.values()), "licences")
        lines = {name: lists.get_text(str(i)).splitlines() for i, name in enumerate(names)}
        return cls(lines, licences)

    def with_bundled_licences(self) -> Self:
        """Add the licences of the bundled lists, if a stored model has the lists without them."""
        list_paths, licence_paths = _list_files(get_bundled_directory("gazetteers"))
        if self.licences or not {path.stem for path in list_paths} <= self.lists.keys():
            return self
        gazetteers = copy.copy(self)
        gazetteers.licences = _read_licences(licence_paths)
        return gazetteers


def _resolve_directories(paths: GazetteerPaths) -> list[Path]:
    """Return the directories that `paths` selects, the bundled one first."""
    if paths is None:
        paths = []
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | Mapping)
    items: list[Any] = list(cast(Any, paths)) if is_list else [paths]
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise UsageError(
                f'`gazetteers` must be a directory, "none" or a list of those, got {item!r:.80}.'
            )
    directories = [Path(p) for p in items if not (isinstance(p, str) and p.lower() == "none")]
    is_bundled_included = len(directories) == len(items)
    return [get_bundled_directory("gazetteers")] * is_bundled_included + directories


def _list_files(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the lists and the licences in `directory`, and warn of any other entry."""
    if not directory.is_dir():
        raise InputError(
            f"{directory} is not a directory. Specify a directory of lists, or 'none'."
        )
    paths = [path for path in sorted(directory.iterdir()) if not _IGNORED_NAME.match(path.name)]
    licence_paths = [path for path in paths if _LICENCE_NAME.match(path.name) and path.is_file()]
    paths = [path for path in paths if path not in licence_paths]
    list_paths = [path for path in paths if path.suffix.lower() == ".txt"]
    advice = "A list is LABEL.txt, one name per line."
    if not list_paths:
        raise InputError(f"{directory} contains no lists. {advice}")
    if skipped := [path.name for path in paths if path.suffix.lower() != ".txt"]:
        message = (
            f"{directory}: skipped {format_count(len(skipped), 'file')}, such as {skipped[0]}."
        )
        warnings.warn(f"{message} {advice}", InputWarning, stacklevel=2)
    return list_paths, licence_paths


def _read_licences(paths: Iterable[Path]) -> dict[str, str]:
    return {path.name: path.read_text("utf-8-sig", "replace") for path in paths}


def read_name_list(path: Path) -> list[str]:
    """Return the names in a file: one per line, up to a tab. Lines starting "# " are comments."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: invalid UTF-8. Save the list as UTF-8.") from None
    names = (line.strip().partition("\t")[0].rstrip() for line in lines)
    return [name for name in names if name and not name.startswith("# ") and name != "#"]
