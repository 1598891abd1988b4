"""The one model type: a list of terms, each with a weight for each class."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array, Label, label_array
from termsift.core.errors import TermsiftError, check_count, check_share
from termsift.core.results import Result
from termsift.model.answers import DECIMALS, Contribution, Decisions, Explanation, Scored
from termsift.model.file import read_model, write_model
from termsift.model.frozen import FrozenList, frozen
from termsift.model.term_list import Influence, ListedTerm, leading
from termsift.model.training_record import Training
from termsift.model.weighting import Weighting, bias_share, intercepts
from termsift.text.inputs import as_text, as_texts, text_batches
from termsift.text.matching import Matcher, Matches
from termsift.text.rules import TextRules

_DECIDING_TERMS = 5


class Model:
    """A class's score is its bias plus the weights of the text's terms; probabilities are their softmax.

    A text that holds none of the terms gets the class priors, and one with very few starts near them. A model
    cannot be changed in place, except for `n_jobs`, which changes no answer.

    Parameters
    ----------
    classes
        The labels.
    terms
        The terms, as the text rules spell them.
    weights
        Shape (n_terms, n_classes).
    bias, priors
        Shape (n_classes,): what each class's score starts from, and its share of the texts.
    term_texts
        Shape (n_terms,): how many training texts hold each term.
    rules, weighting, training
        How texts are split, how counts are weighted, and the record of how the model was made.
    n_jobs
        Threads for predicting; -1 is one for each core.

    Attributes
    ----------
    classes_, terms_, weights_, bias_, priors_, term_texts_
        The parameters of those names.
    n_weights_
        How many of the weights are not zero.

    Examples
    --------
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
        self.classes_: Array = frozen(label_array(classes))
        self.terms_: list[str] = FrozenList(terms)
        self.weights_: Array = frozen(np.asarray(weights, float).reshape(len(terms), len(classes)))
        self.bias_: Array = frozen(np.asarray(bias, float).reshape(len(classes)))
        self.priors_: Array = frozen(np.asarray(priors, float).reshape(len(classes)))
        self.term_texts_: Array = frozen(
            np.asarray([0] * len(terms) if term_texts is None else term_texts, int)
        )
        self.n_weights_ = int(np.count_nonzero(self.weights_))
        self.rules = rules or TextRules()
        self.weighting = weighting or Weighting()
        self.training = training or Training()
        self.n_jobs = n_jobs
        self.matcher = Matcher(self.terms_, self.rules)
        # Row m is what a text with m different terms starts from; the last row serves for any more.
        steps = self.weighting.terms_for_bias
        self._intercepts = intercepts(
            bias_share(np.arange(steps + 1), steps), self.bias_, np.log(self.priors_)
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "n_jobs" and "_intercepts" in vars(self):
            raise AttributeError("A model cannot be changed in place. Edit its file, or train again.")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Model, **self._parameters()), ()

    def replace(self, **changes: Any) -> "Model":
        """A new model, with some of the constructor's parameters changed."""
        return Model(**self._parameters() | changes)

    def predict(self, X: Any) -> Array:
        """The class of each text. For a Dask collection the result is lazy."""
        if cluster.is_collection(X):
            return cluster.lazy_rows(self.predict, X, "prediction")
        return self.classes_.take(np.concatenate(self._map(lambda scored: scored.predicted, X)))

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability for each of `classes_`, shape (n_texts, n_classes)."""
        if cluster.is_collection(X):
            return cluster.lazy_rows(self.predict_proba, X, self.classes_.tolist())
        return np.concatenate(self._map(lambda scored: scored.probabilities, X))

    def score_texts(self, X: Any) -> Scored:
        """Each text's scores and class as arrays, which is what analyses ask for."""
        parts = self._map(lambda scored: scored, X)
        return parts[0] if len(parts) == 1 else Scored(*map(np.concatenate, zip(*parts, strict=True)))

    def decide(
        self,
        X: Any,
        top: int = 1,
        explain: bool = False,
        min_confidence: float | None = None,
        probabilities: bool = False,
    ) -> Decisions:
        """The columns that `termsift predict` adds: `prediction`, `confidence`, and those asked for.

        Parameters
        ----------
        X
            A column of texts, or a table from `termsift.read`. A Dask collection gives a lazy Dask frame.
        top
            Give this many of the likeliest classes: `top2`, `top2_confidence` and so on.
        explain
            Add `terms`: the five that weigh most, each with its contribution.
        min_confidence
            Leave `prediction` empty under this confidence, for a person to review.
        probabilities
            Add `p_CLASS` for each class.
        """
        check_count("`top=`", top)
        least = check_share("`min_confidence=`", min_confidence or 0)
        decide = partial(self._decide, top=top, explain=explain, least=least, probabilities=probabilities)
        if cluster.is_collection(X):
            return cluster.lazy_frame(decide, X)
        parts = list(map(decide, text_batches(X)))
        return parts[0] if len(parts) == 1 else Decisions.joined(parts)

    def explain(self, text: Any) -> Explanation:
        """The terms that decide one text, with the exact part that each plays."""
        if isinstance(text, list | tuple | np.ndarray):
            raise TermsiftError("explain takes one text. Call it once for each.")
        text = as_text(text)
        scored = self.score_texts([text])
        (scores,), (n_terms,), _ = scored
        best, second = np.argsort(-scores, kind="stable")[:2]
        start, labels = self._intercepts[min(n_terms, len(self._intercepts) - 1)], self.classes_.tolist()
        return Explanation(
            text=text,
            label=labels[best],
            confidence=float(scored.probabilities[0, best]),
            against=labels[second],
            score=float(scores[best] - scores[second]),
            bias=float(start[best] - start[second]),
            matched=bool(n_terms),
            contributions=self.contributions(text, best, second),
        )

    def contributions(self, text: str, towards: int, against: int | None) -> list[Contribution]:
        """What each term of a text adds to the log-odds of one class against another, largest first.

        The classes are positions in `classes_`. With `against` None it is against the mean of the others.
        """
        (found,) = self.matcher.map(lambda matches, _: matches, [text], n_jobs=1)
        weights = self.weights_[found.terms]
        others = np.delete(weights, towards, axis=1).mean(axis=1) if against is None else weights[:, against]
        values = self.weighting.of_counts(found.counts) * self.weighting.of_lengths(found.lengths)[0]
        amounts, places = values * (weights[:, towards] - others), self.matcher.locate(text)
        return [
            Contribution(self.terms_[found.terms[at]], float(amounts[at]), places[found.terms[at]])
            for at in np.argsort(-abs(amounts), kind="stable")
        ]

    def influence(self) -> Influence:
        """The class that each term speaks for, and how strongly."""
        return Influence.of(self.weights_, self.term_texts_)

    def terms_by_class(self) -> dict[Label, list[ListedTerm]]:
        """Each term under the class that it favours. Terms that are both strong and common come first."""
        influence, labels = self.influence(), self.classes_.tolist()
        listed: dict[Label, list[ListedTerm]] = {label: [] for label in labels}
        for term in influence.order():
            entry = ListedTerm(self.terms_[term], float(influence.lead[term]), int(self.term_texts_[term]))
            listed[labels[influence.favoured[term]]].append(entry)
        return listed

    def leading_terms(self, n: int) -> dict[Label, list[str]]:
        """Each class's first `n` terms, less punctuation and what is nearly always part of a longer one."""
        return {label: leading(listed, n) for label, listed in self.terms_by_class().items()}

    def tidied(self) -> "Model":
        """With its numbers rounded and its terms in order. Training ends so, and saving changes no answer.

        Softmax ignores what all classes share, so with two classes a term keeps only its own class's weight.
        """
        weights, bias = self.weights_, self.bias_
        if len(bias) == 2:
            weights, bias = weights - weights.min(axis=1, keepdims=True), bias - bias.min()
        weights = weights.round(3) + 0.0
        by_spelling = np.array(sorted(range(len(weights)), key=self.terms_.__getitem__), int)
        order = by_spelling[Influence.of(weights[by_spelling], self.term_texts_[by_spelling]).order()]
        return self.replace(
            terms=[self.terms_[term] for term in order],
            weights=weights[order],
            bias=bias.round(4) + 0.0,
            priors=[float(f"{prior:.8g}") for prior in self.priors_],
            term_texts=self.term_texts_[order],
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. An existing file is replaced only once the new one is whole."""
        write_model(path, **self._parameters())

    def __repr__(self) -> str:
        return f"<termsift.Model: {len(self.terms_):,} terms, {len(self.classes_):,} classes>"

    def _repr_html_(self) -> str:
        return Result.renderer().as_html(self)

    def _parameters(self) -> dict[str, Any]:
        return {
            "classes": self.classes_.tolist(),
            "terms": self.terms_,
            "weights": self.weights_,
            "bias": self.bias_,
            "priors": self.priors_,
            "term_texts": self.term_texts_,
            "rules": self.rules,
            "weighting": self.weighting,
            "training": self.training,
            "n_jobs": self.n_jobs,
        }

    def _map(self, take: Callable[[Scored], Any], X: Any) -> list[Any]:
        """What `take` keeps of each chunk's answers, so that the rest never piles up."""

        def work(found: Matches, compiled: bool) -> Any:
            return take(self._score(found, compiled))

        return [part for texts in text_batches(X) for part in self.matcher.map(work, texts, self.n_jobs)]

    def _score(self, found: Matches, compiled: bool) -> Scored:
        values, scales = self.weighting.of_counts(found.counts), self.weighting.of_lengths(found.lengths)
        if compiled:
            from termsift.model.kernels import add_weights

            scores = add_weights(found.indptr, found.terms, values, scales, self.weights_, self._intercepts)
        else:
            scores = self._score_plainly(found, values, scales)
        return Scored(scores, found.indptr[1:] - found.indptr[:-1], scores.argmax(axis=1))

    def _score_plainly(self, found: Matches, values: Array, scales: Array) -> Array:
        scores = self._intercepts[np.minimum(np.diff(found.indptr), len(self._intercepts) - 1)]
        for text, (start, stop) in enumerate(pairwise(found.indptr.tolist())):
            parts = values[start:stop, None] * self.weights_[found.terms[start:stop]]
            scores[text] += parts.sum(axis=0) * scales[text]
        return scores

    def _decide(self, X: Any, top: int, explain: bool, least: float, probabilities: bool) -> Decisions:
        texts = as_texts(X)
        scored = self.score_texts(texts)
        chances, rows = scored.probabilities, np.arange(len(texts))
        ranked = scored.predicted[:, None] if top == 1 else np.argsort(-scored.scores, axis=1, kind="stable")
        columns = {}
        for place, classes in enumerate(ranked.T[:top], 1):
            label, chance = (
                ("prediction", "confidence") if place == 1 else (f"top{place}", f"top{place}_confidence")
            )
            columns[label] = self.classes_[classes].astype(object)
            columns[chance] = chances[rows, classes].round(DECIMALS)
        is_doubtful = columns["confidence"] < least
        columns["prediction"][is_doubtful] = None
        if probabilities:
            columns |= {f"p_{label}": chances[:, k].round(DECIMALS) for k, label in enumerate(self.classes_)}
        if explain:
            columns["terms"] = np.array([_in_brief(self.explain(text)) for text in texts], object)
        return Decisions(columns, int((scored.n_terms == 0).sum()), int(is_doubtful.sum()))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. Loading runs no code from the file, and checks all of it."""
    return Model(**read_model(path))


def _in_brief(explanation: Explanation) -> str:
    parts = explanation.contributions[:_DECIDING_TERMS]
    return "; ".join(f"{part.term} ({part.contribution:+.2f})" for part in parts) or "(no term matched)"
