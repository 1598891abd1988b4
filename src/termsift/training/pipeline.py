"""The five steps of training, in order. Every way of training is a choice among them.

1. Pseudo-label: `Learner.add_rows` gives labels to class names or unlabelled texts. Plain training has none.
2. Fit: the learner selects terms and fits their weights.
3. Predict out of fold: `cross_validate` repeats the first two steps without each fold, and scores its rows.
4. Calibrate: those scores set the size, the probabilities and the thresholds of the finished model.
5. Evaluate: predictions from nested cross-validation become the model's record of its scores.
"""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.data.labels import position_among
from termsift.model.model import Model
from termsift.model.overlap import sketch_of
from termsift.training.calibration.calibrator import Calibrator, calibrate_sizes, choose_calibrator
from termsift.training.calibration.finishing import finish
from termsift.training.calibration.out_of_scope import ScopeFit
from termsift.training.calibration.promises import with_promises
from termsift.training.calibration.size_choice import with_size
from termsift.training.features.corpus import Corpus
from termsift.training.fitting.learner import Learner
from termsift.training.fitting.sizes import Sizes, sizes_to_try
from termsift.training.fitting.term_fit import TermFit
from termsift.training.notes import warn_of_unused_terms
from termsift.training.sampling_design import SamplingDesign
from termsift.training.settings import Settings
from termsift.training.validation.cross_validation import CrossValidation
from termsift.training.validation.folds import MIN_TEXTS, FoldPlan
from termsift.training.validation.held_out import HeldOut
from termsift.training.validation.nested_score import NestedScore, score_nested
from termsift.training.validation.score_record import record_scores

# More held-out rows than these would change next to nothing.
_ROWS_TO_CALIBRATE = 2000
_ROWS_TO_CHOOSE_SIZE = 6000


@dataclass(frozen=True)
class Validated:
    """A learner that has been cross-validated and calibrated, but not yet fitted to all the rows."""

    learner: Learner
    plan: FoldPlan
    calibrator: Calibrator
    held_out: HeldOut  # the rows that it was calibrated on: see `Calibrator.folded_into`
    scores: Array  # their calibrated scores
    nested: NestedScore | None  # where it was asked for, and the texts are not all the same
    terms_from: TermFit | None  # a fit whose terms the final one can keep


@dataclass(frozen=True)
class Trained:
    """A finished model, with its held-out rows as in `Validated`."""

    model: Model
    held_out: HeldOut
    scores: Array
    nested: NestedScore | None


def fit_model(corpus: Corpus, settings: Settings) -> Trained:
    """The finished model of a corpus that is a fair sample, from its labels alone."""
    learner = Learner(corpus, settings, sizes_to_try(corpus, settings))
    plan = FoldPlan.usual(corpus, settings.random_state)
    design = SamplingDesign()
    return fit_final(cross_validate(learner, plan, design, settings.assess), design)


def choose_size(corpus: Corpus, settings: Settings) -> Sizes:
    """The one size of model for a corpus, by a short cross-validation unless the user has set it."""
    sizes = sizes_to_try(corpus, settings)
    if not settings.chooses_size or len(sizes) == 1:
        return sizes.only(len(sizes) - 1)
    plan = FoldPlan.usual(corpus, settings.random_state)
    n_splits = 1 + len(plan.splits) * _ROWS_TO_CALIBRATE // len(corpus.y)
    learner = Learner(corpus, settings.unfinished(), sizes)
    validated = cross_validate(learner, replace(plan, splits=plan.splits[:n_splits]), SamplingDesign(), False)
    return sizes.only(validated.calibrator.step)


def cross_validate(learner: Learner, plan: FoldPlan, design: SamplingDesign, assess: bool) -> Validated:
    """The learner's size and calibration and, with `assess`, the predictions to score it by."""
    corpus, settings = learner.corpus, learner.settings
    _check_thresholds_can_be_set(corpus, settings, plan)
    tuning_plan = plan
    if not settings.sets_boundary:
        n_rows = _ROWS_TO_CHOOSE_SIZE if settings.chooses_size else _ROWS_TO_CALIBRATE
        tuning_plan = plan.enough_for(corpus, n_rows)

    validation = CrossValidation(learner, plan)
    validation.run(tuning_plan.splits, "Cross-validating")
    held_out = validation.scores_of(tuning_plan.outer_folds())
    calibrators = calibrate_sizes(learner, design, held_out, corpus.everything)
    calibrator = choose_calibrator(calibrators, learner, design, held_out)

    can_assess = plan.splits and not calibrator.shortfall
    nested = score_nested(validation, design) if assess and can_assess else None
    # Four fifths of a large corpus find the same terms as all of it.
    is_holdout = len(plan.splits) == 1 and not learner.sizes.count_weights and validation.first_fits
    return Validated(
        learner,
        plan,
        calibrator,
        calibrator.folded_into(held_out),
        calibrator.scores(held_out),
        nested,
        terms_from=validation.first_fits[calibrator.step] if is_holdout else None,
    )


def fit_final(validated: Validated, design: SamplingDesign) -> Trained:
    """The finished model of all the rows, with the scores of the rows that are evidence under `design`."""
    learner, calibrator, held_out = validated.learner, validated.calibrator, validated.held_out
    corpus, settings = learner.corpus, learner.settings
    progress.advance("Fitting", 0)
    draft = learner.draft(calibrator.step, validated.terms_from)
    model, scope = finish(draft, settings, calibrator, held_out.rows, validated.scores)
    model = with_promises(model, corpus, settings, design, calibrator, held_out.rows, validated.scores, scope)
    warn_of_unused_terms(draft.corpus, settings)
    model = model.recording(
        texts=round(corpus.n_texts),
        texts_fitted=round(corpus.repeats.sum()),
        settings=settings.record(),
        sketch=sketch_of(corpus.rows.keys),
    )
    if (nested := validated.nested) is None:
        return Trained(model, held_out, validated.scores, None)

    if scope:
        nested = _with_rejections(nested, scope, held_out.rows)
    model, nested = record_scores(model, corpus, design, nested)
    # The curve is of all the rows as they are, which says something only of a fair sample.
    has_curve = design.is_fair_sample and not learner.keeps_threshold
    curve = with_size(nested.curve, calibrator.step, len(model.terms_)) if has_curve and nested.curve else []
    model = model.recording(folds=len(validated.plan.splits), curve=curve)
    return Trained(model, held_out, validated.scores, nested)


def _check_thresholds_can_be_set(corpus: Corpus, settings: Settings, plan: FoldPlan) -> None:
    if settings.sets_boundary and not plan.can_tune:
        what = "`other=`" if settings.other is not None else "a recall, a precision or `max_error=`"
        raise TermsiftError(f"Setting {what} takes at least {MIN_TEXTS} different texts.")
    for goal, label, _ in settings.goals:
        if corpus.position_of(label) == position_among(corpus.classes, settings.other):
            raise TermsiftError(f"{label!r} is no class, so it takes no {goal}. Set `other_rate=`.")


def _with_rejections(nested: NestedScore, scope: ScopeFit, rows: Array) -> NestedScore:
    """The held-out predictions after the rule for "none of these", which was set on these rows."""
    order = np.argsort(rows)
    in_scope_fit = order[np.searchsorted(rows, nested.rows, sorter=order)]
    other = len(scope.model.classes_)
    best_class = np.where(nested.predicted == other, scope.best_class[in_scope_fit], nested.predicted)
    predicted = np.where(scope.is_rejected[in_scope_fit], other, best_class)
    return replace(nested, predicted=predicted, confidence=scope.confidence[in_scope_fit])
