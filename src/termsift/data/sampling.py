"""A capped sample of a dataset of any size, chosen by content so that the order of its rows plays no part.

One pass chooses the rows by their hashes, and a second fetches their texts.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.unicode import unicode_form
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset, content_keys
from termsift.data.labels import (
    UNLABELLED,
    check_classes,
    label_key,
    name_classes,
    number_labels,
    too_many_classes,
)
from termsift.data.ordered import numbers_of, without_outliers
from termsift.data.provenance import Provenance
from termsift.data.tags import number_tags

# In a class under the first size, or with no more labels than the second, many useful terms occur in one
# text only.
_SMALL_CLASS, _FEW_ROWS = 10, 500
# What a fit may hold, with each text costing its size in UTF-8 and a fixed sum for its row.
SAMPLE_BYTES = 40_000_000
_ROW_BYTES = 100
_ANY_NUMBER = "number"


@dataclass(frozen=True)
class Rows:
    """One row for each distinct pair of text and class, sorted by key, with how often the pair occurs.

    So neither the order of the input, nor whether repeats are written out or weighted, changes a model.
    """

    keys: Array
    y: Array
    counts: Array

    @staticmethod
    def merge(keys: Array, y: Array, counts: Array) -> tuple["Rows", Array]:
        """The distinct rows, and for each the position of an input row that it stands for."""
        # Adding in order of size makes even the rounding of fractional weights independent of row order.
        order = np.lexsort((counts, y, keys))
        keys, y = keys[order], y[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (keys[1:] != keys[:-1]) | (y[1:] != y[:-1])
        totals = np.bincount(np.cumsum(is_first) - 1, counts[order])
        return Rows(keys[is_first], y[is_first], totals), order[is_first]

    @property
    def is_labelled(self) -> Array:
        return self.y != UNLABELLED

    @property
    def n_texts(self) -> Array:
        """How many texts each row stands for. A row with a weight under 1 is still one text."""
        return np.maximum(self.counts, 1)

    def take(self, rows: Array) -> "Rows":
        return Rows(self.keys[rows], self.y[rows], self.counts[rows])

    def support(self, strict: bool = False) -> Array:
        """What each row adds to the support of its terms, shape (n_rows,). A candidate term needs 1 in all.

        That takes two rows or a repeated one. Unless `strict`, one is enough where labels are few.
        """
        y = self.y[self.is_labelled]
        of_labelled = self.n_texts[self.is_labelled] / 2
        if not strict:
            has_few_labels = (len(y) <= _FEW_ROWS) | (np.bincount(y)[y] < _SMALL_CLASS)
            of_labelled = np.where(has_few_labels, np.maximum(of_labelled, 1), of_labelled)
        support = np.full(len(self.y), 0.5)
        support[self.is_labelled] = of_labelled
        return support

    def find(self, keys: Array, y: Array) -> Array:
        """The row of each pair of key and class, or -1."""
        found = np.full(len(keys), -1)
        rows = np.searchsorted(self.keys, keys)
        # A text has a row for each of its classes, so each search steps through the rows that have its key.
        searching = np.arange(len(keys))
        while len(searching):
            searching = searching[rows[searching] < len(self.keys)]
            searching = searching[self.keys[rows[searching]] == keys[searching]]
            is_match = self.y[rows[searching]] == y[searching]
            found[searching[is_match]] = rows[searching[is_match]]
            searching = searching[~is_match]
            rows[searching] += 1
        return found


@dataclass(frozen=True)
class Sample:
    """Distinct rows of a dataset, with their texts. A small dataset is its own sample."""

    classes: list[Label]  # sorted, with any "none of these" last; `rows.y` has positions among them
    class_of: Mapping[Any, int]  # the position of each label as the dataset spells it
    rows: Rows
    texts: list[str]  # beside the rows
    n_rows: int  # usable rows in the whole dataset
    is_whole: bool
    # For tags, (n_sets, n_classes): the distinct sets of them. `rows.y` and `class_of` then number those.
    combinations: Array | None = None
    n_unlabelled: int = 0  # rows of the whole dataset that were left out for want of a label
    provenance: Mapping[int, Provenance] = field(default_factory=dict)  # by key, where the dataset has it
    # For ordered labels, each row's number. Its class in `rows.y` only says whether that is above the mean.
    numbers: Array | None = None

    def take(self, is_kept: Array) -> "Sample":
        """The rows in this mask."""
        texts = list(compress(self.texts, is_kept))
        numbers = None if self.numbers is None else self.numbers[is_kept]
        return replace(self, rows=self.rows.take(is_kept), texts=texts, numbers=numbers)

    def with_last(self, k: int) -> "Sample":
        """The same sample, with class k moved to the end."""
        order = [*(at for at in range(len(self.classes)) if at != k), k]
        moved = np.argsort(order)
        return replace(
            self,
            classes=[self.classes[at] for at in order],
            class_of={label: int(moved[at]) for label, at in self.class_of.items()},
            rows=replace(self.rows, y=moved[self.rows.y]),
        )


def sample_labelled(dataset: Dataset, warn_unlabelled: bool) -> Sample:
    """A sample of the rows that have a text, a label and some weight. A rare class is kept whole."""
    dataset = dataset.for_several_passes()
    stratum_name = partial(_stratum_name, label_key if dataset.merges_labels else _exact_name)
    reservoir = dataset.total(partial(_fill_reservoir, _byte_budget(dataset), stratum_name), "Reading")
    _warn_of_left_out(reservoir, warn_unlabelled)

    combinations = None
    if dataset.has_tags:
        classes, class_of, combinations = number_tags(reservoir.labels, dataset.merges_labels)
    else:
        names = name_classes(reservoir.labels, dataset.merges_labels)
        classes, numbers = number_labels(list(names.values()))
        check_classes(classes, None if dataset.has_chosen_classes else round(reservoir.n_texts))
        class_of = dict(zip(names, numbers.tolist(), strict=True))

    rows = reservoir.rows({reservoir.strata[label]: k for label, k in class_of.items()})
    texts, provenance = _fetch(dataset, rows)
    return Sample(
        classes,
        class_of,
        rows,
        texts,
        n_rows=reservoir.labels.total(),
        is_whole=reservoir.is_whole,
        combinations=combinations,
        n_unlabelled=reservoir.n_unlabelled,
        provenance=provenance,
    )


def sample_ordered(dataset: Dataset, classes: Sequence[Label]) -> Sample:
    """A simple random sample of the rows with ordered labels. `classes` name the low side and the high."""
    dataset = dataset.for_several_passes()
    reservoir = dataset.total(partial(_fill_with_numbered, _byte_budget(dataset)), "Reading")
    _warn_of_left_out(reservoir, warn_unlabelled=True)
    if not reservoir.labels:
        check_classes([], 0)
    sampled_keys = reservoir.rows({reservoir.strata[_ANY_NUMBER]: 0}).keys
    parts = chain.from_iterable(dataset.map_parts(partial(_numbers_with, sampled_keys), "Reading labels"))
    keys, numbers, weights = map(np.concatenate, zip(*parts, strict=True))
    levels, level_of_row = np.unique(without_outliers(numbers), return_inverse=True)
    if len(levels) == 1:
        raise TermsiftError(
            f"Every label is {levels[0]:g}. Learning a score takes at least two different ones."
        )

    rows, _ = Rows.merge(keys, level_of_row, weights)
    numbers = levels[rows.y]
    is_high = numbers > np.average(numbers, weights=rows.counts)
    texts, provenance = _fetch(dataset, rows)
    return Sample(
        list(classes),
        {},
        replace(rows, y=is_high.astype(int)),
        texts,
        n_rows=reservoir.labels.total(),
        is_whole=reservoir.is_whole,
        provenance=provenance,
        numbers=numbers,
    )


def sample_texts(dataset: Dataset, most: int) -> Sample:
    """A sample of at most `most` distinct texts, whatever their labels, all in class 0."""
    dataset = dataset.for_several_passes()
    reservoir = dataset.total(partial(_fill_reservoir, _byte_budget(dataset), None), "Reading")
    if not (n_rows := reservoir.labels.total()):
        raise TermsiftError(
            f"There are no texts in {dataset.name}. Check the input, or name a column with `text=`."
        )
    if reservoir.n_blank:
        progress.warn(f"Left out {counted(reservoir.n_blank, 'row')} of {dataset.name} with no text.")
    rows = reservoir.rows({0: 0})
    is_whole = reservoir.is_whole and len(rows.y) <= most
    if not is_whole:
        rows = Rows(rows.keys[:most], rows.y[:most], rows.counts[:most])
        note_sample(rows.counts.sum(), n_rows, dataset)
    texts, provenance = _fetch(dataset, rows)
    return Sample([], {}, rows, texts, n_rows, is_whole, provenance=provenance)


def note_sample(n_used: float, n_texts: float, dataset: Dataset) -> None:
    progress.note(f"Using a sample of {n_used:,.0f} of the {n_texts:,.0f} texts in {dataset.name}.")


def classes_of(batch: Batch, class_of: Mapping[Any, int]) -> Array:
    """Each row's class, or `UNLABELLED` if it has no label, no text or no weight."""
    y = np.array([class_of.get(label, UNLABELLED) for label in batch.labels], int)
    return np.where(batch.has_text & (batch.row_weights > 0), y, UNLABELLED)


