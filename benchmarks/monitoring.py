"""Whether `monitor` finds a planted change, raises false alarms, sees drift, and gives true shares.

Models are kept in the cache of `benchmarks.defaults`. Empty it after a change to training.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import cache, partial, reduce
from itertools import chain, cycle, permutations, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import termsift
from benchmarks.common import SKEW, TAGS, TOPICS, WIDE, Split, print_table, read, run_parts
from benchmarks.defaults import CACHE, Draw
from termsift import monitor
from termsift.core import progress
from termsift.linear.statistics import wilson

TASKS = [*SKEW, *TOPICS, *WIDE, *TAGS]
STORE_TASKS = [*SKEW, "topics/thucnews", "wide/irony", "wide/questions", "wide/tnews", "tags/banking"]
TRAINING_TEXTS, SHARE_TEXTS, MONTH_TEXTS = 6000, 1000, 200
MONTHS = np.repeat([f"2026-0{month}" for month in range(1, 5)], MONTH_TEXTS).tolist()
DOMAINS = ("skew/clothes", "skew/fruit", "skew/hotel", "skew/shampoo", "skew/tablet")
INTENTS = ("topics/banking77", "scope/clinc150")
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


def cached(name: str, train: Callable[[], Any]) -> termsift.Model:
    path = CACHE / f"monitor-{name.replace('/', '-')}.json"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        train().model.save(path)
    return termsift.load(path)


def fit(rows: Split, has_tags: bool = False) -> Any:
    """The size is fixed, to save time."""
    labels = rows.tags if has_tags else rows.labels
    return termsift.train(rows.texts, labels, tags=has_tags, n_terms=1000, n_jobs=1)


@cache
def trained(corpora: Path, task: str, n_labels: int = TRAINING_TEXTS, seed: int = 0) -> termsift.Model:
    def train() -> Any:
        return fit(read(corpora, f"{task}/train").shuffled(seed, n_labels), task in TAGS)

    return cached(f"{task}-{n_labels}-{seed}", train)


@cache
def held_out_rows(corpora: Path, task: str) -> Split:
    return read(corpora, f"{task}/test")


def draw(rows: Split, n: int, random: np.random.Generator, weights: Any = 1) -> Split:
    """Up to `n` different rows, in the corpus's own class distribution times `weights`."""
    probabilities = np.array(rows.weights) * weights
    n = min(n, np.count_nonzero(probabilities))
    return rows.take(
        random.choice(len(probabilities), n, replace=False, p=probabilities / probabilities.sum())
    )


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


