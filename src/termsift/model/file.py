"""The model file: versioned JSON with one term to a line. `docs/model-format.md` describes it."""

import json
import os
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from termsift.core.atomic import atomic_write
from termsift.core.errors import ModelFileError, TermsiftError
from termsift.core.limits import (
    MAX_CLASSES,
    MAX_MODEL_BYTES,
    MAX_MODEL_NESTING,
    MAX_MODEL_WEIGHTS,
    MAX_TERM_UNITS,
)
from termsift.model.model import Model
from termsift.model.records import Label, Training
from termsift.model.schema import decode, is_number
from termsift.model.weighting import Weighting
from termsift.text.characters import RULES_VERSION
from termsift.text.rules import TextRules

FORMAT = "termsift-model"
FORMAT_VERSION = 1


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


def save(model: Model, path: str | os.PathLike[str]) -> None:
    labels = model.classes_.tolist()
    classes = list(map(_Class, labels, model.priors_.tolist(), model.bias_.tolist()))
    head = asdict(
        _Head(FORMAT, FORMAT_VERSION, RULES_VERSION, model.rules, model.weighting, model.training, classes)
    )
    terms = [
        [term, texts, {str(labels[k]): float(row[k]) for k in np.argsort(-row, kind="stable") if row[k]}]
        for term, texts, row in zip(model.terms_, model.term_texts_.tolist(), model.weights_, strict=True)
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


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. Loading runs no code from the file, and checks all of it."""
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
        return _build(decode(_Head, document, ""), terms)
    except TermsiftError as error:
        problem = str(error).rstrip(".")
        raise ModelFileError(f"{path} is not a valid model: {problem}. Correct it or train again.") from None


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


def _build(head: _Head, rows: Any) -> Model:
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
    return Model(
        labels,
        list(term_texts),
        weights,
        bias=[entry.bias for entry in head.classes],
        priors=[entry.prior for entry in head.classes],
        term_texts=list(term_texts.values()),
        rules=head.text,
        weighting=head.weighting,
        training=head.training,
    )
