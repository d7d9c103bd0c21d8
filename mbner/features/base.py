"""The interface of a feature set, and the selection of features by name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from mbner.data.batch import Batch
from mbner.settings import Settings, resolve_choice
from mbner.utils.arrays import Int64Array


class FeatureSet(Protocol):
    """Symbolic features, constructed from ``(settings, resources, columns)``.

    `columns` are those of "lemma", "pos" and "chunk" that the training corpus has. A feature set
    has no trained state, so a model stores only those three arguments.
    """

    @property
    def names(self) -> Sequence[str]:
        """The names of the selected features."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a batch must have."""

    def compute_symbols(self, batch: Batch) -> Int64Array:
        """Return one hash per token and feature, with shape (tokens, features)."""


def match_feature_names(pattern: str, names: Sequence[str]) -> list[str]:
    """Return the `names` that match a glob such as "pos*". Raise UsageError if none does."""
    matches = [name for name in names if fnmatchcase(name, pattern)]
    return matches or [resolve_choice("feature", pattern, names)]


def select_features(names: Sequence[str], patterns: Sequence[str] | None) -> list[str]:
    """Return the `names` that match any of `patterns`, in their own order. None selects all."""
    if patterns is None:
        return list(names)
    selected = {name for pattern in patterns for name in match_feature_names(pattern, names)}
    return [name for name in names if name in selected]


def select_configured_features(names: Sequence[str], settings: Settings) -> list[str]:
    """Return the `names` that `settings.features` selects.

    The learned metric has no per-feature metrics, so under it the features that
    `settings.feature_metrics` sets to "ignore" are dropped too.
    """
    selected = select_features(names, settings.features)
    if settings.metric != "learned":
        return selected
    metric_by_name = {
        name: metric
        for pattern, metric in settings.feature_metrics.items()
        for name in match_feature_names(pattern, names)
    }
    return [name for name in selected if metric_by_name.get(name) != "ignore"]
