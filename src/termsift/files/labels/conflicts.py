"""Stop where a text has contradicting labels, and the file's structure says why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.cells import column_text
from termsift.data.labels import label_key
from termsift.files.dataset import FileDataset
from termsift.files.labels.cells import TRUTH_VALUES
from termsift.files.names import LABEL, LIKELY, is_metadata
from termsift.files.nesting import MAJORITY, answer_key
from termsift.files.part import HEAD_ROWS

# For each column, its first cells as text.
Sample = Mapping[str, Sequence[str]]

# Such files are often sorted by the explaining column, so the first rows alone show no conflict.
_SEARCHED_CHUNKS = 50
_MAX_GROUP_VALUES = 100
_MIN_CONFLICTS = 5
_MIN_CONFLICT_SHARE = 0.05
_MIN_EXPLAINED_SHARE = 0.9


class Conflicts(NamedTuple):
    """Texts whose rows have different labels, and the column that tells those rows apart."""

    n_texts: int
    example: str
    column: str


def check_items_agree(dataset: FileDataset, first_cells: Mapping[str, Sequence[Any]]) -> None:
    """Stop if the label's path leads through a list whose items, such as two people's answers, differ.

    With tags it only warns, since a text then gets the tags of all the items.
    """
    path = dataset.paths.get(dataset.label_column or "")
    if path is None or dataset.labels.whole:
        return
    depth = path.branching_depth(first_cells[path.column])
    if depth is None:
        return
    n_differing, example, has_repeats = 0, "", False
    for piece in dataset.pieces():
        for position, cell in enumerate(piece.cells[path.column]):
            answers = list(map(answer_key, path.values_by_item(depth, cell)))
            has_repeats |= len(set(answers)) < len(answers)
            if len(set(answers)) > 1:
                n_differing += 1
                shown = sorted({repr(", ".join(sorted(answer))) for answer in answers})
                example = example or f"{piece.place(position)} has {' and '.join(shown[:3])}"
    # A list of a text's tags never names one twice. A list of people's answers does, where they agree.
    if not n_differing or (dataset.has_tags and not has_repeats):
        return
    answers_at, texts = repr(str(path.prefix(depth))), counted(n_differing, "text")
    ways_on = (
        f'Use `label="{path.with_step(depth, MAJORITY)}"` for the answer that most give, which leaves a tie '
        f'unlabelled, or `label="{path.with_step(depth, "0")}"` for the first answer.'
    )
    if not has_repeats:
        raise TermsiftError(
            f"There are several labels in {answers_at} for {texts}: {example}. Use `tags=True` to give a "
            f"text several labels. If they are different people's answers, those disagree. {ways_on}"
        )
    message = f"The answers in {answers_at} disagree for {texts}: {example}. {ways_on}"
    if not dataset.has_tags:
        raise TermsiftError(message)
    progress.warn(f"{message} As it is, each text has the tags of all its answers.")


def check_rows_agree(dataset: FileDataset, sample: Sample) -> None:
    """Stop if many texts have rows with different labels, and another column tells those rows apart."""
    label = dataset.label_column or ""
    is_yes_no = _is_yes_no(sample[label])
    if dataset.has_tags and not is_yes_no:
        return  # A row for each of a text's tags is a usual form.
    others = [name for name in sample if name not in (label, *dataset.text_columns)]
    candidates = [name for name in others if not is_metadata(name) or name.casefold().endswith("id")]
    conflicts = _find_conflicts(
        dataset, label, [name for name in candidates if _has_few_values(sample[name])]
    )
    if conflicts is None:
        return
    column = conflicts.column
    if is_yes_no and LABEL.rank(label) >= LIKELY:
        way_on = (
            f'If {label!r} says whether {column!r} applies to the text, use `label="{column}"`, '
            "with `tags=True` if several may apply. Otherwise keep"
        )
    else:
        way_on = "Keep"
    raise TermsiftError(
        f"In {dataset.name}, the rows of {counted(conflicts.n_texts, 'text')} disagree on {label!r}, "
        f"as those of {conflicts.example[:60]!r} do. Each row is for another {column!r}. {way_on} the rows "
        f'of one {column!r} in a file of their own, or use `label="{label}"` to take every row as it is.'
    )


def yes_no_column(dataset: FileDataset, sample: Sample) -> str | None:
    """The column that says whether each row's label applies, where a text has a row for each label."""
    label = dataset.label_column or ""
    for name, cells in sample.items():
        is_candidate = name != label and LABEL.rank(name) >= LIKELY and _is_yes_no(cells)
        if is_candidate and _find_conflicts(dataset, name, [label]):
            progress.note(f"A row's {label!r} is its label only where {name!r} is true.")
            return name
    return None


def _find_conflicts(dataset: FileDataset, label: str, candidates: list[str]) -> Conflicts | None:
    """The conflicts in the column `label`, if there are many and one of the `candidates` explains them."""
    if not candidates:
        return None
    rows_by_text: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)
    for text, row in _rows(dataset, [label, *candidates]):
        if text.strip() and row[0].strip():
            rows_by_text[text].append(row)
    conflicting = {
        text: rows
        for text, rows in rows_by_text.items()
        if len(rows) > 1 and len({label_key(row[0]) for row in rows}) > 1
    }
    if len(conflicting) < max(_MIN_CONFLICTS, _MIN_CONFLICT_SHARE * len(rows_by_text)):
        return None
    for at, name in enumerate(candidates, 1):
        # A column that only restates the label, as its number does, explains nothing.
        restates_label = _determines_label(chain.from_iterable(rows_by_text.values()), at)
        n_explained = sum(_determines_label(rows, at) for rows in conflicting.values())
        if not restates_label and n_explained >= _MIN_EXPLAINED_SHARE * len(conflicting):
            return Conflicts(len(conflicting), next(iter(conflicting)), name)
    return None


def _rows(dataset: FileDataset, columns: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The first rows' texts, each with its cells in `columns`."""
    for piece in islice(dataset.pieces(HEAD_ROWS), _SEARCHED_CHUNKS):
        cells = zip(*(column_text(piece.cells[name]) for name in columns), strict=True)
        yield from zip(dataset.texts(piece), cells, strict=True)


def _determines_label(rows: Iterable[tuple[str, ...]], column: int) -> bool:
    """Whether the rows that share a value in this column also share their label, which comes first."""
    pairs = {(row[column], row[0]) for row in rows}
    return len(pairs) == len(dict(pairs))


def _has_few_values(cells: Sequence[str]) -> bool:
    return any(cells) and len(set(cells)) <= min(_MAX_GROUP_VALUES, len(cells) / 2)


def _is_yes_no(cells: Sequence[str]) -> bool:
    return any(cells) and all(label_key(cell) in TRUTH_VALUES for cell in set(cells))
