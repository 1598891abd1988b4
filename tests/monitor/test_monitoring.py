import json

import numpy as np
import pytest
from scipy.stats import hypergeom

import termsift
from benchmarks.common import Split, read
from benchmarks.monitoring import planted, scattered
from termsift import monitor
from termsift.model.overrides import Override
from termsift.monitor.changes import FourfoldTable
from termsift.monitor.shares import ErrorRates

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
    assert "shares are raw" in repr(raw)


def test_the_record_of_an_edited_model_is_not_used():
    assert not monitor(MEASURED.tidied().replace(bias=[1, 0]), ["差"]).corrected


@pytest.mark.parametrize("n_classes", [2, 5])
def test_intervals_hold_the_truth_about_95_times_in_100(n_classes):
    random, inside = np.random.default_rng(0), []
    rates = 0.7 * np.eye(n_classes) + 0.3 * random.dirichlet(np.ones(n_classes), n_classes)
    model = termsift.Model(
        list(range(n_classes)), [], np.zeros((0, n_classes)), [0] * n_classes, [1 / n_classes] * n_classes
    )
    for truth in random.dirichlet(np.ones(n_classes), 150):
        held_out = random.multinomial(300, rates)
        errors = ErrorRates.of(
            model.recording(confusion=[(*cell, n) for cell, n in np.ndenumerate(held_out)])
        )
        found = errors.estimate(random.multinomial(800, truth @ rates)[None], np.array([800]))
        assert found.shares.sum() == pytest.approx(1)
        inside += ((found.low <= truth) & (truth <= found.high))[0].tolist()
    assert 0.91 < np.mean(inside) < 0.99


def test_the_test_is_fishers_and_never_bolder():
    random = np.random.default_rng(0)
    n, m = random.integers(1, 500, (2, 500))
    a, b = random.binomial(n, random.random(500) / 2), random.binomial(m, 0.1)
    exact, ours = hypergeom.sf(a - 1, n + m, a + b, n), np.exp(FourfoldTable(a, n, b, m).log_p())
    assert (ours >= exact * (1 - 1e-6)).all()
    assert ours[exact < 1e-3] == pytest.approx(exact[exact < 1e-3], rel=0.1)


def test_a_planted_change_is_the_first_finding_and_the_only_one():
    firsts, others = 0, 0
    for seed in range(10):
        subject = NOUNS[seed % len(NOUNS)]
        found = monitor(MEASURED, *planted(reviews(3000, seed), subject, 3, np.random.default_rng(seed)))
        changes = [finding for finding in found.findings if finding.kind != "high"]
        firsts += list(map(gist, changes[:1])) == [("rise", "negative", subject, "product 1", "2026-06")]
        others += len(changes) > 1
    assert firsts >= 9
    assert others <= 1


@pytest.mark.parametrize("n_products", [3, 300])
def test_shuffled_dates_and_products_bring_no_findings(n_products):
    texts = reviews(1000).texts
    trials = (scattered(texts, n_products, np.random.default_rng(seed)) for seed in range(10))
    assert sum(bool(monitor(MEASURED, *trial).findings) for trial in trials) <= 1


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
    moving = [(one.word, one.trend, one.trend_in) for one in found.subjects["negative"] if one.trend]
    assert moving == [("隔音", "rise", ["product 1"])]
    assert [mix.texts for mix in found.groups[0].periods] == np.bincount([m for _, m in own])[1:].tolist()


def test_a_bad_month_everywhere_is_one_finding_and_not_one_for_each_subject_and_group():
    before, now = reviews(3000, 1, 0.1).texts, reviews(3000, 2, 0.4).texts
    products = list("abc") * 1000
    found = monitor(MODEL, now, products, against=before, against_by=products)
    assert list(map(gist, found.findings)) == [("rise", "negative", None, None, None)]
    assert (found.texts, found.against.texts) == (3000, 3000)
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
    expected = monitor(MEASURED, *columns).to_dict()
    monkeypatch.setattr("termsift.data.columns.BATCH_ROWS", 700)
    assert monitor(MEASURED, *(column[::-1] for column in columns)).to_dict() == expected


def test_tags_and_overrides():
    model = MODEL.replace(thresholds=[0.9, 0.9], overrides=[Override("过敏", "urgent")])
    model = model.recording(tag_confusion=[(500, 0, 500, 4000), (4000, 0, 0, 1000)])
    found = monitor(model, ["差，好"] * 20 + ["好，过敏"] * 30 + ["嗯"] * 50)
    assert found.raw_shares == {"negative": 0.2, "positive": 0.5, "urgent": 0.3}
    assert found.shares == pytest.approx({"negative": 0.4, "positive": 0.5, "urgent": 0.3}, abs=0.002)


def test_none_of_these_has_its_share(english):
    model = termsift.TermClassifier(n_terms=100, other="other", assess=True).fit(*english)
    found = monitor(model, [*english[0], *(f"zxq{n} qqv wrrk" for n in range(360))])
    assert found.shares["other"] == pytest.approx(0.5, abs=0.06)


def test_numbers_as_labels_give_the_same_document_as_json():
    document = monitor(MEASURED.replace(classes=[0, 1]), ["差", "好"], ["a", "b"]).to_dict()
    assert json.loads(json.dumps(document, allow_nan=False)) == document


def test_the_fit(model_file, english):
    model = termsift.load(model_file)
    assert monitor(model, english[0]).fit.status == "fits"
    strange = monitor(model, [f"firmware bluetooth glitch {n}" for n in range(50)])
    assert (strange.fit.status, strange.fit.unfamiliar.share) == ("unfamiliar", 1)
    assert "bluetooth" in [entry.word for entry in strange.fit.unknown_words]
    assert "termsift suggest" in repr(strange)
    assert monitor(MODEL, ["好"]).fit.status == "unknown"


@pytest.mark.parametrize("seed", range(4))
def test_a_model_fits_its_own_training_texts(english, seed):
    model = termsift.train(*english, random_state=seed).model
    assert termsift.monitor(model, english[0]).fit.status == "fits"


def test_a_record_of_few_texts_cannot_correct_a_class_away():
    model = termsift.Model(["bad", "good"], ["差", "好"], [[20, 0], [0, 20]], bias=[0, 0], priors=[0.2, 0.8])
    noisy = model.recording(confusion=[(0, 0, 12), (0, 1, 2), (1, 0, 14), (1, 1, 52)])
    assert 0.1 < termsift.monitor(noisy, ["差"] * 200 + ["好"] * 800).shares["bad"] < 0.2
