"""What changed between two models of ordered labels. It ends with the scores."""

from collections.abc import Callable

from termsift.evaluation.diff.ordered_diff import FigureChange, OrderedDiff, PairedOrderedScores, ScoreMoves
from termsift.model.scale import Scale
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.diff import TOP, beyond_noise, changed_settings, changed_terms, shortened, verdict
from termsift.render.words import Series, Words, count, on_scale, say, say_each


def describe(diff: OrderedDiff, viewport: Viewport) -> Blocks:
    top = viewport.limit(TOP)
    if not (diff.settings or diff.terms):
        yield heading("ordered.same")
    yield from (*changed_settings(diff.settings), *changed_terms(diff, top))
    if diff.answers:
        yield from (*_moves(diff.answers, diff.scale, top), GAP)
    if diff.scores:
        yield from _scores(diff.scores, diff.scale)
    elif diff.answers:
        yield sentence("diff.unlabelled")


def _moves(moves: ScoreMoves, scale: Scale, top: int) -> Blocks:
    texts = count(moves.texts, "text")
    yield heading("ordered.moves", mean=on_scale(moves.mean_move, scale), n=moves.changed, texts=texts)
    has_sources = len({row.source for row in moves.rows}) > 1
    for row in moves.rows[:top]:
        place = say("diff.row_of" if has_sources else "diff.row", row=row.row, source=row.source)
        label = "" if row.label is None else say("ordered.labelled", label=f"{row.label:g}")
        old, new = on_scale(row.old, scale), on_scale(row.new, scale)
        yield heading("diff.moved", place=place, old=old, new=new, effect=label)
        yield Paragraph("quote", shortened(row.text))
        if row.reasons:
            yield Paragraph("quote", say("diff.by_terms", terms=row.reasons))
    yield from more(moves.changed - len(moves.rows[:top]))


def _scores(scores: PairedOrderedScores, scale: Scale) -> Blocks:
    correlation, error = say_each("ordered.spearman", "ordered.mae")
    rows = [
        [correlation, "0", *_change(scores.spearman, lambda value, sign: f"{value:{sign}.3f}")],
        [
            error,
            on_scale(scores.baseline_mae, scale),
            *_change(scores.mae, lambda value, sign: on_scale(value, scale, sign)),
        ],
    ]
    head = say_each("ordered.baseline_column", "diff.old", "diff.new", "diff.change", "diff.beyond_noise")
    yield from (TableBlock([count(scores.texts, "text"), *head], rows, "lrrrrl"), GAP)
    if scores.language_models:
        yield sentence("diff.agreement", names=Series(scores.language_models))
    yield from verdict([(correlation, scores.spearman), (error, scores.mae)], scores.tolerance)


def _change(change: FigureChange, written: Callable[[float, str], str]) -> list[Words]:
    interval = say(
        "ordered.interval", low=written(change.interval[0], "+"), high=written(change.interval[1], "+")
    )
    gap = say("ordered.gap", gap=written(change.new - change.old, "+"), interval=interval)
    return [written(change.old, ""), written(change.new, ""), gap, beyond_noise(change)]
