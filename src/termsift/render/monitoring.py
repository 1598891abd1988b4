"""The page of what `monitor` found."""

from termsift.monitor.monitoring import Monitoring
from termsift.render.html.rendering import render
from termsift.render.views import monitoring as view
from termsift.render.views.story import Story
from termsift.render.wording import Wording
from termsift.render.words import Series, say

_GROUPS = 30


def monitor_page(result: Monitoring, files: list[str], language: str, title: str | None) -> str:
    return render(
        "monitor.html",
        Wording(language, result.gives_tags, is_command=True),
        name=title or (Series(files, 3) if files else say("monitor.untitled")),
        result=result,
        story=Story(result),
        view=view,
        compared=result.labels[: view.COLUMNS],
        limits={"labels": view.LABELS, "charts": view.CHARTS, "groups": _GROUPS},
    )
