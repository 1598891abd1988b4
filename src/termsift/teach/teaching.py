"""Choose how to train: use unlabelled text and a teacher where they fit, and held-out rows show no harm.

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
from termsift.learn.judging import judged
from termsift.learn.model_choice import choose_model
from termsift.learn.nested_score import NestedScore
from termsift.learn.screening import without_strangers
from termsift.learn.settings import Settings
from termsift.learn.supervised import fit_model, note_weak_spots, sizes_to_try
from termsift.learn.term_fit import Sizes, TermFitter, draft_of
from termsift.learn.training_set import TrainingSet
from termsift.model.model import Model
from termsift.teach.contest import Contest
from termsift.teach.few_labels import Guesser
from termsift.teach.pool_mix import PoolMix
from termsift.teach.scorers import VectorScorer
from termsift.teach.vetting import is_foreign, tells_classes_apart, understands
from termsift.teach.word_vectors import WordVectors

# A class with fewer different texts loses too much of itself when one is held out.
_SCORED_CLASS = 3
_ROWS_TO_CHOOSE = 2000
# With fewer labels, half a fold may lack a class.
_ROWS_FOR_PAIRS = 150


class _Attempt(NamedTuple):
    """One way of learning, and what came of it."""

    teacher: str | None
    unlabelled_texts: int
    trained: Trained | None  # None if it cannot reach the user's recall or precision

    def record(self) -> dict[str, Any]:
        return {"teacher": self.teacher, "unlabelled_texts": self.unlabelled_texts}


def train_model(data: TrainingSet) -> Trained:
    """The best model of the labels and what else there is. `Training.teaching` says what was tried."""
    is_taught = bool(data.pool.texts or data.teacher)
    if not is_taught or _can_hold_out(data.corpus):
        note_weak_spots(data.corpus)
    trained = judged(data, _teach(data) if is_taught else _untaught(data))
    return replace(trained, model=trained.model.recording(reading=dict(data.dataset.reading)))


def _untaught(data: TrainingSet) -> Trained:
    mix = PoolMix(data, guesser=None)
    trained = fit_model(mix.corpus, data.settings)
    if not mix.is_reweighted:
        return trained
    if trained.nested:
        trained = Contest([trained.nested], mix).scored(trained)
    return replace(trained, model=trained.model.recording(teaching=mix.record()))


def _teach(data: TrainingSet) -> Trained:
    settings, can_hold_out = data.settings, _can_hold_out(data.corpus)
    if settings.sets_boundary and not (can_hold_out and FoldPlan.usual(data.corpus, 0).tunes):
        raise TermsiftError(
            f"A recall, a precision or `other=` is set on held-out labels, which takes {MIN_TEXTS} "
            f"different texts and {_SCORED_CLASS} in most classes. Label more, or leave the setting out."
        )
    data, unfit = _vetted(data)
    data = without_strangers(data)
    vectors = VectorScorer.of(data) if data.teacher and data.pool.texts else None
    guessers = [Guesser(data, vectors)] if data.pool.texts else []
    # Unlabelled text can hide the harm that a teacher does, so that is looked for by itself too.
    if vectors and can_hold_out and data.corpus.membership is None and not tells_classes_apart(data, vectors):
        guessers.insert(0, Guesser(data, None))
    mix = PoolMix(data, guessers[0] if guessers and can_hold_out else None)
    facts = unfit | mix.record()

    def attempt(guesser: Guesser | None) -> _Attempt:
        name = data.teacher.name if data.teacher and (not guesser or guesser.vectors) else None
        return _Attempt(name, len(data.pool.texts) if guesser else 0, _Lesson(data, mix, guesser).learn())

    # The attempts stand in the order in which they are expected to do well.
    attempts = [attempt(None)] if data.teacher and not guessers else list(map(attempt, guessers))
    if not attempts or not can_hold_out:
        used = attempts[0] if attempts else _Attempt(None, 0, fit_model(mix.corpus, settings))
        return _recorded(used, {"tried": []} | facts)
    attempts.append(_Attempt(None, 0, _labels_alone(mix.corpus, settings)))
    if vectors and _winner(attempts, mix) is attempts[-1]:
        if len(guessers) == 1:
            attempts.insert(-1, attempt(Guesser(data, None)))
        attempts.insert(-1, attempt(None))
    return _best_of(attempts, mix, settings, facts)


def _best_of(attempts: list[_Attempt], mix: PoolMix, settings: Settings, facts: dict[str, Any]) -> Trained:
    """The winner, with these facts and every attempt's score on record. The last is the labels alone."""
    used = _winner(attempts, mix)
    # This fit also raises the error, or gives the warnings, that were held back.
    trained = used.trained if used is not attempts[-1] else fit_model(mix.corpus, settings)
    assert trained
    contest = Contest(_scores_of(attempts), mix)
    scores = iter(contest.macro_f1s)
    *taught, alone = (
        one.record() | {"macro_f1": round(next(scores), 4) if one.trained else None} for one in attempts
    )
    return _recorded(used._replace(trained=contest.scored(trained)), {"tried": [alone, *taught]} | facts)


