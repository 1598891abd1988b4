"""Reading a CSV file, against the standard `csv` module alone."""

import csv
import gzip
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import best_times, print_table, run_parts
from termsift.files.part import Source
from termsift.files.table import Table


def count_with_csv(path: Path) -> int:
    with path.open(encoding="utf-8", newline="") as stream:
        return sum(1 for _ in csv.reader(stream)) - 1


def count_with_termsift(path: Path) -> int:
    """All that a command does: find the encoding, the dialect and the columns, then make the batches."""
    return sum(map(len, Table(Source((str(path),))).dataset().batches()))


def reading(corpora: Path) -> None:
    header, _, body = gzip.decompress((corpora / "reviews_zh" / "all.csv.gz").read_bytes()).partition(b"\n")
    with tempfile.TemporaryDirectory() as folder:
        once, tenfold = Path(folder, "once.csv"), Path(folder, "tenfold.csv")
        once.write_bytes(header + b"\n" + body)
        tenfold.write_bytes(header + b"\n" + body * 10)
        rows = count_with_csv(once)
        if (count_with_termsift(once), count_with_termsift(tenfold)) != (rows, 10 * rows):
            sys.exit("termsift and the csv module read different numbers of rows.")
        jobs = [
            partial(count_with_csv, once),
            *(partial(count_with_termsift, path) for path in (once, tenfold)),
        ]
        peer, small, large = best_times(jobs, repeats=7)
    print_table(
        ["Reading CSV", "Ratio", "Target"],
        [
            ["`reviews_zh`, against the `csv` module alone", small / peer, "at most 3"],
            ["Ten times the rows, against once", large / small, "at most 12"],
        ],
    )


if __name__ == "__main__":
    run_parts(__doc__, reading)
