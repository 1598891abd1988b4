"""The model file: versioned JSON with one term to a line. `docs/reference/model-format.md` describes it."""

import json
import os
import re
import types
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Union, get_args, get_origin, get_type_hints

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
from termsift.model.out_of_scope import OutOfScope, OutOfScopeClass
from termsift.model.overrides import Override
from termsift.model.saturation import Saturation
from termsift.model.scale import Scale, check_ordered
from termsift.model.term_weights import TermWeights
from termsift.model.training_record import Training
from termsift.model.weighting import Weighting
from termsift.text.characters import RULES_VERSION
from termsift.text.rules import TextRules

FORMAT = "termsift-model"
FORMAT_VERSION = 4
# A JSON tool that sorts keys puts the classes before the name of the format.
_HEAD_BYTES = 2**20
_TERM_ROWS = [str, int, dict], [str, int, dict, list], [str, int, dict, dict]
# No sum of such numbers overflows.
_LARGEST = 1e100
_ANY_CONTAINERS: dict[type, Any] = {list: list[Any], dict: dict[str, Any]}
_TYPE_NAMES = {str: "text", int: "a whole number", float: "a number", list: "a list", tuple: "a list"}


@dataclass(frozen=True)
class _Class:
    label: Label
    prior: float
    bias: float
    threshold: float | None = None  # only a tag has one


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
    other: OutOfScope | None = None
    overrides: list[Override] = field(default_factory=list)
    saturation: Saturation | None = None
    min_confidence: float | None = None
    scale: tuple[float, float] | None = None


# The members that a file may leave out.
_OPTIONAL: dict[Any, set[str]] = {
    _Head: {"other", "overrides", "saturation", "min_confidence", "scale"},
    _Class: {"threshold"},
    Override: {"exceptions"},
    OutOfScope: {"slips", "offset", "learnt"},
    Training: {member.name for member in fields(Training)},
}


@cache
def _fields(kind: Any) -> dict[str, Any]:
    """The type of each member that a file has for a dataclass. Out-of-scope weights are with the terms."""
    return {
        name: hint
        for name, hint in get_type_hints(kind).items()
        if (kind, name) != (OutOfScopeClass, "weights")
    }


def write_model(path: str | os.PathLike[str], **model: Any) -> None:
    """Write a model, given as the parameters of its constructor."""
    content = model_bytes(**model)
    with atomic_write(path) as stream:
        stream.write(content)


def model_bytes(**model: Any) -> bytes:
    """The content of a model's file."""
    labels = model["classes"]
    thresholds = [None] * len(labels) if model["thresholds"] is None else model["thresholds"].tolist()
    classes = list(map(_Class, labels, model["priors"].tolist(), model["bias"].tolist(), thresholds))
    parts = model["rules"], model["weighting"], model["training"], classes, model["other"], model["overrides"]
    head = plain_data(_Head(FORMAT, FORMAT_VERSION, RULES_VERSION, *parts, model["saturation"]))
    common_words = head["training"].pop("common_words")
    head["min_confidence"] = model["min_confidence"]
    head["scale"] = model["scale"]
    head["training"] = {
        name: value for name, value in head["training"].items() if value not in ([], {}, "", None)
    }
    if head["other"] and head["other"]["learnt"]:
        del head["other"]["learnt"]["weights"]
    lists = {
        "classes": [
            {name: value for name, value in entry.items() if value is not None}
            for entry in head.pop("classes")
        ],
        "overrides": head.pop("overrides"),
        "terms": _term_rows(model),
    }
    members = [f'  "{name}": {_json(value)}' for name, value in head.items()]
    for name, rows in lists.items():
        lines = ",".join(f"\n    {_json(row)}" for row in rows)
        members.append(f'  "{name}": [{lines}' + ("\n  ]" if rows else "]"))
    if common_words:  # They come last, out of a reader's way.
        members.append(f'  "common_words": {_json(common_words)}')
    # A lone surrogate in a label becomes the JSON escape that stands for it.
    content = ("{\n" + ",\n".join(members) + "\n}\n").encode("utf-8", "backslashreplace")
    if len(content) > MAX_MODEL_BYTES:
        raise TermsiftError(
            f"The model would pass the limit of {MAX_MODEL_BYTES >> 20} MiB. Keep fewer terms."
        )
    return content


def is_model_file(path: str) -> bool:
    """Whether a file holds a model, whole or damaged. It goes by content, since a table may be JSON too."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        start = stream.read(_HEAD_BYTES)
    return re.search(rb'"format"\s*:\s*"%b"' % FORMAT.encode(), start) is not None


def read_model(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The parameters of a saved model's constructor, all checked."""
    with Path(path).open("rb") as stream:
        return parse_model(stream.read(MAX_MODEL_BYTES + 1), path)


