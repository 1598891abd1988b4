"""What a dataset knows beside its rows: what its classes mean, and what a language model has said."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from termsift.core.arrays import Label

# It takes this many of a person's random texts to score a model of a language model's labels.
MIN_EVALUATION_TEXTS = 20


@dataclass(frozen=True)
class Background:
    """The descriptions and words of the classes, and a language model's labels. A plain file has none."""

    descriptions: Mapping[Label, str] = field(default_factory=dict)
    # A language model's words for each class.
    words: Mapping[Label, Sequence[str]] = field(default_factory=dict)
    language_models: Sequence[str] = ()  # those whose labels are in use
    n_model_labelled: int = 0
    # The random texts that a person has labelled, each with a language model's classes, or else None.
    answers: Mapping[str, tuple[Label, ...] | None] = field(default_factory=dict)

    def as_agreement(self) -> dict[str, Any]:
        """The `Performance.language_model` of scores against all the labels. Empty if all are a person's."""
        facts = {"names": list(self.language_models), "texts": self.n_model_labelled, "random_texts": 0}
        return facts | {"random_needed": MIN_EVALUATION_TEXTS} if self.language_models else {}

    def mapped(self, new_names: Callable[[Any], tuple[Label, ...]]) -> "Background":
        """A copy with the classes renamed. `new_names` takes some classes and returns what they become."""
        descriptions, words = dict[Label, str](), dict[Label, list[str]]()
        for old, description in self.descriptions.items():
            for new in new_names([old]):
                descriptions[new] = f"{descriptions.get(new, '')} {description}".strip()
                if old in self.words:
                    words.setdefault(new, []).extend(self.words[old])
        answers = {text: classes and new_names(classes) for text, classes in self.answers.items()}
        return replace(self, descriptions=descriptions, words=words, answers=answers)
