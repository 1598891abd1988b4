"""Macro-F1 with few labels and no unlabelled text, beside linear SVMs."""

from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import peers
from benchmarks.common import Split, macro_f1, print_table, read, read_task, run_parts
from termsift import TermClassifier

FEW_LABELS = ["topics/banking77", "topics/thucnews", "topics/weibo_emotion", "skew/fruit"]


def first_of_each(data: Split, sizes: dict[str, slice], seed: int) -> Split:
    """Some rows of each class, after a seeded shuffle."""
    order = np.random.default_rng(seed).permutation(len(data.labels))
    labels = np.array(data.labels)[order]
    return data.take(np.concatenate([order[labels == label][rows] for label, rows in sizes.items()]))


def few_labels(corpora: Path) -> None:
    """Five texts of each class of banking77, and 200 texts of the others."""
    rows = []
    for task in FEW_LABELS:
        data, test = read_task(corpora, task)
        is_english, scores = task == "topics/banking77", []
        for seed in range(3):
            few = data.shuffled(seed, 200)
            if is_english:
                few = first_of_each(data, dict.fromkeys(sorted(set(data.labels)), slice(5)), seed)
            models = (
                TermClassifier(random_state=seed),
                peers.plain_svm(not is_english),
                peers.ngram_svm(beginnings=True),
            )
            scores.append(
                [macro_f1(test, model.fit(few.texts, few.labels).predict(test.texts)) for model in models]
            )
        rows.append([task, *np.mean(scores, axis=0)])
    rows.append(["**mean**", *np.mean([row[1:] for row in rows], axis=0)])
    print_table(["Few labels", "termsift", "Plain SVM", "Balanced SVM with beginnings"], rows)


def handful(corpora: Path) -> None:
    """12 positive and 7 negative texts, over eight draws."""
    domains, scores = ("books", "dvd", "electronics", "kitchen"), []
    for domain in domains:
        data, draws = read(corpora, f"transfer/en/{domain}"), []
        for seed in range(8):
            few = first_of_each(data, {"positive": slice(12), "negative": slice(7)}, seed)
            test = first_of_each(data, dict.fromkeys(["positive", "negative"], slice(12, None)), seed)
            draws.append(macro_f1(test, TermClassifier().fit(few.texts, few.labels).predict(test.texts)))
        scores.append(np.mean(draws))
    print_table(["", *domains], [["12 and 7 texts", *scores]])


def new_class(corpora: Path) -> None:
    """The F1 of a class of ten texts beside five classes of a hundred, over ten draws."""
    rows = []
    for task in ("topics/banking77", "topics/thucnews"):
        data, test, scores = read(corpora, f"{task}/train"), read(corpora, f"{task}/test"), []
        labels, sizes = np.unique(data.labels, return_counts=True)
        for seed in range(10):
            new, *old = np.random.default_rng(seed).choice(labels[sizes >= 100], 6, replace=False).tolist()
            few = first_of_each(data, {new: slice(10)} | dict.fromkeys(old, slice(100)), seed)
            own = test.take(np.flatnonzero(np.isin(test.labels, [new, *old])))
            fitted = (
                model.fit(few.texts, few.labels)
                for model in (TermClassifier(), peers.ngram_svm(beginnings=True))
            )
            scores.append(
                [
                    100 * f1_score(own.labels, model.predict(own.texts), labels=[new], average="macro")
                    for model in fitted
                ]
            )
        rows.append([task, *np.mean(scores, axis=0)])
    print_table(["F1 of the new class", "termsift", "Balanced SVM with beginnings"], rows)


if __name__ == "__main__":
    run_parts(__doc__, few_labels, handful, new_class)
