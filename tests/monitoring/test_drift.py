import numpy as np
import pytest

import termsift
from termsift import monitor

STRANGE = [f"firmware bluetooth glitch {n}" for n in range(50)]


@pytest.fixture
def model(model_file):
    return termsift.load(model_file)


def places(found):
    return [(alert.group, alert.period) for alert in found.fit.misfits]


def test_known_texts_get_measurements_and_no_all_clear(model, english):
    found = monitor(model, english[0])
    assert (found.fit.status, found.fit.unfamiliar.share, found.is_void) == ("fits", 0, False)
    for shown in (repr(found), found.to_html()):
        assert "New words: 0.0%" in shown
        assert "Low confidence:" in shown
        assert "do not measure accuracy" in shown


def test_a_warning_comes_first_and_withholds_nothing(model):
    found = monitor(model, STRANGE)
    assert (found.fit.status, found.fit.unfamiliar.share, found.is_void) == ("unfamiliar", 1, True)
    assert [entry.word for entry in found.fit.unknown_words] == ["bluetooth", "firmware", "glitch"]
    assert set(found.fit.to_label) < set(STRANGE)
    assert repr(found).split("\n")[2] == "Warning: drift in these texts"
    assert "100.0%†" in repr(found)
    assert "100.0%†" in found.to_html()


def test_the_whole_is_judged_alike_however_it_is_grouped(model):
    texts = [f"{text} {copy}" for text in STRANGE for copy in range(4)]
    assert places(monitor(model, texts, list("abcd") * 50)) == places(monitor(model, texts)) == [(None, None)]


@pytest.mark.parametrize(
    ("is_strange", "expected"),
    [
        (lambda product, month: month == 6, [(None, "2026-06")]),
        (lambda product, month: product == "c", [("c", None)]),
        (lambda product, month: (product, month) == ("c", 4), [("c", "2026-04")]),
        (lambda product, month: month == 6 or product == "c", [(None, "2026-06"), ("c", None)]),
    ],
)
def test_each_period_and_group_is_tested(model, english, is_strange, expected):
    cells = [("abcdefg"[at % 7], at % 6 + 1) for at in range(4 * len(english[0]))]
    texts = [
        f"firmware bluetooth glitch {at}" if is_strange(*cell) else f"{english[0][at // 4]} {at % 4}"
        for at, cell in enumerate(cells)
    ]
    products, days = [product for product, _ in cells], [f"2026-0{month}-01" for _, month in cells]
    found = monitor(model, texts, products, days)
    assert places(found) == expected
    for group in found.groups:
        assert [mix.is_void for mix in group.periods] == [is_strange(group.name, m) for m in range(1, 7)]


def test_identifiers_and_banned_words_are_not_tested(english):
    model = termsift.train(*english, ban=["acme"]).model
    texts = [f"{text} acmes, zed@mailhost.com" for text in english[0]]
    assert monitor(model, texts).fit.unfamiliar.share == 0


def test_an_older_model_gets_the_tests_that_its_record_allows(model):
    older = model.replace(priors=[0.5, 0.5]).recording(common_words=None)
    found = monitor(older, STRANGE)
    assert (found.fit.status, found.fit.unfamiliar) == ("doubtful", None)
    assert "firmware" in [entry.word for entry in found.fit.unknown_words]
    assert "New words: not tested" in repr(found)

    bare = model.replace(training=None)
    assert monitor(bare, STRANGE).fit.status == "unknown"


def test_more_of_a_hard_class_is_no_drift():
    model = termsift.Model(["bad", "good"], ["差", "好"], [[3, 0], [0, 30]], [0, 0], [0.45, 0.55]).recording(
        confusion=[(0, 0, 700), (0, 1, 300), (1, 0, 100), (1, 1, 8900)],
        quantiles={"confidence": [0.5, 0.9, 0.95, *np.ones(18).tolist()]},
    )
    found = monitor(model, [f"{'差好'[at % 2]}{at}" for at in range(500)])
    assert (found.fit.doubtful.share, found.fit.status) == (0.5, "fits")
    assert monitor(model, [f"{'嗯好'[at % 2]}{at}" for at in range(500)]).fit.status == "doubtful"


def test_rejections_are_tested(english):
    router = termsift.train(*english, other="other").model
    found = monitor(
        router, [*english[0], *(f"zxq{a}{b} wrrk{b}{a}" for a in "abcdefghijkl" for b in "mnopqrstuv")]
    )
    assert "out_of_scope" in found.fit.misfits[0].tests


def test_texts_that_get_no_answer_still_count(english):
    model = termsift.train(*english, max_error=0.02).model
    texts = [*english[0], *STRANGE]
    assert model.decide(texts).n_doubtful > 0
    assert sum(monitor(model, texts).raw_shares.values()) == pytest.approx(1, abs=1e-5)
