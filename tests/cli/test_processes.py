"""What only shows in a process of its own: imports, pipes, signals, forks and read-only installs."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import termsift

TERMSIFT = [sys.executable, "-m", "termsift"]
HEAVY = {"sklearn", "scipy", "numba", "rjieba", "polars", "pandas", "dask", "jinja2"}


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, timeout=200, **options)


def imported(*arguments):
    result = run(sys.executable, "-X", "importtime", *TERMSIFT[1:], *arguments, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.fixture
def many_rows(english, write_csv):
    return write_csv("many.csv", list(zip(*english, strict=True)) * 100)


def test_help_loads_nothing_heavy():
    assert imported("--help") & {"typer", "numpy", *HEAVY} == {"typer"}


def test_predict_loads_only_what_its_input_needs(model_file, examples, many_rows):
    assert imported("predict", model_file, examples / "reviews_zh.csv") & {"numpy", *HEAVY} == {"numpy"}
    assert imported("predict", model_file, many_rows) & {"numba", "sklearn", "rjieba"} == {"numba"}


def test_standard_input(model_file):
    result = run(
        *TERMSIFT, "predict", model_file, "-", input=b"Broke, I want a refund\nLove it, works great\n"
    )
    assert [line.split(b",")[-2] for line in result.stdout.splitlines()] == [
        b"prediction",
        b"negative",
        b"positive",
    ]


def test_a_reader_that_leaves_early(model_file, many_rows):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TERMSIFT, "predict", model_file, many_rows], **pipes) as process:
        assert process.stdout.readline().startswith(b"text,label,prediction")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_reader_that_leaves_early_does_not_open_the_gate(model_file, examples, tmp_path):
    texts, worse = examples / "headphones_en.csv", tmp_path / "worse.json"
    run(*TERMSIFT, "train", examples / "reviews_en.csv", "--terms", "2", "-o", worse)
    command = [*TERMSIFT, "diff", model_file, worse, texts, "--fail-if-worse"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": "1"}
    ) as process:
        process.stdout.close()
        assert process.wait() == 1


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_keeps_its_own_encoding_and_a_file_gets_utf_8(model_file, encoding):
    command = [*TERMSIFT, "explain", model_file, "refund 退款"]
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    result = run(*command, env=environment)
    assert (result.returncode, result.stderr) == (0, b"")
    assert "refund 退款".encode() in result.stdout

    screen, console = os.openpty()
    subprocess.run(command, stdout=console, env=environment, check=True)
    os.close(console)
    with os.fdopen(screen, "rb") as shown:
        assert rb"\u9000\u6b3e" in shown.read1()


AS_ON_WINDOWS = """
import errno, io, sys
from termsift.cli.main import main

class PipeWithNoReader(io.RawIOBase):
    def writable(self):
        return True

    def write(self, data):
        raise OSError(errno.EINVAL, "Invalid argument")

