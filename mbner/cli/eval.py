"""`mbner eval`."""

import json
from typing import TYPE_CHECKING, Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups
from mbner.utils.escaping import escape_control_characters

if TYPE_CHECKING:
    from mbner.evaluation.mismatches import EntityMismatch
    from mbner.evaluation.scoring import Evaluation
    from mbner.text.document import Entity

_RULE_DESCRIPTIONS = {
    "conlleval": "conlleval's (a stray I- tag opens an entity)",
    "strict": "strict (an entity with ill-formed tags is discarded)",
}


@expand_option_groups
def evaluate_predictions(
    gold: Annotated[list[str], options.make_argument("GOLD...", "Labelled text.")],
    *,
    model: options.ModelPath = None,
    predicted: Annotated[
        str | None,
        options.make_option("--predicted", metavar="FILE", help="Any tagger's output for GOLD."),
    ] = None,
    folds: Annotated[
        int | None,
        options.make_option(
            "--folds", metavar="N", help="Cross-validate on N folds, with the options of train."
        ),
    ] = None,
    strict: Annotated[
        bool, options.make_option("--strict", help="Discard ill-formed tag sequences.")
    ] = False,
    errors: Annotated[
        bool, options.make_option("--errors", help="List the errors in context.")
    ] = False,
    as_json: options.Json = False,
    min_score: options.MinScore = 0.0,
    settings: options.SettingOptions,
    resources: options.ResourceOptions,
    reading: options.CorpusOptions,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Score a model, a file of predictions, or cross-validation.

    Without -m, --predicted or --folds, the last two columns of GOLD are the gold and the
    predicted tag, as for conlleval.
    """
    bootstrap_seed = abs(settings.get("seed") or 0)
    if folds is None:
        settings.pop("seed", None)  # `evaluate` accepts training options only with `folds`.
    result = mbner.evaluate(
        gold,
        model,
        predicted=predicted,
        folds=folds,
        strict=strict,
        min_score=min_score,
        jobs=jobs,
        **settings,
        **resources,
        **reading,
    )
    if as_json:
        print(json.dumps(result.to_dict(errors=errors, seed=bootstrap_seed), indent=2))
        return
    if errors:
        for mismatch in result.errors:
            _print_mismatch(mismatch)
    _print_scores(result, bootstrap_seed)


def _print_scores(result: "Evaluation", bootstrap_seed: int) -> None:
    header = ("label", "precision", "recall", "F1", "gold", "predicted", "correct")
    rows = [
        (label, f"{counts.precision:.2f}", f"{counts.recall:.2f}", f"{counts.f1:.2f}", *counts)
        for label, counts in [*result.labels.items(), ("overall", result.overall)]
    ]
    terminal.print_table(header, rows)
    print()
    if interval := result.interval(seed=bootstrap_seed):
        lower, upper = interval
        print(
            f"95% interval of F1: {lower:.2f} to {upper:.2f} "
            f"(bootstrap over {result.resampling_unit}s)"
        )
    if result.accuracy is not None:
        print(f"Token accuracy: {result.accuracy:.2f}")
    if result.overlap is not None and result.overlap.sentences:
        print(f"Also in the training text: {result.overlap}")
    print(f"Rule: {_RULE_DESCRIPTIONS[result.rule]}")


def _format_entities(entities: "list[Entity]") -> str:
    return ", ".join(f"{entity.text} ({entity.label})" for entity in entities) or "nothing"


def _print_mismatch(mismatch: "EntityMismatch") -> None:
    summary = (
        f"{mismatch.source}:{mismatch.line}: {mismatch.kind}: "
        f"expected {_format_entities(mismatch.gold)}; found {_format_entities(mismatch.predicted)}"
    )
    context = f"{mismatch.before}[{mismatch.text}]{mismatch.after}"
    lines = [escape_control_characters(" ".join(line.split())) for line in (summary, context)]
    print("\n    ".join(lines), end="\n\n")
