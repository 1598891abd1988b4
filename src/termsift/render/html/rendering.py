"""Fill a template. Every value is escaped, and the page may run only the style and script that it ships."""

import base64
import hashlib
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from termsift.core.version import __version__
from termsift.render import words
from termsift.render.html import drawing
from termsift.render.wording import Wording


def render(template: str, wording: Wording, **values: Any) -> str:
    """The whole page. A template has `say` for its wording, and `draw` for any blocks."""
    return drawing.encodable(_environment(wording).get_template(template).render(**values))


@cache
def _environment(wording: Wording) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else wording.text(value),
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "percent": words.percent,
        "amount": words.amount,
        "bracket": words.bracket,
        "breakable": lambda name: drawing.breakable(wording.text(name)),
        "marked": lambda excerpt: drawing.inline(words.marked(excerpt.pieces), wording),
        "digest": _digest,
    }
    environment.globals |= {
        "say": wording,
        "title": lambda key: wording.title(words.say(key)),
        "draw": partial(drawing.draw, wording=wording),
        "bar": drawing.bar,
        "asset": drawing.asset,
        "version": __version__,
    }
    return environment


def _digest(source: str) -> Markup:
    """The name by which a Content-Security-Policy allows this inline source."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'")