sys.stdout = sys.__stdout__ = io.TextIOWrapper(PipeWithNoReader())
main()
"""


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_reader_that_leaves_early_on_windows(model_file, examples, command):
    result = run(sys.executable, "-c", AS_ON_WINDOWS, command, model_file, examples / "headphones_en.csv")
    assert (result.returncode, b"Error" in result.stderr) == (0, False)


def test_a_pattern_that_the_shell_left_is_expanded_among_files_alone(cli, model_file, write_csv):
    for name in ("refund 2.csv", "refund 1.csv", "other [1].csv", "other 1.csv"):
        write_csv(name, [(name,)], ("text",))

    def texts(pattern):
        return [line.split(",")[0] for line in cli("predict", model_file, pattern).out.splitlines()[1:]]

    assert texts("ref*.csv") == ["refund 1.csv", "refund 2.csv"]
    assert texts("other [1].csv") == ["other [1].csv"]
    assert "Cannot read *.tsv" in cli("predict", model_file, "*.tsv").err
    assert cli("explain", model_file, "refund*", "--json").json["text"] == "refund*"
    assert "would replace" in cli("terms", "*.csv", "-o", "refund 1.csv").err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["explain", "refund"], ["explain", "refund", "--json"], ["terms"]])
def test_a_full_disk_under_standard_output(model_file, arguments):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(
            [*TERMSIFT, arguments[0], model_file, *arguments[1:]], stdout=full, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr) == (2, b"Error: No space left on device.\n")


def in_shell(redirection, *arguments):
    return run("sh", "-c", f'"$@" {redirection}', "sh", *TERMSIFT, *arguments, text=True)


def test_a_closed_standard_output_gives_one_message_if_it_is_needed(model_file, examples, tmp_path):
    predict = "predict", model_file, examples / "reviews_en.csv"
    for arguments in (predict, ["explain", model_file, "refund"], ["terms", model_file, "--json"]):
        result = in_shell(">&-", *arguments)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert result.stderr.startswith("Error: Standard output is closed.")
    assert in_shell("<&- >&- 2>&-", *predict, "-o", tmp_path / "out.csv").returncode == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == in_shell("2>&-", *predict).stdout


def test_a_model_written_to_standard_output_is_appended_to_a_log(examples, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    assert in_shell(f">> '{log}'", "train", examples / "reviews_en.csv", "-o", "/dev/stdout").returncode == 0
    earlier, rest = log.read_text("utf-8").split("\n", 1)
    model, end = json.JSONDecoder().raw_decode(rest)
    assert (earlier, "terms" in model, "macro-f1" in rest[end:].lower()) == ("earlier", True, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_the_old_file(model_file, many_rows, tmp_path, number):
    output = tmp_path / "out.csv"
    output.write_text("old")
    command = [*TERMSIFT, "predict", model_file, many_rows, "-o", output, "--explain", "--force"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while len(list(tmp_path.iterdir())) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + number
    assert output.read_text() == "old"
    assert set(tmp_path.iterdir()) == {output, many_rows}


@pytest.mark.slow
def test_an_install_with_nowhere_to_cache(model_file, write_csv, tmp_path):
    """A file in the place of each cache folder blocks it even for root."""
    package = shutil.copytree(
        Path(termsift.__file__).parent, tmp_path / "termsift", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    rows = write_csv("rows.csv", [("Broke, I want a refund",)] * 10_000, ("text",))
    environment = {"HOME": str(rows / "home"), "PYTHONPATH": str(tmp_path)}
    result = run(sys.executable, "-W", "error", *TERMSIFT[1:], "predict", model_file, rows, env=environment)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout.count(b",negative,") == 10_000


@pytest.mark.slow
def test_a_first_fit_says_that_it_compiles_and_gives_the_model_of_later_ones(examples, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    models = tmp_path / "first.json", tmp_path / "second.json"
    logs = [
        run(*TERMSIFT, "train", examples / "reviews_en.csv", "-o", model, env=environment).stderr
        for model in models
    ]
    assert [log.count(b"Compiling") for log in logs] == [1, 0]
    assert models[0].read_bytes() == models[1].read_bytes()


FIT_EVERYWHERE = """
import csv, multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
import termsift

def fit(_):
    texts, labels = zip(*list(csv.reader(open(sys.argv[1], encoding="utf-8")))[1:] * 20)
    return termsift.TermClassifier(n_jobs=2).fit(texts, labels).predict_proba(texts).tobytes()

if __name__ == "__main__":
    results = [fit(0), *ThreadPoolExecutor(4).map(fit, range(4))]
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            results += pool.map(fit, range(2))
    print(len(results), len(set(results)))
"""


def test_fitting_in_threads_and_in_forked_and_spawned_children(examples, tmp_path):
    (tmp_path / "fit.py").write_text(FIT_EVERYWHERE)
    result = run(sys.executable, tmp_path / "fit.py", examples / "reviews_zh.csv")
    assert result.stdout.split() == [b"9", b"1"], result.stderr


def test_a_file_on_standard_input_is_not_overwritten(examples, tmp_path):
    data = Path(shutil.copy(examples / "reviews_en.csv", tmp_path))
    with data.open("rb") as stream:
        assert run(*TERMSIFT, "train", "-", "-o", data, stdin=stream).returncode == 2
    assert data.read_bytes() == (examples / "reviews_en.csv").read_bytes()