def drift_trials(corpora: Path) -> Iterator[tuple[str, bool]]:
    """The kind of each trial, and whether it was flagged. The last of four months is the one that differs."""
    random = np.random.default_rng(0)

    def texts_of(task: str, n: int, is_wanted: Callable[[str], bool] = bool) -> list[str]:
        rows = held_out_rows(corpora, task)
        return draw(rows, n, random, np.array(list(map(is_wanted, rows.labels)))).texts

    def warnings(model: termsift.Model, usual: list[str], last: list[str]) -> list[str | None]:
        texts = usual + last
        return [place.period for place in monitor(model, texts, date=MONTHS[: len(texts)]).fit.misfits]

    n_usual, n_foreign = 3 * MONTH_TEXTS, round(0.7 * MONTH_TEXTS)
    english = "topics/banking77", "topics/reuters52", "wide/questions", "wide/irony"
    for own, other in chain(permutations(DOMAINS, 2), permutations(english, 2)):
        known = texts_of(own, n_usual + MONTH_TEXTS - n_foreign)
        found = warnings(trained(corpora, own), known, texts_of(other, n_foreign))
        yield f"70% from another domain, {'Chinese' if own in DOMAINS else 'English'}", bool(found)

    for task in INTENTS:
        for seed in range(2):
            rows = read(corpora, f"{task}/train")
            intents = np.random.default_rng(seed).permutation(sorted(set(rows.labels) - {"oos"}))
            old, new = set(intents[::2]), set(intents[1::2])
            taught = rows.take(np.flatnonzero(np.isin(rows.labels, list(old))))
            model = cached(f"{task}-half-{seed}", partial(fit, taught))
            for _ in range(5):
                known = texts_of(task, n_usual + MONTH_TEXTS // 2, old.__contains__)
                found = warnings(model, known, texts_of(task, MONTH_TEXTS // 2, new.__contains__))
                yield "half new intents", bool(found)

    for task in TASKS:
        for n_labels in (TRAINING_TEXTS, 200):
            known = texts_of(task, len(MONTHS), lambda _: True)
            yield "known texts", bool(warnings(trained(corpora, task, n_labels), known, []))
    for task in SKEW:
        for n_labels in (TRAINING_TEXTS, TRAINING_TEXTS, 200):
            complaints = texts_of(task, MONTH_TEXTS, "negative".__eq__)
            found = warnings(trained(corpora, task, n_labels), texts_of(task, n_usual), complaints)
            yield "a month of complaints", bool(found)

    products = [read(corpora, f"{task}/train").shuffled(0, 600) for task in SKEW]
    model = cached("six-products", partial(fit, reduce(Split.joined, products)))
    for _ in range(10):
        texts = [text for task in SKEW for text in texts_of(task, MONTH_TEXTS)]
        found = monitor(model, texts, np.repeat(SKEW, MONTH_TEXTS)).fit.misfits
        yield "six known products, by product", bool(found)


def drift(corpora: Path) -> None:
    outcomes = defaultdict(list)
    for kind, is_flagged in drift_trials(corpora):
        outcomes[kind].append(is_flagged)
    print_table(["texts", "flagged", "of"], [[kind, sum(own), len(own)] for kind, own in outcomes.items()])


class ShareErrors(NamedTuple):
    """In percent. An error is half the sum of all the labels' errors, against the texts' own shares."""

    raw_error: float
    error: float
    coverage: float
    width: float


def share_errors(found: Any, rows: Split) -> ShareErrors:
    counts = Counter(chain(*rows.tags))
    truth = np.array([counts[label] for label in found.shares]) / len(rows.texts)
    low, high = np.array(list(found.intervals.values())).T
    return ShareErrors(
        raw_error=50 * abs(list(found.raw_shares.values()) - truth).sum(),
        error=50 * abs(list(found.shares.values()) - truth).sum(),
        coverage=100 * np.mean((low <= truth) & (truth <= high)),
        width=100 * np.mean(high - low),
    )


def share_trials(rows: Split) -> Iterator[Split]:
    """Two sets of texts in the usual class distribution, and two with each half of the labels boosted."""
    random = np.random.default_rng(0)
    size = min(SHARE_TEXTS, len(rows.texts) // 2)
    is_boosted = np.isin(rows.labels, random.permutation(np.unique(rows.labels))[::2])
    for weights in (1, 1, np.where(is_boosted, 4, 1), np.where(is_boosted, 1, 4)):
        yield draw(rows, size, random, weights)


def print_with_mean(head: list[str], rows: dict[str, Any]) -> None:
    means = {task: np.mean(trials, axis=0) for task, trials in rows.items()}
    means["mean"] = np.mean(list(means.values()), axis=0)
    print_table(head, [[task, *figures.tolist()] for task, figures in means.items()])


def shares(corpora: Path) -> None:
    for n_labels in (TRAINING_TEXTS, 200):
        errors = {}
        for task in TASKS:
            model, trials = trained(corpora, task, n_labels), share_trials(held_out_rows(corpora, task))
            errors[task] = [share_errors(monitor(model, rows.texts, top=1), rows) for rows in trials]
        print_with_mean([f"up to {n_labels:,} labels", *ShareErrors._fields], errors)


def store_shares(corpora: Path) -> None:
    """A store is monitored by the model that was trained on it."""
    figures = defaultdict(list)
    for task, seed in product(STORE_TASKS, range(2)):
        labels = Draw(corpora, task, "store", seed)
        model = cached(f"{task}-store-{seed}", partial(labels.train, with_unlabelled=True))
        found = monitor(model, labels.store, top=1)
        batches = labels.store.dataset("optional").batches()
        pairs = (zip(batch.texts, batch.provenance or (), strict=True) for batch in batches)
        random_texts = {text for text, provenance in chain(*pairs) if provenance.is_random}
        tags_of = dict(zip(labels.candidates.texts, labels.candidates.tags, strict=True))
        counts = Counter(chain(*(tags_of[text] for text in random_texts)))
        n = len(random_texts)
        low, high = wilson(np.array([counts[label] for label in found.shares]) / n, n)
        figures[task].append([*share_errors(found, labels.candidates), 100 * np.mean(high - low)])
    print_with_mean(["store", *ShareErrors._fields, "Wilson's width"], figures)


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
        run_parts(__doc__, planted_changes, repeated_rows, drift, shares, store_shares, scaling)
