import json

import pytest

import termsift
from termsift.explore.subjects import find_subjects
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.model.overrides import Override
from termsift.text.words.nouns import clauses_of, words_in

MODEL = termsift.Model(["bad", "good"], ["差", "好"], [[40, 0], [0, 40]], [0, 0], [0.5, 0.5])
REVIEWS = [
    ("早餐很好，但是空調很差", "bad"),
    ("空调差，空调真的差，早餐好", "bad"),
    ("空调在墙上，前台很差", "bad"),
    ("早餐好，空调差了点，都好都好", "good"),
    ("早餐特别好", "good"),
]


def dataset(path):
    return Table(Source((str(path),))).dataset("optional")


def nouns_in(*arguments):
    words = words_in(*arguments)
    return [set(words.spell(row)) for row in words.nouns]


def counts(found):
    return {
        entry.label: {subject.word: subject.texts for subject in entry.subjects} for entry in found.classes
    }


def test_a_noun_counts_once_a_text_and_only_in_clauses_scored_for_its_class(write_csv):
    found = find_subjects(MODEL, dataset(write_csv("t.csv", REVIEWS * 2)))
    assert counts(found) == {"bad": {"空调": 2}, "good": {"早餐": 2}}
    marks = {
        piece.text for quote in found.classes[0].subjects[0].quotes for piece in quote.pieces if piece.side
    }
    assert marks == {"空调", "空調"}
    document = json.loads(json.dumps(found.to_dict()))
    assert document["classes"][0]["texts"] == 3
    assert "但是空調很差" in document["classes"][0]["subjects"][0]["quotes"]
    assert found.to_columns()["subject"] == ["空调", "早餐"]
    assert "bad: 1 subject in 3 texts" in repr(found)


def test_texts_without_labels_go_by_their_prediction(write_csv):
    table = write_csv("t.csv", [["空调很差"], ["空调差极了"], ["早餐好"], ["早餐很好"]], ["text"])
    assert counts(find_subjects(MODEL, dataset(table))) == {"bad": {"空调": 2}, "good": {"早餐": 2}}


def test_a_large_class_is_sampled_and_a_rare_one_is_read_whole(write_csv, monkeypatch):
    monkeypatch.setattr("termsift.explore.text_sample.SAMPLE_TEXTS", 19)
    table = write_csv("t.csv", [*REVIEWS[:3], *((f"早餐好 {n}", "good") for n in range(99))])
    assert [entry.texts for entry in find_subjects(MODEL, dataset(table)).classes] == [3, 10]


def test_english_complaints_are_about_things(model_file, examples):
    found = counts(find_subjects(termsift.load(model_file), dataset(examples / "reviews_en.csv")))
    assert {"lid", "motor", "refund"} <= found["negative"].keys()
    assert not {"the", "broke", "stopped", "disappointed", "useless"} & found["negative"].keys()


def test_hotel_complaints(corpora):
    hotel = termsift.read(corpora / "skew/hotel/train.csv.gz")
    found = counts(termsift.subjects(hotel, model=termsift.train(hotel, n_terms=1000).model))
    assert {"前台", "空调", "早餐", "隔音"} <= found["negative"].keys()
    assert not {"酒店", "房间"} & {word for subjects in found.values() for word in list(subjects)[:5]}


def test_what_sets_a_class_apart_leads_and_what_is_said_of_it_follows():
    bad = [
        f"酒店差，{rest} {n}" for n, rest in enumerate(["隔音太差", "隔音很差", "隔音差极了", "差", "很差"])
    ]
    good = [f"酒店好，{rest} {n}" for n, rest in enumerate(["早餐很好", "早餐好", "好", "都好", "很好"])]
    complaints, praise = termsift.subjects(bad + good, model=MODEL).classes
    assert [(one.word, one.texts, one.said) for one in complaints.subjects] == [
        ("隔音", 3, ["差"]),
        ("酒店", 5, ["差"]),
    ]
    assert praise.subjects[0].word == "早餐"


def test_a_complaint_is_not_shown_by_praise_that_the_model_barely_misjudges():
    model = termsift.Model(["bad", "good"], ["差", "机场"], [[40, 0], [4, 0]], [0, 0], [0.5, 0.5])
    texts = ["去机场的班车非常方便", "机场大巴差", "机场接送差"]
    subject = termsift.subjects(texts, model=model).classes[0].subjects[0]
    assert (subject.word, sorted(map(str, subject.quotes))) == ("机场", sorted(texts[1:]))


def test_a_chinese_remark_keeps_its_negation():
    words = words_in(["房间不太干净", "不 干净"])
    assert [words.spell(row) for row in words.remarks] == [["不干净"], ["干净"]]


def test_an_override_and_its_own_label_have_subjects():
    model = MODEL.replace(overrides=[Override("过敏", "urgent"), Override("漏水", "bad")])
    found = counts(termsift.subjects(["枕头让我过敏", "对枕头过敏", "马桶漏水", "马桶又漏水"], model=model))
    assert "枕头" in found["urgent"]
    assert "马桶" in found["bad"]


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("a line that is\nwrapped.\nFrom: me", ["a line that is\nwrapped", "From", "me"]),
        ("see example.com, at 1,000 rpm... But why", ["see example.com", "at 1,000 rpm", "why"]),
        ("好,差.行", ["好", "差", "行"]),
        ("用完头发很干 不会再买", ["用完头发很干", "不会再买"]),
        ("房间 很 干净", ["房间 很 干净"]),
        (" 。", []),
    ],
)
def test_clauses(text, clauses):
    assert clauses_of(text) == clauses


def test_plurals_join_their_singular_and_a_users_words_are_nouns():
    assert nouns_in(["the blade is dull", "blades rust"]) == [{"blade"}, {"blade"}]
    assert nouns_in(["小爱同学很差"], ("小爱同学",)) == [{"小爱同学"}]


def test_a_chinese_word_that_takes_very_is_no_noun():
    assert nouns_in(["设施很陈旧", "地毯比较陈旧", "陈旧的空调"]) == [{"设施"}, {"地毯"}, {"空调"}]


def test_a_chinese_verb_that_is_judged_is_a_noun():
    clauses = ["包装很差", "包装太简陋", "包装不错", "显得很旧", "显得很小", "显得太暗"]
    assert nouns_in(clauses) == [{"包装"}] * 3 + [set()] * 3


def test_nouns_stay_with_their_clause_among_other_scripts():
    clauses = ["", "12", "!", "空调 wifi", "", "ok\n\ud800", "👎早餐"]
    assert nouns_in(clauses) == [set()] * 3 + [{"空调", "wifi"}, set(), set(), {"早餐"}]
    assert nouns_in([]) == []
