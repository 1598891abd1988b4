"""What unlabelled text and a teacher add to a few labels, and what the taught model costs.

It needs the extra `teacher`. An encoder may have met these public texts in its own training.
"""

import tempfile
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.common import Split, best_times, macro_f1, print_table, read_task, run_parts
from termsift import TagClassifier, TermClassifier, suggest
from termsift.data.columns import Columns
from termsift.semisupervised.encoder import ENGLISH, MULTILINGUAL, Teacher, open_teacher

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BANKING = "topics/banking77"
TASKS = {
    BANKING: MINILM,
    "topics/thucnews": MULTILINGUAL,
    "topics/weibo_emotion": MULTILINGUAL,
    "skew/fruit": MULTILINGUAL,
}
SEEDS = 0, 1, 2
N_LABELS, N_FOR_A_CLASS, N_UNLABELLED = 200, 5, 10_000


@cache
def encoder(name: str) -> Teacher:
    """It remembers its vectors, so that a run encodes each text once."""
    return open_teacher(name, Columns([]), n_jobs=1)


@cache
def splits(corpora: Path, task: str) -> tuple[Split, Split]:
    return read_task(corpora, task)


def draw(corpora: Path, task: str, seed: int) -> tuple[Split, Split]:
    """A few labelled rows, and others whose labels are not used."""
    train = splits(corpora, task)[0]
    order = np.random.default_rng(seed).permutation(len(train.texts))
    few, labels = order[:N_LABELS], np.array(train.labels)[order]
    if task == BANKING:
        few = np.concatenate([order[labels == label][:N_FOR_A_CLASS] for label in np.unique(labels)])
    return train.take(few), train.take(order[~np.isin(order, few)][:N_UNLABELLED])


def fitted(few: Split, unlabelled: list[str] | None = None, teacher: Any = None) -> TermClassifier:
    return TermClassifier(n_jobs=1, teacher=teacher).fit(few.texts, few.labels, X_unlabelled=unlabelled)


def score(model: TermClassifier, test: Split) -> float:
    return macro_f1(test, model.predict(test.texts))


def linear_head(teacher: Teacher, few: Split) -> RidgeClassifier:
    return RidgeClassifier(class_weight="balanced").fit(teacher.encode(few.texts), few.labels)


def few_labels(corpora: Path) -> None:
    """Mean macro-F1 over the seeds, and beside the taught model's the score that training printed."""
    rows = []
    for task, name in [*TASKS.items(), (BANKING, ENGLISH)]:
        test, teacher, scores = splits(corpora, task)[1], encoder(name), []
        for seed in SEEDS:
            few, rest = draw(corpora, task, seed)
            taught = fitted(few, rest.texts, teacher)
            scores.append(
                [
                    score(fitted(few), test),
                    score(fitted(few, rest.texts), test),
                    macro_f1(test, linear_head(teacher, few).predict(teacher.encode(test.texts))),
                    score(taught, test),
                    100 * max(tried["macro_f1"] for tried in taught.model_.training.teaching["tried"]),
                ]
            )
        rows.append([task, *np.mean(scores, axis=0).tolist()])
    *rows, (_, *by_default) = rows
    mean = np.mean([row[1:] for row in rows], axis=0).tolist()
    print_table(
        ["few labels", "alone", "with unlabelled text", "the encoder itself", "taught", "its printed score"],
        [*rows, ["mean", *mean], [f"{BANKING}, with the teacher of `auto`", *by_default]],
    )


def words(corpora: Path) -> None:
    """A teacher and no unlabelled text."""
    (train, test), teacher = splits(corpora, BANKING), encoder(MINILM)
    sets = {"five texts a class": [draw(corpora, BANKING, seed)[0] for seed in SEEDS], "all labels": [train]}
    print_table(
        ["banking77", "alone", "with a teacher"],
        (
            [
                name,
                *(
                    float(np.mean([score(fitted(few, None, by), test) for few in some]))
                    for by in (None, teacher)
                ),
            ]
            for name, some in sets.items()
        ),
    )


def class_names(corpora: Path) -> None:
    train, test = splits(corpora, BANKING)
    labels = sorted(set(train.labels))
    names = Split([label.replace("_", " ") for label in labels], labels, [])
    taught = fitted(names, train.texts, encoder(MINILM))
    print_table(["banking77", "taught"], [["class names alone", score(taught, test)]])


