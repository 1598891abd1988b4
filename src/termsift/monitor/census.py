"""Count every text by group, period, label and subject, a batch at a time.

One pass finds the groups, the periods and a sample to learn the subjects from. A second counts, and a third
can fetch the texts behind some counts. Nothing that is kept grows with the number of rows.
"""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import label_key
from termsift.data.shortlist import Shortlist
from termsift.explore.breakdown import MAX_CELLS, check_size, shown_values, splitting_columns, values_of
from termsift.explore.periods import Calendar, Readings, read_dates
from termsift.explore.subjects import (
    SAMPLE_TEXTS,
    TEXT_CHARACTERS,
    Row,
    SubjectReader,
    find_mentions,
    membership_of,
    offer_rows,
    scored_in_steps,
)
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
class Grid:
    """Where a row is counted: in the whole and in a group for each column, each time in one slot."""

    groups: list[tuple[str, str]]  # each one's column and value, from `WHOLE` on
    positions: dict[str, dict[str, int]]  # for each column, the group of each value's `label_key`
    date: str | None
    calendar: Calendar | None
    slot: int = UNDATED  # of all rows, where they have no dates

    @staticmethod
    def of(values: dict[str, Counter[str]], date: str | None, calendar: Calendar | None) -> "Grid":
        """`values` has those of each column."""
        place, positions = {("", ""): WHOLE}, {}
        for column, own in values.items():
            shown = shown_values(column, own).items()
            positions[column] = {
                label_key(value): place.setdefault((column, name), len(place)) for value, name in shown
            }
        return Grid(list(place), positions, date, calendar)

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

    def for_earlier(self, dataset: Dataset) -> "Grid":
        spelt, positions = {column.casefold(): column for column in dataset.columns}, {}
        for column, groups in self.positions.items():
            if column.casefold() in spelt:
                positions[spelt[column.casefold()]] = groups
            else:
                progress.warn(f"{dataset.name} has no column {column!r}, so it is compared only as a whole.")
        return replace(self, positions=positions, date=None, slot=EARLIER)

    def cells(self, batch: Batch, used: Array) -> Matrix:
        """A CSR matrix of these rows by the cells that they are in."""
        slots = np.full(len(used), self.slot)
        if self.date and self.calendar:
            slots = np.array(self.calendar.number(_cells(batch, self.date, used)), int) + FIRST_PERIOD
        groups = np.full((len(used), 1 + len(self.positions)), WHOLE)
        for at, (column, position) in enumerate(self.positions.items(), 1):
            values = values_of(_cells(batch, column, used))
            group_of = {value: position.get(label_key(value), -1) for value in set(values)}
            groups[:, at] = [group_of[value] for value in values]
        known = np.nonzero(groups >= 0)
        places = known[0], groups[known] * self.n_slots + slots[known[0]]
        return sparse.csr_matrix((np.ones(len(known[0]), int), places), (len(used), self.n_cells))


@dataclass(frozen=True)
class Census:
    """Texts by cell and feature. The features are the labels, and then each label with each noun."""

    hits: Matrix  # CSR, cells by features
    texts: Array  # (n_groups, n_slots)
    n_poor: Array  # the sum of `poorly_fitted` over the new texts
    reader: SubjectReader
    sources: list[tuple[Dataset, Grid]]  # the new texts, and any earlier ones

    @property
    def grid(self) -> Grid:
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
    """`against` is split by those of the columns `by` that it has. See `Calendar.of` for the last two."""
    columns, date = splitting_columns(dataset, by), date and dataset.column(date)
    survey = dataset.total(partial(_survey, model, columns, date), "Reading")
    _check_texts(dataset, survey.n_texts)
    if survey.n_blank:
        progress.warn(f"Left out {counted(survey.n_blank, 'row')} of {dataset.name} with no text.")
    grid = Grid.of(survey.values, date, Calendar.of(date, survey.dates, period, day_first) if date else None)
    _check_grid(grid, len(model.labels_))
    sample = {k: [row.text for row in rows] for k, rows in survey.sample.groups().items()}
    reader = SubjectReader(model, sample)

    sources = [(dataset, grid)]
    tally = new = dataset.total(partial(_count, model, reader.matcher, grid), "Counting")
    if against is not None:
        sources.append((against, grid.for_earlier(against)))
        earlier = against.total(
            partial(_count, model, reader.matcher, sources[1][1]), "Counting earlier texts"
        )
        _check_texts(against, earlier.texts.sum())
        tally = new + earlier
    return Census(tally.hits, tally.texts.reshape(-1, grid.n_slots), new.n_poor, reader, sources)


