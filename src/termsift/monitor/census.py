"""Count every text by group, period, label and subject, a batch at a time.

Passes find the groups and the periods, the texts that repeat, and a sample to learn the subjects from. Then
one counts, and a last one can fetch the texts behind some counts. What is kept does not grow with the rows.
"""

from collections.abc import Iterable, Iterator, Sequence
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
from termsift.explore.grouping import USUAL_DATES, dates_of
from termsift.explore.subjects import SubjectReader, membership_of, scored_in_steps
from termsift.explore.text_sample import TEXT_CHARACTERS, sample_texts
from termsift.model.answers import DECIMALS
from termsift.model.model import Model
from termsift.model.overlap import traces
from termsift.monitor.grid import EARLIER, FIRST_PERIOD, UNDATED, WHOLE, CountingGrid
from termsift.text.nouns import NounMatcher

NO_NOUN = -1
# What is counted: every text, those of two kinds that fit poorly, the `traces` of training, each of the most
# repeated texts, each label, and then each label with each noun.
TEXTS, DOUBTFUL, UNFAMILIAR, TRAINED_ON, FIRST_REPEATED, FIRST_LABEL = 0, 1, 2, 3, 4, 24

# A gap of so many days parts stray dates from the rest.
_FAR_DAYS = {"day": 14, "week": 28, "month": 62, "quarter": 184, "year": 732}
# How many texts teach the nouns, show which terms are in use, and are fetched for a count.
_NOUN_TEXTS, _TERM_TEXTS, _FETCHED_TEXTS = 10_000, 50_000, 200
# Copies are counted by their hash in this many places. Texts that meet in one only weigh less in tests.
_COUNTERS = 2**22
# A text's weight is shared among its copies in whole parts, so that the order of the rows changes no sum.
_PARTS = 720_720


