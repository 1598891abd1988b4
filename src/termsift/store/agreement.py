"""Where people differ, and how well they agree (inter-annotator agreement)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.results import Result, TableResult
from termsift.core.wording import free_name
from termsift.data.tags import listed_label
from termsift.store.annotations import Annotation
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store


@dataclass(frozen=True)
class Disagreement:
    text: str
    label: Any  # the one that counts for now
    votes: dict[str, Any]  # each person's, by name, which is "" for the person with none


@dataclass(frozen=True, repr=False)
class Disagreements(TableResult, view="disagreements"):
    """The texts on which people differ. It has a length, and as a table a column for each person.

    Attributes
    ----------
    rows
        Each has the `text`, the `label` that counts for now, and `votes`: each person's label, by name.
    """

    rows: list[Disagreement]

    @staticmethod
    def of(store: Store) -> "Disagreements":
        snapshot = store.now()
        rows = []
        for text_id, text in store.texts(snapshot.disputed).items():
            votes = {
                name: listed_label(one.annotation.label) for name, one in snapshot.votes(text_id).items()
            }
            rows.append(Disagreement(text, listed_label(snapshot.annotation(text_id).label), votes))
        return Disagreements(rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> Disagreement:
        return self.rows[position]

    def to_columns(self) -> Mapping[str, Any]:
        columns = {"text": [row.text for row in self.rows], "label": [row.label for row in self.rows]}
        for name in sorted({name for row in self.rows for name in row.votes}):
            columns[free_name(name or "unnamed", list(columns))] = [row.votes.get(name) for row in self.rows]
        return columns


@dataclass(frozen=True)
class ClassAgreement:
    label: Label
    share: float | None  # of the pairs in which either person gave the class, those in which both did
    kappa: float | None  # for this class against all the others
    texts: int  # to which anyone gave it


@dataclass(frozen=True, repr=False)
class Agreement(Result, view="agreement"):
    """How well people agree, over each pair who have labelled the same text. Settling changes nothing here.

    Attributes
    ----------
    share
        The share of the pairs that gave the same label. None if there are no pairs.
    kappa
        Cohen's kappa, pooled over the pairs of people and over any tags. None where chance explains all.
    texts
        How many texts have labels from two people or more.
    classes
        For each class, its `label`, `share`, `kappa` and `texts`. Its share is of the pairs in which either
        person gave it.
    labellers
        How many texts each person has labelled. The person with no name is "".
    """

    share: float | None
    kappa: float | None
    texts: int
    classes: list[ClassAgreement]
    labellers: dict[str, int]

    @staticmethod
    def of(snapshot: Snapshot) -> "Agreement":
        names = list(snapshot.classes.names.values())
        shared = [
            {person: vote.annotation for person, vote in labels.votes.items()}
            for labels in snapshot.several.values()
            if len(labels.votes) > 1
        ]
        rates = _rates_by_person(shared, names)

        # For each class: the pairs that both gave it, those that differ on it, and how many would by chance.
        both, differing, expected, texts = np.zeros((4, len(names)))
        n_pairs = n_agreeing = 0
        for votes in shared:
            answers = {person: _answers(annotation, names) for person, annotation in votes.items()}
            texts += np.any([is_given for is_given, _ in answers.values()], axis=0)
            for one, other in combinations(votes, 2):
                (first, first_judged), (second, second_judged) = answers[one], answers[other]
                is_judged = first_judged & second_judged
                is_differing = (first != second) & is_judged
                both += first & second
                differing += is_differing
                expected += is_judged * (rates[one] * (1 - rates[other]) + rates[other] * (1 - rates[one]))
                n_pairs += bool(is_judged.any())
                n_agreeing += bool(is_judged.any() and not is_differing.any())

        classes = [
            ClassAgreement(
                name,
                _share(both[k], both[k] + differing[k]),
                _kappa(differing[k], expected[k]),
                int(texts[k]),
            )
            for k, name in enumerate(names)
        ]
        kappa = _kappa(differing.sum(), expected.sum())
        return Agreement(_share(n_agreeing, n_pairs), kappa, len(shared), classes, labeller_counts(snapshot))


def labeller_counts(snapshot: Snapshot) -> dict[str, int]:
    """How many texts each person has labelled, the most first."""
    counts = Counter[str]()
    codes = np.delete(snapshot.codes, np.array(list(snapshot.several), int))
    for annotation, n_texts in zip(snapshot.annotations, np.bincount(codes).tolist(), strict=False):
        if n_texts and annotation.labeller and annotation.is_by_person:
            counts[annotation.labeller.voter] += n_texts
    for labels in snapshot.several.values():
        counts.update(labels.votes.keys())
    return dict(counts.most_common())


def _answers(annotation: Annotation, names: list[Label]) -> tuple[Array, Array]:
    """Masks of the classes that an annotation gives, and of those that it judges."""
    is_given = np.array([name in annotation.classes for name in names], bool)
    is_judged = np.array([name not in annotation.unknown_tags for name in names], bool)
    return is_given, is_judged


def _rates_by_person(shared: list[dict[str, Annotation]], names: list[Label]) -> dict[str, Array]:
    """How often each person gives each class, on the texts that they share with others."""
    totals: dict[str, Array] = {}
    for votes in shared:
        for person, annotation in votes.items():
            totals[person] = totals.get(person, 0) + np.array(_answers(annotation, names), int)
    return {person: given / np.maximum(judged, 1) for person, (given, judged) in totals.items()}


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _kappa(n_differing: float, n_expected: float) -> float | None:
    return float(1 - n_differing / n_expected) if n_expected else None
