"""Made-up traffic whose labels can be read off the texts, and a stand-in for a language model."""

from collections import Counter

import numpy as np

TOPICS = ["billing", "delivery", "login"]
_LETTERS = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (5, 60, 6))
_FILLER, *_LISTS = (["".join(word) for word in words] for words in _LETTERS)
WORDS = dict(zip([*TOPICS, "refund"], _LISTS, strict=True))
LABELS = {}


def tickets(n, seed, topics=TOPICS, vague=0.15, like=None):
    """Different texts. The `vague` ones have no word of their topic, or of the one that they are `like`."""
    rng, texts = np.random.default_rng(seed), []
    for _ in range(n):
        topic = topics[rng.integers(len(topics))]
        own = [] if rng.random() < vague else [WORDS[like or topic][at] for at in rng.integers(20, size=2)]
        marks = [WORDS[topic][rng.integers(5)]] if like else []
        texts.append(" ".join([*own, *marks, *(_FILLER[at] for at in rng.integers(60, size=6))]))
        LABELS[texts[-1]] = topic
    return texts


class Oracle:
    """Gives the true labels unless it has a `fault` to raise, and counts the texts that it was paid for."""

    def __init__(self, label=LABELS.get):
        self.label, self.asked, self.fault = label, Counter(), None

    def __call__(self, texts):
        if self.fault:
            raise self.fault
        self.asked.update(texts)
        return list(map(self.label, texts))


def share_wrong(texts, predictions):
    return np.mean([label != LABELS[text] for text, label in zip(texts, predictions, strict=True)])
