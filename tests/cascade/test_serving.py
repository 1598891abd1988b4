"""A cascade behind its server, and behind the command for files."""

import csv
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from fastapi.testclient import TestClient

import termsift
from termsift.cascade import learner, service, shift
from termsift.web.cascade import cascade_app
from tests.cascade.traffic import LABELS, TOPICS, Oracle, tickets
from tests.labelling import chat_server
from tests.web.conftest import Command


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def client_of(cascade):
            running = service.Service(cascade.router)
            stack.enter_context(running.running())
            return stack.enter_context(TestClient(cascade_app(running)))

        yield client_of


@pytest.fixture
def server():
    """A chat server on loopback that knows the labels of the made-up tickets."""
    with chat_server.serving() as running:
        running.behave = lambda call: chat_server.completion(
            [{"id": one["id"], "label": LABELS.get(one["text"], TOPICS[0])} for one in call.data["texts"]]
        )
        yield running


def predict(client, texts):
    return client.post("/predict", json={"texts": texts}).raise_for_status().json()


def wait_until(is_done):
    for _ in range(2400):
        if is_done():
            return
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def sure_texts(cascade, n, seed):
    texts = tickets(2 * n, seed, vague=0)
    is_sure = cascade.model.decide(texts)["confidence"] > 0.95
    return [text for text, sure in zip(texts, is_sure, strict=True) if sure][:n]


def test_a_reply_says_who_answered_and_the_summary_counts_it(cascade, serve):
    client, texts = serve(cascade), tickets(300, seed=1)
    reply = predict(client, [*texts, None])
    *rows, blank = reply["predictions"]
    assert reply["model"] == client.get("/health").json()["sha256"] is not None
    assert {row["decided_by"] for row in rows} == {"terms", "language model"}
    assert all((row["confidence"] is None) == (row["decided_by"] != "terms") for row in rows)
    assert (blank["prediction"], blank["cause"]) == (None, "The text is blank.")
    summary = client.get("/summary").json()
    assert summary["texts"] == 301
    assert summary["sent"] == sum(row["decided_by"] == "language model" for row in rows)
    assert client.post("/predict", json={"texts": [], "top": 2}).status_code == 422


def test_a_slow_language_model_holds_up_no_local_answer(path, serve, monkeypatch):
    monkeypatch.setattr(service, "_MAX_WAITING_AUDITS", 2)
    monkeypatch.setattr(shift, "_AUDITS_AFTER_ALARM", 0)
    may_answer, oracle = threading.Event(), Oracle()

    def slow(texts):
        assert may_answer.wait(120)
        return oracle(texts)

    cascade = termsift.Cascade(slow, path, random_state=1)
    client, sure = serve(cascade), sure_texts(cascade, 200, seed=2)
    # These are more than the threads that the local answers have.
    vague = tickets(50, seed=3, vague=1)
    with ThreadPoolExecutor(len(vague)) as pool:
        waiting = [pool.submit(predict, client, [text]) for text in vague]
        try:
            rows = [predict(client, [text])["predictions"][0] for text in sure]
            assert not oracle.asked
        finally:
            may_answer.set()
        assert all(future.result()["predictions"][0]["prediction"] for future in waiting)
    assert {row["decided_by"] for row in rows} == {"terms"}
    assert (rows[0]["unaudited"], rows[-1]["unaudited"]) == (False, True)
    wait_until(lambda: len(set(oracle.asked) & set(sure)) == 2)


def test_audits_of_answers_already_given_measure_the_error(cascade, llm, serve):
    client = serve(cascade)
    llm.label = lambda text: next(topic for topic in TOPICS if topic != LABELS[text])
    texts = sure_texts(cascade, 400, seed=4)
    assert [row["prediction"] for row in predict(client, texts)["predictions"]] == list(
        map(LABELS.get, texts)
    )
    wait_until(lambda: client.get("/summary").json()["audits"])
    assert client.get("/summary").json()["error"] == 1


