"""What changed between two models. It ends with the scores, as a log is read from its end."""

from collections.abc import Sequence
from typing import Any

from termsift.evaluation.diff.model_changes import ClassFigures, Leaning, SettingChange
from termsift.evaluation.diff.model_diff import AnswerChanges, ChangedAnswer, Diff
from termsift.evaluation.diff.ordered_diff import FigureChange, OrderedDiff
from termsift.evaluation.diff.paired_scores import PairedScores, ScoreChange
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.promises import abstention
from termsift.render.words import Series, Words, amount, count, percent, say, say_each

TOP = 10
_NAMED = 5
_TEXT_CHARACTERS = 100
_SIDES = say_each("diff.old", "diff.new")


def describe(diff: Diff, viewport: Viewport) -> Blocks:
    top = viewport.limit(TOP)
    if not (diff.settings or diff.classes or diff.terms):
        yield heading("diff.same")
    yield from changed_settings(diff.settings)
    if diff.classes:
        yield heading("diff.classes", n=len(diff.classes))
        rows = [[one.label, _class(one.old), _class(one.new)] for one in diff.classes[:top]]
        yield from _listed([say("column.class"), *_SIDES], rows, "l", len(diff.classes))
    yield from changed_terms(diff, top)
    if diff.answers:
        yield from (*_answers(diff.answers, diff.scores, top), GAP)
    if diff.abstention:
        yield from (*abstention([(say(f"diff.{side}"), one) for side, one in diff.abstention.items()]), GAP)
    if diff.scores:
        yield from _scores(diff.scores, diff.gives_tags, top)
    elif diff.answers:
        yield sentence("diff.unlabelled")


def changed_settings(settings: Sequence[SettingChange]) -> Blocks:
    if settings:
        yield heading("diff.settings", n=len(settings))
        yield from (TableBlock([say("diff.setting"), *_SIDES], list(map(_setting, settings))), GAP)


def changed_terms(diff: Diff | OrderedDiff, top: int) -> Blocks:
    if not diff.terms:
        return
    kinds = [say("diff.so_many", n=n, kind=say(f"diff.{kind}")) for kind, n in diff.term_kinds.items() if n]
    yield heading("diff.terms", kinds=Series(kinds))
    head = [*say_each("column.term", "diff.change"), *_SIDES, *say_each("diff.size", "column.texts")]
    rows = [
        [
            one.term,
            say(f"diff.{one.kind}"),
            leaning(one.old),
            leaning(one.new),
            f"{one.size:.2f}",
            amount(one.texts),
        ]
        for one in diff.terms[:top]
    ]
    yield from _listed(head, rows, "llllr", len(diff.terms))


def shortened(text: str) -> str:
    return text[:_TEXT_CHARACTERS] + "…" * (len(text) > _TEXT_CHARACTERS)


def _answers(answers: AnswerChanges, scores: PairedScores | None, top: int) -> Blocks:
    effects = (
        say("diff.effects", fixed=scores.fixed, broken=scores.broken) if scores and answers.changed else ""
    )
    texts, share = count(answers.texts, "text"), answers.changed / answers.texts
    yield heading("diff.answers", n=answers.changed, texts=texts, share=share, effects=effects)
    if not answers.changed:
        return
    moves = [[_answer(move.old), _answer(move.new), amount(move.texts)] for move in answers.moves[:top]]
    yield from _listed([*_SIDES, say("column.texts")], moves, "llr", len(answers.moves))
    has_sources = len({row.source for row in answers.rows}) > 1
    for row in answers.rows[:top]:
        place = say("diff.row_of" if has_sources else "diff.row", row=row.row, source=row.source)
        effect = say(f"diff.effect_{row.effect.replace(' ', '_')}") if row.effect else ""
        yield heading("diff.moved", place=place, old=_answer(row.old), new=_answer(row.new), effect=effect)
        yield Paragraph("quote", shortened(row.text))
        yield Paragraph("quote", _cause(row))
    yield from more(answers.changed - len(answers.rows[:top]))


