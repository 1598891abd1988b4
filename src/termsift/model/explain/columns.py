"""Write the columns `terms` and `reasons` of `Model.decide`, with a short explanation of each text."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from termsift.core.arrays import Array, sigmoid
from termsift.model.chunk_scorer import ChunkAnswers, ChunkScorer, top_classes
from termsift.model.explain.explainer import Explainer
from termsift.model.explain.pieces import MAIN_REASONS, cut_pieces, main_reasons
from termsift.model.overrides import NO_OVERRIDE
from termsift.model.scorer import Answer
from termsift.text.rules import TextRules

if TYPE_CHECKING:
    from termsift.model.explain.chunk_explainer import ChunkExplainer

_NO_TERM = "(no term matched)"
_NO_MARGIN = "(no term sways it)"
_NO_TAG = "(no tag)"
_BETWEEN_TAGS = " | "
# Amounts of fewer hundredths than this are written from a table.
_TABLED = 3000


def in_brief(parts: Iterable[tuple[str, float]]) -> str:
    """Terms or reasons with their amounts, as a table's cell has them.

    >>> in_brief([("not good", 1.5), ("great", -0.25)])
    'not good (+1.50); great (-0.25)'
    """
    return "; ".join(name + _formatted(amount) for name, amount in parts)


class ExplanationColumns:
    """Writes the columns `terms` and `reasons` of `Model.decide`."""

    def __init__(self, model: Mapping[str, Any], explainer: Explainer, rules: TextRules) -> None:
        self._model, self._explainer, self._rules = model, explainer, rules
        self._terms = np.array(model["terms"], object)
        self._tags = np.array([f"{label}: " for label in model["labels"]], object)
        self._phrases = np.array([f"{one['phrase']} (override)" for one in model["overrides"]], object)

    def columns(
        self, texts: Sequence[str], answers: ChunkAnswers, scorer: ChunkScorer | None
    ) -> dict[str, Array]:
        """The two by name, of shape (n_texts,): from the kernels of `scorer`, or else by the plain rule."""
        terms, reasons = self._in_kernels(texts, answers, scorer) if scorer else self._plainly(texts)
        return {"terms": terms, "reasons": reasons}

    def _plainly(self, texts: Sequence[str]) -> tuple[Array, Array]:
        answers = list(map(self._explainer.scorer.answer, texts))
        return _column(map(self._terms_of, answers)), _column(map(self._reasons_of, answers))

    def _in_kernels(
        self, texts: Sequence[str], answers: ChunkAnswers, scorer: ChunkScorer
    ) -> tuple[Array, Array]:
        from termsift.model.explain.chunk_explainer import ChunkExplainer

        chunk = ChunkExplainer(texts, scorer, self._rules, self._model["hasBans"])
        gives_tags = self._model["cutoffs"] is not None
        ranking = chunk.rank_terms(self._compared_classes(answers.scores))
        leading, amounts = chunk.main_terms(ranking)
        terms = _cells(self._terms[leading], amounts, np.full(len(texts), _NO_TERM))
        if_empty = np.where(answers.n_terms, _NO_MARGIN, _NO_TERM)
        winners = np.full(len(texts), NO_OVERRIDE) if answers.winners is None else answers.winners
        is_overridden = winners != NO_OVERRIDE
        if gives_tags:
            reasons, is_left = self._for_each_tag(chunk, answers.predicted, if_empty), is_overridden
        else:
            reasons = _cells(*chunk.main_reasons(ranking), if_empty)
            is_left = ~is_overridden & (answers.predicted == answers.scores.shape[1])
        terms[is_overridden] = reasons[is_overridden] = self._phrases[winners[is_overridden]]
        # Only the plain rule tells why a text is rejected, or which of its tags an override added.
        for row in np.flatnonzero(is_left).tolist():
            reasons[row] = self._reasons_of(self._explainer.scorer.answer(texts[row]))
        return terms, reasons

    def _compared_classes(self, scores: Array) -> Array:
        """For each text, the query that `Explainer.compared_classes` would ask, shape (n_texts, 3)."""
        rows = np.arange(len(scores))
        if self._model["scale"]:
            return np.column_stack([rows, np.ones_like(rows), np.zeros_like(rows)])
        if self._model["cutoffs"] is None:
            return np.column_stack([rows, *top_classes(scores, 2)])
        best = (sigmoid(scores) - self._model["thresholds"]).argmax(axis=1)
        return np.column_stack([rows, best, np.full(len(rows), -1)])

    def _for_each_tag(self, chunk: "ChunkExplainer", has_tag: Array, if_empty: Array) -> Array:
        """For each text, its tags with their reasons as one cell."""
        texts, tags = has_tag[:, : len(self._model["cutoffs"])].nonzero()
        ranking = chunk.rank_terms(np.column_stack([texts, tags, np.full(len(tags), -1)]))
        cells = (self._tags[tags] + _cells(*chunk.main_reasons(ranking), if_empty[texts])).tolist()
        edges = pairwise([0, *np.bincount(texts, minlength=len(has_tag)).cumsum().tolist()])
        return _column(_BETWEEN_TAGS.join(cells[start:stop]) or _NO_TAG for start, stop in edges)

    def _terms_of(self, answer: Answer) -> str:
        if answer.overrides:
            return self._phrases[next(iter(answer.overrides))]
        amounts = self._explainer.amounts(answer.matched, *self._explainer.compared_classes(answer.scores))
        return in_brief((self._terms[term], amount) for term, amount in amounts[:MAIN_REASONS]) or _NO_TERM

    def _reasons_of(self, answer: Answer) -> str:
        explainer, matched, overrides = self._explainer, answer.matched, self._model["overrides"]
        layout = explainer.layout(matched)

        def pieces(towards: int, against: int | None) -> str:
            matched_terms = explainer.matched_terms(matched, explainer.amounts(matched, towards, against))
            spans = cut_pieces(layout, matched_terms, self._model["hasBans"])
            found = ((matched.text[start:end], amount) for start, end, amount in spans)
            return in_brief(main_reasons(found).items()) or (_NO_MARGIN if matched.terms else _NO_TERM)

        if self._model["cutoffs"] is not None:
            added = {overrides[at]["label"]: self._phrases[at] for at in reversed(answer.overrides)}
            cells = [self._tags[tag] + (added.get(tag) or pieces(tag, None)) for tag in answer.labels]
            return _BETWEEN_TAGS.join(cells) or _NO_TAG
        if answer.overrides:
            return self._phrases[next(iter(answer.overrides))]
        best, second = explainer.compared_classes(answer.scores)
        if rejection := explainer.turned_away(answer, layout):
            return _rejection_cell(rejection, self._model["labels"][best], self._model["labels"][second])
        return pieces(best, second)


def _rejection_cell(rejection: dict[str, Any], nearest: Any, second: Any) -> str:
    """The cell of a text that is rejected."""
    unknown = ", ".join(list(dict.fromkeys(word["text"] for word in rejection["unknown"]))[:MAIN_REASONS])
    return {
        "no term": _NO_TERM,
        "doubt": f"(in doubt between {nearest} and {second})",
        "weak evidence": f"(weak evidence; nearest: {nearest})",
        "like examples": f"(like the examples of none of these; nearest: {nearest})",
        "unknown words": f"(unknown words: {unknown}; nearest: {nearest})",
    }[rejection["cause"]]


def _formatted(amount: float) -> str:
    return f" ({amount:+.2f})"


@cache
def _formatted_table() -> Array:
    """The figures for 0, 0.01, 0.02 and so on, and for their negatives, shape (2, _TABLED)."""
    return np.array([[_formatted(sign * n / 100) for n in range(_TABLED)] for sign in (1.0, -1.0)], object)


def _cells(names: Array, amounts: Array, empty: Array) -> Array:
    """`in_brief` of each row, or its entry in `empty`. `names` has one for each amount that is not NaN."""
    is_present = ~np.isnan(amounts)
    present = amounts[is_present]
    hundredths = np.minimum(100 * np.abs(present), _TABLED - 1)
    nearest = np.rint(hundredths)
    formatted = _formatted_table()[np.signbit(present).astype(int), nearest.astype(int)]
    # Multiplying can make a tie of what is none.
    is_unsure = (np.abs(hundredths - nearest) == 0.5) | (nearest == _TABLED - 1)
    formatted[is_unsure] = list(map(_formatted, present[is_unsure].tolist()))
    parts = np.full((*amounts.shape, 3), "", object)
    parts[:, 1:, 0][is_present[:, 1:]] = "; "
    parts[:, :, 1][is_present], parts[:, :, 2][is_present] = names, formatted
    parts[~is_present[:, 0], 0, 0] = empty[~is_present[:, 0]]
    # A list for each row would keep the garbage collector busy.
    return _column(map("".join, zip(*parts.reshape(-1, 3 * amounts.shape[1]).T.tolist(), strict=True)))


def _column(cells: Iterable[str]) -> Array:
    return np.fromiter(cells, object)
