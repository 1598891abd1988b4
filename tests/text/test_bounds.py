import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_no_kernel_leaves_its_arrays(tmp_path):
    """Bounds checking is set when a kernel is compiled, so this needs a process and a cache of its own."""
    tests = Path(__file__).parents[1]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        tests / "text/test_twins.py",
        tests / "model/test_paths.py",
        tests / "training/test_awkward_data.py",
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert list(tmp_path.rglob("*number_units*"))
