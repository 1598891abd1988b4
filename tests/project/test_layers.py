"""Imports follow the table in docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import termsift

MAY_IMPORT = {
    "core": "",
    "text": "core",
    "model": "core text",
    "linear": "core",
    "select": "core linear",
    "learn": "core text model linear select",
    "adapt": "core text model linear select learn",
    "files": "core",
    "jobs": "core text model linear select learn adapt files",
    "report": "core text model linear select learn adapt files jobs",
    "cli": "core text model linear select learn adapt files jobs report",
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_upwards(package):
    paths = list(Path(termsift.__file__).with_name(package).rglob("*.py"))
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    ours = {
        module.split(".")[1]
        for module in modules - {"termsift.report.notebook"}
        if module.startswith("termsift.")
    }
    assert paths
    assert ours <= {package, *MAY_IMPORT[package].split()}


def test_every_public_name_loads():
    assert [name for name in termsift.__all__ if not hasattr(termsift, name)] == []
