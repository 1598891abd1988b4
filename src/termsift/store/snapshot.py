"""A store's labels at one moment, as arrays, and the random sample among them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.data.provenance import Provenance
from termsift.store.annotations import Annotation, TextLabels, Vote
from termsift.store.classes import ClassList

# A labelled start of the random order is taken for an accident unless chance gives one less often than this.
_ACCIDENT_PROBABILITY = 1e-4

# What a snapshot holds for each text.
TEXT_STATE = np.dtype(
    [
        ("code", np.int32),  # the position of its label in `annotations`
        ("decision", np.int64),  # the decision that gave that label, or 0
        ("action", np.int32),  # the last action that changed its labels, or else skipped it, or 0
        ("is_imported", bool),  # whether its label came from a table, and was not asked for
        ("is_skipped", bool),
        ("is_asked", bool),  # whether a language model has replied about it, though perhaps with no label
    ]
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A store's labels at one moment. Masks and `states` are indexed by the id of a text."""

    version: int  # the last action
    has_tags: bool
    classes: ClassList
    last_row: int
    n_rows: int
    order: Array  # the ids of all texts that are neither blank nor removed, in the one random order
    draws: Array  # the rising hashes that give that order
    sampled: Array  # the ids of the texts that were stored as a random sample, if any were
    annotations: list[Annotation]  # the distinct ones; the first is no label
    states: Array  # of `TEXT_STATE`
    several: dict[int, TextLabels]  # by id, for the texts that have more than one label

    @property
    def codes(self) -> Array:
        return self.states["code"]

    @property
    def actions(self) -> Array:
        return self.states["action"]

    @property
    def is_skipped(self) -> Array:
        return self.states["is_skipped"]

    def annotation(self, text_id: int) -> Annotation:
        return self.annotations[self.codes[text_id]]

    def votes(self, text_id: int) -> dict[str, Vote]:
        """Each person's own label for a text, by name."""
        if text_id in self.several:
            return self.several[text_id].votes
        annotation = self.annotation(text_id)
        if annotation.labeller is None or not annotation.is_by_person:
            return {}
        return {annotation.labeller.voter: Vote(annotation, int(self.states["decision"][text_id]))}

    def label_version(self, text_id: int) -> int:
        """The latest decision among people's present labels for a text, or 0."""
        votes = list(self.votes(text_id).values())
        if text_id in self.several and (settlement := self.several[text_id].settlement):
            votes.append(settlement)
        return max((vote.decision for vote in votes), default=0)

    def provenance(self, text_ids: list[int]) -> list[Provenance]:
        """What training needs to know of each of these texts beside its label."""
        codes = self.codes[text_ids].tolist()
        pairs = list(zip(codes, self.is_random_for_training[text_ids].tolist(), strict=True))
        distinct = {}
        for code, is_random in set(pairs):
            annotation = self.annotations[code]
            distinct[code, is_random] = Provenance(annotation.origin, is_random, annotation.unknown_tags)
        return [distinct[pair] for pair in pairs]

    def where(self, is_wanted: Callable[[Annotation], bool]) -> Array:
        """A mask of the texts whose annotation passes a test."""
        return np.array(list(map(is_wanted, self.annotations)))[self.codes]

    def latest_first(self, is_wanted: Array) -> Array:
        """The ids in a mask, from the last to be decided. Those of one action are in the random order."""
        ids = self.order[is_wanted[self.order]]
        return ids[np.argsort(-self.actions[ids], kind="stable")]

    def has_rows_of(self, other: "Snapshot") -> bool:
        """Whether no row was added or removed between the two moments."""
        has_same_texts = len(self.codes) == len(other.codes)
        return has_same_texts and self.last_row == other.last_row and self.n_rows == other.n_rows

    def class_sizes(self, among: Array | None = None) -> dict[Label, int]:
        """How many texts each class has, of all or of those in a mask."""
        sizes = Counter(dict.fromkeys(self.classes.names.values(), 0))
        codes = self.codes if among is None else self.codes[among]
        counts = np.bincount(codes, minlength=len(self.annotations))
        for annotation, count in zip(self.annotations, counts.tolist(), strict=True):
            for label in annotation.classes:
                sizes[label] += count
        return dict(sizes)

    @cached_property
    def disputed(self) -> list[int]:
        """The ids of the texts on which people differ, in the order in which they were stored."""
        return sorted(text_id for text_id, labels in self.several.items() if labels.is_disputed)

    @cached_property
    def is_present(self) -> Array:
        """A mask of the texts in `order`."""
        return self._mask(self.order)

    @cached_property
    def is_labelled(self) -> Array:
        """A mask of the texts that training can learn from, even if only about one tag."""
        return self.codes > 0

    @cached_property
    def is_complete(self) -> Array:
        """A mask of the texts that have been labelled as a whole."""
        return self.is_labelled & ~self.where(lambda annotation: annotation.is_partial)

    @cached_property
    def is_by_person(self) -> Array:
        """A mask of the texts that a person has labelled as a whole."""
        return self.is_complete & self.where(lambda annotation: annotation.is_by_person)

    @cached_property
    def is_model_labelled(self) -> Array:
        return self.is_complete & ~self.is_by_person

    @cached_property
    def sample_order(self) -> Array:
        """The ids that the random sample is drawn from, in the random order."""
        return self.order[self._mask(self.sampled)[self.order]] if len(self.sampled) else self.order

    @cached_property
    def undrawn(self) -> Array:
        """The ids in `sample_order` that a person has neither labelled nor skipped."""
        is_passed = self.is_by_person | self.is_skipped
        return self.sample_order[~is_passed[self.sample_order]]

    @cached_property
    def n_drawn(self) -> int:
        """How far into `sample_order` a person has labelled or skipped every text."""
        return self._n_without_gap(self.is_by_person | self.is_skipped)

    @cached_property
    def is_random(self) -> Array:
        """A mask of the random sample: the longest start of `sample_order` that a person has been through.

        It counts texts that were labelled for any reason, since those left over would be no fair sample.
        """
        return self._sample(self.n_drawn, self.is_by_person)

    @property
    def random_ids(self) -> Array:
        """The ids of the texts in `is_random`, in the random order."""
        return self.order[self.is_random[self.order]]

    @cached_property
    def is_random_for_training(self) -> Array:
        """The same for people and language models together. It gives training the class distribution."""
        is_passed = self.is_complete | self.is_skipped | self.states["is_asked"]
        return self._sample(self._n_without_gap(is_passed), self.is_complete) | self.is_random

    def _n_without_gap(self, is_passed: Array) -> int:
        return int(np.logical_and.accumulate(is_passed[self.sample_order]).sum())

    def _sample(self, n_drawn: int, is_labelled: Array) -> Array:
        """A mask of the labelled texts among the first `n_drawn`, unless imports explain so long a run.

        Where a file labels nine texts in ten, the first ten or so have labels though nobody drew them.
        """
        drawn, rest = np.split(self.sample_order, [n_drawn])
        imported_share = (is_labelled & self.states["is_imported"])[rest].mean() if len(rest) else 0.0
        is_accident = imported_share**n_drawn > _ACCIDENT_PROBABILITY
        return self._mask(drawn[:0] if is_accident else drawn) & is_labelled

    def _mask(self, ids: Array) -> Array:
        mask = np.zeros(len(self.states), bool)
        mask[ids] = True
        return mask
