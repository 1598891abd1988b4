"""A comparison of selection methods: for the terminal, as JSON and as a table."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from termsift.core.progress import counted
from termsift.jobs.compare import Cell, Comparison
from termsift.model.records import CurvePoint
from termsift.report.terminal import percent, plain, table

_MARKS = {"best": ("*", "bold"), "within noise": ("~", "cyan"), "worse": (" ", "")}


def show_comparison(comparison: Comparison) -> Iterator[RenderableType]:
    def cell(method: str, point: CurvePoint) -> Text:
        mark, style = _MARKS[_standing(comparison, method, point)]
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
    yield plain(f"For the best, add to `termsift train`: --selector {best.method} --terms {best.terms}")


def comparison_document(comparison: Comparison) -> dict[str, Any]:
    return {
        "texts": comparison.texts,
        "best": comparison.best,
        "smallest": comparison.smallest,
        "results": _results(comparison),
    }


def comparison_table(comparison: Comparison) -> dict[str, list[Any]]:
    results = _results(comparison)
    return {name: [result[name] for result in results] for name in results[0] if name != "folds"}


def _results(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"method": method, **vars(point), "standing": _standing(comparison, method, point), "folds": folds}
        for method, curve in comparison.curves.items()
        for point, folds in zip(curve, comparison.fold_scores[method], strict=True)
    ]


def _standing(comparison: Comparison, method: str, point: CurvePoint) -> str:
    cell = Cell(method, point.terms, point.macro_f1)
    return (
        "best" if cell == comparison.best else "within noise" if cell in comparison.within_noise else "worse"
    )


def _described(cell: Cell) -> str:
    return f"{cell.method} with {counted(cell.terms, 'term')}, at {percent(cell.macro_f1)}"
