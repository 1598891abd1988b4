"""Choose how to train: use unlabelled text and a teacher only where held-out labelled rows show no harm.

A model that has learnt from guesses would look too good on those guesses. So its score, its calibration and
its boundaries all come from labelled rows, and all of teaching is repeated without each fold of them.
"""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, CrossValidation, FoldPlan, HeldOut, Hidden
from termsift.learn.finishing import OutOfReachError, Trained, train_by
from termsift.learn.model_choice import choose_model
from termsift.learn.settings import Settings
from termsift.learn.supervised import fit_model, note_weak_spots, sizes_to_try
from termsift.learn.term_fit import Sizes, TermFitter, draft_of
from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import Confusion
from termsift.model.model import Model
from termsift.teach.encoder import is_able
from termsift.teach.few_labels import Guesser
from termsift.teach.word_vectors import WordVectors

# A class with fewer different texts loses too much of itself when one is held out.
_SCORED_CLASS = 3
_ROWS_TO_CHOOSE = 2000
# With fewer labels, half a fold may lack a class.
_ROWS_FOR_PAIRS = 150
# A teacher helps even if it scores below the terms, but not if it comes under this share of the way there.
_ABLE = 0.7


class _Attempt(NamedTuple):
    """One way of learning, and what came of it."""

    teacher: str | None
    unlabelled_texts: int
    trained: Trained | None  # None if it cannot reach the user's recall or precision

    @property
    def score(self) -> float:
        """Held-out macro-F1, as the model's record gives it."""
        if self.trained is None:
            return -1.0
        training = self.trained.model.training
        return Confusion.recorded(training.confusion, training.tag_confusion).macro_f1

    def record(self) -> dict[str, Any]:
        return {"teacher": self.teacher, "unlabelled_texts": self.unlabelled_texts}


def train_model(data: TrainingSet) -> Trained:
    """The best model of the labels and what else there is. `Training.teaching` says what was tried."""
    is_taught = bool(data.pool.texts or data.teacher)
    if not is_taught or _can_be_scored(data.corpus):
        note_weak_spots(data.corpus)
    trained = _teach(data) if is_taught else fit_model(data.corpus, data.settings)
    return replace(trained, model=trained.model.recording(reading=dict(data.dataset.reading)))


def _teach(data: TrainingSet) -> Trained:
    corpus, settings, teacher = data.corpus, data.settings, data.teacher

    def attempt(guesser: Guesser | None, with_teacher: bool) -> _Attempt:
        name = teacher.name if teacher and with_teacher else None
        return _Attempt(name, len(data.pool.texts) if guesser else 0, _Lesson(data, guesser).learn())

    guesser = Guesser(data, with_teacher=bool(teacher)) if data.pool.texts else None
    if not _can_be_scored(corpus):
        if settings.sets_boundary:
            raise TermsiftError(
                f"A recall, a precision or `other=` is set on held-out labels, which takes {MIN_TEXTS} "
                f"different texts and {_SCORED_CLASS} in most classes. Label more, or leave the setting out."
            )
        return _recorded(attempt(guesser, with_teacher=True), [])

    attempts = [_Attempt(None, 0, _labels_alone(corpus, settings)), attempt(guesser, with_teacher=True)]
    if guesser and teacher:
        alone, both = (one.score for one in attempts)
        # Unlabelled text can hide the harm that a teacher does, so that is looked for by itself too.
        if both < alone or not (
            corpus.membership is not None
            or is_able(guesser.score_of_vectors(), alone, len(corpus.classes), _ABLE)
        ):
            attempts.append(attempt(Guesser(data, with_teacher=False), with_teacher=False))
        if both < alone:
            attempts.append(attempt(None, with_teacher=True))
    best = max(reversed(attempts), key=lambda one: one.score)
    if best is attempts[0] or best.trained is None:
        # This fit also raises the error, or gives the warnings, that were held back.
        best = _Attempt(None, 0, fit_model(corpus, settings))
    return _recorded(best, attempts)


