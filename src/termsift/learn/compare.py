"""Cross-validate selection methods against term counts, all on the same folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn.assessment import Assessment, assess
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.trials import MIN_TEXTS, Plan, Trials

_SIGNIFICANCE = 0.05


def assess_methods(
    corpus: Corpus, settings: Settings, methods: Sequence[str], counts: Sequence[int]
) -> dict[str, Assessment]:
    """Each method's held-out scores. Counts above the number of terms become that number."""
    if (n_texts := len(np.unique(corpus.vocabulary.groups))) < MIN_TEXTS:
        raise TermsiftError(
            f"Comparing methods takes at least {MIN_TEXTS} different texts, and there are {n_texts}."
        )
    n_terms = max(1, corpus.vocabulary.n_fixed + len(corpus.vocabulary.eligible(corpus.everything)))
    counts = sorted({min(count, n_terms) for count in counts})
    plan = Plan.in_pairs(corpus, settings.random_state)
    assessments = {}
    for done, method in enumerate(methods):
        progress.advance("Comparing methods", done, len(methods))
        with progress.listening(None):
            trials = Trials(corpus, replace(settings, selector=method), counts, plan)
            assessments[method] = assess(trials, choose=False)
    return assessments


def is_within_noise(fold_scores: Array, best: Array) -> bool:
    """Whether a one-sided paired t-test over the folds fails to put these scores below the best.

    >>> best = np.array([0.9, 0.8, 0.7])
    >>> is_within_noise(best - [0.05, -0.03, 0.01], best), is_within_noise(best - [0.02, 0.01, 0.02], best)
    (True, False)
    """
    gaps = best - fold_scores
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    return bool(gaps.mean() <= stats.t.isf(_SIGNIFICANCE, len(gaps) - 1) * error)
