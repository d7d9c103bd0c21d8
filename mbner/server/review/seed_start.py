"""Starting from seed names: exact matches at first, and then a sample that the seeds label."""

from collections.abc import Collection
from dataclasses import replace

from mbner.mining.seed_lists import SeedLists
from mbner.pipeline.model import Model
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import Gazetteers
from mbner.server.review.archive import ReviewArchive
from mbner.server.review.session_state import SessionState
from mbner.server.review.trainer import ReviewTrainer
from mbner.supervision.seeds.training import SeedTrainingData, build_training_data
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document

_MAX_SAMPLE_TOKENS = 30_000  # Every retraining includes the sample.


def build_lookup_model(seeds: SeedLists, language: str) -> Model:
    """Return a model that tags the seeds themselves, and takes no time to train."""
    settings = resolve_settings(system="lookup", language=language)
    label, (name, *_) = next(iter(seeds.names.items()))
    example = Document.from_tokens([[name]], [(0, 1, label)])  # Ranking needs a training set.
    return Model.fit([example], settings, Resources(Gazetteers(seeds.names)), jobs=1)


def build_seed_data(
    seeds: SeedLists, archive: ReviewArchive, trainer: ReviewTrainer, state: SessionState
) -> SeedTrainingData:
    """Mine the complete `archive`, and return its silver sample with only the review's labels."""
    corpus = [] if trainer.base_model is None else list(trainer.base_model.training)
    data = build_training_data(
        seeds,
        archive.iter_documents(),
        corpus,
        trainer.settings,
        trainer.resources,
        jobs=1,
        max_tokens=_MAX_SAMPLE_TOKENS,
    )
    sample = [
        d for d in data.documents[len(corpus) :] if not d.source.startswith("corpora/starter")
    ]
    found_labels = {entity.label for document in sample for entity in document.entities}
    labels = [label for label in sorted(found_labels) if state.resolve_label(label) in state.labels]
    return data._replace(documents=[_restrict_labels(document, labels) for document in sample])


def _restrict_labels(document: Document, labels: Collection[str]) -> Document:
    """Make the entities with other labels unknown: a starter model's ORG may be a COMPANY."""
    entities = [entity for entity in document.entities if entity.label in labels]
    return replace(document, entities=entities, annotated_labels=tuple(labels))
