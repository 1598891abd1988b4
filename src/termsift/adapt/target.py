"""The texts of the new domain, and such labels as they have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.adapt.new_labels import find_new_classes
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.progress import counted
from termsift.learn.labels import UNLABELLED, number_labels
from termsift.learn.rows import Rows, content_keys, is_blank
from termsift.model.records import Label
from termsift.text.inputs import as_texts

# Fewer texts than this cannot show which terms go together.
MIN_TARGET_TEXTS = 30


@dataclass(frozen=True)
class Target:
    """Distinct texts in a canonical order. `rows.y` numbers `classes`, or is `UNLABELLED`."""

    texts: list[str]
    rows: Rows
    classes: list[Label]  # the source's and any new ones, sorted

    @staticmethod
    def of(texts: list[str], y: Array, counts: Array, classes: list[Label]) -> "Target":
        used = np.flatnonzero(~is_blank(texts) & (counts > 0))
        rows, sources = Rows.merge(content_keys(texts)[used], y[used], counts[used])
        if not len(used):
            raise TermsiftError("The target has no texts, so there is nothing to adapt to. Check the input.")
        if (n_texts := len(np.unique(rows.keys))) < MIN_TARGET_TEXTS:
            raise TermsiftError(
                f"The target has only {counted(n_texts, 'different text')}, and adapting takes at least "
                f"{MIN_TARGET_TEXTS}. Gather more, or use the source's model as it is."
            )
        return Target([texts[at] for at in used[sources].tolist()], rows, classes)

    @staticmethod
    def build(X: Any, labels: Any, source_classes: list[Label], declared: Any = None) -> "Target":
        """From columns in memory. `declared` are labels that the user vouches for as new classes."""
        texts = as_texts(X)
        given, y = number_labels([None] * len(texts) if labels is None else labels)
        if len(y) != len(texts):
            raise TermsiftError(
                f"There are {len(texts):,} target texts but {len(y):,} target labels. "
                "Give one for each text, with None where there is no label."
            )
        places: dict[Label, list[str]] = {}
        y[is_blank(texts)] = UNLABELLED
        if -1 in given and -1 not in source_classes:  # scikit-learn's mark for a row with no label
            y[y == given.index(-1)] = UNLABELLED
        for at in np.flatnonzero(y != UNLABELLED).tolist():
            places.setdefault(given[y[at]], []).append(f"y_target[{at}]")
        declared = [] if declared is None else list(declared)
        new = find_new_classes(places, source_classes, declared, "new_classes")
        classes = sorted([*source_classes, *new])
        numbers = [classes.index(label) if label in places else UNLABELLED for label in given]
        return Target.of(texts, np.array([*numbers, UNLABELLED])[y], np.ones(len(texts)), classes)

    @property
    def labelled(self) -> Array:
        return self.rows.y != UNLABELLED
