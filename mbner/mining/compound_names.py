"""Names that contain a conjunction, such as "Trinidad and Tobago", which must not be split."""

from itertools import dropwhile, pairwise

from mbner.mining.capitalised_runs import MAX_NAME_TOKENS, Phrase
from mbner.mining.conjunctions import Conjunction
from mbner.mining.grammar import normalise_word
from mbner.mining.phrase_lexicon import PhraseLexicon
from mbner.mining.seeds import make_name_key


def merge_compound_names(conjunction: Conjunction, lexicon: PhraseLexicon) -> list[Phrase]:
    """Return the members of `conjunction`, with the two halves of each compound name merged.

    Two members that are only probably one name are replaced by an empty phrase.
    """
    members = list(conjunction.members)
    if conjunction.is_case_forced:
        members[0] = _strip_initial_noun(members[0], lexicon)
    phrases = [members[0]]
    for separator, (first, second) in zip(conjunction.separators, pairwise(members), strict=True):
        is_too_long = max(len(first), len(second)) > MAX_NAME_TOKENS
        if separator not in lexicon.grammar.conjunctions or is_too_long:
            phrases.append(second)
        elif _is_compound(first, separator, second, lexicon):
            compound = (*first, separator, *second)
            # In "Holt, Varnok and Co" the comma may also be part of the name.
            may_start_earlier = (
                len(phrases) > 1 and len(phrases[-2]) == 1 and not lexicon.is_known_name(compound)
            )
            phrases[-1] = compound if phrases[-1] == first and not may_start_earlier else ()
        elif _is_probable_compound(first, second, lexicon):
            phrases[-1] = ()
        else:
            phrases.append(second)
    return phrases


def _strip_initial_noun(phrase: Phrase, lexicon: PhraseLexicon) -> Phrase:
    """Remove a sentence-initial common word and its preposition, as in "Exports of Orrin"."""
    grammar = lexicon.grammar
    if (
        phrase[0] in lexicon.lower_case_words
        and normalise_word(phrase[0]) not in grammar.head_word_labels
        and len(phrase) > 1
        and phrase[1] in grammar.prepositions
        and not lexicon.is_known_name(phrase)
    ):
        return tuple(dropwhile(str.islower, phrase[1:])) or phrase
    return phrase


def _is_compound(first: Phrase, separator: str, second: Phrase, lexicon: PhraseLexicon) -> bool:
    """Return whether the pair is a known name, or has the form of "Varnok and Co"."""
    if any(lexicon.is_known_name((*first, word, *second)) for word in (separator, "&")):
        return True
    return all(normalise_word(word) in lexicon.grammar.last_word_labels for word in second)


def _is_probable_compound(first: Phrase, second: Phrase, lexicon: PhraseLexicon) -> bool:
    """Return whether the pair resembles "Office of Trade and Industry" or "Holt and Quill Plc"."""
    if lexicon.is_known_name(second) or lexicon.find_title_end(first):
        return False
    seeds, lower_case_words = lexicon.seeds, lexicon.lower_case_words
    designators = lexicon.grammar.last_word_labels  # Such as "Corp", "Bank" and "River".
    company_suffixes = lexicon.grammar.company_suffixes
    second_words = [normalise_word(token) for token in second]
    ends_in_designator = len(second) > 1 and second_words[-1] in designators

    if second_words[0] in company_suffixes:
        return True
    # The second phrase is too generic to be a name, as in "Holt Oil and Gas Corp".
    if (
        ends_in_designator
        and second[0] in lower_case_words
        and all(word in designators for word in second_words[1:])
    ):
        return normalise_word(first[-1]) not in company_suffixes
    first_has_label = (
        seeds.get_candidates(first).is_certain or make_name_key(first) in lexicon.corpus_name_keys
    )
    if first_has_label and not (len(first) == 1 and first[0] in lower_case_words):
        return _continues_prepositional_phrase(first, second, lexicon)
    if ends_in_designator and (len(first) == 1 or second_words[-1] in company_suffixes):
        return True
    joins_common_words = first[-1] in lower_case_words and second[0] in lower_case_words
    if joins_common_words or _continues_prepositional_phrase(first, second, lexicon):
        return True
    if lexicon.is_known_name(first) or lexicon.find_title_end(second):
        return False

    # Otherwise the pair is one name if one of its halves rarely occurs without the other.
    pair_count, first_count = lexicon.pair_counts[first, second], lexicon.count_occurrences(first)
    if seeds.get_candidates(second).is_certain:
        return ends_in_designator and first_count < 2 * pair_count
    return pair_count > 1 and min(first_count, lexicon.count_occurrences(second)) < 1.5 * pair_count


def _continues_prepositional_phrase(first: Phrase, second: Phrase, lexicon: PhraseLexicon) -> bool:
    """Return whether `second` may be another object of a preposition in `first`."""
    if lexicon.grammar.prepositions.isdisjoint(first) or lexicon.is_known_name(first):
        return False
    return len(second) == 1 or first[-1] in lexicon.lower_case_words
