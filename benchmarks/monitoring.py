"""Whether `monitor` finds a planted change, raises false alarms, sees strange texts, and holds the truth."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import cache
from itertools import chain, cycle, permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import termsift
from benchmarks.common import SKEW, Split, print_table, read, run_parts
from termsift import monitor
from termsift.core import progress

MIXED_TEXTS, PART_TEXTS = 1000, 200
NEGATIVE_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
OUT_OF_SCOPE_SHARES = (0.05, 0.18, 0.42)
FIELDS = ("skew/fruit", "skew/hotel", "skew/shampoo", "skew/tablet")
# The subjects whose complaints are tripled, one to a trial in turn.
PLANTED = {
    "skew/hotel": ("空调", "隔音", "早餐", "前台", "卫生间"),
    "skew/shampoo": ("客服", "假货", "头皮屑", "包装", "味道"),
    "skew/tablet": ("客服", "屏幕", "电池", "降价", "系统"),
}
TRIALS = 10
FIRST_DAY, N_DAYS = date(2026, 1, 1), 181


class Reviews(NamedTuple):
    texts: list[str]
    products: list[str]
    days: list[date]


@cache
def trained(corpora: Path, task: str) -> termsift.Model:
    """Many classes get 1,000 terms, to save time."""
    train, options = read(corpora, f"{task}/train"), {} if task in SKEW else {"n_terms": 1000}
    if task.startswith("tags"):
        return termsift.TagClassifier(assess=True, **options).fit(train.texts, train.tags).model_
    other = "oos" if task.startswith("scope") else None
    return termsift.TermClassifier(assess=True, other=other, **options).fit(train.texts, train.labels).model_


def scattered(texts: list[str], n_products: int, random: np.random.Generator) -> Reviews:
    """Each text gets a product and a day of six months, at random."""
    return Reviews(
        list(texts),
        [f"product {number}" for number in random.integers(1, n_products + 1, len(texts))],
        [FIRST_DAY + timedelta(int(day)) for day in random.integers(N_DAYS, size=len(texts))],
    )


def planted(
    test: Split, subject: str, n_products: int, random: np.random.Generator, when: int = 6
) -> Reviews:
    """Reviews in which product 1's complaints that name the subject triple in the month `when`.

    The extra ones are real complaints that are moved there, so no text is repeated.
    """
    reviews = scattered(test.texts, n_products, random)
    about = [at for at, text in enumerate(test.texts) if test.labels[at] == "negative" and subject in text]
    usual = len(about) / (6 * n_products + 2)
    cells = [(product, month) for product in range(1, n_products + 1) for month in range(1, 7)]
    cells += [(1, when)] * 2
    # Each product and month gets its part of these complaints in turn, and the planted one three parts.
    for turn, at in enumerate(random.permutation(about).tolist()):
        product, month = cells[int(turn / usual)]
        reviews.products[at], reviews.days[at] = (
            f"product {product}",
            date(2026, month, random.integers(1, 29)),
        )
    return reviews


def planted_changes(corpora: Path) -> None:
    """The trials take the six months in turn."""
    rows, months = [], cycle(range(1, 7))
    for task, subjects in PLANTED.items():
        model, test, n_first = trained(corpora, task), read(corpora, f"{task}/test"), 0
        for seed, subject, month in zip(range(TRIALS), cycle(subjects), months, strict=False):
            findings = monitor(model, *planted(test, subject, 3, np.random.default_rng(seed), month)).findings
            first = [
                (one.kind, one.label, one.group, one.subject, one.since, one.until) for one in findings[:1]
            ]
            name = f"2026-0{month}"
            n_first += first == [
                ("rise", "negative", "product 1", subject, name, name if month < 6 else None)
            ]
        rows.append([task, f"{len(test.texts):,}", n_first])
    print_table(["task", "texts", f"planted change is the first finding, of {TRIALS}"], rows)


def repeated_rows(corpora: Path) -> None:
    """Dates and products are dealt at random to 3,000 texts, and then each row is there three times."""
    rows = []
    for task, n_products in zip(PLANTED, (3, 10, 100), strict=True):
        model, texts, n_false = trained(corpora, task), read(corpora, f"{task}/test").texts, 0
        for random in map(np.random.default_rng, range(2 * TRIALS)):
            reviews = scattered(random.permutation(np.array(texts, object))[:3000], n_products, random)
            n_false += bool(monitor(model, *(3 * column for column in reviews)).findings)
        rows.append([task, n_products, n_false])
    print_table(["task", "products", f"trials with any finding, of {2 * TRIALS}"], rows)


def other_fields(corpora: Path) -> None:
    """The last of six months, or of six products, has 200 reviews. They are mixed 10 to 1, as in training."""
    random, names = (
        np.random.default_rng(0),
        np.repeat([f"2026-0{month}" for month in range(1, 7)], PART_TEXTS),
    )
    tests = {task: read(corpora, f"{task}/test") for task in SKEW}

    def draw(task: str, n: int) -> list[str]:
        texts, weights = np.array(tests[task].texts, object), np.array(tests[task].weights)
        return random.choice(texts, n, replace=False, p=weights / weights.sum()).tolist()

    def flagged(model: termsift.Model, texts: list[str]) -> Iterator[list[str | None]]:
        for columns in ({"date": names}, {"by": names}):
            yield [place.period or place.group for place in monitor(model, texts, **columns).fit.misfits]

    def trials(pairs: Iterable[tuple[str, str]]) -> list[list[str | None]]:
        files = ((own, draw(own, 5 * PART_TEXTS) + draw(last, PART_TEXTS)) for own, last in pairs)
        return [places for own, texts in files for places in flagged(trained(corpora, own), texts)]

    strange, plain = trials(permutations(FIELDS, 2)), trials((task, task) for task in 3 * FIELDS)
    trains = [read(corpora, f"{task}/train").take(range(600)) for task in SKEW]
    texts, labels, _ = (list(chain(*column)) for column in zip(*trains, strict=True))
    model = termsift.TermClassifier(assess=True).fit(texts, labels).model_
    files = ([text for task in SKEW for text in draw(task, PART_TEXTS)] for _ in range(5))
    known = [monitor(model, texts, names).fit for texts in files]
    rows = [
        [
            "a last month or a product from another field, and nothing else",
            strange.count([names[-1]]),
            len(strange),
        ],
        ["anything, where all are from the model's field", sum(map(bool, plain)), len(plain)],
        ["a product, where the model has learnt all six fields", sum(len(fit.misfits) for fit in known), 30],
    ]
    print_table(["flagged as not fitting", "times", "of"], rows)


def mixed(test: Split, task: str, random: np.random.Generator) -> Iterator[Any]:
    """The rows of some sets of texts whose mix is not training's."""
    rare, shares = ("negative", NEGATIVE_SHARES) if task in SKEW else ("oos", OUT_OF_SCOPE_SHARES)
    if (is_rare := np.array(test.labels) == rare).any():
        size = min(MIXED_TEXTS, (~is_rare).sum())
        for n in (round(share * size) for share in shares):
            parts = (np.flatnonzero(is_rare), n), (np.flatnonzero(~is_rare), size - n)
            yield np.concatenate([random.permutation(rows)[:count] for rows, count in parts])
        return
    # Texts with half of the labels, or of the sets of tags, are kept one time in five.
    for _ in range(3):
        labels = random.permutation(np.unique(test.labels))
        yield np.flatnonzero(~np.isin(test.labels, labels[::2]) | (random.random(len(is_rare)) < 0.2))


def coverage(corpora: Path) -> None:
    """The error is half the sum of all the labels' errors. The truth is each set's own share."""
    rows = []
    for task in (
        *SKEW,
        "topics/banking77",
        "topics/thucnews",
        "tags/banking",
        "tags/events",
        "scope/clinc150",
    ):
        model, test, figures = trained(corpora, task), read(corpora, f"{task}/test"), []
        for some in map(test.take, mixed(test, task, np.random.default_rng(0))):
            found, truth = monitor(model, some.texts), Counter(chain(*some.tags))
            true = np.array([truth[label] for label in found.shares]) / found.texts
            low, high = np.array(list(found.intervals.values())).T
            errors = (
                abs(list(shares.values()) - true).sum() / 2 for shares in (found.raw_shares, found.shares)
            )
            figures.append([*errors, np.mean((low <= true) & (true <= high)), np.mean(high - low)])
        rows.append([task, *(100 * np.mean(figures, axis=0)).tolist()])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    print_table(
        ["task", "raw error, points", "corrected error, points", "truth inside, %", "width, points"], rows
    )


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
        run_parts(__doc__, planted_changes, repeated_rows, other_fields, coverage, scaling)
