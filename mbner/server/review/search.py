"""Finding a phrase in the archive, without regard to case or to the kind of whitespace."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mbner.formats.spans.boundaries import is_word_internal
from mbner.server.review.archive import ReviewArchive
from mbner.server.review.sentences import ReviewSentence


class PhraseMatch(NamedTuple):
    """A match at the code points `start` to `end` of `sentence`."""

    sentence: ReviewSentence
    start: int
    end: int

    @property
    def text(self) -> str:
        """The matched text."""
        return self.sentence.text[self.start : self.end]

    def has_spelling_of(self, name: str) -> bool:
        """Whether the match is `name`, apart from whitespace and capitals due to its position."""
        text, name = " ".join(self.text.split()), " ".join(name.split())
        if text == name or (text == name.upper() and self.sentence.text.isupper()):
            return True
        return self.start == 0 and text == name[:1].upper() + name[1:]


def iter_matches(
    archive: ReviewArchive, phrase: str, *, whole_words: bool = True
) -> Iterator[PhraseMatch]:
    """Yield the matches of the literal `phrase` in order, once for each distinct sentence text.

    With `whole_words`, a match starts and ends where a span can.
    """
    words = phrase.split()
    if not words:
        return
    pattern = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
    longest_word = max(words, key=len).casefold()
    seen_matches: set[tuple[str, int]] = set()
    for passage, first_index in zip(archive.list_passages(), archive.sentence_bounds, strict=False):
        if longest_word not in passage.folded_text:
            continue
        for match in pattern.finditer(passage.text):
            index = max(int(passage.sentence_starts.searchsorted(match.start(), "right")) - 1, 0)
            sentence = archive.get_sentence(first_index + index)
            start, end = (offset + passage.offset - sentence.start for offset in match.span())
            if start < 0 or end > len(sentence.text) or (sentence.text, start) in seen_matches:
                continue
            if not whole_words or not any(_is_inside_word(sentence.text, i) for i in (start, end)):
                seen_matches.add((sentence.text, start))
                yield PhraseMatch(sentence, start, end)


def _is_inside_word(text: str, offset: int) -> bool:
    return offset > 0 and is_word_internal(text[offset - 1 : offset + 1])
