import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import GridSearchCV

import termsift
from termsift import DomainAdapter, TermClassifier, TermsiftError, suggest

both_methods = pytest.mark.parametrize("method", ["self-training", "adapted-bayes"])


def accuracy(model, texts, labels):
    return np.mean(model.predict(texts) == np.array(labels, object))


def only(labels, rows):
    rows = set(rows)
    return [label if at in rows else None for at, label in enumerate(labels)]


def saved(adapter, tmp_path):
    adapter.save(tmp_path / "model.json")
    return (tmp_path / "model.json").read_bytes()


@both_methods
def test_learns_the_new_domains_words_from_no_labels(method, hotels, laptops, make_domain):
    unseen = make_domain("laptop", {"good": 120, "bad": 80}, seed=2)
    adapter = DomainAdapter(method).fit(*hotels, X_target=laptops[0])
    assert accuracy(TermClassifier().fit(*hotels), *unseen) < 0.85
    assert accuracy(adapter, *unseen) > 0.93
    assert not any("hotel" in term for term in adapter.terms_)


@both_methods
def test_more_than_two_classes(method, make_domain):
    source = make_domain("hotel", {"good": 80, "bad": 80, "late": 80})
    target = make_domain("laptop", {"good": 100, "bad": 70, "late": 70}, seed=1)
    assert accuracy(DomainAdapter(method).fit(*source, X_target=target[0]), *target) > 0.9


@both_methods
def test_a_given_mix_is_the_mix_of_the_calls_and_the_priors(method, hotels, laptops):
    adapter = DomainAdapter(method, {"good": 3, "bad": 7}).fit(*hotels, X_target=laptops[0])
    assert np.mean(adapter.predict(laptops[0]) == "good") == pytest.approx(0.3, abs=0.035)
    assert adapter.predict_proba(["nothing known"])[0] == pytest.approx([0.7, 0.3])
    assert adapter.changes_.mix.origin == "given"


def test_a_mix_that_is_slightly_off_does_not_harm_unseen_texts(hotels, laptops, make_domain):
    y_target = only(["bad"] * 3 + laptops[1][3:], range(10))
    adapter = DomainAdapter(class_mix={"good": 0.6}).fit(*hotels, X_target=laptops[0], y_target=y_target)
    assert accuracy(adapter, *make_domain("laptop", {"good": 120, "bad": 80}, seed=2)) > 0.95


def test_a_skewed_target_in_the_sources_own_words_is_believed(hotels, make_domain):
    texts, _ = make_domain("hotel", {"good": 10, "bad": 190}, seed=1)
    assumed = DomainAdapter().fit(*hotels, X_target=texts).changes_.mix.target["bad"]
    assert assumed == pytest.approx(0.95, abs=0.03)


@pytest.fixture
def misleading(make_domain):
    """A source whose own words all favour "bad", so that its model finds any other domain good."""
    texts, labels = make_domain("hotel", {"good": 150, "bad": 150})
    source = [re.sub(r"hotelgood\d", "", text) for text in texts], labels
    return source, make_domain("laptop", {"good": 40, "bad": 160}, seed=1)


@both_methods
def test_it_asks_for_the_mix_where_its_estimates_disagree(method, misleading):
    source, (texts, labels) = misleading
    for y_target in (None, only(labels, [0, 100, 199])):
        with pytest.raises(TermsiftError, match=r"range from \d+% to \d+%.*`class_mix=`.*`y_target=`"):
            DomainAdapter(method).fit(*source, X_target=texts, y_target=y_target)


@pytest.mark.parametrize(
    ("class_mix", "step", "origin"),
    [("estimate", None, "estimated"), ({"bad": 0.75}, None, "given"), (None, 4, "labels")],
)
def test_each_answer_lets_it_go_on(class_mix, step, origin, misleading):
    source, (texts, labels) = misleading
    y_target = step and only(labels, range(0, 200, step))
    adapter = DomainAdapter(class_mix=class_mix).fit(*source, X_target=texts, y_target=y_target)
    assert adapter.changes_.mix.origin == origin
    assert accuracy(adapter, texts, labels) > accuracy(TermClassifier().fit(*source), texts, labels) + 0.1


def test_estimate_changes_nothing_where_it_would_not_ask(hotels, laptops, tmp_path):
    adapters = (DomainAdapter(class_mix=mix).fit(*hotels, X_target=laptops[0]) for mix in (None, "estimate"))
    assert len({saved(adapter, tmp_path) for adapter in adapters}) == 1


