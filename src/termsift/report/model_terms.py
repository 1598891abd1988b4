"""A model's terms, and its explanation of one text, for the terminal."""

from collections.abc import Iterator
from itertools import pairwise

from rich.console import RenderableType
from rich.text import Text

from termsift.core.progress import counted
from termsift.model.records import Explanation, Label, ListedTerm
from termsift.report.terminal import percent, plain, table


def show_model_terms(listed: dict[Label, list[ListedTerm]], top: int) -> Iterator[RenderableType]:
    for label, terms in listed.items():
        shown = f"{top} of " if len(terms) > top else ""
        yield plain(f"{label}: {shown}{counted(len(terms), 'term')}", "bold")
        yield table(
            ["term", "weight", "texts"],
            ([t.term, f"{t.weight:.2f}", f"{t.texts:,}"] for t in terms[:top]),
            "lr",
        )
        yield ""


def show_explanation(explanation: Explanation) -> Iterator[RenderableType]:
    yield plain(f"{explanation.label} ({percent(explanation.confidence)})", "bold")
    if not explanation.matched:
        yield plain("No term matched, so this is the class's prior.")
        return
    yield _highlighted(explanation)
    yield ""
    rows = [(part.term, part.contribution) for part in explanation.contributions]
    rows += [("(bias)", explanation.bias), ("(score, in log-odds)", explanation.score)]
    head = ["term", f"for {explanation.label}, against {explanation.against}"]
    yield table(head, ([name, f"{value:+.3f}"] for name, value in rows), "lr")


def _highlighted(explanation: Explanation) -> Text:
    """Terms for the label are bold and those against it underlined, so that colour is not needed."""
    pull = [0.0] * len(explanation.text)
    for part in explanation.contributions:
        for start, end in part.spans:
            for at in range(start, end):
                pull[at] += part.contribution
    styles = ["bold cyan" if value > 0 else "underline yellow" if value < 0 else "" for value in pull]
    cuts = [at for at in range(len(styles)) if not at or styles[at] != styles[at - 1]]
    return Text.assemble(
        *(plain(explanation.text[start:end], styles[start]) for start, end in pairwise([*cuts, len(styles)]))
    )
