"""Locating the files of a pretrained model, on the Hugging Face Hub or in a directory."""

import hashlib
import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

from mbner.errors import InputError, ModelError, UsageError, describe_missing_extra
from mbner.storage.state import State, StateReader
from mbner.text.languages import resolve_language_code
from mbner.utils.files import PathLike, get_cache_directory, write_file_atomically

ENGLISH_ENCODER = "FacebookAI/roberta-base"
MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"

# Weights in any format but safetensors are pickles, and are never downloaded or read.
_WEIGHT_PATTERN = "model*.safetensors"
_FILE_PATTERNS = [
    *(_WEIGHT_PATTERN, "model.safetensors.index.json", "config.json", "tokenizer*.json"),
    *("special_tokens_map.json", "vocab.*", "merges.txt", "*.model"),
]
_DIGEST_PREFIX = "sha256:"


class PretrainedModel(NamedTuple):
    """The identity of a pretrained model, which a model file records in place of its weights.

    Attributes
    ----------
    name : str
        Its name on the Hub, or the last component of its directory's path.
    revision : str
        The Hub's commit hash, or "sha256:" and a digest of the directory's files.
    """

    name: str
    revision: str

    @classmethod
    def resolve(cls, name_or_directory: PathLike) -> Self:
        """Identify a directory or a Hub model, downloading the latter unless it is cached."""
        name, path = os.fspath(name_or_directory), Path(name_or_directory)
        if not path.is_dir():
            return cls(name, _fetch_snapshot(name, None).name)
        _check_files(path, name)
        model = cls(path.resolve().name, _compute_directory_revision(path))
        # The absolute path stays on this machine, so that model files do not disclose it.
        with suppress(OSError), write_file_atomically(model._location_path) as temporary_path:
            temporary_path.write_bytes(os.fsencode(path.resolve()))
        return model

    @property
    def _location_path(self) -> Path:
        return (
            get_cache_directory() / "encoders" / hashlib.sha256(self.revision.encode()).hexdigest()
        )

    def locate_directory(self) -> Path:
        """Return the directory with exactly this revision. $MBNER_ENCODER may name it."""
        if not self.revision.startswith(_DIGEST_PREFIX):
            return _fetch_snapshot(self.name, self.revision)
        paths = [os.environ.get("MBNER_ENCODER"), self.name]
        with suppress(OSError):
            paths.insert(1, os.fsdecode(self._location_path.read_bytes()))
        directories = [Path(path) for path in paths if path and Path(path).is_dir()]
        for directory in directories:
            if _compute_directory_revision(directory) == self.revision:
                return directory
        problem = f"{directories[0]} has another revision" if directories else "it was not found"
        raise ModelError(
            f"This model needs the encoder {self.name!r} at revision {self.revision}, "
            f"but {problem}. "
            "Set MBNER_ENCODER to the directory that it was trained with, or train it again."
        )

    def to_state(self) -> State:
        """Return the name and revision for the model file."""
        return {"name": self.name, "revision": self.revision}

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Read the stored name and revision. Nothing is downloaded."""
        return cls(stored.get_value("name", str), stored.get_value("revision", str))


def resolve_model_name(name: PathLike, language: str) -> PathLike:
    """Return `name`, or for "auto" the default model for `language`."""
    if os.fspath(name).lower() != "auto":
        return name
    return ENGLISH_ENCODER if resolve_language_code(language) == "en" else MULTILINGUAL_ENCODER


def require_encoder_extra(*modules: str) -> None:
    """Raise UsageError unless `modules`, which the `encoder` extra provides, are installed."""
    if not all(map(find_spec, modules)):
        raise UsageError(describe_missing_extra("A pretrained model", "encoder"))


def _fetch_snapshot(name: str, revision: str | None) -> Path:
    """Return the Hub cache's directory of a model. The network is used only if it is absent."""
    require_encoder_extra("huggingface_hub")
    from huggingface_hub import snapshot_download

    def download_files(local_files_only: bool) -> Path:
        directory = snapshot_download(
            name,
            revision=revision,
            allow_patterns=_FILE_PATTERNS,
            local_files_only=local_files_only,
        )
        return _check_files(Path(directory), name)

    with suppress(OSError, ValueError):
        return download_files(local_files_only=True)
    try:
        return download_files(local_files_only=False)
    except InputError:
        raise
    except Exception as error:  # The Hub's client raises those of its HTTP library too.
        description = repr(name) if revision is None else f"{name!r} at revision {revision}"
        raise InputError(
            f"The pretrained model {description} is not a directory, is not cached, and could not "
            f"be downloaded from the Hugging Face Hub ({type(error).__name__}). Check its name and "
            "the network connection."
        ) from None


def _check_files(directory: Path, name: str) -> Path:
    if not (directory / "config.json").is_file():
        raise InputError(f"{name} has no config.json, so it is not a Transformers model.")
    if not any(directory.glob(_WEIGHT_PATTERN)):
        raise InputError(
            f"{name} has no model.safetensors. Other weight formats can execute code, so mbner "
            "does not load them."
        )
    if not any(
        any(directory.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model")
    ):
        raise InputError(f"{name} has no tokenizer.json. Save the tokenizer beside the model.")
    return directory


def _compute_directory_revision(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _FILE_PATTERNS for path in directory.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return _DIGEST_PREFIX + digest.hexdigest()[:40]
