"""Cross-validate selection methods against term counts, all on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, Self

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError, check_count
from termsift.core.results import TableResult, columns_of
from termsift.core.threads import map_threads
from termsift.data.dataset import Dataset
from termsift.linear.statistics import could_be_best
from termsift.model.training_record import CurvePoint
from termsift.select.by_name import NAMES, selector_name
from termsift.training.features.corpus import Corpus, read_corpus
from termsift.training.fitting.learner import Learner
from termsift.training.fitting.sizes import Sizes
from termsift.training.fitting.term_fit import TermFitter
from termsift.training.notes import note_weak_spots
from termsift.training.sampling_design import SamplingDesign
from termsift.training.settings import Settings
from termsift.training.validation.cross_validation import CrossValidation
from termsift.training.validation.folds import MIN_TEXTS, FoldPlan, Split
from termsift.training.validation.held_out import HeldOut
from termsift.training.validation.nested_score import NestedScore, score_nested

USUAL_METHODS = ("forward", "chi2", "chi2:max", "information_gain", "bns", "three-way", "reduct")
USUAL_COUNTS = (50, 100, 300, 1000, 3000)
_ALL = [name for name in NAMES if name != "auto"]


@dataclass(frozen=True)
class Entry:
    """One method at one term count."""

    method: str
    terms: int
    macro_f1: float


@dataclass(frozen=True, repr=False)
class Comparison(TableResult, view="comparison"):
    """Held-out macro-F1, from 0 to 1, of each method at each term count, on the same folds.

    Attributes
    ----------
    best, smallest
        The method and count that score best, and those with the fewest terms that are within noise of it.
    curves
        For each method, its score at each count.
    """

    curves: dict[str, list[CurvePoint]]
    fold_scores: dict[str, list[list[float]]]  # for each method, counts by folds
    best: Entry
    within_noise: list[Entry]  # the other cells that the folds cannot tell from the best, fewest terms first
    texts: int

    @property
    def smallest(self) -> Entry:
        """The cell with the fewest terms that is as good as the best, within noise."""
        return min([self.best, *self.within_noise], key=_smallest_first)

    def standing(self, method: str, point: CurvePoint) -> Literal["best", "within noise", "worse"]:
        entry = Entry(method, point.terms, point.macro_f1)
        return "best" if entry == self.best else "within noise" if entry in self.within_noise else "worse"

    def to_columns(self) -> Mapping[str, Any]:
        return columns_of(self._results(), ["method", "terms", "macro_f1", "spread", "standing"])

    def _document(self) -> Mapping[str, Any]:
        return {"texts": self.texts, "best": self.best, "smallest": self.smallest, "results": self._results()}

    def _results(self) -> list[dict[str, Any]]:
        return [
            {"method": method, **vars(point), "standing": self.standing(method, point), "folds": folds}
            for method, curve in self.curves.items()
            for point, folds in zip(curve, self.fold_scores[method], strict=True)
        ]

    @classmethod
    def of(cls, scored: dict[str, NestedScore], texts: int) -> Self:
        folds = {
            Entry(method, point.terms, point.macro_f1): scores
            for method, nested in scored.items()
            for point, scores in zip(nested.curve, nested.fold_scores, strict=True)
        }
        cells = sorted(folds, key=_smallest_first)
        best = max(cells, key=lambda cell: cell.macro_f1)
        is_close = could_be_best(np.array([folds[cell] for cell in cells]))
        return cls(
            {method: nested.curve for method, nested in scored.items()},
            {method: nested.fold_scores.round(4).tolist() for method, nested in scored.items()},
            best,
            [cell for cell in compress(cells, is_close) if cell != best],
            texts,
        )


def compare_methods(
    dataset: Dataset, settings: Settings, methods: Sequence[str], counts: Sequence[int]
) -> Comparison:
    """Each method's score at each count. The texts are counted once, and terms selected inside each fold."""
    names = [name for method in methods for name in (_ALL if method == "all" else [method])]
    methods = list(dict.fromkeys(map(selector_name, names)))
    counts = [check_count("A term count", count) for count in counts]
    if not methods or not counts:
        raise TermsiftError("There is nothing to compare. Name at least one method and one term count.")
    corpus = read_corpus(dataset, settings)
    note_weak_spots(corpus)
    return Comparison.of(score_methods(corpus, settings, methods, counts), round(corpus.n_texts))


def score_methods(
    corpus: Corpus, settings: Settings, methods: Sequence[str], counts: Sequence[int]
) -> dict[str, NestedScore]:
    """Each method's held-out scores. Counts above the number of terms become that number."""
    if (n_texts := len(np.unique(corpus.vocabulary.groups))) < MIN_TEXTS:
        raise TermsiftError(
            f"Comparing methods takes at least {MIN_TEXTS} different texts, and there are {n_texts}."
        )
    n_terms = max(1, corpus.vocabulary.n_fixed + len(corpus.vocabulary.eligible(corpus.everything)))
    counts = sorted({min(count, n_terms) for count in counts})
    plan = FoldPlan.in_pairs(corpus, settings.random_state)
    # With a number of terms in its settings, a learner compares the counts but does not choose among them.
    settings = replace(settings, n_terms=counts[-1])
    sizes = Sizes(counts)
    validations = {
        method: CrossValidation(Learner(corpus, replace(settings, selector=method), sizes), plan)
        for method in methods
    }

    def run(split: Split) -> None:
        is_hidden = plan.rows_in(split)
        fitter = TermFitter(corpus, ~is_hidden, settings)
        for method, validation in validations.items():
            fitter = fitter.using(method)
            fits = fitter.fits(sizes)
            validation.record(split, HeldOut.of_fits(fits, corpus.vocabulary, is_hidden), fits)

    map_threads(run, plan.splits, settings.n_jobs, "Comparing methods")
    with progress.silenced():
        return {method: score_nested(own, SamplingDesign()) for method, own in validations.items()}


def _smallest_first(cell: Entry) -> tuple[int, float]:
    return cell.terms, -cell.macro_f1
