"""Group terms into the words that they stand for: a word with its beginnings, endings and fragments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, Protocol, TypeVar

from termsift.text.characters import is_punctuation
from termsift.text.rules import STAR, Term, TextRules

# A term is a fragment of a longer one that is in this share of its texts.
MOSTLY_INSIDE = 0.8
# Two words of one beginning are one word if the shorter starts the longer, and has this many letters.
_SHORTEST_STEM = 4

_RULES = TextRules()
_PLURAL = re.compile(r"(?<=[a-z]{3})(?:'s|(?<!s)s)$")
# An adverb of degree, an article or a particle changes nothing of what a word stands for.
_ADORNMENT = re.compile(
    r"^(?:(?:[很太挺最极较真的了]|非 常|比 较|特 别|very|too|really|an?|the) )+|(?: (?:[的了]|an?|the))+$"
)


class CountedTerm(Protocol):
    """What the grouping reads of a term. A saved model has all of it."""

    @property
    def term(self) -> str: ...
    @property
    def texts(self) -> float: ...
    @property
    def forms(self) -> Sequence[str]: ...


Member = TypeVar("Member", bound=CountedTerm)


@dataclass(frozen=True)
class Family(Generic[Member]):
    """A word or a phrase, and the terms that stand for it."""

    word: str  # one of the terms, or one of their forms
    members: list[Member]

    @property
    def head(self) -> Member:
        """The first member that says the word, as its term or among its forms."""
        return next(one for one in self.members if self.word == one.term or self.word in one.forms)


def group_families(terms: Sequence[Member]) -> list[Family[Member]]:
    """Every term in one family. Families and their members keep the order of `terms`.

    Spellings with the same `word_key` are one word. A term with forms stands for the first of them, and one
    with none for a longer term that it is mostly inside.

    >>> from termsift.model.term_list import ListedTerm
    >>> rows = [("refun*", 9, ["refund"]), ("调", 21, []), ("refunds", 2, []), ("空调", 20, [])]
    >>> families = group_families([ListedTerm(term, 1, texts, forms) for term, texts, forms in rows])
    >>> {family.word: [member.term for member in family.members] for family in families}
    {'refund': ['refun*', 'refunds'], '空调': ['调', '空调']}
    """
    # The commonest spelling speaks for its word, and the shortest among equals.
    speakers: dict[Term, Member] = {}
    for one in sorted(terms, key=lambda one: (-one.texts, len(one.term))):
        speakers.setdefault(word_key(one.term), one)
    candidates = [*(one.term for one in speakers.values()), *(form for one in terms for form in one.forms)]
    spellings = {word_key(word): word for word in sorted(candidates, key=len)[::-1]}

    stands_for: dict[Term, Term] = {}

    def word_of(key: Term) -> Term:
        while key in stands_for:
            key = stands_for[key]
        return key

    for part, whole in _links(speakers):
        if part not in stands_for and word_of(whole) != part:
            stands_for[part] = word_of(whole)
    members: dict[Term, list[Member]] = {}
    for one in terms:
        members.setdefault(word_of(word_key(one.term)), []).append(one)
    return [Family(spellings[key], own) for key, own in members.items()]


# With many classes, a common term is listed in most of them.
@lru_cache(maxsize=1 << 16)
def word_key(term: str) -> Term:
    """A term's units, less punctuation, plural endings and adornments. Bare punctuation keeps its own.

    >>> word_key("the refunds"), word_key("非常差!"), word_key("refun*")
    (('refund',), ('差',), ('refun*',))
    """
    units = _RULES.parse(term)
    words = [_PLURAL.sub("", unit) for unit in units if not is_punctuation(unit)]
    return tuple(_ADORNMENT.sub("", " ".join(words)).split()) or units


def shorter_runs(key: Term) -> list[Term]:
    """The runs of units inside a `word_key`, longest first."""
    return [key[at : at + size] for size in range(len(key) - 1, 0, -1) for at in range(len(key) - size + 1)]


def _links(speakers: dict[Term, Member]) -> Iterator[tuple[Term, Term]]:
    """Pairs of a key and the key that it stands for, the surest first. `speakers` has the commonest first."""
    for key, one in speakers.items():
        if one.forms:
            yield key, word_key(one.forms[0])
    for one in speakers.values():
        for form in one.forms[1:]:
            stem, longer = sorted((one.forms[0], form), key=len)
            if len(stem) >= _SHORTEST_STEM and longer.startswith(stem):
                yield word_key(form), word_key(one.forms[0])
    for key, whole in speakers.items():
        word = key[0].removesuffix(STAR) if len(key) == 1 else ""
        beginnings = [(word[:length] + STAR,) for length in range(2, len(word) + 1)]
        # A term that no training text holds says nothing of where its words occur.
        for part in beginnings + (shorter_runs(key) if whole.texts else []):
            if part in speakers and MOSTLY_INSIDE * speakers[part].texts <= whole.texts:
                yield part, key