def parse_model(content: bytes, path: str | os.PathLike[str]) -> dict[str, Any]:
    """`read_model` for the content of a file. `path` is for messages."""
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
        if "common_words" in document and isinstance(document.get("training"), dict):
            document["training"]["common_words"] = document.pop("common_words")
        return _build(decode(_Head, _migrated(document), ""), terms)
    except TermsiftError as error:
        problem = str(error).rstrip(".")
        raise ModelFileError(f"{path} is not a valid model: {problem}. Correct it or train again.") from None


def _migrated(document: dict[str, Any]) -> dict[str, Any]:
    """An older file as one of today's with the same answers. What is damaged is left for `decode`."""
    if type(document.get("version")) is int and document["version"] in (2, 3):
        return document | {"version": FORMAT_VERSION}
    text, training = document.get("text"), document.get("training")
    if document.get("version") != 1 or not isinstance(text, dict) or not isinstance(training, dict):
        return document
    settings = training.get("settings")
    # It recorded a selector that was a Python object as its class name, in angle brackets.
    if isinstance(settings, dict) and (named := re.fullmatch(r"<(.*)>", str(settings.get("selector")))):
        del settings["selector"]
        settings["selector_object"] = named[1]
    # A star in one of its terms is just a star.
    return document | {"version": FORMAT_VERSION, "text": text | {"beginnings": False}}


def _term_rows(model: dict[str, Any]) -> list[list[Any]]:
    weights, names = model["weights"], list(map(str, model["classes"]))
    order = np.lexsort((-weights.values, weights.terms))
    cell_labels = [names[k] for k in weights.classes[order].tolist()]
    cells = list(zip(cell_labels, weights.values[order].tolist(), strict=True))
    other = model["other"]
    learnt = other.learnt.weights if other and other.learnt else {}

    def by_label(term: str, own: list[tuple[str, float]]) -> dict[str, float]:
        if term in learnt:
            own = sorted([*own, (str(other.label), learnt[term])], key=lambda cell: -cell[1])
        return dict(own)

    return [
        [term, texts, by_label(term, cells[start:stop]), *filter(None, [model["forms"].get(term)])]
        for term, texts, (start, stop) in zip(
            model["terms"], model["term_texts"].tolist(), pairwise(weights.indptr.tolist()), strict=True
        )
    ]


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
    """The parameters of the model's constructor, from the file's head and its rows of terms."""
    labels = [entry.label for entry in head.classes]
    column = {str(label): k for k, label in enumerate(labels)}
    _require(head.version == FORMAT_VERSION and head.text_rules == RULES_VERSION, "its version is unknown")
    _require(2 <= len(labels) <= MAX_CLASSES, f"it must have 2 to {MAX_CLASSES:,} classes")
    _require(len(set(map(type, labels))) == 1, "its labels are of different types")
    _require(len(set(labels)) == len(labels), "a class is listed twice")
    _require(all(0 < entry.prior <= 1 for entry in head.classes), "a prior is not between 0 and 1")
    _require(0 <= (head.min_confidence or 0) <= 1, "min_confidence is not between 0 and 1")
    overrides, thresholds = _checked_rules(head)
    if head.scale:
        has_rules = (
            thresholds or head.min_confidence is not None or head.saturation or head.other or overrides
        )
        check_ordered(Scale(*head.scale), labels, bool(has_rules))
    n_labels = len({*labels, *(one.label for one in overrides)}) + (head.other is not None)
    _check_training(head.training, n_labels)
    _require(isinstance(rows, list), "terms should be a list")
    _require(len(rows) * len(labels) <= MAX_MODEL_WEIGHTS, f"it has over {MAX_MODEL_WEIGHTS:,} weights")

    term_texts: dict[str, int] = {}
    forms: dict[str, list[str] | dict[str, int]] = {}
    cells: tuple[list[Any], list[Any], list[Any]] = [], [], []
    other, learnt = head.other, dict[str, float]()
    if other and other.learnt:
        column[str(other.label)] = len(labels)
    for at, row in enumerate(rows):
        shaped = isinstance(row, list) and list(map(type, row)) in _TERM_ROWS and 0 <= row[1] < 2**53
        _require(shaped, f'term {at + 1} should look like ["term", texts, {{"class": weight}}]')
        term = _as_matched(row[0], head.text, f"term {at + 1}")
        _require(term not in term_texts, f"the term {term!r} is listed twice")
        term_texts[term] = row[1]
        if row[3:]:
            form_type = list[str] if isinstance(row[3], list) else dict[str, int]
            forms[term] = decode(form_type, row[3], f"the forms of term {at + 1}")
        for label, weight in row[2].items():
            if label not in column or not is_number(weight):
                raise TermsiftError(f"the term {term!r} has an unknown class or a bad weight at {label!r}")
            if column[label] == len(labels):
                learnt[term] = float(weight)
            else:
                for part, value in zip(cells, (at, column[label], weight), strict=True):
                    part.append(value)
    if other and other.learnt:
        other = replace(other, learnt=replace(other.learnt, weights=learnt))
    return {
        "classes": labels,
        "terms": list(term_texts),
        "weights": TermWeights.of_cells(*cells, len(rows), len(labels)),
        "bias": [entry.bias for entry in head.classes],
        "priors": [entry.prior for entry in head.classes],
        "term_texts": list(term_texts.values()),
        "forms": forms,
        "thresholds": thresholds,
        "min_confidence": head.min_confidence,
        "scale": head.scale,
        "saturation": head.saturation,
        "other": other,
        "overrides": overrides,
        "rules": head.text,
        "weighting": head.weighting,
        "training": head.training,
    }


