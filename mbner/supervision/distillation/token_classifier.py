"""Tagging with a pretrained token-classification model."""

from collections.abc import Iterable, Iterator

import numpy as np

from mbner.data.batch import Batch
from mbner.errors import InputError
from mbner.learners.layers import apply_softmax
from mbner.resources.encoder.model_files import PretrainedModel, require_encoder_extra
from mbner.schemes import are_bare_labels, decode_tags, parse_tag
from mbner.text.document import Document
from mbner.utils.files import PathLike
from mbner.utils.parallel import map_on_threads

_MAX_LISTED_TAGS = 5


class TokenClassifier:
    """A model of the Hugging Face Hub, or in a directory, whose classes are tags of any scheme.

    Attributes
    ----------
    revision : str
        Identifies its weights.
    labels : tuple of str
    """

    def __init__(self, name: PathLike) -> None:
        require_encoder_extra("torch", "transformers")
        from mbner.resources.encoder.transformer import Transformer

        model = PretrainedModel.resolve(name)
        self.revision = model.revision
        self._transformer = Transformer(model.locate_directory(), "AutoModelForTokenClassification")
        self._tags = [str(tag) for _, tag in sorted(self._transformer.config.id2label.items())]
        self._has_bare_labels = are_bare_labels(self._tags)
        parsed_tags = {parse_tag(tag, self._has_bare_labels) for tag in self._tags}
        self.labels = tuple(sorted({tag[1] for tag in parsed_tags if tag and tag[1]}))
        if ("O", "") not in parsed_tags or not self.labels:
            raise InputError(
                f"{name} is not an entity tagger: its classes are "
                f"{', '.join(self._tags[:_MAX_LISTED_TAGS])}. The id2label of its config.json "
                "needs O and tags such as B-PER."
            )

    def tag_documents(self, documents: Iterable[Document], jobs: int | None) -> Iterator[Document]:
        """Tag tokenised, non-empty documents lazily and in order."""
        return map_on_threads(self._tag_document, documents, jobs)

    def _tag_document(self, document: Document) -> Document:
        """Give each token the most probable tag of its first piece."""
        batch = Batch.from_documents([document])
        piece_ids, token_bounds, chunks = self._transformer.split_into_pieces(batch)
        logits = np.empty((piece_ids.size, len(self._tags)), np.float32)
        for context_start, start, end, context_end in chunks:
            output, positions = self._transformer.run_model(piece_ids[context_start:context_end])
            chunk_logits = output.logits[0, positions].cpu().numpy()
            logits[start:end] = chunk_logits[start - context_start : end - context_start]
        probabilities = apply_softmax(logits[token_bounds[:-1]])
        tags = [self._tags[index] for index in probabilities.argmax(axis=1).tolist()]
        spans, _ = decode_tags(tags, set(batch.sentence_bounds.tolist()), self._has_bare_labels)
        scores = probabilities.max(axis=1)
        return document.with_entities(
            [
                document.make_entity(start, end, label, float(scores[start:end].min()))
                for start, end, label, _, _ in spans
            ]
        )
