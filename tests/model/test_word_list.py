"""A model's list of words: every term is in it once, and a row says all that its word does."""

import numpy as np
import pytest

import termsift
from termsift.text.terms.matching import Matcher


@pytest.fixture(scope="module", params=["english", "chinese"])
def model(request):
    return termsift.train(*request.getfixturevalue(request.param), assess=False).model


def test_every_term_belongs_to_one_word(model):
    words = [entry for own in model.words_by_class().values() for entry in own]
    assert sorted(term for entry in words for term in entry.terms) == sorted(model.terms_)
    assert len({entry.word for entry in words}) == len(words) < len(model.terms_)


def test_an_effect_is_the_sum_of_its_parts_and_what_the_word_does_to_a_score(model):
    for k, words in enumerate(model.words_by_class().values()):
        for entry in words[:60]:
            assert sum(part.weight for part in entry.parts) == pytest.approx(entry.effect, abs=1e-4)
            if " " in entry.word:
                assert {part.term for part in entry.parts} <= set(entry.terms)
                continue
            text = entry.word.removesuffix("*") or "*"
            amounts = model.score_parts(text)[1].sum(axis=0)
            scale = model.weighting.of_lengths(np.array([len(model.rules.units(text))]))[0]
            assert (amounts[k] - amounts[1 - k]) / scale == pytest.approx(entry.effect, abs=1e-4)


@pytest.mark.parametrize(
    ("language", "banned", "typed"),
    [("english", "leak", ["leak", "Leaks", "leaking"]), ("chinese", "空调", ["空调", "空調"])],
)
def test_a_banned_word_sways_no_answer(request, language, banned, typed):
    data = request.getfixturevalue(language)
    before, after = (termsift.train(*data, ban=ban, assess=False).model for ban in ([], [banned]))
    for text in typed:
        assert before.explain(text).contributions
        assert after.explain(text).contributions == []


def test_banning_a_plural_leaves_the_word_that_it_starts_with():
    ends = ["today", "again", "here", "now", "then", "sadly"]
    texts = [f"{start} {end}" for start in ("damaged goods", "good value") for end in ends]
    model = termsift.train(texts, ["bad"] * 6 + ["fine"] * 6, ban=["goods"], assess=False).model
    assert model.explain("goods").contributions == []
    assert [part.term for part in model.explain("good").contributions] == ["good"]


@pytest.mark.parametrize("language", ["english", "chinese"])
def test_a_row_counts_and_quotes_the_word_that_names_it(request, language, tmp_path):
    texts, labels = request.getfixturevalue(language)
    termsift.train(texts, labels, assess=False).model.save(tmp_path / "model.json")
    model = termsift.load(tmp_path / "model.json")
    review = termsift.report(model, texts).subject
    rows = [entry for own in review.words.values() for entry in own]
    assert {entry.word for entry in rows} - set(model.terms_)

    counts = Matcher([entry.word for entry in rows]).count(list(texts))[0].getnnz(axis=0).tolist()
    assert [entry.texts for entry in rows] == review.evidence.holding.tolist() == counts
    for at, quotes in review.evidence.quotes.items():
        assert all(Matcher([rows[at].word]).locate(str(quote.excerpt)) for quote in quotes)


def test_a_form_with_no_count_names_no_row():
    def row(forms):
        model = termsift.Model(
            ["a", "b"], ["blu*"], [[1, 0]], [0, 0], [0.5, 0.5], term_texts=[30], forms={"blu*": forms}
        )
        (entry,) = model.words_by_class()["a"]
        return entry.word, entry.texts

    assert row({"blue": 17, "blur": 9}) == ("blue", 17)
    assert row(["blue", "blur"]) == ("blu*", 30)