def _vetted(data: TrainingSet) -> tuple[TrainingSet, dict[str, Any]]:
    """The set without a pool or a teacher that does not fit, and a record of which that was."""
    unfit = []
    if data.pool.texts and is_foreign(data):
        data = data.without_pool()
        unfit.append("unlabelled_texts")
    if data.teacher and not understands(data):
        data = replace(data, teacher=None)
        unfit.append("teacher")
    return data, {"unfit": unfit} if unfit else {}


def _can_hold_out(corpus: Corpus) -> bool:
    """Whether some labelled texts can be held out, and still leave most classes to learn."""
    firsts = np.unique(corpus.vocabulary.groups, return_index=True)[1]
    truth = corpus.truth[firsts]
    sizes = truth.sum(axis=0) if truth.ndim == 2 else np.bincount(truth)
    return bool(2 * sizes[sizes >= _SCORED_CLASS].sum() > sizes.sum())


def _labels_alone(corpus: Corpus, settings: Settings) -> Trained | None:
    assessed = copy(settings)
    assessed.assess = True
    progress.advance("Scoring the labels alone", 0)
    try:
        with progress.silenced():
            return fit_model(corpus, assessed)
    except OutOfReachError:
        return None  # Teaching may reach a precision that the labels alone cannot.


def _scores_of(attempts: list[_Attempt]) -> list[NestedScore]:
    return [one.trained.nested for one in attempts if one.trained and one.trained.nested]


def _winner(attempts: list[_Attempt], mix: PoolMix) -> _Attempt:
    """The attempt to use, or the last if none reaches the user's recall or precision."""
    finished = [one for one in attempts if one.trained]
    return finished[Contest(_scores_of(finished), mix).winner()] if finished else attempts[-1]


def _recorded(used: _Attempt, facts: dict[str, Any]) -> Trained:
    assert used.trained
    return replace(used.trained, model=used.trained.model.recording(teaching=used.record() | facts))


class _Lesson(CrossValidation):
    """The trials of learning from a guesser's labels or, with none, from the teacher's word vectors."""

    def __init__(self, data: TrainingSet, mix: PoolMix, guesser: Guesser | None) -> None:
        labelled, settings = mix.corpus, data.settings
        super().__init__(labelled, settings, Sizes([1]), _plan(labelled, settings, has_pool=bool(guesser)))
        self._mix, self._guesser = mix, guesser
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
        return self._guesser.guessed(seen, self._mix.shares(seen)) if self._guesser else (self.corpus, seen)

    def _fit(self, corpus: Corpus, rows: Array, seen: Array) -> Model:
        fit = TermFitter(corpus, rows, self.settings).fit_at(*self._size)
        model = draft_of(corpus, self.settings, fit, rows)
        return self._words.blend(model.tidied(), seen) if self._words else model


def _plan(labelled: Corpus, settings: Settings, has_pool: bool) -> FoldPlan:
    """The usual trials. In pairs of folds they give a nested score at no further cost."""
    usual = FoldPlan.usual(labelled, settings.random_state)
    if not _can_hold_out(labelled):
        return replace(usual, trials=[])
    # Half a fold is too little to set a boundary on, or to centre the scores of a fit to few texts.
    if settings.goals or not has_pool or len(labelled.y) < _ROWS_FOR_PAIRS:
        return usual
    return FoldPlan.in_pairs(labelled, settings.random_state, len(usual.trials))


def _size_for(corpus: Corpus, settings: Settings) -> tuple[Sizes, int]:
    """The sizes, and the step that all folds share, since a few labels cannot tell sizes apart."""
    sizes = sizes_to_try(corpus, settings)
    if not settings.chooses_size or len(sizes) == 1:
        return sizes, len(sizes) - 1
    plan = FoldPlan.usual(corpus, settings.random_state)
    plan = replace(plan, trials=plan.trials[: 1 + len(plan.trials) * _ROWS_TO_CHOOSE // len(corpus.y)])
    trials = CrossValidation(corpus, settings, sizes, plan)
    trials.run(plan.trials, "Choosing the size")
    return sizes, choose_model(corpus, settings, trials.gather(plan.parts()), corpus.everything, True).step
