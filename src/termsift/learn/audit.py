"""Out-of-fold predictions by which to doubt a corpus's labels, and the terms behind them."""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.threads import map_threads
from termsift.learn.assessment import Assessment, assess
from termsift.learn.corpus import Corpus
from termsift.learn.finishing import finish
from termsift.learn.fitting import Fitter
from termsift.learn.settings import Settings
from termsift.learn.training import counts_to_try
from termsift.learn.trials import MIN_TEXTS, Hidden, Plan, Trials
from termsift.linear.calibration import Calibration
from termsift.model.model import Model

_FEW_ROWS = 2000


@dataclass(frozen=True)
class BlindModels:
    """For each row of a corpus, an uncalibrated model that has not seen it.

    The finished model cannot explain a held-out prediction: it has learnt the row's label, right or wrong.
    """

    models: list[Model]
    of_row: Array

    @staticmethod
    def fit(corpus: Corpus, settings: Settings, plan: Plan, n_terms: int) -> "BlindModels":
        counts = counts_to_try(corpus, settings)

        def without(hidden: Hidden) -> Model:
            seen = ~np.isin(plan.folds, list(hidden))
            (fit,) = Fitter(corpus, seen, settings).path(counts and [min(n_terms, counts[-1])])
            return finish(
                corpus, settings, fit, Calibration(1, np.zeros(len(corpus.classes))), corpus.priors(seen)
            )

        of_row = np.full(len(plan.folds), -1)
        for trial, hidden in enumerate(plan.trials):
            of_row[np.isin(plan.folds, list(hidden))] = trial
        return BlindModels(map_threads(without, plan.trials, settings.n_jobs, "Finding reasons"), of_row)


def assess_every_row(corpus: Corpus, settings: Settings) -> tuple[Assessment, BlindModels]:
    """Training holds out only a fifth of a large corpus. This holds out each fifth in turn."""
    if len(np.unique(corpus.vocabulary.groups)) < MIN_TEXTS:
        raise TermsiftError(f"Checking labels takes at least {MIN_TEXTS} different texts. Label more rows.")
    # Half a fold of a small corpus is too little to calibrate on.
    plan = (Plan.usual if len(corpus.y) < _FEW_ROWS else Plan.in_pairs)(corpus, settings.random_state)
    assessment = assess(Trials(corpus, settings, counts_to_try(corpus, settings), plan), choose=False)
    return assessment, BlindModels.fit(corpus, settings, plan, assessment.curve[-1].terms)
