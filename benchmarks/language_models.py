"""What a model learns from a language model's answers and words, and from the names of its classes.

The answers were recorded once, and are model-labelled. The language model, and each encoder, may have met
these public texts. `class_names` needs the extra `teacher`.
"""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

import termsift
from benchmarks.common import Split, macro_f1, print_table, read, read_task, run_parts
from benchmarks.encodings import CachedEncoder

TASKS = "banking77", "thucnews", "weibo_emotion"
TEACHERS = "sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2"
N_ANSWERS, N_UNLABELLED = (200, 1000), 10_000


class NoWordsYetError(Exception):
    pass


class Recording:
    """Stands in for the language model. Until it is given `words`, it stops a run that asks about any."""

    def __init__(self, answers: Split) -> None:
        self.answers = dict(zip(answers.texts, answers.labels, strict=True))
        self.words: dict[str, str] | None = None

    def __call__(self, strings: list[str]) -> list[str | None]:
        if self.words is None and not self.answers.keys() & set(strings):
            raise NoWordsYetError
        return list(map((self.answers if self.words is None else self.words).get, strings))


def students(corpora: Path, task: str, n_answers: int) -> list[float]:
    """The macro-F1 of a store's model before its words are sorted, and after.

    Only the recorded texts can be answered, so the others are added once the store has asked about those.
    """
    train, test = read_task(corpora, f"topics/{task}")
    recording = Recording(read(corpora, f"model_labelled/{task}"))
    others = [text for text in train.shuffled(0).texts if text not in recording.answers]

    def score() -> float:
        return macro_f1(test, termsift.train(labels, n_jobs=1, assess=False).model.predict(test.texts))

    with tempfile.TemporaryDirectory() as folder:
        labels = termsift.Labels(Path(folder, "texts.labels"), classes=sorted(set(train.labels)))
        labels.add(list(recording.answers))
        with suppress(NoWordsYetError):
            labels.ask(recording, n_answers)
        labels.add(others[: N_UNLABELLED + n_answers - len(recording.answers)])
        before = score()
        if not (corpora / f"model_labelled/{task}_words.csv.gz").exists():
            return [before, before]
        words = read(corpora, f"model_labelled/{task}_words")
        recording.words = dict(zip(words.texts, words.labels, strict=True))
        labels.ask(recording, n_answers)
        return [before, score()]


def own_score(corpora: Path, task: str) -> float:
    """The language model's macro-F1 on the training texts that it answered."""
    train, answers = read(corpora, f"topics/{task}/train"), read(corpora, f"model_labelled/{task}")
    row_of = {text: row for row, text in enumerate(train.texts)}
    return macro_f1(train.take(map(row_of.__getitem__, answers.texts)), answers.labels)


def recorded(corpora: Path) -> None:
    """Macro-F1 on the test texts, from one run. No words were recorded for banking77."""
    rows = [
        [task, *(score for n in N_ANSWERS for score in students(corpora, task, n)), own_score(corpora, task)]
        for task in TASKS
    ]
    print_table(
        ["model-labelled", "200 answers", "and words", "1,000 answers", "and words", "the language model"],
        [*rows, ["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()]],
    )


def class_names(corpora: Path) -> None:
    """Accuracy on the five-shot split of banking77, with the rest of its training texts as the pool."""
    few, train, test = (read(corpora, f"topics/banking77/{part}") for part in ("train_5", "train", "test"))
    ways = {"alone": {}, "with the pool": {"X_unlabelled": train.texts}}
    for name in TEACHERS:
        ways[f"and {Path(name).name}"] = {"X_unlabelled": train.texts, "teacher": CachedEncoder(name)}

    def accuracy(way: dict[str, object]) -> float:
        model = termsift.train(few.texts, few.labels, n_jobs=1, assess=False, **way).model
        return 100 * float(np.mean(model.predict(test.texts) == np.array(test.labels)))

    print_table(["banking77/train_5", *ways], [["accuracy", *map(accuracy, ways.values())]])


if __name__ == "__main__":
    run_parts(__doc__, recorded, class_names)
