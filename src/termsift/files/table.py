"""The user's files as one table, and the choice of its text and label columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted, first_few, inert
from termsift.data.cells import column_text
from termsift.data.labels import label_key
from termsift.files.columns import choose_columns, listed, resolve, verdict_column
from termsift.files.dataset import FileDataset, by_column
from termsift.files.formats import open_parts
from termsift.files.label_cells import NO_ANSWER, check_map, label_reader
from termsift.files.names import name_key
from termsift.files.nesting import opened, parse_path, paths_in
from termsift.files.part import HEAD_ROWS, LabelNeed, Part, Source
from termsift.files.tag_rows import find_tag_rows, unasked_tags

_SAMPLED_PARTS = 8
_SAMPLED_TAG_ROWS = 100_000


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
        parts = open_parts(source)
        self.source, self.scheduler = source, scheduler
        self.name = parts[0].name if len(parts) == 1 else _joint_name(source.paths)
        self._parts = [part for part in parts if part.columns]
        if not self._parts:
            raise TermsiftError(f"There are no rows in {self.name}. Check that it is the right file.")
        self.columns = _all_columns(_align(self._parts))

    def __repr__(self) -> str:
        return inert(f"<termsift.Table {self.name}: {listed(self.columns)}>")

    def declares_tags(self, label: Any = None) -> bool:
        """Whether its labels, or those in the column `label`, are tags without the user's saying so."""
        return False

    def text_batches(self) -> Iterator[list[str]]:
        """The texts alone, a batch at a time."""
        return (batch.texts for batch in self.dataset("ignored").batches())

    def dataset(
        self,
        labels: LabelNeed = "required",
        weight: str | None = None,
        remembered: Mapping[str, Any] | None = None,
        **choices: Any,
    ) -> FileDataset:
        """The rows, with their text and label columns found. The user is told which those are.

        `choices` amend the `Source`, and `remembered` is the `reading` of a model's training file.
        """
        asked = replace(self.source, **choices)
        source, parts = self._recalling(asked, remembered or {}), self._parts
        if labels == "required" or source.label is not None:
            parts = list(map(_as_labelled, parts))
        dataset = self._settled(_align(parts), source, labels, weight)

        texts, label = dataset.text_columns, dataset.label_column
        choice = f"text from {' + '.join(map(repr, texts))}" + (f", labels from {label!r}" if label else "")
        is_settled = parts[0].has_header or source.header is False
        doubt = "" if is_settled else " The first row is data; if it is not, use `header=True`."
        if label and label != "prediction" and "prediction" in dataset.columns and not source.label:
            doubt += ' For the predicted classes, use `label="prediction"`.'
        # Predicting from a column called "text" involves no choice, and a scheduled job should stay silent.
        if labels != "ignored" or texts != ["text"]:
            progress.note(f"{self.name}: {choice}.{doubt}")
        if label and asked.label_map:
            check_map(self.name, asked.label_map, dataset.label_spellings())
        if label and not source.label_map:
            _note_class_names(dataset, parts[0].class_names.get(label, ()))
        if source.skip_damaged:
            _note_damage(dataset)
        if label and source.tags:
            tag_rows = find_tag_rows(dataset, source.finished, bool(dataset.verdict_column))
            if dataset.verdict_column and label not in (dataset.verdict_column, "accept"):
                questions = replace(dataset, verdict_column=None)
                tag_rows = replace(tag_rows, unasked=unasked_tags(questions, dataset.verdict_column))
            dataset.tag_rows = tag_rows
        return dataset

    def _settled(
        self, parts: list[Part], source: Source, labels: LabelNeed, weight: str | None
    ) -> FileDataset:
        columns, root = _all_columns(parts), parts[0].root + "."
        if source.label_from_name and not source.label:
            source = replace(source, label=next(iter(parts[0].constants)))
        label = source.label and source.label.removeprefix(root)
        source = replace(source, text=tuple(name.removeprefix(root) for name in source.text), label=label)

        first = _first_cells(parts, columns)
        wanted = filter(None, (*source.text, label if labels != "ignored" else None, weight))
        paths = {name: path for name in wanted if (path := parse_path(name, columns))}
        inner = _inner_paths(first)
        for name, path in paths.items():
            # A plain cell stands for any path's value, so only the nested ones show a slip in it.
            nested = [cell for cell in map(opened, first[path.column]) if not isinstance(cell, str)]
            if all(cell in (None, []) for cell in path.follow(nested)):
                raise TermsiftError(
                    f"{self.name} has nothing at {name!r}. It has: {listed(inner or columns)}."
                )
            first[name] = path.follow(first[path.column])
        sample = {
            name: ["" if text in NO_ANSWER else text[:500].strip() for text in column_text(cells)]
            for name, cells in first.items()
        }
        texts, label_columns = choose_columns(self.name, sample, source, labels, parts[0].has_header, inner)
        # Files need not agree on how often a header is repeated.
        needed = [paths[name].column if name in paths else name for name in (*texts, *label_columns[:1])]
        for part in parts:
            if missing := [name for name in needed if name not in (*part.columns, *part.constants)]:
                raise TermsiftError(
                    f"{part.name} has no column {missing[0]!r}, as the other files do. Its columns are: "
                    f"{listed(part.columns)}. Give the files the same header."
                )

        label = ",".join(label_columns) or None
        dataset = FileDataset(
            self.name,
            columns,
            texts,
            label,
            parts,
            label_columns=label_columns,
            has_tags=source.tags,
            verdict_column=verdict_column(self.name, sample, label, source.tags),
            weight_column=weight and resolve(self.name, list(sample), weight),
            paths=paths,
            finds_damage=source.skip_damaged,
            scheduler=self.scheduler,
        )
        if label:
            # A sign shows that it joins tags only among many rows.
            n_rows = _SAMPLED_TAG_ROWS if source.tags else HEAD_ROWS
            cells = islice(chain.from_iterable(map(dataset.label_cells, dataset.pieces(HEAD_ROWS))), n_rows)
            dataset.labels = label_reader(self.name, source, label_columns, list(cells))
            if label in paths and paths[label].crosses_list(first[paths[label].column]):
                dataset.labels = replace(dataset.labels, blank_is_unjudged=True)
        chosen = {
            "text": source.text and texts,
            "label": source.label and not source.label_from_name and label,
            "map": {label_key(old): new for old, new in source.label_map.items()},
            "whole_labels": source.whole_labels,
        }
        dataset.reading = {name: value for name, value in chosen.items() if value} | (
            {} if source.tag_separator is None else {"tag_separator": source.tag_separator}
        )
        return dataset

    def _recalling(self, source: Source, remembered: Mapping[str, Any]) -> Source:
        """The source with the choices in `FileDataset.reading`, where they fit and the user gave none."""
        known = set(map(name_key, self.columns))

        def fits(name: str) -> bool:
            is_there = name_key(name) in known or parse_path(name, self.columns) is not None
            return is_there or {*map(name_key, name.split(","))} <= known

        texts, label = tuple(remembered.get("text", ())), remembered.get("label")
        if not source.text and all(map(fits, texts)):
            source = replace(source, text=texts)
        elif not source.text and len(self.columns) > 1:
            progress.note(
                f"The model was trained on {' + '.join(map(repr, texts))}, which {self.name} lacks."
            )
        if source.label is None and not source.label_from_name and label and fits(label):
            source = replace(source, label=label)
        if source.tag_separator is None and isinstance(sign := remembered.get("tag_separator"), str):
            source = replace(source, tag_separator=sign)
        if remembered.get("whole_labels"):
            source = replace(source, whole_labels=True)
        return source if source.label_map else replace(source, label_map=remembered.get("map", {}))


