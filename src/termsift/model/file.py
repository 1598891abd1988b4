"""The model file: versioned JSON with one term to a line. `docs/model-format.md` describes it."""

import json
import os
import re
import types
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from termsift.core.arrays import Label
from termsift.core.atomic import atomic_write
from termsift.core.errors import ModelFileError, TermsiftError
from termsift.core.limits import (
    MAX_CLASSES,
    MAX_MODEL_BYTES,
    MAX_MODEL_NESTING,
    MAX_MODEL_WEIGHTS,
    MAX_TERM_UNITS,
)
from termsift.core.results import plain_data
from termsift.model.training_record import Training
from termsift.model.weighting import Weighting
from termsift.text.characters import RULES_VERSION
from termsift.text.rules import TextRules

FORMAT = "termsift-model"
FORMAT_VERSION = 1
# A JSON tool that sorts keys puts the classes before the name of the format.
_HEAD_BYTES = 2**20
# No sum of such numbers overflows.
_LARGEST = 1e100
_TYPE_NAMES = {str: "text", int: "a whole number", float: "a number", list: "a list", tuple: "a list"}
_fields = cache(get_type_hints)


@dataclass(frozen=True)
class _Class:
    label: Label
    prior: float
    bias: float


@dataclass(frozen=True)
class _Head:
    """Everything in the file but the terms."""

    format: str
    version: int
    text_rules: int
    text: TextRules
    weighting: Weighting
    training: Training
    classes: list[_Class]


def write_model(path: str | os.PathLike[str], **model: Any) -> None:
    """Write a model, given as the parameters of its constructor."""
    labels = model["classes"]
    classes = list(map(_Class, labels, model["priors"].tolist(), model["bias"].tolist()))
    head = plain_data(
        _Head(
            FORMAT,
            FORMAT_VERSION,
            RULES_VERSION,
            model["rules"],
            model["weighting"],
            model["training"],
            classes,
        )
    )
    terms = [
        [term, texts, {str(labels[k]): float(row[k]) for k in np.argsort(-row, kind="stable") if row[k]}]
        for term, texts, row in zip(
            model["terms"], model["term_texts"].tolist(), model["weights"], strict=True
        )
    ]
    lists = {"classes": head.pop("classes"), "terms": terms}
    members = [f'  "{name}": {_json(value)}' for name, value in head.items()]
    for name, rows in lists.items():
        members.append(f'  "{name}": [\n' + ",\n".join(f"    {_json(row)}" for row in rows) + "\n  ]")
    # A lone surrogate in a label becomes the JSON escape that stands for it.
    content = ("{\n" + ",\n".join(members) + "\n}\n").encode("utf-8", "backslashreplace")
    if len(content) > MAX_MODEL_BYTES:
        raise TermsiftError(
            f"The model would pass the limit of {MAX_MODEL_BYTES >> 20} MiB. Keep fewer terms."
        )
    with atomic_write(path) as stream:
        stream.write(content)


def is_model_file(path: str) -> bool:
    """By content, since a table may be JSON too. A damaged model is a model, for reading to report."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        start = stream.read(_HEAD_BYTES)
    return re.search(rb'"format"\s*:\s*"%b"' % FORMAT.encode(), start) is not None


def read_model(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The parameters of a saved model's constructor, all checked."""
    with Path(path).open("rb") as stream:
        content = stream.read(MAX_MODEL_BYTES + 1)
    if len(content) > MAX_MODEL_BYTES:
        raise ModelFileError(f"{path} is larger than a model may be ({MAX_MODEL_BYTES >> 20} MiB).")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ModelFileError(f"{path} is nested more than {MAX_MODEL_NESTING} levels deep.") from None
    except ValueError as error:
        if FORMAT.encode() in content[:200]:
            raise ModelFileError(
                f"{path} is damaged or cut short ({error}). Restore it or train again."
            ) from None
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(
            f"{path} is not a termsift model. A model is the JSON file that training writes."
        )

    for name, newest in (("version", FORMAT_VERSION), ("text_rules", RULES_VERSION)):
        if is_number(found := document.get(name, 0)) and found > newest:
            raise ModelFileError(
                f"{path} comes from a later termsift (its {name} is {found}, and this one reads {newest}). "
                "Upgrade termsift."
            )
    try:
        terms = document.pop("terms", None)
        return _build(_with_selector_apart(decode(_Head, document, "")), terms)
    except TermsiftError as error:
        problem = str(error).rstrip(".")
        raise ModelFileError(f"{path} is not a valid model: {problem}. Correct it or train again.") from None


