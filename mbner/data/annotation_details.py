"""The stored form of what training documents say about the completeness of their annotation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mbner.data.string_arrays import CategoricalLists
from mbner.storage.state import State, StateReader
from mbner.text.document import GOLD, SILVER, Document, RejectedSpan
from mbner.utils.arrays import BoolArray, Int64Array


@dataclass(frozen=True, eq=False)
class AnnotationDetails:
    """The fields `partial`, `provenance`, `weight`, `annotated_labels` and `rejected` as arrays."""

    is_partial: BoolArray
    is_silver: BoolArray
    weights: np.ndarray
    has_annotated_labels: BoolArray
    annotated_labels: CategoricalLists
    rejected_labels: CategoricalLists
    rejected_offsets: Int64Array

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> Self:
        """Pack the fields of `documents`."""
        offsets = [(start, end) for d in documents for start, end, _ in d.rejected]
        return cls(
            np.array([d.partial for d in documents], np.bool_),
            np.array([d.provenance == SILVER for d in documents], np.bool_),
            np.array([d.weight for d in documents], np.float64),
            np.array([d.annotated_labels is not None for d in documents], np.bool_),
            CategoricalLists.from_lists([d.annotated_labels or () for d in documents]),
            CategoricalLists.from_lists([[span[2] for span in d.rejected] for d in documents]),
            np.array(offsets, np.int64).reshape(-1, 2),
        )

    def get_provenance(self, index: int) -> str:
        """Return the provenance of the document at `index`."""
        return SILVER if self.is_silver[index] else GOLD

    def get_fields(self, index: int) -> dict[str, Any]:
        """Return the keyword arguments of `Document` for the document at `index`."""
        offsets = self.rejected_offsets[slice(*self.rejected_labels.bounds[index : index + 2])]
        rejected = zip(offsets.tolist(), self.rejected_labels[index], strict=True)
        has_labels = self.has_annotated_labels[index]
        return {
            "partial": bool(self.is_partial[index]),
            "provenance": self.get_provenance(index),
            "weight": float(self.weights[index]),
            "annotated_labels": tuple(self.annotated_labels[index]) if has_labels else None,
            "rejected": tuple(RejectedSpan(start, end, label) for (start, end), label in rejected),
        }

    def to_state(self) -> State:
        """Return the arrays for the model file."""
        return {
            "partial": self.is_partial,
            "silver": self.is_silver,
            "weights": self.weights,
            "has_annotated_labels": self.has_annotated_labels,
            "annotated_labels": self.annotated_labels.to_state(),
            "rejected_labels": self.rejected_labels.to_state(),
            "rejected_offsets": self.rejected_offsets,
        }

    @classmethod
    def from_state(cls, training: StateReader, document_count: int) -> Self:
        """Build the details from the state of their training set. Format 1 has only defaults."""
        if "details" not in training:
            return cls.from_documents([Document("")] * document_count)
        stored, shape = training.get_child("details"), (document_count,)
        weights = stored.get_array("weights", np.float64, shape)
        stored.check_entry(((weights > 0) & (weights <= 1)).all(), "weights")
        rejected = CategoricalLists.from_state(stored.get_child("rejected_labels"), document_count)
        return cls(
            stored.get_array("partial", np.bool_, shape),
            stored.get_array("silver", np.bool_, shape),
            weights,
            stored.get_array("has_annotated_labels", np.bool_, shape),
            CategoricalLists.from_state(stored.get_child("annotated_labels"), document_count),
            rejected,
            stored.get_array("rejected_offsets", np.int64, (rejected.indices.size, 2), below=2**62),
        )
