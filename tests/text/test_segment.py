import importlib.metadata

import pytest
import rjieba

import termsift
from termsift.text import segment


class WithoutUnknownWords:
    cut = staticmethod(lambda text, cut=rjieba.cut: cut(text, False))


@pytest.fixture
def model(chinese):
    yield termsift.TermClassifier(50, split="words").fit(*chinese).model_
    segment._pinned_segmenter.cache_clear()


def test_words_that_other_code_gives_the_segmenter_change_no_score(model, chinese, monkeypatch):
    expected = model.predict_proba(chinese[0]).tolist()
    segment._pinned_segmenter.cache_clear()
    monkeypatch.setattr(rjieba, "cut", list)
    assert model.replace().predict_proba(chinese[0]).tolist() == expected


@pytest.mark.parametrize(
    "change", [(rjieba, "Jieba", WithoutUnknownWords), (importlib.metadata, "version", lambda _: "9.0")]
)
def test_a_segmenter_that_may_cut_differently_is_refused(model, chinese, monkeypatch, change):
    segment._pinned_segmenter.cache_clear()
    monkeypatch.setattr(*change)
    with pytest.raises(termsift.TermsiftError, match=f"rjieba=={segment.SEGMENTER_RELEASE}"):
        model.replace().predict(chinese[0])
    # A model that is split into units matches without the segmenter.
    assert termsift.TermClassifier(50).fit(*chinese).score(*chinese) > 0.8
