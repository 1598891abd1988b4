import json
import re

import numpy as np
import pytest
from scipy.stats import hypergeom

import termsift
from benchmarks.common import Split, read
from benchmarks.monitoring import planted, scattered
from termsift import monitor
from termsift.data.dataset import content_keys
from termsift.linear.metrics import Confusion
from termsift.model.overlap import sketch_of
from termsift.model.overrides import Override
from termsift.monitoring.error_rates import ErrorRates, Proportion
from termsift.monitoring.fisher import Sample, log_p_higher

MODEL = termsift.Model(["negative", "positive"], ["差", "好"], [[30, 0], [0, 30]], [0, 0], [0.2, 0.8])
# It finds 70% of the complaints, and takes 5% of the praise for them.
MEASURED = MODEL.recording(confusion=[(0, 0, 700), (0, 1, 300), (1, 0, 200), (1, 1, 3800)])
NOUNS = ["空调", "隔音", "早餐", "前台", "地毯", "电梯"]


def reviews(n, seed=0, negative=0.4):
    random = np.random.default_rng(seed)
    labels = np.where(random.random(n) < negative, "negative", "positive").tolist()
    texts = [
        f"{random.choice(NOUNS)}很{'差' if label == 'negative' else '好'}，{at}"
        for at, label in enumerate(labels)
    ]
    return Split(texts, labels, [])


def gist(finding):
    return finding.kind, finding.label, finding.subject, finding.group, finding.since


@pytest.mark.parametrize("share", [0.05, 0.3, 0.9])
def test_shares_allow_for_the_models_errors(share):
    n = round(2000 * (0.7 * share + 0.05 * (1 - share)))
    texts = ["差"] * n + ["好"] * (2000 - n)
    found = monitor(MEASURED, texts)
    assert found.corrected
    assert found.shares == pytest.approx({"negative": share, "positive": 1 - share}, abs=0.002)
    assert found.raw_shares["negative"] == n / 2000

    raw = monitor(MODEL, texts)
    assert (raw.corrected, raw.shares["negative"]) == (False, n / 2000)
    assert "predicted share" in repr(raw)
    assert "(" not in repr(raw)


def test_the_record_of_an_edited_model_is_not_used():
    assert not monitor(MEASURED.canonical().replace(bias=[1, 0]), ["差"]).corrected


def test_the_test_is_fishers_mid_p_and_never_bolder():
    random = np.random.default_rng(0)
    n, m = random.integers(1, 500, (2, 500))
    a, b = random.binomial(n, random.random(500) / 2), random.binomial(m, 0.1)
    exact = hypergeom.sf(a, n + m, a + b, n) + hypergeom.pmf(a, n + m, a + b, n) / 2
    ours = np.exp(log_p_higher(Sample(a, n), Sample(b, m)))
    assert (ours >= exact * (1 - 1e-6)).all()
    assert ours[exact < 1e-3] == pytest.approx(exact[exact < 1e-3], rel=0.1)


def test_a_planted_change_in_any_month_is_the_first_finding_and_the_only_one():
    firsts, others = 0, 0
    for seed in range(12):
        subject, month = NOUNS[seed % len(NOUNS)], seed // 2 + 1
        found = monitor(
            MEASURED, *planted(reviews(4000, seed), subject, 3, np.random.default_rng(seed), month)
        )
        changes = [(*gist(one), one.has_ended) for one in found.findings if one.kind != "high"]
        firsts += changes[:1] == [("rise", "negative", subject, "product 1", f"2026-0{month}", month < 6)]
        others += len(changes) > 1
    assert firsts >= 11
    assert others <= 1


@pytest.mark.parametrize(("n_products", "copies"), [(3, 1), (300, 1), (3, 3)])
def test_shuffled_dates_and_products_bring_no_findings(n_products, copies):
    texts = reviews(1000).texts
    trials = (scattered(texts, n_products, np.random.default_rng(seed)) for seed in range(10))
    results = [monitor(MEASURED, *(copies * column for column in trial)) for trial in trials]
    assert sum(bool(found.findings or found.floods) for found in results) <= 1


