"""The texts on which the people who label a store differ."""

from termsift.render.blocks import GAP, Blocks, Viewport, heading, more, sentence
from termsift.render.views.agreement import person
from termsift.render.words import Series, say
from termsift.store.agreement import Disagreements

_TOP, _CHARACTERS = 20, 200


def describe(disagreements: Disagreements, viewport: Viewport) -> Blocks:
    yield heading("store.disagreements", n=len(disagreements))
    shown = disagreements.rows[: viewport.limit(_TOP)]
    for row in shown:
        votes = [say("store.vote", name=person(name), label=label) for name, label in row.votes.items()]
        text = " ".join(row.text[:_CHARACTERS].split())
        yield from (GAP, sentence("store.votes", text=text, votes=Series(votes, len(votes))))
    yield from more(len(disagreements) - len(shown))
