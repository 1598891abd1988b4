"""Every command's help has a whole summary, sections, and examples that it accepts."""

import shlex

import pytest
from typer.main import get_command

from termsift.cli.main import app

COMMANDS = get_command(app).commands


def test_each_summary_stands_whole_on_one_line(cli):
    lines = cli("--help").out.splitlines()
    for name, command in COMMANDS.items():
        summary = command.help.partition("\n")[0]
        assert [name, summary] in [line.split(maxsplit=1) for line in lines]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_accepts_its_examples(cli, name):
    printed = cli(name, "--help").out
    examples = printed.partition("Examples:\n")[2].partition("\n\n")[0].replace("\\\n", "").splitlines()
    assert examples
    for example in examples:
        program, command, *arguments = shlex.split(example)
        assert (program, command) == ("termsift", name)
        COMMANDS[name].make_context(name, arguments)


def test_the_common_options_come_first_and_are_few(cli):
    sections = cli("train", "--help").out.split("\n\n")
    common = next(section for section in sections if section.startswith("Options:"))
    assert "--output" in common
    assert common.count("\n  -") < 8