def _cause(row: ChangedAnswer) -> Words:
    key = f"diff.by_{row.decided_by.replace(' ', '_')}"
    return say(
        key, terms=row.reasons, model=row.decided_in and say(f"diff.{row.decided_in}"), phrase=row.phrase
    )


def _scores(scores: PairedScores, are_tags: bool, top: int) -> Blocks:
    of_classes = "column.agreement" if scores.language_models else "column.accuracy"
    leading = say("column.micro_f1" if are_tags else of_classes)
    overall = [(leading, scores.micro_f1), (say("column.macro_f1"), scores.macro_f1)]
    head = [*_SIDES, *say_each("diff.change", "diff.beyond_noise")]
    rows = [[name, *_change(one)] for name, one in overall]
    yield from (TableBlock([count(scores.texts, "text"), *head], rows, "lrrrl"), GAP)
    rows = [[one.label, amount(one.texts), *_change(one.f1)] for one in scores.classes[:top]]
    yield from _listed(
        [*say_each("diff.f1_column", "column.texts"), *head], rows, "lrrrrl", len(scores.classes)
    )

    yield from _conclusion(
        scores, [*overall, *((say("diff.f1_of", label=one.label), one.f1) for one in scores.classes)]
    )


def verdict(named: Sequence[tuple[Words, ScoreChange | FigureChange]], tolerance: float) -> Blocks:
    """In which of the named scores the new model is worse, and in which better."""
    losses = [name for name, one in named if one.is_worse]
    slight = [name for name, one in named if one.is_loss and not one.is_worse]
    gains = [name for name, one in named if one.significant and not one.is_loss]
    if losses:
        yield heading("diff.worse", scores=Series(losses, _NAMED))
    if slight:
        yield sentence("diff.tolerated", scores=Series(slight, _NAMED), tolerance=tolerance)
    if gains:
        yield heading("diff.also_better" if losses else "diff.better", scores=Series(gains, _NAMED))
    if not (losses or slight or gains):
        yield heading("diff.only_noise")


def _conclusion(scores: PairedScores, named: Sequence[tuple[Words, ScoreChange]]) -> Blocks:
    yield from more(scores.copies, "diff.copies")
    if scores.language_models:
        yield sentence("diff.agreement", names=Series(scores.language_models, _NAMED))
    yield from verdict(named, scores.tolerance)
    if not scores.is_worse and scores.classes:
        least_known = max(scores.classes, key=lambda one: one.f1.possible_loss)
        overall, own = 100 * scores.macro_f1.possible_loss, 100 * least_known.f1.possible_loss
        yield sentence("diff.hidden", overall=overall, own=own, label=least_known.label)
    if scores.untested:
        yield sentence("diff.untested", labels=Series(scores.untested, _NAMED))


def _listed(head: Sequence[Words], rows: Sequence[Sequence[Words]], align: str, total: int) -> Blocks:
    yield from (TableBlock(head, rows, align), *more(total - len(rows)), GAP)


def _setting(change: SettingChange) -> list[Words]:
    if not (change.added or change.removed):
        return [change.name, _answer(change.old), _answer(change.new)]
    sides = ("diff.items_removed", change.removed), ("diff.items_added", change.added)
    return [change.name, *(say(key, items=Series(items, _NAMED)) if items else "" for key, items in sides)]


def _class(figures: ClassFigures | None) -> Words:
    if figures is None:
        return "-"
    return say("diff.class_figures" if figures.threshold is None else "diff.tag_figures", **vars(figures))


def leaning(term: Leaning | None) -> str:
    return f"{term.label} {term.weight:.2f}" if term else "-"


def _answer(value: Any) -> Words:
    if isinstance(value, list):
        return Series(value, TOP) if value else say("diff.none")
    return "-" if value is None else value


def _change(change: ScoreChange) -> list[Words]:
    return [
        percent(change.old),
        percent(change.new),
        f"{100 * (change.new - change.old):+.1f}",
        beyond_noise(change),
    ]


def beyond_noise(change: ScoreChange | FigureChange) -> Words:
    if not change.significant:
        return say("diff.no")
    return say("diff.yes_worse" if change.is_loss else "diff.yes_better")
