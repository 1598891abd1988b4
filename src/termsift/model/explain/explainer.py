"""Why one text got its answer, in plain Python. Exports copy this too, and `explainer.js` is its port."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from termsift.core.errors import TermsiftError, check_choice
from termsift.model.explain.pieces import (
    CHARACTER,
    PUNCTUATION_MARK,
    Layout,
    TermContribution,
    cut_pieces,
    role_of,
)
from termsift.model.scorer import Answer, MatchedText, Scorer, value_of
from termsift.text.characters import Characters
from termsift.text.rules import Splitter
from termsift.text.terms.matching import PatternFinder

# An explanation locates this many uses of a term, and they share its amount. A text can hold millions.
MAX_SPANS = 1000
# A tag just missed if its probability is this share of its threshold. A few of those are explained.
_NEAR_MISS_SHARE = 0.5
_MOST_MISSES = 3

# Each term of a text, and what it adds to a score, largest first.
Amounts = list[tuple[int, float]]


def layout_of(text: str, units: Sequence[str], splitter: Splitter, kinds: str) -> Layout:
    """What the rule for pieces needs to know of a text. `kinds` has that of each code point."""
    roles = {unit: role_of(unit[:2].translate(kinds)) for unit in set(units)}
    return Layout(text, bytes(map(roles.__getitem__, units)), *splitter.places(text))


def reasons_in(
    layout: Layout, matched_terms: Sequence[TermContribution], has_bans: bool
) -> list[dict[str, Any]]:
    """The pieces of a text as `Explanation.reasons` has them, largest first."""
    pieces = sorted(cut_pieces(layout, matched_terms, has_bans), key=lambda piece: -abs(piece[2]))
    return [
        {"text": layout.text[start:end], "span": (start, end), "contribution": amount}
        for start, end, amount in pieces
    ]


class Explainer:
    """Explains the answers of a `Scorer`. `kinds` has the kind of each code point."""

    def __init__(
        self, model: Mapping[str, Any], splitter: Splitter, finder: PatternFinder, kinds: str
    ) -> None:
        self.scorer = Scorer(model, splitter, finder)
        self._model, self._splitter, self._finder, self._kinds = model, splitter, finder, kinds
        self._gives_tags = model["cutoffs"] is not None

    @classmethod
    def exported(cls, model: Mapping[str, Any]) -> "Explainer":
        """The explainer of a model that brings its own patterns and table of characters."""
        table = Characters.from_compact(model["characters"])
        splitter = Splitter(table, model["splitsAtSpaces"])
        return cls(model, splitter, PatternFinder(model["patterns"]), table.kinds)

    def explain(self, text: Any, tag: Any = None) -> dict[str, Any]:
        """The pieces of one text that decide it, and its terms, with the exact part that each plays.

        For a model that gives tags, those are for `tag` or else the tag that is furthest above its
        threshold. `calls` then explains `tag`, or else each of the text's tags and those that just missed.
        """
        return self.explanation(self.scorer.answer(text), tag)

    def explanation(self, answer: Answer, tag: Any = None) -> dict[str, Any]:
        """What `explain` returns."""
        matched, labels = answer.matched, self._model["labels"]
        best, second = self.compared_classes(answer.scores, tag)
        layout = self.layout(matched)
        amounts = self.amounts(matched, best, second)
        if self._gives_tags:
            label, confidence = best, self.scorer.probabilities(answer.scores)[best]
        else:
            label, confidence = answer.labels[0], self.scorer.confidence(answer)
        turned_away = self.turned_away(answer, layout)
        tags = None
        if self._gives_tags:
            tags = self.notable_tags(answer) if tag is None else [best]
        scale = self._model["scale"]
        return {
            "text": matched.text,
            "label": self.scorer.on_scale(answer) if scale else labels[label],
            "confidence": None if scale else confidence,
            "against": None if second is None else labels[second],
            "score": _margin(answer.scores, best, second),
            "bias": _margin(self.scorer.start(len(matched.terms)), best, second),
            "matched": bool(matched.terms),
            "contributions": self._contributions(matched, amounts, layout),
            "favoured": labels[best],
            "decided_by": "override" if answer.overrides else "none of these" if turned_away else "terms",
            "override": self._phrase(answer, list(answer.overrides), layout),
            "tags": [labels[at] for at in answer.labels] if self._gives_tags else None,
            "reasons": self.reasons(matched, amounts, layout),
            "turned_away": turned_away,
            "calls": tags and [self._call(answer, at, layout) for at in tags],
            "answered": self.scorer.is_answered(answer),
            "scale": scale and tuple(scale),
        }

    def layout(self, matched: MatchedText) -> Layout:
        return layout_of(matched.text, matched.units, self._splitter, self._kinds)

    def compared_classes(self, scores: list[float], tag: Any = None) -> tuple[int, int | None]:
        """The class that an explanation is for, and the runner-up that it is against. A tag has none."""
        classes = range(len(scores))
        if not self._gives_tags:
            if tag is not None:
                raise TermsiftError("This model gives no tags, so explain takes no `tag=`.")
            if self._model["scale"]:  # Whatever the score, a reason that raises it is positive.
                return 1, 0
            best, second = sorted(classes, key=scores.__getitem__, reverse=True)[:2]
            return best, second
        if tag is None:
            return max(classes, key=self._margins(scores).__getitem__), None
        names = list(map(str, self.scorer.classes))
        check_choice("tag", str(tag), names)
        return names.index(str(tag)), None

    def amounts(self, matched: MatchedText, towards: int, against: int | None) -> Amounts:
        """Each term, and what it adds to the log-odds of one class against another, largest first.

        With `against` None it is against the mean of the other classes, or for a tag against its absence.
        """
        amounts, scale = [], self.scorer.scale(len(matched.units))
        for term, uses in matched.terms.items():
            weight, others = self._weight(term, towards), 0.0
            if against is not None:
                others = self._weight(term, against)
            elif not self._gives_tags:
                start, stop = self._model["starts"][term : term + 2]
                others = (sum(self._model["weights"][start:stop]) - weight) / (len(self.scorer.classes) - 1)
            amounts.append((term, value_of(len(uses), self._model["frequency"]) * scale * (weight - others)))
        return sorted(amounts, key=lambda pair: -abs(pair[1]))

    def matched_terms(self, matched: MatchedText, amounts: Amounts) -> list[TermContribution]:
        """`amounts`, with where the terms stand."""
        sizes = self._finder.sizes
        return [
            TermContribution(amount, matched.terms[term][:MAX_SPANS], sizes[term]) for term, amount in amounts
        ]

    def reasons(self, matched: MatchedText, amounts: Amounts, layout: Layout) -> list[dict[str, Any]]:
        """The pieces of a text among which the `amounts` of its terms are shared, largest first."""
        return reasons_in(layout, self.matched_terms(matched, amounts), self._model["hasBans"])

    def notable_tags(self, answer: Answer) -> list[int]:
        """A text's tags, then its near misses, each by descending margin. With neither, the nearest tag."""
        margins, thresholds = self._margins(answer.scores), self._model["thresholds"]
        surest = sorted(range(len(margins)), key=margins.__getitem__, reverse=True)
        given = [k for k in surest if k in answer.labels] + [k for k in answer.labels if k >= len(margins)]
        missed = [
            k for k in surest if k not in given and margins[k] >= (_NEAR_MISS_SHARE - 1) * thresholds[k]
        ]
        return given + missed[:_MOST_MISSES] or surest[:1]

    def turned_away(self, answer: Answer, layout: Layout) -> dict[str, Any] | None:
        """Why a text is "none of these", as `TurnedAway` has it. None for any other text."""
        if answer.fit is None or answer.overrides or answer.labels != [len(answer.scores)]:
            return None
        probability = max(self.scorer.probabilities(answer.scores))
        unknown = self._unknown(answer.matched, layout)
        other, start = self._model["other"], self.scorer.start(len(answer.matched.terms))
        evidence = max(score - first for score, first in zip(answer.scores, start, strict=True))
        if not answer.matched.terms:
            cause = "no term"
        elif other["learnt"] and answer.fit.likeness > evidence:
            cause = "like examples"
        elif other["offset"] is None and probability < answer.fit.familiar:
            cause = "doubt"
        else:
            cause = "unknown words" if unknown else "weak evidence"
        return {"cause": cause, "probability": probability, "unknown": unknown}

    def _unknown(self, matched: MatchedText, layout: Layout) -> list[dict[str, Any]]:
        """The words that the model has never seen. Unknown characters side by side are one."""
        text, roles, starts, ends = layout
        spans: list[tuple[int, int]] = []
        for at, unit in enumerate(matched.units):
            if roles[at] == PUNCTUATION_MARK or self.scorer.knows(unit):
                continue
            are_characters = roles[at - 1] == roles[at] == CHARACTER
            # One typed character can be several units, as ½ is, so two spans can also overlap.
            if spans and (spans[-1][1] > starts[at] or (are_characters and spans[-1][1] == starts[at])):
                spans[-1] = spans[-1][0], ends[at]
            elif len(spans) < MAX_SPANS:
                spans.append((starts[at], ends[at]))
        return [{"text": text[start:end], "span": (start, end)} for start, end in spans]

    def _call(self, answer: Answer, tag: int, layout: Layout) -> dict[str, Any]:
        """Why a text has a tag or lacks it, as `TagCall` has it."""
        matched, overrides = answer.matched, self._model["overrides"]
        adding = [at for at in answer.overrides if overrides[at]["label"] == tag]
        call = {
            "tag": self._model["labels"][tag],
            "given": tag in answer.labels,
            "override": self._phrase(answer, adding, layout),
        }
        if tag >= len(answer.scores):
            return call | dict.fromkeys(["probability", "threshold", "score", "bias"]) | {"reasons": []}
        return call | {
            "probability": self.scorer.probabilities(answer.scores)[tag],
            "threshold": self._model["thresholds"][tag],
            "score": answer.scores[tag],
            "bias": self.scorer.start(len(matched.terms))[tag],
            "reasons": self.reasons(matched, self.amounts(matched, tag, None), layout),
        }

    def _phrase(self, answer: Answer, overrides: list[int], layout: Layout) -> dict[str, Any] | None:
        """The phrase of the first of these overrides, and where it stands."""
        if not overrides:
            return None
        override, uses = self._model["overrides"][overrides[0]], answer.overrides[overrides[0]]
        return {"phrase": override["phrase"], "spans": self._spans(override["pattern"], uses, layout)}

    def _contributions(self, matched: MatchedText, amounts: Amounts, layout: Layout) -> list[dict[str, Any]]:
        return [
            {
                "term": self._model["terms"][term],
                "contribution": amount,
                "spans": self._spans(term, matched.terms[term], layout),
            }
            for term, amount in amounts
        ]

    def _spans(self, pattern: int, uses: Sequence[int], layout: Layout) -> list[tuple[int, int]]:
        return self._finder.spans(pattern, uses[:MAX_SPANS], (layout.starts, layout.ends))

    def _margins(self, scores: list[float]) -> list[float]:
        """How far each tag's probability is above its threshold."""
        pairs = zip(self.scorer.probabilities(scores), self._model["thresholds"], strict=True)
        return [probability - threshold for probability, threshold in pairs]

    def _weight(self, term: int, k: int) -> float:
        start, stop = self._model["starts"][term : term + 2]
        cell = bisect_left(self._model["classes"], k, start, stop)
        return self._model["weights"][cell] if cell < stop and self._model["classes"][cell] == k else 0.0


def _margin(scores: list[float], best: int, second: int | None) -> float:
    return scores[best] - (0 if second is None else scores[second])
