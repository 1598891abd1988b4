"""What the cascade saves at a limit of 3%, whether it keeps that limit, and what it costs to run.

True labels stand in for the language model, except where its recorded answers are used. The part `teacher`
needs the extra of that name.
"""

import resource
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import termsift
from benchmarks import peers
from benchmarks.common import Split, best_times, print_table, read, read_task, run_parts
from benchmarks.scale import made_up_reviews
from termsift.cascade import learner, records
from termsift.linear.thresholds import choose_threshold

MAX_ERROR = 0.03
STREAMS = "topics/banking77", "scope/clinc150", "topics/thucnews"
RECORDED = [f"model_labelled/{name}" for name in ("banking77", "thucnews", "weibo_emotion")]
N_SEEDS = 20
# A stream arrives so many texts at a time.
BATCH = 250


class Outcome(NamedTuple):
    """For each text of a stream, in order."""

    is_sent: np.ndarray
    is_wrong: np.ndarray

    def percent_not_sent(self, start: int = 0) -> float:
        return float(100 * (1 - self.is_sent[start:].mean()))

    def percent_wrong(self) -> float:
        return float(100 * self.is_wrong.mean())

    def percent_wrong_in_worst_eighth(self) -> float:
        return float(100 * max(part.mean() for part in np.array_split(self.is_wrong, 8)))


@contextmanager
def new_store() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "cascade.labels")


def whole_corpus(corpora: Path, task: str) -> Split:
    """The training and the test rows together, without the texts that belong to no class."""
    rows = Split.joined(*read_task(corpora, task))
    return rows.take(at for at, label in enumerate(rows.labels) if label != "oos")


def labeller_of(rows: Split) -> Callable[[list[str]], list[str]]:
    """A stand-in for a language model, which gives each text its label."""
    labels = dict(zip(rows.texts, rows.labels, strict=True))
    return lambda texts: [labels[text] for text in texts]


def run_stream(rows: Split, seed: int) -> tuple[Outcome, Any]:
    """The outcome and the summary of a cascade that starts from nothing."""
    llm = labeller_of(rows)
    with new_store() as store:
        cascade = termsift.Cascade(llm, store, sorted(set(rows.labels)), n_jobs=1, random_state=seed)
        parts = [cascade.decide(rows.texts[at : at + BATCH]) for at in range(0, len(rows.texts), BATCH)]
        summary = cascade.summary()
    decided_by = np.concatenate([part["decided_by"] for part in parts])
    predictions = np.concatenate([part["prediction"] for part in parts])
    return Outcome(decided_by == "language model", predictions != np.array(llm(rows.texts), object)), summary


def print_streams(streams: dict[str, Split], n_seeds: int) -> None:
    rows = []
    for name, texts in streams.items():
        runs = [run_stream(texts.shuffled(seed), seed) for seed in range(n_seeds)]
        wrong = [outcome.percent_wrong() for outcome, _ in runs]
        last_eighth = len(texts.texts) * 7 // 8
        n_covered = sum(
            summary.interval[0] <= outcome.is_wrong.mean() <= summary.interval[1] for outcome, summary in runs
        )
        rows.append(
            [
                f"{name}, {len(texts.texts):,} texts",
                float(np.mean([outcome.percent_not_sent() for outcome, _ in runs])),
                float(np.mean([outcome.percent_not_sent(last_eighth) for outcome, _ in runs])),
                f"{np.mean(wrong):.1f}; {max(wrong):.1f}",
                f"{sum(percent <= 100 * MAX_ERROR for percent in wrong)} of {n_seeds}",
                f"{n_covered} of {n_seeds}",
            ]
        )
    head = "Not sent", "In the last eighth", "Differ: mean; worst", "Within 3%", "The interval holds"
    print_table(["Percent", *head], rows)


def from_nothing(corpora: Path) -> None:
    print_streams({name: whole_corpus(corpora, name) for name in STREAMS}, N_SEEDS)


def recorded(corpora: Path) -> None:
    print_streams({name: read(corpora, name) for name in RECORDED}, n_seeds=5)


