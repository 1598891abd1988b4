"""Find the few weights that best stand in for a dense model: best-subset selection by coordinate descent.

The search starts from no weights. Each in turn takes its Newton step, or 0 where it would gain less than an
L0 penalty, and the penalty falls until there are enough. So a weight is judged by what it adds to those that
are there, and one that only repeats another is never taken.

The loss has two parts. One is distillation: the cross-entropy to the dense model's softened probabilities on
the training rows. By itself that would drop whatever those rows say twice, though a new text may say it only
once. So the other holds each word's effect near the dense model's, as if the word stood alone.
A beginning is such a word too, and stands for the typos that only it would catch.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.core.compiled import inline, vector_kernel
from termsift.linear.svm import LinearWeights, kernel_parts

# The dense model's scores are multiplied by this for the target probabilities. It is about half of what
# calibration would give, since softer probabilities also say which classes are nearly right.
_INVERSE_TEMPERATURE = 2.5
# How much the single-word rows count against the texts, and as much again for each weight per text:
# the more weights, the more of the rows' accidents they could learn.
_SINGLE_WORDS, _SINGLE_WORDS_FOR_TAGS = 2.0, 0.3
# For each weight that is wanted, this many of the dense model's are tried.
_CANDIDATES = 4
_SWEEPS = 2
# The size doubles on the way to the first that is asked for: from about this size, and at least twice.
_FIRST_SIZE, _FEWEST_DOUBLINGS = 500, 2
# Twice the weights take a penalty that is lower by about two to this power.
_ELASTICITY = 1.3
# The share of all saliency that lies in weights too small to count.
_NEGLIGIBLE = 0.005
# With thousands of classes, a copy of all the weights would be most of the memory in use.
_BLOCK_CELLS = 4_000_000


class Nesting(NamedTuple):
    """Which columns count again what others count, as `lon*` does every use of `long*`."""

    parents: Array  # (n_columns,): the narrowest other column that counts all of its uses, or -1
    scales: Array  # (n_columns,): what each column's counts were multiplied by

    def single_word_rows(self) -> Matrix:
        """For each column, the row of a text with one use of it and a value of 1 there, as CSC."""
        size, inner = len(self.parents), np.flatnonzero(self.parents >= 0)
        ratios = self.scales[self.parents[inner]] / self.scales[inner]
        step = sparse.csc_matrix((ratios, (inner, self.parents[inner])), (size, size), np.float32)
        words, further = sparse.identity(size, np.float32, "csc"), step
        while further.nnz:
            words, further = words + further, further @ step
        return words


class SubsetSearch:
    """A search among the weights of `dense`, which it overwrites.

    `rows` has shape (n_rows, n_columns). Each of the first `n_kept` columns gets at least one weight.
    """

    def __init__(
        self,
        rows: Matrix,
        dense: LinearWeights,
        row_weights: Array,
        nesting: Nesting,
        are_tags: bool,
        n_kept: int,
    ) -> None:
        coef = np.ascontiguousarray(dense.coef, np.float32)
        coef *= _INVERSE_TEMPERATURE
        n_columns, n_classes = coef.shape
        self._blocks = _blocks(n_columns, n_classes)
        for block in [] if are_tags else self._blocks:
            # Softmax ignores what all classes share, and most classes share a term's usual weight.
            coef[block] -= np.partition(coef[block], n_classes // 2, axis=1)[:, [n_classes // 2]]

        row_weights = (row_weights / row_weights.mean()).astype(np.float32)
        targets, self._curvature = np.empty((n_classes, rows.shape[0]), np.float32), np.zeros_like(coef)
        bias = (dense.bias * _INVERSE_TEMPERATURE).astype(np.float32)
        _fill_targets(
            *kernel_parts(rows.tocsr()), row_weights, are_tags, coef, bias, targets, self._curvature
        )
        self._rows = *kernel_parts(rows.tocsc()), row_weights, are_tags, targets
        self._kept = np.arange(n_kept) * n_classes + coef[:n_kept].argmax(axis=1)

        words = nesting.single_word_rows()
        for classes in _blocks(n_classes, n_columns):
            coef[:, classes] = words @ coef[:, classes]
        self._residuals = coef  # for each single-word row and class, the dense model's score less ours
        self._words = kernel_parts(words)
        self._word_weight = _SINGLE_WORDS_FOR_TAGS if are_tags else _SINGLE_WORDS

        shares = np.einsum("ki,i->k", targets, row_weights).clip(1e-6) / (row_weights.sum() + 1e-3)
        self._bias = np.log(shares / (1 - shares).clip(1e-6) if are_tags else shares).astype(np.float32)
        self._scores = np.repeat(self._bias[:, None], rows.shape[0], axis=1)

    def n_salient(self) -> int:
        """How many weights the dense model has, less the many small ones that together hardly matter."""
        rising = np.sort(self._saliency(slice(None))).cumsum(dtype=float)
        return max(int((rising > _NEGLIGIBLE * rising[-1]).sum()), len(self._kept), 1)

    def path(self, counts: Sequence[int]) -> Iterator[LinearWeights]:
        """For each of the rising `counts`, a model with at most this many weights. Its `coef` is CSR.

        A search has one path: it cannot start again.
        """
        n_columns, n_classes = self._residuals.shape
        n_kept = len(self._kept)
        # The candidates are listed class by class. `ranks` has each one's place in the order of saliency.
        cells, saliency = self._most_salient(_CANDIDATES * counts[-1])
        ranks = np.argsort(cells % n_classes, kind="stable")
        columns, classes = np.divmod(cells[ranks], n_classes)
        weights, gains = np.zeros(len(cells), np.float32), np.zeros(len(cells), np.float32)
        candidates = np.searchsorted(classes, np.arange(n_classes + 1)), columns, weights, gains
        state = self._curvature, self._residuals, self._scores, self._bias

        def sweep(size: int, penalties: Array) -> None:
            penalties = np.where(ranks < n_kept, 0, penalties).astype(np.float32)
            word_weight = np.float32(self._word_weight * (1 + size / self._scores.shape[1]))
            _sweep(*self._rows, *self._words, word_weight, *state, *candidates, penalties)

        # The search warms up on smaller sizes, since each size starts from the weights of the last.
        n_warm_up = max(int(np.log2(counts[0] / max(_FIRST_SIZE, n_kept, 4 * n_classes))), _FEWEST_DOUBLINGS)
        sizes = [*(max(counts[0] >> halvings, n_kept, 1) for halvings in range(n_warm_up, 0, -1)), *counts]
        n_taken = sizes[0]
        penalty = saliency[: n_taken + 1].min(initial=saliency.max(initial=0)) / 4
        for step, size in enumerate(sizes):
            for _ in range(_SWEEPS):
                if n_taken > size:
                    penalty = np.partition(gains, -size - 1)[-size - 1]
                else:
                    penalty *= max(n_taken / size, 0.25) ** _ELASTICITY
                sweep(size, np.where(ranks < _CANDIDATES * size, penalty, np.inf))
                n_taken = int(np.count_nonzero(weights))
            if step < n_warm_up:
                continue
            # A penalty gives only about the right number. Any too many go, and the others make up for them.
            is_in = np.zeros(len(cells), bool)
            is_in[np.lexsort((-gains, weights == 0, ranks >= n_kept))[:size]] = True
            sweep(size, np.where(is_in & (weights != 0), 0, np.inf))
            taken = weights != 0
            coef = weights[taken] / _INVERSE_TEMPERATURE, (columns[taken], classes[taken])
            yield LinearWeights(
                sparse.csr_matrix(coef, (n_columns, n_classes)), self._bias / _INVERSE_TEMPERATURE
            )

    def _saliency(self, columns: slice) -> Array:
        """Twice what each of these columns' weights would gain if it were the only one missing, flattened."""
        return (self._residuals[columns] ** 2 * self._curvature[columns]).ravel()

    def _most_salient(self, count: int) -> tuple[Array, Array]:
        """Positions in the flattened matrix, the kept ones and then the `count` best, and their saliency."""
        cells, saliency = np.empty(0, int), np.empty(0, np.float32)
        for block in self._blocks:
            own = self._saliency(block)
            best = np.flatnonzero(
                own > (np.partition(own, -count - 1)[-count - 1] if count < len(own) else 0)
            )
            cells = np.concatenate([cells, best + block.start * self._residuals.shape[1]])
            saliency = np.concatenate([saliency, own[best]])
        order = np.argsort(-saliency, kind="stable")[:count]
        return np.concatenate([self._kept, cells[order][~np.isin(cells[order], self._kept)]]), saliency[order]


