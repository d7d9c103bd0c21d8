"""`mbner review`."""

import re
import sys
from typing import Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.inputs import load_model
from mbner.cli.option_groups import expand_option_groups
from mbner.utils.files import check_output_is_not_input

DEFAULT_PORT = 8710

# A request waits this long for the GIL each time that it has released it to a training thread.
_SWITCH_INTERVAL_SECONDS = 0.0005


@expand_option_groups
def review_archive(
    raw: Annotated[
        list[str], options.make_argument("RAW...", "The archive: files, directories or .gz files.")
    ],
    *,
    output: Annotated[
        str,
        options.make_option(
            "--output", "-o", metavar="LABELS.jsonl", help="File of answers, to write or resume."
        ),
    ],
    model: options.ModelPath = None,
    labels: Annotated[
        str | None,
        options.make_option("--labels", metavar="LIST", help="Labels, such as SHIP,PORT."),
    ] = None,
    seeds: options.SeedDirectories = None,
    port: Annotated[
        int | None,
        options.make_option(
            "--port", metavar="N", help=f"Port. Default: {DEFAULT_PORT} if that is free."
        ),
    ] = None,
    language: options.Language = None,
    resources: options.ResourceOptions,
    reading: options.TextOptions,
    quiet: options.Quiet = False,
) -> None:
    """Label an archive in a local web page, with a model that learns from each answer.

    It starts from --model, --seeds or --labels; with none of them, from the starter model. Every
    answer is saved at once, and the same command resumes.
    """
    from mbner.server.access import LOOPBACK_HOST, AccessPolicy
    from mbner.server.launcher import get_port, open_listener, run_server

    check_output_is_not_input(output, raw)
    access = AccessPolicy.from_host(require_token=True)
    with open_listener(LOOPBACK_HOST, port, DEFAULT_PORT) as listener:
        from mbner.server.review.application import create_review_application
        from mbner.server.review.startup import open_session

        label_names = [name for name in re.split(r"\s*,\s*", (labels or "").strip()) if name]
        has_model = model is not None or not (label_names or seeds)
        with open_session(
            mbner.read(raw, annotations=False, **reading),
            output,
            load_model(model).model if has_model else None,
            labels=label_names,
            seeds=seeds,
            language=language,
            **resources,
        ) as session:
            application = create_review_application(session, access)
            terminal.print_notice(f"Answers go to {output}. Ctrl-C stops the server. Open:")
            print(access.format_url(get_port(listener)), flush=True)
            sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
            run_server(application, listener)
