"""The `mbner` program: its table of commands, error reporting and exit statuses.

Command NAME is a function in the module `mbner.cli.NAME`, and its docstring is the help text. All
of these modules are imported at startup, so they import the library lazily: through the
attributes of `mbner`, or inside their functions.
"""

import errno
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from mbner.cli import terminal
from mbner.cli.check import check_corpus
from mbner.cli.convert import convert_documents
from mbner.cli.distill import distill_model
from mbner.cli.eval import evaluate_predictions
from mbner.cli.explain import explain_entities
from mbner.cli.features import export_features
from mbner.cli.forget import forget_source
from mbner.cli.index import index_documents
from mbner.cli.info import describe_model
from mbner.cli.learn import learn_corrections
from mbner.cli.mine import mine_text
from mbner.cli.names import list_names
from mbner.cli.option_names import rewrite_parameter_names
from mbner.cli.review import review_archive
from mbner.cli.select import select_sentences
from mbner.cli.serve import run_service
from mbner.cli.sweep import sweep_settings
from mbner.cli.tag import tag_documents
from mbner.cli.train import run_training
from mbner.cli.truecase import truecase_text
from mbner.errors import MbnerError, UsageError

COMMANDS: dict[str, Callable[..., None]] = {
    "train": run_training,
    "tag": tag_documents,
    "explain": explain_entities,
    "learn": learn_corrections,
    "forget": forget_source,
    "review": review_archive,
    "check": check_corpus,
    "eval": evaluate_predictions,
    "convert": convert_documents,
    "mine": mine_text,
    "select": select_sentences,
    "distill": distill_model,
    "index": index_documents,
    "names": list_names,
    "serve": run_service,
    "truecase": truecase_text,
    "sweep": sweep_settings,
    "features": export_features,
    "info": describe_model,
}


def main() -> None:
    """Run the command line in `sys.argv`, and exit with its status."""
    # Raised as an exception, SIGTERM unwinds the writers, which remove their temporary files.
    signal.signal(signal.SIGTERM, lambda signal_number, frame: sys.exit(128 + signal_number))
    # Imports and entities make many objects and few cycles; each full collection visits them all.
    gc.set_threshold(500_000)
    terminal.configure_stdout()
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # Already reported. Python would flush again at exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Collecting numba's objects at exit would take a third of a short run.
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line in this process, and return its exit status."""
    try:
        _build_application()(list(arguments), prog_name="mbner")
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        terminal.print_error(_describe_os_error(error))
        return 1
    except MemoryError:
        terminal.print_error("Out of memory. Try a smaller --jobs, or less input at a time.")
        return 1
    return 0


def _describe_os_error(error: OSError) -> str:
    prefix = f"{error.filename}: " if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{prefix}the disk is full. Free some space, or write to another disk."
    return f"{prefix}{error.strerror or error}."


class _ReportingCommand(TyperCommand):
    """A command that reports warnings, progress and errors in terms of its own options."""

    def invoke(self, context: Any) -> None:
        try:
            with terminal.report_to_stderr(context.params.get("quiet", False), self.params):
                super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:
            raise typer.Exit(141) from None  # The status that a shell reports for SIGPIPE.
        except MbnerError as error:
            terminal.print_error(rewrite_parameter_names(str(error), self.params))
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def _build_application() -> typer.Typer:
    # Help is plain text: importing rich would double the startup time.
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_declare_global_options)
    for name, function in COMMANDS.items():
        application.command(name, cls=_ReportingCommand)(function)
    return application


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"mbner {version('mbner')}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find named entities in text with a memory-based tagger.

    `mbner COMMAND --help` describes a command.
    """
