"""Term scores as functions that scikit-learn's `SelectKBest` accepts.

>>> X, y = [[1, 20], [1, 0], [1, 0], [1, 0], [0, 0], [0, 0], [0, 0], [0, 0]], [1, 1, 1, 1, 0, 0, 0, 0]
>>> chi2(X, y, label=1).round(3).tolist()
[8.0, 1.143]
"""

from inspect import cleandoc
from typing import Any, Protocol

from termsift.core.arrays import Array
from termsift.core.errors import check_choice
from termsift.select.formulas import COMBINATIONS, find_score
from termsift.select.selector import check_labelled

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

_PARAMETERS = """
    Parameters
    ----------
    X, y
        Counts, documents by terms, sparse or dense; and each document's class.
    importance
        "min", "mean" or "max" to count a document by the term's share of its largest count, rather than as 1.
    across
        "sum" or "max" of the classes' scores. A sum leaves out scores below 0.
    label
        Give the scores of this one class instead.
    sample_weight
        How many documents each row stands for.

    Returns
    -------
    A finite score for each term; larger is better.
"""


class ScoreFunction(Protocol):
    def __call__(
        self,
        X: Any,
        y: Any,
        importance: str | None = None,
        *,
        across: str = "sum",
        label: Any = None,
        sample_weight: Any = None,
    ) -> Array: ...


def _score_function(name: str, summary: str) -> ScoreFunction:
    """The public function for the score of this name, with `summary` at the top of its docstring."""

    def function(
        X: Any,
        y: Any,
        importance: str | None = None,
        *,
        across: str = "sum",
        label: Any = None,
        sample_weight: Any = None,
    ) -> Array:
        score = find_score(name, importance)
        check_choice("across", across, COMBINATIONS)
        labelled = check_labelled(X, y, sample_weight)
        contingency = score.contingency_table(*labelled.table_arguments)
        return score.combine(contingency, labelled.positions(label), across)

    # Pickle finds a function by its name.
    function.__name__ = function.__qualname__ = name
    function.score_name = name  # type: ignore[attr-defined]
    function.__doc__ = f"{summary}\n\n{cleandoc(_PARAMETERS)}"
    return function


document_frequency = _score_function(
    "document_frequency", "A + B: the number of documents that contain each term."
)
term_frequency = _score_function("term_frequency", "The number of times that each term occurs.")
chi2 = _score_function(
    "chi2", "The chi-squared statistic of each term's presence. It counts documents, not occurrences."
)
signed_chi2 = _score_function("signed_chi2", "chi2, below 0 where the term counts against the class.")
pmi = _score_function("pmi", "Pointwise mutual information, log(A·N / ((A+B)(A+C))). It favours rare terms.")
information_gain = _score_function(
    "information_gain", "What each term's presence tells of the class, in nats."
)
fisher = _score_function(
    "fisher", "The squared gap between the term's rates inside and outside the class, over their variances."
)
log_odds_ratio = _score_function("log_odds_ratio", "The log odds ratio, with a half added to each count.")
bns = _score_function("bns", "Bi-normal separation: the gap between the normal quantiles of the two rates.")
gss = _score_function("gss", "The GSS coefficient, (AD − BC) / N².")
hellinger = _score_function(
    "hellinger", "The Hellinger distance between the term's presence inside and outside the class."
)
auc = _score_function("auc", "The area under the ROC curve of the term's presence, from 0.5 to 1.")
dfs = _score_function(
    "dfs", "The distinguishing feature selector: precision, discounted by misses and by uses elsewhere."
)
gini = _score_function("gini", "The Gini index for text: squared recall times squared precision.")