def months(*shares, n=400):
    """Texts and their dates, with each month's share of complaints."""
    texts = [f"{text}号{at}" for at, share in enumerate(shares) for text in reviews(n, at, share).texts]
    return texts, [f"2026-{1 + at // n:02}-01" for at in range(len(texts))]


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ((1, 1, 4, 4, 1, 1), [("rise", "2026-03", "2026-04", True)]),
        ((1, 4, 4, 4, 4, 4), [("rise", "2026-02", None, False)]),
        ((4, 4, 4, 4, 1, 1), [("fall", "2026-05", None, False)]),
        ((4, 4, 1, 4, 4, 4), [("fall", "2026-03", "2026-03", True)]),
        ((1, 6, 1, 1, 1, 1, 4, 1), [("rise", f"2026-0{month}", f"2026-0{month}", True) for month in (2, 7)]),
    ],
)
def test_a_spike_is_told_from_a_change_that_goes_on(shares, expected):
    texts, days = months(*(share / 10 for share in shares))
    found = monitor(MODEL, texts, date=days)
    assert [(one.kind, one.since, one.until, one.has_ended) for one in found.findings] == expected
    assert ("has ended" in repr(found)) == expected[0][-1]


def test_a_subject_of_one_group_borrows_no_baseline_from_the_others():
    texts, days = months(*[0.1] * 6, n=600)
    groups = ["abcdefghij"[at % 10] for at in range(len(texts))]
    # Group a's own subject is absent from January, as chance allows at this rate.
    texts[600::200] = [f"花洒很差，{at}" for at in range(15)]
    assert [one.kind for one in monitor(MODEL, texts, groups, days).findings] == ["high"]


def test_a_flood_counts_once_and_is_reported_as_a_flood():
    texts, days = months(0.1, 0.1, 0.1)
    texts, days = [*texts, *["花洒很差"] * 30, *["好"] * 90], [*days, *days[-30:], *days[::400] * 30]
    found = monitor(MODEL, texts, date=days)
    assert not found.findings
    assert [(one.source.text, one.copies, one.period) for one in found.floods] == [
        ("花洒很差", 30, "2026-03")
    ]
    assert "A flood" in repr(found)


def test_a_change_made_of_near_copies_says_so():
    texts, days = months(0.1, 0.1, 0.1)
    texts += [f"订单{at}：这家店的花洒很差，我再也不会来住了" for at in range(100, 130)]
    assert monitor(MODEL, texts, date=days + days[-30:]).findings[0].near_copies == 30


def test_stray_and_missing_dates_hide_nothing_and_are_told():
    texts, days = months(0.1, 0.1, 0.1, 0.4)
    days[:6], days[10:1500:2] = [f"203{at}-01-01" for at in range(6)], ["soon"] * 745
    with pytest.warns(UserWarning, match="no date"):
        found = monitor(MODEL, texts, date=days)
    assert (found.findings[0].since, found.findings[0].until, found.latest) == ("2026-04", None, "2026-04")
    assert (found.days, found.undated) == (("2026-01-01", "2026-04-01"), 745)
    for told in ("6 texts are dated far", "745 texts have no readable date", "2026-01 to 2026-04"):
        assert told in found.to_html()


def test_with_no_finding_it_says_what_moved_and_what_could_hide():
    found = monitor(MODEL, months(0.2, 0.2, 0.23)[0], date=months(0.2, 0.2, 0.23)[1])
    mover = found.movers[0]
    assert (found.findings, mover.label, mover.is_beyond_chance) == ([], "negative", False)
    assert f"from {mover.expected} texts to about {mover.detectable}" in repr(found)

    texts, days = months(0.2, 0.2, mover.detectable / 400 + 0.02)
    assert monitor(MODEL, texts, date=days).findings[0].since == "2026-03"


def test_texts_that_were_trained_on_are_not_corrected():
    texts = reviews(2000, negative=0.2).texts
    model = MEASURED.recording(sketch=sketch_of(content_keys(texts)))
    own, fresh = monitor(model, texts), monitor(model, [f"{text}号" for text in texts])
    assert (own.trained_on, fresh.trained_on) == (1, 0)
    assert own.shares == own.raw_shares
    assert fresh.shares["negative"] > own.shares["negative"] + 0.02


def test_a_tag_with_three_texts_gets_no_narrow_interval():
    model = MODEL.replace(thresholds=[0.9, 0.9]).recording(tag_confusion=[(0, 0, 3, 997), (800, 0, 0, 200)])
    found = monitor(model, ["差"] * 6 + ["好"] * 994)
    assert found.intervals["negative"][1] > 0.04


