"""Links from the short forms in one document to the full names in the same document."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mbner.text.document import Entity
from mbner.variants.conjunctions import find_whole_name, is_bare_legal_form
from mbner.variants.folding import clean_spelling, fold_text
from mbner.variants.matching import is_contraction, is_short_form, list_acronyms
from mbner.variants.parsing import (
    FEMININE_PREFIX,
    ORGANISATION,
    PERSON,
    ParsedName,
    get_label_kind,
    get_title_gender,
    is_substantial,
    parse_name,
)
from mbner.variants.word_lists import GENDER_BY_GIVEN_NAME

CONFIDENT_SCORE = 0.9
"""The mean score from which a label is accepted, whatever labels the same name has elsewhere."""

DEFINITION, ACRONYM, SHORT_FORM, TITLE = "definition", "acronym", "short form", "title"
CONJUNCTION = "conjunction"

_MAX_CANDIDATES = 50  # A word that is in more names of a document identifies none of them.
_MIN_STEM_CHARACTERS = 4
_OPPOSITE_GENDER = {"m": "f", "f": "m"}
_OPENING_BRACKET = re.compile(r"""[\s,.]*[(\[<（]\s*["“']?""")
_CLOSING_BRACKET = re.compile(r"""["”']?\s*[)\]>）]""")
_MAX_BRACKET_GAP_CHARACTERS = 8
_PRECEDING_WORD = re.compile(r"\b([^\W\d_]+)\.?\s+\Z")
_MAX_TITLE_CHARACTERS = 16


class Variant(NamedTuple):
    """A name as it is written and labelled, with the full name that its document suggests.

    `link` is the kind of evidence: `DEFINITION`, `ACRONYM`, `SHORT_FORM`, `TITLE` or
    `CONJUNCTION`. Without a link, the last three fields are empty.
    """

    text: str
    label: str
    full_text: str = ""
    full_label: str = ""
    link: str = ""


def link_mentions(text: str, entities: Sequence[Entity]) -> list[Variant]:
    """Return the variant of each of `entities`, which are the mentions in `text`, in order."""
    variants = [_make_variant(text, entity) for entity in entities]
    if len(variants) > 1:
        variants = _link_short_forms(text, entities, variants)
    for index, (spelling, label, _, _, link) in enumerate(variants):
        if not link and get_label_kind(label) == ORGANISATION:
            name = parse_name(spelling, ORGANISATION)
            if name.has_legal_form or is_bare_legal_form(name):
                previous = entities[index - 1] if index else None
                if whole_name := find_whole_name(text, entities[index], previous):
                    variants[index] = Variant(spelling, label, whole_name, label, CONJUNCTION)
    return variants


def _link_short_forms(
    text: str, entities: Sequence[Entity], variants: list[Variant]
) -> list[Variant]:
    scores: dict[Variant, list[float]] = defaultdict(list)
    for variant, entity in zip(variants, entities, strict=True):
        scores[variant].append(entity.score)
    names = {v: parse_name(v.full_text or v.text, get_label_kind(v.label)) for v in scores}
    definitions = dict(_find_definitions(text, entities, variants, names))
    finder = _FullNameFinder(names)
    links: dict[Variant, tuple[Variant, str]] = {}
    for variant, name in names.items():
        if name.is_acronym and name.key in definitions:
            links[variant] = definitions[name.key], DEFINITION
        elif name.words:
            is_confident = sum(scores[variant]) >= CONFIDENT_SCORE * len(scores[variant])
            if link := finder.find_link(variant, is_confident):
                links[variant] = link
    linked_variants = dict(_apply_links(links, names))
    return [linked_variants.get(variant, variant) for variant in variants]


def _apply_links(
    links: dict[Variant, tuple[Variant, str]], names: dict[Variant, ParsedName]
) -> Iterator[tuple[Variant, Variant]]:
    """Yield each short form with its linked variant. A full name may have a link of its own."""
    genders = {(names[full].key, names[short].gender) for short, (full, _) in links.items()}
    for short, (full, link) in links.items():
        if (names[full].key, _OPPOSITE_GENDER.get(names[short].gender)) in genders:
            continue  # "Mr Roe" and "Mrs Roe" cannot both be "Kim Roe".
        if full in links and names[links[full][0]].key != names[short].key:
            full = links[full][0]
        full_text = full.full_text if names[full].key.startswith(FEMININE_PREFIX) else ""
        yield short, Variant(short.text, short.label, full_text or full.text, full.label, link)


def _make_variant(text: str, entity: Entity) -> Variant:
    """Link "Smith" to "Mrs Smith" where that title precedes it, since spans exclude titles."""
    spelling, label = clean_spelling(entity.text), entity.label
    if get_label_kind(label) == PERSON:
        search_start = max(entity.start - _MAX_TITLE_CHARACTERS, 0)
        match = _PRECEDING_WORD.search(text, search_start, entity.start)
        if match and get_title_gender(fold_text(match[1])):
            titled_text = f"{match[1]} {spelling}"
            if parse_name(titled_text, PERSON).gender != parse_name(spelling, PERSON).gender:
                return Variant(spelling, label, titled_text, label, TITLE)
    return Variant(spelling, label)


def _find_definitions(
    text: str,
    entities: Sequence[Entity],
    variants: list[Variant],
    names: dict[Variant, ParsedName],
) -> Iterator[tuple[str, Variant]]:
    """Yield the acronym's key and the full name of each "Full Name (FN)" and "FN (Full Name)"."""
    for index, (first, second) in enumerate(pairwise(entities)):
        if (
            second.start - first.end <= _MAX_BRACKET_GAP_CHARACTERS
            and _OPENING_BRACKET.fullmatch(text, first.end, second.start)
            and _CLOSING_BRACKET.match(text, second.end)
        ):
            short, full = sorted(variants[index : index + 2], key=lambda v: len(names[v].key))
            if (
                names[short].is_acronym
                and not names[short].has_legal_form
                and len(names[short].key) + 2 < len(names[full].key)
                and names[full].words
                and names[full].kind != PERSON
                and is_contraction(names[short], " ".join(names[full].words) + fold_text(full.text))
            ):
                yield names[short].key, full


class _FullNameFinder:
    """Finds the one name of a document that a short form can stand for."""

    def __init__(self, names: dict[Variant, ParsedName]) -> None:
        self._names = names
        self._variants_by_key: dict[str, list[Variant]] = defaultdict(list)
        self._variants_by_word: dict[str, list[Variant]] = defaultdict(list)
        self._variants_by_acronym: dict[str, list[Variant]] = defaultdict(list)
        self._complete_keys = {name.key for name in names.values() if name.has_legal_form}
        has_acronym = any(name.is_acronym for name in names.values())
        for variant, name in names.items():
            self._variants_by_key[name.key].append(variant)
            if len(name.words) > 1:
                for word in {*name.words, name.words[0][:3]}:
                    self._variants_by_word[word].append(variant)
                for acronym in list_acronyms(name) if has_acronym and name.kind != PERSON else ():
                    self._variants_by_acronym[acronym].append(variant)

    def find_link(self, short: Variant, is_confident: bool) -> tuple[Variant, str] | None:
        """Return the full name of `short` and the kind of link, if there is exactly one.

        Unless `is_confident`, a name with another label qualifies if none has the same label.
        """
        name = self._names[short]
        if name.key in self._complete_keys:  # "Texaco" is "Texaco Inc", not "Texaco Canada".
            return None
        link, candidates = ACRONYM, self._variants_by_acronym.get(name.key, [])
        if not name.is_acronym or not 0 < len(candidates) <= _MAX_CANDIDATES:
            link, candidates = SHORT_FORM, self._list_longer_names(name)
        if not candidates and name.key.endswith("s") and not name.is_acronym:
            candidates = self._list_uninflected_names(name, short.label)
        if same_label := [candidate for candidate in candidates if candidate.label == short.label]:
            candidates = same_label
        elif is_confident or not candidates:
            return None
        full = self._select_candidate(candidates)
        return None if full is None else (full, link)

    def _list_longer_names(self, name: ParsedName) -> list[Variant]:
        word = next(filter(is_substantial, reversed(name.words)), "")
        candidates = self._variants_by_word.get(word, [])
        if len(candidates) > _MAX_CANDIDATES:
            return []
        return [
            candidate
            for candidate in candidates
            if self._names[candidate].key != name.key
            and is_short_form(name, self._names[candidate])
        ]

    def _list_uninflected_names(self, name: ParsedName, label: str) -> list[Variant]:
        """List the names of which `name` is the genitive or plural, as "Kohls" is of "Kohl"."""
        last_word = name.words[-1][:-1]
        if len(last_word) < _MIN_STEM_CHARACTERS:
            return []
        stem = name._replace(key=name.key[:-1], words=(*name.words[:-1], last_word))
        candidates = self._variants_by_key.get(stem.key, [])[:_MAX_CANDIDATES]
        longer_names = self._list_longer_names(stem) if name.kind == PERSON else []
        if longer_names or last_word in GENDER_BY_GIVEN_NAME:  # "Roberts" is not "Robert Roe".
            candidates = [c for c in longer_names if self._names[c].words[-1] == last_word]
        return [candidate for candidate in candidates if candidate.label == label]

    def _select_candidate(self, candidates: list[Variant]) -> Variant | None:
        """Return the longest candidate if all others are forms of it, and otherwise None."""
        longest = max(candidates, key=lambda variant: len(self._names[variant].key))
        name = self._names[longest]
        others = (self._names[candidate] for candidate in candidates)
        if all(other.key == name.key or is_short_form(other, name) for other in others):
            return longest
        return None
