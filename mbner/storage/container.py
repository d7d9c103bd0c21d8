"""The model file: a zip archive of a JSON manifest and NumPy arrays. docs/models.md has the layout.

A file is untrusted input. This module validates the archive and its sizes; each model component
validates its own entries through `mbner.storage.state.StateReader`.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from mbner import limits
from mbner.errors import InputError, ModelError
from mbner.storage.members import narrow_dtype, read_array, write_array, write_compressed
from mbner.storage.state import State, StateReader
from mbner.utils.files import PathLike, write_file_atomically

T = TypeVar("T")

FORMAT_VERSION = 2

_MANIFEST_NAME = "manifest.json"
_MAX_COMPRESSION_RATIOS = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
# The exceptions that zipfile, zlib and json raise for corrupt data.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    OSError,
)


def save_state(state: State, path: PathLike) -> None:
    """Write `state` to the file `path` atomically."""
    with write_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        write_state(state, file)


def load_state(
    path: PathLike,
    from_state: Callable[[StateReader], T],
    migrate: Callable[[StateReader], T] | None = None,
) -> T:
    """Read the file `path`, and return the object that `from_state` builds from its state.

    For a file of an older format, `migrate` builds it instead.

    Raises
    ------
    ModelError
        If the file is missing, not a model, damaged, too large or from a newer release.
    """
    if not Path(path).is_file():
        problem = "a directory, not a model file" if Path(path).is_dir() else "no such model file"
        raise ModelError(f"{path}: {problem}. `mbner train CORPUS -o MODEL` creates one.")
    with Path(path).open("rb") as file:
        return read_state(file, os.fspath(path), from_state, migrate)


def write_state(state: State, file: IO[bytes]) -> None:
    """Write `state` to an open file. Equal states give equal bytes."""
    arrays: dict[tuple[str, ...], np.ndarray] = {}
    json_values = _extract_arrays(state, (), arrays)
    manifest = {
        "format": "mbner",
        "version": FORMAT_VERSION,
        "state": json_values,
        "arrays": list(arrays),
    }
    manifest_json = json.dumps(manifest, separators=(",", ":"), allow_nan=False).encode()
    array_bytes = sum(array.nbytes for array in arrays.values())
    if len(manifest_json) > limits.MAX_MANIFEST_BYTES or array_bytes > limits.MAX_MODEL_BYTES:
        raise InputError(
            f"The model would exceed the limit of {limits.MAX_MODEL_BYTES >> 30} GB of arrays or "
            f"{limits.MAX_MANIFEST_BYTES >> 20} MB of manifest. Use less text or fewer vectors."
        )
    with zipfile.ZipFile(file, "w") as archive:
        write_compressed(archive, _MANIFEST_NAME, manifest_json)
        for index, array in enumerate(arrays.values()):
            write_array(archive, _format_array_name(index), array)


def _format_array_name(index: int) -> str:
    return f"arrays/{index}.npy"


def _extract_arrays(
    state: Mapping[str, Any], key_path: tuple[str, ...], arrays: dict[tuple[str, ...], np.ndarray]
) -> State:
    """Add the arrays of `state` to `arrays` under their key paths, and return its JSON values."""
    json_values = {}
    for key, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[*key_path, key] = narrow_dtype(np.asarray(value, order="C"))
        elif isinstance(value, Mapping):
            json_values[key] = _extract_arrays(value, (*key_path, key), arrays)
        else:
            json_values[key] = value
    return json_values


def read_state(
    file: IO[bytes],
    file_name: str,
    from_state: Callable[[StateReader], T],
    migrate: Callable[[StateReader], T] | None = None,
) -> T:
    """Like `load_state`, for an open file. `file_name` identifies it in error messages."""
    state, version = _read_archive(file, file_name)
    build = from_state if version == FORMAT_VERSION or migrate is None else migrate
    try:
        return build(StateReader(state))
    except ModelError as error:
        raise _make_damaged_error(file_name, str(error)) from None


def _make_damaged_error(file_name: str, cause: str) -> ModelError:
    return ModelError(
        f"{file_name}: this model is damaged: {cause.rstrip('.')}. Copy it again, or retrain it."
    )


def _make_not_a_model_error(file_name: str) -> ModelError:
    return ModelError(
        f"{file_name}: this is not an mbner model. Specify a file written by `mbner train`."
    )


def _read_archive(file: IO[bytes], file_name: str) -> tuple[State, int]:
    first_bytes = file.read(100)
    file_size = file.seek(0, os.SEEK_END)
    try:
        with zipfile.ZipFile(file) as archive:
            if _MANIFEST_NAME not in archive.namelist():
                raise _make_not_a_model_error(file_name)
            _check_declared_sizes(archive, file_size, file_name)
            return _unpack_state(archive, file_name)
    except ModelError:
        raise
    except _CORRUPTION_ERRORS as error:
        if first_bytes.startswith(b"PK") and _MANIFEST_NAME.encode() in first_bytes:
            raise _make_damaged_error(file_name, "the file is truncated or corrupt") from error
        raise _make_not_a_model_error(file_name) from None
    except MemoryError:
        raise ModelError(f"{file_name}: this model does not fit in the available memory.") from None


def _check_declared_sizes(archive: zipfile.ZipFile, file_size: int, file_name: str) -> None:
    """Validate the members' declared sizes, which zipfile never reads beyond."""
    members = archive.infolist()
    manifest_bytes = archive.getinfo(_MANIFEST_NAME).file_size
    array_bytes = sum(member.file_size for member in members if member.filename != _MANIFEST_NAME)
    for part, byte_count, limit in (
        ("manifest", manifest_bytes, limits.MAX_MANIFEST_BYTES),
        ("arrays", array_bytes, limits.MAX_MODEL_BYTES),
    ):
        if byte_count > limit:
            raise ModelError(
                f"{file_name}: the model's {part} would unpack to {byte_count >> 20:,} MB, above "
                f"the limit of {limit >> 20:,} MB. `mbner train` never writes such a file."
            )
    if sum(member.compress_size for member in members) > file_size or any(
        member.file_size > _MAX_COMPRESSION_RATIOS[member.compress_type] * member.compress_size
        for member in members
    ):
        raise ValueError("the archive declares more data than it contains")


