"""Run the demo, the tests or the checks. Needs only Python: it sets up `.venv` on first use.

python3 dev.py demo
python3 dev.py test [PYTEST ARGUMENTS]
python3 dev.py test-teacher    # the tests that need PyTorch and downloaded models
python3 dev.py test-recipes    # the manual's recipes for Spark, which needs Java, and for a web page
python3 dev.py check
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"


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
    venv.create(ENVIRONMENT, with_pip=True)
    run("pip", "install", "--quiet", "--editable", requirement)
    stamp.write_bytes(project)


def main() -> None:
    match sys.argv[1:]:
        case ["demo"]:
            install(".")
            (ROOT / "out").mkdir(exist_ok=True)
            run("termsift", "train", "examples/reviews_en.csv", "-o", "out/model.json")
            run("termsift", "explain", "out/model.json", "Stopped working after a week, I want a refund.")
        case ["test", *arguments]:
            install(".[dev]")
            run("pytest", *arguments)
        case ["test-teacher"]:
            install(".[dev,dev-server,teacher]")
            run("pytest", "-m", "teacher", "tests/teach", "tests/label")
        case ["test-recipes"]:
            install(".[dev,dev-spark]")
            run("pytest", "-m", "recipe", "tests/project")
        case ["check"]:
            install(".[dev]")
            run("ruff", "check")
            run("ruff", "format", "--check")
            run("mypy")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
