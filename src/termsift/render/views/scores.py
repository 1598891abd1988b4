"""Scores against labels, as training, evaluating and the report all show them."""

from collections.abc import Collection, Mapping

from termsift.core.arrays import Label
from termsift.evaluation.performance import MIN_SCORED, ClassScore, Estimate, Performance, Scope
from termsift.render.blocks import GAP, Bar, Blocks, TableBlock, heading, note, sentence
from termsift.render.words import Styled, Words, amount, bracket, count, percent, say, say_each, styled


def figure(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} {bracket(estimate.interval, 1)}"


def cell(share: float, interval: tuple[float, float]) -> Styled:
    """A score and its interval, which is padded so that the scores of a column line up."""
    return styled("", percent(share), " ", styled("quiet", f"{bracket(interval):>8}"))


def class_cell(entry: ClassScore, name: str) -> Words:
    """One of a class's scores, or a dash if it was not measured."""
    share = getattr(entry, name)
    return cell(share, getattr(entry, f"{name}_interval")) if entry.texts and share is not None else "-"


def headline(scores: Performance, source: Words) -> Blocks:
    """The overall scores beside the baseline's. `source` says what they were measured on."""
    figures = [
        styled("", styled("strong", percent(one.value)), " ", styled("quiet", bracket(one.interval, 1)))
        for one in scores.figures.values()
    ]
    rows: list[list[Words]] = [[say("scores.this_model"), *figures]]
    if own := (scores.language_model or {}).get("own_scores"):
        rows.append([own_name(scores), *(percent(own[name]) for name in scores.figures)])
    if baseline := scores.baseline:
        name = say("scores.baseline", label=baseline.label)
        rows.append([name, *(percent(getattr(baseline, score)) for score in scores.figures)])
    if scores.basis == "estimate":
        source = say("scores.estimate")
    yield TableBlock([source, *(say(f"column.{called(scores, name)}") for name in scores.figures)], rows)
    yield note("scores.brackets")
    yield from basis(scores)
    if scores.without_small:
        small = count(len(scores.small_classes), "class")
        yield sentence("scores.without_small", score=figure(scores.without_small), small=small)


def called(scores: Performance, name: str) -> str:
    """What one of the figures may be called: against a language model's labels, nothing is accuracy."""
    return "agreement" if scores.is_agreement and name == "accuracy" else name


def own_name(scores: Performance) -> Words:
    """The language model, as it is named beside its own scores."""
    assert scores.language_model
    n_answered = scores.language_model["own_scores"]["texts"]
    is_all = n_answered == scores.language_model["random_texts"]
    return say("scores.language_model" if is_all else "scores.language_model_on", n=n_answered)


def basis(scores: Performance) -> Blocks:
    """Which texts the scores are of, unless that is all of them, and what macro-F1 lacks."""
    if facts := scores.language_model:
        yield sentence(
            "scores.agreement" if scores.is_agreement else "scores.random_rows",
            names=", ".join(facts["names"]),
            texts=count(facts["texts"], "text"),
            n=facts["random_texts"] or facts["random_needed"],
        )
    if scores.basis == "estimate":
        yield sentence("scores.estimated")
    elif scores.basis == "random" and (scores.is_agreement or not scores.language_model):
        yield sentence("scores.random", texts=count(scores.texts, "text"))
    if scores.macro_f1 is not None and scores.macro_f1_interval is None:
        yield sentence("scores.no_interval", score=percent(scores.macro_f1), n=MIN_SCORED)
    if scores.random_needed:
        yield sentence("scores.random_needed", each=MIN_SCORED, n=scores.random_needed)


def by_class(
    scores: Performance, terms: Mapping[Label, str] | None = None, weak: Collection[Label] = ()
) -> Blocks:
    """Each class's scores, and last its leading `terms` or else a bar of its F1."""

    def row(entry: ClassScore) -> list[Words]:
        is_weak = entry.label in weak
        return [
            styled("", entry.label, " ", styled("warning", say("scores.weak"))) if is_weak else entry.label,
            ("† " if entry.too_small else "") + amount(entry.texts),
            *(class_cell(entry, name) for name in ("precision", "recall", "f1")),
            terms.get(entry.label, "") if terms else Bar(entry.f1 or 0, "orange" if is_weak else ""),
        ]

    texts = "column.texts" if scores.basis == "rows" else f"scores.texts_{scores.basis}"
    head = say_each("column.class", texts, "column.precision", "column.recall", "column.f1")
    head.append(say("column.leading") if terms else "")
    yield TableBlock(head, list(map(row, scores.classes)), "lrrrrl", name="class-scores")
    if scores.small_classes:
        yield note("scores.too_few_random" if scores.basis == "random" else "scores.too_small", n=MIN_SCORED)


def out_of_scope(scope: Scope | None) -> Blocks:
    """The two errors of "none of these", and how they trade."""
    if scope is None:
        return
    yield heading("scores.scope", label=scope.label)
    if scope.turned_away:
        yield sentence("scores.turned_away", share=figure(scope.turned_away))
    if scope.let_through:
        yield sentence("scores.let_through", share=figure(scope.let_through))
    else:
        yield sentence("scores.no_examples", label=scope.label)
    rows = [
        [percent(one.given_up), percent(1 - one.caught)] for one in scope.tradeoffs if one.caught is not None
    ]
    if rows:
        yield GAP
        yield TableBlock(say_each("scores.turned_away_column", "scores.let_through_column"), rows, "r")
        yield sentence("scores.trade")
