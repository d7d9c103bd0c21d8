"""A memory-based named-entity recogniser."""

from importlib import import_module

# Until the command line has imported this module, Ctrl-C prints a traceback, and `typing` is slow.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mbner.errors import InputError, InputWarning, MbnerError, ModelError, UsageError
    from mbner.evaluation.checks import check
    from mbner.evaluation.evaluate import evaluate
    from mbner.formats import convert, read, write
    from mbner.indexing.builder import index
    from mbner.indexing.entity_index import EntityIndex, names
    from mbner.learners.exact.classifier import MemoryClassifier
    from mbner.mining import mine
    from mbner.pipeline.tagger import Tagger
    from mbner.pipeline.truecaser import Truecaser, truecase
    from mbner.supervision.distillation import distill
    from mbner.supervision.seeds import train_from_seeds
    from mbner.supervision.selection import select
    from mbner.text.document import Document, Entity
    from mbner.tuning.sweep import sweep

# Imported lazily, so that the command line starts without loading numba or scikit-learn.
_EXPORTS_BY_MODULE = {
    "mbner.pipeline.truecaser": ("Truecaser", "truecase"),
    "mbner.text.document": ("Document", "Entity"),
    "mbner.errors": ("InputError", "InputWarning", "MbnerError", "ModelError", "UsageError"),
    "mbner.evaluation.checks": ("check",),
    "mbner.evaluation.evaluate": ("evaluate",),
    "mbner.tuning.sweep": ("sweep",),
    "mbner.formats": ("convert", "read", "write"),
    "mbner.indexing.builder": ("index",),
    "mbner.indexing.entity_index": ("EntityIndex", "names"),
    "mbner.learners.exact.classifier": ("MemoryClassifier",),
    "mbner.mining": ("mine",),
    "mbner.supervision.seeds": ("train_from_seeds",),
    "mbner.supervision.distillation": ("distill",),
    "mbner.supervision.selection": ("select",),
    "mbner.pipeline.tagger": ("Tagger",),
}

__all__ = [
    "Document",
    "Entity",
    "EntityIndex",
    "InputError",
    "InputWarning",
    "MbnerError",
    "MemoryClassifier",
    "ModelError",
    "Tagger",
    "Truecaser",
    "UsageError",
    "check",
    "convert",
    "distill",
    "evaluate",
    "index",
    "mine",
    "names",
    "read",
    "select",
    "sweep",
    "train_from_seeds",
    "truecase",
    "write",
]


def __getattr__(name: str) -> "Any":
    for module, exported_names in _EXPORTS_BY_MODULE.items():
        if name in exported_names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'mbner' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
