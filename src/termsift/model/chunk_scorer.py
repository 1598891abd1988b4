"""A model's answers for a chunk of texts, as arrays: from the kernels, or from `Scorer` a text at a time."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.model.overrides import NO_OVERRIDE
from termsift.model.scorer import Answer, Scorer, value_of
from termsift.model.term_weights import TermWeights
from termsift.text.terms.matching import Matcher

if TYPE_CHECKING:
    from termsift.text.kernels.packing import Numbered

# A dense row is added several weights at a time, so it is the quicker once this share of them are not zero.
# Tags need every score in any case.
_DENSE_SHARE, _DENSE_SHARE_OF_TAGS = 1 / 8, 1 / 32
# Common terms have the most weights. In a table of up to this many cells, terms count as often as they occur.
_SMALL_TABLE = 2**21
_TABLED_COUNTS = 1024
_NO_OUT_OF_SCOPE_RULE = np.zeros(0), 0.0, 0.0, np.zeros(0), np.zeros(0)
_NO_TAGS = np.zeros((0, 0), bool)
_NO_ODDS = np.zeros((0, 0))

# What a caller needs beside the labels: nothing, each text's largest probability, or all the scores.
Need = Literal["labels", "top_probability", "scores"]


class ChunkAnswers(NamedTuple):
    """See `Scored` for the arrays that it shares."""

    scores: Array
    n_terms: Array
    lengths: Array
    predicted: Array
    winners: Array | None  # each text's first override in order of precedence, or `NO_OVERRIDE`
    fits: Array | None  # without the scores, right only for the texts that are rejected as out of scope
    top_probability: Array | None = None  # each text's largest probability, where it stands in for the scores


def stack_answers(answers: Sequence[Answer], scorer: Scorer, model: Mapping[str, Any]) -> ChunkAnswers:
    """The plain scorer's answers as arrays."""
    if model["cutoffs"] is None:
        predicted = np.array([answer.labels[0] for answer in answers], int)
    else:
        predicted = np.zeros((len(answers), len(model["labels"])), bool)
        for row, answer in zip(predicted, answers, strict=True):
            row[answer.labels] = True

    winners = [next(iter(answer.overrides), NO_OVERRIDE) for answer in answers]
    return ChunkAnswers(
        np.array([answer.scores for answer in answers]).reshape(-1, len(scorer.classes)),
        np.array([len(answer.matched.terms) for answer in answers], int),
        np.array([len(answer.matched.units) for answer in answers], int),
        predicted,
        np.array(winners, int) if model["overrides"] else None,
        np.array([answer.fit.value for answer in answers if answer.fit], float) if model["other"] else None,
    )


