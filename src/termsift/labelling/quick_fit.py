"""A quick linear SVM on a sample of a store's texts. It ranks the texts to show, and is never saved."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Label, Matrix
from termsift.labelling.diversity import nearest
from termsift.linear.svm import Svm
from termsift.select.tf_idf import column_idf, l2_normalised, tf_idf
from termsift.semisupervised.encoder import Teacher, unit_rows
from termsift.store.snapshot import Snapshot
from termsift.text.terms.matching import Matcher
from termsift.training.features.vocabulary import count_rows
from termsift.training.settings import Settings

# The start of a text says enough to rank it by.
MOST_CHARACTERS = 2000
# Limits on the graph of nearest neighbours: its texts, their links, and the multiplications that it takes.
LINKED, _NEIGHBOURS, _MOST_PRODUCTS = 10_000, 20, 300_000_000
_MOST_WEIGHTS = 10_000_000


class TextVectors:
    """Some texts as unit vectors of tf-idf, and of a teacher's too. They are counted and encoded once."""

    def __init__(self, texts: Mapping[int, str], settings: Settings, teacher: Teacher | None) -> None:
        self.settings, self.teacher = settings, teacher
        self.ids, self.texts = np.array(list(texts), int), list(texts.values())
        support = np.full(len(texts), 0.5 if len(texts) > 1 else 1)
        self._found = count_rows(self.texts, support, settings).found
        self._columns = np.flatnonzero(self._found.usable(np.ones(len(texts), bool), support))
        counts = self._found.counts[:, self._columns]
        self._idf = column_idf(counts)
        self._centre = teacher.encode(self.texts).mean(axis=0) if teacher else None
        self.matrix = self._weighted(counts, self.texts)

    def of(self, texts: list[str]) -> Matrix:
        """Other texts as CSR rows in the same columns."""
        return self._weighted(self._matcher.count(texts)[0], texts)

    def extend(self, texts: Mapping[int, str]) -> "TextVectors":
        """These vectors and then those of some more texts."""
        more = copy(self)
        more.ids, more.texts = np.append(self.ids, list(texts)), [*self.texts, *texts.values()]
        more.matrix = sparse.vstack([self.matrix, more.of(list(texts.values()))], "csr")
        return more

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """For each of the first `LINKED` texts, its nearest among them and their cosines, shape (n, k)."""
        if self.teacher:
            vectors = unit_rows(self.teacher.encode(self.texts[:LINKED]) - self._centre)
        else:
            # The commonest terms take nearly all the time, and say least about which texts are alike.
            frequencies = self.matrix[:LINKED].getnnz(axis=0).astype(float)
            rarest_first = np.argsort(frequencies, kind="stable")
            n_products = np.cumsum(frequencies[rarest_first] ** 2)
            vectors = self.matrix[:LINKED][:, rarest_first[n_products <= _MOST_PRODUCTS]]
        return nearest(vectors, vectors.shape[0], _NEIGHBOURS)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._found.spell(self._columns), self.settings.rules)

    def _weighted(self, counts: Matrix, texts: list[str]) -> Matrix:
        terms = tf_idf(self.settings.weighting.of_matrix(counts).tocsr(), self._idf).astype(np.float32)
        if self.teacher is None:
            return terms
        meanings = sparse.csr_matrix(unit_rows(self.teacher.encode(texts) - self._centre))
        return l2_normalised(sparse.hstack([terms, meanings], "csr", np.float32))


@dataclass(frozen=True, eq=False)
class QuickFit:
    """A linear SVM's scores for the texts of `vectors`, from the labels of one moment."""

    vectors: TextVectors
    snapshot: Snapshot
    classes: list[Label]  # those that have a text; none if there is nothing to tell apart yet
    scores: Array  # (n_texts, n_classes); a tag is given above 0

    @staticmethod
    def of(vectors: TextVectors, snapshot: Snapshot, used: Array | None = None) -> "QuickFit":
        """The fit to the labelled texts among the vectors, or to those of them in a mask by id."""
        rows = np.flatnonzero((snapshot.is_labelled if used is None else used)[vectors.ids])
        annotations = [snapshot.annotation(text_id) for text_id in vectors.ids[rows]]
        given = [annotation.classes for annotation in annotations]
        classes = sorted({label for labels in given for label in labels})
        if len(classes) < (1 if snapshot.has_tags else 2):
            return QuickFit(vectors, snapshot, [], np.zeros((len(vectors.ids), 0), np.float32))
        if snapshot.has_tags:
            tags = np.array([[tag in labels for tag in classes] for labels in given])
            unknown = np.array([[tag in one.unknown_tags for tag in classes] for one in annotations])
            svm = Svm(tags, len(classes), np.ones(len(rows)), unknown)
        else:
            position = {label: k for k, label in enumerate(classes)}
            svm = Svm(np.array([position[label] for (label,) in given]), len(classes), np.ones(len(rows)))
        frequencies = vectors.matrix[rows].getnnz(axis=0)
        n_columns = min(np.count_nonzero(frequencies), _MOST_WEIGHTS // len(classes))
        values = vectors.matrix[:, np.argsort(-frequencies, kind="stable")[:n_columns]]
        coef, bias = svm.fit(values[rows])
        # A sole tag comes back with a second score, for its absence.
        return QuickFit(vectors, snapshot, classes, (values @ coef + bias)[:, : len(classes)])

    @cached_property
    def margins(self) -> Array:
        """How far each text is from having another answer, shape (n_texts,)."""
        if self.snapshot.has_tags:
            return np.abs(self.scores).min(axis=1)
        return np.ptp(np.partition(self.scores, -2, axis=1)[:, -2:], axis=1)

    @cached_property
    def answers(self) -> Array:
        """Whether each text is given each class, shape (n_texts, n_classes)."""
        if self.snapshot.has_tags:
            return self.scores > 0
        return self.scores.argmax(axis=1)[:, None] == np.arange(len(self.classes))

    def similarity(self, label: Label) -> Array:
        """How like a class each text is, shape (n_texts,), or minus infinity where nothing says so.

        A class that was not fitted goes by the cosine with its name, its description and any texts.
        """
        if label in self.classes:
            return self.scores[:, self.classes.index(label)]
        snapshot, matrix = self.snapshot, self.vectors.matrix
        is_own = snapshot.where(lambda annotation: label in annotation.classes)[self.vectors.ids]
        name = f"{str(label).replace('_', ' ')}\n{snapshot.classes.descriptions.get(label, '')}"
        centre = sparse.vstack([self.vectors.of([name]), matrix[is_own]]).sum(axis=0)
        cosines = matrix @ np.asarray(centre).ravel()
        return np.where(cosines > 0, cosines, -np.inf)

    def most_like(self, label: Label, is_wanted: Array, n: int) -> list[int]:
        """The ids of up to `n` texts in a mask by id, the most like a class first."""
        similarity = self.similarity(label)
        rows = np.flatnonzero(is_wanted[self.vectors.ids] & np.isfinite(similarity))
        return list(self.vectors.ids[rows[np.argsort(-similarity[rows], kind="stable")[:n]]].tolist())
