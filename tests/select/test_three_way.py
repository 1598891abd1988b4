import numpy as np
import pytest

from termsift import TermsiftError, ThreeWaySelector, scores


@pytest.mark.parametrize("seed", range(8))
def test_regions_agree_with_the_definition(seed, table):
    X, y = table(seed, n_rows=200, n_terms=80, n_classes=2 + seed % 4, rate=0.2)
    selector = ThreeWaySelector(20, k1=8, k2=12).fit(X, y)
    documents = (X > 0).sum(axis=0)

    def ranked(score, k, terms):
        values = score(X, y, label=k).astype(np.float32)
        return sorted((t for t in terms if values[t] > 0), key=lambda t: (-values[t], -documents[t], t))

    regions = ["rejected"] * 80
    for k in np.unique(y):
        by_chi2, by_pmi = ranked(scores.signed_chi2, k, range(80))[:8], ranked(scores.pmi, k, range(80))[:12]
        assert selector.accepted_[k].tolist() == [term for term in by_chi2 if term in by_pmi]
        assert selector.deferred_[k].tolist() == ranked(scores.fisher, k, set(by_chi2) ^ set(by_pmi))
        for term in {*by_chi2, *by_pmi}:
            is_accepted = regions[term] == "accepted" or (term in by_chi2 and term in by_pmi)
            regions[term] = "accepted" if is_accepted else "deferred"
    assert selector.regions_.tolist() == regions


@pytest.mark.parametrize(("ratio", "n_second"), [(0.3, 6), (1, 20), ({0: 0.25}, 15), ({0: 0.9, 1: 0.1}, 2)])
def test_each_class_fills_its_share_with_accepted_and_then_deferred_terms(ratio, n_second, table):
    X, y = table(n_rows=200, n_terms=100, n_classes=2)
    selector = ThreeWaySelector(20, k1=10, k2=25, ratio=ratio).fit(X, y)
    offers = [[*selector.accepted_[k], *selector.deferred_[k]] for k in (0, 1)]
    assert set(selector.selected_) == {*offers[0][: 20 - n_second], *offers[1][:n_second]}
    assert selector.ratio_ == pytest.approx(n_second / 20)


@pytest.mark.parametrize("k3", [0, 2])
def test_k3_limits_the_deferred_terms(k3, table):
    selector = ThreeWaySelector(50, k1=10, k2=10, k3=k3).fit(*table(n_terms=100, n_classes=2))
    taken = selector.regions_[selector.selected_].tolist()
    assert taken.count("accepted") == (selector.regions_ == "accepted").sum()
    assert (taken.count("deferred"), taken.count("rejected")) == (2 * k3, 0)


def test_rejected_terms_come_last(table):
    selector = ThreeWaySelector(40, k1=5, k2=5, ratio=1).fit(*table(n_terms=100, n_classes=2))
    is_rejected = (selector.regions_[selector.selected_] == "rejected").tolist()
    assert is_rejected == sorted(is_rejected)
    assert is_rejected.count(False) == (selector.regions_ != "rejected").sum()


@pytest.mark.parametrize("telling", [0, 1])
def test_the_ratio_goes_to_the_class_that_has_telling_terms(telling):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    clues = np.eye(20)[rng.integers(20, size=600)] * (y == telling)[:, None]
    X = np.hstack([clues, rng.random((600, 60)) < 0.03])
    assert ThreeWaySelector(20).fit(X, y).shares_[telling] >= 0.7


def test_more_classes_share_equally_or_as_told(table):
    X, y = table(n_classes=4)
    assert ThreeWaySelector(4).fit(X, y).shares_ == dict.fromkeys(range(4), 0.25)
    shares = ThreeWaySelector(4, ratio={2: 0.7}).fit(X, y).shares_
    assert shares == pytest.approx({0: 0.1, 1: 0.1, 2: 0.7, 3: 0.1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k1": 0}, "k1 must be"),
        ({"k3": -1}, "k3 must be"),
        ({"ratio": "tuned"}, "'auto' or a dictionary"),
        ({"ratio": 0.5}, "cannot split 3 classes"),
        ({"ratio": {0: 0.8, 1: 0.8}}, "add up to 1.6"),
        ({"ratio": {0: 0.1, 1: 0.1, 2: 0.1}}, "add up to 0.3"),
        ({"ratio": {"a": 0.5}}, "Unknown class 'a'"),
    ],
)
def test_mistakes(options, message, table):
    with pytest.raises(TermsiftError, match=message):
        ThreeWaySelector(**options).fit(*table())
