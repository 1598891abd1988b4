"""Read what is in some texts: each class's terms, what it is about, or the themes of unlabelled texts."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from termsift.api.inputs import as_dataset, as_model
from termsift.core import progress
from termsift.core.errors import TermsiftError, check_count
from termsift.core.wording import free_name
from termsift.data.dataset import Dataset, WithoutLabels
from termsift.explore.model_terms import ModelTerms
from termsift.explore.subjects import Subjects, find_subjects
from termsift.files.table import Table
from termsift.model.model import Model
from termsift.training.parameters import TERM_SETTINGS

if TYPE_CHECKING:
    from termsift.explore.term_listing import TermListing
    from termsift.explore.themes import Themes

_TOP = 20
_PREDICTION = "prediction"


def terms(
    X: Any,
    y: Any = None,
    by: Any = None,
    *,
    top: int | None = None,
    score: str | None = None,
    themes: bool = False,
    teacher: Any = None,
    tags: bool = False,
    day_first: bool | None = None,
    parts: bool = False,
    **settings: Any,
) -> "TermListing | Themes | ModelTerms":
    """List the terms that set each class apart, with counts and a quote. No model is fitted.

    Texts with no labels get their themes instead.

    Parameters
    ----------
    X, y
        As in `train`. Or as `X` a model, whose own terms are then listed.
    by
        One more column, such as a product or a date, by which to split the counts, or a dictionary of
        several. For a table, one name or a list.
    top
        Terms for each class: 20, or all of a model's. Without labels, the number of themes.
    score
        The name of one of `termsift.scores`, to rank by: "chi2" unless it is given.
    themes
        List themes even if there seem to be labels.
    teacher
        For themes, an encoder as in `TermClassifier`. Texts are then grouped by their meaning.
    tags
        Each text has any number of tags, and each tag is listed as a class.
    day_first
        Whether 7/3/2024 is in March, if `by` holds dates and none of them settles that.
    parts
        Print each of a model's words with the terms that add up to its effect.
    settings
        `split`, `dictionary`, `stop_words`, `ban`, `whole_words`, `random_state` and `n_jobs`, as in
        `TermClassifier`. Here `whole_words` is True unless it is given.

    Examples
    --------
    >>> listing = terms(["it leaks", "lid leaks", "works well", "pours well"], ["bad", "bad", "good", "good"])
    >>> [entry.terms[0].term for entry in listing.classes]
    ['leaks', 'well']
    """
    top = None if top is None else check_count("`top=`", top)
    if isinstance(X, Model) or hasattr(X, "model_"):
        if any(one is not None for one in (y, by, day_first, teacher)) or score or themes or tags or settings:
            raise TermsiftError(
                "A model's terms take only `top=` and `parts=`. For the other settings, give labelled texts."
            )
        return ModelTerms.of(as_model(X), top, parts)
    if parts:
        raise TermsiftError("`parts=True` is for the words of a model, and these are texts.")
    # These are slow to load, and listing a model's terms and `monitor` do without them.
    from termsift.explore.term_listing import list_class_terms
    from termsift.training.settings import checked_settings

    checked = checked_settings(settings, TERM_SETTINGS, whole_words=True, beginnings=False)
    names, columns = splitting(X, by)
    if not themes and (dataset := _labelled(X, y, names, columns, tags)):
        if teacher is not None:
            raise TermsiftError("Here `teacher=` only finds themes. Ask for them with `themes=True`.")
        return list_class_terms(dataset, checked, score or "chi2", top or _TOP, names, day_first)
    if score or tags:
        raise TermsiftError("`score=` and `tags=True` need labels. Name their column with `label=`.")
    dataset = as_dataset(X, labels="ignored", others=columns)
    if not themes:
        progress.note(
            "Found no labels, so these are the texts' themes. To name a label column, use `label=`."
        )
    from termsift.explore.themes import find_themes  # It alone needs scikit-learn.
    from termsift.semisupervised.encoder import open_teacher

    return find_themes(
        dataset, checked, top, names, day_first, open_teacher(teacher, dataset, checked.n_jobs)
    )


def subjects(
    X: Any,
    y: Any = None,
    by: Any = None,
    model: Any = None,
    *,
    top: int = _TOP,
    tags: bool = False,
    day_first: bool | None = None,
    **settings: Any,
) -> Subjects:
    """List what each class is about: the nouns that favour it, what is said of each, and quotes.

    Parameters
    ----------
    X, y
        As in `train`. With a `model` the labels may be missing.
    by, tags, day_first
        As in `terms`.
    model
        The model that judges the clauses. Without one, a model is trained on the texts.
    top
        Subjects for each class.
    settings
        For that training: `split`, `dictionary`, `stop_words`, `ban`, `whole_words`, `random_state` and
        `n_jobs`, as in `TermClassifier`.

    Examples
    --------
    >>> texts = [f"The {part} is {fault}" for part in ("lid", "handle") for fault in ("bad", "loose", "bent")]
    >>> texts += [f"It is {praise}" for praise in ("great", "perfect", "lovely", "fine", "superb", "nice")]
    >>> table = subjects(texts, ["bad"] * 6 + ["good"] * 6).to_polars()
    >>> sorted(table["subject"])
    ['handle', 'lid']
    """
    check_count("`top=`", top)
    names, columns = splitting(X, by)
    if model is not None:
        if settings:
            raise TermsiftError(
                f"With a model nothing is trained, so `{next(iter(settings))}=` has no effect."
            )
        model = as_model(model)
        texts = as_dataset(X, y, labels="optional", others=columns, model=model, tags=model.gives_tags)
        if model.is_ordered:  # A text is then low or high by its score.
            texts = WithoutLabels(texts)
        return find_subjects(model, texts, top, names, day_first)
    from termsift.training.features.corpus import read_corpus
    from termsift.training.pipeline import fit_model
    from termsift.training.settings import checked_settings

    checked = checked_settings(settings, TERM_SETTINGS)
    if (dataset := _labelled(X, y, names, columns, tags)) is None:
        raise TermsiftError(
            "Subjects need labels or a model. Name the label column with `label=`, or give a model too."
        )
    model = fit_model(read_corpus(dataset, checked), checked).model
    return find_subjects(model, dataset, top, names, day_first)


def splitting(X: Any, by: Any) -> tuple[list[str], dict[str, Any]]:
    """The names of the columns that `by` stands for, and those columns as `others` for `as_dataset`."""
    if by is None:
        return [], {}
    if isinstance(X, Table):
        names = list(by) if isinstance(by, list | tuple) else [by]
        if not all(isinstance(name, str) for name in names):
            raise TermsiftError("With a table from termsift.read, by is the name of one of its columns.")
        return names, {}
    given = by if isinstance(by, Mapping) else {"by": by}
    columns = {free_name(str(name), ["text", "label"]): column for name, column in given.items()}
    return list(columns), columns


def _labelled(X: Any, y: Any, by: list[str], columns: dict[str, Any], tags: bool) -> Dataset | None:
    """The texts with their labels, if they have any."""
    if y is None and isinstance(X, Table) and X.source.label is None:
        y = _label_column(X, by, tags)
        if y is None:
            return None
        return as_dataset(X, y if y == _PREDICTION else None, tags=tags)
    return None if y is None and not isinstance(X, Table) else as_dataset(X, y, others=columns, tags=tags)


def _label_column(table: Table, by: list[str], tags: bool) -> str | None:
    """One that is named like a label, or else a model's predictions, or else one that looks like labels."""
    with progress.silenced():
        named, guessed = as_dataset(table, labels="optional", tags=tags), None
        with suppress(TermsiftError):
            guessed = as_dataset(table, tags=tags)
    if _has_labels(named):
        if _PREDICTION in table.columns:
            progress.note(f'For the terms of the predicted classes instead, use `label="{_PREDICTION}"`.')
        return named.label_column
    if _PREDICTION in table.columns:
        return _PREDICTION
    if guessed is None or guessed.label_column in list(map(named.column, by)) or not _has_labels(guessed):
        return None
    progress.note(f"If {guessed.label_column!r} holds no labels, list the themes with `themes=True`.")
    return guessed.label_column


def _has_labels(dataset: Dataset) -> bool:
    """Whether any row has a label. A sheet that waits to be labelled has the column, and nothing in it."""
    batches = dataset.batches() if dataset.label_column else ()
    return any(label not in (None, ()) for batch in batches for label in batch.labels)
