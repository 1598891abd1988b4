"""The user's overrides: check them, and measure them on held-out texts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.data.labels import LabelMatcher, plain_labels, typed_like
from termsift.data.tags import indicator_columns, is_indicator
from termsift.model.model import Model
from termsift.model.overrides import Override
from termsift.model.training_record import OverrideEffect
from termsift.text.inputs import as_list, as_texts, as_words
from termsift.text.rules import TextRules


def as_overrides(given: Any, rules: TextRules) -> list[Override]:
    """The overrides in a mapping of phrases to a class, or to a class and exceptions; or in a table.

    >>> as_overrides({"過敏": ("bad", ["不过敏"])}, TextRules())
    [Override(phrase='过敏', label='bad', exceptions=('不过敏',))]
    """
    return list(dict.fromkeys(_override(row, rules) for row in _rows(given)))


def with_overrides(model: Model, overrides: Sequence[Override]) -> Model:
    """The model with these overrides, whose labels are spelt as its own where it has them."""
    labels = LabelMatcher(model.labels_.tolist())
    if model.gives_tags:
        overrides = [replace(override, label=tag) for override in overrides for tag in _tags_of(override)]
    numbers = labels.number([typed_like(labels.labels, override.label) for override in overrides]).tolist()
    new_labels = labels.labels[len(model.labels_) :]
    for label in new_labels:
        if type(label) is not type(labels.labels[0]):
            raise TermsiftError(
                f"The override's label {label!r} is not of the type of the classes. Convert it."
            )
        progress.warn(f"No training text is labelled {label!r}, so only overrides will give that label.")
    spelt = [
        replace(override, label=labels.labels[k]) for override, k in zip(overrides, numbers, strict=True)
    ]
    if not model.gives_tags:
        _check_one_class_each(spelt)
    return model.replace(overrides=list(dict.fromkeys(spelt)))


def overrule(
    model: Model, texts: list[str], truth: Array, predicted: Array, weights: Array, known: Array
) -> tuple[Array, list[OverrideEffect]]:
    """Held-out predictions with the model's overrides applied, and how many each one fixed and broke.

    `truth` and `predicted` are as `Scored.predicted`. Only those of their cells that are `known` count.
    """
    position = {label: k for k, label in enumerate(model.labels_.tolist())}
    labels = np.array([position[override.label] for override in model.overrides])
    fixes, breaks = np.zeros(len(labels)), np.zeros(len(labels))
    predicted = predicted.copy()

    # Every tag's overrides apply, whatever the other tags' do. Among classes they all compete.
    if model.gives_tags:
        competing_sets = [np.flatnonzero(labels == k) for k in np.unique(labels)]
    else:
        competing_sets = [np.arange(len(labels))]

    for rivals in competing_sets:
        scored = model.replace(overrides=[model.overrides[at] for at in rivals]).score_texts(texts)
        rows = np.flatnonzero(scored.is_overridden)
        winners = rivals[np.asarray(scored.overrides)[rows]]
        cells = (rows, labels[winners]) if model.gives_tags else rows
        was_right = predicted[cells] == truth[cells]
        predicted[cells] = True if model.gives_tags else labels[winners]
        is_right = predicted[cells] == truth[cells]
        counted = weights[rows] * known[cells]
        fixes += np.bincount(winners, counted * (is_right & ~was_right), len(labels))
        breaks += np.bincount(winners, counted * (was_right & ~is_right), len(labels))
    phrases = [override.phrase for override in model.overrides]
    return predicted, list(map(OverrideEffect, phrases, fixes.round(2).tolist(), breaks.round(2).tolist()))


def _tags_of(override: Override) -> Sequence[Label]:
    return override.label.split("|") if isinstance(override.label, str) else [override.label]


def _check_one_class_each(overrides: Sequence[Override]) -> None:
    class_of: dict[tuple[str, tuple[str, ...]], Label] = {}
    for override in overrides:
        first_class = class_of.setdefault((override.phrase, override.exceptions), override.label)
        if first_class != override.label:
            raise TermsiftError(f"The overrides give {override.phrase!r} two classes. Keep one.")


def _rows(given: Any) -> Iterable[Any]:
    """One row for each override that the user gave: a phrase, a label, and any exceptions."""
    if given is None:
        return []
    if isinstance(given, str | os.PathLike | Iterator):
        raise TermsiftError(f"Overrides are a mapping from phrases to classes, or a table; got {given!r}.")
    if isinstance(given, Mapping):
        return [row for phrase, value in given.items() for row in _rows_of_entry(phrase, value)]
    if is_indicator(given) and not isinstance(given, np.ndarray):  # a data frame
        names = sorted(indicator_columns(given), key=_column_rank)
        return zip(*(as_list(given[name], "overrides") for name in names), strict=True)
    return as_list(given.tolist() if isinstance(given, np.ndarray) else given, "overrides")


def _rows_of_entry(phrase: Any, value: Any) -> list[tuple[Any, ...]]:
    """The rows for one entry of a mapping.

    A list of strings is several tags. Any other sequence is a label and its exceptions.
    """
    if isinstance(value, list) and all(isinstance(tag, str) for tag in value):
        return [(phrase, tag) for tag in value or [None]]
    return [(phrase, *(value if isinstance(value, tuple | list) else [value]))]


def _column_rank(column: Any) -> int:
    """A key that keeps the columns in their order, except that a phrase is first and exceptions last."""
    return {"phrase": 0, "unless": 2, "except": 2, "exceptions": 2}.get(str(column).lower(), 1)


def _cells_of(row: Any) -> list[Any]:
    if isinstance(row, Override):
        return list(vars(row).values())
    if isinstance(row, Mapping):
        return [row[name] for name in sorted(row, key=_column_rank)]
    return [row] if isinstance(row, str) else list(row)


def _override(row: Any, rules: TextRules) -> Override:
    cells = _cells_of(row)
    phrases = rules.as_terms(as_texts(cells[:1]), segment=True) if len(cells) >= 2 else []
    label = plain_labels(cells[1:2])[0] if phrases else None
    if label is None:
        raise TermsiftError(f"An override needs a phrase, its class, and any exceptions; got {row!r}.")
    written = [
        word
        for cell in cells[2:]
        for word in as_words(cell if isinstance(cell, list | tuple | set | np.ndarray) else [cell])
    ]
    exceptions = rules.as_terms((part for word in written for part in re.split("[|｜]", word)), segment=True)
    if phrases[0] in exceptions:
        raise TermsiftError(f"The override {phrases[0]!r} is its own exception. Drop one of the two.")
    return Override(phrases[0], label, tuple(exceptions))