def text_key(text: str) -> str:
    """The text without the differences that saving it in a spreadsheet can make.

    >>> text_key("'=好\\r\\n 用 ") == text_key("=好\\n用")
    True
    """
    return " ".join(unicode_form("NFKC", text).split()).lstrip("' ")


def _warn_of_left_out(reservoir: "_Reservoir", warn_unlabelled: bool) -> None:
    if warn_unlabelled and reservoir.n_unlabelled:
        progress.warn(f"Left out {counted(reservoir.n_unlabelled, 'row')} with no label.")
    if reservoir.n_blank:
        progress.warn(f"Left out {counted(reservoir.n_blank, 'row')} with no text.")


def _byte_budget(dataset: Dataset) -> float:
    return math.inf if dataset.is_in_memory else SAMPLE_BYTES


def _stratum_name(class_key: Callable[[Any], str], label: Any) -> str:
    """A string that is equal for the labels of one class, or for equal sets of tags."""
    return "\0".join(sorted(set(map(class_key, label)))) if isinstance(label, tuple) else class_key(label)


def _exact_name(label: Any) -> str:
    """The label as text. Partitions may hold one whole number as 1 and as 1.0."""
    return label if isinstance(label, str) else str(int(label))


def _fetch(dataset: Dataset, rows: Rows) -> tuple[list[str], dict[int, Provenance]]:
    """The rows' texts, and by key any provenance that the dataset gives them."""
    texts, provenance = dict[int, str](), dict[int, Provenance]()
    for found, provenances in dataset.map_parts(partial(_texts_with, rows.keys), "Reading texts"):
        texts |= found
        for key, of_row in provenances:
            provenance[key] = provenance.get(key, of_row).merged(of_row)
    try:
        return [texts[key] for key in rows.keys.tolist()], provenance
    except KeyError:
        raise TermsiftError(f"{dataset.name} changed while it was being read. Run this again.") from None


