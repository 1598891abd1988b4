"""Draw blocks in a terminal. Rich is given only `Text`, so it finds no markup in users' words."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.segment import SegmentLines
from rich.table import Table
from rich.text import Text

from termsift.render.blocks import Bar, Block, Paragraph, TableBlock
from termsift.render.wording import Wording
from termsift.render.words import Words

# Marks differ in more than colour.
_STYLES = {
    "heading": "bold",
    "note": "dim",
    "strong": "bold",
    "quiet": "dim",
    "for": "bold cyan",
    "against": "underline yellow",
    "phrase": "bold underline",
    "best": "bold cyan",
    "warning": "yellow",
}
_INDENT = 3
_BAR_WIDTH, _WIDTH_FOR_BARS = 12, 120
_LEAST_NAME_WIDTH = 10


def draw(blocks: Iterable[Block], wording: Wording, console: Console) -> str:
    """The blocks as `console` would print them, with no spaces at the ends of lines."""
    with console.capture() as captured:
        for block in blocks:
            if isinstance(block, Paragraph):
                text = _text(block.words, wording, _STYLES.get(block.kind, ""))
                console.print(Padding.indent(text, _INDENT) if block.kind == "quote" else text)
            else:
                for part in _table(block, wording, console):
                    console.print(part)
    return "\n".join(line.rstrip() for line in captured.get().split("\n"))


def _text(words: Words, wording: Wording, style: str = "") -> Text:
    runs = (
        (text.replace("\n", "\\n").replace("\t", " "), _STYLES.get(own, ""))
        for text, own in wording.runs(words)
    )
    return Text.assemble(*runs, style=style)


def _table(block: TableBlock, wording: Wording, console: Console) -> Iterator[RenderableType]:
    def cell(words: Words) -> RenderableType:
        if isinstance(words, Bar):
            return ProgressBar(1, words.share, _BAR_WIDTH, complete_style="cyan", finished_style="cyan")
        return _text(words, wording)

    has_room = console.is_terminal and console.width >= _WIDTH_FOR_BARS
    bars = {at for row in block.rows for at, words in enumerate(row) if isinstance(words, Bar)}
    shown = [at for at in range(len(block.head)) if has_room or at not in bars]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at in shown:
        table.add_column(
            cell(block.head[at]),
            justify="left" if block.sides[at] == "l" else "right",
            overflow="ellipsis" if block.beneath else "fold",
            no_wrap=bool(block.beneath),
        )
    for row in block.rows:
        table.add_row(*(cell(row[at]) for at in shown))
    if not block.beneath:
        yield table
        return

    # Rich cannot span columns, so each row is kept to one line and the lines are dealt out.
    first, *others = table.columns
    taken = sum(max(console.measure(one).maximum for one in (c.header, *c.cells)) + 2 for c in others)
    first.max_width = max(console.width - taken, _LEAST_NAME_WIDTH)
    lines = console.render_lines(table, new_lines=True)
    yield SegmentLines(lines[: -len(block.rows)])
    for line, words in zip(lines[-len(block.rows) :], block.beneath, strict=True):
        yield SegmentLines([line])
        yield Text.assemble("  ", _text(words, wording), style="dim")