def _as_labelled(part: Part) -> Part:
    table = part.as_labelled and part.as_labelled()
    return replace(table, constants=part.constants) if table else part


def _all_columns(parts: list[Part]) -> list[str]:
    return list(dict.fromkeys(column for part in parts for column in (*part.columns, *part.constants)))


def _first_cells(parts: list[Part], columns: list[str]) -> dict[str, list[Any]]:
    """Each column's first cells, from a few of the files."""
    first: dict[str, list[Any]] = {column: [] for column in columns}
    for part in parts[:: -(-len(parts) // _SAMPLED_PARTS)]:
        for chunk in islice(part.chunks(HEAD_ROWS), 1):
            for column, cells in by_column(part, chunk, columns).items():
                first[column] += cells
    return first


def _inner_paths(first: Mapping[str, list[Any]]) -> list[str]:
    """The paths of the strings inside nested cells."""
    found = (path for name, cells in first.items() for cell in cells[:5] for path in paths_in(name, cell))
    return [path for path in dict.fromkeys(found) if path not in first]


def _note_class_names(dataset: FileDataset, names: Sequence[str]) -> None:
    if any(name != str(number) for number, name in enumerate(names)):
        pairs = [f"{number}=" + re.sub("[,，=＝]", r"\\\g<0>", name) for number, name in enumerate(names)]
        progress.note(
            f'The labels of {dataset.name} are numbers. For their names, use `map="{",".join(pairs)}"`.'
        )


def _note_damage(dataset: FileDataset) -> None:
    places = [str(piece.place(at)) for piece in dataset.pieces() for at in piece.damaged]
    if places:
        fate = "are left out" if dataset.label_column else "keep their rows, with \ufffd for the damage"
        progress.warn(
            f"Found {counted(len(places), 'damaged text')}: {first_few(places, 3)}. Such texts {fate}."
        )


def _joint_name(paths: Sequence[str]) -> str:
    return " and ".join(paths) if len(paths) <= 2 else f"{paths[0]} and {len(paths) - 1} other files"


def _align(parts: list[Part]) -> list[Part]:
    """The files with the first one's column names, where theirs differ only in spelling or are missing."""
    aligned = parts[:1]
    for part in parts[1:]:
        first = parts[0].columns
        spelling = {name_key(name): name for name in first}
        names = [name if name in first else spelling.get(name_key(name), name) for name in part.columns]
        if not part.has_header and len(names) == len(first):
            names = first
        aligned.append(replace(part, columns=names) if len(set(names)) == len(names) else part)
    return aligned
