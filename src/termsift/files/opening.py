"""From opened files to a `FileDataset`: sample the rows, choose the columns, and check that choice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.data.cells import column_text
from termsift.data.labels import label_key
from termsift.files.columns import FirstCells, TableSample, choose_columns, listed, resolve
from termsift.files.dataset import FileDataset, by_column
from termsift.files.formats.layout import kind_of
from termsift.files.labels.cells import NO_ANSWER, LabelReader, label_reader
from termsift.files.labels.conflicts import check_items_agree, check_rows_agree, yes_no_column
from termsift.files.labels.verdicts import answer_column
from termsift.files.names import LABEL, LIKELY, is_metadata
from termsift.files.nested_lists import explicit_text_path, item_rows, list_of_rows, text_path_readings
from termsift.files.nesting import EACH, ValuePath, answer_key, parse_nested, parse_path, paths_in
from termsift.files.part import HEAD_ROWS, LabelNeed, Part, Source
from termsift.files.repeated_structure import check_is_no_log, check_lines_are_texts

# For each column, its first cells with their own types.
RawCells = dict[str, list[Any]]

_SAMPLED_PARTS = 8
# A sign shows that it joins tags only among many rows.
_SAMPLED_TAG_ROWS = 100_000
_ROWS_SEARCHED_FOR_PATHS = 5


def open_dataset(
    name: str,
    parts: list[Part],
    source: Source,
    labels: LabelNeed,
    weight: str | None,
    is_text_remembered: bool,
) -> FileDataset:
    """The dataset of files that have the same column names. `name` is what messages call them."""
    if source.label_from_name and not source.label:
        source = replace(source, label=next(iter(parts[0].constants)))
    source = _without_prefix(source, parts[0].root)
    first = _first_cells(parts)

    joins = is_text_remembered or len(source.text) > 1
    texts = tuple(explicit_text_path(name, text, first, source.label, joins) for text in source.text)
    source = replace(source, text=texts)
    if rows_path := list_of_rows(texts, list(first)):
        source = _without_prefix(_without_prefix(source, f"{rows_path}.{EACH}"), str(rows_path))
        parts = [item_rows(part, rows_path, source) for part in parts]
        first = _first_cells(parts)

    columns = list(first)
    wanted = filter(None, (*source.text, source.label if labels != "ignored" else None, weight))
    paths = {one: path for one in wanted if (path := parse_path(one, columns))}
    sample = _sample(name, first, paths, parts[0].has_header, source.label)
    _check_structure(parts[0], sample, source)
    text_columns, label_columns = choose_columns(sample, source, labels)
    # Files need not agree on how often a header is repeated, so one label column is enough.
    needed = [paths[one].column if one in paths else one for one in (*text_columns, *label_columns[:1])]
    _check_all_have(parts, needed)

    label = ",".join(label_columns) or None
    dataset = FileDataset(
        name,
        columns,
        text_columns,
        label,
        parts,
        label_columns=label_columns,
        has_tags=source.tags,
        verdict_column=answer_column(name, sample.cells, label, source.tags),
        weight_column=weight and resolve(name, list(sample.cells), weight),
        paths=paths,
        is_text_named=bool(source.text),
        finds_damage=source.skip_damaged,
    )
    if label:
        dataset.labels = _label_reader(dataset, source, first)
        _check_labels(dataset, source, sample, first)
    dataset.reading = _choices_to_remember(dataset, source, f"{parts[0].root}." if rows_path else "")
    return dataset


def all_columns(parts: Sequence[Part]) -> list[str]:
    return list(dict.fromkeys(column for part in parts for column in (*part.columns, *part.constants)))


def _without_prefix(source: Source, root: str) -> Source:
    """The source with paths that start at the rows, which lie at `root` in their file."""
    texts = tuple(name.removeprefix(f"{root}.") for name in source.text)
    return replace(source, text=texts, label=source.label and source.label.removeprefix(f"{root}."))


def _first_cells(parts: list[Part]) -> RawCells:
    """Each column's first cells, from a few of the files."""
    columns = all_columns(parts)
    first: RawCells = {column: [] for column in columns}
    step = math.ceil(len(parts) / _SAMPLED_PARTS)
    for part in parts[::step]:
        for chunk in islice(part.chunks(HEAD_ROWS), 1):
            for column, cells in by_column(part, chunk, columns).items():
                first[column] += cells
    return first


