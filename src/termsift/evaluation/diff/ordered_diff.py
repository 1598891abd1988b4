"""Compare two models of ordered labels: what they hold, how they score some texts, and how well."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from scipy.special import stdtr

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.data.ordered import numbers_of
from termsift.evaluation.diff.model_changes import (
    ChangedTerm,
    SettingChange,
    count_kinds,
    setting_changes,
    term_changes,
    term_columns,
)
from termsift.evaluation.diff.model_diff import needs_labels, reasons_for_move, warn_of_overlap
from termsift.evaluation.ordered import LabelledPredictions, warn_of_other_scale
from termsift.linear.ordered_metrics import Clusters, Statistic, mean_absolute_error, spearman
from termsift.linear.statistics import ALPHA, Interval, holm
from termsift.model.model import Model
from termsift.model.scale import Scale
from termsift.training.validation.ordered_scores import median_baseline

# A text's score counts as changed if it moves by this share of the old model's scale.
CHANGED_SHARE = 0.1


@dataclass(frozen=True)
class ChangedScore:
    """A text that the models score differently."""

    source: str
    row: int | str
    text: str
    label: float | None
    old: float
    new: float
    reasons: str = ""  # the pieces that moved it most, with their changes in log-odds


@dataclass(frozen=True)
class ScoreMoves:
    """Of `texts` rows, `changed` move by a tenth of the scale or more."""

    texts: int
    changed: int
    mean_move: float  # the mean distance between the two scores of a text
    rows: list[ChangedScore]  # the largest move first


@dataclass(frozen=True)
class FigureChange:
    """One figure for each model. The p-value is one-sided, in the direction of the change."""

    old: float
    new: float
    p_value: float
    significant: bool  # allowing for there being two tests
    interval: Interval  # 95%, for `new - old`
    is_loss: bool  # whether it is significant, and for the worse
    is_worse: bool  # whether that loss is also larger than the tolerance


@dataclass(frozen=True)
class PairedOrderedScores:
    """Both models' scores on the same labelled texts. Copies of a text count once."""

    texts: int
    spearman: FigureChange
    mae: FigureChange
    baseline_mae: float  # of always giving the median label
    tolerance: float  # in hundredths of a correlation, and of the old model's scale
    language_models: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class OrderedDiff(TableResult, view="ordered_diff"):
    """What changed between two models of ordered labels. As a table it has the changed texts, or the terms.

    Attributes
    ----------
    terms, settings
        As in `Diff`.
    scale
        The old model's lowest and highest score.
    answers
        With texts: how far their scores moved, and the rows that moved most, with the reasons for each.
    scores
        With labels: both models' `spearman` and `mae`, and whether each change is beyond noise.
    is_worse
        Whether a loss in either is significant and larger than the tolerance. It needs labels.
    """

    terms: list[ChangedTerm]
    settings: list[SettingChange]
    scale: Scale
    answers: ScoreMoves | None = None
    scores: PairedOrderedScores | None = None

    @property
    def is_worse(self) -> bool:
        if self.scores is None:
            raise needs_labels()
        return self.scores.spearman.is_worse or self.scores.mae.is_worse

    @property
    def term_kinds(self) -> dict[str, int]:
        """How many terms were added, removed, flipped and reweighted."""
        return count_kinds(self.terms)

    def to_columns(self) -> Mapping[str, Any]:
        if not self.answers:
            return term_columns(self.terms)
        names = ["source", "row", "text", *(["label"] if self.scores else []), "old", "new", "reasons"]
        return columns_of(list(map(vars, self.answers.rows)), names)

    def _document(self) -> Mapping[str, Any]:
        return {"is_worse": self.scores and self.is_worse, **super()._document()}


def diff_ordered(old: Model, new: Model, dataset: Dataset | None, top: int, tolerance: float) -> OrderedDiff:
    """What changed, with at most `top` changed rows. `tolerance` is in points."""
    assert old.scale
    changes = OrderedDiff(term_changes(old, new), setting_changes(old, new), old.scale)
    if dataset is None:
        return changes
    totals = dataset.total(partial(_gather, old, new, top), "Comparing")
    if not totals.n_rows:
        raise TermsiftError(f"{dataset.name} has no rows to compare the models on.")
    rows = [replace(row, reasons=reasons_for_move(old, new, row.text)) for row in totals.rows]
    moves = ScoreMoves(totals.n_rows, totals.n_changed, totals.distance / totals.n_rows, rows)
    if (labelled := LabelledPredictions.joined(totals.labelled)) is None:
        return replace(changes, answers=moves)

    if n_unlabelled := totals.n_rows - len(labelled.y):
        progress.warn(f"Left {counted(n_unlabelled, 'row')} with no label out of the scores.")
    warn_of_overlap(old, new, labelled.keys)
    warn_of_other_scale(old.scale, labelled.y)
    scores = paired_ordered_scores(labelled, old.scale, tolerance)
    scores = replace(scores, language_models=list(dataset.background.language_models))
    return replace(changes, answers=moves, scores=scores)


