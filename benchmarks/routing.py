"""Tags, "none of these" and slips of the keyboard."""

import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks import peers
from benchmarks.common import Split, best_times, print_table, read_task, run_parts
from termsift import TagClassifier, TermClassifier


class TunedSvm:
    """The n-gram SVM for each tag, with the threshold that gives it the best F1 over three folds."""

    def fit(self, texts: list[str], y: np.ndarray) -> "TunedSvm":
        self._vectorizer = peers.ngram_vectorizer(beginnings=True)
        rows = self._vectorizer.fit_transform(texts)
        svm = OneVsRestClassifier(LinearSVC(class_weight="balanced", random_state=0))
        scores = cross_val_predict(
            svm, rows, y, cv=KFold(3, shuffle=True, random_state=0), method="decision_function"
        )
        order = np.argsort(-scores, axis=0)
        f1 = np.take_along_axis(y, order, 0).cumsum(axis=0) / (
            y.sum(axis=0) + np.arange(1, len(y) + 1)[:, None]
        )
        best = np.take_along_axis(scores, order, 0)[f1.argmax(axis=0), range(y.shape[1])]
        # A tag that some fold lacks has no scores to tune on.
        self._thresholds = np.where(y.sum(axis=0) < 10, 0, best)
        self._svm = svm.fit(rows, y)
        return self

    def predict(self, texts: list[str]) -> np.ndarray:
        return self._svm.decision_function(self._vectorizer.transform(texts)) > self._thresholds


