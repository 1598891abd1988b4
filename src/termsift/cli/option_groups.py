"""Options that commands share: those made from the library's table of settings, and dataclasses of others."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args, get_origin

from termsift.api.options import ADAPTING_SETTINGS, DESCRIPTIONS, TERM_SETTINGS, TRAINING_SETTINGS
from termsift.cli.arguments import flag, option
from termsift.cli.help import Section
from termsift.core.errors import TermsiftError
from termsift.core.wording import option_of

# A label may hold commas, so a pair ends at the comma that follows its number.
_SHARE = re.compile(r"(.+?)[=＝]\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*([%％]?)\s*(?:[,，]\s*|$)")
# The type of an option, by what its help says that it takes. Any other is text.
_TYPES: dict[str, Any] = {
    "": bool,
    "N": int,
    "X": float,
    "P": float,
    "CLASS=P": list[str],
    "LABEL": list[str],
}
_FLAGS = {"soft_labels": "--soft-labels/--hard-labels"}
_SECTIONS = {
    Section.FEW_LABELS: ("teacher", "lexicon"),
    Section.THRESHOLDS: ("recall", "precision", "max_error", "other", "other_rate", "overrides"),
    Section.TERMS: (
        "n_terms",
        "n_weights",
        "ban",
        "keep",
        "stop_words",
        "beginnings",
        "split",
        "dictionary",
        "whole_words",
    ),
    Section.METHOD: ("method", "selector", "learner", "random_state"),
    Section.BAYES: ("general_terms", "soft_labels", "hold_mix", "alpha", "beta", "delta"),
    Section.RESOURCES: ("n_jobs",),
}
_SECTION_OF = {name: section for section, names in _SECTIONS.items() for name in names}
Like = Annotated[str | None, option("MODEL", "Reuse the settings and word lists of this model.")]


class Chosen(dict[str, Any]):
    """The settings that the user chose, by their Python names, as they were typed."""

    @property
    def files(self) -> list[str]:
        """The lists that the settings name, which no output may replace."""
        return [value for name, value in self.items() if "FILE" in DESCRIPTIONS[name].value]

    def read(self) -> dict[str, Any]:
        """The settings as keywords for the library, with their files read."""
        implied = {"split": "words"} if "dictionary" in self else {}
        return implied | {name: _read(name, value) for name, value in self.items()}


TermOptions = Annotated[Chosen, TERM_SETTINGS]
ComparingOptions = Annotated[Chosen, (*TERM_SETTINGS, "learner")]
TrainingOptions = Annotated[Chosen, TRAINING_SETTINGS]
AdaptingOptions = Annotated[Chosen, ADAPTING_SETTINGS]


def option_for(name: str) -> inspect.Parameter:
    """A setting as a parameter of a command. None leaves it at the library's default."""
    value, help, _ = DESCRIPTIONS[name]
    spelling, section = option_of(name), _SECTION_OF.get(name, Section.COMMON)
    if value:
        declaration = option(value, help, spelling, section=section)
    else:
        declaration = flag(help, _FLAGS.get(name, f"{spelling}/--no-{spelling[2:]}"), section=section)
    annotation = Annotated[_TYPES.get(value, str) | None, declaration]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _read(name: str, value: Any) -> Any:
    from termsift.api.tables import read_lexicon, read_overrides, read_words

    takes = DESCRIPTIONS[name].value
    if takes.startswith("N|") and value.isdecimal():
        return int(value)
    if name == "lexicon":
        return read_lexicon(value)
    if name == "overrides":
        return read_overrides(value)
    if name == "dictionary":
        # A line of a jieba dictionary may go on with a frequency and a part of speech.
        return [line.split()[0] for line in read_words(value)]
    if name == "class_mix":
        return value if value == "estimate" else parse_class_mix(value)
    if takes == "CLASS=P":
        return dict(_level(option_of(name), goal) for goal in value)
    return read_words(value) if "FILE" in takes else value


def parse_class_mix(text: str) -> dict[str, float]:
    """Each label's share, from the text of `--class-mix`.

    >>> parse_class_mix("good=0.8, late, or lost = 20%")
    {'good': 0.8, 'late, or lost': 0.2}
    """
    pairs = list(_SHARE.finditer(text))
    if not pairs or "".join(pair[0] for pair in pairs) != text:
        raise TermsiftError(
            f"Cannot read --class-mix {text}. Write it as in positive=0.8,negative=0.2, or write estimate."
        )
    if len({pair[1].strip().casefold() for pair in pairs}) < len(pairs):
        raise TermsiftError("--class-mix names a class twice. Give each one share.")
    return {pair[1].strip(): float(pair[2]) / (100 if pair[3] else 1) for pair in pairs}


def _level(spelling: str, text: str) -> tuple[str, float]:
    label, _, level = text.rpartition("=")
    try:
        if label:
            return label.strip(), float(level)
    except ValueError:
        pass
    raise TermsiftError(
        f"Cannot read {spelling} {text}. Give a class and a level, as in {spelling} negative=0.9."
    )


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each such parameter replaced by the options that it stands for."""
    own = inspect.signature(command).parameters
    groups = {name: group for name, parameter in own.items() if (group := _group(parameter.annotation))}

    @functools.wraps(command)
    def grouped(**values: Any) -> None:
        built = {
            name: build(**{member.name: values.pop(member.name) for member in members})
            for name, (build, members) in groups.items()
        }
        command(**values, **built)

    flat = [parameter for name, parameter in own.items() if name not in groups]
    flat += [member for _, members in groups.values() for member in members]
    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    grouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    grouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return grouped


def _group(annotation: Any) -> tuple[Callable[..., Any], list[inspect.Parameter]] | None:
    if isinstance(annotation, type) and is_dataclass(annotation):
        return annotation, list(inspect.signature(annotation).parameters.values())
    if get_origin(annotation) is Annotated and get_args(annotation)[0] is Chosen:
        return _chosen, list(map(option_for, get_args(annotation)[1]))
    return None


def _chosen(**values: Any) -> Chosen:
    return Chosen({name: value for name, value in values.items() if value is not None})
