"""How often `diff --fail-if-worse` fails between seeds, and how often it catches a model that is worse."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.common import SKEW, print_table, read_task, run_parts
from termsift import TagClassifier, TermClassifier, diff
from termsift.evaluation.diff.paired_scores import PairedScores

TASKS = [*SKEW, "topics/banking77", "topics/weibo_emotion", "tags/banking", "scope/clinc150"]
SEEDS = range(4)
TOLERANCES = 1, 1.5, 2
# Worse models are trained on these shares of the rows.
SHARES = np.linspace(0.2, 0.8, 13)


def seeds(corpora: Path) -> None:
    """Between models that differ only in their seed."""
    rows = []
    for task in TASKS:
        pairs = between_seeds(corpora, task)
        hidden = 100 * float(np.mean([pair.macro_f1.possible_loss for pair in pairs[TOLERANCES[0]]]))
        rows.append([task, *map(fails, pairs.values()), hidden])
    print_table(["Fails at a tolerance of", *TOLERANCES, "Loss that could be hidden"], rows)


def losses(corpora: Path) -> None:
    """Against models of fewer rows, by the points of macro-F1 that they lose on the test file."""
    rows = []
    for task in SKEW:
        pairs = list(against_fewer_rows(corpora, task))
        rows.append([task, *(fails([pair for pair in pairs if round(loss(pair)) == n]) for n in range(5))])
    print_table(["Fails at a loss of about", *range(5)], rows)


def between_seeds(corpora: Path, task: str) -> dict[float, list[PairedScores]]:
    """The scores of every ordered pair, at each tolerance."""
    train, test = read_task(corpora, task)
    labels, truth, make = train.labels, test.labels, TermClassifier
    if task.startswith("tags/"):
        labels, truth = train.tags, test.tags
        make = TagClassifier
    elif task.startswith("scope/"):
        make = partial(TermClassifier, other="oos")
    models = [make(random_state=seed).fit(train.texts, labels) for seed in SEEDS]
    compared = partial(diff, X=test.texts, y=truth, top=0)
    return {
        tolerance: [compared(old, new, tolerance=tolerance).scores for old, new in permutations(models, 2)]
        for tolerance in TOLERANCES
    }


def against_fewer_rows(corpora: Path, task: str) -> Iterator[PairedScores]:
    train, test = read_task(corpora, task)
    models = [TermClassifier(random_state=seed).fit(train.texts, train.labels) for seed in SEEDS[:2]]
    random, n_rows = np.random.default_rng(0), len(train.texts)
    for share in SHARES:
        kept = train.take(random.permutation(n_rows)[: int(share * n_rows)])
        starved = TermClassifier().fit(kept.texts, kept.labels)
        for model in models:
            yield diff(model, starved, test.texts, test.labels, top=0).scores


def loss(scores: PairedScores) -> float:
    return 100 * (scores.macro_f1.old - scores.macro_f1.new)


def fails(pairs: list[PairedScores]) -> str:
    return f"{sum(pair.is_worse for pair in pairs)} of {len(pairs)}"


if __name__ == "__main__":
    run_parts(__doc__, seeds, losses)
