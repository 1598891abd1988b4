"""Normalise many texts at once."""

from itertools import chain

from termsift.core.threads import map_threads
from termsift.text.characters import normalise
from termsift.text.chunks import chunks, worth_compiling

_CHUNK_CHARACTERS = 250_000


def normal_forms(texts: list[str], n_jobs: int | None = None) -> list[str]:
    """`normalise` of each text. Outside ASCII, the kernels are several times quicker."""
    if not worth_compiling(texts, effort=0.1):
        return list(map(normalise, texts))
    from termsift.text.kernels.packing import normalise_in_kernels

    return list(
        chain.from_iterable(map_threads(normalise_in_kernels, chunks(texts, _CHUNK_CHARACTERS), n_jobs))
    )
