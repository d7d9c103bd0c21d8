"""The starter model's accuracy on two public test sets. release.py times its start-up."""

from common import format_table, read_corpus, write_report

from mbner import Tagger, evaluate

TEST_SETS = {
    "WikiGold": ("wikigold/wikigold.conll.txt", ()),
    "UNER English PUD, without MISC": ("uner-en-pud/en_pud-ud-test.iob2", ("MISC",)),
}


def score_tagger(tagger: Tagger, corpus_name: str, ignored_labels: tuple[str, ...]) -> list[str]:
    """Return precision, recall and F1, without predictions that have one of `ignored_labels`."""
    gold = read_corpus(corpus_name)
    predicted = [
        document.with_entities(
            [entity for entity in document.entities if entity.label not in ignored_labels]
        )
        for document in tagger.pipe(gold)
    ]
    counts = evaluate(gold, predicted=predicted).overall
    return [f"{value:.1f}" for value in (counts.precision, counts.recall, counts.f1)]


def main() -> None:
    tagger = Tagger.starter()
    score_rows = [
        [title, *score_tagger(tagger, *test_set)] for title, test_set in TEST_SETS.items()
    ]
    write_report("starter", format_table(("Test set", "Precision", "Recall", "F1"), score_rows))


if __name__ == "__main__":
    main()
