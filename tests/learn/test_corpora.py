"""The defaults on real data. The floors are a little under what the benchmarks measure."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks.common import macro_f1, read
from termsift import TermClassifier


@pytest.mark.parametrize(
    ("task", "n_terms", "floor"),
    [("skew/hotel", "auto", 84), ("skew/hotel", 1000, 85.5), ("topics/newsgroups", 1000, 78.5)],
)
def test_accuracy(corpora, task, n_terms, floor):
    train, test = read(corpora, f"{task}/train"), read(corpora, f"{task}/test")
    assert macro_f1(test, TermClassifier(n_terms).fit(train.texts, train.labels).predict(test.texts)) > floor


def test_weak_terms_do_not_drift_to_the_rare_class(corpora):
    train = read(corpora, "skew/hotel/train")
    model = TermClassifier(1000).fit(train.texts, train.labels).model_
    weak = [
        model.terms_[term]
        for term in np.argsort(model.weights_.max(axis=1))[:100]
        if len(model.terms_[term]) == 1
    ]
    texts = weak + list(map(" ".join, pairwise(weak)))
    assert len(weak) > 5
    assert (model.predict(texts) == "negative").mean() < 0.1
