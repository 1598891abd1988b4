"""The labelling page's controller: all that the page asks of a store and its active learner."""

import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from termsift.api.labels import Labels
from termsift.api.reporting import report
from termsift.cascade.summary import CascadeSummary, read_summary
from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.threads import quick_switching
from termsift.diagnostics.audit import audit_labels
from termsift.evaluation.training_summary import TrainingSummary
from termsift.labelling.learner import ActiveLearner, Refitter
from termsift.labelling.progress import Progress, Trainer
from termsift.labelling.query_strategies import Question, is_open
from termsift.labelling.team_queue import TeamQueue
from termsift.semisupervised.encoder import open_teacher
from termsift.store.agreement import Agreement
from termsift.store.errors import StoreError
from termsift.store.runs import Run
from termsift.store.sheets.exporting import sheet_name, write_labelled_sheet
from termsift.store.store import Seen
from termsift.store.stored_texts import StoredTexts
from termsift.store.summary import StoreSummary
from termsift.training.parameters import TrainingParameters, names_of
from termsift.training.settings import checked_settings
from termsift.training.validation.folds import MIN_TEXTS
from termsift.web.items import Item, items_of, search

if TYPE_CHECKING:
    from termsift.explore.themes import Theme

_LISTED = 50
_RESERVED = 50
# Themes are found among this many texts, and a teacher is chosen by them.
_SAMPLE = 20_000


@dataclass(frozen=True, repr=False)
class State(StoreSummary, view="store"):
    """A summary of the store as a session sees it."""

    is_learning: bool
    version: int  # it changes with every write, by any process
    labeller: str  # the name that labels are given under, if any


