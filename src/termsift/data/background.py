"""What a dataset knows beside its rows: what its classes mean, and what a language model has said."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from termsift.core.arrays import Label


@dataclass(frozen=True)
class Background:
    """A plain file has none of it."""

    descriptions: Mapping[Label, str] = field(default_factory=dict)
    words: Mapping[Label, Sequence[str]] = field(default_factory=dict)  # as a language model sorted them
    language_models: Sequence[str] = ()  # those whose labels stand
    # By text, a language model's classes for the random rows that a person has labelled.
    answers: Mapping[str, tuple[Label, ...]] = field(default_factory=dict)

    def mapped(self, new_names: Callable[[Any], tuple[Label, ...]]) -> "Background":
        """The same after the user's map, which takes some classes and returns what they become."""
        descriptions, words = dict[Label, str](), dict[Label, list[str]]()
        for old, description in self.descriptions.items():
            for new in new_names([old]):
                descriptions[new] = f"{descriptions.get(new, '')} {description}".strip()
                if old in self.words:
                    words.setdefault(new, []).extend(self.words[old])
        answers = {text: new_names(classes) for text, classes in self.answers.items()}
        return Background(descriptions, words, self.language_models, answers)
