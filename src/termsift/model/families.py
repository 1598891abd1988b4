"""Group terms by the word that they stand for, by the rules of `text.words`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from termsift.text.rules import Term
from termsift.text.words.forms import fragment_keys, inflections, word_key

# A term is a fragment of a longer one that is in this share of its texts.
MOSTLY_INSIDE = 0.8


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


def group_families(terms: Sequence[Member]) -> list[Family[Member]]:
    """The families of these terms, with each term in one. Families and members keep the order of `terms`.

    Spellings with the same `word_key` are one word. A term with forms stands for the first of them, and one
    with none for a longer term that it is mostly inside.

    >>> from termsift.model.term_list import ListedTerm
    >>> rows = [("refun*", 9, ["refund"]), ("调", 21, []), ("refunds", 2, []), ("空调", 20, [])]
    >>> families = group_families([ListedTerm(term, 1, texts, forms) for term, texts, forms in rows])
    >>> {family.word: [member.term for member in family.members] for family in families}
    {'refund': ['refun*', 'refunds'], '空调': ['调', '空调']}
    """
    commonest: dict[Term, Member] = {}
    for one in sorted(terms, key=lambda one: (-one.texts, len(one.term))):
        commonest.setdefault(word_key(one.term), one)

    parents: dict[Term, Term] = {}

    def root_of(key: Term) -> Term:
        while key in parents:
            key = parents[key]
        return key

    for part, whole in _links(commonest):
        if part not in parents and root_of(whole) != part:
            parents[part] = root_of(whole)

    members: dict[Term, list[Member]] = {}
    for one in terms:
        key, modified_key = word_key(one.term), word_key(one.term, keep_modifiers=True)
        # 早 may be a fragment of 早餐, but 很早 is then a word of its own.
        if modified_key != key and not one.forms and len(root_of(key)) > len(key):
            commonest.setdefault(modified_key, one)
            key = modified_key
        members.setdefault(root_of(key), []).append(one)

    def name_of(key: Term) -> str:
        own_term = [commonest[key].term] if key in commonest else []
        forms = [form for one in members[key] for form in one.forms if word_key(form) == key]
        return min(own_term + forms, key=len)

    return [Family(name_of(key), own) for key, own in members.items()]


def _links(commonest: dict[Term, Member]) -> Iterator[tuple[Term, Term]]:
    """Pairs of a key and the key that it stands for, the most certain first.

    `commonest` has each key's commonest term, in descending order of their texts.
    """
    with_forms = {key: one.forms for key, one in commonest.items() if one.forms}
    for key, forms in with_forms.items():
        yield key, word_key(forms[0])
    for first, *others in with_forms.values():
        for other in others:
            if other in inflections(first) or first in inflections(other):
                yield word_key(other), word_key(first)
    for key, whole in commonest.items():
        # A phrase that is in no training text says nothing of where its words occur.
        if len(key) > 1 and not whole.texts:
            continue
        for part in fragment_keys(key):
            if part in commonest and MOSTLY_INSIDE * commonest[part].texts <= whole.texts:
                yield part, key
