"""The rows whose labels are most likely wrong."""

from termsift.diagnostics.audit import Audit, Suspect
from termsift.explore.quotes import explained
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, sentence
from termsift.render.words import Words, count, marked, percent, say, say_each

_TOP = 20
_TEXT_BYTES = 90


def describe(audit: Audit, viewport: Viewport) -> Blocks:
    labels = count(audit.texts, "label")
    yield heading("audit.title", n=audit.disputed, labels=labels, share=audit.disputed / audit.texts)
    rows = [
        [
            say(f"audit.place_{one.place.unit}", source=one.place.source, number=one.place.number),
            *_labels_of(one),
            percent(one.confidence),
            marked(explained(one.text, one.reasons, _TEXT_BYTES).pieces),
        ]
        for one in audit.suspects[: viewport.limit(_TOP)]
    ]
    if rows:
        head = say_each("audit.where", "column.label", "audit.suggested", "audit.confidence", "audit.text")
        yield from (sentence("audit.order"), GAP, TableBlock(head, rows, "lllrl"))


def _labels_of(suspect: Suspect) -> tuple[Words, Words]:
    """The label and the suggested one. Of suggested tags, only the change is shown."""
    label, suggested = suspect.label, suspect.suggested
    if not (isinstance(label, list) and isinstance(suggested, list)):
        return label, suggested
    (tag,) = set(label) ^ set(suggested)
    return " | ".join(map(str, label)), say("audit.remove" if tag in label else "audit.add", tag=tag)
