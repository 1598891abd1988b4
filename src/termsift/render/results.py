"""Show any result: in a terminal, as JSON, or in a notebook."""

import json
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from rich.console import Console, RenderableType

from termsift.core.results import Result
from termsift.model.model import Model
from termsift.render.blocks import Layout

_TEXT_WIDTH = 160


def print_result(result: Result, layout: Layout, console: Console) -> str:
    """The result as `console` would print it, without spaces at the ends of lines."""
    with console.capture() as captured:
        for block in _blocks(result, layout):
            console.print(block)
    return "\n".join(line.rstrip() for line in captured.get().split("\n")).rstrip()


def plain_console(fits_terminal: bool = False, **options: Any) -> Console:
    """A console that finds no markup in what it prints."""
    return Console(
        width=None if fits_terminal else _TEXT_WIDTH, markup=False, highlight=False, emoji=False, **options
    )


def as_text(result: Result) -> str:
    return print_result(result, Layout(_TEXT_WIDTH), plain_console(color_system=None, force_jupyter=False))


def as_json(result: Result, encoding: str = "utf-8") -> str:
    """It is readable Unicode where that is safe to print."""
    document = result.to_dict()
    text = json.dumps(document, ensure_ascii=False, indent=2)
    is_safe = encoding.lower() == "utf-8" and text.replace("\n", "").isprintable()
    return text if is_safe else json.dumps(document, indent=2)


def as_html(result: Result | Model) -> str:
    """A fragment with no script, whose inline styles take the notebook's colours and touch nothing else."""
    from termsift.render.html import notebook

    if isinstance(result, Model):
        return notebook.model_html(result)
    return notebook.blocks_html(_blocks(result, Layout(_TEXT_WIDTH)))


def _blocks(result: Result, layout: Layout) -> Iterator[RenderableType]:
    # Only the view that is needed is loaded, since some analyses are slow to import.
    module, _, function = result.view.partition(".")
    return getattr(import_module(f"termsift.render.{module}"), function)(result, layout)
