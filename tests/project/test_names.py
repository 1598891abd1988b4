"""No class name has two meanings, so a search for one finds one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import termsift

SOURCE = Path(termsift.__file__).parent


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path.relative_to(SOURCE).as_posix())
    assert homes["Model"] == ["model/model.py"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
