"""The texts on which a language model and our own model disagree. One of the two is wrong on each."""

from itertools import compress
from typing import Any

import numpy as np

from termsift.labelling.quick_fit import QuickFit

_FOLDS = 3


def model_disagreements(fit: QuickFit) -> dict[int, Any]:
    """By id, our answer for each model-labelled text where it is another, the surest first.

    It is that of a fit which has not seen the text, since one that has would repeat its label.
    """
    snapshot, ids = fit.snapshot, fit.vectors.ids
    gaps, answers = dict[int, float](), dict[int, Any]()
    is_checked = snapshot.is_model_labelled & ~snapshot.is_skipped
    for fold in range(_FOLDS if is_checked.any() else 0):
        is_hidden = is_checked & (np.arange(len(is_checked)) % _FOLDS == fold)
        held_out_fit = QuickFit.of(fit.vectors, snapshot, snapshot.is_labelled & ~is_hidden)
        for row in np.flatnonzero(is_hidden[ids]).tolist() if held_out_fit.classes else ():
            if (gap := _gap(held_out_fit, row)) > 0:
                classes = list(compress(held_out_fit.classes, held_out_fit.answers[row]))
                gaps[int(ids[row])] = gap
                answers[int(ids[row])] = classes if snapshot.has_tags else classes[0]
    return {text_id: answers[text_id] for text_id in sorted(gaps, key=gaps.__getitem__, reverse=True)}


def _gap(fit: QuickFit, row: int) -> float:
    """How far a row's scores are from giving its label, or 0 if they give it."""
    annotation, scores = fit.snapshot.annotation(fit.vectors.ids[row]), fit.scores[row]
    is_given = np.array([label in annotation.classes for label in fit.classes])
    if not fit.snapshot.has_tags:
        return float(scores.max() - scores[is_given].max(initial=scores.min()))
    is_judged = [tag not in annotation.unknown_tags for tag in fit.classes]
    return float(np.where(is_given, -scores, scores).max(where=is_judged, initial=0))
