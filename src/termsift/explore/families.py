"""Group near-duplicate terms into families, such as 很差 and 太差 under 差."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from termsift.text.characters import is_punctuation
from termsift.text.rules import TextRules

# A longer term that is in this share of a shorter one's texts is the whole of which that is a fragment.
_FRAGMENT = 0.8
# A shorter term stands for a longer one only with this share of its evidence: 差 for 很差, not 不 for 不好.
_EVIDENCE = 0.5
# Under this many texts, two terms may have the same counts by chance.
_PHRASE_TEXTS = 10
_RULES = TextRules()
_PLURAL = re.compile(r"(?<=[a-z]{3})(?:'s|(?<!s)s)$")
# What follows one of these is an adjective, and so a word, however the segmenter cuts it.
_ADJECTIVE = re.compile(r"(?:很|挺|非常|比较)(.)$")
_DEGREE = re.compile(r"^ (?:[很太挺最极较真]|非 常|比 较|特 别|very|too|really)(?= \S)")
# Beside a term, these change nothing of what it says either.
_PARTICLES = ("", "的", "了", "a", "an", "the")


@dataclass(slots=True)
class Candidate:
    """A term that speaks for a class, and the texts with it inside and outside the class."""

    term: str
    score: float
    inside: float
    outside: float
    class_odds: float  # the class's size over that of the rest
    words: str = field(init=False)  # the units less punctuation, with a space on both sides of each
    stems: list[str] = field(init=False)  # the same units, less the ending of a plural
    core: str = field(init=False)  # `words` without an adverb of degree before them

    def __post_init__(self) -> None:
        self.words, self.stems, self.core = _parsed(self.term)

    @property
    def evidence(self) -> float:
        """The log of how much commoner the term is in the class, drawn towards 0 where it is rare."""
        return math.log((self.inside / self.class_odds + 1 + 1 / self.class_odds) / (self.outside + 2))

    def holds(self, other: "Candidate") -> bool:
        return other.words in self.words

    def stands_for(self, other: "Candidate") -> bool:
        if self.stems == other.stems:
            return self.words != other.words or len(self.term) <= len(other.term)
        if self.holds(other):
            return self.inside >= _FRAGMENT * other.inside and not self._only_adorns(other)
        if other.holds(self):
            is_own_word = other.inside < _FRAGMENT * self.inside
            return other._only_adorns(self) or (is_own_word and self.evidence >= _EVIDENCE * other.evidence)
        if self.core == other.core:
            return True
        # Two pieces of one longer phrase, as are "new york" and "york times".
        interlock = self.stems[0] == other.stems[-1] or self.stems[-1] == other.stems[0]
        return interlock and self.inside == other.inside >= _PHRASE_TEXTS and self.outside == other.outside

    def _only_adorns(self, other: "Candidate") -> bool:
        before, _, after = (self.core if other.words in self.core else self.words).partition(other.words)
        return {before.strip(), after.strip()}.issubset(_PARTICLES)


# With many classes, a common term is a candidate in most of them.
@lru_cache(maxsize=1 << 16)
def _parsed(term: str) -> tuple[str, list[str], str]:
    units = [unit for unit in _RULES.units(term) if not is_punctuation(unit)]
    words = " ".join(["", *units, ""])
    return words, [_PLURAL.sub("", unit) for unit in units], _DEGREE.sub("", words)


@dataclass
class Family:
    head: Candidate
    members: list[Candidate] = field(default_factory=list)


def adjectives_in(terms: Iterable[str]) -> set[str]:
    """The single characters that these terms show to be adjectives.

    >>> adjectives_in(["很差", "学校", "太阳"])
    {'差'}
    """
    return {match[1] for match in map(_ADJECTIVE.search, terms) if match}


def group_families(ranked: Iterable[Candidate], top: int) -> list[Family]:
    """The first `top` families of one class's terms, in the order of their heads. Punctuation is in none.

    >>> terms = [("很差", 9, 0), ("差", 60, 3), ("!", 9, 0), ("不", 90, 60), ("不好", 20, 1), ("太差", 9, 0)]
    >>> families = group_families([Candidate(term, 0, *texts, 1) for term, *texts in terms], 3)
    >>> {family.head.term: [member.term for member in family.members] for family in families}
    {'差': ['很差', '太差'], '不': [], '不好': []}
    """
    families: dict[str, Family] = {}
    # Only terms that share a unit can be related, which spares comparing all pairs.
    by_unit: dict[str, list[tuple[int, str]]] = {}
    for place, candidate in enumerate(ranked):
        units = candidate.stems
        heads = sorted({entry for unit in units for entry in by_unit.get(unit, ())})
        near = [families[head] for _, head in heads if head in families]
        if home := next((family for family in near if family.head.stands_for(candidate)), None):
            home.members.append(candidate)
        elif units:
            joining = [family for family in near if candidate.stands_for(family.head)]
            if len(families) < top:
                founded = families[candidate.term] = Family(candidate)
                for family in joining:
                    founded.members += [family.head, *families.pop(family.head.term).members]
                for unit in units:
                    by_unit.setdefault(unit, []).append((place, candidate.term))
    return list(families.values())
