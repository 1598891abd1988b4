"""Calls to a server of the chat protocol. Only the given host is called, and it gets only its own key."""

import json
import os
import re
import sys
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2
import openai

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.hosts import is_loopback
from termsift.core.wording import inert
from termsift.label.prompts import Messages, Outcome

KEY_VARIABLE = "TERMSIFT_LLM_KEY"
# The client waits as long between tries as the server asks, and gives up if that is over two minutes.
_RETRIES = 3
_SECONDS_TO_CONNECT, _SECONDS_TO_REPLY = 10, 300
_THINKING_TOKENS = 8000
_SHOWN_CHARACTERS = 400
# A shorter key is a placeholder for a server that takes any, and may be part of an ordinary word.
_SHORTEST_SECRET = 6
# What a refusal may say of each option, in the order in which they are dropped if it names none.
_SIGNS = {
    "thinking": "thinking",
    "response_format": "response.format|json.(schema|object|mode)|structured",
    "temperature": "temperature",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
}


class RejectedError(TermsiftError):
    """The server will not take this request, though it may take another."""


class Completion(NamedTuple):
    content: str
    fault: Outcome | None
    tokens: tuple[int, int] | None  # sent and received, if the server says


class Chat:
    """One model at one address. Making this connects to nothing, and threads may share it."""

    def __init__(self, model: str, url: str) -> None:
        self.model, self._url, self._key = model, _checked_url(url), _read_key()
        self.host = self._url.netloc.decode()
        self._is_loopback, self._may_call = is_loopback(self._url.host), False
        self._options = {"response_format", "temperature", "max_tokens"}
        if "deepseek" in model.lower():  # It thinks by default, and thoughts are paid for.
            self._options.add("thinking")
        self._takes_schema, self._thinks = True, False
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=self._url,
            timeout=httpx2.Timeout(_SECONDS_TO_REPLY, connect=_SECONDS_TO_CONNECT),
            max_retries=_RETRIES,
            http_client=httpx2.Client(
                follow_redirects=False,
                # A proxy can read whatever is not encrypted, and has no business with loopback.
                trust_env=self._url.scheme == "https" and not self._is_loopback,
                event_hooks={"request": [self._set_headers], "response": [_stop_if_spent]},
            ),
        )

    def close(self) -> None:
        self._client.close()

    def get_consent(self, what: str, n_tokens: int, yes: bool) -> None:
        """Unless the host is this machine, say `what` will go there, and return only after a yes."""
        if not self._is_loopback:
            how = ", unencrypted" * (self._url.scheme == "http")
            notice = f"This sends {what} to {self.host}{how}: about {int(float(f'{n_tokens:.2g}')):,} tokens."
            if yes is True:
                progress.note(notice)
            elif not _confirm(notice):
                raise TermsiftError(
                    f"{notice} Nothing was sent. To agree without being asked, use `yes=True`."
                )
        self._may_call = True

    def try_out(self, messages: Messages, schema: dict[str, Any]) -> Completion:
        """The reply to a first call, after dropping each option that the server refuses.

        The messages hold none of the user's texts, so a content filter is not taken for such a refusal.
        """
        progress.advance(f"Trying {self.host}", 0)
        while True:
            try:
                return self.complete(messages, schema, n_tokens=30)
            except RejectedError as error:
                left = [option for option in _SIGNS if option in self._options]
                if not left:
                    raise
                self._drop(next((one for one in left if re.search(_SIGNS[one], str(error), re.I)), left[0]))

    def complete(self, messages: Messages, schema: dict[str, Any], n_tokens: int) -> Completion:
        """The reply to one call, which should need no more than about `n_tokens`."""
        assert self._may_call
        room = 2 * n_tokens + _THINKING_TOKENS * self._thinks
        strict = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}
        options = {
            "thinking": {"type": "disabled"},
            "response_format": strict if self._takes_schema else {"type": "json_object"},
            "temperature": 0,
            "max_tokens": room,
            "max_completion_tokens": room,
        }
        body = {"model": self.model, "messages": messages} | {name: options[name] for name in self._options}
        # The client's own errors can quote the key, so none is kept as the cause of ours.
        try:
            return self._read(self._client.post("/chat/completions", body=body, cast_to=httpx2.Response).text)
        except openai.APIStatusError as error:
            failure = self._failure(error.response)
        except openai.APITimeoutError:
            failure = TermsiftError(f"{self.host} did not answer in time.")
        except openai.APIConnectionError as error:
            cause = self.shown(str(error.__cause__ or error))
            failure = TermsiftError(f"Cannot reach {self.host}: {cause}. Check the address and the server.")
        raise failure

    def shown(self, text: str) -> str:
        """The start of something that the server said, on one line and without the key."""
        return inert(" ".join(self._without_key(text).split())[:_SHOWN_CHARACTERS])

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "***") if len(self._key) >= _SHORTEST_SECRET else text

    def _set_headers(self, request: httpx2.Request) -> None:
        """Replace them all, since the client adds keys and headers from the OPENAI_ variables."""
        request.headers = httpx2.Headers(
            {
                "Host": self.host,
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
                "User-Agent": "termsift",
            }
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        )

    def _drop(self, option: str) -> None:
        """Go from an option to its next best, or to nothing."""
        if option == "response_format" and self._takes_schema:
            self._takes_schema = False
            return
        self._options.remove(option)
        if option == "max_tokens":  # It is reasoning models that refuse it.
            self._options.add("max_completion_tokens")
            self._thinks = True

    def _read(self, body: str) -> Completion:
        try:
            reply = json.loads(body)
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            message, ending = choice["message"], choice.get("finish_reason")
            content, refusal = str(message.get("content") or ""), message.get("refusal")
            sent, received = usage.get("prompt_tokens"), usage.get("completion_tokens")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Completion(self._without_key(_message_in(body)), "unreadable", None)
        has_thoughts = message.get("reasoning_content") or message.get("reasoning") or "<think>" in content
        if has_thoughts or (ending == "length" and not content):
            self._thinks = True
        fault: Outcome | None = "cut_off" if ending == "length" else None
        if refusal or ending == "content_filter":
            content, fault = str(refusal or content), "refused"
        tokens = (sent, received) if isinstance(sent, int) and isinstance(received, int) else None
        return Completion(self._without_key(content), fault, tokens)

    def _failure(self, response: httpx2.Response) -> TermsiftError:
        status, said = response.status_code, self.shown(_message_in(response.text))
        message = f"{self.host} answered {status}" + (f": {said.rstrip('.')}." if said else ".")
        if status in (400, 413, 422):
            return RejectedError(message)
        if 300 <= status < 400:
            message += " That is a redirect, which is not followed. Give the final address."
        elif status in (401, 403):
            message += f" The key is read from {KEY_VARIABLE}" + ("." if self._key else ", which is not set.")
        elif status == 404:
            message += " Check the model's name, and the address, which usually ends in /v1."
        return TermsiftError(message)


