"""A small, seeded part of `benchmarks.defaults`. The floors are a little under what it measures."""

import numpy as np
import pytest

from benchmarks.common import read
from benchmarks.defaults import by_task, draws
from termsift import train

pytestmark = pytest.mark.filterwarnings("ignore::termsift.TermsiftWarning")


@pytest.fixture
def outcomes(corpora, tmp_path):
    def run(tasks, way, n_seeds=2):
        return by_task([draw.outcome() for draw in draws(corpora, tasks, [way], n_seeds, cache=tmp_path)])

    return run


def test_small_tasks_stay_near_the_plain_svm(outcomes):
    tasks = outcomes(["wide/climate", "wide/mattress", "wide/shopping", "wide/ubuntu"], "all")
    leads = [task.alone - task.svm for task in tasks]
    assert np.mean(leads) > -1.5
    assert min(leads) > -4


def test_unlabelled_texts_help_a_few_random_labels(outcomes):
    gains = [task.with_unlabelled - task.alone for task in outcomes(["wide/irony", "wide/tnews"], "random")]
    assert np.mean(gains) > 3
    assert min(gains) > -2


def test_equally_many_of_each_class_make_a_model_for_skewed_texts(outcomes):
    (task,) = outcomes(["skew/clothes"], "balanced")
    assert task.with_unlabelled > max(task.alone + 5, 83)


def test_a_store_of_tags_is_no_worse_than_its_labels_alone(outcomes):
    (task,) = outcomes(["tags/banking"], "store", n_seeds=1)
    assert task.with_unlabelled >= task.alone - 0.1


def test_examples_of_none_of_these_help_as_much_as_a_class_of_them(corpora):
    live = read(corpora, "wide/mattress/live")
    examples = live.take(row for row in range(0, len(live.texts), 2) if live.labels[row] == "oos")
    texts, labels, _ = read(corpora, "wide/mattress/train").joined(examples)
    test = live.take(range(1, len(live.texts), 2))
    as_class, as_rule = (
        np.mean(train(texts, labels, other=other).model.predict(test.texts) == np.array(test.labels))
        for other in (None, "oos")
    )
    assert as_rule >= as_class > 0.636
