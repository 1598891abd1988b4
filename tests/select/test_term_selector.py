import numpy as np
import pytest
from sklearn import feature_selection

from termsift import TermSelector, TermsiftError, scores
from termsift.select.formulas import SCORES


def kept(X, y, *arguments, **options):
    return TermSelector(*arguments, **options).fit(X, y).selected_.tolist()


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("across", ["sum", "max"])
def test_it_keeps_the_best_scores(name, across, table):
    X, y = table(n_terms=30)
    function = getattr(scores, name)
    expected = function(X, y, "mean", across=across)
    selector = TermSelector(function, 5, "mean", across).fit(X, y)
    assert selector.scores_ == pytest.approx(expected)
    assert expected[selector.selected_] == pytest.approx(np.sort(expected)[::-1][:5])


def test_ties_go_to_the_commoner_term_and_then_to_the_earlier(with_counts):
    assert kept(*with_counts([11, 13], [3, 0], [7, 0], [3, 0], [9, 1]), "pmi", 4, label=0) == [1, 0, 2, 3]


def test_round_robin_feeds_a_class_that_the_sum_starves(with_counts):
    X, y = with_counts([30, 30, 30], [30, 0, 0], [29, 0, 0], [28, 0, 0], [0, 6, 0], [0, 0, 5])
    assert kept(X, y, "signed_chi2", 3) == [0, 1, 2]
    assert kept(X, y, "signed-chi2", 3, across="round_robin") == [0, 3, 4]


@pytest.mark.parametrize("seed", range(5))
def test_round_robin_agrees_with_its_definition(seed, table):
    X, y = table(seed, n_terms=200, n_classes=6, rate=1)
    documents, expected = (X > 0).sum(axis=0), []
    by_class = [scores.chi2(X, y, label=k).astype(np.float32) for k in range(6)]
    for turn in range(150):
        unused = [term for term in range(200) if term not in expected]
        expected.append(max(unused, key=lambda term: (by_class[turn % 6][term], documents[term])))
    assert kept(X, y, "chi2", 150, across="round-robin") == expected


@pytest.mark.parametrize("across", ["sum", "max", "round-robin"])
@pytest.mark.parametrize("name", ["chi2", "signed_chi2", "gini", "document_frequency"])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_mix_of_terms_for_and_against(across, name, share, table):
    X, y = table(n_terms=60, n_classes=2)
    leans = scores.gss(X, y, label=1)
    chosen = kept(X, y, name, 10, across=across, share_for=share)
    assert (leans[chosen] > 0).sum() == 10 * share == 10 - (leans[chosen] < 0).sum()
    mirrored = kept(X, y, name, 10, across=across, share_for=1 - share, label=0)
    assert sorted(mirrored) == sorted(chosen)


@pytest.mark.parametrize("across", ["sum", "max", "round-robin"])
def test_a_mix_with_more_classes(across, with_counts):
    X, y = with_counts([30, 30, 30], [20, 0, 0], [28, 0, 28], [9, 9, 9])
    assert kept(X, y, "chi2", 1, across=across, share_for=1) == [0]
    assert kept(X, y, "chi2", 1, across=across, share_for=0, label=1) == [1]


def test_the_other_side_comes_before_terms_that_say_nothing(with_counts):
    assert kept(*with_counts([9, 9], [9, 9], [0, 3], [3, 0]), "chi2", 3, share_for=1) == [1, 2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score_func": "chi"}, r"Did you mean 'chi2'\? Choose from: document_frequency"),
        ({"score_func": feature_selection.chi2}, "SelectKBest"),
        ({"across": "mean"}, "sum, max, round-robin"),
        ({"importance": "high"}, "min, mean, max"),
        ({"share_for": 70}, "from 0 to 1"),
    ],
)
def test_mistakes(options, message, table):
    with pytest.raises(TermsiftError, match=message):
        TermSelector(**options).fit(*table())
