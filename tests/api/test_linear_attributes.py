"""The attributes that scikit-learn's linear classifiers have, and that predicting changes nothing."""

import pickle

import numpy as np
import pytest

from termsift import TagClassifier, TermClassifier


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_decision_function_is_linear_in_the_values_of_terms(english, n_classes):
    texts, labels = english
    if n_classes == 3:
        labels = ["lid" if "lid" in text else label for text, label in zip(texts, labels, strict=True)]
    fitted = TermClassifier(200).fit(texts, labels)
    model, scores = fitted.model_, fitted.decision_function(texts)
    counts, lengths = model.matcher.count(list(texts))
    values = model.weighting.scale_rows(model.weighting.of_matrix(counts), lengths)
    has_enough_terms = counts.getnnz(axis=1) >= model.weighting.terms_for_bias

    linear = (values @ fitted.coef_.T + fitted.intercept_).reshape(scores.shape)
    assert has_enough_terms.sum() > 100
    np.testing.assert_allclose(linear[has_enough_terms], scores[has_enough_terms], atol=1e-4)
    best = (scores > 0).astype(int) if n_classes == 2 else scores.argmax(axis=1)
    assert fitted.classes_[best].tolist() == fitted.predict(texts).tolist()


def test_tags_and_unfitted_estimators_have_no_coefficients():
    assert not hasattr(TagClassifier(), "decision_function")
    assert not hasattr(TermClassifier(), "coef_")


def test_the_model_follows_n_jobs_when_it_is_set_and_not_when_predicting(english):
    fitted = TermClassifier(20, n_jobs=2).fit(*english)
    first = fitted.model_
    assert (fitted.set_params(n_jobs=1).model_.n_jobs, first.n_jobs) == (1, 2)

    fitted.model_ = first
    before = pickle.dumps(fitted)
    fitted.predict(english[0])
    assert pickle.dumps(fitted) == before
