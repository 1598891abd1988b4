"""The published selection methods, each under its paper's protocol, and their speed.

python -m benchmarks.methods CORPORA [PART ...]
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import feature_selection
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from benchmarks.common import SKEW, Split, best_times, macro_f1, print_table, read, read_task, run_parts
from benchmarks.peers import ngram_svm
from termsift import ReductSelector, TermSelector, TermVectorizer, ThreeWaySelector, scores
from termsift.files.wordlists import read_lexicon, read_words
from termsift.text.rules import TextRules
from termsift.text.terms.matching import Matcher
from termsift.training.features.lexicon import lexicon_terms

THREE_WAY_SIZES = (100, 300, 1000, 2500)
RATIOS = (0.1, 0.3, 0.4, 0.5, 0.7, 0.9)
BASELINES = ("information gain", "two-sided Fisher", "Lasso, then mutual information")
IMPORTANCE_SIZES = (100, 300, 1000, 3000, 10_000)
REDUCT_SIZES = (100, 200, 500, 800, 1200, 1600)


def words(split: str = "words", **options) -> TermVectorizer:
    return TermVectorizer(split=split, max_words=1, max_characters=1, n_jobs=1, **options)


def three_way(corpora: Path) -> None:
    """Segmented words less a stop list, a pooled lexicon, logistic regression and ten folds."""
    stop_words = read_words(str(corpora / "wordlists/hit_stopwords.txt"))
    strengths = lexicon_terms(read_lexicon(str(corpora / "wordlists/ntusd.csv")), TextRules("words"))
    results = {name: _cross_validate(read(corpora, f"{name}/train"), stop_words, strengths) for name in SKEW}

    def mean(method: str, k: int, figure: str) -> float:
        return float(np.mean([result[method, k][figure] for result in results.values()]))

    methods = dict.fromkeys(method for method, _ in results[SKEW[0]])
    for figure in ("positive F1", "macro-F1", "negative terms"):
        rows = ([method, *(mean(method, k, figure) for k in THREE_WAY_SIZES)] for method in methods)
        print_table([f"Mean {figure}", *THREE_WAY_SIZES], rows)

    def leads(result: dict, k: int) -> str:
        gaps = (
            result["three-way, tuned", k][figure] - max(result[method, k][figure] for method in BASELINES)
            for figure in ("positive F1", "macro-F1")
        )
        return " / ".join(f"{gap:+.1f}" for gap in gaps)

    figures = "precision", "recall", "positive F1", "macro-F1"
    rows = (
        [name, *(result["three-way, tuned", 1000][f] for f in figures)] for name, result in results.items()
    )
    print_table(["Three-way, 1,000 terms", *figures], rows)
    rows = ([name, *(leads(result, k) for k in THREE_WAY_SIZES)] for name, result in results.items())
    print_table(["Lead over the best baseline: positive F1 / macro-F1", *THREE_WAY_SIZES], rows)


def _cross_validate(data: Split, stop_words: list[str], strengths: dict[str, float]) -> dict:
    counts = words(stop_words=stop_words).fit_transform(data.texts)
    matched = Matcher(list(strengths), TextRules("words")).count(data.texts)[0]
    pooled = sparse.csr_matrix((matched @ np.array(list(strengths.values())))[:, None])
    y = np.array(data.labels) == "positive"
    predicted, negative_terms = defaultdict(lambda: np.empty(len(y), bool)), defaultdict(list)
    for seen, hidden in StratifiedKFold(10, shuffle=True, random_state=0).split(counts, y):
        # As in the classifier. Words of one text would tie for the best pmi, and fill its list.
        repeated = counts[seen].getnnz(axis=0) >= 2
        known, unknown = counts[seen].tocsc()[:, repeated], counts[hidden].tocsc()[:, repeated]
        is_negative = scores.gss(known, y[seen], label=False) > 0
        for cell, columns in _three_way_selections(known.tocsr(), y[seen]):
            train = sparse.hstack([known[:, columns], pooled[seen]], "csr")
            test = sparse.hstack([unknown[:, columns], pooled[hidden]], "csr")
            predicted[cell][hidden] = LogisticRegression(solver="liblinear").fit(train, y[seen]).predict(test)
            negative_terms[cell].append(is_negative[columns].mean())

    results = {}
    for cell, guesses in predicted.items():
        precision, recall, f1, _ = 100 * np.array(precision_recall_fscore_support(y, guesses))
        results[cell] = {"precision": precision[1], "recall": recall[1], "positive F1": f1[1]}
        results[cell] |= {"macro-F1": f1.mean(), "negative terms": 100 * np.mean(negative_terms[cell])}
    return results


def _three_way_selections(counts, y):
    """Each method's columns at each size."""
    survives = Lasso(alpha=1e-4, tol=1e-2).fit((counts > 0).astype(float), y).coef_ != 0
    largest = THREE_WAY_SIZES[-1]
    rankings = (
        TermSelector("information_gain", largest).fit(counts, y).selected_,
        TermSelector("fisher", largest, share_for=0.5).fit(counts, y).selected_,
        np.lexsort((-scores.information_gain(counts, y), ~survives)),
    )
    for k in THREE_WAY_SIZES:
        for method, ranking in zip(BASELINES, rankings, strict=True):
            yield (method, k), ranking[:k]
        yield ("three-way, tuned", k), ThreeWaySelector(k).fit(counts, y).selected_
        for ratio in RATIOS:
            yield (f"three-way, {ratio}", k), ThreeWaySelector(k, ratio=ratio).fit(counts, y).selected_