def test_a_planted_change_and_the_shares_in_real_reviews(corpora):
    texts, labels, _ = read(corpora, "skew/shampoo/train")
    model = termsift.TermClassifier(n_terms=1000, assess=True).fit(texts, labels)
    test = read(corpora, "skew/shampoo/test")
    found = monitor(model, *planted(test, "客服", 3, np.random.default_rng(0)))
    assert gist(found.findings[0]) == ("rise", "negative", "客服", "product 1", "2026-06")
    truth = test.labels.count("negative") / len(test.labels)
    assert found.intervals["negative"][0] < truth < found.intervals["negative"][1]
    assert found.fit.status != "unfamiliar"

    elsewhere = monitor(model, read(corpora, "skew/hotel/test").texts[::10]).fit
    assert elsewhere.status == "unfamiliar"
    assert "房间" in [entry.word for entry in elsewhere.unknown_words]


def test_a_findings_figures_and_quotes_are_those_of_its_texts():
    texts, products, days = planted(reviews(4000), "隔音", 3, np.random.default_rng(1))
    found = monitor(MODEL, texts, products, days)
    own = [
        (text, day.month)
        for text, product, day in zip(texts, products, days, strict=True)
        if product == "product 1"
    ]
    finding = found.findings[0]
    for rate, months in [(finding.now, [6]), (finding.baseline, range(1, 6)), (finding.periods[1], [2])]:
        inside = [text for text, month in own if month in months]
        assert (rate.count, rate.texts) == (sum("隔音很差" in text for text in inside), len(inside))
    assert (finding.said, str(finding.quotes[0])) == (["差"], "隔音很差")
    for source in finding.sources:
        row = int(source.where.removeprefix("X[").removesuffix("]"))
        assert (source.text, source.date, products[row]) == (texts[row], str(days[row]), "product 1")
        assert source.date.startswith("2026-06")
    assert len(finding.sources) == 5
    moving = [(one.word, one.trend, one.trend_in) for one in found.subjects["negative"] if one.trend]
    assert moving == [("隔音", "rise", ["product 1"])]
    assert [mix.texts for mix in found.groups[0].periods] == np.bincount([m for _, m in own])[1:].tolist()


def test_a_bad_month_everywhere_is_one_finding_and_not_one_for_each_subject_and_group():
    before, now = reviews(3000, 1, 0.1).texts, reviews(3000, 2, 0.4).texts
    products = list("abc") * 1000
    found = monitor(MODEL, now, products, against=before, against_by=products)
    assert list(map(gist, found.findings)) == [("rise", "negative", None, None, None)]
    assert (found.texts, found.against.texts, found.findings[0].earlier.texts) == (3000, 3000, 3000)
    assert found.against.shares["negative"] == pytest.approx(0.1, abs=0.02)


def test_a_subject_that_has_gone_is_quoted_from_the_earlier_texts():
    now = reviews(1000).texts
    (finding,) = monitor(MODEL, [text for text in now if "电梯很差" not in text], against=now).findings
    assert gist(finding) == ("fall", "negative", "电梯", None, None)
    assert str(finding.quotes[0]) == "电梯很差"


def test_a_change_is_found_though_the_last_period_has_barely_begun():
    texts = reviews(2000, 1, 0.1).texts + reviews(500, 2, 0.4).texts + ["好"] * 3
    days = [f"2026-0{1 + at // 500}-15" for at in range(len(texts))]
    assert gist(monitor(MODEL, texts, date=days).findings[0]) == ("rise", "negative", None, None, "2026-05")


def test_a_group_that_stands_out():
    texts = reviews(900, 1, 0.1).texts + reviews(300, 2, 0.5).texts
    found = monitor(MODEL, texts, {"shop": ["a", "b", "c"] * 300 + ["d"] * 300, "half": [1, 2] * 600})
    assert [(one.column, *gist(one)) for one in found.findings] == [
        ("shop", "high", "negative", None, "d", None)
    ]
    assert (found.findings[0].now.texts, found.findings[0].baseline.texts) == (300, 900)


def test_row_order_and_batches_play_no_part(monkeypatch):
    columns = planted(reviews(3000), "空调", 3, np.random.default_rng(0))

    def figures(*columns):
        return re.sub(r"X\[\d+\]", "", str(monitor(MEASURED, *columns).to_dict()))

    expected = figures(*columns)
    monkeypatch.setattr("termsift.data.columns.BATCH_ROWS", 700)
    assert figures(*(column[::-1] for column in columns)) == expected


