"""Write each shard that is not yet written, here or on the workers of a cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from termsift.core import cluster, progress
from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.files.appending import Appender
from termsift.files.dataset import FileDataset
from termsift.files.formats.detection import Input
from termsift.files.shards.manifest import SCORES, prepare_folder, remove_scores
from termsift.files.shards.naming import Shard, name_shards
from termsift.files.table import Table, input_opener
from termsift.files.top_rows import KeptRows, keep_top, save_scores
from termsift.files.writing import check_output, write_table

# Does the work on each of some items, reports its progress under a stage, and gives the sum of the counts.
_RunAll = Callable[[Callable[[Any], Counter[str]], Sequence[Any], str], Counter[str]]


@dataclass(frozen=True)
class _ShardWriter:
    """What is done for one shard. It pickles, for a cluster."""

    appender: Appender
    open_input: Callable[[Input], FileDataset | None]
    folder: Path

    def save_scores(self, task: tuple[Shard, Path]) -> Counter[str]:
        shard, path = task
        if dataset := self.open_input(shard.input):
            return self.appender.save_scores(dataset, path)
        save_scores(path, [])
        return Counter()

    def write(self, task: tuple[Shard, KeptRows | None]) -> Counter[str]:
        shard, kept = task
        output = str(self.folder / shard.name)
        if not Path(output).parent.is_dir():
            raise TermsiftError(f"A worker cannot see {self.folder}. Choose a folder that all of them share.")
        if dataset := self.open_input(shard.input):
            return self.appender.write(dataset, output, kept)
        # An empty input has no columns to give a header.
        with write_table(output, []) if check_output(output).startswith(".jsonl") else atomic_write(output):
            return Counter()


def write_shards(
    table: Table,
    appender: Appender,
    folder: Path,
    remembered: Mapping[str, Any],
    job: Mapping[str, Any],
    force: bool,
) -> Counter[str]:
    """Write one output for each of the table's files into `folder`. Returns the counts of this run.

    `remembered` is as in `Table.dataset`. `job` has a hash of the "model", and the "options" of its columns.
    """
    shards = name_shards(table.inputs, table.source, folder)
    open_input = input_opener(table, remembered)
    if table.scheduler:
        appender = replace(appender, threads=1)  # Dask runs a task on each of a worker's threads.
    writer = _ShardWriter(appender, open_input, folder.absolute())
    # `skip_damaged` changes no output that could be written without it.
    reading = asdict(replace(open_input.source, paths=(), skip_damaged=False))
    job = {**job, "options": {**job["options"], "reading": reading}}

    with _runner(table.scheduler) as run_all:
        pending = prepare_folder(folder, shards, job, appender.top is not None, force)
        if n_finished := len(shards) - len(pending):
            progress.note(f"{folder} already has {n_finished:,} of its {counted(len(shards), 'output')}.")
        kept = _top_rows(writer, shards, run_all) if appender.top and pending else {}
        counts = run_all(writer.write, [(shard, kept.get(shard.name)) for shard in pending], "Predicting")
    remove_scores(folder)
    return counts


def _top_rows(writer: _ShardWriter, shards: list[Shard], run_all: _RunAll) -> dict[str, KeptRows]:
    """The rows to keep of each shard. Their scores stay in the folder until it is finished."""
    assert writer.appender.top
    share, _, score_name = writer.appender.top
    (writer.folder / SCORES).mkdir(exist_ok=True)
    paths = [writer.folder / SCORES / str(number) for number in range(len(shards))]
    unscored = [(shard, path) for shard, path in zip(shards, paths, strict=True) if not path.exists()]
    run_all(writer.save_scores, unscored, "Ranking")
    return {shard.name: kept for shard, kept in zip(shards, keep_top(paths, share, score_name), strict=True)}


@contextmanager
def _runner(scheduler: str | None) -> Iterator[_RunAll]:
    if scheduler is None:
        yield _run_here
        return
    with cluster.connect(scheduler) as client:
        yield partial(_run_on_cluster, client)


def _run_here(work: Callable[[Any], Counter[str]], tasks: Sequence[Any], stage: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for done, task in enumerate(tasks):
        progress.advance(stage, done, len(tasks))
        total += _reported(task[0], *_recorded(work, task))
    return total


def _run_on_cluster(
    client: Any, work: Callable[[Any], Counter[str]], tasks: Sequence[Any], stage: str
) -> Counter[str]:
    total: Counter[str] = Counter()
    results = cluster.map_parts(client, partial(_recorded, work), tasks, stage)
    for task, (counts, messages) in zip(tasks, results, strict=True):
        total += _reported(task[0], counts, messages)
    return total


class _Messages(progress.Listener):
    """Keeps a shard's notes and warnings, which nobody would see on a worker."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def note(self, message: str) -> None:
        self.notes.append(message)

    def warn(self, message: str) -> None:
        self.warnings.append(message)


def _recorded(work: Callable[[Any], Counter[str]], task: Any) -> tuple[Counter[str], _Messages]:
    messages = _Messages()
    with progress.listening(messages):
        return work(task), messages


def _reported(shard: Shard, counts: Counter[str], messages: _Messages) -> Counter[str]:
    for message in messages.notes:
        progress.note(message if shard.input.name in message else f"{shard.name}: {message}")
    for message in messages.warnings:
        progress.warn(message)
    return counts
