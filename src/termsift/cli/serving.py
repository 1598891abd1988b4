"""The command that serves a model."""

import signal
from typing import Annotated

from typer import Option

from termsift.cli.arguments import ModelPath, Threads


def serve(
    model_path: ModelPath,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, set TERMSIFT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; 0 is any free one.")] = 8000,
    threads: Threads = -1,
) -> None:
    """Answer POST /predict over HTTP, and load the model again when its file is replaced."""
    from termsift.web import prediction

    # Until it listens there is nothing to clean up, and numba can swallow an exit raised while it compiles.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    prediction.serve(model_path, host, port, threads)


COMMANDS = (serve,)
