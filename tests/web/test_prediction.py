"""The prediction server: its answers and refusals, and the command from start to stop."""

import asyncio
import hashlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import httpx
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import termsift
from termsift.core.limits import MAX_REQUEST_TEXTS, MAX_TEXT_CHARACTERS
from termsift.web.batching import Batcher, DecideCall
from termsift.web.prediction import prediction_app
from termsift.web.served_model import ServedModel

MODELS = Path(__file__).parents[1] / "model" / "version_2"
TEXTS = ["It broke, I want a refund", "房间很干净", "", None, "half an emoji \ud83d", "Love it " * 400]


def client_of(path):
    return TestClient(prediction_app(ServedModel(str(path))))


def save_model(path, label):
    """Saves a model that gives `label` to "word", and returns the file's SHA-256."""
    termsift.Model([label, "other"], ["word"], [[4, 0]], bias=[0, 0], priors=[0.5, 0.5]).save(path)
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def client():
    return client_of(MODELS / "reviews.json")


@pytest.mark.parametrize("name", ["reviews", "hotels", "numbered", "tags"])
@pytest.mark.parametrize(
    "options", [{}, {"top": 2, "explain": True, "probabilities": True, "min_confidence": 0.8}]
)
def test_the_answers_are_those_of_decide(name, options):
    path = MODELS / f"{name}.json"
    answer = client_of(path).post("/predict", content=json.dumps({"texts": TEXTS, **options})).json()
    columns = termsift.load(path).decide(TEXTS, **options).to_dict()
    expected = [{name: column[at] for name, column in columns.items()} for at in range(len(TEXTS))]
    # As JSON, so that 1.0 or true cannot pass for 1.
    assert json.dumps(answer["predictions"]) == json.dumps(expected)
    assert answer["model"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_requests_that_share_a_call_get_their_own_answers():
    model, batcher = termsift.load(MODELS / "reviews.json"), Batcher()
    asked = [(DecideCall(model, 1 + at % 2, False, None, False), TEXTS[at : 2 * at]) for at in range(6)]
    alone = [question.answer(texts) for question, texts in asked]

    async def together():
        return await asyncio.gather(*(batcher.answer(*request) for request in asked))

    with mock.patch.object(
        termsift.Model, "decide", autospec=True, side_effect=termsift.Model.decide
    ) as decide:
        assert asyncio.run(together()) == asyncio.run(together()) == alone
    assert decide.call_count == 4


def test_no_texts_get_no_predictions(client):
    reply = client.post("/predict", json={"texts": [], "explain": True, "top": 2}).json()
    assert reply["predictions"] == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        ('{"texts": ["好"]}'.encode("gbk"), 400, "UTF-8"),
        (b"[" * 100_000, 400, "not JSON"),
        (b'["a"]', 422, "must be an object"),
        (b'{"text": "a"}', 422, "texts: Field required"),
        (b'{"texts": "a"}', 422, "texts: Input should be a valid list"),
        (b'{"texts": ["a", ["b"]]}', 422, "texts.1"),
        (b'{"texts": [], "top": 0}', 422, "top"),
        (b'{"texts": [], "min_confidence": NaN}', 422, "min_confidence"),
        (b'{"texts": [], "explian": true}', 422, "explian"),
        (b'{"texts": [], "\\ud83d": true}', 422, "string"),
        (json.dumps({"texts": [""] * (MAX_REQUEST_TEXTS + 1)}), 422, "at most 10000"),
        (json.dumps({"texts": ["a" * (MAX_TEXT_CHARACTERS + 1)]}), 422, "limit is 10,000,000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_its_cause(client, body, status, cause):
    response = client.post("/predict", content=body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4
)


@given(
    st.dictionaries(st.sampled_from(["texts", "top", "explain", "min_confidence", "probabilities"]), VALUES)
)
def test_any_json_is_answered_or_refused(client, body):
    assert client.post("/predict", content=json.dumps(body)).status_code in (200, 422)


def test_an_answer_has_a_limit(tmp_path):
    classes = range(1000)
    termsift.Model(classes, ["word"], [classes], bias=classes, priors=[0.001] * 1000).save(
        tmp_path / "m.json"
    )
    client, texts = client_of(tmp_path / "m.json"), ["word"] * 3000
    assert client.post("/predict", json={"texts": texts}).status_code == 200
    assert client.post("/predict", json={"texts": texts, "probabilities": True}).status_code == 413
    assert client.post("/predict", json={"texts": texts, "top": 10**9}).status_code == 413


def test_it_describes_itself_and_has_no_page_that_loads_from_elsewhere(client):
    description = client.get("/openapi.json").json()
    route = description["paths"]["/predict"]["post"]
    assert description["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    members = route["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert list(members) == ["texts", "top", "explain", "min_confidence", "probabilities"]
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_the_model_is_replaced_under_load_and_a_damaged_one_is_not_taken(start, tmp_path):
    path, has_ended = tmp_path / "model.json", threading.Event()
    first = save_model(path, "first")
    server = start("serve", path, "--port", 0, python=["-X", "importtime"])
    health = server.url.replace("predict", "health")

    def ask():
        with httpx.Client(trust_env=False) as client:
            return client.post(server.url, json={"texts": ["secret word"]}).json()["predictions"][0][
                "prediction"
            ]

    def keep_asking():
        answers = [ask()]
        while not has_ended.is_set():
            answers.append(ask())
        return answers

    assert (ask(), httpx.get(health, trust_env=False).json()["sha256"]) == ("first", first)
    with ThreadPoolExecutor(1) as pool:
        answers = pool.submit(keep_asking)
        try:
            path.write_bytes(path.read_bytes()[:-20])
            server.wait_for(f"Still serving SHA-256 {first}.* damaged")
            path.unlink()
            server.wait_for("Still serving.*No such file")
            assert ask() == "first"
            second = save_model(path, "second")
            server.wait_for(f"Loaded .* {second}")
        finally:
            has_ended.set()
    assert set(answers.result()) <= {"first", "second"}
    assert (ask(), httpx.get(health, trust_env=False).json()["sha256"]) == ("second", second)
    assert server.stop() == 0
    assert "termsift.model" in server.log
    assert [word for word in ("secret word", "sklearn", "Traceback") if word in server.log] == []


def test_a_token_guards_all_but_health_and_sigterm_finishes_the_request_in_hand(start, tmp_path):
    save_model(tmp_path / "model.json", "first")
    server = start("serve", tmp_path / "model.json", "--port", 0, TERMSIFT_TOKEN="right")
    url, body = httpx.URL(server.url), b'{"texts": ["word"]}'
    head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer right"
    with socket.create_connection((url.host, url.port)) as slow, httpx.Client(trust_env=False) as client:
        slow.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert client.post(url, content=body).status_code == 401
        assert client.get(url.join("/health")).status_code == 200
        server.process.terminate()
        with pytest.raises(httpx.TransportError):  # noqa: PT012
            while True:
                client.get(url.join("/health"))
        slow.sendall(body)
        assert b'"first"' in slow.makefile("rb").read()
    assert server.process.wait(60) == 0


def test_with_a_token_it_answers_a_proxy_whatever_the_trace_settings(start, tmp_path):
    save_model(tmp_path / "model.json", "first")
    server = start(
        "serve", tmp_path / "model.json", "--port", 0, TERMSIFT_TOKEN="right", OTEL_PROPAGATORS="absent"
    )
    url, body = httpx.URL(server.url), {"texts": ["word"]}
    with httpx.Client(trust_env=False, headers={"Host": "models.example"}) as proxy:
        assert proxy.get(url.join("/health")).status_code == 200
        assert proxy.post(url, json=body).status_code == 401
        assert proxy.post(url, json=body, headers={"Authorization": "Bearer right"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_beyond_loopback_it_needs_a_token_before_it_reads_or_listens(cli, monkeypatch, host):
    monkeypatch.setenv("TERMSIFT_TOKEN", " ")
    outcome = cli("serve", "absent.json", "--host", host)
    assert (outcome.status, "Set TERMSIFT_TOKEN" in outcome.err) == (2, True)


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", MODELS / "reviews.json", "--port", taken.getsockname()[1])
    assert (outcome.status, "already in use" in outcome.err) == (2, True)


def test_a_model_with_a_least_confidence_answers_null_under_it(tmp_path):
    model = termsift.Model(["a", "b"], ["word"], [[9, 0]], [0, 0], [0.5, 0.5], min_confidence=0.9)
    model.save(tmp_path / "model.json")
    answer = client_of(tmp_path / "model.json").post("/predict", json={"texts": ["word", "other"]}).json()
    assert [row["prediction"] for row in answer["predictions"]] == ["a", None]
