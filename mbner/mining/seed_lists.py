"""The user's seed lists: a few names of each label, and the phrases that are no names."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from mbner import limits
from mbner.errors import InputError, UsageError
from mbner.mining.seeds import make_name_key
from mbner.resources.gazetteers import Gazetteers, read_name_list
from mbner.utils.arguments import check_is_collection
from mbner.utils.files import PathLike

REJECTED_LABEL = "O"

SeedInput = PathLike | Iterable[PathLike] | Mapping[str, Iterable[str]]

_NAME_PART_KINDS = ("parts", "given", "family")


class SeedLists(NamedTuple):
    """The seeds of each label, sorted by label, and the entries of the list with REJECTED_LABEL."""

    names: dict[str, list[str]]
    rejected: list[str]

    @classmethod
    def read(cls, seeds: SeedInput) -> Self:
        """Read directories of LABEL.txt files, such files, or a mapping from labels to names."""
        if isinstance(seeds, Mapping):
            lists = [_validate_list(label, names) for label, names in seeds.items()]
        else:
            paths = [seeds] if isinstance(seeds, str | os.PathLike) else seeds
            check_is_collection("seeds", paths)
            lists = [item for path in paths for item in iter_labelled_lists(_read_lists(path))]
        seed_lists = cls.from_lists(lists)
        if not seed_lists.names:
            raise InputError(
                "`seeds` contains no names. A seed list is LABEL.txt, one name per line."
            )
        if len(seed_lists.names) > limits.MAX_LABELS:
            raise InputError(
                f"`seeds` has {len(seed_lists.names)} labels. The limit is {limits.MAX_LABELS}."
            )
        return seed_lists

    @classmethod
    def from_lists(cls, lists: Iterable[tuple[str, Iterable[str]]]) -> Self:
        """Merge the (label, names) pairs of `lists`, without duplicates or empty lists."""
        names: dict[str, list[str]] = {}
        for label, lines in lists:
            entries = (" ".join(line.split()) for line in lines)
            names[label] = list(dict.fromkeys([*names.get(label, ()), *filter(None, entries)]))
        rejected = names.pop(REJECTED_LABEL, [])
        return cls({label: names[label] for label in sorted(names) if names[label]}, rejected)

    def with_lists(self, lists: Iterable[tuple[str, Iterable[str]]]) -> Self:
        """Return these lists merged with the (label, names) pairs of `lists`."""
        return self.from_lists([*self.names.items(), (REJECTED_LABEL, self.rejected), *lists])

    def without_names(self, names: Iterable[str]) -> Self:
        """Return these lists without `names`, in any letter case."""
        keys = {make_name_key([name]) for name in names}
        remaining = {
            label: [name for name in entries if make_name_key([name]) not in keys]
            for label, entries in self.names.items()
        }
        return self._replace(names=remaining)

    def to_mapping(self) -> dict[str, list[str]]:
        """Return the mapping from which `read` builds these lists."""
        return {**self.names, REJECTED_LABEL: self.rejected}

    @property
    def all_names(self) -> list[str]:
        """The seeds of all labels."""
        return [name for names in self.names.values() for name in names]


def iter_labelled_lists(lists: Mapping[str, Iterable[str]]) -> Iterable[tuple[str, Iterable[str]]]:
    """Yield the label and the entries of each of the gazetteer `lists` that has whole names."""
    for list_name, names in lists.items():
        label, _, kind = list_name.partition(".")
        if kind.lower() not in _NAME_PART_KINDS:
            yield label, names


def _read_lists(path: PathLike) -> Mapping[str, Iterable[str]]:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(
            f"`seeds` must be paths or a mapping from labels to names, got {path!r:.80}."
        )
    path = Path(path)
    if path.is_dir():
        return Gazetteers.read([path, "none"]).lists
    if path.is_file() and path.suffix.lower() == ".txt":
        return {path.stem: read_name_list(path)}
    raise InputError(
        f"{path} is neither a directory nor a .txt file. `seeds` takes a directory of lists named "
        "LABEL.txt, with one name per line."
    )


def _validate_list(label: object, names: Iterable[str]) -> tuple[str, Iterable[str]]:
    entries = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [None]
    if (
        not isinstance(label, str)
        or not label.strip()
        or not all(isinstance(e, str) for e in entries)
    ):
        raise UsageError(
            f"`seeds` must map each label to a list of strings, got {label!r:.40}: {names!r:.80}."
        )
    return label, list(map(str, entries))
