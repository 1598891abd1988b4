"""Bring a text to the form in which terms are counted and matched."""

import re
import unicodedata

from termsift.text.batches import check_length
from termsift.text.characters import SPACE, characters, kinds_of

_JOINER = "\u200d"
_STRAY_JOINER = re.compile(r"(?<!e)j|j(?!e)")


class _Folds(dict[int, str]):
    """The table for `str.translate`, filled as characters are met.

    Characters that the table's Unicode version lacks become spaces. Unicode never changes how assigned
    characters compose, so the NFC that follows is the same in every later Python.
    """

    def __missing__(self, code: int) -> str:
        table = characters()
        self[code] = table.folds.get(code, " " if table.kinds[code] == SPACE else chr(code))
        return self[code]


_FOLDS = _Folds()


def normalise(text: str) -> str:
    """Fold case, width and traditional forms, drop invisible characters, and compose accents.

    >>> normalise("ＶＩＰ質量 Don’t")
    "vip质量 don't"
    """
    check_length(len(text))
    folded = text.translate(_FOLDS)
    if _JOINER in folded:
        stray = _stray_joiners(folded)
        folded = "".join(character for at, character in enumerate(folded) if at not in stray)
    return unicodedata.normalize("NFC", folded)


def normalise_with_origins(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Return `normalise(text)` and, for each of its characters, the span of `text` that it came from."""
    folded = text.translate(_FOLDS)
    sources = [at for at, character in enumerate(text) for _ in _FOLDS[ord(character)]]
    stray = _stray_joiners(folded)
    composing = characters().composing

    clusters: list[list[int]] = []
    for at, character in enumerate(folded):
        if at in stray:
            continue
        if clusters and ord(character) in composing:
            clusters[-1].append(at)
        else:
            clusters.append([at])

    pieces, origins = [], []
    sources.append(len(text))
    for cluster in clusters:
        pieces.append(unicodedata.normalize("NFC", "".join(folded[at] for at in cluster)))
        # Reaching up to the next kept character takes in what was dropped, such as a skin tone.
        end = max(sources[cluster[-1]] + 1, sources[cluster[-1] + 1])
        origins += [(sources[cluster[0]], end)] * len(pieces[-1])
    return "".join(pieces), origins


def _stray_joiners(folded: str) -> set[int]:
    return {match.start() for match in _STRAY_JOINER.finditer(kinds_of(folded))}
