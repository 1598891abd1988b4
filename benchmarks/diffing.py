"""How often `diff --fail-if-worse` fails between seeds, and how often it catches a model that is worse.

The allowance for a seed's noise was chosen on `skew/clothes`, `skew/mengniu` and `skew/tablet`.
"""

from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.common import SKEW, print_table, read, run_parts
from termsift import TagClassifier, TermClassifier, diff

TASKS = [*SKEW, "topics/banking77", "topics/weibo_emotion", "tags/banking", "scope/clinc150"]
SEEDS = range(4)


def seeds(corpora: Path) -> None:
    head = [
        "Task",
        "Answers that a seed changes",
        "Fails between seeds",
        "Macro-F1 with a quarter of the rows",
        "Fails then",
    ]
    print_table(head, (measure(corpora, task) for task in TASKS))


def measure(corpora: Path, task: str) -> list[object]:
    train, test = read(corpora, f"{task}/train"), read(corpora, f"{task}/test")
    labels, truth, make = train.labels, test.labels, TermClassifier
    if task.startswith("tags/"):
        labels, truth = ([cell.split("|") if cell else [] for cell in cells] for cells in (labels, truth))
        make = TagClassifier
    elif task.startswith("scope/"):
        make = partial(TermClassifier, other="oos")
    compared = partial(diff, X=test.texts, y=truth, top=0)

    models = [make(random_state=seed).fit(train.texts, labels) for seed in SEEDS]
    pairs = [compared(old, new) for old, new in permutations(models, 2)]
    kept = np.random.default_rng(0).permutation(len(labels))[: len(labels) // 4]
    starved = make().fit([train.texts[at] for at in kept], [labels[at] for at in kept])
    losses = [compared(model, starved) for model in models]
    return [
        task,
        float(np.mean([pair.answers.changed for pair in pairs])),
        f"{sum(pair.is_worse for pair in pairs)} of {len(pairs)}",
        100 * float(np.mean([one.scores.macro_f1.new - one.scores.macro_f1.old for one in losses])),
        f"{sum(one.is_worse for one in losses)} of {len(losses)}",
    ]


if __name__ == "__main__":
    run_parts(__doc__, seeds)
