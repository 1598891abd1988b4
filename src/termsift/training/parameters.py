"""The one table of settings.

It gives the estimators their parameters, a model its record, `like` what to carry over, and the command line
its options. `TermClassifier` and `DomainAdapter` say at length what each setting means.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

Words = Iterable[str] | None


class Description(NamedTuple):
    """What the table says of a setting beside its name and default."""

    value: str  # what the option takes, as its help shows that; empty for a flag
    help: str
    recorded: Any = None  # its type in a model's record; None if it is not recorded there


def _setting(default: Any, *description: Any, positional: bool = False) -> Any:
    return field(default=default, kw_only=not positional, metadata={"description": Description(*description)})


@dataclass(repr=False, eq=False)
class ModelParameters:
    """What any way of making a model takes."""

    n_terms: int | Literal["auto"] = _setting(
        "auto", "N|auto", "How many terms to keep (default: auto).", int | str, positional=True
    )
    n_weights: int | Literal["auto"] = _setting(
        "auto", "N|auto", "The most weights that the model may have (default: auto).", int | str
    )
    selector: Any = _setting(
        "auto",
        "NAME",
        "The method of feature selection, such as chi2 or reduct (default: auto).",
        str,
        positional=True,
    )
    n_jobs: int | None = _setting(
        -1, "N", "How many threads to use (default: -1, one for each core).", positional=True
    )
    random_state: Any = _setting(
        0, "N", "The random seed for cross-validation (default: 0).", int, positional=True
    )
    learner: str = _setting(
        "svm", "NAME", "The linear model: svm (the default), logistic or naive-bayes.", str
    )
    split: str = _setting(
        "units", "HOW", "How to split texts: units (the default), words to segment Chinese, or spaces."
    )
    dictionary: Words = _setting(
        None, "FILE", "Extra words for the Chinese segmenter. It implies --split words."
    )
    stop_words: Words = _setting(None, "FILE", "Words to drop from the texts, one to a line.", list[str])
    ban: Words = _setting(None, "FILE", "Words that no term may contain, one to a line.", list[str])
    keep: Words = _setting(None, "FILE", "Terms that the model must have, one to a line.", list[str])
    teacher: Any = _setting(
        None, "NAME", "Also learn from this sentence encoder: auto, a name or a folder.", str
    )
    beginnings: bool = _setting(
        True, "", "Let the beginnings of words be terms, such as refun* (default: on).", bool
    )
    whole_words: bool = _setting(
        False, "", "Allow only whole Chinese words and pairs of them as terms.", bool
    )


@dataclass(repr=False, eq=False)
class FinishingParameters:
    """What has a say in a model's answers once its weights are fitted."""

    recall: Mapping[Any, float] | None = _setting(
        None,
        "CLASS=P",
        "Set the decision threshold so that this class reaches this recall.",
        dict[str, float],
    )
    precision: Mapping[Any, float] | None = _setting(
        None,
        "CLASS=P",
        "Set the decision threshold so that this class reaches this precision.",
        dict[str, float],
    )
    other: Any = _setting(
        None,
        "NAME",
        "Give this label to out-of-scope texts, which belong to no class.",
        str | bool | int | float,
    )
    other_rate: float | None = _setting(
        None,
        "P",
        "The share of in-scope texts that --other may reject (default: 0.05, on top of what examples cause).",
        float,
    )
    overrides: Any = _setting(None, "FILE", "Rules: a table of phrases, each with the class that it forces.")


@dataclass(repr=False, eq=False)
class TrainingParameters(FinishingParameters, ModelParameters):
    """What learning from labelled texts takes."""

    max_error: float | None = _setting(
        None,
        "P",
        "Leave unsure texts unanswered, so that at most this share of all texts get a wrong answer.",
        float,
    )
    lexicon: Mapping[str, float] | None = _setting(
        None, "FILE", "A table of words with a polarity or strength."
    )
    assess: bool = _setting(False, "", "Score the whole procedure by nested cross-validation.")


@dataclass(repr=False, eq=False)
class BayesParameters:
    """What only adapted naive Bayes takes."""

    general_terms: Any = _setting(
        200, "N|FILE", "How many domain-independent terms to use (default: 200), or a list of them."
    )
    soft_labels: bool = _setting(False, "", "Count a text for each class by its probability (default: off).")
    hold_mix: bool = _setting(
        True, "", "Keep the class distribution fixed (default: on). The published method does not."
    )
    alpha: float = _setting(0.0001, "X", "The smoothing of rates in the FCE score (default: 0.0001).")
    beta: float = _setting(1.0, "X", "The smoothing of their difference (default: 1).")
    delta: float = _setting(
        0.2, "X", "How fast the weight moves from the source to the target (default: 0.2)."
    )


@dataclass(repr=False, eq=False)
class _MethodParameters:
    method: str = _setting(
        "self-training",
        "NAME",
        "How to adapt: self-training (the default) or adapted-bayes.",
        positional=True,
    )
    class_mix: Mapping[Any, float] | str | None = _setting(
        None, "A=P,...", "Each class's rough share of the new domain, or the word estimate.", positional=True
    )
    new_classes: Iterable[Any] | None = _setting(
        None, "LABEL", "Accept this label as a new class, though it looks like a typo."
    )


@dataclass(repr=False, eq=False)
class AdaptingParameters(BayesParameters, FinishingParameters, ModelParameters, _MethodParameters):
    """What carrying a model to a new domain takes."""

    selector: Any = field(default="auto", kw_only=True)


def names_of(parameters: type) -> list[str]:
    """The settings of one of the classes above."""
    return [entry.name for entry in fields(parameters) if entry.init]


DESCRIPTIONS: dict[str, Description] = {
    entry.name: entry.metadata["description"]
    for parameters in (TrainingParameters, AdaptingParameters)
    for entry in fields(parameters)
    if entry.metadata
}
# The settings that say which terms there are to choose from, which analyses take too.
TERM_SETTINGS = ("split", "dictionary", "stop_words", "ban", "whole_words", "random_state", "n_jobs")