def limits_of(model: Model) -> Iterator[tuple[float, float | None]]:
    """The greatest confidence of a `DOUBTFUL` text and term rate of an `UNFAMILIAR`, with training's shares.

    They mark its worst tenth or, with no record, a text that is barely likelier than not or holds no term.
    """
    for measure, otherwise in (("confidence", 0.6), ("term_rate", 0.0)):
        quantiles = np.array(model.training.quantiles.get(measure, ()))
        if (steps := len(quantiles) - 1) < 1:
            yield otherwise, None
        else:
            limit = quantiles[-(-steps // 10)]
            yield limit, round(int((quantiles[1:] <= limit).sum()) / steps, DECIMALS)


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
        marks[:, [DOUBTFUL, UNFAMILIAR]] = measures <= [limit for limit, _ in limits_of(model)]
        marks[:, TRAINED_ON] = traces(model.training.sketch or [0], keys)
        marks[:, FIRST_REPEATED:] = _counters(keys)[:, None] == self.repeated

        labels, nouns = membership_of(model, predicted), self.matcher.find(texts, model.n_jobs)
        having, label = labels.nonzero()
        pair, noun = nouns[having].nonzero()
        places = having[pair], label[pair].astype(int) * nouns.shape[1] + noun
        shape = len(rows), labels.shape[1] * nouns.shape[1]
        subjects = sparse.csr_matrix((np.ones(len(pair), int), places), shape)
        return sparse.hstack([sparse.csr_matrix(marks), labels, subjects], "csr", int)


@dataclass(frozen=True)
class Census:
    """The counts of the new texts and of any earlier ones. The matrices are CSR, with a row for each cell."""

    rows: Matrix  # by features
    once: Matrix  # the same, where all the copies of a text add up to one
    terms: Matrix  # by the model's terms, likewise, and in a large file for a sample of the texts
    usual_copies: float  # how often the rarer texts stand: 3 if every row is there three times
    model: Model
    grid: CountingGrid
    reader: SubjectReader
    features: _Features
    sources: list[tuple[Dataset, CountingGrid]]

    @cached_property
    def texts(self) -> Array:
        """The rows in each cell, shape (n_groups, n_slots)."""
        return self.column(self.rows, TEXTS)

    @cached_property
    def timeline(self) -> Array:
        """The slots to compare, in order: any earlier texts, and then the periods but for stray ones."""
        slots = np.array([UNDATED])
        if calendar := self.grid.calendar:
            first, last = np.array([calendar.days[name] for name in calendar.names], "datetime64[D]").T
            stretches = np.append(0, first[1:] > last[:-1] + _FAR_DAYS[str(calendar.period)]).cumsum()
            sizes = self.texts[WHOLE, FIRST_PERIOD:]
            low, high = np.quantile(stretches, USUAL_DATES, weights=sizes, method="inverted_cdf")
            slots = np.flatnonzero((low <= stretches) & (stretches <= high)) + FIRST_PERIOD
        return np.append(EARLIER, slots) if self.texts[WHOLE, EARLIER] else slots

    @cached_property
    def latest(self) -> int:
        """The last slot of the timeline that has a quarter of the usual texts, and so is well under way."""
        slots = self.timeline[self.timeline != EARLIER]
        sizes = self.texts[WHOLE, slots]
        return int(slots[4 * sizes >= np.median(sizes)][-1])

    def column(self, counts: Matrix, feature: int) -> Array:
        """One feature of `rows` or `once`, shape (n_groups, n_slots)."""
        return counts[:, feature].toarray().reshape(-1, self.grid.n_slots)

    def feature(self, label: int, noun: int = NO_NOUN) -> int:
        n_labels, n_nouns = len(self.model.labels_), len(self.reader.nouns)
        return FIRST_LABEL + (label if noun == NO_NOUN else n_labels + label * n_nouns + noun)

    def fetch(self, wanted: Sequence[tuple[Matrix, int]]) -> list[list[SourceText]]:
        """Some different texts, clear ones first, for each row of `CountingGrid.sets` with a feature."""
        if not wanted:
            return []
        sets, columns = zip(*wanted, strict=True)
        fetch = partial(_fetch, self.features, sparse.vstack(sets).T.tocsr(), list(columns))
        parts = (dataset.total(partial(fetch, grid), "Finding quotes") for dataset, grid in self.sources)
        found = sum(parts, Shortlist[SourceText](_FETCHED_TEXTS)).groups()
        return [found.get(at, []) for at in range(len(wanted))]


def take_census(model: Model, dataset: Dataset, grid: CountingGrid, against: Dataset | None) -> Census:
    """The census of both datasets. `against` is split by those of the grid's columns that it has."""
    sources = [(dataset := dataset.for_several_passes(), grid)]
    if against is not None:
        sources.append((against.for_several_passes(), grid.for_earlier(against)))
    copies: Matrix = sum(_copies_in(source) for source, _ in sources)
    sample = sample_texts(dataset, partial(_predicted, model), len(model.labels_), n_texts=_NOUN_TEXTS)
    reader, repeated = SubjectReader(model, sample), copies.indices[np.argsort(-copies.data, kind="stable")]
    repeated = np.append(repeated, [-1] * FIRST_LABEL)[: FIRST_LABEL - FIRST_REPEATED]
    features = _Features(model, reader.matcher, repeated)

    count = partial(_count, features, copies)
    counts: Matrix = sum(source.total(partial(count, own), "Counting") for source, own in sources)
    rows, shared = counts[:, : len(features)], counts[:, len(features) :] / _PARTS
    once, terms = shared[:, : len(features)], shared[:, len(features) :]
    return Census(rows, once, terms, np.quantile(copies.data, 0.1), model, grid, reader, features, sources)


def _counters(keys: Array) -> Array:
    return (keys % np.uint64(_COUNTERS)).astype(int)


def _copies_in(dataset: Dataset) -> Matrix:
    """How many texts fall on each counter, as the one row of a CSR matrix."""
    copies = dataset.total(_count_copies, "Finding copies")
    if (n_blank := copies[0, _COUNTERS]) == copies.sum():
        advice = "Check the input, or name a column with `text=`."
        raise TermsiftError(f"There are no texts in {dataset.name}. {advice}")
    if n_blank:
        progress.warn(f"Left out {counted(n_blank, 'row')} of {dataset.name} with no text.")
    return copies[:, :_COUNTERS]


def _count_copies(batches: Iterable[Batch]) -> Matrix:
    """The counters, and a last one for the rows with no text."""
    copies = np.zeros(_COUNTERS + 1, np.int32)
    for batch in batches:
        np.add.at(copies, np.where(batch.has_text, _counters(batch.keys), _COUNTERS), 1)
    return sparse.csr_matrix(copies)


def _predicted(model: Model, batch: Batch) -> tuple[Array, Array]:
    """Pairs of a row and a position in `Model.labels_` that the model gives it."""
    predicted = [scored.predicted for scored in scored_in_steps(model, batch.texts)]
    return membership_of(model, np.concatenate(predicted)).nonzero()


def _count(features: _Features, copies: Matrix, grid: CountingGrid, batches: Iterable[Batch]) -> Matrix:
    """The three matrices of `Census` side by side, the last two in `_PARTS`."""
    model, on_counter = features.model, copies.toarray()[0]
    total = sparse.csr_matrix((grid.n_cells, 2 * len(features) + len(model.terms_)), dtype=int)
    for batch in batches:
        used = np.flatnonzero(batch.has_text)
        counters, cells, own = _counters(batch.keys[used]), grid.cells(batch, used), features.of(batch, used)
        shared = sparse.diags(_PARTS // on_counter[counters], dtype=int) @ cells
        sampled = np.flatnonzero(counters < _COUNTERS * _TERM_TEXTS / copies.sum())
        holds = model.matcher.count(batch.texts_at(used[sampled]), model.n_jobs)[0] > 0
        pairs = (cells, own), (shared, own), (shared[sampled], holds)
        total += sparse.hstack([left.T.tocsr() @ right for left, right in pairs], "csr")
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
    whole, date = batch.texts[row := int(rows[at])], None
    if grid.calendar and grid.slot != EARLIER:
        date = dates_of([batch.cells[grid.calendar.column][row]])[0] or None
    text = whole[:TEXT_CHARACTERS] + "…" * (len(whole) > TEXT_CHARACTERS)
    return SourceText(text, date, str(batch.place(row)))
