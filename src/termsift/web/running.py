"""Take an address, and serve on it until the process is told to stop."""

import os
import signal
import socket

import uvicorn
from fastapi.telemetry import TelemetryConfig

from termsift.core.errors import TermsiftError
from termsift.web.guard import Guard

LOOPBACK = "127.0.0.1"
# FastAPI would otherwise hand paths and the messages of errors, which may quote a text, to any tracer.
NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)
_SECONDS_TO_FINISH = 10


def listen(host: str, port: int) -> socket.socket:
    """A socket on which requests wait until `run` answers them. Port 0 is any that is free."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise TermsiftError(f"Cannot listen on {host}, port {port}: {reason}. Choose another.") from None
    # Otherwise the body of each answer waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address_of(listener: socket.socket) -> str:
    """The socket's URL, with no slash at the end."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(guard: Guard, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl-C, finish the requests in hand, and return. No request is logged."""
    config = uvicorn.Config(
        guard,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    # On stopping, uvicorn passes the signal to the handler that it found, which would end the process.
    before = {number: signal.signal(number, server.handle_exit) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        server.run([listener])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
