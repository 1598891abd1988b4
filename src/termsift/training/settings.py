"""The settings of one training run: checked, recorded in the model, and taken over from another model."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_choice, check_count, check_share
from termsift.core.threads import thread_count
from termsift.linear.learners import LEARNERS
from termsift.model.file import decode
from termsift.model.model import Model
from termsift.model.weighting import Weighting
from termsift.select.by_name import FORWARD, check_selector
from termsift.text.inputs import as_words
from termsift.text.rules import TextRules
from termsift.text.terms.counting import BEGINNINGS, TermShape
from termsift.text.terms.matching import contains_any
from termsift.text.words.forms import are_fragments, with_inflections
from termsift.training.calibration.overrides import as_overrides
from termsift.training.features.lexicon import lexicon_terms
from termsift.training.features.pooling import PooledColumn, Pooling
from termsift.training.parameters import DESCRIPTIONS, FinishingParameters, TrainingParameters, names_of

_GOALS = ("recall", "precision", "max_error")
_WORD_LISTS = ("dictionary", "stop_words", "ban", "keep")
_ALWAYS_RECORDED = ("n_terms", "selector", "learner", "random_state")


@dataclass(eq=False)
class Settings(TrainingParameters):
    """The parameters in their checked form: lists of words are sorted terms, and the seed is a number."""

    stop_words: list[str] = field(default_factory=list, kw_only=True)
    ban: list[str] = field(default_factory=list, kw_only=True)
    keep: list[str] = field(default_factory=list, kw_only=True)
    rules: TextRules = field(init=False)
    strengths: dict[str, float] = field(init=False)  # the lexicon as terms
    pooling: Pooling = field(init=False)  # the lexicon, and then any words of the classes

    def __post_init__(self) -> None:
        if self.n_terms != "auto":
            self.n_terms = check_count("The number of terms, unless it is 'auto',", self.n_terms)
        if self.n_weights != "auto":
            self.n_weights = check_count("The number of weights, unless it is 'auto',", self.n_weights)
        self.selector = check_selector(self.selector)
        check_choice("learner", self.learner, LEARNERS)
        thread_count(self.n_jobs)
        self.random_state, self.whole_words = _seed(self.random_state), bool(self.whole_words)
        self.rules = TextRules(
            self.split, tuple(as_words(self.dictionary)), beginnings=self.split != "spaces"
        )
        self.stop_words = self.rules.as_terms(as_words(self.stop_words))
        self.ban = self.rules.as_terms(as_words(self.ban))
        self.keep = self.rules.as_terms(as_words(self.keep), segment=True)
        self.strengths = (
            {} if self.lexicon is None else lexicon_terms(self.lexicon, self.rules, self.rules_out)
        )
        self.pooling = Pooling([PooledColumn(self.strengths)] if self.strengths else [], len(self.keep))
        self.beginnings = bool(self.beginnings)
        if self.other_rate is not None:
            self.other_rate = check_share("`other_rate=`", self.other_rate)
        if self.max_error is not None:
            self.max_error = _checked_max_error(self.max_error)
        self.overrides = as_overrides(self.overrides, self.rules)
        if self.other is not None:
            self.other = _checked_other(self.other)
        self._check_conflicts()

    @property
    def chooses_size(self) -> bool:
        """Whether the size of the model is left to cross-validation."""
        return self.n_terms == self.n_weights == "auto"

    @property
    def excluded(self) -> list[str]:
        """The words that no term may contain."""
        return sorted({*self.banned, *self.stop_words})

    @property
    def banned(self) -> list[str]:
        """The banned words, with their plurals and other endings."""
        return with_inflections(self.ban)

    def rules_out(self, terms: list[str]) -> Array:
        """Whether each term contains an excluded word, or is a fragment of a banned one, shape (n_terms,)."""
        is_excluded = contains_any(terms, self.excluded, self.rules)
        return is_excluded | are_fragments(terms, self.ban) if self.rules.split == "units" else is_excluded

    def check_for_tags(self) -> None:
        """Refuse what applies only where each text has one class."""
        if self.other is not None:
            raise TermsiftError(
                "`other=` does not apply to tags: a text that is like none of them gets no tag."
            )
        if self.selector not in FORWARD or self.learner != "svm":
            raise TermsiftError(
                "Tags are learnt only by forward selection and the SVM. Set no `selector=` or `learner=`."
            )

    def check_for_ordered(self) -> None:
        """Refuse what applies only to classes."""
        for name in (*names_of(FinishingParameters), "max_error", "teacher"):
            if getattr(self, name) not in (None, [], {}):
                raise TermsiftError(
                    f"`{name}=` is for classes, and with `ordered=True` each text gets a score. Leave it out."
                )
        if self.selector not in FORWARD or self.learner != "svm":
            raise TermsiftError(
                "Ordered labels are learnt only by forward selection and the SVM. "
                "Set no `selector=` or `learner=`."
            )

    def _check_conflicts(self) -> None:
        if self.strengths and LEARNERS[self.learner].reads_counts:
            raise TermsiftError("Naive Bayes cannot weigh a lexicon. Use the svm or the logistic learner.")
        for term, banned in zip(self.keep, contains_any(self.keep, self.ban, self.rules), strict=True):
            if banned:
                raise TermsiftError(
                    f"{term!r} is to be kept, but it is or contains a banned word. Drop one of the two."
                )
        if self.n_terms != "auto" and len(self.keep) > self.n_terms:
            raise TermsiftError(f"There are {len(self.keep)} terms to keep but room for {self.n_terms}.")
        if len(self.goals) > 1:
            raise TermsiftError(
                "Set one goal, a recall or a precision, for one class: they work against each other."
            )
        if self.goals and self.max_error is not None:
            raise TermsiftError(
                "Set one goal: `max_error=` leaves texts unanswered, which undoes a recall or a precision."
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
    def sets_boundary(self) -> bool:
        """Whether a boundary is to be set on held-out texts."""
        return bool(self.goals) or self.other is not None or self.max_error is not None

    def unfinished(self) -> "Settings":
        """A copy with none of the `FinishingParameters`, for a model that is a step on the way."""
        plain = copy(self)
        vars(plain).update(vars(FinishingParameters()), overrides=[], max_error=None)
        return plain

    @property
    def shape(self) -> TermShape:
        """Which runs are terms. Segmented or split texts go word by word, as in the published methods."""
        if self.split != "units":
            return TermShape(max_characters=1, max_words=1, segment=False)
        return TermShape(beginnings=BEGINNINGS if self.beginnings else ())

    @property
    def weighting(self) -> Weighting:
        return Weighting("count", None) if LEARNERS[self.learner].reads_counts else Weighting()

    def record(self) -> dict[str, Any]:
        """What a model file keeps: the main settings, and any other that is not at its default."""
        values = {name: getattr(self, name) for name in names_of(Settings) if DESCRIPTIONS[name].recorded}
        values |= {goal: {str(label): float(level)} for goal, label, level in self.goals}
        if self.other is None:
            del values["other_rate"]
        defaults = TrainingParameters()
        changed = {
            name: value for name, value in values.items() if value not in ([], {}, getattr(defaults, name))
        }
        record = {name: values[name] for name in _ALWAYS_RECORDED} | changed
        # A Python object cannot be saved, so only the name of its type is.
        for name in ("selector", "teacher"):
            if not isinstance(values[name], str | None):
                del record[name]
                record[f"{name}_object"] = type(values[name]).__name__
        if self.strengths:
            record["lexicon_terms"] = len(self.strengths)
        return record


def checked_settings(given: Mapping[str, Any], known: Collection[str], **defaults: Any) -> Settings:
    """The keywords of a public function, which takes only the `known` ones, as settings."""
    for name in given:
        check_choice("setting", name, known)
    return Settings(**{**defaults, **given})


def _checked_max_error(max_error: Any) -> float:
    if not isinstance(max_error, Real) or not 0 < float(max_error) < 1:
        raise TermsiftError(f"`max_error=` is a share above 0 and under 1, such as 0.03; got {max_error!r}.")
    return float(max_error)


def _checked_other(other: Any) -> Label:
    """The label for "none of these" as a plain Python value, which a model can record."""
    label = other.item() if isinstance(other, np.generic) else other
    if not isinstance(label, str | int) or label == "":
        raise TermsiftError(f"`other=` is the label for texts that are like no class; got {other!r}.")
    return label


def _seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**63:
        raise TermsiftError(f"The seed must be a whole number, 0 or more; got {random_state!r}.")
    return int(random_state)


def settings_like(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """The model's settings, overruled by those `given`. Lists of words add to the model's."""
    recorded = model.training.settings
    try:
        carried = {
            name: decode(description.recorded, recorded[name], name)
            for name, description in DESCRIPTIONS.items()
            if description.recorded and name in recorded
        }
    except TermsiftError as error:
        raise TermsiftError(f"The settings in that model are damaged: {error}.") from None
    carried |= {"split": model.rules.split, "dictionary": list(model.rules.dictionary)}

    if "selector_object" in recorded and "selector" not in given:
        raise TermsiftError(
            f"That model's selector was a Python object, {recorded['selector_object']}. "
            "Name one with `selector=`."
        )
    if recorded.get("lexicon_terms") and "lexicon" not in given:
        progress.warn("That model used a lexicon, which is not carried over. Pass it again with `lexicon=`.")
    if model.is_edited:
        progress.warn(
            "That model was edited by hand, and training does not carry edits over. "
            "Put them in `ban=`, `keep=` or `overrides=`."
        )
    # There is one goal at a time, so a new one takes the place of the model's.
    if given.keys() & {"recall", "precision"} or given.get("max_error") is not None:
        carried = {name: value for name, value in carried.items() if name not in _GOALS}
    for goal in ("recall", "precision"):
        for label, level in (carried.get(goal) or {}).items():
            progress.note(
                f"That model sets the {goal} of {label!r} to {level}. Only a run without `like=` drops that."
            )
    if given.get("split", "words") != "words":
        carried["dictionary"] = []
    # Those given come first, and so take the place of the model's for the same phrase.
    own = as_overrides(given.get("overrides"), model.rules)
    phrases = {override.phrase for override in own}
    if overrides := [*own, *(override for override in model.overrides if override.phrase not in phrases)]:
        given = {**given, "overrides": overrides}
    # A new ban lifts an old keep of the same term, and the other way round.
    added = {name: as_words(given.get(name)) for name in _WORD_LISTS}
    for name, opposite in (("ban", "keep"), ("keep", "ban")):
        overruled = model.rules.as_terms(added[opposite])
        carried[name] = [term for term in carried.get(name, []) if term not in overruled]
    return {**carried, **given} | {name: [*carried.get(name, []), *added[name]] for name in _WORD_LISTS}
