"""Some texts on their way through a cascade, all under one model and one rule."""

import math
from typing import NamedTuple

import numpy as np

from termsift.cascade.asking import Asked, Question
from termsift.cascade.auditing import AuditSampler
from termsift.cascade.learner import Policy
from termsift.cascade.records import Answer
from termsift.cascade.shift import ShiftDetector
from termsift.cascade.summary import Counts
from termsift.core.arrays import Array
from termsift.data.cells import encodable
from termsift.model.answers import Decisions
from termsift.store.rows import BLANK_KEY, store_keys

BLANK = Answer(cause="The text is blank.")


class DistinctTexts(NamedTuple):
    """The different texts among some, as the store tells them apart, in the order of their keys."""

    texts: list[str]
    keys: Array
    copies: Array
    inverse: Array  # the position here of each of the original texts

    @staticmethod
    def of(texts: list[str]) -> "DistinctTexts":
        all_keys = store_keys([text if text.isascii() else encodable(text) for text in texts])
        keys, firsts, inverse, copies = np.unique(
            all_keys, return_index=True, return_inverse=True, return_counts=True
        )
        return DistinctTexts([texts[row] for row in firsts.tolist()], keys, copies, inverse)


class Step:
    """Starts with the stored and the local answers, and has `questions` for the language model to settle."""

    def __init__(
        self,
        distinct: DistinctTexts,
        stored: dict[int, Answer],
        policy: Policy,
        sampler: AuditSampler,
        shift: ShiftDetector,
    ) -> None:
        self._distinct = distinct
        n_texts = len(distinct.texts)
        self._predictions = np.full(n_texts, None, object)
        self._confidence = np.full(n_texts, np.nan)
        self._decided_by = np.full(n_texts, None, object)
        self._causes = np.full(n_texts, None, object)
        self._is_local = np.zeros(n_texts, bool)
        self._is_unaudited = np.zeros(n_texts, bool)

        self.model = policy.model
        is_new = np.ones(n_texts, bool)
        is_new[self._set_answers(stored)] = False
        self._answer_locally(np.flatnonzero(is_new), policy)
        self._local_predictions = self._predictions.copy()
        self._is_sure = self._is_local.copy()
        self._is_unsure = is_new & ~self._is_sure
        self._draw = sampler.draw(distinct.keys, distinct.copies, shift.audit_share(policy.rule))
        self._is_audited = is_new & self._draw.is_audited
        shift.observe(int(is_new.sum()), int(self._is_unsure.sum()), policy.rule)

    @property
    def has_unsure_texts(self) -> bool:
        return bool(self._is_unsure.any())

    def questions(self) -> list[Question]:
        """The audits come first, so that confidence has not chosen them even if only some are sent."""
        texts, keys = self._distinct.texts, self._distinct.keys
        rows = [*np.flatnonzero(self._is_audited), *np.flatnonzero(self._is_unsure & ~self._is_audited)]
        return [
            Question(int(keys[row]), texts[row], bool(self._is_audited[row]), bool(self._draw.is_repeat[row]))
            for row in rows
        ]

    def settle(self, asked: Asked, can_audit: bool) -> None:
        """Take the language model's answers. A sure text for which it failed keeps its local answer."""
        answers = {}
        for row, (key, answer) in zip(self._rows_of(asked.answers), asked.answers.items(), strict=True):
            if self._is_sure[row] and not answer.decided_by and key not in asked.audited:
                self._is_unaudited[row] = True
            else:
                answers[key] = answer
        self._set_answers(answers)
        if not can_audit:
            self._is_unaudited = self._is_local.copy()

    def decisions(self) -> Decisions:
        """A row for each of the original texts."""
        columns = {
            "prediction": self._predictions,
            "confidence": self._confidence,
            "decided_by": self._decided_by,
            "unaudited": self._is_unaudited,
            "cause": self._causes,
        }
        inverse = self._distinct.inverse
        n_unanswered = self._count(self._is_unanswered & (self._distinct.keys != BLANK_KEY))
        return Decisions({name: column[inverse] for name, column in columns.items()}, 0, n_unanswered)

    def answer_counts(self) -> Counts:
        """The counts of the answers as they stand."""
        decided_by = self._decided_by
        # Of several copies only one is sent, and the others share its answer.
        is_sent = decided_by == "language model"
        n_further_copies = self._count(is_sent) - int(is_sent.sum())
        return Counts(
            texts=len(self._distinct.inverse),
            by_terms=self._count(decided_by == "terms"),
            by_teacher=self._count(decided_by == "teacher"),
            from_store=self._count((decided_by == "store") | (decided_by == "person")) + n_further_copies,
            unanswered=self._count(self._is_unanswered),
            unaudited=self._count(self._is_unaudited),
        )

    def asking_counts(self, asked: Asked) -> Counts:
        """The counts of what was sent, and of what the audits show of the answers as they stand."""
        counts = Counts(sent=asked.n_sent, audits=len(asked.audited), tokens=asked.tokens)
        for key, row in zip(asked.audited, self._rows_of(asked.audited), strict=True):
            if self._is_sure[row]:
                is_wrong = not _is_same(self._local_predictions[row], asked.answers[key].label)
                copies, probability = int(self._distinct.copies[row]), float(self._draw.probability[row])
                counts.add_sure_audit(copies, probability, is_wrong, was_given=bool(self._is_local[row]))
        return counts

    @property
    def _is_unanswered(self) -> Array:
        return ~self._decided_by.astype(bool)

    def _answer_locally(self, rows: Array, policy: Policy) -> None:
        if policy.model is None or policy.rule.threshold == math.inf:
            return
        local = policy.model.answer([self._distinct.texts[row] for row in rows.tolist()])
        is_sure = local.confidence >= policy.rule.threshold
        sure = rows[is_sure]
        self._is_local[sure] = True
        self._predictions[sure] = local.predictions[is_sure]
        self._confidence[sure] = local.confidence[is_sure]
        self._decided_by[sure] = "terms"
        self._decided_by[rows[is_sure & local.is_by_teacher]] = "teacher"

    def _set_answers(self, answers: dict[int, Answer]) -> Array:
        """Put in answers that are not local, by their keys. Returns their rows."""
        rows = self._rows_of(answers)
        for row, answer in zip(rows.tolist(), answers.values(), strict=True):
            self._predictions[row], self._decided_by[row], self._causes[row] = answer
        self._confidence[rows], self._is_local[rows] = np.nan, False
        return rows

    def _rows_of(self, keys: dict[int, Answer] | set[int]) -> Array:
        return np.searchsorted(self._distinct.keys, np.fromiter(keys, np.int64, len(keys)))

    def _count(self, is_counted: Array) -> int:
        return int(self._distinct.copies @ is_counted)


def _is_same(first: object, second: object) -> bool:
    """Whether two classes, or two lists of tags in any order, are the same."""
    if isinstance(first, list) and isinstance(second, list):
        return set(first) == set(second)
    return first == second
