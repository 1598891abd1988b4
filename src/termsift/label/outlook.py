"""How far labelling has come: the real model of the labels so far, and whether more of them still help."""

import threading
from dataclasses import dataclass

import numpy as np

from termsift.core.errors import TermsiftError
from termsift.evaluate.training_summary import TrainingSummary, summarise
from termsift.label.learner import Learner
from termsift.label.quick_fit import QuickFit
from termsift.label.standing import Standing
from termsift.label.stored_texts import StoredTexts
from termsift.learn.training_set import MIN_POOL, TrainingSet
from termsift.linear.statistics import Interval
from termsift.teach.reading import MAX_UNLABELLED, read_training_set
from termsift.teach.teaching import train_model

# A score on fewer random rows says next to nothing.
MIN_RANDOM = 20
# The latest labels, as a share of all.
_RECENT = 0.2
# Answers have settled once those labels leave Cohen's kappa between the two fits above this.
_SETTLED = 0.95


@dataclass(frozen=True)
class Progress:
    """How good the model of the labels so far is. Shares and scores are from 0 to 1."""

    labelled: int
    random: int
    needed: int  # further random rows, before there is a score
    score: float | None  # macro-F1, as `train` prints it
    interval: Interval | None
    language_model_score: float | None  # its macro-F1 on those of the random rows that it has answered
    leading_terms: dict[str, list[str]]
    recent: int
    changed: float | None  # the share of the texts whose answer the `recent` labels changed
    still_helps: bool | None


class Trainer:
    """Trains the model that `train` would. It keeps one training set, so that texts are counted once."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._lock = learner, threading.Lock()
        self._last: tuple[Standing, TrainingSet, TrainingSummary] | None = None

    def summary(self) -> TrainingSummary:
        """The model of the labels as they stand. It is an error if they are too few for one."""
        with self._lock:
            standing = self._learner.store.now()
            if self._last is None or self._last[0].version != standing.version:
                data = self._training_set(standing)
                self._last = standing, data, summarise(data, train_model(data))
            return self._last[2]

    def progress(self) -> Progress:
        standing, plan = self._learner.store.now(), self._learner.refresh(exactly=True)
        n_random = int(standing.is_random.sum())
        needed = max(min(MIN_RANDOM - n_random, len(standing.undrawn)), 0)
        try:
            summary = self.summary()
        except TermsiftError:  # The labels are too few.
            summary = None
        scores = summary.scores if summary and not needed else None
        scores = None if scores and scores.is_agreement else scores
        theirs = scores.language_model.get("own_scores") if scores and scores.language_model else None
        n_recent, changed, kappa = _recent_change(plan.fit) if plan else (0, None, None)
        return Progress(
            int(standing.is_labelled.sum()),
            n_random,
            needed,
            scores.macro_f1 if scores else None,
            scores.macro_f1_interval if scores else None,
            theirs["macro_f1"] if theirs else None,
            {str(label): terms for label, terms in summary.leading_terms.items()} if summary else {},
            n_recent,
            changed,
            None if kappa is None or needed else kappa < _SETTLED,
        )

    def _training_set(self, standing: Standing) -> TrainingSet:
        store = self._learner.store
        labelled = StoredTexts(store, standing, np.flatnonzero(standing.is_labelled))
        if self._last and self._last[0].has_rows_of(standing) and self._last[1].unlabelled.texts:
            return self._last[1].with_labels(labelled)
        has_pool = len(standing.order) - standing.is_labelled.sum() >= MIN_POOL
        pool = StoredTexts(store, standing, standing.order[:MAX_UNLABELLED]) if has_pool else None
        return read_training_set(labelled, self._learner.settings, pool, self._learner.teacher)


def _recent_change(fit: QuickFit) -> tuple[int, float | None, float | None]:
    """The number of recent labels, the share of the unlabelled texts' answers that they changed, and kappa.

    This is the test of stabilising predictions (Bloodgood and Vijay-Shanker). It needs no labels to score on,
    so it is steady where the gain in a score on a few random rows would be noise.
    """
    standing = fit.standing
    labelled = standing.latest_first(standing.is_labelled)
    recent = labelled[: int(_RECENT * len(labelled))]
    is_older = standing.is_labelled.copy()
    is_older[recent] = False
    older, rows = QuickFit.of(fit.vectors, standing, is_older), ~standing.is_labelled[fit.vectors.ids]
    if not (len(recent) and older.classes and rows.any()):
        return len(recent), None, None
    now = fit.answers[rows]
    then = np.zeros_like(now)
    then[:, [fit.classes.index(label) for label in older.classes]] = older.answers[rows]
    by_chance = (now.mean(axis=0) * ~then).mean(axis=0).sum() + (then.mean(axis=0) * ~now).mean(axis=0).sum()
    # Fits that give every text one answer have learnt nothing yet, and agree only by chance.
    kappa = 1 - (now != then).mean(axis=0).sum() / by_chance if by_chance else 0.0
    return len(recent), float((now != then).any(axis=1).mean()), float(kappa)
