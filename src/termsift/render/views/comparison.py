"""Selection methods against term counts."""

from termsift.diagnostics.comparison import Comparison, Entry
from termsift.model.training_record import CurvePoint
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, sentence
from termsift.render.words import Message, Styled, amount, count, say, styled

_MARKS = {"best": "*", "within noise": "~", "worse": " "}


def describe(comparison: Comparison, viewport: Viewport) -> Blocks:
    yield from score_table(comparison)
    yield sentence("comparison.train", method=comparison.best.method, terms=comparison.best.terms)


def score_table(comparison: Comparison) -> Blocks:
    """Every method at every size, with the key to its marks."""

    def cell(method: str, point: CurvePoint) -> Styled:
        standing = comparison.standing(method, point)
        score = styled("" if standing == "worse" else "best", f"{_MARKS[standing]}{100 * point.macro_f1:.1f}")
        return styled("", score, " ", styled("quiet", f"±{100 * point.spread:4.1f}"))

    best, smallest, curves = comparison.best, comparison.smallest, comparison.curves
    n_folds = len(comparison.fold_scores[best.method][0])
    yield heading("comparison.title", texts=count(comparison.texts, "text"), folds=n_folds)
    head = [say("comparison.corner"), *(amount(point.terms) for point in curves[best.method])]
    rows = [[method, *(cell(method, point) for point in curve)] for method, curve in curves.items()]
    yield from (TableBlock(head, rows, "lr", name="methods"), GAP)
    yield sentence("comparison.best", entry=_described(best))
    if comparison.within_noise:
        yield sentence(
            "comparison.near" if smallest == best else "comparison.smallest", entry=_described(smallest)
        )
        yield sentence("comparison.paired")


def _described(entry: Entry) -> Message:
    return say(
        "comparison.entry", method=entry.method, terms=count(entry.terms, "term"), score=entry.macro_f1
    )
