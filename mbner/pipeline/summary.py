"""The summary of a model that `Tagger.info` returns."""

from collections import Counter
from typing import Any

from mbner.pipeline.model import Model


def summarize_model(model: Model) -> dict[str, Any]:
    """Return the training data, resources and settings of `model` as JSON values."""
    training, resources = model.training, model.resources
    mined_lists = {} if resources.mined is None else resources.mined.names.gazetteers.lists
    return {
        "system": model.settings.system,
        "labels": dict.fromkeys(model.labels, 0)
        | model.corrections.label_counts
        | training.label_counts,
        "documents": len(training),
        "sentences": int(training.is_sentence_start.sum()),
        "tokens": training.is_sentence_start.size,
        "sources": training.sources,
        "silver": _count_silver_documents(model),
        "corrections": model.corrections.sources,
        "rules": model.rules.sources,
        "columns": list(model.system.columns),
        "gazetteers": {name: len(lines) for name, lines in resources.gazetteers.lists.items()},
        "licences": dict(resources.gazetteers.licences),
        "mined": resources.mined is not None,
        "mined_names": {label: len(lines) for label, lines in mined_lists.items()},
        "vectors": 0 if resources.vectors is None else len(resources.vectors.values),
        "encoder": None if resources.encoder is None else resources.encoder.model.to_state(),
        "settings": model.settings.to_dict(),
    }


def _count_silver_documents(model: Model) -> dict[str, int]:
    indices = model.training.details.is_silver.nonzero()[0].tolist()
    return dict(Counter(map(model.training.get_source, indices)))
