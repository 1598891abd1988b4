"""Find the text and label columns: as the user names them, or else by name, then by content."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from termsift.core.errors import TermsiftError
from termsift.core.wording import first_few
from termsift.data.labels import label_key
from termsift.files.formats.layout import kind_of
from termsift.files.labels.cells import TRUTH_VALUES
from termsift.files.labels.tag_splitting import TagSplitter
from termsift.files.names import LABEL, LIKELY, TEXT, RoleNames, could_be_name, is_metadata, name_key
from termsift.files.nesting import NESTED
from termsift.files.part import LabelNeed, Source

# For each column, its first cells as text.
FirstCells = Mapping[str, Sequence[str]]

_LISTED_COLUMNS = 30
# A column this many times longer than any other is the text; anything closer may be a title and a body.
_CLEARLY_LONGER = 3


def resolve(table: str, columns: Sequence[str], wanted: str) -> str:
    """The column that the user means by a name in any letter case, or by a position from 1."""
    if wanted in columns:
        return wanted
    if len(alike := [name for name in columns if name_key(name) == name_key(wanted)]) == 1:
        return alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise TermsiftError(f"{table} has no column {wanted!r}. Its columns are: {listed(columns)}.")


def listed(columns: Sequence[str]) -> str:
    more = f", and {len(columns) - _LISTED_COLUMNS} more" if len(columns) > _LISTED_COLUMNS else ""
    return ", ".join(repr(name[:60]) for name in columns[:_LISTED_COLUMNS]) + more


@dataclass(frozen=True)
class TableSample:
    """The start of a table, from which its columns are chosen."""

    name: str
    cells: FirstCells
    has_header: bool
    text_paths: Sequence[str] = ()  # the nested values that could be the text
    label_paths: Sequence[str] = ()  # and those that could be the label

    @cached_property
    def filled(self) -> FirstCells:
        """Each column's first cells, without the empty ones."""
        return {name: list(filter(None, cells)) for name, cells in self.cells.items()}


def choose_columns(sample: TableSample, source: Source, labels: LabelNeed) -> tuple[list[str], list[str]]:
    """The text columns and the label columns. Where several could be meant, the user is asked."""
    columns = list(sample.cells)
    texts = list(dict.fromkeys(resolve(sample.name, columns, name) for name in source.text))
    named = _named_labels(sample.name, columns, source.label) if source.label and labels != "ignored" else []
    if both := [name for name in named if name in texts]:
        raise TermsiftError(
            f"The column {both[0]!r} cannot be both text and label. Change `text=` or `label=`."
        )
    texts = texts or [_find_text(sample, named)]
    if named or labels == "ignored":
        return texts, named
    return texts, _find_labels(sample, texts, source.tags, labels)


def _find_text(sample: TableSample, label_columns: Sequence[str]) -> str:
    flat = {
        name: cells
        for name, cells in sample.filled.items()
        if name not in label_columns and not _is_nested(cells)
    }
    found = _text_candidates(flat, len(sample.cells))
    nested = sorted(sample.text_paths, key=lambda path: -TEXT.rank(_last_key(path)))
    if found and not any(map(TEXT.rank, found)):
        # A column that was found only by its content does not win over a nested value with a text's name.
        found += [path for path in nested if TEXT.rank(_last_key(path)) >= LIKELY]
    return _only(found, "text", sample, _about_paths("text", nested))


def _find_labels(sample: TableSample, texts: Sequence[str], tags: bool, labels: LabelNeed) -> list[str]:
    columns = list(sample.cells)
    if indicators := _indicator_labels(
        {name: sample.cells[name] for name in columns if name not in texts}, tags
    ):
        return indicators

    others = {name: cells for name, cells in sample.filled.items() if name not in texts}
    paths = [path for path in sample.label_paths if path not in texts]
    # Where labels may be absent, or beside our predictions, a column with another name is not taken.
    by_content = (labels == "required" or not sample.has_header) and "prediction" not in columns
    found = _label_candidates(others, by_content and not sample.label_paths)
    if labels == "optional" and not sample.has_header:
        found = [name for name in found if _repeats(others[name])]
    if not found and labels == "optional":
        return []
    if len(found) == 1 and found != ["accept"]:
        repeats = _with_repeats(found[0], columns)[1:]
        rest = {name: cells for name, cells in others.items() if name not in repeats}
        found += _competing_labels(found[0], rest, len(sample.filled[texts[0]]), tags, labels)
    label = _only(found, "label", sample, _about_labels(others, paths, is_missing=not found))
    return _with_repeats(label, columns)


def _last_key(path: str) -> str:
    return path.rpartition(".")[2]