class Session:
    """A store whose active learner refits in a thread. Use it in a `with` block, from any thread.

    Texts go by id, and a class by any spelling of its name. A method that writes returns once its change is
    on disk, with the id of its action for `undo`. Those, `state`, `next` and `item` never wait for a fit.
    """

    def __init__(self, labels: Labels, teacher: Any = None, labeller: str | None = None) -> None:
        self._labels, self._store = labels, labels.store
        self._settings = checked_settings({"teacher": teacher}, names_of(TrainingParameters), assess=True)
        opened = open_teacher(teacher, self._sample(), self._settings.n_jobs)
        self._learner = ActiveLearner(self._store, self._settings, opened)
        self._trainer, self._refitter = Trainer(self._learner), Refitter(self._learner)
        self._queue = TeamQueue(self._learner)
        self._person = self._store.person(labeller)
        # By action, a class and the texts that were unticked for it in Find.
        self._rejected: dict[int, tuple[Label, Sequence[int]]] = {}

    def __enter__(self) -> Self:
        self._on_exit = ExitStack()
        self._on_exit.callback(self._refitter.stop)
        self._on_exit.enter_context(quick_switching())
        return self

    def __exit__(self, *_: object) -> None:
        self._on_exit.close()

    def as_labeller(self, name: str) -> "Session":
        """The same session, in which this person gets the texts and gives the labels."""
        session = copy(self)
        session._person = self._store.person(name)
        return session

    def wait(self) -> None:
        """Return once the learner has caught up with the labels."""
        self._learner.refresh(exactly=True)

    def state(self) -> State:
        snapshot = self._store.now()
        summary = vars(StoreSummary.of(self._store))
        return State(
            **summary, is_learning=self._catch_up(), version=snapshot.version, labeller=self._person.name
        )

    def next(self, n: int = 1, exclude: Collection[int] = (), only_random: bool = False) -> list[Item]:
        """The texts that this person should label next, besides those in `exclude`, which they hold."""
        self._catch_up()
        return self._items(self._queue.next(n, self._person.voter, exclude, only_random=only_random))

    def item(self, text_id: int) -> Item:
        """One text, with no suggestion, since it may be a random text."""
        self._store.check_texts([text_id], self._store.now())
        return items_of(self._store, [Question(text_id, "")], None, self._person.voter)[0]

    def label(self, text_id: int, label: Any, seen: Seen | None = None) -> int:
        """Give a text a class, or a list of all its tags. None takes this person's label back."""
        return self._done(self._store.label(text_id, label, self._person, seen=seen))

    def settle(self, text_id: int, label: Any, seen: Seen | None = None) -> int:
        """Decide a text's label, after seeing what others gave it."""
        return self._done(self._store.settle(text_id, label, self._person, seen))

    def skip(self, text_id: int) -> int:
        """Leave a text until there is no other."""
        return self._done(self._store.skip(text_id, self._person))

    def accept(
        self, label: Label, ids: Sequence[int], rejected: Sequence[int] = (), seen: Seen | None = None
    ) -> int:
        """Give many texts one class or tag. The `rejected` are not offered for it again, and lack the tag."""
        action = self._store.label_many(label, ids, rejected, self._person, seen)
        if not self._store.has_tags:
            self._rejected[action] = self._class(label), rejected
        return self._done(action)

    def undo(self, action: int) -> None:
        self._store.undo(action)
        self._rejected.pop(action, None)
        self._catch_up()

    def remove(self, text_id: int) -> None:
        """Erase a text from the store, for good."""
        self._store.remove(text_id)
        self._catch_up()

    def runs(self) -> list[Run]:
        return self._labels.runs()

    def discard(self, run: int) -> None:
        """Take back the labels and words of one run of a language model."""
        self._labels.discard(run)
        self._catch_up()

    def add_class(self, name: Label, description: str = "") -> int:
        if self._store.now().classes.find(name) is not None:
            raise StoreError(f"There is a class {name!r} already.", "class_exists")
        return self._done(self._store.add_classes({name: description}, self._person))

    def describe(self, name: Label, description: str) -> int:
        return self._done(self._store.add_classes({self._class(name): description}, self._person))

    def rename(self, old: Label, new: Label) -> int:
        """Rename a class, or merge it into `new` if that exists."""
        return self._done(self._store.rename(old, new, self._person))

    def delete_class(self, name: Label) -> int:
        return self._done(self._store.delete_class(name, self._person))

    def search(self, query: str, n: int = _LISTED) -> list[Item]:
        """Texts that contain every word of the query. Unlabelled ones come first."""
        return self._listed(search(self._store, query, n))

    def like(self, label: Label, n: int = _LISTED) -> list[Item]:
        """The unlabelled texts most like a class, but for the next random texts, which must get no hint."""
        snapshot = self._store.now()
        name, is_wanted = self._class(label), is_open(snapshot)
        if snapshot.has_tags:
            is_wanted &= snapshot.where(lambda one: one.label is None or name in one.unknown_tags)
        is_wanted[snapshot.undrawn[: min(_RESERVED, len(snapshot.undrawn) // 20)]] = False
        return self._most_like(name, is_wanted, n)

    def may_belong(self, label: Label, n: int = _LISTED) -> list[Item]:
        """The likeliest for a class of the texts that were labelled before it was added."""
        name, snapshot = self._class(label), self._store.now()
        if snapshot.has_tags:
            return self._most_like(
                name, snapshot.where(lambda annotation: name in annotation.unknown_tags), n
            )
        is_other = snapshot.where(lambda annotation: annotation.label not in (None, name))
        return self._most_like(name, is_other & (snapshot.actions < snapshot.classes.since(name)), n)

    def of_class(self, label: Label, n: int = _LISTED, start: int = 0) -> list[Item]:
        """A class's texts, the latest first."""
        name, snapshot = self._class(label), self._store.now()
        ids = snapshot.latest_first(snapshot.where(lambda annotation: name in annotation.classes))
        return self._listed(ids[start : start + n].tolist())

    def disagreements(self, n: int = _LISTED) -> list[Item]:
        """The texts on which people differ, each with their votes."""
        return items_of(self._store, [Question(one, "") for one in self._store.now().disputed[:n]], None)

    def agreement(self) -> Agreement:
        return self._labels.agreement()

    def cascade(self) -> CascadeSummary:
        return read_summary(self._store)

    def suspects(self, n: int = _LISTED) -> list[Item]:
        """The least probable labels, as `audit` finds them, each with its held-out prediction.

        One that a person has given again is left out.
        """
        snapshot = self._store.now()
        ids = np.flatnonzero(snapshot.is_labelled)
        if len(ids) < MIN_TEXTS or sum(map(bool, snapshot.class_sizes().values())) < 2:
            return []
        confirmed = self._store.confirmed()
        with progress.silenced():
            audit = audit_labels(StoredTexts(self._store, snapshot, ids), self._settings, n + len(confirmed))
        suggested = {int(one.place.number): one.suggested for one in audit.suspects}
        items = self._listed([text_id for text_id in suggested if text_id not in confirmed][:n])
        return [replace(item, suggestion=suggested[item.id]) for item in items]

    def themes(self) -> "list[Theme]":
        """What the texts are about, to start classes from."""
        from termsift.api.exploring import terms  # It loads scikit-learn.

        texts = [text for batch in self._sample().batches() for text in batch.texts]
        with progress.silenced():
            found: Any = terms(texts, themes=True)
        return list(found.themes)

    def progress(self) -> Progress:
        """The score and the leading terms of the model that `train` would give now. This takes seconds."""
        with progress.silenced():
            return self._trainer.progress()

    def download(self, kind: str, language: str = "en") -> tuple[str, bytes]:
        """The name and the content of the "model", its "report", or the "sheet" of labels and predictions."""
        check_choice("download", kind, ("model", "report", "sheet"))
        stem = PurePath(self._store.name).stem
        with tempfile.TemporaryDirectory() as folder, progress.silenced():
            if kind == "model":
                self._trained().model.save(path := Path(folder, f"{stem}.json"))
            elif kind == "report":
                page = report(self._trained(), language=language, title=stem)
                page.save(path := Path(folder, f"{stem}.html"))
            else:
                path = Path(folder, sheet_name(self._store))
                write_labelled_sheet(self._store, self._trainer.model_if_any(), str(path))
            return path.name, path.read_bytes()

    def _trained(self) -> TrainingSummary:
        try:
            return self._trainer.summary()
        except TermsiftError as error:
            raise StoreError(str(error), "too_few_labels") from None

    def _sample(self) -> StoredTexts:
        snapshot = self._store.now()
        return StoredTexts(self._store, snapshot, snapshot.order[:_SAMPLE])

    def _class(self, label: Label) -> Label:
        classes = self._store.now().classes
        return classes.names[classes.number(label)]

    def _catch_up(self) -> bool:
        """Whether the learner is behind, in which case it is woken."""
        if is_behind := self._learner.is_behind(self._store.now()):
            self._refitter.wake()
        return is_behind

    def _done(self, action: int) -> int:
        self._refitter.wake()
        return action

    def _most_like(self, name: Label, is_wanted: Array, n: int) -> list[Item]:
        plan = self._learner.refresh(exactly=True)
        for label, ids in list(self._rejected.values()):
            if label == name:
                is_wanted[list(ids)] = False
        return self._listed(plan.fit.most_like(name, is_wanted, n) if plan else [])

    def _listed(self, ids: Iterable[int]) -> list[Item]:
        return self._items(Question(text_id, "") for text_id in ids)

    def _items(self, questions: Iterable[Question]) -> list[Item]:
        plan = self._learner.plan
        return items_of(self._store, questions, plan.fit if plan else None, self._person.voter)
