"""Write a table with a model's predictions, as one file or as a folder of shards."""

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import Any

from termsift.api.inputs import as_model
from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.threads import thread_count
from termsift.core.wording import counted
from termsift.data.dataset import BATCH_ROWS
from termsift.files.appending import Appender, TopShare
from termsift.files.shards.naming import is_folder
from termsift.files.shards.running import write_shards
from termsift.files.table import Table
from termsift.files.top_rows import parse_share
from termsift.files.writing import check_output
from termsift.model.answers import Decisions
from termsift.model.model import Model, file_content
from termsift.model.ranking import ranking_score

__all__ = ["is_folder", "write_predictions"]

# One thread reads and writes, and it cannot keep more than these busy.
_MOST_THREADS = 8
# The scores of one piece, rows times classes, take this many floats at most.
_MOST_SCORES = 4_000_000


def write_predictions(
    model: Any,
    table: Table,
    output: str | os.PathLike[str],
    guard: bool = True,
    *,
    force: bool = False,
    keep_top: float | str | None = None,
    keep_class: Label | None = None,
    **columns: Any,
) -> int:
    """Write the rows of a table, in order, with a model's predictions added. Returns how many it wrote.

    Parameters
    ----------
    model
        A `Model` or a fitted estimator.
    table
        From `read`. It passes through in batches, so it may be larger than memory.
    output
        A file, as in `write`. If it is one of the table's files, its own cells stay as they are. A folder,
        which exists or ends in a slash, gets one output for each file, and a second call writes the rest.
    guard, force
        As in `write`. For a folder, `force` removes the earlier outputs and starts again.
    keep_top
        Write only this share of all the rows, such as 0.2 or "20%": those with the highest score.
    keep_class
        For a model of classes or tags, the one by whose probability `keep_top` ranks the rows.
    columns
        The keywords of `Model.decide`, which choose the columns to add.

    Examples
    --------
    >>> import pathlib, tempfile, termsift
    >>> model = termsift.train(["good", "bad"] * 10, ["yes", "no"] * 10).model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "new.csv")
    ...     _ = path.write_text("text\\nVery good\\nSo bad\\n")
    ...     write_predictions(model, termsift.read(path), f"{folder}/predictions.jsonl", explain=True)
    2
    """
    model, output = as_model(model), os.fspath(output)
    threads = min(thread_count(model.n_jobs), _MOST_THREADS)
    # Here each thread takes a piece of the table through every step, so the model needs none of its own.
    unthreaded = model.replace(n_jobs=1) if threads > 1 else model
    decide = partial(unthreaded.decide, **columns)
    piece_rows = min(2 * BATCH_ROWS, max(2_000, _MOST_SCORES // len(model.labels_)))
    top = _top_share(unthreaded, keep_top, keep_class)
    appender = Appender(decide, _count_unusual, guard, piece_rows, threads, top)
    added = list(decide([]))  # This refuses bad options before any long work.

    if is_folder(output):
        options = {
            "added": added,
            "min_confidence": columns.get("min_confidence") or 0,
            "guard": guard,
            "keep_top": top and [top.share, str(keep_class)],
        }
        job = {"model": hashlib.sha256(file_content(model)).hexdigest(), "options": options}
        counts = write_shards(table, appender, Path(output), model.training.reading, job, force)
    else:
        check_output(output)
        dataset = table.dataset("ignored", remembered=model.training.reading)
        counts = appender.write_file(table, dataset, output, force)

    if counts["unmatched"]:
        fate = (
            "" if model.other or model.gives_tags or model.is_ordered else ", which got the commonest class"
        )
        progress.note(f"No term matched in {counted(counts['unmatched'], 'row')}{fate}.")
    if counts["doubtful"]:
        progress.note(
            f"Left {counted(counts['doubtful'], 'row')} of {counts['rows']:,} unlabelled, "
            "under the confidence asked for."
        )
    return counts["rows"]


def _top_share(model: Model, keep_top: float | str | None, keep_class: Label | None) -> TopShare | None:
    if keep_top is not None:
        return TopShare(parse_share(keep_top), *ranking_score(model, keep_class))
    if keep_class is not None:
        raise TermsiftError("`keep_class=` goes with `keep_top=`, which says what share of the rows to keep.")
    return None


def _count_unusual(decisions: Decisions) -> dict[str, int]:
    return {"unmatched": decisions.n_unmatched, "doubtful": decisions.n_doubtful}
