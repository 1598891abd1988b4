"""Flip 5% of the labels at random, and count the flipped rows among the 5% that an audit lists first."""

from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import LinearSVC

import termsift
from benchmarks.common import print_table, read, run_parts
from termsift.text.rules import TextRules

TABLES = ("reviews_zh/all", "topics/thucnews/train")
SEEDS = (0, 1, 2)
SHARE = 0.05


def flip(y: np.ndarray, seed: int) -> np.ndarray:
    """Each chosen row gets another class, and all other classes are equally likely."""
    random, n_classes, flipped = np.random.default_rng(seed), y.max() + 1, y.copy()
    chosen = random.choice(len(y), round(SHARE * len(y)), replace=False)
    flipped[chosen] = (y[chosen] + random.integers(1, n_classes, len(chosen))) % n_classes
    return flipped


def listed_by_termsift(texts: list[str], y: np.ndarray, n: int) -> list[int]:
    return [int(one.where.strip("X[]")) for one in termsift.audit(texts, y, top=n).suspects]


def listed_by_svm(vectors: object, y: np.ndarray, n: int) -> np.ndarray:
    """The rows whose label is furthest behind the best other class, under five-fold cross-validation."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(LinearSVC(random_state=0), vectors, y, cv=folds, method="decision_function")
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    own = scores[np.arange(len(y)), y]
    scores[np.arange(len(y)), y] = -np.inf
    return np.argsort(own - scores.max(axis=1))[:n]


def flipped_labels(corpora: Path) -> None:
    rows = []
    for name in TABLES:
        texts, labels, _ = read(corpora, name)
        y, n = np.unique(labels, return_inverse=True)[1], round(SHARE * len(labels))
        vectors = TfidfVectorizer(
            tokenizer=TextRules().units, token_pattern=None, ngram_range=(1, 2), min_df=2, sublinear_tf=True
        ).fit_transform(texts)
        ours, theirs = [], []
        for noisy in (flip(y, seed) for seed in SEEDS):
            # A list that falls short of n rows is still divided by n.
            ours.append(100 * (noisy != y)[listed_by_termsift(texts, noisy, n)].sum() / n)
            theirs.append(100 * (noisy != y)[listed_by_svm(vectors, noisy, n)].sum() / n)
        rows.append([name, f"{len(y):,}", np.mean(ours), min(ours), np.mean(theirs)])
    print_table(["table", "rows", "termsift audit, mean %", "lowest %", "n-gram SVM, mean %"], rows)


if __name__ == "__main__":
    run_parts(__doc__, flipped_labels)
