"""The entity tags in CoNLL-U's MISC column, as treebanks, Stanza and NameTag write them."""

import re
from collections.abc import Mapping, Sequence

from mbner.formats.notices import quote_value
from mbner.formats.rows.tag_columns import PREFIXED_TAG, is_chunk_column
from mbner.formats.stream import InputStream
from mbner.schemes import parse_tag
from mbner.text.document import Document

_ENTITY_KEYS = ("name", "ne", "ner", "namedentity")
_GENERIC_KEYS = ("tag", "entity", "label", "nertag", "ner_tag", "")  # Only with a valid tag.
_FLAG_VALUES = ("Yes", "No")
# NameTag writes the label and id of each entity around a word, outermost first: ORG_1-LOC_2.
_NAMETAG_ENTITY = re.compile(r"(.+?)_(\d+)(?:-|$)")
_NAMETAG_VALUE = re.compile(r"(?![BIESLU]-).*_\d+")
_MAX_NESTING_LEVELS = 10
_MAX_TAG_CHARACTERS = 500
_UNKNOWN_KEY_TAG = re.compile(r"[BS]-[^\W\d_]\w+")
_TEXT_KEYS = ("translit", "ltranslit", "gloss", "lgloss", "correctform", "lemma", "mseg", "mgloss")


class MiscTagParser:
    """Extracts the tags of one file. The file is labelled from its first tag onwards."""

    def __init__(self, stream: InputStream) -> None:
        self._stream = stream
        self._has_reported_omission = False
        rows = [line for line in stream.sample_lines if line[:1].isdecimal()]
        values = {(row.rsplit("\t" if "\t" in row else None, 1))[-1] for row in rows}
        self._is_labelled = any(map(_find_tag, values))

    def parse_tag_columns(
        self, document: Document, misc: Sequence[str], misc_by_range: Mapping[tuple[int, int], str]
    ) -> list[list[str]]:
        """Return one column of tags for each nesting level, or [] if the file has no tags.

        `misc` has a value for each word, and `misc_by_range` for each multiword token.
        """
        tag_by_misc = {value: _find_tag(value) for value in {*misc, *misc_by_range.values()}}
        self._is_labelled = self._is_labelled or any(tag_by_misc.values())
        if not self._is_labelled:
            self._check_other_annotation(document, misc)
            return []
        tags = [tag_by_misc[value] or "O" for value in misc]
        for (start, end), value in misc_by_range.items():
            if (tag := tag_by_misc[value]) and not any(map(tag_by_misc.get, misc[start:end])):
                tags[start:end] = _spread_tag(tag, end - start)
        if any(map(_NAMETAG_VALUE.fullmatch, set(tags))):
            return _convert_nametag_values(tags)
        return [tags]

    def _check_other_annotation(self, document: Document, misc: Sequence[str]) -> None:
        """Reject tags under an unknown key, and report entity annotation that has no tags."""
        for value in dict.fromkeys(misc):
            for item in value.split("|"):
                key, _, tag = item.partition("=")
                is_tag = _UNKNOWN_KEY_TAG.fullmatch(tag) and key.lower() not in _TEXT_KEYS
                if is_tag and not is_chunk_column([tag]):
                    raise self._stream.make_error(
                        document.get_line(misc.index(value)),
                        f"MISC has the tag {quote_value(item)} under an unknown key. If it is an "
                        "entity tag, rename the key to NER.",
                    )
                if key in ("NamedEntity", "Entity") and not self._has_reported_omission:
                    self._has_reported_omission = True
                    message = (
                        f"{quote_value(item)} is a flag or a coreference mention, not an entity "
                        "tag, so the file is read as unlabelled."
                    )
                    line = document.get_line(misc.index(value))
                    self._stream.report_notice("other-annotation", line, message)


def _find_tag(misc: str) -> str | None:
    """Return the entity tag in a MISC value, or None if it has none."""
    for item in misc.split("|"):
        key, _, value = item.rpartition("=")
        key, value = key.lower(), value.strip()[:_MAX_TAG_CHARACTERS]
        if key in _ENTITY_KEYS and value not in _FLAG_VALUES:
            return value or "="  # An empty value is reported as a malformed tag.
        if key in _GENERIC_KEYS and (value == "O" or PREFIXED_TAG.fullmatch(value)):
            return value
    return None


def _spread_tag(tag: str, word_count: int) -> list[str]:
    """Return the tags of the words of a multiword token that has `tag`.

    >>> _spread_tag("S-LOC", 2), _spread_tag("B-ORG", 2)
    (['B-LOC', 'E-LOC'], ['B-ORG', 'I-ORG'])
    """
    prefix, label = parse_tag(tag) or ("O", "")
    if prefix == "O" or word_count == 1:
        return [tag] * word_count
    first, last = "B" if prefix in "BS" else "I", "E" if prefix in "ES" else "I"
    return [f"{letter}-{label}" for letter in (first, *"I" * (word_count - 2), last)]


def _convert_nametag_values(values: Sequence[str]) -> list[list[str]]:
    """Return a column of IOB2 tags for each nesting level of NameTag's `values`."""
    levels = [list(values)]
    previous_entities: list[tuple[str, str]] = []
    for index, value in enumerate(values):
        entities = _NAMETAG_ENTITY.findall(value) if _NAMETAG_VALUE.fullmatch(value) else []
        for level, entity in enumerate(entities[:_MAX_NESTING_LEVELS]):
            if level == len(levels):
                levels.append(["O"] * len(values))
            prefix = "I" if previous_entities[level : level + 1] == [entity] else "B"
            levels[level][index] = f"{prefix}-{entity[0]}"
        previous_entities = entities
    return levels
