"""Every feature through every interface, as times against the same call on lists. One thread unless stated.

The commands run in this process, so their figures leave out starting Python, which `speed starting` times.
"""

import io
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.dataframe
import pandas as pd
import polars as pl
import pyarrow as pa

import termsift
from benchmarks.common import best_times, print_table, read, run_parts
from benchmarks.scale import made_up_reviews
from termsift.cli.main import run
from termsift.core import progress

SMALL, LARGE = 2_000, 50_000
FORMATS = ("csv", "parquet", "jsonl", "xlsx")
COLUMNS: dict[str, Callable[[pl.DataFrame], Any]] = {
    "pandas": lambda frame: pd.DataFrame(frame.to_dict(as_series=False)),
    "Polars": lambda frame: frame,
    "Arrow": lambda frame: pa.table(frame.to_dict(as_series=False)),
    "Dask": lambda frame: dask.dataframe.from_pandas(frame.to_pandas(), npartitions=4),
}


class Feature(NamedTuple):
    call: Callable[[termsift.Model, Any, Any], Any]
    command: str


FEATURES = {
    "predict": Feature(lambda model, X, y: model.decide(X), "predict {model} {file} -o {table}"),
    "predict --explain": Feature(
        lambda model, X, y: model.decide(X, explain=True), "predict {model} {file} -o {table} --explain"
    ),
    "evaluate": Feature(termsift.evaluate, "evaluate {model} {file}"),
    "diff": Feature(lambda model, X, y: termsift.diff(model, model, X, y), "diff {model} {model} {file}"),
    "monitor": Feature(lambda model, X, y: termsift.monitor(model, X), "monitor {model} {file}"),
    "report": Feature(
        lambda model, X, y: termsift.report(model, X, y).to_html(), "report {model} {file} -o {file}.html"
    ),
    "suggest": Feature(
        lambda model, X, y: termsift.suggest(model, X), "suggest {model} {file} -o {table} --force"
    ),
    "train": Feature(lambda _, X, y: termsift.train(X, y, n_jobs=1), "train {file} -o {file}.model"),
    "terms": Feature(lambda _, X, y: termsift.terms(X, y, n_jobs=1), "terms {file}"),
    "audit": Feature(lambda _, X, y: termsift.audit(X, y, top=20, n_jobs=1), "audit {file}"),
}


def made_up_questions(corpora: Path, n_classes: int) -> Iterator[tuple[str, str]]:
    """Two questions of banking77, joined. Past its own classes, a class is a pair of intents."""
    data, chance = read(corpora, "topics/banking77/train"), random.Random(0)
    questions: dict[str, list[str]] = {}
    for text, label in zip(data.texts, data.labels, strict=True):
        questions.setdefault(label, []).append(text)
    pairs = [(one, other) for one in questions for other in questions if one < other]
    classes = (
        chance.sample(pairs, n_classes) if n_classes > len(questions) else [(one, one) for one in questions]
    )
    while True:
        intents = chance.choice(classes)
        yield " ".join(chance.choice(questions[intent]) for intent in intents), " ".join(intents)


def frame_of(rows: Iterator[tuple[str, str]], size: int) -> pl.DataFrame:
    return pl.DataFrame(list(islice(rows, size)), ["text", "label"], orient="row")


def command(line: str, threads: int = 1, **paths: Path) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(notes := io.StringIO()):
        if run([*(word.format(**paths) for word in line.split()), "--threads", str(threads)]):
            raise RuntimeError(notes.getvalue())


def saved(frame: pl.DataFrame, folder: str, extension: str) -> dict[str, Path]:
    """The paths that a command's line names, with the frame written to `file`."""
    writers = frame.write_csv, frame.write_parquet, frame.write_ndjson, frame.write_excel
    writers[FORMATS.index(extension)](file := Path(folder, f"in.{extension}"))
    return {"file": file, "table": file.with_stem("out"), "model": Path(folder, "model.json")}


def through_each_door(title: str, rows: Iterator[tuple[str, str]], features: list[str]) -> None:
    model = termsift.train(*frame_of(rows, 20_000), n_terms=1000, n_jobs=1).model
    for size in (SMALL, LARGE):
        frame, table = frame_of(rows, size), []
        frames = [frame.to_dict(as_series=False), *(convert(frame) for convert in COLUMNS.values())]
        with tempfile.TemporaryDirectory() as folder:
            files = [saved(frame, folder, extension) for extension in FORMATS]
            model.save(files[0]["model"])
            for name in features:
                call, line = FEATURES[name]
                jobs = [
                    *(
                        lambda one=one, call=call: dask.compute(
                            call(model, one["text"], one["label"]), traverse=False
                        )
                        for one in frames
                    ),
                    *(partial(command, line, **paths) for paths in files),
                ]
                is_quick = best_times(jobs[:1], repeats=1)[0] < 0.5
                listed, *times = best_times(jobs, repeats=3 if is_quick else 1)
                table.append([f"`{name}`", f"{listed:.3f}", *(seconds / listed for seconds in times)])
        print_table([f"{title}, {size:,} rows", "Lists, s", *COLUMNS, *FORMATS], table)


def chinese(corpora: Path) -> None:
    through_each_door("Chinese, 2 classes", made_up_reviews(corpora), list(FEATURES))


def english(corpora: Path) -> None:
    through_each_door("English, 77 classes", made_up_questions(corpora, 77), list(FEATURES))


def many_classes(corpora: Path) -> None:
    """The analyses that learn are timed on lists alone, since reading is next to none of their time."""
    rows = made_up_questions(corpora, 2000)
    through_each_door("English, 2,000 classes", rows, ["predict", "predict --explain", "evaluate"])
    texts, labels = frame_of(rows, 20_000).to_dict(as_series=False).values()
    jobs = [partial(FEATURES[name].call, None, texts, labels) for name in ("train", "terms", "audit")]
    training, *times = best_times(jobs, repeats=1)
    print_table(
        ["2,000 classes, 20,000 rows", "`train`, s", "`terms`", "`audit`"],
        [["Time against `train`", training, *(seconds / training for seconds in times)]],
    )


def threads(corpora: Path) -> None:
    reviews, rows, training = made_up_reviews(corpora), [], "train {file} -o {model}"
    with tempfile.TemporaryDirectory() as folder:
        for line, size in ((training, 5_000), (training, LARGE), (FEATURES["predict"].command, 20 * LARGE)):
            paths = saved(frame_of(reviews, size), folder, "csv")
            one, two = best_times([partial(command, line, n, **paths) for n in (1, 2)], repeats=3)
            rows.append([f"`{line.split()[0]}`, {size:,} rows of CSV", f"{one / two:.2f}"])
    print_table(["", "Two threads against one"], rows)


if __name__ == "__main__":
    with progress.silenced(), dask.config.set(scheduler="synchronous"):
        run_parts(__doc__, chinese, english, many_classes, threads)
