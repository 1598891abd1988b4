"""The kernel that adds up the weights of matched terms."""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import kernel

_u = np.uint64


@kernel
def add_weights(
    indptr: Array,
    terms: Array,
    values: Array,
    scales: Array,
    dense: Array,
    starts: Array,
    classes: Array,
    weights: Array,
    intercepts: Array,
) -> Array:
    """Each text's score for each class: the twin of `Model._score_plainly`, down to the order of sums.

    The weights are `dense` or, if that has no rows, the parts of `TermWeights`.
    """
    n_classes = intercepts.shape[1]
    scores = np.zeros((len(scales), n_classes))
    for text in range(len(scales)):
        start, stop = _u(indptr[text]), _u(indptr[text + 1])
        if not len(dense):
            for at in range(start, stop):
                value, term = values[at], _u(terms[at])
                for cell in range(_u(starts[term]), _u(starts[term + _u(1)])):
                    scores[text, _u(classes[cell])] += value * weights[cell]
        elif n_classes == 2:
            first = second = 0.0
            for at in range(start, stop):
                first += values[at] * dense[_u(terms[at]), 0]
                second += values[at] * dense[_u(terms[at]), 1]
            scores[text, 0], scores[text, 1] = first, second
        else:
            for at in range(start, stop):
                value, term = values[at], _u(terms[at])
                for k in range(n_classes):
                    scores[text, k] += value * dense[term, k]
        step = min(stop - start, _u(len(intercepts) - 1))
        for k in range(n_classes):
            scores[text, k] = scores[text, k] * scales[text] + intercepts[step, k]
    return scores
