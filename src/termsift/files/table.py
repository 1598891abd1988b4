"""The user's files as one table, and the dataset that its text and label columns give."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted, first_few, inert
from termsift.data.tags import classes_in
from termsift.files.columns import listed
from termsift.files.dataset import FileDataset
from termsift.files.formats.detection import Input, find_inputs, open_parts
from termsift.files.labels.cells import check_map
from termsift.files.labels.tag_rows import TagRows, find_tag_rows, unasked_tags
from termsift.files.names import TEXT, name_key
from termsift.files.nesting import parse_path
from termsift.files.opening import all_columns, open_dataset
from termsift.files.part import LabelNeed, Part, Source

_SHOWN_CHARACTERS = 60


def _no_rows(name: str) -> TermsiftError:
    return TermsiftError(f"There are no rows in {name}. Check that it is the right file.")


class Table:
    """What `termsift.read` returns: opened files, which stand for `X` and `y` in any function or `fit`.

    It holds no rows, except of a workbook or a JSON document. Each use reads the files again, in batches.
    Printing it shows its first text and label as they are read.

    Attributes
    ----------
    name
        What messages call the files.
    columns
        The names of all their columns.
    """

    inputs: Sequence[Input] = ()

    def __init__(self, source: Source, scheduler: str | None = None) -> None:
        if not source.paths:
            raise TermsiftError("No input was named. Give a file, a folder, or - for standard input.")
        self.source, self.scheduler = source, scheduler
        self.inputs = find_inputs(source)
        self.name = _joint_name(["standard input" if path == "-" else path for path in source.paths])
        # Opening a file may take a pass over it. Several wait, since shards are opened one at a time.
        if len(self.inputs) < 2 or not all(one.is_file for one in self.inputs):
            parts = self._parts
            self.name = parts[0].name if len(self.inputs) == 1 else self.name

    @cached_property
    def columns(self) -> list[str]:
        return all_columns(_align(self._parts))

    @cached_property
    def _parts(self) -> list[Part]:
        parts = [part for part in open_parts(self.source, list(self.inputs)) if part.columns]
        if not parts:
            raise _no_rows(self.name)
        return parts

    def __repr__(self) -> str:
        described = f"{self.name}: {listed(self.columns)}"
        # Where columns have yet to be chosen, the use of the table says so.
        needs: tuple[LabelNeed, ...] = ("required", "ignored")
        for labels in needs:
            with suppress(TermsiftError), progress.silenced():
                dataset = self._open(self.source, labels)
                return inert(f"<termsift.Table {described}; {_describe(dataset)}>")
        return inert(f"<termsift.Table {described}>")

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
        """The rows, with their text and label columns found. A note shows those, and the first row.

        `choices` amend the `Source`, and `remembered` is the `reading` of a model's training file.
        """
        asked = replace(self.source, **choices)
        source = self._with_remembered(asked, remembered or {})
        dataset = self._open(source, labels, weight, is_text_remembered=source.text != asked.text)

        first, label = dataset.parts[0], dataset.label_column
        # Applying a model to a column called "text" is no guess, and a scheduled job should stay silent.
        is_plain = dataset.text_columns == ["text"] and first.has_header and not first.as_labelled
        if labels != "ignored" or remembered is None or not is_plain:
            progress.note(f"{self.name}: {_describe(dataset)}{_alternatives(dataset, source)}")
        if label and asked.label_map:
            check_map(self.name, asked.label_map, dataset.label_spellings())
        if label and not source.label_map:
            _note_class_names(dataset, first.class_names.get(label, ()))
        if source.skip_damaged:
            _note_damage(dataset)
        if label and source.tags:
            dataset.tag_rows = _tag_rows(dataset, source.finished)
        return dataset

    def _open(
        self, source: Source, labels: LabelNeed, weight: str | None = None, is_text_remembered: bool = False
    ) -> FileDataset:
        expects_labels = labels == "required" or source.label is not None
        parts = list(map(_as_labelled, self._parts)) if expects_labels else self._parts
        dataset = open_dataset(self.name, _align(parts), source, labels, weight, is_text_remembered)
        dataset.scheduler = self.scheduler
        return dataset

    def _with_remembered(self, source: Source, remembered: Mapping[str, Any]) -> Source:
        """The source with the choices in `FileDataset.reading`, where they fit and the user gave none."""
        texts, label = tuple(remembered.get("text", ())), remembered.get("label")
        if not source.text and all(map(self._has_column, texts)):
            source = replace(source, text=texts)
        elif not source.text and len(self.columns) > 1:
            tell = progress.note if any(map(TEXT.is_certain, self.columns)) else progress.warn
            tell(f"The model was trained on {' + '.join(map(repr, texts))}, which {self.name} lacks.")
        if source.label is None and not source.label_from_name and label and self._has_column(label):
            source = replace(source, label=label)
        if source.tag_separator is None and isinstance(sign := remembered.get("tag_separator"), str):
            source = replace(source, tag_separator=sign)
        if remembered.get("whole_labels"):
            source = replace(source, whole_labels=True)
        return source if source.label_map else replace(source, label_map=remembered.get("map", {}))

    def _has_column(self, name: str) -> bool:
        """Whether `name` is a column, a path into one, or several columns with commas between them."""
        known = set(map(name_key, self.columns))
        if name_key(name) in known or parse_path(name, self.columns):
            return True
        return known.issuperset(map(name_key, name.split(",")))


@dataclass(frozen=True)
class InputOpener:
    """Gives the dataset of one file of a table, or None if it is empty. It pickles, for a cluster."""

    source: Source  # with the text columns that were chosen
    asked: Source
    columns: list[str]  # of the table's first file

    def __call__(self, one: Input) -> FileDataset | None:
        part = one.open(self.asked)
        if not part.columns:
            return None
        # An output keeps its input's path, and with it the values of a subfolder such as `label=spam`.
        part = replace(_named_like(part, self.columns), constants={})
        dataset = open_dataset(part.name, [part], self.source, "ignored", None, is_text_remembered=True)
        if self.source.skip_damaged:
            _note_damage(dataset)
        return dataset


def input_opener(table: Table, remembered: Mapping[str, Any]) -> InputOpener:
    """What opens each of the table's inputs by itself, with the text columns of the first that has rows."""
    for one in table.inputs:
        part = table._parts[0] if len(table.inputs) == 1 else one.open(table.source)
        if part.columns:
            first = copy(table)
            first.name, first._parts, first.columns = part.name, [part], all_columns([part])
            dataset = first.dataset("ignored", remembered=remembered)
            text = tuple(dataset.reading.get("text", dataset.text_columns))
            return InputOpener(replace(table.source, text=text), table.source, part.columns)
    raise _no_rows(table.name)


