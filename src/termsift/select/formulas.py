"""The term scores: each one's formula, their names, and how the classes' scores become one for a term.

A formula maps one class's 2×2 tables to a score for each term. All are finite, also for a term in no
document or in every one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import ndtri

from termsift.core.arrays import Array, Matrix
from termsift.core.errors import check_choice
from termsift.linear.statistics import ratio
from termsift.select.contingency import IMPORTANCES, ContingencyTable, Formula, TwoByTwoTable

# It keeps the Fisher score finite where both variances are 0.
_FISHER_EPSILON = 1e-9
# Forman's bound on a rate, since the normal quantiles of 0 and 1 are infinite.
_BNS_CLIP = 0.0005

COMBINATIONS = ("sum", "max")


def frequency(table: TwoByTwoTable) -> Array:
    """The document frequency."""
    return table.a + table.b


def chi2(table: TwoByTwoTable) -> Array:
    """Pearson's chi-squared statistic."""
    a, b, c, d = table
    containing, lacking = a + b, c + d
    return ratio((containing + lacking) * table.association**2, containing * lacking * (a + c) * (b + d))


def signed_chi2(table: TwoByTwoTable) -> Array:
    return np.sign(table.association) * chi2(table)


def pmi(table: TwoByTwoTable) -> Array:
    """Pointwise mutual information.

    Where the class lacks the term, −log(1 + N) stands in for minus infinity: no count scores lower.
    """
    a, b, c, d = table
    n = a + b + c + d
    lift = ratio(a * n, (a + b) * (a + c))
    return np.log(np.where(a > 0, lift, 1 / (1 + n)))


def information_gain(table: TwoByTwoTable) -> Array:
    """The mutual information of "contains the term" and "is in the class", in nats."""
    a, b, c, d = table
    n = a + b + c + d
    joint = _x_log_x(a) + _x_log_x(b) + _x_log_x(c) + _x_log_x(d) + _x_log_x(n)
    margins = _x_log_x(a + b) + _x_log_x(c + d) + _x_log_x(a + c) + _x_log_x(b + d)
    return np.maximum(ratio(joint - margins, n), 0)


def fisher(table: TwoByTwoTable) -> Array:
    """The Fisher score: the squared difference of the two rates, over the sum of their variances."""
    p, q = _rates(table)
    return (p - q) ** 2 / (p * (1 - p) + q * (1 - q) + _FISHER_EPSILON)


def log_odds_ratio(table: TwoByTwoTable) -> Array:
    """The log odds ratio, with the Haldane-Anscombe correction of a half in each cell."""
    a, b, c, d = table
    return np.log((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5)))


def bns(table: TwoByTwoTable) -> Array:
    """Bi-normal separation (Forman, 2003)."""
    inside, outside = (ndtri(rate.clip(_BNS_CLIP, 1 - _BNS_CLIP)) for rate in _rates(table))
    return abs(inside - outside)


def gss(table: TwoByTwoTable) -> Array:
    """The GSS coefficient (Galavotti, Sebastiani and Simi, 2000)."""
    return ratio(table.association, (table.a + table.b + table.c + table.d) ** 2)


def hellinger(table: TwoByTwoTable) -> Array:
    """The Hellinger distance between the term's presence inside and outside the class."""
    p, q = _rates(table)
    return np.hypot(np.sqrt(p) - np.sqrt(q), np.sqrt(1 - p) - np.sqrt(1 - q))


def auc(table: TwoByTwoTable) -> Array:
    """The area under the ROC curve of the term's presence, in the better direction."""
    p, q = _rates(table)
    return 0.5 + abs(p - q) / 2


def dfs(table: TwoByTwoTable) -> Array:
    """The distinguishing feature selector (Uysal and Gunal, 2012)."""
    p, q = _rates(table)
    return _precision(table) / ((1 - p) + q + 1)


def gini(table: TwoByTwoTable) -> Array:
    """The Gini index for text: squared recall times squared precision."""
    return (_rates(table)[0] * _precision(table)) ** 2


def _rates(table: TwoByTwoTable) -> tuple[Array, Array]:
    """The share of documents that contain the term, inside the class and outside it."""
    a, b, c, d = table
    return ratio(a, a + c), ratio(b, b + d)


def _precision(table: TwoByTwoTable) -> Array:
    return ratio(table.a, table.a + table.b)


def _x_log_x(x: Array) -> Array:
    return x * np.log(np.maximum(x, 1e-300))


@dataclass(frozen=True)
class TermScore:
    """A formula, with how its table is counted and how its scores combine across classes."""

    formula: Formula
    is_signed: bool = False  # below 0 for a term that counts against the class
    ignores_class: bool = False  # the same for every class
    counts_occurrences: bool = False  # rather than documents
    importance: str | None = None

    @property
    def reads_presence(self) -> bool:
        """Whether the score needs only which documents contain each term."""
        return not (self.counts_occurrences or self.importance)

    def contingency_table(self, counts: Matrix, y: Array, n_classes: int, weights: Array) -> ContingencyTable:
        if self.counts_occurrences and self.importance is None:
            return ContingencyTable.of_sums(counts, y, n_classes, weights)
        return ContingencyTable.count(counts, y, n_classes, weights, self.importance)

    def combine(self, contingency: ContingencyTable, classes: Sequence[int], across: str) -> Array:
        """One score for each term. A sum leaves out scores below 0, which would cancel those above."""
        if self.ignores_class:
            return contingency.documents
        scores: Iterable[Array] = (contingency.score(self.formula, k) for k in classes)
        if self.is_signed and across == "sum" and len(classes) > 1:
            scores = (np.maximum(part, 0) for part in scores)
        join = np.add if across == "sum" else np.maximum
        return reduce(lambda total, part: join(total, part, out=total), scores)


SCORES = {
    "document_frequency": TermScore(frequency, ignores_class=True),
    "term_frequency": TermScore(frequency, ignores_class=True, counts_occurrences=True),
    "chi2": TermScore(chi2),
    "signed_chi2": TermScore(signed_chi2, is_signed=True),
    "pmi": TermScore(pmi, is_signed=True),
    "information_gain": TermScore(information_gain),
    "fisher": TermScore(fisher),
    "log_odds_ratio": TermScore(log_odds_ratio, is_signed=True),
    "bns": TermScore(bns),
    "gss": TermScore(gss, is_signed=True),
    "hellinger": TermScore(hellinger),
    "auc": TermScore(auc),
    "dfs": TermScore(dfs),
    "gini": TermScore(gini),
}


def canonical_name(name: str, known: Iterable[str]) -> str:
    """The known name that differs only in case or in - for _, or else the name as it is."""
    spellings = {other.replace("-", "_"): other for other in known}
    return spellings.get(name.strip().lower().replace("-", "_"), name)


def find_score(name: str, importance: str | None = None) -> TermScore:
    """A score by its name, which may end in an importance.

    >>> find_score("signed-chi2:max") == find_score("signed_chi2", "max")
    True
    """
    if isinstance(name, str):
        if importance is None and ":" in name:
            name, _, importance = name.lower().partition(":")
        name = canonical_name(name, SCORES)
    check_choice("score", name, SCORES)
    if importance is not None:
        check_choice("importance", importance, IMPORTANCES)
    return replace(SCORES[name], importance=importance)
