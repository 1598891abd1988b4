"""The frozen character table: what each character folds to, and what kind of character it is."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from termsift.core.arrays import Array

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

CHARACTER_KINDS = HAN + UNSPACED
PUNCTUATION_KINDS = SUFFIX + APOSTROPHE + PUNCTUATION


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
