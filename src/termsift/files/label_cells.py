"""From the cells of a label column to one label, or to a set of tags, for each row."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import first_few
from termsift.data.cells import cell_text, column_text, unguarded
from termsift.data.labels import label_key, whole_number

Tags = tuple[str, ...]
Locate = Callable[[int], object]
"""From a position in a batch to the row's place, for a message."""

TICKS = {
    **dict.fromkeys(["1", "true", "yes", "y", "x", "✓", "✔", "√", "是"], True),
    **dict.fromkeys(["", "0", "false", "no", "n", "否"], False),
}
"""What the cells of a column for one tag may say, by `label_key`."""

_ERROR_VALUE = re.compile(
    r"#(n/a|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|field!|blocked!|connect!|busy!|unknown!|error!"
    r"|getting_data)|err:5\d\d"
)
# A sharp joins only where a name follows it, so "C#" is one tag.
_ANY_JOINER = r"[|｜;；,，、\r\n]|[#＃](?=\w)"
_STRONG_JOINER = r"[|｜;；\r\n]"
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_QUOTED_LIST = re.compile(rf"[\[({{]\s*+(?:{_QUOTED}[\s,]*+)*+[\])}}]")
_SCORE = re.compile(rf"({_QUOTED})\s*:\s*([-+.\w]+)")
_SCORES = re.compile(rf"\{{\s*+(?:{_SCORE.pattern}[\s,]*+)++\}}")
_SEVERAL = "Use `tags=True` to give a text several labels, or `whole_labels=True` to make each mix a class."
_SHOWN_LABELS = 8


@dataclass(frozen=True)
class LabelReader:
    """How a table's labels are read."""

    by_key: Mapping[str, str | None] = field(default_factory=dict)  # the user's map, by `label_key`
    tags: bool = False
    whole: bool = False  # whether a mix of labels is a class of its own
    joiner: str = _ANY_JOINER

    def read(self, cells: Sequence[Any], locate: Locate) -> list[Any]:
        """For each cell its label or None, or with `tags` a sorted tuple."""
        return _each(
            lambda cell: self._tags(self.names(cell)) if self.tags else self._label(cell), cells, locate
        )

    def spellings(self, cells: Sequence[Any], locate: Locate) -> set[str]:
        """All the labels in these cells, before the map."""
        return set().union(*set(_each(lambda cell: frozenset(self.names(cell)), cells, locate)))

    def read_ticks(self, columns: Mapping[str, Sequence[Any]], locate: Locate) -> list[Tags]:
        """The tags of rows that have a column of 0 and 1 for each tag."""
        ticks = []
        for name, cells in columns.items():
            spellings = column_text(cells)
            meanings = {spelling: TICKS.get(label_key(spelling)) for spelling in set(spellings)}
            ticks.append(list(map(meanings.get, spellings)))
            if None in meanings.values():
                at = ticks[-1].index(None)
                raise TermsiftError(
                    f"The tag {name!r} is {spellings[at]!r} in {locate(at)}. Write 0 or 1, or name the "
                    'columns that are tags, as in `label="urgent,billing"`.'
                )
        rows = list(zip(*ticks, strict=True))
        tags = {
            row: self._tags(name for name, on in zip(columns, row, strict=True) if on) for row in set(rows)
        }
        return list(map(tags.__getitem__, rows))

    def names(self, cell: Any) -> list[str]:
        """The labels that a cell holds, before the map."""
        cell = _parsed(cell) if isinstance(cell, str) and not self.whole else cell
        if isinstance(cell, dict):
            return self._scored(cell)
        if isinstance(cell, list):
            return [name for one in cell for name in (self.names(one) if _is_nested(one) else [_spelt(one)])]
        spelling = _spelt(cell)
        if not self.tags or label_key(spelling) in self.by_key or _ERROR_VALUE.fullmatch(label_key(spelling)):
            return [spelling]
        return split_tags(spelling, self.joiner)

    def _scored(self, scores: dict[str, Any]) -> list[str]:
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

    def _tags(self, names: Iterable[str]) -> Tags:
        return tuple(sorted({tag.strip() for name in names if (tag := self._mapped(name))}))

    def _label(self, cell: Any) -> str | None:
        if isinstance(cell, str) and label_key(cell) in self.by_key:
            return self._mapped(cell)
        labels = sorted(set(filter(None, map(self._mapped, self.names(cell)))))
        if len(labels) > 1 and not self.whole:
            raise TermsiftError(f"There are several labels in {{}}. {_SEVERAL}")
        return "|".join(labels) or None

    def _mapped(self, spelling: str) -> str | None:
        label = whole_number(unguarded(spelling))
        key = label_key(label)
        return self.by_key.get(key, None if _ERROR_VALUE.fullmatch(key) else label) if key else None