def importance_newsgroups(corpora: Path) -> None:
    _importance(corpora, "newsgroups_letters", "spaces")


def importance_reuters(corpora: Path) -> None:
    _importance(corpora, "topics/reuters52", "spaces")


def importance_iflytek(corpora: Path) -> None:
    _importance(corpora, "topics/iflytek", "words")


def _importance(corpora: Path, name: str, split: str) -> None:
    """Scores summed over the classes, log-tf-idf on the kept terms, and a linear SVM: micro / macro-F1."""
    train, test = read_task(corpora, name)
    vectorizer = words(split)
    known, unknown = vectorizer.fit_transform(train.texts), vectorizer.transform(test.texts)

    def cell(columns) -> str:
        weigh = TfidfTransformer(sublinear_tf=True)
        svm = LinearSVC(dual=True, random_state=0).fit(weigh.fit_transform(known[:, columns]), train.labels)
        predicted = svm.predict(weigh.transform(unknown[:, columns]))
        return f"{100 * accuracy_score(test.labels, predicted):.1f} / {macro_f1(test, predicted):.2f}"

    rows = []
    for score in ("chi2", "information_gain"):
        for importance in (None, "min", "mean", "max"):
            ranking = TermSelector(score, IMPORTANCE_SIZES[-1], importance).fit(known, train.labels).selected_
            cells = (cell(ranking[:k]) for k in IMPORTANCE_SIZES)
            rows.append([f"{score}, {importance or 'plain'}", *cells])
    print_table([f"{name} ({known.shape[1]:,} terms)", *IMPORTANCE_SIZES], rows)


