"""`mbner explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from mbner.cli import options
from mbner.cli.inputs import load_model, read_texts, tokenize_documents
from mbner.cli.option_groups import expand_option_groups
from mbner.errors import UsageError
from mbner.storage.outputs import EXPLANATIONS, guard_output

if TYPE_CHECKING:
    from mbner import Tagger
    from mbner.formats.explanations import ExplainedDocument

_EXAMPLE_COUNTS_BY_FORMAT = {"text": 3, "html": 5}


@expand_option_groups
def explain_entities(
    inputs: options.Inputs = None,
    *,
    text: options.Text = None,
    model: options.ModelPath = None,
    word: Annotated[
        list[str] | None,
        options.make_option(
            "--word",
            "--why-not",
            metavar="WORD",
            help="Explain this word, whether tagged or not. May be repeated.",
        ),
    ] = None,
    examples: Annotated[
        int | None,
        options.make_option(
            "--examples",
            metavar="N",
            help="Examples per token. Default: 3 for text, 5 for html, 100 for jsonl.",
        ),
    ] = None,
    output: options.Output = None,
    to: Annotated[
        str | None,
        options.make_option("--to", metavar="FORMAT", help="Output format: text, jsonl or html."),
    ] = None,
    as_json: Annotated[bool, options.make_option("--json", help="Same as --to jsonl.")] = False,
    reading: options.TextOptions,
    language: options.TokenizerLanguage = None,
    quiet: options.Quiet = False,
) -> None:
    """Show the stored examples behind each entity, or why a word is not one."""
    from mbner.explain.explainer import DEFAULT_EXAMPLE_COUNT, Explainer
    from mbner.explain.queries import find_word
    from mbner.formats.explanations import resolve_explanation_format, write_explanations

    if as_json and to not in (None, "json", "jsonl"):
        raise UsageError(f"Specify either --json or --to {to}, not both.")
    output_format = resolve_explanation_format(output, "jsonl" if as_json else to)
    if examples is None:
        examples = _EXAMPLE_COUNTS_BY_FORMAT.get(output_format, DEFAULT_EXAMPLE_COUNT)
    query_words = word or []
    documents = read_texts(inputs, text, output, reading)

    def explain_documents(tagger: "Tagger", explainer: Explainer) -> "Iterator[ExplainedDocument]":
        missing_words = query_words
        for document in tagger.pipe(tokenize_documents(documents, language, tagger), jobs=1):
            explanations = explainer.explain_document(document, query_words)
            missing_words = [query for query in missing_words if not find_word(document, query)]
            if explanations or not query_words:
                yield document, explanations
        if missing_words:
            raise UsageError(f"The text does not contain {missing_words[0]!r}.")

    with guard_output(output, EXPLANATIONS, [model]):
        tagger = load_model(model)
        explained = explain_documents(tagger, Explainer(tagger.model, examples))
        write_explanations(explained, output, output_format)
