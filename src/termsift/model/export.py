"""Write a model as one JavaScript or Python file that needs nothing else."""

import ast
import inspect
import json
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError
from termsift.core.results import plain_data
from termsift.core.version import __version__
from termsift.model.explainer import Explainer
from termsift.model.scorer import value_of
from termsift.text.characters import compact_table
from termsift.text.matching import Matcher

# JavaScript's logarithm can differ from Python's in the last digit, which would reorder reasons that tie.
_TABLED_COUNTS = 32
_TYPES_SUFFIX = {".js": ".d.ts", ".mjs": ".d.mts"}
_MARK, _TYPES_START = "A text classifier, exported by termsift", "export type Label = "
_HEAD = f"""{_MARK} {__version__}. To change it, export the model again.

It has `classes`, and `predict`, `%s` and `explain`, which take one text.
The code is under the MIT licence. Its table of characters derives from the Unicode Character Database
(Unicode License v3) and from OpenCC (Apache License 2.0)."""


def files_of_export(path: Path) -> list[Path]:
    """The files that an export to `path` writes: the code and, for JavaScript, its types."""
    return [path, path.with_suffix(_TYPES_SUFFIX[path.suffix])] if path.suffix in _TYPES_SUFFIX else [path]


def starts_as_export(start: bytes) -> bool:
    """Whether a file's first bytes are those of an export, or of its types."""
    return _MARK.encode() in start or start.startswith(_TYPES_START.encode())


def write_export(path: Path, model: Mapping[str, Any]) -> list[Path]:
    """Write what `portable` gives, with the code that runs it. Returns the files."""
    if path.suffix == ".py":
        sources = {path: _python(model)}
    elif path.suffix in _TYPES_SUFFIX:
        sources = dict(zip(files_of_export(path), (_javascript(model), _types(model)), strict=True))
    else:
        raise TermsiftError(
            f"Cannot tell which language to write to {path}. End the name in .js or .mjs for JavaScript, "
            "or in .py for Python."
        )
    for target, source in sources.items():
        with atomic_write(target) as stream:
            stream.write(source.encode())
    return list(sources)


def portable(model: Mapping[str, Any], matcher: Matcher) -> dict[str, Any]:
    """What `Scorer` takes, as plain data that holds the text rules too."""
    if matcher.rules.split == "words":
        raise TermsiftError(
            'This model cannot be exported: with `split="words"` it needs the Chinese segmenter, which an '
            'exported file does not have. Train it again with `split="units"`, the default.'
        )
    return plain_data(model) | {
        "patterns": matcher.patterns,
        "values": [value_of(count, model["frequency"]) for count in range(1, _TABLED_COUNTS + 1)],
        "splitsAtSpaces": matcher.rules.split == "spaces",
        "characters": compact_table(),
    }


def javascript_scorer() -> str:
    """The source of `scorerOf(model)` and `explainerOf(model, scorer)`, for a model that `portable` gives."""
    return "".join(
        files(__package__).joinpath(name).read_text("utf-8") for name in ("scorer.js", "explainer.js")
    )


def _javascript(model: Mapping[str, Any]) -> str:
    if unsafe := [label for label in model["labels"] if type(label) is int and abs(label) >= 2**53]:
        raise TermsiftError(
            f"JavaScript would round the label {unsafe[0]}. Train with labels as strings, or export to .py."
        )
    head = "\n".join(f"// {line}".rstrip() for line in (_HEAD % "predictProba").splitlines())
    return (
        f"{head}\n\n{javascript_scorer()}\nconst MODEL = {_literal(model)};\n\n"
        "const scorer = scorerOf(MODEL);\n"
        "export const { classes, predict, predictProba } = scorer;\n"
        "export const explain = explainerOf(MODEL, scorer);\n"
    )


def _types(model: Mapping[str, Any]) -> str:
    return (
        f"{_TYPES_START}{' | '.join(map(_literal, model['labels']))};\n"
        f"export type Prediction = {'Label' if model['cutoffs'] is None else 'Label[]'};\n\n"
    ) + files(__package__).joinpath("scorer.d.ts").read_text("utf-8")


def _python(model: Mapping[str, Any]) -> str:
    # Labels stay apart, since JSON would join two lone surrogates into one character.
    data = _literal({name: member for name, member in model.items() if name != "labels"})
    return f'''"""{_HEAD % "predict_proba"}\n"""

{_python_scorer()}


_MODEL = json.loads({data!r})
_explainer = Explainer.exported(_MODEL | {{"labels": {model["labels"]!r}}})
_scorer = _explainer.scorer
classes = list(_scorer.classes)
predict, predict_proba, explain = _scorer.predict, _scorer.predict_proba, _explainer.explain

__all__ = ["classes", "explain", "predict", "predict_proba"]
'''


def _literal(value: Any) -> str:
    """JSON that is also safe as JavaScript inside a page. Users' strings are only ever values, never keys."""
    literal = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return literal.replace("<", "\\u003c").encode(errors="backslashreplace").decode()


@cache
def _python_scorer() -> str:
    """The source of `Explainer` and all that it names in termsift, each definition before its first use."""
    imported: dict[str, set[str]] = {"": {"json"}}
    definitions: list[str] = []
    seen = set()

    def copy(module: str, name: str) -> None:
        if (module, name) in seen or name not in _top_level(module):
            return
        seen.add((module, name))
        statement, source = _top_level(module)[name]
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("termsift."):
            copy(str(statement.module), name)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            imported.setdefault(getattr(statement, "module", ""), set()).add(name)
        else:
            for node in ast.walk(statement):
                if isinstance(node, ast.Name):
                    copy(module, node.id)
            definitions.append(source)

    copy(Explainer.__module__, Explainer.__name__)
    imports = [f"import {name}" for name in sorted(imported.pop(""))]
    imports += [f"from {module} import {', '.join(sorted(imported[module]))}" for module in sorted(imported)]
    return "\n\n\n".join(["\n".join(imports), *definitions])


@cache
def _top_level(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """For each name that a module defines or imports, its statement and source, with any comment above."""
    source = inspect.getsource(import_module(module))
    lines, start = source.split("\n"), 0
    found: dict[str, tuple[ast.stmt, str]] = {}
    for statement in ast.parse(source).body:
        names: list[str] = []
        if isinstance(statement, ast.Import | ast.ImportFrom):
            names = [alias.asname or alias.name for alias in statement.names]
        elif isinstance(statement, ast.Assign):
            names = list(map(ast.unparse, statement.targets))
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names = [statement.name]
        found |= dict.fromkeys(names, (statement, "\n".join(lines[start : statement.end_lineno]).strip()))
        start = statement.end_lineno or start
    return found
