"""The one model type: a list of terms, each with a weight for each class."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array, Label, label_array, sigmoid, softmax
from termsift.core.errors import TermsiftError, check_choice, check_count, check_share
from termsift.core.results import Result
from termsift.model.answers import DECIMALS, Contribution, Decisions, Explanation, Phrase, Scored
from termsift.model.file import read_model, write_model
from termsift.model.frozen import FrozenList, frozen
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overrides import NO_OVERRIDE, Override, OverrideFinder
from termsift.model.term_list import Influence, ListedTerm, leading
from termsift.model.term_weights import TermWeights
from termsift.model.training_record import Training
from termsift.model.weighting import Weighting, bias_share, intercepts, prior_scores
from termsift.text.inputs import as_text, as_texts, text_batches
from termsift.text.matching import Matcher, Matches
from termsift.text.rules import TextRules

_DECIDING_TERMS = 5
# A dense row is added several weights at a time, so it is the quicker once this share of them are not zero.
_DENSE_SHARE = 1 / 8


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
        Shape (n_terms, n_classes), dense or sparse.
    bias, priors
        Shape (n_classes,): what each class's score starts from, and its share of the texts.
    term_texts
        Shape (n_terms,): how many training texts hold each term.
    forms
        For a beginning, the words that it stands for. For another term, the phrase that it mostly stands in.
    thresholds
        Shape (n_classes,). With these the classes are tags, each given where its probability reaches this.
    other, overrides
        The rule for "none of these", and the phrases that overrule the terms.
    rules, weighting, training
        How texts are split, how counts are weighted, and the record of how the model was made.
    n_jobs
        Threads for predicting; -1 is one for each core.

    Attributes
    ----------
    classes_, terms_, weights_, bias_, priors_, term_texts_, forms_, thresholds_
        The parameters of those names.
    labels_
        All that the model can answer: its classes, then the label for "none of these" and those of overrides.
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
        forms: Mapping[str, list[str]] | None = None,
        thresholds: Any = None,
        other: OutOfScope | None = None,
        overrides: Sequence[Override] = (),
        rules: TextRules | None = None,
        weighting: Weighting | None = None,
        training: Training | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.classes_: Array = frozen(label_array(classes))
        self.terms_: list[str] = FrozenList(terms)
        *parts, n_classes = TermWeights.of(weights, len(terms), len(classes))
        self.sparse_weights = TermWeights._make([*map(frozen, parts), n_classes])
        self.bias_: Array = frozen(np.asarray(bias, float).reshape(len(classes)))
        self.priors_: Array = frozen(np.asarray(priors, float).reshape(len(classes)))
        self.term_texts_: Array = frozen(
            np.asarray([0] * len(terms) if term_texts is None else term_texts, int)
        )
        self.n_weights_ = len(self.sparse_weights.values)
        self.forms_: dict[str, list[str]] = frozen(dict(forms or {}))
        self.thresholds_: Array | None = (
            None if thresholds is None else frozen(np.asarray(thresholds, float).reshape(len(classes)))
        )
        self.other, self.overrides = other, tuple(overrides)
        further = [*([other.label] if other else []), *(override.label for override in overrides)]
        self.labels_: Array = frozen(label_array(list(dict.fromkeys([*classes, *further]))))
        self.rules = rules or TextRules()
        self.weighting = weighting or Weighting()
        self.training = training or Training()
        self.n_jobs = n_jobs
        self.matcher = Matcher(self.terms_, self.rules)
        # Row m is what a text with m different terms starts from; the last row serves for any more.
        steps = self.weighting.terms_for_bias
        from_priors = prior_scores(self.priors_, self.gives_tags)
        self.intercepts = frozen(intercepts(bias_share(np.arange(steps + 1), steps), self.bias_, from_priors))

    @property
    def gives_tags(self) -> bool:
        """Whether a text gets any number of the classes, as from `TagClassifier`."""
        return self.thresholds_ is not None

    @cached_property
    def weights_(self) -> Array:
        return frozen(self.sparse_weights.rows(np.arange(len(self.terms_))))

    @cached_property
    def is_edited(self) -> bool | None:
        """Whether its terms or numbers differ from those that training left. None if it cannot tell."""
        return self.training.checksum != self._checksum() if self.training.checksum else None

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "n_jobs" and "intercepts" in vars(self):
            raise AttributeError("A model cannot be changed in place. Edit its file, or train again.")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Model, **self._parameters()), ()

    def replace(self, **changes: Any) -> "Model":
        """A new model, with some of the constructor's parameters changed."""
        return Model(**self._parameters() | changes)

    def predict(self, X: Any) -> Any:
        """An array with the label of each text, or a list with its tags. For a Dask collection it is lazy."""
        if cluster.is_collection(X):
            return cluster.lazy_rows(self._answers, X, "prediction")
        return self._answers(X).tolist() if self.gives_tags else self._answers(X)

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability for each of `classes_`, shape (n_texts, n_classes)."""
        if cluster.is_collection(X):
            return cluster.lazy_rows(self.predict_proba, X, self.classes_.tolist())
        return np.concatenate(self._map(lambda scored: scored.probabilities, X))

    def score_texts(self, X: Any) -> Scored:
        """Each text's scores and class as arrays, which is what analyses ask for."""
        parts = self._map(lambda scored: scored, X)
        return parts[0] if len(parts) == 1 else Scored.joined(parts)

    def decide(
        self,
        X: Any,
        top: int = 1,
        explain: bool = False,
        min_confidence: float | None = None,
        probabilities: bool = False,
    ) -> Decisions:
        """The columns that `termsift predict` adds: `prediction`, `confidence`, and those asked for.

        With overrides or "none of these", `decided_by` says which of them, or the terms, gave each answer.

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

    def explain(self, text: Any, tag: Label | None = None) -> Explanation:
        """The terms that decide one text, with the exact part that each plays.

        A model that gives tags explains `tag`, or else the tag that is furthest above its threshold.
        """
        if isinstance(text, list | tuple | np.ndarray):
            raise TermsiftError("explain takes one text. Call it once for each.")
        if tag is not None and not self.gives_tags:
            raise TermsiftError("This model gives each text one class, so explain takes no `tag=`.")
        text = as_text(text)
        scored, labels = self.score_texts([text]), self.labels_.tolist()
        start = self.intercepts[min(scored.n_terms[0], len(self.intercepts) - 1)]
        (scores,), (chances,), (predicted,) = scored.scores, scored.probabilities, scored.predicted
        second = tags = None
        if self.thresholds_ is None:
            best, second = np.argsort(-scores, kind="stable")[:2].tolist()
            label, confidence = labels[predicted], scored.confidence[0]
        else:
            names = list(map(str, self.classes_.tolist()))
            if tag is not None:
                check_choice("tag", str(tag), names)
            best = int((chances - self.thresholds_).argmax()) if tag is None else names.index(str(tag))
            label, confidence, tags = labels[best], chances[best], self.labels_[predicted].tolist()

        phrase = None
        if scored.overrides is not None and (at := int(scored.overrides[0])) != NO_OVERRIDE:
            phrase = Phrase(self.overrides[at].phrase, self._override_finder.spans(at, text))
        return Explanation(
            text=text,
            label=label,
            confidence=float(confidence),
            against=None if second is None else labels[second],
            score=float(scores[best] - (0 if second is None else scores[second])),
            bias=float(start[best] - (0 if second is None else start[second])),
            matched=bool(scored.n_terms[0]),
            contributions=self.contributions(text, best, second),
            favoured=labels[best],
            decided_by=self._decided_by(scored)[0],
            override=phrase,
            tags=tags,
        )

    def contributions(self, text: str, towards: int, against: int | None) -> list[Contribution]:
        """What each term of a text adds to the log-odds of one class against another, largest first.

        The classes are positions in `classes_`. With `against` None it is against the mean of the others,
        or for a tag against its absence.
        """
        (found,) = self.matcher.map(lambda matches, *_: matches, [text], n_jobs=1)
        weights = self.sparse_weights.rows(found.terms)
        if against is not None:
            others = weights[:, against]
        elif self.gives_tags:
            others = np.zeros(len(weights))
        else:
            others = np.delete(weights, towards, axis=1).mean(axis=1)
        values = self.weighting.of_counts(found.counts) * self.weighting.of_lengths(found.lengths)[0]
        amounts, places = values * (weights[:, towards] - others), self.matcher.locate(text)
        return [
            Contribution(self.terms_[found.terms[at]], float(amounts[at]), places[found.terms[at]])
            for at in np.argsort(-abs(amounts), kind="stable")
        ]

    def influence(self) -> Influence:
        """The class that each term speaks for, and how strongly."""
        return Influence.of(self.sparse_weights, self.term_texts_)

    def terms_by_class(self) -> dict[Label, list[ListedTerm]]:
        """Each term under the class that it favours. Terms that are both strong and common come first."""
        influence, labels = self.influence(), self.classes_.tolist()
        listed: dict[Label, list[ListedTerm]] = {label: [] for label in labels}
        for term in influence.order():
            entry = ListedTerm(
                self.terms_[term],
                float(influence.lead[term]),
                int(self.term_texts_[term]),
                list(self.forms_.get(self.terms_[term], ())),
            )
            listed[labels[influence.favoured[term]]].append(entry)
        return listed

    def leading_terms(self, n: int) -> dict[Label, list[str]]:
        """Each class's first `n` terms, less punctuation and what is nearly always part of a longer one."""
        return {label: leading(listed, n) for label, listed in self.terms_by_class().items()}

    def tidied(self) -> "Model":
        """With its numbers rounded and its terms in order. Training ends so, and saving changes no answer.

        Softmax ignores what all classes share, so with two classes a term keeps only its own class's weight.
        """
        weights, bias, shape = self.sparse_weights, self.bias_, (len(self.terms_), len(self.classes_))
        if len(bias) == 2 and not self.gives_tags:
            weights = TermWeights.of(self.weights_ - self.weights_.min(axis=1, keepdims=True), *shape)
            bias = bias - bias.min()
        weights = TermWeights.of_cells(weights.terms, weights.classes, weights.values.round(3), *shape)
        by_spelling = np.array(sorted(range(shape[0]), key=self.terms_.__getitem__), int)
        influence = Influence._make(part[by_spelling] for part in Influence.of(weights, self.term_texts_))
        order = by_spelling[influence.order()]
        tidy = self.replace(
            terms=[self.terms_[term] for term in order],
            weights=TermWeights.of_cells(
                np.argsort(order)[weights.terms], weights.classes, weights.values, *shape
            ),
            bias=bias.round(4) + 0.0,
            priors=[float(f"{prior:.8g}") for prior in self.priors_],
            term_texts=self.term_texts_[order],
            thresholds=None if self.thresholds_ is None else self.thresholds_.round(4),
        )
        return tidy.recording(checksum=tidy._checksum())

    def recording(self, **facts: Any) -> "Model":
        """The same model, with some fields of `training` changed."""
        return self.replace(training=replace(self.training, **facts))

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
            "weights": self.sparse_weights,
            "bias": self.bias_,
            "priors": self.priors_,
            "term_texts": self.term_texts_,
            "forms": self.forms_,
            "thresholds": self.thresholds_,
            "other": self.other,
            "overrides": self.overrides,
            "rules": self.rules,
            "weighting": self.weighting,
            "training": self.training,
            "n_jobs": self.n_jobs,
        }

    def _checksum(self) -> str:
        """It does not depend on the order of the terms."""
        weights, order = self.sparse_weights, sorted(range(len(self.terms_)), key=self.terms_.__getitem__)
        cells = TermWeights.of_cells(
            np.argsort(order)[weights.terms], weights.classes, weights.values, len(order), weights.n_classes
        )
        numbers: list[Any] = [
            *cells[:3],
            self.bias_,
            self.priors_,
            [] if self.thresholds_ is None else self.thresholds_,
        ]
        spellings = "\n".join(self.terms_[term] for term in order).encode(errors="surrogatepass")
        return blake2b(spellings + np.concatenate(numbers).astype("<f8").tobytes(), digest_size=8).hexdigest()

    @cached_property
    def _override_finder(self) -> OverrideFinder:
        return OverrideFinder(self.overrides, self.terms_, self.rules)

    @cached_property
    def _override_labels(self) -> Array:
        """Each override's position in `labels_`."""
        position = {label: at for at, label in enumerate(self.labels_.tolist())}
        return np.array([position[override.label] for override in self.overrides], int)

    @cached_property
    def _known_words(self) -> Matcher:
        return Matcher(list(self.other.words) if self.other else [], replace(self.rules, beginnings=False))

    @cached_property
    def _dense_if_quicker(self) -> Array:
        is_dense = self.n_weights_ >= _DENSE_SHARE * len(self.terms_) * len(self.classes_)
        return self.weights_ if is_dense else frozen(np.zeros((0, len(self.classes_))))

    def _answers(self, X: Any) -> Array:
        return self._labelled(np.concatenate(self._map(lambda scored: scored.predicted, X)))

    def _labelled(self, predicted: Array) -> Array:
        """`Scored.predicted` as labels, or as lists of tags."""
        if predicted.ndim == 1:
            return self.labels_.take(predicted)
        tags, ends = (
            self.labels_.take(predicted.nonzero()[1]).tolist(),
            predicted.sum(axis=1).cumsum().tolist(),
        )
        return np.fromiter((tags[start:end] for start, end in pairwise([0, *ends])), object, len(ends))

    def _map(self, take: Callable[[Scored], Any], X: Any) -> list[Any]:
        """What `take` keeps of each chunk's answers, so that the rest never piles up."""

        def work(found: Matches, texts: list[str], compiled: bool) -> Any:
            return take(self._answer(found, texts, compiled))

        matcher = self._override_finder.matcher if self.overrides else self.matcher
        return [part for texts in text_batches(X) for part in matcher.map(work, texts, self.n_jobs)]

    def _answer(self, found: Matches, texts: list[str], compiled: bool) -> Scored:
        """From matches to answers: the terms first, then "none of these", and an override last."""
        applying: list[tuple[int, int]] = []
        if self.overrides:
            found, applying = self._override_finder.split(found, texts)
        scores, overrides, fit = self._score(found, compiled), None, None
        if self.thresholds_ is None:
            predicted = scores.argmax(axis=1)
        else:
            predicted = np.zeros((len(scores), len(self.labels_)), bool)
            predicted[:, : scores.shape[1]] = sigmoid(scores) >= self.thresholds_
        if self.other:
            known = (self._known_words.match_in_kernels if compiled else self._known_words.match_plainly)(
                texts
            )
            fit = self.other.fit_of(softmax(scores).max(axis=1), self.other.familiarity(known))
            predicted[fit < self.other.threshold] = len(self.classes_)
        if self.overrides:
            rows, applied = np.array(applying, int).reshape(-1, 2).T
            winners = np.unique(rows, return_index=True)[1]
            overrides = np.full(len(scores), NO_OVERRIDE)
            overrides[rows[winners]] = applied[winners]
            if self.gives_tags:
                predicted[rows, self._override_labels[applied]] = True
            else:
                predicted[rows[winners]] = self._override_labels[applied[winners]]
        return Scored(scores, found.indptr[1:] - found.indptr[:-1], found.lengths, predicted, overrides, fit)

    def _score(self, found: Matches, compiled: bool) -> Array:
        values, scales = self.weighting.of_counts(found.counts), self.weighting.of_lengths(found.lengths)
        if not compiled:
            return self._score_plainly(found, values, scales)
        from termsift.model.kernels import add_weights

        weights = self._dense_if_quicker, *self.sparse_weights[:3]
        return add_weights(found.indptr, found.terms, values, scales, *weights, self.intercepts)

    def _score_plainly(self, found: Matches, values: Array, scales: Array) -> Array:
        scores = self.intercepts[np.minimum(np.diff(found.indptr), len(self.intercepts) - 1)]
        for text, (start, stop) in enumerate(pairwise(found.indptr.tolist())):
            parts = values[start:stop, None] * self.sparse_weights.rows(found.terms[start:stop])
            scores[text] += parts.sum(axis=0) * scales[text]
        return scores

    def _decided_by(self, scored: Scored) -> Array:
        names = np.full(len(scored.scores), "terms", object)
        if self.other:
            names[scored.predicted == len(self.classes_)] = "none of these"
        names[scored.is_overridden] = "override"
        return names

    def _decide(self, X: Any, top: int, explain: bool, least: float, probabilities: bool) -> Decisions:
        texts = as_texts(X)
        scored = self.score_texts(texts)
        chances, rows = scored.probabilities, np.arange(len(texts))
        columns = {
            "prediction": self._labelled(scored.predicted).astype(object),
            "confidence": scored.confidence.round(DECIMALS),
        }
        if self.other or self.overrides:
            columns["decided_by"] = self._decided_by(scored)
        if top > 1:
            # The runners-up are the likeliest classes that are not the prediction. Tags start from the first.
            rest = (
                np.where(np.arange(chances.shape[1]) == scored.predicted[:, None], -np.inf, scored.scores)
                if scored.predicted.ndim == 1
                else scored.scores
            )
            places = range(1 if self.gives_tags else 2, min(top, len(self.classes_)) + 1)
            for place, classes in zip(places, np.argsort(-rest, axis=1, kind="stable").T, strict=False):
                columns[f"top{place}"] = self.classes_[classes].astype(object)
                columns[f"top{place}_confidence"] = chances[rows, classes].round(DECIMALS)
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
    if explanation.override:
        return f"{explanation.override.phrase} (override)"
    parts = explanation.contributions[:_DECIDING_TERMS]
    return "; ".join(f"{part.term} ({part.contribution:+.2f})" for part in parts) or "(no term matched)"
