"""Cut a text into units, in plain Python. This is the definition that the kernels must agree with."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from termsift.core.errors import TermsiftError, check_choice
from termsift.core.limits import MAX_TERM_UNITS
from termsift.text.characters import (
    CHARACTER_KINDS,
    PUNCTUATION_KINDS,
    kinds_of,
    normalise,
    normalise_with_origins,
)
from termsift.text.segment import word_lengths

SPLITS = ("units", "words", "spaces")

Span = tuple[int, int]
Term = tuple[str, ...]

# These read a string of kinds: see `characters`.
_UNIT = re.compile(
    r"""
      a\++                          # c++, c#
    | [aw][awm]*(?:'[aw][awm]*)*    # a word with its marks and inner apostrophes
    | [hu]m*                        # one character of a script without spaces
    | e(?:je)*                      # an emoji, or several joined into one
    | ff?                           # a flag
    | [p+']                         # a punctuation mark or symbol
    """,
    re.VERBOSE,
)
_BETWEEN_SPACES = re.compile(r"[^ ]+")
_HAN_RUN = re.compile(r"h{2,}(?!m)")


@dataclass(frozen=True)
class TextRules:
    """How a text becomes units. A term is one or more units in a row.

    `split` is "units" for raw text, "words" to segment Chinese into words with the help of
    `dictionary`, or "spaces" for text that is already split.

    >>> TextRules().units("iPhone15很好, isn’t it")
    ['iphone15', '很', '好', ',', "isn't", 'it']
    """

    split: str = "units"
    dictionary: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("split", self.split, SPLITS)
        if self.dictionary and self.split != "words":
            raise TermsiftError("A dictionary only guides the segmenter: use it with split 'words'.")
        object.__setattr__(self, "dictionary", tuple(sorted(set(map(normalise, self.dictionary)))))

    def units(self, text: str) -> list[str]:
        normal = normalise(text)
        return [normal[start:end] for start, end in self._spans(normal)]

    def located_units(self, text: str) -> tuple[list[str], list[Span]]:
        """The units, and where each stands in the original text."""
        normal, origins = normalise_with_origins(text)
        spans = self._spans(normal)
        return (
            [normal[start:end] for start, end in spans],
            [(origins[start][0], origins[end - 1][1]) for start, end in spans],
        )

    def spell(self, term: Sequence[str]) -> str:
        """Write a term as the string that `parse` reads back.

        >>> TextRules().spell(["不", "好", "!"]), TextRules().spell(["not", "good"])
        ('不好!', 'not good')
        """
        kinds = kinds_of("".join(unit[0] for unit in term))
        gaps = ["", *("" if self.joins(*pair) else " " for pair in pairwise(kinds))]
        return "".join(gap + unit for gap, unit in zip(gaps, term, strict=False))

    def joins(self, left: str, right: str) -> bool:
        """Whether units that begin with these kinds of character are spelt with no space between."""
        return self.split == "units" and (
            left in CHARACTER_KINDS
            or right in CHARACTER_KINDS
            or (left in PUNCTUATION_KINDS and right in PUNCTUATION_KINDS)
        )

    def parse(self, spelling: str) -> Term:
        return tuple(self.for_terms().units(spelling))

    def for_terms(self) -> "TextRules":
        """The rules that read a written term. Segmented words are written with spaces between them."""
        return TextRules("spaces") if self.split == "words" else self

    def as_terms(self, words: Iterable[str], segment: bool = False) -> list[str]:
        """A user's words as the sorted, distinct terms that they stand for.

        With `segment`, a phrase is cut as a text would be; without, it is taken as a term was spelt.

        >>> TextRules().as_terms(["Not  Good", "not good", "質 量", ""])
        ['not good', '质量']
        """
        terms = {tuple(self.units(word)) if segment else self.parse(word) for word in words} - {()}
        if any(len(term) > MAX_TERM_UNITS for term in terms):
            raise TermsiftError(f"A term may have {MAX_TERM_UNITS} units at most. List one term to a line.")
        return sorted(map(self.spell, terms))

    def _spans(self, normal: str) -> list[Span]:
        kinds = kinds_of(normal)
        pattern = _BETWEEN_SPACES if self.split == "spaces" else _UNIT
        spans = [match.span() for match in pattern.finditer(kinds)]
        if self.split != "words":
            return spans

        word_end = dict(spans)
        for run in _HAN_RUN.finditer(kinds):
            for at in range(*run.span()):
                del word_end[at]
            lengths = word_lengths(normal[run.start() : run.end()], self.dictionary)
            word_end.update(pairwise(accumulate(lengths, initial=run.start())))
        return sorted(word_end.items())
