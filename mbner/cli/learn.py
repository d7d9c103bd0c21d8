"""`mbner learn`."""

from typing import Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.inputs import edit_model
from mbner.cli.option_groups import expand_option_groups
from mbner.errors import UsageError
from mbner.utils.files import check_output_is_not_input
from mbner.utils.formatting import format_count


@expand_option_groups
def learn_corrections(
    corpus: Annotated[
        list[str] | None, options.make_argument("CORPUS...", "Corrected sentences.")
    ] = None,
    *,
    model: options.ModelPath = None,
    output: options.ModelOutput = None,
    rules: options.RuleFiles = None,
    retrain: Annotated[
        bool,
        options.make_option("--retrain", help="Also retrain, with all corrections as examples."),
    ] = False,
    reading: options.CorpusOptions,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Correct a model with labelled sentences or rules, which may use new labels.

    Label every entity in each sentence: unlabelled words are learnt as non-entities. Without -m,
    the starter model is corrected and written to --output.
    """
    from mbner.formats import list_sources

    if not (corpus or rules or retrain):
        raise UsageError("Specify a file of corrected sentences, --rules or --retrain.")
    if corpus:
        check_output_is_not_input(output, list_sources(corpus, reading.get("format")))
    messages = []
    with edit_model(model, output) as tagger:
        if corpus:
            documents = list(mbner.read(corpus, language=tagger.settings.language, **reading))
            previous_labels = tagger.labels
            tagger.learn(documents)
            sentence_count = sum(
                len(document.sentences) for document in documents if document.labelled
            )
            messages.append(f"Learnt {format_count(sentence_count, 'sentence')}.")
            if new_labels := [label for label in tagger.labels if label not in previous_labels]:
                messages.append(f"New labels: {', '.join(new_labels)}.")
        if rules:
            tagger.learn(rules=rules)
            messages.append(f"The model has {format_count(len(tagger.model.rules), 'rule')}.")
        if retrain:
            tagger.retrain(jobs=jobs)
            messages.append("Retrained.")
    terminal.print_notice(" ".join([*messages, f"Wrote {output or model}."]))
