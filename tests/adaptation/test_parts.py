import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from termsift.adaptation.class_distribution import alignment_offsets
from termsift.adaptation.new_labels import looks_like


@pytest.mark.parametrize("n_classes", [2, 3, 10, 40])
@pytest.mark.parametrize("seed", range(3))
def test_offsets_bring_the_predictions_near_to_the_shares_at_any_scale(n_classes, seed):
    rng = np.random.default_rng(seed)
    scores = (rng.normal(size=(2000, n_classes)) + rng.normal(size=n_classes) * 2) * 100.0 ** (seed - 1)
    shares, weights = rng.dirichlet(np.ones(n_classes) * 2), rng.integers(1, 4, 2000) * 1.0
    predicted = (scores + alignment_offsets(scores, shares, weights)).argmax(axis=1)
    assert np.bincount(predicted, weights, n_classes) / weights.sum() == pytest.approx(shares, abs=0.02)


@given(st.text("abcdefgh", min_size=4, max_size=12), st.data())
def test_one_typo_is_always_noticed(known, data):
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
