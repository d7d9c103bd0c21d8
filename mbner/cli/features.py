"""`mbner features`."""

from typing import Annotated

from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups
from mbner.storage.outputs import INSTANCES, guard_output
from mbner.systems.registry import resolve_settings


@expand_option_groups
def export_features(
    corpus: options.Corpus,
    *,
    output: options.Output = None,
    system: Annotated[
        str | None,
        options.make_option(
            "--system", metavar="NAME", help="classic or standard. Default: classic."
        ),
    ] = None,
    gazetteers: options.GazetteerDirectories = None,
    mined: options.MinedDirectory = None,
    stemmer: options.Stemmer = None,
    config: options.ConfigPath = None,
    reading: options.CorpusOptions,
    language: options.Language = None,
    quiet: options.Quiet = False,
) -> None:
    """Write an instance file for TiMBL: one line per token, with its class last.

    The features are those of classic, unless --system or --config selects standard.
    """
    from mbner.formats import list_sources
    from mbner.formats.writing import open_target
    from mbner.pipeline.inputs import load_documents
    from mbner.pos.missing_columns import fill_missing_columns
    from mbner.resources.collection import Resources
    from mbner.systems.instances import build_instances

    settings = resolve_settings(
        config, "classic", system=system, stemmer=stemmer, language=language
    )
    with guard_output(output, INSTANCES, [*list_sources(corpus, reading.get("format")), config]):
        documents = load_documents(corpus, language=settings.language, **reading)
        feature_names, instances = build_instances(
            fill_missing_columns(documents, bool(settings.pos)),
            settings,
            Resources.read(gazetteers, mined),
        )
        with open_target(output) as file:
            file.writelines(f"{instance}\n" for instance in instances)
    terminal.print_notice(
        f"{len(feature_names)} features, then the class: {' '.join(feature_names)}"
    )
