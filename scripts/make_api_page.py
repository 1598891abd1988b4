"""Write docs/reference/api.md from the signatures and docstrings of the public names.

    python scripts/make_api_page.py

It also lists the parameters that no docstring describes, which fail the manual's test.
"""

import dataclasses
import inspect
import re
import sys
import textwrap
import typing
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

import termsift
from termsift.core.results import Result, TableResult

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference" / "api.md"

GROUPS = {
    "Estimators": "TermClassifier TagClassifier TermRegressor DomainAdapter",
    "Training and using a model": "train load Model evaluate adapt",
    "Labelling and the cascade": "Cascade Labels suggest write_suggestions",
    "Checking and exploring": "report terms subjects audit compare diff monitor",
    "Files": "read write write_predictions",
    "Feature selection": "TermVectorizer ForwardSelector TermSelector ThreeWaySelector ReductSelector",
}
# These mean the same everywhere, so a docstring describes them only where it has more to say.
COMMON = {
    "X": "A column of texts: a list, or a NumPy, pandas, Polars, Arrow or Dask column. Or a table from "
    "`read`. For a selector or a score, a matrix of counts, documents by terms.",
    "y": "A column of labels. For a table it may be left out, or name a column.",
    "sample_weight": "How many texts each row stands for. For a table, the name of a column.",
    "model": "A `Model`, or a fitted estimator.",
    "path": "The file to read or write.",
}
# Members that only other parts of the package call.
_INTERNAL = {
    "score_texts",
    "score_parts",
    "declares_tags",
    "reasons",
    "influence",
    "canonical",
    "sealed",
    "text_batches",
    "recording",
    "portable",
    "has_bans",
    "dataset",
}
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_WIDTH = 120


class Docstring(NamedTuple):
    """A numpydoc docstring."""

    text: str
    parameters: dict[str, str]  # by the names as they are written, such as "X, y"
    attributes: dict[str, str]
    example: str

    @staticmethod
    def of(subject: Any) -> "Docstring":
        text, *rest = _HEADING.split(inspect.cleandoc(subject.__doc__ or "") + "\n")
        sections = dict(zip(rest[::2], rest[1::2], strict=True))
        text = text.partition(">>>")[0]
        # A dataclass without a docstring is given its signature as one.
        text = "" if text.startswith(f"{getattr(subject, '__name__', '')}(") else text
        if "Returns" in sections:
            text += f" Returns: {sections['Returns']}"
        return Docstring(
            " ".join(text.split()),
            *(_entries(sections.get(name, "")) for name in ("Parameters", "Attributes")),
            sections.get("Examples", "").strip(),
        )

    def describes(self, name: str) -> bool:
        listed = _names(key for key, meaning in self.parameters.items() if meaning)
        return name in listed or bool(re.search(rf"`\**{name}[`=]", self.text))


def page() -> str:
    """The text of the page."""
    public, results = _public(), _results()
    classes = {name: found for name, found in public.items() if isinstance(found, type)}
    errors = {name: found for name, found in classes.items() if issubclass(found, Exception)}
    scores = {name: getattr(termsift.scores, name) for name in termsift.scores.__all__}
    blocks = [
        "# Python API",
        _wrap(
            "Every public name of `termsift`, whose version is `termsift.__version__`. Estimators also have "
            "scikit-learn's usual methods. `python scripts/make_api_page.py` writes this page from the "
            "docstrings. These parameters mean the same everywhere:"
        ),
        _bullets(COMMON),
        "The names are grouped as follows. The examples assume `from termsift import *`.",
        "\n".join(_bullet(title, _links(names.split())) for title, names in GROUPS.items()),
        *(block for title, names in GROUPS.items() for block in _group(title, names.split())),
        "## Scores",
        _wrap(f"{Docstring.of(termsift.scores).text} Each is `scores.NAME{_signature(scores['chi2'])}`."),
        _bullets(Docstring.of(scores["chi2"]).parameters),
        "They are:",
        _bullets({name: found.__doc__.partition("\n")[0] for name, found in scores.items()}),
        "## Results",
        "A result shows itself in a terminal and a notebook. All have `to_dict`, and tables the rest too.",
        "\n".join(
            _member(name, found) for kind in (Result, TableResult) for name, found in _members(kind, [kind])
        ),
        *(_class(found, is_built_by_users=False) for found in results),
        "## Records",
        "The parts of results and models, with their attributes.",
        "\n".join(map(_record, _records([*classes.values(), *results]))),
        "## Errors and warnings",
        _bullets({name: Docstring.of(found).text for name, found in errors.items()}),
    ]
    return "\n\n".join(blocks) + "\n"


