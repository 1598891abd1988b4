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
        "auto", "N|auto", "How many terms to keep (auto).", int | str, positional=True
    )
    n_weights: int | Literal["auto"] = _setting(
        "auto", "N|auto", "The most weights that the model may have (auto).", int | str
    )
    selector: Any = _setting(
        "auto", "NAME", "How to choose terms (auto), such as chi2 or reduct.", str, positional=True
    )
    n_jobs: int | None = _setting(-1, "N", "Threads to use; -1 is one for each core.", positional=True)
    random_state: Any = _setting(0, "N", "The seed that deals the folds (0).", int, positional=True)
    learner: str = _setting("svm", "NAME", "svm (the default), logistic or naive-bayes.", str)
    split: str = _setting(
        "units", "HOW", "units (the default), words to segment Chinese, or spaces for split text."
    )
    dictionary: Words = _setting(None, "FILE", "Words for the segmenter; implies --split words.")
    stop_words: Words = _setting(None, "FILE", "Words to leave out, one to a line.", list[str])
    ban: Words = _setting(None, "FILE", "Words that no term may contain, one to a line.", list[str])
    keep: Words = _setting(None, "FILE", "Terms that the model must have, one to a line.", list[str])
    teacher: Any = _setting(None, "NAME", "A sentence encoder to learn from: auto, a name or a folder.", str)
    beginnings: bool = _setting(True, "", "Let the beginnings of words be terms, such as refun* (on).", bool)
    whole_words: bool = _setting(False, "", "Keep Chinese terms to words and word pairs.", bool)


@dataclass(repr=False, eq=False)
class FinishingParameters:
    """What has a say in a model's answers once its weights are fitted."""

    recall: Mapping[Any, float] | None = _setting(
        None, "CLASS=P", "Set this class's boundary to reach a recall.", dict[str, float]
    )
    precision: Mapping[Any, float] | None = _setting(
        None, "CLASS=P", "Set this class's boundary to reach a precision.", dict[str, float]
    )
    other: Any = _setting(
        None, "NAME", "The label for texts that are like no class.", str | bool | int | float
    )
    other_rate: float = _setting(
        0.05, "P", "The share of in-scope texts that --other may take (0.05).", float
    )
    overrides: Any = _setting(None, "FILE", "A table of phrases, each with its class and any exceptions.")


@dataclass(repr=False, eq=False)
class TrainingParameters(FinishingParameters, ModelParameters):
    """What learning from labelled texts takes."""

    lexicon: Mapping[str, float] | None = _setting(
        None, "FILE", "A table of words with a polarity or strength."
    )
    assess: bool = _setting(False, "", "Score the whole procedure by nested cross-validation.")


@dataclass(repr=False, eq=False)
class BayesParameters:
    """What only adapted naive Bayes takes."""

    general_terms: Any = _setting(
        200, "N|FILE", "adapted-bayes: how many general terms (200), or a list of them."
    )
    soft_labels: bool = _setting(False, "", "adapted-bayes: count texts by probability.")
    hold_mix: bool = _setting(True, "", "adapted-bayes: --no-hold-mix is the published form.")
    alpha: float = _setting(0.0001, "X", "adapted-bayes: FCE's smoothing of rates (0.0001).")
    beta: float = _setting(1.0, "X", "adapted-bayes: FCE's smoothing of their gap (1).")
    delta: float = _setting(0.2, "X", "adapted-bayes: how fast the source fades (0.2).")


@dataclass(repr=False, eq=False)
class _MethodParameters:
    method: str = _setting(
        "self-training", "NAME", "self-training (the default) or adapted-bayes.", positional=True
    )
    class_mix: Mapping[Any, float] | None = _setting(
        None, "A=P,...", "Each class's share of the target.", positional=True
    )
    new_classes: Iterable[Any] | None = _setting(
        None, "LABEL", "A label that is a new class, though it looks misspelt."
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
