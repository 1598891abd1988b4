"""Count every text by group, period, label and subject, a batch at a time.

One pass finds the groups and the periods, and a second a sample to learn the subjects from. A third counts,
and a fourth can fetch the texts behind some counts. Nothing that is kept grows with the number of rows.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.data.shortlist import Shortlist
from termsift.explore.grouping import MAX_CELLS, NO_GROUP, Grouping, group_rows
from termsift.explore.subjects import SubjectReader, find_mentions, membership_of, scored_in_steps
from termsift.explore.text_sample import TEXT_CHARACTERS, sample_texts
from termsift.model.model import Model
from termsift.monitor.drift import poorly_fitted
from termsift.text.nouns import NounMatcher

WHOLE = 0  # the group of all texts
NO_NOUN = -1
# A group's texts lie in slots: those of the earlier file, those with no date, and then each period's.
EARLIER, UNDATED, FIRST_PERIOD = 0, 1, 2

_MOST_PERIODS = 2_000
_FETCHED_TEXTS = 40


@dataclass(frozen=True)
class CountingGrid:
    """Where a row is counted: in the whole and in a group for each column, each time in one slot."""

    groupings: list[Grouping]
    calendar: Grouping | None
    columns: dict[str, str]  # of the groupings that this dataset has, as it spells them
    slot: int = UNDATED  # of all rows, where they have no dates

    @cached_property
    def groups(self) -> list[tuple[str, str]]:
        """Each group's column and value, from `WHOLE` on."""
        return [("", ""), *((one.column, name) for one in self.groupings for name in one.names)]

    @property
    def periods(self) -> list[str]:
        return self.calendar.names if self.calendar else []

    @property
    def n_slots(self) -> int:
        return FIRST_PERIOD + len(self.periods)

    @property
    def n_cells(self) -> int:
        """A cell is one slot of one group, and is numbered `group * n_slots + slot`."""
        return len(self.groups) * self.n_slots

    def sides(self, onset: int) -> tuple[Array, Array]:
        """Masks of the slots from `onset` on, and of those before. Undated texts are never before."""
        slots = np.arange(self.n_slots)
        return slots >= onset, (slots < onset) & (slots != UNDATED)

    def for_earlier(self, dataset: Dataset) -> "CountingGrid":
        """The grid that counts earlier texts in the same groups."""
        spelt, columns = {column.casefold(): column for column in dataset.columns}, {}
        for column in self.columns:
            if column.casefold() in spelt:
                columns[column] = spelt[column.casefold()]
            else:
                progress.warn(f"{dataset.name} has no column {column!r}, so it is compared only as a whole.")
        return replace(self, columns=columns, slot=EARLIER)

    def cells(self, batch: Batch, used: Array) -> Matrix:
        """A CSR matrix of these rows by the cells that they are in."""
        slots = np.full(len(used), self.slot)
        if self.calendar and self.slot != EARLIER:
            periods = self.calendar.number(batch.cells[self.calendar.column])[used]
            slots = np.where(periods == NO_GROUP, UNDATED, periods + FIRST_PERIOD)
        groups, first = [np.full(len(used), WHOLE)], WHOLE + 1
        for grouping in self.groupings:
            if grouping.column in self.columns:
                numbers = grouping.number(batch.cells[self.columns[grouping.column]])[used]
                groups.append(np.where(numbers == NO_GROUP, NO_GROUP, numbers + first))
            first += len(grouping.names)
        table = np.column_stack(groups)
        known = np.nonzero(table != NO_GROUP)
        places = known[0], table[known] * self.n_slots + slots[known[0]]
        return sparse.csr_matrix((np.ones(len(known[0]), int), places), (len(used), self.n_cells))


@dataclass(frozen=True)
class Census:
    """Texts by cell and feature. The features are the labels, and then each label with each noun."""

    hits: Matrix  # CSR, cells by features
    texts: Array  # (n_groups, n_slots)
    n_poor: Array  # the sum of `poorly_fitted` over the new texts
    reader: SubjectReader
    sources: list[tuple[Dataset, CountingGrid]]  # the new texts, and any earlier ones

    @property
    def grid(self) -> CountingGrid:
        return self.sources[0][1]

    @property
    def n_labels(self) -> int:
        return len(self.reader.model.labels_)

    @property
    def n_nouns(self) -> int:
        return len(self.reader.nouns)

    def feature(self, label: int, noun: int) -> int:
        return label if noun == NO_NOUN else self.n_labels + label * self.n_nouns + noun

    def series(self, group: int, label: int, noun: int = NO_NOUN) -> Array:
        """The hits in each slot."""
        (keys, rows), series = self.by_slot, np.zeros(self.grid.n_slots, int)
        at = np.searchsorted(keys, key := group * self.hits.shape[1] + self.feature(label, noun))
        if at < len(keys) and keys[at] == key:
            own = slice(*rows.indptr[at : at + 2])
            series[rows.indices[own]] = rows.data[own]
        return series

    @cached_property
    def by_slot(self) -> tuple[Array, Matrix]:
        """Each `group * n_features + feature` that has hits, in order, and a CSR matrix of those by slots."""
        cells, n_slots = self.hits.tocoo(), self.grid.n_slots
        groups, slots = np.divmod(cells.row.astype(np.int64), n_slots)
        keys, rows = np.unique(groups * cells.shape[1] + cells.col, return_inverse=True)
        return keys, sparse.csr_matrix((cells.data, (rows, slots)), (len(keys), n_slots))

    def fetch(self, wanted: Sequence[tuple[int, Array, int, int]]) -> dict[int, list[str]]:
        """A few of the texts behind each count: one of a group, a mask of slots, a label and a noun."""
        cells = sparse.lil_matrix((len(wanted), self.grid.n_cells), dtype=int)
        for at, (group, slots, _, _) in enumerate(wanted):
            cells[at, group * self.grid.n_slots + np.flatnonzero(slots)] = 1
        features = [self.feature(label, noun) for _, _, label, noun in wanted]
        fetch = partial(_fetch, self.reader.model, self.reader.matcher, cells.T.tocsr(), features)
        found = Shortlist[str](_FETCHED_TEXTS)
        for dataset, grid in self.sources:
            if any(grid.slot != EARLIER or slots[EARLIER] for _, slots, _, _ in wanted):
                found += dataset.total(partial(fetch, grid), "Finding quotes")
        return found.groups()