def _named_labels(table: str, columns: Sequence[str], wanted: str) -> list[str]:
    """The columns that the user means by one name, or by several with commas between them."""
    known = set(map(name_key, columns))
    readings = [[wanted], wanted.split(","), TagSplitter().split(wanted) or [wanted]]
    fitting = [names for names in readings if known.issuperset(map(name_key, names))]
    found = []
    for name in fitting[0] if fitting else readings[-1]:
        column = resolve(table, columns, name)
        found += [column] if name.isdecimal() else _with_repeats(column, columns)
    return list(dict.fromkeys(found))


def _with_repeats(name: str, columns: Sequence[str]) -> list[str]:
    """A column, and those whose header was the same before `column_names` or pandas numbered it."""
    # A sheet's new column beside the user's own is "label_2" wherever it stands, and is no repeat.
    is_sheet = f"{name}_2" in columns[2:]
    numbered_by_us = set() if is_sheet else {f"{name}_{position}" for position in range(2, len(columns) + 1)}
    numbered_by_pandas = re.compile(rf"{re.escape(name)}(\.\d+)?")
    return [column for column in columns if column in numbered_by_us or numbered_by_pandas.fullmatch(column)]


def _indicator_labels(sample: FirstCells, tags: bool) -> list[str]:
    """The columns of 0 and 1 that each stand for a tag, or for a class if every row has exactly one."""
    indicators = _indicator_columns(sample)
    filled_positions = [at for at, name in enumerate(indicators) if any(sample[name])]
    if len(filled_positions) < 2:
        return []
    named_as_labels = [name for name in sample if name not in indicators and LABEL.rank(name)]
    if tags:
        has_label_column = any(
            LABEL.is_certain(name) or name_key(name) in ("tag", "tags") for name in named_as_labels
        )
    else:
        has_label_column = bool(named_as_labels) or any(map(LABEL.is_certain, sample))
    if has_label_column:
        return []

    # Empty columns between filled ones are kept, since a rare tag may be absent from the first rows.
    indicators = indicators[filled_positions[0] : filled_positions[-1] + 1]
    rows = set(zip(*(sample[name] for name in indicators), strict=True))
    is_one_hot = all(sum(TRUTH_VALUES[label_key(cell)] for cell in row) == 1 for row in rows if any(row))
    return indicators if tags or is_one_hot else []


def _competing_labels(
    label: str, others: FirstCells, n_rows: int, tags: bool, labels: LabelNeed
) -> list[str]:
    """The other columns that are as likely to be the label as `label`, which was found by its name."""
    rest = {name: cells for name, cells in others.items() if name != label}
    if tags:
        return [
            name for name in rest if rest[name] and name_key(name).rstrip("0123456789") == name_key(label)
        ]
    # Few labels are usual, but then only the plain name shows that the column is the one.
    is_sparse = 2 * len(others[label]) < n_rows and (bool(others[label]) or labels == "required")
    if not is_sparse or LABEL.is_certain(label) or "prediction" in rest:
        return []
    return [
        name for name in _plausible_labels(rest) if 2 * len(rest[name]) >= n_rows and _repeats(rest[name])
    ]


def _about_paths(role: str, paths: Sequence[str]) -> str:
    return f" `{role}=` also takes the path of a nested value: {listed(paths)}." if paths else ""


def _about_labels(others: FirstCells, paths: Sequence[str], is_missing: bool) -> str:
    """The ways to give labels that fit these columns. `is_missing` says that none of them is a candidate."""
    if others.keys() <= {"file"}:
        return (
            " If each line also holds its label, name what parts them with `separator=`. If each file holds "
            "one class, use `label_from_name=True`. If the labels are in a file of their own, put the two "
            "side by side first, as `paste texts.txt labels.txt > data.tsv` does."
        )
    if "prediction" in others:
        return ' For the predicted classes, use `label="prediction"`.'
    if len(_indicator_columns(others)) > 1:
        return ' If each column of 0 and 1 is a tag, use `tags=True`; for classes, name them: `label="A,B"`.'
    several = ' Several columns may hold the labels, as in `label="A,B"`.'
    by_file = " If each file holds one class, use `label_from_name=True`." if is_missing else ""
    return _about_paths("label", paths) or several + by_file


def _indicator_columns(sample: FirstCells) -> list[str]:
    return [
        name
        for name, cells in sample.items()
        if not is_metadata(name) and all(label_key(cell) in TRUTH_VALUES for cell in set(cells))
    ]


