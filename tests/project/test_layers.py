"""Imports follow the table in docs/architecture.md, and make no circle."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from inspect import isfunction
from pathlib import Path

import pytest

import termsift

SOURCE = Path(termsift.__file__).parent
MAY_IMPORT = {
    "core": "",
    "text": "core",
    "linear": "core",
    "data": "core text",
    "files": "core data",
    "model": "core text",
    "select": "core linear",
    "learn": "core text linear data model select",
    "teach": "core text linear data model select learn",
    "explore": "core text linear data model select learn teach",
    "evaluate": "core text linear data model select learn teach explore",
    "monitor": "core text linear data model select learn teach explore evaluate",
    "label": "core text linear data model select learn teach explore evaluate monitor",
    "render": "core model explore evaluate monitor label",
    "api": "core text linear data files model select learn teach explore evaluate monitor label render",
    "web": "core api render",
    "cli": "core api render web",
}
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts): path for path in SOURCE.rglob("*.py")
}


def imports_of(module):
    """Our modules that it imports anywhere, also inside a function or only for its types."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return names & MODULES.keys()


def test_every_package_is_in_the_table():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == MAY_IMPORT.keys()


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_what_it_may(package):
    own = [module for module in MODULES if module.split(".")[1] == package]
    imported = {name.split(".")[1] for module in own for name in imports_of(module)}
    assert imported <= {package, *MAY_IMPORT[package].split()}


def test_there_is_no_import_circle():
    order = TopologicalSorter({module: imports_of(module) for module in MODULES}).static_order()
    assert set(order) == MODULES.keys()


def test_every_public_name_loads():
    assert [name for name in termsift.__all__ if not hasattr(termsift, name)] == []


@pytest.mark.parametrize("name", ["evaluate", "monitor"])
def test_a_package_does_not_hide_the_function_of_its_name(name):
    import_module(f"termsift.{name}")
    assert isfunction(getattr(termsift, name))
