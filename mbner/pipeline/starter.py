"""The starter model: trained on the bundled corpus at first use, and cached for the user."""

import hashlib
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mbner.errors import InputError
from mbner.pipeline.model import Model
from mbner.pipeline.model_file import load_model
from mbner.pipeline.precompilation import compile_in_background
from mbner.resources.collection import Resources
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document
from mbner.utils.files import (
    compute_source_digest,
    get_bundled_directory,
    get_cache_directory,
    remove_oldest_files,
)

_MAX_CACHED_MODELS = 3  # Several installations may share the cache, each with its own model.


def load_starter_model(on_train: Callable[[], object] | None = None) -> Model:
    """Return the starter model, calling `on_train` first if it is not cached.

    Concurrent processes need no lock: each trains the same model and writes it atomically.
    """
    path = get_cache_path()
    with suppress(InputError, OSError):
        return load_model(path)
    if on_train is not None:
        on_train()
    model = train_starter_model()
    try:
        model.save(path)
    except (InputError, OSError):
        warnings.warn(
            f"The starter model cannot be cached in {path.parent}, so every start trains it. "
            "Set MBNER_CACHE to a writable directory.",
            stacklevel=2,
        )
    remove_oldest_files(path.parent.glob("starter-*.mbner"), _MAX_CACHED_MODELS)
    return model


def load_default_model(on_notice: Callable[[str], object]) -> Model:
    """Return the starter model for a user who specified none, and report that to `on_notice`."""
    on_notice("Using the English starter model. A model trained on your own data is more accurate.")
    return load_starter_model(lambda: on_notice("Building it, which happens once."))


def train_starter_model() -> Model:
    """Train the starter model with the default settings."""
    with compile_in_background():
        return Model.fit(read_starter_corpus(), resolve_settings(), Resources.read())


def read_starter_corpus() -> list[Document]:
    """Read the bundled corpus. Its sources are the files' paths in the repository."""
    from mbner.formats import read

    return [
        replace(document, source=f"corpora/starter/{path.name}")
        for path in _list_corpus_files()
        for document in read(path)
    ]


def get_cache_path() -> Path:
    """Return the model's path, whose name is a digest of the corpus, the lists and the code."""
    digest = hashlib.sha256(compute_source_digest().encode())
    for path in [*_list_corpus_files(), *sorted(get_bundled_directory("gazetteers").glob("*.txt"))]:
        digest.update(os.fsencode(path.name) + hashlib.sha256(path.read_bytes()).digest())
    return get_cache_directory() / f"starter-{digest.hexdigest()[:16]}.mbner"


def _list_corpus_files() -> list[Path]:
    return sorted((get_bundled_directory("corpora") / "starter").glob("[!.]*.ner"))
