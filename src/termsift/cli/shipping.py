"""The commands that ship a model and replace it safely."""

COMMANDS = ()
