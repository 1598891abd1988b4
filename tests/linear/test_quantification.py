import numpy as np
import pytest

from termsift.linear.metrics import Confusion
from termsift.linear.quantification import ErrorRates, Tallied, estimate_mix
from termsift.linear.statistics import wilson


def rates_of(n_classes, recall):
    rates = np.full((n_classes, n_classes), (1 - recall) / (n_classes - 1))
    np.fill_diagonal(rates, recall)
    return rates


def record(counts):
    cells = [(*cell, count) for cell, count in np.ndenumerate(np.array(counts)) if count]
    return ErrorRates.of(Confusion.recorded(cells, n_labels=len(counts)))


def one_set(errors, answers, **known):
    return [part[0] for part in estimate_mix(errors, np.array([answers]), np.array([sum(answers)]), **known)]


@pytest.mark.parametrize(
    ("mix", "recall", "n_labels", "n_texts"),
    [
        ([0.9, 0.1], 0.85, 25, 3000),
        ([0.5, 0.5], 0.7, 10, 3000),
        ([0.3, 0.7], 0.9, 2000, 100),
        ([0.99, 0.01], 0.95, 50_000, 1_000_000),
        ([0.6, 0.2, 0.1, 0.05, 0.05], 0.7, 60, 2000),
    ],
)
def test_intervals_hold_the_truth_and_are_not_slack(mix, recall, n_labels, n_texts):
    random, rates, found = np.random.default_rng(0), rates_of(len(mix), recall), []
    for _ in range(150):
        errors = record(random.multinomial(n_labels, rates))
        found.append(one_set(errors, random.multinomial(n_texts, mix @ rates)))
    _, low, high = np.swapaxes(found, 0, 1)
    assert 0.92 <= ((low <= mix) & (mix <= high)).mean() <= 0.995


def test_a_good_record_corrects_in_full():
    rates, mix = rates_of(4, 0.6), np.array([0.55, 0.3, 0.1, 0.05])
    assert one_set(record(rates * 5000), mix @ rates * 20_000)[0] == pytest.approx(mix, abs=0.006)


def test_a_weak_record_of_many_classes_stays_near_the_expected_mix():
    random, rates = np.random.default_rng(0), rates_of(20, 0.4)
    errors, expected = record(random.multinomial(10, rates)), Tallied(np.full(20, 10), np.full(20, 200))
    free, drawn = (one_set(errors, np.full(20, 150), expected=given)[0] for given in (None, expected))
    assert abs(drawn - 0.05).mean() < min(abs(free - 0.05).mean(), 0.015)


def test_clear_evidence_leaves_the_expected_mix():
    expected = Tallied(np.array([25, 25]), np.array([50, 50]))
    assert 0.03 < one_set(record([[24, 1], [2, 23]]), [2600, 400], expected=expected)[0][1] < 0.15


def test_random_texts_settle_what_the_answers_cannot():
    expected, random = (Tallied(np.array(hits), np.full(2, sum(hits))) for hits in ([200, 200], [90, 10]))
    shares, low, high = one_set(record([[5, 5], [5, 5]]), [1500, 1500], expected=expected, random=random)
    assert shares[1] == pytest.approx(0.1, abs=0.02)
    assert [low[1], high[1]] == pytest.approx(wilson(0.1, 100), abs=0.01)


def test_with_no_record_the_answers_are_taken_at_their_word():
    errors = record(np.zeros((3, 3)))
    shares, low, high = one_set(errors, [150, 50, 0])
    assert shares.tolist() == [0.75, 0.25, 0]
    assert not errors.is_measured.any()
    assert np.array([low, high]) == pytest.approx(wilson(shares, 200), abs=0.006)


def test_a_label_that_was_never_held_out_may_be_far_commoner_than_its_answers():
    errors = record([[95, 5, 0], [5, 95, 0], [0, 0, 0]])
    shares, _, high = one_set(errors, [440, 440, 120])
    assert errors.is_measured.tolist() == [True, True, False]
    assert 0.11 < shares[2] < 0.3
    assert high[2] > 0.9


def test_fewer_answers_than_the_false_rate_do_not_narrow_the_interval():
    errors = record([[160, 10], [8, 16]])
    at_the_rate, under_it = (one_set(errors, [1700 - n, n])[2][1] for n in (100, 50))
    assert under_it == pytest.approx(at_the_rate, abs=0.002)


def test_each_tag_is_corrected_by_itself():
    errors = ErrorRates.of(Confusion.recorded([], [(500, 0, 500, 9000), (900, 900, 100, 8100)]))
    mix = estimate_mix(errors, np.array([[2000, 5000], [0, 0]]), np.array([10_000, 0]))
    assert mix.shares[0] == pytest.approx([0.4, 0.5], abs=0.01)
    assert [part[1].tolist() for part in mix] == [[0, 0], [0, 0], [1, 1]]


def test_reweighted_rows_tell_no_more_than_they_did():
    table = Confusion.recorded([(0, 0, 43.2), (0, 1, 1.8), (1, 0, 1), (1, 1, 4)], usual_weights=[1.8, 0.2])
    assert ErrorRates.of(table).sizes == pytest.approx([25, 25])