def _sample(
    name: str, first: RawCells, paths: Mapping[str, ValuePath], has_header: bool, label: str | None
) -> TableSample:
    """The first cells as text, with a column for each of the user's `paths`, and the paths to offer."""
    inner = _inner_paths(first)
    for wanted, path in paths.items():
        # A plain cell stands for any path's value, so only the nested ones show a typo in the path.
        nested = [cell for cell in map(parse_nested, first[path.column]) if not isinstance(cell, str)]
        if all(cell in (None, []) for cell in path.follow(nested)):
            raise TermsiftError(f"{name} has nothing at {wanted!r}. It has: {listed(list(inner or first))}.")
    followed = {wanted: path.follow(first[path.column]) for wanted, path in paths.items()}
    cells: FirstCells = {
        column: ["" if text in NO_ANSWER else text[:500].strip() for text in column_text(values)]
        for column, values in (first | followed).items()
    }

    varying = {
        one: path
        for one, path in inner.items()
        if not is_metadata(path.keys[-1]) and _varies(path.follow(first[path.column]))
    }
    text_paths = []
    for one, path in varying.items():
        if LABEL.rank(path.column) < LIKELY:  # The description of a label is not the row's text.
            readings = text_path_readings(one, first, label)
            text_paths += readings if len(readings) > 1 else [one]
    return TableSample(name, cells, has_header, text_paths, list(varying))


def _inner_paths(first: RawCells) -> dict[str, ValuePath]:
    """The paths of the strings inside nested cells, by the names that users give them."""
    names = dict.fromkeys(
        name
        for column, cells in first.items()
        for cell in islice(filter(None, cells), _ROWS_SEARCHED_FOR_PATHS)
        for name in paths_in(column, cell)
    )
    return {name: path for name in names if (path := parse_path(name, list(first)))}


def _varies(values: list[Any]) -> bool:
    """Whether the rows differ in this value, or there is only one."""
    return len(values) == 1 or len({answer_key(one) for one in values if one}) > 1


def _check_structure(part: Part, sample: TableSample, source: Source) -> None:
    """Check a text file that has no header, unless the user has said how its lines are to be read."""
    is_guessed = part.as_labelled is not None or (part.may_be_guarded and not part.has_header)
    if not is_guessed or source.format or source.separator:
        return
    if len(part.columns) == 1:
        check_lines_are_texts(sample.name, sample.filled[part.columns[0]])
    elif not source.text:
        # A comma after the date makes a log look like a table of two columns.
        messages = sample.filled[part.columns[-1]]
        check_is_no_log(sample.name, messages if messages and kind_of(messages[0]) == "words" else [])


def _check_all_have(parts: list[Part], columns: list[str]) -> None:
    for part in parts:
        if missing := [name for name in columns if name not in (*part.columns, *part.constants)]:
            raise TermsiftError(
                f"{part.name} has no column {missing[0]!r}, as the other files do. Its columns are: "
                f"{listed(part.columns)}. Give the files the same header."
            )


def _label_reader(dataset: FileDataset, source: Source, first: RawCells) -> LabelReader:
    cells = chain.from_iterable(map(dataset.label_cells, dataset.pieces(HEAD_ROWS)))
    sampled = list(islice(cells, _SAMPLED_TAG_ROWS if source.tags else HEAD_ROWS))
    reader = label_reader(dataset.name, source, dataset.label_columns, sampled)
    path = dataset.paths.get(dataset.label_column or "")
    if path and path.crosses_list(first[path.column]):
        return replace(reader, blank_is_unjudged=True)
    return reader


def _check_labels(dataset: FileDataset, source: Source, sample: TableSample, first: RawCells) -> None:
    """Stop at labels that contradict each other, or set the column of verdicts that explains them."""
    if len(dataset.label_columns) > 1 or dataset.verdict_column:
        return
    label = dataset.label_columns[0]
    inside = [name for name, path in _inner_paths(first).items() if path.column == label]
    # An object with one key only wraps its label, and one of scores holds no strings.
    if len(inside) > 1:
        raise TermsiftError(
            f"The labels in {label!r} of {dataset.name} are objects. "
            f"Give `label=` the path to the label inside them: {listed(inside)}."
        )
    check_items_agree(dataset, first)
    if source.label:
        dataset.verdict_column = yes_no_column(dataset, sample.cells)
    else:
        check_rows_agree(dataset, sample.cells)


def _choices_to_remember(dataset: FileDataset, source: Source, prefix: str) -> dict[str, Any]:
    """The `Dataset.reading`, by which a model reads other files as this one was read.

    A column that was found is remembered as a named one is, unless it has only a position or has the plain
    name that is found anyway. `prefix` is the path to the rows, if they are the items of nested lists.
    """
    has_header, label = dataset.parts[0].has_header, dataset.label_column
    choices: dict[str, Any] = {}
    if source.text or (has_header and dataset.text_columns != ["text"]):
        choices["text"] = [prefix + name for name in dataset.text_columns]
    is_found_by_name = has_header and len(dataset.label_columns) == 1 and label != "label"
    if label and (source.label or is_found_by_name) and not source.label_from_name:
        choices["label"] = prefix + label
    if source.label_map:
        choices["map"] = {label_key(old): new for old, new in source.label_map.items()}
    if source.whole_labels:
        choices["whole_labels"] = True
    if source.tag_separator is not None:
        choices["tag_separator"] = source.tag_separator
    return choices
