"""Collect the source of the plain scorer and explainer, so that an export runs termsift's own code."""

import ast
import inspect
from functools import cache
from importlib import import_module

from termsift.model.explain.explainer import Explainer


@cache
def python_scorer() -> str:
    """The source of `Explainer` and all that it names in termsift, each definition before its first use."""
    imported: dict[str, set[str]] = {"": {"json"}}
    definitions: list[str] = []
    seen = set()

    def copy(module: str, name: str) -> None:
        if (module, name) in seen or name not in _top_level(module):
            return
        seen.add((module, name))
        statement, source = _top_level(module)[name]
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("termsift."):
            copy(str(statement.module), name)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            imported.setdefault(getattr(statement, "module", ""), set()).add(name)
        else:
            for node in ast.walk(statement):
                if isinstance(node, ast.Name):
                    copy(module, node.id)
            definitions.append(source)

    copy(Explainer.__module__, Explainer.__name__)
    imports = [f"import {name}" for name in sorted(imported.pop(""))]
    imports += [f"from {module} import {', '.join(sorted(imported[module]))}" for module in sorted(imported)]
    return "\n\n\n".join(["\n".join(imports), *definitions])


@cache
def _top_level(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """For each name that a module defines or imports, its statement and source, with any comment above."""
    source = inspect.getsource(import_module(module))
    lines, start = source.split("\n"), 0
    found: dict[str, tuple[ast.stmt, str]] = {}
    for statement in ast.parse(source).body:
        names: list[str] = []
        if isinstance(statement, ast.Import | ast.ImportFrom):
            names = [alias.asname or alias.name for alias in statement.names]
        elif isinstance(statement, ast.Assign):
            names = list(map(ast.unparse, statement.targets))
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names = [statement.name]
        found |= dict.fromkeys(names, (statement, "\n".join(lines[start : statement.end_lineno]).strip()))
        start = statement.end_lineno or start
    return found
