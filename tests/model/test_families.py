import pytest
from hypothesis import given
from hypothesis import strategies as st

import termsift
from termsift.model.families import group_families
from termsift.model.term_list import ListedTerm


def families(*rows):
    """Each row is a term, its number of texts, and any forms."""
    found = group_families([ListedTerm(term, 1, texts, forms) for term, texts, *forms in rows])
    return {family.word: [member.term for member in family.members] for family in found}


@pytest.mark.parametrize(
    ("word", "rows"),
    [
        ("cheque", [("cheq*", 12, "cheque", "cheques"), ("cheques*", 3, "cheques"), ("a cheque", 5)]),
        ("leak", [("lea*", 16, "leak", "leaves", "leaked"), ("leaked", 3)]),
        ("long", [("lon*", 10), ("long*", 9), ("long", 9)]),
        ("superb", [("supe*", 0), ("superb", 0)]),
        ("空调", [("空", 50, "空调"), ("调", 22), ("空调", 20), ("的空调", 6)]),
        ("差", [("很差", 20), ("差", 60, "太差")]),
    ],
)
def test_a_word_has_its_beginnings_endings_and_fragments(word, rows):
    assert families(*rows) == {word: [row[0] for row in rows]}


@pytest.mark.parametrize(
    "rows",
    [
        [("car*", 30, "card", "car", "carry"), ("car", 4), ("carry", 3)],
        [("tran*", 30, "transfer", "transaction"), ("transaction", 12)],
        [("不", 90), ("不好", 20), ("好", 80)],
        [("not", 0), ("not good", 0)],
        [("早", 90, "早餐"), ("很早", 4), ("最早", 4)],
        [("!", 9), ("?", 9)],
    ],
)
def test_other_words_stay_apart(rows):
    assert len(families(*rows)) == len(rows)


WORDS = st.sampled_from(["差", "很差", "空", "空调", "调", "lid", "lids", "the lid", "the", "!", "lid leak"])


@given(st.dictionaries(WORDS | st.just("lid*"), st.tuples(st.integers(0, 5), st.lists(WORDS, max_size=2))))
def test_every_term_is_in_one_family_that_one_of_its_members_names(rows):
    found = group_families([ListedTerm(term, 1, *own) for term, own in rows.items()])
    assert sorted(member.term for family in found for member in family.members) == sorted(rows)
    assert all(any(family.word in (one.term, *one.forms) for one in family.members) for family in found)


def test_a_form_is_in_two_different_texts_and_holds_no_banned_word():
    bad = [f"{word} {end}" for word in ("refund", "refused") for end in ("now", "again", "please", "today")]
    bad += [
        "refulgent smith wrote to us",
        "Refulgent Smith wrote to us!",
        "空调坏",
        "空调吵",
        "这空调",
        "空调旧",
    ]
    good = [f"{word} {end}" for word in ("great", "lovely", "很好") for end in ("now", "again", "today", "")]
    texts, labels = bad + good, ["bad"] * 14 + ["good"] * 12

    def forms(ban):
        model = termsift.TermClassifier(keep=["ref*", "调"], ban=ban).fit(texts, labels).model_
        return set(model.forms_["ref*"]), model.forms_.get("调")

    assert forms([]) == ({"refund", "refused"}, ["空调"])
    assert forms(["空调"])[1] is None