def _can_be_scored(corpus: Corpus) -> bool:
    """Whether there are enough labelled texts to hold some out, and still have most classes to learn."""
    firsts = np.unique(corpus.vocabulary.groups, return_index=True)[1]
    truth = corpus.truth[firsts]
    sizes = truth.sum(axis=0) if truth.ndim == 2 else np.bincount(truth)
    return len(firsts) >= MIN_TEXTS and 2 * sizes[sizes >= _SCORED_CLASS].sum() > sizes.sum()


def _labels_alone(corpus: Corpus, settings: Settings) -> Trained | None:
    assessed = copy(settings)
    assessed.assess = True
    progress.advance("Scoring the labels alone", 0)
    try:
        with progress.silenced():
            return fit_model(corpus, assessed)
    except OutOfReachError:
        return None  # Teaching may reach a precision that the labels alone cannot.


def _recorded(used: _Attempt, attempts: list[_Attempt]) -> Trained:
    assert used.trained
    tried = [one.record() | {"macro_f1": round(one.score, 4) if one.trained else None} for one in attempts]
    return replace(
        used.trained, model=used.trained.model.recording(teaching=used.record() | {"tried": tried})
    )


class _Lesson(CrossValidation):
    """The trials of learning from a guesser's labels or, with none, from the teacher's word vectors."""

    def __init__(self, data: TrainingSet, guesser: Guesser | None) -> None:
        labelled, settings = data.corpus, data.settings
        super().__init__(labelled, settings, Sizes([1]), _plan(labelled, settings, has_pool=bool(guesser)))
        self._guesser = guesser
        self._words = WordVectors(labelled, data.teacher, settings) if data.teacher and not guesser else None
        progress.advance("Teaching", 0)
        self._whole = self._rows_from(labelled.everything)[0]
        self._size = _size_for(self._whole, settings)

    def learn(self) -> Trained | None:
        """The finished model, or None if it cannot reach the user's recall or precision."""
        try:
            trained = train_by(self, self.plan, choose=False, assess=True)
        except OutOfReachError:
            return None
        return replace(trained, model=trained.model.recording(curve=[]))

    def draft(self, step: int) -> tuple[Model, Corpus]:
        return self._fit(self._whole, self._whole.everything, self.corpus.everything), self._whole

    def _run(self, hidden: Hidden) -> HeldOut:
        seen = ~self.plan.rows_in(hidden)
        return HeldOut.of(self._fit(*self._rows_from(seen), seen), self.corpus, np.flatnonzero(~seen))

    def _rows_from(self, seen: Array) -> tuple[Corpus, Array]:
        """A corpus that was made from the labelled rows `seen`, and a mask of its rows to fit on."""
        return self._guesser.guessed(seen) if self._guesser else (self.corpus, seen)

    def _fit(self, corpus: Corpus, rows: Array, seen: Array) -> Model:
        fit = TermFitter(corpus, rows, self.settings).fit_at(*self._size)
        model = draft_of(corpus, self.settings, fit, rows)
        return self._words.blend(model.tidied(), seen) if self._words else model


def _plan(labelled: Corpus, settings: Settings, has_pool: bool) -> FoldPlan:
    """The usual trials. In pairs of folds they give a nested score at no further cost."""
    usual = FoldPlan.usual(labelled, settings.random_state)
    if not _can_be_scored(labelled):
        return replace(usual, trials=[])
    # Half a fold is too little to set a boundary on, or to centre the scores of a fit to few texts.
    if settings.goals or not has_pool or len(labelled.y) < _ROWS_FOR_PAIRS:
        return usual
    return FoldPlan.in_pairs(labelled, settings.random_state, len(usual.trials))


def _size_for(corpus: Corpus, settings: Settings) -> tuple[Sizes, int]:
    """The sizes, and the step that all folds share, since a few labels cannot tell sizes apart."""
    sizes = sizes_to_try(corpus, settings)
    if settings.n_terms != "auto" or len(sizes) == 1:
        return sizes, len(sizes) - 1
    plan = FoldPlan.usual(corpus, settings.random_state)
    plan = replace(plan, trials=plan.trials[: 1 + len(plan.trials) * _ROWS_TO_CHOOSE // len(corpus.y)])
    trials = CrossValidation(corpus, settings, sizes, plan)
    trials.run(plan.trials, "Choosing the size")
    return sizes, choose_model(corpus, settings, trials.gather(plan.parts()), corpus.everything, True).step
