"""Notice a change in the traffic from the model's confidence alone, and audit more when it happens.

An audit is a random text that is sent to the language model, to check the local answer. Audits are too few to
show a change quickly. The share of unsure texts needs no labels, so every text counts. It cannot tell whether
the answers have become worse, so all that it does is to call for audits.
"""

import math
from threading import Lock

from termsift.cascade.auditing import Rule

# The test is of the usual odds that a text is unsure, against odds that are this many times as high.
_SHIFTED_ODDS = 2
# The alarm is raised at this likelihood ratio.
_ALARM_LIKELIHOOD_RATIO = 10_000
_AUDITS_AFTER_ALARM = 100


class ShiftDetector:
    """Page's CUSUM test on the share of unsure texts. Its sum is in memory, and threads may share it."""

    def __init__(self) -> None:
        self._log_ratio = 0.0
        self._n_to_audit = 0
        self._lock = Lock()

    def audit_share(self, rule: Rule) -> float:
        """The share of the next texts to audit: the rule's, or all of them after an alarm."""
        return 1.0 if self._n_to_audit > 0 else rule.audit_share

    def observe(self, n_texts: int, n_unsure: int, rule: Rule) -> None:
        """Count some texts that had no stored answer. The `rule` has the share that is usually unsure.

        Call this after their audits have been drawn, so that their own confidence cannot affect the draw.
        """
        evidence = n_unsure * math.log(_SHIFTED_ODDS)
        evidence -= n_texts * math.log1p((_SHIFTED_ODDS - 1) * rule.share_unsure)
        with self._lock:
            if self._n_to_audit > 0:
                self._n_to_audit -= n_texts
                return
            self._log_ratio = max(0, self._log_ratio + evidence)
            if self._log_ratio > math.log(_ALARM_LIKELIHOOD_RATIO):
                self._log_ratio, self._n_to_audit = 0, _AUDITS_AFTER_ALARM
