"""From a labelled corpus to a finished model."""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.core.wording import counted, first_few
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, N_FOLDS, CrossValidation, FoldPlan
from termsift.learn.model_choice import choose_model
from termsift.learn.nested_score import NestedScore, score_nested
from termsift.learn.settings import Settings
from termsift.learn.term_fit import TermFitter, model_of_fit
from termsift.linear.metrics import confusion_cells
from termsift.model.answers import term_rates
from termsift.model.model import Model
from termsift.model.overlap import sketch_of
from termsift.model.training_record import Training
from termsift.select.by_name import has_own_count

_NAMED_CLASSES = 10
_QUANTILES = np.linspace(0, 1, 21)


_COUNTS = (25, 50, 100, 200, 300, 500, 1000, 2000, 4000, 8000, 16_000)


@dataclass(frozen=True)
class Trained:
    model: Model
    nested: NestedScore | None  # where the settings ask for one and the texts are not all the same


def fit_model(corpus: Corpus, settings: Settings) -> Trained:
    """Cross-validate the term counts, choose one, and fit it on all rows."""
    plan = FoldPlan.usual(corpus, settings.random_state)
    counts = counts_to_try(corpus, settings)
    choose = settings.n_terms == "auto"

    if settings.goals and not plan.tunes:
        raise TermsiftError(f"Setting a recall or precision takes at least {MIN_TEXTS} different texts.")
    for _, label, _ in settings.goals:
        corpus.position_of(label)

    trials = CrossValidation(corpus, settings, counts, plan)
    trials.run(plan.trials if plan.tunes else [], "Cross-validating")
    held_out = trials.gather(plan.parts() if plan.tunes else [])
    choice = choose_model(corpus, settings, held_out, corpus.everything, choose)
    if choice.shortfall:
        ((goal, label, level),) = settings.goals
        raise TermsiftError(
            f"On held-out texts, no boundary gives {label!r} a {goal} above {level - choice.shortfall:.3f}. "
            "Ask for less, or keep more terms."
        )
    nested = score_nested(trials, choose) if settings.assess and plan.trials else None

    progress.advance("Fitting", 0)
    fitter = TermFitter(corpus, corpus.everything, settings)
    if len(plan.trials) == 1:
        # Four fifths of a large corpus find the same terms as all of it.
        chosen = trials.first_fits[choice.step]
        fit = fitter.fit(chosen.columns, chosen.scales)
    else:
        (fit,) = fitter.path(counts and [counts[choice.step]])
    training = _record(corpus, settings, plan, nested)
    return Trained(
        model_of_fit(corpus, settings, fit, choice.calibrations[choice.step], choice.priors, training), nested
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
        largest = max(1, n_kept + min(n_eligible, _COUNTS[-1]))
    if largest * len(corpus.classes) > MAX_MODEL_WEIGHTS:
        raise TermsiftError(
            f"A model may have {MAX_MODEL_WEIGHTS:,} weights, terms times classes. Keep fewer terms."
        )
    if settings.n_terms != "auto" and not settings.assess:
        return [largest]
    return [*(count for count in _COUNTS if max(n_kept, len(corpus.classes) - 1) < count < largest), largest]


def _record(corpus: Corpus, settings: Settings, plan: FoldPlan, nested: NestedScore | None) -> Training:
    record = Training(
        texts=round(corpus.n_texts),
        texts_fitted=round(corpus.repeats.sum()),
        settings=settings.record(),
        sketch=sketch_of(corpus.rows.keys),
    )
    if nested is None:
        return record
    confusion = confusion_cells(corpus.y[nested.rows], nested.predicted, corpus.score_weights[nested.rows])
    rates = term_rates(nested.n_terms, corpus.vocabulary.found.lengths[nested.rows])
    quantiles = {
        name: np.quantile(
            values.astype(float), _QUANTILES, weights=corpus.score_weights[nested.rows], method="inverted_cdf"
        )
        .round(4)
        .tolist()
        for name, values in (("confidence", nested.confidence), ("term_rate", rates))
    }
    return replace(
        record, folds=len(plan.trials), curve=nested.curve, confusion=confusion, quantiles=quantiles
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
    sizes = np.bincount(rows.y)
    if small := [f"{corpus.classes[k]!r} ({sizes[k]})" for k in np.flatnonzero(sizes < N_FOLDS)]:
        progress.note(
            f"Too small to evaluate, with under {N_FOLDS} different texts: "
            f"{first_few(small, _NAMED_CLASSES)}. They stay in the model, but their scores say little."
        )
