"""Split texts into chunks for threads, and choose between the kernels and their plain twins."""

from collections.abc import Sequence

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS

# The plain twins get through this many characters in about the time that loading numba takes.
_PLAIN_BUDGET = 500_000
_plain_work = 0


def worth_compiling(texts: Sequence[str]) -> bool:
    """Whether this process has now seen enough text for the kernels to repay loading them."""
    global _plain_work
    if _plain_work < _PLAIN_BUDGET:
        _plain_work += sum(map(len, texts)) + 100 * len(texts)
    return _plain_work >= _PLAIN_BUDGET


def chunks(texts: list[str], size: int) -> list[list[str]]:
    """Runs of texts with about `size` characters each, judged from a sample to let threads start soon."""
    if len(texts) <= 1:
        return [texts]
    sample = texts[:: len(texts) // 1000 + 1]
    step = size * len(sample) // (sum(map(len, sample)) + len(sample)) + 1
    return [texts[start : start + step] for start in range(0, len(texts), step)]


def check_length(longest: int) -> None:
    if longest > MAX_TEXT_CHARACTERS:
        raise TermsiftError(
            f"A text has {longest:,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. Shorten it."
        )