def test_repeats_count_towards_the_mix(hotels, laptops):
    texts = laptops[0] + laptops[0][:20] * 10
    adapter = DomainAdapter(class_mix={"good": 0.8}).fit(*hotels, X_target=texts)
    assert accuracy(adapter, texts, laptops[1] + ["good"] * 200) > 0.97


def test_a_class_can_be_ruled_out(hotels, laptops):
    adapter = DomainAdapter(class_mix={"good": 1, "bad": 0}).fit(*hotels, X_target=laptops[0])
    assert set(adapter.predict(laptops[0])) == {"good"}


def test_labels_correct_the_mix(hotels, make_domain):
    # Every laptop review has a word that was good of hotels.
    texts, labels = make_domain("laptop", {"good": 80, "bad": 120}, 1, {"good": ["good0"], "bad": ["good0"]})
    rows = suggest(TermClassifier().fit(*hotels), texts)
    blind = DomainAdapter().fit(*hotels, X_target=texts).changes_
    helped = DomainAdapter().fit(*hotels, X_target=texts, y_target=only(labels, rows)).changes_
    assert (blind.mix.origin, helped.mix.origin, helped.labelled_texts) == ("estimated", "labels", 50)
    assert blind.mix.target["good"] > 0.55
    assert helped.mix.target["good"] == pytest.approx(0.4, abs=0.08)


def test_labels_that_are_nearly_all_complaints_do_not_become_the_mix(hotels, laptops):
    y_target = only(laptops[1], [0, 1, *range(120, 140)])
    adapter = DomainAdapter().fit(*hotels, X_target=laptops[0], y_target=y_target)
    assert adapter.changes_.mix.target["good"] == pytest.approx(0.6, abs=0.1)
    assert accuracy(adapter, *laptops) > 0.9


def test_a_class_with_no_label_keeps_its_share(make_domain):
    sizes = dict.fromkeys(["good", "bad", "late", "lost", "torn", "dear"], 40)
    texts, labels = make_domain("shop", sizes, seed=1)
    adapter = DomainAdapter().fit(
        *make_domain("shop", sizes), X_target=texts, y_target=only(labels, range(0, 80, 4))
    )
    assert list(adapter.changes_.mix.target.values()) == pytest.approx([1 / 6] * 6, abs=0.02)


@both_methods
def test_a_new_label_becomes_a_class(method, hotels, make_domain):
    texts, labels = make_domain("laptop", {"good": 80, "bad": 80, "noisy": 40}, seed=1)
    adapter = DomainAdapter(method).fit(*hotels, X_target=texts, y_target=only(labels, range(0, 200, 4)))
    assert adapter.classes_.tolist() == ["bad", "good", "noisy"]
    assert adapter.changes_.new_classes == ["noisy"]
    assert accuracy(adapter, texts[160:], labels[160:]) > 0.85


def test_changes_name_each_kind_of_term(make_domain):
    source = make_domain("hotel", {"good": 100, "bad": 100})
    target, labels = make_domain("laptop", {"good": 100, "bad": 100}, seed=1)
    source[0][100:120] = [f"{text} small" for text in source[0][100:120]]
    target[:60] = [re.sub(r"laptopgood\d", "small", text) for text in target[:60]]
    y_target = only(labels, range(0, 200, 4))
    changes = DomainAdapter(n_terms=60).fit(*source, X_target=target, y_target=y_target).changes_
    assert changes.general[0].term.startswith(("good", "bad"))
    assert any(change.term.startswith("laptop") for change in changes.learnt[:2])
    assert changes.dropped[0].term.startswith("hotel")
    flipped = changes.flipped[0]
    assert (flipped.in_words, flipped.before.label, flipped.after.label) == ("small", "bad", "good")
    assert (flipped.source_texts, flipped.target_texts) == (20, 60)


@both_methods
def test_row_order_and_threads_change_nothing(method, hotels, laptops, tmp_path):
    target = laptops[0], only(laptops[1], range(0, 200, 7))
    files = []
    for n_jobs, step in ((1, 1), (3, -1)):
        X, y, X_target, y_target = (column[::step] for column in (*hotels, *target))
        files.append(
            saved(
                DomainAdapter(method, n_jobs=n_jobs).fit(X, y, X_target=X_target, y_target=y_target), tmp_path
            )
        )
    assert files[0] == files[1]


