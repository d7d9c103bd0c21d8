"""The hyperparameters of a model, and their validation."""

import difflib
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from mbner.errors import InputError, UsageError
from mbner.utils.files import PathLike

METRICS = ("learned", "overlap", "mvdm")
FEATURE_METRICS = ("overlap", "mvdm", "numeric", "ignore")
WEIGHTINGS = ("gain_ratio", "information_gain", "chi_squared", "shared_variance", "none")
VOTES = ("majority", "inverse_distance", "inverse_linear", "exponential")
COMBINATIONS = ("stack", "vote")
EMPTY_DOCUMENT_POLICIES = ("auto", "negative", "skip")
MISSING_LABEL_POLICIES = ("auto", "negative", "unknown")

_Choices = Mapping[str, Collection[str]]

_CHOICES = {
    "metric": METRICS,
    "weighting": WEIGHTINGS,
    "votes": VOTES,
    "combine": COMBINATIONS,
    "empty_documents": EMPTY_DOCUMENT_POLICIES,
    "missing_labels": MISSING_LABEL_POLICIES,
}
_RANGES = {
    "k": (int, 1, 1000),
    "mvdm_threshold": (int, 1, 10**9),
    "decay": (float, 0, 1000),
    "seed": (int, 0, 2**31 - 1),
    "members": (int, 1, 10_000),
    "subspace": (int, 8, 10_000),
    "sample": (float, 0.01, 1),
}


@dataclass(frozen=True)
class Settings:
    """How a model is trained. docs/configuration.md describes each field.

    The field names are public, and are the keys in configuration and model files. None stands for
    the default of the system and metric, which `mbner.systems.registry.resolve_settings` fills in.
    """

    system: str = "standard"
    metric: str | None = None
    k: int | None = None
    weighting: str = "gain_ratio"
    votes: str | None = None
    decay: float | None = None
    mvdm_threshold: int = 1
    features: tuple[str, ...] | None = None
    feature_metrics: Mapping[str, str] = field(default_factory=dict)
    feature_weights: Mapping[str, float] = field(default_factory=dict)
    pos: bool | None = None
    stemmer: str | None = None
    generalise: bool = False
    normalise_case: bool = False
    restore_case: bool = True
    members: int = 150
    subspace: int = 50
    sample: float = 0.65
    combine: str = "stack"
    language: str = "en"
    seed: int = 0
    empty_documents: str = "auto"
    missing_labels: str = "auto"

    def to_dict(self) -> dict[str, Any]:
        """Return the settings that have a value, as JSON and TOML values."""
        values = asdict(self)
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value is not None
        }


def resolve_choice(description: str, value: object, choices: Collection[str]) -> str:
    """Return the choice that `value` names, ignoring case and accepting - for _."""
    if value in list(choices):
        return str(value)
    by_key = {choice.lower().replace("-", "_"): choice for choice in choices}
    key = str(value).strip().lower().replace("-", "_")
    if key in by_key:
        return by_key[key]
    similar = difflib.get_close_matches(str(value), choices, 1)
    hint = f" Did you mean {similar[0]!r}?" if similar else ""
    raise UsageError(f"Unknown {description} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def read_settings(config: PathLike | None, systems: Collection[str]) -> dict[str, Any]:
    """Return the validated settings of a TOML file. `systems` are the valid values of "system"."""
    return {} if config is None else _read_config(Path(config), {"system": systems, **_CHOICES})


def validate_options(options: Mapping[str, Any], systems: Collection[str]) -> dict[str, Any]:
    """Return the validated settings among `options`. One that is None counts as not given."""
    return _validate_settings(options, {"system": systems, **_CHOICES})


def _validate_settings(options: Mapping[str, Any], choices: _Choices) -> dict[str, Any]:
    known_names = [setting.name for setting in fields(Settings)]
    values = {resolve_choice("setting", name, known_names): v for name, v in options.items()}
    return {name: _validate_value(name, v, choices) for name, v in values.items() if v is not None}


def _validate_value(name: str, value: Any, choices: _Choices) -> Any:
    if name in choices:
        return resolve_choice(name, value, choices[name])
    if name in _RANGES:
        return _validate_number(f"`{name}`", value, *_RANGES[name])
    if name == "features":
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) for v in value):
            raise UsageError(f"`features` must be a list of feature names, got {value!r}.")
        return tuple(value)
    if name in ("feature_metrics", "feature_weights"):
        if not isinstance(value, Mapping):
            raise UsageError(f"`{name}` must be a table with a value per feature, got {value!r}.")
        return {
            feature: _validate_number(f"The weight of {feature}", entry, float, 0, 1e9)
            if name == "feature_weights"
            else resolve_choice(f"metric for {feature}", entry, FEATURE_METRICS)
            for feature, entry in value.items()
        }
    expected_type = str if name in ("stemmer", "language") else bool
    if not isinstance(value, expected_type):
        expected = "a string" if expected_type is str else "true or false"
        raise UsageError(f"`{name}` must be {expected}, got {value!r}.")
    return value


def _validate_number(
    description: str, value: Any, expected_type: type, minimum: float, maximum: float
) -> Any:
    has_type = hasattr(value, "__index__") or (expected_type is float and isinstance(value, float))
    if isinstance(value, bool) or not has_type or not minimum <= value <= maximum:
        expected = "an integer" if expected_type is int else "a number"
        raise UsageError(
            f"{description} must be {expected} between {minimum} and {maximum}, got {value!r}."
        )
    return expected_type(value)


def _read_config(path: Path, choices: _Choices) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: this is not TOML in UTF-8: {error}.") from None
    values: dict[str, Any] = {}
    for name, value in table.items():
        try:
            values |= _validate_settings({name: value}, choices)
        except UsageError as error:
            raise make_config_error(path, name, str(error)) from None
    return values


def make_config_error(path: PathLike, name: str, message: str) -> InputError:
    """Return an error with `message`, located at the setting `name` of the TOML file `path`."""
    lines = (line.lstrip("[\"' \t") for line in Path(path).read_text("utf-8-sig").split("\n"))
    line_number = next((n for n, line in enumerate(lines, 1) if line.startswith(name)), 1)
    # In a file, the name is a key and not a parameter.
    return InputError(f"{path}:{line_number}: {message}".replace(f"`{name}`", name))


def is_sweep_config(path: PathLike) -> bool:
    """Whether `path` starts with the comment that `mbner.sweep` writes in best.toml."""
    return bool(re.match(r"# F1 [\d.]+ in the sweep\.", Path(path).read_text("utf-8-sig")))
