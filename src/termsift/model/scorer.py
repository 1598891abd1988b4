"""A model's answer for one text, in plain Python. This is the definition of every answer.

termsift runs it on small jobs, the kernels are held to it, and `Model.export` copies it with all that it
names. So it may name nothing that needs more than the standard library. `scorer.js` is its one port.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from termsift.text.inputs import as_text
from termsift.text.matching import PatternFinder
from termsift.text.rules import Splitter


class MatchedText(NamedTuple):
    """A text, and the model's patterns in it, each with the units at which its uses start."""

    text: str
    units: list[str]
    terms: dict[int, Sequence[int]]
    patterns: dict[int, Sequence[int]]  # also those of overrides


class TextFit(NamedTuple):
    """What the rule for "none of these" makes of one text."""

    value: float  # from 0 to 1: what the rule's threshold is compared with
    familiar: float  # the text's familiarity, raised to the rule's power
    likeness: float  # what its terms add to the score that the rule has learnt from examples


class Answer(NamedTuple):
    """All that a model makes of one text."""

    reading: MatchedText
    scores: list[float]  # one for each class
    labels: list[int]  # positions among the model's labels: one, or any number of tags
    fit: TextFit | None  # where the model has a rule for "none of these"
    overrides: dict[int, Sequence[int]]  # those that apply, the winner first, with their uses


def value_of(count: int, frequency: str) -> float:
    """What a term's weights are multiplied by, in a text that holds it `count` times."""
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
        """The label of one text, or the list of its tags."""
        labels = [self._model["labels"][at] for at in self.answer(text).labels]
        return labels if self._gives_tags else labels[0]

    def predict_proba(self, text: Any) -> list[float]:
        """The probability of each of `classes` for one text, from its terms alone."""
        return self.probabilities(self.answer(text).scores)

    def read(self, text: Any) -> MatchedText:
        units, n_terms = self._splitter.units(text := as_text(text)), len(self._model["terms"])
        found = self._finder.find(units)
        terms = {term: found[term] for term in found if term < n_terms} if self._overrides_of else found
        return MatchedText(text, units, terms, found)

    def answer(self, text: Any) -> Answer:
        """The terms speak first, then "none of these", and an override last."""
        model, reading = self._model, self.read(text)
        scores = self._scores(reading.terms, len(reading.units))
        fit = self._fit(reading, scores) if self._other else None
        if self._gives_tags:
            labels = [k for k, cutoff in enumerate(model["cutoffs"]) if scores[k] >= cutoff]
        else:
            labels = [scores.index(max(scores))]
        if fit and fit.value < self._other["threshold"]:
            labels = [len(scores)]
        if overrides := self._applying(reading.patterns) if self._overrides_of else {}:
            overruling = [model["overrides"][at]["label"] for at in overrides]
            labels = sorted({*labels, *overruling}) if self._gives_tags else overruling[:1]
        return Answer(reading, scores, labels, fit, overrides)

    def confidence(self, answer: Answer) -> float:
        """How sure an answer of one label is, as `Scored.confidence` has it."""
        if answer.overrides:
            return 1.0
        if answer.fit and answer.labels == [len(answer.scores)]:
            return 1 - answer.fit.value
        return max(self.probabilities(answer.scores))

    def knows(self, unit: str) -> bool:
        """Whether the rule for "none of these" has met a unit."""
        return unit in self._idf

    def scale(self, length: int) -> float:
        """What the weights are multiplied by, in a text of so many units."""
        offset = self._model["lengthOffset"]
        return 1.0 if offset is None else 1 / math.sqrt(length + offset)

    def start(self, n_terms: int) -> list[float]:
        """The scores that a text with so many different terms starts from."""
        intercepts = self._model["intercepts"]
        return intercepts[min(n_terms, len(intercepts) - 1)]

    def probabilities(self, scores: list[float]) -> list[float]:
        """One for each class, from its score."""
        if self._gives_tags:
            return [0.5 + 0.5 * math.tanh(score / 2) for score in scores]
        if self._model["saturation"] and scores != self.start(0):
            (height, knee), mean = self._model["saturation"], math.fsum(scores) / len(scores)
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

    def _fit(self, reading: MatchedText, scores: list[float]) -> TextFit:
        offset, learnt, familiar = self._other["offset"], self._other["learnt"], self._familiar(reading.units)
        top, odds, total = max(scores), 0.0, 0.0
        for score in scores:
            odds += math.exp(score - top)
            total += score
        if offset is None:
            return TextFit(1 / odds * familiar, familiar, 0.0)
        likeness, own = 0.0, -math.inf
        if learnt:
            for term, uses in reading.terms.items():
                likeness += value_of(len(uses), self._model["frequency"]) * learnt["weights"][term]
            likeness *= self.scale(len(reading.units))
            own = likeness + learnt["intercepts"][min(len(reading.terms), len(learnt["intercepts"]) - 1)]
        usual = total / len(scores) + offset
        most = max(top, usual, own)
        support = familiar * odds * math.exp(top - most)
        against = math.exp(usual - most) + math.exp(own - most)
        return TextFit(support / (support + against) if support else 0.0, familiar, likeness)

    def _familiar(self, units: list[str]) -> float:
        other, known, n_unknown = self._other, 0.0, 0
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
