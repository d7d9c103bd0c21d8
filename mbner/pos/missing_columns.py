"""Completion of the columns that only some documents of a training corpus have."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mbner.data.batch import Batch
from mbner.text.document import Document


def fill_missing_columns(documents: Sequence[Document], predict_tags: bool) -> list[Document]:
    """Give every one of the tokenised `documents` the columns that any of them has.

    A missing lemma is the empty string. With `predict_tags`, missing POS and chunk tags are
    predicted from the documents that have them; without it, those columns are left as they are.
    """
    completed = list(documents)
    for name in ("lemma", "pos", "chunk") if predict_tags else ("lemma",):
        annotated = [d for d in completed if name in d.columns and d.segments.starts.size]
        missing = {i: d for i, d in enumerate(completed) if name not in d.columns}
        if not annotated or not missing:
            continue
        if name == "lemma":
            columns = [[""] * document.segments.starts.size for document in missing.values()]
        else:
            columns = _predict_column(name, annotated, list(missing.values()))
        for (index, document), values in zip(missing.items(), columns, strict=True):
            completed[index] = replace(document, columns={**document.columns, name: values})
    return completed


def _predict_column(
    name: str, annotated: Sequence[Document], documents: Sequence[Document]
) -> list[list[str]]:
    """Train on the column `name` of `annotated`, and return its values for each of `documents`."""
    from mbner.pos.annotator import PosAnnotator  # Deferred: it loads the exact learner.

    batch = Batch.from_documents(documents, ["pos"])
    if not len(batch):
        return [[] for _ in documents]
    training_batch = Batch.from_documents(annotated, ["pos", name])
    annotator = PosAnnotator.train(training_batch, training_batch.columns)
    tag_ids, tags = annotator.add_missing_columns(batch).columns[name]
    values = [tags.strings[tag_id] for tag_id in tag_ids.tolist()]
    return [values[start:end] for start, end in pairwise(batch.document_bounds.tolist())]
