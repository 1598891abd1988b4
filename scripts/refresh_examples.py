"""Run the examples of the manual, and rewrite the shown output of those that are out of date.

    python scripts/refresh_examples.py [PAGE ...]

The manual's test uses the same comparison. An example must show what it really prints, except that:

- spacing, blank lines and the width of rules do not count;
- a line of `...` stands for any lines, and `...` inside a line for any part of it;
- a command may show any of its notes on standard error, or none, and may show no output at all;
- a figure with three decimals or more may be off by one in its last digit, since processors add in different
  orders and that can turn the rounding of a weight.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import chdir
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)

_GAP = "..."
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FINE_FIGURE = re.compile(r"(\d+\.\d{3,})")
_LIKENESS_OF_A_NOTE = 0.6


def is_same_line(shown: str, real: str) -> bool:
    """Whether one shown line stands for one real line."""
    pieces = _FINE_FIGURE.split(_tidy(shown))
    pattern = _FINE_FIGURE.pattern.join(
        re.escape(text).replace(re.escape(_GAP), ".*?") for text in pieces[::2]
    )
    found = re.fullmatch(pattern, _tidy(real))
    return bool(found) and all(
        abs(one - other) <= Decimal(1).scaleb(min(one.as_tuple().exponent, other.as_tuple().exponent))
        for one, other in zip(map(Decimal, pieces[1::2]), map(Decimal, found.groups()), strict=True)
    )


def is_current(shown: str, output: str, notes: str = "") -> bool:
    """Whether the shown text stands for all of `output`, with any lines of `notes` among it."""
    real = _filled(output)
    reached = {0}  # how many real lines the shown ones so far may stand for
    for line in _filled(shown):
        if line.strip() == _GAP:
            reached = set(range(min(reached, default=len(real) + 1), len(real) + 1))
        else:
            as_note = reached if any(is_same_line(line, note) for note in _filled(notes)) else set()
            reached = as_note | {at + 1 for at in reached if at < len(real) and is_same_line(line, real[at])}
    return len(real) in reached or not shown.strip()


def refreshed(shown: str, output: str, notes: str = "") -> str:
    """What to show of this output, with as many lines between the gaps as before, and the same notes."""
    if is_current(shown, output, notes):
        return shown
    real, kept, before, after = [line.rstrip() for line in output.splitlines()], [], [], []
    for line in shown.splitlines():
        note = max(_filled(notes), key=lambda note: _likeness(line, note), default="")
        if _likeness(line, note) > max([_LIKENESS_OF_A_NOTE, *(_likeness(line, other) for other in real)]):
            (after if kept else before).append(line if is_same_line(line, note) else note)
        else:
            kept.append(line)
    return "".join(f"{line}\n" for line in [*before, *_excerpt(kept, real), *after])


def refreshed_page(page: Path) -> str:
    """The page as it should be. Its examples run in order, in a folder that holds a copy of `examples/`."""
    names: dict[str, Any] = {}

    def run(block: re.Match[str]) -> str:
        language, text = block.groups()
        text = _COMMAND.sub(_run_command, text) if language == "console" else _run_python(text, names)
        return f"```{language}\n{text}```"

    text = page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        return BLOCK.sub(run, text)


def _run_command(example: re.Match[str]) -> str:
    command, shown = example.groups()
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    environment.pop("COLUMNS", None)
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], env=environment, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise RuntimeError(f"{command}\nexited with {done.returncode}:\n{done.stderr}")
    output = done.stdout.removeprefix("\ufeff")  # A terminal does not show the mark that starts a CSV file.
    return f"$ {command}\n{refreshed(shown, output, done.stderr)}"


class _Runner(doctest.DocTestRunner):
    """Collects what the examples print, where doctest itself does not accept that."""

    def __init__(self) -> None:
        super().__init__(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        self.doubtful: list[tuple[doctest.Example, str]] = []

    def report_failure(self, out: Callable[[str], object], test: Any, example: Any, got: str) -> None:
        self.doubtful.append((example, got))

    def report_unexpected_exception(
        self, out: Callable[[str], object], test: Any, example: Any, exc_info: Any
    ) -> None:
        raise RuntimeError(f"{example.source}failed.") from exc_info[1]


def _run_python(block: str, names: dict[str, Any]) -> str:
    # doctest needs a marker for a blank line of output, which a reader would take for output itself.
    block = re.sub(r"\n(?=\n[^>\n])", f"\n{doctest.BLANKLINE_MARKER}", block)
    test, runner = doctest.DocTestParser().get_doctest(block, names, "example", None, 0), _Runner()
    if not test.examples:
        raise RuntimeError(f"This Python block has no >>> to run:\n{block}")
    runner.run(test, clear_globs=False)
    names |= test.globs
    lines = block.splitlines(keepends=True)
    for example, got in reversed(runner.doubtful):
        shown = refreshed(example.want.replace(doctest.BLANKLINE_MARKER, ""), got) or got
        start = example.lineno + example.source.count("\n")
        lines[start : start + example.want.count("\n")] = [f"{line}\n" for line in shown.splitlines()]
    return "".join(lines).replace(doctest.BLANKLINE_MARKER, "")


def _excerpt(shown: list[str], real: list[str]) -> list[str]:
    """For each run of shown lines, the most similar run of real ones. A line with a gap stays if it fits."""
    runs = [list(run) for _, run in groupby(shown, lambda line: line.strip() == _GAP)]
    lines, done = [], 0
    for number, run in enumerate(runs):
        if run[0].strip() == _GAP:
            lines += run
            continue
        latest, is_last = max(done, len(real) - len(run)), number == len(runs) - 1
        starts = [0] if number == 0 else [latest] if is_last else range(done, latest + 1)
        start = max(starts, key=lambda start: sum(map(_likeness, run, real[start:])))
        done = len(real) if is_last else start + len(run)
        lines += [
            next((old for old in run if _GAP in old and is_same_line(old, new)), new)
            for new in real[start:done]
        ]
    return lines if runs else real


def _tidy(line: str) -> str:
    return re.sub(r"─+", "─", " ".join(line.split()))


def _filled(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, *(re.sub(r"\d+", "0", _tidy(line)) for line in (one, other))).ratio()


def main() -> None:
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if (text := refreshed_page(page)) != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
            print(f"Rewrote {page.relative_to(ROOT)}. Check that its prose still holds.")


if __name__ == "__main__":
    main()