def _with_selector_apart(head: _Head) -> _Head:
    """A file may record a selector that was a Python object as its class name, in angle brackets."""
    settings = dict(head.training.settings)
    if named := re.fullmatch(r"<(.*)>", str(settings.get("selector"))):
        del settings["selector"]
        settings["selector_object"] = named[1]
    return replace(head, training=replace(head.training, settings=settings))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"{Counter(name for name, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return members


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise TermsiftError(problem)


def _build(head: _Head, rows: Any) -> dict[str, Any]:
    labels = [entry.label for entry in head.classes]
    column = {str(label): k for k, label in enumerate(labels)}
    _require(head.version == FORMAT_VERSION and head.text_rules == RULES_VERSION, "its version is unknown")
    _require(2 <= len(labels) <= MAX_CLASSES, f"it must have 2 to {MAX_CLASSES:,} classes")
    _require(len(set(map(type, labels))) == 1, "its labels are of different types")
    _require(len(set(labels)) == len(labels), "a class is listed twice")
    _require(all(0 < entry.prior <= 1 for entry in head.classes), "a prior is not between 0 and 1")
    for true, predicted, weight in head.training.confusion:
        known = 0 <= true < len(labels) and 0 <= predicted < len(labels)
        _require(known and weight > 0, "training.confusion does not fit the classes")
    for point in head.training.curve:
        _require(
            point.terms > 0 and 0 <= point.macro_f1 <= 1 and 0 <= point.spread <= 1,
            "training.curve is out of range",
        )
    _require(isinstance(rows, list), "terms should be a list")
    _require(len(rows) * len(labels) <= MAX_MODEL_WEIGHTS, f"it has over {MAX_MODEL_WEIGHTS:,} weights")

    term_texts: dict[str, int] = {}
    weights = np.zeros((len(rows), len(labels)))
    for at, row in enumerate(rows):
        shaped = isinstance(row, list) and list(map(type, row)) == [str, int, dict] and 0 <= row[1] < 2**53
        _require(shaped, f'term {at + 1} should look like ["term", texts, {{"class": weight}}]')
        # A term that a person typed in is brought to the form in which it will be matched.
        units = head.text.parse(row[0])
        _require(0 < len(units) <= MAX_TERM_UNITS, f"term {at + 1} must have 1 to {MAX_TERM_UNITS} units")
        term = head.text.spell(units)
        _require(term not in term_texts, f"the term {term!r} is listed twice")
        term_texts[term] = row[1]
        for label, weight in row[2].items():
            if label not in column or not is_number(weight):
                raise TermsiftError(f"the term {term!r} has an unknown class or a bad weight at {label!r}")
            weights[at, column[label]] = weight
    return {
        "classes": labels,
        "terms": list(term_texts),
        "weights": weights,
        "bias": [entry.bias for entry in head.classes],
        "priors": [entry.prior for entry in head.classes],
        "term_texts": list(term_texts.values()),
        "rules": head.text,
        "weighting": head.weighting,
        "training": head.training,
    }


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and -_LARGEST < value < _LARGEST


def decode(kind: Any, value: Any, where: str, depth: int = 0) -> Any:
    """Parsed JSON as a `kind`, such as a dataclass, or an error that says what is wrong `where`."""
    if depth > MAX_MODEL_NESTING:
        raise TermsiftError(f"{where} is nested more than {MAX_MODEL_NESTING} levels deep")
    origin, parts = get_origin(kind) or kind, get_args(kind)

    def inner(kind: Any, key: Any) -> Any:
        return decode(kind, value[key], f"{where}.{key}".lstrip("."), depth + 1)

    if kind is Any:
        own = (
            list[Any]
            if isinstance(value, list)
            else dict[str, Any]
            if isinstance(value, dict)
            else type(value)
        )
        return decode(own, value, where, depth)
    if origin is types.UnionType:
        for part in parts:
            with suppress(TermsiftError):
                return decode(part, value, where, depth)
    elif is_dataclass(origin) and isinstance(value, dict):
        fields = _fields(kind)
        for name in sorted(fields.keys() ^ value.keys()):
            problem = "is missing" if name in fields else "is not part of the format"
            raise TermsiftError(f"{f'{where}.{name}'.lstrip('.')} {problem}")
        return kind(**{name: inner(field, name) for name, field in fields.items()})
    elif origin is dict and isinstance(value, dict):
        return {key: inner(parts[1], key) for key in value}
    elif origin in (list, tuple) and isinstance(value, list):
        kinds = parts if origin is tuple and parts[-1] is not ... else parts[:1] * len(value)
        if len(kinds) == len(value):
            return origin(inner(part, at) for at, part in enumerate(kinds))
    elif kind is float and is_number(value):
        return float(value)
    elif type(value) is kind and (kind not in (int, float) or is_number(value)):
        return value
    raise TermsiftError(f"{where} should be {_TYPE_NAMES.get(origin, 'of another type')}")
