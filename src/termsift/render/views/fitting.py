"""Lists and tables that show as much as there is room for."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from rich.cells import cell_len

from termsift.render.blocks import GAP, Blocks, TableBlock, sentence
from termsift.render.words import Words, amount, dotted, say

# For each column, the texts that have each of its values.
Counts = Mapping[str, Mapping[str, int]]
# Room for our own words in a breakdown, in any language.
_NAME_WIDTH, _EMPTY_WIDTH = 12, 7


def some_of(words: Sequence[str], width: int) -> str:
    """As many of the words as fit, and the number of the others."""
    shown = words[: _n_fitting((cell_len(word) + len(" · ") for word in words), width)]
    return dotted(shown) + (f" +{hidden}" if (hidden := len(words) - len(shown)) else "")


def breakdowns(sizes: Counts, rows: Sequence[tuple[str, Counts]], width: int) -> Blocks:
    """For each column, a table with the named rows down and its commonest values across."""
    for column, own in sizes.items() if rows else ():
        cells = {
            value: [amount(size), *(_cell(texts[column][value], size) for _, texts in rows)]
            for value, size in own.items()
            if size
        }
        commonest = sorted(cells, key=lambda value: -own[value])
        widths = (max(cell_len(value) or _EMPTY_WIDTH, *map(len, cells[value])) + 2 for value in commonest)
        room = width - max(_NAME_WIDTH, cell_len(f"by {column}"), *(cell_len(name) for name, _ in rows))
        fitting = set(commonest[: _n_fitting(widths, room)])
        shown = [value for value in cells if value in fitting]
        head = [say("fitting.by", column=column), *(value or say("common.empty") for value in shown)]
        names: list[Words] = [say("fitting.all"), *(name for name, _ in rows)]
        yield GAP
        yield TableBlock(head, list(zip(names, *(cells[value] for value in shown), strict=True)), "lr")
        if len(shown) < len(cells):
            yield sentence("fitting.cut", n=len(shown), total=len(cells))


def _n_fitting(widths: Iterable[int], room: int) -> int:
    return max(1, sum(used <= room for used in accumulate(widths)))


def _cell(texts: int, size: int) -> str:
    return f"{texts:,} ({texts / size:.0%})" if texts else "0"
