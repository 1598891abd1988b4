from itertools import permutations

import pytest

from termsift.core.errors import TermsiftError
from termsift.data.labels import name_classes
from termsift.files.labels.cells import parse_label_map


def test_labels_keep_their_spelling(save, pairs):
    written = ["credit card", '"a,b"', "退款 退货", "007", "7", "1.0", "1.10", "NA", "", " "]
    path = save("text,label\n" + "".join(f"some words,{label}\n" for label in written))
    expected = ["credit card", "a,b", "退款 退货", "007", "7", "1", "1.10", "NA", None, None]
    assert [label for _, label in pairs(path)] == expected


def test_typed_labels(save, pairs):
    written = ["1", "1.0", "true", "2.5", "null", "NaN", '["a"]', "[]"]
    path = save("".join(f'{{"text": "x", "label": {label}}}\n' for label in written), "data.jsonl")
    assert [label for _, label in pairs(path)] == ["1", "1", "true", "2.5", None, None, "a", None]


def test_stars_become_two_classes(save, pairs):
    path = save("text,stars\nawful,1.0\nso so,3\nfine,4\nsuperb,Five\n")
    label_map = parse_label_map("1=bad, 3=，five=good")
    assert [label for _, label in pairs(path, label_map=label_map)] == ["bad", None, "4", "good"]


def merge_spellings(counts):
    return name_classes(counts, merge=True)


@pytest.mark.parametrize("text", ["1", "=bad", "1=a=b", "a=x,A=y"])
def test_a_bad_map_is_refused(text):
    with pytest.raises(TermsiftError, match="`map=`"):
        parse_label_map(text)


def test_spellings_merge_under_the_commonest(notes):
    merged = merge_spellings({"Positive": 3, "positive": 2, "positive ": 2, "ｐositive": 1, "007": 1, "7": 9})
    assert list(merged.values()) == [*["positive"] * 4, "007", "7"]
    assert len(notes) == 1
    assert "'Positive' as 'positive'" in notes[0]


def test_a_full_stop_makes_no_class_of_its_own(notes):
    merged = merge_spellings({"good": 2, "good.": 1, "好评": 2, "好评。": 1})
    assert list(merged.values()) == ["good", "good", "好评", "好评"]


def test_ties_do_not_depend_on_order():
    orders = permutations(["good", "Good", "GOOD"])
    assert {merge_spellings(dict.fromkeys(order, 1))["good"] for order in orders} == {"GOOD"}


def test_clean_labels_get_no_note(notes):
    assert merge_spellings({"a": 1, "b": 2}) == {"a": "a", "b": "b"}
    assert notes == []
