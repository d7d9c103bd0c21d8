"""The options and arguments that several commands share.

A command declares a single option as ``jobs: options.Jobs = None``, and a group of options as
``reading: options.CorpusOptions``; see `mbner.cli.option_groups`. Each parameter has the name of
the library parameter that it sets. A parameter named `quiet` takes effect without further code.
"""

from collections.abc import Iterable
from typing import Annotated, Any, TypedDict

from typer import Argument, Option

from mbner import settings
from mbner.systems.registry import SYSTEMS


def make_option(*names: str, metavar: str | None = None, help: str) -> Any:
    """Return an option whose default, if it has one worth stating, is part of `help`."""
    return Option(*names, metavar=metavar, help=help, show_default=False)


def make_argument(metavar: str, help: str) -> Any:
    """Return a positional argument."""
    return Argument(metavar=metavar, help=help, show_default=False)


def _format_choices(choices: Iterable[str]) -> str:
    *leading_choices, last_choice = choices
    return f"{', '.join(leading_choices)} or {last_choice}"


# Inputs and outputs. Paths stay strings, so that messages and document ids spell them as typed.
PATHS_HELP = "Files, directories, .gz files, or - for standard input."
Corpus = Annotated[list[str], make_argument("CORPUS...", f"Labelled text. {PATHS_HELP}")]
Inputs = Annotated[list[str] | None, make_argument("[INPUT...]", PATHS_HELP)]
Text = Annotated[
    str | None, make_option("--text", metavar="TEXT", help="Input text, instead of files.")
]
ModelPath = Annotated[str | None, make_option("--model", "-m", metavar="MODEL", help="Model file.")]
Output = Annotated[
    str | None,
    make_option("--output", "-o", metavar="FILE", help="Output file. Default: standard output."),
]
OutputDirectory = Annotated[
    str, make_option("--output", "-o", metavar="DIR", help="Output directory.")
]
ModelOutput = Annotated[
    str | None,
    make_option(
        "--output", "-o", metavar="MODEL", help="Output model file. Default: overwrite --model."
    ),
]

