"""Citing stored tokens in their sentence, with file and line."""

import numpy as np

from mbner.data.explanation import SCORE_DECIMALS, Example, quote_tokens
from mbner.data.training_set import TrainingSet
from mbner.errors import ModelError
from mbner.text.document import SILVER, Segmentation


class TrainingSetCiter:
    """Cites the tokens of a training set without building its documents."""

    def __init__(self, training: TrainingSet) -> None:
        self._training = training
        is_start = training.is_sentence_start
        self._sentence_bounds = np.append(np.flatnonzero(is_start), is_start.size)

    def cite_token(
        self, token: int, tag: str, distance: float, weight: float, end_token: int | None = None
    ) -> Example:
        """Return a training token, or the tokens up to `end_token`, as an example."""
        training = self._training
        end_token = token + 1 if end_token is None else end_token
        if end_token > training.is_sentence_start.size:
            raise ModelError("This model is damaged: it lacks its examples' text. Train it again.")
        index, local_token = training.locate_token(token)
        text, (starts, ends) = training.texts.text, training.offsets
        line = int(training.first_lines[index])
        if training.has_token_lines[index]:
            line = int(training.line_deltas[token - local_token : token + 1].sum())
        elif training.is_multiline[index]:
            line += text.count("\n", training.texts.bounds[index], starts[token])
        provenance = training.details.get_provenance(index)
        spans = training.spans[slice(*training.labels.bounds[index : index + 2])]
        if tag != "O" and not ((spans[:, 0] <= local_token) & (local_token < spans[:, 1])).any():
            provenance = SILVER  # Training imputed a label that the document was not annotated for.
        segmentation = Segmentation(starts, ends, self._sentence_bounds)
        return Example(
            training.get_source(index),
            line,
            *quote_tokens(text, segmentation, token, end_token),
            tag,
            round(distance, SCORE_DECIMALS),
            round(weight, SCORE_DECIMALS),
            provenance,
        )
