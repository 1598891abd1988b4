"""The page of what `monitor` found."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from termsift.core.arrays import Label
from termsift.monitor.monitoring import Monitoring
from termsift.monitor.shares import Mix, Rate
from termsift.render.html.rendering import render
from termsift.render.views import monitoring as view
from termsift.render.wording import Wording
from termsift.render.words import Series, Words, say

_GROUPS, _GROUP_TABLES, _PERIODS = 30, 3, 53
# More periods than this go on in a second table, so that paper has room for them.
_PERIODS_ACROSS = 12
_SOLID_TEXTS = 20


class ShareGrid(NamedTuple):
    """A table of shares. A cell is a mix and the label whose share it shows; with no texts the mix is None."""

    heads: Sequence[Words]
    rows: list[tuple[Words, list[tuple[Mix | None, Label]]]]
    top: float  # the share that gets the deepest shade


def monitor_page(result: Monitoring, files: list[str], language: str, title: str | None) -> str:
    periods = [mix.name for mix in result.periods if mix.name not in result.stray_periods][-_PERIODS:]
    return render(
        "monitor.html",
        Wording(language, result.gives_tags, is_command=True),
        name=title or (Series(files, 3) if files else say("monitor.untitled")),
        result=result,
        view=view,
        solid=_solid,
        periods=periods,
        by_group=list(_group_grids(result, periods)),
        by_class=_over_time([(label, result.periods, label) for label in result.labels], periods),
    )


def _group_grids(result: Monitoring, periods: list[str]) -> Iterator[tuple[Words, list[ShareGrid], int]]:
    """A title, its tables and the number of groups left out, for each column and, with dates, leading label."""
    # Of two classes, the second only mirrors the first.
    labels = result.labels[: 1 if len(result.labels) == 2 and not result.gives_tags else None]
    for column, groups in view.by_column(result).items():
        shown = [(view.name_of(group.name), group) for group in groups[:_GROUPS]]
        if periods[1:]:
            for label in labels[:_GROUP_TABLES]:
                grids = _over_time([(name, group.periods, label) for name, group in shown], periods)
                yield say("monitor.shares.of_by", label=label, column=column), grids, len(groups) - len(shown)
        else:
            heads = result.labels[: view.LABELS // 2]
            grid = _scaled(heads, [(name, [(group, label) for label in heads]) for name, group in shown])
            yield say("monitor.shares.by", column=column), [grid], len(groups) - len(shown)


def _over_time(series: Sequence[tuple[Words, Sequence[Mix], Label]], periods: list[str]) -> list[ShareGrid]:
    """The tables of some rows, each a name, its periods and a label. They are all on one scale."""
    named = [(name, {mix.name: mix for mix in mixes}, label) for name, mixes, label in series]
    whole = _scaled(periods, [(name, [(own.get(at), label) for at in periods]) for name, own, label in named])
    parts = [slice(start, start + _PERIODS_ACROSS) for start in range(0, len(periods), _PERIODS_ACROSS)]
    return [ShareGrid(periods[at], [(name, row[at]) for name, row in whole.rows], whole.top) for at in parts]


def _scaled(heads: Sequence[Words], rows: list[tuple[Words, list[tuple[Mix | None, Label]]]]) -> ShareGrid:
    shares = (mix.shares[label] for _, row in rows for mix, label in row if mix and _solid([mix]))
    return ShareGrid(heads, rows, max(shares, default=0) or 1)


def _solid(figures: Sequence[Mix | Rate]) -> list[Mix | Rate]:
    """Those whose shares mean enough to be shaded, and to set a scale."""
    return [figure for figure in figures if figure.texts >= _SOLID_TEXTS and not figure.is_void]
