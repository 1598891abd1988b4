"""Carry a model to a new domain, and choose the texts there that are worth labelling."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from termsift.analysis.adaptation import Adaptation, adapt_model
from termsift.api.inputs import as_dataset, as_model
from termsift.api.sheets import open_filled_sheet, refuse_to_lose_labels, write_sheet
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.data.dataset import Dataset
from termsift.files.table import Table
from termsift.files.writing import check_output
from termsift.teach.suggestions import suggest_rows
from termsift.teach.transfer import Recipe, adapting_settings_like


def adapt(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    X_target: Any,
    y_target: Any = None,
    like: Any = None,
    **settings: Any,
) -> Adaptation:
    """Learn a model for a new domain, and say what changed.

    Parameters
    ----------
    X, y, sample_weight
        The labelled texts of the old domain, as in `train`.
    X_target
        The new domain's texts. A table's own labels are ignored.
    y_target
        A label, or None, for each target text. Or a table from `read` with labels for some of them, such as
        a sheet from `write_suggestions`. A label that `y` lacks becomes a new class.
    like
        A model whose settings and lists of words to start from.
    settings
        The parameters of `DomainAdapter`.
    """
    recipe = Recipe.of(settings if like is None else adapting_settings_like(as_model(like), settings))
    source = as_dataset(X, y, sample_weight)
    if isinstance(X_target, Iterator):
        X_target = list(X_target)
    target = as_dataset(X_target, labels="ignored", name="X_target")
    labelled: Dataset | None = None
    if isinstance(y_target, Table):
        labelled = open_filled_sheet(y_target, target)
    elif y_target is not None:
        try:
            labelled = as_dataset(X_target, y_target, name="y_target")
        except TermsiftError as error:
            raise TermsiftError(f"In y_target: {error} Give None where a target text has no label.") from None
    return adapt_model(source, target, labelled, recipe)


def suggest(model: Any, X: Any, n: int = 50) -> Array:
    """The positions of `n` different texts whose labels say most about a new domain.

    They are spread evenly over the model's classes and its confidence. Blank texts are never chosen.

    Parameters
    ----------
    model
        A `Model` or a fitted estimator.
    X
        A column of texts, or a table from `read`.
    n
        How many to suggest.

    Examples
    --------
    >>> from termsift import Model
    >>> model = Model(["bad", "good"], ["差", "好"], [[4, 0], [0, 4]], bias=[0, 0], priors=[0.5, 0.5])
    >>> sorted(suggest(model, ["好", "", "差", "好"], n=5).tolist())
    [0, 2]
    """
    rows = suggest_rows(as_model(model), as_dataset(X, labels="ignored"), n)
    return np.array([position for position, _ in rows], int)


def write_suggestions(
    model: Any,
    table: Table,
    output: str | os.PathLike[str],
    n: int = 50,
    *,
    guard: bool = True,
    force: bool = False,
) -> int:
    """Write the rows that `suggest` chooses, with an empty column for their labels. Returns how many.

    Parameters
    ----------
    model, n
        As in `suggest`.
    table
        From `read`.
    output, guard
        As in `write`.
    force
        Replace `output` even if it holds labels.
    """
    model, output, dataset = as_model(model), os.fspath(output), table.dataset("ignored")
    check_output(output)
    if not force and output != "-":
        refuse_to_lose_labels(output, dataset)
    rows = suggest_rows(model, dataset, n)
    write_sheet([cells for _, cells in rows], dataset, model.classes_.tolist(), output, guard)
    return len(rows)
