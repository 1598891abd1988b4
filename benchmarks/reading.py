"""Reading files against the standard library alone, and labelling a file against labelling a list."""

import csv
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

import termsift
from benchmarks.common import best_times, print_table, run_parts


def reviews(corpora: Path) -> pl.DataFrame:
    return pl.read_csv(corpora / "reviews_zh" / "all.csv.gz", infer_schema=False)


def count_with_csv(path: Path) -> int:
    with path.open(encoding="utf-8", newline="") as stream:
        return sum(1 for _ in csv.reader(stream)) - 1


def count_with_json(path: Path) -> int:
    with path.open(encoding="utf-8") as stream:
        return sum(1 for _ in map(json.loads, stream))


def count_with_termsift(path: Path) -> int:
    """All that a command does: find the encoding, the dialect and the columns, then make the batches."""
    return sum(map(len, termsift.read(path).dataset().batches()))


def reading(corpora: Path) -> None:
    frame = reviews(corpora)
    with tempfile.TemporaryDirectory() as folder:
        once, tenfold, records = (Path(folder, name) for name in ("once.csv", "tenfold.csv", "once.jsonl"))
        frame.write_csv(once)
        pl.concat([frame] * 10).write_csv(tenfold)
        frame.write_ndjson(records)
        jobs = [
            partial(count_with_csv, once),
            partial(count_with_json, records),
            *(partial(count_with_termsift, path) for path in (once, records, tenfold)),
        ]
        if [job() for job in jobs] != [len(frame)] * 4 + [10 * len(frame)]:
            sys.exit("termsift and the standard library read different numbers of rows.")
        csv_alone, json_alone, small, lines, large = best_times(jobs, repeats=5)
    print_table(
        ["Reading", "Ratio", "Target"],
        [
            ["`reviews_zh` as CSV, against the `csv` module alone", small / csv_alone, "at most 3"],
            ["Ten times the rows, against the `csv` module alone", large / 10 / csv_alone, "at most 3"],
            ["Ten times the rows, against once", large / small, "at most 12"],
            ["As JSON Lines, against the `json` module alone", lines / json_alone, "at most 3"],
        ],
    )


def predicting(corpora: Path) -> None:
    frame = reviews(corpora)
    model = termsift.train(*frame.sample(5_000, seed=0).select("text", "label"), n_terms=1_000).model
    one, two = model.replace(n_jobs=1), model.replace(n_jobs=2)
    frame = pl.concat([frame] * 5)
    texts, rows = frame["text"].to_list(), []
    writers = {"csv": frame.write_csv, "parquet": frame.write_parquet, "jsonl": frame.write_ndjson}
    with tempfile.TemporaryDirectory() as folder:
        for extension, write in writers.items():
            write(path := Path(folder, f"in.{extension}"))
            table, output = termsift.read(path), path.with_stem("out")
            files = [partial(termsift.write_predictions, each, table, output) for each in (one, two)]
            listed, single, double = best_times([partial(one.predict, texts), *files], repeats=3)
            rows.append([extension, single / listed, single / double])
    print_table(["From file to file", "Time, against `predict` on a list", "Speed-up on two threads"], rows)


if __name__ == "__main__":
    run_parts(__doc__, reading, predicting)
