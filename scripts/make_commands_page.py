"""Write docs/reference/commands.md from the help of each command: python scripts/make_commands_page.py"""

from pathlib import Path

from typer.main import get_command

from termsift.cli.main import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference" / "commands.md"
INTRODUCTION = """\
# Commands

This page is made from the output of `termsift --help` and `termsift COMMAND --help`.
"""


def page() -> str:
    """The text of the page."""
    group = get_command(app)
    root = group.make_context("termsift", [], resilient_parsing=True, terminal_width=100)
    sections = [f"{INTRODUCTION}\n```text\n{group.get_help(root)}\n```\n"]
    for name, command in group.commands.items():
        context = command.make_context(name, [], parent=root, resilient_parsing=True)
        sections.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
