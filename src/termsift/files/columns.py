"""Find the text and label columns: by the user's word, then by name, then by content."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.data.labels import label_key
from termsift.files.grid import kind_of
from termsift.files.joiners import Joiner
from termsift.files.label_cells import TICKS
from termsift.files.names import LABEL, TEXT, RoleNames, could_be_name, is_bookkeeping, name_key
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


def choose_columns(
    table: str, sample: FirstCells, source: Source, labels: LabelNeed, has_header: bool, inner: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The text columns and the label columns. `inner` are the paths of the strings in nested columns."""
    columns = list(sample)
    texts = list(dict.fromkeys(resolve(table, columns, name) for name in source.text))
    chosen = _named_labels(table, columns, source.label) if source.label and labels != "ignored" else []
    if both := [name for name in chosen if name in texts]:
        raise TermsiftError(
            f"The column {both[0]!r} cannot be both text and label. Change `text=` or `label=`."
        )

    filled = {name: list(filter(None, cells)) for name, cells in sample.items()}
    if not texts:
        flat = {name: cells for name, cells in filled.items() if name not in chosen and not _is_nested(cells)}
        found = _text_candidates(flat, len(columns))
        nested = sorted(inner, key=lambda path: -TEXT.rank(path.rpartition(".")[2]))
        if nested and TEXT.rank(nested[0].rpartition(".")[2]) > 1 and not any(map(TEXT.rank, found)):
            found = []
        texts = [_only(found, "text", table, filled, has_header, _about_paths("text", nested))]
    if chosen or labels == "ignored":
        return texts, chosen
    if ticked := _ticked_labels({name: sample[name] for name in columns if name not in texts}, source.tags):
        return texts, ticked

    others = {name: cells for name, cells in filled.items() if name not in texts}
    # Where labels may be absent, or beside our predictions, a column with another name is not taken.
    by_content = (labels == "required" or not has_header) and "prediction" not in sample
    found = _label_candidates(others, by_content and not inner)
    if labels == "optional" and not has_header:
        found = [name for name in found if _repeats(filled[name])]
    if not found and labels == "optional":
        return texts, []
    if len(found) == 1 and found != ["accept"]:
        rest = {name: others[name] for name in others if name not in _with_repeats(found[0], columns)[1:]}
        found += _rivals(found[0], rest, len(filled[texts[0]]), source.tags, labels)
    advice = _about_labels(others, [path for path in inner if path not in texts])
    return texts, _with_repeats(_only(found, "label", table, filled, has_header, advice), columns)


def _named_labels(table: str, columns: Sequence[str], wanted: str) -> list[str]:
    """The columns that the user means by one name, or by several with commas between them."""
    known = set(map(name_key, columns))
    readings = [[wanted], wanted.split(","), Joiner().split(wanted) or [wanted]]
    names = next((one for one in readings if known.issuperset(map(name_key, one))), readings[-1])
    found = []
    for name in names:
        column = resolve(table, columns, name)
        found += [column] if name.isdecimal() else _with_repeats(column, columns)
    return list(dict.fromkeys(found))


def _with_repeats(name: str, columns: Sequence[str]) -> list[str]:
    """A column, and those whose header was the same before `column_names` or pandas numbered it."""
    # A sheet's new column beside the user's own is "label_2" wherever it stands, and is no repeat.
    is_sheet = f"{name}_2" in columns[2:]
    repeats = set() if is_sheet else {f"{name}_{position}" for position in range(2, len(columns) + 1)}
    return [one for one in columns if one in repeats or re.fullmatch(rf"{re.escape(name)}(\.\d+)?", one)]


def _ticked_labels(sample: FirstCells, tags: bool) -> list[str]:
    """The columns of 0 and 1 that each stand for a tag, or for a class if every row has exactly one."""
    ticked = _ticked(sample)
    filled = [at for at, name in enumerate(ticked) if any(sample[name])]
    named = [name for name in sample if name not in ticked and LABEL.rank(name)]
    if len(filled) < 2 or any(not tags or name_key(name) in ("tag", "tags") for name in named):
        return []
    if any(map(LABEL.is_certain, named if tags else sample)):
        return []
    # A rare tag's column may be empty in the first rows.
    ticked = ticked[filled[0] : filled[-1] + 1]
    rows = set(zip(*(sample[name] for name in ticked), strict=True))
    is_one_hot = all(sum(TICKS[label_key(cell)] for cell in row) == 1 for row in rows if any(row))
    return ticked if tags or is_one_hot else []


def _rivals(label: str, others: FirstCells, n_rows: int, tags: bool, labels: LabelNeed) -> list[str]:
    """The columns with as good a claim as one that has a label's name."""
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


def verdict_column(table: str, sample: FirstCells, label: str | None, tags: bool) -> str | None:
    """The column in which Prodigy records whether an annotator accepted each row's label, if any."""
    verdicts = set(sample.get("answer", ())) - {""}
    if label is None or not verdicts or not verdicts <= {"accept", "reject", "ignore"}:
        return None
    if "reject" in verdicts and label != "answer" and not tags:
        if len(labels := set(sample.get(label, ())) - {""}) == 1:
            raise TermsiftError(
                f"Every row of {table} has the label {labels.pop()!r}, and 'answer' says if it holds. "
                'Use `label="answer"`.'
            )
        progress.warn(f"Rows of {table} whose 'answer' is reject or ignore have no label.")
    return "answer"


