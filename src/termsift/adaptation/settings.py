"""The settings of adapting, checked before any text is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from termsift.adaptation.bayes import BayesOptions
from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.model.model import Model
from termsift.model.scale import needs_classes
from termsift.training.parameters import AdaptingParameters, BayesParameters, names_of
from termsift.training.settings import Settings, settings_like

METHODS = ("self-training", "adapted-bayes")


@dataclass(frozen=True)
class AdaptingSettings:
    """How to adapt. `DomainAdapter` says what each setting means."""

    method: str
    class_mix: Any
    new_classes: list[Label]
    training: Settings
    bayes: BayesOptions

    @staticmethod
    def of(given: Mapping[str, Any]) -> "AdaptingSettings":
        """The checked settings, from any of the `AdaptingParameters`."""
        if "tags" in given:
            raise TermsiftError(
                "`tags=` does not apply to adapting, which gives each text one class. "
                "Label some of the new texts, and train on those with `X_unlabelled=`."
            )
        for name in given:
            check_choice("setting", name, names_of(AdaptingParameters))
        chosen = AdaptingParameters(**given)
        bayes = {name: getattr(chosen, name) for name in names_of(BayesParameters)}
        settings = {name: getattr(chosen, name) for name in names_of(Settings) if hasattr(chosen, name)}
        if chosen.method == "adapted-bayes":  # A published method keeps to whole terms.
            settings["beginnings"] = False
        declared = [] if chosen.new_classes is None else list(chosen.new_classes)
        return AdaptingSettings(
            chosen.method, chosen.class_mix, declared, Settings(**settings), BayesOptions(**bayes)
        )

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if not self.is_bayes and (changed := self.bayes.changed()):
            raise TermsiftError(
                f"Only the method adapted-bayes takes {', '.join(changed)}. Choose that method."
            )
        if self.is_bayes and (self.training.selector, self.training.learner) != ("auto", "svm"):
            raise TermsiftError("adapted-bayes chooses and weighs its own terms. Set no selector or learner.")
        if self.is_bayes and self.training.teacher is not None:
            raise TermsiftError("adapted-bayes learns from counts alone. Set no `teacher=`, or no `method=`.")
        if self.training.learner == "naive-bayes":
            raise TermsiftError("Self-training cannot end in naive Bayes. Choose the method adapted-bayes.")
        if isinstance(self.class_mix, Mapping) and not self.bayes.hold_mix:
            raise TermsiftError(
                "A class distribution is of no use unless it is held. Drop one of the two settings."
            )

    @property
    def is_bayes(self) -> bool:
        return self.method == "adapted-bayes"

    def record(self) -> dict[str, Any]:
        """The settings as a model file records them."""
        record = self.training.record()
        if self.is_bayes:
            record.pop("beginnings", None)  # That was the method's choice, which `like` must not pass on.
            record |= {"learner": "naive-bayes", "adapted_bayes": self.bayes.changed()}
        return record


def adapting_settings_like(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings `given`, on top of whichever of the model's apply to the method."""
    if model.is_ordered:
        raise needs_classes("Adapting")
    if model.gives_tags:
        raise TermsiftError("That model gives tags, and adapting does not apply to those. Leave out `like=`.")
    recorded = model.training.settings
    method = given.get("method", model.training.method if model.training.method in METHODS else METHODS[0])
    is_bayes = method == "adapted-bayes"
    unused = _unused_settings(recorded, is_bayes)
    if unused:
        progress.note(
            f"Not taken over from that model, since {method} has no use for it: {', '.join(unused)}."
        )
    dropped = {*unused, *(["learner"] if is_bayes else [])} - given.keys()
    carried = settings_like(model, {**given, **dict.fromkeys(dropped)})
    if is_bayes and isinstance(own := recorded.get("adapted_bayes"), Mapping):
        carried = {name: own[name] for name in names_of(BayesParameters) if name in own} | carried
    applying = {*given, *names_of(AdaptingParameters)} - dropped
    return {name: value for name, value in carried.items() if name in applying} | {"method": method}


def _unused_settings(recorded: Mapping[str, Any], is_bayes: bool) -> list[str]:
    """The names of a model's settings that the method cannot follow."""
    names_selector = recorded.get("selector", "auto") != "auto"
    is_unused = {
        "teacher": is_bayes and "teacher" in recorded,
        "max_error": "max_error" in recorded,
        "lexicon": "lexicon_terms" in recorded,
        "selector": "selector_object" in recorded or (is_bayes and names_selector),
        "learner": recorded.get("learner") == ("logistic" if is_bayes else "naive-bayes"),
    }
    return [name for name, unused in is_unused.items() if unused]
