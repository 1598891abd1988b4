"""The defaults on every corpus, under each way that labels come, against two baselines.

The baselines are termsift on the labels alone, and a plain scikit-learn SVM on the same labels. Choose
settings with --held-out, which scores on a quarter of the training rows and never reads a test set.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

import termsift
from benchmarks import peers
from benchmarks.common import SKEW, TAGS, TOPICS, WIDE, Split, macro_f1, print_table, read, tag_macro_f1

GROUPS = {"skew": SKEW, "topics": TOPICS, "wide": WIDE, "tags": TAGS}
WAYS = "all", "random", "balanced", "store"
# A draw has this many labels, or so many for each class if that is more.
N_LABELS, LABELS_PER_CLASS = 100, 5
# The labelled and the unlabelled texts of a draw together.
N_TEXTS = 5000
CACHE = Path(gettempdir(), "termsift-benchmarks")


class Outcome(NamedTuple):
    """The macro-F1 of one draw."""

    task: str
    way: str
    svm: float
    alone: float
    with_unlabelled: float | None


@dataclass(frozen=True)
class Draw:
    """One choice of the training rows to label. The SVM's score and a store's choices are kept in `cache`."""

    corpora: Path
    task: str
    way: str
    seed: int
    is_held_out: bool = False
    cache: Path = CACHE

    @property
    def has_tags(self) -> bool:
        return self.task.startswith("tags/")

    @cached_property
    def splits(self) -> tuple[Split, Split]:
        """The training rows in the order of the seed, and the rows to score on."""
        train = read(self.corpora, f"{self.task}/train").shuffled(self.seed)
        if not self.is_held_out:
            return train, read(self.corpora, f"{self.task}/test")
        rows = np.arange(len(train.texts))
        return train.take(rows[rows % 4 > 0]), train.take(rows[rows % 4 == 0])

    @cached_property
    def candidates(self) -> Split:
        """The rows that may be labelled. The others among them are the unlabelled texts."""
        train = self.splits[0]
        return train if self.way == "all" else train.take(range(min(N_TEXTS, len(train.texts))))

    @cached_property
    def classes(self) -> list[str]:
        return sorted({label for labels in self.candidates.tags for label in labels})

    @property
    def n_labels(self) -> int:
        return max(N_LABELS, LABELS_PER_CLASS * len(self.classes))

    @property
    def is_possible(self) -> bool:
        """Whether the corpus has at least as many texts to leave unlabelled as to label."""
        return self.way == "all" or len(self.candidates.texts) >= 2 * self.n_labels

    @cached_property
    def labelled(self) -> Split:
        rows = self.candidates
        if self.way == "random":
            return rows.take(range(self.n_labels))
        if self.way == "balanced":
            tags, per_class = rows.tags, self.n_labels // len(self.classes)
            members = ([at for at, own in enumerate(tags) if label in own] for label in self.classes)
            return rows.take(sorted({at for own in members for at in own[:per_class]}))
        if self.way == "store":
            chosen = set(self.store.to_polars().drop_nulls("labelled_by")["text"])
            return rows.take(at for at, text in enumerate(rows.texts) if text in chosen)
        return rows

    @cached_property
    def store(self) -> termsift.Labels:
        """A store whose questions have been answered with the true labels."""
        rows, path = self.candidates, self._cached("labels")
        if not path.exists():
            unfinished = path.with_suffix(".unfinished")
            unfinished.unlink(missing_ok=True)
            store = termsift.Labels(unfinished, self.classes, tags=self.has_tags)
            store.add(rows.texts)
            label_by_store(store, dict(zip(rows.texts, self.labels_of(rows), strict=True)), self.n_labels)
            unfinished.rename(path)
        return termsift.Labels(path)

    def labels_of(self, rows: Split) -> list[Any]:
        return rows.tags if self.has_tags else rows.labels

    def train(self, with_unlabelled: bool, **settings: Any) -> Any:
        """What `termsift.train` returns."""
        settings = {"n_jobs": 1, "assess": False, "random_state": self.seed} | settings
        if with_unlabelled and self.way == "store":
            return termsift.train(self.store, **settings)
        rows, unlabelled = self.labelled, self.candidates.texts if with_unlabelled else None
        labels = self.labels_of(rows)
        return termsift.train(rows.texts, labels, X_unlabelled=unlabelled, tags=self.has_tags, **settings)

    def score(self, model: termsift.Model) -> float:
        test = self.splits[1]
        return (tag_macro_f1 if self.has_tags else macro_f1)(test, model.predict(test.texts))

    def svm_score(self) -> float:
        path = self._cached("svm")
        if not path.exists():
            path.write_text(str(self._score_svm()))
        return float(path.read_text())

    def outcome(self) -> Outcome:
        alone = self.score(self.train(with_unlabelled=False).model)
        with_unlabelled = None if self.way == "all" else self.score(self.train(with_unlabelled=True).model)
        return Outcome(self.task, self.way, self.svm_score(), alone, with_unlabelled)

    def _score_svm(self) -> float:
        rows, test = self.labelled, self.splits[1]
        if not self.has_tags:
            return macro_f1(test, peers.character_svm().fit(rows.texts, rows.labels).predict(test.texts))
        binarizer = MultiLabelBinarizer()
        svm = peers.character_svm(tags=True).fit(rows.texts, binarizer.fit_transform(rows.tags))
        return tag_macro_f1(test, binarizer.inverse_transform(svm.predict(test.texts)))

    def _cached(self, suffix: str) -> Path:
        self.cache.mkdir(parents=True, exist_ok=True)
        scored_on = "held-out" if self.is_held_out else "test"
        seed = (
            0 if self.way == "all" and not self.is_held_out else self.seed
        )  # Those rows are always the same.
        return self.cache / f"{self.task.replace('/', '-')}-{self.way}-{seed}-{scored_on}.{suffix}"


def label_by_store(store: termsift.Labels, truth: dict[str, Any], n_labels: int) -> None:
    """Answer so many of the store's questions, ten at a time."""
    for n_done in range(0, n_labels, 10):
        for text in store.next(min(10, n_labels - n_done)):
            store.set(text, truth[text])


