"""Chinese word boundaries. This is the only module that uses the segmenter, and it loads it lazily."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=4)
def _segmenter(dictionary: tuple[str, ...]) -> Any:
    import rjieba

    if not dictionary:
        return rjieba
    segmenter = rjieba.Jieba()
    for word in dictionary:
        segmenter.add_word(word, None, None)
    return segmenter


def word_lengths(text: str, dictionary: tuple[str, ...] = ()) -> Iterator[int]:
    """The length of each word of a normalised text.

    >>> list(word_lengths("服务很好"))
    [2, 1, 1]
    """
    return map(len, _segmenter(dictionary).cut(text))


def tagged_words(text: str, dictionary: tuple[str, ...] = ()) -> list[tuple[str, str]]:
    """Each word of a normalised text, with the segmenter's tag for its part of speech."""
    return _segmenter(dictionary).tag(text)