class ChunkScorer:
    """The twin of `Scorer`, made from the same description of a model. Making one loads numba."""

    def __init__(
        self, model: Mapping[str, Any], matcher: Matcher, weights: TermWeights, term_texts: Array
    ) -> None:
        from termsift.model import kernels
        from termsift.text.kernels.trie import TermTrie

        self._kernels: Any = kernels
        self._model, self._other = model, model["other"]
        # The commonest words go in first, so that they take the best places in the trie's table.
        self._words = (
            sorted(zip(self._other["idf"], self._other["words"], strict=True)) if self._other else []
        )
        self.trie = TermTrie(matcher.terms, matcher.rules, [word for _, word in self._words])
        self.n_terms = len(model["terms"])
        n_patterns = len(matcher.terms)
        are_tags = model["cutoffs"] is not None
        self._is_dense = _is_dense(weights, term_texts, _DENSE_SHARE_OF_TAGS if are_tags else _DENSE_SHARE)

        # The phrases of overrides follow the terms, with no weights.
        weights = weights._replace(indptr=np.pad(weights.indptr, (0, n_patterns - self.n_terms), "edge"))
        dense = weights.rows(np.arange(n_patterns if self._is_dense else 0))
        self._weights = dense, *weights[:3], float(model["lengthOffset"] or 0)

        marks = (np.arange(n_patterns) < self.n_terms).astype(np.int64)
        marks[[override["pattern"] for override in model["overrides"]]] += kernels.PHRASE
        intercepts = np.array(model["intercepts"])
        by_intercept = np.argsort(-intercepts, kind="stable").astype(np.uint32)
        # Tags have no best class, so the kernel gets no order to search in.
        self._intercepts: tuple[Any, ...] = intercepts, by_intercept[:0] if are_tags else by_intercept, marks

        odds = np.exp(intercepts - intercepts.max(axis=1, keepdims=True))
        self._odds = np.column_stack([odds, odds.sum(axis=1)])
        self._values = np.array(
            [0.0, *(value_of(count, model["frequency"]) for count in range(1, _TABLED_COUNTS))]
        )
        self._cutoffs = np.array(model["cutoffs"]) if are_tags else None

    def scores(self, texts: Sequence[str]) -> Array:
        """The scores from the terms alone, shape (n_texts, n_classes)."""
        found = self.matches(self.trie.number(texts))
        return self._kernels.score(*found, *self._intercepts, *_NO_OUT_OF_SCOPE_RULE, _NO_ODDS, True)[0]

    def answers(self, texts: Sequence[str], need: Need) -> ChunkAnswers:
        """The texts' answers. Scores that are not needed may have no rows."""
        kernels, cutoffs = self._kernels, self._cutoffs
        numbered = self.trie.number(texts)
        found = self.matches(numbered)
        out_of_scope_rule = _NO_OUT_OF_SCOPE_RULE
        if self._other:
            out_of_scope_rule = kernels.familiarity(*numbered, *self._known_words), *self._rule
        keep = need == "scores" or cutoffs is not None
        odds = self._odds if need == "top_probability" and not keep else _NO_ODDS
        scores, n_terms, predicted, top_probability, fits = kernels.score(
            *found, *self._intercepts, *out_of_scope_rule, odds, keep
        )
        if cutoffs is not None:
            predicted = np.zeros((len(scores), len(self._model["labels"])), bool)
            predicted[:, : len(cutoffs)] = scores >= cutoffs
        winners = None
        if self._model["overrides"]:
            with_phrase = (n_terms >= kernels.PHRASE).nonzero()[0]
            tags = _NO_TAGS if cutoffs is None else predicted
            n_terms[with_phrase] %= kernels.PHRASE
            winners = kernels.overrule(with_phrase, *found[:2], *numbered, *self._overrides, tags)
            if cutoffs is None:
                overruled = with_phrase[winners[with_phrase] != NO_OVERRIDE]
                predicted[overruled] = self._overrides[1][winners[overruled], 1]

        return ChunkAnswers(
            scores,
            n_terms,
            found[3],
            predicted,
            winners,
            fits if self._other else None,
            top_probability if len(odds) else None,
        )

    def matches(self, texts: "Numbered") -> tuple[Any, ...]:
        """Matches, with the values of their counts and the weights: the kernels' first arguments."""
        found = self.trie.match(texts)
        counts, values = found[2], self._values
        if len(counts) and (most := counts[counts.argmax()]) >= len(values):
            values = np.zeros(most + 1)
            for count in np.flatnonzero(np.bincount(counts)).tolist():
                values[count] = value_of(count, self._model["frequency"])
        return *found, values, *self._weights

    @cached_property
    def _known_words(self) -> tuple[Any, ...]:
        """The arguments of `kernels.familiarity` that follow the texts."""
        n_numbers, numbers = len(self.trie.wider), self.trie.word_numbers
        idf, is_unknown = np.zeros(n_numbers), np.ones(n_numbers, np.int8)
        idf[numbers], is_unknown[numbers] = [value for value, _ in self._words], 0
        constants = (float(self._other[name]) for name in ("unknownIdf", "smoothing", "power"))
        return idf, is_unknown, *constants, self._other["slips"]

    @cached_property
    def _rule(self) -> tuple[float, float, Array, Array]:
        """The arguments of `kernels.score` that follow the texts' familiarity."""
        offset, learnt = self._other["offset"], self._other["learnt"] or {"weights": [], "intercepts": []}
        weights = np.zeros(len(self._intercepts[2]))
        weights[: len(learnt["weights"])] = learnt["weights"]
        return (
            float(self._other["threshold"]),
            np.nan if offset is None else float(offset),
            weights,
            np.array(learnt["intercepts"], float),
        )

    @cached_property
    def _overrides(self) -> tuple[Array, ...]:
        """The arguments of `kernels.overrule` that follow the texts."""
        spelt, ends = self.trie.terms
        first_of, rows = np.full(len(ends), -1, np.int32), []
        exceptions: list[int] = []
        for at, override in enumerate(self._model["overrides"]):
            edges = np.cumsum([len(exceptions), len(override["vetoes"]), len(override["excuses"])])
            rows.append([first_of[override["pattern"]], override["label"], *edges])
            exceptions += [*override["vetoes"], *override["excuses"]]
            first_of[override["pattern"]] = at
        spelling = spelt, np.pad(ends, (1, 0)), self.trie.wider
        return first_of, np.array(rows, int), np.array(exceptions, int), *spelling


def _is_dense(weights: TermWeights, term_texts: Array, share: float) -> bool:
    """Whether the terms that texts contain have weights for this share of the classes."""
    sizes = np.diff(weights.indptr)
    uses = term_texts + 1.0 if len(sizes) * weights.n_classes <= _SMALL_TABLE else np.ones(len(sizes))
    return bool((uses * sizes).sum() >= share * weights.n_classes * uses.sum())


def top_classes(scores: Array, n: int) -> list[Array]:
    """Each row's best class, then its next best, and so on for `n` places. Of equal ones the first wins."""
    rest, rows, places = scores.copy(), np.arange(len(scores)), []
    for _ in range(n):
        places.append(rest.argmax(axis=1))
        rest[rows, places[-1]] = -np.inf
    return places
