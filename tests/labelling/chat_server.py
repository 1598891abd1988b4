"""A small server of the chat protocol on loopback, which misbehaves as a test tells it to."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TOPICS = {"fruit": ["apple", "pear", "plum", "grape"], "tool": ["hammer", "drill", "wrench", "pliers"]}
FILLERS = ["red", "old", "big", "cheap", "heavy", "shiny", "small", "damp", "round", "plain"]
TEXTS = [
    f"{first} {second} {word}"
    for first in FILLERS
    for second in FILLERS[:5]
    for words in TOPICS.values()
    for word in words
]


def topic_of(text):
    return next((topic for topic, words in TOPICS.items() if set(words) & set(text.split())), None)


class Call(NamedTuple):
    headers: dict
    body: dict

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])

    @property
    def strings(self):
        return [one["text"] if isinstance(one, dict) else one for one in self.data["texts"]]

    @property
    def kind(self):
        if self.strings == ["Hello"]:
            return "trial"
        return "words" if "one word" in self.body["messages"][0]["content"] else "texts"

    def answers(self):
        return [{"id": one["id"], "label": topic_of(one["text"])} for one in self.data["texts"]]


def completion(content, ending="stop", prompt_tokens=70, **members):
    text = content if isinstance(content, str | None) else json.dumps({"answers": content})
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 30}
    choice = {"message": {"role": "assistant", "content": text, **members}, "finish_reason": ending}
    return 200, {"choices": [choice], "usage": usage}, {}


def error(status, message, headers=None, **members):
    return status, {"error": {"message": message, **members}}, headers or {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call({name.lower(): value for name, value in self.headers.items()}, body)
        self.server.calls.append(call)
        status, reply, headers = self.server.behave(call) or completion(call.answers())
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """It answers rightly wherever `behave` returns None for a call."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.calls, self.behave = f"http://127.0.0.1:{self.server_port}/v1", [], lambda call: None

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):  # A client that timed out has hung up.
            super().handle_error(*arguments)

    def sent(self, kind):
        return [string for call in self.calls if call.kind == kind for string in call.strings]


@contextmanager
def serving():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
