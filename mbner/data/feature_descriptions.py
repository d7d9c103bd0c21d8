"""Readable descriptions of feature names, for explanations."""

import re

_ATOM_DESCRIPTIONS = {
    "word": "word",
    "lower": "word",
    "cap": "capital",
    "pos": "POS tag",
    "start": "sentence start",
    "pattern": "shape of the sentence",
    "run": "whole phrase",
    "first": "phrase's first word",
    "last": "phrase's last word",
    "before": "word before the phrase",
    "before2": "word before that",
    "after": "word after the phrase",
    "after2": "word after that",
    "usage": "case elsewhere in the text",
    "longer_first": "first word of a longer mention",
    "longer_last": "last word of a longer mention",
    "opener": "text's first word",
    "listed": "entry in the name lists",
    "member": "word in the name lists",
    "mined": "entry in the mined names",
    "ratio": "case in raw text",
    "vector": "word vector",
    "grams3": "letter triples",
    "grams5": "runs of five letters",
    "encoder": "meaning in context",
    "gate": "likelihood of being a name",
    "guess": "first guess",
}
_NUMBERED_ATOM_FORMATS = {
    "prefix": "first {} letters",
    "suffix": "last {} letters",
    "first": "letter {}",
    "last": "letter {} from the end",
}
_QUALIFIERS = ("case", "place")
_ATOM_PATTERN = re.compile(r"(([a-z_]+)(\d?))([+-]\d)?")
_OFFSET_FORMATS = {"-1": "previous {}", "+1": "next {}"}


def describe_feature(feature: str) -> str:
    """Return a description of `feature`. An unknown name is returned unchanged.

    >>> [describe_feature(name) for name in ("lower-1/case", "suffix3/case", "list.LOC")]
    ['previous word', 'last 3 letters', 'list.LOC']
    """
    template, space, suffix = feature.partition(" ")
    atoms = [atom for atom in template.split("/") if atom not in _QUALIFIERS] or [template]
    return " + ".join(map(_describe_atom, atoms)) + space + suffix


def _describe_atom(atom: str) -> str:
    match = _ATOM_PATTERN.fullmatch(atom)
    if match is None:
        return atom
    name, stem, length, offset = match.groups()
    text = _ATOM_DESCRIPTIONS.get(name, name)
    if length and stem in _NUMBERED_ATOM_FORMATS:
        text = _NUMBERED_ATOM_FORMATS[stem].format(length).replace("1 letters", "letter")
    if offset and name not in ("word", "lower", "shape", "pos"):
        return f"{text} at {offset}"
    return _OFFSET_FORMATS.get(offset, f"{{}} at {offset}").format(text) if offset else text
