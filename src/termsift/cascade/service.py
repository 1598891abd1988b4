"""A cascade behind a server: audits and refits run in the background, so that no local answer waits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore, Event

from termsift.cascade.asking import Asked
from termsift.cascade.router import Router, check_lengths
from termsift.cascade.step import Step
from termsift.cascade.summary import SECONDS_BETWEEN_FLUSHES
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.threads import quick_switching, start_thread

# With this many requests' audits waiting, the language model is too slow for audits to count as running.
_MAX_WAITING_AUDITS = 100
_SECONDS_BETWEEN_REFIT_CHECKS = 0.25


class Service:
    """Answers requests from any thread, inside a `running` block."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self._audit_slots = BoundedSemaphore(_MAX_WAITING_AUDITS)
        self._has_stopped = Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        """A block in which the model is refitted and the counts are stored, each by a thread."""
        start_thread(self._repeat, self._refit, _SECONDS_BETWEEN_REFIT_CHECKS)
        start_thread(self._repeat, self.router.tally.flush, SECONDS_BETWEEN_FLUSHES)
        try:
            with quick_switching():
                yield
        finally:
            self._has_stopped.set()
            self.router.tally.flush()

    def answer_locally(self, texts: list[str]) -> Step:
        """The step for these texts. If it `has_unsure_texts`, the caller must `Router.complete` it."""
        check_lengths(texts)
        step = self.router.route(texts, refits=False)
        if step.has_unsure_texts:
            return step

        has_slot = self._audit_slots.acquire(blocking=False)
        step.settle(Asked(), can_audit=has_slot and self.router.asker.problem is None)
        self.router.tally.add(step.answer_counts())
        if has_slot and step.questions():
            start_thread(self._audit, step)
        elif has_slot:
            self._audit_slots.release()
        return step

    def _audit(self, step: Step) -> None:
        """Ask about the audits of a step whose local answers have already been given."""
        try:
            asked = self.router.asker.ask(step.questions())
            self.router.tally.add(step.asking_counts(asked))
        except TermsiftError as error:
            progress.warn(f"An audit was lost. {error}")
        finally:
            self._audit_slots.release()

    def _refit(self) -> None:
        self.router.learner.update()
        self.router.learner.refit_if_needed()

    def _repeat(self, task: Callable[[], None], seconds: float) -> None:
        """Run a task at intervals until the service stops. A failure is reported once while it lasts."""
        last_failure = None
        while not self._has_stopped.wait(seconds):
            try:
                task()
            except Exception as error:  # A full disk or a locked store may pass, so the task must go on.
                failure = str(error) if isinstance(error, TermsiftError) else type(error).__name__
                if failure != last_failure:
                    progress.warn(
                        f"The cascade cannot keep its store up to date, and will try again. {failure}"
                    )
                last_failure = failure
            else:
                last_failure = None
