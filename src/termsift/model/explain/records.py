"""Turn the explainer's plain dictionaries into the public records."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from termsift.model.answers import Contribution, Explanation, Phrase, Reason, Stretch, TagCall, TurnedAway
from termsift.model.explain.explainer import MAX_SPANS, layout_of, reasons_in
from termsift.model.explain.pieces import TermContribution
from termsift.text.characters import characters
from termsift.text.rules import TextRules


def as_explanation(why: dict[str, Any]) -> Explanation:
    """What `Explainer.explanation` gives, as records."""

    def with_records(fields: dict[str, Any]) -> dict[str, Any]:
        override = fields["override"] and Phrase(**fields["override"])
        return fields | {"override": override, "reasons": [Reason(**one) for one in fields["reasons"]]}

    if away := why["turned_away"]:
        away = TurnedAway(**away | {"unknown": [Stretch(**word) for word in away["unknown"]]})
    records = {
        "contributions": [Contribution(**part) for part in why["contributions"]],
        "turned_away": away,
        "calls": why["calls"] and [TagCall(**with_records(call)) for call in why["calls"]],
    }
    return Explanation(**with_records(why) | records)


def reasons_from(
    text: str, terms: Iterable[Contribution], rules: TextRules, has_bans: bool = False
) -> list[Reason]:
    """The pieces of a text, largest first, for terms of any models. `rules` cut it into units.

    >>> terms = [Contribution("wor*", 1.0, [(8, 15)]), Contribution("stopped working", 2.0, [(0, 15)])]
    >>> reasons_from("Stopped WORKING!", terms, TextRules())
    [Reason(text='Stopped WORKING', span=(0, 15), contribution=3.0)]
    """
    layout = layout_of(text, rules.units(text), rules.splitter, characters().kinds)
    starts, ends, matched_terms = np.array(layout.starts), np.array(layout.ends), []
    for term in sorted(terms, key=lambda term: -abs(term.contribution)):
        spans = np.reshape(term.spans[:MAX_SPANS], (-1, 2))
        firsts, stops = ends.searchsorted(spans[:, 0], "right"), starts.searchsorted(spans[:, 1])
        for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True):
            # What one rule for splitting takes for a word, another may skip.
            if first < stop:
                matched_terms.append(TermContribution(term.contribution / len(firsts), [first], stop - first))
    return [Reason(**one) for one in reasons_in(layout, matched_terms, has_bans)]
