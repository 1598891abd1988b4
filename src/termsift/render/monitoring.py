"""The page of what `monitor` found."""

from collections.abc import Iterable

from termsift.monitoring.monitoring import Monitoring
from termsift.monitoring.shares import ClassShares, Rate
from termsift.render.html.rendering import render
from termsift.render.views import monitoring as view
from termsift.render.wording import Wording
from termsift.render.words import Series, say

_GROUPS = 30
_GROUP_TABLES = 3
_SUBJECT_TABLES = 6
_PERIODS = 60
_SOLID_TEXTS = 20


def monitor_page(result: Monitoring, files: list[str], language: str, title: str | None) -> str:
    return render(
        "monitor.html",
        Wording(language, result.gives_tags, is_command=True),
        name=title or (Series(files, 3) if files else say("monitor.untitled")),
        result=result,
        view=view,
        solid=_solid,
        periods=[distribution.name for distribution in view.periods(result)][-_PERIODS:],
        limits={
            "groups": _GROUPS,
            "tables": min(view.n_informative_labels(result), _GROUP_TABLES),
            "subjects": _SUBJECT_TABLES,
        },
    )


def _solid(figures: Iterable[ClassShares | Rate]) -> list[ClassShares | Rate]:
    """Those with enough texts to be shaded, and to set a scale."""
    return [figure for figure in figures if figure.texts >= _SOLID_TEXTS]
