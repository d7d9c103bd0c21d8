import gzip

import numpy as np
import pytest

from mbner import InputError
from mbner.resources.vectors import WordVectors
from mbner.text.words import Words


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("glove.txt", "bath 3 4\nBath 0 -2\nA b 1 0\n"),
        ("word2vec.vec", "\ufeff3 2\r\nbath 0.3 4e-1 \r\n\r\nBath\t0\t-2\r\n# 1 0"),
        ("glove.txt.gz", "bath 3 4\nBath 0 -2\n"),
    ],
)
def test_read_accepts_word2vec_and_glove_files(tmp_path, file_name, content):
    path, data = tmp_path / file_name, content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    vectors = WordVectors.read(path)
    actual = vectors.embed_words(Words.from_strings(["bath", "Bath", "BATH", "tub"]))
    np.testing.assert_allclose(actual, [[0.6, 0.8], [0, -1], [0.6, 0.8], [0, 0]], atol=0.01)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no vectors"),
        (b"a 1 2\nb 1\n", "vectors.txt:2"),
        (b"a 1 2\nb 1 nan\n", "vectors.txt:2"),
        (b"1 2\na \xcd\xcc\x8c?", "binary"),
        (b"words\nonly\n", "vectors.txt:1"),
    ],
)
def test_read_rejects_malformed_file(tmp_path, content, message):
    path = tmp_path / "vectors.txt"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        WordVectors.read(path)


def test_dimension_reduction_preserves_cosine_similarity(tmp_path):
    rng = np.random.default_rng(0)
    original = rng.normal(size=(200, 10)) @ rng.normal(size=(10, 100))
    original[:, :40] = 0
    path = tmp_path / "vectors.txt"
    path.write_text("".join(f"w{i} {' '.join(map(str, row))}\n" for i, row in enumerate(original)))
    reduced = WordVectors.read(path).embed_words(Words.from_strings([f"w{i}" for i in range(200)]))
    original /= np.linalg.norm(original, axis=1, keepdims=True)
    np.testing.assert_allclose(reduced @ reduced.T, original @ original.T, atol=0.03)
