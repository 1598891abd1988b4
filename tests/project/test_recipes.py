"""The manual's recipes for Polars and DuckDB, as they stand there, with every type of label."""

import doctest
import shutil
from pathlib import Path

import pytest

from scripts.refresh_examples import BLOCK, ROOT


@pytest.mark.parametrize("name", ["reviews", "numbered", "tags"])
def test_both_give_the_answers_of_the_model(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(ROOT, "tests", "model", "version_2", f"{name}.json"), "model.json")
    page = (ROOT / "docs" / "shipping.md").read_text("utf-8")
    (recipes,) = [block[2] for block in BLOCK.finditer(page) if "duckdb" in block[2]]
    names, answers = {}, []
    for example in doctest.DocTestParser().get_examples(recipes):
        if example.want:
            answers.append(eval(example.source, names))
            continue
        exec(example.source, names)
        if example.source.startswith("reviews ="):
            more = names["pl"].DataFrame({"text": ["I cannot log in and the parcel is late", None, ""]})
            names["reviews"] = names["reviews"].vstack(more)
    expected = names["model"].decide(names["reviews"]["text"].to_list())["prediction"].tolist()
    assert repr(answers) == repr([expected, expected])
