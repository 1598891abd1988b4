"""What adapting changed: the class mix that it assumed, and the terms that it kept, gained and lost."""

from dataclasses import dataclass
from typing import Literal

from termsift.model.records import Label


@dataclass(frozen=True)
class ClassMix:
    """Each class's share of the target, as assumed, and of the source."""

    target: dict[Label, float]
    source: dict[Label, float]
    # "given" by the user, from "labels" on target texts, "estimated" from the texts alone, or left "free".
    origin: Literal["given", "labels", "estimated", "free"]


@dataclass(frozen=True)
class Leaning:
    """The class that a term speaks for in one model, and its lead over the other classes' mean weight."""

    label: Label
    weight: float


@dataclass(frozen=True)
class TermChange:
    """A term in the source's model and in the adapted one. None is a model that lacks it."""

    term: str
    before: Leaning | None
    after: Leaning | None
    source_texts: int
    target_texts: int


@dataclass(frozen=True)
class Changes:
    """Each list has the most influential term first."""

    mix: ClassMix
    general: list[TermChange]  # common in both domains, and for the same class in both
    learnt: list[TermChange]  # only in the adapted model
    dropped: list[TermChange]  # only in the source's model
    flipped: list[TermChange]  # in both, for different classes
    new_classes: list[Label]  # labels of target texts that the source lacks
    source_texts: int
    target_texts: int
    labelled_texts: int  # of the target texts
    relabelled: float  # the share of target texts on which the two models differ
