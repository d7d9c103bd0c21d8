"""Training from the user's arguments: the path that the command line and `Tagger.train` share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mbner.pipeline.inputs import DocumentsOrPaths, load_documents
from mbner.pipeline.model import Model
from mbner.pipeline.silver_conflicts import remove_silver_conflicts
from mbner.pipeline.unannotated import select_annotated_documents
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import GazetteerPaths
from mbner.rules import Rules
from mbner.settings import Settings
from mbner.systems.registry import check_resources_apply
from mbner.text.document import SILVER, Document
from mbner.utils.files import PathLike

SILVER_WEIGHT = 0.5

RulePaths = PathLike | Iterable[PathLike]


def read_resources(
    variants: Sequence[Settings],
    gazetteers: GazetteerPaths = None,
    mined: PathLike | None = None,
    vectors: PathLike | None = None,
    encoder: PathLike | None = None,
) -> Resources:
    """Read the resources that `Tagger.train` names. Each must apply to one of the `variants`."""
    check_resources_apply(variants, vectors=vectors, encoder=encoder)
    return Resources.read(gazetteers, mined, vectors, encoder, variants[0].language)


def mark_as_silver(document: Document) -> Document:
    """Return a tagger's output as a training document that gold labels outweigh."""
    return replace(document, provenance=SILVER, weight=min(document.weight, SILVER_WEIGHT))


def train_model(
    corpus: DocumentsOrPaths,
    settings: Settings,
    resources: Resources,
    *,
    silver: DocumentsOrPaths = (),
    rules: RulePaths = (),
    jobs: int | None = None,
    **read_options: Any,
) -> Model:
    """Train on the annotated documents of `corpus` and on `silver`, and add `rules`."""
    parsed_rules = Rules.read(rules)
    documents = load_training_documents(corpus, silver, settings, resources, **read_options)
    return Model.fit(documents, settings, resources, jobs).with_rules(parsed_rules)


def load_training_documents(
    corpus: DocumentsOrPaths,
    silver: DocumentsOrPaths,
    settings: Settings,
    resources: Resources,
    **read_options: Any,
) -> list[Document]:
    """Return the annotated documents of `corpus`, and those of `silver`.

    `read_options` apply to `corpus` only, since `silver` comes from another tool.
    """
    documents = load_documents(corpus, language=settings.language, **read_options)
    documents = select_annotated_documents(documents, settings, resources)
    silver_documents = load_documents(silver, language=settings.language, predicted=True)
    return [*documents, *map(mark_as_silver, remove_silver_conflicts(silver_documents, documents))]
