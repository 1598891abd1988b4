"""A model's own terms, class by class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of
from termsift.model.term_list import ListedTerm


@dataclass(frozen=True, repr=False)
class ModelTerms(TableResult, view="terms.show_model_terms"):
    """Each term of a model under the class that it speaks for, the most influential first.

    Attributes
    ----------
    classes
        From each label to all its terms, each with a `weight` and how many training `texts` hold it.
    top
        How many of them each class shows in a table or a dictionary; None is all.
    """

    classes: dict[Label, list[ListedTerm]]
    top: int | None

    def to_columns(self) -> Mapping[str, Any]:
        rows = [
            {"class": label, **vars(term), "forms": " · ".join(term.forms)}
            for label, terms in self.classes.items()
            for term in terms[: self.top]
        ]
        return columns_of(rows, ["class", "term", "weight", "texts", "forms"])

    def _document(self) -> Mapping[str, Any]:
        return {
            "classes": [{"label": label, "terms": terms[: self.top]} for label, terms in self.classes.items()]
        }
