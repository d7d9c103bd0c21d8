"""The atoms "listed" and "member", which describe the gazetteer matches at each token."""

import numpy as np

from mbner.data.phrase_matcher import PhraseMatches, select_longest_matches
from mbner.utils.arrays import Int64Array, concatenate_ranges
from mbner.utils.hashing import combine_hashes


def compute_match_atoms(
    token_count: int, matches: PhraseMatches, signatures: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return two hashes per token. `signatures` has one value per match, such as its lists.

    Returns
    -------
    listed : ndarray of int64
        The signature of the longest match that covers the token, combined with whether the token
        starts and ends it; 0 if there is none.
    member : ndarray of int64
        The signature of the match that consists of the token alone; 0 if there is none.
    """
    listed, member = np.zeros((2, token_count), np.int64)
    is_single_token = matches.ends - matches.starts == 1
    member[matches.starts[is_single_token]] = signatures[is_single_token]
    starts, ends, signatures = select_longest_matches(matches._replace(entries=signatures))
    tokens, lengths = concatenate_ranges(starts, ends), ends - starts
    boundary_flags = (tokens == starts.repeat(lengths)) + 2 * (tokens + 1 == ends.repeat(lengths))
    listed[tokens] = combine_hashes(signatures.repeat(lengths), boundary_flags)
    return listed, member
