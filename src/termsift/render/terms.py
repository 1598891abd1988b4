"""Views of terms: a model's own, those behind its answers, and those that set classes apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import SegmentLines
from rich.text import Text

from termsift.core.wording import counted
from termsift.model.answers import Decisions, Explanation
from termsift.model.term_list import ListedTerm
from termsift.render.blocks import Layout, percent, plain, table

if TYPE_CHECKING:
    from termsift.explore.breakdown import Split
    from termsift.explore.model_terms import ModelTerms
    from termsift.explore.quotes import Excerpt
    from termsift.explore.subjects import Subjects
    from termsift.explore.term_listing import TermListing, TermRow
    from termsift.explore.themes import Themes


_SHOWN_ROWS = 20
_MODEL_TERMS = 20
_CLASSES_WITH_TABLES = 200
_WIDE = 130
_FIGURES_WIDTH = 44
_VARIANTS_WIDTH = 28
_FORMS_WIDTH = 56


def show_decisions(decisions: Decisions, layout: Layout) -> Iterator[RenderableType]:
    rows = zip(*(column[:_SHOWN_ROWS].tolist() for column in decisions.values()), strict=True)
    yield table(list(decisions), (list(map(_answer, row)) for row in rows), "l")
    if (hidden := len(decisions["prediction"]) - _SHOWN_ROWS) > 0:
        yield plain(f"... and {counted(hidden, 'more row')}.")


def _answer(cell: object) -> object:
    if isinstance(cell, list):
        return ", ".join(map(str, cell)) or "(no tag)"
    return "" if cell is None else cell


def show_explanation(explanation: Explanation, layout: Layout) -> Iterator[RenderableType]:
    label, override = explanation.label, explanation.override
    if explanation.tags is not None:
        yield plain(_answer(explanation.tags), "bold")
        if override:
            yield plain(f"The override {override.phrase!r} adds its tag, whatever the terms say.")
        given = "given" if label in explanation.tags else "not given"
        yield plain(f"The tag {label} is {given}. The terms put it at {percent(explanation.confidence)}.")
    elif override:
        yield plain(f"{label} (override)", "bold")
        yield plain(f"The override {override.phrase!r} decides, whatever the terms say.")
    elif explanation.decided_by == "none of these":
        yield plain(f"{label} (none of these)", "bold")
        yield plain(f"The text is too unlike every class. The nearest is {explanation.favoured}.")
    else:
        yield plain(f"{label} ({percent(explanation.confidence)})", "bold")
    if explanation.matched or override:
        yield _highlighted(explanation)
    if not explanation.matched:
        is_prior = explanation.decided_by == "terms"
        yield plain("No term matched, so this is the class's prior." if is_prior else "No term matched.")
        return
    yield ""
    rows = [(part.term, part.contribution) for part in explanation.contributions]
    rows += [("(bias)", explanation.bias), ("(score, in log-odds)", explanation.score)]
    against = "" if explanation.against is None else f", against {explanation.against}"
    head = ["term", f"for {explanation.favoured}{against}"]
    yield table(head, ([name, f"{value:+.3f}"] for name, value in rows), "lr")


def _highlighted(explanation: Explanation) -> Text:
    """Terms for the label are bold and those against it underlined, so that colour is not needed."""
    pull = [0.0] * len(explanation.text)
    for part in explanation.contributions:
        for start, end in part.spans:
            for at in range(start, end):
                pull[at] += part.contribution
    styles = ["bold cyan" if value > 0 else "underline yellow" if value < 0 else "" for value in pull]
    for start, end in explanation.override.spans if explanation.override else ():
        styles[start:end] = ["bold underline"] * (end - start)
    cuts = [at for at in range(len(styles)) if not at or styles[at] != styles[at - 1]]
    return Text.assemble(
        *(plain(explanation.text[start:end], styles[start]) for start, end in pairwise([*cuts, len(styles)]))
    )


def show_model_terms(result: ModelTerms, layout: Layout) -> Iterator[RenderableType]:
    top = result.top or _MODEL_TERMS
    if result.overrides:
        yield plain(
            f"{_some(top, len(result.overrides), 'override')}, which decide whatever the terms say", "bold"
        )
        rules = ([one.phrase, one.label, " · ".join(one.exceptions)] for one in result.overrides[:top])
        yield table(["phrase", "class", "except"], rules, "l")
        yield ""
    has_unseen = False
    for label, terms in result.classes.items():
        entries = result.families(label, top)
        n_shown = sum(len(entry) for entry in entries)
        families = f", in {len(entries):,} rows" if 1 < len(entries) < n_shown else ""
        yield plain(f"{label}: {_some(n_shown, len(terms), 'term')}{families}", "bold")
        rows = [
            [
                head.term,
                f"{head.weight:.2f}",
                f"{head.texts:,}" if head.texts else "unseen",
                _forms(head, rest),
            ]
            for head, *rest in entries
        ]
        has_unseen |= any(not entry[0].texts for entry in entries)
        width = 3 + any(row[3] for row in rows)
        yield table(["term", "weight", "texts", "as in"][:width], (row[:width] for row in rows), "lrrl")
        yield ""
    if has_unseen:
        yield plain("An unseen term is in no training text. It is from a teacher, a word list or an edit.")


def _forms(head: ListedTerm, rest: list[ListedTerm]) -> str:
    forms = [*head.forms, *(form for member in rest for form in member.forms or [member.term])]
    return _fitting(list(dict.fromkeys(forms)), _FORMS_WIDTH)


def _some(n_shown: int, n: int, noun: str) -> str:
    return (f"{n_shown:,} of " if n > n_shown else "") + counted(n, noun)


def show_subjects(found: Subjects, layout: Layout) -> Iterator[RenderableType]:
    for entry in found.classes:
        shown = f"the first {len(entry.subjects):,} of " if entry.n_subjects > len(entry.subjects) else ""
        size = counted(entry.n_subjects, "subject")
        yield plain(f"{entry.label}: {shown}{size} in {counted(entry.texts, 'text')}", "bold")
        rows = [
            [subject.word, " · ".join(subject.said), f"{subject.texts:,}", marked(subject.quotes[0])]
            for subject in entry.subjects
        ]
        head = ["subject", "said of it", "texts", "for example"]
        yield table(head, rows, "llrl") if rows else plain("No noun recurs.")
        yield from _breakdowns(entry.by, [(one.word, one.by) for one in entry.subjects], layout.width)
        yield ""


def show_themes(found: Themes, layout: Layout) -> Iterator[RenderableType]:
    yield plain(f"{counted(len(found.themes), 'theme')} in {counted(found.texts, 'different text')}", "bold")
    for number, theme in enumerate(found.themes, 1):
        yield ""
        size = f" ({counted(theme.texts, 'text')}, {percent(theme.share)})"
        yield Text.assemble(plain(f"{number}. {' · '.join(theme.terms)}", "bold"), plain(size))
        for quote in theme.quotes:
            yield Text.assemble("   ", marked(quote))
    rows = [(f"{number}. {theme.terms[0]}", theme.by) for number, theme in enumerate(found.themes, 1)]
    yield from _breakdowns(found.by, rows, layout.width)


def show_listing(listing: TermListing, layout: Layout) -> Iterator[RenderableType]:
    if len(listing.classes) > _CLASSES_WITH_TABLES:
        yield table(
            ["class", "texts", "terms"],
            (
                [one.label, f"{one.texts:,}", " · ".join(row.term for row in one.terms)]
                for one in listing.classes
            ),
            "lrl",
        )
        yield plain("With so many classes, the counts and the quotes are only in a saved table or JSON.")
        return
    head = ["term", listing.score, "texts", "rate", "others", "rate"]
    for entry in listing.classes:
        cut = f", its first {counted(len(entry.terms), 'term')}" if entry.has_more else ""
        yield plain(f"{entry.label}: {counted(entry.texts, 'text')}{cut}", "bold")
        if not entry.terms:
            yield plain("No term is commoner in this class than outside it.")
        elif layout.width >= _WIDE:
            rows = ([row.term, *_figures(row), _variants(row), marked(row.quote)] for row in entry.terms)
            yield table([*head, "variants", "example"], rows, "lrrrrrll")
        else:
            yield _NarrowTable(head, entry.terms)
        texts = [
            (
                row.term,
                {name: {value: one.texts for value, one in own.items()} for name, own in row.by.items()},
            )
            for row in entry.terms
        ]
        yield from _breakdowns(entry.by, texts, layout.width)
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
            yield Text.assemble("  ", marked(row.quote), style="dim")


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
    return _fitting(row.variants, _VARIANTS_WIDTH)


def _fitting(words: list[str], width: int) -> str:
    """As many as there is room for, and the number of the others."""
    widths = accumulate(cell_len(word) + len(" · ") for word in words)
    shown = words[: max(1, sum(used <= width for used in widths))]
    return " · ".join(shown) + (f" +{hidden}" if (hidden := len(words) - len(shown)) else "")


def marked(quote: Excerpt) -> Text:
    """With its terms in bold."""
    return Text.assemble(*(plain(piece.text, "bold" if piece.side else "") for piece in quote.pieces))


def _with_variants(row: TermRow) -> Text:
    return Text.assemble(plain(row.term, "bold"), plain(f" ({_variants(row)})" if row.variants else ""))


def _breakdowns(
    sizes: Split[int], rows: Sequence[tuple[str, Split[int]]], width: int
) -> Iterator[RenderableType]:
    for column, own in sizes.items() if rows else ():
        yield ""
        yield from _breakdown(column, own, [(name, split[column]) for name, split in rows], width)


def _breakdown(
    column: str, sizes: dict[str, int], rows: Sequence[tuple[str, dict[str, int]]], width: int
) -> Iterator[RenderableType]:
    """Rows down and values across: as many of the commonest values as there is room for."""
    names = [f"by {column}", "(all texts)", *(name for name, _ in rows)]
    columns = {
        value: [value or "(empty)", f"{size:,}", *(_cell(texts[value], size) for _, texts in rows)]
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


def _cell(texts: int, size: int) -> str:
    return f"{texts:,} ({texts / size:.0%})" if texts else "0"
