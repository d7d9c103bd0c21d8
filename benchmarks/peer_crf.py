"""The peer of the standard system: a linear-chain CRF from python-crfsuite, over BIOES tags."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pycrfsuite

from mbner import Document

TRAINER_PARAMETERS = {
    "lbfgs": {"c1": 0.05, "c2": 0.05, "max_iterations": 100},
    "ap": {"max_iterations": 15},
}
_REPEATED_CHARACTER = re.compile(r"(.)\1+")


def compute_shape(word: str) -> str:
    """Return "Xx" for "Ilse" and "d,d" for "12,500"."""
    character_classes = (
        "X" if char.isupper() else "x" if char.islower() else "d" if char.isdigit() else char
        for char in word
    )
    return _REPEATED_CHARACTER.sub(r"\1", "".join(character_classes))


def extract_features(sentence: Sequence[str]) -> list[list[str]]:
    """Return each token's word and affixes, lower case and shape at ±2, and bigrams with shapes."""
    lowercase_words = ["<s>", "<s>", *(word.lower() for word in sentence), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *map(compute_shape, sentence), "</s>", "</s>"]
    rows = []
    for i, word in enumerate(sentence):
        # Five-token windows of words and shapes, with the current token at index 2.
        w, s = lowercase_words[i : i + 5], shapes[i : i + 5]
        rows.append(
            [
                *("bias", f"w={word}", f"p2={word[:2]}", f"p3={word[:3]}", f"p4={word[:4]}"),
                *(f"s1={word[-1:]}", f"s2={word[-2:]}", f"s3={word[-3:]}", f"s4={word[-4:]}"),
                *(f"l-2={w[0]}", f"l-1={w[1]}", f"l={w[2]}", f"l+1={w[3]}", f"l+2={w[4]}"),
                *(f"h-2={s[0]}", f"h-1={s[1]}", f"h={s[2]}", f"h+1={s[3]}", f"h+2={s[4]}"),
                *(f"hh-={s[1]} {s[2]}", f"hh+={s[2]} {s[3]}"),
                *(f"lh-={w[1]} {s[2]}", f"lh+={s[2]} {w[3]}"),
            ]
        )
    return rows


def _to_bioes_tags(document: Document) -> list[str]:
    tags = ["O"] * document.segments.starts.size
    for entity in document.entities:
        token_count = entity.end_token - entity.start_token
        prefixes = "S" if token_count == 1 else f"B{'I' * (token_count - 2)}E"
        tags[entity.start_token : entity.end_token] = [
            f"{prefix}-{entity.label}" for prefix in prefixes
        ]
    return tags


class CrfTagger:
    """A trained CRF. Training and tagging both include feature extraction."""

    def __init__(self, documents: Sequence[Document], algorithm: str = "lbfgs") -> None:
        trainer = pycrfsuite.Trainer(algorithm, TRAINER_PARAMETERS[algorithm], verbose=False)
        for document in documents:
            tags = iter(_to_bioes_tags(document))
            for sentence in document.sentences:
                trainer.append(extract_features(sentence), [next(tags) for _ in sentence])
        self._tagger = pycrfsuite.Tagger()
        with tempfile.TemporaryDirectory() as directory:
            path = str(Path(directory, "model"))
            trainer.train(path)
            self._tagger.open(path)

    def predict_tags(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the tags of each sentence."""
        return [self._tagger.tag(extract_features(sentence)) for sentence in sentences]

    def tag_document(self, document: Document) -> Document:
        """Return the document with the predicted entities, decoded by conlleval's rules."""
        spans: list[list] = []
        token_index = 0
        for tags in self.predict_tags(document.sentences):
            previous_tag = "O"
            for tag in tags:
                if tag[0] in "IE" and previous_tag[0] in "BI" and tag[2:] == previous_tag[2:]:
                    spans[-1][1] = token_index + 1
                elif tag != "O":
                    spans.append([token_index, token_index + 1, tag[2:]])
                previous_tag, token_index = tag, token_index + 1
        return document.with_entities([document.make_entity(*span) for span in spans])
