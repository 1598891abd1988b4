"""Each label's share of any set of a census's texts, as the records that results hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array, Label, Matrix
from termsift.linear.metrics import Confusion
from termsift.linear.quantification import ErrorRates, estimate_mix
from termsift.linear.statistics import Z, ratio, wilson
from termsift.model.overlap import trace_noise
from termsift.monitor.census import NO_NOUN, TEXTS, TRAINED_ON, Census
from termsift.monitor.grid import WHOLE

# Figures are void if the model does not fit over this share of their texts.
VOID_SHARE = 0.1
# The traces of training are believed where they depart from what is assumed by this many standard errors.
_SURELY = 3.5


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
    """Estimates for rows of `CountingGrid.sets`. `void` has the texts of each cell that the model fails."""

    def __init__(self, census: Census, void: Array) -> None:
        self.census, self._void, model = census, void.ravel(), census.model
        self.labels: list[Label] = model.labels_.tolist()
        training, n_labels = model.training, len(self.labels)
        cells, tags = ([], []) if model.is_edited else (training.confusion, training.tag_confusion)
        tags = [*tags, *[(0, 0, 0, 0)] * (n_labels - len(tags))] if model.gives_tags else []
        self.errors = ErrorRates.of(Confusion.recorded(cells, tags, n_labels, training.usual_weights))
        self._answers = census.rows[:, list(map(census.feature, range(n_labels)))]
        self._traces, self._noise = census.once[:, [TEXTS, TRAINED_ON]], trace_noise(training.sketch or [0])
        seen, error = (part.item() for part in self._overlap(census.grid.sets([WHOLE], census.grid.new)))
        doubt = _SURELY * error
        self.trained_on = 0.0 if seen < doubt else 1.0 if seen > 1 - doubt else round(seen, 2)

    def mixes(self, sets: Matrix, names: Sequence[str]) -> list[Mix]:
        texts, is_void, figures = self._estimate(sets)
        mixes = []
        for name, n, void, *own in zip(names, texts, is_void, *figures.tolist(), strict=True):
            shares, low, high, raw = (dict(zip(self.labels, part, strict=True)) for part in own)
            mixes.append(Mix(name, n, shares, {label: (low[label], high[label]) for label in low}, raw, void))
        return mixes

    def rates(self, sets: Matrix, names: Sequence[str], label: int, noun: int) -> list[Rate]:
        hits = (sets @ self.census.rows[:, self.census.feature(label, noun)]).toarray()
        texts, is_void, figures = self._estimate(sets, None if noun == NO_NOUN else hits)
        shares, low, high, _ = figures[:, :, label if noun == NO_NOUN else 0].tolist()
        return list(
            map(Rate, names, hits.ravel().tolist(), texts, shares, zip(low, high, strict=True), is_void)
        )

    def _overlap(self, sets: Matrix) -> tuple[Array, Array]:
        """The share of each set that the model was trained on, and its standard error, (n_sets, 1) each."""
        texts, traces = (sets @ self._traces).toarray().T[:, :, None]
        return ratio(traces, texts), self._noise / np.sqrt(texts.clip(1e-9))

    def _corrected(self, answers: Array, texts: Array, raw: Array) -> Array:
        """`estimate_mix`, but a label with too few held-out texts keeps its raw share, in a wide interval."""
        (shares, low, high), is_measured = estimate_mix(self.errors, answers, texts), self.errors.is_measured
        if not self.errors.of_tags:
            shares = shares * ratio(raw @ is_measured, shares @ is_measured)[:, None]
        shares = np.where(is_measured, shares, raw)
        return np.array([shares, np.minimum(low, shares), np.maximum(high, shares)])

    def _estimate(self, sets: Matrix, hits: Array | None = None) -> tuple[list[int], list[bool], Array]:
        """Each set's texts, if it is void, and its shares, their ends and the raw, (4, n_sets, n_labels).

        A subject's `hits` are not corrected. Nor are training's own texts, on which the model hardly errs.
        """
        texts = sets @ self.census.texts.ravel()
        answers = (sets @ self._answers).toarray() if hits is None else hits
        raw = ratio(answers, texts[:, None])
        figures = plain = np.array([raw, *wilson(raw, texts[:, None])])
        if hits is None:
            corrected, (seen, error) = self._corrected(answers, texts, raw), self._overlap(sets)
            # A set is taken to be like the whole unless its own traces deny that.
            likely = np.where(abs(seen - self.trained_on) > _SURELY * error, seen, self.trained_on)
            doubt = Z * error * (likely + self.trained_on > 0)
            parts = np.clip([likely - doubt, likely, likely + doubt], 0, 1)
            least, middle, most = (corrected + (plain - corrected) * part for part in parts)
            figures = np.array([middle[0], np.minimum(least[1], most[1]), np.maximum(least[2], most[2])])
        return texts.tolist(), (sets @ self._void > VOID_SHARE * texts).tolist(), np.round([*figures, raw], 6)
