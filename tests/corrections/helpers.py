"""Small models and annotated documents for the tests of span processors."""

from dataclasses import replace
from functools import cache

from mbner import Document, Tagger
from support import CASES

SMALL, CORRECTION = CASES / "train-small.conll", CASES / "correction.conll"


@cache
def train_model(system):
    if system == "starter":
        model = Tagger.starter().model
        corrections = replace(model.corrections, gazetteers=model.resources.gazetteers)
        return replace(model, corrections=corrections)
    return Tagger.train(SMALL, system, **({"members": 10} if system == "ensemble" else {})).model


def create_tagger(system="standard"):
    return Tagger(train_model(system))


def parse_markup(markup, source=""):
    """Build a tokenised document from "the Grey_Petrel/SHIP sank", with one sentence per line."""
    sentences, spans, token_count = [], [], 0
    for line in markup.split("\n"):
        sentences.append([])
        for word in line.split():
            name, _, label = word.partition("/")
            sentences[-1] += (tokens := name.split("_"))
            spans += [(token_count, token_count + len(tokens), label)] * bool(label)
            token_count += len(tokens)
    return Document.from_tokens(sentences, spans, source=source)


def get_names(tagger, text, label=None):
    entities = tagger.tag(text).entities
    return [(entity.text, entity.label) for entity in entities if label in (None, entity.label)]
