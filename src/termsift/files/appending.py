"""Write a table again with columns that are computed from its texts, a piece at a time."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.threads import map_in_order
from termsift.core.wording import free_name
from termsift.data.dataset import Batch
from termsift.files.dataset import FileDataset, TableRows
from termsift.files.formats.polars_columns import rows_at
from termsift.files.formats.write_workbook import check_sheet_rows
from termsift.files.replacing import check_result_replaceable
from termsift.files.table import Table
from termsift.files.top_rows import KeptRows, keep_top, save_scores
from termsift.files.writing import check_output, write_table

Columns = Mapping[str, Any]
Value = TypeVar("Value")


class TopShare(NamedTuple):
    """Asks for only the `share` of the rows whose texts get the highest `score`."""

    share: float
    score: Callable[[Any], Array]
    score_name: str


class _Piece(NamedTuple):
    rows: TableRows
    kept: Array | None = None  # the positions of the rows to write, if not all
    columns: Columns | None = None  # the new columns, if a cluster has made them


@dataclass(frozen=True)
class Appender:
    """Writes tables with the columns that `compute` gives for their texts. It pickles, for a cluster.

    `count` says what to add up about each piece's new columns, besides the "rows".
    """

    compute: Callable[[Any], Columns]
    count: Callable[[Any], Mapping[str, int]]
    guard: bool
    piece_rows: int
    threads: int
    top: TopShare | None = None

    def write_file(self, table: Table, dataset: FileDataset, output: str, force: bool) -> Counter[str]:
        """Write the table's `dataset` to one file, which may be its own. Returns the counts."""
        is_in_place = _replaces_input(table, dataset, output)
        check_result_replaceable(output, ["prediction"], force or is_in_place)
        if self.top is None:
            return self.write(dataset, output, is_in_place=is_in_place)
        if is_in_place:
            raise TermsiftError(
                f"Writing {output} would replace the input, and lose the rows that `keep_top=` leaves out. "
                "Put it elsewhere."
            )
        with tempfile.TemporaryDirectory(prefix="termsift-") as folder:
            scores = Path(folder, "scores")
            self.save_scores(dataset, scores)
            (kept,) = keep_top([scores], self.top.share, self.top.score_name)
            # The rows are read here in any case, and few of them need their columns.
            return self.write(replace(dataset, scheduler=None), output, kept)

    def save_scores(self, dataset: FileDataset, path: Path) -> Counter[str]:
        """Write each row's score, by which `top` chooses, to `path`. Returns the count of rows."""
        assert self.top
        score = self.top.score
        if dataset.scheduler:
            scores = _on_cluster(score, dataset, "Ranking")
        else:
            pieces = dataset.pieces(self.piece_rows)
            scores = map_in_order(lambda piece: score(dataset.texts(piece)), pieces, self.threads)
        counts: Counter[str] = Counter()

        def counting(some: Array) -> Array:
            counts["rows"] += len(some)
            progress.advance("Ranking", counts["rows"])
            return some

        save_scores(path, map(counting, scores))
        return counts

    def write(
        self, dataset: FileDataset, output: str, kept: KeptRows | None = None, is_in_place: bool = False
    ) -> Counter[str]:
        """Write all the rows, or those that are `kept`, whatever is at `output`. Returns the counts.

        Where the output replaces the input, the guard applies to the new columns alone.
        """
        extension = check_output(output)
        added: list[str] = []
        for name in self.compute([]):
            added.append(free_name(name, dataset.columns + added))
        guarded = added if self.guard and is_in_place else self.guard
        if extension == ".xlsx" and kept is None:
            for n_rows in accumulate(len(piece.numbers) for piece in dataset.pieces()):
                check_sheet_rows(n_rows)

        counts: Counter[str] = Counter()
        with write_table(output, dataset.columns + added, guarded, dataset.types) as writer:

            def encode(piece: _Piece) -> tuple[Any, Columns]:
                cells, records = _own_cells(piece, extension.startswith(".jsonl"))
                columns = piece.columns or self.compute(rows_at(dataset.texts(piece.rows), piece.kept))
                return writer.encode(
                    cells | dict(zip(added, columns.values(), strict=True)), records
                ), columns

            for encoded, columns in map_in_order(encode, self._pieces(dataset, kept), self.threads):
                writer.append(encoded)
                counts.update(self.count(columns), rows=len(next(iter(columns.values()))))
                progress.advance("Predicting", counts["rows"])
        return counts

    def _pieces(self, dataset: FileDataset, kept: KeptRows | None) -> Iterator[_Piece]:
        if dataset.scheduler:
            # Workers send back only the new columns. The rows that they belong to are read again here.
            computed = _on_cluster(self.compute, dataset, "Predicting")
            for rows, columns in zip(dataset.pieces(), computed, strict=True):
                yield _Piece(rows, columns=columns)
            return
        for rows in dataset.pieces(self.piece_rows):
            if kept is None:
                yield _Piece(rows)
            elif len(positions := kept.next_positions(len(rows.numbers))):
                yield _Piece(rows, positions)


def _own_cells(piece: _Piece, is_json: bool) -> tuple[dict[str, Any], Any]:
    """The input's cells to write. From JSON to JSON, its records stand for all but those of its path."""
    cells, part = piece.rows.cells, piece.rows.part
    records = piece.rows.records if is_json else None
    if records is not None:
        cells = {name: cells[name] for name in part.constants if name not in part.columns}
        records = rows_at(records, piece.kept)
    return {name: rows_at(column, piece.kept) for name, column in cells.items()}, records


def _replaces_input(table: Table, dataset: FileDataset, output: str) -> bool:
    """Whether the output is one of the table's files. That is refused if it would lose any of the file."""
    for path in table.source.paths:
        with suppress(OSError):
            if output != "-" and os.path.samestat(
                os.fstat(0) if path == "-" else Path(path).stat(), Path(output).stat()
            ):
                if dataset.finds_damage or any(part.holds_more for part in dataset.parts):
                    raise TermsiftError(
                        f"Writing {output} would replace the input, and lose what it holds besides its rows, "
                        "such as a title, other sheets or damaged bytes. Put it elsewhere."
                    )
                return True
    return False


def _on_cluster(compute: Callable[[Any], Value], dataset: FileDataset, stage: str) -> Iterator[Value]:
    """The result of `compute` for the texts of each batch, in order."""
    return chain.from_iterable(dataset.map_parts(partial(_compute_batches, compute), stage))


def _compute_batches(compute: Callable[[Any], Value], batches: Iterable[Batch]) -> list[Value]:
    return [compute(batch.texts) for batch in batches]
