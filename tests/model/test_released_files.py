"""Files of formats 2 and 3, trained on the examples by the code that brought each, with its answers.

They stand for the models that users hold, so they are never made again.
"""

import json
from pathlib import Path

import pytest

import termsift

FOLDER = Path(__file__).parent

pytestmark = pytest.mark.parametrize(
    "name",
    [
        *(f"version_2/{name}" for name in ("reviews", "hotels", "tags", "numbered")),
        *(f"version_3/{name}" for name in ("router", "hotels")),
    ],
)


def assert_holds(found, recorded):
    """A result may have gained fields since, and a float may differ in its last digits."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value)
    elif isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_holds(*pair)
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-9, abs=1e-12)
    else:
        assert (found, type(found)) == (recorded, type(recorded))


def assert_same_answers(model, name, repeats=1):
    lines = (FOLDER / f"{name}.answers.jsonl").read_text("utf-8").splitlines()
    recorded = list(map(json.loads, lines))
    texts = [row["text"] for row in recorded] * repeats
    predictions = model.predict(texts) if model.gives_tags else model.predict(texts).tolist()
    probabilities = model.predict_proba(texts).tolist()
    decisions = model.decide(texts, top=2, explain=True, min_confidence=0.6, probabilities=True).to_dict()
    for at, row in enumerate(recorded):
        found = {
            "text": texts[at],
            "predict": predictions[at],
            "predict_proba": probabilities[at],
            "decide": {column: cells[at] for column, cells in decisions.items()},
            "explain": model.explain(texts[at]).to_dict(),
        }
        assert_holds(found, row)


@pytest.mark.parametrize("repeats", [1, pytest.param(2000, id="enough for the kernels")])
def test_it_always_gives_the_recorded_answers(name, repeats):
    assert_same_answers(termsift.load(FOLDER / f"{name}.json"), name, repeats)


def test_it_opens_whole_and_is_saved_whole(name, tmp_path):
    model = termsift.load(FOLDER / f"{name}.json")
    assert model.is_edited is False
    model.save(tmp_path / "again.json")
    old, new = (json.loads(path.read_bytes()) for path in (FOLDER / f"{name}.json", tmp_path / "again.json"))
    assert_holds(new, old | {"version": new["version"]})
    assert_same_answers(termsift.load(tmp_path / "again.json"), name)
