"""Reading a model file of any released format."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from mbner.data.corpus import Corpus
from mbner.data.span_constraints import SpanConstraints
from mbner.data.training_set import TrainingSet
from mbner.errors import InputError, ModelError, UsageError
from mbner.pipeline.model import Model, create_corrections, read_stored_settings
from mbner.pipeline.model_cache import load_or_train
from mbner.resources.collection import Resources
from mbner.storage import container
from mbner.storage.state import StateReader
from mbner.utils.files import PathLike


def load_model(path: PathLike) -> Model:
    """Read a model file. Raises `ModelError` if it is foreign, damaged or too new.

    A file of an older format is left as it is. Its conversion is cached for later calls.
    """

    def load_older_format(stored: StateReader) -> Model:
        with Path(path).open("rb") as file:
            key = hashlib.file_digest(file, "sha256").digest()
        return load_or_train(key, partial(_migrate_format_1, stored), Model.from_state)

    return container.load_state(path, Model.from_state, load_older_format)


def _migrate_format_1(stored: StateReader) -> Model:
    """Convert a model of release 0.1.0.

    The features of the standard system and the state of the learned metric have changed, so such
    a model is trained again on its own documents and resources. Other systems keep their state.
    """
    settings = read_stored_settings(stored)
    documents = list(TrainingSet.from_state(stored.get_child("training")))
    try:
        is_learned_classic = settings.system == "classic" and settings.metric == "learned"
        if settings.system == "standard" or is_learned_classic:
            resources = Resources.from_state(stored.get_child("resources"))
            model = Model.fit(documents, settings, resources)
        else:
            model = Model.from_state(stored)
            training = TrainingSet.from_documents([d.without_absolute_paths() for d in documents])
            constraints = SpanConstraints.fit(Corpus.from_documents(documents), model.system.labels)
            model = replace(model, training=training, constraints=constraints)
    except ModelError:
        raise
    except (InputError, UsageError) as error:
        raise ModelError(f"it cannot be trained again: {error}") from None
    corrections = create_corrections(model.system, model.training, model.resources)
    if "corrections" in stored:
        corrections = corrections.with_state(stored.get_child("corrections"), model.training)
    documents = [document.without_absolute_paths() for document in corrections.documents]
    return replace(model, corrections=replace(corrections, entries=()).with_documents(documents))
