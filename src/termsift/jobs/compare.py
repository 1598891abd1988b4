"""Compare selection methods on a labelled table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from termsift.core.errors import TermsiftError
from termsift.jobs.datasets import TableDataset
from termsift.jobs.labelled import load_corpus
from termsift.learn.assessment import Assessment
from termsift.learn.compare import assess_methods, is_within_noise
from termsift.learn.settings import Settings
from termsift.model.records import CurvePoint
from termsift.select.by_name import NAMES, selector_name
from termsift.select.inputs import check_k

METHODS = ("forward", "chi2", "chi2:max", "information_gain", "bns", "three-way", "reduct")
COUNTS = (50, 100, 300, 1000, 3000)

_ALL = [name for name in NAMES if name != "auto"]


@dataclass(frozen=True)
class Cell:
    """One method at one term count."""

    method: str
    terms: int
    macro_f1: float


@dataclass(frozen=True)
class Comparison:
    """Held-out macro-F1, from 0 to 1. Every curve has the same term counts and the same folds."""

    curves: dict[str, list[CurvePoint]]
    fold_scores: dict[str, list[list[float]]]  # for each method, counts by folds
    best: Cell
    within_noise: list[Cell]  # the other cells that the folds cannot tell from the best, fewest terms first
    texts: int

    @property
    def smallest(self) -> Cell:
        """The cell with the fewest terms that is as good as the best, within noise."""
        return min([self.best, *self.within_noise], key=_economy)

    @classmethod
    def of(cls, assessments: dict[str, Assessment], texts: int) -> Self:
        folds = {
            Cell(method, point.terms, point.macro_f1): scores
            for method, assessment in assessments.items()
            for point, scores in zip(assessment.curve, assessment.fold_scores, strict=True)
        }
        cells = sorted(folds, key=_economy)
        best = max(cells, key=lambda cell: cell.macro_f1)
        return cls(
            {method: assessment.curve for method, assessment in assessments.items()},
            {method: assessment.fold_scores.round(4).tolist() for method, assessment in assessments.items()},
            best,
            [cell for cell in cells if cell != best and is_within_noise(folds[cell], folds[best])],
            texts,
        )


def compare(
    dataset: TableDataset,
    settings: Settings,
    methods: Sequence[str] = METHODS,
    counts: Sequence[int] = COUNTS,
) -> Comparison:
    """Count the texts once, and select inside each fold."""
    names = [name for method in methods for name in (_ALL if method == "all" else [method])]
    methods = list(dict.fromkeys(map(selector_name, names)))
    counts = [check_k(count, "A term count") for count in counts]
    if not methods or not counts:
        raise TermsiftError("There is nothing to compare. Name at least one method and one term count.")
    corpus, _ = load_corpus(dataset, settings)
    return Comparison.of(assess_methods(corpus, settings, methods, counts), round(corpus.n_texts))


def _economy(cell: Cell) -> tuple[int, float]:
    return cell.terms, -cell.macro_f1
