"""Each package imports exactly what is listed here and in docs/architecture.md, and there is no circle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import termsift

SOURCE = Path(termsift.__file__).parent
ARCHITECTURE = Path(__file__).parents[2] / "docs" / "architecture.md"
IMPORTS = {
    "core": "",
    "text": "core",
    "linear": "core",
    "data": "core text",
    "files": "core data",
    "model": "core text",
    "select": "core linear",
    "training": "core text linear data model select",
    "semisupervised": "core text linear data model select training",
    "adaptation": "core text linear data model select training semisupervised",
    "explore": "core text data model select training semisupervised",
    "evaluation": "core text linear data model training adaptation explore",
    "diagnostics": "core linear data model select training evaluation",
    "monitoring": "core text linear data model explore",
    "store": "core text data files model training",
    "labelling": "core text linear data files model select training semisupervised adaptation evaluation "
    "store",
    "cascade": "core linear data model training semisupervised store labelling",
    "render": "core model explore evaluation diagnostics monitoring store cascade",
    "api": "core text linear data files model select training semisupervised adaptation explore evaluation "
    "diagnostics monitoring store labelling cascade render",
    "web": "core text data training semisupervised explore evaluation diagnostics store labelling cascade "
    "render api",
    "cli": "core render api web",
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
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == IMPORTS.keys()


@pytest.mark.parametrize("package", IMPORTS)
def test_a_package_imports_exactly_what_is_listed(package):
    own = [module for module in MODULES if module.split(".")[1] == package]
    imported = {name.split(".")[1] for module in own for name in imports_of(module)}
    assert imported - {package} == set(IMPORTS[package].split())


def test_the_manual_has_the_same_table():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", ARCHITECTURE.read_text("utf-8"), re.MULTILINE)
    documented = {package: re.findall(r"`(\w+)`", imports) for package, imports in rows}
    assert documented == {package: imports.split() for package, imports in IMPORTS.items()}


def test_there_is_no_import_circle():
    order = TopologicalSorter({module: imports_of(module) for module in MODULES}).static_order()
    assert set(order) == MODULES.keys()


def test_every_public_name_loads():
    assert [name for name in termsift.__all__ if not hasattr(termsift, name)] == []


def test_no_package_has_the_name_of_a_public_function():
    assert not IMPORTS.keys() & set(termsift.__all__)
