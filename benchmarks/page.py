"""The labelling page in Chromium: how long a key takes, while the model trains behind it."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import termsift
from benchmarks.common import print_table, read, run_parts

TASKS = ("skew/hotel", "topics/thucnews")
TEXTS, KEYS = 10_000, 100
# Quicker than anyone reads.
MILLISECONDS_BETWEEN_KEYS = 300
IN_HAND = ".in-hand:not(.waiting) blockquote"

# Notes the time from each key to the end of the first frame that shows another text.
_WATCH = f"""
window.waits = [];
addEventListener("keydown", (event) => {{
  const before = document.querySelector("{IN_HAND}");
  const look = () => [before, null].includes(document.querySelector("{IN_HAND}"))
    ? requestAnimationFrame(look)
    : setTimeout(() => waits.push(performance.now() - event.timeStamp));
  requestAnimationFrame(look);
}}, true);
performance.setResourceTimingBufferSize(10000);
"""
_SAVES = (
    "performance.getEntriesByType('resource').filter(e => e.name.includes('/label?')).map(e => e.duration)"
)
_KEEP_TRAINING = "void (async () => { for (;;) await fetch('progress'); })()"


@contextmanager
def _page(texts: list[str], classes: list[str]) -> Iterator[Page]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        store = Path(folder, "texts.labels")
        termsift.Labels(store, classes).add(texts)
        command = [sys.executable, "-m", "termsift", "label", str(store), "--port", "0", "--no-browser"]
        command += ["--host", "127.0.0.1"]  # A team's page does all that one person's does, and more.
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(match[0] for line in server.stderr if (match := re.search(r"http://\S+", line)))
                page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.add_init_script(_WATCH)
                page.goto(f"{url}?labeller=Ann")
                yield page
            finally:
                server.kill()


def _label(page: Page, key_of: dict[str, str]) -> list[float]:
    """Label `KEYS` texts. Returns percentiles of the wait for the next text, then of that for the disk."""
    for _ in range(KEYS):
        page.keyboard.press(key_of[page.locator(IN_HAND).text_content()])
        page.wait_for_timeout(MILLISECONDS_BETWEEN_KEYS)
    times = page.evaluate("waits")[-KEYS:], page.evaluate(_SAVES)[-KEYS:]
    return [wait for some in times for wait in np.percentile(some, [50, 95, 100]).tolist()]


def keys(corpora: Path) -> None:
    """The learner that picks texts always runs. The second pass also keeps training the full model."""
    rows = []
    for task in TASKS:
        train = read(corpora, f"{task}/train")
        classes = sorted(set(train.labels))
        sample = train.shuffled(0, TEXTS)
        key_of = {
            text: str((classes.index(label) + 1) % 10)
            for text, label in zip(sample.texts, sample.labels, strict=True)
        }
        with _page(sample.texts, classes) as page:
            rows.append([task, "the learner", *_label(page, key_of)])
            page.evaluate(_KEEP_TRAINING)
            rows.append([task, "and the full model", *_label(page, key_of)])
    further = ["95th percentile", "longest"]
    print_table(["task", "training", "next text: median ms", *further, "saved: median ms", *further], rows)


if __name__ == "__main__":
    run_parts(__doc__, keys)