def undescribed() -> list[str]:
    """The public names that have no docstring, and the parameters that theirs does not describe."""
    subjects = {name: found for name, found in _public().items() if callable(found)}
    subjects |= {f"scores.{name}": getattr(termsift.scores, name) for name in termsift.scores.__all__}
    for owner in [*(found for found in subjects.values() if isinstance(found, type)), *_results()]:
        subjects |= {found.__qualname__: found for _, found in _members(owner) if inspect.isfunction(found)}
    lacking = []
    for name, found in subjects.items():
        docstring = Docstring.of(found)
        if not docstring.text:
            lacking.append(f"{name}: no docstring")
        elif not re.search(r"(?:See|[Aa]s (?:in|for)) `\w+\.\w+`", docstring.text) and (
            missing := [
                p.name for p in _parameters(found) if p.name not in COMMON and not docstring.describes(p.name)
            ]
        ):
            lacking.append(f"{name}: {', '.join(missing)}")
    return lacking


def _public() -> dict[str, Any]:
    return {name: getattr(termsift, name) for name in sorted(termsift.__all__)}


def _results() -> list[type]:
    """The classes that users get back but do not build."""
    public = _public().values()
    methods = [found for owner in public if isinstance(owner, type) for _, found in _members(owner)]
    returned = {
        kind for found in filter(inspect.isfunction, [*public, *methods]) for kind in _returned(found)
    }
    return sorted(returned - {*filter(inspect.isclass, public)}, key=lambda kind: kind.__name__)


def _records(owners: list[type]) -> list[type]:
    """The classes of the attributes of these, at any depth."""
    seen = list(owners)
    for owner in seen:
        returned = [
            found.__annotations__.get("return") for _, found in _members(owner) if inspect.isfunction(found)
        ]
        for annotation in [*_fields(owner).values(), *returned]:
            seen += [
                kind for kind in dict.fromkeys(_our_classes(annotation)) if kind not in seen and _fields(kind)
            ]
    return sorted(seen[len(owners) :], key=lambda kind: kind.__name__)


def _returned(function: Any) -> list[type]:
    """Those of our classes that a function returns as they are, and not inside a list or a mapping."""
    annotation = inspect.signature(function).return_annotation
    kinds = typing.get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return [kind for kind in _our_classes(annotation) if kind in kinds]


def _our_classes(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, type) and annotation.__module__.startswith("termsift."):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _our_classes(argument)


def _fields(owner: type) -> dict[str, Any]:
    if dataclasses.is_dataclass(owner):
        found = {field.name: field.type for field in dataclasses.fields(owner)}
    elif owner is termsift.Model:
        found = {parameter.name: parameter.annotation for parameter in _parameters(owner)}
    else:
        found = owner.__annotations__ if issubclass(owner, tuple) else {}
    # Where a result lists its attributes, any others are for the package's own use.
    listed = _names(Docstring.of(owner).attributes) if issubclass(owner, Result) else set()
    return {
        name: kind for name, kind in found.items() if name in listed or not (listed or name.startswith("_"))
    }