def draws(corpora: Path, tasks: list[str], ways: list[str], n_seeds: int, **options: Any) -> Iterator[Draw]:
    """Every draw that is possible."""
    for way, task, seed in product(ways, tasks, range(n_seeds)):
        draw = Draw(corpora, task, way, seed, **options)
        if draw.is_possible:
            yield draw


def by_task(outcomes: list[Outcome]) -> list[Outcome]:
    """The mean over the seeds, for each way and task."""
    means = []
    for way, task in dict.fromkeys((outcome.way, outcome.task) for outcome in outcomes):
        runs = [outcome for outcome in outcomes if (outcome.way, outcome.task) == (way, task)]
        svm, alone, with_unlabelled = np.array([run[2:] for run in runs], float).mean(axis=0).tolist()
        means.append(Outcome(task, way, svm, alone, None if way == "all" else with_unlabelled))
    return means


def print_summary(tasks: list[Outcome]) -> None:
    """For each way and group of corpora, the mean and the worst task against each baseline."""

    def mean_and_worst(leads: list[float]) -> str:
        return f"{np.mean(leads):+.1f}; {min(leads):+.1f}" if leads else ""

    rows = []
    for way, (group, members) in product(WAYS, GROUPS.items()):
        if own := [task for task in tasks if task.way == way and task.task in members]:
            leads = [task.alone - task.svm for task in own]
            gains = [task.with_unlabelled - task.alone for task in own if task.with_unlabelled is not None]
            alone = float(np.mean([task.alone for task in own]))
            rows.append([way, group, alone, mean_and_worst(leads), mean_and_worst(gains)])
    head = "Labels alone", "Lead over the SVM: mean; worst", "Gain from unlabelled texts: mean; worst"
    print_table(["Labels", "Corpora", *head], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--cache", type=Path, default=CACHE, help="empty it when a store's questions change")
    arguments = parser.parse_args()
    tasks = [task for group in arguments.groups for task in GROUPS[group]]
    options = {"is_held_out": arguments.held_out, "cache": arguments.cache}
    chosen = draws(arguments.corpora, tasks, arguments.ways, arguments.seeds, **options)
    means = by_task([draw.outcome() for draw in chosen])
    print_table(["Task", "Labels", "SVM", "Labels alone", "With unlabelled texts"], means)
    print_summary(means)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
