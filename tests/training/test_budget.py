"""`n_weights`, and twins."""

import numpy as np
import pytest

from termsift import DomainAdapter, TagClassifier, TermClassifier, TermsiftError, train

WORDS = ["refund", "long", "ago", "parcel", "broken", "invoice", "driver", "password", "colour", "voucher"]


def tickets(n_classes, size=400):
    """Texts with two words of their class and some noise."""
    random = np.random.default_rng(0)
    noise = ["".join(random.choice(list("kqwxyz"), 5)) for _ in range(150)]
    labels = np.arange(size) % n_classes
    texts = [
        " ".join(random.permutation([*random.choice(WORDS[k::n_classes], 2), *random.choice(noise, 5)]))
        for k in labels
    ]
    return texts, labels.tolist()


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_terms": 25},
        {"n_terms": 500},
        {"selector": "chi2"},
        {"selector": "reduct"},
        {"learner": "logistic"},
        {"learner": "naive-bayes"},
        {"keep": ["refund", "voucher"]},
        {"lexicon": {"refunds": -1, "broken": -2}, "n_weights": 200},
    ],
    ids=str,
)
def test_the_budget_is_held(n_classes, options):
    texts, labels = tickets(n_classes)
    classifier = TermClassifier(**{"n_weights": 60} | options).fit(texts, labels)
    assert classifier.model_.n_weights_ <= classifier.n_weights
    assert len(classifier.terms_) <= options.get("n_terms", np.inf)
    assert set(options.get("keep", [])) <= set(classifier.terms_)
    assert classifier.score(texts, labels) > 0.9


def test_tags_hold_the_budget():
    texts, _ = tickets(5)
    tags = [[word for word in WORDS[:4] if word in text] for text in texts]
    tagger = TagClassifier(n_weights=8).fit(texts, tags)
    assert tagger.model_.n_weights_ <= 8
    assert tagger.predict(texts) == [sorted(own) for own in tags]


@pytest.mark.parametrize("method", ["self-training", "adapted-bayes"])
def test_adapting_holds_the_budget(method):
    texts, labels = tickets(5)
    adapter = DomainAdapter(method, n_weights=60).fit(texts[:200], labels[:200], X_target=texts[200:])
    assert 0 < adapter.model_.n_weights_ <= 60


def test_a_pool_holds_the_budget_and_like_carries_it():
    texts, labels = tickets(5)
    model = train(texts[:50], labels[:50], X_unlabelled=texts[50:], n_weights=30).model
    assert 0 < model.n_weights_ <= 30
    assert TermClassifier.like(model).n_weights == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_weights": 0}, "number of weights"),
        ({"n_weights": 1, "keep": ["refund", "long"]}, "at least 2 weights"),
        ({"n_weights": 10, "lexicon": {"good": 1}}, "lexicon's words and phrases take 11 of"),
    ],
)
def test_a_budget_with_no_room_is_refused(options, message):
    with pytest.raises(TermsiftError, match=message):
        TermClassifier(**options).fit(*tickets(2))


@pytest.mark.parametrize(("n_classes", "options"), [(2, {}), (5, {"n_terms": 100}), (5, {"n_weights": 100})])
def test_a_word_with_one_spelling_gets_one_term(n_classes, options):
    model = TermClassifier(**options).fit(*tickets(n_classes)).model_
    for word in WORDS:
        assert len(model.explain(word).contributions) == 1


def test_threads_and_the_order_of_rows_change_nothing():
    texts, labels = tickets(5)
    one = TermClassifier(n_weights=80, n_jobs=1).fit(texts, labels).model_
    other = TermClassifier(n_weights=80, n_jobs=2).fit(texts[::-1], labels[::-1]).model_
    assert one.terms_ == other.terms_
    assert (one.weights_ == other.weights_).all()


def test_the_curve_has_the_size_of_the_model():
    model = train(*tickets(5)).model
    assert len(model.terms_) in [point.terms for point in model.training.curve]
