"""Labels that are no fair sample, and pools and teachers that do not fit."""

from types import SimpleNamespace

import numpy as np
import pytest

import termsift
from termsift.data.dataset import content_keys
from termsift.render.results import as_text
from termsift.semisupervised.class_distribution import shares_of_unlabelled
from termsift.training.sampling_design import SamplingDesign


def make_mail(n_usual, n_rare, seed, n_telling=(2, 2)):
    """Texts of two classes. Four in five of their telling words are those of their own class."""
    random, labels = np.random.default_rng(seed), ["usual"] * n_usual + ["rare"] * n_rare

    def text(label):
        sides = [label, "rare" if label == "usual" else "usual"]
        telling = random.choice(sides, 3 * random.integers(n_telling[0], n_telling[1] + 1), p=[0.85, 0.15])
        words = [f"{side[0]}{random.integers(25)}x" for side in telling]
        return " ".join([*words, *(f"f{n}x" for n in random.integers(40, size=3))])

    return list(map(text, labels)), labels


@pytest.fixture(scope="module")
def pool():
    return make_mail(900, 100, seed=1)[0]


@pytest.fixture(scope="module")
def even(pool):
    return termsift.train(*make_mail(40, 40, seed=2), X_unlabelled=pool, n_terms=100)


def true_score(model):
    return termsift.evaluate(model, *make_mail(2700, 300, seed=3)).scores.macro_f1


def test_as_many_of_each_class_make_a_model_for_the_pool(even):
    assert even.model.priors_[0] == pytest.approx(0.1, abs=0.04)
    assert true_score(even.model) > true_score(termsift.train(*make_mail(40, 40, seed=2)).model) + 0.02
    low, high = even.scores.macro_f1_interval
    assert low < true_score(even.model) < high


def test_the_output_says_so_in_both_languages(even):
    assert "'rare' is 50% of them" in " ".join(str(even).split())
    assert "占标注的 50%" in as_text(even, language="zh")


def test_a_reweighted_record_is_saved_and_claims_no_more_texts_than_it_had(even, tmp_path):
    even.model.save(tmp_path / "model.json")
    training = termsift.load(tmp_path / "model.json").training
    sizes = np.bincount([cell[0] for cell in training.confusion], [cell[2] for cell in training.confusion])
    assert sizes[0] < 12
    assert sizes / training.usual_weights == pytest.approx([40, 40])


def test_a_fair_sample_is_taken_as_it_is(pool):
    summary = termsift.train(*make_mail(135, 15, seed=2), X_unlabelled=pool, n_terms=100)
    assert "mix" not in summary.teaching
    assert summary.model.priors_[0] == pytest.approx(0.1)


def test_easy_rows_beside_random_ones_are_not_scored():
    easy, hard = make_mail(1500, 1500, 4, n_telling=(4, 4)), make_mail(1500, 1500, 5, n_telling=(1, 1))
    drawn = np.argsort(content_keys(hard[0]))[:150]
    texts, labels = (
        [*np.array(one)[drawn].tolist(), *other[::7]] for one, other in zip(hard, easy, strict=True)
    )
    summary = termsift.train(texts, labels, n_terms=100)
    assert summary.scores.macro_f1 == pytest.approx(
        termsift.evaluate(summary.model, *hard).scores.macro_f1, abs=0.04
    )
    assert 150 <= summary.scores.texts < 175  # A few easy texts have low keys too.
    assert "drawn at random" in " ".join(str(summary).split())


def test_unlabelled_texts_leave_a_model_of_tags_as_it_is_and_a_note_says_so(pool, caplog):
    texts, labels = make_mail(100, 100, seed=2)
    tags = [
        ["rare"] * (label == "rare") + ["zero"] * ("f0x" in text)
        for text, label in zip(texts, labels, strict=True)
    ]
    with caplog.at_level("INFO", "termsift"):
        model = termsift.train(texts, tags, X_unlabelled=pool, tags=True).model
    assert "Tags are learnt from the labels alone" in caplog.text
    alone = termsift.train(texts, tags, tags=True).model
    assert np.array_equal(model.predict_proba(pool), alone.predict_proba(pool))


def test_a_store_finds_a_rare_class_as_often_as_it_occurs(tmp_path):
    texts, labels = make_mail(1960, 40, seed=6, n_telling=(3, 3))
    truth = dict(zip(texts, labels, strict=True))
    store = termsift.Labels(tmp_path / "mail.labels", classes=["usual", "rare"])
    store.add(texts)
    for _ in range(10):
        for text in store.next(10):
            store.set(text, truth[text])
    model = termsift.train(store).model
    n_labelled = (store.to_polars()["label"] == "rare").sum()
    assert n_labelled / len(texts) <= model.priors_[0] < 0.05
    assert 0.01 < np.mean(model.predict(make_mail(4900, 100, 7, n_telling=(3, 3))[0]) == "rare") < 0.04


@pytest.mark.parametrize("n", [2, 9])
def test_a_pool_of_another_kind_is_not_used_however_few_the_labels(n, make_tickets):
    summary = termsift.train(*make_mail(n, n, seed=2, n_telling=(6, 6)), X_unlabelled=make_tickets(300, 1)[0])
    assert summary.teaching["unlabelled_texts"] == 0
    assert "of another kind" in " ".join(str(summary).split())


class Noise:
    def encode(self, texts):
        return [np.random.default_rng(list(text.encode())).normal(size=32) for text in texts]


@pytest.mark.parametrize(("n", "with_pool"), [(1, True), (9, True), (9, False)])
def test_nor_is_a_useless_teacher(n, with_pool, pool):
    more = pool[::5] if with_pool else None
    summary = termsift.train(*make_mail(n, n, seed=2), X_unlabelled=more, teacher=Noise())
    assert (summary.teaching["teacher"], summary.teaching["unfit"]) == (None, ["teacher"])


def test_a_winner_by_luck_is_not_scored_by_its_luck(pool):
    """With shuffled labels, whichever way wins is worthless."""
    printed, best = [], []
    for seed in range(8):
        texts, labels = make_mail(8, 8, seed)
        shuffled = np.random.default_rng(seed).permutation(labels)
        summary = termsift.train(texts, shuffled, X_unlabelled=pool[::10], n_terms=50)
        printed.append(summary.scores.macro_f1)
        best.append(max(one["macro_f1"] for one in summary.teaching["tried"]))
    assert np.mean(printed) < np.mean(best) - 0.02


def test_a_class_that_active_learning_has_used_up_is_rare_among_the_other_texts():
    y = np.repeat([0, 1], [60, 40])
    data = SimpleNamespace(
        corpus=SimpleNamespace(y=y), classes=["usual", "rare"], pool=SimpleNamespace(texts=["text"] * 400)
    )
    shares = np.array([0.9, 0.1])
    chosen = SamplingDesign(is_random=np.arange(100) % 4 == 0, class_shares=shares)
    assert shares_of_unlabelled(data, chosen) == pytest.approx([390 / 400, 10 / 400])
    assert shares_of_unlabelled(data, SamplingDesign(class_shares=shares)) is shares
