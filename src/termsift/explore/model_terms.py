"""A model's own terms, class by class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of
from termsift.model.families import group_families
from termsift.model.model import Model
from termsift.model.overrides import Override
from termsift.model.term_list import ListedTerm


@dataclass(frozen=True, repr=False)
class ModelTerms(TableResult, view="model_terms"):
    """Each term of a model under the class that it speaks for, the most influential first.

    Attributes
    ----------
    classes
        From each label to all its terms, each with a `weight`, how many training `texts` hold it, and its
        `forms`: the words that a beginning stands for, or the phrase that a fragment is mostly in.
    overrides
        The phrases that decide a text whatever its terms say.
    top
        How many of them each class shows in a table or a dictionary; None is all.
    gives_tags
        Whether the classes are tags.
    """

    classes: dict[Label, list[ListedTerm]]
    overrides: list[Override]
    top: int | None
    gives_tags: bool

    @staticmethod
    def of(model: Model, top: int | None) -> "ModelTerms":
        return ModelTerms(model.terms_by_class(), list(model.overrides), top, model.gives_tags)

    def families(self, label: Label, n: int) -> list[list[ListedTerm]]:
        """The terms of a class's first `n` words, such as `refun*` with `ref*` and `refund`."""
        return [family.members for family in group_families(self.classes[label])[:n]]

    def to_columns(self) -> Mapping[str, Any]:
        rows = [
            {"class": label, **vars(term), "forms": " · ".join(term.forms)}
            for label, terms in self.classes.items()
            for term in terms[: self.top]
        ]
        return columns_of(rows, ["class", "term", "weight", "texts", "forms"])

    def _document(self) -> Mapping[str, Any]:
        classes = [{"label": label, "terms": terms[: self.top]} for label, terms in self.classes.items()]
        return {"classes": classes, "overrides": self.overrides}
