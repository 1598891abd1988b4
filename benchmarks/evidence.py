"""Whether printed intervals hold the truth, and whether promises hold on new texts.

The new texts are training rows that the model has not seen, since several test sets differ from their
training rows by design.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import termsift
from benchmarks.common import Split, print_table, run_parts
from benchmarks.defaults import Draw

TASKS = [
    "skew/hotel",
    "skew/clothes",
    "topics/thucnews",
    "topics/weibo_emotion",
    "topics/reuters52",
    "wide/questions",
    "wide/irony",
    "skew/shampoo",
    "tags/events",
]
N_NEW_TEXTS = 8000


@dataclass(frozen=True)
class SmallDraw(Draw):
    """A draw of so many labels, among at most 1,500 texts unless it needs more."""

    size: int = 200

    @property
    def n_labels(self) -> int:
        return self.size

    @property
    def candidates(self) -> Split:
        return self.splits[0].take(range(self.size if self.way == "random" else 1500))

    @property
    def new_texts(self) -> Split:
        rows, start = self.splits[0], len(self.candidates.texts)
        return rows.take(range(start, min(start + N_NEW_TEXTS, len(rows.texts))))

    def evaluate(self, model: termsift.Model) -> Any:
        rows = self.new_texts
        return termsift.evaluate(model, rows.texts, self.labels_of(rows))

    def _cached(self, suffix: str) -> Path:
        return super()._cached(f"{self.size}.{suffix}")


def intervals(corpora: Path) -> None:
    """The share of the intervals from training that hold the score on new texts."""
    designs = [("random", 100, 6), ("random", 600, 4), ("store", 160, 3), ("balanced", 160, 2)]
    rows = []
    for way, size, n_seeds in designs:
        held = defaultdict(list)
        for task, seed in product(TASKS, range(n_seeds)):
            draw = SmallDraw(corpora, task, way, seed, size=size)
            summary = draw.train(with_unlabelled=way != "random", assess=True)
            if summary.scores:
                for name, holds in _checks(summary.scores, draw.evaluate(summary.model).scores):
                    held[name].append(holds)
        names = "leading", "macro_f1", "recall", "precision", "f1"
        rows.append([f"{way}, {size}", *(_share(held[name]) for name in names)])
    print_table(["Labels", "Accuracy or micro-F1", "Macro-F1", "Recall", "Precision", "F1"], rows)


def promises(corpora: Path) -> None:
    """How often a promise is made, how often it holds on new texts, and how closely."""
    goals = [("recall", 0.9), ("recall", 0.99), ("precision", 0.9), ("max_error", 0.03), ("max_error", 0.1)]
    rows = []
    for goal, level in goals:
        runs = product(TASKS, [*product([400], range(10, 14)), *product([1200], range(14, 17))])
        draws = [SmallDraw(corpora, task, "random", seed, size=size) for task, (size, seed) in runs]
        used = [share for draw in draws if (share := _errors_used(draw, goal, level)) is not None]
        held = [share <= 1 for share in used]
        rows.append(
            [f"{goal} {level}", f"{len(used)} of {len(draws)}", _share(held), f"{np.median(used):.0%}"]
        )
    print_table(["Goal", "Promised", "Held", "Median share of the allowed errors"], rows)


def _checks(printed: Any, truth: Any) -> Iterator[tuple[str, bool]]:
    """The name of each figure that has an interval, and whether that holds the true figure."""
    pairs = [("leading", printed.leading.interval, truth.leading.value)]
    pairs.append(("macro_f1", printed.macro_f1_interval, truth.macro_f1))
    if printed.without_small:
        true_f1 = {entry.label: entry.f1 for entry in truth.classes}
        large = [true_f1[entry.label] for entry in printed.classes if entry.texts and not entry.too_small]
        pairs.append(("macro_f1", printed.without_small.interval, np.mean(large)))
    for own, true in zip(printed.classes, truth.classes, strict=False):
        if own.texts and true.texts:
            names = ["recall", "f1", "precision"] if true.precision else ["recall", "f1"]
            pairs += [(name, getattr(own, f"{name}_interval"), getattr(true, name)) for name in names]
    for name, interval, value in pairs:
        if interval:
            yield name, interval[0] <= value <= interval[1]


def _errors_used(draw: SmallDraw, goal: str, level: float) -> float | None:
    """The error rate on new texts as a share of the promised one. None if nothing was promised."""
    label = max(draw.classes, key=[tag for tags in draw.labelled.tags for tag in tags].count)
    try:
        model = draw.train(False, **{goal: level if goal == "max_error" else {label: level}}).model
    except termsift.TermsiftError:
        return None
    if not model.training.promises[0].is_supported:
        return None
    evaluation = draw.evaluate(model)
    if goal == "max_error":
        return evaluation.abstention.error.value / level
    entry = next(entry for entry in evaluation.scores.classes if entry.label == label)
    return (1 - getattr(entry, goal)) / (1 - level)


def _share(held: list[bool]) -> str:
    return f"{np.mean(held):.0%} of {len(held):,}" if held else "none"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(__doc__, intervals, promises)