def _unpack_state(archive: zipfile.ZipFile, file_name: str) -> tuple[State, int]:
    """Read the manifest and the arrays, and migrate the state to `FORMAT_VERSION`."""
    with archive.open(_MANIFEST_NAME) as stream:
        manifest = json.loads(stream.read(limits.MAX_MANIFEST_BYTES))
    if not isinstance(manifest, dict) or manifest.get("format") != "mbner":
        raise _make_not_a_model_error(file_name)
    version, state, key_paths = manifest["version"], manifest.get("state"), manifest.get("arrays")
    if type(version) is int and version > FORMAT_VERSION:
        raise ModelError(
            f"{file_name}: this model has format {version}, from a newer mbner; this version "
            f"reads formats up to {FORMAT_VERSION}. Upgrade mbner, or retrain the model."
        )
    if type(version) is not int or version < 1:
        raise ValueError("malformed format version")
    if not isinstance(state, dict) or not isinstance(key_paths, list):
        raise ValueError("malformed manifest")
    for index, key_path in enumerate(key_paths):
        _insert_array(state, key_path, read_array(archive, _format_array_name(index)))
    return state, version


def _insert_array(state: State, key_path: Any, array: np.ndarray) -> None:
    """Store `array` in the nested `state` at `key_path`, which is unvalidated JSON."""
    is_string_list = isinstance(key_path, list) and all(isinstance(key, str) for key in key_path)
    if not is_string_list or not key_path:
        raise ValueError("malformed array path")
    for key in key_path[:-1]:
        state = state[key]
        if not isinstance(state, dict):
            raise ValueError("malformed array path")
    state[key_path[-1]] = array
