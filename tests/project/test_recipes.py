"""The manual's recipes, as they stand there, against the real thing and with every type of label."""

import doctest
import gzip
import json
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import polars as pl
import pytest

import termsift
from scripts.recipes import local_spark, recipe
from scripts.refresh_examples import ROOT

TEXTS = ["I cannot log in and the parcel is late", None, "", "Love it", "It broke, <b>refund</b> 退款"]


@pytest.fixture(params=["reviews", "numbered", "tags"])
def model(request, tmp_path, monkeypatch):
    """A model that is also model.json in the working folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests" / "model" / "version_2" / f"{request.param}.json", "model.json")
    return termsift.load("model.json")


@pytest.fixture(scope="module", params=["classic", "connect"])
def spark(request):
    with local_spark(request.param) as session:
        assert ("connect" in type(session).__module__) == (request.param == "connect")
        yield session


def answers_of(model, texts):
    return model.decide(texts)["prediction"].tolist()


def test_polars_and_duckdb_give_the_answers_of_the_model(model):
    names, answers = {}, []
    for example in doctest.DocTestParser().get_examples(recipe("duckdb")):
        if example.want:
            answers.append(eval(example.source, names))
            continue
        exec(example.source, names)
        if example.source.startswith("reviews ="):
            names["reviews"] = names["reviews"].vstack(pl.DataFrame({"text": TEXTS}))
    assert repr(answers) == repr([answers_of(model, names["reviews"]["text"].to_list())] * 2)


@pytest.mark.recipe
@pytest.mark.parametrize("texts", [TEXTS * 3000, [None, None]], ids=["many", "only nulls"])
def test_spark_gives_the_answers_of_the_model(spark, model, texts, tmp_path):
    path = tmp_path / "texts.parquet"
    pl.DataFrame({"text": texts}, {"text": pl.String}).with_row_index().write_parquet(path)
    names = {"spark": spark}
    exec(recipe("pandas_udf").replace('"texts.parquet"', repr(str(path))), names)
    rows = sorted(names["labelled"].collect())
    assert repr([row.prediction for row in rows]) == repr(answers_of(model, texts))


@pytest.mark.recipe
@pytest.mark.parametrize("is_ordered", [False, True])
def test_datatrove_keeps_the_documents_that_reach_the_cut(tmp_path, is_ordered):
    model = termsift.Model(["negative", "positive"], ["broke", "love"], [[9, 0], [0, 9]], [0, 0], [0.5, 0.5])
    texts = ["Love it", "It broke", "love love love", "Nothing"] * 600
    scores = model.predict_proba(texts)[:, 1].tolist()
    code = recipe("class TermsiftFilter")
    if is_ordered:
        model, code = model.replace(classes=["low", "high"], scale=(0, 1)), code.replace(', "positive"', "")
    model.save(tmp_path / "model.json")
    (tmp_path / "pages").mkdir()
    pages = pl.DataFrame({"text": texts}).with_row_index("id", offset=1)
    for number, shard in enumerate(pages.iter_slices(1_500)):
        shard.write_ndjson(tmp_path / "pages" / f"{number}.jsonl")
    (tmp_path / "pipeline.py").write_text(code)
    subprocess.run([sys.executable, "pipeline.py"], cwd=tmp_path, check=True, capture_output=True)

    written = b"".join(gzip.decompress(path.read_bytes()) for path in (tmp_path / "kept").iterdir())
    kept = {page["id"]: page["metadata"]["score"] for page in map(json.loads, written.splitlines())}
    assert kept == pytest.approx({at: score for at, score in enumerate(scores, 1) if score >= 0.9})
    assert 0 < len(kept) < len(texts)


@pytest.mark.recipe
def test_the_web_page_gives_the_answers_of_the_model(browser, model, tmp_path):
    model.export("classifier.js")
    (tmp_path / "index.html").write_text(recipe("<!DOCTYPE html>"), "utf-8")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        shown = []
        for text in TEXTS:
            page.fill("textarea", text or "")
            shown.append(json.loads(page.inner_text("output")))
        server.shutdown()
    assert repr(shown) == repr(answers_of(model, TEXTS))
