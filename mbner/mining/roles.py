"""The role of each token in a list of names, encoded as one ASCII character."""

import numpy as np

from mbner.mining.grammar import Grammar, normalise_word
from mbner.mining.layout import TokenizedChunk
from mbner.text import characters
from mbner.text.words import MIXED
from mbner.utils.arrays import UInt8Array

# The patterns in `mbner.mining.conjunctions` spell out these characters.
CAPITALISED, PARTICLE, PREPOSITION, CONJUNCTION, ARTICLE, POSSESSIVE, OTHER = b"Cpl+as."

_PUNCTUATION_ROLES = {mark: ord(mark) for mark in ",()"} | {"'s": POSSESSIVE, "’s": POSSESSIVE}


def assign_roles(chunk: TokenizedChunk, grammar: Grammar) -> UInt8Array:
    """Return the role of each token of `chunk`. Tokens outside prose have the role OTHER."""
    words = chunk.batch.words
    is_capitalised = (words.first_kinds == characters.UPPER) | (words.cases == MIXED)
    role_by_word = {
        **dict.fromkeys(grammar.particles, PARTICLE),
        **dict.fromkeys(grammar.prepositions, PREPOSITION),
        **dict.fromkeys(grammar.articles, ARTICLE),
        **dict.fromkeys(grammar.conjunctions, CONJUNCTION),
        **_PUNCTUATION_ROLES,
    }
    # The role of each distinct word in a free position, and in any other position.
    free_roles, non_free_roles = bytearray(), bytearray()
    for word, word_is_capitalised in zip(words.strings, is_capitalised.tolist(), strict=True):
        if word_is_capitalised:
            normalised = normalise_word(word)
            free_role = OTHER if normalised in grammar.non_names else CAPITALISED
            # "US" and "IT" are not the words "us" and "it".
            is_minor = normalised in grammar.minor_words and not word[1:].isupper()
            non_free_role = OTHER if is_minor else free_role
        else:
            free_role = non_free_role = role_by_word.get(word, OTHER)
        free_roles.append(free_role)
        non_free_roles.append(non_free_role)
    word_ids, is_non_free = chunk.batch.word_ids, ~chunk.is_case_free
    roles = np.frombuffer(free_roles, np.uint8)[word_ids]
    roles[is_non_free] = np.frombuffer(non_free_roles, np.uint8)[word_ids[is_non_free]]
    roles[~chunk.is_prose] = OTHER
    return roles
