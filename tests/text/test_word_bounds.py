"""A sample of a large class decides what is a Chinese word, and every text is still counted."""

import numpy as np

from termsift.text.rules import TextRules
from termsift.text.terms import word_bounds
from termsift.text.terms.counting import TermShape, count_terms


def test_only_the_late_chinese_texts_of_a_large_class_go_unread(monkeypatch):
    monkeypatch.setattr(word_bounds, "_UNITS_OF_A_CLASS", 50)
    rows = [("服务态度", 0)] * 40 + [("宽带", 0), ("free wifi", 0), ("空调", 1), ("早餐", -1)] * 2
    texts, y = [text for text, _ in rows], np.array([k for _, k in rows])
    support = np.full(len(y), 0.5)
    found = count_terms(texts, TextRules(), TermShape(), support, y=y)
    usable = np.flatnonzero(found.usable(np.ones(len(y), bool), support, singles=False))
    uses = dict(zip(found.spell(usable), found.counts[:, usable].getnnz(axis=0).tolist(), strict=True))
    assert {term: n for term, n in uses.items() if len(term) > 1} == {
        "服务态度": 40,
        **dict.fromkeys(["free", "wifi", "free wifi", "空调", "早餐"], 2),
    }
    assert "宽带" in count_terms(texts, TextRules(), TermShape(), support).terms()
