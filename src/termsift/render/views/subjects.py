"""What each class is about."""

from termsift.explore.subjects import Subjects
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, sentence
from termsift.render.views.fitting import breakdowns
from termsift.render.words import amount, count, dotted, marked, say_each


def describe(found: Subjects, viewport: Viewport) -> Blocks:
    head = say_each("column.subject", "column.said", "column.texts", "column.example")
    for entry in found.classes:
        yield heading(
            "subjects.title_cut" if entry.n_subjects > len(entry.subjects) else "subjects.title",
            label=entry.label,
            n=len(entry.subjects),
            subjects=count(entry.n_subjects, "subject"),
            texts=count(entry.texts, "text"),
        )
        rows = [
            [one.word, dotted(one.said), amount(one.texts), marked(one.quotes[0].pieces)]
            for one in entry.subjects
        ]
        yield TableBlock(head, rows, "llrl") if rows else sentence("subjects.none")
        yield from breakdowns(entry.by, [(one.word, one.by) for one in entry.subjects], viewport.width)
        yield GAP
