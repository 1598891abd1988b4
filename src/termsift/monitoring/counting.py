"""Count every text by group, period, predicted label and subject, in memory that does not grow with the rows.

A subject is a noun that the texts talk about. Texts are counted in the cells of a `CountingGrid`: a cell is
one group in one time slot. The group `WHOLE` is all the texts, and the slot `EARLIER` is an earlier file.

The first pass finds repeated texts, the second draws a sample to learn the subjects from, and the third
counts. A later pass can fetch the texts behind some of the counts.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.data.shortlist import Shortlist
from termsift.explore.grouping import USUAL_DATE_QUANTILES, dates_of
from termsift.explore.subjects import SubjectReader, membership_of, scored_in_steps
from termsift.explore.text_sample import TEXT_CHARACTERS, sample_texts
from termsift.model.answers import DECIMALS
from termsift.model.model import Model
from termsift.model.overlap import traces
from termsift.monitoring.grid import EARLIER, FIRST_PERIOD, UNDATED, WHOLE, CountingGrid
from termsift.text.words.nouns import NounMatcher

NO_NOUN = -1
_N_REPEATED = 20

# The features that are counted, as columns of a matrix.
TEXTS = 0  # every text
TRAINED_ON = 1  # a count sketch's estimate of whether the model was trained on the text
FIRST_REPEATED = 2  # each of the most repeated texts
FIRST_LABEL = FIRST_REPEATED + _N_REPEATED  # each label, and then each label with each noun

# A gap of this many days separates stray dates from the rest.
_GAP_DAYS = {"day": 14, "week": 28, "month": 62, "quarter": 184, "year": 732}
_TEXTS_FOR_NOUNS = 10_000
_FETCHED_TEXTS = 200
# Copies are counted in a hash table of this size. Texts that collide count as copies, which makes the
# significance tests more cautious.
_N_BUCKETS = 2**22
# A text's weight of 1 is shared among its copies in fixed-point numbers, so that the order of the rows
# changes no sum. This is their scale. Up to 16 copies divide it exactly.
_FIXED_POINT = math.lcm(*range(1, 17)) * 2**10


@dataclass(frozen=True)
class SourceText:
    """A text behind a finding, with its date as it was written and the row that it is in."""

    text: str
    date: str | None
    where: str


@dataclass(frozen=True)
class _Featuriser:
    """Turns texts into the features that are counted."""

    model: Model
    matcher: NounMatcher
    repeated_buckets: Array  # those of the most repeated texts

    @property
    def n_features(self) -> int:
        return FIRST_LABEL + len(self.model.labels_) * (1 + len(self.matcher.nouns))

    def transform(self, batch: Batch, rows: Array) -> Matrix:
        """A CSR matrix of these rows by the features."""
        texts, keys = batch.texts_at(rows), batch.keys[rows]
        leading = np.zeros((len(rows), FIRST_LABEL), int)
        leading[:, TEXTS] = 1
        leading[:, TRAINED_ON] = traces(self.model.training.sketch or [0], keys)
        leading[:, FIRST_REPEATED:] = _buckets(keys)[:, None] == self.repeated_buckets

        labels = _predicted_labels(self.model, texts)
        nouns = self.matcher.find(texts, self.model.n_jobs)
        return sparse.hstack([sparse.csr_matrix(leading), labels, _pairs(labels, nouns)], "csr", int)


@dataclass(frozen=True)
class TextCounts:
    """The counts of the new texts and of any earlier ones. The matrices are CSR, cells by features."""

    rows: Matrix  # every row adds one
    distinct: Matrix  # all the copies of a text add up to one
    copies: Matrix  # one row, with the number of texts in each hash bucket
    model: Model
    grid: CountingGrid
    reader: SubjectReader
    featuriser: _Featuriser
    sources: list[tuple[Dataset, CountingGrid]]  # the new texts, and then any earlier ones

    @cached_property
    def texts(self) -> Array:
        """The rows in each cell, shape (n_groups, n_slots)."""
        return self.rows[:, TEXTS].toarray().reshape(-1, self.grid.n_slots)

    @cached_property
    def distinct_texts(self) -> Array:
        """The different texts in each cell, shape (n_groups, n_slots)."""
        return self.distinct[:, TEXTS].toarray().reshape(-1, self.grid.n_slots)

    @cached_property
    def predictions(self) -> Matrix:
        """The rows that get each label, cells by labels."""
        return self.rows[:, FIRST_LABEL : FIRST_LABEL + len(self.model.labels_)]

    @property
    def new_dataset(self) -> Dataset:
        return self.sources[0][0]

    @cached_property
    def timeline(self) -> Array:
        """The slots to compare, in order: any earlier texts, and then the periods, without stray ones."""
        slots = self._main_periods() if self.grid.calendar else np.array([UNDATED])
        return np.append(EARLIER, slots) if self.texts[WHOLE, EARLIER] else slots

    @cached_property
    def latest(self) -> int:
        """The last slot of the timeline with at least a quarter of the median number of texts."""
        slots = self.timeline[self.timeline != EARLIER]
        sizes = self.texts[WHOLE, slots]
        return int(slots[sizes >= np.median(sizes) / 4][-1])

    def feature(self, label: int, noun: int = NO_NOUN) -> int:
        """The column that counts a label, or a label's texts that contain a noun."""
        if noun == NO_NOUN:
            return FIRST_LABEL + label
        return FIRST_LABEL + len(self.model.labels_) + label * len(self.reader.nouns) + noun

    def copies_of(self, keys: Array) -> Array:
        """How many rows have the text with each of these keys."""
        return self.copies[:, _buckets(keys)].toarray()[0]

    def fetch(self, wanted: Sequence[tuple[Matrix, int]]) -> list[list[SourceText]]:
        """Some different texts for each wanted pair, the most confident first.

        A pair is a set of cells, as a row from `CountingGrid.sets`, and a feature that the texts must have.
        """
        if not wanted:
            return []
        sets, features = zip(*wanted, strict=True)
        fetch = partial(_fetch, self.featuriser, sparse.vstack(sets).T.tocsr(), list(features))
        found = Shortlist[SourceText](_FETCHED_TEXTS)
        for dataset, grid in self.sources:
            found += dataset.total(partial(fetch, grid), "Finding quotes")
        by_pair = found.groups()
        return [by_pair.get(at, []) for at in range(len(wanted))]

    def _main_periods(self) -> Array:
        """The slots of the periods, without any that long gaps separate from nearly all of the texts."""
        calendar = self.grid.calendar
        assert calendar
        first_days, last_days = np.array([calendar.days[name] for name in calendar.names], "datetime64[D]").T
        follows_gap = first_days[1:] > last_days[:-1] + _GAP_DAYS[str(calendar.period)]
        stretches = np.append(0, follows_gap).cumsum()
        sizes = self.texts[WHOLE, FIRST_PERIOD:]
        first, last = np.quantile(stretches, USUAL_DATE_QUANTILES, weights=sizes, method="inverted_cdf")
        return np.flatnonzero((first <= stretches) & (stretches <= last)) + FIRST_PERIOD


