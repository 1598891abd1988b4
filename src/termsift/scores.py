"""Term scores as functions that scikit-learn's `SelectKBest` accepts.

>>> X, y = [[1, 20], [1, 0], [1, 0], [1, 0], [0, 0], [0, 0], [0, 0], [0, 0]], [1, 1, 1, 1, 0, 0, 0, 0]
>>> chi2(X, y, label=1).round(3).tolist()
[8.0, 1.143]
"""

from termsift.select.scores import (
    auc,
    bns,
    chi2,
    dfs,
    document_frequency,
    fisher,
    gini,
    gss,
    hellinger,
    information_gain,
    log_odds_ratio,
    pmi,
    signed_chi2,
    term_frequency,
)

__all__ = [
    "auc",
    "bns",
    "chi2",
    "dfs",
    "document_frequency",
    "fisher",
    "gini",
    "gss",
    "hellinger",
    "information_gain",
    "log_odds_ratio",
    "pmi",
    "signed_chi2",
    "term_frequency",
]