def paired_ordered_scores(rows: LabelledPredictions, scale: Scale, tolerance: float) -> PairedOrderedScores:
    """The two figures of two models, each with a paired t-test. They share one chance of a false alarm."""
    _, text_of_row, n_copies = np.unique(rows.keys, return_inverse=True, return_counts=True)
    weights = 1 / n_copies[text_of_row]
    clusters = Clusters(rows.keys, weights)
    correlations = [spearman(rows.y, predicted, weights) for predicted in rows.predicted.T]
    errors = [mean_absolute_error(rows.y, predicted, weights) for predicted in rows.predicted.T]
    tests = [_paired_test(clusters, *pair) for pair in (correlations, errors)]
    is_significant = holm(np.array([p_value for p_value, _ in tests])) <= ALPHA / 2

    def change(at: int, pair: list[Statistic], points_lost_by_a_rise: float) -> FigureChange:
        old, new = pair
        p_value, interval = tests[at]
        points_lost = (new.value - old.value) * points_lost_by_a_rise
        is_loss = bool(is_significant[at]) and points_lost > 0
        is_worse = is_loss and points_lost > tolerance
        return FigureChange(
            old.value, new.value, p_value, bool(is_significant[at]), interval, is_loss, is_worse
        )

    return PairedOrderedScores(
        texts=clusters.count,
        spearman=change(0, correlations, -100),
        mae=change(1, errors, 100 / (scale.high - scale.low)),
        baseline_mae=median_baseline(rows.y, weights).mae,
        tolerance=tolerance,
    )


def _paired_test(clusters: Clusters, old: Statistic, new: Statistic) -> tuple[float, Interval]:
    """The one-sided p-value of the change, and its interval."""
    gap, error = new.value - old.value, clusters.standard_error(new.effects - old.effects)
    margin = clusters.critical_value * error
    # Rows that all move alike show no variance, and then only the sign test is left.
    least_p_value = 0.5**clusters.count
    p_value = float(stdtr(clusters.freedom, -abs(gap) / error)) if error else 0.0
    return max(p_value, least_p_value) if gap else 1.0, (gap - margin, gap + margin)


@dataclass
class _Totals:
    """What one pass gathers. The totals of a dataset's parts add up to those of the whole."""

    top: int
    n_rows: int = 0
    n_changed: int = 0
    distance: float = 0.0
    rows: list[ChangedScore] = field(default_factory=list)
    labelled: list[LabelledPredictions] = field(default_factory=list)

    def __add__(self, other: "_Totals") -> "_Totals":
        return _Totals(
            self.top,
            self.n_rows + other.n_rows,
            self.n_changed + other.n_changed,
            self.distance + other.distance,
            heapq.nlargest(self.top, self.rows + other.rows, key=lambda row: abs(row.new - row.old)),
            self.labelled + other.labelled,
        )


def _gather(old: Model, new: Model, top: int, batches: Iterable[Batch]) -> _Totals:
    return reduce(add, (_gather_batch(old, new, top, batch) for batch in batches), _Totals(top))


def _gather_batch(old: Model, new: Model, top: int, batch: Batch) -> _Totals:
    assert old.scale
    before, after, y = old.predict(batch.texts), new.predict(batch.texts), numbers_of(batch)
    distances: Array = abs(after - before)
    changed = np.flatnonzero(distances >= CHANGED_SHARE * (old.scale.high - old.scale.low))
    rows = []
    for at in changed.tolist():
        source, _, number = batch.place(at)
        label = None if np.isnan(y[at]) else float(y[at])
        was, now = (round(float(side[at]), old.scale.decimals) for side in (before, after))
        rows.append(ChangedScore(source, number, batch.texts[at], label, was, now))
    labelled = LabelledPredictions.of_batch([old, new], batch)
    return _Totals(top, len(batch), len(changed), float(distances.sum()), rows, [labelled])
