"""Views of how good a model, a method or some labels are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from termsift.core.arrays import Label
from termsift.core.wording import counted
from termsift.evaluate.intervals import Interval
from termsift.evaluate.performance import MIN_SCORED, ClassScore, Estimate, Performance, Scope, mistakes
from termsift.explore.quotes import excerpt
from termsift.model.training_record import CurvePoint, OverrideEffect
from termsift.render.blocks import Layout, amount, bracket, percent, plain, table

if TYPE_CHECKING:
    from termsift.evaluate.audit import Audit, Suspect
    from termsift.evaluate.comparison import Comparison, Entry
    from termsift.evaluate.evaluation import Evaluation
    from termsift.evaluate.training_summary import TrainingSummary


_NAMES = {"macro_f1": "macro-F1", "micro_f1": "micro-F1", "accuracy": "accuracy"}
# A narrower terminal has no room for the leading terms beside the scores.
_WIDE = 120
_LISTED_OVERRIDES = 20
_TEXT_BYTES = 90
_SUSPECTS = 20
_MARKS = {"best": ("*", "bold"), "within noise": ("~", "cyan"), "worse": (" ", "")}
_MATRIX_CLASSES = 12
_LISTED_CONFUSIONS = 15


def show_training(summary: TrainingSummary, layout: Layout) -> Iterator[RenderableType]:
    model, scores = summary.model, summary.scores
    training = model.training
    yield plain(
        f"{counted(len(model.terms_), 'term')} with {counted(model.n_weights_, 'weight')} for "
        f"{counted(len(model.classes_), 'tag' if model.gives_tags else 'class')}, "
        f"from {counted(training.texts, 'text')}",
        "bold",
    )
    if training.texts_fitted < training.texts:
        yield plain(
            f"All were tallied, and the weights were fitted on a sample of {training.texts_fitted:,} rows."
        )
    if scores is None:
        yield plain("There are too few different texts to score the model.")
        return

    yield ""
    yield from _headline(scores, "cross-validated" if training.folds > 1 else "on held-out texts")
    if scores.texts < training.texts:
        part = "" if training.folds > 1 else "only a part is held out, and "
        yield plain(f"The scores are of {counted(scores.texts, 'text')}: {part}copies of a text count once.")
    yield ""
    listed = {label: " · ".join(terms) for label, terms in summary.leading_terms.items()}
    if layout.width >= _WIDE:
        yield from _class_table(scores, listed)
    else:
        yield from _class_table(scores)
        yield ""
        yield table([_kind(scores), "leading terms"], listed.items(), "l")
    for goal, other in (("recall", "precision"), ("precision", "recall")):
        for label, level in training.settings.get(goal, {}).items():
            entry = next(entry for entry in scores.classes if str(entry.label).casefold() == label.casefold())
            yield ""
            yield plain(
                f"The boundary of {label!r} is set for a {goal} of {percent(level)}. Held-out {goal} is "
                f"{_class_figure(entry, goal)}, at a {other} of {_class_figure(entry, other)}."
            )
    yield from _scope(scores.scope, layout)
    yield from _override_effects(training.override_effects)


def show_evaluation(evaluation: Evaluation, layout: Layout) -> Iterator[RenderableType]:
    scores = evaluation.scores
    yield from _headline(scores, counted(evaluation.texts, "text"))
    yield from _caveats(evaluation)
    yield ""
    yield from _class_table(scores)
    if not scores.of_tags:
        yield ""
        yield from _confusion(scores)
    yield from _scope(scores.scope, layout)
    yield ""
    yield table(
        ["min. confidence", "coverage", "all tags right" if scores.of_tags else "accuracy"],
        (
            [f"{row.min_confidence:.2f}", percent(row.coverage), _cell(row.accuracy, row.accuracy_interval)]
            for row in evaluation.coverage
        ),
        "r",
    )
    if evaluation.unmatched or evaluation.overridden:
        yield ""
    if evaluation.unmatched:
        yield plain(f"No term matched in {counted(evaluation.unmatched, 'text')}.")
    if evaluation.overridden:
        yield plain(f"An override decided {counted(evaluation.overridden, 'text')}.")


def show_audit(audit: Audit, layout: Layout) -> Iterator[RenderableType]:
    yield plain(
        f"Out-of-fold predictions disagree with {audit.disputed:,} of {counted(audit.texts, 'label')} "
        f"({percent(audit.disputed / audit.texts)}).",
        "bold",
    )
    if not (shown := audit.suspects[: layout.top or _SUSPECTS]):
        return
    yield plain(
        "The least probable labels come first. Some are the model's own mistakes, more so further down."
    )
    yield ""
    yield table(
        ["where", "label", "suggested", "confidence", "text"],
        (
            [
                suspect.where,
                *_labels_of(suspect),
                percent(suspect.confidence),
                excerpt(suspect.text, [], _TEXT_BYTES),
            ]
            for suspect in shown
        ),
        "lllrl",
    )


def show_comparison(comparison: Comparison, layout: Layout) -> Iterator[RenderableType]:
    def cell(method: str, point: CurvePoint) -> Text:
        mark, style = _MARKS[comparison.standing(method, point)]
        return plain(f"{mark}{100 * point.macro_f1:.1f} ±{100 * point.spread:4.1f}", style)

    best, smallest = comparison.best, comparison.smallest
    n_folds = len(comparison.fold_scores[best.method][0])
    yield plain(
        f"Macro-F1 on {counted(comparison.texts, 'text')}, ± its standard deviation over {n_folds} folds",
        "bold",
    )
    yield table(
        ["method \\ terms", *(f"{point.terms:,}" for point in comparison.curves[best.method])],
        ([method, *(cell(method, point) for point in curve)] for method, curve in comparison.curves.items()),
        "lr",
    )
    yield ""
    yield plain(f"* The best: {_described(best)}.")
    if smallest != best:
        yield plain(f"~ Within noise of the best. The smallest is {_described(smallest)}.")
    elif comparison.within_noise:
        yield plain("~ Within noise of the best.")
    if comparison.within_noise:
        yield plain("  That is a paired test, fold by fold: a small gap that every fold shows is not noise.")
    yield layout.hint(f'For the best, train with `selector="{best.method}"` `n_terms={best.terms}`')


def _labels_of(suspect: Suspect) -> tuple[object, object]:
    """Of suggested tags, only the change is shown."""
    label, suggested = suspect.label, suspect.suggested
    if not (isinstance(label, list) and isinstance(suggested, list)):
        return label, suggested
    (tag,) = set(label) ^ set(suggested)
    return " | ".join(map(str, label)), f"{'remove' if tag in label else 'add'} {tag}"


def _described(cell: Entry) -> str:
    return f"{cell.method} with {counted(cell.terms, 'term')}, at {percent(cell.macro_f1)}"


def _kind(scores: Performance) -> str:
    return "tag" if scores.of_tags else "class"


def _figure(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} {bracket(estimate.interval, 1)}"


def _class_figure(entry: ClassScore, name: str) -> str:
    return f"{percent(getattr(entry, name))} {bracket(getattr(entry, f'{name}_interval'))}"


def _cell(share: float, interval: Interval) -> Text:
    """The interval is padded, so that the scores of a column line up."""
    return Text.assemble(percent(share), " ", (f"{bracket(interval):>8}", "dim"))


def _headline(scores: Performance, source: str) -> Iterator[RenderableType]:
    figures = [
        Text.assemble((percent(figure.value), "bold"), " ", (bracket(figure.interval, 1), "dim"))
        for figure in scores.figures.values()
    ]
    rows: list[Sequence[object]] = [["this model", *figures]]
    if baseline := scores.baseline:
        rows.append(
            [f"baseline: always {baseline.label}", percent(baseline.macro_f1), percent(baseline.accuracy)]
        )
    yield table([source, *map(_NAMES.get, scores.figures)], rows, "l")
    yield plain("In brackets are 95% intervals.", "dim")
    if scores.without_small:
        yield plain(
            f"Macro-F1 is {_figure(scores.without_small)} without the "
            f"{counted(len(scores.small_classes), _kind(scores))} too small to score."
        )


def _caveats(evaluation: Evaluation) -> Iterator[RenderableType]:
    fairness, held_out = evaluation.fairness, evaluation.held_out
    if fairness.source == "seen":
        verdict = "Not a fair test" if fairness.is_spoilt else "A little too high"
        yield plain(f"{verdict}: the model was trained on {fairness.in_words} of these texts.", "bold")
        if held_out:
            figure = _figure(held_out.figures["macro_f1"])
            yield plain(f"On the texts that training held out, macro-F1 was {figure}.")
    elif fairness.source == "too_few":
        yield plain("These texts are too few to tell whether the model was trained on them.")
    elif fairness.source == "unknown":
        yield plain("This model cannot tell whether it was trained on these texts.")
    if evaluation.edited:
        yield plain("The model was edited after training. These are the scores of the edited model.")
    if evaluation.scores.texts != evaluation.texts:
        yield plain("The counts below are sums of the rows' weights.")


def _class_table(scores: Performance, listed: Mapping[Label, str] | None = None) -> Iterator[RenderableType]:
    def row(entry: ClassScore) -> list[object]:
        figures = [
            _cell(getattr(entry, name), getattr(entry, f"{name}_interval")) if entry.texts else "-"
            for name in ("precision", "recall", "f1")
        ]
        texts = ("† " if entry.too_small else "") + amount(entry.texts)
        return [entry.label, texts, *figures, *([listed.get(entry.label, "")] if listed else [])]

    head = [_kind(scores), "texts", "precision", "recall", "F1", *(["leading terms"] if listed else [])]
    yield table(head, map(row, scores.classes), "lrrrrl")
    if scores.small_classes:
        yield plain(f"† Too small to score, with under {MIN_SCORED} texts.")


def _scope(scope: Scope | None, layout: Layout) -> Iterator[RenderableType]:
    if scope is None:
        return
    yield ""
    yield plain(f"None of these ({scope.label!r})", "bold")
    if scope.turned_away:
        yield plain(f"{_figure(scope.turned_away)} of in-scope texts are turned away.")
    if scope.let_through:
        yield plain(f"{_figure(scope.let_through)} of out-of-scope texts are let through.")
    else:
        yield plain(f"To see how many out-of-scope texts are let through, label some {scope.label!r}.")
    rows = [
        [percent(row.given_up), percent(1 - row.caught)] for row in scope.tradeoffs if row.caught is not None
    ]
    if rows:
        yield ""
        yield table(["in-scope turned away", "out-of-scope let through"], rows, "r")
        yield layout.hint("To trade one for the other, train with `other_rate=`.")


def _override_effects(effects: Sequence[OverrideEffect]) -> Iterator[RenderableType]:
    if not effects:
        return
    # Of a long list, those that do harm matter most.
    shown = sorted(effects, key=lambda effect: (-effect.breaks, -effect.fixes))[:_LISTED_OVERRIDES]
    yield ""
    yield table(
        ["override", "held-out texts fixed", "broken"],
        ([effect.phrase, f"{effect.fixes:,.0f}", f"{effect.breaks:,.0f}"] for effect in shown),
        "lr",
    )
    if len(effects) > len(shown):
        yield plain(f"... and {len(effects) - len(shown):,} more, which the model file and the report list.")


def _confusion(scores: Performance) -> Iterator[RenderableType]:
    labels = [entry.label for entry in scores.classes]
    if len(labels) > _MATRIX_CLASSES:
        found = mistakes(scores)
        rows = (
            [labels[true], labels[guess], amount(texts)] for true, guess, texts in found[:_LISTED_CONFUSIONS]
        )
        yield table(["most confused: label", "predicted as", "texts"], rows, "llr")
        if len(found) > _LISTED_CONFUSIONS:
            yield plain(f"... and {counted(len(found) - _LISTED_CONFUSIONS, 'more pair')}.")
        return
    cells = {(true, guess): texts for true, guess, texts in scores.confusion}
    # Many long names do not fit across a terminal, so the columns are numbered after the rows.
    is_wide = sum(len(str(label)) + 2 for label in labels) > 50
    across = [f"({k + 1})" if is_wide else label for k, label in enumerate(labels)]
    yield table(
        ["confusion: label \\ predicted", *across],
        (
            [
                f"({true + 1}) {label}" if is_wide else label,
                *(amount(cells.get((true, guess), 0)) for guess in range(len(labels))),
            ]
            for true, label in enumerate(labels)
        ),
        "lr",
    )
