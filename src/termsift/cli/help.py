"""Help pages whose commands and options stand in titled sections."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from typer.core import TyperCommand, TyperGroup


class Section(StrEnum):
    """The sections of a command's help, in their order. An option that names none is in `COMMON`."""

    COMMON = "Options"
    LANGUAGE_MODEL = "Language model"
    CASCADE = "Cascade"
    TEAM = "Teams and imports"
    COLUMNS = "Columns and labels"
    FEW_LABELS = "When labels are few"
    THRESHOLDS = "Thresholds and rules"
    TERMS = "Terms and size"
    METHOD = "Method"
    BAYES = "Adapted naive Bayes"
    SERVER_CALLS = "Calls to the language model's server"
    FILES = "Unusual files"
    OUTPUT = "Output"
    RESOURCES = "Threads and clusters"


class SectionedCommand(TyperCommand):
    """Lists its options by the `Section` that each has as its `rich_help_panel`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", *Section)}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((str(parameter.metavar), getattr(parameter, "help", "")))
            elif entry := parameter.get_help_record(ctx):
                sections[getattr(parameter, "rich_help_panel", None) or Section.COMMON].append(entry)
        _write_sections(formatter, sections)


class SectionedGroup(TyperGroup):
    """Lists its commands by their `rich_help_panel`, each with the whole first line of its help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list)
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            summary = (command.help or "").partition("\n")[0]
            sections[getattr(command, "rich_help_panel", "")].append((name.ljust(width), summary))
        _write_sections(formatter, sections)


def help_of(command: Callable[..., None]) -> str:
    """The command's docstring, with Click's mark that keeps its examples from being rewrapped."""
    return (inspect.getdoc(command) or "").replace("\nExamples:\n", "\n\b\nExamples:\n")


def _write_sections(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for title, entries in sections.items():
        if entries:
            with formatter.section(title):
                formatter.write_dl(entries)
