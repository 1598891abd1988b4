"""The client for a model on a server: consent, and then a call for each batch."""

import sys
from threading import Semaphore

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import inert
from termsift.labelling.llm.chat import Chat, Completion
from termsift.labelling.llm.options import ClientOptions
from termsift.labelling.llm.parsing import parse_answers
from termsift.labelling.llm.prompts import Prompt, labelling_prompt
from termsift.labelling.llm.task import Answer, Batch, Reply, Task, Usage, total_usage
from termsift.labelling.llm.transport import BadRequestError, Transport

_ADVICE = {
    "prompt_cut": (
        "The server read only part of the prompt. Give it a longer context, or lower `batch_size=`."
    ),
    "wrong_ids": "The reply's ids do not match those that were sent. Try a larger model, or `batch_size=1`.",
    "cut_off": "The reply was cut off. Raise max_tokens, or turn reasoning off, with `extra_body=`.",
}


class ServerClient:
    """A model on a server. Nothing is sent without consent; after it, any thread may call any method."""

    def __init__(self, model: str, url: str, options: ClientOptions) -> None:
        self.name = model
        self.options = options
        self._transport = Transport(url, float(options.timeout), options.is_patient)
        self._chat = Chat(model, self._transport, options.extra_body or {})
        self._has_consent = False
        self._calls = Semaphore(options.concurrency)

    def close(self) -> None:
        self._transport.close()

    def connect(self, prompt: Prompt, what: str, n_tokens: int, yes: bool) -> Usage | None:
        """`get_consent`, and then `negotiate`."""
        self.get_consent(what, n_tokens, yes)
        progress.advance(f"Trying {self._transport.host}", 0)
        return self.negotiate(prompt)

    def get_consent(self, what: str, n_tokens: int | None, yes: bool) -> None:
        """Unless the server is this machine, tell the user that `what` will be sent, and have them agree.

        `n_tokens` is about how many that takes, if it is known. `yes` agrees in advance.
        """
        host = self._transport.host
        if not self._transport.is_loopback:
            destination = host if self._transport.is_encrypted else f"{host}, unencrypted"
            amount = "" if n_tokens is None else f": about {int(float(f'{n_tokens:.2g}')):,} tokens"
            _get_consent(f"This sends {what} to {destination}{amount}.", yes)
        self._has_consent = True

    def negotiate(self, prompt: Prompt) -> Usage | None:
        """Try the server with the instructions of `prompt`, and none of its texts. Returns the tokens."""
        self._check_consent()
        return self._chat.negotiate(prompt)

    def complete(self, prompt: Prompt) -> Completion:
        """The model's reply to any prompt. No more than `concurrency` calls run at once."""
        self._check_consent()
        with self._calls:
            return self._chat.complete(prompt)

    def ask(self, task: Task, batch: Batch) -> Reply:
        """An answer for each of the batch's strings. A server that cannot be used is a `TermsiftError`."""
        try:
            content, fault, usage = self.complete(labelling_prompt(task, batch))
        except BadRequestError as error:
            return self._ask_in_parts(task, batch, str(error))
        answers = [Answer(fault)] * len(batch.strings) if fault else parse_answers(content, task, batch)
        reply = Reply(batch, answers, usage)
        if not reply.has_failed:
            return reply
        advice = _ADVICE.get(answers[0].outcome, "")
        problem = f"{advice} {self._transport.host} answered: {self.quote(content) or 'nothing'}"
        return reply._replace(problem=problem.strip())

    def quote(self, text: str) -> str:
        """The start of something that the model wrote, made safe to show."""
        return self._transport.quote(text)

    def _check_consent(self) -> None:
        if not self._has_consent:
            raise RuntimeError("Nothing may be sent before `connect`.")

    def _ask_in_parts(self, task: Task, batch: Batch, rejection: str) -> Reply:
        """The reply for a rejected batch, by bisection, so that a content filter costs only its own text."""
        replies = [self.ask(task, part) for part in batch.smaller()]
        if not replies:
            return Reply(batch, [Answer("refused")], problem=rejection)
        answers = [answer for reply in replies for answer in reply.answers]
        usage = total_usage(*(reply.usage for reply in replies))
        problem = next((reply.problem for reply in replies if reply.problem), "")
        return Reply(batch, answers, usage, problem)


def _get_consent(notice: str, yes: bool) -> None:
    """Show the notice, and raise an error unless the user agrees."""
    if yes is True:
        progress.note(notice)
        return
    progress.pause()
    print(f"{inert(notice)} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        typed = input()
    except (EOFError, OSError, RuntimeError):  # There is no standard input.
        typed = ""
        print(file=sys.stderr)
    if typed.strip().lower() not in ("y", "yes"):
        raise TermsiftError(f"{notice} Nothing was sent. To agree without being asked, use `yes=True`.")