def _texts_with(keys: Array, batches: Iterable[Batch]) -> tuple[dict[int, str], set[tuple[int, Provenance]]]:
    """The texts whose key is among these sorted ones, and each provenance that such a key has."""
    found, provenances = dict[int, str](), set[tuple[int, Provenance]]()
    for batch in batches:
        wanted = np.flatnonzero(_is_among(keys, batch))
        found.update(zip(batch.keys[wanted].tolist(), batch.texts_at(wanted), strict=True))
        if batch.provenance is not None:
            provenances.update((int(batch.keys[at]), batch.provenance[at]) for at in wanted.tolist())
    return found, provenances


def _numbers_with(keys: Array, batches: Iterable[Batch]) -> list[tuple[Array, Array, Array]]:
    """For each batch, the keys, numbers and weights of its usable rows whose key is among these."""
    found = []
    for batch in batches:
        numbers = numbers_of(batch)
        wanted = _is_among(keys, batch) & ~np.isnan(numbers) & (batch.row_weights > 0)
        found.append((batch.keys[wanted], numbers[wanted], batch.row_weights[wanted]))
    return found


def _is_among(sorted_keys: Array, batch: Batch) -> Array:
    return sorted_keys.take(np.searchsorted(sorted_keys, batch.keys), mode="clip") == batch.keys


def _fill_with_numbered(budget: float, batches: Iterable[Batch]) -> "_Reservoir":
    """The reservoir of the rows whose label is a number, which are all one stratum."""

    def as_one_class(batch: Batch) -> Batch:
        is_missing = np.isnan(numbers_of(batch)).tolist()
        return replace(batch, labels=[None if missing else _ANY_NUMBER for missing in is_missing])

    return _fill_reservoir(budget, str, map(as_one_class, batches))


def _fill_reservoir(
    budget: float, class_key: Callable[[Any], str] | None, batches: Iterable[Batch]
) -> "_Reservoir":
    """The reservoir of some batches. Labels with one `class_key` are one class; None ignores labels."""
    reservoir = _Reservoir(budget)
    for batch in batches:
        reservoir += _Reservoir.of_batch(batch, class_key, budget)
    reservoir.trim()
    return reservoir


