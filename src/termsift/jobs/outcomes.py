"""The texts behind a confusion matrix, and those whose labels are most in doubt."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from termsift.files import Batch
from termsift.jobs.datasets import TableDataset
from termsift.jobs.quotes import Excerpt, deciding_terms, explained
from termsift.jobs.scores import Scores
from termsift.jobs.shortlist import Shortlist
from termsift.jobs.verdicts import Judge, Verdicts
from termsift.learn.rows import content_keys
from termsift.model.model import Model

# The cells share this many quotes equally, and the fullest cells come first.
_ALL_QUOTES = 1_800
_MOST_QUOTES = 20
_SUSPECTS = 30
_QUOTE_BYTES = 420


@dataclass(frozen=True)
class Case:
    """One text with its label and prediction, as positions among the matrix's classes."""

    excerpt: Excerpt  # marked for the prediction and against it
    label: int
    predicted: int
    confidence: float
    file: str  # without its folders, which are no business of a page's readers
    row: int | None  # None for a text that is a file


@dataclass(frozen=True)
class Outcomes:
    scores: Scores
    cells: dict[tuple[int, int], list[Case]]
    suspects: list[Case]  # worst first


def find_outcomes(dataset: TableDataset, judge: Judge, scores: Scores) -> Outcomes:
    """`scores` are those of the judge's verdicts."""
    work = partial(_find, judge, scores)
    cells, suspects = reduce(
        lambda left, right: tuple(map(operator.add, left, right)), dataset.each_part(work, "Quoting errors")
    )
    return Outcomes(
        scores,
        {divmod(cell, len(scores.classes)): cases for cell, cases in cells.groups().items()},
        suspects.groups().get(0, []),
    )


def _find(judge: Judge, scores: Scores, batches: Iterable[Batch]) -> tuple[Shortlist[Case], ...]:
    n_classes = len(scores.classes)
    fullest = sorted(scores.confusion, key=lambda cell: -cell[2])[:_ALL_QUOTES]
    quoted = [true * n_classes + guess for true, guess, _ in fullest]
    cells, suspects = Shortlist[Case](_quota([texts for *_, texts in fullest])), Shortlist[Case](_SUSPECTS)

    for batch in batches:
        judged = judge(batch)
        keys = content_keys([batch.texts[at] for at in judged.positions.tolist()]) + judged.y.astype(
            np.uint64
        )
        groups = judged.y * n_classes + judged.predicted
        shown = np.isin(groups, quoted)
        make = partial(_case, judge.readers, batch, judged.take(shown))
        cells.offer(groups[shown], np.zeros(shown.sum()), keys[shown], make)

        # A label that the model has never met is no sign of a slip.
        is_disputed = (judged.y != judged.predicted) & ~np.isnan(judged.belief)
        wrong = judged.take(is_disputed)
        make = partial(_case, judge.readers, batch, wrong)
        suspects.offer(np.zeros_like(wrong.y), wrong.belief, keys[is_disputed], make)
    return cells, suspects


def _quota(sizes: list[float]) -> int:
    """The most quotes that a cell may have. Small cells leave their share to the others."""
    fits = (n for n in range(_MOST_QUOTES, 1, -1) if np.minimum(np.ceil(sizes), n).sum() <= _ALL_QUOTES)
    return next(fits, 1)


def _case(readers: list[Model], batch: Batch, judged: Verdicts, at: int) -> Case:
    position, y, predicted, confidence, belief, reader = (column[at].item() for column in judged)
    text = batch.texts[position]
    pulls = deciding_terms(
        readers[reader], text, predicted, None if y == predicted or np.isnan(belief) else y
    )
    return Case(explained(text, pulls, _QUOTE_BYTES), y, predicted, confidence, *batch.place(position))
