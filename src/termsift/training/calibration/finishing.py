"""Make a finished model of a draft, whatever made the draft's labels."""

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.model.model import Model
from termsift.training.calibration.calibrator import Calibrator
from termsift.training.calibration.out_of_scope import ScopeFit, fit_scope
from termsift.training.calibration.overrides import with_overrides
from termsift.training.fitting.forms import find_forms
from termsift.training.fitting.learner import Draft
from termsift.training.settings import Settings


def finish(
    draft: Draft, settings: Settings, calibrator: Calibrator, rows: Array, scores: Array
) -> tuple[Model, ScopeFit | None]:
    """The calibrated model with its forms and overrides, and how its rule for "none of these" was set.

    That rule is set on some `rows` of the draft's corpus, which have these calibrated held-out `scores`.
    """
    if calibrator.shortfall:
        ((goal, label, level),) = settings.goals
        raise TermsiftError(
            f"On held-out texts, no threshold gives {label!r} a {goal} above "
            f"{level - calibrator.shortfall:.3f}. Ask for less, or keep more terms."
        )
    model = _calibrated(draft.model, calibrator)
    model = model.replace(forms=find_forms(model, draft.corpus))
    scope = None
    if settings.other is not None:
        scope = fit_scope(model, draft.corpus, settings, rows, scores)
        model = scope.model
    if settings.overrides:
        model = with_overrides(model, settings.overrides)
    return model, scope


def _calibrated(model: Model, calibrator: Calibrator) -> Model:
    """The model with the calibration folded into its weights and bias."""
    calibration, weights = calibrator.calibration, model.sparse_weights
    return model.replace(
        weights=weights._replace(values=weights.values * calibration.slope),
        bias=calibration.apply(model.bias_),
        priors=calibrator.priors,
        thresholds=calibration.thresholds,
        saturation=calibrator.saturation,
    ).canonical()