def _members(owner: type, bases: list[type] | None = None) -> list[tuple[str, Any]]:
    """The methods and properties that we wrote, but for those that all results have."""
    shared = set() if bases or not issubclass(owner, Result) else set(dir(TableResult))
    members: dict[str, Any] = {}
    for base in bases or [base for base in owner.__mro__ if base.__module__.startswith("termsift.")]:
        for name, found in vars(base).items():
            found = found.__func__ if isinstance(found, classmethod) else found
            is_ours = inspect.isfunction(found) and found.__module__.startswith("termsift.")
            is_public = not name.startswith("_") and name not in _INTERNAL | shared
            if (
                is_public
                and (found.__doc__ or owner.__name__ in termsift.__all__)
                and (is_ours or isinstance(found, property | cached_property))
            ):
                members.setdefault(name, found)
    return list(members.items())


def _parameters(subject: Any) -> list[inspect.Parameter]:
    if isinstance(subject, type) and issubclass(subject, Exception):
        return []
    parameters = inspect.signature(subject).parameters.values()
    return [p for p in parameters if p.name not in ("self", "cls")]


def _signature(subject: Any) -> str:
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in _parameters(subject)]
    returned = " | ".join(kind.__name__ for kind in _returned(subject))
    return str(inspect.Signature(parameters)).replace("'", '"') + (f" -> {returned}" if returned else "")


def _links(names: list[str]) -> str:
    return ", ".join(f"[`{name}`](#{name.lower()})" for name in names)


def _group(title: str, names: list[str]) -> Iterator[str]:
    yield f"## {title}"
    for name in names:
        found = getattr(termsift, name)
        yield _class(found, is_built_by_users=True) if isinstance(found, type) else _function(name, found)


def _function(name: str, function: Any) -> str:
    docstring = Docstring.of(function)
    parts = (
        f"### {name}",
        f"```py\n{_wrap(name + _signature(function), indent='    ')}\n```",
        _wrap(docstring.text),
        docstring.example and f"```pycon\n{docstring.example}\n```",
        _bullets(docstring.parameters),
    )
    return "\n\n".join(filter(None, parts))


def _class(owner: type, is_built_by_users: bool) -> str:
    docstring, members = Docstring.of(owner), _members(owner)
    listed = _names(docstring.attributes)
    unlisted = [] if is_built_by_users else [name for name in _fields(owner) if name not in listed]
    attributes = docstring.attributes | ({", ".join(unlisted): ""} if unlisted else {})
    lines = [_bullets(attributes), *(_member(name, found) for name, found in members if name not in listed)]
    head = (
        _function(owner.__name__, owner)
        if is_built_by_users
        else f"### {owner.__name__}\n\n{_wrap(docstring.text)}"
    )
    body = "\n".join(filter(None, lines))
    return "\n\n".join(filter(None, [head, "It has:" if body and is_built_by_users else "", body]))


def _member(name: str, member: Any) -> str:
    docstring = Docstring.of(member)
    spelt = name + _signature(member) if inspect.isfunction(member) else name
    head = _bullet(f"`{spelt}`", docstring.text)
    return "\n".join(filter(None, [head, _bullets(docstring.parameters, "    ")]))


def _record(owner: type) -> str:
    names = ", ".join(f"`{name}`" for name in _fields(owner))
    return _bullet(f"`{owner.__name__}` ({names})", Docstring.of(owner).text)


def _entries(section: str) -> dict[str, str]:
    found = re.findall(r"^(\S[^:\n]*).*\n((?:(?: .*)?\n)*)", section, re.MULTILINE)
    return {names.strip(): " ".join(meaning.split()) for names, meaning in found}


def _names(keys: Any) -> set[str]:
    return {name.strip(" *") for key in keys for name in key.split(",")}


def _bullets(entries: dict[str, str], indent: str = "") -> str:
    return "\n".join(
        _bullet(", ".join(f"`{name.strip()}`" for name in names.split(",") if name), meaning, indent)
        for names, meaning in entries.items()
    )


def _bullet(head: str, meaning: str, indent: str = "") -> str:
    return _wrap(f"{head}: {meaning}" if meaning else head, f"{indent}- ", f"{indent}  ")


def _wrap(text: str, start: str = "", indent: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=start,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    sys.exit("\n".join(undescribed()) or None)