def label_advice(table: Table, tags: bool) -> str | None:
    """How to get the labels that training would take from a table, or None if it has none by name."""
    try:
        with progress.silenced():
            label = table.dataset("optional", tags=tags).label_column
    except TermsiftError as error:
        return str(error)
    return label and f'If it has some, name their column: `label="{label}"`.'


def _describe(dataset: FileDataset) -> str:
    """The columns that were chosen, and the first text and label that they give."""
    columns = f"text from {' + '.join(map(repr, dataset.text_columns))}"
    if dataset.label_column:
        columns += f", labels from {dataset.label_column!r}"
    if (row := dataset.first_row()) is None:
        return f"{columns}."
    place, text, label = row
    where = (
        f"The file {place.number}" if place.unit == "file" else f"{place.unit.capitalize()} {place.number}"
    )
    labelled = f", labelled {' and '.join(map(_quoted, classes_in(label)))}" if label else ""
    return f"{columns}. {where} reads {_quoted(text)}{labelled}."


def _quoted(text: str) -> str:
    """The start of a text in quotes, on one line, with control characters spelt out."""
    start = text[:_SHOWN_CHARACTERS] + ("..." if len(text) > _SHOWN_CHARACTERS else "")
    return repr(start)


def _alternatives(dataset: FileDataset, source: Source) -> str:
    """Sentences that name the option to use if a guess was wrong."""
    advice = ""
    if not dataset.parts[0].has_header and source.header is not False:
        advice += " The first row is data; if it is not, use `header=True`."
    has_predictions = "prediction" in dataset.columns
    if has_predictions and dataset.label_column not in (None, "prediction") and not source.label:
        advice += ' For the predicted classes, use `label="prediction"`.'
    return advice


def _tag_rows(dataset: FileDataset, finished: bool | None) -> TagRows:
    verdicts = dataset.verdict_column
    tag_rows = find_tag_rows(dataset, finished, are_verdicts=bool(verdicts))
    if not verdicts or dataset.label_column in (verdicts, "accept"):
        return tag_rows
    questions = replace(dataset, verdict_column=None)
    return replace(tag_rows, unasked=unasked_tags(questions, verdicts))


def _as_labelled(part: Part) -> Part:
    table = part.as_labelled and part.as_labelled()
    return replace(table, constants=part.constants) if table else part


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
    return parts[:1] + [_named_like(part, parts[0].columns) for part in parts[1:]]


def _named_like(part: Part, columns: list[str]) -> Part:
    spelling = {name_key(name): name for name in columns}
    names = [name if name in columns else spelling.get(name_key(name), name) for name in part.columns]
    if not part.has_header and len(names) == len(columns):
        names = columns
    return replace(part, columns=names) if len(set(names)) == len(names) else part
