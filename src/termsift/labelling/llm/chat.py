"""Chat completions in OpenAI's protocol, from servers that each support a different part of it.

What a server supports is found out with probes: calls that contain none of the user's texts.
"""

import json
import re
from collections.abc import Mapping
from threading import Lock
from typing import Any, NamedTuple

from termsift.core.errors import TermsiftError
from termsift.labelling.llm.prompts import Prompt
from termsift.labelling.llm.task import Outcome, Usage, total_usage
from termsift.labelling.llm.transport import BadRequestError, Transport, error_message

_REASONING_TOKENS = 8000
_PROBE_REPLY_TOKENS = 30
# Every server's context has this many tokens at least, so a shorter prompt was not truncated.
_MIN_CONTEXT_TOKENS = 500
# A server that truncates may leave the prompt a few tokens short of its context.
_CONTEXT_TOLERANCE = 16


class _Feature(NamedTuple):
    """An optional part of a request."""

    field: str
    pattern: str  # It matches an error message that is about this feature.
    fallback: str | None = None  # the feature to try in its place


# When an error names no feature, they are given up in this order.
_FEATURES = {
    "no_thinking": _Feature("thinking", r"\bthinking"),
    "json_schema": _Feature("response_format", "response.format|json.schema|structured", "json_object"),
    "json_object": _Feature("response_format", "response.format|json.(object|mode)|structured"),
    "temperature": _Feature("temperature", "temperature"),
    "max_tokens": _Feature("max_tokens", "max.*tokens", "max_completion_tokens"),
    "max_completion_tokens": _Feature("max_completion_tokens", "max.*tokens"),
}


class Completion(NamedTuple):
    """What the model wrote. With a `fault`, the content must not be used for labels.

    The fault "cut_off" is a reply that ran out of tokens, and "prompt_cut" a prompt that the server cut.
    """

    content: str
    fault: Outcome | None
    usage: Usage | None


class Chat:
    """One model on one server. Threads may share it.

    The fields of `extra_body` go into every request, and one whose value is None is kept out of it.
    """

    def __init__(self, model: str, transport: Transport, extra_body: Mapping[str, Any]) -> None:
        self._model = model
        self._transport = transport
        self._extra_body = dict(extra_body)
        self._features = _initial_features(model, extra_body)
        self._may_reason = False  # whether replies get `_REASONING_TOKENS` more
        self._context_lock = Lock()
        self._context_tokens: int | None = None  # the length to which the server truncates, once it is seen
        self._tokens_known_to_fit = 0

    def negotiate(self, prompt: Prompt) -> Usage | None:
        """Find the features that the server accepts, before any text is sent. Returns the tokens used."""
        completion = self._probe_features(prompt, tries_unnamed=True)
        if completion.fault == "cut_off":
            self._may_reason = True
        return completion.usage

    def complete(self, prompt: Prompt) -> Completion:
        """The model's reply, with the tokens of every call that it took.

        `BadRequestError` means that the server rejects this prompt's texts, and accepts others.
        """
        may_get_more_tokens = "max_tokens" in self._features and not self._may_reason
        completion = self._post_or_renegotiate(prompt)
        usages = [completion.usage]
        if completion.fault == "cut_off" and may_get_more_tokens:
            # The usual cause is a model that reasons before it answers, which not every server marks.
            self._may_reason = True
            completion = self._post_or_renegotiate(prompt)
            usages.append(completion.usage)

        fault = completion.fault
        if completion.usage and completion.usage.prompt_tokens >= _MIN_CONTEXT_TOKENS:
            n_read = completion.usage.prompt_tokens
            usages.append(self._probe_context(prompt, max(n_read, prompt.estimate_tokens())))
            if self._context_tokens and abs(n_read - self._context_tokens) <= _CONTEXT_TOLERANCE:
                fault = "prompt_cut"
        return Completion(completion.content, fault, total_usage(*usages))

    def _post_or_renegotiate(self, prompt: Prompt) -> Completion:
        """The reply. After a rejection, a probe tells whether the texts or something else is the cause."""
        features = self._features
        try:
            return self._post(prompt, features)
        except BadRequestError:
            probe = self._probe_features(prompt, tries_unnamed=False)
            if self._features == features:
                raise
        completion = self._post(prompt, self._features)
        return completion._replace(usage=total_usage(probe.usage, completion.usage))

    def _probe_features(self, prompt: Prompt, tries_unnamed: bool) -> Completion:
        """The reply to a probe, after giving up each feature that the server rejects.

        With `tries_unnamed`, one is also given up when the error names none. If no probe succeeds, the
        features stay as they were, and the error is raised.
        """
        features = self._features
        while True:
            try:
                completion = self._post(prompt.probe(), features)
            except BadRequestError as error:
                in_use = [name for name in _FEATURES if name in features]
                named = [name for name in in_use if re.search(_FEATURES[name].pattern, str(error), re.I)]
                suspects = named or (in_use if tries_unnamed else [])
                if not suspects:
                    raise TermsiftError(
                        f"{error} It rejects even a call with none of your texts. "
                        "If it needs a field in the request, give that with `extra_body=`."
                    ) from None
                features = _without(features, suspects[0])
            else:
                self._features = features
                return completion

    def _probe_context(self, prompt: Prompt, n_tokens: int) -> Usage | None:
        """Find out whether the server truncates prompts of `n_tokens`, unless that is known already.

        Tokenizers differ too much to compare the server's count with our estimate. So a probe is padded to
        twice the length, with a word that is one token in all of them. A lower count is the context's size.
        """
        with self._context_lock:
            if self._context_tokens or n_tokens <= self._tokens_known_to_fit:
                return None
            n_padding = 2 * n_tokens
            probe = prompt.probe(n_padding)._replace(reply_tokens=_PROBE_REPLY_TOKENS)
            try:
                usage = self._post(probe, self._features).usage
            except BadRequestError:  # A server that rejects a long prompt does not truncate it.
                usage = None
            if usage and usage.prompt_tokens < n_padding:
                self._context_tokens = usage.prompt_tokens
            else:
                # The context is no shorter than the padding, so no smaller count is near its size.
                self._tokens_known_to_fit = n_padding - _CONTEXT_TOLERANCE - 1
            return usage

    def _post(self, prompt: Prompt, features: frozenset[str]) -> Completion:
        token_limit = 2 * prompt.reply_tokens
        if self._may_reason or "max_completion_tokens" in features:  # Only reasoning models need that field.
            token_limit += _REASONING_TOKENS
        schema = {"name": "reply", "strict": True, "schema": prompt.schema}
        values = {
            "no_thinking": {"type": "disabled"},
            "json_schema": {"type": "json_schema", "json_schema": schema},
            "json_object": {"type": "json_object"},
            "temperature": 0,
            "max_tokens": token_limit,
            "max_completion_tokens": token_limit,
        }
        body = {_FEATURES[name].field: values[name] for name in sorted(features)}
        body |= {field: value for field, value in self._extra_body.items() if value is not None}
        body |= {"model": self._model, "messages": prompt.messages()}
        return _parse_completion(self._transport.post(body))


