"""The settings of one training run, checked once. `TermClassifier` says what each means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from termsift.core.errors import TermsiftError, check_choice
from termsift.core.threads import thread_count
from termsift.learn.lexicon import lexicon_terms
from termsift.linear.learners import LEARNERS
from termsift.model.weighting import Weighting
from termsift.select.by_name import check_selector
from termsift.text.counting import TermShape
from termsift.text.inputs import as_words
from termsift.text.matching import holds_any
from termsift.text.rules import TextRules


@dataclass(frozen=True)
class Settings:
    n_terms: int | Literal["auto"] = "auto"
    selector: Any = "auto"
    n_jobs: int | None = -1
    random_state: Any = 0
    learner: str = "svm"
    split: str = "units"
    dictionary: Any = None
    stop_words: Any = None
    ban: Any = None
    keep: Any = None
    whole_words: bool = False
    lexicon: Any = None
    recall: Mapping[Any, float] | None = None
    precision: Mapping[Any, float] | None = None
    assess: bool = False
    rules: TextRules = field(init=False)
    strengths: dict[str, float] = field(init=False)  # the lexicon as terms

    def __post_init__(self) -> None:
        def settle(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        if self.n_terms != "auto":
            if (
                not isinstance(self.n_terms, Integral)
                or isinstance(self.n_terms, bool)
                or int(self.n_terms) < 1
            ):
                raise TermsiftError(
                    f"The number of terms must be 1 or more, or 'auto'; got {self.n_terms!r}."
                )
            settle("n_terms", int(self.n_terms))
        settle("selector", check_selector(self.selector))
        check_choice("learner", self.learner, LEARNERS)
        thread_count(self.n_jobs)
        settle("random_state", _seed(self.random_state))
        settle("whole_words", bool(self.whole_words))
        settle("rules", TextRules(self.split, tuple(as_words(self.dictionary))))
        for name in ("stop_words", "ban", "keep"):
            settle(name, self.rules.as_terms(as_words(getattr(self, name)), segment=name == "keep"))
        settle(
            "strengths",
            {}
            if self.lexicon is None
            else lexicon_terms(self.lexicon, self.rules, sorted({*self.ban, *self.stop_words})),
        )
        if self.strengths and LEARNERS[self.learner].reads_counts:
            raise TermsiftError("Naive Bayes cannot weigh a lexicon. Use the svm or the logistic learner.")
        for term, banned in zip(self.keep, holds_any(self.keep, self.ban, self.rules), strict=True):
            if banned:
                raise TermsiftError(
                    f"{term!r} is to be kept, but it is or holds a banned word. Drop one of the two."
                )
        if self.n_terms != "auto" and len(self.keep) > self.n_terms:
            raise TermsiftError(f"There are {len(self.keep)} terms to keep but room for {self.n_terms}.")
        if len(self.goals) > 1:
            raise TermsiftError(
                "Set one goal, a recall or a precision, for one class: they work against each other."
            )
        for goal, label, level in self.goals:
            if not isinstance(level, Real) or not 0 < float(level) <= 1:
                raise TermsiftError(f"The {goal} of {label!r} must be above 0 and at most 1; got {level!r}.")

    @property
    def goals(self) -> list[tuple[str, Any, float]]:
        goals = {"recall": self.recall or {}, "precision": self.precision or {}}
        if not all(isinstance(levels, Mapping) for levels in goals.values()):
            raise TermsiftError("Give a recall or precision with its class, as in {'negative': 0.9}.")
        return [(goal, label, level) for goal, levels in goals.items() for label, level in levels.items()]

    @property
    def shape(self) -> TermShape:
        """Texts that are segmented or already split are taken word by word, as the published methods do."""
        return (
            TermShape() if self.split == "units" else TermShape(max_characters=1, max_words=1, segment=False)
        )

    @property
    def weighting(self) -> Weighting:
        return Weighting("count", None) if LEARNERS[self.learner].reads_counts else Weighting()

    def record(self) -> dict[str, Any]:
        """What a model file keeps: the settings that shape the model, less those at their default."""
        record = {
            "n_terms": self.n_terms,
            "selector": self.selector
            if isinstance(self.selector, str)
            else f"<{type(self.selector).__name__}>",
            "learner": self.learner,
            "random_state": self.random_state,
        }
        optional = {name: getattr(self, name) for name in ("stop_words", "ban", "keep", "whole_words")}
        optional["lexicon_terms"] = len(self.strengths)
        optional |= {goal: {str(label): float(level)} for goal, label, level in self.goals}
        return record | {name: value for name, value in optional.items() if value}


SETTING_NAMES = [entry.name for entry in fields(Settings) if entry.init]


def _seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**63:
        raise TermsiftError(f"The seed must be a whole number, 0 or more; got {random_state!r}.")
    return int(random_state)
