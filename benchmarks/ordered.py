"""Ordered labels: termsift against ridge regression on tf-idf, and against its own five classes."""

from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold

import termsift
from benchmarks.common import Split, print_table, read_task, run_parts
from termsift import TermClassifier, TermRegressor

# Ridge gets word pairs for English, and runs of characters for Chinese.
TASKS = {
    "scores/films": {"ngram_range": (1, 2), "token_pattern": r"\w+|[^\w\s]"},
    "scores/appliances": {"ngram_range": (1, 3), "analyzer": "char"},
}
PENALTIES = 0.3, 1, 3, 10


def against_ridge(corpora: Path) -> None:
    """Spearman's correlation and the mean absolute error on the test file, and the number of terms."""
    rows = []
    for task, features in TASKS.items():
        train, test = read_task(corpora, task)
        y = np.array(test.labels, float)
        regressor = TermRegressor().fit(train.texts, train.labels)
        classifier = TermClassifier().fit(train.texts, train.labels)
        expected_stars = classifier.predict_proba(test.texts) @ classifier.classes_.astype(float)
        median = np.median(np.array(train.labels, float))
        rows.append(
            [
                task,
                cell(y, regressor.predict(test.texts), len(regressor.terms_)),
                cell(y, *ridge(train, test, features)),
                cell(y, expected_stars, len(classifier.terms_)),
                f"{abs(y - median).mean():.2f}",
            ]
        )
    print_table(["Spearman; error (terms)", "termsift", "Ridge", "Five classes", "The median"], rows)


def intervals(corpora: Path) -> None:
    """How often an interval from training on a few random texts holds the figure on other rows."""
    rows = []
    for n_rows in (100, 400):
        is_held = []
        for task, seed in product(TASKS, range(20)):
            shuffled = read_task(corpora, task)[0].shuffled(seed)
            few, others = shuffled.take(range(n_rows)), shuffled.take(range(n_rows, n_rows + 5000))
            summary = termsift.train(few.texts, few.labels, ordered=True)
            predicted, y = summary.model.predict(others.texts), np.array(others.labels, float)
            figures = spearmanr(y, predicted).statistic, abs(y - predicted).mean()
            bounds = summary.scores.spearman_interval, summary.scores.mae_interval
            is_held.append(
                [low <= figure <= high for figure, (low, high) in zip(figures, bounds, strict=True)]
            )
        rows.append([n_rows, *(f"{n} of {len(is_held)}" for n in np.sum(is_held, axis=0))])
    print_table(["Training rows", "Spearman", "Mean absolute error"], rows)


def ridge(train: Split, test: Split, features: dict) -> tuple[np.ndarray, int]:
    """Its predictions, cut to the labels' range, and its number of terms. Five folds choose its penalty."""
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True, **features)
    y = np.array(train.labels, float)
    search = GridSearchCV(Ridge(), {"alpha": PENALTIES}, cv=KFold(shuffle=True, random_state=0))
    search.fit(vectorizer.fit_transform(train.texts), y)
    predicted = search.predict(vectorizer.transform(test.texts))
    return predicted.clip(y.min(), y.max()), len(vectorizer.vocabulary_)


def cell(y: np.ndarray, predicted: np.ndarray, n_terms: int) -> str:
    return f"{spearmanr(y, predicted).statistic:.3f}; {abs(y - predicted).mean():.2f} ({n_terms:,})"


if __name__ == "__main__":
    run_parts(__doc__, against_ridge, intervals)
