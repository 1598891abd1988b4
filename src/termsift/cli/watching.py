"""The command that watches the texts which come in."""

COMMANDS = ()
