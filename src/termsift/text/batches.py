"""Split texts into chunks for threads, and choose between the kernels and their plain twins."""

from collections.abc import Sequence

import numpy as np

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
    """Runs of texts with about `size` characters each. A text past the limit is refused."""
    if len(texts) <= 1 and sum(map(len, texts)) <= MAX_TEXT_CHARACTERS:
        return [texts]
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    if lengths.max() > MAX_TEXT_CHARACTERS:
        raise TermsiftError(
            f"Text {lengths.argmax() + 1} has {lengths.max():,} characters, and the limit is "
            f"{MAX_TEXT_CHARACTERS:,}. Split it or shorten it."
        )
    cuts = (np.flatnonzero(np.diff(np.cumsum(lengths + 1) // size)) + 1).tolist()
    return [texts[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(texts)], strict=True)]
