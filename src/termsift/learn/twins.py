"""Which terms count the same uses of a word, as `lon*`, `long*` and `longer` do."""

import numpy as np

from termsift.core.arrays import Array
from termsift.learn.vocabulary import Vocabulary
from termsift.text.counting import BEGINNINGS
from termsift.text.rules import STAR


def parents_among(columns: Array, vocabulary: Vocabulary) -> Array:
    """For each column, the position among them of its longest beginning, or -1. The user's own have none."""
    found = np.flatnonzero(columns >= vocabulary.n_fixed)
    singles = found[vocabulary.found.sizes[columns[found] - vocabulary.n_fixed] == 1]
    position = dict(zip(vocabulary.spell(columns[singles]), singles.tolist(), strict=True))
    parents = np.full(len(columns), -1)
    for term, at in position.items():
        for length in BEGINNINGS:
            if (parent := position.get(term[:length] + STAR, at)) != at:
                parents[at] = parent
    return parents
