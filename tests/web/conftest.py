import os
import queue
import re
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest
import uvicorn

import termsift
from termsift.web import running
from termsift.web.labelling import guarded_page
from termsift.web.session import Session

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


class Site:
    """A store's labelling page, served from a thread of this process."""

    def __init__(self, labels, session, host):
        self.labels, self.session, self.host, self.port = labels, session, host, 0
        self.start()

    def start(self, token="token"):
        listener = running.listen(running.LOOPBACK, self.port)
        self.port, self.url = listener.getsockname()[1], f"{running.address_of(listener)}/{token}/"
        config = uvicorn.Config(
            guarded_page(self.session, token, "ticket", self.host), lifespan="off", log_config=None
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def given(self):
        """The label of each text that has one."""
        rows = self.labels.to_polars().select("text", "label").rows()
        return {text: label for text, label in rows if label is not None}


@pytest.fixture
def site_of(tmp_path):
    """Makes a store of these texts, and serves its page until the test ends."""
    with ExitStack() as stack:

        def serve(texts, y=None, host=None, **options):
            labels = termsift.Labels(tmp_path / "texts.labels", **options)
            labels.add(texts, y)
            site = Site(labels, stack.enter_context(Session(labels)), host)
            stack.callback(site.stop)
            return site

        yield serve


@pytest.fixture
def visit(browser):
    """Opens a person's tab. The test fails if one raises, breaks its policy or asks another server."""
    contexts, faults = {}, []

    def open_tab(url, width=1200, locale="en-GB", person=None, **options):
        if person not in contexts:
            contexts[person] = browser.new_context(
                viewport={"width": width, "height": 760}, locale=locale, **options
            )
        page, origin = contexts[person].new_page(), "/".join(url.split("/")[:3])
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        page.goto(url)
        return page

    yield open_tab
    for context in contexts.values():
        context.close()
    assert not faults
