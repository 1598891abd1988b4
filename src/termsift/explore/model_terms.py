"""A model's own terms, class by class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of
from termsift.model.model import Model
from termsift.model.overrides import Override
from termsift.model.term_list import ListedTerm
from termsift.model.word_list import ListedWord


@dataclass(frozen=True, repr=False)
class ModelTerms(TableResult, view="model_terms"):
    """Each term of a model under the class that it favours, the most influential first.

    Attributes
    ----------
    classes
        From each label to all its terms, each with a `weight`, how many training `texts` hold it, and its
        `forms`: the words that a beginning stands for, or the phrase that a fragment is mostly in.
    words
        From each label to the words that those terms stand for. Each `word` has its whole `effect`, the
        `parts` that add up to that, its `variants`, and how many training `texts` hold it.
    overrides
        The phrases that decide a text whatever its terms say.
    top
        How many of them each class shows in a table or a dictionary; None is all.
    gives_tags
        Whether the classes are tags.
    shows_parts
        Whether each word is printed with its parts.
    """

    classes: dict[Label, list[ListedTerm]]
    words: dict[Label, list[ListedWord]]
    overrides: list[Override]
    top: int | None
    gives_tags: bool
    shows_parts: bool

    @staticmethod
    def of(model: Model, top: int | None, shows_parts: bool) -> "ModelTerms":
        lists = model.terms_by_class(), model.words_by_class(), list(model.overrides)
        return ModelTerms(*lists, top, model.gives_tags, shows_parts)

    def to_columns(self) -> Mapping[str, Any]:
        rows = [
            {"class": label, **vars(term), "forms": " · ".join(term.forms)}
            for label, terms in self.classes.items()
            for term in terms[: self.top]
        ]
        return columns_of(rows, ["class", "term", "weight", "texts", "forms"])

    def _document(self) -> Mapping[str, Any]:
        classes = [
            {"label": label, "terms": terms[: self.top], "words": self.words[label][: self.top]}
            for label, terms in self.classes.items()
        ]
        return {"classes": classes, "overrides": self.overrides}
