"""Choose the rows with the highest scores. The scores wait on disk, so memory does not grow with the rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted

_BLOCK_SCORES = 2**20
_DIGIT_BITS = 16
_SIGN_BIT = np.uint64(1 << 63)


@dataclass
class KeptRows:
    """Says, a run at a time and in order, which of the rows of one file of scores are kept."""

    path: Path
    cut: float
    n_ties: int  # how many more rows that score exactly `cut` are kept
    position: int = 0

    def next_positions(self, n_rows: int) -> Array:
        """The positions of the kept rows among the next `n_rows`."""
        scores = _read_scores(self.path, self.position, n_rows)
        if len(scores) < n_rows:
            raise TermsiftError("An input gained rows after they were scored. Run this again.")
        self.position += n_rows
        is_kept = scores > self.cut
        ties = np.flatnonzero(scores == self.cut)[: self.n_ties]
        is_kept[ties] = True
        self.n_ties -= len(ties)
        return np.flatnonzero(is_kept)


class _Counts(NamedTuple):
    above: int
    at: int


def parse_share(share: float | str) -> float:
    """A share above 0 and up to 1, from a number or a percentage.

    >>> parse_share("20%"), parse_share("0.2"), parse_share(1)
    (0.2, 0.2, 1.0)
    """
    text = str(share).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = 0
    if not 0 < number <= 1:
        raise TermsiftError(f"`keep_top=` is a share of the rows, such as 20% or 0.2; got {share!r}.")
    return number


def save_scores(path: Path, scores: Iterable[Array]) -> None:
    with atomic_write(path) as stream:
        for some in scores:
            stream.write(some.astype("<f8").tobytes())


def keep_top(paths: Sequence[Path], share: float, score_name: str) -> list[KeptRows]:
    """For each file of scores, its rows that are in the top `share` of all. Of equal rows the first are kept.

    A note gives the cut.
    """
    n_rows = sum(path.stat().st_size for path in paths) // 8
    if not n_rows:
        return [KeptRows(path, np.inf, 0) for path in paths]
    n_kept = max(1, round(share * n_rows))
    cut = _nth_highest(paths, n_kept)
    counts = [_count_around(path, cut) for path in paths]
    n_ties = n_kept - sum(one.above for one in counts)

    message = f"Keeping {n_kept:,} of {counted(n_rows, 'row')}. The cut is a {score_name} of {cut:.8g}."
    if (n_equal := sum(one.at for one in counts)) > n_ties:
        message += f" Of the {n_equal:,} rows that tie there, the first {n_ties:,} are kept."
    progress.note(message)

    kept = []
    for path, own in zip(paths, counts, strict=True):
        kept.append(KeptRows(path, cut, min(own.at, n_ties)))
        n_ties -= kept[-1].n_ties
    return kept


def _nth_highest(paths: Sequence[Path], n: int) -> float:
    """The `n`th highest score, by radix selection: each pass over the files finds 16 more of its bits."""
    n_digits = 1 << _DIGIT_BITS
    lowest, highest = 0, 2**64 - 1  # the keys between which it lies
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        histogram = np.zeros(n_digits, np.int64)
        for keys in (_sort_keys(block) for path in paths for block in _blocks(path)):
            candidates = keys[(keys >= lowest) & (keys <= highest)]
            digits = (candidates - np.uint64(lowest)) >> np.uint64(shift)
            histogram += np.bincount(digits.astype(np.int64), minlength=n_digits)
        at_or_above = histogram[::-1].cumsum()[::-1]
        digit = int(np.flatnonzero(at_or_above >= n)[-1])
        n -= int(at_or_above[digit] - histogram[digit])
        lowest += digit << shift
        highest = lowest + (1 << shift) - 1
    key = np.uint64(lowest)
    bits = key ^ _SIGN_BIT if key & _SIGN_BIT else ~key
    return float(bits.view(np.float64))


def _sort_keys(scores: Array) -> Array:
    """Whole numbers in the order of the scores: a float's bits, with those of a negative one inverted."""
    bits = scores.view("<u8")
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)


def _count_around(path: Path, cut: float) -> _Counts:
    above = at = 0
    for scores in _blocks(path):
        above += int((scores > cut).sum())
        at += int((scores == cut).sum())
    return _Counts(above, at)


def _blocks(path: Path) -> Iterator[Array]:
    for start in range(0, path.stat().st_size // 8, _BLOCK_SCORES):
        yield _read_scores(path, start, _BLOCK_SCORES)


def _read_scores(path: Path, start: int, most: int) -> Array:
    return np.fromfile(path, "<f8", most, offset=8 * start)
