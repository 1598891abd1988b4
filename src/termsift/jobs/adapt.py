"""Adapt a labelled table's model to a table from another domain."""

from dataclasses import dataclass

from termsift.adapt.changes import Changes
from termsift.model.model import Model


@dataclass(frozen=True)
class AdaptResult:
    model: Model
    changes: Changes
