"""Write a model as one JavaScript or Python file that needs nothing else."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError
from termsift.core.replacing import check_replaceable
from termsift.core.results import plain_data
from termsift.core.version import __version__
from termsift.model.export.python_source import python_scorer
from termsift.model.scorer import value_of
from termsift.text.characters import compact_table
from termsift.text.terms.matching import Matcher

# JavaScript's logarithm can differ from Python's in the last digit, which would reorder reasons that tie.
_TABLED_COUNTS = 32
_TYPES_SUFFIX = {".js": ".d.ts", ".mjs": ".d.mts"}
_MARK, _TYPES_START = "A text classifier, exported by termsift", "export type Label = "
_HEAD = f"""{_MARK} {__version__}. To change it, export the model again.

It has `classes`, and `predict`, `%s` and `explain`, which take one text.
The code is under the MIT licence. Its table of characters derives from the Unicode Character Database
(Unicode License v3) and from OpenCC (Apache License 2.0)."""


def _is_export(path: str) -> bool:
    """Whether a file starts as an export does, or as its types do."""
    with Path(path).open("rb") as stream:
        start = stream.read(100)
    return _MARK.encode() in start or start.startswith(_TYPES_START.encode())


def write_export(path: Path, model: Mapping[str, Any], force: bool) -> list[Path]:
    """Write what `portable` gives, with the code that runs it. Returns the files."""
    if path.suffix == ".py":
        sources = {path: _python(model)}
    elif path.suffix in _TYPES_SUFFIX:
        sources = {path: _javascript(model), path.with_suffix(_TYPES_SUFFIX[path.suffix]): _types(model)}
    else:
        raise TermsiftError(
            f"Cannot tell which language to write to {path}. End the name in .js or .mjs for JavaScript, "
            "or in .py for Python."
        )
    for target in sources:
        check_replaceable(target, _is_export, force)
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
    answer, confidence = ("number", "null") if model["scale"] else ("Label", "number")
    prediction = answer if model["cutoffs"] is None else "Label[]"
    if model["minConfidence"] is not None:
        prediction += " | null"
    return (
        f"{_TYPES_START}{' | '.join(map(_literal, model['labels']))};\n"
        f"export type Prediction = {prediction};\n"
        f"type Answer = {answer};\n"
        f"type Confidence = {confidence};\n\n"
    ) + files(__package__).joinpath("scorer.d.ts").read_text("utf-8")


def _python(model: Mapping[str, Any]) -> str:
    # Labels stay apart, since JSON would join two lone surrogates into one character.
    data = _literal({name: member for name, member in model.items() if name != "labels"})
    return f'''"""{_HEAD % "predict_proba"}\n"""

{python_scorer()}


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
