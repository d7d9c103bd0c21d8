import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mbner.data.batch import Batch
from mbner.features.templates import TemplateSet
from mbner.text.document import Document


@given(st.integers(0, 10**6).map(np.random.default_rng))
def test_template_hashes_are_equal_exactly_when_atom_tuples_are(rng):
    sentences = [["w"] * length for length in (1, 2, 600, 5)]
    batch = Batch.from_documents([Document.from_tokens(sentences)])
    a, b = atoms = rng.integers(-1, 2, size=(2, len(batch)))
    templates = TemplateSet(["a-2/b/a+1", "b"], ["a", "b"])

    symbols = templates.compute_symbols(batch, atoms, np.arange(len(batch))).ravel()

    tuples = [*zip(batch.shift_values(a, -2, 9), b, batch.shift_values(a, 1, 9), strict=True), *b]
    pairs = set(zip(symbols, tuples, strict=True))
    assert len(pairs) == len(set(tuples)) == len(set(symbols))
