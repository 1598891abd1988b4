"""The draw of audits, the threshold, and the estimate of the error, without a store."""

import numpy as np
import pytest

from termsift.cascade.auditing import (
    AUDIT_SHARE,
    EARLY_AUDIT_SHARE,
    AuditSampler,
    Rule,
    ScoredAudits,
    choose_rule,
)
from termsift.cascade.shift import ShiftDetector
from termsift.cascade.summary import Counts
from termsift.store.rows import store_keys

KEYS = store_keys([f"text {number}" for number in range(20_000)])
ONCE = np.ones(len(KEYS), int)


def sampler(salt=123456789123456789, seed=0):
    return AuditSampler(salt, np.random.default_rng(seed))


def audits(n, rng):
    """Confidence is uniform, and a text is wrong with a probability of 0.3 times its doubt."""
    confidence = rng.random(n)
    return ScoredAudits(confidence, rng.random(n) < 0.3 * (1 - confidence))


def test_first_sights_are_drawn_alike_by_every_process_of_one_store():
    first, again = (sampler(seed=seed).draw(KEYS, ONCE, 0.05) for seed in (0, 1))
    elsewhere = sampler(salt=987654321987654321).draw(KEYS, ONCE, 0.05)
    assert first.is_audited.mean() == pytest.approx(0.05, abs=0.005)
    assert (first.is_audited == again.is_audited).all()
    assert not first.is_repeat[first.is_audited].any()
    assert elsewhere.is_audited[first.is_audited].mean() == pytest.approx(0.05, abs=0.02)


def test_each_repeat_has_its_own_chance():
    own = sampler()
    missed = ~own.draw(KEYS, ONCE, 0.05).is_audited
    draw = own.draw(KEYS[missed], 10 * ONCE[missed], 0.05)
    assert draw.probability == pytest.approx(1 - 0.95**10)
    assert draw.is_audited.mean() == pytest.approx(1 - 0.95**10, abs=0.015)
    assert draw.is_repeat.all()


@pytest.mark.parametrize("n", [100, 300, 1000])
def test_the_threshold_keeps_the_limit_19_times_in_20(n):
    rng = np.random.default_rng(n)
    samples = [audits(n, rng) for _ in range(300)]
    thresholds = np.clip([choose_rule(one, one, 0.03).threshold for one in samples], 0, 1)
    true_errors = 0.15 * (1 - thresholds) ** 2
    assert (true_errors > 0.03).mean() <= 0.07
    assert true_errors.mean() > 0.005


def test_too_few_first_sights_answer_nothing():
    many = ScoredAudits(np.ones(1000), np.zeros(1000, bool))
    assert choose_rule(many.latest(98), many, 0.03) == Rule()
    assert choose_rule(many.latest(99), many, 0.03).threshold <= 1


def test_audits_of_repeated_sure_texts_do_not_lower_the_threshold():
    first_sights = audits(1000, np.random.default_rng(0))
    repeats = ScoredAudits(np.full(1000, 0.99), np.zeros(1000, bool))
    assert choose_rule(first_sights, repeats, 0.03).threshold > 0.5


def test_a_run_of_recent_errors_sends_everything_on_until_new_audits_support_a_threshold():
    confidence, is_error = np.tile(np.linspace(0.9, 0.5, 50), 20), np.zeros(1000, bool)
    is_error[[2, 6, 10]] = True
    recent, old = ScoredAudits(confidence, is_error), ScoredAudits(confidence[::-1], is_error[::-1])
    assert choose_rule(old, old, 0.03) == Rule(-0.5, AUDIT_SHARE, share_unsure=0)
    assert choose_rule(recent, recent, 0.03) == Rule()

    is_error = (np.arange(1000) < 150) & (confidence < 0.6)
    drifted = ScoredAudits(confidence, is_error)
    rule = choose_rule(drifted, drifted, 0.03)
    assert (rule.threshold, rule.audit_share) == (pytest.approx(0.6, abs=0.01), EARLY_AUDIT_SHARE)


def test_a_rise_in_unsure_texts_has_a_hundred_audited_and_unchanged_traffic_has_not():
    rng, detector, rule = np.random.default_rng(0), ShiftDetector(), Rule(0.9, AUDIT_SHARE, share_unsure=0.2)

    def count_audited_in_full(n_texts, share_unsure):
        shares = []
        for is_unsure in rng.random(n_texts) < share_unsure:
            shares.append(detector.audit_share(rule))
            detector.observe(1, int(is_unsure), rule)
        return shares.count(1)

    assert count_audited_in_full(20_000, 0.2) == 0
    assert count_audited_in_full(200, 0.5) == 100


def test_unchanged_traffic_seldom_raises_the_alarm():
    rng = np.random.default_rng(0)
    draws = [ScoredAudits(rng.random(1000), rng.random(1000) < 0.1) for _ in range(200)]
    assert 0 < sum(choose_rule(one, one, 0.03).audit_share != AUDIT_SHARE for one in draws) <= 12


@pytest.mark.parametrize("was_given", [False, True])
def test_the_error_is_that_of_the_answers_given(was_given):
    """Early texts are audited more and are wrong more, and some have copies."""
    rng, gaps, n_covered = np.random.default_rng(0), [], 0
    shares, rates = np.repeat([0.3, 0.05], 2000), np.repeat([0.08, 0.02], 2000)
    for _ in range(200):
        copies = rng.choice([1, 1, 1, 4], len(shares))
        probabilities = 1 - (1 - shares) ** copies
        is_wrong, is_audited = rng.random((2, len(shares))) < [rates, probabilities]
        is_given = ~is_audited | was_given
        counts = Counts(texts=copies.sum() + 1000, by_terms=copies @ is_given)
        for row in np.flatnonzero(is_audited):
            counts.add_sure_audit(copies[row], probabilities[row], is_wrong[row], was_given)
        truth = copies @ (is_wrong & is_given) / counts.texts
        error, (low, high) = counts.error()
        gaps.append(error - truth)
        n_covered += low <= truth <= high
    assert abs(np.mean(gaps)) < 0.002
    assert n_covered >= 188


def test_no_error_is_claimed_without_audits():
    assert Counts(texts=10, by_terms=5).error() == (None, (0, 0.5))
    assert Counts(texts=10, by_terms=5, unaudited=5).error() == (None, (0, 1))
    assert Counts(texts=10, sent=10).error() == (0, (0, 0))