def test_tags_and_overrides():
    model = MODEL.replace(thresholds=[0.9, 0.9], overrides=[Override("过敏", "urgent")])
    model = model.recording(tag_confusion=[(500, 0, 500, 4000), (4000, 0, 0, 1000)])
    found = monitor(model, ["差，好"] * 400 + ["好，过敏"] * 600 + ["嗯"] * 1000)
    assert found.raw_shares == {"negative": 0.2, "positive": 0.5, "urgent": 0.3}
    assert found.shares == found.raw_shares
    assert 0.4 < found.intervals["negative"][1] < 0.45


def test_none_of_these_has_its_share(english):
    model = termsift.TermClassifier(n_terms=100, other="other", assess=True).fit(*english)
    found = monitor(model, [*english[0], *(f"zxq{n} qqv wrrk" for n in range(360))])
    assert found.raw_shares["other"] == pytest.approx(0.5, abs=0.06)
    assert found.intervals["other"][0] < 0.5 < found.intervals["other"][1]
    assert found.fit.status == "unfamiliar"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(12))
def test_any_small_input_gives_a_whole_result(seed):
    random, model = np.random.default_rng(seed), [MEASURED, MODEL.replace(thresholds=[0.9, 0.9])][seed % 2]
    texts, groups, days, before = (
        random.choice(values, [1, 5, 60][seed % 3]).tolist()
        for values in (["嗯", "早餐很差", "好"], ["a", ""], ["2026-01", "2026-02"], ["差", "嗯"])
    )
    found = monitor(
        model, texts, groups, days, **({"against": before, "against_by": groups} if seed < 6 else {})
    )
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["texts"] == len(texts)
    assert all(low <= found.shares[label] <= high for label, (low, high) in found.intervals.items())
    assert "nan" not in repr(found) + found.to_html().split("<main>")[1]


def test_numbers_as_labels_give_the_same_document_as_json():
    document = monitor(MEASURED.replace(classes=[0, 1]), ["差", "好"], ["a", "b"]).to_dict()
    assert json.loads(json.dumps(document, allow_nan=False)) == document


@pytest.mark.parametrize(
    "confusion",
    [
        [(0, 0, 12), (0, 1, 2), (1, 0, 14), (1, 1, 52)],
        [(0, 0, 500), (0, 1, 500), (1, 0, 150), (1, 1, 850)],
    ],
)
def test_few_held_out_texts_or_a_weak_model_give_the_predicted_share(confusion):
    found = monitor(MODEL.recording(confusion=confusion), ["差"] * 200 + ["好"] * 800)
    assert (found.corrected, found.shares["negative"]) == (False, 0.2)
    assert found.intervals["negative"][0] < 0.15


@pytest.mark.parametrize(("n_held_out", "share"), [(60, 0.1), (60, 0.6), (3000, 0.05), (3000, 0.5)])
def test_the_interval_holds_the_true_share(n_held_out, share):
    random, n_held = np.random.default_rng(0), 0
    for _ in range(100):
        found, false = random.binomial([n_held_out // 4, n_held_out], [0.7, 0.1]).tolist()
        cells = [(0, 0, found), (0, 1, n_held_out // 4 - found), (1, 0, false), (1, 1, n_held_out - false)]
        predicted = random.binomial(500, 0.7 * share + 0.1 * (1 - share)) / 500
        errors = ErrorRates(Confusion.recorded(cells))
        low, high = errors.interval(Proportion(np.array([[predicted, 1 - predicted]]), np.array([[500]])))
        n_held += low[0, 0] <= share <= high[0, 0]
    assert n_held >= 92


def test_a_group_with_a_finding_is_in_a_table_that_is_cut():
    texts = reviews(4000, 1, 0.05).texts + reviews(60, 2, 0.9).texts
    found = monitor(MODEL, texts, [f"shop {at % 40}" for at in range(4000)] + ["smallest"] * 60)
    assert '<th scope="row">smallest' in found.to_html()
    assert re.search(r"^smallest +60 ", repr(found), re.M)


def test_a_class_with_a_finding_is_not_called_noise():
    found = monitor(MODEL, *planted(reviews(4000), "隔音", 3, np.random.default_rng(1)))
    assert '<li class="real">' in found.to_html()


def test_a_subject_that_is_its_labels_name_is_not_said_twice():
    model = MODEL.replace(classes=["空调", "positive"])
    before = reviews(2000, 1).texts
    found = monitor(model, before + [f"空调很差，{at}号" for at in range(200)], against=before)
    assert "“空调” texts with the word “空调”" in repr(found)
