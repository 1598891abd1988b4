"""Split texts into chunks for threads, and choose between the kernels and their plain Python twins."""

import sys
from collections.abc import Sequence
from typing import TypeVar, cast

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS
from termsift.text.arrow import Utf8Texts

Texts = TypeVar("Texts", bound=Sequence[str])

# The plain twins get through this many characters in about the time that loading numba takes.
_PLAIN_BUDGET = 500_000
_plain_work = 0


def worth_compiling(texts: Sequence[str], effort: float = 1) -> bool:
    """Whether this process has now seen enough text for the kernels to repay loading them.

    `effort` is the plain twin's time for these texts, as a multiple of the time that it takes to match them.
    """
    global _plain_work
    if _plain_work < _PLAIN_BUDGET:
        _plain_work += int(effort * (_size(texts) + 100 * len(texts)))
    return _plain_work >= _PLAIN_BUDGET


def chunks(texts: Texts, size: int, most: int = sys.maxsize) -> list[Texts]:
    """The texts in consecutive chunks of about `size` characters, and of no more than `most` texts.

    The size is estimated from a sample, so that threads can start soon.
    """
    if len(texts) <= 1:
        return [texts]
    sample = texts[:: len(texts) // 1000 + 1]
    step = min(size * len(sample) // (_size(sample) + len(sample)) + 1, most)
    return [cast(Texts, texts[start : start + step]) for start in range(0, len(texts), step)]


def _size(texts: Sequence[str]) -> int:
    """The size in characters, or in bytes for texts that are still UTF-8."""
    return int(texts.sizes.sum()) if isinstance(texts, Utf8Texts) else sum(map(len, texts))


def check_length(longest: int) -> None:
    """Refuse a text whose length is past the limit."""
    if longest > MAX_TEXT_CHARACTERS:
        raise TermsiftError(
            f"A text has {longest:,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. Shorten it."
        )
