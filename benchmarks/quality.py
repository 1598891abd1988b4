"""Macro-F1 and calibration on the test sets of the twelve tasks, beside the peers."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.common import SKEW, TOPICS, Split, macro_f1, print_table, read_task, run_parts
from termsift import TermClassifier, train

SEEDS = (0, 1, 2)
TASKS = [*SKEW, *TOPICS]


class Run(NamedTuple):
    test: Split
    classes: np.ndarray
    probabilities: np.ndarray
    n_terms: int
    n_weights: int
    n_twins: int

    @property
    def predicted(self) -> np.ndarray:
        return self.classes[self.probabilities.argmax(axis=1)]


@cache
def runs(corpora: Path, task: str, n_terms: Any, n_weights: Any = "auto") -> list[Run]:
    data, test = read_task(corpora, task)
    classifiers = (TermClassifier(n_terms, n_weights=n_weights, random_state=seed) for seed in SEEDS)
    return [
        Run(test, one.classes_, one.predict_proba(test.texts), len(one.terms_), one.n_weights_, twins(one))
        for one in (classifier.fit(data.texts, data.labels).model_ for classifier in classifiers)
    ]


def twins(model: Any) -> int:
    """How many weights stand beside one for the same class on a beginning with nearly the same texts."""
    position = {term: at for at, term in enumerate(model.terms_)}
    weights = model.weights_
    texts = model.term_texts_
    pairs = {
        (at, position.get(term[:length] + "*", at))
        for term, at in position.items()
        for length in range(1, len(term) + 1)
        if " " not in term
    }
    return sum(
        np.count_nonzero(weights[own] * weights[other] > 0)
        for own, other in pairs
        if own != other and texts[own] >= 0.9 * texts[other]
    )


def print_by_task(head: list[str], figures: dict[str, list[float]], sizes: dict[str, list[float]]) -> None:
    """A row for each task and for each group's mean. The last columns, sizes, take the geometric mean."""

    def row(name: str, tasks: list[str]) -> list[object]:
        return [
            name,
            *np.mean([figures[task] for task in tasks], axis=0),
            *(f"{size:,.0f}" for size in gmean([sizes[task] for task in tasks])),
        ]

    rows = [row(task, [task]) for task in TASKS]
    print_table(
        ["Task", *head], [*rows, row("**skew**", SKEW), row("**topics**", TOPICS), row("**all**", TASKS)]
    )


def accuracy(corpora: Path) -> None:
    figures = {
        task: [
            np.mean([macro_f1(run.test, run.predicted) for run in runs(corpora, task, n)])
            for n in (200, 1000, "auto")
        ]
        for task in TASKS
    }
    sizes = {
        task: gmean([(run.n_terms, run.n_weights) for run in runs(corpora, task, "auto")]) for task in TASKS
    }
    print_by_task(["200 terms", "1,000 terms", "auto", "Its terms", "Its weights"], figures, sizes)


def budgets(corpora: Path) -> None:
    """Macro-F1 with a budget of weights, and the twins that are left with none."""
    figures = {
        task: [
            *(
                np.mean([macro_f1(run.test, run.predicted) for run in runs(corpora, task, "auto", n)])
                for n in (2000, 5000)
            ),
            np.mean([run.n_twins for run in runs(corpora, task, "auto")]),
        ]
        for task in TOPICS
    }
    figures["**topics**"] = list(np.mean(list(figures.values()), axis=0))
    head = ["Task", "2,000 weights", "5,000 weights", "Twins in auto"]
    print_table(head, ([task, *row] for task, row in figures.items()))


def calibration_error(run: Run) -> float:
    """The gap between confidence and accuracy, averaged over ten bands of confidence."""
    confidence, weights = run.probabilities.max(axis=1), np.array(run.test.weights)
    gaps = weights * ((run.predicted == np.array(run.test.labels, object)) - confidence)
    return abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), gaps)).sum() / weights.sum()


def calibration(corpora: Path) -> None:
    errors = {
        task: np.mean([calibration_error(run) for run in runs(corpora, task, "auto")]) for task in TASKS
    }
    worst = max(errors, key=errors.get)
    groups = {"skew": SKEW, "topics": TOPICS, "all": TASKS, f"worst: {worst}": [worst]}
    means = [f"{np.mean([errors[task] for task in tasks]):.3f}" for tasks in groups.values()]
    print_table(["", *groups], [["Expected calibration error", *means]])

    skewed = [runs(corpora, task, "auto")[0] for task in SKEW]
    probabilities = np.concatenate(
        [run.probabilities[:, list(run.classes).index("negative")] for run in skewed]
    )
    is_rare = np.concatenate([np.array(run.test.labels) == "negative" for run in skewed])
    weights = np.concatenate([np.array(run.test.weights) / sum(run.test.weights) for run in skewed])
    edges = [0, 0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1]
    bands = np.digitize(probabilities, edges[1:-1])
    mass, stated, actual = (np.bincount(bands, weights * values) for values in (1, probabilities, is_rare))
    print_table(
        ["Probability of the rare class", "Share of texts", "Mean stated", "Observed"],
        (
            [
                f"{edges[b]} to {edges[b + 1]}",
                f"{mass[b] / mass.sum():.1%}",
                f"{stated[b] / mass[b]:.3f}",
                f"{actual[b] / mass[b]:.3f}",
            ]
            for b in range(len(mass))
        ),
    )


def others(corpora: Path) -> None:
    figures, sizes = {}, {}
    for task in TASKS:
        data, test = read_task(corpora, task)
        variants = (200, False), (1000, False), (None, False), (None, True)
        models = [peers.ngram_svm(*variant).fit(data.texts, data.labels) for variant in variants]
        fasttext = max(macro_f1(test, peers.FastText(data, n).predict(test.texts)) for n in (1, 2))
        figures[task] = [fasttext, *(macro_f1(test, model.predict(test.texts)) for model in models)]
        sizes[task] = [len(models[-1][0].vocabulary_), np.count_nonzero(models[-1][-1].coef_)]
    head = [
        "fastText",
        "chi2, 200",
        "chi2, 1,000",
        "N-gram SVM",
        "With beginnings",
        "Its terms",
        "Its weights",
    ]
    print_by_task(head, figures, sizes)


def printed(corpora: Path) -> None:
    """What `train` prints, beside the score of the same model on the test texts of its classes."""
    rows = []
    for task in [*TASKS, "scope/clinc150"]:
        data, test = read_task(corpora, task)
        summary = train(data.texts, data.labels)
        test = test.take(np.flatnonzero(np.isin(test.labels, data.labels)))
        low, high = summary.scores.macro_f1_interval
        interval = f"{100 * low:.1f} to {100 * high:.1f}"
        rows.append(
            [task, 100 * summary.scores.macro_f1, interval, macro_f1(test, summary.model.predict(test.texts))]
        )
    print_table(["Task", "Printed", "Its interval", "Test"], rows)


if __name__ == "__main__":
    run_parts(__doc__, accuracy, budgets, calibration, others, printed)
