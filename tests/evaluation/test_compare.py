import numpy as np
import pytest

from termsift.data.columns import Columns
from termsift.diagnostics.comparison import Comparison, Entry, score_methods
from termsift.model.training_record import CurvePoint
from termsift.training.features.corpus import read_corpus
from termsift.training.settings import Settings
from termsift.training.validation.nested_score import NestedScore

SETTINGS = Settings(n_jobs=1)


def test_selection_never_sees_the_texts_that_score_it():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(1500, size=30)) for _ in range(300)]
    corpus = read_corpus(Columns(texts * 2, rng.integers(2, size=300).tolist() * 2), SETTINGS)
    assessments = score_methods(corpus, SETTINGS, ["chi2", "three-way", "reduct"], [200])
    assert all(assessment.curve[0].macro_f1 < 0.6 for assessment in assessments.values())


def test_methods_share_folds(english):
    """With every term kept, only other folds could set the methods apart."""
    assessments = score_methods(
        read_corpus(Columns(*english), SETTINGS), SETTINGS, ["auc", "gss", "gss:max"], [10**6]
    )
    assert assessments["auc"].rows.tolist() == assessments["gss"].rows.tolist()
    assert assessments["auc"].fold_scores == pytest.approx(assessments["gss:max"].fold_scores, abs=0.02)


def test_noise_is_judged_fold_by_fold():
    def assessed(*by_count):
        curve = [CurvePoint(10 * (at + 1), scores.mean(), scores.std()) for at, scores in enumerate(by_count)]
        return NestedScore(*[None] * 4, curve, np.array(by_count))

    best = np.array([0.9, 0.6, 0.8, 0.7, 0.75])
    close, poor = best - [0.03, -0.01, 0.02, 0, 0.01], best - [0.05, 0.04, 0.06, 0.05, 0.04]
    comparison = Comparison.of({"a": assessed(poor, best), "b": assessed(close, best - 0.2)}, 99)
    assert comparison.best == Entry("a", 20, best.mean())
    assert comparison.within_noise == [comparison.smallest] == [Entry("b", 10, close.mean())]
