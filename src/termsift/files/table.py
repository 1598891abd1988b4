"""The user's files as one table, and the choice of its text and label columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import inert
from termsift.data.cells import column_text
from termsift.data.labels import label_key
from termsift.files.columns import choose_columns, listed, resolve, tag_columns
from termsift.files.dataset import FileDataset, by_column
from termsift.files.formats import open_parts
from termsift.files.label_cells import LabelReader, joiner_of
from termsift.files.names import name_key
from termsift.files.part import Labels, Part, Source, head

_SAMPLED_PARTS = 8


class Table:
    """What `termsift.read` returns: opened files, which stand for `X` and `y` in any function or `fit`.

    It holds no rows, except of a workbook or a JSON document. Each use reads the files again, in batches.

    Attributes
    ----------
    name
        What messages call the files.
    columns
        The names of all their columns.
    """

    def __init__(self, source: Source, scheduler: str | None = None) -> None:
        if not source.paths:
            raise TermsiftError("No input was named. Give a file, a folder, or - for standard input.")
        opened = open_parts(source)
        self.source, self.scheduler = source, scheduler
        self.name = opened[0].name if len(opened) == 1 else _joint_name(source.paths)
        self._parts = [part for part in opened if part.columns]
        if not self._parts:
            raise TermsiftError(f"There are no rows in {self.name}. Check that it is the right file.")
        self.columns = _all_columns(_align(self._parts))

    def __repr__(self) -> str:
        return inert(f"<termsift.Table {self.name}: {listed(self.columns)}>")

    def text_batches(self) -> Iterator[list[str]]:
        """The texts alone, a batch at a time."""
        return (batch.texts for batch in self.dataset("ignored").batches())

    def dataset(
        self,
        labels: Labels = "required",
        weight: str | None = None,
        remembered: Mapping[str, Any] | None = None,
        **choices: Any,
    ) -> FileDataset:
        """Find the text and label columns, and tell the user which they are.

        `choices` amend the `Source`, and `remembered` is the `reading` of a model's training file.
        """
        source, parts = self._recalling(replace(self.source, **choices), remembered or {}), self._parts
        if labels == "required" or source.label is not None:
            parts = list(map(_as_labelled, parts))
        parts = _align(parts)
        columns, has_header = _all_columns(parts), parts[0].has_header
        sample = _sample(parts, columns)
        ticked = tag_columns(self.name, sample, source) if source.tags and labels != "ignored" else []
        texts, label = choose_columns(self.name, sample, source, "ignored" if ticked else labels, has_header)

        for part in parts:
            if missing := [
                one for one in (*texts, label, *ticked) if one and one not in _all_columns([part])
            ]:
                raise TermsiftError(
                    f"{part.name} has no column {missing[0]!r}, as the other files do. Its columns are: "
                    f"{listed(part.columns)}. Give the files the same header."
                )
        label = label or ",".join(ticked) or None
        choice = f"text from {' + '.join(map(repr, texts))}" + (f", labels from {label!r}" if label else "")
        is_settled = has_header or source.header is False
        doubt = "" if is_settled else " The first row is data; if it is not, use `header=True`."
        # Predicting from a column called "text" involves no choice, and a scheduled job should stay silent.
        if labels != "ignored" or texts != ["text"]:
            progress.note(f"{self.name}: {choice}.{doubt}")

        types = {
            column: kind
            for column, kind in parts[0].types.items()
            if all(part.types.get(column) == kind for part in parts)
        }
        label_map = {label_key(old): new for old, new in source.label_map.items()}
        weight = weight and resolve(self.name, columns, weight)
        chosen = {"text": source.text and texts, "label": source.label and label, "map": label_map}
        reading = {name: value for name, value in chosen.items() if value}
        reader = LabelReader(
            label_map, source.tags, source.whole_labels, joiner_of(sample.get(label or "", ()))
        )
        return FileDataset(
            self.name, columns, texts, label, weight, types, reader, parts, self.scheduler, reading, ticked
        )

    def _recalling(self, source: Source, remembered: Mapping[str, Any]) -> Source:
        """With the columns and the map of `FileDataset.reading`, where they fit and the user gave none."""
        known = set(map(name_key, self.columns))
        texts, label = tuple(remembered.get("text", ())), remembered.get("label")
        if not source.text and set(map(name_key, texts)) <= known:
            source = replace(source, text=texts)
        if source.label is None and label and name_key(label) in known:
            source = replace(source, label=label)
        return source if source.label_map else replace(source, label_map=remembered.get("map", {}))


def _as_labelled(part: Part) -> Part:
    table = part.as_labelled and part.as_labelled()
    return replace(table, constants=part.constants) if table else part


def _all_columns(parts: list[Part]) -> list[str]:
    return list(dict.fromkeys(column for part in parts for column in (*part.columns, *part.constants)))


def _sample(parts: list[Part], columns: list[str]) -> dict[str, list[str]]:
    """For each column, its first cells that are not empty, from a few of the files."""
    sample: dict[str, list[str]] = {column: [] for column in columns}
    for part in parts[:: -(-len(parts) // _SAMPLED_PARTS)]:
        flat = [cell for _, cells in head(part.rows()) for cell in cells]
        for column, cells in by_column(part, flat, columns).items():
            sample[column] += filter(None, (text[:500].strip() for text in column_text(cells)))
    return sample


def _joint_name(paths: Sequence[str]) -> str:
    return " and ".join(paths) if len(paths) <= 2 else f"{paths[0]} and {len(paths) - 1} other files"


def _align(parts: list[Part]) -> list[Part]:
    """Give later files the first file's names, where theirs differ only in spelling or are missing."""
    aligned = parts[:1]
    for part in parts[1:]:
        first = parts[0].columns
        spelling = {name_key(name): name for name in first}
        names = [name if name in first else spelling.get(name_key(name), name) for name in part.columns]
        if not part.has_header and len(names) == len(first):
            names = first
        aligned.append(replace(part, columns=names) if len(set(names)) == len(names) else part)
    return aligned
