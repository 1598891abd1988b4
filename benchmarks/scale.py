"""Time and peak memory of whole commands on large inputs, and what a cluster sends. Linux only."""

import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.common import Split, macro_f1, print_table, read, run_parts
from termsift import TermClassifier
from termsift.data import sampling
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.learn.corpus import read_corpus
from termsift.learn.settings import Settings
from termsift.learn.supervised import fit_model
from termsift.text.matching import Matcher

# The child reports its own peak: that of `wait4` would start from this process's.
_MEASURED = """
import atexit, re, sys
from termsift.cli.main import main
status = open("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1], file=sys.stderr))
main()
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: int
    output: str


def termsift(*arguments: object) -> Cost:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(time.perf_counter() - start, int(done.stderr.split()[-1]) >> 10, done.stdout)


def write(path: Path, rows: Iterable[tuple[str, object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["text", "label"])
        writer.writerows(rows)
    return path


def made_up_reviews(corpora: Path) -> Iterator[tuple[str, str]]:
    """Clauses of reviews that share a label, and a rare token, so that the vocabulary never stops growing."""
    reviews, chance = read(corpora, "reviews_zh/all"), random.Random(0)
    clauses: dict[str, list[str]] = {}
    for text, label in zip(reviews.texts, reviews.labels, strict=True):
        clauses.setdefault(label, []).extend(re.findall(r"[^，。！？,.!?]+[，。！？,.!?]*", text))
    while True:
        label = chance.choice(reviews.labels)
        yield (
            "".join(chance.choices(clauses[label], k=chance.randint(2, 7))) + f" x{chance.getrandbits(26):x}",
            label,
        )


def millions(corpora: Path) -> None:
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.json"), Path(folder, "out.csv")
        for size in (500_000, 5_000_000):
            data = write(Path(folder, "data.csv"), islice(made_up_reviews(corpora), size))
            costs["train", size] = termsift("train", data, "-o", model)
            costs["predict", size] = termsift("predict", model, data, "-o", output)
    print_table(
        ["Command", "500,000 reviews", "5,000,000 reviews", "Time ratio"],
        (
            [
                f"`{command}`",
                *(f"{cost.seconds:.0f} s, {cost.mebibytes:,} MiB" for cost in (small, large)),
                large.seconds / small.seconds,
            ]
            for command in ("train", "predict")
            for small, large in [(costs[command, 500_000], costs[command, 5_000_000])]
        ),
    )


def memory(corpora: Path) -> None:
    codes = np.random.default_rng(0).integers(0x4E00, 0x9FA6, (50_000, 200), np.uint32)
    with tempfile.TemporaryDirectory() as folder:
        noise = ((str(row.data, "utf-32-le"), n % 500) for n, row in enumerate(codes))
        inputs = {
            "`reviews_zh`": corpora / "reviews_zh/all.csv.gz",
            "`topics/newsgroups`": corpora / "topics/newsgroups/train.csv.gz",
            "50,000 texts of 200 random Han characters in 500 classes": write(
                Path(folder, "noise.csv"), noise
            ),
        }
        costs = {
            name: termsift("train", path, "-o", Path(folder, "model.json")) for name, path in inputs.items()
        }
    print_table(
        ["`termsift train` with all defaults", "Seconds", "Peak MiB"],
        ([name, f"{cost.seconds:.0f}", f"{cost.mebibytes:,}"] for name, cost in costs.items()),
    )


def sampled(corpora: Path) -> None:
    """A fifth of `reviews_zh` is the test set. Lower caps make the rest too large to fit whole."""
    reviews = read(corpora, "reviews_zh/all")
    test = Split(*(column[::5] for column in reviews))
    texts, labels = ([value for at, value in enumerate(column) if at % 5] for column in reviews[:2])
    rows = [
        [
            "In memory",
            f"{len(texts):,}",
            "",
            f"{macro_f1(test, TermClassifier().fit(texts, labels).predict(test.texts)):.2f}",
        ]
    ]
    with tempfile.TemporaryDirectory() as folder:
        dataset = Table(
            Source((str(write(Path(folder, "data.csv"), zip(texts, labels, strict=True))),))
        ).dataset()
        for cap in (sampling.SAMPLE_BYTES, 10_000_000, 6_000_000):
            sampling.SAMPLE_BYTES, settings = cap, Settings()
            corpus = read_corpus(dataset, settings)
            holds = Matcher(corpus.vocabulary.found.terms()).count(texts)[0] > 0
            expected = [(np.array(labels) == label).astype(int) @ holds for label in corpus.classes]
            exact = np.array_equal(corpus.tally(corpus.everything).present.toarray(), expected)
            score = macro_f1(test, fit_model(corpus, settings).model.predict(test.texts))
            rows.append(
                [
                    f"In batches, cap {cap // 10**6} MB",
                    f"{len(corpus.y):,}",
                    "exact" if exact else "WRONG",
                    f"{score:.2f}",
                ]
            )
    print_table(["`reviews_zh`", "Rows fitted", "Tallies", "Macro-F1"], rows)


def first_run(corpora: Path) -> None:
    """`train` with an empty kernel cache, as after installing, and then with a full one."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        command = "train", corpora / "skew/hotel/train.csv.gz", "-o", Path(folder, "model.json")
        first, second = termsift(*command).seconds, termsift(*command).seconds
    print_table(["First `train`, s", "Second, s", "Ratio"], [[first, second, first / second]])


def network(corpora: Path) -> None:
    """Bytes on the loopback device, which carries all traffic between client, scheduler and workers."""
    from distributed import LocalCluster

    def sent() -> int:
        return int(re.search(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[1])

    reviews, rows = made_up_reviews(corpora), []
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder, LocalCluster(**options) as cluster:
        parts, model = Path(folder, "parts"), Path(folder, "model.json")
        parts.mkdir()
        for million in (1, 2):
            for part in range(4):
                write(parts / f"part-{million}{part}.csv", islice(reviews, 250_000))
            row = [f"{million},000,000", sum(path.stat().st_size for path in parts.iterdir()) / 1e6]
            for command in (
                ["train", parts, "-o", model, "--json"],
                ["terms", parts],
                ["predict", model, parts, "-o", Path(folder, "out.csv")],
            ):
                before = sent()
                cost = termsift(*command, "--scheduler", cluster.scheduler_address)
                row.append((sent() - before) / 1e6)
                if command[0] == "train" and json.loads(cost.output)["texts"] != million * 10**6:
                    sys.exit("The cluster lost or repeated rows.")
            rows.append(row)
    print_table(["Texts", "Files, MB", "`train`, MB", "`terms`, MB", "`predict`, MB"], rows)


if __name__ == "__main__":
    run_parts(__doc__, memory, millions, sampled, first_run, network)
