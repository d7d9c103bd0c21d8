"""`mbner serve`."""

from typing import Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.inputs import load_model

DEFAULT_PORT = 8700


def run_service(
    *,
    model: options.ModelPath = None,
    index: Annotated[
        str | None,
        options.make_option("--index", metavar="INDEX", help="A file written by `mbner index`."),
    ] = None,
    host: Annotated[
        str,
        options.make_option(
            "--host", metavar="HOST", help="Address to listen on. All but loopback need a token."
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        options.make_option(
            "--port", metavar="N", help=f"Port. Default: {DEFAULT_PORT} if that is free."
        ),
    ] = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Serve a model as a JSON API, an index as web pages, or both.

    Without --model and --index, it serves the starter model. The token is $MBNER_TOKEN if that is
    set, and otherwise a random one in the printed URL.
    """
    from mbner.server.access import AccessPolicy, is_loopback_host
    from mbner.server.launcher import get_port, open_listener, run_server

    access = AccessPolicy.from_host(host)
    with open_listener(host, port, DEFAULT_PORT) as listener:
        from mbner.server.serve.application import create_serve_application

        entity_index = None if index is None else mbner.EntityIndex(index)
        tagger = load_model(model) if model is not None or index is None else None
        application = create_serve_application(tagger, entity_index, access, jobs)
        if not is_loopback_host(host):
            terminal.print_notice("Every request needs the token. Traffic is not encrypted.")
        if tagger is not None:
            terminal.print_notice("The API is POST /tag and POST /explain; see /openapi.json.")
        terminal.print_notice("Ctrl-C stops the server. Open:")
        print(access.format_url(get_port(listener)), flush=True)
        run_server(application, listener)
