"""Reading the corpora, scoring, timing and printing."""

import argparse
import csv
import gzip
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

SKEW = [f"skew/{name}" for name in ("clothes", "fruit", "hotel", "mengniu", "shampoo", "tablet")]
TOPICS = [
    f"topics/{name}"
    for name in ("banking77", "iflytek", "newsgroups", "reuters52", "thucnews", "weibo_emotion")
]
WIDE = [
    f"wide/{name}" for name in ("climate", "irony", "mattress", "questions", "shopping", "tnews", "ubuntu")
]
TAGS = [f"tags/{name}" for name in ("banking", "emotions", "events")]

# Node can deadlock at exit if it is still compiling in the background (nodejs/node#54918).
NODE_FLAGS = ["--input-type=module", "--no-concurrent-recompilation"]


class Split(NamedTuple):
    texts: list[str]
    labels: list[str]
    weights: list[float]

    def take(self, rows: Iterable[int]) -> "Split":
        rows = list(rows)
        return Split(*([column[row] for row in rows] for column in self))

    def shuffled(self, seed: int, n: int | None = None) -> "Split":
        """The rows in a random order, or the first `n` of that."""
        return self.take(np.random.default_rng(seed).permutation(len(self.texts))[:n])

    def joined(self, other: "Split") -> "Split":
        return Split(*(first + second for first, second in zip(self, other, strict=True)))

    @property
    def tags(self) -> list[list[str]]:
        """Each text's tags, which a corpus joins with bars."""
        return [label.split("|") if label else [] for label in self.labels]


def read(corpora: Path, name: str) -> Split:
    """A table such as "skew/hotel/train"."""
    csv.field_size_limit(2**30)
    with gzip.open(corpora / f"{name}.csv.gz", "rt", encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    return Split(
        [row["text"] for row in rows],
        [row["label"] for row in rows],
        [float(row.get("weight", 1)) for row in rows],
    )


def read_task(corpora: Path, task: str) -> tuple[Split, Split]:
    """The training and the test rows of a task such as "skew/hotel"."""
    return read(corpora, f"{task}/train"), read(corpora, f"{task}/test")


def macro_f1(test: Split, predicted: Any) -> float:
    """In points, over the classes of the test set, by scikit-learn."""
    classes = sorted(set(test.labels))
    return 100 * f1_score(test.labels, predicted, labels=classes, average="macro", sample_weight=test.weights)


def tag_macro_f1(test: Split, predicted: Iterable[Iterable[str]]) -> float:
    """In points, over the tags of the test set, by scikit-learn."""
    binarizer = MultiLabelBinarizer().fit(test.tags)
    known = set(binarizer.classes_)
    given = binarizer.transform([known.intersection(tags) for tags in predicted])
    return 100 * f1_score(binarizer.transform(test.tags), given, average="macro")


def best_times(jobs: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """Each job's best time in seconds. They take turns, so that a busy spell falls on all of them."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for at, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def print_table(head: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Floats get one decimal."""
    for row in (head, ["---"] * len(head), *rows):
        cells = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def run_parts(description: str | None, *parts: Callable[[Path], None]) -> None:
    """The command line of a benchmark: the corpora folder, then the parts to run if not all."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(by_name)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - by_name.keys():
        parser.error(f"unknown parts: {', '.join(unknown)}")
    for name in arguments.parts or by_name:
        by_name[name](arguments.corpora)
