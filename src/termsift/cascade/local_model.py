"""The model that answers locally: fitting it to a store's labels, and its answers."""

import hashlib
from typing import NamedTuple

import numpy as np

from termsift.cascade.records import FitRecord, latest_audits
from termsift.cascade.teacher_step import TeacherWeights, VectorCache, fit_teacher_weights
from termsift.core import progress
from termsift.core.arrays import Array, sigmoid
from termsift.data.background import Background
from termsift.model.answers import DECIMALS
from termsift.model.file import parse_model
from termsift.model.model import Model, file_content
from termsift.semisupervised.encoder import MAX_ENCODED
from termsift.semisupervised.reading import read_training_set
from termsift.semisupervised.training import train_model
from termsift.store.replaying import highest_id
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store
from termsift.store.stored_texts import StoredTexts
from termsift.training.settings import checked_settings
from termsift.training.validation.folds import MIN_TEXTS

# A fit learns from this many texts at most, which bounds its time and memory.
MAX_LEARNT = MAX_ENCODED
# More than training would choose, since this model need not be small enough to read.
_N_WEIGHTS = 100_000


class LocalAnswers(NamedTuple):
    """The likeliest answer for each of some texts, however unsure. The arrays have shape (n_texts,)."""

    predictions: Array  # of classes, or of lists of tags
    confidence: Array
    is_by_teacher: Array


class LocalModel:
    """The terms and, for texts whose probability by them is under `sure_from`, the teacher's step.

    `sure_from` owes nothing to the audits. So the two steps are one fixed model, with one threshold to set.
    """

    def __init__(
        self, content: bytes, teacher_weights: bytes | None, vectors: VectorCache | None, sure_from: float
    ) -> None:
        self.terms = Model(**parse_model(content, "The cascade's model"))
        self.sha256 = hashlib.sha256(content).hexdigest()
        self._teacher_weights = TeacherWeights.from_bytes(teacher_weights) if teacher_weights else None
        self._vectors, self._sure_from = vectors, sure_from

    def answer(self, texts: list[str]) -> LocalAnswers:
        scored = self.terms.score_texts(texts)
        if self.terms.gives_tags:
            predictions, confidence = self._tags(scored.predicted), scored.confidence
        else:
            predictions, confidence = self._likeliest(scored.scores)

        is_by_teacher = np.zeros(len(texts), bool)
        if self._teacher_weights is not None and self._vectors is not None:
            # Unlike the margin, this probability is calibrated, so it can be compared with an error rate.
            is_by_teacher = scored.confidence < self._sure_from
            if len(rows := np.flatnonzero(is_by_teacher)):
                vectors = self._vectors.encode([texts[row] for row in rows])
                scores = self._teacher_weights.scores(scored.scores[rows], vectors)
                predictions[rows], confidence[rows] = self._likeliest(scores)
        return LocalAnswers(predictions, confidence.round(DECIMALS), is_by_teacher)

    def _likeliest(self, scores: Array) -> tuple[Array, Array]:
        """The answers for these scores, and the probability of each against its nearest alternative."""
        if self.terms.gives_tags:
            return self._tags(scores > 0), sigmoid(abs(scores).min(axis=1))
        rows, best = np.arange(len(scores)), scores.argmax(axis=1)
        others = scores.copy()
        others[rows, best] = -np.inf
        margins = scores[rows, best] - others.max(axis=1)
        return self.terms.classes_.astype(object)[best], sigmoid(margins.astype(float))

    def _tags(self, has_tag: Array) -> Array:
        """A list of tags for each row."""
        return np.fromiter((self.terms.classes_[row].tolist() for row in has_tag), object, len(has_tag))


def fit_local_model(store: Store, window: int, vectors: VectorCache | None, n_jobs: int) -> FitRecord:
    """A fit to the store's labels, without the latest `window` audits. Too few give it no model."""
    with store.database.reading() as connection:
        last_decision = highest_id(connection, "decisions")
    snapshot = store.now()
    # Holding out more than half the labels would cost the model more than it gains the bound.
    n_held_out = min(window, int(snapshot.is_complete.sum()) // 2)
    with store.database.reading() as connection:
        audits = latest_audits(connection, n_held_out)
    ids = _ids_to_learn(snapshot, [*audits.first_sights, *audits.all])
    if not _are_enough(snapshot, ids):
        return FitRecord(snapshot.version, last_decision, [], None, None)

    dataset = StoredTexts(store, snapshot, ids, Background(snapshot.classes.descriptions))
    with progress.silenced():
        data = read_training_set(dataset, checked_settings({}, (), n_weights=_N_WEIGHTS, n_jobs=n_jobs))
        trained = train_model(data)
    teacher_weights = None
    if vectors:
        corpus = data.corpus
        has_tags = corpus.membership is not None
        targets = corpus.truth if has_tags else corpus.y[:, None] == np.arange(len(corpus.classes))
        encoded = vectors.encode(corpus.sample.texts)
        weights = fit_teacher_weights(encoded, targets, has_tags, trained.held_out.rows, trained.scores)
        teacher_weights = weights.to_bytes()
    return FitRecord(
        snapshot.version, last_decision, ids.tolist(), file_content(trained.model), teacher_weights
    )


def _ids_to_learn(snapshot: Snapshot, held_out: list[int]) -> Array:
    """Up to `MAX_LEARNT` labelled texts that are not held out: people's first, and then the latest."""
    ids = snapshot.latest_first(snapshot.is_labelled)
    ids = ids[~np.isin(ids, held_out)]
    is_by_person = snapshot.is_by_person[ids]
    by_people, by_models = ids[is_by_person], ids[~is_by_person]
    # However many labels people have given, there is room for those that follow the traffic.
    n_by_people = max(MAX_LEARNT // 2, MAX_LEARNT - len(by_models))
    return np.sort(np.concatenate([by_people[:n_by_people], by_models])[:MAX_LEARNT])


def _are_enough(snapshot: Snapshot, ids: Array) -> bool:
    """Whether these texts are enough to calibrate on, and have something to tell apart."""
    return len(ids) >= MIN_TEXTS and len({snapshot.annotation(text_id).label for text_id in ids}) > 1
