"""The errors of `monitor`'s shares, whether it finds a planted change, and how often it finds a false one."""

import time
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

import termsift
from benchmarks.common import SKEW, TOPICS, Split, print_table, read, run_parts
from termsift import monitor
from termsift.core import progress

NEGATIVE_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
MIXED_TEXTS = 1000
# The subjects whose complaints are tripled, one to a trial in turn.
PLANTED = {
    "skew/hotel": ("空调", "隔音", "早餐", "前台", "卫生间"),
    "skew/shampoo": ("客服", "假货", "头皮屑", "包装", "味道"),
    "skew/tablet": ("客服", "屏幕", "电池", "降价", "系统"),
}
TRIALS = 10
FIRST_DAY, N_DAYS, LAST_MONTH = date(2026, 1, 1), 181, date(2026, 6, 1)


class Reviews(NamedTuple):
    texts: list[str]
    products: list[str]
    days: list[date]


def trained(corpora: Path, task: str) -> termsift.Model:
    texts, labels, _ = read(corpora, f"{task}/train")
    return termsift.TermClassifier(assess=True).fit(texts, labels).model_


def scattered(texts: list[str], n_products: int, random: np.random.Generator) -> Reviews:
    """Each text gets a product and a day of six months, at random."""
    return Reviews(
        list(texts),
        [f"product {number}" for number in random.integers(1, n_products + 1, len(texts))],
        [FIRST_DAY + timedelta(int(day)) for day in random.integers(N_DAYS, size=len(texts))],
    )


def planted(test: Split, subject: str, n_products: int, random: np.random.Generator) -> Reviews:
    """Reviews in which product 1's complaints that name the subject triple in the last month.

    The extra ones are real complaints that are moved there, so no text is repeated.
    """
    reviews = scattered(test.texts, n_products, random)
    about = [at for at, text in enumerate(test.texts) if test.labels[at] == "negative" and subject in text]
    usual = len(about) / (6 * n_products + 2)
    cells = [(product, month) for product in range(1, n_products + 1) for month in range(1, 7)] + [(1, 6)] * 2
    # Each product and month gets its part of these complaints in turn, and the planted one three parts.
    for turn, at in enumerate(random.permutation(about).tolist()):
        product, month = cells[int(turn / usual)]
        reviews.products[at], reviews.days[at] = (
            f"product {product}",
            date(2026, month, random.integers(1, 29)),
        )
    return reviews


def shares(corpora: Path) -> None:
    rows = []
    for task in SKEW:
        model, test, random = trained(corpora, task), read(corpora, f"{task}/test"), np.random.default_rng(0)
        texts, is_negative = np.array(test.texts, object), np.array(test.labels) == "negative"
        size, errors = min(MIXED_TEXTS, int((~is_negative).sum())), []
        for share in NEGATIVE_SHARES:
            n = round(share * size)
            mixed = [
                *random.permutation(texts[is_negative])[:n],
                *random.permutation(texts[~is_negative])[: size - n],
            ]
            found = monitor(model, mixed)
            low, high = found.intervals["negative"]
            misses = abs(found.raw_shares["negative"] - n / size), abs(found.shares["negative"] - n / size)
            errors.append([*misses, low <= n / size <= high])
        rows.append([task, *(100 * np.mean(errors, axis=0)).tolist()])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    print_table(
        ["task", "raw error, points", "corrected error, points", "truth inside the interval, %"], rows
    )


def many_classes(corpora: Path) -> None:
    """Half of the classes keep a fifth of their test texts. The error is half the sum of all the classes'."""
    rows = []
    for task in (task for task in TOPICS if "newsgroups" not in task):
        model, test, random = trained(corpora, task), read(corpora, f"{task}/test"), np.random.default_rng(0)
        thinned = random.permutation(model.classes_)[: len(model.classes_) // 2]
        kept = np.flatnonzero(~np.isin(test.labels, thinned) | (random.random(len(test.labels)) < 0.2))
        found, labels = monitor(model, [test.texts[at] for at in kept]), np.array(test.labels)[kept]
        errors = (
            50 * sum(abs(share - (labels == label).mean()) for label, share in estimate.items())
            for estimate in (found.raw_shares, found.shares)
        )
        rows.append([task, *errors])
    print_table(["task", "raw error, points", "corrected error, points"], rows)


def planted_changes(corpora: Path) -> None:
    rows = []
    for task, subjects in PLANTED.items():
        model, test, n_first = trained(corpora, task), read(corpora, f"{task}/test"), 0
        for seed in range(TRIALS):
            subject = subjects[seed % len(subjects)]
            findings = monitor(model, *planted(test, subject, 3, np.random.default_rng(seed))).findings
            first = [(one.kind, one.label, one.group, one.subject, one.since) for one in findings[:1]]
            n_first += first == [("rise", "negative", "product 1", subject, "2026-06")]
        rows.append([task, f"{len(test.texts):,}", n_first])
    print_table(["task", "texts", f"planted change is the first finding, of {TRIALS}"], rows)


def shuffled(corpora: Path) -> None:
    model, texts, rows = trained(corpora, "skew/hotel"), read(corpora, "skew/hotel/test").texts, []
    for n_products in (3, 30, 1000):
        trials = (scattered(texts, n_products, np.random.default_rng(seed)) for seed in range(TRIALS))
        rows.append([f"{n_products:,}", sum(bool(monitor(model, *reviews).findings) for reviews in trials)])
    print_table(["products", f"trials with any finding, of {TRIALS}"], rows)


def scaling(corpora: Path) -> None:
    """Each copy of a review gets a number, so that all the texts differ."""
    model, (texts, labels, _) = trained(corpora, "skew/hotel"), read(corpora, "reviews_zh/all")
    seconds: dict[str, list[float]] = {"monitor": [], "terms": []}
    for n in (2_000, 30_000, 300_000):
        X, y = (
            [f"{texts[at % len(texts)]} {at}" for at in range(n)],
            [labels[at % len(texts)] for at in range(n)],
        )
        reviews = scattered(X, 20, np.random.default_rng(0))
        for name, job, arguments in (
            ("monitor", monitor, (model, *reviews)),
            ("terms", termsift.terms, (X, y)),
        ):
            start = time.process_time()
            job(*arguments)
            seconds[name].append(time.process_time() - start)
    rows = [[name, small, large, large / small] for name, (_, small, large) in seconds.items()]
    print_table(["function", "30,000 rows, CPU s", "300,000 rows, CPU s", "ratio"], rows)


if __name__ == "__main__":
    with progress.silenced():
        run_parts(__doc__, shares, many_classes, planted_changes, shuffled, scaling)