@pytest.mark.parametrize("column", [np.array, pd.Series, pl.Series, pa.array, iter])
def test_any_kind_of_column(column, hotels, laptops):
    y = [int(label == "good") for label in hotels[1]]
    y_target = only([int(label == "good") for label in laptops[1]], range(0, 200, 7))
    expected = DomainAdapter(n_terms=30).fit(hotels[0], y, X_target=laptops[0], y_target=y_target)
    adapter = DomainAdapter(n_terms=30).fit(
        hotels[0], y, X_target=column(laptops[0]), y_target=column(y_target)
    )
    assert adapter.changes_ == expected.changes_
    assert list(map(type, adapter.classes_.tolist())) == [int, int]


@both_methods
def test_the_file_is_an_ordinary_model_that_claims_no_accuracy(method, hotels, laptops, tmp_path):
    adapter = DomainAdapter(method, n_terms=30).fit(*hotels, X_target=laptops[0])
    assert b"hotel" not in saved(adapter, tmp_path)
    model = termsift.load(tmp_path / "model.json")
    assert (model.predict_proba(laptops[0]) == adapter.predict_proba(laptops[0])).all()
    assert (len(model.terms_), model.training.method) == (30, method)
    assert model.training.confusion == model.training.curve == []
    assert model.training.settings["class_mix"] == adapter.changes_.mix.target


@both_methods
def test_learning_from_its_own_guesses_does_not_make_it_sure(method, english, examples):
    texts = pl.read_csv(examples / "headphones_en.csv")["text"]
    models = TermClassifier().fit(*english), DomainAdapter(method).fit(*english, X_target=texts)
    before, after = (model.predict_proba(texts).max(axis=1).mean() for model in models)
    assert after == pytest.approx(before, abs=0.03)


@both_methods
def test_word_lists_are_honoured_and_recorded(method, hotels, laptops):
    lists = {"ban": ["laptopgood0"], "stop_words": ["bad0"], "keep": ["hotelgood1", "never seen"]}
    adapter = DomainAdapter(method, **lists).fit(*hotels, X_target=laptops[0])
    assert not {"laptopgood0", "bad0"} & {word for term in adapter.terms_ for word in term.split()}
    assert set(lists["keep"]) <= set(adapter.terms_)
    assert lists.items() <= adapter.model_.training.settings.items()


@both_methods
def test_chinese_words_with_a_dictionary(method, chinese):
    texts, labels = chinese
    target = [text.replace("干净", "净爽爽") for text in texts[1::2]]
    adapter = DomainAdapter(method, n_terms=500, split="words", dictionary=["净爽爽"])
    assert "净爽爽" in adapter.fit(texts[::2], labels[::2], X_target=target).terms_


def test_scikit_learn_can_clone_pickle_and_search_it(hotels, laptops):
    with pytest.raises(NotFittedError):
        DomainAdapter().predict(["good"])
    search = GridSearchCV(DomainAdapter(n_terms=30), {"method": ["self-training", "adapted-bayes"]}, cv=2)
    best = search.fit(*hotels, X_target=laptops[0][:150]).best_estimator_
    assert pickle.loads(pickle.dumps(best)).terms_ == best.terms_
    assert clone(best).get_params() == best.get_params()


