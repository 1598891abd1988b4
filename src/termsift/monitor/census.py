"""Count every text by group, period, label and subject, a batch at a time.

Passes find the groups and the periods, the texts that repeat, and a sample to learn the subjects from. Then
one counts, and a last one can fetch the texts behind some counts. What is kept has a bound, however many rows.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.data.shortlist import Shortlist
from termsift.explore.grouping import MAX_CELLS, NO_GROUP, USUAL_DATES, Grouping, dates_of, group_rows
from termsift.explore.subjects import SubjectReader, membership_of, scored_in_steps
from termsift.explore.text_sample import TEXT_CHARACTERS, sample_texts
from termsift.model.answers import DECIMALS
from termsift.model.model import Model
from termsift.model.overlap import traces
from termsift.text.nouns import NounMatcher

WHOLE = 0  # the group of all texts
NO_NOUN = -1
# A group's texts lie in slots: those of the earlier file, those with no date, and then each period's.
EARLIER, UNDATED, FIRST_PERIOD = 0, 1, 2
# What is counted: every text, those of two kinds that fit poorly, the `traces` of training, each of the most
# repeated texts, each label, and then each label with each noun.
TEXTS, DOUBTFUL, UNFAMILIAR, TRAINED_ON, FIRST_REPEATED, FIRST_LABEL = 0, 1, 2, 3, 4, 24

_MOST_PERIODS = 2_000
_FAR_DAYS = {"day": 14, "week": 28, "month": 62, "quarter": 184, "year": 732}
# A period with under this share of the usual one's texts has barely begun.
_BEGUN = 0.25
_FETCHED_TEXTS = 200
# Copies are counted by their hash in this many places. Texts that meet in one only weigh less in tests.
_COUNTERS = 2**22
# A text's weight is shared among its copies in whole parts, so that the order of the rows changes no sum.
_PARTS = 720_720
_TERM_TEXTS = 50_000
# A text fits poorly if it is like the worst tenth of training's held-out texts. Without such a record: if it
# is barely likelier than not, or holds no term.
_WORST = 0.1
_UNRECORDED_LIMITS = {"confidence": 0.6, "term_rate": 0.0}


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
    def by_column(self) -> list[Array]:
        """The numbers of each column's groups."""
        sizes = [len(grouping.names) for grouping in self.groupings]
        return np.split(np.arange(len(self.groups)), np.cumsum([1, *sizes]))[1:-1]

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

    @property
    def new(self) -> Array:
        """The mask of all slots but the earlier file's."""
        return np.arange(self.n_slots) != EARLIER

    def sets(self, groups: Sequence[int] | Array, slots: Array) -> Matrix:
        """A CSR matrix, sets of texts by their cells. Each is a group in a row of the mask `slots`."""
        rows, own = np.broadcast_to(slots, (len(groups), self.n_slots)).nonzero()
        places = rows, np.array(groups, int)[rows] * self.n_slots + own
        return sparse.csr_matrix((np.ones(len(rows), int), places), (len(groups), self.n_cells))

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


class Limit(NamedTuple):
    """A value at or under which a text fits poorly, and the share of training's texts that did."""

    value: float
    in_training: float | None


def limits_of(model: Model) -> list[Limit]:
    """The limits of `DOUBTFUL` and of `UNFAMILIAR`."""
    limits = []
    for measure, otherwise in _UNRECORDED_LIMITS.items():
        if len(quantiles := model.training.quantiles.get(measure, ())) < 2:
            limits.append(Limit(otherwise, None))
        else:
            levels = np.linspace(0, 1, len(quantiles)).round(DECIMALS)
            value = quantiles[np.searchsorted(levels, _WORST)]
            limits.append(Limit(value, float(levels[np.searchsorted(quantiles, value, "right") - 1])))
    return limits


@dataclass(frozen=True)
class SourceText:
    """A text behind a finding, with its date as it was written and the row that it is in."""

    text: str
    date: str | None
    where: str


