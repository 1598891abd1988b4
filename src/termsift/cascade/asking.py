"""Pass texts on to the language model, and store each reply as it comes. No text is asked about twice."""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import NamedTuple

from termsift.cascade.records import NO_CLASS_FITS, Answer, stored_answers
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.labelling.llm.clients import Client, ask_batches
from termsift.labelling.llm.function import FunctionClient
from termsift.labelling.llm.prompts import labelling_prompt
from termsift.labelling.llm.task import Batch, Outcome, Reply, Task, Usage
from termsift.store.annotations import Labeller
from termsift.store.classes import ClassList
from termsift.store.runs import AnsweredText, add_answered_texts, start_run
from termsift.store.store import Store

# The language model is taken to have failed once this many full batches in a row bring no answer.
_MAX_FAILED_BATCHES = 3
_ANSWERS = ("labelled", "none")
# An audit counts if it shows what the language model thinks of the text, even by a class that it made up.
_OPINIONS = (*_ANSWERS, "no_such_class")
_CAUSES: dict[Outcome, str] = {
    "none": NO_CLASS_FITS,
    "unanswered": "The language model gave no answer.",
    "refused": "The language model refused.",
    "cut_off": "The language model's reply was cut off.",
    "prompt_cut": "The server read only part of the prompt.",
    "unreadable": "The language model's reply could not be read.",
    "wrong_ids": "The ids in the language model's reply did not match.",
    "missing": "The language model's reply left this text out.",
    "repeated": "The language model's reply had this text twice.",
    "no_such_class": "The language model gave a label outside the classes.",
}
_INTERRUPTED = "The call to the language model was interrupted."


class Question(NamedTuple):
    """A text to pass on, with its key in the store, and how it was drawn."""

    key: int
    text: str
    is_audited: bool
    is_repeat: bool


@dataclass
class Asked:
    """The answer for each question by its key, and what getting those took."""

    answers: dict[int, Answer] = field(default_factory=dict)
    audited: set[int] = field(default_factory=set)  # the keys of the audits that count
    n_sent: int = 0
    tokens: int = 0

    def add_tokens(self, usage: Usage | None) -> None:
        self.tokens += sum(usage or ())


