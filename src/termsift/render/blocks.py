"""The blocks that a view describes a result with. They do not know where they will be drawn."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from termsift.render.words import Message, Words


class Viewport(NamedTuple):
    """How much room a view has."""

    width: int  # in characters
    top: int | None = None  # how many entries of a long list to show; None leaves that to the view

    def limit(self, usual: int) -> int:
        return usual if self.top is None else self.top


class Bar(NamedTuple):
    """A table's cell that pictures the figure beside it. A log or a narrow terminal leaves it out."""

    share: float
    tone: Literal["", "grey", "orange"] = ""


class Paragraph(NamedTuple):
    """Words on a line of their own. The functions below make each kind."""

    kind: Literal["heading", "sentence", "note", "quote", "gap"]
    words: Words = ""


class TableBlock(NamedTuple):
    """Rows of words and bars under a head."""

    head: Sequence[Words]
    rows: Sequence[Sequence[Words]]
    align: str = "l"  # l or r for each column; the last letter serves for any further ones
    beneath: Sequence[Words] = ()  # for each row, a line that has no room in it
    name: str = ""  # by which a page's style and script find it

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.head), self.align[-1])[: len(self.head)]


Block: TypeAlias = Paragraph | TableBlock
Blocks: TypeAlias = Iterator[Block]
# Parts one group of blocks from the next. Several in a row count as one, and at either end as none.
GAP = Paragraph("gap")


def heading(key: str, /, **values: Any) -> Paragraph:
    return Paragraph("heading", Message(key, values))


def sentence(key: str, /, **values: Any) -> Paragraph:
    return Paragraph("sentence", Message(key, values))


def note(key: str, /, **values: Any) -> Paragraph:
    return Paragraph("note", Message(key, values))


def more(hidden: int, key: str = "common.more") -> Blocks:
    """The sentence that says how much of a list was cut, if any was."""
    if hidden > 0:
        yield sentence(key, n=hidden)
