"""Tables of a model's mistakes or of its least sure texts: what unlabelled texts add to such labels."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import termsift
from benchmarks.common import Split, macro_f1, print_table, read, read_task, run_parts
from termsift.core import progress

SKEWED = "sms_spam", "skew/fruit", "skew/hotel"
SEEDS = 0, 1
N_UNLABELLED, N_SPAM_TEST = 3000, 1774


def ten_of_each(texts: Split) -> list[int]:
    labels = np.array(texts.labels)
    return [at for label in np.unique(labels) for at in np.flatnonzero(labels == label)[:10].tolist()]


def mistakes(texts: Split) -> list[int]:
    """Ten of each class, and then the first 80 texts that their model gets wrong."""
    start = ten_of_each(texts)
    predicted = termsift.train(*texts.take(start)[:2], assess=False).model.predict(texts.texts)
    return sorted({*start, *np.flatnonzero(predicted != np.array(texts.labels))[:80].tolist()})


def least_sure(texts: Split) -> list[int]:
    """Ten of each class, and then the 80 texts of which their model is least sure."""
    start = ten_of_each(texts)
    probabilities = termsift.train(*texts.take(start)[:2], assess=False).model.predict_proba(
        texts.texts[:N_UNLABELLED]
    )
    return sorted({*start, *np.argsort(probabilities.max(axis=1), kind="stable")[:80].tolist()})


@cache
def splits(corpora: Path, task: str) -> tuple[Split, Split]:
    if task != "sms_spam":
        return read_task(corpora, task)
    messages = read(corpora, "sms_spam/all")
    order = np.random.default_rng(0).permutation(len(messages.texts))
    return messages.take(order[N_SPAM_TEST:]), messages.take(order[:N_SPAM_TEST])


def gains(corpora: Path) -> None:
    rows = []
    for choose, task, seed in product((mistakes, least_sure), SKEWED, SEEDS):
        train, test = splits(corpora, task)
        train = train.shuffled(seed)
        texts, labels, _ = train.take(choose(train))
        alone, with_unlabelled = (
            macro_f1(test, termsift.train(texts, labels, X_unlabelled=unlabelled).model.predict(test.texts))
            for unlabelled in (None, train.texts[:N_UNLABELLED])
        )
        rows.append([choose.__name__, task, alone, with_unlabelled, with_unlabelled - alone])
    rows.append(["mean", "", *np.mean([row[2:] for row in rows], axis=0).tolist()])
    print_table(["Labels", "Task", "Alone", "With unlabelled texts", "Gain"], rows)


if __name__ == "__main__":
    with progress.silenced():
        run_parts(__doc__, gains)
