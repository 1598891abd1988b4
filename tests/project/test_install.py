"""The package does its main job away from the checkout. Its dependencies are those already installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy(source, tmp_path, examples):
    offline = "--no-deps", "--no-build-isolation", "--no-index"
    if source == "wheel":
        python("-m", "pip", "wheel", *offline, "--wheel-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    python("-m", "pip", "install", *offline, "--target", site, requirement)

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    command, data = site / "bin" / "termsift", examples / "reviews_zh.csv"
    assert python("-c", "import termsift; print(termsift.__file__)", **away).startswith(str(site))
    assert "macro-F1" in python(command, "train", data, "-o", "model.json", "--report", "page.html", **away)
    assert python(command, "predict", "model.json", data, **away).count("\n") == 361
    assert (site / "termsift" / "py.typed").exists()
