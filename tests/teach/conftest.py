import numpy as np
import pytest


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
