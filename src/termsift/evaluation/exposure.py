"""Whether a model was trained on the texts that it is tested on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.linear.statistics import Interval, Z, as_interval
from termsift.model.model import Model
from termsift.model.overlap import overlap, sketch_of

Exposure = Literal[
    "applied",  # there is no sign that the model was trained on the texts
    "seen",  # it was trained on some or all of them
    "too_few",  # they are too few to tell
    "unknown",  # the model has no record to tell by
]

# Of more texts than this, those with the lowest hashes stand for all. Training's sample favours the same.
MOST_KEYS = 2**18
# In standard errors: about one file in a thousand is wrongly called seen, or wrongly called new.
_CRITICAL_VALUE = 3
_SLIGHT_OVERLAP, _LARGE_OVERLAP = 0.01, 0.25
# A shorter sketch could equal that of other texts by chance.
_SHORTEST_SKETCH = 4


@dataclass(frozen=True)
class TrainingOverlap:
    """Whether a model was trained on some texts, and an interval for the share that it was trained on."""

    source: Exposure
    trained_on: Interval | None = None

    @staticmethod
    def of(model: Model, keys: Array) -> "TrainingOverlap":
        """The overlap of the model's training texts with the texts that have these hashes."""
        sketch, keys = model.training.sketch, np.unique(keys)[:MOST_KEYS]
        if (found := overlap(sketch, keys)) is None:
            return TrainingOverlap("unknown")
        if len(sketch) >= _SHORTEST_SKETCH and sketch_of(keys) == sketch:
            return TrainingOverlap("seen", (1.0, 1.0))

        def error_at(share: float) -> float:
            """The standard error. Texts that were trained on also collide in the sketch's counters."""
            return float(np.hypot(found.error, share / np.sqrt(len(sketch))))

        share = min(max(found.share, 0), 1)
        margin = Z * error_at(share)
        bounds = as_interval(np.clip([share - margin, share + margin], 0, 1))
        if found.share > max(_CRITICAL_VALUE * found.error, _SLIGHT_OVERLAP):
            return TrainingOverlap("seen", bounds)
        could_be_all = share + _CRITICAL_VALUE * error_at(1) >= 1
        return TrainingOverlap("too_few") if could_be_all else TrainingOverlap("applied", bounds)

    def warn_if_seen(self) -> None:
        if self.source == "seen":
            progress.warn(
                f"The model was trained on {self.in_words} of these texts, so its scores on them are too "
                "high. Test it on others."
            )

    @property
    def is_spoilt(self) -> bool:
        """Whether enough of the texts may have been trained on that their scores say little."""
        return self.source == "seen" and (self.trained_on or (0, 1))[1] >= _LARGE_OVERLAP

    @property
    def in_words(self) -> str:
        """How much of the texts was trained on.

        >>> TrainingOverlap("seen", (1, 1)).in_words, TrainingOverlap("seen", (0.412, 0.63)).in_words
        ('all', '41% to 63%')
        """
        low, high = self.trained_on or (0, 1)
        return "all" if low == 1 else f"{low:.0%} to {high:.0%}"
