"""HTTP calls to a chat server, with retries. Only the given host is called, and it gets only its own key."""

import json
import os
import re
import time
from contextlib import suppress
from typing import Any

import httpx2
import socksio

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.hosts import is_loopback
from termsift.core.wording import counted, inert

KEY_VARIABLE = "TERMSIFT_LLM_KEY"
# The seconds before each retry. Together they outlast a rate limit that is counted by the minute.
_BACKOFF = (2, 8, 30, 60, 60)
_MAX_RETRY_AFTER = 120
_CONNECT_TIMEOUT = 10
_QUOTED_CHARACTERS = 400
# A shorter key is a placeholder for a server that takes any, and may be part of an ordinary word.
_MIN_SECRET_LENGTH = 6


class BadRequestError(TermsiftError):
    """The server rejects this request, though it may accept another."""


class _TemporaryError(TermsiftError):
    """A failure that may pass. `retry_after` is the wait that the server asks for, in seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Transport:
    """The connections to one server. Making this connects to nothing, and threads may share it.

    Unless it `is_patient`, a call is tried again only once, for a caller whom someone is waiting for.
    """

    def __init__(self, url: str, timeout: float, is_patient: bool = True) -> None:
        self._url = _completions_url(url)
        self._key = _read_key()
        self._timeout = timeout
        self._backoff = _BACKOFF if is_patient else _BACKOFF[:1]
        self._max_retry_after = _MAX_RETRY_AFTER if is_patient else _BACKOFF[0]
        self._has_answered = False
        self.host = self._url.netloc.decode()
        self.is_loopback = is_loopback(self._url.host)
        self.is_encrypted = self._url.scheme == "https"
        self._client = self._open_http_client()

    def close(self) -> None:
        self._client.close()

    def post(self, body: dict[str, Any]) -> str:
        """The body of the server's successful response. A busy or failing server is tried again."""
        for backoff in self._backoff:
            try:
                return self._post_once(body)
            except _TemporaryError as error:
                if error.retry_after > self._max_retry_after:
                    raise
                seconds = max(backoff, error.retry_after)
                progress.note(f"{error} Trying again in {counted(seconds, 'second')}.")
                time.sleep(seconds)
        return self._post_once(body)

    def quote(self, text: str) -> str:
        """The start of something that the server said, on one line and without the key."""
        if len(self._key) >= _MIN_SECRET_LENGTH:
            text = text.replace(self._key, "***")
        return inert(" ".join(text.split())[:_QUOTED_CHARACTERS])

    def _open_http_client(self) -> httpx2.Client:
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "termsift"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:
            return httpx2.Client(
                headers=headers,
                timeout=httpx2.Timeout(self._timeout, connect=min(_CONNECT_TIMEOUT, self._timeout)),
                follow_redirects=False,
                # A proxy can read whatever is not encrypted, and cannot reach this machine's loopback.
                trust_env=self.is_encrypted and not self.is_loopback,
            )
        except (ValueError, httpx2.InvalidURL):
            # The library's message may quote the proxy's password.
            raise TermsiftError(
                "Cannot use the proxy settings in all_proxy, https_proxy, http_proxy or no_proxy. "
                "A proxy's address starts with http://, https://, socks5:// or socks5h://."
            ) from None
        except OSError as error:
            raise TermsiftError(
                f"Cannot load the certificates: {error}. Check SSL_CERT_FILE and SSL_CERT_DIR."
            ) from None

    def _post_once(self, body: dict[str, Any]) -> str:
        # The library's errors can quote the key, so none is kept as the cause of ours.
        try:
            response, text = self._send(body)
        except (httpx2.ReadTimeout, TimeoutError):
            # A retry would be paid for again, and would lengthen the queue of a slow server.
            raise TermsiftError(
                f"{self.host} did not answer in time. For a slow server, raise `timeout=` from "
                f"{self._timeout:g} seconds, or use `concurrency=1` or a lower `batch_size=`."
            ) from None
        except (httpx2.RequestError, socksio.SOCKSError) as error:
            cause = self.quote(str(error)).rstrip(".") or type(error).__name__
            message = f"Cannot reach {self.host}: {cause}. Check the address, the server and any proxy."
            # If the server has never answered, the address is probably wrong, and waiting will not help.
            raise (_TemporaryError if self._has_answered else TermsiftError)(message) from None
        self._has_answered = True
        if not response.is_success:
            raise self._error_for(response, text)
        return text

    def _send(self, body: dict[str, Any]) -> tuple[httpx2.Response, str]:
        """The response and its text."""
        # The library's timeout is for each read, and a server can send a blank line now and then for ever.
        deadline = time.monotonic() + self._timeout
        chunks = []
        with self._client.stream("POST", self._url, content=json.dumps(body)) as response:
            for chunk in response.iter_text():
                if time.monotonic() > deadline:
                    raise TimeoutError
                chunks.append(chunk)
        return response, "".join(chunks)

    def _error_for(self, response: httpx2.Response, text: str) -> TermsiftError:
        status = response.status_code
        said = self.quote(error_message(text)).rstrip(".")
        message = f"{self.host} answered {status}" + (f": {said}." if said else ".")
        if status in (400, 413, 422):
            return BadRequestError(message)
        if status in (408, 409, 429) or status >= 500:
            return _TemporaryError(message, _retry_after(response))
        if 300 <= status < 400:
            message += " That is a redirect, which is not followed. Give the final address."
        elif status in (401, 403):
            message += f" The key is read from {KEY_VARIABLE}" + ("." if self._key else ", which is not set.")
        elif status == 404:
            message += " Check the model's name, and the address, which usually ends in /v1."
        return TermsiftError(message)


def error_message(body: str) -> str:
    """The server's own words in the body of an error.

    >>> error_message('{"error": {"message": "No such model"}}'), error_message("Bad gateway")
    ('No such model', 'Bad gateway')
    """
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for name in ("error", "detail", "message"):
        if isinstance(said, dict):
            said = said.get(name, said)
    return str(said)


def _retry_after(response: httpx2.Response) -> float:
    """The seconds in the Retry-After header, or 0 if it gives no number."""
    try:
        return float(response.headers.get("Retry-After", ""))
    except ValueError:
        return 0


def _completions_url(url: str) -> httpx2.URL:
    """The address to post to. No message repeats `url`, since it may contain a secret."""
    with suppress(httpx2.InvalidURL, TypeError, UnicodeError):
        parsed = httpx2.URL(url)
        if parsed.userinfo or parsed.query:
            raise TermsiftError(
                f"The address may hold no user, password or query. Put a key in {KEY_VARIABLE}."
            )
        if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 2**16:
            base_path = parsed.path.rstrip("/").removesuffix("/chat/completions")
            return parsed.copy_with(path=f"{base_path}/chat/completions")
    raise TermsiftError("Cannot read the language model's address. Write it as in http://localhost:11434/v1.")


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise TermsiftError(f"{KEY_VARIABLE} holds a space or a character that no key has. Set it again.")
    return key