def _blocks(length: int, width: int) -> list[slice]:
    size = max(_BLOCK_CELLS // max(width, 1), 1)
    return [slice(start, start + size) for start in range(0, length, size)]


_u = np.uint64
_f = np.float32


@inline
def _exp(x: np.float32) -> np.float32:
    """Close to exp(x) for x between -30 and 30. Unlike the real one, it runs on several numbers at once."""
    y = min(max(x, _f(-30)), _f(30)) * _f(1 / 64)
    y = _f(1) + y * (_f(1) + y * _f(0.5))
    for _ in range(6):
        y *= y
    return y


@vector_kernel
def _fill_targets(
    indptr: Array,
    indices: Array,
    values: Array,
    row_weights: Array,
    are_tags: bool,
    coef: Array,
    bias: Array,
    targets: Array,
    curvature: Array,
) -> None:
    """Fill `targets`, classes by CSR rows, with the probabilities, and add the loss's `curvature`."""
    odds = np.empty(len(bias), np.float32)
    for row in range(len(row_weights)):
        start, stop = _u(indptr[row]), _u(indptr[row + 1])
        for k in range(len(bias)):
            odds[k] = bias[k]
        for at in range(start, stop):
            value, column = values[at], _u(indices[at])
            for k in range(len(bias)):
                odds[k] += value * coef[column, k]
        total = _f(0)
        for k in range(len(bias)):
            odds[k] = _exp(odds[k])
            total += odds[k]
        for k in range(len(bias)):
            probability = targets[k, row] = odds[k] / (odds[k] + _f(1) if are_tags else total)
            odds[k] = probability * (_f(1) - probability) * row_weights[row]
        for at in range(start, stop):
            square, column = values[at] * values[at], _u(indices[at])
            for k in range(len(bias)):
                curvature[column, k] += square * odds[k]


@vector_kernel
def _sweep(
    indptr: Array,
    indices: Array,
    values: Array,
    row_weights: Array,
    are_tags: bool,
    targets: Array,
    word_indptr: Array,
    word_indices: Array,
    word_values: Array,
    word_weight: np.float32,
    curvature: Array,
    residuals: Array,
    scores: Array,
    bias: Array,
    starts: Array,
    columns: Array,
    weights: Array,
    gains: Array,
    penalties: Array,
) -> None:
    """Move each of the `weights` to its best value, or to 0 if that gains no more than its penalty.

    The texts and single-word rows are CSC. `starts` and `columns` list the weights class by class. Within a
    class the loss is taken for a weighted sum of squares, as in iteratively reweighted least squares.
    """
    n_classes, n_rows = scores.shape
    rest = np.full(n_rows, 1.0 if are_tags else 0.0)  # the odds against the class in hand
    for k in range(0 if are_tags else n_classes):
        for row in range(n_rows):
            rest[row] += _exp(scores[k, row])

    curvatures, errors = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    for k in range(n_classes):
        own, target = scores[k], targets[k]
        total_error, total_curvature = _f(0), _f(0)
        for row in range(n_rows):
            odds = _exp(own[row])
            if not are_tags:
                rest[row] = max(rest[row] - odds, 1e-20)
            probability = odds / (odds + _f(rest[row]))
            # With the curvature halfway to the target, no row's step overshoots.
            halfway = (probability + target[row]) * _f(0.5)
            spread = halfway * (_f(1) - halfway) + _f(1e-6)
            curvatures[row], errors[row] = spread * row_weights[row], (probability - target[row]) / spread
            total_error += curvatures[row] * errors[row]
            total_curvature += curvatures[row]
        bias[k] -= total_error / total_curvature
        for row in range(n_rows):
            own[row] -= errors[row]  # The errors are added back once the weights have moved them.
            errors[row] -= total_error / total_curvature

        for cell in range(starts[k], starts[k + 1]):
            old, column = weights[cell], columns[cell]
            if old == 0 and penalties[cell] == np.inf:
                continue
            start, stop = _u(indptr[column]), _u(indptr[column + 1])
            first, last = _u(word_indptr[column]), _u(word_indptr[column + 1])
            gradient, hessian = _f(0), _f(1e-9)
            for at in range(start, stop):
                factor = values[at] * curvatures[_u(indices[at])]
                gradient += factor * errors[_u(indices[at])]
                hessian += factor * values[at]
            for at in range(first, last):
                word = _u(word_indices[at])
                factor = word_values[at] * word_weight * curvature[word, k]
                gradient -= factor * residuals[word, k]
                hessian += factor * word_values[at]
            best = old - gradient / hessian
            gains[cell] = hessian * best * best / 2
            weights[cell] = best if gains[cell] > penalties[cell] else 0
            step = weights[cell] - old
            if step != 0:
                for at in range(start, stop):
                    errors[_u(indices[at])] += step * values[at]
                for at in range(first, last):
                    residuals[_u(word_indices[at]), k] -= step * word_values[at]

        for row in range(n_rows):
            own[row] += errors[row]
            if not are_tags:
                rest[row] += _exp(own[row])
