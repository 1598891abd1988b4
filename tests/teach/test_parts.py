import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from termsift import Model, TermClassifier, TermsiftError, suggest
from termsift.teach.boundaries import class_shares, offsets_for
from termsift.teach.new_labels import looks_like


@pytest.mark.parametrize("n_classes", [2, 3, 10, 40])
@pytest.mark.parametrize("seed", range(3))
def test_offsets_bring_the_calls_to_the_mix(n_classes, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(2000, n_classes)) + rng.normal(size=n_classes) * 2
    mix, weights = rng.dirichlet(np.ones(n_classes) * 2), rng.integers(1, 4, 2000) * 1.0
    reach = rng.choice([1 / 3, 1], 2000)
    calls = (scores + np.outer(reach, offsets_for(scores, mix, weights, reach))).argmax(axis=1)
    assert class_shares(calls, weights, n_classes) == pytest.approx(mix, abs=0.005)


def test_a_boundary_never_falls_on_tied_scores():
    scores = np.array([[0.0, 1]] * 5 + [[0, 2]] * 4 + [[0, 3]])
    margins = np.diff(scores + offsets_for(scores, np.array([0.6, 0.4]), np.ones(10))).ravel()
    assert margins.tolist() == [-0.5] * 5 + [0.5] * 4 + [1.5]


@given(st.text("abcdefgh", min_size=4, max_size=12), st.data())
def test_one_slip_is_always_noticed(known, data):
    at = data.draw(st.integers(0, len(known) - 2))
    head, (first, second), tail = known[:at], known[at : at + 2], known[at + 2 :]
    for middle in (second, second + first, "x" + second, "x" + first + second):
        assert looks_like(head + middle + tail, known)


@pytest.mark.parametrize(
    ("label", "known"),
    [
        ("neutral", "negative"),
        ("unhappy", "happy"),
        ("不满意", "满意"),
        ("中性评价", "正面评价"),
        ("物流问题", "物料问题 2"),
        ("5", "4"),
        ("1", "10"),
        ("-1", "1"),
        ("C#", "C++"),
        ("card_arrival_late", "card_arrival"),
    ],
)
def test_other_classes_are_not_misspellings(label, known):
    assert not looks_like(label, known)


@pytest.mark.parametrize(
    ("label", "known"), [("好評", "好评"), ("好", "好评"), ("card arrival", "card_arrival")]
)
def test_other_spellings_are(label, known):
    assert looks_like(label, known)


@pytest.fixture(scope="module")
def ladder():
    """A model, and texts whose scores rise with their position."""
    texts = [f"w{n}" for n in range(1000)]
    return Model(["no", "yes"], texts, [[0, n - 299.5] for n in range(1000)], [0, 0], [0.5, 0.5]), texts


def test_suggestions_are_spread_evenly_along_the_ranking(ladder):
    assert sorted(suggest(*ladder)) == list(range(10, 1000, 20))


@pytest.mark.parametrize("n_done", [10, 20, 35])
def test_the_first_suggestions_are_spread_too(ladder, n_done):
    assert np.mean(suggest(*ladder)[:n_done] < 300) == pytest.approx(0.3, abs=1.5 / n_done)


def test_suggestions_ignore_order_repeats_and_blanks(hotels, laptops):
    classifier, texts = TermClassifier(n_terms=25).fit(*hotels), laptops[0]
    messy = [None, " ", *texts[::-1], *texts[:50]]
    assert [messy[at] for at in suggest(classifier, messy)] == [
        texts[at] for at in suggest(classifier, texts)
    ]


def test_mistakes_with_suggest(ladder):
    model, texts = ladder
    for arguments, message in [
        ((model, texts, 0), "1 or more"),
        ((model, [""]), "no texts"),
        ((TermClassifier(), texts), "fitted classifier"),
    ]:
        with pytest.raises(TermsiftError, match=message):
            suggest(*arguments)
