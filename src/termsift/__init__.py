"""Text classification in English and Chinese, with small, fast models that you can read."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from termsift.core.errors import ModelFileError, TermsiftError, TermsiftWarning
from termsift.core.results import Result
from termsift.core.version import __version__

if TYPE_CHECKING:
    import termsift.scores as scores
    from termsift.api.adapter import DomainAdapter as DomainAdapter
    from termsift.api.adapting import adapt as adapt
    from termsift.api.adapting import suggest as suggest
    from termsift.api.adapting import write_suggestions as write_suggestions
    from termsift.api.cascade import Cascade as Cascade
    from termsift.api.checking import audit as audit
    from termsift.api.checking import compare as compare
    from termsift.api.classifier import TermClassifier as TermClassifier
    from termsift.api.diffing import diff as diff
    from termsift.api.evaluating import evaluate as evaluate
    from termsift.api.exploring import subjects as subjects
    from termsift.api.exploring import terms as terms
    from termsift.api.forward_selector import ForwardSelector as ForwardSelector
    from termsift.api.labels import Labels as Labels
    from termsift.api.monitoring import monitor as monitor
    from termsift.api.regressor import TermRegressor as TermRegressor
    from termsift.api.reporting import report as report
    from termsift.api.tables import read as read
    from termsift.api.tables import write as write
    from termsift.api.tables import write_predictions as write_predictions
    from termsift.api.tag_classifier import TagClassifier as TagClassifier
    from termsift.api.training import train as train
    from termsift.api.vectorizer import TermVectorizer as TermVectorizer
    from termsift.model.model import Model as Model
    from termsift.model.model import load as load
    from termsift.select.reduct import ReductSelector as ReductSelector
    from termsift.select.term_selector import TermSelector as TermSelector
    from termsift.select.three_way import ThreeWaySelector as ThreeWaySelector

# Names load on first use, so that predicting never pays for scikit-learn.
_HOMES = {
    "Cascade": "api.cascade",
    "DomainAdapter": "api.adapter",
    "ForwardSelector": "api.forward_selector",
    "Labels": "api.labels",
    "Model": "model.model",
    "ReductSelector": "select.reduct",
    "TagClassifier": "api.tag_classifier",
    "TermClassifier": "api.classifier",
    "TermRegressor": "api.regressor",
    "TermSelector": "select.term_selector",
    "TermVectorizer": "api.vectorizer",
    "ThreeWaySelector": "select.three_way",
    "adapt": "api.adapting",
    "audit": "api.checking",
    "compare": "api.checking",
    "diff": "api.diffing",
    "evaluate": "api.evaluating",
    "load": "model.model",
    "monitor": "api.monitoring",
    "read": "api.tables",
    "report": "api.reporting",
    "subjects": "api.exploring",
    "suggest": "api.adapting",
    "terms": "api.exploring",
    "train": "api.training",
    "write": "api.tables",
    "write_predictions": "api.tables",
    "write_suggestions": "api.adapting",
}

__all__ = ["ModelFileError", "TermsiftError", "TermsiftWarning", "__version__", "scores"]
__all__ += _HOMES

Result.renderer = partial(import_module, "termsift.render.results")


def __getattr__(name: str) -> Any:
    if name == "scores":
        return import_module("termsift.scores")
    if name in _HOMES:
        return getattr(import_module(f"termsift.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'termsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
