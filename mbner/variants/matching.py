"""Predicates that tell whether one parsed name can stand for another."""

from functools import lru_cache

from mbner.variants import word_lists
from mbner.variants.parsing import ORGANISATION, PERSON, ParsedName, is_substantial

_MIN_CLIPPED_CHARACTERS = 3  # "Fed" for "Federal", and "Chris" for "Christopher".


def is_short_form(short: ParsedName, full: ParsedName) -> bool:
    """Whether `short` is `full` with words omitted or abbreviated, by the rules of its kind."""
    if full.kind == PERSON:
        return is_short_personal_name(short, full)
    return full.kind == ORGANISATION and _is_short_organisation_name(short, full)


def is_short_personal_name(short: ParsedName, full: ParsedName) -> bool:
    """Whether `short` is one part of the name `full`, or omits or abbreviates its given names."""
    short_words, full_words = short.words, full.words
    if (
        len(short_words) > len(full_words)
        or short.has_legal_form
        or (short.gender and full.gender and short.gender != full.gender)
        or (short.generation and short.generation != full.generation)
    ):
        return False
    if is_partial_name(short):
        return len(short_words) < len(full_words) and _contains_run(full_words, short_words)
    if short.generation != full.generation or short_words == full_words:
        return False
    if short_words[-1] != full_words[-1]:
        # A second family name, as in "Gabriel García" and "Gabriel García Márquez".
        return short_words == full_words[:-1] and len(short_words[-1]) > 1
    remaining_words = iter(full_words[:-1])
    return all(
        any(_abbreviates_given_name(word, full_word) for full_word in remaining_words)
        for word in short_words[:-1]
    ) and (
        # Only a full middle name can replace the first name: "Boone Pickens", not "A. Volcker".
        _abbreviates_given_name(short_words[0], full_words[0])
        or (short_words[0] in full_words[1:] and len(short_words[0]) > 1)
    )


def is_partial_name(name: ParsedName) -> bool:
    """Whether a personal name is one word, apart from particles: "Volcker" or "van Gogh"."""
    return all(word in word_lists.PARTICLES for word in name.words[:-1])


def _abbreviates_given_name(short_word: str, full_word: str) -> bool:
    if full_word.startswith(short_word):
        # "Paul" is no abbreviation of "Paula", nor "Daniel" of "Daniela".
        is_clipped = _MIN_CLIPPED_CHARACTERS <= len(short_word) < len(full_word) - 2
        return len(short_word) in (1, len(full_word)) or is_clipped
    return (full_word, short_word) in word_lists.FAMILIAR_NAME_PAIRS


def _contains_run(words: tuple[str, ...], run: tuple[str, ...]) -> bool:
    return any(words[i : i + len(run)] == run for i in range(len(words) - len(run) + 1))


def _is_short_organisation_name(short: ParsedName, full: ParsedName) -> bool:
    short_words, full_words = short.words, full.words
    if len(short_words) >= len(full_words) or short.has_legal_form:
        return False
    if short_words == full_words[: len(short_words)]:
        return True
    is_clipped = len(short.key) == _MIN_CLIPPED_CHARACTERS and not short.is_acronym
    if is_clipped and full_words[0].startswith(short.key):
        return True
    if short_words[0] not in full_words:
        return False
    # The object of a preposition is another entity: "Japan" is not the "Bank of Japan".
    start = full_words.index(short_words[0])
    if any(word in word_lists.MINOR_WORDS for word in full_words[1:start]):
        return False
    remaining_words = iter(full_words)
    return all(word in remaining_words for word in short_words)


@lru_cache(maxsize=1 << 15)
def list_acronyms(name: ParsedName) -> frozenset[str]:
    """Return the initials of `name`, with and without its minor words and its legal form.

    >>> from mbner.variants.parsing import parse_name
    >>> sorted(list_acronyms(parse_name("Bank of Japan", ORGANISATION)))
    ['bj', 'boj']
    """
    words = name.words
    if len(words) < 2:
        return frozenset()
    major_words = [word for word in words if word not in word_lists.MINOR_WORDS]
    acronyms = {"".join(word[0] for word in words), "".join(word[0] for word in major_words)}
    if words[-1] in word_lists.INVERTIBLE_HEADS:  # "Defense Department" is "DoD" too.
        *modifiers, topic, head = (word[0] if len(word) > 2 else word for word in words)
        acronyms |= {"".join([*modifiers, head, link, topic]) for link in ("", "o")}
    if name.has_legal_form:
        acronyms |= {acronym + "c" for acronym in acronyms}
    if len(words[0]) == 2 and words[0] not in word_lists.MINOR_WORDS:  # "US Postal Service"
        acronyms.add(words[0] + "".join(word[0] for word in major_words[1:]))
    return frozenset(acronym for acronym in acronyms if len(acronym) > 1 and acronym != words[0])


def is_contraction(short: ParsedName, full_text: str) -> bool:
    """Whether the letters of `short` occur in order in the folded `full_text`, from its start."""
    letters = iter(full_text)
    return (
        is_substantial(short.key)
        and short.key[0] == full_text[0]
        and all(letter in letters for letter in short.key)
    )
