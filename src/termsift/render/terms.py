"""Views of terms: a model's own, those behind its answers, and those that set classes apart."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import SegmentLines
from rich.text import Text

from termsift.core.wording import counted
from termsift.model.answers import Decisions, Explanation
from termsift.render.blocks import Layout, percent, plain, table

if TYPE_CHECKING:
    from termsift.analysis.model_terms import ModelTerms
    from termsift.analysis.subjects import Subjects
    from termsift.analysis.term_listing import ClassTerms, Counts, TermListing, TermRow


_SHOWN_ROWS = 20
_MODEL_TERMS = 20
_WIDE = 130
_FIGURES_WIDTH = 44
_VARIANTS_WIDTH = 28


def show_decisions(decisions: Decisions, layout: Layout) -> Iterator[RenderableType]:
    rows = zip(*(column[:_SHOWN_ROWS].tolist() for column in decisions.values()), strict=True)
    yield table(list(decisions), (["" if cell is None else cell for cell in row] for row in rows), "l")
    if (hidden := len(decisions["prediction"]) - _SHOWN_ROWS) > 0:
        yield plain(f"... and {counted(hidden, 'more row')}.")


def show_explanation(explanation: Explanation, layout: Layout) -> Iterator[RenderableType]:
    yield plain(f"{explanation.label} ({percent(explanation.confidence)})", "bold")
    if not explanation.matched:
        yield plain("No term matched, so this is the class's prior.")
        return
    yield _highlighted(explanation)
    yield ""
    rows = [(part.term, part.contribution) for part in explanation.contributions]
    rows += [("(bias)", explanation.bias), ("(score, in log-odds)", explanation.score)]
    head = ["term", f"for {explanation.label}, against {explanation.against}"]
    yield table(head, ([name, f"{value:+.3f}"] for name, value in rows), "lr")


def _highlighted(explanation: Explanation) -> Text:
    """Terms for the label are bold and those against it underlined, so that colour is not needed."""
    pull = [0.0] * len(explanation.text)
    for part in explanation.contributions:
        for start, end in part.spans:
            for at in range(start, end):
                pull[at] += part.contribution
    styles = ["bold cyan" if value > 0 else "underline yellow" if value < 0 else "" for value in pull]
    cuts = [at for at in range(len(styles)) if not at or styles[at] != styles[at - 1]]
    return Text.assemble(
        *(plain(explanation.text[start:end], styles[start]) for start, end in pairwise([*cuts, len(styles)]))
    )


def show_model_terms(result: ModelTerms, layout: Layout) -> Iterator[RenderableType]:
    top = result.top or _MODEL_TERMS
    for label, terms in result.classes.items():
        shown = f"{top} of " if len(terms) > top else ""
        yield plain(f"{label}: {shown}{counted(len(terms), 'term')}", "bold")
        yield table(
            ["term", "weight", "texts"],
            ([t.term, f"{t.weight:.2f}", f"{t.texts:,}"] for t in terms[:top]),
            "lr",
        )
        yield ""


def show_subjects(found: Subjects, layout: Layout) -> Iterator[RenderableType]:
    for entry in found.classes:
        yield plain(f"{entry.label}: subjects in {counted(entry.texts, 'text')}", "bold")
        rows = [[subject.word, f"{subject.texts:,}", subject.quotes[0]] for subject in entry.subjects]
        yield table(["subject", "texts", "for example"], rows, "lrl") if rows else plain("No noun recurs.")
        yield ""


def show_listing(listing: TermListing, layout: Layout) -> Iterator[RenderableType]:
    head = ["term", listing.score, "texts", "rate", "others", "rate"]
    for entry in listing.classes:
        yield plain(f"{entry.label}: {counted(entry.texts, 'text')}", "bold")
        if not entry.terms:
            yield plain("No term is commoner in this class than outside it.")
        elif layout.width >= _WIDE:
            rows = ([row.term, *_figures(row), _variants(row), _quote(row)] for row in entry.terms)
            yield table([*head, "variants", "example"], rows, "lrrrrrll")
        else:
            yield _NarrowTable(head, entry.terms)
        if entry.terms and listing.by is not None:
            yield ""
            yield from _breakdown(listing.by, entry, layout.width)
        yield ""


@dataclass(frozen=True)
class _NarrowTable:
    """Where the terminal is too narrow for a line for each term, the example goes under the term."""

    head: list[str]
    rows: list[TermRow]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        drawn = table(self.head, ([_with_variants(row), *_figures(row)] for row in self.rows), "lr")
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


def _breakdown(column: str, entry: ClassTerms, width: int) -> Iterator[RenderableType]:
    """Terms down and values across: as many of the commonest values as there is room for."""
    sizes, rows = entry.by, entry.terms
    names = [f"by {column}", "(all texts)", *(row.term for row in rows)]
    columns = {
        value: [value or "(empty)", f"{size:,}", *(_cell(row.by[value]) for row in rows)]
        for value, size in sizes.items()
        if size
    }
    commonest = sorted(columns, key=lambda value: -sizes[value])
    widths = accumulate(max(map(cell_len, columns[value])) + 2 for value in commonest)
    room = width - max(map(cell_len, names))
    shown = set(commonest[: max(1, sum(used <= room for used in widths))])
    head, *body = zip(names, *(cells for value, cells in columns.items() if value in shown), strict=True)
    yield table(head, body, "lr")
    if len(shown) < len(columns):
        yield plain(
            f"The commonest {len(shown)} of {len(columns):,} values. Its table and its JSON have them all."
        )


def _cell(counts: Counts) -> str:
    return f"{counts.texts:,} ({counts.rate:.0%})" if counts.texts else "0"
