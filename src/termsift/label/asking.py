"""A run of asking a language model: store each reply as it comes, and say how it is going."""

from collections import Counter
from collections.abc import Iterator

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.label.agenda import TEXTS_IN_A_CALL, Agenda
from termsift.label.answerers import Answerer, Reply, ServerAnswerer
from termsift.label.learner import Learner
from termsift.label.prompts import Query, Task
from termsift.label.runs import Run, note_run, read_runs, record, start_run
from termsift.label.standing import Labeller
from termsift.label.store import Store

# The fit is renewed after so many texts, or after this share of all so far.
_ROUND, _ROUND_SHARE = 80, 0.2
# A run is given up once this many full calls in a row have brought nothing.
_MOST_FAILURES = 3
# This share of the labels in one class is pointed out, once there are so many.
_LOPSIDED, _ENOUGH_TO_TELL = 0.9, 20


def run_asking(learner: Learner, answerer: Answerer, n: int, yes: bool) -> Run:
    """The record of a new run of up to `n` texts, or of this model's last run if that was stopped."""
    store, standing = learner.store, learner.store.now()
    if len(standing.classes.names) < (1 if standing.has_tags else 2) or not len(standing.order):
        raise TermsiftError(f"To be labelled, {store.name} needs texts, and at least two classes.")
    last = next((run for run in reversed(read_runs(store)) if run.model == answerer.name), None)
    resumed = last if last and not last.is_finished else None
    task, agenda = Task(standing.classes, standing.has_tags), Agenda(learner, answerer.name, n, resumed)

    tokens = None
    if isinstance(answerer, ServerAnswerer) and (agenda.n_texts or agenda.words):
        answerer.chat.get_consent(*agenda.estimate(task), yes)
        tokens = answerer.chat.try_out(task.messages(Query(["Hello"], [0])), task.schema()).tokens
    if resumed:
        progress.note(f"Going on with run {resumed.number}, after {counted(resumed.texts, 'text')}.")
    labeller = Labeller(
        "model", answerer.name, str(resumed.number if resumed else start_run(store, answerer.name))
    )
    note_run(store, labeller, tokens=tokens)

    sitting = _Sitting(store, labeller, answerer, task)
    try:
        sitting.label_texts(agenda)
        sitting.sort_words(agenda)
    except TermsiftError as error:
        raise TermsiftError(f"{error} The answers so far are kept: ask again to go on from there.") from None
    # A run that has failed from its start has nothing to go on from.
    if not answerer.is_stopping or not sitting.run().labelled:
        note_run(store, labeller, is_finished=True)
    return sitting.run()


class _Sitting:
    """The calls that one process makes for a run."""

    def __init__(self, store: Store, labeller: Labeller, answerer: Answerer, task: Task) -> None:
        self._store, self._labeller, self._answerer, self._task = store, labeller, answerer, task
        so_far = self.run()
        self._n_texts, self._n_tokens = so_far.texts, so_far.tokens or 0
        self._failures, self._has_quoted = 0.0, False

    def run(self) -> Run:
        """The run's record as it stands."""
        for run in read_runs(self._store):
            if str(run.number) == self._labeller.run:
                return run
        raise TermsiftError(f"Run {self._labeller.run} has been discarded.")

    def label_texts(self, agenda: Agenda) -> None:
        total, labels, is_lopsided = self._n_texts + agenda.n_texts, Counter[tuple[int, ...]](), False
        while self._n_texts < total and not self._answerer.is_stopping:
            self._show("texts", self._n_texts, total)
            size = max(_ROUND, int(_ROUND_SHARE * self._n_texts))
            with progress.silenced():
                queries = agenda.next_round(min(size, total - self._n_texts))
            if not queries:
                break
            for reply in self._replies(queries):
                self._n_texts += len(reply.answers)
                labels.update(one.classes for one in reply.answers if one.outcome == "labelled")
                self._show("texts", self._n_texts, total)
            is_lopsided = is_lopsided or self._warn_if_lopsided(labels)

    def sort_words(self, agenda: Agenda) -> None:
        n_done = 0
        for reply in [] if self._answerer.is_stopping else self._replies(agenda.word_queries()):
            self._show("words", n_done := n_done + len(reply.answers), len(agenda.words))

    def _replies(self, queries: list[Query]) -> Iterator[Reply]:
        """Each reply, once it is stored."""
        for reply in self._answerer.replies(self._task, queries):
            record(self._store, self._labeller, self._task, reply)
            self._n_tokens += sum(reply.tokens or ())
            if reply.said and not self._has_quoted:
                self._has_quoted = True
                progress.warn(f"A call brought no label. {reply.said}")
            is_useless = all(answer.is_fault for answer in reply.answers)
            self._failures = is_useless * (self._failures + min(len(reply.answers) / TEXTS_IN_A_CALL, 1))
            if self._failures >= _MOST_FAILURES and not self._answerer.is_stopping:
                self._answerer.is_stopping = True
                progress.warn(f"Stopped early, since {self._answerer.name} keeps giving no usable answer.")
            yield reply

    def _show(self, what: str, done: int, total: int) -> None:
        if self._n_tokens:
            progress.annotate(counted(self._n_tokens, "token"))
        progress.advance(f"Asking about {what}", done, total)

    def _warn_if_lopsided(self, labels: Counter[tuple[int, ...]]) -> bool:
        """Whether nearly all the labels are the same."""
        ((classes, n),) = labels.most_common(1) or [((), 0)]
        if not classes or n < max(_LOPSIDED * labels.total(), _ENOUGH_TO_TELL):
            return False
        names = " and ".join(repr(self._task.names[number]) for number in classes)
        progress.warn(
            f"{self._answerer.name} gave {names} to nearly every text: {n:,} of {labels.total():,}. Unless "
            "that is right, discard the run, and describe the classes or try a larger model."
        )
        return True