def _text_candidates(sample: FirstCells, n_columns: int) -> list[str]:
    """The columns that could be the text, by the first rule that finds any: name, then content."""
    if certain := [name for name in sample if TEXT.is_certain(name)]:
        return certain
    filled = _filled(sample)
    mean_lengths = {
        name: fmean(map(_length, cells))
        for name, cells in sample.items()
        if cells and (TEXT.rank(name) or name in filled) and _mostly("words", cells)
    }
    # 评价 and "feedback" name labels as often as texts, so a merely likely name needs a text below it.
    long = _among_longest(list(mean_lengths), mean_lengths)
    textual = [name for name in mean_lengths if name in long or not _repeats(sample[name])]
    if by_name := _best_named(textual, TEXT):
        return by_name

    plausible = [name for name in mean_lengths if not is_metadata(name) and LABEL.rank(name) < LIKELY]
    varied = [name for name in plausible if not _repeats(sample[name])]
    # A few short names, over and over, are products or regions.
    sentences = varied or [name for name in plausible if not _are_names(sample[name])]
    if by_content := _among_longest(sentences, mean_lengths):
        return by_content

    only_column = [name for name in sample if n_columns == 1 and LABEL.rank(name) < LIKELY]
    return _best_named(list(sample), TEXT) or only_column


def _among_longest(names: Sequence[str], mean_lengths: Mapping[str, float]) -> list[str]:
    """Those of the columns whose cells are not clearly shorter than another's."""
    longest = max((mean_lengths[name] for name in names), default=0)
    return [name for name in names if _CLEARLY_LONGER * mean_lengths[name] > longest]


def _label_candidates(sample: FirstCells, by_content: bool) -> list[str]:
    """The columns that could be the label: by name, or failing that and with `by_content`, by their cells."""
    if sample.get("accept") and "answer" in sample:  # Prodigy's choices
        return ["accept"]
    by_name = _best_named(list(sample), LABEL)
    if by_name or not by_content:
        return [name for name in by_name if sample[name]] or by_name
    plausible = _plausible_labels(sample)
    return plausible if len(plausible) == 1 else [name for name in plausible if _repeats(sample[name])]


def _plausible_labels(sample: FirstCells) -> list[str]:
    """The columns that are not ids, dates or nearly empty."""
    plausible = [name for name, cells in sample.items() if cells and not is_metadata(name)]
    plausible = [name for name in plausible if not _mostly("date", sample[name])]
    return _filled({name: sample[name] for name in plausible})


def _best_named(names: Sequence[str], role: RoleNames) -> list[str]:
    """The names that are certain for the role, or failing those, all that suggest it."""
    # "review_text" and "comment" are equally good names, so neither may silently win.
    return list(filter(role.is_certain, names)) or list(filter(role.rank, names))


def _only(found: Sequence[str], role: str, sample: TableSample, advice: str) -> str:
    """The one column that was found for a role. Otherwise an error shows how each column starts."""
    if len(found) == 1:
        return found[0]
    names = list(map(repr, sample.cells)) if sample.has_header else range(1, len(sample.cells) + 1)
    starts = ["".join(cells[:1])[:20] for cells in sample.filled.values()]
    shown = first_few(
        [f"{str(name)[:60]} ({start!r})" for name, start in zip(names, starts, strict=True)], _LISTED_COLUMNS
    )
    if sample.has_header:
        columns = f"Its columns are: {shown}. Name one with `{role}=`"
    else:
        columns = f"It seems to have no header, and its columns are: {shown}. Give a number with `{role}=`"
    if not found:
        raise TermsiftError(f"Found no {role} column in {sample.name}. {columns}.{advice}")
    join = ", or name several to join them" if role == "text" else ""
    raise TermsiftError(
        f"The {role} in {sample.name} could be any of {listed(found)}. {columns}{join}.{advice}"
    )


def _filled(sample: FirstCells) -> list[str]:
    """The columns that are not nearly empty beside the others, as those of spilled commas are."""
    most = max(map(len, sample.values()), default=0)
    return [name for name, cells in sample.items() if 10 * len(cells) >= most]


def _mostly(kind: str, cells: Sequence[str]) -> bool:
    """Whether half of about a hundred of the cells are of this `kind_of`."""
    judged = cells[:: len(cells) // 100 + 1]
    return 2 * sum(kind_of(cell) == kind for cell in judged) >= len(judged)


def _is_nested(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(NESTED.match(cell)) for cell in cells) > len(cells)


def _repeats(cells: Sequence[str]) -> bool:
    """Whether the values recur, as labels do."""
    return len(set(map(label_key, cells))) <= 0.7 * len(cells)


def _are_names(cells: Sequence[str]) -> bool:
    """Whether most of the different values are one or two short words."""
    distinct = set(cells)
    return 2 * sum(could_be_name(cell) and len(cell.split()) <= 2 for cell in distinct) > len(distinct)


def _length(cell: str) -> int:
    """The length in bytes, since a Chinese character says about as much as three letters."""
    return len(cell.encode(errors="replace"))
