"""The transformer peer: RoBERTa, fine-tuned on IOB2 tags of each word's first piece."""

import random
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Self

import torch
import transformers
from common import get_token_spans

from mbner import Document
from mbner.resources.encoder.model_files import ENGLISH_ENCODER
from mbner.schemes import to_spans, to_tags

EPOCH_COUNT = 12
TRAINING_BATCH_SENTENCES = 4
TAGGING_BATCH_SENTENCES = 16
ENCODER_LEARNING_RATE, HEAD_LEARNING_RATE = 5e-5, 1e-3
WARMUP_FRACTION = 0.1
IGNORED_TARGET = -100

transformers.utils.logging.set_verbosity_error()
transformers.utils.logging.disable_progress_bar()
torch.set_num_threads(1)


class RobertaTagger:
    """A token classifier in 32-bit floats, on one thread."""

    def __init__(self, model: transformers.PreTrainedModel) -> None:
        self.model = model
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            ENGLISH_ENCODER, add_prefix_space=True
        )

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(transformers.AutoModelForTokenClassification.from_pretrained(directory))

    @classmethod
    def train(cls, documents: Sequence[Document]) -> Self:
        """Fine-tune all layers but the embeddings, with AdamW and a linear schedule."""
        torch.manual_seed(0)
        examples = list(chain.from_iterable(map(_pair_words_with_tags, documents)))
        tag_names = sorted({tag for _, tags in examples for tag in tags})
        model = transformers.AutoModelForTokenClassification.from_pretrained(
            ENGLISH_ENCODER, id2label=dict(enumerate(tag_names))
        )
        model.base_model.embeddings.requires_grad_(False)
        optimizer = torch.optim.AdamW(
            [
                {"params": model.base_model.encoder.parameters(), "lr": ENCODER_LEARNING_RATE},
                {"params": model.classifier.parameters(), "lr": HEAD_LEARNING_RATE},
            ],
            fused=True,
        )
        starts = range(0, len(examples), TRAINING_BATCH_SENTENCES)
        step_count = EPOCH_COUNT * len(starts)
        schedule = transformers.get_linear_schedule_with_warmup(
            optimizer, round(WARMUP_FRACTION * step_count), step_count
        )
        tagger, rng = cls(model.train()), random.Random(0)
        for _ in range(EPOCH_COUNT):
            rng.shuffle(examples)
            for start in starts:
                sentences, tags = zip(*examples[start : start + starts.step], strict=True)
                inputs, first_pieces = tagger._encode_sentences(sentences)
                targets = torch.full_like(inputs["input_ids"], IGNORED_TARGET)
                for row, positions in enumerate(first_pieces):
                    targets[row, positions] = torch.tensor(list(map(tag_names.index, tags[row])))
                model(**inputs, labels=targets).loss.backward()
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
        model.eval()
        return tagger

    def _encode_sentences(
        self, sentences: Sequence[Sequence[str]]
    ) -> tuple[transformers.BatchEncoding, list[list[int]]]:
        """Return the padded input, and the position of each word's first piece."""
        inputs = self._tokenizer(
            list(map(list, sentences)), is_split_into_words=True, padding=True, return_tensors="pt"
        )
        return inputs, [
            [inputs.word_to_tokens(row, word).start for word in range(len(sentence))]
            for row, sentence in enumerate(sentences)
        ]

    @torch.inference_mode()
    def tag_documents(self, documents: Sequence[Document]) -> list[Document]:
        """Tag in batches of sentences of similar length, which minimises padding."""
        sentences = [sentence for document in documents for sentence in document.sentences]
        order = sorted(range(len(sentences)), key=lambda index: len(" ".join(sentences[index])))
        tags = {}
        for start in range(0, len(order), TAGGING_BATCH_SENTENCES):
            indices = order[start : start + TAGGING_BATCH_SENTENCES]
            inputs, first_pieces = self._encode_sentences([sentences[index] for index in indices])
            classes = self.model(**inputs).logits.argmax(-1)
            for index, row, positions in zip(indices, classes, first_pieces, strict=True):
                tags[index] = [self.model.config.id2label[c] for c in row[positions].tolist()]
        sentence_tags = (tags[index] for index in range(len(sentences)))
        return [
            Document.from_tokens(
                document.sentences,
                [
                    (offset + start, offset + end, label)
                    for offset in document.segments.sentences[:-1].tolist()
                    for start, end, label in to_spans(next(sentence_tags))
                ],
            )
            for document in documents
        ]


def _pair_words_with_tags(document: Document) -> list[tuple[list[str], list[str]]]:
    words = document.tokens
    tags = to_tags(get_token_spans(document), len(words), "iob2")
    return [(words[a:b], tags[a:b]) for a, b in pairwise(document.segments.sentences.tolist())]
