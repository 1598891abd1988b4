"""Run the demo, the tests or the checks. Needs only Python: it sets up `.venv` on first use.

python3 dev.py demo
python3 dev.py test [PYTEST ARGUMENTS]         # all but the slow tests, on every core (-n 0 for one)
python3 dev.py test-slow [PYTEST ARGUMENTS]    # the slow tests, likewise
python3 dev.py test-quick      # a part of the tests that covers each command, for trying another Python
python3 dev.py test-sqlite LIBRARY    # the store's tests, with another build of libsqlite3.so (Linux)
python3 dev.py test-teacher    # the tests that need PyTorch and downloaded models
python3 dev.py test-recipes    # the manual's recipes for datatrove, Spark (which needs Java) and a web page
python3 dev.py check           # the linter and the type checker
python3 dev.py site            # builds the manual into out/site; a broken link is an error

TERMSIFT_VENV names another folder than `.venv`, so that each Python can have its own.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / os.environ.get("TERMSIFT_VENV", ".venv")
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
QUICK_TESTS = [
    "tests/cli/test_main_job.py",
    "tests/cli/test_replacing.py",
    "tests/core",
    "tests/files/test_formats.py",
    "tests/labelling/test_store.py",
    "tests/model/test_released_files.py",
    "tests/text/test_identifiers.py",
    "tests/text/test_rules.py",
    "tests/web/test_prediction.py",
]


def run(*arguments: str) -> None:
    status = subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT)
    if status:
        sys.exit(status)


def install(requirement: str) -> None:
    stamp = ENVIRONMENT / f"installed{requirement}"
    project = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing termsift into {ENVIRONMENT} ...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    run("pip", "install", "--quiet", "--editable", requirement)
    stamp.write_bytes(project)


def test_in_parallel(markers: str, arguments: list[str]) -> None:
    """Run the tests that match a marker expression, in one process for each core."""
    # Otherwise each process would also start a BLAS thread for each core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A file's tests stay in one process, since they share fixtures such as a browser or a cluster.
    parallel = ["-n", "auto", "--dist", "loadfile"]
    # A worker that dies is not replaced, since the new one would repeat the test that hung or crashed.
    run("pytest", *parallel, "--max-worker-restart", "0", "-m", markers, *arguments)


def build_site() -> None:
    """Build the manual from a copy of its pages, since MkDocs cannot take pages from the project's root."""
    pages = ROOT / "out" / "pages"
    shutil.rmtree(pages, ignore_errors=True)
    shutil.copytree(ROOT / "docs", pages / "docs")
    for path in [*ROOT.glob("*.md"), ROOT / "LICENSE", ROOT / "NOTICE"]:
        shutil.copy(path, pages)
    run("mkdocs", "build")
    print(f"To read it, run: {Path(sys.executable).name} -m http.server --bind 127.0.0.1 -d out/site")


def main() -> None:
    match sys.argv[1:]:
        case ["demo"]:
            install(".")
            (ROOT / "out").mkdir(exist_ok=True)
            run("termsift", "train", "examples/reviews_en.csv", "-o", "out/model.json")
            run("termsift", "explain", "out/model.json", "Stopped working after a week, I want a refund.")
        case ["test", *arguments]:
            install(".[dev]")
            test_in_parallel("not slow and not teacher and not recipe", arguments)
        case ["test-slow", *arguments]:
            install(".[dev]")
            test_in_parallel("slow and not teacher and not recipe", arguments)
        case ["test-quick"]:
            install(".[dev]")
            run("pytest", *QUICK_TESTS)
        case ["test-sqlite", library]:
            install(".[dev]")
            run("scripts.check_sqlite", str(Path(library).resolve()))
        case ["test-teacher"]:
            install(".[dev,dev-server,teacher]")
            run("pytest", "-m", "teacher", "tests/semisupervised", "tests/labelling")
        case ["test-recipes"]:
            install(".[dev,dev-datatrove,dev-spark]")
            run("pytest", "-m", "recipe", "tests/project")
        case ["check"]:
            install(".[dev]")
            run("ruff", "check")
            run("ruff", "format", "--check")
            run("mypy")
        case ["site"]:
            install(".[dev-site]")
            build_site()
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
