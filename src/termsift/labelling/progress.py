"""How far labelling has come: the real model of the labels so far, and whether more of them still help."""

import math
import threading
from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.progress import silenced
from termsift.data.background import MIN_EVALUATION_TEXTS
from termsift.evaluation.performance import Baseline, Performance
from termsift.evaluation.training_summary import TrainingSummary, summarise
from termsift.labelling.learner import ActiveLearner
from termsift.labelling.quick_fit import QuickFit
from termsift.linear.metrics import Confusion
from termsift.linear.statistics import Interval, Z
from termsift.model.model import Model
from termsift.semisupervised.reading import MAX_UNLABELLED, read_training_set
from termsift.semisupervised.training import train_model
from termsift.store.snapshot import Snapshot
from termsift.store.stored_texts import StoredTexts
from termsift.training.training_set import MIN_POOL, TrainingSet

# A score on fewer random texts says next to nothing.
MIN_RANDOM = 10
# The half-widths of the interval that a user can ask for, in points.
MARGINS = 10, 5, 3
_FOLDS = 3
# The latest labels, as a share of all.
_RECENT = 0.2
# Answers have settled once those labels leave Cohen's kappa between the two fits above this.
_SETTLED = 0.95


@dataclass(frozen=True)
class Score:
    """Held-out scores from 0 to 1. They are those that `train` prints, where it prints any."""

    value: float  # accuracy, or micro-F1 for tags
    interval: Interval
    texts: int
    basis: str  # as in `Performance`
    baseline: Baseline | None
    macro_f1: float | None
    needed_for_macro_f1: int  # further random texts
    of_language_model: float | None  # its own `value`, on those of the random texts that it has answered

    @staticmethod
    def of(scores: Performance) -> "Score":
        own_scores = (scores.language_model or {}).get("own_scores", {})
        return Score(
            scores.leading.value,
            scores.leading.interval,
            round(scores.texts),
            scores.basis,
            scores.baseline,
            scores.macro_f1,
            scores.random_needed,
            own_scores.get("micro_f1" if scores.of_tags else "accuracy"),
        )


@dataclass(frozen=True)
class Progress:
    """How good the model of the labels so far is. Shares and scores are from 0 to 1."""

    labelled: int
    random: int
    needed: int  # further random texts, before there is a score
    score: Score | None
    random_for_margin: dict[int, int]  # for each of `MARGINS`, about how many further random texts it takes
    leading_terms: dict[str, list[str]]
    recent: int
    changed: float | None  # the share of the texts whose prediction the `recent` labels changed
    still_helps: bool | None


