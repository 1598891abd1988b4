"""The one guard that stands before every route of both servers."""

import re
import secrets
import traceback
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from termsift.core import progress
from termsift.core.limits import MAX_REQUEST_BYTES

# Any port will do, since one that is forwarded over SSH may have another number.
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_OTHER_HOST = (
    "This server answers only to a Host of localhost, 127.0.0.1 or [::1]. "
    "To put a proxy before `termsift serve`, set TERMSIFT_TOKEN."
)
_TOO_LARGE = f"A request may have {MAX_REQUEST_BYTES >> 20} MiB at most. Send fewer texts at a time."


@dataclass(frozen=True)
class Guard:
    """`app`, reached only by requests that are meant for it, have its token and are not too large.

    A refusal is JSON with a `detail`, as FastAPI's own are. A fault in `app` is logged without its message,
    which may quote a text.
    """

    app: ASGIApp
    token: str | None = None
    # For a page the token is the first part of every path. A cookie would also go to every other local port.
    token_in_path: bool = False
    open_paths: Collection[str] = ()  # these need no token
    checks_host: bool = True  # whether the Host must be a loopback address
    headers: Mapping[str, str] = field(default_factory=dict)  # for every response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.headers:
            send = _with_headers(send, self.headers)
        try:
            self._check(scope["path"], Headers(scope=scope))
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send)
            return
        if self.token_in_path and scope["path"] not in self.open_paths:
            if scope["path"] == f"/{self.token}":
                await RedirectResponse(f"/{self.token}/")(scope, receive, send)
                return
            scope = _without_token(scope)
        try:
            await self.app(scope, _limited(receive), send)
        except ClientDisconnect:
            pass
        except Exception as fault:
            frames = "".join(traceback.format_tb(fault.__traceback__))
            progress.warn(f"A request failed with {type(fault).__name__}, at:\n{frames.rstrip()}")

    def _check(self, path: str, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # A website can point its own name at this machine (DNS rebinding), but cannot hide that name.
        if self.checks_host and not _LOOPBACK_HOST.fullmatch(host):
            raise HTTPException(403, _OTHER_HOST)
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "This server answers no page from another origin.")
        if self.token and path not in self.open_paths:
            self._check_token(self.token, path, headers)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)

    def _check_token(self, token: str, path: str, headers: Headers) -> None:
        if self.token_in_path:
            if not _is_same(path.removeprefix("/").partition("/")[0], token):
                raise HTTPException(403, "Open the whole address that `termsift label` printed last.")
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not _is_same(given.strip(), token):
            raise HTTPException(
                401,
                "Send the server's token as `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )


def _without_token(scope: Scope) -> Scope:
    """A request without the first part of its path or its Referer, so that no tracer sees a page's token."""
    path = "/" + scope["path"].removeprefix("/").partition("/")[2]
    headers = [(name, value) for name, value in scope["headers"] if name != b"referer"]
    return {**scope, "path": path, "raw_path": quote(path).encode(), "headers": headers}


def _is_same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())


def _limited(receive: Receive) -> Receive:
    """`receive`, which refuses a body once it is too large. One that comes in chunks declares no length."""
    size = 0

    async def receive_counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_counting


def _with_headers(send: Send, headers: Mapping[str, str]) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(headers)
        await send(message)

    return send_with_headers