def count_texts(model: Model, dataset: Dataset, grid: CountingGrid, against: Dataset | None) -> TextCounts:
    """The counts of both datasets. `against` is split by those of the grid's columns that it has."""
    dataset = dataset.for_several_passes()
    sources = [(dataset, grid)]
    if against is not None:
        sources.append((against.for_several_passes(), grid.for_earlier(against)))
    copies: Matrix = sum(_copies_in(source) for source, _ in sources)

    classify = partial(_classify, model)
    sample = sample_texts(dataset, classify, len(model.labels_), n_texts=_TEXTS_FOR_NOUNS)
    reader = SubjectReader(model, sample)
    featuriser = _Featuriser(model, reader.matcher, _fullest_buckets(copies))

    count = partial(_count, featuriser, copies)
    both: Matrix = sum(source.total(partial(count, own_grid), "Counting") for source, own_grid in sources)
    rows = both[:, : featuriser.n_features]
    distinct = both[:, featuriser.n_features :] / _FIXED_POINT
    return TextCounts(rows, distinct, copies, model, grid, reader, featuriser, sources)


def confidence_in(model: Model, texts: list[str]) -> Array:
    """The model's confidence in each text, rounded as in its record of training."""
    return np.concatenate([scored.confidence for scored in scored_in_steps(model, texts)]).round(DECIMALS)


def _predicted_labels(model: Model, texts: list[str]) -> Matrix:
    """CSR, texts by `Model.labels_`. A text that `predict` would leave unanswered has its likeliest label."""
    predicted = np.concatenate([scored.predicted for scored in scored_in_steps(model, texts)])
    return membership_of(model, predicted)


