"""Results and models as fragments of HTML for a notebook."""

from collections.abc import Iterable

from markupsafe import Markup, escape
from rich.table import Table
from rich.text import Text

from termsift.evaluate.performance import Performance
from termsift.model.model import Model
from termsift.render.html.rendering import render

_CLASSES = 12
_TERMS = 10
_CELL = "padding:2px 12px 2px 0;border-top:1px solid #8884;text-align:"
# What the words of a terminal style look like on a page, in colours that suit light and dark themes.
_STYLES = {
    "bold": "font-weight:600",
    "dim": "opacity:.7",
    "underline": "text-decoration:underline",
    "cyan": "background:#3b82f640",
    "yellow": "background:#f59e0b40",
}


def model_html(model: Model, language: str = "en") -> str:
    """The compact form of the report."""
    scores, labels = Performance.held_out(model), model.classes_.tolist()
    leading = model.leading_terms(_TERMS)
    largest = sorted(range(len(labels)), key=lambda k: -model.priors_[k])[:_CLASSES]
    rows = [(labels[k], scores and scores.classes[k], leading[labels[k]]) for k in sorted(largest)]
    return render("notebook.html", language, model=model, scores=scores, rows=rows)


def blocks_html(blocks: Iterable[object]) -> str:
    """The lines and tables of a view."""
    body = Markup().join(
        _table(block)
        if isinstance(block, Table)
        else Markup('<div style="min-height:.8em">{}</div>').format(_text(block))
        for block in blocks
    )
    # The two classes keep a notebook from reading dollar signs as mathematics.
    frame = Markup(
        '<div class="termsift tex2jax_ignore mathjax_ignore" '
        'style="font:13px/1.5 system-ui,sans-serif">{}</div>'
    )
    return str(frame.format(body)).encode(errors="replace").decode()


def _table(table: Table) -> Markup:
    def row(tag: str, cells: Iterable[object]) -> Markup:
        cell = Markup(f'<{tag} style="{_CELL}{{}}">{{}}</{tag}>')
        drawn = (
            cell.format(column.justify, _text(value))
            for column, value in zip(table.columns, cells, strict=True)
        )
        return Markup("<tr>{}</tr>").format(Markup().join(drawn))

    body = zip(*(column.cells for column in table.columns), strict=True)
    rows = [row("th", (column.header for column in table.columns)), *(row("td", cells) for cells in body)]
    return Markup(
        '<table style="border-collapse:collapse;margin:0;font:inherit;color:inherit">{}</table>'
    ).format(Markup().join(rows))


def _text(text: object) -> Markup:
    if not isinstance(text, Text):
        return escape(text)
    pieces, at = [], 0
    for start, end, style in text.spans:
        pieces += [escape(text.plain[at:start]), _styled(escape(text.plain[start:end]), style)]
        at = end
    return _styled(Markup().join([*pieces, escape(text.plain[at:])]), text.style)


def _styled(content: Markup, style: object) -> Markup:
    rules = ";".join(_STYLES[word] for word in str(style).split())
    return Markup('<span style="{}">{}</span>').format(rules, content) if rules else content
