"""A capped sample of a dataset of any size, chosen by content so that the order of its rows plays no part.

One pass chooses the rows by their hashes, and a second fetches their texts.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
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
from termsift.data.provenance import Provenance
from termsift.data.tags import number_tags

# In a class under the first size, or with no more labels than the second, much of what there is to learn
# stands in one text only.
_SMALL_CLASS, _FEW_ROWS = 10, 500
# What a fit may hold, with each text costing its size in UTF-8 and a fixed sum for its row.
SAMPLE_BYTES = 40_000_000
_ROW_BYTES = 100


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

    def take(self, rows: Array) -> "Rows":
        return Rows(self.keys[rows], self.y[rows], self.counts[rows])

    def support(self, strict: bool = False) -> Array:
        """Each row's support, shape (n_rows,). A term is a candidate once that of its rows adds up to 1.

        That takes two rows or a repeated one. Unless `strict`, one is enough where labels are few.
        """
        y, support = self.y[self.is_labelled], np.full(len(self.y), 0.5)
        is_enough = (len(y) <= _FEW_ROWS) | (np.bincount(y)[y] < _SMALL_CLASS)
        halves = np.maximum(self.counts[self.is_labelled], 1) / 2
        support[self.is_labelled] = np.where(is_enough & (not strict), np.maximum(halves, 1), halves)
        return support

    def find(self, keys: Array, y: Array) -> Array:
        """The row of each pair of key and class, or -1."""
        rows = np.searchsorted(self.keys, keys)
        found = np.full(len(keys), -1)
        looking = np.arange(len(keys))
        while len(looking := looking[self.keys.take(rows[looking], mode="clip") == keys[looking]]):
            looking = looking[rows[looking] < len(self.keys)]
            matches = self.y[rows[looking]] == y[looking]
            found[looking[matches]] = rows[looking[matches]]
            looking = looking[~matches]
            rows[looking] += 1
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

    def take(self, is_kept: Array) -> "Sample":
        """The rows in this mask."""
        return replace(self, rows=self.rows.take(is_kept), texts=list(compress(self.texts, is_kept)))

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
    dataset, class_key = dataset.for_several_passes(), label_key if dataset.merges_labels else _exactly
    draw = dataset.total(partial(_draw, _cap(dataset), partial(_key_of, class_key)), "Reading")
    for count, lack in ((draw.n_unlabelled if warn_unlabelled else 0, "label"), (draw.n_blank, "text")):
        if count:
            progress.warn(f"Left out {counted(count, 'row')} with no {lack}.")
    combinations = None
    if dataset.has_tags:
        classes, class_of, combinations = number_tags(draw.labels, dataset.merges_labels)
    else:
        names = name_classes(draw.labels, dataset.merges_labels)
        classes, numbers = number_labels(list(names.values()))
        check_classes(classes, round(draw.n_texts))
        class_of = dict(zip(names, numbers.tolist(), strict=True))
    rows = draw.rows({draw.strata[label]: k for label, k in class_of.items()})
    (texts, provenance), n_rows = _fetch(dataset, rows), draw.labels.total()
    return Sample(
        classes, class_of, rows, texts, n_rows, draw.is_whole, combinations, draw.n_unlabelled, provenance
    )


def sample_texts(dataset: Dataset, most: int) -> Sample:
    """A sample of at most `most` distinct texts, whatever their labels, all in class 0."""
    dataset = dataset.for_several_passes()
    draw = dataset.total(partial(_draw, _cap(dataset), None), "Reading")
    if not (n_rows := draw.labels.total()):
        raise TermsiftError(
            f"There are no texts in {dataset.name}. Check the input, or name a column with `text=`."
        )
    if draw.n_blank:
        progress.warn(f"Left out {counted(draw.n_blank, 'row')} of {dataset.name} with no text.")
    rows = draw.rows({0: 0})
    is_whole = draw.is_whole and len(rows.y) <= most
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
    """What is left of a text after any trip through a spreadsheet.

    >>> text_key("'=好\\r\\n 用 ") == text_key("=好\\n用")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).split()).lstrip("' ")


def _cap(dataset: Dataset) -> float:
    return math.inf if dataset.is_in_memory else SAMPLE_BYTES


def _key_of(class_key: Callable[[Any], str], label: Any) -> str:
    return "\0".join(sorted(set(map(class_key, label)))) if isinstance(label, tuple) else class_key(label)


def _exactly(label: Any) -> str:
    """The label as text. Partitions may hold one whole number as 1 and as 1.0."""
    return label if isinstance(label, str) else str(int(label))


def _fetch(dataset: Dataset, rows: Rows) -> tuple[list[str], dict[int, Provenance]]:
    """The rows' texts, and by key any provenance that the dataset gives them."""
    texts, provenance = dict[int, str](), dict[int, Provenance]()
    for found, facts in dataset.map_parts(partial(_texts_with, rows.keys), "Reading texts"):
        texts |= found
        for key, fact in facts:
            provenance[key] = provenance.get(key, fact).merged(fact)
    try:
        return [texts[key] for key in rows.keys.tolist()], provenance
    except KeyError:
        raise TermsiftError(f"{dataset.name} changed while it was being read. Run this again.") from None


