import numpy as np
import pytest

from termsift.text.near_copies import group_near_copies
from termsift.text.rules import TextRules
from termsift.text.stream import Stream

LETTERS = list("abcdefghijklmnopqrstuvwxyz")
WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(LETTERS, (3000, 6))]
CHARACTERS = [chr(0x4E00 + at) for at in range(3000)]


def groups(texts):
    return group_near_copies(Stream.cut_plainly(texts, TextRules()))


def partition(texts):
    members = {}
    for text, group in zip(texts, groups(texts).tolist(), strict=True):
        members.setdefault(group, set()).add(text)
    return set(map(frozenset, members.values()))


def random_texts(n_texts, length, chinese=False, seed=1):
    drawn = np.random.default_rng(seed).choice(CHARACTERS if chinese else WORDS, (n_texts, length))
    return [("" if chinese else " ").join(units) for units in drawn]


@pytest.mark.parametrize("chinese", [False, True])
@pytest.mark.parametrize("length", [2, 8, 40])
@pytest.mark.parametrize(
    "form", ["{text}!", "{text} (ref #{n}0731)", "RT @user_{n}: {text}", "Fwd: Re: {text}"]
)
def test_a_copy_with_a_detail_added_joins_its_original_and_no_other(form, length, chinese):
    texts = random_texts(50, length, chinese)
    copies = [form.format(text=text, n=n) for n, text in enumerate(texts)]
    assert partition(texts + copies) == set(map(frozenset, zip(texts, copies, strict=True)))


@pytest.mark.parametrize("chinese", [False, True])
def test_forwarded_and_edited_texts_join_their_originals(chinese):
    texts, notes = random_texts(100, 40, chinese), random_texts(100, 6, chinese, seed=2)
    forwarded = [
        f"{note}\n--- Forwarded message ---\n> {text}" for note, text in zip(notes, texts, strict=True)
    ]
    edited = [text[:20] + "x" + text[21:] for text in texts]
    assert partition(texts + forwarded + edited) == set(
        map(frozenset, zip(texts, forwarded, edited, strict=True))
    )


@pytest.mark.parametrize(
    ("template", "chinese"),
    [
        (
            "Dear {}, your parcel {n} has left our depot in {} and should reach you within two working days",
            False,
        ),
        ("尊敬的{}，您的包裹{n}已从{}发出，预计两个工作日内送达，请保持电话畅通", True),
    ],
)
def test_a_filled_in_template_is_one_group(template, chinese):
    fills = iter(random_texts(600, 2 if chinese else 1, chinese, seed=2))
    filled = [template.format(next(fills), next(fills), n=7000 + n) for n in range(300)]
    others = random_texts(100, 20, chinese)
    assert partition(filled + others) == {frozenset(filled), *(frozenset([text]) for text in others)}


def test_short_texts_that_differ_in_the_word_that_matters_stay_apart():
    texts = [
        *("good", "not good", "bad", "the food was good", "the food was not good", "the food was bad"),
        *("I would recommend this hotel to friends", "I would not recommend this hotel to friends"),
        *("好", "不好", "质量很好", "质量不好", "这家酒店的服务态度很好", "这家酒店的服务态度不好"),
        *("1 star", "5 star", "👍", "👎", ":)", ":(", "404", "500", ""),
    ]
    assert len(set(groups(texts))) == len(texts)


def test_a_number_that_many_texts_use_is_a_word():
    texts = [f"error {code} on ticket {9000 + n}" for n, code in enumerate([404, 500] * 10)]
    assert partition(texts) == {frozenset(texts[::2]), frozenset(texts[1::2])}


def test_a_shared_footer_joins_nothing_and_hides_no_copy():
    footer, bodies = random_texts(1, 80, seed=2)[0], random_texts(200, 12)
    texts = [f"{body} {footer}" for body in bodies]
    found = groups([*texts, bodies[0]])
    assert len(set(found)) == len(texts)
    assert found[0] == found[-1]


def test_a_chain_of_similar_texts_is_cut_and_its_close_copies_stay_together():
    chain = [" ".join(WORDS[start : start + 30]) for start in range(0, 2400, 8)]
    copies = [f"{text} thanks" for text in chain]
    assert partition(chain + copies) == set(map(frozenset, zip(chain, copies, strict=True)))


@pytest.mark.parametrize("seed", range(3))
def test_row_order_plays_no_part(seed):
    rng = np.random.default_rng(seed)
    phrases = [*random_texts(12, 4, seed=seed), "!", "42", "@", ""]
    texts = [" ".join(rng.choice(phrases, rng.integers(1, 6))) for _ in range(500)]
    assert partition(texts) == partition(rng.permutation(texts).tolist())


@pytest.mark.parametrize("texts", [[], [""], ["@"], ["one"], ["", ""]])
def test_next_to_no_text(texts):
    assert groups(texts).tolist() == [0] * len(texts)
