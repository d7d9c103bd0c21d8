"""What a review keeps besides its answers, in a hidden file beside the labels file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from mbner.errors import InputError
from mbner.server.review.answer_file import replace_file_durably


def get_state_path(labels_path: Path) -> Path:
    """Return the path of the state that belongs to the labels file at `labels_path`."""
    return labels_path.with_name(f".{labels_path.name}.review")


@dataclass(frozen=True)
class SessionState:
    """The labels in display order, each rename as (old, new), and the skipped sentences' keys."""

    labels: tuple[str, ...] = ()
    renames: tuple[tuple[str, str], ...] = ()
    skipped: frozenset[str] = frozenset()

    def resolve_label(self, label: str) -> str:
        """Return the current name of a label from a model, a seed list or the command line."""
        if label in self.labels:
            return label
        for old_label, new_label in self.renames:
            if label == old_label:
                label = new_label
        return label

    def write_file(self, path: Path) -> None:
        """Replace the file at `path` with this state."""
        replace_file_durably(path, json.dumps(asdict(self), default=sorted).encode())

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read the state at `path`, or return the empty state if there is no such file."""
        if not path.exists():
            return cls()
        try:
            values = json.loads(path.read_bytes())
            renames = tuple((str(old), str(new)) for old, new in values["renames"])
            return cls(tuple(map(str, values["labels"])), renames, frozenset(values["skipped"]))
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{path} is damaged. Delete it: it lists the labels and the skipped sentences, "
                "and has no answers."
            ) from None
