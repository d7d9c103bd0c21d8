"""The serialised state of a model component, and a validating reader for it."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from mbner.errors import ModelError
from mbner.utils.arrays import Float32Array, Int64Array, UInt8Array

T = TypeVar("T")

_MAX_ABSOLUTE_WEIGHT = 1000

State = dict[str, Any]
"""Values are numeric arrays, JSON values or nested states. Lists must not contain arrays."""


def pack_text(text: str) -> UInt8Array:
    """Encode a long `text` as a UTF-8 byte array, so that it is stored outside the manifest."""
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


class StateReader:
    """Reads an untrusted state. Each accessor raises ModelError if its entry is invalid."""

    def __init__(self, state: Mapping[str, Any], key_prefix: str = "") -> None:
        self._state, self._key_prefix = state, key_prefix

    def __contains__(self, name: str) -> bool:
        return self._state.get(name) is not None

    def check_entry(self, is_valid: bool | np.bool_, name: str) -> None:
        """Raise ModelError for the entry `name` unless `is_valid`."""
        if not is_valid:
            raise ModelError(f"its entry {self._key_prefix + name!r} is missing or malformed")

    def get_value(self, name: str, expected_type: type[T]) -> T:
        """Return a JSON value whose type is exactly `expected_type`."""
        value: Any = self._state.get(name)
        self.check_entry(type(value) is expected_type, name)
        return value

    def get_child(self, name: str) -> "StateReader":
        """Return a reader for a nested state."""
        return StateReader(self.get_value(name, dict), f"{self._key_prefix}{name}/")

    def get_strings(self, name: str) -> list[str]:
        """Return a list of strings."""
        values = self.get_value(name, list)
        self.check_entry(all(isinstance(value, str) for value in values), name)
        return values

    def get_array(
        self,
        name: str,
        dtype: DTypeLike,
        shape: tuple[int | None, ...] = (None,),
        *,
        below: int | None = None,
    ) -> np.ndarray:
        """Return a finite, C-contiguous array; None in `shape` allows any length.

        With `below`, every value is in ``range(below)``, and so is safe as an index. Integers may
        be stored in a narrower type than `dtype`.
        """
        array = self.get_value(name, np.ndarray)
        are_integers = array.dtype.kind in "iu" and np.dtype(dtype).kind in "iu"
        can_widen = are_integers and np.can_cast(array.dtype, dtype)
        self.check_entry(array.dtype == dtype or can_widen, name)
        self.check_entry(array.ndim == len(shape), name)
        for expected_length, length in zip(shape, array.shape, strict=True):
            self.check_entry(expected_length in (None, length), name)
        if array.dtype.kind == "f":
            self.check_entry(np.isfinite(array).all(), name)
        if below is not None and array.size:
            self.check_entry(array.min() >= 0 and array.max() < below, name)
        return np.require(array, dtype, ("C", "W", "A"))

    def get_weights(self, name: str, shape: tuple[int | None, ...]) -> Float32Array:
        """Return float32 values that are small enough for sums of their products to be finite."""
        weights = self.get_array(name, np.float32, shape)
        magnitude = max(weights.max(initial=0), -weights.min(initial=0))
        self.check_entry(magnitude <= _MAX_ABSOLUTE_WEIGHT, name)
        return weights

    def get_bounds(
        self, name: str, element_count: int, segment_count: int | None = None
    ) -> Int64Array:
        """Return the bounds of a ragged array of `element_count` elements."""
        bounds = self.get_array(
            name, np.int64, (None if segment_count is None else segment_count + 1,)
        )
        self.check_entry(bounds.size > 0 and bounds[0] == 0 and bounds[-1] == element_count, name)
        self.check_entry((bounds[1:] >= bounds[:-1]).all(), name)
        return bounds

    def get_text(self, name: str) -> str:
        """Return a text stored by `pack_text`."""
        try:
            return self.get_array(name, np.uint8).tobytes().decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            raise ModelError(f"its entry {self._key_prefix + name!r} is not valid UTF-8") from None