def _initial_features(model: str, extra_body: Mapping[str, Any]) -> frozenset[str]:
    """The features to try first, less those whose fields the user has set."""
    features = {"json_schema", "temperature", "max_tokens"}
    if "deepseek" in model.lower():  # It reasons by default, and those tokens are paid for.
        features.add("no_thinking")
    if "max_completion_tokens" in extra_body:
        features.remove("max_tokens")
    return frozenset(name for name in features if _FEATURES[name].field not in extra_body)


def _without(features: frozenset[str], name: str) -> frozenset[str]:
    """The features with one of them removed, or replaced by its fallback."""
    fallback = _FEATURES[name].fallback
    return (features - {name}) | ({fallback} if fallback else set())


def _parse_completion(body: str) -> Completion:
    try:
        response = json.loads(body)
        choice = response["choices"][0]
        message = choice["message"]
        content = _content_of(message)
        usage = _usage_in(response.get("usage") or {})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Completion(error_message(body), "unreadable", None)
    finish_reason = choice.get("finish_reason")
    if message.get("refusal") or finish_reason == "content_filter":
        return Completion(str(message.get("refusal") or content), "refused", usage)
    return Completion(content, "cut_off" if finish_reason == "length" else None, usage)


def _content_of(message: dict[str, Any]) -> str:
    """The text of a message. Some servers leave `content` empty, and put all of it with the reasoning."""
    for field in ("content", "reasoning_content", "reasoning"):
        text = _text_of(message.get(field))
        if text.strip():
            return text
    return ""


def _text_of(content: Any) -> str:
    """The text of a string, of a typed part, or of a list of those. Parts with reasoning are left out."""
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    if isinstance(content, dict):
        is_reasoning = re.search("think|reason", str(content.get("type")))
        return "" if is_reasoning else _text_of(content.get("text"))
    return content if isinstance(content, str) else ""


def _usage_in(counts: dict[str, Any]) -> Usage | None:
    sent, received = counts.get("prompt_tokens"), counts.get("completion_tokens")
    return Usage(sent, received) if isinstance(sent, int) and isinstance(received, int) else None
