"""Speed as ratios to the peers in one run: one thread unless stated, and kernels already compiled."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from scipy.stats import gmean
from sklearn.feature_extraction.text import CountVectorizer

import termsift
from benchmarks import peers
from benchmarks.common import NODE_FLAGS, SKEW, TOPICS, best_times, print_table, read, run_parts
from benchmarks.interfaces import LARGE, command, frame_of, saved
from benchmarks.scale import made_up_reviews
from termsift import TermClassifier, TermVectorizer
from termsift.model.overrides import Override
from termsift.text.terms.matching import Matcher

LANGUAGES = {"Chinese": "reviews_zh/all", "English": "topics/newsgroups/train"}
# Prints the best time of an exported module on the texts that it reads as JSON.
TIME_IN_NODE = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
const { predict } = await import(pathToFileURL(process.argv[1]));
const texts = JSON.parse(readFileSync(0, "utf8"));
const times = Array.from({ length: 7 }, () => {
  const start = performance.now();
  texts.map((text) => predict(text));
  return (performance.now() - start) / 1000;
});
console.log(Math.min(...times));
"""
# Prints the processor time of a process up to the end of a command, and that of running the command again.
TIME_TWICE = """
import gc, sys, time
gc.set_threshold(50_000)  # as the command does
from termsift.cli.main import run
assert not run(sys.argv[1:])
first = time.process_time()
assert not run(sys.argv[1:])
print(first, time.process_time() - first)
"""


def by_language(corpora: Path, head: str, measure) -> None:
    """`measure` gives a figure under each row's name, for one corpus."""
    columns = [measure(read(corpora, name), language == "Chinese") for language, name in LANGUAGES.items()]
    print_table([head, *LANGUAGES], ([row, *(column[row] for column in columns)] for row in columns[0]))


def predicting(corpora: Path) -> None:
    def measure(data, chinese):
        texts, split = data.texts, peers.split_for_fasttext(data.texts)
        one, two = (TermClassifier(1000, n_jobs=n).fit(texts, data.labels).model_ for n in (1, 2))
        fasttext, pipeline = (
            peers.FastText(data, word_ngrams=2).model,
            peers.plain_svm(chinese).fit(texts, data.labels),
        )
        jobs = [partial(one.predict, texts), partial(two.predict, texts), partial(fasttext.predict, split)]
        ours, threaded, theirs, scan = best_times(
            [*jobs, lambda: [text.encode() for text in texts]], repeats=7
        )
        (sklearn,) = best_times([partial(pipeline.predict, texts)], repeats=2)
        singly = [
            lambda model=model: [model.predict([text]) for text in texts[:1000]] for model in (one, pipeline)
        ]
        our_single, their_single = best_times(singly, repeats=5)
        return {
            "Texts a second": f"{len(texts) / ours:,.0f}",
            "Times fastText, which is given split text": theirs / ours,
            "Times scikit-learn": sklearn / ours,
            "Two threads against one": ours / threaded,
            "One text at a time, times scikit-learn": their_single / our_single,
            "Time against a plain pass (`str.encode` of each text)": ours / scan,
            "Exported, in Node, times fastText": theirs / seconds_in_node(one, texts),
        }

    by_language(corpora, "Predicting with 1,000 terms", measure)


