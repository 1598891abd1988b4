"""The one way to finish a model, whatever made its labels.

A draft is calibrated, and gains its forms, its rule for "none of these", its overrides and its record.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.data.labels import position_among
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import CrossValidation, FoldPlan, HeldOut
from termsift.learn.forms import find_forms
from termsift.learn.model_choice import Choice, choose_model
from termsift.learn.nested_score import NestedScore, score_nested
from termsift.learn.out_of_scope import ScopeFit, fit_scope
from termsift.learn.overrides import overrule, with_overrides
from termsift.learn.settings import Settings
from termsift.learn.size_choice import with_size
from termsift.linear.metrics import Confusion
from termsift.model.answers import Scored, term_rates
from termsift.model.model import Model
from termsift.model.overlap import sketch_of

_QUANTILES = np.linspace(0, 1, 21)


class OutOfReachError(TermsiftError):
    """No boundary gives the user's recall or precision."""


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out: HeldOut  # the rows that it was calibrated on: see `Choice.applied`
    nested: NestedScore | None  # where the settings ask for one and the texts are not all the same


def train_by(trials: CrossValidation, deciding: FoldPlan, choose: bool, assess: bool) -> Trained:
    """The finished model of the trials' way of learning, calibrated on the folds that `deciding` holds out.

    With `choose` those choose its size too. With `assess` it records the scores of the whole procedure.
    """
    corpus, settings = trials.corpus, trials.settings
    for goal, label, _ in settings.goals:
        if corpus.position_of(label) == position_among(corpus.classes, settings.other):
            raise TermsiftError(f"{label!r} is no class, so it takes no {goal}. Set `other_rate=`.")
    trials.run(deciding.trials, "Cross-validating")
    held_out = trials.gather(deciding.parts())
    choice = choose_model(corpus, settings, held_out, corpus.everything, choose)
    scored = choice.scored(held_out, corpus.vocabulary.found.lengths)
    held_out = choice.applied(held_out)
    nested = score_nested(trials, choose) if assess and trials.plan.trials and not choice.shortfall else None
    trials.forget()

    progress.advance("Fitting", 0)
    model, scope = finish(*trials.draft(choice.step), settings, choice, held_out.rows, scored)
    model = model.recording(
        texts=round(corpus.n_texts),
        texts_fitted=round(corpus.repeats.sum()),
        settings=settings.record(),
        sketch=sketch_of(corpus.rows.keys),
    )
    if nested:
        nested = _turning_away(nested, scope, held_out.rows) if scope else nested
        model, nested = _with_scores(model, corpus, trials.plan, nested, choice.step)
    return Trained(model, held_out, nested)


def finish(
    draft: Model, corpus: Corpus, settings: Settings, choice: Choice, rows: Array, scored: Scored
) -> tuple[Model, ScopeFit | None]:
    """The finished model of a draft that has learnt from the corpus, and how "none of these" was set.

    That is set on some `rows` of the corpus, which the `choice` has `scored`.
    """
    if choice.shortfall:
        ((goal, label, level),) = settings.goals
        raise OutOfReachError(
            f"On held-out texts, no boundary gives {label!r} a {goal} above {level - choice.shortfall:.3f}. "
            "Ask for less, or keep more terms."
        )
    calibration, weights = choice.calibrations[choice.step], draft.sparse_weights
    model = draft.replace(
        weights=weights._replace(values=weights.values * calibration.slope),
        bias=calibration.apply(draft.bias_),
        priors=choice.priors,
        thresholds=calibration.thresholds,
        saturation=choice.saturation,
    ).tidied()
    model, scope = model.replace(forms=find_forms(model, corpus)), None
    if settings.other is not None:
        scope = fit_scope(model, corpus, settings, rows, scored.scores)
        model = scope.model
    return with_overrides(model, settings.overrides) if settings.overrides else model, scope


def _turning_away(nested: NestedScore, scope: ScopeFit, rows: Array) -> NestedScore:
    """The held-out answers once the rule for "none of these", which was set on these rows, has spoken."""
    order, other = np.argsort(rows), len(scope.model.classes_)
    at = order[np.searchsorted(rows, nested.rows, sorter=order)]
    nearest = np.where(nested.predicted == other, scope.nearest[at], nested.predicted)
    predicted = np.where(scope.turned_away[at], other, nearest)
    return replace(nested, predicted=predicted, confidence=scope.confidence[at])


def _with_scores(
    model: Model, corpus: Corpus, plan: FoldPlan, nested: NestedScore, step: int
) -> tuple[Model, NestedScore]:
    """The model with a record of its held-out predictions, once its overrides have spoken.

    `step` is the model's place among the sizes that were scored. A fold may have chosen another.
    """
    n_classes = len(model.classes_)
    texts = [corpus.sample.texts[row] for row in nested.rows.tolist()]
    truth, predicted, weights = corpus.truth[nested.rows], nested.predicted, corpus.score_weights[nested.rows]
    rates = term_rates(nested.n_terms[:, step], corpus.vocabulary.found.lengths[nested.rows])
    quantiles = {
        name: np.quantile(values.astype(float), _QUANTILES, weights=weights, method="inverted_cdf")
        .round(4)
        .tolist()
        for name, values in (("confidence", nested.confidence), ("term_rate", rates))
    }
    curve = with_size(nested.curve, step, len(model.terms_))
    facts: dict[str, Any] = {"folds": len(plan.trials), "curve": curve, "quantiles": quantiles}

    known = np.ones(truth.shape, bool) if corpus.unknown is None else ~corpus.unknown[nested.rows]
    if model.gives_tags:
        # No row was labelled with the choice of a tag that only overrides give.
        truth, predicted, known = (
            np.pad(part, ((0, 0), (0, len(model.labels_) - n_classes))) for part in (truth, predicted, known)
        )
    if model.overrides:
        predicted, facts["override_effects"] = overrule(model, texts, truth, predicted, weights, known)
    if model.gives_tags:
        counts = Confusion.of(truth, predicted, weights, known).tag_counts()
        facts["tag_confusion"] = list(map(tuple, counts.round(3).tolist()))
        return model.recording(**facts), replace(nested, predicted=predicted[:, :n_classes])
    facts["confusion"] = Confusion.of(truth, predicted, weights).cells()
    return model.recording(**facts), replace(nested, predicted=predicted)
