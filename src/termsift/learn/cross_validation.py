"""Fit with some folds hidden, and score the hidden rows at every size of model. One such run is a trial."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array
from termsift.core.threads import map_threads
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.term_fit import Sizes, TermFit, TermFitter, draft_of
from termsift.linear.folds import deal_folds
from termsift.model.answer_rule import AnswerRule
from termsift.model.model import Model
from termsift.model.weighting import bias_share

Hidden = frozenset[int]

N_FOLDS = 5
# Under this many distinct texts, held-out scores are mostly noise, and nothing is chosen by them.
MIN_TEXTS = 20
# Past either size one holdout says enough.
_MANY_ROWS = 30_000
_MANY_SCORES = 2_000_000
# A tag that is unknown for a row gets this score there. It is then neither had nor given, and sways nothing.
_OUT_OF_THE_QUESTION = -50


@dataclass(frozen=True)
class FoldPlan:
    """Each row's fold, and the folds that each main trial hides.

    Where a trial hides two folds, what is chosen on one can be scored on the other at no further cost.
    """

    folds: Array
    trials: list[Hidden]
    tunes: bool = True  # whether there are enough rows to choose anything by

    @staticmethod
    def usual(corpus: Corpus, seed: int) -> "FoldPlan":
        groups = corpus.vocabulary.groups
        if len(groups) > _MANY_ROWS or len(groups) * len(corpus.classes) > _MANY_SCORES:
            return FoldPlan.in_pairs(corpus, seed, n_trials=1)
        folds, n_groups = deal_folds(corpus.y, N_FOLDS, seed, groups), len(np.unique(groups))
        trials = [Hidden({fold}) for fold in range(min(N_FOLDS, n_groups))] if n_groups > 1 else []
        return FoldPlan(folds, trials, tunes=n_groups >= MIN_TEXTS)

    @staticmethod
    def in_pairs(corpus: Corpus, seed: int, n_trials: int = N_FOLDS) -> "FoldPlan":
        folds = deal_folds(corpus.y, 2 * N_FOLDS, seed, corpus.vocabulary.groups)
        return FoldPlan(folds, [Hidden({trial, trial + N_FOLDS}) for trial in range(n_trials)])

    def enough_for(self, corpus: Corpus, n_rows: int) -> "FoldPlan":
        """The plan with just the trials to hold out about `n_rows` rows beside the largest class's."""
        n_others = max(len(corpus.y) - np.bincount(corpus.y).max(), 1)
        return replace(self, trials=self.trials[: math.ceil(N_FOLDS * n_rows / n_others)])

    def rows_in(self, hidden: Hidden) -> Array:
        """A mask of the rows in these folds."""
        return np.isin(self.folds, list(hidden))

    def parts(self) -> list[tuple[Hidden, int]]:
        """Every held-out fold, with the trial that scores it."""
        return [(hidden, fold) for hidden in self.trials for fold in sorted(hidden)]

    def parts_blind_to(self, hidden: Hidden, fold: int) -> list[tuple[Hidden, int]]:
        """Other held-out folds, each with a trial that has not seen `fold` either."""
        if not self.tunes:
            return []
        if len(hidden) > 1:
            return [(hidden, other) for other in sorted(hidden - {fold})]
        return [(hidden | trial, other) for trial, other in self.parts() if other != fold]


@dataclass(frozen=True)
class HeldOut:
    """Rows of a corpus, scored at each size by fits that never saw them."""

    rows: Array
    scores: Array  # (n_sizes, n_rows, n_classes), before calibration and without the priors' part
    bias_shares: Array  # (n_sizes, n_rows): each row's `bias_share`, which is 0 where no term matched
    n_terms: Array  # (n_sizes, n_rows): how many different terms each row holds

    @staticmethod
    def joined(parts: Sequence["HeldOut"]) -> "HeldOut":
        rows, *others = zip(
            *((one.rows, one.scores, one.bias_shares, one.n_terms) for one in parts), strict=True
        )
        return HeldOut(np.concatenate(rows), *(np.concatenate(pieces, axis=1) for pieces in others))

    def take(self, is_kept: Array) -> "HeldOut":
        """The rows in this mask over `rows`."""
        parts = self.scores, self.bias_shares, self.n_terms
        return HeldOut(self.rows[is_kept], *(part[:, is_kept] for part in parts))

    @staticmethod
    def of(model: Model, corpus: Corpus, rows: Array) -> "HeldOut":
        """The rows at these positions, scored by one uncalibrated model."""
        scored = model.score_texts([corpus.sample.texts[row] for row in rows.tolist()])
        shares = bias_share(scored.n_terms, model.weighting.terms_for_bias)
        unbiased = AnswerRule(np.zeros_like(model.bias_), model.priors_, model.thresholds_)
        scores = (scored.scores - unbiased.starts(shares)).astype(np.float32)
        return HeldOut(rows, scores[None], shares[None], scored.n_terms[None])


