"""A model's answer for one text, in plain Python. This is the definition of every answer.

termsift runs it on small jobs, the kernels are held to it, and `Model.export` copies it with all that it
names. So it may name nothing that needs more than the standard library. `scorer.js` is its one port.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from termsift.model.scale import needs_classes
from termsift.text.inputs import as_text
from termsift.text.rules import Splitter
from termsift.text.terms.matching import PatternFinder


class MatchedText(NamedTuple):
    """A text, and the model's patterns in it, each with the units at which its uses start."""

    text: str
    units: list[str]
    terms: dict[int, Sequence[int]]
    patterns: dict[int, Sequence[int]]  # also those of overrides


class ScopeScore(NamedTuple):
    """How well one text fits the classes, by the rule for "none of these"."""

    value: float  # from 0 to 1: what the rule's threshold is compared with
    familiar: float  # the text's familiarity, raised to the rule's power
    likeness: float  # what its terms add to the score that the rule has learnt from examples


class Answer(NamedTuple):
    """A model's prediction for one text, with the steps that led to it."""

    matched: MatchedText
    scores: list[float]  # one for each class
    labels: list[int]  # positions among the model's labels: one, or any number of tags
    fit: ScopeScore | None  # where the model has a rule for "none of these"
    overrides: dict[int, Sequence[int]]  # those that apply, the winner first, with their uses


def value_of(count: int, frequency: str) -> float:
    """What a term's weights are multiplied by, in a text that contains it `count` times."""
    return 1 + math.log(count) if frequency == "log" else float(count) if frequency == "count" else 1.0


