"""From the cells of the label columns to one label, or to a set of tags, for each row."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import first_few
from termsift.data.cells import cell_text, column_text, unguarded
from termsift.data.labels import label_key, whole_number
from termsift.data.ordered import are_numbers
from termsift.files.labels.tag_splitting import TagSplitter, find_splitter, splitter_at
from termsift.files.nesting import parse_nested
from termsift.files.part import Source

Tags = tuple[str, ...]
# From a position in a batch to the row's place, for a message.
Locate = Callable[[int], object]

# What the cells of a column for one tag may say, by `label_key`.
TRUTH_VALUES = {
    **dict.fromkeys(["1", "true", "yes", "y", "x", "✓", "✔", "√", "checked", "是", "选中"], True),
    **dict.fromkeys(["", "0", "false", "no", "n", "unchecked", "否", "未选中"], False),
}
SKIPPED = "(跳过)"
# What Chinese survey tools write for a question that was left blank, and for one that was not shown.
NO_ANSWER = ("(空)", SKIPPED)

_ERROR_VALUE = re.compile(
    r"#(n/a|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|field!|blocked!|connect!|busy!|unknown!|error!"
    r"|getting_data)|err:5\d\d"
)
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_QUOTED_LIST = re.compile(rf"[\[({{]\s*+(?:{_QUOTED}[\s,]*+)*+[\])}}]")
_SCORE = re.compile(rf"({_QUOTED})\s*:\s*([-+.\w]+)")
_SCORES = re.compile(rf"\{{\s*+(?:{_SCORE.pattern}[\s,]*+)++\}}")
_SEVERAL = "Use `tags=True` to give a text several labels, or `whole_labels=True` to make each mix a class."
_SHOWN_LABELS = 8


@dataclass(frozen=True)
class LabelReader:
    """How a table's labels are read. Where they lie in several columns, a row's cell is a tuple of texts."""

    by_key: Mapping[str, str | None] = field(default_factory=dict)  # the user's map, by `label_key`
    tags: bool = False
    whole: bool = False  # whether a combination of labels is a class of its own
    splitter: TagSplitter | None = None
    indicators: tuple[str, ...] = ()  # the columns' names, if each says whether its own name applies
    has_levels: bool = False  # whether the columns are parts of one label, as a category and its subcategory
    is_positional: bool = False  # whether a cell lists a 0, a 1 or a score for each class
    blank_is_unjudged: bool = False  # whether the column has another way to say that a text has no tag

    def read(self, cells: Sequence[Any], locate: Locate) -> list[Any]:
        """For each cell its label, or with `tags` a sorted tuple. None is for a row that nobody judged."""
        return _map_distinct(self._tags if self.tags else self._label, cells, locate)

    def spellings(self, cells: Sequence[Any], locate: Locate) -> set[str]:
        """All the labels in these cells, before the map."""
        return set(self.indicators).union(
            *set(_map_distinct(lambda cell: frozenset(self.names(cell)), cells, locate))
        )

    def names(self, cell: Any) -> list[str]:
        """The labels that a cell holds, before the map."""
        if isinstance(cell, tuple):
            if self.indicators:
                return [
                    name for name, value in zip(self.indicators, cell, strict=True) if _is_true(name, value)
                ]
            names = [name for one in cell for name in self.names(one) if _is_label(name)]
            return ["/".join(map(str.strip, names))] if self.has_levels else names
        if self.is_positional and (scores := _numbers(cell)):
            return self._from_scores({str(at): score for at, score in enumerate(scores)})
        cell = _parsed(cell) if isinstance(cell, str) and (self.tags or not self.whole) else cell
        if isinstance(cell, dict):
            # An object with one key, such as "choices", only wraps its labels.
            if len(cell) == 1 and isinstance(inner := next(iter(cell.values())), list | str):
                return self.names(inner)
            return self._from_scores(cell)
        if isinstance(cell, list):
            return [
                name for one in cell for name in (self.names(one) if _is_nested(one) else [_spelling(one)])
            ]
        spelling = _spelling(cell)
        if self.splitter is None or label_key(spelling) in self.by_key or not _is_label(spelling):
            return [spelling]
        return self.splitter.split(spelling)

    def _from_scores(self, scores: dict[str, Any]) -> list[str]:
        """The classes that reach one half. Without tags, failing that, the likeliest."""
        scores = {name: score for name, score in scores.items() if score is not None}
        if not all(isinstance(score, int | float | Decimal) for score in scores.values()):
            raise TermsiftError(
                f"The label in {{}} is an object with the keys {first_few(list(map(repr, scores)), 5)}. "
                "Give `label=` the path to the label inside it, with dots between the keys."
            )
        best = max(scores.values(), default=0)
        if self.tags or (0.5 <= best <= 1 and sum(scores.values()) > 1.01):
            return [name for name, score in scores.items() if score >= 0.5]
        return [name for name, score in scores.items() if score == best > 0]

    def _tags(self, cell: Any) -> Tags | None:
        if set(_texts_of(cell)) == {SKIPPED} or (self.blank_is_unjudged and not any(_texts_of(cell))):
            return None
        return tuple(sorted({tag.strip() for name in self.names(cell) if (tag := self._mapped(name))}))

    def _label(self, cell: Any) -> str | None:
        if isinstance(cell, str) and label_key(cell) in self.by_key:
            return self._mapped(cell)
        labels = sorted(set(filter(None, map(self._mapped, self.names(cell)))))
        if len(labels) > 1 and not self.whole:
            problem = f"There are several labels in {{}}: {first_few(list(map(repr, labels)), 3)}."
            if isinstance(cell, tuple) and not self.indicators:
                raise TermsiftError(
                    f"{problem} If the columns hold different people's answers, they disagree: name one "
                    "column with `label=`. Use `tags=True` to give a text several labels."
                )
            raise TermsiftError(f"{problem} {_SEVERAL}")
        return "|".join(labels) or None

    def _mapped(self, spelling: str) -> str | None:
        label = whole_number(unguarded(spelling))
        return self.by_key.get(label_key(label), label if _is_label(label) else None)


def label_reader(table: str, source: Source, columns: Sequence[str], cells: Sequence[Any]) -> LabelReader:
    """The reader for a table whose label `columns` start with these `cells`."""
    rows = Counter(map(_texts_of, cells))
    cell_counts: Counter[str] = Counter()
    for row, count in rows.items():
        cell_counts.update(dict.fromkeys(filter(_is_label, row), count))
    by_key = {label_key(old): new for old, new in source.label_map.items()}
    reader = LabelReader(by_key, source.tags, source.whole_labels)

    n_truth_values = sum(count for cell, count in cell_counts.items() if _truth_value(cell) is not None)
    if len(columns) > 1 and 2 * n_truth_values >= cell_counts.total():
        writes_negatives = any(all(row) and False in map(_truth_value, row) for row in rows)
        return replace(reader, indicators=tuple(columns), blank_is_unjudged=writes_negatives)
    may_be_list = len(columns) == 1 and (source.tags or not source.whole_labels)
    if may_be_list and cell_counts and _is_positional(cell_counts):
        return replace(reader, is_positional=True, blank_is_unjudged=True)

    vocabularies = [set(map(label_key, filter(_is_label, column))) for column in zip(*rows, strict=True)]
    are_disjoint = sum(map(len, vocabularies)) == len(set().union(*vocabularies))
    has_empty_lists = any(re.fullmatch(r"[\[{][][{}\s]+", cell) for cell in cell_counts)
    return replace(
        reader,
        splitter=_tag_splitter(table, source, cell_counts),
        has_levels=len(columns) > 1 and are_disjoint and not source.tags,
        blank_is_unjudged=has_empty_lists,
    )


def _tag_splitter(table: str, source: Source, cell_counts: Counter[str]) -> TagSplitter | None:
    """How a cell is split into labels: as the user says, or for tags as the cells show."""
    if source.tag_separator is not None:
        return splitter_at(source.tag_separator)
    if not source.tags:
        return None
    plain = Counter({cell: count for cell, count in cell_counts.items() if isinstance(_parsed(cell), str)})
    splitter = find_splitter(plain + Counter(source.known_tags * 2))
    if splitter.doubt:
        sign, example = splitter.doubt
        raise TermsiftError(
            f'In {table}, {example!r} may be one tag or several. Use `tag_separator="{sign}"` if that '
            'sign joins tags, or `tag_separator=""` if each cell is one tag.'
        )
    return splitter


def _map_distinct(read: Callable[[Any], Any], cells: Sequence[Any], locate: Locate) -> list[Any]:
    """`read` of each cell, called once for each different one. An error's {} becomes the row's place."""
    keys = list(cells) if len(cells) and isinstance(cells[0], tuple) else column_text(cells)
    found = {}
    for key, cell in dict(zip(keys, cells, strict=True)).items():
        try:
            found[key] = read(cell)
        except TermsiftError as error:
            raise TermsiftError(str(error).replace("{}", str(locate(keys.index(key))), 1)) from None
    return list(map(found.get, keys))


def _texts_of(cell: Any) -> tuple[str, ...]:
    return tuple(map(str.strip, cell if isinstance(cell, tuple) else [cell_text(cell)]))


@lru_cache(maxsize=4096)
def _is_label(spelling: str) -> bool:
    key = label_key(spelling)
    return bool(key) and key not in NO_ANSWER and not _ERROR_VALUE.fullmatch(key)


def _is_true(name: str, value: str) -> bool:
    if (meaning := _truth_value(value)) is None:
        raise TermsiftError(
            f"The column {name!r} is {value!r} in {{}}. Write 0 or 1, or name the columns that are labels, "
            'as in `label="urgent,billing"`.'
        )
    return meaning


@lru_cache(maxsize=256)
def _truth_value(spelling: str) -> bool | None:
    return TRUTH_VALUES.get(label_key(spelling) if spelling.strip() not in NO_ANSWER else "")


def _numbers(cell: Any) -> list[float]:
    """The numbers or truth values that a cell lists. It is empty if the cell holds anything else."""
    items = re.findall(r"[^][(){}\s,;|]+", cell_text(cell))
    scores = [score for item in items if (score := _score(item)) is not None]
    return scores if len(scores) == len(items) else []


def _is_positional(cells: Iterable[str]) -> bool:
    """Whether every cell lists as many numbers from 0 to 1, which the numbers of tags would not."""
    lengths = set()
    for cell in cells:
        scores = _numbers(cell)
        if len(scores) < 2 or not all(0 <= score <= 1 for score in scores):
            return False
        lengths.add(len(scores))
    return len(lengths) == 1


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, list | dict)


def _spelling(cell: Any) -> str:
    """The cell as text, without the zeros that pad a decimal column to one scale."""
    text = cell_text(cell)
    return text.rstrip("0").rstrip(".") if isinstance(cell, Decimal) and "." in text else text


def _parsed(cell: str) -> Any:
    """The list or object that JSON, Python or NumPy prints so, or else the text as it is."""
    bare = cell.strip()
    if _QUOTED_LIST.fullmatch(bare):
        return list(map(_unquoted, re.findall(_QUOTED, bare)))
    if _SCORES.fullmatch(bare):
        return {_unquoted(name): _score(score) for name, score in _SCORE.findall(bare)}
    return parse_nested(cell)


def _unquoted(quoted: str) -> str:
    try:
        return json.loads(quoted)
    except ValueError:
        return re.sub(r"\\(.)", r"\1", quoted[1:-1])


def _score(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(text.lower())


def refuse_combinations(table: str, labels: Collection[str]) -> None:
    """Refuse labels such as "joy,anger", of which each combination would become a class of its own."""
    found_signs = find_splitter(dict.fromkeys(labels, 1)).signs
    splitter = TagSplitter((*TagSplitter().signs, *found_signs))
    names = {label: tuple(map(label_key, splitter.split(label))) for label in sorted(labels)}
    combinations = set(map(frozenset, names.values()))
    n_combinations_with = Counter(name for combination in combinations for name in combination)
    n_orders = Counter(map(frozenset, set(names.values())))
    for label, own_names in names.items():
        combination = frozenset(own_names)
        has_class = any(frozenset([name]) in combinations for name in combination)
        # "Yes, often" beside "Yes" is a phrase, so after a comma every name must turn up elsewhere too.
        all_recur = all(n_combinations_with[name] > 1 for name in combination)
        is_joined = all_recur or not re.search("[,，、]", label)
        if len(combination) > 1 and ((has_class and is_joined) or n_orders[combination] > 1):
            hint = (
                " If they are scores with a decimal comma, train with `ordered=True`."
                if are_numbers(labels)
                else ""
            )
            raise TermsiftError(
                f"Labels in {table}, such as {label!r}, join several labels. {_SEVERAL}{hint}"
            )


def check_map(table: str, label_map: Mapping[str, str | None], batches: Iterable[Iterable[str]]) -> None:
    """Report the entries of a map that match no label. It stops reading once all have matched."""
    unmatched = {label_key(old): old for old in label_map}
    seen: dict[str, str] = {}
    for labels in batches:
        seen |= {key: label for label in labels if (key := label_key(label))}
        if unmatched.keys() <= seen.keys():
            return
    missing = [repr(old) for key, old in unmatched.items() if key not in seen]
    # A file may have the new names already, as a sheet that was filled in later does.
    if seen.keys() <= {label_key(new) for new in label_map.values() if new}:
        return
    known = f"Its labels are {first_few(sorted(map(repr, seen.values())), _SHOWN_LABELS)}."
    if len(missing) == len(unmatched):
        raise TermsiftError(
            f"`map=` matches no label in {table}. {known} Give each its own entry, as in 1=bad,2=bad,5=good."
        )
    progress.warn(f"No label in {table} is {first_few(missing, _SHOWN_LABELS)}, which `map=` names. {known}")


def parse_label_map(text: str) -> dict[str, str | None]:
    r"""The map that a text spells. Nothing after `=` drops those rows; a backslash protects `,` or `=`.

    >>> parse_label_map(r"1=bad, 3=, a\,b=good")
    {'1': 'bad', '3': None, 'a,b': 'good'}
    """
    mapping: dict[str, str | None] = {}
    by_key: dict[str, str | None] = {}
    for pair in filter(str.strip, re.split(r"(?<!\\)[,，]", text)):
        sides = [re.sub(r"\\([,，=＝])", r"\1", side).strip() for side in re.split(r"(?<!\\)[=＝]", pair)]
        if len(sides) != 2 or not sides[0]:
            raise TermsiftError(
                f"Cannot read {pair.strip()!r} in `map=`. Write OLD=NEW pairs, as in 1=bad,2=bad,3=,4=good; "
                "nothing after = drops those rows."
            )
        old, new = sides[0], sides[1] or None
        if by_key.setdefault(label_key(old), new) != new:
            raise TermsiftError(f"`map=` gives the label {old!r} two meanings. Keep one.")
        mapping[old] = new
    return mapping
