"""Predict out of fold: fit without some folds, and score their rows at every size of model."""

from collections.abc import Iterable

from termsift.core.threads import map_threads
from termsift.training.fitting.learner import Learner
from termsift.training.fitting.term_fit import TermFit
from termsift.training.validation.folds import FoldPlan, HeldOutFold, Split
from termsift.training.validation.held_out import HeldOut

# The score of a tag that is unknown for a row. The row then neither has nor gets the tag.
_UNKNOWN_TAG_SCORE = -50


class CrossValidation:
    """A learner's held-out scores. Each split is fitted once, however often its scores are asked for."""

    def __init__(self, learner: Learner, plan: FoldPlan) -> None:
        self.learner = learner
        self.plan = plan
        self.first_fits: list[TermFit] = []  # those of the plan's first split, one for each size
        self._results: dict[Split, HeldOut] = {}

    def run(self, splits: Iterable[Split], stage: str) -> None:
        """Fit and score those of the splits that have no scores yet."""

        def run_split(split: Split) -> None:
            self.record(split, *self.learner.predict_hidden(self.plan.rows_in(split)))

        missing = [split for split in dict.fromkeys(splits) if split not in self._results]
        map_threads(run_split, missing, self.learner.settings.n_jobs, stage)

    def record(self, split: Split, held_out: HeldOut, fits: list[TermFit]) -> None:
        """Keep the scores that some fits gave to the rows of a split."""
        unknown = self.learner.corpus.unknown
        if unknown is not None:
            held_out.scores[:, unknown[held_out.rows]] = _UNKNOWN_TAG_SCORE
        if split == self.plan.splits[0]:
            self.first_fits = fits
        self._results[split] = held_out

    def scores_of(self, folds: list[HeldOutFold]) -> HeldOut:
        """The scores of these folds, whose splits must have been run."""
        if not folds:
            return HeldOut.empty(len(self.learner.sizes), len(self.learner.corpus.classes))
        first_split = folds[0].split
        if folds == [(first_split, fold) for fold in sorted(first_split)]:
            return self._results[first_split]  # The scores of a large corpus are not worth copying.
        parts = []
        for split, fold in folds:
            result = self._results[split]
            parts.append(result.take(self.plan.folds[result.rows] == fold))
        return HeldOut.joined(parts)
