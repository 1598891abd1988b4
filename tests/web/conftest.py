import os
import queue
import re
import subprocess
import sys
import threading

import pytest

_PATIENCE = 240  # seconds; the first run compiles


class Command:
    """A `termsift` command that serves, in a process of its own."""

    def __init__(self, *arguments, python=(), **environment):
        self.process = subprocess.Popen(
            [sys.executable, *python, "-m", "termsift", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"TERMSIFT_TOKEN": ""} | environment,
        )
        self.log, self._lines = "", queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        self.url = self.wait_for(r"http://[\d.]+:\d+\S*?(?=,|\s)")

    def wait_for(self, pattern):
        """The next match in what it prints."""
        while line := self._lines.get(timeout=_PATIENCE):
            if match := re.search(pattern, line):
                return match[0]
        raise AssertionError(f"It ended without {pattern!r}:\n{self.log}")

    def stop(self):
        """Its exit status after SIGTERM."""
        self.process.terminate()
        self._reader.join(_PATIENCE)
        return self.process.wait(_PATIENCE)

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.log += line
                self._lines.put(line)
        self._lines.put("")


@pytest.fixture
def start():
    """Starts commands that serve, and ends them after the test."""
    started = []

    def start_command(*arguments, **options):
        started.append(Command(*arguments, **options))
        return started[-1]

    yield start_command
    for command in started:
        command.process.kill()
        command.stop()
