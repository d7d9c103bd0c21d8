"""Training a model again from its own data, with corrections merged or sources removed."""

from collections.abc import Collection
from dataclasses import replace

from mbner.errors import UsageError
from mbner.pipeline.model import Model
from mbner.pipeline.streaming import tag_stream
from mbner.text.document import Document


def remove_sources(model: Model, sources: Collection[str], jobs: int | None) -> Model:
    """Return `model` without `sources` and the names mined from them, retrained if necessary."""
    resources, corrections = model.resources, model.corrections
    if resources.mined is not None:
        documents = [*_get_original_documents(model), *corrections.documents]
        resources = resources.without_text(
            [document for document in documents if document.source in sources],
            [document for document in documents if document.source not in sources],
        )
    rules = model.rules.without_sources(sources)
    model = replace(model, rules=rules, corrections=corrections.without_sources(sources))
    is_trained_on = not model.training.sources.keys().isdisjoint(sources)
    if not is_trained_on and resources.mined_string_count == model.resources.mined_string_count:
        return model
    # `retrain_model` tags the corrections with the old system, which has its own resources.
    model = replace(model, resources=resources)
    return retrain_model(model, _get_merged_sources(model), sources, jobs)


def retrain_model(
    model: Model,
    merged_sources: Collection[str],
    removed_sources: Collection[str],
    jobs: int | None,
) -> Model:
    """Train again with the corrections of `merged_sources`, and without `removed_sources`."""
    remaining = [d for d in _get_original_documents(model) if d.source not in removed_sources]
    corrections = model.corrections.without_sources(removed_sources)
    merged = [document for document in corrections.documents if document.source in merged_sources]
    merged = _convert_to_examples(replace(model, corrections=corrections), merged)
    if not any(document.entities for document in remaining + merged):
        raise UsageError(
            "Without that source the model would have no name left to learn from. "
            "Delete the model, or train another."
        )
    retrained = Model.fit(remaining + merged, model.settings, model.resources, jobs)
    corrections = replace(
        retrained.corrections, merged_count=len(merged), entries=corrections.entries
    )
    return replace(retrained, corrections=corrections, rules=model.rules)


def _convert_to_examples(model: Model, corrections: list[Document]) -> list[Document]:
    """Give each complete correction its latest labels. It is annotated for all of the model's."""
    complete = [document for document in corrections if not document.partial]
    labels = tuple(sorted({*model.system.labels, *model.corrections.labels}))
    tagged = (replace(d, annotated_labels=labels) for d in tag_stream(model, complete, jobs=1))
    return [document if document.partial else next(tagged) for document in corrections]


def _get_original_documents(model: Model) -> list[Document]:
    """Return the training documents that are not corrections."""
    return list(model.training)[: len(model.training) - model.corrections.merged_count]


def _get_merged_sources(model: Model) -> set[str]:
    """Return the sources of the corrections that the system was trained on."""
    size = len(model.training)
    return set(map(model.training.get_source, range(size - model.corrections.merged_count, size)))
