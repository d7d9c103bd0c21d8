import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mbner import Document
from mbner.data.batch import Batch
from mbner.data.title_case import WordCaseClasses, count_range_cases

MINOR_WORDS = {"of", "the"}
SENTENCES = st.lists(st.sampled_from(["Port", "IBM", "of", "the", "road", "12", "."]), min_size=1)


@given(st.lists(SENTENCES, min_size=1), st.integers(0, 4))
def test_title_case_detection_matches_reference(sentences, min_capitalised):
    batch = Batch.from_documents([Document.from_tokens(sentences)])
    words = batch.words.strings
    classes = WordCaseClasses(
        is_capitalised=np.array([word[0].isupper() for word in words]),
        is_lower=np.array([word.islower() for word in words]),
        is_minor=np.array([word in MINOR_WORDS for word in words]),
    )
    counts = count_range_cases(batch, classes, batch.sentence_bounds)
    expected = [
        "road" not in tokens and tokens.count("Port") + tokens.count("IBM") >= min_capitalised
        for tokens in sentences
    ]
    assert counts.is_title_case(min_capitalised).tolist() == expected
    assert counts.lower.tolist() == [sum(map(str.islower, tokens)) for tokens in sentences]
