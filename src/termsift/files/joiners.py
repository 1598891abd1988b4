"""Which signs join the tags in a column's cells: those whose parts also stand alone."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

# Names do not hold these, so they need no evidence. The last is the seam of <late><billing>.
_ALWAYS = r"[|｜;；\r\n]|(?<=[>\]】])(?=[<\[【])"
# Lists and names both hold these. A sharp counts only before a name, so "C#" and "a##b" are one tag.
_LIST_SIGNS = (r",(?!\s)", r",\s", "，", "、", r"(?<![#＃])[#＃](?=\w)")
_PROSE_SIGNS = (", ", "，", "、")
_WORD_SIGNS = " _-."
_QUOTED_CELLS = re.compile(r'(?:(?:"(?:[^"]|"")++"|[^",]++)(?:, ?|$))++')
_JUDGED_CELLS = 5_000
_JUDGED_SIGNS = 20


@dataclass(frozen=True)
class Joiner:
    """How the cells of a column part into names."""

    signs: tuple[str, ...] = (_ALWAYS, *_LIST_SIGNS)  # regular expressions
    phrases: frozenset[tuple[str, str]] = frozenset()  # neighbours that are one name, as in "Food, drink"
    doubt: tuple[str, str] | None = None  # a sign that may or may not join, and a cell that has it

    def split(self, cell: str) -> list[str]:
        """The names in a cell.

        >>> Joiner().split("late，C#; billing"), Joiner().split("[3 14]"), Joiner().split('"a, b",c')
        (['late', 'C#', 'billing'], ['3', '14'], ['a, b', 'c'])
        """
        cell = cell.strip()
        if cell[:1] + cell[-1:] in ("[]", "{}") and not re.search(r"[\]}]", cell[:-1]):
            cell = cell[1:-1]
            if re.fullmatch(r"[\d\s,.]*", cell):
                return cell.replace(",", " ").split()
        if re.search(r'(?:^|, ?)"[^"]*,', cell) and _QUOTED_CELLS.fullmatch(cell):
            with suppress(csv.Error):
                return list(filter(None, next(csv.reader([cell], skipinitialspace=True))))
        pieces = re.split("(" + "|".join([r"(?<!\S)__label__", *self.signs]) + ")", cell)
        names = pieces[:1]
        for before, sign, after in zip(pieces[:-1:2], pieces[1::2], pieces[2::2], strict=True):
            if sign in _PROSE_SIGNS and (_key(before), _key(after)) in self.phrases:
                names[-1] += sign + after
            else:
                names.append(after)
        return list(filter(None, map(str.strip, names)))


def given_joiner(sign: str) -> Joiner:
    """The joiner that parts cells at this sign alone, or nowhere if it is empty."""
    return Joiner((re.escape(sign.replace("\\n", "\n").replace("\\t", "\t")),) if sign else ())


def find_joiner(cells: Mapping[str, int]) -> Joiner:
    """The joiner of a column, given how many rows have each cell.

    >>> find_joiner({"late": 1, "Food, drink": 1, "late┋Food, drink": 1}).split("Food, drink┋TV/radio")
    ['Food, drink', 'TV/radio']
    """
    commonest = sorted(cells, key=lambda cell: (-cells[cell], cell))[:_JUDGED_CELLS]
    cells = {cell[:500]: cells[cell] for cell in commonest}
    joiner, doubt = Joiner((_ALWAYS,)), None
    names, n_joined = _names(cells, joiner)
    others = _other_signs(names)
    # Signs with strong evidence go first, since a column that has a joiner needs no weaker one.
    trials = [(sign, False) for sign in (*_LIST_SIGNS, *others)] + [(sign, True) for sign in _LIST_SIGNS]
    for sign, is_last_resort in trials:
        if not (found := _Parting(names, sign)).n_rows:
            continue
        is_first = 10 * n_joined < found.n_rows
        if is_last_resort:
            joins = is_first and (found.free > 0 or sign == _LIST_SIGNS[0])
        elif sign in _LIST_SIGNS:
            joins = found.alone > 0.5
        else:
            joins = found.shows_joiner(is_first, others[sign] in _WORD_SIGNS)
            if is_first and not joins and not doubt and found.is_doubtful:
                doubt = others[sign], found.example
        if joins:
            joiner = Joiner((*joiner.signs, sign))
            names, n_joined = _names(cells, joiner)
    is_settled = doubt is None or 10 * n_joined >= sum(n for cell, n in cells.items() if doubt[0] in cell)
    return replace(joiner, phrases=_phrases(cells, joiner), doubt=None if is_settled else doubt)


class _Parting:
    """What parting some names at a sign would give. A mix is a name that holds the sign."""

    def __init__(self, names: Mapping[str, int], sign: str) -> None:
        pattern = re.compile(sign)
        parts = {name: list(filter(None, map(_key, pattern.split(name)))) for name in names}
        singles = {own[0] for own in parts.values() if len(own) == 1}
        mixes = {
            name: own
            for name, own in parts.items()
            if len(own) > 1 or (sign in _LIST_SIGNS and own and pattern.search(name))
        }
        if sign not in _LIST_SIGNS:
            mixes = {name: own for name, own in mixes.items() if not re.fullmatch(r"-?\d+\.\d+", name)}
        uses = Counter(part for mix in set(map(frozenset, mixes.values())) for part in mix)
        free = singles | {part for part, count in uses.items() if count > 1}
        n_parts = sum(names[name] * len(own) for name, own in mixes.items()) or 1

        def share(among: set[str]) -> float:
            return sum(names[name] for name, own in mixes.items() for part in own if part in among) / n_parts

        whole = [name for name, own in mixes.items() if singles.issuperset(own)]
        self.n_rows = sum(names[name] for name in mixes)
        self.alone = share(singles)  # the share of the parts that are also names
        self.free = share(free)  # those, and the parts that turn up with different neighbours
        self.n_whole = len(whole)  # mixes of which every part is also a name
        self.example = next(iter(whole or mixes), "")
        # Tags make many mixes of few parts, and unlike the levels of a hierarchy, mixes of any length.
        self.recombines = len(uses) < len(mixes) and len(set(map(len, mixes.values()))) > 1

    def shows_joiner(self, is_first: bool, is_word_sign: bool) -> bool:
        """Whether a sign outside the usual ones joins. "card fee" may be a name beside both its words."""
        if is_first and not is_word_sign:
            return self.n_whole > 0 and self.free >= 0.75
        return self.n_whole > 1 and self.alone >= 0.75 and (is_first or not is_word_sign)

    @property
    def is_doubtful(self) -> bool:
        return (self.n_whole > 0 and self.free > 0.5) or (self.recombines and self.free >= 0.75)


def _names(cells: Mapping[str, int], joiner: Joiner) -> tuple[Counter[str], int]:
    """How many rows have each name, and how many have several."""
    names: Counter[str] = Counter()
    n_joined = 0
    for cell, count in cells.items():
        names.update(dict.fromkeys(own := joiner.split(cell), count))
        n_joined += count * (len(own) > 1)
    return names, n_joined


def _other_signs(names: Iterable[str]) -> dict[str, str]:
    """The commonest runs of signs in some names, by a pattern for each. Longer ones come first."""
    runs = Counter(
        match[0]
        for name in names
        for pattern in (r"(?:[^\w\s]|_)+", r"(\W|_)\1*", r" and |<\w+>")
        for match in re.finditer(pattern, name)
    )
    signs = [run for run, _ in runs.most_common(_JUDGED_SIGNS) if run not in ",，、#＃"]
    signs.sort(key=lambda run: (run in _WORD_SIGNS, -len(run)))
    return {rf"(?<!{re.escape(run[0])}){re.escape(run)}(?!{re.escape(run[-1])})": run for run in signs}


def _phrases(cells: Mapping[str, int], joiner: Joiner) -> frozenset[tuple[str, str]]:
    """The neighbouring names that are seen more than once, and never apart."""
    before: defaultdict[str, set[str]] = defaultdict(set)
    after: defaultdict[str, set[str]] = defaultdict(set)
    seen: Counter[tuple[str, str]] = Counter()
    for cell, count in cells.items():
        for first, second in pairwise(["", *map(_key, joiner.split(cell)), ""]):
            after[first].add(second)
            before[second].add(first)
            seen[first, second] += count
    return frozenset(
        (first, second)
        for (first, second), count in seen.items()
        if count > 1 and first and second and len(after[first]) == len(before[second]) == 1
    )


def _key(name: str) -> str:
    return name.strip().casefold()