def test_requests_are_answered_during_a_refit_from_nothing(llm, tmp_path, serve, monkeypatch):
    is_fitting, may_fit, fit = threading.Event(), threading.Event(), learner.fit_local_model

    def fit_when_allowed(*arguments):
        is_fitting.set()
        assert may_fit.wait(120)
        return fit(*arguments)

    monkeypatch.setattr(learner, "fit_local_model", fit_when_allowed)
    client = serve(termsift.Cascade(llm, tmp_path / "new.labels", TOPICS, random_state=0))
    assert predict(client, tickets(100, seed=5))["model"] is None
    assert is_fitting.wait(120)
    texts = tickets(600, seed=6)
    assert [row["prediction"] for row in predict(client, texts)["predictions"]] == list(
        map(LABELS.get, texts)
    )
    may_fit.set()
    wait_until(lambda: client.get("/health").json()["sha256"])
    assert "terms" in {row["decided_by"] for row in predict(client, tickets(200, seed=7))["predictions"]}


def test_while_the_language_model_fails_the_reply_has_the_cause(cascade, llm, serve):
    client, llm.fault = serve(cascade), ConnectionError("it is down")
    rows = predict(client, tickets(100, seed=8))["predictions"]
    assert {(row["unaudited"], "it is down" in str(row["cause"])) for row in rows} == {
        (True, False),
        (False, True),
    }
    assert client.get("/health").json()["can_ask"] is False


def test_the_command_resumes_and_exits_with_2_until_it_is_complete(cli, write_csv, server, tmp_path):
    texts = tickets(120, seed=9)
    write_csv("new.csv", [[text] for text in texts], ["text"])
    command = "cascade", "new.csv", "--store", "s.labels", "--classes", ",".join(TOPICS), "-o", "out.csv"
    command += "--llm", "m", "--llm-url", server.url

    def rows():
        with (tmp_path / "out.csv").open(encoding="utf-8-sig") as stream:
            return list(csv.DictReader(stream))

    first = cli(*command, "--ask", 40)
    assert (first.status, "80 texts got no answer" in first.err) == (2, True)
    assert sum("limit of 40" in row["cause"] for row in rows()) == 80
    assert cli(*command, "--json").json["sent"] == 120
    assert [row["prediction"] for row in rows()] == list(map(LABELS.get, texts))
    assert sorted(server.sent("texts")) == sorted(texts)


def test_without_an_output_only_the_table_is_printed(cli, write_csv, server, path):
    write_csv("new.csv", [[text] for text in tickets(30, seed=10)], ["text"])
    outcome = cli("cascade", "new.csv", "--store", path, "--llm", "m", "--llm-url", server.url)
    assert (outcome.status, len(outcome.out.splitlines())) == (0, 31)
    assert "to the language model" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serve tickets.labels", "add --llm"),
        ("serve model.json --max-error 0.1", "--max-error is for a language model"),
        ("serve model.json --ask 0", "--ask is for a language model"),
        ("cascade new.csv --store s.labels", "needs a language model"),
        ("cascade new.csv --store s.labels --llm m --llm-url http://127.0.0.1:9", "give its --classes"),
        ("cascade new.csv --store tickets.labels -o tickets.labels --llm m", "would replace"),
    ],
)
def test_a_wrong_command_names_the_way_on(cli, write_csv, path, arguments, cause):
    write_csv("new.csv", [["a text"]], ["text"])
    outcome = cli(*arguments.split())
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


@pytest.mark.slow
def test_a_killed_server_goes_on_from_its_store(server, path):
    arguments, texts = (
        ("serve", path, "--llm", "m", "--llm-url", server.url, "--port", 0),
        tickets(200, seed=11),
    )
    replies = []
    for _ in range(2):
        command = Command(*arguments, TERMSIFT_TOKEN="right")
        try:
            command.wait_for("No other text is kept")
            summary = command.url.replace("predict", "summary")
            assert httpx.get(summary, trust_env=False).status_code == 401
            with httpx.Client(
                trust_env=False, timeout=120, headers={"Authorization": "Bearer right"}
            ) as client:
                replies.append(client.post(command.url, json={"texts": texts}).json()["predictions"])
                assert client.get(summary).json()["tokens"] > 0
        finally:
            command.process.kill()
            command.stop()
    was_sent = [row["decided_by"] == "language model" for row in replies[0]]
    assert any(was_sent)
    assert [row["decided_by"] == "store" for row in replies[1]] == was_sent
    assert len(set(server.sent("texts"))) == len(server.sent("texts"))