def tags(corpora: Path) -> None:
    """Micro-F1 and macro-F1 from 200 tagged rows, as means over the seeds."""
    (train, test), teacher = splits(corpora, "tags/banking"), encoder(MINILM)
    columns = MultiLabelBinarizer().fit(train.tags + test.tags)

    def scores(seed: int, with_texts: bool, by: Teacher | None) -> list[float]:
        few = np.random.default_rng(seed).permutation(len(train.texts))[:N_LABELS]
        tagger = TagClassifier(n_jobs=1, teacher=by).fit(
            train.take(few).texts,
            train.take(few).tags,
            X_unlabelled=train.texts if with_texts else None,
        )
        truth, predicted = columns.transform(test.tags), columns.transform(tagger.predict(test.texts))
        return [
            100 * f1_score(truth, predicted, average=mean, zero_division=0) for mean in ("micro", "macro")
        ]

    ways = {
        "alone": (False, None),
        "with unlabelled text": (True, None),
        "with a teacher": (False, teacher),
        "with both": (True, teacher),
    }
    print_table(
        ["tags/banking", "micro-F1", "macro-F1"],
        (
            [name, *np.mean([scores(seed, *way) for seed in SEEDS], axis=0).tolist()]
            for name, way in ways.items()
        ),
    )


def suggestions(corpora: Path) -> None:
    """Label some of 10,000 texts, and train with the others unlabelled. Means over the seeds."""
    rows = []
    for task, n in ((BANKING, 400), ("topics/thucnews", 200)):
        test = splits(corpora, task)[1]
        for teacher in (None, encoder(TASKS[task])):
            scores = []
            for seed in SEEDS:
                texts = draw(corpora, task, seed)[1]
                chance = np.random.default_rng(seed).choice(len(texts.texts), n, replace=False)
                sheets = [texts.take(at) for at in (chance, suggest(None, texts.texts, n, teacher=teacher))]
                scores.append(
                    [
                        score(fitted(few, *more), test)
                        for more in ((), (texts.texts, teacher))
                        for few in sheets
                    ]
                )
            rows.append([f"{task}, {n}", "yes" if teacher else "no", *np.mean(scores, axis=0).tolist()])
    print_table(["labels", "teacher", "alone: random", "suggested", "taught: random", "suggested"], rows)


def cost(corpora: Path) -> None:
    """The taught model beside its teacher with a linear head, on one thread."""
    from huggingface_hub import hf_hub_download

    rows = []
    for task in (BANKING, "topics/thucnews"):
        (few, rest), test, name = draw(corpora, task, 0), splits(corpora, task)[1], TASKS[task]
        taught, head = fitted(few, rest.texts, encoder(name)), linear_head(encoder(name), few)
        with tempfile.TemporaryDirectory() as folder:
            taught.save(path := Path(folder, "model.json"))
            sizes = path.stat().st_size, Path(hf_hub_download(name, "model.safetensors")).stat().st_size
        # A new teacher, which remembers no vector.
        fresh, some, start = encoder.__wrapped__(name), test.texts[::3], time.perf_counter()
        head.predict(fresh.encode(some))
        slow = len(some) / (time.perf_counter() - start)
        fast = len(test.texts) / best_times([partial(taught.predict, test.texts)], repeats=5)[0]
        calls = taught.predict(test.texts), head.predict(encoder(name).encode(test.texts))
        for kind, called, size, rate in zip(("taught", "encoder"), calls, sizes, (fast, slow), strict=True):
            accuracy = 100 * float(np.mean(called == np.array(test.labels)))
            rows.append([f"{task}, {kind}", accuracy, size / 1e6, f"{rate:,.0f}"])
    print_table(["few labels", "accuracy", "MB on disk", "texts a second"], rows)


def speed(corpora: Path) -> None:
    """Teaching's time without the encoding, against one plain fit on the same texts with all their labels."""
    rows = []
    for task, name in TASKS.items():
        few, rest = draw(corpora, task, 0)
        whole = few.joined(rest)
        encoder(name).encode([text[:2000] for text in whole.texts])
        jobs = [
            partial(fitted, whole),
            *(partial(fitted, few, rest.texts, by) for by in (None, encoder(name))),
        ]
        plain, *taught = best_times(jobs, repeats=2)
        rows.append([task, *(seconds / plain for seconds in taught)])
    print_table(["time, as a ratio", "unlabelled text", "and a teacher"], rows)


if __name__ == "__main__":
    run_parts(__doc__, few_labels, words, class_names, tags, suggestions, cost, speed)
