"""Fill a template. Every value is escaped, and the page may run only the style and script that it ships."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from termsift.core.version import __version__
from termsift.core.wording import inert
from termsift.render.blocks import amount, bracket, percent
from termsift.render.html.wording import Wording


def render(template: str, language: str, **values: Any) -> str:
    page = _environment().get_template(template).render(say=Wording(language), **values)
    # A lone surrogate cannot be saved as UTF-8.
    return page.encode(errors="replace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # A label must not be able to turn the sentence around it right to left.
        finalize=lambda value: value if isinstance(value, Markup) else inert(str(value)),
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "percent": percent,
        "amount": amount,
        "bracket": bracket,
        "breakable": _breakable,
        "digest": _digest,
    }
    environment.globals |= {
        "style": _asset("page.css"),
        "script": _asset("page.js"),
        "asset": _asset,
        "version": __version__,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text("utf-8"))


def _breakable(label: object) -> Markup:
    """A name such as `card_arrival`, with places between its words at which a narrow page may break it."""
    return Markup("<wbr>").join(re.split(r"(?<=[_./|])(?=\w)|(?<=[a-z])(?=[A-Z])", inert(str(label))))


def _digest(source: str) -> Markup:
    """The name by which a Content-Security-Policy allows this inline source."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'")
