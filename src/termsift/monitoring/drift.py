"""Run the tests for drift on all the new texts and on each period and group, and say where they fired."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.data.dataset import Batch
from termsift.data.shortlist import Shortlist
from termsift.explore.quotes import excerpt
from termsift.linear.statistics import ALPHA
from termsift.model.answers import DECIMALS
from termsift.monitoring.counting import TextCounts
from termsift.monitoring.drift_tests import DriftTests, Outcome, TestName, new_word_floor
from termsift.monitoring.grid import FIRST_PERIOD, WHOLE, CountingGrid

Status = Literal["fits", "doubtful", "unfamiliar", "unknown"]

MIN_TEXTS = 20
# Each set is tested on a sample of its different texts. Many periods and groups get smaller samples.
_SAMPLE_TEXTS = 1000
_ALL_PARTS_TEXTS = 100_000
_MAX_PARTS = 1000
_MAX_CHARACTERS = 10_000

_LISTED_WORDS = 12
_EXAMPLES = 5
_EXAMPLE_BYTES = 200


@dataclass(frozen=True)
class Signal:
    """One test's statistic."""

    share: float  # of the sampled texts
    in_training: float | None  # of training's held-out texts, if the model has that record


@dataclass(frozen=True)
class UnknownWord:
    word: str
    texts: int  # among those that were sampled


@dataclass(frozen=True)
class DriftAlert:
    """A warning about a group, a period, a group in a period, or else all the texts."""

    column: str | None
    group: str | None
    period: str | None
    tests: dict[TestName, Signal]  # those that fired
    words: list[UnknownWord]  # common in the affected texts, and rare in training
    examples: list[str]


@dataclass(frozen=True)
class Fit:
    """The measurements of drift. A signal is None where the model's record does not allow its test."""

    status: Status  # "fits" means only that no test fired, and "unknown" that none could be run
    texts: int  # the different texts that were sampled for the three signals
    unfamiliar: Signal | None  # texts with a word that is new in all the texts, or in one of `misfits`
    doubtful: Signal | None  # texts with a low confidence
    turned_away: Signal | None  # texts that get "none of these"
    new_word_floor: float | None  # the share of the texts that an unseen word must exceed to count as new
    parts_tested: int  # periods, groups, and groups in periods
    misfits: list[DriftAlert]
    unknown_words: list[UnknownWord]  # of the first of those
    to_label: list[str]  # its examples


class _TextSet(NamedTuple):
    """The new texts of one group, which may be `WHOLE`, in one period or in all."""

    group: int
    slot: int | None

    def slots(self, grid: CountingGrid) -> Array:
        return grid.new if self.slot is None else grid.only(self.slot)


@dataclass(frozen=True)
class _TestedSet:
    where: _TextSet
    n_texts: float  # different ones, of which `rows` are a sample
    rows: Array  # positions in `DriftTests.texts`
    level: float
    outcomes: list[Outcome]

    @property
    def fired(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.has_fired and len(self.rows) >= MIN_TEXTS]

    @property
    def is_affected(self) -> Array:
        return np.any([outcome.is_affected for outcome in self.fired], axis=0)

    @property
    def share(self) -> float:
        return float(self.is_affected.mean())


def measure_drift(counts: TextCounts) -> tuple[Fit, Array]:
    """The measurements, and how many of each cell's rows are under a warning, shape (n_groups, n_slots)."""
    tests, tested = _test_all(counts)
    warnings = _without_echoes(counts, [one for one in tested if one.fired])
    misfits = [_describe(counts.grid, tests, warning) for warning in warnings]

    whole = tested[0]
    signals = {outcome.name: _signal(outcome) for outcome in whole.outcomes}
    if "new_words" in signals:
        new_words = np.concatenate([tests.new_words(one.rows, one.level) for one in (whole, *warnings)])
        has_new_word = tests.words.contains[whole.rows][:, new_words].getnnz(axis=1) > 0
        signals["new_words"] = Signal(round(float(has_new_word.mean()), DECIMALS), None)
    fit = Fit(
        status=_status(whole, misfits),
        texts=len(whole.rows),
        unfamiliar=signals.get("new_words"),
        doubtful=signals.get("low_confidence"),
        turned_away=signals.get("out_of_scope"),
        new_word_floor=new_word_floor(counts.model),
        parts_tested=len(tested) - 1,
        misfits=misfits,
        unknown_words=misfits[0].words if misfits else [],
        to_label=misfits[0].examples if misfits else [],
    )
    return fit, _rows_under(counts, [warning.where for warning in warnings])


