import csv

import numpy as np
import pytest

from termsift import TermClassifier, TermsiftError, suggest
from termsift.data.dataset import content_keys
from termsift.data.provenance import drawn_by_key


@pytest.fixture(scope="module")
def subjects():
    """Texts on twelve subjects, of which the first is ten times as common as each of the others."""
    rng = np.random.default_rng(0)
    numbers = rng.permutation([0] * 200 + list(range(1, 12)) * 20)
    return [
        " ".join(f"s{number}w{word}" for word in rng.choice(8, 5, replace=False)) for number in numbers
    ], numbers


@pytest.mark.parametrize("with_teacher", [False, True])
def test_suggestions_cover_every_subject(subjects, make_encoder, with_teacher):
    texts, numbers = subjects
    rows = suggest(None, texts, n=20, teacher=make_encoder(texts, 12) if with_teacher else None)
    assert len({texts[at] for at in rows}) == 20
    assert set(numbers[rows]) == set(range(12))


def test_what_is_labelled_counts_as_covered(subjects):
    texts, numbers = subjects
    done = [text for text, number in zip(texts, numbers, strict=True) if number < 6][::2]
    rows = suggest(None, texts, n=6, exclude=done)
    assert sorted(numbers[rows]) == list(range(6, 12))


@pytest.mark.parametrize("filled", [200, 100])
def test_training_can_tell_the_random_rows_of_a_sheet(make_tickets, filled):
    texts = make_tickets(3000, seed=5)[0]
    keys = content_keys(texts)
    on_sheet = keys[suggest(None, texts, n=200)][:filled]
    assert on_sheet[3::4].tolist() == np.sort(keys)[: filled // 4].tolist()
    is_random = drawn_by_key(on_sheet)
    assert is_random[3::4].all()
    assert is_random.sum() <= filled // 4 + 3


def test_no_other_rows_are_taken_for_random():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 400, 300)
    assert not any(drawn_by_key(random.integers(2**64, size=n, dtype=np.uint64)).any() for n in sizes)


def test_nothing_left_to_suggest(subjects):
    with pytest.raises(TermsiftError, match="none to suggest"):
        suggest(None, subjects[0], exclude=subjects[0])


def test_a_second_sheet_passes_over_the_first(cli, write_csv, subjects, tmp_path):
    def texts_of(name):
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as stream:
            return [row["text"] for row in csv.DictReader(stream)]

    write_csv("all.csv", ([text] for text in subjects[0]), header=["text"])
    assert "--unlabelled" in cli("suggest", "all.csv", "-n", 15, "-o", "first.csv").err
    write_csv("first.csv", ((text, "any") for text in texts_of("first.csv")))
    assert cli("suggest", "all.csv", "-n", 15, "--exclude", "first.csv", "-o", "second.csv").status == 0
    assert len({*texts_of("first.csv"), *texts_of("second.csv")}) == 30


def test_suggestions_ignore_order_repeats_and_blanks(hotels, laptops):
    classifier, texts = TermClassifier(n_terms=25).fit(*hotels), laptops[0]
    messy = [None, " ", *texts[::-1], *texts[:50]]
    assert [messy[at] for at in suggest(classifier, messy)] == [
        texts[at] for at in suggest(classifier, texts)
    ]


def test_mistakes_with_suggest(subjects):
    model, texts = None, subjects[0]
    for arguments, message in [
        ((model, texts, 0), "1 or more"),
        ((model, [""]), "no texts"),
        ((TermClassifier(), texts), "fitted classifier"),
    ]:
        with pytest.raises(TermsiftError, match=message):
            suggest(*arguments)


def test_positions_are_not_texts_to_exclude(subjects):
    with pytest.raises(TermsiftError, match="not their positions"):
        suggest(None, subjects[0], exclude=suggest(None, subjects[0], n=5))


def test_a_sheet_of_tags_can_be_excluded(cli, examples, tmp_path):
    lines = (examples / "tickets_en.csv").read_text("utf-8").splitlines(keepends=True)
    (tmp_path / "done.csv").write_text("".join(lines[:80]), "utf-8")
    outcome = cli("suggest", examples / "tickets_en.csv", "--exclude", "done.csv", "-o", "next.csv")
    assert outcome.status == 0, outcome.err
