"""The errors for a vector file that is not UTF-8."""

import pytest

from mbner import InputError
from mbner.resources.vector_files import read_vectors


def test_undecodable_word_is_located_and_not_taken_for_binary(tmp_path):
    (path := tmp_path / "a.vec").write_bytes(b"2 2\nZoe 1 2\nZo\xc3 -1.5 2e-3 \n")
    with pytest.raises(InputError, match=r"a\.vec:3: the word .* \(byte 0xC3\)") as error:
        read_vectors(path)
    assert "binary" not in str(error.value)
