"""Each label's share of a store's texts, from its labelled random sample, by PPI++.

Power-tuned prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023) moves the sample's own share by
the gap between the predictions for the sample and for all the texts. The predictions for the sample must be
held out, and the monitored model may have been trained on these very labels. So they are cross-fitted here,
by a ridge regression on the store's labels (Zrnic and Candès, 2024).
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import linalg

from termsift.core.arrays import Array, Matrix
from termsift.data.dataset import Dataset, content_keys
from termsift.data.labels import LabelMatcher
from termsift.data.provenance import Provenance
from termsift.data.shortlist import Shortlist
from termsift.data.tags import classes_in
from termsift.explore.text_sample import TEXT_CHARACTERS
from termsift.linear.statistics import effective_size, ratio, wilson
from termsift.monitoring.counting import TextCounts
from termsift.monitoring.grid import WHOLE
from termsift.text.stream import Stream

MIN_RANDOM_TEXTS = 20
_N_FOLDS = 5
_RIDGE_PENALTY = 0.5
_MAX_FITTED_TEXTS = 2000
_MAX_UNLABELLED_TEXTS = 20_000


@dataclass(frozen=True)
class SampleEstimate:
    """Shares with their 95% intervals. The arrays have shape (n_labels,)."""

    random_texts: int
    shares: Array
    low: Array
    high: Array
    is_measured: Array  # false for a label of the model that the store does not use


@dataclass(frozen=True)
class _StoreTexts:
    """A store's different texts: the labelled ones, and then a random sample of the others."""

    texts: list[str]
    weights: Array  # how many of the store's rows each stands for
    is_random: Array  # for the labelled texts, as are the next two
    has_label: Array  # (n_labelled, n_labels)
    is_known: Array  # (n_labelled, n_labels): false for a tag that nobody judged


def estimate_from_sample(counts: TextCounts, store: Dataset) -> SampleEstimate | None:
    """The estimate, or None if a person has labelled fewer than `MIN_RANDOM_TEXTS` random texts."""
    data = _read(counts, store)
    if data.is_random.sum() < MIN_RANDOM_TEXTS:
        return None
    features = _tf_idf(Stream.cut(data.texts, counts.model.rules, counts.model.n_jobs))
    predictions, mean_prediction = _cross_fit(features, data)

    rows = np.flatnonzero(data.is_random)
    weights = data.weights[rows, None] * data.is_known[rows]
    shares, n_effective = ppi_mean(data.has_label[rows], predictions[rows], mean_prediction, weights)
    low, high = wilson(shares, n_effective)
    return SampleEstimate(len(rows), shares, low, high, is_measured=data.has_label.sum(axis=0) > 0)


def ppi_mean(y: Array, predictions: Array, mean_prediction: Array, weights: Array) -> tuple[Array, Array]:
    """Each label's share, and the size of a plain random sample that would be as precise.

    `y`, the held-out `predictions` and `weights` have shape (n_random, n_labels). `mean_prediction` is over
    the whole population, so it has no sampling error.
    """
    total = weights.sum(axis=0)
    n = effective_size(total, (weights**2).sum(axis=0))

    def mean(values: Array) -> Array:
        return ratio((weights * values).sum(axis=0), total)

    y_centred = y - mean(y)
    predictions_centred = predictions - mean(predictions)
    power = ratio(mean(y_centred * predictions_centred), mean(predictions_centred**2)).clip(0, 1)
    shares = mean(y) + power * (mean_prediction - mean(predictions))

    # One pseudo-error in both sums keeps a few lucky predictions from narrowing the interval.
    total_squares = n * mean(y_centred**2) + 1
    residual_squares = n * mean((y_centred - power * predictions_centred) ** 2) + 1
    return shares.clip(0, 1), n * total_squares / residual_squares


def _read(counts: TextCounts, store: Dataset) -> _StoreTexts:
    labelled: dict[int, tuple[str, object, Provenance]] = {}
    sample = Shortlist[str](_MAX_UNLABELLED_TEXTS)
    for batch in store.batches_with_progress("Reading labels"):
        is_labelled = np.array([label is not None for label in batch.labels])
        for row in np.flatnonzero(is_labelled).tolist():
            provenance = batch.provenance[row] if batch.provenance else Provenance()
            labelled[int(batch.keys[row])] = batch.texts[row], batch.labels[row], provenance
        others = list(compress(batch.texts, ~is_labelled))
        zeros = np.zeros(len(others), int)
        sample.offer(zeros, zeros, batch.keys[~is_labelled], others.__getitem__)

    n_labels = len(counts.model.labels_)
    matcher = LabelMatcher(counts.model.labels_.tolist())
    background = store.background
    texts, is_random = [], np.zeros(len(labelled), bool)
    has_label = np.zeros((len(labelled), n_labels), bool)
    is_known = np.ones((len(labelled), n_labels), bool)
    for row, key in enumerate(sorted(labelled)):
        text, label, provenance = labelled[key]
        texts.append(text)
        # Beside a language model's labels, only a person's random texts are evidence.
        is_random[row] = text in background.answers if background.language_models else provenance.is_random
        has_label[row] = np.isin(range(n_labels), matcher.number(list(classes_in(label))))
        if provenance.unknown_tags:
            is_known[row] = ~np.isin(range(n_labels), matcher.number(list(provenance.unknown_tags)))

    texts += sample.groups().get(0, [])
    weights = counts.copies_of(content_keys(texts)).astype(float)
    n_unlabelled_rows = counts.texts[WHOLE] @ counts.grid.new - weights[: len(labelled)].sum()
    weights[len(labelled) :] *= ratio(n_unlabelled_rows, weights[len(labelled) :].sum())
    return _StoreTexts([text[:TEXT_CHARACTERS] for text in texts], weights, is_random, has_label, is_known)


def _tf_idf(stream: Stream) -> Matrix:
    from sklearn.feature_extraction.text import TfidfTransformer

    unit_counts = stream.unit_counts()
    unit_counts.sum_duplicates()
    return TfidfTransformer(sublinear_tf=True).fit_transform(unit_counts)


def _cross_fit(features: Matrix, data: _StoreTexts) -> tuple[Array, Array]:
    """Held-out predictions for the labelled texts, and the folds' mean prediction for all the rows."""
    n_labelled = len(data.is_random)
    mean_features = data.weights @ features / data.weights.sum()
    # The labelled texts are in the order of their keys, which is random.
    folds = np.arange(n_labelled) % _N_FOLDS
    predictions = np.zeros(data.has_label.shape)
    mean_prediction = np.zeros(data.has_label.shape[1])
    for fold in range(_N_FOLDS):
        fitted = np.flatnonzero(folds != fold)[:_MAX_FITTED_TEXTS]
        held_out = np.flatnonzero(folds == fold)
        X, y = features[fitted], data.has_label[fitted]
        intercept = y.mean(axis=0)
        kernel = (X @ X.T).toarray() + _RIDGE_PENALTY * np.eye(len(fitted))
        coef = X.T @ linalg.solve(kernel, y - intercept, assume_a="pos")
        predictions[held_out] = features[held_out] @ coef + intercept
        mean_prediction += (mean_features @ coef + intercept) / _N_FOLDS
    return predictions, mean_prediction