def _about_paths(role: str, paths: Sequence[str]) -> str:
    return f" `{role}=` also takes the path of a nested value: {listed(paths)}." if paths else ""


def _about_labels(others: FirstCells, paths: Sequence[str]) -> str:
    """The ways to give labels that fit these columns."""
    if others.keys() <= {"file"}:
        return (
            " If each line also holds its label, name what parts them with `separator=`. If each file holds "
            "one class, use `label_from_name=True`. If the labels are in a file of their own, put the two "
            "side by side first, as `paste texts.txt labels.txt > data.tsv` does."
        )
    if "prediction" in others:
        return ' For the predicted classes, use `label="prediction"`.'
    if len(_ticked(others)) > 1:
        return ' If each column of 0 and 1 is a tag, use `tags=True`; for classes, name them: `label="A,B"`.'
    return _about_paths("label", paths) or (
        ' Several columns may hold the labels, as in `label="A,B"`. '
        "If each file holds one class, use `label_from_name=True`."
    )


def _ticked(sample: FirstCells) -> list[str]:
    return [
        name
        for name, cells in sample.items()
        if not is_bookkeeping(name) and all(label_key(cell) in TICKS for cell in set(cells))
    ]


def _text_candidates(sample: FirstCells, n_columns: int) -> list[str]:
    if certain := [name for name in sample if TEXT.is_certain(name)]:
        return certain
    filled = _filled(sample)
    lengths = {
        name: fmean(map(_length, cells))
        for name, cells in sample.items()
        if cells and (TEXT.rank(name) or name in filled) and _mostly("words", cells)
    }
    longest = max(lengths.values(), default=0)
    # 评价 and "feedback" name labels as often as texts, so a merely likely name needs a text below it.
    named = [
        name for name in lengths if not _repeats(sample[name]) or _CLEARLY_LONGER * lengths[name] > longest
    ]
    if found := _best_named(named, TEXT):
        return found
    plausible = [name for name in lengths if not is_bookkeeping(name) and LABEL.rank(name) < 2]
    # A few short names, over and over, are products or regions.
    plausible = [name for name in plausible if not _repeats(sample[name])] or [
        name for name in plausible if not _are_names(sample[name])
    ]
    longest = max((lengths[name] for name in plausible), default=0)
    found = [name for name in plausible if _CLEARLY_LONGER * lengths[name] > longest]
    return (
        found
        or _best_named(list(sample), TEXT)
        or [name for name in sample if n_columns == 1 and LABEL.rank(name) < 2]
    )


def _label_candidates(sample: FirstCells, by_content: bool) -> list[str]:
    if sample.get("accept") and "answer" in sample:  # Prodigy's choices
        return ["accept"]
    if (found := _best_named(list(sample), LABEL)) or not by_content:
        return [name for name in found if sample[name]] or found
    plausible = _plausible_labels(sample)
    return plausible if len(plausible) == 1 else [name for name in plausible if _repeats(sample[name])]


def _plausible_labels(sample: FirstCells) -> list[str]:
    plausible = [name for name, cells in sample.items() if cells and not is_bookkeeping(name)]
    plausible = [name for name in plausible if not _mostly("date", sample[name])]
    return _filled({name: sample[name] for name in plausible})


def _best_named(names: Sequence[str], role: RoleNames) -> list[str]:
    # "review_text" and "comment" are equally good names, so neither may silently win.
    ranks = {name: (rank == 3) + (rank > 0) for name in names if (rank := role.rank(name))}
    best = max(ranks.values(), default=0)
    return [name for name, rank in ranks.items() if rank == best]


def _only(
    found: Sequence[str], role: str, table: str, sample: FirstCells, has_header: bool, advice: str
) -> str:
    if len(found) == 1:
        return found[0]
    if has_header:
        columns = f"Its columns are: {listed(list(sample))}. Name one with `{role}=`"
    else:
        starts = [f"{at} ({''.join(cells[:1])[:20]!r})" for at, cells in enumerate(sample.values(), 1)]
        shown = ", ".join(starts[:_LISTED_COLUMNS])
        columns = f"It seems to have no header, and its columns are: {shown}. Give a number with `{role}=`"
    if not found:
        raise TermsiftError(f"Found no {role} column in {table}. {columns}.{advice}")
    join = ", or name several to join them" if role == "text" else ""
    raise TermsiftError(f"The {role} in {table} could be any of {listed(found)}. {columns}{join}.{advice}")


def _filled(sample: FirstCells) -> list[str]:
    """The columns that are not nearly empty beside the others, as those of spilled commas are."""
    most = max(map(len, sample.values()), default=0)
    return [name for name, cells in sample.items() if 10 * len(cells) >= most]


def _mostly(kind: str, cells: Sequence[str]) -> bool:
    judged = cells[:: len(cells) // 100 + 1]
    return 2 * sum(kind_of(cell) == kind for cell in judged) >= len(judged)


def _is_nested(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(NESTED.match(cell)) for cell in cells) > len(cells)


def _repeats(cells: Sequence[str]) -> bool:
    return len(set(map(label_key, cells))) <= 0.7 * len(cells)


def _are_names(cells: Sequence[str]) -> bool:
    distinct = set(cells)
    return 2 * sum(could_be_name(cell) and len(cell.split()) <= 2 for cell in distinct) > len(distinct)


def _length(cell: str) -> int:
    """The length in bytes, since a Chinese character says about as much as three letters."""
    return len(cell.encode(errors="replace"))
