"""Labelling in a store, by a simulated person who knows the true labels: its gains and its speed."""

import csv
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import termsift
from benchmarks.common import Split, macro_f1, print_table, read, read_task, run_parts
from termsift.web.session import Session

# With the number of labels: five for each class of banking77.
FEW_LABELS = {"topics/banking77": 385, "topics/thucnews": 200, "topics/weibo_emotion": 200, "skew/fruit": 200}
SEEDS = 0, 1, 2
N_POOL, RARE_SHARE = 10_000, 0.02
FIRST_TEXT = """
import sys, termsift
from termsift.web.session import Session
from termsift.api.labels import store_with
session = Session(store_with(sys.argv[1:2], termsift.read, None, {"good": "", "bad": ""}, False))
assert session.next()
print(flush=True)
if sys.argv[2:]:
    for _ in range(10):
        session.wait()
        for item in session.next(10):
            session.label(item.id, "good" if "好" in item.text else "bad")
    assert session.progress().score
"""


@contextmanager
def store_of(rows: Split) -> Iterator[termsift.Labels]:
    with tempfile.TemporaryDirectory() as folder:
        labels = termsift.Labels(Path(folder, "texts.labels"), classes=sorted(set(rows.labels)))
        labels.add(rows.texts)
        yield labels


def label_by_store(labels: termsift.Labels, rows: Split, n: int) -> None:
    truth = dict(zip(rows.texts, rows.labels, strict=True))
    for done in range(0, n, 10):
        for text in labels.next(min(10, n - done)):
            labels.set(text, truth[text])


def compared(rows: Split, test: Split, n: int) -> list[float]:
    """Macro-F1 from `n` random labels and from as many by the store."""
    random = termsift.train(rows.texts[:n], rows.labels[:n], X_unlabelled=rows.texts[n:], n_jobs=1)
    with store_of(rows) as labels:
        label_by_store(labels, rows, n)
        chosen = termsift.train(labels, n_jobs=1)
    scores = [macro_f1(test, one.model.predict(test.texts)) for one in (random, chosen)]
    return [*scores, scores[1] - scores[0]]


def print_scores(scores: dict[str, list[list[float]]]) -> None:
    """The means over the seeds."""
    rows = {task: np.mean(runs, axis=0) for task, runs in scores.items()}
    rows |= {"mean": np.mean(list(rows.values()), axis=0)} if len(rows) > 1 else {}
    head = ["Task", "Random labels", "By the store", "Gain"]
    print_table(head, [[task, *map(float, row)] for task, row in rows.items()])


def few_labels(corpora: Path) -> None:
    scores = {}
    for task, n in FEW_LABELS.items():
        train, test = read_task(corpora, task)
        scores[task] = [compared(train.shuffled(seed, n + N_POOL), test, n) for seed in SEEDS]
    print_scores(scores)


def with_rare_class(corpora: Path, task: str, seed: int) -> tuple[Split, Split]:
    """Training rows in which one text in fifty is of the smaller class, and test rows weighted likewise."""
    train, test = read_task(corpora, task)
    train, rare = train.shuffled(seed), min(set(train.labels), key=train.labels.count)
    is_rare, odds = np.array(train.labels) == rare, RARE_SHARE / (1 - RARE_SHARE)
    train = train.take(np.flatnonzero(~is_rare | (is_rare.cumsum() <= odds * (~is_rare).sum())))
    weight = odds * (len(test.labels) - test.labels.count(rare)) / test.labels.count(rare)
    weights = [weight if label == rare else 1.0 for label in test.labels]
    return train.shuffled(seed, N_POOL), test._replace(weights=weights)


def rare_class(corpora: Path) -> None:
    tasks = "skew/hotel", "skew/shampoo"
    print_scores(
        {task: [compared(*with_rare_class(corpora, task, seed), 200) for seed in SEEDS] for task in tasks}
    )


def waiting(corpora: Path) -> None:
    """With 10,000 texts and 200 labels: a refit beside training, and the wait after a key while both run."""
    rows = read(corpora, "topics/thucnews/train").shuffled(0, N_POOL)
    truth = dict(zip(rows.texts, rows.labels, strict=True))
    with store_of(rows) as labels:
        label_by_store(labels, rows, 200)
        termsift.train(labels)
        training, refits = timed(termsift.train, labels), []
        for _ in range(5):
            for text in labels.next(10):
                labels.set(text, truth[text])
            refits.append(timed(labels.next))

        def press_key() -> None:
            session.label(shown[-1].id, truth[shown[-1].text])
            session.state()
            shown.extend(session.next())

        with Session(labels) as session, ThreadPoolExecutor(1) as pool:
            shown, keys, job = session.next(), [], pool.submit(session.progress)
            while len(keys) < 100 or not job.done():
                keys.append(1000 * timed(press_key))
                time.sleep(0.1)
    print_table(
        ["Refit, ms", "Training with the pool, ms", "A key, median ms", "99th percentile", "Worst"],
        [[1000 * max(refits), 1000 * training, *np.percentile(keys, [50, 99, 100])]],
    )


def timed(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def write_reviews(corpora: Path, path: Path, n_rows: int) -> None:
    """So many different texts, each of two real reviews' halves."""
    texts, chance = read(corpora, "reviews_zh/all").texts, np.random.default_rng(0)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "text"])
        for number, (one, other) in enumerate(chance.integers(len(texts), size=(n_rows, 2))):
            writer.writerow(
                [number, texts[one][: len(texts[one]) // 2] + texts[other][len(texts[other]) // 2 :]]
            )


def first_text(*arguments: str | Path) -> tuple[float, float]:
    """In a new process, the seconds until there is a text to label, and the peak memory in GiB."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", FIRST_TEXT, *arguments], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        seconds = time.perf_counter() - start
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return seconds, usage.ru_maxrss / 2**20


def starting(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_reviews(corpora, path := Path(folder, "texts.csv"), 100_000)
        command = [sys.executable, "-m", "termsift", "suggest", path, "-o", Path(folder, "sheet.csv")]
        suggesting = min(
            timed(partial(subprocess.run, command, check=True, capture_output=True)) for _ in range(2)
        )
        print_table(["First text of 100,000 rows, s", "suggest, s"], [[first_text(path)[0], suggesting]])


def million(corpora: Path) -> None:
    """The memory is for storing the texts, labelling a hundred, and training for the score."""
    with tempfile.TemporaryDirectory() as folder:
        write_reviews(corpora, path := Path(folder, "texts.csv"), 1_000_000)
        seconds, memory = first_text(path, "and label")
        sizes = (one.stat().st_size / 2**20 for one in (path, path.with_suffix(".labels")))
        print_table(
            ["First text, s", "Peak GiB", "File, MiB", "Store, MiB"], [[seconds, f"{memory:.2f}", *sizes]]
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", termsift.TermsiftWarning)
    run_parts(__doc__, few_labels, rare_class, waiting, starting, million)
