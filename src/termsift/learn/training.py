"""From a corpus to a finished model."""

from dataclasses import dataclass, replace

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_MODEL_WEIGHTS
from termsift.learn.assessment import Assessment, assess
from termsift.learn.corpus import Corpus
from termsift.learn.finishing import finish
from termsift.learn.fitting import Fitter
from termsift.learn.settings import Settings
from termsift.learn.trials import MIN_TEXTS, Plan, Trials
from termsift.learn.tuning import tune
from termsift.linear.metrics import confusion_cells
from termsift.model.model import Model
from termsift.model.records import Training
from termsift.select.by_name import has_own_count

_COUNTS = (25, 50, 100, 200, 300, 500, 1000, 2000, 4000, 8000, 16_000)


@dataclass(frozen=True)
class Trained:
    model: Model
    assessment: Assessment | None  # where the settings ask for one and the texts are not all the same


def train(corpus: Corpus, settings: Settings) -> Trained:
    plan = Plan.usual(corpus, settings.random_state)
    counts = counts_to_try(corpus, settings)
    choose = settings.n_terms == "auto"

    if settings.goals and not plan.tunes:
        raise TermsiftError(f"Setting a recall or precision takes at least {MIN_TEXTS} different texts.")
    for _, label, _ in settings.goals:
        corpus.position_of(label)

    trials = Trials(corpus, settings, counts, plan)
    trials.run(plan.trials if plan.tunes else [], "Cross-validating")
    held_out = trials.gather(plan.parts() if plan.tunes else [])
    tuning = tune(corpus, settings, held_out, corpus.everything, choose)
    if tuning.shortfall:
        ((goal, label, level),) = settings.goals
        raise TermsiftError(
            f"On held-out texts, no boundary gives {label!r} a {goal} above {level - tuning.shortfall:.3f}. "
            "Ask for less, or keep more terms."
        )
    assessment = assess(trials, choose) if settings.assess and plan.trials else None

    progress.advance("Fitting", 0)
    fitter = Fitter(corpus, corpus.everything, settings)
    if len(plan.trials) == 1:
        # Four fifths of a large corpus find the same terms as all of it.
        chosen = trials.first_fits[tuning.step]
        fit = fitter.fit(chosen.columns, chosen.scales)
    else:
        (fit,) = fitter.path(counts and [counts[tuning.step]])
    training = _record(corpus, settings, plan, assessment)
    return Trained(
        finish(corpus, settings, fit, tuning.calibrations[tuning.step], tuning.priors, training), assessment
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


def _record(corpus: Corpus, settings: Settings, plan: Plan, assessment: Assessment | None) -> Training:
    record = Training(
        texts=round(corpus.n_texts), texts_fitted=round(corpus.repeats.sum()), settings=settings.record()
    )
    if assessment is None:
        return record
    confusion = confusion_cells(
        corpus.y[assessment.rows], assessment.predicted, corpus.score_weights[assessment.rows]
    )
    return replace(record, folds=len(plan.trials), curve=assessment.curve, confusion=confusion)
