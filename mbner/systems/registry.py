"""The registry of systems: everything that depends on a system's name.

The command line imports this module for its help, so implementations are imported on first use.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from mbner.errors import InputWarning, UsageError
from mbner.settings import (
    METRICS,
    Settings,
    is_sweep_config,
    make_config_error,
    read_settings,
    validate_options,
)
from mbner.utils.files import PathLike

if TYPE_CHECKING:
    from mbner.resources.collection import Resources
    from mbner.systems.base import FeatureFactory, System, SystemContext


class SystemSpec(NamedTuple):
    """A system's defaults, and the loaders of its parts.

    Attributes
    ----------
    load_features : callable or None
        None for a system that does not run on a `FeatureSet`.
    uses_iob1 : bool
        Whether the exact learner predicts IOB1 tags one by one, rather than decoding BIOES.
    """

    load_class: Callable[[Settings], "type[System]"]
    load_features: Callable[[], "FeatureFactory"] | None = None
    default_metric: str = "mvdm"
    uses_pos: bool = False
    uses_iob1: bool = False


def _load_memory_system(settings: Settings) -> "type[System]":
    if settings.metric == "learned":
        from mbner.systems.learned import LearnedSystem

        return LearnedSystem
    from mbner.systems.exact import ExactSystem

    return ExactSystem


def _load_ensemble_system(settings: Settings) -> "type[System]":
    from mbner.systems.ensemble import EnsembleSystem

    return EnsembleSystem


def _load_lookup_system(settings: Settings) -> "type[System]":
    from mbner.systems.lookup import LookupSystem

    return LookupSystem


def _load_standard_features() -> "FeatureFactory":
    from mbner.features.standard import StandardFeatures

    return StandardFeatures


def _load_classic_features() -> "FeatureFactory":
    from mbner.features.classic import ClassicFeatures

    return ClassicFeatures


SYSTEMS = {
    "standard": SystemSpec(_load_memory_system, _load_standard_features, default_metric="learned"),
    "classic": SystemSpec(
        _load_memory_system, _load_classic_features, uses_pos=True, uses_iob1=True
    ),
    "ensemble": SystemSpec(_load_ensemble_system, uses_pos=True),
    "lookup": SystemSpec(_load_lookup_system),
}

_METRIC_DEFAULTS: dict[str, dict[str, Any]] = {
    "learned": {"k": 32, "votes": "exponential", "decay": 2.0},
    "mvdm": {"k": 3, "votes": "majority", "decay": 1.0},
    "overlap": {"k": 1, "votes": "majority", "decay": 1.0},
}


_MEMORY_SCOPE = {"standard": METRICS, "classic": METRICS}
_EXACT_SCOPE = dict.fromkeys(_MEMORY_SCOPE, ("overlap", "mvdm"))
_ENSEMBLE_SCOPE = {"ensemble": METRICS}

SETTING_SCOPES: dict[str, Mapping[str, Sequence[str]]] = {
    **dict.fromkeys(("metric", "k", "votes", "decay"), _MEMORY_SCOPE),
    **dict.fromkeys(("weighting", "mvdm_threshold", "feature_weights", "generalise"), _EXACT_SCOPE),
    **dict.fromkeys(("members", "subspace", "sample", "combine"), _ENSEMBLE_SCOPE),
    "feature_metrics": _EXACT_SCOPE,  # The learned metric also takes the value "ignore".
    "features": _MEMORY_SCOPE | _ENSEMBLE_SCOPE,
    "stemmer": {"classic": METRICS},
}
"""The systems, each with its metrics, to which a setting applies. Other settings apply to all."""

_RESOURCE_SCOPES: dict[str, Mapping[str, Sequence[str]]] = {
    "vectors": {"standard": ("learned",), **_ENSEMBLE_SCOPE},
    "encoder": dict.fromkeys(_MEMORY_SCOPE, ("learned",)),
}


def resolve_settings(
    config: PathLike | None = None, default_system: str = "standard", **options: Any
) -> Settings:
    """Validate the settings of a TOML file and of `options`, and fill in the defaults.

    `options` take precedence over the file. An option that is None counts as not given. A setting
    that does not apply is an error, unless it has its default value.
    """
    return resolve_variants(config, [options], default_system)[0]


def resolve_variants(
    config: PathLike | None, variants: Iterable[Mapping[str, Any]], default_system: str = "standard"
) -> list[Settings]:
    """Like `resolve_settings`, with each of `variants` as the options.

    A setting needs to apply to only one variant, and has its default value in the others.
    """
    file_values = {"system": default_system} | read_settings(config, SYSTEMS)
    option_values = [validate_options(variant, SYSTEMS) for variant in variants]
    requested = [fill_default_settings(file_values | values) for values in option_values]
    resets = list(map(_find_inapplicable_settings, requested))
    for name in [name for name in resets[0] if all(name in reset for reset in resets)]:
        message = _describe_scope(name, SETTING_SCOPES[name], requested[0])
        if config is None or name in option_values[0]:
            raise UsageError(f"{message} Omit it.")
        # A sweep records settings that it did not use, and an option may override the system.
        is_valid_in_file = name not in _find_inapplicable_settings(
            fill_default_settings(file_values)
        )
        if not is_valid_in_file and not is_sweep_config(config):
            raise make_config_error(config, name, f"{message} Remove it.")
        warning = make_config_error(config, name, f"{message} It is ignored.")
        warnings.warn(str(warning), InputWarning, stacklevel=3)
    return [replace(settings, **reset) for settings, reset in zip(requested, resets, strict=True)]


def _find_inapplicable_settings(settings: Settings) -> dict[str, Any]:
    """Return the default of each setting that has another value, but does not apply."""
    has_metric = settings.system in SETTING_SCOPES["metric"]
    metric = settings.metric if has_metric else None
    defaults = fill_default_settings({"system": settings.system, "metric": metric})
    if metric == "learned":
        ignored = {k: value for k, value in settings.feature_metrics.items() if value == "ignore"}
        defaults = replace(defaults, feature_metrics=ignored)
    return {
        name: getattr(defaults, name)
        for name, scope in SETTING_SCOPES.items()
        if settings.metric not in scope.get(settings.system, ())
        and getattr(settings, name) != getattr(defaults, name)
    }


def check_resources_apply(variants: Sequence[Settings], **resources: PathLike | None) -> None:
    """Raise UsageError for one of `resources` that is given, but that none of `variants` uses."""
    for name, value in resources.items():
        scope = _RESOURCE_SCOPES[name]
        if value is not None and not any(s.metric in scope.get(s.system, ()) for s in variants):
            raise UsageError(f"{_describe_scope(name, scope, variants[0])} Omit it.")


def _describe_scope(name: str, scope: Mapping[str, Sequence[str]], settings: Settings) -> str:
    if settings.system in scope:
        metrics = " and ".join(scope[settings.system])
        return f"`{name}` does not apply to the metric {settings.metric}, only to {metrics}."
    return f"`{name}` does not apply to the system {settings.system}, only to {', '.join(scope)}."


def fill_default_settings(options: Mapping[str, Any]) -> Settings:
    """Validate `options` and fill in the defaults, accepting settings that do not apply."""
    values = validate_options(options, SYSTEMS)
    spec = SYSTEMS[values.setdefault("system", "standard")]
    metric = values.setdefault("metric", spec.default_metric)
    return Settings(**{"pos": spec.uses_pos, **_METRIC_DEFAULTS[metric], **values})


def load_system_class(settings: Settings) -> "type[System]":
    """Import and return the class that implements `settings`."""
    return SYSTEMS[settings.system].load_class(settings)


def build_system_context(settings: Settings, resources: "Resources") -> "SystemContext":
    """Return what the system of `settings` is trained and loaded with."""
    from mbner.systems.base import SystemContext

    spec = SYSTEMS[settings.system]
    feature_factory = spec.load_features and spec.load_features()
    return SystemContext(settings, resources, feature_factory, spec.uses_iob1)
