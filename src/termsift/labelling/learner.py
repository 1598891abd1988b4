"""Pool-based active learning on a store: refit after every few labels, and plan the next questions."""

import logging
import threading
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.labelling.model_disagreements import model_disagreements
from termsift.labelling.query_strategies import (
    Question,
    can_rank_by_uncertainty,
    diverse_texts,
    is_open,
    mixed,
    uncertain_texts,
)
from termsift.labelling.quick_fit import LINKED, MOST_CHARACTERS, QuickFit, TextVectors
from termsift.semisupervised.encoder import Teacher
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store
from termsift.training.settings import Settings

# The fit is renewed after this many changes, or sooner while they are a tenth of all the labels.
REFIT_AFTER = 10
# Enough questions for a quick labeller to go on with while the next fit is made.
_PLANNED = 50
# The texts that are learnt from: the first unlabelled ones in the random order, and the latest labelled.
_SAMPLE = 20_000
# A new sample is taken when no more than this share of it is left to label.
_LEFT = 0.75
_READ_AT_ONCE = 500


@dataclass(frozen=True)
class Plan:
    """A fit, and what it would ask."""

    fit: QuickFit
    questions: list[Question]


class ActiveLearner:
    """Makes plans for one store. `refresh` takes a moment, and `plan` is always the latest that was made."""

    def __init__(
        self, store: Store, settings: Settings, teacher: Teacher | None = None, for_person: bool = True
    ) -> None:
        self._for_person = for_person  # who is first asked where a language model and the fit disagree
        self.store, self.settings, self.teacher = store, settings, teacher
        self.plan: Plan | None = None
        self._diverse_ids: list[int] = []
        self._lock = threading.Lock()

    def refresh(self, n_questions: int = 0, exactly: bool = False) -> Plan | None:
        """The plan, made anew if it is out of date or, with `exactly`, if anything at all has changed.

        None if the store has no texts.
        """
        with self._lock:
            snapshot, plan = self.store.now(), self.plan
            if not len(snapshot.order):
                self.plan = None
            elif (
                plan is None
                or self.is_behind(snapshot, n_questions)
                or (exactly and snapshot.version != plan.fit.snapshot.version)
            ):
                fit = QuickFit.of(self._vectors(snapshot), snapshot)
                disputed = model_disagreements(fit) if self._for_person else {}
                first = [Question(one, "disagree", answer) for one, answer in disputed.items()]
                self.plan = Plan(fit, first + self._questions(fit, max(n_questions, _PLANNED)))
            return self.plan

    def is_behind(self, snapshot: Snapshot, n_questions: int = 0) -> bool:
        """Whether enough has changed since the plan was made, or it has too few questions left."""
        if (plan := self.plan) is None:
            return bool(len(snapshot.order))
        then = plan.fit.snapshot
        if then.classes.descriptions != snapshot.classes.descriptions or not then.has_rows_of(snapshot):
            return True
        n_changes = int((then.actions != snapshot.actions).sum())
        is_wanted = is_open(snapshot)
        n_left = sum(is_wanted[question.text_id] for question in plan.questions)
        return n_changes >= min(REFIT_AFTER, 1 + then.is_labelled.sum() // 10) or n_left < n_questions

    def questions(self, n: int, focus: Label | None = None, held: Collection[int] = ()) -> list[Question]:
        """Up to `n` texts to label, by the plan as it is. Until there is one, they are random texts."""
        plan, snapshot = self.plan, self.store.now()
        planned = plan.questions if plan else []
        found: list[Question] = []
        if focus is not None:
            label = snapshot.classes.names[snapshot.classes.number(focus)]
            is_wanted = is_open(snapshot)
            is_wanted[[one for one in held if 0 <= one < len(is_wanted)]] = False
            found = (
                [Question(one, "focus") for one in plan.fit.most_like(label, is_wanted, n)] if plan else []
            )
        rest = mixed(snapshot, planned, [*held, *(question.text_id for question in found)])
        return [*found, *islice(rest, n - len(found))]

    def _vectors(self, snapshot: Snapshot) -> TextVectors:
        """The last plan's vectors, with any texts that were labelled elsewhere in the store. Or new ones."""
        unlabelled = snapshot.order[is_open(snapshot)[snapshot.order]][:_SAMPLE]
        labelled = snapshot.latest_first(snapshot.is_labelled)[:_SAMPLE]
        if self.plan and self.plan.fit.snapshot.has_rows_of(snapshot):
            vectors = self.plan.fit.vectors
            if np.isin(unlabelled, vectors.ids).sum() >= _LEFT * len(unlabelled):
                missing = self._starts(np.setdiff1d(labelled, vectors.ids))
                return vectors.extend(missing) if missing else vectors
        self._diverse_ids = []
        skipped = np.flatnonzero(snapshot.is_skipped)[:_SAMPLE]
        # Only the first texts have neighbours, and the latest labels among them show what is covered.
        latest, older = np.split(labelled, [LINKED // 5])
        texts = self._starts(np.concatenate([latest, unlabelled, older, skipped]))
        return TextVectors(texts, self.settings, self.teacher)

    def _starts(self, ids: Array) -> dict[int, str]:
        return {
            text_id: text[:MOST_CHARACTERS]
            for start in range(0, len(ids), _READ_AT_ONCE)
            for text_id, text in self.store.texts(ids[start : start + _READ_AT_ONCE]).items()
        }

    def _questions(self, fit: QuickFit, n: int) -> list[Question]:
        snapshot = fit.snapshot
        if can_rank_by_uncertainty(fit):
            return uncertain_texts(fit, n)
        is_wanted = is_open(snapshot)
        self._diverse_ids = [text_id for text_id in self._diverse_ids if is_wanted[text_id]]
        if len(self._diverse_ids) < n:
            self._diverse_ids = diverse_texts(fit.vectors, snapshot, len(snapshot.classes.names) + 2 * n)
        return [Question(text_id, "diverse") for text_id in self._diverse_ids]


class Refitter(progress.Listener):
    """A thread that refreshes a learner's plan whenever it is woken, so that no caller has to wait."""

    def __init__(self, learner: ActiveLearner) -> None:
        self._learner, self._is_wanted, self._is_stopped = learner, threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="termsift-learner", daemon=True)
        self._thread.start()
        self.wake()

    def wake(self) -> None:
        self._is_wanted.set()

    def stop(self) -> None:
        self._is_stopped = True
        self.wake()
        self._thread.join()

    def advance(self, stage: str, done: int, total: int | None) -> None:
        """End the thread at its next step once it is stopped, since a teacher may have minutes to go."""
        if self._is_stopped:
            raise SystemExit

    def _run(self) -> None:
        while self._is_wanted.wait() and not self._is_stopped:
            self._is_wanted.clear()
            try:
                with progress.listening(self):
                    self._learner.refresh()
            except SystemExit:
                break
            except Exception:  # Labelling goes on with the last plan, and the next label tries again.
                logging.getLogger("termsift").exception("Could not learn from the latest labels.")