def one_against_all(texts: list[str], y: np.ndarray):
    import fasttext

    lines = (
        " ".join([*(f"__label__{k}" for k in row.nonzero()[0]), text])
        for row, text in zip(y, peers.split_for_fasttext(texts), strict=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.txt").write_text("\n".join(lines), encoding="utf-8")
        options = {"loss": "ova", "wordNgrams": 2, "epoch": 5, "dim": 50, "thread": 1, "verbose": 0}
        return fasttext.train_supervised(f"{folder}/train.txt", **options)


def tags(corpora: Path) -> None:
    rows = []
    for task in ("tags/banking", "tags/events", "tags/emotions"):
        data, test = read_task(corpora, task)
        binarizer = MultiLabelBinarizer().fit(data.tags + test.tags)
        y, truth = binarizer.transform(data.tags), binarizer.transform(test.tags)

        def scores(predicted: np.ndarray, truth: np.ndarray = truth) -> list[float]:
            present = np.flatnonzero(truth.any(axis=0))
            return [
                100 * f1_score(truth, predicted, average="micro"),
                100 * f1_score(truth, predicted, labels=present, average="macro"),
            ]

        ours = [TagClassifier(n_jobs=1, random_state=seed).fit(data.texts, data.tags) for seed in range(3)]
        svm = TunedSvm()
        fits = best_times(
            [partial(ours[0].fit, data.texts, data.tags), partial(svm.fit, data.texts, y)], repeats=1
        )
        many = test.texts * (20_000 // len(test.texts))
        fasttext = partial(
            one_against_all(data.texts, y).predict, peers.split_for_fasttext(many), k=-1, threshold=0.5
        )
        predictions = best_times([partial(ours[0].predict, many), fasttext], repeats=5)
        own = np.mean([scores(binarizer.transform(model.predict(test.texts))) for model in ours], axis=0)
        rows.append(
            [
                task,
                *("{:.1f} / {:.1f}".format(*pair) for pair in (own, scores(svm.predict(test.texts)))),
                f"{np.mean([model.model_.n_weights_ for model in ours]) / y.shape[1]:.0f}",
                f"{fits[0] / fits[1]:.2f}",
                predictions[1] / predictions[0],
            ]
        )
    print_table(
        [
            "Micro-F1 / macro-F1",
            "termsift",
            "SVM with tuned thresholds",
            "Weights for each tag",
            "Training time against the SVM",
            "Predicting, times fastText",
        ],
        rows,
    )


def routed(data: Split, test: Split, pool: list[str] | None = None, other: str | None = "oos") -> list[float]:
    """In percent, over three seeds: out-of-scope texts caught, others rejected, and all rows right."""
    truth, figures = np.array(test.labels), []
    for seed in range(3):
        model = TermClassifier(other=other, random_state=seed).fit(data.texts, data.labels, X_unlabelled=pool)
        predicted = model.predict(test.texts)
        turned_away, is_outside = predicted == "oos", truth == "oos"
        figures.append(
            [turned_away[is_outside].mean(), turned_away[~is_outside].mean(), (predicted == truth).mean()]
        )
    return (100 * np.mean(figures, axis=0)).tolist()


def narrowed(data: Split, inside: list[str], outside: list[str]) -> Split:
    """The rows of those classes, with the ones `outside` labelled as out of scope."""
    data = data.take(np.flatnonzero(np.isin(data.labels, inside + outside)))
    return data._replace(labels=["oos" if label in outside else label for label in data.labels])


def scope(corpora: Path) -> None:
    """clinc150 has out-of-scope texts of its own. From the others, some classes are left out."""
    rows = []
    for task in ("scope/clinc150", "topics/banking77", "topics/thucnews"):
        data, test = read_task(corpora, task)
        classes = sorted(set(data.labels))
        outside = ["oos"] if task.startswith("scope") else classes[::5]
        inside = [label for label in classes if label not in outside]
        rows.append([task, *routed(narrowed(data, inside, []), narrowed(test, inside, outside))])

    data, test = read_task(corpora, "topics/banking77")
    random = np.random.default_rng(0)
    classes = random.permutation(sorted(set(data.labels))).tolist()
    data = narrowed(data.take(random.permutation(len(data.texts))), classes[:20], classes[20:30])
    test, labels = narrowed(test, classes[:20], classes[20:30]), np.array(data.labels)
    inside, outside = np.flatnonzero(labels != "oos"), np.flatnonzero(labels == "oos")
    few = np.concatenate([np.flatnonzero(labels == label)[:10] for label in classes[:20]])
    with_examples, pool = data.take([*inside, *outside[:100]]), np.delete(data.texts, few).tolist()
    rows += [
        ["20 intents", *routed(data.take(inside), test)],
        ["with 100 examples", *routed(with_examples, test)],
        ["those as a class, without `--other`", *routed(with_examples, test, other=None)],
        ["10 labels of each", *routed(data.take(few), test)],
        ["with a pool of all 30", *routed(data.take(few), test, pool)],
    ]
    print_table(["Percent", "Out-of-scope texts caught", "Others rejected", "All rows right"], rows)


def slips(corpora: Path) -> None:
    """The in-scope texts of clinc150, as they are and with a letter dropped from the longest word."""
    data, test = read_task(corpora, "scope/clinc150")
    test, random = test.take(np.flatnonzero(np.array(test.labels) != "oos")), np.random.default_rng(0)

    def slip(text: str) -> str:
        start, stop = max(
            (word.span() for word in re.finditer(r"\w+", text)), key=lambda span: span[1] - span[0]
        )
        at = random.integers(min(start + 1, stop - 1), stop)
        return text[:at] + text[at + 1 :]

    versions = test.texts, list(map(slip, test.texts))
    models = {
        "termsift": [TermClassifier(random_state=seed) for seed in range(3)],
        "`--no-beginnings`": [TermClassifier(beginnings=False)],
        "SVM with beginnings": [peers.ngram_svm(beginnings=True)],
    }
    rows = []
    for name, runs in models.items():
        fitted = [model.fit(data.texts, data.labels) for model in runs]
        rows.append(
            [
                name,
                *(100 * np.mean([model.score(texts, test.labels) for model in fitted]) for texts in versions),
            ]
        )
    print_table(["Accuracy", "As written", "One letter dropped"], rows)


if __name__ == "__main__":
    run_parts(__doc__, tags, scope, slips)
