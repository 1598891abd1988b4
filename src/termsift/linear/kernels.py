"""Kernels for the linear SVM and for calibration."""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, vector_kernel

_u = np.uint64


@inline
def _shuffle(order: Array, state: np.uint64) -> np.uint64:
    """Shuffle with a generator of our own, which no other thread shares."""
    for i in range(len(order) - 1, 0, -1):
        state = state * _u(6364136223846793005) + _u(1442695040888963407)
        j = ((state >> _u(32)) * _u(i + 1)) >> _u(32)
        order[i], order[j] = order[j], order[i]
    return state


@vector_kernel
def solve_svm(
    indptr: Array,
    indices: Array,
    values: Array,
    class_starts: Array,
    row_classes: Array,
    own_cost: Array,
    other_cost: Array,
    class_factors: Array,
    bias_rate: float,
    tolerance: float,
    duals: Array,
    coef: Array,
    bias: Array,
) -> None:
    """Dual coordinate descent on squared hinge loss (Hsieh and others 2008), one class against the rest.

    Starts from `duals` (rows by classes, signed), and fills `coef` and `bias`, which must be zero. One
    reading of a row serves all classes. Stops when the gradient's root mean square is under `tolerance`.
    `class_starts` and `row_classes` list each row's classes, as the parts of a CSR matrix. An error in one of
    those costs `own_cost` times the class's factor, and in another `other_cost`. A class that is
    listed as ~k is unknown for the row, and costs nothing.
    """
    n_rows, n_classes = duals.shape
    norms = np.full(n_rows, bias_rate, np.float32)
    for row in range(n_rows):
        norm = np.float32(0)
        for at in range(_u(indptr[row]), _u(indptr[row + 1])):
            norm += values[at] * values[at]
        norms[row] += norm
        for k in range(n_classes):
            dual = duals[row, k]
            if dual != 0:
                bias[k] += dual * bias_rate
                for at in range(_u(indptr[row]), _u(indptr[row + 1])):
                    coef[_u(indices[at]), k] += dual * values[at]

    order: Array = np.arange(n_rows).astype(np.uint32)
    state = _u(1)
    scores, signs = np.empty(n_classes, np.float32), np.empty(n_classes, np.float32)
    for _ in range(300):
        state = _shuffle(order, state)
        error = mass = 0.0
        for row in order:
            start, stop = _u(indptr[row]), _u(indptr[row + _u(1)])
            if n_classes == 1:
                score = bias[0]
                for at in range(start, stop):
                    score += values[at] * coef[_u(indices[at]), 0]
                scores[0] = score
            else:
                for k in range(n_classes):
                    scores[k] = bias[k]
                for at in range(start, stop):
                    value, term = values[at], _u(indices[at])
                    for k in range(n_classes):
                        scores[k] += value * coef[term, k]
            for k in range(n_classes):
                signs[k] = -1
            for at in range(_u(class_starts[row]), _u(class_starts[row + _u(1)])):
                listed = row_classes[at]
                signs[_u(max(listed, ~listed))] = listed >= 0
            for k in range(n_classes):
                sign = signs[k]
                dual = duals[row, k] * sign
                if dual == 0 and (sign * scores[k] >= 1 or sign == 0):
                    continue
                cost = own_cost[row] * class_factors[k] if sign > 0 else other_cost[row]
                curvature = norms[row] + 0.5 / cost
                moved = max(dual - (sign * scores[k] - 1 + dual * 0.5 / cost) / curvature, 0)
                step = np.float32((moved - dual) * sign)
                error += cost * (step * curvature) ** 2
                mass += cost
                duals[row, k] = moved * sign
                bias[k] += step * bias_rate
                for at in range(start, stop):
                    coef[_u(indices[at]), k] += step * values[at]
        if error <= tolerance**2 * mass:
            break


