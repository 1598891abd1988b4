"""The cascade itself. A text gets its stored answer, or a sure local one, or else the language model's."""

import math
from collections.abc import Iterator

import numpy as np

from termsift.cascade import records
from termsift.cascade.asking import Asked, Asker
from termsift.cascade.auditing import AuditSampler
from termsift.cascade.learner import Learner
from termsift.cascade.shift import ShiftDetector
from termsift.cascade.step import BLANK, DistinctTexts, Step
from termsift.cascade.summary import CascadeSummary, Tally, read_summary
from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.limits import MAX_TEXT_CHARACTERS, too_long
from termsift.model.answers import Decisions
from termsift.store.rows import BLANK_KEY
from termsift.store.store import Store

# The model and the threshold are brought up to date each time that about this many texts have been sent.
_SENT_IN_A_STEP = 100


class Router:
    """Answers texts, and refits between them. Threads may share it, and processes may share its store."""

    def __init__(
        self, store: Store, asker: Asker, learner: Learner, tally: Tally, rng: np.random.Generator
    ) -> None:
        self.store, self.asker, self.learner, self.tally = store, asker, learner, tally
        self._rng = rng
        self._shift = ShiftDetector()
        self._share_sent = 1.0  # of the texts of the latest step
        self._sampler = AuditSampler(records.read_salt(store, new=int(rng.integers(2**63))), rng)

    def decide(self, texts: list[str], tries_again: bool = True) -> Decisions:
        """A row for each text. Once the language model has failed, it is not called for the rest of these.

        Unless it `tries_again`, that also goes for a failure in an earlier call.
        """
        check_lengths(texts)
        # Texts that are sorted by class or by date would be drift. In a random order they are one traffic.
        order = self._rng.permutation(len(texts))
        parts: list[Decisions] = []
        for rows in self._steps(order):
            step = self.route([texts[row] for row in rows.tolist()], refits=True)
            self.complete(step, tries_again and not parts)
            self.tally.flush_if_due()
            if self._share_sent:  # The new audits may change the rule, and so the size of the next step.
                self.learner.update()
            parts.append(step.decisions())

        joined, places = Decisions.joined(parts), np.argsort(order)
        return Decisions({name: column[places] for name, column in joined.items()}, 0, joined.n_doubtful)

    def route(self, texts: list[str], refits: bool) -> Step:
        """The step for these texts, with all the answers that need no language model."""
        distinct = DistinctTexts.of(texts)
        with self.store.database.reading() as connection:
            stored = records.stored_answers(connection, self.store.has_tags, distinct.keys.tolist())
            version = self.learner.version(connection)
        if BLANK_KEY in distinct.keys:
            stored[BLANK_KEY] = BLANK
        if version != self.learner.policy.version:
            self.learner.update(waits=refits)
        if refits and len(stored) < len(distinct.texts):
            self.learner.refit_if_needed()
        return Step(distinct, stored, self.learner.policy, self._sampler, self._shift)

    def complete(self, step: Step, tries_again: bool = True) -> None:
        """Ask the step's questions, settle it with the answers, and count it."""
        questions = step.questions()
        asked = self.asker.ask(questions, tries_again) if questions else Asked()
        step.settle(asked, can_audit=self.asker.problem is None)
        counts = step.answer_counts() + step.asking_counts(asked)
        self.tally.add(counts)
        self._share_sent = counts.sent / max(counts.texts, 1)

    def summary(self) -> CascadeSummary:
        self.tally.flush()
        return read_summary(self.store)

    def _steps(self, order: Array) -> Iterator[Array]:
        """The rows of each step, of which there is at least one. The more are sent on, the shorter it is."""
        options = self.asker.client.options
        n_to_send = max(_SENT_IN_A_STEP, options.concurrency * options.batch_size)
        n_done = 0
        while True:
            audit_share = self._shift.audit_share(self.learner.policy.rule)
            size = math.ceil(n_to_send / max(self._share_sent, audit_share))
            yield order[n_done : n_done + size]
            n_done += size
            if n_done >= len(order):
                return
            progress.advance("Answering", n_done, len(order))


def check_lengths(texts: list[str]) -> None:
    """Refuse a text that is over the limit, before any of them is paid for."""
    if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
        raise too_long("a cascade's input")