@pytest.mark.parametrize("seed", range(6))
@both_methods
def test_odd_little_inputs_give_a_finite_model(method, seed):
    rng = np.random.default_rng(seed)

    def texts(n):
        return [" ".join(rng.choice(list("abcdefgh好差!"), rng.integers(0, 6))) for _ in range(n)]

    source, target = ["a b", "b c", "c d", *texts(seed * 5)], texts(90)
    labels = ["x", "y", "z", *rng.choice(["x", "y"], seed * 5)]
    y_target = ["x", "new", *[None] * 88] if seed % 2 else None
    adapter = DomainAdapter(method, "estimate").fit(
        source, labels, X_target=["a", "h", *target[2:]], y_target=y_target
    )
    assert np.isfinite(adapter.predict_proba(target)).all()
    assert adapter.model_.priors_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (None, "needs the new domain's texts"),
        ([], "no texts"),
        (["", None, " "], "no texts"),
        (["good0 filler1", "bad0 filler2"] * 50, "only 2 different texts"),
        ([f"房间{n}很好, 服务不错." for n in range(50)], "share almost no terms"),
        ("one text", "one string"),
    ],
)
def test_unusable_targets_are_refused(target, message, hotels):
    with pytest.raises(TermsiftError, match=message):
        DomainAdapter().fit(*hotels, X_target=target)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "bayes"}, "Unknown method"),
        ({"class_mix": [0.5, 0.5]}, "maps each label"),
        ({"class_mix": "estimated"}, "or is 'estimate'"),
        ({"class_mix": {"god": 0.5}}, "Did you mean 'good'"),
        ({"class_mix": {"good": 0.8, "bad": 0.3}}, "add up to 1.1"),
        ({"class_mix": {"good": 80}}, "Name every class"),
        ({"class_mix": {"good": float("nan")}}, "must be a number"),
        ({"alpha": 0.1}, "Only the method adapted-bayes takes alpha"),
        ({"learner": "naive-bayes"}, "cannot end in naive Bayes"),
        ({"method": "adapted-bayes", "selector": "chi2"}, "Set no selector"),
        ({"method": "adapted-bayes", "hold_mix": False, "class_mix": {"good": 0.5}}, "unless it is held"),
        ({"method": "adapted-bayes", "delta": 2}, "delta must be from"),
        ({"method": "adapted-bayes", "beta": 0}, "beta must be a number above 0"),
        ({"method": "adapted-bayes", "general_terms": 0}, "at least one general term"),
        ({"method": "adapted-bayes", "general_terms": ["hotelgood0"]}, "None of the general terms"),
    ],
)
def test_bad_settings_are_refused(settings, message, hotels, laptops):
    with pytest.raises(TermsiftError, match=message):
        DomainAdapter(**settings).fit(*hotels, X_target=laptops[0])


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (["good", None, "godo"], r"'godo' in y_target\[2\] looks like a misspelling of 'good'"),
        (["good", "noisy", "noisy", "nosiy"], "misspelling of 'noisy'"),
        ([1, 0], "not of the type"),
        (["yes", "no"], "No label of the target is a class of the source"),
        ([f"remark {n}" for n in range(40)], "40 of the target's labels"),
        (["good"] * 201, "In y_target: There are 200 texts but 201 labels"),
    ],
)
def test_doubtful_labels_are_refused(start, message, hotels, laptops):
    with pytest.raises(TermsiftError, match=message):
        DomainAdapter().fit(*hotels, X_target=laptops[0], y_target=start + [None] * (200 - len(start)))


def test_a_lookalike_can_be_declared_a_class(hotels, laptops):
    adapter = DomainAdapter(new_classes={"goods"}).fit(
        *hotels, X_target=laptops[0], y_target=["goods"] + [None] * 199
    )
    assert adapter.classes_.tolist() == ["bad", "good", "goods"]
    assert adapter.changes_.mix.target["goods"] < 0.1


def test_minus_one_marks_a_row_with_no_label(hotels, laptops):
    y, y_target = ([int(label == "good") for label in labels] for labels in (hotels[1], laptops[1]))
    marked = [label if at % 4 == 0 else -1 for at, label in enumerate(y_target)]
    adapter = DomainAdapter().fit(hotels[0], y, X_target=laptops[0], y_target=marked)
    assert (adapter.classes_.tolist(), adapter.changes_.labelled_texts) == ([0, 1], 50)


def test_a_question_mark_is_not_a_class(hotels, laptops):
    with pytest.raises(ValueError, match="Leave the label blank"):
        DomainAdapter().fit(*hotels, X_target=laptops[0], y_target=["?", *laptops[1][1:]])


@both_methods
def test_none_of_these_and_overrides_apply(method, hotels, laptops, make_domain):
    adapter = DomainAdapter(method, other="other", overrides={"on fire": "urgent"})
    y_target = [*[None] * len(laptops[0]), "other"]
    adapter.fit(*hotels, X_target=[*laptops[0], "a cake recipe"], y_target=y_target)
    assert adapter.classes_.tolist() == ["bad", "good"]
    assert adapter.predict(["the weather in Oslo", "laptopgood1 on fire"]).tolist() == ["other", "urgent"]
    unseen = make_domain("laptop", {"good": 600, "bad": 400}, seed=2)[0]
    assert np.mean(adapter.predict(unseen) == "other") == pytest.approx(0.05, abs=0.04)


@both_methods
@pytest.mark.parametrize("goal", ["recall", "precision"])
def test_a_recall_or_a_precision_moves_the_boundary(goal, method, english, examples):
    texts, labels = pl.read_csv(examples / "headphones_en.csv").select("text", "label")

    def is_called(level):
        with pytest.warns(termsift.TermsiftWarning, match=f"measure the {goal} on labelled target texts"):
            adapter = DomainAdapter(method, **{goal: {"negative": level}}).fit(*english, X_target=texts)
        return adapter.predict(texts) == "negative"

    measure = {"recall": recall_score, "precision": precision_score}[goal]
    low, high = (measure(labels == "negative", is_called(level)) for level in (0.4, 0.9))
    assert low + 0.1 < high
    assert high > 0.8
