"""Each label's share of any set of a census's texts, as the records that results hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array, Label, Matrix
from termsift.linear.metrics import Confusion
from termsift.linear.quantification import ErrorRates, estimate_mix
from termsift.linear.statistics import Z, ratio, wilson
from termsift.model.overlap import trace_noise
from termsift.monitor.census import NO_NOUN, TEXTS, TRAINED_ON, WHOLE, Census

# Figures are void if the model does not fit over this share of their texts.
VOID_SHARE = 0.1
# Texts are taken to hold some of training's if the traces say so by this many standard errors.
_SURELY = 4


@dataclass(frozen=True)
class Mix:
    """Each label's estimated share of some texts, its 95% interval, and its share of the model's answers."""

    name: str  # of a period or a group
    texts: int
    shares: dict[Label, float]
    intervals: dict[Label, tuple[float, float]]
    raw_shares: dict[Label, float]
    is_void: bool  # whether the model does not fit these texts, so that the figures mean nothing


@dataclass(frozen=True)
class Rate:
    """How many of some texts have a label or a subject. A label's `share` allows for the model's errors."""

    name: str  # of the period, if it is one
    count: int
    texts: int
    share: float
    interval: tuple[float, float]
    is_void: bool


class Shares:
    """Estimates for rows of `CountingGrid.sets`. `void` counts each cell's texts that the model does not fit."""

    def __init__(self, census: Census, void: Array) -> None:
        self.census, self._void, model = census, void.ravel(), census.model
        self.labels: list[Label] = model.labels_.tolist()
        training, n_labels = model.training, len(self.labels)
        record = ([], []) if model.is_edited else (training.confusion, training.tag_confusion)
        table = Confusion.recorded(*record, n_labels, training.usual_weights)
        self.errors = ErrorRates.of(table)
        self._answers = census.rows[:, list(map(census.feature, range(n_labels)))]
        self._traces, self._noise = census.once[:, [TEXTS, TRAINED_ON]], trace_noise(training.sketch or [0])
        share, error = self._overlap(census.grid.sets([WHOLE], census.grid.new))
        self.trained_on = (share.clip(max=1) * (share > _SURELY * error)).item()

    def mixes(self, sets: Matrix, names: Sequence[str]) -> list[Mix]:
        texts, answers = sets @ self.census.texts.ravel(), (sets @ self._answers).toarray()
        figures = np.round([*self._estimate(sets, answers, texts), ratio(answers, texts[:, None])], 6)
        mixes = []
        for name, n, is_void, *own in zip(
            names, texts.tolist(), self._is_void(sets), *figures.tolist(), strict=True
        ):
            shares, low, high, raw = (dict(zip(self.labels, part, strict=True)) for part in own)
            mixes.append(
                Mix(name, n, shares, {label: (low[label], high[label]) for label in low}, raw, is_void)
            )
        return mixes

    def rates(self, sets: Matrix, names: Sequence[str], label: int, noun: int) -> list[Rate]:
        texts = sets @ self.census.texts.ravel()
        hits = sets @ self.census.column(self.census.rows, self.census.feature(label, noun)).ravel()
        if noun == NO_NOUN:
            figures = self._estimate(sets, (sets @ self._answers).toarray(), texts)[:, :, label]
        else:
            figures = np.array([ratio(hits, texts), *wilson(ratio(hits, texts), texts)])
        rows = zip(
            names, hits.tolist(), texts.tolist(), *figures.round(6).tolist(), self._is_void(sets), strict=True
        )
        return [
            Rate(name, n, size, share, (low, high), is_void)
            for name, n, size, share, low, high, is_void in rows
        ]

    def _is_void(self, sets: Matrix) -> list[bool]:
        return (sets @ self._void > VOID_SHARE * (sets @ self.census.texts.ravel())).tolist()

    def _overlap(self, sets: Matrix) -> tuple[Array, Array]:
        """The share of each set that the model was trained on, and its standard error, (n_sets, 1) each."""
        texts, traces = (sets @ self._traces).toarray().T[:, :, None]
        return ratio(traces, texts), self._noise / np.sqrt(texts.clip(1e-9))

    def _estimate(self, sets: Matrix, answers: Array, texts: Array) -> Array:
        """The shares and the ends of their intervals, shape (3, n_sets, n_labels).

        A model hardly errs on the texts that it was trained on, so for that part its answers stand.
        """
        corrected, raw = np.array(estimate_mix(self.errors, answers, texts)), ratio(answers, texts[:, None])
        plain, (seen, error) = np.array([raw, *wilson(raw, texts[:, None])]), self._overlap(sets)
        is_seen = (seen > _SURELY * error) | bool(self.trained_on)
        least, likely, most = (
            corrected + (plain - corrected) * is_seen * (seen + reach * error).clip(0, 1)
            for reach in (-Z, 0, Z)
        )
        return np.array([likely[0], np.minimum(least[1], most[1]), np.maximum(least[2], most[2])])
