"""From a labelled corpus to a finished model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.core.wording import counted, first_few
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, N_FOLDS, CrossValidation, FoldPlan
from termsift.learn.forms import find_forms
from termsift.learn.model_choice import choose_model
from termsift.learn.nested_score import NestedScore, score_nested
from termsift.learn.out_of_scope import ScopeFit, fit_scope
from termsift.learn.overrides import overrule, with_overrides
from termsift.learn.settings import Settings
from termsift.learn.term_fit import Sizes, TermFitter, is_pruned, model_of_fit
from termsift.linear.metrics import confusion_cells, tag_confusion
from termsift.model.answers import term_rates
from termsift.model.model import Model
from termsift.model.overlap import sketch_of
from termsift.model.training_record import Training
from termsift.select.by_name import FORWARD, has_own_count

_NAMED_CLASSES = 10
# More held-out rows than these would change next to nothing.
_ROWS_TO_CALIBRATE, _ROWS_TO_CHOOSE = 2000, 6000
_TERM_COUNTS = (25, 50, 100, 200, 300, 500, 1000, 2000, 4000, 8000, 16_000)
# Pruning keeps so many weights at first, or so many for each class, and then half as many at each step.
_MOST_WEIGHTS = 64_000
_MOST_FOR_A_CLASS = 32
_MOST_FOR_A_TAG = 300
_HALVINGS = 6
# Each size has a score for every held-out row and class. With thousands of classes, fewer sizes are tried.
_HELD_SCORES = 60_000_000
_QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Trained:
    model: Model
    nested: NestedScore | None  # where the settings ask for one and the texts are not all the same


def fit_model(corpus: Corpus, settings: Settings) -> Trained:
    """Cross-validate the sizes, choose one, and fit it on all rows."""
    plan, sizes = FoldPlan.usual(corpus, settings.random_state), sizes_to_try(corpus, settings)
    choose = settings.n_terms == "auto"
    if not plan.tunes and (settings.goals or settings.other is not None):
        what = "a recall or precision" if settings.goals else "`other=`"
        raise TermsiftError(f"Setting {what} takes at least {MIN_TEXTS} different texts.")
    for _, label, _ in settings.goals:
        corpus.position_of(label)

    trials = CrossValidation(corpus, settings, sizes, plan)
    sets_boundary = settings.goals or settings.other is not None
    deciding = (
        plan if sets_boundary else plan.enough_for(corpus, _ROWS_TO_CHOOSE if choose else _ROWS_TO_CALIBRATE)
    )
    trials.run(deciding.trials, "Cross-validating")
    held_out = trials.gather(deciding.parts())
    choice = choose_model(corpus, settings, held_out, corpus.everything, choose)
    if choice.shortfall:
        ((goal, label, level),) = settings.goals
        raise TermsiftError(
            f"On held-out texts, no boundary gives {label!r} a {goal} above {level - choice.shortfall:.3f}. "
            "Ask for less, or keep more terms."
        )
    rows, confidence = held_out.rows, np.empty(0)
    if settings.other is not None:
        confidence = choice.scored(held_out, corpus.vocabulary.found.lengths).confidence
    del held_out  # With thousands of classes, these scores are most of the memory in use.
    nested = score_nested(trials, choose) if settings.assess and plan.trials else None
    first_fits = trials.first_fits
    del trials

    progress.advance("Fitting", 0)
    fitter = TermFitter(corpus, corpus.everything, settings)
    if len(plan.trials) == 1 and not sizes.count_weights:
        # Four fifths of a large corpus find the same terms as all of it.
        fit = fitter.fit(first_fits[choice.step].columns, first_fits[choice.step].scales)
    elif sizes.count_weights:
        fit = fitter.fits(sizes, choice.step)[0]
    else:
        (fit,) = fitter.fits(Sizes(sizes.counts[choice.step : choice.step + 1]))
    record = record_of(corpus, settings)
    model = model_of_fit(corpus, settings, fit, choice.calibrations[choice.step], choice.priors, record)
    model = model.replace(forms=find_forms(model, corpus))
    _note_idle_terms(corpus, settings)

    scope = None
    if settings.other is not None:
        scope = fit_scope(model, corpus, settings, plan, rows, confidence)
        model = model.replace(other=scope.rule).recording(tradeoffs=scope.tradeoffs)
    if settings.overrides:
        model = with_overrides(model, settings.overrides)
    if nested is None:
        return Trained(model, None)
    return with_scores(model, corpus, plan, nested, scope, choice.step)


def record_of(corpus: Corpus, settings: Settings) -> Training:
    """What a model records of the rows and the settings that made it, before any scores."""
    return Training(
        texts=round(corpus.n_texts),
        texts_fitted=round(corpus.repeats.sum()),
        settings=settings.record(),
        sketch=sketch_of(corpus.rows.keys),
    )


def with_scores(
    model: Model, corpus: Corpus, plan: FoldPlan, nested: NestedScore, scope: ScopeFit | None, step: int = 0
) -> Trained:
    """Record the held-out predictions, once "none of these" and the overrides have had their say.

    `step` is the model's place among the sizes that were scored. A fold may have chosen another.
    """
    n_rows, n_classes = len(nested.rows), len(model.classes_)
    texts = [corpus.sample.texts[row] for row in nested.rows.tolist()]
    truth, predicted, weights = corpus.truth[nested.rows], nested.predicted, corpus.score_weights[nested.rows]
    rates = term_rates(nested.n_terms[:, step], corpus.vocabulary.found.lengths[nested.rows])
    quantiles = {
        name: np.quantile(values.astype(float), _QUANTILES, weights=weights, method="inverted_cdf")
        .round(4)
        .tolist()
        for name, values in (("confidence", nested.confidence), ("term_rate", rates))
    }
    facts: dict[str, Any] = {"folds": len(plan.trials), "curve": nested.curve, "quantiles": quantiles}

    if model.gives_tags:
        truth, predicted = (
            np.pad(part, ((0, 0), (0, len(model.labels_) - n_classes))) for part in (truth, predicted)
        )
    if scope:
        # No fit has seen the examples, so all are scored, weighted by the share of rows held out.
        examples = corpus.outside_texts
        predicted = np.where(scope.turned_away[nested.rows], n_classes, predicted)
        predicted = np.concatenate([predicted, model.replace(overrides=()).score_texts(examples).predicted])
        texts, truth = texts + examples, np.pad(truth, (0, len(examples)), constant_values=n_classes)
        weights = np.concatenate([weights, np.full(len(examples), n_rows / len(corpus.y))])
    if model.overrides:
        predicted, facts["override_effects"] = overrule(model, texts, truth, predicted, weights)
    if model.gives_tags:
        facts["tag_confusion"] = list(map(tuple, tag_confusion(truth, predicted, weights).round(3).tolist()))
        return Trained(model.recording(**facts), replace(nested, predicted=predicted[:, :n_classes]))
    facts["confusion"] = confusion_cells(truth, predicted, weights)
    return Trained(model.recording(**facts), replace(nested, predicted=predicted[:n_rows]))


def _note_idle_terms(corpus: Corpus, settings: Settings) -> None:
    texts = corpus.texts_holding(np.arange(len(settings.keep)))
    if idle := [repr(term) for term, n_texts in zip(settings.keep, texts, strict=True) if not n_texts]:
        progress.warn(
            f"No training text holds {first_few(idle, _NAMED_CLASSES)}, so keeping it gives it no weight. "
            "To make a phrase decide the class, use `overrides=`."
        )


def counts_to_try(corpus: Corpus, settings: Settings) -> list[int] | None:
    """The rising term counts to fit, or None where the selector has its own."""
    n_kept, n_terms = corpus.vocabulary.n_fixed, corpus.vocabulary.frequencies.shape[1]
    if settings.n_terms != "auto":
        largest = min(settings.n_terms, n_terms)
    elif has_own_count(settings.selector):
        return None
    else:
        n_eligible = len(corpus.vocabulary.eligible(corpus.everything))
        largest = max(1, n_kept + min(n_eligible, _TERM_COUNTS[-1]))
    if largest * len(corpus.classes) > MAX_MODEL_WEIGHTS:
        raise TermsiftError(
            f"A model may have {MAX_MODEL_WEIGHTS:,} weights, terms times classes. Keep fewer terms."
        )
    if settings.n_terms != "auto" and not settings.assess:
        return [largest]
    return [
        *(count for count in _TERM_COUNTS if max(n_kept, len(corpus.classes) - 1) < count < largest),
        largest,
    ]


def sizes_to_try(corpus: Corpus, settings: Settings) -> Sizes:
    """With many classes `auto` chooses the number of weights, and the terms are those that keep any."""
    n_classes = len(corpus.classes)
    if settings.n_terms != "auto" or settings.selector not in FORWARD or not is_pruned(corpus, settings):
        return Sizes(counts_to_try(corpus, settings) or ())
    most = (
        _MOST_FOR_A_TAG * n_classes
        if corpus.membership is not None
        else max(_MOST_WEIGHTS, _MOST_FOR_A_CLASS * n_classes)
    )
    most = min(most, corpus.vocabulary.frequencies.shape[1] * n_classes)
    n_halvings = int(np.clip(_HELD_SCORES * N_FOLDS // (len(corpus.y) * n_classes) - 1, 1, _HALVINGS))
    fewest = max(4 * n_classes, corpus.vocabulary.n_fixed)
    return Sizes(
        [most >> step for step in range(n_halvings, -1, -1) if most >> step >= fewest or not step],
        count_weights=True,
    )


def note_weak_spots(corpus: Corpus) -> None:
    """Point out what could mislead: repeated texts, texts with several labels, and tiny classes."""
    rows, sample = corpus.rows, corpus.sample
    where = "" if sample.is_whole else " in the sample"
    _, labels_per_text = np.unique(rows.keys, return_counts=True)
    if n_repeats := (sample.n_rows if sample.is_whole else corpus.repeats.sum()) - len(labels_per_text):
        progress.note(
            f"Found {counted(n_repeats, 'repeat')} of other rows' texts{where}. "
            "Copies share a fold, so none is scored by a model that saw it."
        )
    if n_conflicts := int((labels_per_text > 1).sum()):
        progress.note(f"Found {counted(n_conflicts, 'text')}{where} under more than one label.")
    sizes = np.bincount(rows.y) if corpus.membership is None else corpus.membership.sum(axis=0)
    if small := [f"{corpus.classes[k]!r} ({sizes[k]})" for k in np.flatnonzero(sizes < N_FOLDS)]:
        progress.note(
            f"Too small to evaluate, with under {N_FOLDS} different texts: "
            f"{first_few(small, _NAMED_CLASSES)}. They stay in the model, but their scores say little."
        )
