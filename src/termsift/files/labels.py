"""From a cell to a label: numbers, the user's mapping, and spellings that mean one class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

from termsift.core import progress
from termsift.core.errors import TermsiftError

_WHOLE_NUMBER = re.compile(r"\s*(-?(?:0|[1-9][0-9]*))\.0+\s*")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_GUARD = re.compile(r"^'(?=[-=+@])")  # what we put before a cell that looks like a formula
_NOTED_CLASSES = 5


def label_key(label: str) -> str:
    """The key under which spellings merge: letter case, width and spacing do not count.

    >>> label_key(" Ｐositive"), label_key("007"), label_key("7.0")
    ('positive', '007', '7')
    """
    folded = unicodedata.normalize("NFKC", label.translate(_INVISIBLE)).casefold()
    return _whole(_GUARD.sub("", " ".join(folded.split())))


def read_label(spelling: str, by_key: Mapping[str, str | None]) -> str | None:
    """The cell's label after the mapping, or None if it is empty or dropped."""
    label = _whole(spelling)
    key = label_key(label)
    return by_key.get(key, label) if key else None


def merge_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map every spelling to the commonest spelling of its class, without surrounding space.

    >>> merge_spellings({"Good": 1, "good ": 2, "007": 1, "7": 1})
    {'Good': 'good', 'good ': 'good', '007': '007', '7': '7'}
    """
    classes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        classes[label_key(spelling)][spelling.strip()] += count
    names = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in classes.items()}
    merged = {spelling: names[label_key(spelling)] for spelling in counts}

    changes = [f"{spelling!r} as {name!r}" for spelling, name in sorted(merged.items()) if spelling != name]
    if changes:
        more = f", and {len(changes) - _NOTED_CLASSES} more" if len(changes) > _NOTED_CLASSES else ""
        listed = ", ".join(changes[:_NOTED_CLASSES])
        progress.note(
            f"Labels that differ only in case, width or spacing are one class: read {listed}{more}."
        )
    return merged


def parse_label_map(text: str) -> dict[str, str | None]:
    r"""Read `--map`. Nothing after `=` drops the label's rows; a backslash protects `,` or `=`.

    >>> parse_label_map(r"1=bad, 3=, a\,b=good")
    {'1': 'bad', '3': None, 'a,b': 'good'}
    """
    mapping: dict[str, str | None] = {}
    by_key: dict[str, str | None] = {}
    for pair in filter(str.strip, re.split(r"(?<!\\)[,，]", text)):
        sides = [re.sub(r"\\([,，=＝])", r"\1", side).strip() for side in re.split(r"(?<!\\)[=＝]", pair)]
        if len(sides) != 2 or not sides[0]:
            raise TermsiftError(
                f"Cannot read {pair.strip()!r} in --map. Write OLD=NEW pairs, as in 1=bad,2=bad,3=,4=good; "
                "nothing after = drops those rows."
            )
        old, new = sides[0], sides[1] or None
        if by_key.setdefault(label_key(old), new) != new:
            raise TermsiftError(f"--map gives the label {old!r} two meanings. Keep one.")
        mapping[old] = new
    return mapping


def _whole(label: str) -> str:
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(label)) else label
