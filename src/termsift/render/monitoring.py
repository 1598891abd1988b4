"""The page of what `monitor` found."""

from collections.abc import Iterable

from termsift.monitor.monitoring import Monitoring
from termsift.monitor.shares import Mix, Rate
from termsift.render.html.rendering import render
from termsift.render.views import monitoring as view
from termsift.render.wording import Wording
from termsift.render.words import Series, say

_GROUPS, _GROUP_TABLES, _PERIODS = 30, 3, 60
_SOLID_TEXTS = 20


def monitor_page(result: Monitoring, files: list[str], language: str, title: str | None) -> str:
    return render(
        "monitor.html",
        Wording(language, result.gives_tags, is_command=True),
        name=title or (Series(files, 3) if files else say("monitor.untitled")),
        result=result,
        view=view,
        solid=_solid,
        periods=[mix.name for mix in view.periods(result)][-_PERIODS:],
        limits={"groups": _GROUPS, "tables": min(view.n_telling(result), _GROUP_TABLES)},
    )


def _solid(figures: Iterable[Mix | Rate]) -> list[Mix | Rate]:
    """Those whose shares mean enough to be shaded, and to set a scale."""
    return [figure for figure in figures if figure.texts >= _SOLID_TEXTS and not figure.is_void]
