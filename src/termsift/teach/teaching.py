"""Train with unlabelled text or a teacher, and use each only where held-out labelled rows show no harm.

A model that has learnt from guesses would look too good on those guesses. So its score, its calibration and
its boundaries all come from labelled rows, and all of teaching is repeated without each fold of them.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, CrossValidation, FoldPlan, HeldOut, Hidden
from termsift.learn.forms import find_forms
from termsift.learn.model_choice import choose_model
from termsift.learn.nested_score import score_nested
from termsift.learn.out_of_scope import fit_scope
from termsift.learn.overrides import with_overrides
from termsift.learn.settings import Settings
from termsift.learn.supervised import Trained, fit_model, record_of, sizes_to_try, with_scores
from termsift.learn.term_fit import Sizes, TermFitter, model_of_fit
from termsift.linear.calibration import Calibration
from termsift.linear.metrics import macro_f1, ratio
from termsift.model.model import Model
from termsift.model.weighting import bias_share, intercepts, prior_scores
from termsift.teach.encoder import Teacher, is_able
from termsift.teach.few_labels import Pool
from termsift.teach.scorers import VectorScorer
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
        if training.confusion:
            return macro_f1(*map(np.array, zip(*training.confusion, strict=True)))
        right, wrong, missed, _ = np.array(training.tag_confusion).T
        return float(ratio(2 * right, 2 * right + wrong + missed)[right + missed > 0].mean())

    def record(self) -> dict[str, Any]:
        return {"teacher": self.teacher, "unlabelled_texts": self.unlabelled_texts}


def teach(corpus: Corpus, pool: Pool | None, teacher: Teacher | None, settings: Settings) -> Trained:
    """The best model of the labels and what else there is. `Training.teaching` says what was tried."""
    for _, label, _ in settings.goals:
        corpus.position_of(label)

    def attempt(pool: Pool | None, teacher: Teacher | None) -> _Attempt:
        trained = _Lesson(corpus, pool, teacher, settings).learn()
        return _Attempt(teacher.name if teacher else None, pool.n_unlabelled if pool else 0, trained)

    if not can_be_scored(corpus):
        if settings.goals or settings.other is not None:
            raise TermsiftError(
                f"A recall, a precision or `other=` is set on held-out labels, which takes {MIN_TEXTS} "
                f"different texts and {_SCORED_CLASS} in most classes. Label more, or leave the setting out."
            )
        return _recorded(attempt(pool, teacher), [])

    attempts = [_Attempt(None, 0, _labels_alone(corpus, settings)), attempt(pool, teacher)]
    if pool and teacher:
        alone, both = (one.score for one in attempts)
        # Unlabelled text can hide the harm that a teacher does, so that is looked for by itself too.
        if both < alone or not (
            corpus.membership is not None
            or is_able(pool.score_of(pool.vectors(teacher)), alone, len(corpus.classes), _ABLE)
        ):
            attempts.append(attempt(pool, None))
        if both < alone:
            attempts.append(attempt(None, teacher))
    best = max(reversed(attempts), key=lambda one: one.score)
    if best is attempts[0] or best.trained is None:
        # This fit also raises the error, or gives the warnings, that were held back.
        best = _Attempt(None, 0, fit_model(corpus, settings))
    return _recorded(best, attempts)


def can_be_scored(corpus: Corpus) -> bool:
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
    except TermsiftError:
        # Teaching may reach a precision that the labels alone cannot.
        if settings.goals:
            return None
        raise


def _recorded(used: _Attempt, attempts: list[_Attempt]) -> Trained:
    assert used.trained
    tried = [one.record() | {"macro_f1": round(one.score, 4) if one.trained else None} for one in attempts]
    return replace(
        used.trained, model=used.trained.model.recording(teaching=used.record() | {"tried": tried})
    )


@dataclass
class _Lesson:
    """Learning from the pool's guesses if there is a pool, and else from the teacher's word vectors."""

    labelled: Corpus
    pool: Pool | None
    teacher: Teacher | None
    settings: Settings

    def __post_init__(self) -> None:
        self._vectors: VectorScorer | None = None
        self._words: WordVectors | None = None
        if self.teacher and self.pool:
            self._vectors = self.pool.vectors(self.teacher)
        elif self.teacher:
            self._words = WordVectors(self.labelled, self.teacher, self.settings)
        progress.advance("Teaching", 0)
        self._whole = self._corpus(self.labelled.everything)[0]

    def learn(self) -> Trained | None:
        """The finished model, or None if it cannot reach the user's recall or precision."""
        labelled, settings, plan = self.labelled, self.settings, self._plan()
        draft = self._fit(self._whole, self._whole.everything, labelled.everything)
        trials = _Trials(labelled, settings, plan, lambda seen: self._fit(*self._corpus(seen), seen))
        trials.run(plan.trials, "Teaching without each fold")
        held_out = trials.gather(plan.parts())
        choice = choose_model(labelled, settings, held_out, labelled.everything, choose=False)
        if choice.shortfall:
            return None

        (calibration,), weights = choice.calibrations, draft.sparse_weights
        model = draft.replace(
            weights=weights._replace(values=weights.values * calibration.slope),
            bias=calibration.apply(draft.bias_),
            priors=choice.priors,
            thresholds=calibration.thresholds,
            training=record_of(labelled, settings),
        ).tidied()
        model, scope = model.replace(forms=find_forms(model, self._whole)), None
        if settings.other is not None:
            # The model knows the words of the unlabelled texts too.
            folds = np.pad(plan.folds, (0, len(self._whole.y) - len(plan.folds)), constant_values=-1)
            confidence = choice.scored(held_out, labelled.vocabulary.found.lengths).confidence
            scope = fit_scope(
                model, self._whole, settings, replace(plan, folds=folds), held_out.rows, confidence
            )
            model = model.replace(other=scope.rule).recording(tradeoffs=scope.tradeoffs)
        if settings.overrides:
            model = with_overrides(model, settings.overrides)
        if not plan.trials:
            return Trained(model, None)
        return with_scores(
            model, labelled, plan, replace(score_nested(trials, choose=False), curve=[]), scope
        )

    def _plan(self) -> FoldPlan:
        """The usual trials. In pairs of folds they give a nested score at no further cost."""
        usual = FoldPlan.usual(self.labelled, self.settings.random_state)
        if not can_be_scored(self.labelled):
            return replace(usual, trials=[])
        # Half a fold is too little to set a boundary on, or to centre the scores of a fit to few texts.
        if self.settings.goals or not self.pool or len(self.labelled.y) < _ROWS_FOR_PAIRS:
            return usual
        return FoldPlan.in_pairs(self.labelled, self.settings.random_state, len(usual.trials))

    def _corpus(self, seen: Array) -> tuple[Corpus, Array]:
        return self.pool.guessed(seen, self._vectors) if self.pool else (self.labelled, seen)

    def _fit(self, corpus: Corpus, rows: Array, seen: Array) -> Model:
        """An uncalibrated model of some `rows` of a corpus that was made from the labelled rows `seen`."""
        fit = TermFitter(corpus, rows, self.settings).fits(*self._size)[0]
        as_fitted = Calibration(1, np.zeros(len(corpus.classes)))
        model = model_of_fit(corpus, self.settings, fit, as_fitted, corpus.priors(rows))
        return self._words.blend(model, seen) if self._words else model

    @cached_property
    def _size(self) -> tuple[Sizes, int]:
        """For `TermFitter.fits`. All folds share it, since a few labels cannot tell sizes apart."""
        corpus, settings = self._whole, self.settings
        sizes = sizes_to_try(corpus, settings)
        step = len(sizes) - 1
        if settings.n_terms == "auto" and step:
            plan = FoldPlan.usual(corpus, settings.random_state)
            plan = replace(
                plan, trials=plan.trials[: 1 + len(plan.trials) * _ROWS_TO_CHOOSE // len(corpus.y)]
            )
            trials = CrossValidation(corpus, settings, sizes, plan)
            trials.run(plan.trials, "Choosing the size")
            step = choose_model(corpus, settings, trials.gather(plan.parts()), corpus.everything, True).step
        return (sizes, step) if sizes.count_weights else (Sizes(sizes.counts[step : step + 1]), 0)


class _Trials(CrossValidation):
    """Cross-validation of any way to make an uncalibrated model from a mask of the labelled rows."""

    def __init__(
        self, corpus: Corpus, settings: Settings, plan: FoldPlan, fit: Callable[[Array], Model]
    ) -> None:
        super().__init__(corpus, settings, Sizes([1]), plan)
        self._fit = fit

    def _run(self, hidden: Hidden) -> HeldOut:
        is_hidden = self.plan.rows_in(hidden)
        model, rows = self._fit(~is_hidden), np.flatnonzero(is_hidden)
        scored = model.score_texts([self.corpus.sample.texts[row] for row in rows.tolist()])
        shares = bias_share(scored.n_terms, model.weighting.terms_for_bias)
        scores = scored.scores - intercepts(shares, log_priors=prior_scores(model.priors_, model.gives_tags))
        return HeldOut(rows, scores[None].astype(np.float32), shares[None], scored.n_terms[None])
