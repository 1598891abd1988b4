"""What the training options cost or gain, in macro-F1."""

import random
from pathlib import Path

import numpy as np

from benchmarks.common import SKEW, Split, macro_f1, print_table, read, run_parts
from termsift import TermClassifier
from termsift.files.wordlists import read_lexicon

CHINESE_TOPICS = ["topics/iflytek", "topics/thucnews", "topics/weibo_emotion"]
LEXICONS = {
    "Chinese, NTUSD": (
        "ntusd.csv",
        [f"transfer/zh/{name}" for name in ("books", "fruit", "hotel", "laptop", "mengniu", "phone")],
    ),
    "English, VADER": (
        "vader.csv",
        [f"transfer/en/{name}" for name in ("books", "dvd", "electronics", "kitchen")],
    ),
}


def score(train: Split, test: Split, **options) -> float:
    return macro_f1(test, TermClassifier(**options).fit(train.texts, train.labels).predict(test.texts))


def whole_words(corpora: Path) -> None:
    def mean(tasks: list[str], **options) -> float:
        return np.mean(
            [
                score(read(corpora, f"{task}/train"), read(corpora, f"{task}/test"), **options)
                for task in tasks
            ]
        )

    variants = {
        "Default": {},
        "`--whole-words`": {"whole_words": True},
        "`--split words`": {"split": "words"},
    }
    print_table(
        ["", "skew, 200 terms", "skew, 1,000", "Chinese topics, 200", "Chinese topics, 1,000"],
        (
            [
                name,
                *(mean(tasks, n_terms=n, **options) for tasks in (SKEW, CHINESE_TOPICS) for n in (200, 1000)),
            ]
            for name, options in variants.items()
        ),
    )


def lexicon(corpora: Path) -> None:
    """Each domain is shuffled three ways. Training takes the first texts, and all after the 1,000th test."""
    rows = []
    for name, (file, domains) in LEXICONS.items():
        words = read_lexicon(str(corpora / "wordlists" / file))
        shuffled = []
        for domain in domains:
            table = list(zip(*read(corpora, domain), strict=True))
            shuffled += [random.Random(seed).sample(table, len(table)) for seed in range(3)]
        for label, options in (("without", {}), ("with", {"lexicon": words})):
            scores = [
                [
                    score(
                        Split(*zip(*table[:size], strict=True)),
                        Split(*zip(*table[1000:], strict=True)),
                        **options,
                    )
                    for table in shuffled
                ]
                for size in (100, 300, 1000)
            ]
            rows.append([f"{name}: {label}", *np.mean(scores, axis=1)])
    print_table(["Lexicon", "100 texts", "300 texts", "1,000 texts"], rows)


if __name__ == "__main__":
    run_parts(__doc__, whole_words, lexicon)
