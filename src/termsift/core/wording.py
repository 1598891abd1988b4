"""Small pieces of wording that notes, errors and results share."""

import re
from collections.abc import Collection, Sequence

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_KEYWORD = re.compile(r'`([a-z_]+|X_unlabelled)=("[^"`]*"|[\w{}]*)`')
# The keywords whose option is not simply their own name.
OPTIONS = {
    "n_terms": "terms",
    "n_weights": "weights",
    "url": "llm-url",
    "n_jobs": "threads",
    "random_state": "seed",
    "sample_weight": "weight",
    "new_classes": "new-class",
    "y_target": "labels",
    "X_unlabelled": "unlabelled",
}


def option_of(keyword: str) -> str:
    """The command line's name for a Python keyword."""
    return "--" + OPTIONS.get(keyword, keyword.replace("_", "-"))


def as_options(message: str) -> str:
    """A message with each Python keyword that stands between backticks spelt as an option.

    >>> as_options('Use `format="lines"`, `n_terms=`, `force=True` or `header=False`.')
    'Use --format lines, --terms, --force or --no-header.'
    """

    def spell(match: re.Match[str]) -> str:
        option, value = option_of(match[1]), match[2]
        if value == "False":
            return f"--no-{option[2:]}"
        return option if value in ("", "True") else option + " " + value.strip('"')

    return _KEYWORD.sub(spell, message)


def counted(count: float, noun: str) -> str:
    """A number with its noun, for a note.

    >>> counted(1, "row"), counted(2000, "class")
    ('1 row', '2,000 classes')
    """
    return f"{count:,.0f} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def first_few(items: Sequence[str], limit: int) -> str:
    """The first items, and how many more there are.

    >>> first_few(["a", "b", "c"], 2)
    'a, b, and 1 more'
    """
    return ", ".join(items[:limit]) + (f", and {len(items) - limit:,} more" if len(items) > limit else "")


def inert(text: str) -> str:
    """The text with the control codes that a terminal would act on written as escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def free_name(wanted: str, taken: Collection[str]) -> str:
    """`wanted`, numbered if need be so that it differs from every taken name in more than letter case.

    >>> free_name("prediction", ["text", "Prediction"])
    'prediction_2'
    """
    folded = {name.casefold() for name in taken}
    name, number = wanted, 1
    while name.casefold() in folded:
        number += 1
        name = f"{wanted}_{number}"
    return name
