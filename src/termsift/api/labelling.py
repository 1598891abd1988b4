"""A sitting at a store: all that the labelling page asks of the library."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from termsift.api.labels import Labels
from termsift.api.reporting import report
from termsift.api.store_files import write_labelled_sheet
from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.evaluate.audit import audit_labels
from termsift.label.choosing import Question, is_open
from termsift.label.items import Item, items_of, search
from termsift.label.learner import Learner, Refitter
from termsift.label.outlook import Progress, Trainer
from termsift.label.runs import Run
from termsift.label.stored_texts import StoredTexts
from termsift.label.summary import StoreSummary
from termsift.learn.cross_validation import MIN_TEXTS
from termsift.learn.parameters import TrainingParameters, names_of
from termsift.learn.settings import checked_settings
from termsift.model.model import Model
from termsift.teach.encoder import open_teacher

if TYPE_CHECKING:
    from termsift.explore.themes import Theme

_LISTED = 50
_RESERVED = 50
_TURN_SECONDS = 0.0002
# Themes are found among so many texts, and a teacher is chosen by them.
_SAMPLE = 20_000


@dataclass(frozen=True, repr=False)
class State(StoreSummary, view="store"):
    """A summary of the store as a session sees it."""

    is_learning: bool
    version: int  # it changes with every write, by any process


class Session:
    """A store with a learner at work behind it. Use it in a `with` block; any thread may call any method.

    Texts go by id, and a class by any spelling of its name. A method that writes returns once its change is
    on disk, with the id of its action for `undo`. Those, `state`, `next` and `item` never wait for a fit.
    """

    def __init__(self, labels: Labels, teacher: Any = None) -> None:
        self._labels, self._store = labels, labels.store
        self._settings = checked_settings({"teacher": teacher}, names_of(TrainingParameters), assess=True)
        opened = open_teacher(teacher, self._sample(), self._settings.n_jobs)
        self._learner = Learner(self._store, self._settings, opened)
        self._trainer, self._refitter = Trainer(self._learner), Refitter(self._learner)
        self._rejected: defaultdict[Label, set[int]] = defaultdict(set)

    def __enter__(self) -> Self:
        # A thread waits this long for its turn after each call to SQLite, if another is busy training.
        self._usual_turn = sys.getswitchinterval()
        sys.setswitchinterval(_TURN_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setswitchinterval(self._usual_turn)
        self._refitter.stop()

    def wait(self) -> None:
        """Return once the learner has caught up with the labels."""
        self._learner.refresh(exactly=True)

    def state(self) -> State:
        standing = self._store.now()
        summary = vars(StoreSummary.of(self._store))
        return State(**summary, is_learning=self._catch_up(), version=standing.version)

    def next(self, n: int = 1, focus: Label | None = None, exclude: Collection[int] = ()) -> list[Item]:
        """The texts to label next, besides those in `exclude`. `focus` is a class to look for."""
        self._catch_up()
        return self._items(self._learner.questions(n, focus, exclude))

    def item(self, text_id: int) -> Item:
        """One text, with no suggestion, since it may be a random row."""
        self._store.check_texts([text_id], self._store.now())
        return items_of(self._store, [Question(text_id, "")], None)[0]

    def label(self, text_id: int, label: Any) -> int:
        """Give a text a class, or a list of all its tags. None takes its label back."""
        return self._done(self._store.label(text_id, label))

    def skip(self, text_id: int) -> int:
        """Leave a text until there is no other."""
        return self._done(self._store.skip(text_id))

    def accept(self, label: Label, ids: Sequence[int], rejected: Sequence[int] = ()) -> int:
        """Give many texts one class or tag. The `rejected` are not offered for it again, and lack the tag."""
        action = self._store.label_many(label, ids, rejected)
        if not self._store.has_tags:
            self._rejected[self._class(label)].update(rejected)
        return self._done(action)

    def undo(self, action: int | None = None) -> list[int]:
        """Undo an action, or else a person's latest. Returns the ids of the texts that it had decided."""
        ids = self._store.undo(action)
        self._catch_up()
        return ids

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
            raise TermsiftError(f"There is a class {name!r} already.")
        return self._done(self._store.add_classes({name: description}))

    def describe(self, name: Label, description: str) -> int:
        return self._done(self._store.add_classes({self._class(name): description}))

    def rename(self, old: Label, new: Label) -> int:
        """Rename a class, or merge it into `new` if that exists."""
        return self._done(self._store.rename(old, new))

    def delete_class(self, name: Label) -> int:
        return self._done(self._store.delete_class(name))

    def search(self, query: str, n: int = _LISTED) -> list[Item]:
        """Texts that hold every word of the query. Unlabelled ones come first."""
        return self._listed(search(self._store, query, n))

    def like(self, label: Label, n: int = _LISTED) -> list[Item]:
        """The unlabelled texts most like a class, but for the next random rows, which must get no hint."""
        standing = self._store.now()
        is_wanted = is_open(standing)
        is_wanted[standing.undrawn[: min(_RESERVED, len(standing.undrawn) // 20)]] = False
        return self._most_like(self._class(label), is_wanted, n)

    def may_belong(self, label: Label, n: int = _LISTED) -> list[Item]:
        """The likeliest for a class of the texts that were labelled before it was added."""
        name, standing = self._class(label), self._store.now()
        if standing.has_tags:
            return self._most_like(name, standing.where(lambda verdict: name in verdict.unknown_tags), n)
        is_other = standing.where(lambda verdict: verdict.label not in (None, name))
        return self._most_like(name, is_other & (standing.actions < standing.classes.since(name)), n)

    def of_class(self, label: Label, n: int = _LISTED, start: int = 0) -> list[Item]:
        """A class's texts, the latest first."""
        name, standing = self._class(label), self._store.now()
        ids = standing.latest_first(standing.where(lambda verdict: name in verdict.classes))
        return self._listed(ids[start : start + n].tolist())

    def doubted(self, n: int = _LISTED) -> list[Item]:
        """The least probable labels, as `audit` finds them, each with its held-out prediction.

        One that a person has given again is left out.
        """
        standing = self._store.now()
        ids = np.flatnonzero(standing.is_labelled)
        if len(ids) < MIN_TEXTS or sum(map(bool, standing.class_sizes().values())) < 2:
            return []
        confirmed = self._store.confirmed()
        with progress.silenced():
            audit = audit_labels(StoredTexts(self._store, standing, ids), self._settings, n + len(confirmed))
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
                self._trainer.summary().model.save(path := Path(folder, f"{stem}.json"))
            elif kind == "report":
                page = report(self._trainer.summary(), language=language, title=stem)
                page.save(path := Path(folder, f"{stem}.html"))
            else:
                path = write_labelled_sheet(self._labels, self._model_if_any(), Path(folder))
            return path.name, path.read_bytes()

    def _model_if_any(self) -> Model | None:
        try:
            return self._trainer.summary().model
        except TermsiftError:  # The labels are too few.
            return None

    def _sample(self) -> StoredTexts:
        standing = self._store.now()
        return StoredTexts(self._store, standing, standing.order[:_SAMPLE])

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
        is_wanted[list(self._rejected[name])] = False
        return self._listed(plan.fit.most_like(name, is_wanted, n) if plan else [])

    def _listed(self, ids: Iterable[int]) -> list[Item]:
        return self._items(Question(text_id, "") for text_id in ids)

    def _items(self, questions: Iterable[Question]) -> list[Item]:
        plan = self._learner.plan
        return items_of(self._store, questions, plan.fit if plan else None)