# Execution and reporting.
MinScore = Annotated[
    float,
    make_option("--min-score", metavar="X", help="Omit entities that score below X (0 to 1)."),
]
Jobs = Annotated[
    int | None,
    make_option("--jobs", "-j", metavar="N", help="Number of workers. Default: one per core."),
]
Scheduler = Annotated[
    str | None, make_option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Json = Annotated[bool, make_option("--json", help="Print JSON.")]
Quiet = Annotated[bool, make_option("--quiet", "-q", help="Show only warnings and errors.")]

# Members of the groups below that some commands also take individually.
Split = Annotated[
    str | None,
    make_option(
        "--split", metavar="UNIT", help="One document per file, paragraph or line. Default: file."
    ),
]
Language = Annotated[
    str | None,
    make_option(
        "--language", metavar="CODE", help="Language of the text, such as de. Default: en."
    ),
]
TokenizerLanguage = Annotated[
    str | None,
    make_option(
        "--language", metavar="CODE", help="Language for tokenising. Default: the model's."
    ),
]
GazetteerDirectories = Annotated[
    list[str] | None,
    make_option(
        "--gazetteers",
        metavar="DIR",
        help="Name lists to add to the bundled ones; none excludes those. May be repeated.",
    ),
]
MinedDirectory = Annotated[
    str | None, make_option("--mined", metavar="DIR", help="Directory written by `mbner mine`.")
]
ConfigPath = Annotated[
    str | None,
    make_option("--config", metavar="FILE", help="TOML file of settings. Options override it."),
]
SystemName = Annotated[
    str | None,
    make_option("--system", metavar="NAME", help=f"{_format_choices(SYSTEMS)}. Default: standard."),
]
Stemmer = Annotated[
    str | None,
    make_option("--stemmer", metavar="LANGUAGE", help="Add Snowball stems to classic's features."),
]
Encoder = Annotated[
    str | None,
    make_option(
        "--encoder",
        metavar="auto|NAME|DIR",
        help="Pretrained encoder, from the Hugging Face Hub or a directory.",
    ),
]
RuleFiles = Annotated[
    list[str] | None,
    make_option("--rules", metavar="FILE", help="Rules that override the model. May be repeated."),
]
SeedDirectories = Annotated[
    list[str] | None,
    make_option(
        "--seeds", metavar="DIR", help="A few names per label, in LABEL.txt files. May be repeated."
    ),
]
Seed = Annotated[int | None, make_option("--seed", metavar="N", help="Random seed. Default: 0.")]


class InputOptions(TypedDict, total=False):
    """The keyword arguments of `mbner.read` that apply to any input."""

    format: Annotated[
        str | None,
        make_option(
            "--from", metavar="FORMAT", help="Input format. Default: by extension and content."
        ),
    ]
    encoding: Annotated[
        str | None,
        make_option("--encoding", metavar="NAME", help="Input encoding. Default: UTF-8."),
    ]
    columns: Annotated[
        str | None,
        make_option(
            "--columns", metavar="LIST", help="Columns of a token file, such as word,pos,_,tag."
        ),
    ]
    text_column: Annotated[
        str | None,
        make_option("--text-column", metavar="NAME", help="CSV column or JSON key of the text."),
    ]


class CorpusOptions(InputOptions, total=False):
    """The keyword arguments of `mbner.read` for labelled text."""

    label_names: Annotated[
        str | None,
        make_option(
            "--label-names", metavar="LIST", help="Names of numeric tags, such as O,B-PER,I-PER."
        ),
    ]


class TextOptions(InputOptions, total=False):
    """The keyword arguments of `mbner.read` for text that is processed document by document."""

    split: Split
    id_column: Annotated[
        str | None,
        make_option("--id-column", metavar="NAME", help="CSV column or JSON key of the id."),
    ]


class ResourceOptions(TypedDict, total=False):
    """The training options that name resources: the keyword arguments of `read_resources`."""

    gazetteers: GazetteerDirectories
    mined: MinedDirectory
    vectors: Annotated[
        str | None,
        make_option(
            "--vectors",
            metavar="FILE|NAME",
            help="Static vectors: word2vec or GloVe text, or a model as for --encoder.",
        ),
    ]
    encoder: Encoder


class FixedSettingOptions(TypedDict, total=False):
    """The keyword arguments of `resolve_settings` that have one value throughout a sweep."""

    config: ConfigPath
    system: SystemName
    language: Language
    stemmer: Stemmer
    generalise: Annotated[
        bool | None,
        make_option("--generalise", help="Propagate a name's label through its document."),
    ]
    normalise_case: Annotated[
        bool | None,
        make_option("--normalise-case", help="Undo capitalisation that is due to position."),
    ]
    restore_case: Annotated[
        bool | None,
        make_option(
            "--restore-case/--no-restore-case",
            help="Restore missing letter case when tagging. Default: on.",
        ),
    ]
    empty_documents: Annotated[
        str | None,
        make_option(
            "--empty-documents",
            metavar="MODE",
            help="Documents without entities: negative (train on them), skip or auto (default).",
        ),
    ]
    missing_labels: Annotated[
        str | None,
        make_option(
            "--missing-labels",
            metavar="MODE",
            help="Labels that a file lacks: negative (it has none), unknown or auto (default).",
        ),
    ]
    seed: Seed


class SettingOptions(FixedSettingOptions, total=False):
    """The training options that are settings: the keyword arguments of `resolve_settings`."""

    k: Annotated[
        int | None,
        make_option(
            "-k", metavar="N", help="Number of neighbours; for overlap and mvdm, of distances."
        ),
    ]
    metric: Annotated[
        str | None,
        make_option(
            "--metric", metavar="NAME", help=f"Distance: {_format_choices(settings.METRICS)}."
        ),
    ]
    weighting: Annotated[
        str | None,
        make_option(
            "--weighting",
            metavar="NAME",
            help=f"Feature weights: {_format_choices(settings.WEIGHTINGS)}.",
        ),
    ]
    votes: Annotated[
        str | None,
        make_option(
            "--votes", metavar="NAME", help=f"Vote weights: {_format_choices(settings.VOTES)}."
        ),
    ]
