"""What goes with a banned word, so that the word no longer sways an answer."""

from termsift.text.characters import HAN, kinds_of
from termsift.text.rules import TextRules
from termsift.text.segment import word_lengths

# A shorter word with an ending is often another word, as `bed` and `ring` are.
_SHORTEST_INFLECTED = 4


def inflections(word: str) -> set[str]:
    """An English word's singular or plural, and its other regular endings. Anything else has none.

    >>> {"cheque", "cheques"} <= inflections("cheque") & inflections("cheques"), inflections("top up")
    (True, set())
    """
    if not (word.isascii() and word.isalpha() and len(word) >= _SHORTEST_INFLECTED):
        return set()
    is_plural = word.endswith("s") and not word.endswith("ss") and len(word) > _SHORTEST_INFLECTED
    singular = word[:-1] if is_plural else word
    stem = singular.removesuffix("e")
    return {word, singular, singular + "s", singular + "'s", stem + "es", stem + "ed", stem + "ing"}


def fragments(word: str, rules: TextRules) -> set[str]:
    """The shorter runs of characters in one Chinese word. A phrase has none: its words stand on their own.

    >>> sorted(fragments("洗衣机", TextRules())), fragments("服务很差", TextRules())
    (['机', '洗', '洗衣', '衣', '衣机'], set())
    """
    if rules.split != "units" or set(kinds_of(word)) != {HAN}:
        return set()
    if len(word) > 2 and len(list(word_lengths(word))) > 1:
        return set()
    return {word[at : at + size] for size in range(1, len(word)) for at in range(len(word) - size + 1)}
