"""The scores by name, and how the classes' scores become one for each term."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.core.errors import check_choice
from termsift.select import formulas
from termsift.select.tally import IMPORTANCES, Formula, Tally

COMBINATIONS = ("sum", "max")


@dataclass(frozen=True)
class Score:
    formula: Formula
    is_signed: bool = False  # below 0 for a term that speaks against the class
    ignores_class: bool = False
    counts_uses: bool = False
    importance: str | None = None

    @property
    def reads_presence(self) -> bool:
        """Whether the plain tally serves."""
        return not (self.counts_uses or self.importance)

    def tally(self, counts: Matrix, y: Array, n_classes: int, weights: Array) -> Tally:
        if self.counts_uses and self.importance is None:
            return Tally.add_up(counts, y, n_classes, weights)
        return Tally.count(counts, y, n_classes, weights, self.importance)

    def combine(self, tally: Tally, classes: Sequence[int], across: str) -> Array:
        """One score for each term. A sum leaves out scores below 0, which would cancel those above."""
        if self.ignores_class:
            return tally.documents
        scores: Iterable[Array] = (tally.score(self.formula, k) for k in classes)
        if self.is_signed and across == "sum" and len(classes) > 1:
            scores = (np.maximum(part, 0) for part in scores)
        join = np.add if across == "sum" else np.maximum
        return reduce(lambda total, part: join(total, part, out=total), scores)


SCORES = {
    "document_frequency": Score(formulas.frequency, ignores_class=True),
    "term_frequency": Score(formulas.frequency, ignores_class=True, counts_uses=True),
    "chi2": Score(formulas.chi2),
    "signed_chi2": Score(formulas.signed_chi2, is_signed=True),
    "pmi": Score(formulas.pmi, is_signed=True),
    "information_gain": Score(formulas.information_gain),
    "fisher": Score(formulas.fisher),
    "log_odds_ratio": Score(formulas.log_odds_ratio, is_signed=True),
    "bns": Score(formulas.bns),
    "gss": Score(formulas.gss, is_signed=True),
    "hellinger": Score(formulas.hellinger),
    "auc": Score(formulas.auc),
    "dfs": Score(formulas.dfs),
    "gini": Score(formulas.gini),
}


def spelt_as(name: str, known: Iterable[str]) -> str:
    """The known name that differs only in case or in - for _, or else the name as it is."""
    spellings = {other.replace("-", "_"): other for other in known}
    return spellings.get(name.strip().lower().replace("-", "_"), name)


def find_score(name: str, importance: str | None = None) -> Score:
    """A score by its name, which may end in an importance.

    >>> find_score("signed-chi2:max") == find_score("signed_chi2", "max")
    True
    """
    if isinstance(name, str):
        if importance is None and ":" in name:
            name, _, importance = name.lower().partition(":")
        name = spelt_as(name, SCORES)
    check_choice("score", name, SCORES)
    if importance is not None:
        check_choice("importance", importance, IMPORTANCES)
    return replace(SCORES[name], importance=importance)
