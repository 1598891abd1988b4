"""Find the signs that separate tags in a column's cells: those whose parts also occur alone."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

# Names do not contain these, so they need no evidence. The last matches between <late> and <billing>.
_CERTAIN_SIGNS = r"[|｜;；\r\n]|(?<=[>\]】])(?=[<\[【])"
# Lists and names both hold these. A sharp counts only before a name, so "C#" and "a##b" are one tag.
_LIST_SIGNS = (r",(?!\s)", r",\s", "，", "、", r"(?<![#＃])[#＃](?=\w)")
_PROSE_SIGNS = (", ", "，", "、")
_WORD_SIGNS = " _-."
_QUOTED_CELLS = re.compile(r'(?:(?:"(?:[^"]|"")++"|[^",]++)(?:, ?|$))++')
_SAMPLE_CELLS = 5_000
_MAX_SIGNS = 20


@dataclass(frozen=True)
class TagSplitter:
    """Splits the cells of a column into the names of tags."""

    signs: tuple[str, ...] = (_CERTAIN_SIGNS, *_LIST_SIGNS)  # regular expressions
    phrases: frozenset[tuple[str, str]] = frozenset()  # neighbours that are one name, as in "Food, drink"
    doubt: tuple[str, str] | None = None  # a sign that may or may not join, and a cell that has it

    def split(self, cell: str) -> list[str]:
        """The names in a cell.

        >>> split = TagSplitter().split
        >>> split("late，C#; billing"), split("[3 14]"), split('"a, b",c')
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


def splitter_at(sign: str) -> TagSplitter:
    """The splitter that splits cells at this sign alone, or nowhere if it is empty."""
    return TagSplitter((re.escape(sign.replace("\\n", "\n").replace("\\t", "\t")),) if sign else ())


def find_splitter(cells: Mapping[str, int]) -> TagSplitter:
    """The splitter of a column, given how many rows have each cell.

    >>> find_splitter({"late": 1, "Food, drink": 1, "late┋Food, drink": 1}).split("Food, drink┋TV/radio")
    ['Food, drink', 'TV/radio']
    """
    commonest = sorted(cells, key=lambda cell: (-cells[cell], cell))[:_SAMPLE_CELLS]
    cells = {cell[:500]: cells[cell] for cell in commonest}
    splitter, doubt = TagSplitter((_CERTAIN_SIGNS,)), None
    names, n_joined = _names(cells, splitter)
    others = _other_signs(names)
    # Signs with strong evidence go first, since a column that has a splitter needs no weaker one.
    trials = [(sign, False) for sign in (*_LIST_SIGNS, *others)] + [(sign, True) for sign in _LIST_SIGNS]
    for sign, is_last_resort in trials:
        if not (found := _SplitEvidence(names, sign)).n_rows:
            continue
        is_first = 10 * n_joined < found.n_rows
        if is_last_resort:
            joins = is_first and (found.independent_share > 0 or sign == _LIST_SIGNS[0])
        elif sign in _LIST_SIGNS:
            joins = found.standalone_share > 0.5
        else:
            joins = found.shows_separator(is_first, others[sign] in _WORD_SIGNS)
            if is_first and not joins and not doubt and found.is_doubtful:
                doubt = others[sign], found.example
        if joins:
            splitter = TagSplitter((*splitter.signs, sign))
            names, n_joined = _names(cells, splitter)
    is_settled = doubt is None or 10 * n_joined >= sum(n for cell, n in cells.items() if doubt[0] in cell)
    return replace(splitter, phrases=_phrases(cells, splitter), doubt=None if is_settled else doubt)


class _SplitEvidence:
    """Evidence on whether a sign separates tags. A compound is a name that contains the sign."""

    def __init__(self, names: Mapping[str, int], sign: str) -> None:
        pattern = re.compile(sign)
        parts = {name: list(filter(None, map(_key, pattern.split(name)))) for name in names}
        singles = {own[0] for own in parts.values() if len(own) == 1}
        compounds = {
            name: own
            for name, own in parts.items()
            if len(own) > 1 or (sign in _LIST_SIGNS and own and pattern.search(name))
        }
        if sign not in _LIST_SIGNS:
            compounds = {
                name: own for name, own in compounds.items() if not re.fullmatch(r"-?\d+\.\d+", name)
            }
        uses = Counter(part for compound in set(map(frozenset, compounds.values())) for part in compound)
        independent = singles | {part for part, count in uses.items() if count > 1}
        n_parts = sum(names[name] * len(own) for name, own in compounds.items()) or 1

        def share(among: set[str]) -> float:
            return (
                sum(names[name] for name, own in compounds.items() for part in own if part in among) / n_parts
            )

        fully_known = [name for name, own in compounds.items() if singles.issuperset(own)]
        self.n_rows = sum(names[name] for name in compounds)
        self.standalone_share = share(singles)  # of the parts, those that are also names
        self.independent_share = share(independent)  # those, and the parts that have different neighbours
        self.n_fully_known = len(fully_known)  # compounds of which every part is also a name
        self.example = next(iter(fully_known or compounds), "")
        # Tags make many compounds of few parts, and unlike a hierarchy's levels, of varying length.
        self.recombines = len(uses) < len(compounds) and len(set(map(len, compounds.values()))) > 1

    def shows_separator(self, is_first: bool, is_word_sign: bool) -> bool:
        """Whether a sign outside the usual ones joins. "card fee" may be a name beside both its words."""
        if is_first and not is_word_sign:
            return self.n_fully_known > 0 and self.independent_share >= 0.75
        return self.n_fully_known > 1 and self.standalone_share >= 0.75 and (is_first or not is_word_sign)

    @property
    def is_doubtful(self) -> bool:
        return (self.n_fully_known > 0 and self.independent_share > 0.5) or (
            self.recombines and self.independent_share >= 0.75
        )


def _names(cells: Mapping[str, int], splitter: TagSplitter) -> tuple[Counter[str], int]:
    """How many rows have each name, and how many have several."""
    names: Counter[str] = Counter()
    n_joined = 0
    for cell, count in cells.items():
        names.update(dict.fromkeys(own := splitter.split(cell), count))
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
    signs = [run for run, _ in runs.most_common(_MAX_SIGNS) if run not in ",，、#＃"]
    signs.sort(key=lambda run: (run in _WORD_SIGNS, -len(run)))
    return {rf"(?<!{re.escape(run[0])}){re.escape(run)}(?!{re.escape(run[-1])})": run for run in signs}


def _phrases(cells: Mapping[str, int], splitter: TagSplitter) -> frozenset[tuple[str, str]]:
    """The neighbouring names that are seen more than once, and never apart."""
    before: defaultdict[str, set[str]] = defaultdict(set)
    after: defaultdict[str, set[str]] = defaultdict(set)
    seen: Counter[tuple[str, str]] = Counter()
    for cell, count in cells.items():
        for first, second in pairwise(["", *map(_key, splitter.split(cell)), ""]):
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
