"""`write_predictions` into a folder, and `keep_top`."""

import gzip
import json
import os
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import termsift
from termsift.core.errors import TermsiftError
from termsift.files import top_rows
from termsift.files.formats import polars_columns
from termsift.files.formats.compression import zstd
from termsift.model.overrides import Override

WEIGHTS = [[4, 0], [0, 4], [0, 1]]
MODEL = termsift.Model(["bad", "good"], ["broke", "fine", "ok"], WEIGHTS, [0, 0], [0.5, 0.5])
STARS = MODEL.replace(classes=["low", "high"], scale=(1, 5))
TABLE = "id,text\n1,fine\n2,broke\n"
LINES = '{"id": 1, "text": "fine"}\n{"id": 2, "text": "broke"}\n'


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predict(*paths, model=MODEL, output="out/", reading=None, **options):
    return termsift.write_predictions(
        model, termsift.read(*paths or ["in"], **reading or {}), output, **options
    )


def outputs(folder="out"):
    paths = (path for path in sorted(Path(folder).rglob("[!.]*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_each_input_gets_an_output_in_its_format(save, cells):
    save(TABLE, "in/a.csv")
    save(zstd.compress(LINES.encode()), "in/lang=en/b.jsonl.zst")
    save(gzip.compress(LINES.encode()), "in/c.json.gz")
    save(LINES, "in/part-00000")
    pl.read_csv(TABLE.encode()).write_parquet("in/d.parquet")
    assert predict() == 10
    assert list(outputs()) == ["a.csv", "c.jsonl.gz", "d.parquet", "lang=en/b.jsonl.zst", "part-00000.jsonl"]
    for name in outputs():
        found = cells(f"out/{name}")
        assert (list(found), found["prediction"]) == (
            ["id", "text", "prediction", "confidence"],
            ["good", "bad"],
        )
    assert sum(map(len, termsift.read("out").dataset("ignored").batches())) == 10


def test_files_of_one_name_keep_their_folders(save):
    predict(save(TABLE, "2025/a.csv"), save(TABLE, "2026/a.csv"))
    assert list(outputs()) == ["2025/a.csv", "2026/a.csv"]


def test_the_first_file_with_rows_names_the_text_for_all(save, cells):
    save("", "in/0.csv")
    save("", "in/1.jsonl.gz")
    save("code,review\nx1,it is fine and I like it\n", "in/a.csv")
    save("code,Review,text\nx2,broke,fine\n", "in/b.csv")
    predict()
    assert cells("out/b.csv")["prediction"] == ["bad"]
    assert outputs()["0.csv"] == gzip.decompress(outputs()["1.jsonl.gz"]) == b""


def test_a_second_run_goes_on_where_the_first_stopped(save):
    for name in "abc":
        save(LINES + "{broken\n" * (name == "b"), f"in/{name}.jsonl")
    with pytest.raises(TermsiftError, match=r"Line 3 of in.b\.jsonl"):
        predict()
    assert list(outputs()) == ["a.jsonl"]
    first = Path("out/a.jsonl").stat()
    draft = Path(save("half a fi", "out/.termsift-0123456789ab.tmp"))

    save(LINES, "in/b.jsonl")
    assert predict() == 4
    assert len(set(outputs().values())) == 1
    assert os.path.samestat(Path("out/a.jsonl").stat(), first)
    assert not draft.exists()
    assert predict() == 0
    save(LINES, "in/d.jsonl")
    assert predict() == 2


def test_a_finished_input_is_not_opened_again(save, monkeypatch):
    for name in "abc":
        save(LINES, f"in/{name}.jsonl")
    predict()
    Path("out/c.jsonl").unlink()
    opened, open_path = set(), Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *how, **more: opened.add(path) or open_path(path, *how, **more)
    )
    predict()
    assert {path.name for path in opened if path.parent.name == "in"} == {"a.jsonl", "c.jsonl"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": MODEL.replace(bias=[0, 1])}, "another model"),
        ({"probabilities": True}, "other options"),
        ({"min_confidence": 0.99}, "other options"),
        ({"reading": {"text": "id"}}, "other options"),
        ({"keep_top": 0.5, "keep_class": "good"}, "other options"),
    ],
)
def test_outputs_of_another_job_are_never_mixed_in(save, change, message):
    save(TABLE, "in/a.csv")
    predict()
    before = outputs()
    save(TABLE, "in/b.csv")
    with pytest.raises(TermsiftError, match=message):
        predict(**change)
    assert outputs() == before
    predict(**change, force=True)
    predict(**change, output="fresh/")
    assert outputs() == outputs("fresh") != before


def test_outputs_of_other_inputs_are_never_mixed_in(save):
    save(TABLE, "in/a.csv")
    save(TABLE, "in/b.csv")
    predict()
    save(TABLE + "3,ok\n", "in/b.csv")
    for paths in (["in"], ["in/a.csv"], [save(TABLE, "elsewhere/a.csv")]):
        with pytest.raises(TermsiftError, match="have since changed or are not among these"):
            predict(*paths)
    Path("out/b.csv").unlink()
    assert predict() == 3
    notes = save("mine", "out/notes.txt")
    predict("in/a.csv", force=True)
    assert list(outputs()) == ["a.csv", Path(notes).name]


def test_a_file_that_is_no_output_is_not_replaced_or_taken_for_one(save):
    save(TABLE, "in/a.csv")
    save("mine", "out/a.csv")
    with pytest.raises(TermsiftError, match="someone's work"):
        predict()
    assert outputs() == {"a.csv": b"mine"}


@pytest.mark.parametrize(
    ("paths", "output", "message"),
    [
        (["in"], "in/", "mix outputs with inputs"),
        (["in"], "in/scored/", "mix outputs with inputs"),
        (["in/a.csv"], "in", "mix outputs with inputs"),
        (["in/a.csv", "in/a.txt"], "out/", "both be written"),
        (["texts"], "out/", "Name one file"),
    ],
)
def test_a_folder_that_cannot_work_is_refused(save, paths, output, message):
    save(TABLE, "in/a.csv")
    save("fine\n", "texts/one.txt")
    if "in/a.txt" in paths:
        save("fine\n", "in/a.txt")
    before = outputs(".")
    with pytest.raises(TermsiftError, match=message):
        predict(*paths, output=output, force=True)
    assert outputs(".") == before


@pytest.mark.parametrize("seed", range(8))
def test_the_top_rows_are_those_of_a_stable_sort(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(top_rows, "_BLOCK_SCORES", 64)
    chance = np.random.default_rng(seed)
    values = np.concatenate(
        [chance.normal(size=30) * 10.0 ** chance.integers(-3, 9), [0.0, -0.0, 1 - 1e-16, 1]]
    )
    files = [chance.choice(values, size) for size in (150, 0, 1, 90)]
    paths = [tmp_path / str(number) for number in range(len(files))]
    for path, scores in zip(paths, files, strict=True):
        top_rows.save_scores(path, [scores])
    for share in (1e-9, chance.random(), 1):
        found, start = [], 0
        for kept, scores in zip(top_rows.keep_top(paths, share, "score"), files, strict=True):
            for run in np.array_split(scores, 3):
                found += (start + kept.next_positions(len(run))).tolist()
                start += len(run)
        best = np.argsort(-np.concatenate(files), kind="stable")[: max(1, round(share * start))]
        assert found == sorted(best)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_keep_top_ranks_over_all_the_inputs(cells, notes, monkeypatch, extension, is_large):
    if is_large:
        monkeypatch.setattr(polars_columns, "LARGE_FILE_BYTES", 0)
        monkeypatch.setattr(polars_columns, "LARGE_BLOCK_BYTES", 2_000)
    chance = random.Random(0)
    words = [["fine", "ok", "so"], ["broke", "ok"], ["broke", "fine", "ok", "so"]]
    texts = [" ".join(chance.choices(some, k=chance.randint(1, 9))) for some in words for _ in range(900)]
    frame = pl.DataFrame({"text": texts}).with_row_index("id")
    Path("in").mkdir()
    for number, shard in enumerate(frame.iter_slices(900)):
        getattr(shard, f"write_{extension.replace('jsonl', 'ndjson')}")(f"in/{number}.{extension}")
    scores = STARS.predict(texts)
    best = sorted(np.argsort(-scores, kind="stable")[:540])

    assert predict(model=STARS, keep_top="20%") == 540
    assert f"540 of 2,700 rows. The cut is a score of {scores[best].min():.8g}." in " ".join(notes)
    assert predict(output="all.csv", keep_top=0.2, keep_class="good") == 540
    for found in (cells("out"), cells("all.csv")):
        assert list(map(int, found["id"])) == best
        assert found["text"] == [texts[at] for at in best]
    assert cells("out")["prediction"] in (
        [spell(one) for one in scores[best].round(4)] for spell in (float, str)
    )

    whole = outputs()
    Path(f"out/2.{extension}").unlink()
    predict(model=STARS, keep_top="20%")
    assert outputs() == whole
    assert [path.name for path in Path("out").glob(".*")] == [".termsift-shards.json"]
    frame.write_csv("in/more.csv")
    with pytest.raises(TermsiftError, match="top rows of other inputs"):
        predict(model=STARS, keep_top="20%")


def test_an_override_outranks_the_terms(save, cells):
    model = MODEL.replace(overrides=[Override("scam", "bad"), Override("gem", "good")])
    save("text\nfine fine scam\nok\nbroke gem\nbroke\n", "a.csv")
    predict("a.csv", model=model, output="b.csv", keep_top=0.5, keep_class="good")
    assert cells("b.csv")["text"] == ["ok", "broke gem"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_top": 20, "keep_class": "good"}, "such as 20% or 0.2"),
        ({"keep_top": "0%", "keep_class": "good"}, "such as 20% or 0.2"),
        ({"keep_top": 0.2}, "`keep_class=`: bad.* good"),
        ({"keep_top": 0.2, "keep_class": "god"}, "Did you mean 'good'"),
        ({"keep_class": "good"}, "goes with `keep_top=`"),
        ({"keep_top": 0.2, "keep_class": "high", "model": STARS}, "needs a model of classes"),
        ({"keep_top": 0.2, "keep_class": "good", "output": "a.jsonl", "force": True}, "lose the rows"),
    ],
)
def test_a_wrong_keep_top_is_refused(save, options, message):
    with pytest.raises(TermsiftError, match=message):
        predict(save(LINES, "a.jsonl"), **options)
    assert [json.loads(line)["id"] for line in outputs(".")["a.jsonl"].splitlines()] == [1, 2]
    assert not Path("out").exists()
