"""What the command line builds its options from. Importing this loads nothing heavy."""

from termsift.files.part import INPUT_FORMATS
from termsift.training.parameters import (
    DESCRIPTIONS,
    TERM_SETTINGS,
    AdaptingParameters,
    TrainingParameters,
    names_of,
)

__all__ = ["ADAPTING_SETTINGS", "DESCRIPTIONS", "INPUT_FORMATS", "TERM_SETTINGS", "TRAINING_SETTINGS"]

# The command always assesses.
TRAINING_SETTINGS = tuple(name for name in names_of(TrainingParameters) if name != "assess")
ADAPTING_SETTINGS = tuple(names_of(AdaptingParameters))
