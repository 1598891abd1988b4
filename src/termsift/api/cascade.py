"""The cascade, as a program uses it."""

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from termsift.api.labels import Labels
from termsift.cascade.asking import Asker
from termsift.cascade.learner import Learner
from termsift.cascade.router import Router
from termsift.cascade.summary import CascadeSummary, Tally
from termsift.cascade.teacher_step import VectorCache
from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_count
from termsift.core.wording import counted, inert
from termsift.data.columns import Columns
from termsift.files.appending import Appender
from termsift.files.table import Table
from termsift.files.writing import check_output
from termsift.labelling.llm.clients import Client, open_client
from termsift.labelling.llm.options import ClientOptions
from termsift.model.answers import Decisions
from termsift.model.model import Model
from termsift.semisupervised.encoder import open_teacher
from termsift.store.store import Store
from termsift.text.inputs import as_texts, text_batches
from termsift.training.settings import checked_settings

# This many rows of a table are answered together, in a random order.
_PIECE_ROWS = 100_000
# This many of a store's texts settle `teacher="auto"`.
_TEXTS_FOR_LANGUAGE = 2000


class Cascade:
    """Answers the texts that it is sure of, passes the rest on to a language model, and learns from those.

    A random share of the texts is passed on whatever the confidence. These audits set the threshold, so that
    at most `max_error` of all texts get an answer that differs from the language model's, at 95% confidence
    on unchanged traffic. Only texts that were passed on are stored. Threads may share a cascade, and
    processes its store.

    Parameters
    ----------
    llm
        A model's name, or any function from a list of texts to their labels, with None for no answer.
    store
        The file of labels that holds all its state, which is made if there is none.
    classes, tags
        As in `Labels`. A store that has its classes needs neither.
    max_error
        The most that may differ, as a share of all texts.
    teacher
        As in `TermClassifier`. Texts that the terms are unsure of go to this encoder first.
    url, yes, extra_body, concurrency, batch_size, timeout
        As in `Labels.ask`.
    ask
        The most texts that this object may pass on.
    patient
        Try a busy server again for some minutes. With False it is tried again once, after two seconds.
    n_jobs
        Threads for fitting and predicting; -1 is one for each core.
    random_state
        A seed for the audits.

    Examples
    --------
    >>> import tempfile
    >>> def llm(texts):
    ...     return ["fault" if "leaks" in text else "praise" for text in texts]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cascade = Cascade(llm, f"{folder}/reviews.labels", classes=["fault", "praise"])
    ...     cascade.predict(["It leaks", "Pours well"]).tolist()
    ...     cascade.decide(["It leaks"])["decided_by"].tolist()
    ['fault', 'praise']
    ['store']
    """

    def __init__(
        self,
        llm: str | Callable[[list[str]], Any],
        store: str | os.PathLike[str] | Labels,
        classes: Iterable[Label] | Mapping[Label, str] | None = None,
        tags: bool = False,
        max_error: float = 0.03,
        teacher: Any = None,
        url: str | None = None,
        yes: bool = False,
        *,
        ask: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        concurrency: int = ClientOptions.concurrency,
        batch_size: int = ClientOptions.batch_size,
        timeout: float = ClientOptions.timeout,
        patient: bool = True,
        n_jobs: int = -1,
        random_state: Any = None,
    ) -> None:
        if max_error is None:
            raise TermsiftError("A cascade needs `max_error=`, a share such as 0.03.")
        settings = checked_settings({}, (), max_error=max_error, n_jobs=n_jobs, random_state=random_state)
        limit = None if ask is None else check_count("`ask=`", ask, least=0)
        options = ClientOptions(extra_body, concurrency, batch_size, timeout, patient or callable(llm))
        client = open_client(llm, url, options)
        opened = _open_store(store, classes, tags)

        asker = Asker(opened, client, limit, yes)
        learner = Learner(opened, float(max_error), _open_vectors(teacher, opened, n_jobs), n_jobs)
        tally = Tally(opened, float(max_error))
        self.router = Router(opened, asker, learner, tally, np.random.default_rng(settings.random_state))
        weakref.finalize(self, _close, tally, client)

    @property
    def model(self) -> Model | None:
        """The present term list, which by itself answers every text. None until the labels are enough."""
        learner = self.router.learner
        learner.update()
        learner.refit_if_needed()
        return learner.policy.model.terms if learner.policy.model else None

    def predict(self, X: Any) -> Any:
        """An array with the label of each text, or a list with its tags. It is None where there is none."""
        predictions: Array = self.decide(X)["prediction"]
        return predictions.tolist() if self.router.store.has_tags else predictions

    def decide(self, X: Any) -> Decisions:
        """Each text's `prediction`, `confidence`, `decided_by`, `unaudited` and `cause`.

        `decided_by` is "terms" or "teacher" for a local answer, which alone has a `confidence`: its
        probability against the runner-up. Otherwise it is "language model", "store" for an answer that it
        gave before, or "person". A text with no prediction has a `cause`. `unaudited` marks the local answers
        that were given while audits could not run.

        Parameters
        ----------
        X
            A column of texts, or a table from `termsift.read`.
        """
        batches = enumerate(text_batches(X))
        decisions = Decisions.joined([self.router.decide(texts, tries_again=not at) for at, texts in batches])
        self._warn(**_count_gaps(decisions))
        return decisions

    def write(
        self, table: Table, output: str | os.PathLike[str], guard: bool = True, *, force: bool = False
    ) -> int:
        """Write every row of a table with the columns of `decide`. Returns how many texts got no answer.

        Writing it again goes on from there, since no stored answer is paid for twice. Blank texts are not
        counted. The parameters `table`, `output`, `guard` and `force` are as in `write_predictions`.
        """
        check_output(output := os.fspath(output))
        dataset = table.dataset("ignored")
        if dataset.scheduler:
            raise TermsiftError("A cascade runs where its store is. Read the table without `scheduler=`.")
        has_started = False
        n_sent_before = self.summary().sent

        def decide(texts: Any) -> Decisions:
            nonlocal has_started
            decisions = self.router.decide(as_texts(texts), tries_again=not has_started)
            has_started |= len(texts) > 0
            return decisions

        appender = Appender(decide, _count_gaps, guard, _PIECE_ROWS, threads=1)
        counts = appender.write_file(table, dataset, output, force)
        n_sent = self.summary().sent - n_sent_before
        progress.note(
            f"For these {counted(counts['rows'], 'row')}, the language model got {counted(n_sent, 'text')}."
        )
        self._warn(counts["n_unanswered"], counts["n_unaudited"])
        return counts["n_unanswered"]

    def summary(self) -> CascadeSummary:
        """The share sent on, the tokens used and the measured error, for all that the store has served."""
        return self.router.summary()

    def __repr__(self) -> str:
        return inert(f"<termsift.Cascade {self.router.store.name}, before {self.router.asker.client.name}>")

    def _warn(self, n_unanswered: int, n_unaudited: int) -> None:
        problem = self.router.asker.problem
        effects = [f"{counted(n_unanswered, 'text')} got no answer"] * bool(n_unanswered)
        effects += [f"{counted(n_unaudited, 'local answer')} could not be audited"] * bool(n_unaudited)
        if effects:
            progress.warn(f"{', and '.join(effects)}. {problem or 'The language model gave some no label.'}")