@dataclass(frozen=True)
class _Features:
    """Tells what is counted of each text."""

    model: Model
    matcher: NounMatcher
    repeated: Array  # the counters of the most repeated texts

    def __len__(self) -> int:
        return FIRST_LABEL + len(self.model.labels_) * (1 + len(self.matcher.nouns))

    def of(self, batch: Batch, rows: Array) -> Matrix:
        """A CSR matrix of these rows by the features."""
        model, texts, keys = self.model, batch.texts_at(rows), batch.keys[rows]
        parts = [
            (scored.predicted, np.column_stack([scored.confidence, scored.term_rates]).round(DECIMALS))
            for scored in scored_in_steps(model, texts)
        ]
        predicted, measures = map(np.concatenate, zip(*parts, strict=True))
        marks = np.zeros((len(rows), FIRST_LABEL), int)
        marks[:, TEXTS] = 1
        marks[:, [DOUBTFUL, UNFAMILIAR]] = measures <= [limit.value for limit in limits_of(model)]
        marks[:, TRAINED_ON] = traces(model.training.sketch or [0], keys)
        marks[:, FIRST_REPEATED:] = _counters(keys)[:, None] == self.repeated

        labels, n_nouns = membership_of(model, predicted), len(self.matcher.nouns)
        having, label = labels.nonzero()
        pair, noun = self.matcher.find(texts, model.n_jobs)[having].nonzero()
        places = having[pair], label[pair].astype(int) * n_nouns + noun
        subjects = sparse.csr_matrix(
            (np.ones(len(pair), int), places), (len(rows), labels.shape[1] * n_nouns)
        )
        return sparse.hstack([sparse.csr_matrix(marks), labels, subjects], "csr", int)


@dataclass(frozen=True)
class Census:
    """The counts of the new texts and of any earlier ones. The matrices are CSR, with a row for each cell."""

    rows: Matrix  # by features
    once: Matrix  # the same, where all the copies of a text add up to one
    terms: Matrix  # by the model's terms, likewise, and in a large file for a sample of the texts
    usual_copies: float  # how often the median text stands
    reader: SubjectReader
    features: _Features
    sources: list[tuple[Dataset, CountingGrid]]

    @property
    def model(self) -> Model:
        return self.reader.model

    @property
    def grid(self) -> CountingGrid:
        return self.sources[0][1]

    @cached_property
    def texts(self) -> Array:
        """The rows in each cell, shape (n_groups, n_slots)."""
        return self.column(self.rows, TEXTS)

    @cached_property
    def timeline(self) -> Array:
        """The slots that are compared, in order: any earlier texts, and then the periods or else the new texts.

        Periods that lie far before or after nearly all the texts hold stray dates, and are left out.
        """
        slots, calendar = np.array([UNDATED]), self.grid.calendar
        if calendar:
            first, last = np.array(
                [[day.toordinal() for day in calendar.days[name]] for name in calendar.names]
            ).T
            stretches = np.append(0, first[1:] - last[:-1] > _FAR_DAYS[str(calendar.period)]).cumsum()
            sizes = self.texts[WHOLE, FIRST_PERIOD:]
            low, high = np.quantile(stretches, USUAL_DATES, weights=sizes, method="inverted_cdf")
            slots = np.flatnonzero((low <= stretches) & (stretches <= high)) + FIRST_PERIOD
        return np.append(EARLIER, slots) if self.texts[WHOLE, EARLIER] else slots

    @cached_property
    def latest(self) -> int:
        """The last slot of the timeline, passing over a period that has barely begun."""
        slots = self.timeline[self.timeline != EARLIER]
        sizes = self.texts[WHOLE, slots]
        return int(slots[sizes >= _BEGUN * np.median(sizes)][-1])

    def column(self, counts: Matrix, feature: int) -> Array:
        """One feature of `rows` or `once`, shape (n_groups, n_slots)."""
        return counts[:, feature].toarray().reshape(-1, self.grid.n_slots)

    def feature(self, label: int, noun: int = NO_NOUN) -> int:
        first_subject = FIRST_LABEL + len(self.model.labels_)
        return (
            FIRST_LABEL + label if noun == NO_NOUN else first_subject + label * len(self.reader.nouns) + noun
        )

    def fetch(self, wanted: Sequence[tuple[Matrix, int]]) -> list[list[SourceText]]:
        """Some different texts, clear ones first, for each pair of a row of `CountingGrid.sets` and a feature."""
        if not wanted:
            return []
        sets, columns = zip(*wanted, strict=True)
        fetch = partial(_fetch, self.features, sparse.vstack(sets).T.tocsr(), list(columns))
        parts = (dataset.total(partial(fetch, grid), "Finding quotes") for dataset, grid in self.sources)
        found = sum(parts, Shortlist[SourceText](_FETCHED_TEXTS)).groups()
        return [found.get(at, []) for at in range(len(wanted))]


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
    sources = [(dataset, grid), *([(against, grid.for_earlier(against))] if against is not None else [])]
    copies = sum(_copies_in(source) for source, _ in sources)
    reader = SubjectReader(model, sample_texts(dataset, partial(_predicted, model), len(model.labels_)))

    used = copies.indices[np.argsort(-copies.data, kind="stable")]
    features = _Features(
        model, reader.matcher, np.append(used, [-1] * FIRST_LABEL)[: FIRST_LABEL - FIRST_REPEATED]
    )
    count = partial(_count, features, copies)
    counts = [source.total(partial(count, own), "Counting") for source, own in sources]
    if counts[0].n_blank:
        progress.warn(f"Left out {counted(counts[0].n_blank, 'row')} of {dataset.name} with no text.")
    rows, once, terms, _ = vars(sum(counts[1:], counts[0])).values()
    return Census(
        rows, once / _PARTS, terms / _PARTS, float(np.median(copies.data)), reader, features, sources
    )


