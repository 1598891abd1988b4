import operator
from functools import reduce

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import termsift
from termsift.data.shortlist import Shortlist
from termsift.explore.quotes import deciding_reasons, excerpt, explained, quote_uses
from termsift.text.terms.matching import Matcher

ITEMS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), max_size=12)


@given(st.lists(st.lists(ITEMS, max_size=3), min_size=1, max_size=3), st.integers(1, 4))
def test_a_shortlist_is_the_head_of_the_sorted_whole(parts, size):
    def shortlist(batches):
        kept = Shortlist(size)
        for batch in batches:
            groups, keys = np.array(batch, int).reshape(-1, 2).T
            kept.offer(groups, keys % 3, keys.astype(np.uint64), keys.tolist().__getitem__)
        return kept

    expected = {}
    items = {item for part in parts for batch in part for item in batch}
    for group, key in sorted(items, key=lambda item: (item[1] % 3, item[1])):
        expected[group] = [*expected.get(group, []), key][:size]
    assert reduce(operator.add, map(shortlist, parts)).groups() == expected


@given(st.text(max_size=200), st.text(max_size=200), st.integers(10, 100))
def test_an_excerpt_is_short_and_keeps_its_mark(before, after, size):
    text = f"{before}差评{after}"
    short = excerpt(text, [(len(before), len(before) + 2, 1.0)], size)
    assert [piece.text for piece in short.pieces if piece.side] == ["差评"]
    assert len(str(short)) <= size + 2
    assert "".join(str(short).strip("…").split()) in "".join(text.split())


def test_marks_follow_the_two_classes_in_question_and_the_original_spelling():
    model = termsift.Model(
        "abc", ["good", "bad", "so"], [[0, 5, 5], [4, 0, 0], [0, 0.1, 3]], [0] * 3, [1 / 3] * 3
    )
    text = "İ so ＧＯＯＤ, not Bad"

    def marks(towards, against):
        pieces = explained(text, deciding_reasons(model, text, towards, against), 100).pieces
        return {piece.text: piece.side for piece in pieces if piece.side}

    assert marks(1, 0) == {"ＧＯＯＤ": 1, "Bad": -1}
    assert marks(2, 1) == {"so": 1}


def test_a_quote_marks_the_uses_in_each_of_its_clauses():
    text = "It leaks, sadly. The lid is fine, the base leaks. 很差，真的很差。"
    uses = [(0, text), (1, text), (2, text)]
    quotes = quote_uses(Matcher(["leaks", "很差", "fine , the"]), uses, 200)
    marked = [[piece.text for piece in quote.pieces if piece.side] for quote in quotes]
    assert marked == [["leaks", "leaks"], ["很差", "很差"], ["fine, the"]]
