"""The cache of what takes a training run to derive from a model, such as its migration."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from mbner.errors import InputError
from mbner.storage import container
from mbner.storage.state import State, StateReader
from mbner.utils.files import compute_source_digest, get_cache_directory, remove_oldest_files

_MAX_CACHED_FILES = 8


class _Storable(Protocol):
    def to_state(self) -> State: ...


T = TypeVar("T", bound=_Storable)


def load_or_train(key: bytes, train: Callable[[], T], from_state: Callable[[StateReader], T]) -> T:
    """Return the result of `train`, cached under `key` for this version of mbner if possible."""
    directory, digest = _get_directory(), hashlib.sha256(key + compute_source_digest().encode())
    path = directory / f"{digest.hexdigest()[:32]}.mbner"
    with suppress(InputError, OSError):
        return container.load_state(path, from_state)
    result = train()
    with suppress(InputError, OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_oldest_files(directory.glob("*.mbner"), _MAX_CACHED_FILES - 1)
        container.save_state(result.to_state(), path)
    return result


def clear_model_cache() -> None:
    """Delete the cached files, which contain training text or its features."""
    shutil.rmtree(_get_directory(), ignore_errors=True)


def _get_directory() -> Path:
    return get_cache_directory() / "derived"