class Asker:
    """Asks one language model about `limit` texts at most. Threads may share it."""

    def __init__(self, store: Store, client: Client, limit: int | None, yes: bool) -> None:
        if not isinstance(client, FunctionClient):
            client.get_consent("each text that is unsure or drawn for audit", None, yes)
        self._store, self.client, self._limit = store, client, limit
        self._lock, self._starting = Lock(), Lock()
        self._in_flight: dict[int, Future[Answer]] = {}
        self._n_asked = 0
        self._n_failed_in_a_row = 0
        self._failure: str | None = None
        self._has_negotiated = False

    @property
    def problem(self) -> str | None:
        """Why texts cannot be passed on, as far as the last call showed. None if they can."""
        if self._limit is not None and self._n_asked >= self._limit:
            return f"The limit of {counted(self._limit, 'text')} for the language model is spent."
        return self._failure

    def ask(self, questions: list[Question], tries_again: bool = True) -> Asked:
        """The answers, for which texts are sent in this order. After a failure, only if it `tries_again`."""
        own, awaited = self._claim(questions)
        asked = Asked()
        try:
            # Another thread or process may have stored some since the caller looked.
            with self._store.database.reading() as connection:
                asked.answers = stored_answers(connection, self._store.has_tags, list(own))
                task = Task(ClassList(connection), self._store.has_tags)
            unknown = [question for key, question in own.items() if key not in asked.answers]
            if unknown and (tries_again or not self._failure):
                self._send(task, unknown, asked)
        finally:
            unanswered = Answer(cause=self.problem or _INTERRUPTED)
            with self._lock:
                for key in own:
                    self._in_flight.pop(key).set_result(asked.answers.setdefault(key, unanswered))
        for key, future in awaited.items():
            answer = future.result()
            is_paid_for = answer.decided_by == "language model"
            asked.answers[key] = answer._replace(decided_by="store") if is_paid_for else answer
        return asked

    def _claim(self, questions: list[Question]) -> tuple[dict[int, Question], dict[int, Future[Answer]]]:
        """By key, the questions that are now this thread's to ask, and those that another is asking."""
        with self._lock:
            awaited = {one.key: self._in_flight[one.key] for one in questions if one.key in self._in_flight}
            own = {one.key: one for one in questions if one.key not in awaited}
            self._in_flight |= {key: Future() for key in own}
        return own, awaited

    def _send(self, task: Task, questions: list[Question], asked: Asked) -> None:
        """Send as many as the limit allows, until the language model fails, and add to `asked`."""
        with self._lock:
            allowed = questions if self._limit is None else questions[: self._limit - self._n_asked]
            self._n_asked += len(allowed)
        try:
            for reply in self._replies(task, allowed, asked) if allowed else ():
                self._record(task, reply, [allowed[position] for position in reply.batch.ids], asked)
        finally:
            with self._lock:
                self._n_asked -= len(allowed) - asked.n_sent

    def _replies(self, task: Task, questions: list[Question], asked: Asked) -> Iterator[Reply]:
        """The replies as they come. A failure ends them, and becomes the `problem`."""
        texts, size = [question.text for question in questions], self.client.options.batch_size
        positions = range(len(texts))
        batches = [Batch(texts[at : at + size], positions[at : at + size]) for at in positions[::size]]
        try:
            asked.add_tokens(self._negotiate(task))
            # The first batch is always sent, since only a call can show that a failure is over.
            for reply in ask_batches(
                self.client, task, batches, lambda: bool(asked.n_sent and self._failure)
            ):
                self._watch_for_failure(reply)
                yield reply
        except TermsiftError as error:
            self._failure = str(error)
        except Exception as error:  # A user's function may raise anything.
            self._failure = f"{self.client.name} raised {type(error).__name__}: {error}"

    def _negotiate(self, task: Task) -> Usage | None:
        """Find out what a server accepts, unless that has been done. Returns the tokens that it took."""
        if self._has_negotiated or isinstance(self.client, FunctionClient):
            return None
        usage = self.client.negotiate(labelling_prompt(task, Batch([""])))
        self._has_negotiated = True
        return usage

    def _record(self, task: Task, reply: Reply, questions: list[Question], asked: Asked) -> None:
        """Store a reply to these questions, and add it to `asked`."""
        asked.n_sent += len(questions)
        asked.add_tokens(reply.usage)
        answered = []
        for question, (outcome, numbers) in zip(questions, reply.answers, strict=True):
            is_sampled = question.is_audited and outcome in _OPINIONS
            answered.append(AnsweredText(question.text, outcome, numbers, is_sampled, question.is_repeat))
            if is_sampled:
                asked.audited.add(question.key)
            asked.answers[question.key] = _answer(task, outcome, numbers)
        with self._starting:
            run = self._run
        add_answered_texts(self._store, run, answered, task.names, {"tokens": reply.usage})

    @cached_property
    def _run(self) -> Labeller:
        """The run that this cascade's answers are stored under. It is never one to be resumed."""
        return Labeller("model", self.client.name, str(start_run(self._store, self.client.name, True)))

    def _watch_for_failure(self, reply: Reply) -> None:
        if any(answer.outcome in _ANSWERS for answer in reply.answers):
            if self._failure:
                progress.note(f"{self.client.name} is answering again.")
            self._n_failed_in_a_row, self._failure = 0, None
            return
        self._n_failed_in_a_row += len(reply.answers)
        if self._n_failed_in_a_row >= _MAX_FAILED_BATCHES * self.client.options.batch_size:
            detail = reply.problem or _CAUSES[reply.answers[0].outcome]
            self._failure = f"{self.client.name} keeps giving no usable answer. {detail}"


def _answer(task: Task, outcome: Outcome, numbers: tuple[int, ...]) -> Answer:
    if outcome != "labelled":
        return Answer(None, "language model" if outcome == "none" else None, _CAUSES[outcome])
    labels = sorted(task.labels[number] for number in numbers)
    return Answer(labels if task.has_tags else labels[0], "language model")
