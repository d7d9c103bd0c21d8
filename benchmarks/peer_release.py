"""The timed calls of release.py, which runs this script with either version of mbner on the path.

It uses only the public API that both versions have, and prints one JSON object.
"""

import gc
import json
import sys
from itertools import product
from pathlib import Path
from timeit import timeit

import numpy as np

import mbner

SEARCH_REPEAT_COUNT = 5


def time_call(function, *arguments, **options) -> float:
    """Return the seconds that one call takes, with the garbage collector on, as users have it."""
    gc.collect()
    return timeit(lambda: function(*arguments, **options), setup=gc.enable, number=1)


def measure_training(corpus_path: str, model_path: str) -> dict[str, float]:
    documents, taggers = list(mbner.read(corpus_path)), []
    mbner.Tagger.train(documents[:1], jobs=1)  # Loads the kernels.
    seconds = time_call(lambda: taggers.append(mbner.Tagger.train(documents, jobs=1)))
    taggers[0].save(model_path)
    return {"seconds": seconds}


def measure_tagging(model_path: str, stories_path: str) -> dict[str, float]:
    """Return tokens a second by input and thread count. Each gets its own fifth of the stories."""
    tagger = mbner.Tagger.load(model_path)
    texts, token_lists = json.loads(Path(stories_path).read_text())
    # Loads the kernels, and the second system that a text without letter case needs.
    list(tagger.pipe([*texts[:2000:5], texts[0].lower()], jobs=1))
    rates = {}
    for part, (source, jobs) in enumerate(product(("tokens", "text"), (1, 2)), 1):
        stories = token_lists[part::5]
        inputs = texts[part::5] if source == "text" else map(mbner.Document.from_tokens, stories)
        token_count = sum(len(sentence) for story in stories for sentence in story)
        rates[f"{source} {jobs}"] = token_count / time_call(list, tagger.pipe(inputs, jobs=jobs))
    return rates


def measure_search(train_path: str, queries_path: str, options: str) -> dict[str, float]:
    train, queries = (
        np.array([line.split(" ") for line in Path(path).read_text("utf-8").splitlines()], object)
        for path in (train_path, queries_path)
    )
    model = mbner.MemoryClassifier(**json.loads(options), n_jobs=1)
    model.fit(train[:, :-1], train[:, -1])
    seconds = min(time_call(model.predict, queries[:, :-1]) for _ in range(SEARCH_REPEAT_COUNT))
    return {"rate": len(queries) / seconds}


if __name__ == "__main__":
    functions = {"train": measure_training, "tag": measure_tagging, "search": measure_search}
    print(json.dumps(functions[sys.argv[1]](*sys.argv[2:])))