class Trainer:
    """Trains the model that `train` would. It keeps one training set, so that texts are counted once."""

    def __init__(self, learner: ActiveLearner) -> None:
        self._learner, self._lock = learner, threading.Lock()
        self._last: tuple[Snapshot, TrainingSet, TrainingSummary] | None = None

    def summary(self) -> TrainingSummary:
        """The model of the present labels. It is an error if they are too few for one."""
        with self._lock:
            snapshot = self._learner.store.now()
            if self._last is None or self._last[0].version != snapshot.version:
                data = self._training_set(snapshot, np.flatnonzero(snapshot.is_labelled))
                self._last = snapshot, data, summarise(data, train_model(data))
            return self._last[2]

    def model_if_any(self) -> Model | None:
        """The model of the present labels, or None if they are too few for one."""
        try:
            with silenced():
                return self.summary().model
        except TermsiftError:
            return None

    def progress(self) -> Progress:
        snapshot, plan = self._learner.store.now(), self._learner.refresh(exactly=True)
        try:
            summary = self.summary()
        except TermsiftError:  # The labels are too few.
            summary = None
        n_random = int(snapshot.is_random.sum())
        n_wanted = max(MIN_RANDOM, MIN_EVALUATION_TEXTS) if snapshot.is_model_labelled.any() else MIN_RANDOM
        needed = int(np.clip(n_wanted - n_random, 0, len(snapshot.undrawn)))

        scores = summary.scores if summary else None
        if summary and scores is None and not needed and n_random >= MIN_RANDOM and not snapshot.has_tags:
            scores = self._scores_of_random_rows(snapshot)
        is_shown = scores and not scores.is_agreement and (not needed or _is_a_table(scores, snapshot))
        score = Score.of(scores) if scores and is_shown else None
        n_recent, changed, kappa = _recent_change(plan.fit) if plan else (0, None, None)
        leading_terms = summary.leading_terms if summary else {}
        return Progress(
            labelled=int(snapshot.is_labelled.sum()),
            random=n_random,
            needed=0 if score else needed,
            score=score,
            random_for_margin={margin: _random_rows_for(margin / 100, score, snapshot) for margin in MARGINS},
            leading_terms={str(label): terms for label, terms in leading_terms.items()},
            recent=n_recent,
            changed=changed,
            still_helps=None if kappa is None or score is None else kappa < _SETTLED,
        )

    def _scores_of_random_rows(self, snapshot: Snapshot) -> Performance | None:
        """The scores from holding out only random texts, where most classes are too small for `train` to.

        None if some fold leaves too few labels to train on.
        """
        texts = self._learner.store.texts(snapshot.random_ids)
        random_ids, labelled_ids = list(texts), np.flatnonzero(snapshot.is_labelled)
        classes = list(snapshot.classes.names.values())
        truth, predicted = list[int](), list[int]()
        for fold in range(_FOLDS):
            held_out = random_ids[fold::_FOLDS]
            try:
                with self._lock:
                    data = self._training_set(snapshot, np.setdiff1d(labelled_ids, held_out))
                    model = train_model(data).model
            except TermsiftError:
                return None
            truth += [classes.index(snapshot.annotation(text_id).label) for text_id in held_out]
            predicted += map(classes.index, model.predict([texts[text_id] for text_id in held_out]).tolist())
        table = Confusion.of(np.array(truth), np.array(predicted), n_labels=len(classes))
        return Performance.of(classes, table).as_random_sample(len(classes))

    def _training_set(self, snapshot: Snapshot, labelled_ids: Array) -> TrainingSet:
        store = self._learner.store
        labelled = StoredTexts(store, snapshot, labelled_ids)
        if self._last and self._last[0].has_rows_of(snapshot) and self._last[1].unlabelled.texts:
            return self._last[1].with_labels(labelled)
        has_pool = len(snapshot.order) - snapshot.is_labelled.sum() >= MIN_POOL
        pool = StoredTexts(store, snapshot, snapshot.order[:MAX_UNLABELLED]) if has_pool else None
        return read_training_set(labelled, self._learner.settings, pool, self._learner.teacher)


def _is_a_table(scores: Performance, snapshot: Snapshot) -> bool:
    """Whether most labels came from files, so that they are scored as a table's are, with no random texts."""
    is_imported = snapshot.states["is_imported"][snapshot.is_labelled]
    return scores.basis != "random" and bool(is_imported.mean() > 0.5)


def _random_rows_for(margin: float, score: Score | None, snapshot: Snapshot) -> int:
    """About how many more random texts bring the interval's half-width to `margin`. 0 if none are left."""
    n_random = int(snapshot.is_random.sum())
    half_width = (score.interval[1] - score.interval[0]) / 2 if score else 1.0
    if half_width <= margin or not len(snapshot.undrawn):
        return 0
    if score and n_random >= MIN_RANDOM:
        n_in_all = n_random * (half_width / margin) ** 2
    else:
        n_in_all = (Z / (2 * margin)) ** 2  # for an accuracy of one half, which needs the most
    return int(np.clip(math.ceil(n_in_all) - n_random, 1, len(snapshot.undrawn)))


def _recent_change(fit: QuickFit) -> tuple[int, float | None, float | None]:
    """The number of recent labels, the share of the unlabelled texts' answers that they changed, and kappa.

    This is the test of stabilising predictions (Bloodgood and Vijay-Shanker). It needs no labels to score on,
    so it is steady where the gain in a score on a few random texts would be noise.
    """
    snapshot = fit.snapshot
    labelled = snapshot.latest_first(snapshot.is_labelled)
    recent = labelled[: int(_RECENT * len(labelled))]
    is_older = snapshot.is_labelled.copy()
    is_older[recent] = False
    older = QuickFit.of(fit.vectors, snapshot, is_older)
    is_unlabelled = ~snapshot.is_labelled[fit.vectors.ids]
    if not (len(recent) and older.classes and is_unlabelled.any()):
        return len(recent), None, None
    now = fit.answers[is_unlabelled]
    then = np.zeros_like(now)
    then[:, [fit.classes.index(label) for label in older.classes]] = older.answers[is_unlabelled]

    rates_now, rates_then = now.mean(axis=0), then.mean(axis=0)
    observed = (now != then).mean(axis=0).sum()
    expected = (rates_now * (1 - rates_then) + rates_then * (1 - rates_now)).sum()
    # Fits that give every text one answer have learnt nothing yet, and agree only by chance.
    kappa = 1 - observed / expected if expected else 0.0
    return len(recent), float((now != then).any(axis=1).mean()), float(kappa)