def default_models(corpora: Path) -> None:
    rows = []
    for task in ("topics/banking77", "topics/thucnews"):
        data, texts = read(corpora, f"{task}/train"), read(corpora, f"{task}/test").texts
        model, texts = (
            TermClassifier(n_jobs=1).fit(data.texts, data.labels).model_,
            texts * (20_000 // len(texts)),
        )
        fasttext = partial(peers.FastText(data, word_ngrams=2).model.predict, peers.split_for_fasttext(texts))
        ours, theirs = best_times([partial(model.predict, texts), fasttext], repeats=9)
        rows.append([task, f"{model.n_weights_:,}", f"{len(texts) / ours:,.0f}", theirs / ours])
    print_table(["Predicting with the default model", "Weights", "Texts a second", "Times fastText"], rows)


def seconds_in_node(model, texts: list[str]) -> float:
    if not (node := shutil.which("node")):
        return math.nan
    with tempfile.TemporaryDirectory() as folder:
        model.export(path := Path(folder, "model.mjs"))
        command = [node, *NODE_FLAGS, "-e", TIME_IN_NODE, path]
        return float(subprocess.check_output(command, input=json.dumps(texts).encode()))


def interfaces(corpora: Path) -> None:
    def measure(data, _):
        model = TermClassifier(1000, n_jobs=1).fit(data.texts, data.labels).model_
        columns = {
            "Polars": pl.Series(data.texts),
            "Arrow": pa.array(data.texts),
            "pandas, Arrow strings": pd.Series(data.texts, dtype="string[pyarrow]"),
            "pandas, Python strings": pd.Series(data.texts, dtype=object),
        }
        figures = {}
        for method in (model.predict, model.predict_proba, model.decide):
            listed, *times = best_times(
                [partial(method, X) for X in (data.texts, *columns.values())], repeats=9
            )
            figures |= {
                f"`{method.__name__}`: {name}": f"{seconds / listed:.2f}"
                for name, seconds in zip(columns, times, strict=True)
            }
        return figures

    by_language(corpora, "Time against a list", measure)


def features(corpora: Path) -> None:
    corpus_of = {**LANGUAGES, "77 intents": "topics/banking77/train"}
    columns = [feature_costs(read(corpora, name)) for name in corpus_of.values()]
    print_table(
        ["Time against `predict` with 1,000 terms", *corpus_of],
        ([row, *(column[row] for column in columns)] for row in columns[0]),
    )


def feature_costs(data) -> dict[str, str]:
    texts, random = data.texts, np.random.default_rng(0)
    trained = TermClassifier(1000, other="none of these", n_jobs=1).fit(texts, data.labels).model_
    model = trained.replace(other=None)

    # An override is three units from the middle of a text. Every fourth has an exception that holds it.
    cut = (model.rules.units(text) for text in texts[:: len(texts) // 10_000])
    runs = {
        model.rules.spell(run[:3]): model.rules.spell(run)
        for units in cut
        if len(run := units[len(units) // 2 :][:4]) == 4
    }
    overrides = [
        Override(phrase, data.labels[0], () if at % 4 else (runs[phrase],)) for at, phrase in enumerate(runs)
    ]
    is_specific = Matcher(list(runs), model.rules).count(texts)[0].getnnz(axis=0) <= len(texts) / 2000
    overriding = [
        model.replace(overrides=list(chosen)[:1000])
        for chosen in (compress(overrides, is_specific), overrides)
    ]
    # The same terms with eight weights each, spread at random over many classes.
    weights = sparse.random(len(model.terms_), 2000, 8 / 2000, random_state=random) * 20
    many = model.replace(
        classes=range(2000), weights=weights, bias=random.normal(size=2000), priors=[1 / 2000] * 2000
    )

    jobs = {
        "`predict_proba`": model.predict_proba,
        "`decide`": model.decide,
        "`decide(explain=True)`": partial(model.decide, explain=True),
        "1,000 overrides, each in at most one text in 2,000": overriding[0].predict,
        "1,000 overrides, however common": overriding[1].predict,
        '"None of these"': trained.predict,
        "2,000 classes": many.predict,
        "2,000 classes, `decide`": many.decide,
    }
    plain, *times = best_times([partial(job, texts) for job in (model.predict, *jobs.values())], repeats=7)
    shares = " and ".join(f"{one.score_texts(texts).is_overridden.mean():.0%}" for one in overriding)
    costs = {name: f"{seconds / plain:.2f}" for name, seconds in zip(jobs, times, strict=True)}
    return costs | {"Texts that the two lists of overrides decide": shares}


def counting(corpora: Path) -> None:
    def measure(data, chinese):
        # Against character n-grams, punctuation pairs up too, as it does in the peer.
        options = {"max_characters": 2, "readable": False, "join_punctuation": True}
        ours = [TermVectorizer(n_jobs=n, **options) for n in (1, 2)]
        peer = CountVectorizer(**peers.ngram_options(chinese))
        one, two = best_times(
            [partial(vectorizer.fit_transform, data.texts) for vectorizer in ours], repeats=7
        )
        (theirs,) = best_times([partial(peer.fit_transform, data.texts)], repeats=2)
        return {
            "Terms found, ours and theirs": f"{len(ours[0].terms_):,} and {len(peer.vocabulary_):,}",
            "Times `CountVectorizer`": theirs / one,
            "Two threads against one": one / two,
        }

    by_language(corpora, "Counting units and pairs, with their strings", measure)


def training(corpora: Path) -> None:
    def measure(data, chinese):
        classifier = TermClassifier(1000, n_jobs=1)
        jobs = [
            partial(model.fit, data.texts, data.labels) for model in (classifier, peers.plain_svm(chinese))
        ]
        ours, theirs = best_times(jobs, repeats=3)
        with tempfile.TemporaryDirectory() as folder:
            classifier.save(path := Path(folder, "model.json"))
            size = f"{path.stat().st_size / 1000:,.0f} KB, {len(classifier.classes_)} classes"
        return {"Seconds": ours, "Times scikit-learn's vectorise-and-fit": theirs / ours, "Model file": size}

    by_language(corpora, "Training 1,000 terms", measure)


def threads(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = saved(frame_of(made_up_reviews(corpora), LARGE), folder, "csv")
        one, two = best_times(
            [partial(command, "train {file} -o {model}", n, **paths) for n in (1, 2)], repeats=4
        )
    print_table(
        ["Chinese, 50,000 rows of CSV", "Seconds on one thread", "Two threads against one"],
        [["`train`", one, f"{one / two:.2f}"]],
    )


def defaults(corpora: Path) -> None:
    ratios = {}
    for task in [*SKEW, *TOPICS]:
        data = read(corpora, f"{task}/train")
        models = TermClassifier(n_jobs=1), peers.ngram_svm()
        ours, theirs = best_times(
            [partial(model.fit, data.texts, data.labels) for model in models], repeats=2
        )
        ratios[task] = ours / theirs
    ends = [
        f"{ratios[task]:.1f} ({task})" for task in (min(ratios, key=ratios.get), max(ratios, key=ratios.get))
    ]
    print_table(
        ["Training with all defaults", "Geometric mean", "Least", "Most"],
        [["Time against one fit of the n-gram SVM", gmean(list(ratios.values())), *ends]],
    )


def analyses(corpora: Path) -> None:
    """Against another version of termsift, if TERMSIFT_PEER names the folder that holds its package."""
    sources = [Path(termsift.__file__).parents[1], *filter(None, [os.environ.get("TERMSIFT_PEER")])]

    def seconds(source: Path | str, *arguments: object) -> list[float]:
        line = [sys.executable, "-c", TIME_TWICE, *map(str, arguments), "--threads", "1"]
        environment = os.environ | {"PYTHONPATH": str(source)}
        printed = subprocess.run(line, check=True, capture_output=True, env=environment).stdout
        return list(map(float, printed.split()[-2:]))

    reviews, rows = made_up_reviews(corpora), []
    with tempfile.TemporaryDirectory() as folder:
        model, page, labelled, file = (Path(folder, name) for name in ("m.json", "p.html", "a.csv", "b.csv"))
        frame_of(reviews, 20_000).write_csv(labelled)
        days = pl.date(2026, 1, 1) + pl.duration(days=pl.int_range(LARGE) % 84)
        frame_of(reviews, LARGE).with_columns(date=days).write_csv(file)
        seconds(sources[-1], "train", labelled, "-o", model)
        for name, *options in (["monitor", "--date", "date"], ["report", "-o", page]):
            rounds = [[seconds(source, name, model, file, *options) for source in sources] for _ in range(2)]
            ours, *theirs = np.min(rounds, axis=0)
            rows.append([f"`{name}`", *ours, *(theirs[0] / ours if theirs else [math.nan] * 2)])
    head = ["With starting, s", "Once started, s", "Times the other version, with starting", "Once started"]
    print_table(["Chinese, 50,000 rows of CSV", *head], rows)


def starting(corpora: Path) -> None:
    data = read(corpora, LANGUAGES["Chinese"])
    with tempfile.TemporaryDirectory() as folder:
        model, rows = Path(folder, "model.json"), Path(folder, "rows.txt")
        TermClassifier(1000).fit(data.texts, data.labels).save(model)
        rows.write_text("\n".join(data.texts[:10]), encoding="utf-8")
        # An empty kernel cache, as on the first run after installing.
        run = partial(
            subprocess.run, check=True, capture_output=True, env=os.environ | {"NUMBA_CACHE_DIR": folder}
        )
        commands = ["-m", "termsift", "predict", model, rows], ["-c", "import sklearn.svm"]
        ours, theirs = best_times(
            [partial(run, [sys.executable, *command]) for command in commands], repeats=5
        )
        if list(Path(folder).rglob("*.nbi")):
            sys.exit("A kernel was compiled, so later runs were not first runs.")
    print_table(
        ["Whole process", "Seconds", "Time against `import sklearn.svm`"],
        [["`termsift predict` on ten rows", f"{ours:.2f}", f"{ours / theirs:.2f}"]],
    )


if __name__ == "__main__":
    run_parts(
        __doc__,
        predicting,
        default_models,
        interfaces,
        features,
        counting,
        training,
        threads,
        defaults,
        analyses,
        starting,
    )
