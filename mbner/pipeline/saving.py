"""Writing a model without losing the corrections and rules of the model that it replaces."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from mbner.errors import InputError, InputWarning, UsageError
from mbner.pipeline.model import Model
from mbner.pipeline.model_file import load_model
from mbner.rules import Rules
from mbner.storage.outputs import check_model_output, read_model_manifest
from mbner.text.document import Document
from mbner.utils.files import PathLike
from mbner.utils.formatting import format_count
from mbner.utils.locking import lock_file


def save_model(
    model: Model,
    path: PathLike,
    forgotten_sources: Collection[str] = (),
    on_wait: Callable[[], object] | None = None,
) -> None:
    """Write `model` to `path` under its edit lock, keeping the old model's corrections and rules.

    Those of `forgotten_sources` are not added. `on_wait` is that of `lock_file`.

    Raises
    ------
    UsageError
        If `path` is a file other than a model, or has corrections that cannot be kept.
    """
    if not Path(path).is_file():
        model.save(path)
        return
    with lock_file(path, on_wait):
        check_model_output(path)
        try:
            previous = _load_if_edited(Path(path))
            kept = _find_missing_corrections(model, previous, forgotten_sources)
            if kept:
                # The new model's own corrections come last, so that they take precedence.
                model = model.with_corrections([*kept, *model.corrections.documents])
            rules = previous.rules if previous else Rules()
            rules = rules.without_sources({*forgotten_sources, *model.rules.sources})
            if rules:
                model = replace(model, rules=rules).with_rules(model.rules)
        except InputError as error:
            raise UsageError(
                f"{path} has corrections that cannot be kept, so it is not replaced. Write to "
                f"another file, or delete it first. The cause: {error}"
            ) from None
        model.save(path)
    if rules:
        warnings.warn(
            f"Kept the rules of the previous {path}, from {', '.join(rules.sources)}. "
            "`mbner forget` removes rules.",
            InputWarning,
            stacklevel=3,
        )
    if kept:
        sentence_count = sum(document.segments.sentences.size - 1 for document in kept)
        sources = list(dict.fromkeys(document.source for document in kept))
        warnings.warn(
            f"Kept {format_count(sentence_count, 'corrected sentence')} of the previous {path}, "
            f"from {', '.join(sources[:3])}{' and others' * (len(sources) > 3)}. "
            "`mbner forget` removes corrections.",
            InputWarning,
            stacklevel=3,
        )


def _load_if_edited(path: Path) -> Model | None:
    """Return the model at `path` if it has corrections or rules."""
    state = (read_model_manifest(path) or {}).get("state")
    is_edited = isinstance(state, dict) and (state.get("corrections") or state.get("rules"))
    return load_model(path) if is_edited else None


def _find_missing_corrections(
    model: Model, previous: Model | None, forgotten_sources: Collection[str]
) -> list[Document]:
    """Return the corrections of `previous` that `model` has neither learnt nor forgotten."""
    if previous is None:
        return []
    known = {(d.source, d.text) for d in model.corrections.documents}
    return [
        document.without_absolute_paths()
        for document in previous.corrections.documents
        if document.source not in forgotten_sources
        and (document.source, document.text) not in known
    ]
