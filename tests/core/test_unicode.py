"""`unicode_form` agrees with the standard library, and leaves it no long run of marks to sort."""

import random
import sys
import unicodedata
from itertools import pairwise

import pytest

from termsift.core.unicode import unicode_form

# Every character that decomposes into combining marks alone.
MARKS = [
    character
    for character in map(chr, range(sys.maxunicode + 1))
    if unicodedata.combining(unicodedata.normalize("NFKD", character)[0])
]


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_it_agrees_with_the_standard_library(form):
    rng = random.Random(0)
    for _ in range(200):
        alphabet = rng.sample(MARKS, 8) * 20 + rng.sample("aeậｶ각ᄀ ≠，\u0dda\u0b3e\u0301\u0323\uff9e", 4)
        text = "".join(rng.choices(alphabet, k=700))
        assert unicode_form(form, text) == unicodedata.normalize(form, text)


def test_the_standard_library_gets_a_long_run_already_sorted(monkeypatch):
    given, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: given.append(text) or normalize(form, text)
    )
    unicode_form("NFKC", "".join(MARKS * 3))
    classes = list(map(unicodedata.combining, given[-1]))
    assert len(classes) >= 3 * len(MARKS)
    assert all(0 < first <= second for first, second in pairwise(classes))
