"""Would importance weighting or the three-way rule improve the default classifier?

Each is tried as the selector, and as the ranking that gives forward selection its candidates. Scores are
macro-F1 over five folds of the training sets, the same for every row.

python -m benchmarks.methods_as_default CORPORA [PART ...]
"""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.common import SKEW, TOPICS, print_table, read, run_parts
from termsift.data.columns import Columns
from termsift.diagnostics import comparison
from termsift.select.candidates import rank_candidates
from termsift.select.contingency import ContingencyTable
from termsift.select.three_way import ListLengths, ThreeWayRegions
from termsift.training.features.corpus import Corpus, read_corpus
from termsift.training.fitting import term_fit
from termsift.training.settings import Settings

COUNTS = (200, 1000, 4000)
SELECTORS = ("forward", "chi2:max", "information_gain:max", "three-way")
SETTINGS = Settings(n_jobs=1)


def by_importance(counts, y, n_classes, weights, size):
    return rank_candidates(ContingencyTable.count(counts, y, n_classes, weights, "max"), size)


def by_three_way(counts, y, n_classes, weights, size):
    (regions,) = ThreeWayRegions.at_sizes(
        ContingencyTable.count(counts, y, n_classes, weights), ListLengths(), [size]
    )
    return regions.select(None)


def fitter_ranking(rank) -> type:
    class TermFitter(term_fit.TermFitter):
        def path(self, counts):
            eligible = self._vocabulary.in_order_of_preference(self._eligible)
            table = self._vocabulary.counts(eligible, self._rows), *self._problem
            with patch.object(term_fit, "rank_candidates", lambda _, size: rank(*table, size)):
                return iter(list(super().path(counts)))

    return TermFitter


def curves(corpus: Corpus) -> Iterator[tuple[str, list[float]]]:
    def curve(method: str) -> list[float]:
        points = comparison.score_methods(corpus, SETTINGS, [method], COUNTS)[method].curve
        return [100 * point.macro_f1 for point in points]

    for method in SELECTORS:
        yield method, curve(method)
    for name, rank in (("importance", by_importance), ("three-way", by_three_way)):
        with patch.object(comparison, "TermFitter", fitter_ranking(rank)):
            yield f"forward, candidates by {name}", curve("forward")


def measure(corpora: Path, head: str, names: list[str]) -> None:
    counted = (read_corpus(Columns(*read(corpora, f"{name}/train")[:2]), SETTINGS) for name in names)
    results = [dict(curves(corpus)) for corpus in counted]
    rows = ([row, *np.mean([result[row] for result in results], axis=0).tolist()] for row in results[0])
    print_table([head, *COUNTS], rows)


def skew(corpora: Path) -> None:
    measure(corpora, "Mean of skew/*", SKEW)


def topics(corpora: Path) -> None:
    measure(corpora, "Mean of topics/*", TOPICS)


if __name__ == "__main__":
    run_parts(__doc__, skew, topics)
