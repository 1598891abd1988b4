"""How often `diff --fail-if-worse` fails between seeds, and how often it catches a model that is worse."""

from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, read, run_parts
from termsift import TermClassifier
from termsift.api.diffing import diff

TASKS = [
    "skew/clothes",
    "skew/fruit",
    "skew/mengniu",
    "skew/shampoo",
    "skew/tablet",
    "topics/banking77",
    "topics/weibo_emotion",
]
SEEDS = range(4)


def seeds(corpora: Path) -> None:
    rows, alarms = [], []
    for task in TASKS:
        train, test = read(corpora, f"{task}/train"), read(corpora, f"{task}/test")
        models = [TermClassifier(random_state=seed).fit(train.texts, train.labels) for seed in SEEDS]
        pairs = [diff(old, new, test.texts, test.labels, top=0) for old, new in permutations(models, 2)]
        failed = [pair.is_worse for pair in pairs]
        alarms += failed

        # A real loss: training on a quarter of the rows.
        kept = np.random.default_rng(0).permutation(len(train.texts))[: len(train.texts) // 4]
        starved = TermClassifier().fit([train.texts[at] for at in kept], [train.labels[at] for at in kept])
        losses = [diff(model, starved, test.texts, test.labels, top=0) for model in models]
        rows.append(
            [
                task,
                float(np.mean([pair.answers.changed for pair in pairs])),
                f"{sum(failed)} of {len(failed)}",
                100 * float(np.mean([one.scores.macro_f1.new - one.scores.macro_f1.old for one in losses])),
                f"{sum(one.is_worse for one in losses)} of {len(losses)}",
            ]
        )
    head = [
        "Task",
        "Answers that a seed changes",
        "Fails between seeds",
        "Macro-F1 with a quarter of the rows",
        "Fails then",
    ]
    print_table(head, [*rows, ["all", "", f"{sum(alarms)} of {len(alarms)}", "", ""]])


if __name__ == "__main__":
    run_parts(__doc__, seeds)
