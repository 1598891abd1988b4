"""The defaults on real data. The floors are a little under what the benchmarks measure."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.common import macro_f1, read, read_task
from termsift import TagClassifier, TermClassifier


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


def test_many_rows_of_tags_take_no_harm_from_their_names(corpora):
    train, test = read_task(corpora, "tags/banking")
    tagger = TagClassifier().fit(train.texts, train.tags)
    as_flags = MultiLabelBinarizer().fit(train.tags + test.tags).transform
    assert f1_score(as_flags(test.tags), as_flags(tagger.predict(test.texts)), average="micro") > 0.86