class CrossValidation:
    """The trials of one corpus, each run once however often its scores are asked for.

    `sizes` may be a list of term counts, or None where the selector has its own.
    """

    def __init__(
        self, corpus: Corpus, settings: Settings, sizes: Sizes | Sequence[int] | None, plan: FoldPlan
    ) -> None:
        self.corpus, self.settings, self.plan = corpus, settings, plan
        self.sizes = sizes if isinstance(sizes, Sizes) else Sizes(sizes or ())
        self.first_fits: list[TermFit] = []  # those of the plan's first trial
        self._results: dict[Hidden, HeldOut] = {}

    def run(self, trials: Iterable[Hidden], stage: str) -> None:
        """Run those of the trials that have not been run."""
        todo = [hidden for hidden in dict.fromkeys(trials) if hidden not in self._results]
        results = map_threads(self._run, todo, self.settings.n_jobs, stage)
        for hidden, result in zip(todo, results, strict=True):
            self._keep(hidden, result)

    def run_with(self, hidden: Hidden, fitter: TermFitter) -> None:
        """Run one trial with a fitter of the rows that it does not hide."""
        self._keep(hidden, self._scored(hidden, fitter.fits(self.sizes)))

    def forget(self) -> None:
        """Drop the scores. With thousands of classes they are most of the memory in use."""
        self._results.clear()

    def draft(self, step: int) -> tuple[Model, Corpus]:
        """The uncalibrated model of all rows at one of the sizes, and the corpus that it has learnt from."""
        corpus, sizes = self.corpus, self.sizes
        fitter = TermFitter(corpus, corpus.everything, self.settings)
        if len(self.plan.trials) == 1 and not sizes.count_weights:
            # Four fifths of a large corpus find the same terms as all of it.
            fit = fitter.fit(self.first_fits[step].columns, self.first_fits[step].scales)
        else:
            fit = fitter.fit_at(sizes, step)
        return draft_of(corpus, self.settings, fit, corpus.everything), corpus

    def gather(self, parts: list[tuple[Hidden, int]]) -> HeldOut:
        """The scores of some folds, each from the trial that is named with it."""
        if not parts:
            shape = len(self.sizes), 0, len(self.corpus.classes)
            return HeldOut(
                np.empty(0, int),
                np.empty(shape, np.float32),
                np.empty(shape[:2], np.float32),
                np.empty(shape[:2], np.int32),
            )
        if parts == [(parts[0][0], fold) for fold in sorted(parts[0][0])]:
            return self._results[parts[0][0]]
        results = [(self._results[hidden], fold) for hidden, fold in parts]
        return HeldOut.joined([one.take(self.plan.folds[one.rows] == fold) for one, fold in results])

    def _keep(self, hidden: Hidden, result: HeldOut) -> None:
        if self.corpus.unknown is not None:
            result.scores[:, self.corpus.unknown[result.rows]] = _OUT_OF_THE_QUESTION
        self._results[hidden] = result

    def _run(self, hidden: Hidden) -> HeldOut:
        fitter = TermFitter(self.corpus, ~self.plan.rows_in(hidden), self.settings)
        return self._scored(hidden, fitter.fits(self.sizes))

    def _scored(self, hidden: Hidden, fits: list[TermFit]) -> HeldOut:
        vocabulary, is_hidden = self.corpus.vocabulary, self.plan.rows_in(hidden)
        if hidden == self.plan.trials[0]:
            self.first_fits = fits

        used = np.unique(np.concatenate([fit.columns for fit in fits]))
        values = vocabulary.values(used, is_hidden)
        scores = np.empty((len(fits), values.shape[0], len(self.corpus.classes)), np.float32)
        shares, n_terms = np.empty(scores.shape[:2], np.float32), np.empty(scores.shape[:2], np.int32)
        for step, fit in enumerate(fits):
            kept = values[:, np.searchsorted(used, fit.columns)]
            coef, bias = fit.weights
            n_terms[step] = np.bincount(kept.indices, minlength=kept.shape[0])
            shares[step] = bias_share(n_terms[step], fit.terms_for_bias)
            evidence = kept.tocsr() @ coef
            scores[step] = evidence.toarray() if sparse.issparse(evidence) else evidence
            scores[step] += np.outer(shares[step], bias)
        return HeldOut(np.flatnonzero(is_hidden), scores, shares, n_terms)