@dataclass(frozen=True)
class _Survey:
    """What the first pass finds. Those of a dataset's parts add up to that of the whole."""

    n_texts: int
    n_blank: int
    dates: Counter[Readings]
    sample: Shortlist[Row]
    values: dict[str, Counter[str]]

    def __add__(self, other: "_Survey") -> "_Survey":
        values = {column: own + other.values[column] for column, own in self.values.items()}
        for column, own in values.items():
            check_size(column, len(own))
        sizes = self.n_texts + other.n_texts, self.n_blank + other.n_blank
        return _Survey(*sizes, self.dates + other.dates, self.sample + other.sample, values)


def _survey(model: Model, columns: list[str], date: str | None, batches: Iterable[Batch]) -> _Survey:
    n_texts, n_rows, dates = 0, 0, Counter[Readings]()
    sample = Shortlist[Row](SAMPLE_TEXTS // len(model.labels_) + 1)
    values = {column: Counter[str]() for column in columns}
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        n_texts, n_rows = n_texts + len(used), n_rows + len(batch)
        for column in columns:
            values[column].update(values_of(_cells(batch, column, used)))
            check_size(column, len(values[column]))
        if date:
            dates.update(read_dates(_cells(batch, date, used)))
        predicted = [scored.predicted for scored in scored_in_steps(model, batch.texts_at(used))]
        rows, labels = membership_of(model, np.concatenate(predicted)).nonzero()
        offer_rows(sample, batch, used[rows], labels)
    return _Survey(n_texts, n_rows - n_texts, dates, sample, values)


@dataclass(frozen=True)
class _Tally:
    """What the second pass counts: see `Census`."""

    hits: Matrix
    texts: Array  # (n_cells,)
    n_poor: Array

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(*map(operator.add, vars(self).values(), vars(other).values()))


def _count(model: Model, matcher: NounMatcher, grid: Grid, batches: Iterable[Batch]) -> _Tally:
    shape = grid.n_cells, len(model.labels_) * (1 + len(matcher.nouns))
    total = _Tally(sparse.csr_matrix(shape, dtype=int), np.zeros(grid.n_cells, int), np.zeros(2, int))
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        cells, (features, is_poor) = grid.cells(batch, used), _features(model, matcher, batch.texts_at(used))
        total += _Tally(cells.T.tocsr() @ features, cells.getnnz(axis=0), is_poor.sum(axis=0))
    return total


def _fetch(
    model: Model,
    matcher: NounMatcher,
    wanted: Matrix,
    columns: list[int],
    grid: Grid,
    batches: Iterable[Batch],
) -> Shortlist[str]:
    """`wanted` is cells by counts, and `columns` has the feature of each count. Clear texts come first."""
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


def _cells(batch: Batch, column: str, used: Array) -> list[Any]:
    cells = batch.cells[column]
    return cells if len(used) == len(cells) else [cells[at] for at in used.tolist()]


def _check_texts(dataset: Dataset, n_texts: int) -> None:
    if not n_texts:
        raise TermsiftError(
            f"There are no texts in {dataset.name}. Check the input, or name a column with `text=`."
        )


def _check_grid(grid: Grid, n_labels: int) -> None:
    if len(grid.periods) > _MOST_PERIODS:
        raise TermsiftError(f"The dates fall in over {_MOST_PERIODS:,} periods. Choose a longer `period=`.")
    if max(grid.n_cells, (len(grid.groups) + grid.n_slots) * n_labels) > MAX_CELLS:
        sizes = f"{counted(len(grid.groups) - 1, 'group')} and {counted(len(grid.periods), 'period')}"
        raise TermsiftError(
            f"{sizes} take over {MAX_CELLS:,} counts. "
            "Choose a column with fewer values for `by=`, or a longer `period=`."
        )
