"""The view of what changed between two models. It ends with the scores, as a log is read from its end."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from termsift.core.wording import counted, first_few
from termsift.evaluate.model_changes import ClassFigures, Leaning, SettingChange
from termsift.evaluate.model_diff import AnswerChanges, Diff
from termsift.evaluate.paired_scores import PairedScores, ScoreChange
from termsift.render.blocks import Layout, percent, plain, table

_TOP = 10
_NAMED = 5
_TEXT_CHARACTERS = 100


def show_diff(diff: Diff, layout: Layout) -> Iterator[RenderableType]:
    top = _TOP if layout.top is None else layout.top
    if not (diff.settings or diff.classes or diff.terms):
        yield plain("The models have the same classes, terms and settings.", "bold")
    if diff.settings:
        yield plain(f"Settings: {len(diff.settings):,} changed", "bold")
        yield from (table(["setting", "old", "new"], map(_setting, diff.settings), "l"), "")
    if diff.classes:
        yield plain(f"Classes: {len(diff.classes):,} changed", "bold")
        rows = [[one.label, _class(one.old), _class(one.new)] for one in diff.classes[:top]]
        yield from _listed(["class", "old", "new"], rows, "l", len(diff.classes))
    if diff.terms:
        yield plain(
            "Terms: " + ", ".join(f"{n:,} {kind}" for kind, n in diff.term_kinds.items() if n), "bold"
        )
        rows = [
            [one.term, one.kind, _leaning(one.old), _leaning(one.new), f"{one.size:.2f}", f"{one.texts:,}"]
            for one in diff.terms[:top]
        ]
        yield from _listed(["term", "change", "old", "new", "size", "texts"], rows, "llllr", len(diff.terms))
    if diff.answers:
        yield from _show_answers(diff.answers, diff.scores, top)
    if diff.scores:
        yield from _show_scores(diff.scores, diff.gives_tags, top)
    elif diff.answers:
        yield plain("The texts have no labels, so this cannot tell which model is better.")


def _show_answers(answers: AnswerChanges, scores: PairedScores | None, top: int) -> Iterator[RenderableType]:
    effects = f": {scores.fixed:,} fixed, {scores.broken:,} broken" if scores and answers.changed else ""
    share = percent(answers.changed / answers.texts)
    yield plain(
        f"Answers changed for {answers.changed:,} of {counted(answers.texts, 'text')} ({share}){effects}",
        "bold",
    )
    if not answers.changed:
        yield ""
        return
    moves = [[_answer(move.old), _answer(move.new), f"{move.texts:,}"] for move in answers.moves[:top]]
    yield from _listed(["old", "new", "texts"], moves, "llr", len(answers.moves))
    has_sources = len({row.source for row in answers.rows}) > 1
    for row in answers.rows[:top]:
        place = f"Row {row.row}" + f" of {row.source}" * has_sources
        effect = f", {row.effect}" if row.effect else ""
        yield plain(f"{place}: {_answer(row.old)} → {_answer(row.new)}{effect}", "bold")
        yield plain("  " + row.text[:_TEXT_CHARACTERS] + "…" * (len(row.text) > _TEXT_CHARACTERS))
        yield plain(f"  by {row.reasons}")
    yield from _rest(answers.changed - len(answers.rows[:top]))


def _show_scores(scores: PairedScores, are_tags: bool, top: int) -> Iterator[RenderableType]:
    overall = {"macro-F1": scores.macro_f1, "micro-F1" if are_tags else "accuracy": scores.micro_f1}
    head = ["old", "new", "change", "beyond noise"]
    yield table(
        [counted(scores.texts, "text"), *head],
        ([name, *_scores(one)] for name, one in overall.items()),
        "lrrrl",
    )
    yield ""
    rows = [[one.label, f"{one.texts:,}", *_scores(one.f1)] for one in scores.classes[:top]]
    yield from _listed(["F1 of", "texts", *head], rows, "lrrrrl", len(scores.classes))

    named = [*overall.items(), *((f"the F1 of {one.label}", one.f1) for one in scores.classes)]
    losses = [name for name, one in named if one.is_loss]
    gains = [name for name, one in named if one.significant and not one.is_loss]
    if losses:
        yield plain(f"The new model is worse in {first_few(losses, _NAMED)}.", "bold")
    if gains:
        yield plain(f"{'It' if losses else 'The new model'} is better in {first_few(gains, _NAMED)}.", "bold")
    if not (losses or gains):
        yield plain("No change in the scores is beyond noise.", "bold")


def _listed(
    head: list[str], rows: Sequence[Sequence[object]], align: str, total: int
) -> Iterator[RenderableType]:
    yield table(head, rows, align)
    yield from _rest(total - len(rows))


def _rest(hidden: int) -> Iterator[RenderableType]:
    if hidden:
        yield plain(f"... and {hidden:,} more.")
    yield ""


def _setting(change: SettingChange) -> list[str]:
    if change.added or change.removed:
        removed, added = (
            first_few(list(map(str, items)), _NAMED) for items in (change.removed, change.added)
        )
        return [change.name, removed and f"removed {removed}", added and f"added {added}"]
    return [change.name, _answer(change.old), _answer(change.new)]


def _class(figures: ClassFigures | None) -> str:
    if figures is None:
        return "-"
    threshold = "" if figures.threshold is None else f", threshold {figures.threshold:.2f}"
    return f"prior {percent(figures.prior)}, bias {figures.bias:.2f}{threshold}"


def _leaning(leaning: Leaning | None) -> str:
    return f"{leaning.label} {leaning.weight:.2f}" if leaning else "-"


def _answer(value: Any) -> str:
    if isinstance(value, list):
        return first_few(list(map(str, value)), _TOP) or "(none)"
    return "-" if value is None else str(value)


def _scores(change: ScoreChange) -> list[str]:
    finding = "no" if not change.significant else "yes, worse" if change.is_loss else "yes, better"
    return [percent(change.old), percent(change.new), f"{100 * (change.new - change.old):+.1f}", finding]
