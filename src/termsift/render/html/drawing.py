"""Draw blocks as HTML, for notebooks and pages alike. Users' words are escaped."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from markupsafe import Markup, escape

from termsift.render.blocks import Bar, Block, Paragraph, TableBlock
from termsift.render.wording import Wording
from termsift.render.words import Words

_ELEMENTS = {
    "": "{}",
    "heading": "<h3>{}</h3>",
    "sentence": "<p>{}</p>",
    "note": '<p class="note">{}</p>',
    "quote": '<blockquote dir="auto">{}</blockquote>',
    "gap": '<div class="gap"></div>',
    "strong": "<strong>{}</strong>",
    "quiet": "<small>{}</small>",
    "for": "<mark>{}</mark>",
    "against": '<mark class="against">{}</mark>',
    "phrase": '<mark class="phrase">{}</mark>',
    "best": '<strong class="best">{}</strong>',
    "warning": '<span class="tag warning">{}</span>',
}
# A page's policy allows no inline style, so a bar is drawn in SVG.
_BAR = Markup('<svg class="bar {}" aria-hidden="true"><rect width="{:.1%}" height="100%" rx="3"/></svg>')
_TABLE = Markup(
    '<div class="scroll" tabindex="0" role="region" aria-label="{}">'
    "<table{}><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>"
)
# The last two classes keep a notebook from reading dollar signs as mathematics.
_FRAGMENT = Markup('<div lang="{}" class="termsift tex2jax_ignore mathjax_ignore"><style>{}</style>{}</div>')


def draw(blocks: Iterable[Block], wording: Wording) -> Markup:
    """The blocks as elements, which `base.css` styles in a page."""
    return Markup("\n").join(
        Markup(_ELEMENTS[block.kind]).format(inline(block.words, wording))
        if isinstance(block, Paragraph)
        else _table(block, wording)
        for block in blocks
    )


def fragment(blocks: Iterable[Block], wording: Wording) -> str:
    """The blocks for a notebook: with no script, and a style that touches nothing else."""
    return encodable(_FRAGMENT.format(wording("page.tag"), asset("notebook.css"), draw(blocks, wording)))


def inline(words: Words, wording: Wording) -> Markup:
    return Markup().join(Markup(_ELEMENTS[style]).format(text) for text, style in wording.runs(words))


def bar(share: float, classes: str = "") -> Markup:
    return _BAR.format(classes, share)


def breakable(name: str) -> Markup:
    """A name such as `card_arrival`, with places between its words at which a narrow page may break it."""
    return Markup("<wbr>").join(re.split(r"(?<=[_./|])(?=\w)|(?<=[a-z])(?=[A-Z])", name))


@cache
def asset(name: str) -> Markup:
    """A style or script of this package."""
    return Markup(files(__package__).joinpath(name).read_text("utf-8"))


def encodable(html: str) -> str:
    """The same without lone surrogates, which cannot be saved as UTF-8."""
    return html.encode(errors="replace").decode()


def _table(table: TableBlock, wording: Wording) -> Markup:
    def cell(words: Words, side: str, scope: str) -> Markup:
        if isinstance(words, Bar):
            return Markup('<td class="wide-only">{}</td>').format(bar(words.share, f"track {words.tone}"))
        if scope == "col" and words == "":
            return Markup('<td class="no-head"></td>')
        if scope == "row":
            runs = wording.runs(words)
            content = Markup().join(Markup(_ELEMENTS[style]).format(breakable(text)) for text, style in runs)
        else:
            content = escape(wording.title(words)) if scope else inline(words, wording)
        tag, attributes = ("th", f' scope="{scope}"') if scope else ("td", "")
        attributes += ' class="number"' if side == "r" else ""
        return Markup(f"<{tag}{attributes}>{{}}</{tag}>").format(content)

    sides, rows = table.sides, []
    for at, row in enumerate(table.rows):
        cells = (cell(row[k], side, "" if k else "row") for k, side in enumerate(sides))
        rows.append(Markup("<tr>{}</tr>").format(Markup().join(cells)))
        if table.beneath:
            line = inline(table.beneath[at], wording)
            rows.append(Markup('<tr><td class="note" colspan="{}">{}</td></tr>').format(len(sides), line))
    head = Markup().join(cell(words, side, "col") for words, side in zip(table.head, sides, strict=True))
    name = Markup(' id="{}"').format(table.name) if table.name else ""
    return _TABLE.format(wording.title(table.head[0]), name, head, Markup("\n").join(rows))