def contradictions(corpora: Path) -> None:
    """A labeller that gives a tenth of the texts a class at random."""
    rows, rng = whole_corpus(corpora, STREAMS[0]), np.random.default_rng(0)
    is_changed = rng.random(len(rows.texts)) < 0.1
    labels = np.where(is_changed, rng.permutation(rows.labels), rows.labels).tolist()
    print_streams({f"{STREAMS[0]}, with noise": rows._replace(labels=labels)}, n_seeds=3)


def drift(corpora: Path) -> None:
    """A fifth of the classes first appear half way. The baseline keeps that time's model and threshold."""
    everything, figures = whole_corpus(corpora, STREAMS[1]), []
    for seed in range(5):
        rows, half = everything.shuffled(seed), len(everything.texts) // 2
        classes = np.random.default_rng(seed).permutation(sorted(set(rows.labels)))
        early = np.flatnonzero(np.isin(rows.labels, classes[len(classes) // 5 :]))[:half]
        late = np.random.default_rng(seed).permutation(np.setdiff1d(np.arange(len(rows.texts)), early))
        outcome, _ = run_stream(rows.take([*early, *late]), seed)
        _, frozen_wrong = answered_from_log(rows.take(early), rows.take(late), seed)[0]
        figures.append(
            [
                outcome.percent_not_sent(),
                outcome.percent_wrong(),
                outcome.percent_wrong_in_worst_eighth(),
                float(100 * outcome.is_wrong[half:].mean()),
                frozen_wrong,
            ]
        )
    head = "Not sent", "Differ", "In the worst eighth", "In the second half", "There, with a fixed threshold"
    print_table(
        ["Percent, median of five seeds", *head], [["clinc150", *np.median(figures, axis=0).tolist()]]
    )


def answered_from_log(
    log: Split, new: Split, seed: int, teacher: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """The percents of new texts answered locally and wrongly, and which rows of the log were learnt."""
    with new_store() as store:
        labels = termsift.Labels(store, sorted({*log.labels, *new.labels}))
        labels.add(log.texts, log.labels, from_llm="log", unfiltered=True)
        cascade = termsift.Cascade(
            labeller_of(new), store, teacher=teacher, ask=0, n_jobs=1, random_state=seed
        )
        decisions = cascade.decide(new.texts)
        with labels.store.database.reading() as connection:
            (teacher_name,) = connection.execute("SELECT teacher FROM cascade_fits").fetchone()
            learnt = labels.store.texts(records.read_fit(connection, teacher_name).learnt)
    is_local = np.isin(decisions["decided_by"].astype(str), ["terms", "teacher"])
    is_wrong = decisions["prediction"] != np.array(new.labels, object)
    return _percents(is_local, is_wrong), np.isin(log.texts, list(learnt.values()))


def answered_by_regression(features: Any, log: Split, new: Split, is_learnt: np.ndarray) -> np.ndarray:
    """The same percents for logistic regression, under the same bound on the same held-out rows.

    `features` has the rows of the log and then the new ones. Its penalty is the better of two on the latter.
    """
    labels, n_log = np.array(log.labels + new.labels), len(log.texts)
    learnt, held_out = np.flatnonzero(is_learnt), np.flatnonzero(~is_learnt)
    outcomes = []
    for cost in (10, 100):
        regression = LogisticRegression(C=cost, tol=1e-3).fit(features[learnt], labels[learnt])
        confidence = regression.predict_proba(features).max(axis=1)
        is_wrong = regression.predict(features) != labels
        threshold = choose_threshold(confidence[held_out], is_wrong[held_out], MAX_ERROR)
        outcomes.append(_percents(confidence[n_log:] >= threshold.value, is_wrong[n_log:]))
    return max(outcomes, key=lambda percents: percents[0])


def _percents(is_local: np.ndarray, is_wrong: np.ndarray) -> np.ndarray:
    return 100 * np.array([is_local.mean(), (is_local & is_wrong).mean()])


def teacher(corpora: Path) -> None:
    """From an unfiltered log, with no more labels: the mean of three seeds."""
    from benchmarks.teaching import MINILM, MULTILINGUAL, encoder

    rows = []
    for name in (*RECORDED, *STREAMS[:2]):
        corpus = read(corpora, name) if name in RECORDED else whole_corpus(corpora, name)
        distinct = dict(zip(corpus.texts, corpus.labels, strict=True))
        everything = Split(list(distinct), list(distinct.values()), [1] * len(distinct)).shuffled(0, 11_000)
        n_log = 1400 if name in RECORDED else 9000
        vectors = encoder(MULTILINGUAL if "thucnews" in name or "weibo" in name else MINILM)
        figures = []
        for seed in range(3):
            drawn = everything.shuffled(seed)
            log, new = drawn.take(range(n_log)), drawn.take(range(n_log, len(drawn.texts)))
            terms, is_learnt = answered_from_log(log, new, seed)
            tf_idf = peers.ngram_vectorizer().fit(log.texts).transform(drawn.texts)
            by_tf_idf = answered_by_regression(tf_idf, log, new, is_learnt)
            both, is_learnt = answered_from_log(log, new, seed, _Remembering(vectors))
            by_encoder = answered_by_regression(vectors.encode(drawn.texts), log, new, is_learnt)
            figures.append([terms, by_tf_idf, both, by_encoder])
        rows.append([f"{name}, {n_log:,}", *(f"{a:.1f}; {b:.1f}" for a, b in np.mean(figures, axis=0))])
    head = "Terms", "Tf-idf and regression", "Terms, then the teacher", "Encoder and regression"
    print_table(["Percent answered locally; wrongly", *head], rows)


class _Remembering:
    """An encoder that encodes each text once in a whole run."""

    def __init__(self, vectors: Any) -> None:
        self.encode = vectors.encode


def speed(corpora: Path) -> None:
    """Batches of 1,000 texts that are answered locally, against `Model.decide` on the same texts."""
    rows = []
    for name in STREAMS:
        shuffled = whole_corpus(corpora, name).shuffled(0)
        log, new = shuffled.take(range(7000)), shuffled.take(range(7000, len(shuffled.texts)))
        with new_store() as store:
            labels = termsift.Labels(store, sorted(set(shuffled.labels)))
            labels.add(log.texts, log.labels, from_llm="log", unfiltered=True)
            cascade = termsift.Cascade(labeller_of(new), store, ask=0, n_jobs=1)
            is_local = cascade.decide(new.texts)["decided_by"] == "terms"
            texts = np.array(new.texts, object)[is_local][:1000].tolist()
            jobs = [lambda one=one, texts=texts: one.decide(texts) for one in (cascade, cascade.model)]
            by_cascade, by_model = best_times(jobs, repeats=50)
        rows.append([name, 1000 * by_cascade, 1000 * by_model, by_cascade / by_model])
    print_table(["1,000 texts", "Cascade, ms", "Model, ms", "Ratio"], rows)


def million(corpora: Path) -> None:
    """A million different reviews, from nothing: the longest refit and the peak memory as they pass."""
    refits, fit, rows = [0.0], learner.fit_local_model, []

    def timed_fit(*arguments: Any) -> records.FitRecord:
        start = time.perf_counter()
        record = fit(*arguments)
        refits.append(time.perf_counter() - start)
        return record

    learner.fit_local_model = timed_fit
    labels: dict[str, str] = {}
    with new_store() as store:
        cascade = termsift.Cascade(
            lambda texts: [labels[text] for text in texts], store, ["negative", "positive"], n_jobs=1
        )
        reviews = made_up_reviews(corpora)
        for n_done in range(10_000, 1_000_001, 10_000):
            labels = dict(next(reviews) for _ in range(10_000))
            cascade.predict(list(labels))
            if n_done % 250_000 == 0:
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
                rows.append([f"{n_done:,}", f"{cascade.summary().sent:,}", max(refits), peak])
                refits[:] = [0.0]
    learner.fit_local_model = fit
    print_table(["Texts", "Sent", "Longest refit since the row above, s", "Peak memory, MiB"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(__doc__, from_nothing, recorded, contradictions, drift, teacher, speed, million)
