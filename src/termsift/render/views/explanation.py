"""Why one text got its answer: a plain sentence, the text with its reasons marked, and their sum."""

from collections.abc import Iterable, Sequence
from typing import Any

from termsift.explore.quotes import explained
from termsift.model.answers import (
    Explanation,
    Phrase,
    Reason,
    TagCall,
    TurnedAway,
    leading_reasons,
    only_leading,
)
from termsift.model.explain.columns import in_brief
from termsift.model.explain.pieces import MAIN_REASONS
from termsift.render.blocks import GAP, Bar, Blocks, Paragraph, TableBlock, Viewport, note
from termsift.render.words import Message, Series, Styled, Words, marked, on_scale, percent, say, styled

_TEXT_BYTES = 1500
_PIECE_CHARACTERS = 60
# A sentence names this many reasons at most, each with this share of the weightiest one's contribution.
_NAMED = 3
_WORTH_NAMING = 1 / 3
_NAMED_UNKNOWN = 5


def describe(explanation: Explanation, viewport: Viewport) -> Blocks:
    most = viewport.limit(MAIN_REASONS)
    if not explanation.answered:
        yield Paragraph("heading", _say("unanswered"))
    if explanation.scale:
        yield from _score(explanation, explanation.scale, most)
    elif explanation.calls is None:
        yield from _answer(explanation, most)
    else:
        yield from _tags(explanation, explanation.calls, most)


def _score(why: Explanation, scale: tuple[float, float], most: int) -> Blocks:
    """The score of ordered labels, and what raises and lowers it."""
    figures = {"score": on_scale(float(why.label), scale), "low": f"{scale[0]:g}", "high": f"{scale[1]:g}"}
    yield Paragraph("heading", _say("scored" if why.matched else "mean_score", **figures))
    if not why.matched:
        return
    yield _quote(why.text, only_leading(why.reasons, most))
    for key, side in (("raised", 1), ("lowered", -1)):
        pieces = [text for text, amount in leading_reasons(why.reasons).items() if side * amount > 0]
        if pieces:
            yield Paragraph("sentence", _clause(key, pieces[:_NAMED]))
    yield from _sum(why, _say("for_higher"), most)


def _answer(why: Explanation, most: int) -> Blocks:
    rivals = {"label": why.favoured, "against": why.against, "why": _because(why.reasons, why.bias)}
    marks, aside = only_leading(why.reasons, most), []
    if why.override:
        opening = _say("overridden", label=why.label, phrase=why.override.phrase)
        marks, aside = _marks_of(why.override), [_say("favoured", **rivals)]
    elif away := why.turned_away:
        cause = _say(away.cause.replace(" ", "_"), pieces=_unknown(away), **rivals)
        opening = _say("turned_away", label=why.label, confidence=_chance(why.confidence), cause=cause)
        marks, aside = [Reason(word.text, word.span, 1) for word in away.unknown], [_say("nearest", **rivals)]
        if away.unknown and away.cause != "unknown words":
            aside.insert(0, _say("also_unknown", pieces=_unknown(away)))
    else:
        opening = _say("answer" if why.matched else "prior", confidence=_chance(why.confidence), **rivals)
    yield Paragraph("heading", opening)
    if marks or why.matched:
        yield _quote(why.text, marks)
    if why.matched:
        yield from (Paragraph("sentence", words) for words in aside)
        yield from _sum(why, say("explanation.for_against", **rivals), most)


def _tags(why: Explanation, calls: list[TagCall], most: int) -> Blocks:
    names = _listed([_say("tag", text=tag) for tag in why.tags or ()])
    yield Paragraph("heading", _say("tags", tags=names) if why.tags else _say("no_tag"))
    marks = [mark for call in calls for mark in _marks_for(call, most, is_alone=len(calls) == 1)]
    if marks or why.matched:
        yield _quote(why.text, marks)
    if not why.matched:
        yield Paragraph("sentence", _say("unmatched"))
    yield GAP
    for call in calls:
        if why.matched or call.given:
            yield Paragraph("sentence", _call(call))
        if len(calls) > 1 and call.reasons and not call.override:
            amounts = in_brief(
                (_short(text), one) for text, one in leading_reasons(call.reasons, most).items()
            )
            yield Paragraph("quote", styled("quiet", amounts))
    if why.matched and [call.tag for call in calls] == [why.label]:
        yield from _sum(why, say("explanation.for", label=why.label), most)
    elif why.matched:
        yield from (GAP, note("explanation.one_tag"))