def _count_gaps(decisions: Decisions) -> dict[str, int]:
    return {"n_unanswered": decisions.n_doubtful, "n_unaudited": int(decisions["unaudited"].sum())}


def _open_store(store: Any, classes: Any, tags: bool) -> Store:
    """The store with these classes, which must be enough to choose from."""
    path = store.store.database.path if isinstance(store, Labels) else store
    if classes is None and not os.path.exists(path):  # noqa: PTH110
        raise TermsiftError(f"There is no store {os.fspath(path)} yet. To start one, give its `classes=`.")
    opened = Labels(path, classes, tags).store
    if len(opened.now().classes.names) < (1 if opened.has_tags else 2):
        raise TermsiftError(
            f"{opened.name} needs at least two classes, or one tag. Give them with `classes=`."
        )
    return opened


def _open_vectors(teacher: Any, store: Store, n_jobs: int) -> VectorCache | None:
    if teacher is None:
        return None
    sample = list(store.texts(store.now().order[:_TEXTS_FOR_LANGUAGE]).values())
    opened = open_teacher(teacher, Columns(sample, None, None, {}, store.name, False), n_jobs)
    return VectorCache(opened) if opened else None


def _close(tally: Tally, client: Client) -> None:
    client.close()
    # The store may have been deleted by now, and nobody is left to tell.
    with suppress(TermsiftError):
        tally.flush()
