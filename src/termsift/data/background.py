"""What a dataset knows beside its rows: what its classes mean, and what a language model has said."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from termsift.core.arrays import Label

# It takes so many of a person's random rows to score a model of a language model's labels.
MIN_JUDGED = 20


@dataclass(frozen=True)
class Background:
    """A plain file has none of it."""

    descriptions: Mapping[Label, str] = field(default_factory=dict)
    words: Mapping[Label, Sequence[str]] = field(default_factory=dict)  # as a language model sorted them
    language_models: Sequence[str] = ()  # those whose labels stand
    n_model_labelled: int = 0
    # The texts of a person's random rows, each with a language model's classes, or None if it has given none.
    answers: Mapping[str, tuple[Label, ...] | None] = field(default_factory=dict)

    def as_agreement(self) -> dict[str, Any]:
        """The `Performance.language_model` of scores against all the labels. Empty if all are a person's."""
        facts = {"names": list(self.language_models), "texts": self.n_model_labelled, "random_texts": 0}
        return facts | {"random_needed": MIN_JUDGED} if self.language_models else {}

    def mapped(self, new_names: Callable[[Any], tuple[Label, ...]]) -> "Background":
        """The same after the user's map, which takes some classes and returns what they become."""
        descriptions, words = dict[Label, str](), dict[Label, list[str]]()
        for old, description in self.descriptions.items():
            for new in new_names([old]):
                descriptions[new] = f"{descriptions.get(new, '')} {description}".strip()
                if old in self.words:
                    words.setdefault(new, []).extend(self.words[old])
        answers = {text: classes and new_names(classes) for text, classes in self.answers.items()}
        return replace(self, descriptions=descriptions, words=words, answers=answers)
