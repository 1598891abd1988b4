"""Cut a text into units, in plain Python. This is the definition that the kernels must agree with."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from termsift.core.errors import TermsiftError, check_choice
from termsift.core.limits import MAX_TERM_UNITS
from termsift.text.characters import (
    CHARACTER_KINDS,
    PUNCTUATION_KINDS,
    WORD_KINDS,
    Characters,
    characters,
    kinds_of,
    normalise,
)
from termsift.text.segment import word_lengths

SPLITS = ("units", "words", "spaces")

# A term's last word may end in this mark, and then stands for every word that starts so.
STAR = "*"
BEGINNING_LENGTHS = range(2, 32)
# It ends a beginning in a pattern. No unit can hold it, since its normal form is three dots.
ANY_ENDING = "…"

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


class Splitter:
    """Cuts texts into units: by the kinds of their characters, or only `at_spaces`."""

    def __init__(self, table: Characters, at_spaces: bool) -> None:
        self._table, self._pattern = table, _BETWEEN_SPACES if at_spaces else _UNIT

    def units(self, text: str) -> list[str]:
        normal = self._table.normalise(text)
        # Equal units share one string, or a long text would take ten times the memory.
        distinct: dict[str, str] = {}
        return [distinct.setdefault(unit := normal[start:end], unit) for start, end in self._spans(normal)]

    def places(self, text: str) -> tuple[Sequence[int], Sequence[int]]:
        """Where each unit starts and ends in the original text."""
        first, last = self._table.origins(text)
        starts, ends = array("i"), array("i")
        for start, end in self._spans(self._table.normalise(text)):
            starts.append(first[start])
            ends.append(last[end - 1])
        return starts, ends

    def _spans(self, normal: str) -> Iterator[Span]:
        return map(re.Match.span, self._pattern.finditer(normal.translate(self._table.kinds)))


class _WordSplitter(Splitter):
    """Also segments runs of Han characters into words."""

    def __init__(self, dictionary: tuple[str, ...]) -> None:
        super().__init__(characters(), at_spaces=False)
        self._dictionary = dictionary

    def _spans(self, normal: str) -> Iterator[Span]:
        units = super()._spans(normal)
        for run in _HAN_RUN.finditer(kinds_of(normal)):
            # Each character of the run is a unit, and the words take their place.
            for start, end in units:
                if end == run.end():
                    break
                if start < run.start():
                    yield start, end
            lengths = word_lengths(normal[run.start() : run.end()], self._dictionary)
            yield from pairwise(accumulate(lengths, initial=run.start()))
        yield from units


@dataclass(frozen=True)
class TextRules:
    """How a text becomes units. A term is one or more units in a row.

    `split` is "units" for raw text, "words" to segment Chinese into words with the help of
    `dictionary`, or "spaces" for text that is already split. With `beginnings`, a written term such as
    `refun*` stands for every word that starts so.

    >>> TextRules().units("iPhone15很好, isn’t it")
    ['iphone15', '很', '好', ',', "isn't", 'it']
    """

    split: str = "units"
    dictionary: tuple[str, ...] = ()
    beginnings: bool = True

    def __post_init__(self) -> None:
        check_choice("split", self.split, SPLITS)
        if self.dictionary and self.split != "words":
            raise TermsiftError("A dictionary only guides the segmenter: use it with split 'words'.")
        object.__setattr__(self, "dictionary", tuple(sorted(set(map(normalise, self.dictionary)))))

    @property
    def splitter(self) -> Splitter:
        if self.split == "words":
            return _WordSplitter(self.dictionary)
        return Splitter(characters(), at_spaces=self.split == "spaces")

    def units(self, text: str) -> list[str]:
        return self.splitter.units(text)

    def spell(self, term: Sequence[str]) -> str:
        """Write a term as the string that `parse` reads back.

        >>> TextRules().spell(["不", "好", "!"]), TextRules().spell(["not", "good"])
        ('不好!', 'not good')
        """
        kinds = kinds_of("".join(unit[0] for unit in term))
        gaps = ["", *("" if self.joins(*pair) else " " for pair in pairwise(kinds))]
        if self.beginnings and len(term) > 1 and term[-1] == STAR:
            gaps[-1] = " "
        return "".join(gap + unit for gap, unit in zip(gaps, term, strict=False))

    def joins(self, left: str, right: str) -> bool:
        """Whether units that begin with these kinds of character are spelt with no space between."""
        return self.split == "units" and (
            left in CHARACTER_KINDS
            or right in CHARACTER_KINDS
            or (left in PUNCTUATION_KINDS and right in PUNCTUATION_KINDS)
        )

    def parse(self, spelling: str, segment: bool = False) -> Term:
        """The units of a written term. A beginning keeps its star.

        With `segment`, a phrase is cut as a text would be; without, it is taken as a term was spelt.

        >>> TextRules().parse("Card arriv*"), TextRules().parse("过敏*"), TextRules().parse("5 *")
        (('card', 'arriv*'), ('过', '敏'), ('5', '*'))
        """
        rules = self if segment else self.for_terms()
        if self.beginnings and (normal := normalise(spelling).rstrip()).endswith(STAR):
            *before, last = rules.units(normal[:-1]) or [""]
            if last and normal[:-1].endswith(last):
                if kinds_of(last[0]) in WORD_KINDS and len(last) in BEGINNING_LENGTHS:
                    return (*before, last + STAR)
                # Anything may follow a character of a script without spaces anyway.
                if kinds_of(last[0]) in CHARACTER_KINDS and not last.endswith(STAR):
                    return (*before, last)
        return tuple(rules.units(spelling))

    def stem_of(self, unit: str) -> str | None:
        """What a word must start with, if this last unit of a parsed term is a beginning."""
        is_starred = self.beginnings and unit.endswith(STAR) and len(unit) - 1 in BEGINNING_LENGTHS
        return unit[:-1] if is_starred and kinds_of(unit[0]) in WORD_KINDS else None

    def pattern_of(self, spelling: str) -> str:
        """A written term as `PatternFinder` takes it.

        >>> TextRules().pattern_of("很好"), TextRules().pattern_of("Card arriv*")
        ('很 好', 'card arriv…')
        """
        *before, last = self.parse(spelling)
        return " ".join([*before, stem + ANY_ENDING if (stem := self.stem_of(last)) else last])

    def for_terms(self) -> "TextRules":
        """The rules that read a written term. Segmented words are written with spaces between them."""
        return TextRules("spaces", (), self.beginnings) if self.split == "words" else self

    def as_terms(self, words: Iterable[str], segment: bool = False) -> list[str]:
        """A user's words as the sorted, distinct terms that they stand for.

        >>> TextRules().as_terms(["Not  Good", "not good", "質 量", ""])
        ['not good', '质量']
        """
        terms = {self.parse(word, segment) for word in words} - {()}
        if any(len(term) > MAX_TERM_UNITS for term in terms):
            raise TermsiftError(f"A term may have {MAX_TERM_UNITS} units at most. List one term to a line.")
        return sorted(map(self.spell, terms))
