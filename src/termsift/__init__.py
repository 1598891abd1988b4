"""Find the terms that matter in labelled text, and classify with them alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from termsift.core.errors import ModelFileError, TermsiftError
from termsift.core.version import __version__

if TYPE_CHECKING:
    import termsift.scores as scores
    from termsift.adapt.adapter import DomainAdapter
    from termsift.adapt.suggestions import suggest
    from termsift.learn.classifier import TermClassifier
    from termsift.learn.vectorizer import TermVectorizer
    from termsift.model.file import load
    from termsift.model.model import Model
    from termsift.select.forward_selector import ForwardSelector
    from termsift.select.reduct_selector import ReductSelector
    from termsift.select.term_selector import TermSelector
    from termsift.select.three_way import ThreeWaySelector

# Names load on first use, so that predicting never pays for scikit-learn.
_HOMES = {
    "DomainAdapter": "adapt.adapter",
    "ForwardSelector": "select.forward_selector",
    "Model": "model.model",
    "ReductSelector": "select.reduct_selector",
    "TermClassifier": "learn.classifier",
    "TermSelector": "select.term_selector",
    "TermVectorizer": "learn.vectorizer",
    "ThreeWaySelector": "select.three_way",
    "load": "model.file",
    "suggest": "adapt.suggestions",
}

__all__ = [
    "DomainAdapter",
    "ForwardSelector",
    "Model",
    "ModelFileError",
    "ReductSelector",
    "TermClassifier",
    "TermSelector",
    "TermVectorizer",
    "TermsiftError",
    "ThreeWaySelector",
    "__version__",
    "load",
    "scores",
    "suggest",
]


def __getattr__(name: str) -> Any:
    if name == "scores":
        return import_module("termsift.scores")
    if name in _HOMES:
        return getattr(import_module(f"termsift.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'termsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