def _call(call: TagCall) -> Message:
    if call.override:
        return _say("added", label=call.tag, phrase=call.override.phrase)
    figures = {"probability": _chance(call.probability or 0), "threshold": _chance(call.threshold or 0)}
    why = (
        _because(call.reasons, call.bias or 0) if call.given else _clause("despite", _named(call.reasons, 1))
    )
    return _say("given" if call.given else "missed", label=call.tag, why=why, **figures)


def _sum(why: Explanation, head: Words, most: int) -> Blocks:
    """The table of the reasons that matter, the rest as one, and the bias, which add up to the score."""
    leading = leading_reasons(why.reasons, most)
    parts: list[tuple[Words, float]] = [(_short(text), amount) for text, amount in leading.items()]
    if rest := [reason.contribution for reason in why.reasons if reason.text not in leading]:
        parts.append((_say("rest"), sum(rest)))
    parts.append((_say("bias"), why.bias))
    largest = max(abs(amount) for _, amount in parts) or 1
    rows: list[list[Words]] = [
        [name, f"{amount:+.2f}", Bar(abs(amount) / largest, "orange" if amount < 0 else "")]
        for name, amount in parts
    ]
    rows.append([say("explanation.score"), f"{why.score:+.2f}", ""])
    yield from (GAP, TableBlock([say("explanation.reason"), head, ""], rows, "lrl"))


def _because(reasons: list[Reason], bias: float) -> Words:
    """The end of a sentence: what speaks most for an answer, and any weighty piece against it."""
    support, against = _named(reasons, 1), _clause("despite", _named(reasons, -1)[:1])
    if bias >= sum(max(reason.contribution, 0) for reason in reasons):
        return Styled([_say("leaning"), against])
    return Styled([_clause("because", support) or _say("slight"), against])


def _named(reasons: list[Reason], side: int) -> list[str]:
    """The weightiest pieces for an answer, or with `side` -1 against it."""
    leading = leading_reasons(reasons)
    least = _WORTH_NAMING * max([0, *leading.values()])
    return [text for text, amount in leading.items() if side * amount > least][:_NAMED]


def _clause(key: str, pieces: Sequence[str]) -> Words:
    return _say(key, pieces=_quoted(pieces)) if pieces else ""


def _unknown(away: TurnedAway) -> Words:
    words = list(dict.fromkeys(word.text for word in away.unknown))
    if len(words) <= _NAMED_UNKNOWN:
        return _quoted(words)
    return Series([_say("quoted", text=_short(word)) for word in words], _NAMED_UNKNOWN)


def _quoted(pieces: Iterable[str]) -> Words:
    return _listed([_say("quoted", text=_short(text)) for text in pieces])


def _listed(names: Sequence[Words]) -> Words:
    return _say("and", first=Series(names[:-1]), last=names[-1]) if len(names) > 1 else Styled(names)


def _marks_for(call: TagCall, most: int, is_alone: bool) -> list[Reason]:
    """What to mark for a tag. Among several, what counts against one is mostly what favours another."""
    if call.override:
        return _marks_of(call.override)
    leading = only_leading(call.reasons, most)
    return [one for one in leading if is_alone or (call.given and one.contribution > 0)]


def _marks_of(override: Phrase) -> list[Reason]:
    return [Reason(override.phrase, span, 1) for span in override.spans]


def _quote(text: str, marks: list[Reason]) -> Paragraph:
    return Paragraph("quote", marked(explained(text, marks, _TEXT_BYTES).pieces))


def _short(piece: str) -> str:
    line = " ".join(piece.split())
    return line[:_PIECE_CHARACTERS] + "…" * (len(line) > _PIECE_CHARACTERS)


def _chance(probability: float | None) -> str:
    """The probability in percent. A model is never certain, so neither end is rounded to."""
    assert probability is not None
    return ">99.9%" if probability > 0.999 else "<0.1%" if probability < 0.001 else percent(probability)


def _say(key: str, /, **values: Any) -> Message:
    return say(f"explanation.why.{key}", **values)
