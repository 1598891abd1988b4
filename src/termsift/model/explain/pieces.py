"""Turn the terms of a text into reasons, which are its words and phrases as they were typed.

A term's amount is shared equally among its uses, and a use's among its units, which is their Shapley value.
Units are then joined into pieces, and a piece has the sum of their shares. So pieces never overlap, and
they add up to what the terms do. Exports copy this, `explainer.js` ports it and `kernels` is its twin.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from termsift.text.characters import CHARACTER_KINDS, PUNCTUATION_KINDS, WORD_KINDS

# The roles of units. A character is one of a script without spaces, and an emoji is among the others.
WORD = 0
CHARACTER = 1
PUNCTUATION_MARK = 2
OTHER = 3
# A piece grows to three words, or six characters. Only one longer term makes a longer piece.
WIDTHS = (2, 1, 1, 2)
WIDEST = 6
# A summary has this many reasons at most, and none with under this share of the largest one's amount.
MAIN_REASONS = 5
NOTABLE = 0.1
# These tell a reader nothing, so a summary has one only if nothing weighs more.
PAUSES = tuple(",.:;，。：；、")


class Layout(NamedTuple):
    """A text, with the role of each of its units and where that starts and ends."""

    text: str
    roles: Sequence[int]
    starts: Sequence[int]
    ends: Sequence[int]


class TermContribution(NamedTuple):
    """What a term adds to a score, the units at which its uses start, and how many units it has."""

    amount: float
    uses: Sequence[int]
    size: int


def role_of(kinds: str) -> int:
    """The role of a unit whose first two characters, or only one, are of these kinds."""
    if kinds[0] in WORD_KINDS:
        return WORD
    if kinds[1:] not in ("", "m"):
        return OTHER
    if kinds[0] in CHARACTER_KINDS:
        return CHARACTER
    return PUNCTUATION_MARK if kinds[0] in PUNCTUATION_KINDS else OTHER


def cut_pieces(
    layout: Layout, matched_terms: Iterable[TermContribution], has_bans: bool
) -> list[tuple[int, int, float]]:
    """The start, end and amount of each piece that has an amount, in the text's order.

    `matched_terms` come largest first. With `has_bans`, a word that no term matches may be a banned
    one, so it is joined to no piece.
    """
    shares = [0.0] * len(layout.roles)
    matches = []
    for amount, uses, size in matched_terms:
        for use in uses:
            first, last = _trimmed(layout.roles, use, use + size - 1)
            matches.append((first, last))
            for unit in range(first, last + 1):
                shares[unit] += amount / (len(uses) * (last + 1 - first))

    builder = _PieceBuilder(layout, shares, has_bans)
    builder.join_short_runs()
    for first, last in matches:
        if first < last:
            builder.join(first, last, is_term=True)
    # What is left between phrases is mostly a word or two that the model has no term for.
    builder.join_short_runs()
    for first, last in matches:
        if first == last and layout.roles[first] == CHARACTER:
            builder.widen(first)

    pieces, first, amount = [], 0, 0.0
    for unit, is_joined in enumerate(builder.is_joined):
        amount += shares[unit]
        # One typed character can be several units, as ½ is.
        if not is_joined and (unit + 1 == len(layout.starts) or layout.ends[unit] <= layout.starts[unit + 1]):
            if amount:
                pieces.append((layout.starts[first], layout.ends[unit], amount))
            first, amount = unit + 1, 0.0
    return pieces


def main_reasons(pieces: Iterable[tuple[str, float]], most: int = MAIN_REASONS) -> dict[str, float]:
    """The few that matter, largest first, of pieces in the text's order. Repeats of a piece are added up.

    >>> main_reasons([("bad", 1.0), ("the", 0.1), ("good", -1.5), ("bad", 1.0)])
    {'bad': 2.0, 'good': -1.5}
    """
    totals: defaultdict[str, float] = defaultdict(float)
    for text, amount in pieces:
        totals[text] += amount
    largest = max(map(abs, totals.values()), default=0.0)
    notable = [
        (text, amount)
        for text, amount in totals.items()
        if abs(amount) > NOTABLE * largest and (text not in PAUSES or abs(amount) == largest)
    ]
    return dict(sorted(notable, key=lambda pair: -abs(pair[1]))[:most])


def _trimmed(roles: Sequence[int], first: int, last: int) -> tuple[int, int]:
    """A run of units without the punctuation at its ends, unless it has nothing else."""
    start, stop = first, last
    while start <= last and roles[start] == PUNCTUATION_MARK:
        start += 1
    while stop > start and roles[stop] == PUNCTUATION_MARK:
        stop -= 1
    return (start, stop) if start <= last else (first, last)


class _PieceBuilder:
    """Which units are in one piece with the next. The last never is, so it also stands before the first."""

    def __init__(self, layout: Layout, shares: Sequence[float], has_bans: bool) -> None:
        _, roles, starts, ends = layout
        self._roles = roles
        self._shares = shares
        self._has_bans = has_bans
        self.is_joined = bytearray(len(roles))
        # A run is characters side by side, or words with only a mark between them, as in top-up and 4.5.
        self._runs_on = runs_on = bytearray(len(roles))
        for unit in range(1, len(roles)):
            if ends[unit - 1] != starts[unit]:
                continue
            if roles[unit - 1] == roles[unit] == CHARACTER:
                runs_on[unit - 1] = True
            elif unit > 1 and roles[unit - 1] == PUNCTUATION_MARK and roles[unit - 2] == roles[unit] == WORD:
                runs_on[unit - 2] = runs_on[unit - 1] = ends[unit - 2] == starts[unit - 1]

    def join(self, first: int, last: int, is_term: bool = False) -> None:
        """Make one piece of these units and the pieces that they are in, if they fit and have one sign.

        The units of one term are always joined, unless that would bring in other units too.
        """
        start, stop = first, last
        while self.is_joined[start - 1]:
            start -= 1
        while self.is_joined[stop]:
            stop += 1
        is_only_term = is_term and (start, stop) == (first, last)
        if is_only_term or (self._width(start, stop) <= WIDEST and self._have_one_sign(start, stop)):
            self.is_joined[first:last] = b"\1" * (last - first)

    def join_short_runs(self) -> None:
        """Make a piece of each run of lone units that fits in one."""
        first = 0
        for unit, runs_on in enumerate(self._runs_on):
            if not (runs_on and self._is_alone(unit) and self._is_alone(unit + 1)):
                if first < unit:
                    self.join(first, unit)
                first = unit + 1

    def widen(self, unit: int) -> None:
        """Join a lone character, which is seldom a word, to its lone neighbours or else to a nearby piece."""
        if not self._is_alone(unit):
            return
        before, after = unit - self._runs_on[unit - 1], unit + self._runs_on[unit]
        for beside in (before, after):
            if beside != unit and self._is_alone(beside):
                self.join(min(beside, unit), max(beside, unit))
        for beside in (before, after):
            if beside != unit and self._is_alone(unit):
                self.join(min(beside, unit), max(beside, unit))

    def _have_one_sign(self, start: int, stop: int) -> bool:
        """Whether none of the pieces from `start` to `stop` counts against another, or may be banned."""
        has_positive = has_negative = False
        amount = 0.0
        for unit in range(start, stop + 1):
            amount += self._shares[unit]
            if self.is_joined[unit]:
                continue
            if self._has_bans and not amount and self._roles[unit] != PUNCTUATION_MARK:
                return False
            has_positive |= amount > 0
            has_negative |= amount < 0
            amount = 0.0
        return not (has_positive and has_negative)

    def _is_alone(self, unit: int) -> bool:
        return not (self.is_joined[unit - 1] or self.is_joined[unit])

    def _width(self, first: int, last: int) -> int:
        return sum(WIDTHS[role] for role in self._roles[first : last + 1])
