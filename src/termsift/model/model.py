"""The one model type: a list of terms, each with a weight for each class."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.model.records import Contribution, Explanation, Label, ListedTerm, Training
from termsift.model.weighting import Weighting, trust
from termsift.text.characters import is_punctuation
from termsift.text.inputs import as_text, as_texts
from termsift.text.matching import Matcher, Matches
from termsift.text.rules import TextRules


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def label_array(labels: Sequence[Label]) -> Array:
    # NumPy's own types would drop a string's trailing NULs, and round whole numbers past 64 bits.
    is_exact = not any(isinstance(label, str) or abs(label) >= 2**63 for label in labels)
    return np.array(labels, dtype=None if is_exact else object)


class Model:
    """A class's score is its bias plus the weights of the text's terms; probabilities are their softmax.

    A text that holds none of the terms gets the class priors, and one with very few starts near them.

    >>> model = Model(["bad", "good"], ["差", "好"], [[4, 0], [0, 4]], bias=[0, 0], priors=[0.2, 0.8])
    >>> model.predict(["服务差", "服务好", "服务"]).tolist()
    ['bad', 'good', 'good']
    """

    def __init__(
        self,
        classes: Sequence[Label],
        terms: Sequence[str],
        weights: Any,
        bias: Any,
        priors: Any,
        *,
        term_texts: Any = None,
        rules: TextRules | None = None,
        weighting: Weighting | None = None,
        training: Training | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.classes_ = label_array(classes)
        self.terms_ = list(terms)
        self.weights_ = np.ascontiguousarray(weights, float).reshape(len(terms), len(classes))
        self.bias_ = np.array(bias, float).reshape(len(classes))
        self.priors_ = np.array(priors, float).reshape(len(classes))
        self.term_texts_ = np.zeros(len(terms), int) if term_texts is None else np.array(term_texts, int)
        self.rules = rules or TextRules()
        self.weighting = weighting or Weighting()
        self.training = training or Training()
        self.n_jobs = n_jobs
        self.matcher = Matcher(tuple(terms), self.rules)
        shares = trust(np.arange(self.weighting.terms_for_bias + 1), self.weighting.terms_for_bias)[:, None]
        self._starts = shares * self.bias_ + (1 - shares) * np.log(self.priors_)  # by number of terms matched

    def predict(self, X: Any) -> Array:
        """The most probable class of each text. For a Dask collection this is a lazy Dask array."""
        if cluster.is_collection(X):
            return cluster.lazy_rows(self.predict, X)
        parts = self.matcher.map(
            lambda *found: self._score(*found)[0].argmax(axis=1), as_texts(X), self.n_jobs
        )
        return self.classes_.take(np.concatenate(parts))

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability for each of `classes_`."""
        if cluster.is_collection(X):
            return cluster.lazy_rows(self.predict_proba, X)
        return softmax(self.score_texts(X)[0])

    def score_texts(self, X: Any) -> tuple[Array, Array]:
        """Each text's score for each class, and how many of the model's terms it holds."""
        parts = self.matcher.map(self._score, as_texts(X), self.n_jobs)
        if len(parts) == 1:
            return parts[0]
        scores, n_terms = zip(*parts, strict=True)
        return np.concatenate(scores), np.concatenate(n_terms)

    def explain(self, text: Any) -> Explanation:
        """The terms that decide one text, with the exact part that each plays."""
        if isinstance(text, list | tuple | np.ndarray):
            raise TermsiftError("explain takes one text. Call it once for each.")
        text = as_text(text)
        ((found, scores),) = self.matcher.map(lambda *args: (args[0], self._score(*args)[0]), [text], 1)
        best, second = np.argsort(-scores[0], kind="stable")[:2]
        values = self.weighting.of_counts(found.counts) * self.weighting.of_lengths(found.lengths)[0]
        shares = values * (self.weights_[found.terms, best] - self.weights_[found.terms, second])
        places = self.matcher.locate(text)
        bias = self._starts[min(len(places), len(self._starts) - 1)]
        labels = self.classes_.tolist()
        return Explanation(
            text=text,
            label=labels[best],
            confidence=float(softmax(scores)[0, best]),
            against=labels[second],
            score=float(scores[0, best] - scores[0, second]),
            bias=float(bias[best] - bias[second]),
            matched=bool(places),
            contributions=[
                Contribution(self.terms_[found.terms[at]], float(shares[at]), places[found.terms[at]])
                for at in np.argsort(-abs(shares), kind="stable")
            ],
        )

    def terms_by_class(self) -> dict[Label, list[ListedTerm]]:
        """Each term under the class that it favours. Terms that are both strong and common come first."""
        favoured, leads, order = rank_terms(self.weights_, self.term_texts_)
        labels = self.classes_.tolist()
        listed: dict[Label, list[ListedTerm]] = {label: [] for label in labels}
        for term in order:
            entry = ListedTerm(self.terms_[term], float(leads[term]), int(self.term_texts_[term]))
            listed[labels[favoured[term]]].append(entry)
        return listed

    def leading_terms(self, n: int) -> dict[Label, list[str]]:
        """Each class's first `n` terms, less punctuation and what is nearly always part of a longer one."""
        leading = {}
        for label, listed in self.terms_by_class().items():
            front = [entry for entry in listed[: 4 * n] if not is_punctuation(entry.term)]
            leading[label] = [
                entry.term
                for entry in front
                if not any(
                    entry.term in other.term and other is not entry and other.texts > 0.8 * entry.texts
                    for other in front
                )
            ][:n]
        return leading

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. An existing file is replaced only once the new one is whole."""
        from termsift.model.file import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<termsift.Model: {len(self.terms_):,} terms, {len(self.classes_):,} classes>"

    def _repr_html_(self) -> str:
        from termsift.report.notebook import notebook_html

        return notebook_html(self)

    def _score(self, found: Matches, compiled: bool) -> tuple[Array, Array]:
        values, scales = self.weighting.of_counts(found.counts), self.weighting.of_lengths(found.lengths)
        n_terms = found.indptr[1:] - found.indptr[:-1]
        if not compiled:
            return self._score_plainly(found, values, scales), n_terms
        from termsift.model.kernels import add_weights

        return add_weights(found.indptr, found.terms, values, scales, self.weights_, self._starts), n_terms

    def _score_plainly(self, found: Matches, values: Array, scales: Array) -> Array:
        scores = self._starts[np.minimum(np.diff(found.indptr), len(self._starts) - 1)]
        for text, (start, stop) in enumerate(pairwise(found.indptr.tolist())):
            parts = values[start:stop, None] * self.weights_[found.terms[start:stop]]
            scores[text] += parts.sum(axis=0) * scales[text]
        return scores


def rank_terms(weights: Array, term_texts: Array) -> tuple[Array, Array, Array]:
    """Each term's favoured class and its lead there, and the order by class and then by influence."""
    n_classes = weights.shape[1]
    favoured = weights.argmax(axis=1)
    leads = (weights.max(axis=1) * n_classes - weights.sum(axis=1)) / (n_classes - 1)
    return favoured, leads, np.lexsort((-leads * np.sqrt(term_texts + 0.25), favoured))
