"""One queue for several people: each gets other texts, and about one text in ten gets a second opinion."""

import threading
import time
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Label
from termsift.labelling.learner import ActiveLearner
from termsift.labelling.query_strategies import Question
from termsift.store.snapshot import Snapshot

_SECOND_OPINION_SHARE = 0.1
# Someone who joins late gets this many new texts between two second opinions.
_NEW_TEXTS_BETWEEN = 3
# The texts that a person was given go to others after so long without a request from them.
_LEASE_SECONDS = 300
# Multiples of this are spread evenly between whole numbers, so they pick ids with no pattern.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class _Lease(NamedTuple):
    text_ids: frozenset[int]
    ends: float


class TeamQueue:
    """Hands out an active learner's questions. It knows who holds which texts in this process only."""

    def __init__(self, learner: ActiveLearner) -> None:
        self.learner = learner
        self._leases: dict[str, _Lease] = {}
        self._n_new_still_due = Counter[str]()
        self._lock = threading.Lock()

    @property
    def n_held(self) -> int:
        """How many texts named people were last given."""
        with self._lock:
            return sum(len(lease.text_ids) for person, lease in self._leases.items() if person)

    def next(
        self,
        n: int,
        person: str,
        held: Collection[int] = (),
        focus: Label | None = None,
        only_random: bool = False,
    ) -> list[Question]:
        """Up to `n` texts for a person, besides those that they have `held` from earlier."""
        with self._lock:
            snapshot = self.learner.store.now()
            taken = {*held, *self._held_by_others(person)}
            if only_random:
                undrawn = snapshot.undrawn[: n + len(taken)].tolist()
                questions = [Question(text_id, "random") for text_id in undrawn if text_id not in taken][:n]
            else:
                unanswered = [one for one in taken if not _is_answered(snapshot, one)]
                new = self.learner.questions(n, focus, unanswered)
                awaiting = _awaiting_second_opinion(snapshot, person) if focus is None else []
                questions = self._interleaved(person, new, [one for one in awaiting if one not in taken], n)
            text_ids = frozenset([*held, *(question.text_id for question in questions)])
            self._leases[person] = _Lease(text_ids, time.monotonic() + _LEASE_SECONDS)
            return questions

    def _held_by_others(self, person: str) -> set[int]:
        now = time.monotonic()
        self._leases = {name: lease for name, lease in self._leases.items() if lease.ends > now}
        return {one for name, lease in self._leases.items() if name != person for one in lease.text_ids}

    def _interleaved(self, person: str, new: list[Question], second_ids: list[int], n: int) -> list[Question]:
        questions: list[Question] = []
        while len(questions) < n and (new or second_ids):
            if second_ids and (self._n_new_still_due[person] <= 0 or not new):
                questions.append(Question(second_ids.pop(0), "second"))
                self._n_new_still_due[person] = _NEW_TEXTS_BETWEEN
            else:
                questions.append(new.pop(0))
                self._n_new_still_due[person] -= 1
        return questions


def _is_answered(snapshot: Snapshot, text_id: int) -> bool:
    return 0 <= text_id < len(snapshot.states) and bool(snapshot.is_by_person[text_id])


def _awaiting_second_opinion(snapshot: Snapshot, person: str) -> list[int]:
    """The chosen tenth of the texts that one other named person has been asked about, and has labelled."""
    if not person:
        return []
    is_by_colleague = snapshot.where(
        lambda one: bool(one.labeller and one.labeller.voter not in ("", person))
    )
    was_asked = snapshot.is_by_person & ~snapshot.states["is_imported"]
    ids = np.flatnonzero(is_by_colleague & was_asked & ~snapshot.is_skipped)
    chosen = ids[ids * _GOLDEN_RATIO % 1 < _SECOND_OPINION_SHARE]
    return [text_id for text_id in chosen.tolist() if text_id not in snapshot.several]