def reduct(corpora: Path) -> None:
    """Words that occur four times or more, and naive Bayes. The test texts have the training texts' mix."""
    whole_train, whole_test = read_task(corpora, "topics/thucnews")
    for name, sizes in (("even", [700] * 5), ("uneven", [900, 600, 1200, 300, 600])):
        train = _topics(whole_train, sizes)
        test = _topics(whole_test, [1000 * size // max(sizes) for size in sizes])
        _reduct(name, train, test)


def _topics(data: Split, sizes: list[int]) -> Split:
    """The first texts of the first topics, in alphabetical order."""
    labels = np.array(data.labels)
    parts = [np.flatnonzero(labels == topic)[:n] for topic, n in zip(np.unique(labels), sizes, strict=False)]
    return data.take(np.concatenate(parts))


def _reduct(name: str, train: Split, test: Split) -> None:
    vectorizer = words()
    known, unknown = vectorizer.fit_transform(train.texts), vectorizer.transform(test.texts)
    common = np.flatnonzero(np.asarray(known.sum(axis=0)).ravel() > 3)
    known, unknown = known[:, common], unknown[:, common]

    def score(columns) -> float:
        predicted = MultinomialNB().fit(known[:, columns], train.labels).predict(unknown[:, columns])
        return 100 * f1_score(test.labels, predicted, average="macro")

    core = ReductSelector().fit(known, train.labels)
    sizes = sorted({*REDUCT_SIZES, len(core.core_)})
    print(
        f"{name}: a core of {len(core.core_)} of {len(common):,} terms, with {core.positive_region_:.1%} "
        f"of the texts in its positive region; all terms score {score(np.arange(len(common))):.1f}\n"
    )
    selectors = {"reduct": ReductSelector(sizes[-1])}
    selectors |= {
        method: TermSelector(method, sizes[-1], across="max")
        for method in ("term_frequency", "document_frequency", "pmi", "chi2")
    }
    rankings = {method: selector.fit(known, train.labels).selected_ for method, selector in selectors.items()}
    rows = ([method, *(score(ranking[:k]) for k in sizes)] for method, ranking in rankings.items())
    print_table([f"Macro-F1, {name}", *sizes], rows)


def speed(corpora: Path) -> None:
    rows = []
    for name in ("skew/hotel", "topics/thucnews", "topics/newsgroups"):
        rows.append([name, *_score_speeds(read(corpora, f"{name}/train"))])
    print_table(["Times as fast", "Terms", "chi2", "information_gain, for each term"], rows)

    data = _all_of_thucnews(corpora)
    tenth = Split(*(column[::10] for column in data))
    jobs = [lambda: _reduce(data), lambda: _reduce(tenth), lambda: ngram_svm().fit(data.texts, data.labels)]
    whole, part, peer = best_times(jobs, repeats=5)
    counts, few = (TermVectorizer(n_jobs=1).fit_transform(split.texts) for split in (data, tenth))
    jobs = [
        lambda: ReductSelector().fit(counts, data.labels),
        lambda: ReductSelector().fit(few, tenth.labels),
    ]
    alone, part_alone = best_times(jobs, repeats=5)
    print_table(
        [f"Reduct of {len(data.texts):,} texts", "Share of the SVM's time", "Over a tenth of the texts"],
        [
            ["with counting", f"{whole / peer:.2f}", whole / part],
            ["from the counts", f"{alone / peer:.2f}", alone / part_alone],
        ],
    )
    # A process of its own, so that the peak is not the peers'.
    subprocess.run([sys.executable, "-m", __spec__.name, corpora, reduct_memory.__name__], check=True)


def reduct_memory(corpora: Path) -> None:
    """Linux only. `getrusage` would report the peak of the parent process."""
    _reduce(_all_of_thucnews(corpora))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    print(f"Peak memory of the process: {int(status['VmHWM'].split()[0]) // 1024} MiB\n")


def _score_speeds(data: Split) -> list[str]:
    counts, y = TermVectorizer(n_jobs=1).fit_transform(data.texts), np.unique_inverse(data.labels)[1]
    # It takes a time for each term, and so long a one that a sample of the terms must do.
    sample = (counts[:, :: counts.shape[1] // 500] > 0).astype(int).tocsc()
    jobs = [
        lambda: scores.chi2(counts, y),
        lambda: feature_selection.chi2(counts, y),
        lambda: scores.information_gain(counts, y),
        lambda: feature_selection.mutual_info_classif(sample, y, discrete_features=True),
    ]
    chi2, peer_chi2, gain, peer_gain = best_times(jobs, repeats=3)
    lead = (peer_gain / sample.shape[1]) / (gain / counts.shape[1])
    return [f"{counts.shape[1]:,}", f"{peer_chi2 / chi2:.1f}", f"{lead:,.0f}"]


def _all_of_thucnews(corpora: Path) -> Split:
    train, test = read_task(corpora, "topics/thucnews")
    return train.joined(test)


def _reduce(data: Split) -> None:
    ReductSelector().fit(TermVectorizer(n_jobs=1).fit_transform(data.texts), data.labels)


if __name__ == "__main__":
    importances = importance_newsgroups, importance_reuters, importance_iflytek
    run_parts(__doc__, three_way, *importances, reduct, speed, reduct_memory)
