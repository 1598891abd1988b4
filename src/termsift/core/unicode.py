"""Unicode normalisation in time that is nearly proportional to a text's length."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

# Below this length, even the worst text is quick.
_SHORT_TEXT = 500
# This matches every character that decomposes into combining marks. U+FF9E and U+FF9F count as letters.
_MANY_MARKS = re.compile(r"(?:[^\w\0-\u02ff]|[\uff9e\uff9f]){32,}+")


def unicode_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    """The same as `unicodedata.normalize`, which takes quadratic time on a long run of unsorted marks."""
    if len(text) > _SHORT_TEXT and not text.isascii():
        decomposed_form: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"
        text = _MANY_MARKS.sub(lambda run: _canonically_ordered(run[0], decomposed_form), text)
    return unicodedata.normalize(form, text)


def _canonically_ordered(run: str, form: Literal["NFD", "NFKD"]) -> str:
    """The characters decomposed, with each stretch of marks sorted by combining class."""
    decomposed = run.translate({ord(one): unicodedata.normalize(form, one) for one in set(run)})
    stretches = groupby(decomposed, key=lambda one: unicodedata.combining(one) > 0)
    return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)
