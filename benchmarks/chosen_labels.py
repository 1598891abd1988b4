"""Labels as people choose them: what a pool adds, and whether the printed score and the shares are true."""

from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import termsift
from benchmarks.common import Split, macro_f1, print_table, read, read_task, run_parts
from termsift.core import progress

SKEWED = "sms_spam", "skew/fruit", "skew/hotel"
MANY_CLASSES = "topics/thucnews", "topics/weibo_emotion"
SEEDS = 0, 1, 2
N_POOL, N_SPAM_TEST = 3000, 1774

Way = Callable[[Split], list[int]]


class Outcome(NamedTuple):
    alone: float
    taught: float
    printed: float
    holds_share: bool  # whether `monitor`'s interval for the rarest class holds its share of the test texts
    width: float


def of_each(n: int) -> Way:
    def pick(texts: Split) -> list[int]:
        labels = np.array(texts.labels)
        return [at for label in np.unique(labels) for at in np.flatnonzero(labels == label)[:n].tolist()]

    return pick


def suggested(texts: Split) -> list[int]:
    return list(termsift.suggest(None, texts.texts[:N_POOL], 200))


def mistakes(texts: Split) -> list[int]:
    """Ten of each class, and then the first 80 texts that their model gets wrong."""
    start = of_each(10)(texts)
    predicted = termsift.train(*texts.take(start)[:2], assess=False).model.predict(texts.texts)
    return sorted({*start, *np.flatnonzero(predicted != np.array(texts.labels))[:80].tolist()})


def doubts(texts: Split) -> list[int]:
    """Ten of each class, and then the 80 texts of which their model is least sure."""
    start = of_each(10)(texts)
    chances = termsift.train(*texts.take(start)[:2], assess=False).model.predict_proba(texts.texts[:N_POOL])
    return sorted({*start, *np.argsort(chances.max(axis=1), kind="stable")[:80].tolist()})


@cache
def splits(corpora: Path, task: str) -> tuple[Split, Split]:
    if task != "sms_spam":
        return read_task(corpora, task)
    messages = read(corpora, "sms_spam/all")
    order = np.random.default_rng(0).permutation(len(messages.texts))
    return messages.take(order[N_SPAM_TEST:]), messages.take(order[:N_SPAM_TEST])


def outcome(corpora: Path, task: str, way: Way, seed: int) -> Outcome:
    (train, test), random = splits(corpora, task), np.random.default_rng(seed)
    train = train.take(random.permutation(len(train.texts)))
    texts, labels, _ = train.take(way(train))
    alone = termsift.train(texts, labels, n_jobs=1, assess=False)
    taught = termsift.train(texts, labels, X_unlabelled=train.texts[:N_POOL], n_jobs=1)
    assert taught.scores

    # The weights of a test set restore its mix, and so does thinning by them.
    later = test.take(np.flatnonzero(random.random(len(test.texts)) * max(test.weights) < test.weights))
    rarest = min(sorted(set(later.labels)), key=later.labels.count)
    low, high = termsift.monitor(taught.model, later.texts).intervals[rarest]
    return Outcome(
        *(macro_f1(test, one.model.predict(test.texts)) for one in (alone, taught)),
        100 * taught.scores.macro_f1,
        low <= later.labels.count(rarest) / len(later.labels) <= high,
        100 * (high - low),
    )


def tabulate(corpora: Path, tasks: tuple[str, ...], ways: dict[str, Way]) -> None:
    def row(name: str, outcomes: list[Outcome]) -> list[object]:
        alone, taught, printed, holds, width = np.array(outcomes).T
        means = alone, taught, taught - alone, printed - taught, abs(printed - taught), width
        *scores, too_high, error, width = (float(part.mean()) for part in means)
        held = f"{holds.sum():.0f} of {len(holds)}"
        return [name, *scores, float(min(taught - alone)), too_high, error, held, width]

    rows = []
    for name, way in ways.items():
        runs = {(task, seed): outcome(corpora, task, way, seed) for task, seed in product(tasks, SEEDS)}
        rows += [row(f"{name}, {task}", [runs[task, seed] for seed in SEEDS]) for task in tasks]
        rows.append(row(f"**{name}**", list(runs.values())))
    scores = "alone", "with the pool", "gain", "worst gain", "printed less true", "its mean size"
    print_table(["labels", *scores, "`monitor` holds the share", "its width"], rows)


def skewed(corpora: Path) -> None:
    tabulate(corpora, SKEWED, {"25 of each": of_each(25), "200 suggested": suggested})


def many_classes(corpora: Path) -> None:
    tabulate(corpora, MANY_CLASSES, {"25 of each": of_each(25), "200 suggested": suggested})


def other_ways(corpora: Path) -> None:
    tabulate(corpora, SKEWED, {"9 of each": of_each(9), "mistakes": mistakes, "doubts": doubts})


if __name__ == "__main__":
    with progress.silenced():
        run_parts(__doc__, skewed, many_classes, other_ways)