def _each(read: Callable[[Any], Any], cells: Sequence[Any], locate: Locate) -> list[Any]:
    """Read each different cell once. An error gets the row's place where its message has {}."""
    spellings, found = column_text(cells), {}
    for spelling, cell in dict(zip(spellings, cells, strict=True)).items():
        try:
            found[spelling] = read(cell)
        except TermsiftError as error:
            raise TermsiftError(str(error).replace("{}", str(locate(spellings.index(spelling))), 1)) from None
    return list(map(found.get, spellings))


def split_tags(spelling: str, joiner: str = _ANY_JOINER) -> list[str]:
    """The names in a cell that joins several.

    >>> split_tags("late，C#; billing"), split_tags("[3 14]")
    (['late', 'C#', 'billing'], ['3', '14'])
    """
    if (bare := spelling.strip())[:1] + bare[-1:] in ("[]", "{}") and not re.search(r"[\]}]", bare[:-1]):
        spelling = bare[1:-1]
        joiner = r"[\s,]" if re.fullmatch(r"[\d\s,]*", spelling) else joiner
    spelling = re.sub(r"(?<!\S)__label__", "\n", spelling)
    return list(filter(None, map(str.strip, re.split(joiner, spelling))))


def joiner_of(sample: Iterable[str]) -> str:
    """The marks that join a column's tags. In "Food, drink; Travel" a comma is part of a name."""
    cells = [split_tags(cell, _STRONG_JOINER) for cell in sample]
    seen = Counter(name for names in cells for name in names)
    beside_others = {name for names in cells if len(names) > 1 for name in names}
    has_commas = any(seen[name] > 1 and len(split_tags(name)) > 1 for name in beside_others)
    return _STRONG_JOINER if has_commas else _ANY_JOINER


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, list | dict)


def _spelt(cell: Any) -> str:
    """A decimal column pads every value to one scale, which is no part of a label."""
    text = cell_text(cell)
    return text.rstrip("0").rstrip(".") if isinstance(cell, Decimal) and "." in text else text


def _parsed(cell: str) -> Any:
    """A list or an object of scores, as JSON, Python or NumPy prints it. Other text stays as it is."""
    bare = cell.strip()
    if _QUOTED_LIST.fullmatch(bare):
        return list(map(_unquoted, re.findall(_QUOTED, bare)))
    if _SCORES.fullmatch(bare):
        return {_unquoted(name): _score(score) for name, score in _SCORE.findall(bare)}
    return cell


def _unquoted(quoted: str) -> str:
    try:
        return json.loads(quoted)
    except ValueError:
        return re.sub(r"\\(.)", r"\1", quoted[1:-1])


def _score(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return TICKS.get(text.lower())


def refuse_combinations(table: str, labels: Collection[str]) -> None:
    """Refuse labels such as "joy,anger", of which each mix would become a class of its own."""
    parts = {label: frozenset(map(label_key, split_tags(label))) for label in sorted(labels)}
    mixes = set(parts.values())
    uses = Counter(name for mix in mixes for name in mix)
    orders = Counter(map(frozenset, {tuple(map(label_key, split_tags(label))) for label in labels}))
    for label, mix in parts.items():
        has_class = any(frozenset([name]) in mixes for name in mix)
        # "Yes, often" beside "Yes" is a phrase, so after a comma every name must turn up elsewhere too.
        is_joined = all(uses[name] > 1 for name in mix) or not re.search("[,，、]", label)
        if len(mix) > 1 and ((has_class and is_joined) or orders[mix] > 1):
            raise TermsiftError(f"Labels in {table}, such as {label!r}, join several labels. {_SEVERAL}")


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
    r"""Read a map from text. Nothing after `=` drops the label's rows; a backslash protects `,` or `=`.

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