def _check_training(training: Training, n_labels: int) -> None:
    """Raise an error unless the record of training fits a model with `n_labels`."""
    _require(len(training.tag_confusion) in (0, n_labels), "training.tag_confusion does not fit the tags")
    usual_weights = training.usual_weights
    _require(
        len(usual_weights) <= n_labels and all(weight > 0 for weight in usual_weights),
        "training.usual_weights does not fit the classes",
    )
    for true, predicted, weight in training.confusion:
        known = 0 <= true < n_labels and 0 <= predicted < n_labels
        _require(known and weight > 0, "training.confusion does not fit the classes")
    if common := training.common_words:
        are_counts = common.texts > 0 and all(0 < n <= common.texts for n, _ in common.by_count)
        _require(are_counts, "common_words has a count that is out of range")
    for promise in training.promises:
        counts_fit = 0 <= promise.errors <= promise.texts and 0 <= (promise.answered or 0) <= promise.texts
        is_known = promise.goal in ("recall", "precision", "max_error")
        _require(counts_fit and is_known, "training.promises has an unknown goal or impossible counts")
    for point in training.curve:
        _require(
            point.terms > 0 and 0 <= point.macro_f1 <= 1 and 0 <= point.spread <= 1,
            "training.curve is out of range",
        )
    for name, kind in (("text", list[str]), ("label", str), ("map", dict[str, str | None])):
        if name in training.reading:
            decode(kind, training.reading[name], f"training.reading.{name}")


def _checked_rules(head: _Head) -> tuple[list[Override], list[float | None] | None]:
    """The overrides as they will be matched, and the thresholds if the classes are tags."""
    labels, thresholds = [entry.label for entry in head.classes], [entry.threshold for entry in head.classes]
    are_tags = set(thresholds) != {None}
    _require(
        not are_tags or all(level is not None and 0 <= level <= 1 for level in thresholds),
        "each tag needs a threshold from 0 to 1",
    )
    if other := head.other:
        _require(
            not are_tags and other.label not in labels, "the label of other is a class, or there are tags"
        )
        units = replace(head.text, beginnings=False).parse
        _require(
            all(units(word) == (word,) for word in other.words), "a word of other is not one normalised unit"
        )
    further = [rule.label for rule in (*head.overrides, *filter(None, [other]))]  # type: ignore[attr-defined]
    _require(set(map(type, further)) <= {type(labels[0])}, "its labels are of different types")

    def spelt(phrase: str) -> str:
        return _as_matched(phrase, head.text, f"the override's phrase {phrase!r}")

    overrides = [
        Override(spelt(one.phrase), one.label, tuple(map(spelt, one.exceptions))) for one in head.overrides
    ]
    return overrides, thresholds if are_tags else None


def _as_matched(typed: str, rules: TextRules, what: str) -> str:
    """A term that a person may have typed in, in the form in which it will be matched."""
    units = rules.parse(typed)
    _require(0 < len(units) <= MAX_TERM_UNITS, f"{what} must have 1 to {MAX_TERM_UNITS} units")
    return rules.spell(units)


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
        own = _ANY_CONTAINERS.get(type(value), type(value))
        return decode(own, value, where, depth)
    if origin in (types.UnionType, Union):
        for part in parts:
            with suppress(TermsiftError):
                return decode(part, value, where, depth)
    elif is_dataclass(origin) and isinstance(value, dict):
        members = _fields(kind)
        for name in sorted((members.keys() ^ value.keys()) - _OPTIONAL.get(kind, set())):
            problem = "is missing" if name in members else "is not part of the format"
            raise TermsiftError(f"{f'{where}.{name}'.lstrip('.')} {problem}")
        return kind(**{name: inner(field, name) for name, field in members.items() if name in value})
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
