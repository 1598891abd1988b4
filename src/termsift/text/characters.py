"""The frozen character table, and the normal form in which terms are counted and matched."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.unicode import unicode_form
from termsift.text.chunks import check_length

RULES_VERSION = 1
# A kind is one letter, so that the kinds of a text make a string that a regular expression can read.
# Beside these there are a (ASCII letter), m (mark), e (emoji) and f (half of a flag).
SPACE = " "
LETTER_OR_DIGIT = "w"
HAN = "h"
UNSPACED = "u"  # kana, Thai and other scripts that, like Han, put no space between words
JOINER = "j"
SUFFIX = "+"  # + and #, as in c++ and c#
APOSTROPHE = "'"
PUNCTUATION = "p"
WORD_KINDS = "a" + LETTER_OR_DIGIT
CHARACTER_KINDS = HAN + UNSPACED
PUNCTUATION_KINDS = SUFFIX + APOSTROPHE + PUNCTUATION
_JOINER = "\u200d"
_STRAY_JOINER = re.compile(r"(?<!e)j|j(?!e)")


class _Folds(dict[int, str]):
    """The table for `str.translate`, filled as characters are met.

    Characters that the table's Unicode version lacks become spaces. Unicode never changes how assigned
    characters compose, so the NFC that follows is the same in every later Python.
    """

    def __init__(self, kinds: str, changed: Mapping[int, str]) -> None:
        self._kinds, self._changed = kinds, changed

    def __missing__(self, code: int) -> str:
        self[code] = self._changed.get(code, SPACE if self._kinds[code] == SPACE else chr(code))
        return self[code]


class Characters:
    """The kind of every character, and what it folds to."""

    def __init__(self, runs: list[Any], folds: dict[int, str], composing: Iterable[int]) -> None:
        self.runs = runs  # a kind, and how many code points in a row have it
        self.kinds = "".join(kind * length for kind, length in runs)  # indexed by code point
        self.folds = folds  # only the characters that change
        self.composing = frozenset(composing)  # those that NFC may reorder, or merge into the one before
        self._translation = _Folds(self.kinds, folds)

    @classmethod
    def from_compact(cls, table: Mapping[str, Any]) -> "Characters":
        """From a table that lists code points by the gaps between them."""
        folds = dict(zip(accumulate(table["folded"]), table["folds"].split("\n"), strict=True))
        return cls(table["kinds"], folds, accumulate(table["composing"]))

    def normalise(self, text: str) -> str:
        """The text with case, width and traditional forms folded, nothing invisible, accents composed."""
        check_length(len(text))
        folded = text.translate(self._translation)
        if _JOINER in folded:
            strays = (match.start() for match in _STRAY_JOINER.finditer(folded.translate(self.kinds)))
            edges = array("i", [-1]) + array("i", strays) + array("i", [len(folded)])
            folded = "".join(folded[after + 1 : before] for after, before in pairwise(edges))
        return unicode_form("NFC", folded)

    def origins(self, text: str) -> tuple[Sequence[int], Sequence[int]]:
        """For each character of the normal form, where what it came from starts and ends in `text`."""
        folds = self._translation
        if all(
            len(fold := folds[code]) == 1 and fold != _JOINER and ord(fold) not in self.composing
            for code in map(ord, set(text))
        ):
            return range(len(text)), range(1, len(text) + 1)

        folded = text.translate(folds)
        sources = array("i", (at for at, character in enumerate(text) for _ in folds[ord(character)]))
        sources.append(len(text))
        starts, ends = array("i"), array("i")
        for first, last in self._clusters(folded):
            # Reaching up to the next kept character takes in what was dropped, such as a skin tone.
            end = max(sources[last] + 1, sources[last + 1])
            cluster = folded[first : last + 1]
            for _ in cluster if first == last else self._composed(cluster):
                starts.append(sources[first])
                ends.append(end)
        return starts, ends

    def _clusters(self, folded: str) -> Iterator[tuple[int, int]]:
        """The first and last position of each character with those that may compose with it."""
        first = last = -1
        for at, kind in enumerate(_STRAY_JOINER.sub("-", folded.translate(self.kinds))):
            if kind == "-":
                continue
            if first < 0:
                first = at
            elif ord(folded[at]) not in self.composing:
                yield first, last
                first = at
            last = at
        if first >= 0:
            yield first, last

    @staticmethod
    def _composed(cluster: str) -> str:
        """A joiner after a cluster's start stands before a mark, and so is a stray one."""
        return unicode_form("NFC", cluster[0] + cluster[1:].replace(_JOINER, ""))


class _KernelCharacters(Characters):
    """The table with a NumPy array of its kinds. `Characters` has none, since exports copy its source."""

    @cached_property
    def kind_codes(self) -> Array:
        return np.frombuffer(self.kinds.encode("ascii"), np.uint8)


@cache
def characters() -> _KernelCharacters:
    table = json.loads(files(__package__).joinpath(f"rules-{RULES_VERSION}.json").read_bytes())
    folds = {ord(character): folded for character, folded in table["folds"].items()}
    return _KernelCharacters(table["kinds"], folds, table["composing"])


def compact_table() -> dict[str, Any]:
    """The table for `Characters.from_compact`, which compresses to half the size."""
    table = characters()
    return {
        "kinds": table.runs,
        "folded": np.diff(sorted(table.folds), prepend=0).tolist(),
        "folds": "\n".join(fold for _, fold in sorted(table.folds.items())),
        "composing": np.diff(sorted(table.composing), prepend=0).tolist(),
    }


def kinds_of(text: str) -> str:
    """The kind of each character of a normalised text."""
    return text.translate(characters().kinds)


def is_punctuation(term: str) -> bool:
    """Whether a normalised term is nothing but punctuation marks and symbols."""
    return not kinds_of(term).strip(PUNCTUATION_KINDS)


def code_points(text: str) -> Array:
    """The code points of a text, as uint32. Lone surrogates are kept."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(codes: Array) -> str:
    return str(codes.data, "utf-32-le")


def normalise(text: str) -> str:
    """The form in which terms are counted and matched.

    >>> normalise("ＶＩＰ質量 Don’t")
    "vip质量 don't"
    """
    return characters().normalise(text)