class Scorer:
    """Classifies one text at a time."""

    def __init__(self, model: Mapping[str, Any], splitter: Splitter, finder: PatternFinder) -> None:
        self.classes: list[Any] = model["labels"][: len(model["intercepts"][0])]
        self._model, self._splitter, self._finder = model, splitter, finder
        self._gives_tags, self._other = model["cutoffs"] is not None, model["other"]
        self._idf = dict(zip(self._other["words"], self._other["idf"], strict=True)) if self._other else {}
        self._overrides_of: dict[int, list[int]] = {}
        for at, override in enumerate(model["overrides"]):
            self._overrides_of.setdefault(override["pattern"], []).append(at)

    def predict(self, text: Any) -> Any:
        """The label of one text, the list of its tags, or its score. None if it is left unanswered."""
        answer = self.answer(text)
        if self._model["scale"]:
            return self.on_scale(answer)
        if not self.is_answered(answer):
            return None
        labels = [self._model["labels"][at] for at in answer.labels]
        return labels if self._gives_tags else labels[0]

    def predict_proba(self, text: Any) -> list[float]:
        """The probability of each of `classes` for one text, from its terms alone."""
        if self._model["scale"]:
            raise needs_classes("predict_proba")
        return self.probabilities(self.answer(text).scores)

    def on_scale(self, answer: Answer) -> float:
        """An answer's number on the scale of ordered labels."""
        low, high = self._model["scale"]
        return low + (high - low) * self.probabilities(answer.scores)[1]

    def read(self, text: Any) -> MatchedText:
        """The text with its units, and the terms and override phrases that it contains."""
        text = as_text(text)
        units = self._splitter.units(text)
        n_terms = len(self._model["terms"])
        found = self._finder.find(units)
        terms = {term: found[term] for term in found if term < n_terms} if self._overrides_of else found
        return MatchedText(text, units, terms, found)

    def answer(self, text: Any) -> Answer:
        """One text's prediction. "None of these" overrules the terms, and an override overrules both."""
        model, matched = self._model, self.read(text)
        scores = self._scores(matched.terms, len(matched.units))
        fit = self._fit(matched, scores) if self._other else None
        if self._gives_tags:
            labels = [k for k, cutoff in enumerate(model["cutoffs"]) if scores[k] >= cutoff]
        else:
            labels = [scores.index(max(scores))]
        if fit and fit.value < self._other["threshold"]:
            labels = [len(scores)]
        overrides = self._applying(matched.patterns) if self._overrides_of else {}
        if overrides:
            overruling = [model["overrides"][at]["label"] for at in overrides]
            labels = sorted({*labels, *overruling}) if self._gives_tags else overruling[:1]
        return Answer(matched, scores, labels, fit, overrides)

    def confidence(self, answer: Answer) -> float:
        """How sure an answer is, as `Scored.confidence` has it."""
        if answer.overrides:
            return 1.0
        if self._gives_tags:
            probabilities = enumerate(self.probabilities(answer.scores))
            return min(share if k in answer.labels else 1 - share for k, share in probabilities)
        if answer.fit and answer.labels == [len(answer.scores)]:
            return 1 - answer.fit.value
        return max(self.probabilities(answer.scores))

    def is_answered(self, answer: Answer) -> bool:
        """Whether an answer reaches the model's least confidence, if it has one."""
        least = self._model["minConfidence"]
        return least is None or self.confidence(answer) >= least

    def knows(self, unit: str) -> bool:
        """Whether the rule for "none of these" has this unit among its known words."""
        return unit in self._idf

    def scale(self, length: int) -> float:
        """What the weights are multiplied by, in a text of `length` units."""
        offset = self._model["lengthOffset"]
        return 1.0 if offset is None else 1 / math.sqrt(length + offset)

    def start(self, n_terms: int) -> list[float]:
        """The scores that a text with `n_terms` different terms starts from."""
        intercepts = self._model["intercepts"]
        return intercepts[min(n_terms, len(intercepts) - 1)]

    def probabilities(self, scores: list[float]) -> list[float]:
        """One for each class, from its score."""
        if self._gives_tags:
            return [0.5 + 0.5 * math.tanh(score / 2) for score in scores]
        if self._model["saturation"] and scores != self.start(0):
            height, knee = self._model["saturation"]
            mean = math.fsum(scores) / len(scores)
            scores = [height * math.asinh((score - mean) / knee) for score in scores]
        top, total = max(scores), 0.0
        odds = [math.exp(score - top) for score in scores]
        # `sum` rounds in another way from Python 3.12 on.
        for part in odds:
            total += part
        return [part / total for part in odds]

    def _scores(self, terms: dict[int, Sequence[int]], length: int) -> list[float]:
        starts, classes, weights = self._model["starts"], self._model["classes"], self._model["weights"]
        sums, frequency = [0.0] * len(self.classes), self._model["frequency"]
        for term, uses in terms.items():
            value = value_of(len(uses), frequency) if len(uses) > 1 else 1.0
            for cell in range(starts[term], starts[term + 1]):
                sums[classes[cell]] += value * weights[cell]
        scale = self.scale(length)
        return [total * scale + start for total, start in zip(sums, self.start(len(terms)), strict=True)]

    def _fit(self, matched: MatchedText, scores: list[float]) -> ScopeScore:
        """The share of the odds that the classes have, against those of being out of scope."""
        offset, learnt = self._other["offset"], self._other["learnt"]
        familiar = self._familiar(matched.units)
        top, odds, total = max(scores), 0.0, 0.0
        for score in scores:
            odds += math.exp(score - top)
            total += score
        if offset is None:
            return ScopeScore(1 / odds * familiar, familiar, 0.0)
        likeness, example_score = 0.0, -math.inf
        if learnt:
            for term, uses in matched.terms.items():
                likeness += value_of(len(uses), self._model["frequency"]) * learnt["weights"][term]
            likeness *= self.scale(len(matched.units))
            example_score = (
                likeness + learnt["intercepts"][min(len(matched.terms), len(learnt["intercepts"]) - 1)]
            )
        reference = total / len(scores) + offset
        largest = max(top, reference, example_score)
        support = familiar * odds * math.exp(top - largest)
        against = math.exp(reference - largest) + math.exp(example_score - largest)
        return ScopeScore(support / (support + against) if support else 0.0, familiar, likeness)

    def _familiar(self, units: list[str]) -> float:
        """The share of the units' idf that belongs to known units, raised to the rule's power."""
        other = self._other
        known, n_unknown = 0.0, 0
        for unit in units:
            known += self._idf.get(unit, 0.0)
            n_unknown += unit not in self._idf
        n_unknown = max(n_unknown - other["slips"], 0)
        return (known / (known + n_unknown * other["unknownIdf"] + other["smoothing"])) ** other["power"]

    def _applying(self, found: dict[int, Sequence[int]]) -> dict[int, Sequence[int]]:
        """The overrides with a use that no exception excuses, and those uses."""
        applying: dict[int, Sequence[int]] = {}
        sizes = self._finder.sizes
        for at in sorted(at for pattern in found for at in self._overrides_of.get(pattern, ())):
            override = self._model["overrides"][at]
            if any(exception in found for exception in override["vetoes"]):
                continue
            size, uses = sizes[override["pattern"]], found[override["pattern"]]
            for exception in filter(found.__contains__, override["excuses"]):
                # A use is inside an exception that starts at most this many units before it.
                reach, starts = sizes[exception] - size, found[exception]
                uses = [
                    use for use in uses if bisect_left(starts, use - reach) >= bisect_left(starts, use + 1)
                ]
            if uses:
                applying[at] = uses
        return applying
