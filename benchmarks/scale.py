"""Time and peak memory of whole commands on large inputs, and what a cluster sends. Linux only."""

import csv
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks import peers
from benchmarks.common import Split, best_times, macro_f1, print_table, read, run_parts
from termsift import TermClassifier
from termsift.data import sampling
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.text.terms.matching import Matcher
from termsift.training.features.corpus import read_corpus
from termsift.training.pipeline import fit_model
from termsift.training.settings import Settings

# The child reports its own peak: that of `wait4` would start from this process's.
_MEASURED = """
import atexit, re, sys
from termsift.cli.main import main
status = open("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1], file=sys.stderr))
main()
"""
# What a user of fastText runs: the arguments are a model, an input and an output.
_FASTTEXT_LOOP = """
import json, sys, fasttext
model = fasttext.load_model(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as lines, open(sys.argv[3], "w", encoding="utf-8") as out:
    for line in lines:
        page = json.loads(line)
        (label,), (confidence,) = model.predict(" ".join(page["text"].lower().split()))
        out.write(json.dumps(page | {"prediction": label, "confidence": float(confidence)}) + "\\n")
"""
# The least that a program can do with the same model. It adds no confidence, and checks and guards nothing.
_POLARS_SCRIPT = """
import sys, polars as pl, termsift
model = termsift.load(sys.argv[1]).replace(n_jobs=1)
frame = pl.read_csv(sys.argv[2])
frame.with_columns(prediction=pl.Series(model.predict(frame["text"]))).write_csv(sys.argv[3])
"""
_LOOPBACK_CLUSTER = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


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


def run_script(code: str, *arguments: object) -> None:
    environment = os.environ | {"POLARS_MAX_THREADS": "1"}
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, env=environment)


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


def english_reviews(corpora: Path) -> Split:
    domains = (read(corpora, f"transfer/en/{name}") for name in ("books", "dvd", "electronics", "kitchen"))
    return reduce(Split.joined, domains)


def write_pages(path: Path, reviews: Split, n_pages: int) -> Path:
    """JSON Lines in which each page is six reviews, joined."""
    chance = random.Random(path.name)
    with path.open("w", encoding="utf-8") as stream:
        for number in range(n_pages):
            page = {"id": f"page-{number}", "text": "\n".join(chance.choices(reviews.texts, k=6))}
            stream.write(json.dumps(page) + "\n")
    return path


def afresh(output: Path, job: Callable[[], object]) -> Callable[[], None]:
    """The job, followed by the removal of its output, so that every run starts alike."""

    def run() -> None:
        job()
        shutil.rmtree(output) if output.is_dir() else output.unlink()

    return run


def pages(corpora: Path) -> None:
    reviews = english_reviews(corpora)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, output = (Path(folder, name) for name in ("model.json", "model.bin", "out.jsonl"))
        TermClassifier().fit(reviews.texts, reviews.labels).save(ours)
        peers.FastText(reviews, word_ngrams=2).model.save_model(str(theirs))
        data = write_pages(Path(folder, "pages.jsonl"), reviews, 100_000)
        jobs = [
            partial(run_script, _FASTTEXT_LOOP, theirs, data, output),
            *(partial(termsift, "predict", ours, data, "-o", output, "--threads", n) for n in (1, 2)),
        ]
        loop, one, two = best_times([afresh(output, job) for job in jobs], repeats=2)
        size = data.stat().st_size / 1e6
    print_table(
        ["100,000 pages, MB", "fastText, s", "`predict`, s", "Times fastText", "Two threads against one"],
        [[size, loop, one, loop / one, f"{one / two:.2f}"]],
    )


def short_reviews(corpora: Path) -> None:
    reviews = made_up_reviews(corpora)
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.json"), Path(folder, "out.csv")
        TermClassifier().fit(*zip(*islice(reviews, 20_000), strict=True)).save(model)
        data = write(Path(folder, "data.csv"), islice(reviews, 5_000_000))
        costs = []
        jobs = [
            partial(run_script, _POLARS_SCRIPT, model, data, output),
            lambda: costs.append(termsift("predict", model, data, "-o", output, "--threads", 1)),
        ]
        script, command = best_times([afresh(output, job) for job in jobs], repeats=2)
    print_table(
        ["Polars script, s", "`predict`, s", "Share of the script's speed", "Peak MiB"],
        [[script, command, f"{script / command:.2f}", max(cost.mebibytes for cost in costs)]],
    )


def shards(corpora: Path) -> None:
    """Sixteen files of pages, on workers that are running already."""
    from distributed import LocalCluster

    reviews = english_reviews(corpora)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, POLARS_MAX_THREADS="1"),
        LocalCluster(n_workers=1, **_LOOPBACK_CLUSTER) as single,
        LocalCluster(n_workers=2, **_LOOPBACK_CLUSTER) as double,
    ):
        model, inputs, output = Path(folder, "model.json"), Path(folder, "in"), Path(folder, "out")
        TermClassifier().fit(reviews.texts, reviews.labels).save(model)
        inputs.mkdir()
        for number in range(16):
            write_pages(inputs / f"part-{number}.jsonl", reviews, 15_000)
        command = partial(termsift, "predict", model, inputs, "-o", f"{output}/", "--scheduler")
        jobs = [afresh(output, partial(command, cluster.scheduler_address)) for cluster in (single, double)]
        one, two = best_times(jobs, repeats=2)
    print_table(["240,000 pages on one worker, s", "On two, s", "Ratio"], [[one, two, f"{one / two:.2f}"]])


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
            exact = np.array_equal(corpus.contingency_table(corpus.everything).present.toarray(), expected)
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
    with tempfile.TemporaryDirectory() as folder, LocalCluster(n_workers=2, **_LOOPBACK_CLUSTER) as cluster:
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
    run_parts(__doc__, memory, millions, pages, short_reviews, shards, sampled, first_run, network)