@dataclass
class _Reservoir:
    """A stratified bottom-k sample, with counts of the rows that were read. Reservoirs of parts add up.

    The classes are the strata. They share the budget equally, and one that needs less leaves the rest to the
    others, so a rare class is kept whole. Each keeps the texts with the lowest keys. More data only ever
    lowers a class's share, so a text that is dropped on the way would not have been in the final sample.
    """

    budget: float
    labels: Counter[Any] = field(default_factory=Counter)  # usable rows by label, as written
    n_texts: float = 0  # the same rows in all, where a weight above 1 stands for that many
    n_unlabelled: int = 0
    n_blank: int = 0
    stratum_costs: Counter[int] = field(default_factory=Counter)  # the cost of all rows, by stratum
    # Arrays of key, stratum, weight and cost, for the rows that are still in.
    pending: list[tuple[Array, Array, Array, Array]] = field(default_factory=list)
    pending_cost: int = 0
    strata: dict[Any, int] = field(default_factory=dict)  # for each label, a number that stands for its class
    is_whole: bool = True

    @staticmethod
    def of_batch(batch: Batch, class_key: Callable[[Any], str] | None, budget: float) -> "_Reservoir":
        all_labels = batch.labels if class_key else [""] * len(batch)
        is_labelled = np.array([label is not None for label in all_labels], bool)
        usable = np.flatnonzero(is_labelled & batch.has_text & (batch.row_weights > 0))
        labels = [all_labels[at] for at in usable.tolist()]
        weights = batch.row_weights[usable]

        label_counts = Counter(labels)
        stratum_of = {
            label: int(content_keys([class_key(label)])[0]) if class_key else 0 for label in label_counts
        }
        strata = np.array([stratum_of[label] for label in labels], np.uint64)

        costs = np.full(len(usable), _ROW_BYTES)
        if budget < math.inf:
            sizes = [len(text.encode("utf-8", "surrogatepass")) for text in batch.texts_at(usable)]
            costs += np.array(sizes, int)
        distinct_strata, position = np.unique(strata, return_inverse=True)
        totals = np.bincount(position, costs).astype(int)

        return _Reservoir(
            budget,
            labels=label_counts,
            n_texts=np.maximum(weights, 1).sum(),
            n_unlabelled=int((~is_labelled).sum()),
            n_blank=int((is_labelled & ~batch.has_text).sum()),
            stratum_costs=Counter(dict(zip(distinct_strata.tolist(), totals.tolist(), strict=True))),
            pending=[(batch.keys[usable], strata, weights, costs)],
            pending_cost=costs.sum(),
            strata=stratum_of,
        )

    def __add__(self, other: "_Reservoir") -> "_Reservoir":
        total = _Reservoir(
            self.budget,
            self.labels + other.labels,
            self.n_texts + other.n_texts,
            self.n_unlabelled + other.n_unlabelled,
            self.n_blank + other.n_blank,
            self.stratum_costs + other.stratum_costs,
            self.pending + other.pending,
            self.pending_cost + other.pending_cost,
            self.strata | other.strata,
            self.is_whole and other.is_whole,
        )
        # Sets of tags may be as many as the texts.
        if len(total.stratum_costs) > MAX_CLASSES and not isinstance(next(iter(total.labels)), tuple):
            raise too_many_classes()
        if total.pending_cost > 2 * self.budget:
            total.trim()
        return total

    def rows(self, class_of_stratum: dict[int, int]) -> Rows:
        """The sampled rows, with classes in place of strata."""
        self.trim()
        keys, strata, counts, _ = self.pending[0]
        y = np.array([class_of_stratum[stratum] for stratum in strata.tolist()], int)
        return Rows.merge(keys, y, counts)[0]

    def trim(self) -> None:
        """Merge repeats, and drop the rows that are past their class's share."""
        if not self.pending:
            return
        keys, strata, counts, costs = map(np.concatenate, zip(*self.pending, strict=True))
        merged, sources = Rows.merge(keys, strata, counts)
        by_stratum = np.argsort(merged.y, kind="stable")
        rows, costs = merged.take(by_stratum), costs[sources][by_stratum]

        cost_before = np.cumsum(costs) - costs
        stratum_starts = np.searchsorted(rows.y, rows.y)
        is_kept = cost_before - cost_before[stratum_starts] < self._stratum_budget()

        kept = rows.take(is_kept)
        self.pending = [(kept.keys, kept.y, kept.counts, costs[is_kept])]
        self.pending_cost = int(costs[is_kept].sum())
        self.is_whole &= bool(is_kept.all())

    def _stratum_budget(self) -> float:
        """The most that one class may cost, by max-min fair sharing of the budget."""
        left = self.budget
        for n_served, cost in enumerate(sorted(self.stratum_costs.values())):
            equal_share = left / (len(self.stratum_costs) - n_served)
            if cost > equal_share:
                return equal_share
            left -= cost
        return np.inf
