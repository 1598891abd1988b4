"""`termsift.Cascade`, with a function for the language model."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import termsift
from termsift import Cascade, Labels, TermsiftError, TermsiftWarning
from termsift.cascade import local_model, records
from tests.cascade.traffic import LABELS, TOPICS, WORDS, Oracle, share_wrong, tickets


def stored_texts(path):
    return set(Labels(path).to_polars()["text"])


def sampled_texts(path):
    store = Labels(path).store
    return set(store.texts(store.now().sampled).values())


def learnt_texts(path):
    store = Labels(path).store
    with store.database.reading() as connection:
        learnt = records.read_fit(connection, "").learnt
    return set(store.texts(learnt).values())


def test_it_starts_from_nothing_and_keeps_its_promise(llm, tmp_path):
    path, texts = tmp_path / "new.labels", tickets(4000, seed=0)
    cascade = Cascade(llm, path, TOPICS, random_state=0)
    assert cascade.model is None
    assert "No text has come in" in str(cascade.summary())
    decisions = cascade.decide(texts)
    wrong, summary = share_wrong(texts, decisions["prediction"]), cascade.summary()

    assert wrong <= 0.03
    assert summary.interval[0] <= wrong <= summary.interval[1]
    assert summary.sent == llm.asked.total() == (decisions["decided_by"] == "language model").sum() < 1400
    assert summary.by_terms == (~np.isnan(decisions["confidence"])).sum() == 4000 - summary.sent
    assert sum(period.texts for period in summary.periods) == 4000
    assert summary.periods[0].share_sent > summary.periods[-1].share_sent
    assert f"{summary.sent:,} of 4,000 texts were sent" in str(summary)
    assert "大模型" in str(summary.in_language("zh"))
    assert stored_texts(path) == set(llm.asked)
    assert Cascade(llm, path).summary().to_dict() == summary.to_dict()


def test_texts_that_are_sorted_by_class_are_no_drift(llm, tmp_path):
    texts = sorted(tickets(3000, seed=1, vague=0.3), key=LABELS.get)
    assert (
        share_wrong(texts, Cascade(llm, tmp_path / "a.labels", TOPICS, random_state=0).predict(texts)) <= 0.03
    )


def test_audits_do_not_go_by_confidence(cascade, path):
    texts = tickets(6000, seed=2)
    cascade.predict(texts)
    sampled = sampled_texts(path)
    for n_words in (6, 8):  # The shorter are vague.
        share = np.mean([text in sampled for text in texts if len(text.split()) == n_words])
        assert share == pytest.approx(len(sampled & set(texts)) / 6000, abs=0.015)
        assert 0.04 < share < 0.1


def test_the_model_has_not_learnt_from_the_audits_that_set_its_threshold(llm, tmp_path):
    path, texts = tmp_path / "log.labels", tickets(600, seed=3)
    labels = Labels(path, TOPICS)
    labels.add(texts, Oracle()(texts), from_llm="log")
    cascade = Cascade(llm, path)
    assert cascade.model
    assert learnt_texts(path) == set(texts)

    labels.add(texts, Oracle()(texts), from_llm="log", unfiltered=True)
    cascade.router.learner.update()
    assert cascade.router.learner.policy.rule.threshold == np.inf
    assert cascade.model
    assert len(learnt_texts(path)) == 300
    assert cascade.router.learner.policy.rule.threshold <= 1


def test_a_log_is_no_random_sample_unless_it_is_unfiltered(llm, tmp_path, cascade):
    log, texts = tickets(1000, seed=4, vague=0), tickets(90, seed=5)
    Labels(tmp_path / "log.labels", TOPICS).add(log, Oracle()(log), from_llm="log")
    assert set(Cascade(llm, tmp_path / "log.labels").decide(texts)["decided_by"]) == {"language model"}
    assert (cascade.decide(texts)["decided_by"] == "terms").mean() > 0.7
    with pytest.raises(TermsiftError, match="from_llm"):
        Labels(tmp_path / "log.labels").add(log, unfiltered=True)


def test_a_discarded_log_sets_no_threshold(cascade, path):
    Labels(path).discard(1)
    assert set(cascade.decide(tickets(50, seed=6))["decided_by"]) == {"language model"}


def test_no_text_is_paid_for_twice(cascade, llm, path):
    vague = [*tickets(20, seed=7, vague=1), "half an emoji \ud83d"]
    LABELS[vague[-1]] = "login"
    first = cascade.decide(vague * 3)
    again = Cascade(llm, path).decide([f"  {text}\n" for text in vague])
    assert set(llm.asked.values()) == {1}
    assert again["prediction"].tolist() == first["prediction"][:21].tolist()
    assert {again["decided_by"][vague.index(text)] for text in llm.asked} == {"store"}


def test_running_the_same_texts_again_adds_no_audits(cascade, llm, path):
    texts = tickets(2000, seed=8, vague=0)
    cascade.predict(texts)
    before = sampled_texts(path)
    for _ in range(2):
        Cascade(llm, path).predict(texts)
    assert sampled_texts(path) == before


def test_a_common_text_that_the_model_gets_wrong_is_soon_found(cascade, path):
    common = " ".join(WORDS["billing"][:4])
    LABELS[common] = "login"
    assert cascade.model.predict([common])[0] == "billing"
    answers = [cascade.predict([common] * 5)[0] for _ in range(30)]
    assert answers[-1] == "login"
    assert common not in sampled_texts(path)


@pytest.mark.parametrize(("vague", "fewest", "most"), [(0.15, 5, 50), (0.6, 100, 400)])
def test_a_rise_in_unsure_texts_calls_for_more_audits(cascade, vague, fewest, most):
    cascade.predict(tickets(400, seed=3, vague=vague))
    assert fewest <= cascade.summary().audits <= most


def test_drift_is_noticed_and_learnt(cascade, path):
    Labels(path).describe("refund")
    shares = []
    for seed in range(4):
        texts = tickets(700, seed) + tickets(300, seed + 10, ["refund"], vague=0, like="billing")
        shares.append(share_wrong(texts, cascade.predict(texts)))
    assert shares[0] > 0.06
    assert shares[-1] < 0.04
    assert "refund" in cascade.model.classes_


def test_a_persons_label_wins_and_a_new_name_takes_effect(cascade, path):
    text, labels = tickets(2000, seed=100)[0], Labels(path)
    other = next(topic for topic in TOPICS if topic != LABELS[text])
    labels.set(text, other)
    decided = cascade.decide([text])
    assert (decided["prediction"][0], decided["decided_by"][0]) == (other, "person")
    labels.rename("billing", "payments")
    assert set(cascade.predict(tickets(300, seed=9))) == {"payments", "delivery", "login"}


def test_removing_a_text_erases_the_model_and_it_is_not_stored_again(llm, tmp_path):
    path, secret = tmp_path / "a.labels", "zebraquagga zebraquagga"
    LABELS[secret] = "login"
    texts = [secret, *tickets(60, seed=10)]
    Labels(path, TOPICS).add(texts, Oracle()(texts), from_llm="log")
    cascade = Cascade(llm, path)
    assert cascade.model
    with Labels(path).store.database.reading() as connection:
        model = records.read_fit(connection, "").model
    assert model[-300:] in path.read_bytes()
    Labels(path).remove(secret)
    assert model[-300:] not in path.read_bytes()
    assert cascade.predict([secret]).tolist() == ["login"]
    assert b"zebra" not in path.read_bytes()


def test_an_invented_class_is_no_answer_and_counts_against_the_local_one(path):
    llm = Oracle(lambda text: "made up" if LABELS[text] == "billing" else LABELS[text])
    cascade = Cascade(llm, path, random_state=0)
    with pytest.warns(TermsiftWarning, match="got no answer"):
        decisions = cascade.decide(tickets(600, seed=11))
    assert set(decisions["cause"]) == {None, "The language model gave a label outside the classes."}
    assert list(Labels(path).classes) == TOPICS
    assert cascade.summary().error > 0.1


def test_a_text_of_no_class_is_asked_about_again_only_after_a_class_is_added(tmp_path):
    llm, path = Oracle(lambda text: []), tmp_path / "a.labels"
    cascade = Cascade(llm, path, TOPICS)
    assert [cascade.decide(["What?"])["decided_by"][0] for _ in range(2)] == ["language model", "store"]
    assert cascade.decide(["What?"])["cause"][0] == "None of the classes fits."
    Labels(path).describe("other")
    cascade.predict(["What?"])
    assert llm.asked["What?"] == 2


def test_blank_texts_are_neither_sent_nor_stored(cascade, llm):
    assert cascade.decide(["", None, " \n"])["cause"].tolist() == ["The text is blank."] * 3
    assert cascade.predict([]).tolist() == []
    assert not llm.asked


def test_while_the_language_model_fails_local_answers_are_unaudited(cascade, llm):
    llm.fault, texts = ConnectionError("no route"), tickets(300, seed=12)
    with pytest.warns(TermsiftWarning, match="could not be audited.*no route"):
        decisions = cascade.decide(texts)
    is_local = decisions["decided_by"] == "terms"
    assert 200 < is_local.sum() < 300
    assert (decisions["unaudited"] == is_local).all()
    assert set(decisions["prediction"][~is_local]) == {None}
    assert set(decisions["cause"][~is_local]) == {"Oracle raised ConnectionError: no route"}
    assert (cascade.summary().unaudited, cascade.summary().error) == (is_local.sum(), None)

    llm.fault = None
    decisions = cascade.decide(texts)
    assert None not in decisions["prediction"].tolist()
    assert not decisions["unaudited"].any()


def test_a_function_that_never_answers_is_not_called_for_every_text(tmp_path):
    llm = Oracle(lambda text: None)
    with pytest.warns(TermsiftWarning, match="keeps giving no usable answer"):
        Cascade(llm, tmp_path / "a.labels", TOPICS).predict(tickets(500, seed=13))
    assert llm.asked.total() == 60


def test_no_more_is_sent_than_was_allowed(llm, path):
    cascade = Cascade(llm, path, ask=25)
    with pytest.warns(TermsiftWarning, match="limit of 25 texts"):
        decisions = cascade.decide(tickets(500, seed=14))
    assert llm.asked.total() == 25
    assert decisions["unaudited"].any()


def test_an_interruption_loses_no_answer_that_has_come(llm, tmp_path):
    def interrupted(texts):
        if llm.asked.total() == 40:
            raise KeyboardInterrupt
        return llm(texts)

    path, texts = tmp_path / "a.labels", tickets(90, seed=15)
    with pytest.raises(KeyboardInterrupt):
        Cascade(interrupted, path, TOPICS).predict(texts)
    assert share_wrong(texts, Cascade(llm, path).predict(texts)) == 0
    assert llm.asked.total() == 90


def test_threads_share_the_calls_in_flight(tmp_path):
    llm, barrier, texts = Oracle(), threading.Barrier(4), tickets(80, seed=16)
    cascade = Cascade(llm, tmp_path / "a.labels", TOPICS)

    def predict(_):
        barrier.wait()
        return share_wrong(texts, cascade.predict(texts))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predict, range(4))) == [0] * 4
    assert llm.asked.total() == cascade.summary().sent == 80
    assert cascade.summary().texts == 320


def test_two_cascades_share_a_store_and_its_model(llm, tmp_path):
    first, second = (Cascade(llm, tmp_path / "a.labels", TOPICS, random_state=seed) for seed in (0, 1))
    first.predict(tickets(1000, seed=17))
    assert (second.decide(tickets(100, seed=18))["decided_by"] == "terms").mean() > 0.5
    assert second.summary().texts == 1100
    assert first.model.terms_ == second.model.terms_


def test_a_fit_is_bounded_and_keeps_peoples_labels(cascade, path, monkeypatch):
    monkeypatch.setattr(local_model, "MAX_LEARNT", 200)
    Labels(path).add(["An old correction"], ["login"])
    cascade.predict(tickets(600, seed=19, vague=0.9))
    assert len(learnt_texts(path)) == 200
    assert "An old correction" in learnt_texts(path)


@pytest.mark.parametrize("has_teacher", [False, True])
def test_tags(tmp_path, make_encoder, has_teacher):
    def tags_of(text):
        return [topic for topic in TOPICS if set(WORDS[topic]) & set(text.split())]

    texts = list(map(" ".join, zip(tickets(1500, seed=20), tickets(1500, seed=21, vague=0.6), strict=True)))
    teacher = make_encoder(texts) if has_teacher else None
    cascade = Cascade(Oracle(tags_of), tmp_path / "a.labels", TOPICS, True, teacher=teacher, random_state=0)
    predictions = cascade.predict(texts)
    assert np.mean([tags != tags_of(text) for text, tags in zip(texts, predictions, strict=True)]) <= 0.03
    assert [] in predictions
    assert cascade.summary().share_sent < 0.7
    assert bool(cascade.summary().by_teacher) == has_teacher


def test_numbers_stay_numbers(tmp_path):
    llm = Oracle(lambda text: TOPICS.index(LABELS[text]))
    decisions = Cascade(llm, tmp_path / "a.labels", [0, 1, 2]).decide(tickets(600, seed=22))
    assert set(map(repr, decisions["prediction"])) == {"0", "1", "2"}
    assert "terms" in decisions["decided_by"]


def test_a_teacher_answers_what_the_terms_cannot(llm, path):
    class Knowing:
        def encode(self, texts):
            return [[LABELS.get(text) == topic for topic in TOPICS] for text in texts]

    texts = tickets(500, seed=23, vague=0.5)
    decisions = Cascade(llm, path, teacher=Knowing(), random_state=0).decide(texts)
    assert set(decisions["decided_by"]) == {"terms", "teacher", "language model"}
    assert llm.asked.total() < 50
    assert share_wrong(texts, decisions["prediction"]) <= 0.03
    assert "teacher" not in Cascade(llm, path).decide(tickets(100, seed=24))["decided_by"]


def test_another_process_goes_on_without_loading_anything_heavy(path):
    program = (
        "import sys, termsift; cascade = termsift.Cascade(list, sys.argv[1], ask=0);"
        "print(*cascade.predict(sys.argv[2:]), *{'torch', 'httpx2'} & sys.modules.keys())"
    )
    arguments = [sys.executable, "-W", "ignore", "-c", program, path, " ".join(WORDS["login"][:3])]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout == "login\n"
    assert Cascade(list, path).summary().by_terms == 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"classes": None}, "give its `classes=`"),
        ({"classes": ["one"]}, "at least two classes"),
        ({"max_error": 3}, "share above 0 and under 1"),
        ({"max_error": None}, "needs `max_error=`"),
        ({"ask": -1}, "0 or more"),
        ({"url": "http://localhost:1/v1"}, "makes its own calls"),
    ],
)
def test_bad_settings(llm, tmp_path, keywords, message):
    with pytest.raises(TermsiftError, match=message):
        Cascade(llm, tmp_path / "a.labels", **{"classes": TOPICS} | keywords)


def test_the_summary_accounts_for_every_text_and_its_repeats(cascade):
    cascade.predict(tickets(300, seed=7) * 3)
    summary = cascade.summary()
    assert summary.sent > 0
    assert summary.sent + summary.by_terms + summary.from_store == summary.texts == 900


def test_train_scores_a_cascades_store_on_its_audits_alone(llm, tmp_path):
    path = tmp_path / "a.labels"
    Cascade(llm, path, TOPICS, random_state=0).predict(tickets(4000, seed=25, vague=0.3))
    scores = termsift.train(Labels(path)).scores
    assert scores.texts == len(sampled_texts(path))
    assert scores.leading.value == pytest.approx(0.8, abs=0.05)
