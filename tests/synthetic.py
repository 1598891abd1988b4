"""Fixtures that make up texts with a known structure, and a small encoder for them."""

from collections import Counter

import numpy as np
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

TOPICS = ("billing", "delivery", "login")


class LatentEncoder:
    """A small real encoder: latent semantic analysis of some texts. It counts what it is asked to encode."""

    def __init__(self, texts, n_dimensions=8):
        self._words = TfidfVectorizer().fit(texts)
        self._axes = TruncatedSVD(n_dimensions, random_state=0).fit(self._words.transform(texts))
        self.tokenizer, self.asked = self, Counter()

    def get_vocab(self):
        return self._words.vocabulary_

    def encode(self, texts):
        self.asked.update(texts)
        return self._axes.transform(self._words.transform(texts))


@pytest.fixture(scope="session")
def make_tickets():
    """Tickets on three topics. Each topic has so many words that a few tickets show only some of them."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (len(TOPICS) + 1, 120, 6))
    *of_topic, filler = (["".join(word) for word in words] for words in letters)

    def make(n_texts, seed):
        rng = np.random.default_rng(seed)
        topics = [at % len(TOPICS) for at in range(n_texts)]
        texts = [
            " ".join(rng.permutation([*rng.choice(of_topic[topic], 3), *rng.choice(filler[:30], 3)]))
            for topic in topics
        ]
        return texts, [TOPICS[topic] for topic in topics]

    return make


@pytest.fixture(scope="session")
def make_encoder():
    return LatentEncoder


@pytest.fixture
def encoder(make_tickets):
    """Pretrained on threads of ten tickets about one topic, which no test sees otherwise."""
    texts = make_tickets(3000, seed=99)[0]
    return LatentEncoder([" ".join(texts[start::300]) for start in range(300)])


@pytest.fixture(scope="session")
def make_domain():
    """Reviews in which a few general words and more of the domain's own words give away the class."""

    def make(name, sizes, seed=0, extra=None):
        rng = np.random.default_rng(seed)
        texts, labels = [], []
        for label, size in sizes.items():
            for _ in range(size):
                words = [f"{label}{n}" for n in rng.integers(4, size=rng.choice([0, 1, 1]))]
                words += [f"{name}{label}{n}" for n in rng.integers(6, size=3)]
                words += [f"filler{n}" for n in rng.integers(40, size=5)]
                words += (extra or {}).get(label, [])
                texts.append(" ".join(rng.permutation(words)))
                labels.append(label)
        return texts, labels

    return make


@pytest.fixture(scope="session")
def hotels(make_domain):
    return make_domain("hotel", {"good": 100, "bad": 100})


@pytest.fixture(scope="session")
def laptops(make_domain):
    return make_domain("laptop", {"good": 120, "bad": 80}, seed=1)
