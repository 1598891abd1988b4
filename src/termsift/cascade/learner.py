"""Keep the local model and its rule up to date with a store, which other processes may be changing too."""

import sqlite3
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

import numpy as np

from termsift.cascade import records
from termsift.cascade.auditing import Rule, ScoredAudits, choose_rule, window_size
from termsift.cascade.local_model import LocalModel, fit_local_model
from termsift.cascade.teacher_step import VectorCache
from termsift.store.annotations import Annotation
from termsift.store.replaying import highest_id
from termsift.store.store import Store

# The model is refitted once its labels have grown by this share, and by this number at least.
_GROWTH, _MIN_NEW_LABELS = 0.1, 50


class Version(NamedTuple):
    """What changes whenever the rule may."""

    last_action: int
    fit_id: int | None


class Policy(NamedTuple):
    """A model with its rule. A step reads this once, so it never pairs one model with another's threshold."""

    model: LocalModel | None = None
    rule: Rule = Rule()
    version: Version | None = None
    needs_refit: bool = False


@dataclass
class _Fit:
    """A stored fit that is in use, with its confidence and whether it is wrong for each of the audits."""

    record: records.FitRecord
    model: LocalModel | None
    learnt: frozenset[int]
    scored: dict[int, tuple[float, bool]] = field(default_factory=dict)


class Learner:
    """Has the latest `policy`. Threads may share it."""

    def __init__(self, store: Store, max_error: float, vectors: VectorCache | None, n_jobs: int) -> None:
        self._store, self._max_error, self._vectors, self._n_jobs = store, max_error, vectors, n_jobs
        self._teacher = vectors.name if vectors else ""
        self._updating, self._refitting = Lock(), Lock()
        self._fit: _Fit | None = None
        self.policy = Policy()
        self.update()

    def version(self, connection: sqlite3.Connection) -> Version:
        return Version(highest_id(connection, "actions"), records.fit_id(connection, self._teacher))

    def update(self, waits: bool = True) -> None:
        """Take up any new fit and audits. If another thread is doing so, return at once unless it `waits`."""
        if not self._updating.acquire(waits):
            return
        try:
            self.policy = self._read_policy()
        finally:
            self._updating.release()

    def refit_if_needed(self) -> None:
        """Fit a model, store it and take it up, if the last `update` found cause and no thread is at it."""
        if not self.policy.needs_refit or not self._refitting.acquire(blocking=False):
            return
        try:
            record = fit_local_model(self._store, window_size(self._max_error), self._vectors, self._n_jobs)
            records.write_fit(self._store, self._teacher, record)
            self.update()
        finally:
            self._refitting.release()

    def _read_policy(self) -> Policy:
        last_version, fit = self.policy.version, self._fit
        with self._store.database.reading() as connection:
            version = self.version(connection)
            if version == last_version:
                return self.policy
            if last_version is None or version.fit_id != last_version.fit_id:
                fit = None
            record = fit.record if fit else records.read_fit(connection, self._teacher)
            n_new = records.count_new_decisions(connection, record)
            has_grown = n_new >= max(_MIN_NEW_LABELS, _GROWTH * len(record.learnt))
            needs_refit = has_grown or records.has_been_edited(connection, record)
            audits = records.latest_audits(connection, window_size(self._max_error))

        fit = fit or self._load(record)
        rule = self._choose_rule(fit, fit.model, audits) if fit.model else Rule()
        self._fit = fit
        return Policy(fit.model, rule, version, needs_refit)

    def _load(self, record: records.FitRecord) -> _Fit:
        if record.model is None:
            return _Fit(record, None, frozenset())
        model = LocalModel(record.model, record.teacher_weights, self._vectors, 1 - self._max_error)
        model.terms.n_jobs = self._n_jobs
        return _Fit(record, model, frozenset(record.learnt))

    def _choose_rule(self, fit: _Fit, model: LocalModel, audits: records.Audits) -> Rule:
        """The rule by those of the audits that the model has not learnt from."""
        held_out = {*audits.first_sights, *audits.all} - fit.learnt
        fit.scored = {text_id: fit.scored[text_id] for text_id in held_out & fit.scored.keys()}
        if unscored := records.labelled_texts(self._store, sorted(held_out - fit.scored.keys())):
            local = model.answer([text for text, _ in unscored.values()])
            for row, (text_id, (_, annotation)) in enumerate(unscored.items()):
                fit.scored[text_id] = local.confidence[row], _differs(local.predictions[row], annotation)

        def scored(ids: list[int]) -> ScoredAudits:
            pairs = np.array([fit.scored[one] for one in ids if one in fit.scored], float).reshape(-1, 2)
            return ScoredAudits(pairs[:, 0], pairs[:, 1] > 0)

        return choose_rule(scored(audits.first_sights), scored(audits.all), self._max_error)


def _differs(prediction: object, annotation: Annotation) -> bool:
    """Whether a prediction is wrong. Any is, for a text that was put in none of the classes."""
    label = tuple(prediction) if isinstance(prediction, list) else prediction
    return annotation.label is None or annotation.differs_from(Annotation(label))
