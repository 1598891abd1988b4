"""What a store holds."""

from dataclasses import dataclass

from termsift.core.arrays import Label
from termsift.core.results import Result
from termsift.label.store import Store


@dataclass(frozen=True)
class ClassCount:
    name: Label
    description: str
    texts: int


@dataclass(frozen=True, repr=False)
class StoreSummary(Result, view="store"):
    """The size of a store, and of each of its classes.

    Attributes
    ----------
    rows, texts
        All its rows, and the different texts in them.
    labelled, model_labelled, random
        The texts that have a label, those whose label is a language model's, and the random rows.
    classes
        Oldest first, each with its `name`, `description` and number of `texts`.
    """

    name: str
    tags: bool
    rows: int
    texts: int
    labelled: int
    model_labelled: int
    random: int
    classes: list[ClassCount]

    @property
    def gives_tags(self) -> bool:
        return self.tags

    @staticmethod
    def of(store: Store) -> "StoreSummary":
        standing = store.now()
        sizes = standing.class_sizes()
        return StoreSummary(
            store.name,
            store.has_tags,
            standing.n_rows,
            len(standing.order),
            int(standing.is_labelled.sum()),
            int(standing.is_model_labelled.sum()),
            int(standing.is_random.sum()),
            [ClassCount(name, text, sizes[name]) for name, text in standing.classes.descriptions.items()],
        )
