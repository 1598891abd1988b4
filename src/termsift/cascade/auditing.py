"""Draw texts for audit, and set the confidence threshold from the audits.

A text is drawn in one of two ways, and neither looks at its confidence.

- At first sight it is drawn by a salted hash. A file that is run again then draws the same texts, which are
  stored by now. A fresh draw would sample only the sure texts that the first run left unstored.
- Each time that it comes again unstored, it is drawn by chance. A common text that the model gets wrong is
  then soon found, and has its stored answer from there on.

So first sights are a random sample of the different texts, and all audits together are one of the traffic.
The threshold must hold on both.
"""

import math
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.thresholds import choose_threshold

# The share of the texts to audit, and the share until half the audits that are wanted have been drawn.
AUDIT_SHARE, EARLY_AUDIT_SHARE = 0.05, 0.15
# The audits that set the threshold would have this many errors at `max_error`. That is 1,000 audits at 3%.
_ERRORS_IN_WINDOW = 30
_FEWEST_IN_WINDOW, _MOST_IN_WINDOW = 300, 30_000
# Drift is assumed at this likelihood ratio, between thrice the allowed odds of error and those odds.
# A false alarm is cheap, since the texts that it sends on are audits, which soon end it.
_ALARM_LIKELIHOOD_RATIO, _DRIFTED_ODDS = 10, 3
# The size of the table of the texts that have been seen. A text is forgotten when another takes its slot.
_SEEN_SLOTS = 2**20


class Draw(NamedTuple):
    """Which of some different texts are audited. The arrays have shape (n_texts,)."""

    is_audited: Array
    is_repeat: Array  # whether it was not drawn at first sight
    probability: Array  # with which any of its copies would be drawn


class AuditSampler:
    """Draws texts by their keys. It remembers in memory alone which it has seen, and threads may share it."""

    def __init__(self, salt: int, rng: np.random.Generator) -> None:
        self._multiplier = np.uint64(2 * salt + 1)
        self._rng = rng
        self._seen = np.zeros(_SEEN_SLOTS, np.int64)
        self._lock = Lock()

    def draw(self, keys: Array, copies: Array, share: float) -> Draw:
        """The draw for these different texts, in which each of their `copies` has a chance of `share`."""
        slots = keys % _SEEN_SLOTS
        with self._lock:
            is_first_sight = self._seen[slots] != keys
            self._seen[slots] = keys
        hashed = keys.view(np.uint64) * self._multiplier / 2.0**64
        is_drawn_first = is_first_sight & (hashed < share)
        n_repeats = copies - is_first_sight
        is_drawn_again = self._rng.random(len(keys)) < 1 - (1 - share) ** n_repeats
        return Draw(is_drawn_first | is_drawn_again, ~is_drawn_first, 1 - (1 - share) ** copies)


class ScoredAudits(NamedTuple):
    """A model's answers for audits that it has not learnt from, the latest first."""

    confidence: Array
    is_error: Array

    def latest(self, n: int) -> "ScoredAudits":
        return ScoredAudits(self.confidence[:n], self.is_error[:n])

    def earliest(self, n: int) -> "ScoredAudits":
        start = len(self.confidence) - n
        return ScoredAudits(self.confidence[start:], self.is_error[start:])


@dataclass(frozen=True)
class Rule:
    """Which texts to answer locally, and how many to audit.

    By default none is answered. Every text is then sent on anyway, so every text is an audit.
    """

    threshold: float = math.inf
    audit_share: float = 1.0
    share_unsure: float = 1.0  # of the audits, at this threshold


def window_size(max_error: float) -> int:
    """How many of the latest audits set the threshold.

    >>> window_size(0.03), window_size(0.01)
    (1000, 3000)
    """
    return int(np.clip(round(_ERRORS_IN_WINDOW / max_error), _FEWEST_IN_WINDOW, _MOST_IN_WINDOW))


def choose_rule(first_sights: ScoredAudits, all_audits: ScoredAudits, max_error: float) -> Rule:
    """The rule with the lowest threshold that an exact bound supports, also on the audits since any drift."""
    threshold = max(_supported_threshold(audits, max_error) for audits in (first_sights, all_audits))
    n_current = len(all_audits.confidence)
    # Drift raises the threshold a little by itself, which would hide it from a test at that threshold.
    earlier_threshold = _supported_threshold(all_audits.earliest(n_current // 2), max_error)
    if n_since_drift := _count_since_drift(all_audits, min(threshold, earlier_threshold), max_error):
        threshold = max(threshold, _supported_threshold(all_audits.latest(n_since_drift), max_error))
        n_current = n_since_drift
    if threshold > 1:
        return Rule()
    audit_share = EARLY_AUDIT_SHARE if n_current < window_size(max_error) / 2 else AUDIT_SHARE
    share_unsure = float((all_audits.latest(n_current).confidence < threshold).mean())
    return Rule(threshold, audit_share, share_unsure)


def _supported_threshold(audits: ScoredAudits, max_error: float) -> float:
    """The lowest threshold that these audits support. It is infinite if they support none."""
    threshold = choose_threshold(*audits, max_error)
    return threshold.value if threshold.is_supported else math.inf


def _count_since_drift(audits: ScoredAudits, threshold: float, max_error: float) -> int:
    """How many of the latest audits follow a rise in the error at this threshold. 0 if there is no rise.

    This is Page's CUSUM test, with the usual estimate of the change point.
    """
    is_wrong = audits.is_error & (audits.confidence >= threshold)
    log_ratios = is_wrong * math.log(_DRIFTED_ODDS) - math.log1p((_DRIFTED_ODDS - 1) * max_error)
    sums = np.concatenate([[0], log_ratios.cumsum()])
    return int(sums.argmax()) if sums.max() > math.log(_ALARM_LIKELIHOOD_RATIO) else 0
