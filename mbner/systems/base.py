"""The interface between a model and its system."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.errors import UsageError
from mbner.features.base import FeatureSet
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Int64Array

FeatureFactory = Callable[[Settings, Resources, Collection[str]], FeatureSet]


@dataclass(frozen=True, eq=False)
class SystemContext:
    """The inputs of a system other than its corpus. `mbner.systems.registry` builds it."""

    settings: Settings
    resources: Resources
    feature_factory: FeatureFactory | None
    uses_iob1: bool

    def build_features(self, columns: Collection[str], *, select_all: bool = False) -> FeatureSet:
        """Return the system's features for a corpus with `columns`.

        `select_all` ignores the selection in `settings.features`.
        """
        if self.feature_factory is None:
            raise UsageError(
                f"The {self.settings.system} system has no symbolic features. "
                "Choose classic or standard."
            )
        settings = replace(self.settings, features=None) if select_all else self.settings
        return self.feature_factory(settings, self.resources, columns)


class Predictor(Protocol):
    """Finds the entities of a batch."""

    def predict(self, batch: Batch) -> Spans:
        """Find the entities, on the calling thread. Several threads may call this at once."""


class System(Predictor, Protocol):
    """A choice of features, learner and decoder."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that the label ids of `predict` index."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `predict` needs. The model predicts those that its input lacks."""

    @classmethod
    def fit(cls, corpus: Corpus, context: SystemContext, jobs: int) -> Self:
        """Train on `corpus`. The result does not depend on `jobs`."""

    def to_state(self) -> State:
        """Return the learned parameters for the model file."""

    @classmethod
    def from_state(cls, stored: StateReader, context: SystemContext) -> Self:
        """Build the system from its stored arrays, validating shapes and index ranges."""


class TokenEvidence(NamedTuple):
    """The evidence for one token's tag.

    Attributes
    ----------
    votes : dict of str to float
        Each tag's share of the vote.
    examples : ndarray of int64
        The distinct training tokens that voted, nearest first, numbered as in the corpus's batch.
        Empty if the candidate filter answered O without a search.
    tags, distances, weights
        Per example: its tag, its distance and its share of the vote.
    features : dict of str to float
        Each feature's contribution to the leading tag.
    """

    votes: dict[str, float]
    examples: Int64Array
    tags: Sequence[str]
    distances: NDArray[np.floating]
    weights: NDArray[np.floating]
    features: dict[str, float]


class MentionEvidence(NamedTuple):
    """The evidence for the label of the mention from `start_token` to `end_token`.

    The mention is no entity if its `score` is too low. `examples` has the start and end token of
    each stored mention that voted, nearest first. The rest is as in `TokenEvidence`.
    """

    start_token: int
    end_token: int
    score: float
    votes: dict[str, float]
    examples: Int64Array
    labels: Sequence[str]
    distances: NDArray[np.floating]
    weights: NDArray[np.floating]


@runtime_checkable
class SupportsExplain(Protocol):
    """A system whose decisions are votes among stored examples."""

    def explain_tokens(self, batch: Batch, tokens: Int64Array) -> list[TokenEvidence]:
        """Return the evidence for `tokens` of `batch`, as `predict` weighs it."""

    def explain_mentions(self, batch: Batch) -> list[MentionEvidence]:
        """Return the votes among stored mentions in `batch`; none if tokens decide the labels."""
