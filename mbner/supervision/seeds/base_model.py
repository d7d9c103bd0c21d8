"""The base model, which proposes the boundaries and general labels of an archive's names."""

from collections.abc import Sequence

from mbner.pipeline.model import Model
from mbner.pipeline.starter import read_starter_corpus
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.systems.registry import fill_default_settings
from mbner.text.document import Document
from mbner.text.languages import resolve_language_code

SUFFICIENT_ENTITIES = 1000
"""A corpus with this many entities needs no general examples."""

_ENCODER_DOCUMENT_STEP = 3  # Encoding dominates the time, and an encoder needs fewer examples.


def read_general_documents(
    corpus: Sequence[Document], settings: Settings, resources: Resources
) -> list[Document]:
    """Return the starter corpus, unless the language is not English or `corpus` suffices."""
    entity_count = sum(len(document.entities) for document in corpus)
    is_english = resolve_language_code(settings.language) == "en"
    if not is_english or entity_count >= SUFFICIENT_ENTITIES:
        return []
    return read_starter_corpus()[:: 1 if resources.encoder is None else _ENCODER_DOCUMENT_STEP]


def train_base_model(
    documents: Sequence[Document], settings: Settings, resources: Resources, jobs: int | None
) -> Model | None:
    """Train the standard system on `documents`. Return None if they have no entities."""
    if not any(document.entities for document in documents):
        return None
    base_settings = fill_default_settings({"language": settings.language, "seed": settings.seed})
    return Model.fit(documents, base_settings, resources.with_encoder_caching(), jobs)
