"""Reading rules from JSON Lines files, name lists and directories of them."""

import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mbner.errors import InputError, InputWarning
from mbner.formats.files import open_input
from mbner.formats.notices import quote_value
from mbner.formats.options import ReadOptions
from mbner.formats.records.json_scanner import iter_json_records
from mbner.formats.stream import InputStream
from mbner.rules.table import (
    ANY_LABEL,
    EXACT_PHRASE,
    EXPRESSION,
    LISTED_NAME,
    LOWER_CASE_PHRASE,
    TOKEN_PATTERN,
    Rule,
)
from mbner.rules.token_syntax import PatternElement, parse_token_pattern
from mbner.utils.formatting import format_count
from mbner.utils.source_paths import remove_absolute_path

_NO_ENTITY_LABEL = "O"
_EXTENSIONS = (".txt", ".jsonl", ".json")
_RECORD_KEYS = ("label", "pattern", "regex", "never", "id")
_IGNORED_NAME = re.compile(r"\.|(README|LICEN[CS]E)([.-]|$)", re.IGNORECASE)
_ADVICE = "Rules are a .jsonl file of patterns, or LABEL.txt with one name per line."


def list_rule_files(path: Path) -> list[Path]:
    """Return `path`, or the files of rules in that directory, warning of its other entries."""
    if not path.is_dir():
        if path.exists() and path.suffix.lower() not in _EXTENSIONS:
            raise InputError(f"{path}: unknown type of file. {_ADVICE}")
        return [path]
    entries = [entry for entry in sorted(path.iterdir()) if not _IGNORED_NAME.match(entry.name)]
    files = [entry for entry in entries if entry.suffix.lower() in _EXTENSIONS]
    if not files:
        raise InputError(f"{path} contains no rules. {_ADVICE}")
    if skipped := [entry.name for entry in entries if entry.suffix.lower() not in _EXTENSIONS]:
        message = f"{path}: skipped {format_count(len(skipped), 'file')}, such as {skipped[0]}."
        warnings.warn(f"{message} {_ADVICE}", InputWarning, stacklevel=2)
    return files


def read_rule_file(path: Path) -> list[Rule]:
    """Return the rules of one file, which must have at least one."""
    source = remove_absolute_path(str(path))
    with open_input(str(path)) as file:
        stream = InputStream(str(path), file, ReadOptions(), lambda notice: None)
        if path.suffix.lower() == ".txt":
            rules = list(_read_name_list(stream, path.name.partition(".")[0].strip(), source))
        else:
            rules = [
                Rule(*_parse_record(record, f"{path}:{line}"), source, line)
                for line, record in iter_json_records(stream)
            ]
    if not rules:
        raise InputError(f"{path} contains no rules. {_ADVICE}")
    return rules


def _read_name_list(stream: InputStream, label: str, source: str) -> Iterator[Rule]:
    """Read a list in the format of a gazetteer, keeping the line numbers."""
    if not label:
        raise InputError(f"{stream.name}: the file name has no label. {_ADVICE}")
    is_negative = label == _NO_ENTITY_LABEL
    label = ANY_LABEL if is_negative else label
    for line, text in stream.iter_lines():
        name = text.strip().partition("\t")[0].rstrip()
        if name.startswith('{"'):
            raise stream.make_error(line, "expected a name, got JSON. Rename the file to .jsonl.")
        if name and not f"{name} ".startswith("# "):
            yield Rule(LISTED_NAME, name, label, is_negative, source, line)


def _parse_record(record: Any, location: str) -> tuple[int, str, str, bool]:
    """Return the first four fields of a `Rule`."""
    if not isinstance(record, dict) or ("pattern" in record) == ("regex" in record):
        raise InputError(
            f'{location}: expected a rule with either "pattern" or "regex", as in '
            f'{{"label": "SHIP", "pattern": "Grey Petrel"}}, got {quote_value(record)}.'
        )
    for key in record:
        if key not in _RECORD_KEYS:
            raise InputError(
                f"{location}: the key {quote_value(key)} is not supported. Use "
                f"{', '.join(_RECORD_KEYS)}."
            )
    label, is_negative = record.get("label"), record.get("never", False)
    if not isinstance(is_negative, bool):
        raise InputError(
            f'{location}: "never" must be true or false, got {quote_value(is_negative)}.'
        )
    if label == _NO_ENTITY_LABEL or (label is None and is_negative):
        label, is_negative = ANY_LABEL, True
    elif not isinstance(label, str) or not label.strip():
        raise InputError(
            f'{location}: "label" must be a non-empty string, got {quote_value(label)}. '
            'To remove entities, write "never": true.'
        )
    key = "regex" if "regex" in record else "pattern"
    value = record[key]
    if key == "pattern" and not isinstance(value, str):
        phrase = _convert_to_phrase(parse_token_pattern(value, location))
        kind, text = phrase or (TOKEN_PATTERN, json.dumps(value, ensure_ascii=False))
        return kind, text, label, is_negative
    if not isinstance(value, str) or not value.strip():
        raise InputError(
            f'{location}: "{key}" must be a non-blank string, got {quote_value(value)}.'
        )
    return EXPRESSION if key == "regex" else EXACT_PHRASE, value, label, is_negative


def _convert_to_phrase(elements: list[PatternElement]) -> tuple[int, str] | None:
    """Return the kind and text of the phrase that a pattern of fixed words spells, if any.

    A phrase also matches where mbner's tokens differ from spaCy's, as they do at hyphens.
    """
    words, lower_flags = [], set()
    for (conditions, is_negated), is_optional, _ in elements:
        match conditions:
            case [(is_lower, "IN", [word])] if not is_negated and not is_optional:
                words.append(word)
                if word.lower() != word.upper():
                    lower_flags.add(is_lower)
            case _:
                return None
    if len(lower_flags) > 1:
        return None
    return LOWER_CASE_PHRASE if True in lower_flags else EXACT_PHRASE, " ".join(words)