def _checked_url(url: str) -> httpx2.URL:
    """The address, read as the client will. No message repeats it, since it may hold a secret."""
    with suppress(httpx2.InvalidURL, TypeError, UnicodeError):
        parsed = httpx2.URL(url)
        if parsed.userinfo or parsed.query:
            raise TermsiftError(
                f"The address may hold no user, password or query. Put a key in {KEY_VARIABLE}."
            )
        if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 2**16:
            return parsed.copy_with(path=parsed.path.rstrip("/").removesuffix("/chat/completions"))
    raise TermsiftError("Cannot read the language model's address. Write it as in http://localhost:11434/v1.")


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise TermsiftError(f"{KEY_VARIABLE} holds a space or a character that no key has. Set it again.")
    return key


def _confirm(notice: str) -> bool:
    progress.pause()
    print(f"{inert(notice)} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        return input().strip().lower() in ("y", "yes")
    except (EOFError, OSError, RuntimeError):  # There is no standard input.
        print(file=sys.stderr)
        return False


def _stop_if_spent(response: httpx2.Response) -> None:
    """Tell the client not to try again where a 429 says that the account has run out."""
    if response.status_code == 429 and b"insufficient_quota" in response.read():
        response.headers["x-should-retry"] = "false"


def _message_in(body: str) -> str:
    """The server's own words in the body of an error.

    >>> _message_in('{"error": {"message": "No such model"}}'), _message_in("Bad gateway")
    ('No such model', 'Bad gateway')
    """
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for name in ("error", "detail", "message"):
        said = said.get(name, said) if isinstance(said, dict) else said
    return str(said)
