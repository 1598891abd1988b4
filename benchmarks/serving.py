"""The prediction server under `wrk`, on loopback and on one thread."""

import json
import multiprocessing
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socket import socket

import httpx
import numpy as np
from fastapi import Response

import termsift
from benchmarks.common import best_times, print_table, read_task, run_parts
from termsift.web import running
from termsift.web.guard import Guard
from termsift.web.prediction import prediction_app
from termsift.web.served_model import ServedModel

TASKS = ("topics/banking77", "skew/hotel")
ROUNDS = 3


def _serve(path: Path, listener: socket) -> None:
    """As `termsift serve`, with one more route that does nothing."""
    served = ServedModel(str(path), n_jobs=1)
    app = prediction_app(served)

    @app.post("/empty")
    async def empty() -> Response:
        return Response()

    with served.following():
        running.run(Guard(app), listener)


@contextmanager
def _server(path: Path) -> Iterator[str]:
    with running.listen(running.LOOPBACK, 0) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(path, listener))
        process.start()
        try:
            url = running.address_of(listener)
            httpx.get(f"{url}/health", timeout=None, trust_env=False)  # It answers once the model has loaded.
            yield url
        finally:
            process.terminate()
            process.join()


def _load(url: str, body: str, connections: int, seconds: int = 2) -> tuple[float, int]:
    """Requests a second, and how many failed."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(f'wrk.method = "POST"\nwrk.body = [====[{body}]====]', file=script, flush=True)
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=10", "-s", script.name, url]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    failures = re.findall(r"(?:responses:|connect|read|write|timeout) (\d+)", printed)
    return float(printed.split("Requests/sec:")[1].split()[0]), sum(map(int, failures))


def _in_process(model: termsift.Model, body: str) -> str:
    columns = model.decide(json.loads(body)["texts"]).to_dict()
    rows = zip(*columns.values(), strict=True)
    return json.dumps({"predictions": [dict(zip(columns, row, strict=True)) for row in rows]})


def _measure(model: termsift.Model, path: Path, texts: list[str]) -> list[object]:
    one = json.dumps({"texts": [sorted(texts, key=len)[len(texts) // 2]]})
    many = json.dumps({"texts": texts})
    loads = [
        ("predict", one, 8),
        ("empty", one, 8),
        ("predict", one, 1),
        ("empty", one, 1),
        ("predict", many, 1),
    ]
    rounds = []
    model.save(path)
    with _server(path) as url:
        for _ in range(ROUNDS):
            rates = [_load(f"{url}/{route}", body, clients)[0] for route, body, clients in loads]
            (seconds,) = best_times([lambda: [_in_process(model, many) for _ in range(100)]], 1)
            rounds.append([*rates, 100 / seconds])
        for second in (1, 2, 3):
            threading.Timer(second, model.save, [path]).start()
        _, failed = _load(f"{url}/predict", one, 8, seconds=5)
    best = np.max(rounds, axis=0)
    ratios = [f"{ratio:.2f}" for ratio in best[::2] / best[1::2]]
    return [round(best[0]), *ratios[:2], round(best[4] * len(texts)), ratios[2], failed]


def requests(corpora: Path) -> None:
    """Default models; each rate is the best of three. For the last column, the model is replaced thrice."""
    rows = []
    for task in TASKS:
        train, test = read_task(corpora, task)
        model = termsift.TermClassifier(n_jobs=1).fit(train.texts, train.labels).model_
        with tempfile.TemporaryDirectory() as folder:
            rows.append([task, *_measure(model, Path(folder, "model.json"), test.texts[:1000])])
    one = ["one text, 8 clients: requests/s", "against an empty route", "the same with 1 client"]
    print_table(["task", *one, "1,000 texts: texts/s", "against `decide`", "requests lost"], rows)


if __name__ == "__main__":
    run_parts(__doc__, requests)
