"""Carry a model to a new domain, and choose the texts that are worth labelling."""

import os
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from termsift.adaptation.pipeline import adapt_model
from termsift.adaptation.settings import AdaptingSettings, adapting_settings_like
from termsift.api.inputs import as_classifier, as_dataset, as_model, has_own_tags
from termsift.api.training import with_overrides_read
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError, check_count
from termsift.data.dataset import Dataset
from termsift.evaluation.adaptation import Adaptation, describe_adaptation
from termsift.files.table import Table
from termsift.files.writing import check_output
from termsift.labelling.sheets import (
    labelled_in_store,
    labelled_texts,
    open_filled_sheet,
    refuse_to_lose_labels,
    write_sheet,
)
from termsift.labelling.suggestions import suggest_rows
from termsift.semisupervised.encoder import open_teacher
from termsift.text.inputs import as_list, as_texts
from termsift.training.settings import Settings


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

    Examples
    --------
    >>> kettles = ["great kettle", "awful kettle"] * 20
    >>> rooms = [f"{words} room {n}" for n in range(20) for words in ("great quiet", "awful noisy")]
    >>> result = adapt(kettles, ["good", "bad"] * 20, X_target=rooms, class_mix={"bad": 0.5})
    >>> result.model.predict(["noisy", "quiet"]).tolist()
    ['bad', 'good']
    """
    if has_own_tags(X, y) or has_own_tags(y_target):
        raise TermsiftError(
            "That store has tags, and adapting gives each text one class. "
            "Add the new texts to the store, label some, and train on it."
        )
    settings = with_overrides_read(settings)
    checked = AdaptingSettings.of(
        settings if like is None else adapting_settings_like(as_model(like), settings)
    )
    source = as_dataset(X, y, sample_weight)
    if isinstance(X_target, Iterator):
        X_target = list(X_target)
    target = as_dataset(X_target, labels="ignored", name="X_target", like=source)
    labelled: Dataset | None = None
    if isinstance(y_target, Table):
        labelled = open_filled_sheet(y_target, target)
    elif y_target is not None:
        try:
            labelled = as_dataset(X_target, y_target, name="y_target", like=source)
        except TermsiftError as error:
            raise TermsiftError(f"In y_target: {error} Give None where a target text has no label.") from None
    return describe_adaptation(adapt_model(source, target, labelled, checked), target)


def suggest(model: Any, X: Any, n: int = 50, exclude: Any = None, teacher: Any = None) -> Array:
    """The positions of `n` different texts that are worth labelling, the most useful first.

    They cover the texts: each of the others is, as far as can be, like one of them. Of ten or more,
    every fourth is drawn at random, for training to measure on. Blank texts are never chosen.

    Parameters
    ----------
    model
        None, or a `Model` or fitted estimator whose way of splitting text is followed.
    X
        A column of texts, or a table from `read`.
    n
        How many to suggest.
    exclude
        Texts that are labelled already, so that the suggestions cover what those do not. Of a table from
        `read`, the rows that have a label, or all if none has.
    teacher
        As for `TermClassifier`. Texts are then compared by their meaning, and else by their terms.

    Examples
    --------
    >>> texts = ["late parcel", "parcel was late", "late again", "", "wrong size", "the size is wrong"]
    >>> [texts[at] for at in suggest(None, texts, n=2, exclude=["wrong size"])]  # doctest: +ELLIPSIS
    ['...parcel...', 'late again']
    """
    dataset = _texts_for(model, X)
    rows = _suggested(model, dataset, n, _done(exclude, dataset) + labelled_in_store(X), teacher)
    return np.array([position for position, _ in rows], int)


def write_suggestions(
    model: Any,
    table: Table,
    output: str | os.PathLike[str],
    n: int = 50,
    exclude: Any = None,
    teacher: Any = None,
    *,
    guard: bool = True,
    force: bool = False,
) -> int:
    """Write the rows that `suggest` chooses, with an empty column for their labels. Returns how many.

    Parameters
    ----------
    model, n, exclude, teacher
        As in `suggest`.
    table
        From `read`.
    output, guard
        As in `write`.
    force
        Replace `output` even if it holds labels.

    Examples
    --------
    >>> import pathlib, tempfile, termsift
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "texts.csv")
    ...     _ = path.write_text("text\\nIt leaks\\nIt leaks badly\\nPours well\\n")
    ...     write_suggestions(None, termsift.read(path), f"{folder}/sheet.xlsx", n=2)
    2
    """
    output, dataset = os.fspath(output), _texts_for(model, table)
    check_output(output)
    refuse_to_lose_labels(output, dataset, force)
    rows = _suggested(model, dataset, n, _done(exclude, dataset) + labelled_in_store(table), teacher)
    classes = None if model is None or as_model(model).gives_tags else as_model(model).classes_.tolist()
    write_sheet([cells for _, cells in rows], dataset, classes, output, guard)
    return len(rows)


def _texts_for(model: Any, X: Any) -> Any:
    """The texts of `X`. In a table they come from the column that the model, if any, was trained on."""
    if model is None or not isinstance(X, Table):
        return as_dataset(X, labels="ignored")
    return X.dataset("ignored", remembered={"text": as_model(model).training.reading.get("text", ())})


def _done(exclude: Any, dataset: Dataset) -> list[str]:
    if exclude is None:
        return []
    if isinstance(exclude, Table):
        return labelled_texts(exclude, dataset)
    texts = as_list(exclude, "texts")
    if texts and all(isinstance(text, Integral) for text in texts):
        raise TermsiftError("`exclude=` takes texts, and not their positions. Pass the texts themselves.")
    return as_texts(texts)


def _suggested(
    model: Any, dataset: Dataset, n: int, done: list[str], teacher: Any
) -> list[tuple[int, dict[str, Any]]]:
    check_count("The number of texts to suggest", n)
    settings = Settings()
    if model is not None:
        model = as_classifier(model, "Suggesting texts to label")
        settings = Settings(split=model.rules.split, dictionary=model.rules.dictionary, n_jobs=model.n_jobs)
    return suggest_rows(dataset, n, done, open_teacher(teacher, dataset, settings.n_jobs), settings)
