"""The store of texts and their labels, as a program uses it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from termsift.api.inputs import as_dataset
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError, check_count
from termsift.core.sqlite_files import is_database
from termsift.core.wording import inert
from termsift.data.cells import cell_text
from termsift.data.dataset import Dataset
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.labelling.llm.options import ClientOptions
from termsift.store.agreement import Agreement, Disagreements
from termsift.store.paths import store_path
from termsift.store.runs import Run, discard_run, read_runs
from termsift.store.sheets.exporting import check_sheet_replaceable, write_labelled_sheet
from termsift.store.sheets.importing import ImportOptions, add_dataset
from termsift.store.sheets.label_columns import dataset_to_import
from termsift.store.store import Store
from termsift.store.summary import StoreSummary
from termsift.store.table import StoreDataset, StoreTable
from termsift.text.inputs import as_text

if TYPE_CHECKING:
    import polars

    from termsift.labelling.team_queue import TeamQueue

__all__ = ["Labels", "Run", "store_with"]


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
            described = classes if isinstance(classes, Mapping) else dict.fromkeys(classes, "")
            store.declare_classes({name: cell_text(text) for name, text in described.items()})

    @property
    def classes(self) -> dict[Label, str]:
        """Each class with its description, oldest first."""
        return self.store.now().classes.descriptions

    def add(
        self,
        X: Any,
        y: Any = None,
        labeller: str | None = None,
        from_llm: str | None = None,
        *,
        force: bool = False,
        unfiltered: bool = False,
    ) -> None:
        """Add texts and any labels, and say how many labels were added, changed and kept.

        A row that the store has already is not added again. A label replaces its own labeller's earlier one.

        Parameters
        ----------
        X, y
            Texts and labels. `X` may also be a table from `read`, another store, or a data frame with `text`,
            any `label`, and other columns.
        labeller
            The person whose labels these are. All labels without a name are one person's.
        from_llm
            The language model whose labels these are. They never replace a person's.
        force
            Apply a file's label even if its labeller has since replaced it.
        unfiltered
            The language model's log is all its traffic, or a random part of it. A `Cascade` can then set its
            threshold on it.
        """
        options = ImportOptions(labeller, from_llm, force, unfiltered)
        if isinstance(X, StoreTable) and X.store.database.path.samefile(self.store.database.path):
            return
        dataset = self._dataset_of(X, y, expects_labels=from_llm is not None)
        if dataset.has_tags and not self.store.has_tags:
            raise TermsiftError(f"{dataset.name} has tags, and {self.name} gives each text one class.")
        is_merged = isinstance(dataset, StoreDataset) and not dataset.label_map and from_llm is None
        add_dataset(self.store, dataset, options, X.store if is_merged else None)
        self._refresh()

    def next(self, n: int = 10, focus: Label | None = None, labeller: str | None = None) -> list[str]:
        """Up to `n` texts to label next. `focus` is a class to look for.

        They are varied texts at first, and later those that a model is unsure of or that may be of a rare
        class. One in four is drawn at random, to measure the score. Each named `labeller` gets other texts,
        except that about one text in ten is given to a second person.
        """
        n = check_count("`n=`", n)
        self._queue.learner.refresh(n + self._queue.n_held, exactly=focus is not None)
        questions = self._queue.next(n, self.store.person(labeller).voter, focus=focus)
        return list(self.store.texts(question.text_id for question in questions).values())

    def set(self, text: str, label: Label | Iterable[Label] | None, labeller: str | None = None) -> None:
        """Give a `text` of the store a `label`: a class, or a list of all its tags. None takes it back.

        A class that the store lacks is added. It replaces only the label of the same `labeller`.
        """
        text_id = self.store.id_of(as_text(text))
        self.store.label(text_id, label, self.store.person(labeller), may_add_class=True)

    def settle(self, text: str, label: Label | Iterable[Label], labeller: str | None = None) -> None:
        """Decide the `label` of a `text` on which people differ, as `labeller`. Their own labels are kept."""
        self.store.settle(self.store.id_of(as_text(text)), label, self.store.person(labeller))

    def disagreements(self) -> Disagreements:
        """A row for each text on which people differ, and that nobody has settled."""
        return Disagreements.of(self.store)

    def agreement(self) -> Agreement:
        """How often people agree on the texts that several have labelled, in all and for each class."""
        return Agreement.of(self.store.now())

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the sheet that the page downloads, which `add` takes back with its edits.

        It has a model's predictions if the labels are enough for one. `force` replaces a file at `path` even
        if it is not an unedited sheet of this store.
        """
        from termsift.labelling.progress import Trainer  # It is slow to load.

        check_sheet_replaceable(self.store, os.fspath(path), force)
        write_labelled_sheet(self.store, Trainer(self._queue.learner).model_if_any(), os.fspath(path))

    def ask(
        self,
        llm: str | Callable[[list[str]], Any],
        n: int = 1000,
        url: str | None = None,
        yes: bool = False,
        *,
        ban: Iterable[str] = (),
        teacher: Any = None,
        extra_body: Mapping[str, Any] | None = None,
        concurrency: int = ClientOptions.concurrency,
        batch_size: int = ClientOptions.batch_size,
        timeout: float = ClientOptions.timeout,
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
        extra_body
            Fields to add to each request, such as `{"enable_thinking": False}`. They replace termsift's own,
            and None leaves a field out.
        concurrency
            How many calls to a server run at once.
        batch_size
            The most texts in one call. A call of words has five times as many.
        timeout
            The seconds to wait for a server's reply to one call.
        """
        from termsift.labelling.llm.asking import ask  # It is slow to load.

        options = ClientOptions(extra_body, concurrency, batch_size, timeout)
        return ask(self.store, llm, n, url, yes, ban, teacher, options)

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
        """Undo the latest label, edit of a class, or `add` of labels. The rows that were added stay."""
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
    def _queue(self) -> "TeamQueue":
        # These are slow to load, and adding a file does without them.
        from termsift.labelling.learner import ActiveLearner
        from termsift.labelling.team_queue import TeamQueue
        from termsift.training.settings import checked_settings

        return TeamQueue(ActiveLearner(self.store, checked_settings({}, ())))

    def _columns(self) -> dict[str, list[Any]]:
        dataset = self.dataset("ignored")
        columns: dict[str, list[Any]] = {name: [] for name in dataset.columns}
        for batch in dataset.batches():
            for name, cells in columns.items():
                cells += batch.cells[name]
        return columns

    def _dataset_of(self, X: Any, y: Any, expects_labels: bool) -> Dataset:
        tags = self.store.has_tags
        if isinstance(X, Table) and y is None:
            return dataset_to_import(X, self.store, expects_labels)
        names = [] if isinstance(X, Table) else list(getattr(X, "columns", ()))
        if "text" not in names:
            return as_dataset(X, y, labels="optional", tags=tags)
        y = X["label"] if y is None and "label" in names else y
        others = {str(name): X[name] for name in names if name not in ("text", "label")}
        return as_dataset(X["text"], y, labels="optional", others=others, tags=tags)


def store_with(
    paths: Sequence[str],
    read: Callable[[Sequence[str]], Table],
    output: str | None,
    classes: Mapping[str, str] | None,
    tags: bool,
    **importing: Any,
) -> Labels:
    """The store, with these files added. It is `output`, or one of `paths`, or named after the first.

    `importing` are keywords of `Labels.add`. If the files cannot be read, no new store is left behind.
    """
    path = store_path(paths, output)
    is_new = not Path(path).exists()
    tables = [read([one]) for one in paths if is_database(one)]
    if files := [one for one in paths if not is_database(one)]:
        tables.append(read(files))
    labels = Labels(path, tags=tags)
    try:
        # Given first, the classes keep their order and their spelling.
        labels = Labels(path, classes) if classes else labels
        for table in tables:
            labels.add(table, **importing)
    except TermsiftError:
        if is_new and not labels.summary().rows:
            Path(path).unlink()
        raise
    return labels
