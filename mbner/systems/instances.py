"""Instance files for TiMBL: one line of feature values per token, with its class last."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from mbner.data.batch import Batch
from mbner.data.corpus import Corpus
from mbner.features.base import FeatureSet
from mbner.features.classic import ClassicFeatures
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.systems.exact import encode_classes, get_class_names
from mbner.systems.registry import build_system_context
from mbner.text.document import Document
from mbner.utils.arrays import Int64Array
from mbner.utils.hashing import factorize_keys

_EMPTY_FIELD = "_"
_BLOCK_LINES = 10_000
# TiMBL splits a line at white space, and reads a line with many commas as another format.
_RESERVED = re.compile(r"[\s,%\x00-\x1f\x7f-\x9f\ud800-\udfff]|\A_\Z")


def encode_field(value: str) -> str:
    """Percent-encode `value` as one field. Different values stay different.

    >>> [encode_field(value) for value in ("New York", "1,5%", "_", "")]
    ['New%20York', '1%2C5%25', '%5F', '_']
    """
    return _RESERVED.sub(_encode_match, value) or _EMPTY_FIELD


def _encode_match(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode("utf-8", "surrogatepass"))


def build_instances(
    documents: Sequence[Document], settings: Settings, resources: Resources
) -> tuple[Sequence[str], Iterator[str]]:
    """Return the names of a system's features, and the lines of its instance file.

    `classic` has readable values and IOB1 classes; `standard` has hashes and BIOES classes. Letter
    case is not restored. The lines have no line end.
    """
    context, corpus = build_system_context(settings, resources), Corpus.from_documents(documents)
    features = context.build_features(corpus.batch.columns)
    tags = list(map(encode_field, get_class_names(corpus.labels, context)))
    columns = [*_iter_columns(features, corpus.batch), (encode_classes(corpus, context), tags)]
    return features.names, _iter_lines(
        [(ids[corpus.weights > 0], np.array(fields, object)) for ids, fields in columns]
    )


def _iter_columns(features: FeatureSet, batch: Batch) -> Iterator[tuple[Int64Array, list[str]]]:
    """Yield each feature as an id per token, and the field of each id."""
    if isinstance(features, ClassicFeatures):
        fields: dict[object, list[str]] = {}
        for ids, words in features.iter_columns(batch):
            if words not in fields:
                fields[words] = [*map(encode_field, words.strings), _EMPTY_FIELD]
            yield ids, fields[words]
    else:
        for symbols in features.compute_symbols(batch).T:
            ids, first_indices = factorize_keys(symbols)
            yield ids, [f"{symbol:x}" for symbol in symbols[first_indices].view(np.uint64).tolist()]


def _iter_lines(columns: Sequence[tuple[Int64Array, np.ndarray]]) -> Iterator[str]:
    for start in range(0, len(columns[0][0]), _BLOCK_LINES):
        block = [fields[ids[start : start + _BLOCK_LINES]].tolist() for ids, fields in columns]
        yield from map(" ".join, zip(*block, strict=True))
