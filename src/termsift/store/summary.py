"""What a store holds."""

from dataclasses import dataclass

from termsift.core.arrays import Label
from termsift.core.results import Result
from termsift.store.agreement import labeller_counts
from termsift.store.store import Store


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
        The texts that have a label, those whose label is a language model's, and the random texts.
    classes
        Oldest first, each with its `name`, `description` and number of `texts`.
    labellers, disagreements
        How many texts each person has labelled, by name, and on how many texts people differ.
    """

    name: str
    tags: bool
    rows: int
    texts: int
    labelled: int
    model_labelled: int
    random: int
    classes: list[ClassCount]
    labellers: dict[str, int]
    disagreements: int

    @property
    def gives_tags(self) -> bool:
        return self.tags

    @staticmethod
    def of(store: Store) -> "StoreSummary":
        snapshot = store.now()
        sizes = snapshot.class_sizes()
        return StoreSummary(
            store.name,
            store.has_tags,
            snapshot.n_rows,
            len(snapshot.order),
            int(snapshot.where(lambda annotation: annotation.shown_label is not None).sum()),
            int(snapshot.is_model_labelled.sum()),
            int(snapshot.is_random.sum()),
            [ClassCount(name, text, sizes[name]) for name, text in snapshot.classes.descriptions.items()],
            labeller_counts(snapshot),
            len(snapshot.disputed),
        )
