"""The distinguishing terms of a labelled table: for the terminal, as JSON and as a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import SegmentLines
from rich.text import Text

from termsift.core.progress import counted
from termsift.files import free_name
from termsift.jobs.terms import ClassTerms, Counts, TermListing, TermRow
from termsift.report.terminal import percent, plain, table

_WIDE = 130
_FIGURES_WIDTH = 44
_VARIANTS_WIDTH = 28
_COLUMNS = ("class", "term", "score", "texts", "rate", "other_texts", "other_rate", "variants", "quote")


def show_listing(listing: TermListing) -> Iterator[RenderableType]:
    for entry in listing.classes:
        yield plain(f"{entry.label}: {counted(entry.texts, 'text')}", "bold")
        if not entry.terms:
            yield plain("No term is commoner in this class than outside it.")
        else:
            yield _TermTable(listing.score, entry.terms)
            if listing.by is not None:
                yield ""
                yield _BreakdownTable(listing.by, entry)
        yield ""


def listing_document(listing: TermListing) -> dict[str, Any]:
    def split(by: dict[str, Any]) -> dict[str, Any]:
        return {} if listing.by is None else {"by": by}

    classes = [
        {"label": entry.label, "texts": entry.texts}
        | split(entry.by)
        | {"terms": [_fields(row) | split(row.by) for row in entry.terms]}
        for entry in listing.classes
    ]
    return {"score": listing.score, "by": listing.by, "classes": classes}


def listing_table(listing: TermListing) -> dict[str, list[Any]]:
    """A row for each term or, where the counts are split, for each term and value."""
    by_column = free_name(listing.by or "by", _COLUMNS)
    rows = [
        {"class": entry.label, by_column: value}
        | _fields(row)
        | vars(counts)
        | {"variants": " · ".join(row.variants)}
        for entry in listing.classes
        for row in entry.terms
        for value, counts in (row.by or {"": row.counts}).items()
    ]
    split = [] if listing.by is None else [by_column]
    return {name: [row[name] for row in rows] for name in (*_COLUMNS[:2], *split, *_COLUMNS[2:])}


def _fields(row: TermRow) -> dict[str, Any]:
    return {
        "term": row.term,
        "score": row.score,
        **vars(row.counts),
        "variants": row.variants,
        "quote": str(row.quote),
    }


@dataclass(frozen=True)
class _TermTable:
    """Where the terminal is too narrow for a line for each term, the example goes under the term."""

    score: str
    rows: list[TermRow]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        head = ["term", self.score, "texts", "rate", "others", "rate"]
        if options.max_width >= _WIDE:
            rows = ([row.term, *_figures(row), _variants(row), _quote(row)] for row in self.rows)
            yield table([*head, "variants", "example"], rows, "lrrrrrll")
        else:
            drawn = table(head, ([_with_variants(row), *_figures(row)] for row in self.rows), "lr")
            for column in drawn.columns:
                column.no_wrap, column.overflow = True, "ellipsis"
            drawn.columns[0].max_width = max(options.max_width - _FIGURES_WIDTH, 10)
            lines = console.render_lines(drawn, options, new_lines=True)
            yield SegmentLines(lines[: -len(self.rows)])
            for line, row in zip(lines[-len(self.rows) :], self.rows, strict=True):
                yield SegmentLines([line])
                yield Text.assemble("  ", _quote(row), style="dim")


def _figures(row: TermRow) -> list[str]:
    counts = row.counts
    return [
        f"{row.score:,.0f}" if row.score >= 100 else f"{row.score:#.3g}".rstrip("."),
        f"{counts.texts:,}",
        percent(counts.rate or 0),
        f"{counts.other_texts:,}",
        percent(counts.other_rate or 0),
    ]


def _variants(row: TermRow) -> str:
    widths = accumulate(cell_len(variant) + len(" · ") for variant in row.variants)
    shown = row.variants[: max(1, sum(width <= _VARIANTS_WIDTH for width in widths))]
    return " · ".join(shown) + (f" +{hidden}" if (hidden := len(row.variants) - len(shown)) else "")


def _quote(row: TermRow) -> Text:
    return Text.assemble(*(plain(piece.text, "bold" if piece.side else "") for piece in row.quote.pieces))


def _with_variants(row: TermRow) -> Text:
    return Text.assemble(plain(row.term, "bold"), plain(f" ({_variants(row)})" if row.variants else ""))


@dataclass(frozen=True)
class _BreakdownTable:
    """Terms down and values across: as many of the commonest values as the terminal has room for."""

    column: str
    entry: ClassTerms

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        sizes, rows = self.entry.by, self.entry.terms
        names = [f"by {self.column}", "(all texts)", *(row.term for row in rows)]
        columns = {
            value: [value or "(empty)", f"{size:,}", *(_cell(row.by[value]) for row in rows)]
            for value, size in sizes.items()
            if size
        }
        commonest = sorted(columns, key=lambda value: -sizes[value])
        widths = accumulate(max(map(cell_len, columns[value])) + 2 for value in commonest)
        room = options.max_width - max(map(cell_len, names))
        shown = set(commonest[: max(1, sum(width <= room for width in widths))])
        head, *body = zip(names, *(cells for value, cells in columns.items() if value in shown), strict=True)
        yield table(head, body, "lr")
        if len(shown) < len(columns):
            yield plain(
                f"The commonest {len(shown)} of {len(columns):,} values. -o and --json give them all."
            )


def _cell(counts: Counts) -> str:
    return f"{counts.texts:,} ({counts.rate:.0%})" if counts.texts else "0"
