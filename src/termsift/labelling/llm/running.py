"""A labelling run: ask a language model about a store's texts and words, and store each reply as it comes."""

from collections import Counter
from collections.abc import Iterator

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.labelling.learner import ActiveLearner
from termsift.labelling.llm.clients import Client, ask_batches
from termsift.labelling.llm.function import FunctionClient
from termsift.labelling.llm.prompts import labelling_prompt
from termsift.labelling.llm.schedule import Schedule
from termsift.labelling.llm.task import Batch, Reply, Task
from termsift.store.actions import Decision
from termsift.store.annotations import Labeller
from termsift.store.database import as_json
from termsift.store.erasing import erase_unused_words
from termsift.store.runs import Run, note_run, read_runs, start_run
from termsift.store.store import Store

# The model that chooses the texts is refitted after a round: this many texts, or this share of all so far.
_MIN_ROUND, _ROUND_SHARE = 80, 0.2
# A run stops early once this many full batches in a row have failed.
_MAX_FAILED_BATCHES = 3
# The user is warned if one class has this share of the labels, and at least this many.
_DOMINANT_SHARE, _MIN_DOMINANT_LABELS = 0.9, 20


def label_store(learner: ActiveLearner, client: Client, n: int, yes: bool) -> Run:
    """The record of a new run of up to `n` texts, or of this model's last run if that was not finished."""
    store = learner.store
    snapshot = store.now()
    min_classes = 1 if snapshot.has_tags else 2
    if len(snapshot.classes.names) < min_classes or not len(snapshot.order):
        raise TermsiftError(f"To be labelled, {store.name} needs texts, and at least two classes.")
    task = Task(snapshot.classes, snapshot.has_tags)
    resumed = _unfinished_run(store, client.name)
    schedule = Schedule(learner, client.name, n, resumed, client.options.batch_size)

    usage = None
    if not isinstance(client, FunctionClient) and (schedule.n_texts or schedule.words):
        what, n_tokens = schedule.estimate(task)
        usage = client.connect(labelling_prompt(task, Batch([""])), what, n_tokens, yes)
    if resumed:
        progress.note(f"Going on with run {resumed.number}, after {counted(resumed.texts, 'text')}.")
    number = resumed.number if resumed else start_run(store, client.name)
    labeller = Labeller("model", client.name, str(number))
    note_run(store, labeller, tokens=usage)

    runner = _Runner(store, labeller, client, task)
    try:
        runner.label_texts(schedule)
        runner.label_words(schedule)
    except TermsiftError as error:
        raise TermsiftError(f"{error} The answers so far are kept: ask again to go on from there.") from None
    # A run that has failed from its start has nothing to resume.
    if not runner.has_stopped_early or not runner.read_run().labelled:
        note_run(store, labeller, is_finished=True)
    return runner.read_run()


def _unfinished_run(store: Store, model: str) -> Run | None:
    """The model's last run, if that can be resumed."""
    runs = [run for run in read_runs(store) if run.model == model]
    return runs[-1] if runs and not runs[-1].is_finished else None


