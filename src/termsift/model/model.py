"""The model: a linear classifier with a weight for each of its terms and classes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array, Label, label_array, sigmoid, softmax
from termsift.core.errors import TermsiftError, check_count, check_share
from termsift.core.replacing import check_replaceable
from termsift.core.results import Result
from termsift.core.threads import map_threads, thread_count
from termsift.model.answer_rule import AnswerRule, cutoffs
from termsift.model.answers import Decisions, Explanation, Reason, Scored
from termsift.model.chunk_scorer import ChunkAnswers, ChunkScorer, Need, stack_answers
from termsift.model.decoder import Decoder
from termsift.model.explain.columns import ExplanationColumns
from termsift.model.explain.explainer import Explainer
from termsift.model.explain.records import as_explanation
from termsift.model.file import is_model_file, model_bytes, read_model, write_model
from termsift.model.frozen import FrozenList, frozen
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overrides import NO_OVERRIDE, Override, resolve
from termsift.model.saturation import Saturation
from termsift.model.scale import Scale, check_ordered, needs_classes
from termsift.model.scorer import Scorer
from termsift.model.term_list import Influence, ListedTerm
from termsift.model.term_weights import TermWeights
from termsift.model.training_record import Training
from termsift.model.weighting import Weighting, bias_share
from termsift.model.word_list import ListedWord, list_words
from termsift.text.characters import characters, is_punctuation
from termsift.text.chunks import chunks, worth_compiling
from termsift.text.inputs import unconverted_batches
from termsift.text.rules import TextRules
from termsift.text.terms.matching import CHUNK_CHARACTERS, Matcher

# The leading words are sought among this many terms for each.
_TERMS_PER_WORD = 6
# With many classes, a chunk has fewer texts, so that it has at most this many scores.
_CHUNK_SCORES = 2**19
# The plain scorer matches a text in the time that it takes to add this many weights for each term.
_WEIGHTS_PER_MATCH = 30


class Model:
    """A class's score is its bias plus the weights of the text's terms; probabilities are their softmax.

    A text with none of the terms gets the class priors, and one with very few starts near them. A model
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
        Shape (n_terms,): how many training texts contain each term.
    forms
        For a beginning, the words that it stands for. For another term, the phrase that it mostly stands in.
        Each is a list, or a dictionary that also says how many training texts contain each form.
    thresholds
        Shape (n_classes,). With these the classes are tags, each given where its probability reaches this.
    min_confidence
        A text whose confidence is lower is left unanswered. Training sets it for `max_error`.
    scale
        The lowest and the highest of some ordered labels. The classes are then "low" and "high", and a text's
        prediction is a number on this scale, in proportion to the probability of "high".
    other, overrides
        The rule for "none of these", and the phrases that overrule the terms.
    rules, weighting, saturation, training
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
        forms: Mapping[str, list[str] | dict[str, int]] | None = None,
        thresholds: Any = None,
        min_confidence: float | None = None,
        scale: tuple[float, float] | None = None,
        saturation: Saturation | None = None,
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
        n_learnt = len(other.learnt.weights) if other and other.learnt else 0
        self.n_weights_ = len(self.sparse_weights.values) + n_learnt
        self._forms = frozen(dict(forms or {}))
        self.forms_: dict[str, list[str]] = frozen({term: list(own) for term, own in self._forms.items()})
        self.thresholds_: Array | None = (
            None if thresholds is None else frozen(np.asarray(thresholds, float).reshape(len(classes)))
        )
        self.min_confidence = (
            None if min_confidence is None else check_share("min_confidence", min_confidence)
        )
        self.scale = None if scale is None else Scale(*map(float, scale))
        if self.scale:
            has_rules = (
                thresholds is not None or min_confidence is not None or saturation or other or overrides
            )
            check_ordered(self.scale, classes, bool(has_rules))
        self.saturation = saturation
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
        rule = AnswerRule(self.bias_, self.priors_, self.thresholds_)
        self.intercepts = frozen(rule.starts(bias_share(np.arange(steps + 1), steps)))

    @property
    def gives_tags(self) -> bool:
        """Whether a text gets any number of the classes, as from `TagClassifier`."""
        return self.thresholds_ is not None

    @property
    def is_ordered(self) -> bool:
        """Whether a text gets a number on `scale`, as from `TermRegressor`."""
        return self.scale is not None

    @cached_property
    def weights_(self) -> Array:
        return frozen(self.sparse_weights.rows(np.arange(len(self.terms_))))

    @property
    def has_bans(self) -> bool:
        """Whether any word was banned in training."""
        return bool(self.training.settings.get("ban"))

    @cached_property
    def is_edited(self) -> bool | None:
        """Whether its terms or numbers differ from those that training left. None if it cannot tell."""
        return self.training.checksum != self._checksum() if self.training.checksum else None

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "n_jobs" and "intercepts" in vars(self):
            raise AttributeError("A model cannot be changed in place. Edit its file, or train again.")
        if name == "n_jobs" and value is not vars(self).get(name):
            thread_count(value)
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Model, **self._parameters()), ()

    def replace(self, **changes: Any) -> "Model":
        """A new model. `changes` are any of the constructor's parameters."""
        return Model(**self._parameters() | changes)

    def predict(self, X: Any) -> Any:
        """An array with the label of each text, or a list with its tags. For a Dask collection it is lazy.

        A model that was trained with `max_error` gives None for a text that it leaves unanswered. A model
        of ordered labels gives each text a number on their scale.
        """
        if cluster.is_collection(X):
            return cluster.lazy_rows(self._answers, X, "prediction")
        return self._answers(X).tolist() if self.gives_tags else self._answers(X)

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability for each of `classes_`, shape (n_texts, n_classes)."""
        if self.is_ordered:
            raise needs_classes("predict_proba")
        if cluster.is_collection(X):
            return cluster.lazy_rows(self.predict_proba, X, self.classes_.tolist())
        if self.saturation:
            return self.score_texts(X).probabilities
        squash = sigmoid if self.gives_tags else softmax

        def work(compiled: bool, texts: Sequence[str]) -> Array:
            return squash(self._chunk_scorer.scores(texts) if compiled else self._answer(False, texts).scores)

        return _joined(self._map(work, X))

    def score_texts(self, X: Any) -> Scored:
        """Each text's scores and likeliest class as arrays, for analyses. No text is left unanswered."""
        parts = self._map(lambda *chunk: self._decoder.scored(self._answer(*chunk)), X)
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
        For ordered labels `prediction` is the score, there is no `confidence`, and only `explain` applies.

        Parameters
        ----------
        X
            A column of texts, or a table from `termsift.read`. A Dask collection gives a lazy Dask frame.
        top
            Give this many of the likeliest classes: `top2`, `top2_confidence` and so on.
        explain
            Add `reasons`, the pieces of the text that weigh most, and `terms`, the five terms that do.
        min_confidence
            Leave `prediction` empty under this confidence, for a person to review. The model's own
            `min_confidence`, if it has one, applies too.
        probabilities
            Add `p_CLASS` for each class.
        """
        check_count("`top=`", top)
        least = check_share("`min_confidence=`", min_confidence or 0)
        if self.is_ordered:
            asked = {"`top=`": top > 1, "`min_confidence=`": least > 0, "`probabilities=True`": probabilities}
            for option in filter(asked.__getitem__, asked):
                raise needs_classes(option)
        if cluster.is_collection(X):
            decide = partial(
                self.decide, top=top, explain=explain, min_confidence=least, probabilities=probabilities
            )
            return cluster.lazy_frame(decide, X)
        needs_scores = top > 1 or explain or probabilities or self.saturation or self.is_ordered
        need: Need = "scores" if needs_scores else "top_probability"

        def work(compiled: bool, texts: Sequence[str]) -> Decisions:
            answers, explanations = self._answer(compiled, texts, need), {}
            if explain:
                explanations = self._explanation_columns.columns(
                    texts, answers, self._chunk_scorer if compiled else None
                )
            return self._decoder.decisions(answers, top, least, probabilities, explanations)

        parts = self._map(work, X)
        return parts[0] if len(parts) == 1 else Decisions.joined(parts)

    def explain(self, text: Any, tag: Label | None = None) -> Explanation:
        """The pieces of one `text` that decide it, and its terms, with the exact part that each plays.

        For a model that gives tags, those are for `tag` or else the tag that is furthest above its
        threshold. `calls` then explains `tag`, or else each of the text's tags and those that just missed.
        """
        if isinstance(text, list | tuple | np.ndarray):
            raise TermsiftError("explain takes one text. Call it once for each.")
        answer = self._scorer.answer(text)
        why = self._explainer.explanation(answer, tag)
        # NumPy may round the last digit in another way, and these must be what the other methods give.
        if self.is_ordered:
            why["label"] = float(self._answers([text])[0])
        elif why["decided_by"] == "terms" and not self.gives_tags:
            why["confidence"] = float(self._decoder.scored(self._answer(False, [text])).probabilities.max())
        return as_explanation(why)

    def reasons(self, text: str, towards: int, against: int | None) -> list[Reason]:
        """What each piece of a text adds to the log-odds of one class against another, largest first.

        The classes are positions in `classes_`. With `against` None it is against the mean of the others,
        or for a tag against its absence.
        """
        explainer, matched = self._explainer, self._scorer.read(text)
        amounts = explainer.amounts(matched, towards, against)
        return [Reason(**one) for one in explainer.reasons(matched, amounts, explainer.layout(matched))]

    def score_parts(self, text: str) -> tuple[list[str], Array, Array]:
        """The terms of one text, what each adds to each class's score, and the scores that it starts from.

        The last two have shapes (n_terms, n_classes) and (n_classes,), and add up to the text's scores.
        """
        (found,) = self.matcher.map(lambda matches, *_: matches, [text], n_jobs=None)
        terms = found.terms
        values = self.weighting.of_counts(found.counts) * self.weighting.of_lengths(found.lengths)
        start = self.intercepts[min(len(terms), len(self.intercepts) - 1)]
        return [self.terms_[at] for at in terms], values[:, None] * self.sparse_weights.rows(terms), start

    def influence(self) -> Influence:
        """The class that each term favours, and how strongly."""
        return Influence.of(self.sparse_weights, self.term_texts_)

    def terms_by_class(self) -> dict[Label, list[ListedTerm]]:
        """Each term under the class that it favours. Terms that are both strong and common come first."""
        influence, labels = self.influence(), self.classes_.tolist()
        listed: dict[Label, list[ListedTerm]] = {label: [] for label in labels}
        learnt = self.other.learnt.weights if self.other and self.other.learnt else {}
        for term in influence.order():
            if not influence.lead[term] and self.terms_[term] in learnt:
                continue  # It speaks only of "none of these".
            entry = ListedTerm(
                self.terms_[term],
                float(influence.lead[term]),
                int(self.term_texts_[term]),
                list(self.forms_.get(self.terms_[term], ())),
            )
            listed[labels[influence.favoured[term]]].append(entry)
        return listed

    def words_by_class(self, n: int | None = None) -> dict[Label, list[ListedWord]]:
        """Each class's words with their whole effects: all, or the first `n` that are not punctuation."""
        front = None if n is None else _TERMS_PER_WORD * n
        listed = [entry for own in self.terms_by_class().values() for entry in own[:front]]
        listed = [entry for entry in listed if n is None or not is_punctuation(entry.term)]
        words = list_words(listed, self._training_texts(), self.matcher, self.sparse_weights, self.weighting)
        return {label: own[:n] for label, own in zip(self.classes_.tolist(), words, strict=True)}

    def leading_terms(self, n: int) -> dict[Label, list[str]]:
        """Each class's first `n` terms, with a beginning or a fragment as the words that it stands for."""
        return {label: [entry.word for entry in own] for label, own in self.words_by_class(n).items()}

    def canonical(self) -> "Model":
        """The model with its numbers rounded and its terms in order, so that saving changes no answer.

        Softmax ignores what all classes share, so with two classes a term keeps only its own class's weight.
        """
        weights, bias = self.sparse_weights, self.bias_
        shape = len(self.terms_), len(self.classes_)
        if len(bias) == 2 and not self.gives_tags:
            weights = TermWeights.of(self.weights_ - self.weights_.min(axis=1, keepdims=True), *shape)
            bias = bias - bias.min()
        weights = TermWeights.of_cells(weights.terms, weights.classes, weights.values.round(3), *shape)

        # Terms of equal influence are ordered by their spelling.
        by_spelling = np.array(sorted(range(shape[0]), key=self.terms_.__getitem__), int)
        influence = Influence._make(part[by_spelling] for part in Influence.of(weights, self.term_texts_))
        order = by_spelling[influence.order()]
        return self.replace(
            terms=[self.terms_[term] for term in order],
            weights=weights.reordered(order),
            bias=bias.round(4) + 0.0,
            priors=[float(f"{prior:.8g}") for prior in self.priors_],
            term_texts=self.term_texts_[order],
            thresholds=None if self.thresholds_ is None else self.thresholds_.round(4),
        ).sealed()

    def sealed(self) -> "Model":
        """The model with a checksum of its terms and numbers as they are now, by which `is_edited` goes."""
        return self.recording(checksum=self._checksum())

    def recording(self, **facts: Any) -> "Model":
        """The same model, with some fields of `training` changed."""
        return self.replace(training=replace(self.training, **facts))

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model as JSON, whole or not at all. Without `force`, it replaces only another model."""
        check_replaceable(path, is_model_file, force)
        write_model(path, **self._parameters())

    def export(self, path: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        """Write the model as one file of code that needs nothing else, and holds no record of its training.

        Parameters
        ----------
        path
            A name that ends in .js or .mjs gives an ES module, with its types in a .d.ts or .d.mts file
            beside it. One that ends in .py gives a module that needs only Python's standard library.
        force
            Replace files that are not an earlier export.

        Returns
        -------
        The files that were written.
        """
        from termsift.model.export.writing import write_export

        return write_export(Path(path), self.portable(), force)

    def portable(self) -> dict[str, Any]:
        """The plain data that an exported file holds."""
        from termsift.model.export.writing import portable

        return portable(self._description, self._resolved[0])

    def __repr__(self) -> str:
        answers = f"{len(self.classes_):,} classes"
        if self.scale:
            answers = f"scores from {self.scale.low:g} to {self.scale.high:g}"
        return f"<termsift.Model: {len(self.terms_):,} terms, {answers}>"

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
            "forms": self._forms,
            "thresholds": self.thresholds_,
            "min_confidence": self.min_confidence,
            "scale": self.scale,
            "saturation": self.saturation,
            "other": self.other,
            "overrides": self.overrides,
            "rules": self.rules,
            "weighting": self.weighting,
            "training": self.training,
            "n_jobs": self.n_jobs,
        }

    def _training_texts(self) -> dict[str, int]:
        """How many training texts contain each term, and each form whose count is recorded."""
        texts: dict[str, int] = {}
        for forms in self._forms.values():
            if isinstance(forms, dict):
                texts |= forms
        return texts | dict(zip(self.terms_, self.term_texts_.tolist(), strict=True))

    def _checksum(self) -> str:
        """A hash of the terms and numbers, whatever the order of the terms."""
        order = sorted(range(len(self.terms_)), key=self.terms_.__getitem__)
        terms = [self.terms_[term] for term in order]
        cells = self.sparse_weights.reordered(np.array(order, int))
        learnt = self.other.learnt if self.other else None
        numbers: list[Any] = [
            *cells[:3],
            self.bias_,
            self.priors_,
            [] if self.thresholds_ is None else self.thresholds_,
            [] if learnt is None else learnt.weights_of(terms),
            [] if self.min_confidence is None else [self.min_confidence],
            self.scale or [],
        ]
        spellings = "\n".join(terms).encode(errors="surrogatepass")
        return blake2b(spellings + np.concatenate(numbers).astype("<f8").tobytes(), digest_size=8).hexdigest()

    @cached_property
    def _resolved(self) -> tuple[Matcher, list[dict[str, Any]]]:
        return resolve(self.overrides, self.matcher, self.labels_.tolist())

    @cached_property
    def _description(self) -> dict[str, Any]:
        """All that decides an answer, for the scorers. Its names are also those of `scorer.js`."""
        weights, thresholds = self.sparse_weights, self.thresholds_
        return {
            "labels": self.labels_.tolist(),
            "terms": self.terms_,
            "starts": weights.indptr.data,
            "classes": weights.classes.data,
            "weights": weights.values.data,
            "intercepts": self.intercepts.tolist(),
            "frequency": self.weighting.frequency,
            "lengthOffset": self.weighting.length_offset,
            "thresholds": None if thresholds is None else thresholds.tolist(),
            "cutoffs": None if thresholds is None else cutoffs(thresholds).tolist(),
            "minConfidence": self.min_confidence,
            "scale": self.scale and list(self.scale),
            "saturation": self.saturation and [self.saturation.height, self.saturation.knee],
            "other": self.other and self.other.description(self.terms_, self.weighting.terms_for_bias),
            "overrides": self._resolved[1],
            # The banned words themselves may be private, and must stay out of exports.
            "hasBans": self.has_bans,
        }

    @cached_property
    def _scorer(self) -> Scorer:
        return self._explainer.scorer

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._description, self.rules.splitter, self._resolved[0].finder, characters().kinds)

    @cached_property
    def _explanation_columns(self) -> ExplanationColumns:
        return ExplanationColumns(self._description, self._explainer, self.rules)

    @cached_property
    def _chunk_scorer(self) -> ChunkScorer:
        return ChunkScorer(self._description, self._resolved[0], self.sparse_weights, self.term_texts_)

    @cached_property
    def _relative_cost(self) -> float:
        """Roughly the plain scorer's time for a text, as a multiple of the time that it takes to match it."""
        return 1 + (self.n_weights_ / (len(self.terms_) + 1) + len(self.classes_) / 10) / _WEIGHTS_PER_MATCH

    @cached_property
    def _decoder(self) -> Decoder:
        listed = np.array([*(override["listed"] for override in self._resolved[1]), NO_OVERRIDE])
        return Decoder(self.classes_, self.labels_, listed, self.saturation, self.min_confidence, self.scale)

    def _answers(self, X: Any) -> Array:
        if self.min_confidence is not None:
            return self.decide(X)["prediction"]
        if self.is_ordered:
            return _joined(self._map(lambda *chunk: self._decoder.on_scale(self._answer(*chunk)), X))

        def work(compiled: bool, texts: Sequence[str]) -> Array:
            return self._answer(compiled, texts, "labels").predicted

        return self._decoder.labelled(_joined(self._map(work, X, has_scores=self.gives_tags)))

    def _map(self, work: Callable[[bool, Sequence[str]], Any], X: Any, has_scores: bool = True) -> list[Any]:
        """The result of `work` for each chunk of the texts. It is told whether the kernels run."""
        most = _CHUNK_SCORES // len(self.classes_) + 1 if has_scores else CHUNK_CHARACTERS
        parts = []
        for texts in unconverted_batches(X):
            pieces = chunks(texts, CHUNK_CHARACTERS, most)
            compiled = worth_compiling(texts, self._relative_cost)
            if len(pieces) == 1:
                parts.append(work(compiled, texts))
            else:
                parts += map_threads(partial(work, compiled), pieces, self.n_jobs)
        return parts

    def _answer(self, compiled: bool, texts: Sequence[str], need: Need = "scores") -> ChunkAnswers:
        if compiled:
            return self._chunk_scorer.answers(texts, need)
        return stack_answers(list(map(self._scorer.answer, texts)), self._scorer, self._description)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. Loading runs no code from the file, and checks all of it.

    Examples
    --------
    >>> import tempfile, termsift
    >>> model = termsift.train(["good", "bad"] * 10, ["yes", "no"] * 10).model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.json")
    ...     load(f"{folder}/model.json").predict(["Good!"]).tolist()
    ['yes']
    """
    return Model(**read_model(path))


def file_content(model: Model) -> bytes:
    """What `Model.save` writes."""
    return model_bytes(**model._parameters())


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
