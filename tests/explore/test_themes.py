import pytest

import termsift

THINGS = ["kettle lid spout", "blender jug blade"]
FEELINGS = {"lovely": 1, "great": 1, "superb": 1, "awful": -1, "broken": -1, "useless": -1}
TEXTS = [f"{thing} {feeling}{'!' * n}" for thing in THINGS for feeling in FEELINGS for n in range(3)]
SIDES = [FEELINGS[text.split()[-1].rstrip("!")] for text in TEXTS]


class Feelings:
    def encode(self, texts):
        return [[sum(sign for word, sign in FEELINGS.items() if word in text), 1] for text in texts]


@pytest.mark.parametrize(("teacher", "largest_side"), [(None, 9), (Feelings(), 18)])
def test_a_teacher_parts_praise_from_complaint(teacher, largest_side):
    found = termsift.terms(TEXTS, by=SIDES, top=2, themes=True, teacher=teacher)
    assert [max(theme.by["by"].values()) for theme in found.themes] == [largest_side] * 2


def test_a_teacher_is_not_silently_ignored_for_labelled_texts():
    with pytest.raises(termsift.TermsiftError, match="only finds themes"):
        termsift.terms(TEXTS, SIDES, teacher=Feelings())
