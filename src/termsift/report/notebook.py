"""The compact form of the report that a model shows in a notebook."""

from termsift.jobs.scores import Scores
from termsift.model.model import Model
from termsift.report.html.rendering import render

_CLASSES = 12
_TERMS = 10


def notebook_html(model: Model, language: str = "en") -> str:
    """A fragment with no script, whose inline styles take the notebook's colours and touch nothing else."""
    scores, labels = Scores.held_out(model), model.classes_.tolist()
    leading = model.leading_terms(_TERMS)
    largest = sorted(range(len(labels)), key=lambda k: -model.priors_[k])[:_CLASSES]
    rows = [(labels[k], scores and scores.classes[k], leading[labels[k]]) for k in sorted(largest)]
    return render("notebook.html", language, model=model, scores=scores, rows=rows)
