"""Take over the settings that a saved model was trained with."""

from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.model.model import Model
from termsift.model.schema import decode

_CARRIED: dict[str, Any] = {
    "n_terms": int | str,
    "selector": str,
    "learner": str,
    "random_state": int,
    "stop_words": list[str],
    "ban": list[str],
    "keep": list[str],
    "whole_words": bool,
    "recall": dict[str, float],
    "precision": dict[str, float],
}


def settings_like(model: Model, given: dict[str, Any]) -> dict[str, Any]:
    """The model's settings, overruled by those `given`. Lists of words add to the model's."""
    recorded = model.training.settings
    try:
        carried = {
            name: decode(kind, recorded[name], name) for name, kind in _CARRIED.items() if name in recorded
        }
    except TermsiftError as error:
        raise TermsiftError(f"The settings in that model are damaged: {error}.") from None
    carried |= {"split": model.rules.split, "dictionary": list(model.rules.dictionary)}

    if carried.get("selector", "").startswith("<") and "selector" not in given:
        raise TermsiftError(
            f"That model's selector was a Python object, {carried['selector']}. Name one with --selector."
        )
    if recorded.get("lexicon_terms") and "lexicon" not in given:
        progress.note("That model used a lexicon, which is not carried over. Pass it again with --lexicon.")
    if given.keys() & {"recall", "precision"}:
        carried |= {"recall": None, "precision": None}
    for goal in ("recall", "precision"):
        for label, level in (carried.get(goal) or {}).items():
            progress.note(
                f"That model sets the {goal} of {label!r} to {level}. Only a run without --like drops that."
            )
    if given.get("split", "words") != "words":
        carried["dictionary"] = []
    # A new ban lifts an old keep of the same term, and the other way round.
    for name, opposite in (("ban", "keep"), ("keep", "ban")):
        overruled = model.rules.as_terms(given.get(opposite, []))
        carried[name] = [term for term in carried.get(name, []) if term not in overruled]
    lists = ("dictionary", "stop_words", "ban", "keep")
    return carried | given | {name: [*carried.get(name, []), *given.get(name, [])] for name in lists}
