"""The server of the labelling page: its address, its files and its wording."""

import mimetypes
import secrets
import socket
import threading
import webbrowser
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.hosts import is_loopback
from termsift.core.wording import as_options
from termsift.render.html.drawing import asset
from termsift.render.wording import Wording
from termsift.store.errors import StoreError
from termsift.web import running
from termsift.web.guard import Guard
from termsift.web.repeats import Deduplicator
from termsift.web.session import Session
from termsift.web.session_routes import router

# A browser keeps unsent labels by port, so the next run takes the same one if it can.
_USUAL_PORT = 8377
_EVERY_INTERFACE = "0.0.0.0", "::"
_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(
    session: Session, port: int | None = None, open_browser: bool = True, host: str | None = None
) -> None:
    """Serve the page until the process is told to stop. With a `host` it is a team's, and asks for names."""
    token, ticket = secrets.token_urlsafe(16), secrets.token_urlsafe(16)
    with _listen(running.LOOPBACK if host is None else host, port) as listener:
        address = running.address_of(listener)
        if host in _EVERY_INTERFACE:
            address = f"http://{socket.gethostname()}:{listener.getsockname()[1]}"
        progress.note(f"Label at {address}/{token}/\nEach label is saved as you give it. Ctrl-C stops.")
        if host is not None:
            progress.note(
                "Give your colleagues that address. Anyone who has it can read and change the store."
            )
        if host is not None and not is_loopback(host):
            progress.warn("The page is not encrypted, so use it only on a network that you trust.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[f"{address}/{ticket}"], daemon=True).start()
        running.run(guarded_page(session, token, ticket, host), listener)


def guarded_page(session: Session, token: str, ticket: str, host: str | None = None) -> Guard:
    """The page under `/token/`. The first visit to `/ticket` is sent there.

    A browser is opened with the ticket, since other users of the machine can read its command line.
    """
    app = FastAPI(openapi_url=None, telemetry=running.NO_TELEMETRY)
    app.state.session = session
    app.state.is_team = host is not None
    app.state.writes = Deduplicator()
    # Colleagues may know this machine by any name. The token keeps websites out by itself.
    checks_host = host is None or is_loopback(host)
    unused = [f"/{ticket}"]
    # Windows may have another type on record, and a browser then refuses the modules.
    mimetypes.add_type("text/javascript", ".js")

    @app.get(unused[0])
    async def admit() -> Response:
        if not unused:
            raise HTTPException(404)
        unused.clear()
        return RedirectResponse(f"/{token}/")

    @app.get("/")
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/static/base.css")
    def look_of_reports() -> Response:
        return Response(asset("base.css"), media_type="text/css")

    @app.get("/wording")
    def wording(language: str) -> dict[str, str]:
        say = Wording(language, of_tags=session.state().tags)
        return say.group("labelling") | {"language_tag": say("page.tag")}

    @app.exception_handler(TermsiftError)
    async def refuse(_: Request, error: TermsiftError) -> Response:
        cause = error.cause if isinstance(error, StoreError) else None
        status = 409 if cause == "changed" else 400
        return JSONResponse({"detail": as_options(str(error)), "cause": cause}, status)

    app.include_router(router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    return Guard(app, token, token_in_path=True, open_paths=unused, checks_host=checks_host, headers=_HEADERS)


def _listen(host: str, port: int | None) -> socket.socket:
    if port is not None:
        return running.listen(host, port)
    try:
        return running.listen(host, _USUAL_PORT)
    except TermsiftError:
        return running.listen(host, 0)
