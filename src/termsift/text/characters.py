"""The frozen character table, and by it the normal form in which terms are counted and matched."""

import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from termsift.core.arrays import Array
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


@dataclass(frozen=True)
class Characters:
    kinds: str  # indexed by code point
    folds: dict[int, str]  # only the characters that change
    composing: frozenset[int]  # those that NFC may reorder, or merge into the one before

    @cached_property
    def kind_codes(self) -> Array:
        return np.frombuffer(self.kinds.encode("ascii"), np.uint8)


@cache
def characters() -> Characters:
    table = json.loads(files(__package__).joinpath(f"rules-{RULES_VERSION}.json").read_bytes())
    return Characters(
        kinds="".join(kind * length for kind, length in table["kinds"]),
        folds={ord(character): folded for character, folded in table["folds"].items()},
        composing=frozenset(table["composing"]),
    )


def kinds_of(text: str) -> str:
    """The kind of each character of a normalised text."""
    return text.translate(characters().kinds)


def is_punctuation(term: str) -> bool:
    """Whether a normalised term is nothing but punctuation marks and symbols."""
    return not kinds_of(term).strip(PUNCTUATION_KINDS)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(codes: Array) -> str:
    return str(codes.data, "utf-32-le")


class _Folds(dict[int, str]):
    """The table for `str.translate`, filled as characters are met.

    Characters that the table's Unicode version lacks become spaces. Unicode never changes how assigned
    characters compose, so the NFC that follows is the same in every later Python.
    """

    def __missing__(self, code: int) -> str:
        table = characters()
        self[code] = table.folds.get(code, " " if table.kinds[code] == SPACE else chr(code))
        return self[code]


_FOLDS = _Folds()


def normalise(text: str) -> str:
    """Fold case, width and traditional forms, drop invisible characters, and compose accents.

    >>> normalise("ＶＩＰ質量 Don’t")
    "vip质量 don't"
    """
    check_length(len(text))
    folded = text.translate(_FOLDS)
    if _JOINER in folded:
        stray = _stray_joiners(folded)
        folded = "".join(character for at, character in enumerate(folded) if at not in stray)
    return unicodedata.normalize("NFC", folded)


def normalise_with_origins(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Return `normalise(text)` and, for each of its characters, the span of `text` that it came from."""
    folded = text.translate(_FOLDS)
    sources = [at for at, character in enumerate(text) for _ in _FOLDS[ord(character)]]
    stray = _stray_joiners(folded)
    composing = characters().composing

    clusters: list[list[int]] = []
    for at, character in enumerate(folded):
        if at in stray:
            continue
        if clusters and ord(character) in composing:
            clusters[-1].append(at)
        else:
            clusters.append([at])

    pieces, origins = [], []
    sources.append(len(text))
    for cluster in clusters:
        pieces.append(unicodedata.normalize("NFC", "".join(folded[at] for at in cluster)))
        # Reaching up to the next kept character takes in what was dropped, such as a skin tone.
        end = max(sources[cluster[-1]] + 1, sources[cluster[-1] + 1])
        origins += [(sources[cluster[0]], end)] * len(pieces[-1])
    return "".join(pieces), origins


def _stray_joiners(folded: str) -> set[int]:
    return {match.start() for match in _STRAY_JOINER.finditer(kinds_of(folded))}
