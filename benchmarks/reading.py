"""Reading a CSV file, against the standard `csv` module alone.

python -m benchmarks.reading CORPORA
"""

import csv
import gzip
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from termsift.files import Source, open_table

REPEATS = 7


def count_with_csv(path: Path) -> int:
    with path.open(encoding="utf-8", newline="") as stream:
        return sum(1 for _ in csv.reader(stream)) - 1


def count_with_termsift(path: Path) -> int:
    """All that a command does: find the encoding, the dialect and the columns, then make the batches."""
    return sum(map(len, open_table(Source((str(path),))).batches()))


def best_times(jobs: list[tuple[Callable[[Path], int], Path]]) -> list[float]:
    """The jobs take turns, so that a busy spell on the machine falls on all of them."""
    best = [float("inf")] * len(jobs)
    for _ in range(REPEATS):
        for at, (count, path) in enumerate(jobs):
            start = time.perf_counter()
            count(path)
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def main(corpora: Path) -> None:
    header, _, body = gzip.decompress((corpora / "reviews_zh" / "all.csv.gz").read_bytes()).partition(b"\n")
    with tempfile.TemporaryDirectory() as folder:
        once, tenfold = Path(folder, "once.csv"), Path(folder, "tenfold.csv")
        once.write_bytes(header + b"\n" + body)
        tenfold.write_bytes(header + b"\n" + body * 10)
        rows = count_with_csv(once)
        if (count_with_termsift(once), count_with_termsift(tenfold)) != (rows, 10 * rows):
            sys.exit("termsift and the csv module read different numbers of rows.")
        peer, small, large = best_times(
            [(count_with_csv, once), (count_with_termsift, once), (count_with_termsift, tenfold)]
        )
    print("| Reader | Rows | Seconds | Ratio | Target |\n|---|---|---|---|---|")
    print(f"| `csv` module alone | {rows:,} | {peer:.3f} | | |")
    print(f"| termsift | {rows:,} | {small:.3f} | {small / peer:.1f} × the `csv` module | at most 3 |")
    print(f"| termsift | {10 * rows:,} | {large:.3f} | {large / small:.1f} × the row above | at most 12 |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