def _counters(keys: Array) -> Array:
    return (keys % np.uint64(_COUNTERS)).astype(int)


def _copies_in(dataset: Dataset) -> Matrix:
    """How many rows fall on each counter, as the one row of a CSR matrix."""
    copies = dataset.total(_count_copies, "Finding copies")
    if not copies.nnz:
        raise TermsiftError(
            f"There are no texts in {dataset.name}. Check the input, or name a column with `text=`."
        )
    return copies


def _count_copies(batches: Iterable[Batch]) -> Matrix:
    copies = np.zeros(_COUNTERS, np.int32)
    for batch in batches:
        np.add.at(copies, _counters(batch.keys[batch.has_text]), 1)
    return sparse.csr_matrix(copies)


def _predicted(model: Model, batch: Batch) -> tuple[Array, Array]:
    """Pairs of a row and a position in `Model.labels_` that the model gives it."""
    predicted = [scored.predicted for scored in scored_in_steps(model, batch.texts)]
    return membership_of(model, np.concatenate(predicted)).nonzero()


@dataclass(frozen=True)
class _CellCounts:
    """The counts of some rows, which add up: see `Census`."""

    rows: Matrix
    once: Matrix
    terms: Matrix
    n_blank: int

    def __add__(self, other: "_CellCounts") -> "_CellCounts":
        return _CellCounts(*map(operator.add, vars(self).values(), vars(other).values()))


def _count(features: _Features, copies: Matrix, grid: CountingGrid, batches: Iterable[Batch]) -> _CellCounts:
    model, widths = features.model, (len(features), len(features), len(features.model.terms_))
    rows, once, terms = (sparse.csr_matrix((grid.n_cells, width), dtype=int) for width in widths)
    total, on_counter = _CellCounts(rows, once, terms, 0), copies.toarray()[0]
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        counters, cells, own = _counters(batch.keys[used]), grid.cells(batch, used), features.of(batch, used)
        shared = sparse.diags(_PARTS // on_counter[counters], dtype=int) @ cells
        sampled = np.flatnonzero(counters < _COUNTERS * _TERM_TEXTS / copies.sum())
        holds = model.matcher.count(batch.texts_at(used[sampled]), model.n_jobs)[0] > 0
        counts = (
            left.T.tocsr() @ right for left, right in ((cells, own), (shared, own), (shared[sampled], holds))
        )
        total += _CellCounts(next(counts), next(counts), next(counts), len(batch) - len(used))
    return total


def _fetch(
    features: _Features, wanted: Matrix, columns: list[int], grid: CountingGrid, batches: Iterable[Batch]
) -> Shortlist[SourceText]:
    """`wanted` is cells by counts, and `columns` has the feature of each count."""
    found = Shortlist[SourceText](_FETCHED_TEXTS)
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        inside = grid.cells(batch, used) @ wanted
        near = np.flatnonzero(inside.getnnz(axis=1))
        own = features.of(batch, used[near])
        at, owners = inside[near].multiply(own[:, columns]).nonzero()
        rows, faults = used[near[at]], own[:, [DOUBTFUL, UNFAMILIAR]].getnnz(axis=1)[at]
        found.offer(owners, faults, batch.keys[rows], partial(_source_text, grid, batch, rows))
    return found


def _source_text(grid: CountingGrid, batch: Batch, rows: Array, at: int) -> SourceText:
    text, date = batch.texts[row := int(rows[at])], None
    if grid.calendar and grid.slot != EARLIER:
        date = dates_of([batch.cells[grid.calendar.column][row]])[0] or None
    return SourceText(
        text[:TEXT_CHARACTERS] + "…" * (len(text) > TEXT_CHARACTERS), date, str(batch.place(row))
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
