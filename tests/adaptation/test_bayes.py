from collections import Counter
from math import log

import numpy as np
import pytest

from termsift import DomainAdapter


def published(source, labels, target, n_general, alpha, beta, delta, soft):
    """The paper's formulas, word by word. Returns each word's log-likelihood ratio."""
    source, target = ([Counter(text.split()) for text in texts] for texts in (source, target))
    words = sorted(word for word, n in Counter(w for text in source + target for w in text).items() if n > 1)

    def fce(word):
        ps, pt = (
            (sum(word in t for t in texts) + alpha) / (len(texts) + 2 * alpha) for texts in (source, target)
        )
        return log(ps * pt / (abs(ps - pt) + beta))

    is_general = np.isin(words, sorted(words, key=fce, reverse=True)[:n_general])
    old, new = (np.array([[text[word] for word in words] for text in texts]) for texts in (source, target))
    known = np.array([[label == "bad", label == "good"] for label in labels], float)

    def label(counts, sizes):
        likelihoods = np.log((counts + 1) / (counts.sum(axis=0) + len(words)))
        odds = np.exp(new @ likelihoods) * sizes
        return likelihoods, odds / odds.sum(axis=1, keepdims=True) if soft else np.eye(2)[odds.argmax(axis=1)]

    _, guessed = label(old.T @ known, known.sum(axis=0))
    for step in range(1, 100):
        share, before = min(delta * step, 1), guessed.argmax(axis=1)
        likelihoods, guessed = label(
            (1 - share) * is_general[:, None] * (old.T @ known) + share * new.T @ guessed,
            (1 - share) * known.sum(axis=0) + share * guessed.sum(axis=0),
        )
        if share == 1 and (guessed.argmax(axis=1) == before).all():
            break
    return dict(zip(words, likelihoods[:, 1] - likelihoods[:, 0], strict=True))


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(("n_general", "alpha", "beta", "delta"), [(200, 1e-4, 1, 0.2), (12, 0.5, 0.01, 0.5)])
def test_the_published_form_follows_the_papers_formulas(n_general, alpha, beta, delta, soft):
    rng = np.random.default_rng(0)
    rates = rng.dirichlet(np.ones(40) * 4, size=2)

    def texts(noise):
        mixed = [0.7 * rate + 0.3 * noise for rate in rates]
        return [" ".join(f"w{n}" for n in rng.choice(40, 12, p=mixed[at % 2])) for at in range(150)]

    source, target = (texts(noise) for noise in rng.dirichlet(np.ones(40), size=2))
    labels = ["bad", "good"] * 75
    options = {"general_terms": n_general, "alpha": alpha, "beta": beta, "delta": delta, "soft_labels": soft}
    adapter = DomainAdapter("adapted-bayes", n_terms=40, split="spaces", hold_mix=False, **options)
    model = adapter.fit(source, labels, X_target=target).model_

    ratios = published(source, labels, target, n_general, alpha, beta, delta, soft)
    expected, found = np.array([ratios[term] for term in model.terms_]), np.diff(model.weights_).ravel()
    # The model's confidence is scaled down, by one factor for all weights.
    assert found == pytest.approx(expected * (found @ expected) / (expected @ expected), abs=0.002)
    assert found @ expected > 0
    assert adapter.changes_.mix.origin == "free"


def test_a_users_general_terms_are_the_only_ones_shown(hotels, laptops):
    adapter = DomainAdapter("adapted-bayes", n_terms=60, general_terms=["GOOD0", "bad1", "filler3", "absent"])
    general = adapter.fit(*hotels, X_target=laptops[0]).changes_.general
    assert {change.term for change in general} == {"good0", "bad1"}


def test_it_keeps_to_whole_terms_and_does_not_pass_that_on(english):
    texts, labels = english
    model = DomainAdapter(method="adapted-bayes").fit(texts[::2], labels[::2], X_target=texts[1::2]).model_
    assert not [term for term in model.terms_ if term.endswith("*")]
    assert DomainAdapter.like(model, method="self-training").beginnings
