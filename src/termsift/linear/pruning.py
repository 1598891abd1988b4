"""Cut a model with many classes down to few weights, by teaching a sparse one its probabilities.

Each step keeps the weights whose loss would change those probabilities most, and refits only them.
"""

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.compiled import inline, vector_kernel
from termsift.linear.svm import LinearWeights, Svm, kernel_parts

# For `fit_dense`: the power of a column's weight that scales it, naive Bayes's pseudo-counts as a share of
# the mean class, the spread of its scores against the SVM's, and the rows that this spread is measured on.
_REWEIGHTING = 0.25
_SMOOTHING = 0.1
_BAYES = 0.5
_SPREAD_ROWS = 1000
# The dense model's scores are multiplied by this for the probabilities to learn. It is about half of what
# calibration would give, since softer probabilities also say which classes are nearly right.
_SHARPNESS = 2.5
_RATE = 2.0
_BLOCK_COLUMNS = 2000
_EPOCHS = 2
_DAMPING = 0.01
# The share of all saliency that trimming gives up.
_TRIMMED = 0.02


def fit_dense(rows: Matrix, y: Array, n_classes: int, weights: Array, svm: Svm) -> LinearWeights:
    """The most accurate model that we know for all of these CSR columns, to prune from.

    The SVM is fitted again with more room for the columns that it used. Naive Bayes is then mixed in: it is
    worse alone, but steadier on rare terms.
    """
    room = (np.sqrt(np.einsum("ck,ck->c", *[svm.fit(rows).coef] * 2)) + 1e-4) ** _REWEIGHTING
    scaled = with_data(rows, rows.data * room.take(rows.indices))
    norm = np.sqrt(np.square(scaled.data).sum() / rows.shape[0]) or np.float32(1)
    scaled.data /= norm
    coef, bias = svm.fit(scaled)
    coef *= (room / norm)[:, None]
    if y.ndim == 2 or not rows.nnz:
        return LinearWeights(coef, bias)

    members = sparse.csr_matrix((weights.astype(np.float32), (y, np.arange(len(y)))), (n_classes, len(y)))
    sums = (members @ abs(rows)).T.tocsr()
    # Each class's term rates are smoothed towards those of all classes, so that a small class says little.
    pseudo = _SMOOTHING / n_classes * (sums @ np.ones(n_classes)) + 1e-9
    counted = with_data(sums, np.log1p(sums.data / np.repeat(pseudo, np.diff(sums.indptr))))
    bayes = counted.astype(np.float32).toarray()
    bayes -= np.log1p(np.ones(len(pseudo)) @ sums / pseudo.sum()).astype(np.float32)
    bayes[rows.indices[rows.data < 0]] = 0  # It cannot weigh values below zero, as a lexicon's are.

    some = rows[:_SPREAD_ROWS]
    own, theirs = (float((some @ part).std(axis=1).mean()) for part in (coef, bayes))
    bayes *= _BAYES * own / (theirs or 1)
    coef += bayes
    coef /= 1 + _BAYES
    return LinearWeights(coef, bias / np.float32(1 + _BAYES))


