"""Give each word one row in a list of terms, with the phrases that add little to it as its variants."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from termsift.model.families import group_families
from termsift.text.characters import is_punctuation
from termsift.text.rules import Term
from termsift.text.words.forms import shorter_runs, word_key

# A word stands for a phrase only with this share of its evidence: 差 for 服务差, but not 不 for 不好.
_EVIDENCE = 0.5
# What follows one of these is an adjective, and so a word, however the segmenter cuts it.
_ADJECTIVE = re.compile(r"(?:很|挺|非常|比较)(.)$")


class RankedTerm(NamedTuple):
    """A term that favours a class, and the texts with it inside and outside the class."""

    term: str
    score: float
    texts: float
    other_texts: float
    class_odds: float  # the class's size over that of the rest
    forms: Sequence[str] = ()

    @property
    def evidence(self) -> float:
        """The log of how much commoner the term is in the class, drawn towards 0 where it is rare."""
        return math.log((self.texts / self.class_odds + 1 + 1 / self.class_odds) / (self.other_texts + 2))


def adjectives_in(terms: Iterable[str]) -> set[str]:
    """The single characters that these terms show to be adjectives.

    >>> adjectives_in(["很差", "学校", "太阳"])
    {'差'}
    """
    return {match[1] for match in map(_ADJECTIVE.search, terms) if match}


def fold_variants(ranked: Iterable[RankedTerm], top: int) -> list[list[RankedTerm]]:
    """The first `top` rows of one class's terms, each a term and then its variants. Punctuation is in none.

    >>> terms = [("很差", 9, 0), ("差", 60, 3), ("!", 9, 0), ("不", 90, 60), ("不好", 20, 1), ("太差", 9, 0)]
    >>> rows = fold_variants([RankedTerm(term, 0, *texts, 1) for term, *texts in terms], 3)
    >>> [[one.term for one in row] for row in rows]
    [['差', '很差', '太差'], ['不'], ['不好']]
    """
    terms = [one for one in ranked if not is_punctuation(one.term)]
    word_of = {one.term: family.word for family in group_families(terms) for one in family.members}
    rows: dict[Term, list[RankedTerm]] = {}
    for one in terms:
        key = word_key(word_of[one.term])
        wider = [rows[part] for part in shorter_runs(key) if part in rows and _covers(rows[part][0], one)]
        has_room = len(rows) < top
        if key in rows and not (has_room and one.term == word_of[one.term]):
            rows[key].append(one)
        elif wider and key not in rows:
            wider[0].append(one)
        elif has_room:
            # The word takes over the rows of its family and its phrases, and stands at its own rank.
            joining = [
                other
                for other, (head, *_) in rows.items()
                if other == key or (_covers(one, head) and key in shorter_runs(other))
            ]
            rows[key] = [one, *(variant for other in joining for variant in rows.pop(other))]
    return list(rows.values())


def _covers(word: RankedTerm, phrase: RankedTerm) -> bool:
    return word.evidence >= _EVIDENCE * phrase.evidence
