"""The command that serves a model or a cascade."""

import os
import signal
from typing import Annotated

from typer import Argument

from termsift.cli.arguments import Threads, option
from termsift.cli.commands.cascade import CascadeOptions
from termsift.core.errors import TermsiftError
from termsift.core.sqlite_files import is_database


def ignore_trace_settings() -> None:
    """Call this before importing FastAPI, which fails if OTEL_PROPAGATORS names a missing package.

    Our servers make no traces, so they need no propagator.
    """
    os.environ.pop("OTEL_PROPAGATORS", None)


def serve(
    path: Annotated[str, Argument(metavar="MODEL|STORE", help="A model file or, with --llm, a store.")],
    cascade: CascadeOptions,
    host: Annotated[
        str,
        option(
            "ADDRESS",
            "Where to listen (default: 127.0.0.1). For other machines or behind a proxy, set TERMSIFT_TOKEN.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, option("N", "The port (default: 8000). 0 is any free one.", min=0, max=65535)
    ] = 8000,
    threads: Threads = -1,
) -> None:
    """Answer over HTTP, with a model or with a cascade.

    Send {"texts": [...]} to POST /predict. A model is loaded again when its file is replaced. A cascade
    sends the unsure texts to the language model, and reports its cost and error at GET /summary.

    Examples:
      termsift serve model.json --port 8000
      termsift serve tickets.labels --classes billing,delivery,account \\
          --llm qwen3 --llm-url http://localhost:11434/v1
    """
    if cascade.llm is None and is_database(path):
        raise TermsiftError(
            f"{path} is a store. To serve it as a cascade, add --llm and --llm-url. "
            "To serve a model of its labels, run `termsift train` first."
        )
    ignore_trace_settings()
    # Until it listens there is nothing to clean up, and numba can swallow an exit raised while it compiles.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if cascade.llm is None:
        from termsift.web.prediction import serve as serve_model

        serve_model(path, host, port, threads)
    else:
        from termsift.web.cascade import serve as serve_cascade

        # A client is waiting for each answer, so a failing server is not tried again for minutes.
        serve_cascade(cascade.open(path, threads, patient=False), host, port)
