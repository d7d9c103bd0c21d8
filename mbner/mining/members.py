"""Extraction of the names in a conjunction: their boundaries, labels and reliability."""

from itertools import dropwhile, pairwise
from typing import NamedTuple

from mbner.mining.capitalised_runs import MAX_NAME_TOKENS, Phrase
from mbner.mining.compound_names import merge_compound_names
from mbner.mining.conjunctions import Conjunction
from mbner.mining.grammar import Grammar, normalise_word
from mbner.mining.phrase_lexicon import PhraseLexicon
from mbner.mining.seeds import LabelCandidates, make_name_key


class ConjunctionMember(NamedTuple):
    """A name in a conjunction. If `is_unreliable`, it may veto a label but is not itself mined."""

    text: str
    key: str
    candidates: LabelCandidates
    is_unreliable: bool


def extract_members(conjunction: Conjunction, lexicon: PhraseLexicon) -> list[ConjunctionMember]:
    """Return the names that `conjunction` joins, omitting the phrases that are not names."""
    phrases = merge_compound_names(conjunction, lexicon)
    if conjunction.is_fronted:
        phrases[0] = ()
    elif conjunction.is_case_forced and phrases[0][:1] == conjunction.members[0][:1]:
        phrases[0] = _trim_sentence_initial_phrase(phrases[0], lexicon)
    members = [_build_member(phrase, lexicon) for phrase in phrases]
    if conjunction.follows_title and members[0] and not members[0].candidates.is_certain:
        person = LabelCandidates(frozenset([lexicon.grammar.person_label]))
        members[0] = members[0]._replace(candidates=person)
    return [member for member in members if member]


def _trim_sentence_initial_phrase(phrase: Phrase, lexicon: PhraseLexicon) -> Phrase:
    """Return `phrase`, with or without its first word, if that is a name elsewhere; else ()."""
    for suffix in (phrase, phrase[1:]):
        if not suffix or (len(suffix) == 1 and suffix[0] in lexicon.lower_case_words):
            continue
        if (
            lexicon.is_known_name(suffix)
            or lexicon.count_occurrences(suffix)
            or lexicon.find_title_end(suffix)
        ):
            return suffix
    if phrase[0] in lexicon.lower_case_words:
        return ()
    return phrase if lexicon.seeds.get_candidates(phrase).is_certain else ()


def _build_member(phrase: Phrase, lexicon: PhraseLexicon) -> ConjunctionMember | None:
    """Return the name in `phrase` without titles and modifiers, or None if it has no clear name."""
    if not phrase or len(phrase) > MAX_NAME_TOKENS:
        return None
    grammar, lower_case_words = lexicon.grammar, lexicon.lower_case_words
    follows_title = False
    if not lexicon.is_known_name(phrase):
        name_start = lexicon.find_title_end(phrase)
        follows_title = name_start > 0
        phrase = _strip_modifiers(phrase[name_start:], lexicon)
        if not phrase or phrase[0].islower() or not _is_single_name(phrase, grammar):
            return None
    candidates = lexicon.seeds.get_candidates(phrase, follows_title)
    if len(phrase) == 1 and not follows_title:
        candidates = _refine_word_candidates(phrase[0], candidates, lexicon)
    is_generic = all(word in lower_case_words or lexicon.is_common_noun(word) for word in phrase)
    # A phrase such as "Mining Corp" may be the end of a longer name.
    if (
        len(phrase) == 2
        and phrase[0] in lower_case_words
        and normalise_word(phrase[1]) in grammar.company_suffixes
    ):
        candidates = candidates._replace(is_certain=lexicon.is_known_name(phrase))
        is_generic = True
    is_unreliable = not candidates.is_certain and (is_generic or _is_malformed(phrase, lexicon))
    return ConjunctionMember(" ".join(phrase), make_name_key(phrase), candidates, is_unreliable)


def _strip_modifiers(phrase: Phrase, lexicon: PhraseLexicon) -> Phrase:
    """Remove leading words such as "Orrin-based", and common nouns as in "Inseln Lesbos"."""
    phrase = tuple(dropwhile(_is_hyphenated_modifier, phrase[:-1])) + phrase[-1:]
    while (
        len(phrase) > 1
        and lexicon.is_common_noun(phrase[0])
        and (len(phrase) > 2 or lexicon.is_known_name(phrase[1:]))
    ):
        phrase = phrase[1:]
    return phrase


def _refine_word_candidates(
    word: str, seed_candidates: LabelCandidates, lexicon: PhraseLexicon
) -> LabelCandidates:
    """Combine the `seed_candidates` of a one-word name with the word's usage in the text."""
    if word in lexicon.lower_case_words:
        return LabelCandidates()
    short_form_labels = lexicon.short_form_labels.get(word, frozenset())
    if not seed_candidates.is_certain:
        return LabelCandidates(short_form_labels or seed_candidates.labels)
    person_label = lexicon.grammar.person_label
    if person_label in short_form_labels - seed_candidates.labels:
        return LabelCandidates(seed_candidates.labels | {person_label})
    return seed_candidates


def _is_single_name(phrase: Phrase, grammar: Grammar) -> bool:
    """Return True for "Bank of Orrin", and False for "Bram of Orrin" or "Holt Inc Bram"."""
    words = [normalise_word(token) for token in phrase]
    for word, next_word in pairwise(words):
        if word in grammar.company_suffixes and next_word not in grammar.last_word_labels:
            return False
    heads = [words[i - 1] for i, token in enumerate(phrase) if token in grammar.prepositions]
    return not heads or (len(heads) == 1 and heads[0] in grammar.head_word_labels)


def _is_malformed(phrase: Phrase, lexicon: PhraseLexicon) -> bool:
    """Return whether `phrase` is an initial or a code, or ends like "Orrin-based", "U.S. Firms"."""
    last_word = phrase[-1]
    if len(last_word.rstrip(".")) < 2 or _is_hyphenated_modifier(last_word):
        return True
    if len(phrase) == 1:
        is_code = last_word.isupper() and not (last_word.isalpha() and len(last_word) > 2)
        return is_code or normalise_word(last_word) in lexicon.grammar.last_word_labels
    follows_name = phrase[-2].endswith(".") or bool(lexicon.seeds.get_gazetteer_labels(phrase[:1]))
    return follows_name and last_word in lexicon.lower_case_words


def _is_hyphenated_modifier(word: str) -> bool:
    """Return whether `word` ends in a hyphen and a lower-case part, as "Orrin-based" does."""
    return "-" in word and word.rpartition("-")[2].islower()
