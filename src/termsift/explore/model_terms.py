"""A model's own terms, class by class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of
from termsift.model.model import Model
from termsift.model.overrides import Override
from termsift.model.term_list import ListedTerm
from termsift.text.rules import STAR


@dataclass(frozen=True, repr=False)
class ModelTerms(TableResult, view="terms.show_model_terms"):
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
        """A class's first `n` families of words, such as `refun*` with `ref*` and `refund`, by their best."""
        families: list[list[ListedTerm]] = []
        by_start: dict[str, list[list[ListedTerm]]] = {}
        for term in self.classes[label]:
            near = by_start.setdefault(term.term[:2], [])
            if home := next((family for family in near if any(_are_kin(term, one) for one in family)), None):
                home.append(term)
            elif len(families) < n:
                families.append([term])
                near.append(families[-1])
        return families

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


def _are_kin(one: ListedTerm, other: ListedTerm) -> bool:
    """Whether they stand mostly for one word, or one is a word that the other stands for."""
    first, second = (
        term.forms if term.term.endswith(STAR) and term.forms else [term.term] for term in (one, other)
    )
    return first[0] in second or second[0] in first
