import random
import re
from html import unescape

import pytest

import termsift
from termsift.adaptation.pipeline import ClassMix
from termsift.diagnostics.comparison import Comparison, Entry
from termsift.evaluation import findings
from termsift.evaluation.adaptation import Changes, TermChange
from termsift.evaluation.diff.model_changes import Leaning
from termsift.evaluation.performance import Performance
from termsift.evaluation.review import Review
from termsift.linear.metrics import Confusion
from termsift.model.training_record import CurvePoint
from termsift.render.html.chart import Chart
from termsift.render.report import Report
from termsift.render.wording import LANGUAGES, Wording


@pytest.mark.parametrize(
    ("cells", "grade", "weak"),
    [
        ([(0, 0, 90), (1, 1, 10)], "far", []),
        ([(0, 0, 86), (0, 1, 4), (1, 0, 5), (1, 1, 5)], "clearly", ["rare"]),
        ([(0, 0, 90), (1, 0, 9), (1, 1, 1)], "little", ["rare"]),
        ([(0, 0, 90), (1, 0, 10)], "no", ["rare"]),
        ([(0, 1, 90), (1, 0, 10)], "no", ["common", "rare"]),
        ([(0, 0, 90)], "one_class", []),
        ([(0, 0, 250), (0, 1, 250), (1, 0, 250), (1, 1, 250)], "no", ["common", "rare"]),
        ([(0, 0, 6), (0, 1, 4), (1, 0, 3), (1, 1, 7)], "unsure", []),
        ([(0, 0, 2918), (0, 1, 1677), (1, 0, 64), (1, 1, 935)], "mixed", ["rare"]),
    ],
)
def test_high_accuracy_alone_earns_no_praise(cells, grade, weak):
    scores = Performance.of(["common", "rare"], Confusion.recorded(cells))
    assert findings.grade(scores) == grade
    assert [found.score.label for found in findings.weaknesses(scores)] == weak


def test_any_curve_stays_inside_its_chart_and_higher_is_up():
    rng = random.Random(0)
    for _ in range(300):
        counts = sorted(rng.sample(range(1, 20_000), rng.randint(1, 8)))
        curve = [CurvePoint(n, rng.choice([0, 1, rng.random()]), rng.choice([0, 0.2])) for n in counts]
        chart = Chart.of({"": curve}, "", counts[-1])
        dots = chart.chosen_line.dots
        assert all(0 <= dot.x <= 100 and 0 <= dot.y <= 100 for dot in dots)
        heights = [dot.y for dot in sorted(dots, key=lambda dot: -dot.point.macro_f1)]
        assert heights == sorted(heights)
        assert chart.chosen.point == curve[-1]


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_comparison_has_a_line_for_each_method(language):
    curves = {
        "forward": [CurvePoint(50, 0.84, 0.01), CurvePoint(500, 0.85, 0.01)],
        "chi2": [CurvePoint(50, 0.7, 0.01), CurvePoint(500, 0.8, 0.01)],
    }
    folds = {method: [[point.macro_f1] * 5 for point in curve] for method, curve in curves.items()}
    comparison = Comparison(
        curves, folds, Entry("forward", 500, 0.85), [Entry("forward", 50, 0.84)], texts=900
    )
    page = termsift.report(comparison, language=language, title="<i>.csv").to_html()
    assert page.count('<g class="series') == 2
    assert ">*85.0<" in page
    assert ">~84.0<" in page
    assert Wording(language)("comparison.paired") in page
    assert "<h1>&lt;i&gt;.csv</h1>" in page


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_adapted_model_shows_its_changes_and_claims_no_score(language):
    model = termsift.Model(
        ["bad", "good"], ["loud", "tinny", "great"], [[0, 2], [3, 0], [0, 4]], [0, 0], [0.5, 0.5]
    )
    bad, good = Leaning("bad", 1), Leaning("good", 1)
    changes = Changes(
        ClassMix({"bad": 0.25, "good": 0.75}, {"good": 1.0}, "estimated"),
        general=[TermChange("great", good, good, 9, 8, "great")],
        learnt=[TermChange("tinny", None, bad, 0, 7, "tinny")],
        dropped=[TermChange("leaks", bad, None, 6, 0, "leaks")],
        flipped=[TermChange("loud", bad, good, 5, 4, "loud")],
        new_classes=["bad"],
        source_texts=100,
        target_texts=50,
        labelled_texts=0,
        relabelled=0.1,
    )
    page = Report(Review(model, model.words_by_class(), changes=changes), language, "new.json").to_html()
    for kind, shown in {
        "general": "great",
        "learnt": "tinny",
        "dropped": "leaks",
        "flipped": "bad → good",
    }.items():
        assert shown in page.partition(f'id="{kind}"')[2].partition("</table>")[0]
    assert Wording(language)("report.summary.unscored") in page
    assert "data-source" not in page


def test_labels_of_any_type_and_broken_characters_make_a_page():
    for classes in ([False, True], [0, 1], ["\ud800", "a\u202eb"]):
        page = termsift.report(termsift.Model(classes, ["x"], [[0, 1]], [0, 0], [0.5, 0.5])).to_html()
        assert page.count('<details class="card class"') == 2
        assert "\u202e".encode() not in page.encode()


def test_the_notebook_view_is_small_and_has_no_script(model_file):
    model = termsift.load(model_file)
    view = model._repr_html_()
    assert f"{Performance.held_out(model).macro_f1:.1%}" in view
    assert all(term in unescape(view) for term in model.leading_terms(3)["negative"])
    assert "<script" not in view
    rules = re.findall(r"^(.*) \{", view.partition("</style>")[0], re.MULTILINE)
    assert rules
    assert all(rule.startswith(".termsift") for rule in rules)
    assert len(view) < 6_000


def test_the_notebook_view_escapes_and_keeps_to_the_largest_classes():
    labels = [f"<b>{k:02}" for k in range(30)]
    model = termsift.Model(labels, ["x"], [range(30)], [0] * 30, [(k + 1) / 465 for k in range(30)])
    view = model._repr_html_()
    assert "<b>" not in view
    assert [label for label in labels if label in unescape(view)] == labels[-12:]
    assert "No held-out score" in view


def test_a_text_that_was_turned_away_while_held_out_gets_its_nearest_class(english):
    texts, labels = (column[:150] for column in english)
    page = termsift.report(termsift.train(texts, labels, other="oos", other_rate=0.2))._repr_html_()
    assert "rejected while held out; nearest is positive" in page
    assert "like no class" not in page