@vector_kernel
def column_gains(
    indptr: Array,
    indices: Array,
    values: Array,
    columns: Array,
    own_cost: Array,
    other_cost: Array,
    class_factors: Array,
    duals: Array,
    ridge: float,
) -> Array:
    """For columns of a CSC matrix, the sum over classes of gradient² / (curvature + ridge).

    The loss curves only where a dual is not zero, and a dual is above zero only for a row's own class.
    """
    n_rows, n_classes = duals.shape
    gains, row_curvatures, zero = np.zeros(len(columns)), np.zeros(n_rows, np.float32), np.float32(0)
    if n_classes == 1:
        for row in range(n_rows):
            if duals[row, 0] != 0:
                row_curvatures[row] = (
                    own_cost[row] * class_factors[0] if duals[row, 0] > 0 else other_cost[row]
                )

    gradients, curvatures = np.empty(n_classes, np.float32), np.empty(n_classes, np.float32)
    for i in range(len(columns)):
        start, stop = _u(indptr[columns[i]]), _u(indptr[columns[i] + 1])
        if n_classes == 1:
            gradient = curvature = zero
            for at in range(start, stop):
                gradient += values[at] * duals[_u(indices[at]), 0]
                curvature += values[at] * values[at] * row_curvatures[_u(indices[at])]
            gains[i] = gradient**2 / (2 * curvature + ridge)
            continue
        for k in range(n_classes):
            gradients[k] = curvatures[k] = 0
        for at in range(start, stop):
            value, text = values[at], _u(indices[at])
            own, other = value * value * own_cost[text], value * value * other_cost[text]
            for k in range(n_classes):
                dual = duals[text, k]
                gradients[k] += value * dual
                curvatures[k] += (own * class_factors[k] if dual > 0 else zero) + (
                    other if dual < 0 else zero
                )
        for k in range(n_classes):
            gains[i] += gradients[k] ** 2 / (2 * curvatures[k] + ridge)
    return gains


@vector_kernel
def softmax_loss(
    scores: Array, log_priors: Array, y: Array, weights: Array, slope: float, prior_slope: float
) -> tuple[float, Array, Array]:
    """The log loss of softmax(slope · scores + prior_slope · log_priors), its gradient and its Hessian."""
    loss, gradient, hessian = 0.0, np.zeros(2), np.zeros((2, 2))
    for row in range(len(y)):
        top = -1e300
        for k in range(len(log_priors)):
            top = max(top, slope * scores[row, k] + prior_slope * log_priors[k])
        total = s = p = ss = sp = pp = 0.0
        for k in range(len(log_priors)):
            score, prior = scores[row, k], log_priors[k]
            odds = np.exp(np.float32(slope * score + prior_slope * prior - top))
            total += odds
            s, p = s + odds * score, p + odds * prior
            ss, sp, pp = ss + odds * score * score, sp + odds * score * prior, pp + odds * prior * prior
        s, p, weight = s / total, p / total, weights[row]
        loss += weight * (
            np.log(total) + top - slope * scores[row, y[row]] - prior_slope * log_priors[y[row]]
        )
        gradient[0] += weight * (s - scores[row, y[row]])
        gradient[1] += weight * (p - log_priors[y[row]])
        hessian[0, 0] += weight * (ss / total - s * s)
        hessian[0, 1] += weight * (sp / total - s * p)
        hessian[1, 1] += weight * (pp / total - p * p)
    hessian[1, 0] = hessian[0, 1]
    return loss, gradient, hessian


@vector_kernel
def best_classes(scores: Array, offsets: Array) -> Array:
    """For each row of `offsets`, each text's best class once that row is added to its scores."""
    best = np.zeros((len(offsets), len(scores)), np.int64)
    span = offsets.max() - offsets.min()
    for row in range(len(scores)):
        tops = np.full(len(offsets), -np.inf)
        floor = scores[row].max() - span
        for k in range(scores.shape[1]):
            if scores[row, k] >= floor:
                for i in range(len(offsets)):
                    if scores[row, k] + offsets[i, k] > tops[i]:
                        tops[i], best[i, row] = scores[row, k] + offsets[i, k], k
    return best
