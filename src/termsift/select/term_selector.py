"""Selection by a score for each term."""

from typing import Any, Self

from termsift.core.errors import TermsiftError, check_choice, check_count, check_share
from termsift.select.formulas import COMBINATIONS, SCORES, canonical_name, find_score
from termsift.select.ranking import rank_terms
from termsift.select.selector import CountSelector

ACROSS = (*COMBINATIONS, "round-robin")


class TermSelector(CountSelector):
    """Keep the `k` terms that score best.

    Parameters
    ----------
    score_func
        A function of `termsift.scores`, or its name.
    k
        How many terms to keep. Ties go to the term in more documents, then to the earlier column.
    importance
        "min", "mean" or "max" to count a document by the term's share of its largest count, rather than as 1.
    across
        How the classes' scores combine: "sum", "max", or "round-robin", where each class in turn gives its
        best unused term.
    share_for
        The share of `k` for terms that favour a class; the others count against one. With two classes
        each side mirrors the other, so it is the share for the second class unless `label` names the first.
    label
        Score the terms for this one class alone.

    Attributes
    ----------
    selected_
        The kept columns, best first.
    scores_
        Each term's score. Under round-robin it is the best of any class.

    Examples
    --------
    >>> X, y = [[1, 0, 1], [1, 0, 1], [0, 1, 1], [0, 0, 1]], ["good", "good", "bad", "bad"]
    >>> TermSelector("chi2", k=2).fit(X, y).selected_.tolist()
    [0, 1]
    >>> TermSelector("chi2", k=1, share_for=1, label="bad").fit(X, y).selected_.tolist()
    [1]
    """

    def __init__(
        self,
        score_func: Any = "chi2",
        k: int = 1000,
        importance: str | None = None,
        across: str = "sum",
        *,
        share_for: float | None = None,
        label: Any = None,
    ) -> None:
        self.score_func = score_func
        self.k = k
        self.importance = importance
        self.across = across
        self.share_for = share_for
        self.label = label

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns. Whole weights are numbers of rows; of any others only the ratios count."""
        score, k = find_score(_name_of(self.score_func), self.importance), check_count("k", self.k)
        across = canonical_name(str(self.across), ACROSS)
        check_choice("across", across, ACROSS)
        share_for = None if self.share_for is None else check_share("share_for", self.share_for)

        labelled = self._check(X, y, sample_weight)
        contingency, classes = (
            score.contingency_table(*labelled.table_arguments),
            labelled.positions(self.label),
        )
        if share_for is not None and len(classes) == 2:
            classes = classes[1:]
        self.scores_ = score.combine(contingency, classes, across if across in COMBINATIONS else "max")
        self.selected_ = rank_terms(contingency, score, classes, across, k, share_for)
        return self


def _name_of(score_func: Any) -> Any:
    if not callable(score_func):
        return score_func
    if name := getattr(score_func, "score_name", None):
        return name
    raise TermsiftError(
        f"score_func must be one of termsift.scores, or its name: {', '.join(SCORES)}. "
        "For any other function, use scikit-learn's SelectKBest."
    )
