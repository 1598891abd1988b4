"""Why one text got its answer."""

from itertools import groupby

from termsift.model.answers import Explanation
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, sentence
from termsift.render.views.decisions import answer
from termsift.render.words import Style, Styled, Words, say, styled


def describe(explanation: Explanation, viewport: Viewport) -> Blocks:
    yield from _verdict(explanation)
    if explanation.matched or explanation.override:
        yield Paragraph("sentence", _highlighted(explanation))
    if not explanation.matched:
        is_prior = explanation.decided_by == "terms" and explanation.tags is None
        yield sentence("explanation.prior" if is_prior else "explanation.unmatched")
        return
    parts: list[tuple[Words, float]] = [(part.term, part.contribution) for part in explanation.contributions]
    parts += [(say("explanation.bias"), explanation.bias), (say("explanation.score"), explanation.score)]
    key = "explanation.for" if explanation.against is None else "explanation.for_against"
    head = [say("column.term"), say(key, label=explanation.favoured, against=explanation.against)]
    yield from (GAP, TableBlock(head, [[name, f"{value:+.3f}"] for name, value in parts], "lr"))


def _verdict(explanation: Explanation) -> Blocks:
    label, override = explanation.label, explanation.override
    if explanation.tags is not None:
        yield Paragraph("heading", answer(explanation.tags))
        if override:
            yield sentence("explanation.override_adds", phrase=override.phrase)
        key = "explanation.given" if label in explanation.tags else "explanation.not_given"
        yield sentence(key, label=label, confidence=explanation.confidence)
    elif override:
        yield heading("explanation.overridden", label=label)
        yield sentence("explanation.override_decides", phrase=override.phrase)
    elif explanation.decided_by == "none of these":
        yield heading("explanation.other", label=label)
        yield sentence("explanation.unlike", nearest=explanation.favoured)
    else:
        yield heading("explanation.answer", label=label, confidence=explanation.confidence)


def _highlighted(explanation: Explanation) -> Styled:
    """The text, with each character marked by the sum of the terms that cover it."""
    pull = [0.0] * len(explanation.text)
    for part in explanation.contributions:
        for start, end in part.spans:
            for at in range(start, end):
                pull[at] += part.contribution
    styles: list[Style] = ["for" if value > 0 else "against" if value < 0 else "" for value in pull]
    for start, end in explanation.override.spans if explanation.override else ():
        styles[start:end] = ["phrase"] * (end - start)
    runs = groupby(range(len(styles)), styles.__getitem__)
    return Styled([styled(style, "".join(explanation.text[at] for at in run)) for style, run in runs])
