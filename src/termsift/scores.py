"""Term scores as functions that scikit-learn's `SelectKBest` accepts."""

from termsift.select.scores import chi2, information_gain

__all__ = ["chi2", "information_gain"]
