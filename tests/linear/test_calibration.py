import numpy as np
import pytest
from sklearn.metrics import f1_score

from termsift.linear.calibration import calibrate
from termsift.linear.folds import deal_folds
from termsift.linear.metrics import macro_f1


def draw(slope, n_classes, n_rows=20_000):
    random = np.random.default_rng(0)
    scores = random.normal(size=(n_rows, n_classes)).astype(np.float32)
    y = (slope * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return scores, y, np.ones(n_rows)


@pytest.mark.parametrize("slope", [0.5, 2, 9])
def test_the_true_slope_is_found(slope):
    assert calibrate(*draw(slope, 3), np.full(3, 1 / 3), usual_slope=4).slope == pytest.approx(
        slope, rel=0.06
    )


def test_useless_scores_never_reverse_the_weights():
    assert calibrate(*draw(-1, 2), np.full(2, 0.5), usual_slope=4).slope > 0


def test_macro_f1_is_scikit_learns():
    random = np.random.default_rng(0)
    y, predicted, weights = random.integers(1, 5, 200), random.integers(0, 7, 200), random.random(200)
    expected = f1_score(y, predicted, labels=[1, 2, 3, 4], average="macro", sample_weight=weights)
    assert macro_f1(y, predicted, weights) == pytest.approx(expected)


def test_folds_keep_groups_together_and_spread_classes():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(100), 3))
    y = (groups < 10).astype(int)
    folds = deal_folds(y, 5, 0, groups)
    assert len(set(zip(groups, folds, strict=True))) == 100
    assert np.bincount(folds[y == 1]).tolist() == [6] * 5
