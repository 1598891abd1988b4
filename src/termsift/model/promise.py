"""A recall, a precision or an error rate that the user asked for, with the evidence for it."""

from dataclasses import dataclass, replace

from termsift.core.arrays import Label


@dataclass(frozen=True)
class Promise:
    """A goal of "recall", "precision" or "max_error" at a `level`, and its `errors` among held-out `texts`.

    Those texts are the ones that have the `label`, the ones that get it, or for "max_error" all of them.
    """

    goal: str
    level: float
    errors: float
    texts: float
    is_supported: bool  # whether an exact bound at 95% reaches the level
    texts_needed: int | None  # if not, how many such texts it would take; None if no number would do
    label: Label | None = None
    answered: float | None = None  # for "max_error", how many of the texts get an answer
    is_estimate: bool = False  # whether the texts were picked by hand, and so support no promise

    def as_estimate(self) -> "Promise":
        return replace(self, is_supported=False, texts_needed=None, is_estimate=True)
