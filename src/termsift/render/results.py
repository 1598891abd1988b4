"""Show any result, or a model: in a terminal, as JSON, or in a notebook."""

import json
from importlib import import_module
from itertools import groupby
from typing import Any

from termsift.core.results import Result
from termsift.render.blocks import GAP, Block, Viewport
from termsift.render.wording import Wording

_TEXT_WIDTH = 160


def describe(result: Any, viewport: Viewport) -> list[Block]:
    """The blocks of the result's view. Only that one is loaded, since some analyses are slow to import."""
    name = result.view if isinstance(result, Result) else "model"
    blocks = import_module(f"termsift.render.views.{name}").describe(result, viewport)
    groups = (group for is_gap, group in groupby(blocks, lambda block: block is GAP) if not is_gap)
    return [block for group in groups for block in (GAP, *group)][1:]


def as_text(result: Result, language: str = "en") -> str:
    """Plain text, whose advice names Python's keywords."""
    return _drawn(result, _wording(result, language), width=_TEXT_WIDTH, force_terminal=False)


def as_printed(result: Result, language: str, top: int | None, fits_terminal: bool) -> str:
    """What a command prints: styled if that is to a terminal, and with advice that names options."""
    return _drawn(result, _wording(result, language, True), top, width=None if fits_terminal else _TEXT_WIDTH)


def as_html(result: Any, language: str = "en") -> str:
    """A fragment for a notebook."""
    from termsift.render.html.drawing import fragment

    return fragment(describe(result, Viewport(_TEXT_WIDTH)), _wording(result, language))


def as_json(result: Result, encoding: str = "utf-8") -> str:
    """The result's JSON, in readable Unicode where that is safe to print."""
    document = result.to_dict()
    text = json.dumps(document, ensure_ascii=False, indent=2)
    is_safe = encoding.lower() == "utf-8" and text.replace("\n", "").isprintable()
    return text if is_safe else json.dumps(document, indent=2)


def _wording(result: Any, language: str, is_command: bool = False) -> Wording:
    return Wording(language, getattr(result, "gives_tags", False), is_command)


def _drawn(result: Result, wording: Wording, top: int | None = None, **options: Any) -> str:
    from rich.console import Console

    from termsift.render.terminal import draw

    console = Console(force_jupyter=False, **options)
    return draw(describe(result, Viewport(console.width, top)), wording, console).rstrip()
