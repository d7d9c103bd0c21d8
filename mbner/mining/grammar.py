"""Per-language word lists that describe how names are joined, delimited and labelled."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mbner.errors import InputError
from mbner.utils.files import PathLike

_BUNDLED_DIRECTORY = Path(__file__).parent / "grammars"

# The keys of a grammar file, and the type of each value.
_ENTRY_TYPES: dict[str, type] = {
    **dict.fromkeys(("conjunctions", "articles", "particles", "links", "closers"), str),
    **dict.fromkeys(("function_words", "never", "titles"), str),
    **dict.fromkeys(("first", "last", "heads"), dict),
    "people": str,
    "capitalised_nouns": bool,
}
_TYPE_DESCRIPTIONS = {
    str: "a string of space-separated words",
    dict: "a table that maps each label to a string of space-separated words",
    bool: "true or false",
}


def normalise_word(word: str) -> str:
    """Return `word` in the form that a grammar stores: lower case, without a final full stop."""
    return word.lower().removesuffix(".")


@dataclass(frozen=True)
class Grammar:
    """The entries of a grammar file, which docs/mining.md describes.

    `_from_entries` maps the file's keys to these fields. The mappings are from word to label.
    """

    conjunctions: frozenset[str]
    articles: frozenset[str]
    particles: frozenset[str]
    prepositions: frozenset[str]
    company_suffixes: frozenset[str]
    function_words: frozenset[str]
    non_names: frozenset[str]
    titles: frozenset[str]
    first_word_labels: Mapping[str, str]
    last_word_labels: Mapping[str, str]
    head_word_labels: Mapping[str, str]
    person_label: str
    has_capitalised_nouns: bool

    @cached_property
    def minor_words(self) -> frozenset[str]:
        """The words that never start a name, and that a headline may leave in lower case."""
        return self.function_words | self.articles | self.conjunctions | self.prepositions

    @classmethod
    def from_language(cls, language_code: str) -> Self:
        """Return the bundled grammar for `language_code`, or an empty grammar if there is none."""
        path = _BUNDLED_DIRECTORY / f"{language_code}.toml"
        return cls.from_file(path) if path.is_file() else cls._from_entries({})

    @classmethod
    def from_file(cls, path: PathLike) -> Self:
        """Read and validate the grammar file at `path`."""
        try:
            entries = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
        _validate_entries(entries, path)
        return cls._from_entries(entries)

    @classmethod
    def _from_entries(cls, entries: Mapping[str, Any]) -> Self:
        def parse_word_set(key: str) -> frozenset[str]:
            return frozenset(map(normalise_word, entries.get(key, "").split()))

        def parse_label_table(key: str) -> dict[str, str]:
            rows = entries.get(key, {}).items()
            return {normalise_word(word): label for label, words in rows for word in words.split()}

        return cls(
            conjunctions=parse_word_set("conjunctions"),
            articles=parse_word_set("articles"),
            particles=parse_word_set("particles"),
            prepositions=parse_word_set("links"),
            company_suffixes=parse_word_set("closers"),
            function_words=parse_word_set("function_words"),
            non_names=parse_word_set("never"),
            titles=parse_word_set("titles"),
            first_word_labels=parse_label_table("first"),
            last_word_labels=parse_label_table("last"),
            head_word_labels=parse_label_table("heads"),
            person_label=entries.get("people", "PER"),
            has_capitalised_nouns=entries.get("capitalised_nouns", False),
        )


def _validate_entries(entries: Mapping[str, object], path: PathLike) -> None:
    """Raise InputError if `entries` has an unknown key or a value of the wrong type."""
    for key, value in entries.items():
        if key not in _ENTRY_TYPES:
            raise InputError(f"{path}: unknown key {key!r}. Choose from {', '.join(_ENTRY_TYPES)}.")
        expected_type = _ENTRY_TYPES[key]
        table_values = value.values() if isinstance(value, dict) else ()
        has_valid_rows = all(isinstance(words, str) for words in table_values)
        if not isinstance(value, expected_type) or not has_valid_rows:
            raise InputError(
                f"{path}: {key!r} must be {_TYPE_DESCRIPTIONS[expected_type]}, got {value!r:.60}. "
                f"See {_BUNDLED_DIRECTORY / 'en.toml'} for an example."
            )
