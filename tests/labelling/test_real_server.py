"""A real server with a very small model, whose poor answers must be counted and never become labels."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import termsift

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SECONDS_TO_START = 240

pytestmark = pytest.mark.teacher


@pytest.fixture
def url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program, log = Path(sys.executable).with_name("transformers"), tmp_path / "server.log"
    command = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as stream, subprocess.Popen(command, stdout=stream, stderr=stream) as server:
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while f"127.0.0.1:{port}" not in log.read_text():
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.filterwarnings("ignore::termsift.TermsiftWarning")
def test_every_text_is_labelled_or_counted(url, path, given, monkeypatch):
    monkeypatch.delenv("TERMSIFT_LLM_KEY", raising=False)
    labels = termsift.Labels(
        path, classes={"praise": "The buyer is pleased", "complaint": "The buyer is not"}
    )
    labels.add(["Lovely kettle, boils fast", "The kettle leaks", "Broke in a week"])
    # So small a model may never stop writing, and would otherwise get the room of a reasoning model.
    run = labels.ask(MODEL, 3, url, extra_body={"max_tokens": 150})
    assert (run.texts, run.words_asked, run.is_finished) == (3, 1, True)
    assert run.tokens > 300
    assert len(given(labels)) == run.labelled == 3 - sum(run.unlabelled.values())
    assert "refused" not in run.unlabelled
    assert set(labels.classes) == {"praise", "complaint"}


@pytest.mark.filterwarnings("ignore::termsift.TermsiftWarning")
def test_a_cascade_gives_each_text_an_answer_or_a_cause(url, path, monkeypatch):
    monkeypatch.delenv("TERMSIFT_LLM_KEY", raising=False)
    texts = ["Lovely kettle, boils fast", "The kettle leaks", "Broke in a week"]
    options = {"url": url, "extra_body": {"max_tokens": 60}, "batch_size": 1, "concurrency": 1}
    cascade = termsift.Cascade(MODEL, path, ["praise", "complaint"], **options)
    first = cascade.decide(texts)
    for prediction, cause in zip(first["prediction"], first["cause"], strict=True):
        assert (prediction in ("praise", "complaint")) != bool(cause)
    assert cascade.summary().sent > 0
    assert cascade.summary().tokens > 100