def _test_all(counts: TextCounts) -> tuple[DriftTests, list[_TestedSet]]:
    """The tests of all the new texts, and then of their parts, which share one significance level."""
    grid, parts = counts.grid, _parts(counts)
    everything = _TextSet(WHOLE, None)
    part_size = min(_ALL_PARTS_TEXTS // max(len(parts), 1), _SAMPLE_TEXTS)
    samples = _sample(counts, [everything], _SAMPLE_TEXTS) + _sample(counts, parts, part_size)
    texts = list(dict.fromkeys(text for sample in samples for text in sample))
    position = {text: at for at, text in enumerate(texts)}
    tests = DriftTests(counts.model, texts)

    sets = [everything, *parts]
    cells = _cells(grid, sets)
    class_shares = (cells @ counts.predictions).toarray() / (cells @ counts.texts.ravel())[:, None]
    sizes = cells @ counts.distinct_texts.ravel()
    tested = []
    for where, sample, shares, size in zip(sets, samples, class_shares, sizes, strict=True):
        rows = np.array([position[text] for text in sample])
        level = ALPHA if where == everything else ALPHA / len(parts)
        tested.append(_TestedSet(where, size, rows, level, list(tests.run(rows, shares, level))))
    return tests, tested


def _parts(counts: TextCounts) -> list[_TextSet]:
    """The periods, the groups and the groups in periods that have enough texts, the largest first."""
    sizes: dict[_TextSet, float] = {}
    group_sizes = counts.distinct_texts @ counts.grid.new
    for group in np.flatnonzero(counts.texts @ counts.grid.new >= MIN_TEXTS).tolist():
        if group != WHOLE:
            sizes[_TextSet(group, None)] = group_sizes[group]
    for group, slot in np.argwhere(counts.texts >= MIN_TEXTS).tolist():
        if slot >= FIRST_PERIOD:
            sizes[_TextSet(group, slot)] = counts.distinct_texts[group, slot]
    return sorted(sizes, key=lambda part: -sizes[part])[:_MAX_PARTS]


def _cells(grid: CountingGrid, sets: list[_TextSet]) -> Matrix:
    return grid.sets([one.group for one in sets], np.array([one.slots(grid) for one in sets]))


def _sample(counts: TextCounts, sets: list[_TextSet], size: int) -> list[list[str]]:
    """A random sample of the different texts of each set."""
    if not sets:
        return []
    draw = partial(_draw, counts.grid, _cells(counts.grid, sets).T.tocsr(), size)
    return list(counts.new_dataset.total(draw, "Testing for drift").groups().values())


def _draw(grid: CountingGrid, cells_by_sets: Matrix, size: int, batches: Iterable[Batch]) -> Shortlist[str]:
    sample = Shortlist[str](size)
    for batch in batches:
        rows = np.flatnonzero(batch.has_text)
        members, set_numbers = (grid.cells(batch, rows) @ cells_by_sets).nonzero()
        rows = rows[members]
        sample.offer(set_numbers, np.zeros(len(rows)), batch.keys[rows], partial(_text_at, batch, rows))
    return sample


def _text_at(batch: Batch, rows: Array, at: int) -> str:
    return batch.texts[rows[at]][:_MAX_CHARACTERS]


def _without_echoes(counts: TextCounts, fired: list[_TestedSet]) -> list[_TestedSet]:
    """The sets to warn of. A foreign month also shows in the whole and in each group, which are left out.

    Sets with many affected texts and few others come first. A later one is kept unless those account for
    half of its affected texts.
    """
    kept: list[_TestedSet] = []
    for candidate in sorted(fired, key=lambda one: -one.n_texts * one.share**2):
        explained = sum(one.share * _overlap(counts, one.where, candidate.where) for one in kept)
        if explained < candidate.share * candidate.n_texts / 2:
            kept.append(candidate)
    return kept


def _overlap(counts: TextCounts, first: _TextSet, second: _TextSet) -> float:
    """The most different texts that two sets can have in common."""
    grid = counts.grid
    if first.group != second.group and grid.column_of[first.group] == grid.column_of[second.group]:
        return 0
    slots = first.slots(grid) & second.slots(grid)
    return float((counts.distinct_texts[[first.group, second.group]] @ slots).min())


def _rows_under(counts: TextCounts, warnings: list[_TextSet]) -> Array:
    """How many of each cell's rows are in any of these sets, shape (n_groups, n_slots)."""
    grid = counts.grid
    is_inside = np.zeros(counts.texts.shape, bool)
    for warning in warnings:
        groups = slice(None) if warning.group == WHOLE else warning.group
        is_inside[groups] |= warning.slots(grid)
    rows = counts.texts * is_inside
    # Each column divides all the texts among its groups.
    by_column = [rows[grid.column_of == column].sum(axis=0) for column in set(grid.column_of)]
    rows[WHOLE] = np.max(by_column, axis=0)
    return rows


def _status(whole: _TestedSet, misfits: list[DriftAlert]) -> Status:
    fired = {name for alert in misfits for name in alert.tests}
    if fired:
        return "doubtful" if fired == {"low_confidence"} else "unfamiliar"
    return "fits" if whole.outcomes and len(whole.rows) >= MIN_TEXTS else "unknown"


def _signal(outcome: Outcome) -> Signal:
    return Signal(round(float(outcome.is_affected.mean()), DECIMALS), outcome.in_training)


def _describe(grid: CountingGrid, tests: DriftTests, warning: _TestedSet) -> DriftAlert:
    affected = warning.rows[warning.is_affected]
    spellings, contains = tests.words.words, tests.words.contains[affected]
    n_containing = contains.getnnz(axis=0)

    candidates = tests.new_words(warning.rows, warning.level).tolist()
    if not candidates:
        is_rare = ~tests.is_listed & ~tests.is_term
        in_other_texts = tests.words.contains[warning.rows[~warning.is_affected]].getnnz(axis=0)
        candidates = np.flatnonzero(is_rare & (n_containing > in_other_texts + 1)).tolist()
    listed = sorted(candidates, key=lambda at: (-n_containing[at], spellings[at]))[:_LISTED_WORDS]

    lacks_listed_word = contains[:, listed].getnnz(axis=1) == 0
    examples = affected[np.argsort(lacks_listed_word, kind="stable")[:_EXAMPLES]]
    column, group = grid.place(warning.where.group)
    return DriftAlert(
        column,
        group,
        period=None if warning.where.slot is None else grid.period(warning.where.slot),
        tests={outcome.name: _signal(outcome) for outcome in warning.fired},
        words=[UnknownWord(spellings[at], int(n_containing[at])) for at in listed],
        examples=[str(excerpt(tests.texts[row], [], _EXAMPLE_BYTES)) for row in examples],
    )
