"""No score may come from anything that saw the texts it scores."""

from dataclasses import replace

import numpy as np
import polars
import pytest

from termsift import TermClassifier
from termsift.data.columns import Columns
from termsift.evaluation.performance import Performance
from termsift.training.features.corpus import Corpus, read_corpus
from termsift.training.fitting.learner import Learner
from termsift.training.fitting.sizes import Sizes
from termsift.training.sampling_design import SamplingDesign
from termsift.training.settings import Settings
from termsift.training.validation.cross_validation import CrossValidation
from termsift.training.validation.folds import FoldPlan
from termsift.training.validation.nested_score import score_nested


def held_out_f1(texts, labels):
    models = [TermClassifier(assess=True, random_state=seed).fit(texts, labels).model_ for seed in range(4)]
    return np.mean([Performance.held_out(model).macro_f1 for model in models])


@pytest.mark.parametrize("make_plan", [FoldPlan.usual, FoldPlan.in_pairs])
@pytest.mark.parametrize("options", [{}, {"recall": {"差评": 0.7}}])
def test_a_folds_labels_have_no_effect_on_its_predictions(chinese, make_plan, options):
    settings = Settings(**options)
    corpus = read_corpus(Columns(*chinese), settings)
    plan = make_plan(corpus, 0)
    flipped = replace(corpus.rows, y=np.where(plan.folds == 0, 1 - corpus.y, corpus.y))
    first, second = (
        score_nested(CrossValidation(Learner(one, settings, Sizes([25, 100, 300])), plan), SamplingDesign())
        for one in (corpus, Corpus(replace(corpus.sample, rows=flipped), corpus.vocabulary))
    )
    inside = plan.folds[first.rows] == 0
    assert np.array_equal(first.confidence[inside], second.confidence[inside])
    assert not np.array_equal(first.confidence[~inside], second.confidence[~inside])


def test_random_labels_score_as_chance(english, chinese):
    labels = np.random.default_rng(0).integers(0, 2, 720)
    assert held_out_f1(english[0] + chinese[0], labels) < 0.55


def test_repeats_do_not_raise_the_score(english):
    texts, labels = english
    copies = texts + [text.upper() for text in texts] + [f" {text}" for text in texts]
    once = held_out_f1(texts, labels)
    assert held_out_f1(texts * 3, labels * 3) == pytest.approx(once, abs=0.05)
    assert held_out_f1(copies, labels * 3) == pytest.approx(once, abs=0.05)


def test_assessing_changes_no_weight(english):
    plain, assessed = (TermClassifier(100, assess=flag).fit(*english).model_ for flag in (False, True))
    assert plain.terms_ == assessed.terms_
    assert np.array_equal(plain.weights_, assessed.weights_)


@pytest.mark.parametrize(
    "stock",
    [
        {"Broke, refund please": "negative"},
        {"No comment given": "negative"},
        {"Refund!": "negative", "Love it": "positive"},
    ],
)
def test_a_stock_reply_changes_neither_the_score_nor_the_model_much(english, examples, stock):
    others = polars.read_csv(examples / "headphones_en.csv")
    texts, labels = english[0] + list(stock) * 1000, english[1] + list(stock.values()) * 1000
    plain, swamped = (TermClassifier(300, assess=True).fit(*rows) for rows in (english, (texts, labels)))
    scores = [Performance.held_out(one.model_).macro_f1 for one in (plain, swamped)]
    assert scores[1] == pytest.approx(scores[0], abs=0.07)
    assert (
        swamped.score(others["text"], others["label"]) > plain.score(others["text"], others["label"]) - 0.05
    )


@pytest.mark.parametrize("n_copies", [200, 1500])
def test_a_template_counts_as_about_one_text_however_common(english, examples, n_copies):
    others = polars.read_csv(examples / "headphones_en.csv")
    notice = (
        "Dear {}, we are sorry that order {} is not good and broke, and will send a refund to {} very soon."
    )
    names, towns = ["Ann", "Bob", "Eve", "Gus", "Ivy"], ["Leeds", "York", "Bath"]
    copies = [notice.format(names[n % 5], 1000 + n, towns[n % 3]) for n in range(n_copies)]

    def scores(texts):
        fitted = TermClassifier(assess=True).fit(english[0] + texts, english[1] + ["positive"] * len(texts))
        return Performance.held_out(fitted.model_).macro_f1, fitted.score(others["text"], others["label"])

    once, swamped = scores(copies[:1]), scores(copies)
    assert once[0] - 0.07 < swamped[0] < once[0] + 0.02
    assert swamped[1] > once[1] - 0.05
