"""The store of texts and their labels, as a program uses it."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any

from termsift.api.inputs import as_dataset
from termsift.api.store_table import StoreTable
from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError, check_count
from termsift.core.wording import inert
from termsift.data.cells import cell_text
from termsift.data.dataset import Dataset
from termsift.data.tags import classes_in
from termsift.files.dataset import FileDataset
from termsift.files.names import LABEL, name_key
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.label.adding import add_dataset
from termsift.label.runs import Run, discard_run, read_runs
from termsift.label.store import Store
from termsift.label.summary import StoreSummary
from termsift.text.inputs import as_text

if TYPE_CHECKING:
    import polars

    from termsift.label.learner import Learner


class Labels(StoreTable):
    """Texts and their labels, kept in one file. It stands for `X`, `y` and `X_unlabelled` in any function.

    A label belongs to a text, so copies share it. Every change is on disk when its call returns, and several
    threads or processes may use one store at once.

    Parameters
    ----------
    path
        The store's file, which is made if there is none.
    classes
        Names, or a mapping from name to description. Those that the store has never had are added.
    tags
        Each text has any number of labels. A store remembers this.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     labels = Labels(f"{folder}/reviews.labels", classes=["good", "bad"])
    ...     labels.add(["It leaks", "Pours well", "It leaks"])
    ...     labels.set("It leaks", "bad")
    ...     labels.to_polars()["label"].to_list()
    ['bad', None, 'bad']
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        classes: Iterable[Label] | Mapping[Label, str] | None = None,
        tags: bool = False,
    ) -> None:
        if isinstance(classes, str):
            raise TermsiftError(
                "Expected the classes as a list of names, or a mapping to their descriptions."
            )
        store = Store(path, tags)
        if tags and not store.has_tags:
            raise TermsiftError(
                f"{store.name} gives each text one class. Leave out `tags=True`, or start another store."
            )
        super().__init__(store, Source((store.name,)))
        if classes is not None:
            self._declare(classes if isinstance(classes, Mapping) else dict.fromkeys(classes, ""))

    @property
    def classes(self) -> dict[Label, str]:
        """Each class with its description, oldest first."""
        return self.store.now().classes.descriptions

    def add(self, X: Any, y: Any = None) -> None:
        """Add texts and any labels. A later label replaces an earlier one.

        `X` may also be a table from `read`, or a data frame with `text`, any `label`, and other columns.
        A row that the store has already is not added again, nor is a label that the same file gave before.
        """
        if isinstance(X, StoreTable) and X.store.database.path.samefile(self.store.database.path):
            return
        dataset = self._dataset_of(X, y)
        if dataset.has_tags and not self.store.has_tags:
            raise TermsiftError(f"{dataset.name} has tags, and {self.name} gives each text one class.")
        label_columns = dataset.label_columns if isinstance(dataset, FileDataset) else []
        add_dataset(self.store, dataset, label_columns or ["label"])
        self._refresh()

    def next(self, n: int = 10, focus: Label | None = None) -> list[str]:
        """Up to `n` texts to label next. `focus` is a class to look for.

        They cover the texts at first, and later are those that a model doubts or that may be of a rare class.
        One in four is a random row, which scores rest on.
        """
        n = check_count("`n=`", n)
        self._learner.refresh(n, exactly=focus is not None)
        return list(self.store.texts(one.text_id for one in self._learner.questions(n, focus)).values())

    def set(self, text: str, label: Label | Iterable[Label] | None) -> None:
        """Give a `text` of the store a `label`: a class, or a list of all its tags. None takes it back.

        A class that the store lacks is added.
        """
        self.store.label(self.store.id_of(as_text(text)), label, may_add_class=True)

    def ask(
        self,
        llm: str | Callable[[list[str]], Any],
        n: int = 1000,
        url: str | None = None,
        yes: bool = False,
        *,
        ban: Iterable[str] = (),
        teacher: Any = None,
    ) -> Run | None:
        """Have a language model label up to `n` texts and sort words by class. Returns the run's record.

        A run that was stopped goes on where it was. If the store has no classes, the model only proposes
        some, and None is returned.

        Parameters
        ----------
        llm
            A model's name, or any function from a list of strings (texts, or words) to their labels, with
            None where it has no answer.
        url
            The server of a named model, such as "http://localhost:11434/v1". There is no default. Any key
            is read from `TERMSIFT_LLM_KEY`.
        yes
            Send to a host beyond loopback without asking first.
        ban
            Words not to ask about. Texts are sent as they are.
        teacher
            As in `TermClassifier`. Here it helps to choose the texts and their examples.
        """
        from termsift.api.asking import ask  # It is slow to load.

        return ask(self.store, llm, n, url, yes, ban, teacher)

    def runs(self) -> list[Run]:
        """The runs of language models that have not been discarded, oldest first."""
        return read_runs(self.store)

    def discard(self, run: int | None = None) -> None:
        """Take back the labels and words of the `run` with this number, or else of the latest."""
        discard_run(self.store, run)

    def describe(self, name: Label, description: str = "") -> None:
        """Give the class `name` a `description`, adding it if new. A new tag is unknown for old labels."""
        self.store.add_classes({name: description})

    def rename(self, old: Label, new: Label) -> None:
        """Rename the class `old`, or merge it into `new` if that exists."""
        self.store.rename(old, new)

    def delete_class(self, name: Label) -> None:
        """Delete the class `name`, whose texts then have no label. With tags they keep their others."""
        self.store.delete_class(name)

    def undo(self) -> None:
        """Undo the latest label or edit of a class that still stands. It does not undo `add` or `remove`."""
        self.store.undo()

    def remove(self, text: str) -> None:
        """Erase a `text` and its rows from the file, for good. Adding it again does not bring it back."""
        self.store.remove(self.store.id_of(as_text(text)))

    def to_polars(self) -> "polars.DataFrame":
        """Every row: `text`, `label`, `labelled_by`, `labelled_at`, and then its own columns."""
        import polars

        return polars.DataFrame(self._columns(), strict=False)

    def to_pandas(self) -> Any:
        """The same as a pandas data frame. pandas must be installed."""
        pandas, columns = import_module("pandas"), self._columns()
        # Beside missing labels, whole numbers would become floats.
        return pandas.DataFrame(columns | {"label": pandas.Series(columns["label"], dtype=object)})

    def summary(self) -> StoreSummary:
        """How many texts and labels there are, in all and in each class."""
        return StoreSummary.of(self.store)

    def __repr__(self) -> str:
        return inert(f"<termsift.Labels {self.name}>")

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels, (self.store.database.path,)

    @cached_property
    def _learner(self) -> "Learner":
        # These are slow to load, and adding a file does without them.
        from termsift.label.learner import Learner
        from termsift.learn.settings import checked_settings

        return Learner(self.store, checked_settings({}, ()))

    def _dataset_of(self, X: Any, y: Any) -> Dataset:
        tags = self.store.has_tags
        if not isinstance(X, Table) and "text" in (names := list(getattr(X, "columns", ()))):
            y = X["label"] if y is None and "label" in names else y
            others = {str(name): X[name] for name in names if name not in ("text", "label")}
            return as_dataset(X["text"], y, labels="optional", others=others, tags=tags)
        if y is not None or not isinstance(X, Table):
            return as_dataset(X, y, labels="optional", tags=tags)
        # A sheet from a store says for each row whether it was judged.
        choices = {"tags": tags} | ({"finished": True} if "labelled_by" in X.columns else {})
        source = X.source
        is_chosen = source.label or source.label_map or source.label_from_name
        if is_chosen or any(map(LABEL.is_certain, X.columns)) or self._may_hold_labels(X):
            return X.dataset("optional", None, None, **choices)
        names = [name for name in X.columns if LABEL.rank(name)]
        progress.warn(
            f'Took no labels from {X.name}. If it has some, name their column: `label="{names[0]}"`.'
        )
        return X.dataset("ignored", tags=tags)

    def _may_hold_labels(self, table: Table) -> bool:
        """Whether a column that is named like labels can be taken for a person's.

        One such as `stars` or `category` cannot, if it is mostly filled and holds no class of the store.
        """
        if not any(map(LABEL.rank, table.columns)) or (
            self.store.has_tags and "tags" in map(name_key, table.columns)
        ):
            return True
        try:
            with progress.silenced():
                dataset = table.dataset("optional", tags=self.store.has_tags)
                given = [label for batch in islice(dataset.batches(), 1) for label in batch.labels]
        except TermsiftError:
            return False
        names = {name for label in given if label for name in classes_in(label)}
        is_begun = 2 * sum(map(bool, given)) < len(given)
        return is_begun or any(map(self.store.now().classes.has_had, names))

    def _columns(self) -> dict[str, list[Any]]:
        dataset = self.dataset("ignored")
        columns: dict[str, list[Any]] = {name: [] for name in dataset.columns}
        for batch in dataset.batches():
            for name, cells in columns.items():
                cells += batch.cells[name]
        return columns

    def _declare(self, descriptions: Mapping[Label, str]) -> None:
        """Add what is new. Opening a store again with its first classes undoes no edit of them."""
        classes, changes = self.store.now().classes, {}
        for name, description in zip(descriptions, map(cell_text, descriptions.values()), strict=True):
            if not classes.has_had(name) or (classes.find(name) and not classes.has_had(name, description)):
                changes[name] = description
        if changes:
            self.store.add_classes(changes)
