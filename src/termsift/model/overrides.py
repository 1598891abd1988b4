"""Overrides: phrases that decide a text's class, whatever its terms say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from termsift.core.arrays import Label
from termsift.text.rules import ANY_ENDING
from termsift.text.terms.matching import Matcher, PatternFinder

NO_OVERRIDE = -1


@dataclass(frozen=True)
class Override:
    """A text that contains `phrase` gets `label`. Phrases are spelt as terms are.

    An exception that contains the phrase, as 不过敏 contains 过敏, excuses only the uses inside it. Any other
    exception turns the override off for the whole text.
    """

    phrase: str
    label: Label
    exceptions: tuple[str, ...] = ()


def resolve(
    overrides: Sequence[Override], terms: Matcher, labels: Sequence[Label]
) -> tuple[Matcher, list[dict[str, Any]]]:
    """A matcher that finds the overrides' phrases in the same pass as the terms, and the overrides by number.

    The terms keep their positions. Overrides come in order of precedence: the one with the most units, and of
    those the one that is `listed` first. Of the exceptions, `excuses` hold the phrase and `vetoes` do not.
    """
    if not overrides:
        return terms, []
    spellings, pattern_of = list(terms.terms), terms.rules.pattern_of
    positions = {pattern: at for at, pattern in enumerate(terms.patterns)}
    label_positions = {label: at for at, label in enumerate(labels)}

    def position(phrase: str) -> int:
        at = positions.setdefault(pattern_of(phrase), len(spellings))
        if at == len(spellings):
            spellings.append(phrase)
        return at

    resolved = []
    longest_first = sorted(enumerate(overrides), key=lambda pair: -pattern_of(pair[1].phrase).count(" "))
    for listed, override in longest_first:
        phrase = pattern_of(override.phrase)
        contains_phrase = {
            position(exception): _contains(pattern_of(exception), phrase)
            for exception in override.exceptions
            if pattern_of(exception) != phrase
        }
        resolved.append(
            {
                "phrase": override.phrase,
                "listed": listed,
                "label": label_positions[override.label],
                "pattern": position(override.phrase),
                "excuses": [at for at, contains in contains_phrase.items() if contains],
                "vetoes": [at for at, contains in contains_phrase.items() if not contains],
            }
        )
    return Matcher(spellings, terms.rules), resolved


def _contains(exception: str, phrase: str) -> bool:
    """Whether one pattern contains another, or is a beginning that the other, as one word, starts with."""
    bare = exception.removesuffix(ANY_ENDING)
    if bare != exception and " " not in phrase and phrase.startswith(bare):
        return True
    return bool(PatternFinder([phrase]).find(bare.split(" ")))
