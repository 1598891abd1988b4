"""Users' lists of words: stop lists, dictionaries, terms to ban or keep, and lexicons."""

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.data.cells import column_text
from termsift.data.labels import label_key
from termsift.files.decoding import open_text
from termsift.files.formats import open_parts
from termsift.files.part import Source
from termsift.files.streams import open_file

_POLARITIES = {
    **dict.fromkeys(["positive", "pos", "+", "正面", "正向", "积极", "褒义", "好评"], 1.0),
    **dict.fromkeys(["negative", "neg", "-", "负面", "负向", "消极", "贬义", "差评"], -1.0),
    **dict.fromkeys(["neutral", "中性"], 0.0),
}


def read_text(path: str) -> str:
    return "".join(open_text(open_file(path), None).lines()).removesuffix("\n")


def read_words(path: str) -> list[str]:
    """One word or term to a line. Every line that is not blank counts, since "#" and "," can be terms."""
    return list(filter(None, map(str.strip, read_text(path).splitlines())))


def read_lexicon(path: str) -> dict[str, float]:
    """A table of words, each followed by a strength or a polarity. A word listed twice gets the mean."""
    found: dict[str, list[float]] = {}
    with progress.silenced():
        parts = open_parts(Source((path,)))
    for part in parts:
        rows = [(number, column_text(cells)) for number, cells in part.rows()]
        if part.has_header:
            rows.insert(0, (0, part.columns))
        for at, (number, cells) in enumerate(rows):
            word, value, *_ = *(cells if len(cells) > 1 else cells[0].rsplit(maxsplit=1)), "", ""
            if (strength := _strength(value)) is not None:
                found.setdefault(word, []).append(strength)
            elif at:  # The first row may be a header.
                raise TermsiftError(
                    f"{part.unit.capitalize()} {number} of {part.name} gives {word!r} the value {value!r}. "
                    "A lexicon has a word and then a number, or positive or negative."
                )
    return {word: sum(strengths) / len(strengths) for word, strengths in found.items()}


def _strength(value: str) -> float | None:
    try:
        return float(key := label_key(value).replace(",", ".").replace("−", "-"))
    except ValueError:
        return _POLARITIES.get(key)