def _texts_with(keys: Array, batches: Iterable[Batch]) -> tuple[dict[int, str], set[tuple[int, Provenance]]]:
    """The texts whose key is among these sorted ones, and each provenance that such a key has."""
    found, facts = dict[int, str](), set[tuple[int, Provenance]]()
    for batch in batches:
        wanted = np.flatnonzero(keys.take(np.searchsorted(keys, batch.keys), mode="clip") == batch.keys)
        found.update(zip(batch.keys[wanted].tolist(), batch.texts_at(wanted), strict=True))
        if batch.provenance is not None:
            facts.update((int(batch.keys[at]), batch.provenance[at]) for at in wanted.tolist())
    return found, facts


def _draw(cap: float, class_key: Callable[[Any], str] | None, batches: Iterable[Batch]) -> "_Draw":
    """Labels with one `class_key` are one class. Without it labels are ignored."""
    draw = _Draw(cap)
    for batch in batches:
        draw += _Draw.of_batch(batch, class_key, cap)
    draw.trim()
    return draw


@dataclass
class _Draw:
    """What one pass learns of a dataset. The draws of its parts add up to that of the whole.

    Classes share the cap equally, and a class that needs less leaves the rest to others, so a rare class is
    kept whole. Each keeps the texts with the lowest keys. More data only ever lowers a class's share, so a
    text that is dropped on the way would not have been in the final sample.
    """

    cap: float
    labels: Counter[Any] = field(default_factory=Counter)  # usable rows by label, as written
    n_texts: float = 0  # the same rows in all, where a weight above 1 stands for that many
    n_unlabelled: int = 0
    n_blank: int = 0
    demand: Counter[int] = field(default_factory=Counter)  # the cost of all rows, by stratum
    # Arrays of key, stratum, weight and cost, for the rows that are still in.
    pending: list[tuple[Array, Array, Array, Array]] = field(default_factory=list)
    pending_cost: int = 0
    strata: dict[Any, int] = field(default_factory=dict)  # for each label, a number that stands for its class
    is_whole: bool = True

    @staticmethod
    def of_batch(batch: Batch, class_key: Callable[[Any], str] | None, cap: float) -> "_Draw":
        all_labels = batch.labels if class_key else [""] * len(batch)
        is_labelled = np.array([label is not None for label in all_labels], bool)
        used = np.flatnonzero(is_labelled & batch.has_text & (batch.row_weights > 0))
        labels, weights = [all_labels[at] for at in used.tolist()], batch.row_weights[used]
        counts = Counter(labels)
        known = {label: int(content_keys([class_key(label)])[0]) if class_key else 0 for label in counts}
        strata = np.array([known[label] for label in labels], np.uint64)
        costs = np.full(len(used), _ROW_BYTES)
        if cap < math.inf:
            costs += np.array(
                [len(text.encode("utf-8", "surrogatepass")) for text in batch.texts_at(used)], int
            )
        distinct, position = np.unique(strata, return_inverse=True)
        return _Draw(
            cap,
            counts,
            np.maximum(weights, 1).sum(),
            int((~is_labelled).sum()),
            int((is_labelled & ~batch.has_text).sum()),
            Counter(
                dict(zip(distinct.tolist(), np.bincount(position, costs).astype(int).tolist(), strict=True))
            ),
            [(batch.keys[used], strata, weights, costs)],
            costs.sum(),
            known,
        )

    def __add__(self, other: "_Draw") -> "_Draw":
        total = _Draw(
            self.cap,
            self.labels + other.labels,
            self.n_texts + other.n_texts,
            self.n_unlabelled + other.n_unlabelled,
            self.n_blank + other.n_blank,
            self.demand + other.demand,
            self.pending + other.pending,
            self.pending_cost + other.pending_cost,
            self.strata | other.strata,
            self.is_whole and other.is_whole,
        )
        # Sets of tags may be as many as the texts.
        if len(total.demand) > MAX_CLASSES and not isinstance(next(iter(total.labels)), tuple):
            raise too_many_classes()
        if total.pending_cost > 2 * self.cap:
            total.trim()
        return total

    def rows(self, class_of_stratum: dict[int, int]) -> Rows:
        self.trim()
        keys, strata, counts, _ = self.pending[0]
        return Rows.merge(
            keys, np.array([class_of_stratum[stratum] for stratum in strata.tolist()], int), counts
        )[0]

    def trim(self) -> None:
        """Merge repeats, and drop the rows that are past their class's share."""
        if not self.pending:
            return
        keys, strata, counts, costs = map(np.concatenate, zip(*self.pending, strict=True))
        rows, sources = Rows.merge(keys, strata, counts)
        order = np.argsort(rows.y, kind="stable")
        strata, costs = rows.y[order], costs[sources][order]
        spent = np.cumsum(costs) - costs
        kept = spent - spent[np.searchsorted(strata, strata)] < self._share()
        self.pending = [(rows.keys[order][kept], strata[kept], rows.counts[order][kept], costs[kept])]
        self.pending_cost = int(costs[kept].sum())
        self.is_whole &= bool(kept.all())

    def _share(self) -> float:
        """The most that one class may cost."""
        left = self.cap
        for n_served, demand in enumerate(sorted(self.demand.values())):
            if demand > (share := left / (len(self.demand) - n_served)):
                return share
            left -= demand
        return np.inf