class _Runner:
    """Makes a run's calls, stores the replies, shows progress, and stops if the replies keep failing."""

    def __init__(self, store: Store, labeller: Labeller, client: Client, task: Task) -> None:
        self._store = store
        self._labeller = labeller
        self._client = client
        self._task = task
        so_far = self.read_run()
        self._n_texts = so_far.texts
        self._n_tokens = so_far.tokens or 0
        self._n_failed_in_a_row = 0
        self._has_shown_problem = False
        self.has_stopped_early = False

    def read_run(self) -> Run:
        """The run's record, as the store has it now."""
        for run in read_runs(self._store):
            if str(run.number) == self._labeller.run:
                return run
        raise TermsiftError(f"Run {self._labeller.run} has been discarded.")

    def label_texts(self, schedule: Schedule) -> None:
        total = self._n_texts + schedule.n_texts
        label_counts = Counter[tuple[int, ...]]()
        has_warned = False
        while self._n_texts < total and not self.has_stopped_early:
            self._show_progress("texts", self._n_texts, total)
            round_size = max(_MIN_ROUND, int(_ROUND_SHARE * self._n_texts))
            with progress.silenced():
                batches = schedule.next_round(min(round_size, total - self._n_texts))
            if not batches:
                break
            for reply in self._ask_and_store(batches):
                self._n_texts += len(reply.answers)
                label_counts.update(one.classes for one in reply.answers if one.outcome == "labelled")
                self._show_progress("texts", self._n_texts, total)
            has_warned = has_warned or self._warn_if_one_class_dominates(label_counts)

    def label_words(self, schedule: Schedule) -> None:
        if self.has_stopped_early:
            return
        n_done = 0
        for reply in self._ask_and_store(schedule.word_batches()):
            n_done += len(reply.answers)
            self._show_progress("words", n_done, len(schedule.words))

    def _ask_and_store(self, batches: list[Batch]) -> Iterator[Reply]:
        """Each reply, once it is stored."""
        for reply in ask_batches(self._client, self._task, batches, lambda: self.has_stopped_early):
            _record_reply(self._store, self._labeller, self._task, reply)
            self._n_tokens += sum(reply.usage or ())
            if reply.problem and not self._has_shown_problem:
                self._has_shown_problem = True
                progress.warn(f"A call brought no label. {reply.problem}")
            self._count_failures(reply)
            yield reply

    def _count_failures(self, reply: Reply) -> None:
        if not reply.has_failed:
            self._n_failed_in_a_row = 0
            return
        batch_size = self._client.options.batch_size
        # A batch of words is longer than one of texts, but counts the same.
        self._n_failed_in_a_row += min(len(reply.answers), batch_size)
        if self._n_failed_in_a_row >= _MAX_FAILED_BATCHES * batch_size and not self.has_stopped_early:
            self.has_stopped_early = True
            progress.warn(f"Stopped early, since {self._client.name} keeps giving no usable answer.")

    def _show_progress(self, what: str, done: int, total: int) -> None:
        if self._n_tokens:
            progress.annotate(counted(self._n_tokens, "token"))
        progress.advance(f"Asking about {what}", done, total)

    def _warn_if_one_class_dominates(self, label_counts: Counter[tuple[int, ...]]) -> bool:
        """Warn if nearly all the labels are the same. Returns whether it did."""
        if not label_counts:
            return False
        classes, count = label_counts.most_common(1)[0]
        total = label_counts.total()
        if not classes or count < max(_DOMINANT_SHARE * total, _MIN_DOMINANT_LABELS):
            return False
        names = " and ".join(repr(self._task.names[number]) for number in classes)
        progress.warn(
            f"{self._client.name} gave {names} to nearly every text: {count:,} of {total:,}. Unless "
            "that is right, discard the run, and describe the classes or try a larger model."
        )
        return True


def _record_reply(store: Store, labeller: Labeller, task: Task, reply: Reply) -> None:
    """Store the answers of one call, less those for texts that have been removed since."""
    with store.acting("label", labeller) as (action, before):
        action.set_details({"tokens": reply.usage})
        if reply.batch.is_words:
            action.connection.executemany(
                "INSERT INTO word_decisions VALUES (NULL, ?, ?, ?, ?)",
                (
                    (action.id, word, outcome, as_json(classes))
                    for word, (outcome, classes) in zip(reply.batch.strings, reply.answers, strict=True)
                ),
            )
            # The texts that held a word may have been removed while it was being asked about.
            erase_unused_words(action.connection)
            return
        unknown = sorted(action.classes.names.keys() - task.names.keys()) if task.has_tags else []
        action.decide(
            Decision(text_id, outcome, classes, unknown)
            for text_id, (outcome, classes) in zip(reply.batch.ids, reply.answers, strict=True)
            if before.is_present[text_id]
        )