class Pruner:
    """Holds a model that only ever loses weights.

    `rows` has shape (n_rows, n_columns). Each of the first `n_kept` columns keeps at least one weight.
    `dense` is overwritten. With `most`, no later cut may ask for more weights than that.
    """

    def __init__(
        self,
        rows: Matrix,
        dense: LinearWeights,
        row_weights: Array,
        are_tags: bool,
        n_kept: int,
        most: int | None = None,
    ) -> None:
        # A few very heavy rows would throw stochastic steps off.
        rows, row_weights = (
            rows.tocsr(),
            (np.sqrt(row_weights) / np.sqrt(row_weights).mean()).astype(np.float32),
        )
        coef = np.ascontiguousarray(dense.coef, np.float32)
        coef *= _SHARPNESS
        # With thousands of classes, a copy of all the weights would be most of the memory in use.
        blocks = [slice(start, start + _BLOCK_COLUMNS) for start in range(0, len(coef), _BLOCK_COLUMNS)]
        self._shape, self._bias = coef.shape, (dense.bias * _SHARPNESS).astype(np.float32)
        for block in [] if are_tags else blocks:
            # Softmax ignores what all classes share, and most classes share a term's usual weight.
            coef[block] -= np.partition(coef[block], coef.shape[1] // 2, axis=1)[:, [coef.shape[1] // 2]]
        targets, curvature = np.empty((rows.shape[0], coef.shape[1]), np.float32), np.zeros_like(coef)
        self._problem = *kernel_parts(rows), row_weights, are_tags, targets
        _teach(*self._problem, coef, self._bias, curvature)
        self._bias_rates = (0.1 * _RATE / np.sqrt(np.einsum("i,ik->k", row_weights, targets) + 1)).astype(
            np.float32
        )

        # A cell is a position in the flattened matrix.
        kept = np.arange(n_kept) * coef.shape[1] + coef[:n_kept].argmax(axis=1)
        found = [np.empty(0, int)]
        for block in blocks:
            saliency = (coef[block] ** 2 * curvature[block]).ravel()
            floor = np.partition(saliency, -most - 1)[-most - 1] if most and most < len(saliency) else 0
            found.append(block.start * coef.shape[1] + np.flatnonzero(saliency > floor))
        self._cells = np.union1d(np.concatenate(found), kept) if n_kept else np.concatenate(found)
        self._weights, self._curvature = coef.ravel()[self._cells], curvature.ravel()[self._cells]
        self._is_kept = np.zeros(len(self._cells), bool)
        self._is_kept[np.searchsorted(self._cells, kept)] = True

    def cut_to(self, n_weights: int) -> LinearWeights:
        """Keep the `n_weights` that matter most, and refit them. The result's `coef` is CSR."""
        saliency = np.where(self._is_kept, np.inf, self._saliency)
        if n_weights < len(saliency):
            chosen = np.flatnonzero(
                self._is_kept | (saliency >= np.partition(saliency, -n_weights)[-n_weights])
            )
            self._cells, self._is_kept = self._cells[chosen], self._is_kept[chosen]
            self._weights, self._curvature = self._weights[chosen], self._curvature[chosen]
        columns, classes = np.divmod(self._cells, self._shape[1])
        starts, classes = np.searchsorted(columns, np.arange(self._shape[0] + 1)), classes.astype(np.int32)
        rates = (_RATE / np.sqrt(self._curvature + _DAMPING)).astype(np.float32)
        _refit(*self._problem, starts, classes, self._weights, rates, self._bias, self._bias_rates, _EPOCHS)
        return LinearWeights(
            sparse.csr_matrix((self._weights / _SHARPNESS, classes, starts), self._shape),
            self._bias / _SHARPNESS,
        )

    def trim(self) -> LinearWeights:
        """Drop only the many small weights that together hardly matter."""
        rising = np.sort(self._saliency).astype(float).cumsum()
        return self.cut_to(max(1, int((rising > _TRIMMED * rising.max(initial=0)).sum())))

    @property
    def _saliency(self) -> Array:
        """About how much the loss would rise without each weight."""
        return self._weights**2 * self._curvature


_u = np.uint64
_f = np.float32


@inline
def _exp(x: np.float32) -> np.float32:
    """Close to exp(x) for x up to 0. Unlike the real one, it runs on several numbers at once."""
    y = max(x, _f(-30)) * _f(1 / 64)
    y = _f(1) + y * (_f(1) + y * _f(0.5))
    for _ in range(6):
        y *= y
    return y


@inline
def _to_probabilities(scores: Array, are_tags: bool) -> None:
    if are_tags:
        for k in range(len(scores)):
            odds = _exp(-abs(scores[k]))
            scores[k] = (_f(1) if scores[k] > 0 else odds) / (_f(1) + odds)
        return
    top, total = scores[0], _f(0)
    for k in range(len(scores)):
        top = max(top, scores[k])
    for k in range(len(scores)):
        scores[k] = _exp(scores[k] - top)
        total += scores[k]
    for k in range(len(scores)):
        scores[k] /= total


@vector_kernel
def _teach(
    indptr: Array,
    indices: Array,
    values: Array,
    row_weights: Array,
    are_tags: bool,
    targets: Array,
    coef: Array,
    bias: Array,
    curvature: Array,
) -> None:
    """Fill `targets` with the dense model's probabilities, and add the loss's `curvature` in each weight."""
    scores = np.empty(len(bias), np.float32)
    for row in range(len(row_weights)):
        start, stop = _u(indptr[row]), _u(indptr[row + 1])
        for k in range(len(bias)):
            scores[k] = bias[k]
        for at in range(start, stop):
            value, column = values[at], _u(indices[at])
            for k in range(len(bias)):
                scores[k] += value * coef[column, k]
        _to_probabilities(scores, are_tags)
        for k in range(len(bias)):
            targets[row, k] = scores[k]
            scores[k] *= (_f(1) - scores[k]) * row_weights[row]
        for at in range(start, stop):
            square, column = values[at] * values[at], _u(indices[at])
            for k in range(len(bias)):
                curvature[column, k] += square * scores[k]


@vector_kernel
def _refit(
    indptr: Array,
    indices: Array,
    values: Array,
    row_weights: Array,
    are_tags: bool,
    targets: Array,
    starts: Array,
    classes: Array,
    weights: Array,
    rates: Array,
    bias: Array,
    bias_rates: Array,
    n_epochs: int,
) -> None:
    """Stochastic gradient descent towards `targets`, in steps that shrink to nothing.

    `starts`, `classes` and `weights` are a CSR matrix, columns by classes. The rows are in order of a hash,
    so they need no shuffling.
    """
    n_rows, errors = len(row_weights), np.empty(len(bias), np.float32)
    for step in range(n_epochs * n_rows):
        row = step % n_rows
        start, stop = _u(indptr[row]), _u(indptr[row + 1])
        for k in range(len(bias)):
            errors[k] = bias[k]
        for at in range(start, stop):
            value, column = values[at], _u(indices[at])
            for cell in range(_u(starts[column]), _u(starts[column + _u(1)])):
                errors[_u(classes[cell])] += value * weights[cell]
        _to_probabilities(errors, are_tags)
        pace = _f(1 - step / (n_epochs * n_rows)) * row_weights[row]
        for k in range(len(bias)):
            errors[k] = (errors[k] - targets[row, k]) * pace
            bias[k] -= bias_rates[k] * errors[k]
        for at in range(start, stop):
            value, column = values[at], _u(indices[at])
            for cell in range(_u(starts[column]), _u(starts[column + _u(1)])):
                weights[cell] -= rates[cell] * value * errors[_u(classes[cell])]
