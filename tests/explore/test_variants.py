import pytest

from termsift.explore.variants import RankedTerm, fold_variants


def folded(*terms, top=9):
    """Each term is its spelling and its texts inside and outside a class of half the texts."""
    rows = fold_variants([RankedTerm(term, 0, inside, outside, 1) for term, inside, outside in terms], top)
    return {head.term: [one.term for one in variants] for head, *variants in rows}


@pytest.mark.parametrize(
    ("head", "variant"),
    [
        (("差", 60, 30), ("很差", 55, 0)),
        (("差", 60, 3), ("差,", 20, 0)),
        (("差", 60, 3), ("服务差", 20, 0)),
        (("los angeles", 40, 0), ("angeles", 42, 1)),
        (("helmet", 40, 1), ("a helmet", 39, 0)),
    ],
)
def test_the_head_is_the_same_whichever_ranks_first(head, variant):
    assert folded(head, variant) == folded(variant, head) == {head[0]: [variant[0]]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("pitchers", 40, 0), ("pitcher", 30, 0)),
        (("太差", 9, 0), ("非常差", 7, 0)),
    ],
)
def test_the_commoner_of_two_spellings_leads(first, second):
    assert folded(first, second) == {first[0]: [second[0]]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("not", 90, 60), ("not working", 20, 0)),
        (("art", 50, 0), ("party", 20, 0)),
        (("c", 50, 0), ("c++", 20, 0)),
        (("new york", 30, 2), ("york times", 20, 2)),
    ],
)
def test_terms_that_say_different_things_stay_apart(first, second):
    assert folded(first, second) == {first[0]: [], second[0]: []}


def test_punctuation_and_variants_take_no_row():
    terms = (
        ("!", 9, 0),
        ("bad", 9, 0),
        ("……", 9, 0),
        ("too bad", 4, 0),
        ("👎", 4, 0),
        ("x", 3, 0),
        ("bad fit", 2, 0),
    )
    assert folded(*terms, top=2) == {"bad": ["too bad", "bad fit"], "👎": []}