def _classify(model: Model, batch: Batch) -> tuple[Array, Array]:
    return _predicted_labels(model, batch.texts).nonzero()


def _pairs(labels: Matrix, nouns: Matrix) -> Matrix:
    """CSR, texts by the pairs of a label and a noun that they have (the row-wise Kronecker product)."""
    rows, label = labels.nonzero()
    entry, noun = nouns[rows].nonzero()
    columns = label[entry].astype(int) * nouns.shape[1] + noun
    shape = labels.shape[0], labels.shape[1] * nouns.shape[1]
    return sparse.csr_matrix((np.ones(len(entry), int), (rows[entry], columns)), shape)


def _buckets(keys: Array) -> Array:
    return (keys % np.uint64(_N_BUCKETS)).astype(int)


def _fullest_buckets(copies: Matrix) -> Array:
    """The `_N_REPEATED` buckets with the most texts, padded with -1."""
    fullest = copies.indices[np.argsort(-copies.data, kind="stable")[:_N_REPEATED]]
    return np.pad(fullest, (0, _N_REPEATED - len(fullest)), constant_values=-1)


def _copies_in(dataset: Dataset) -> Matrix:
    """How many texts fall in each bucket, as the one row of a CSR matrix."""
    copies = dataset.total(_count_copies, "Finding copies")
    n_blank = copies[0, _N_BUCKETS]
    if n_blank == copies.sum():
        advice = "Check the input, or name a column with `text=`."
        raise TermsiftError(f"There are no texts in {dataset.name}. {advice}")
    if n_blank:
        progress.warn(f"Left out {counted(n_blank, 'row')} of {dataset.name} with no text.")
    return copies[:, :_N_BUCKETS]


def _count_copies(batches: Iterable[Batch]) -> Matrix:
    """The size of each bucket, and of a last one for the rows with no text."""
    copies = np.zeros(_N_BUCKETS + 1, np.int32)
    for batch in batches:
        np.add.at(copies, np.where(batch.has_text, _buckets(batch.keys), _N_BUCKETS), 1)
    return sparse.csr_matrix(copies)


def _count(featuriser: _Featuriser, copies: Matrix, grid: CountingGrid, batches: Iterable[Batch]) -> Matrix:
    """`TextCounts.rows`, and beside it `TextCounts.distinct` times `_FIXED_POINT`."""
    bucket_sizes = copies.toarray()[0]
    total = sparse.csr_matrix((grid.n_cells, 2 * featuriser.n_features), dtype=int)
    for batch in batches:
        rows = np.flatnonzero(batch.has_text)
        features = featuriser.transform(batch, rows)
        weights = sparse.diags(_FIXED_POINT // bucket_sizes[_buckets(batch.keys[rows])], dtype=int)
        total += grid.cells(batch, rows).T.tocsr() @ sparse.hstack([features, weights @ features], "csr")
    return total


def _fetch(
    featuriser: _Featuriser, sets: Matrix, features: list[int], grid: CountingGrid, batches: Iterable[Batch]
) -> Shortlist[SourceText]:
    """The texts of each set that have its feature. `sets` is cells by sets."""
    found = Shortlist[SourceText](_FETCHED_TEXTS)
    for batch in batches:
        rows = np.flatnonzero(batch.has_text)
        in_set = grid.cells(batch, rows) @ sets
        is_in_any = in_set.getnnz(axis=1) > 0
        rows, in_set = rows[is_in_any], in_set[is_in_any]

        has_feature = featuriser.transform(batch, rows)[:, features]
        matches, set_numbers = in_set.multiply(has_feature).nonzero()
        # Coarse ranks keep the sample varied: they only put unsure texts last.
        ranks = -confidence_in(featuriser.model, batch.texts_at(rows))[matches].round(1)
        rows = rows[matches]
        found.offer(set_numbers, ranks, batch.keys[rows], partial(_source_text, grid, batch, rows))
    return found


def _source_text(grid: CountingGrid, batch: Batch, rows: Array, at: int) -> SourceText:
    row = int(rows[at])
    text = batch.texts[row]
    if len(text) > TEXT_CHARACTERS:
        text = text[:TEXT_CHARACTERS] + "…"
    date = None
    if grid.calendar and grid.slot != EARLIER:
        date = dates_of([batch.cells[grid.calendar.column][row]])[0] or None
    return SourceText(text, date, str(batch.place(row)))