def take_census(
    model: Model,
    dataset: Dataset,
    by: Sequence[str],
    date: str | None,
    against: Dataset | None,
    period: str | None,
    day_first: bool | None,
) -> Census:
    """The census of both datasets. `against` is split by those of the columns `by` that it has."""
    groupings = group_rows(dataset, by, date, period, day_first)
    calendar = groupings.pop() if groupings and groupings[-1].period else None
    grid = CountingGrid(groupings, calendar, {grouping.column: grouping.column for grouping in groupings})
    _check_grid(grid, len(model.labels_))
    sample = sample_texts(dataset, partial(_predicted, model), len(model.labels_))
    _check_texts(dataset, len(sample.texts))
    reader = SubjectReader(model, sample)

    sources = [(dataset, grid)]
    tally = new = dataset.total(partial(_count, model, reader.matcher, grid), "Counting")
    if new.n_blank:
        progress.warn(f"Left out {counted(new.n_blank, 'row')} of {dataset.name} with no text.")
    if against is not None:
        sources.append((against, grid.for_earlier(against)))
        earlier = against.total(
            partial(_count, model, reader.matcher, sources[1][1]), "Counting earlier texts"
        )
        _check_texts(against, earlier.texts.sum())
        tally = new + earlier
    return Census(tally.hits, tally.texts.reshape(-1, grid.n_slots), new.n_poor, reader, sources)


def _predicted(model: Model, batch: Batch) -> tuple[Array, Array]:
    """Pairs of a row and a position in `Model.labels_` that the model gives it."""
    predicted = [scored.predicted for scored in scored_in_steps(model, batch.texts)]
    return membership_of(model, np.concatenate(predicted)).nonzero()


@dataclass(frozen=True)
class _CellCounts:
    """The counts of some rows, which add up: see `Census`."""

    hits: Matrix
    texts: Array  # (n_cells,)
    n_poor: Array
    n_blank: int

    def __add__(self, other: "_CellCounts") -> "_CellCounts":
        return _CellCounts(*map(operator.add, vars(self).values(), vars(other).values()))


def _count(model: Model, matcher: NounMatcher, grid: CountingGrid, batches: Iterable[Batch]) -> _CellCounts:
    shape = grid.n_cells, len(model.labels_) * (1 + len(matcher.nouns))
    total = _CellCounts(sparse.csr_matrix(shape, dtype=int), np.zeros(grid.n_cells, int), np.zeros(2, int), 0)
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        cells, (features, is_poor) = grid.cells(batch, used), _features(model, matcher, batch.texts_at(used))
        total += _CellCounts(
            cells.T.tocsr() @ features, cells.getnnz(axis=0), is_poor.sum(axis=0), len(batch) - len(used)
        )
    return total


def _fetch(
    model: Model,
    matcher: NounMatcher,
    wanted: Matrix,
    columns: list[int],
    grid: CountingGrid,
    batches: Iterable[Batch],
) -> Shortlist[str]:
    """Texts for each count, clear ones first. `wanted` is cells by counts; `columns` has their features."""
    found = Shortlist[str](_FETCHED_TEXTS)
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        inside = grid.cells(batch, used) @ wanted
        near = np.flatnonzero(inside.getnnz(axis=1))
        features, is_poor = _features(model, matcher, batch.texts_at(used[near]))
        at, owners = inside[near].multiply(features[:, columns]).nonzero()
        rows = used[near[at]]
        texts = [batch.texts[row][:TEXT_CHARACTERS] for row in rows.tolist()]
        found.offer(owners, is_poor[at].sum(axis=1), batch.keys[rows], texts.__getitem__)
    return found


def _features(model: Model, matcher: NounMatcher, texts: list[str]) -> tuple[Matrix, Array]:
    """A CSR matrix of the texts by the features of `Census`, and `poorly_fitted`."""
    parts = [(scored.predicted, poorly_fitted(model, scored)) for scored in scored_in_steps(model, texts)]
    predicted, is_poor = map(np.concatenate, zip(*parts, strict=True))
    membership = membership_of(model, predicted)
    mentions = find_mentions(model, matcher, texts, membership)
    by_text = mentions.by_text(len(texts), len(model.labels_), len(matcher.nouns))
    return sparse.hstack([membership, by_text], "csr"), is_poor


def _check_texts(dataset: Dataset, n_texts: int) -> None:
    if not n_texts:
        raise TermsiftError(
            f"There are no texts in {dataset.name}. Check the input, or name a column with `text=`."
        )


def _check_grid(grid: CountingGrid, n_labels: int) -> None:
    if len(grid.periods) > _MOST_PERIODS:
        raise TermsiftError(f"The dates fall in over {_MOST_PERIODS:,} periods. Choose a longer `period=`.")
    if max(grid.n_cells, (len(grid.groups) + grid.n_slots) * n_labels) > MAX_CELLS:
        sizes = f"{counted(len(grid.groups) - 1, 'group')} and {counted(len(grid.periods), 'period')}"
        raise TermsiftError(
            f"{sizes} take over {MAX_CELLS:,} counts. "
            "Choose a column with fewer values for `by=`, or a longer `period=`."
        )
