"""Chinese word boundaries. This is the only module that uses the segmenter, and it loads it lazily.

A model that is split into words must get the same cuts for ever. Its segmenter is therefore one pinned
release, checked before use, in a copy that no other code in the process can add words to.
"""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from termsift.core.errors import TermsiftError

# Like the character table, these belong to version 1 of the text rules.
SEGMENTER_RELEASE = "0.2.2"
_PROBE_CHECKSUM = 1340166680
_PROBE_CHARACTERS = (
    "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年得就那要下以生会自着去之过家学"
    "对可里后小么心多天而能好都然没日于起还发成事只作当想看文无开手十用主行方又如前所本见经头面"
    "公同三已老从动两长服务质量酒店房间价格"
)


def segment(text: str, dictionary: tuple[str, ...] | None = None) -> list[str]:
    """The words of a normalised text.

    With a `dictionary` of added words, even an empty one, the cuts are those that a saved model can rely on.

    >>> segment("服务很好")
    ['服务', '很', '好']
    """
    return (_any_segmenter() if dictionary is None else _pinned_segmenter(dictionary)).cut(text)


def word_lengths(text: str, dictionary: tuple[str, ...] | None = None) -> Iterator[int]:
    """The length of each word that `segment` gives."""
    return map(len, segment(text, dictionary))


def tagged_words(text: str, dictionary: tuple[str, ...] = ()) -> tuple[list[str], dict[str, str]]:
    """The words of a normalised text, and the tag for the part of speech of each different one.

    Tagging is slow, so each word is tagged once, by itself. One that is cut anew there has an empty tag.
    """
    segmenter = _pinned_segmenter(dictionary) if dictionary else _any_segmenter()
    words = segmenter.cut(text)
    different = dict.fromkeys(words)
    tags = dict(segmenter.tag(" ".join(different)))
    return words, {word: tags.get(word, "") for word in different}


def _any_segmenter() -> Any:
    """rjieba's shared segmenter, which importing it has already built."""
    import rjieba

    return rjieba


@lru_cache(maxsize=4)
def _pinned_segmenter(dictionary: tuple[str, ...]) -> Any:
    """A private segmenter with these words added, once it is checked to cut as the pinned release does."""
    from importlib.metadata import version

    segmenter = _any_segmenter().Jieba()
    if version("rjieba") != SEGMENTER_RELEASE or _checksum_of_cuts(segmenter) != _PROBE_CHECKSUM:
        raise TermsiftError(
            f"Splitting into words needs rjieba {SEGMENTER_RELEASE} as it was released, since any other may "
            f"cut texts differently. Run: pip install --force-reinstall rjieba=={SEGMENTER_RELEASE}"
        )
    for word in dictionary:
        segmenter.add_word(word, None, None)
    return segmenter


def _checksum_of_cuts(segmenter: Any) -> int:
    """A checksum of how pairs of common characters are cut, which tests the word list and the HMM."""
    probe = "".join(first + second for first in _PROBE_CHARACTERS for second in _PROBE_CHARACTERS)
    return zlib.crc32(bytes(map(len, segmenter.cut(probe))))
