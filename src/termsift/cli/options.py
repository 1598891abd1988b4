"""The arguments and options that several commands take."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from termsift.core.errors import TermsiftError
from termsift.files import INPUT_FORMATS, Source, Table, open_table, parse_label_map, read_lexicon, read_words
from termsift.files.source import Labels

if TYPE_CHECKING:
    from termsift.learn.settings import Settings

ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model file.")]
Files = Annotated[list[str], Argument(metavar="FILE", help="Tables or folders; - is standard input.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Guard = Annotated[bool, Option(help="Put an apostrophe before a CSV cell that a spreadsheet would run.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Let a Dask cluster read the files.")]
Threads = Annotated[int, Option(metavar="N", help="Threads to use; -1 is one for each core.")]


def text_option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


@dataclass(frozen=True)
class Reading:
    """How to read a table of texts."""

    text: Annotated[list[str] | None, text_option("COL", "The text column. Repeat it to join several.")] = (
        None
    )
    encoding: Annotated[str | None, text_option("NAME", "The encoding, if it cannot be told.")] = None
    format: Annotated[str | None, text_option("NAME", f"One of {', '.join(INPUT_FORMATS)}.")] = None
    sheet: Annotated[str | None, text_option("NAME", "The sheet of a workbook.")] = None
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None

    def open(self, paths: Sequence[str], labels: Labels = "ignored", **labelling: Any) -> Table:
        text = tuple(self.text or ())
        return open_table(
            Source(tuple(paths), self.encoding, self.format, self.sheet, self.header, text, **labelling),
            labels,
        )


@dataclass(frozen=True)
class LabelledReading(Reading):
    """How to read a table of texts and labels."""

    label: Annotated[str | None, text_option("COL", "The label column.")] = None
    label_map: Annotated[
        str | None, text_option("OLD=NEW,...", "Rename labels; OLD= drops the rows.", "--map")
    ] = None

    def open_labelled(self, paths: Sequence[str], labels: Labels = "required") -> Table:
        return self.open(paths, labels, label=self.label, label_map=parse_label_map(self.label_map or ""))


@dataclass(frozen=True)
class TermOptions:
    """Which terms there are to choose from. None leaves a setting at its default."""

    split: Annotated[
        str | None,
        text_option("HOW", "units (the default), words to segment Chinese, or spaces for split text."),
    ] = None
    dictionary: Annotated[
        str | None, text_option("FILE", "Words for the segmenter; implies --split words.")
    ] = None
    stop_words: Annotated[str | None, text_option("FILE", "Words to leave out, one to a line.")] = None
    ban: Annotated[str | None, text_option("FILE", "Words that no term may contain, one to a line.")] = None
    whole_words: Annotated[bool | None, Option(help="Keep Chinese terms to words and word pairs.")] = None
    seed: Annotated[int | None, text_option("N", "The seed that deals the folds (0).")] = None
    threads: Threads = -1

    def given(self) -> dict[str, Any]:
        """The settings that the user chose, under their Python names."""
        return _chosen(
            split=self.split or (self.dictionary and "words"),
            # A line of a jieba dictionary may go on with a frequency and a part of speech.
            dictionary=self.dictionary and [line.split()[0] for line in read_words(self.dictionary)],
            stop_words=self.stop_words and read_words(self.stop_words),
            ban=self.ban and read_words(self.ban),
            whole_words=self.whole_words,
            random_state=self.seed,
            n_jobs=self.threads,
        )

    def settings(self, **defaults: Any) -> "Settings":
        from termsift.learn.settings import Settings

        return Settings(**defaults | self.given())


@dataclass(frozen=True)
class ModelOptions(TermOptions):
    """What any command that makes a model takes."""

    terms: Annotated[str | None, text_option("N|auto", "How many terms to keep (auto).")] = None
    keep: Annotated[str | None, text_option("FILE", "Terms that the model must have, one to a line.")] = None
    like: Annotated[str | None, text_option("MODEL", "Start from the settings and lists of this model.")] = (
        None
    )

    def given(self) -> dict[str, Any]:
        from termsift.jobs.like import settings_like
        from termsift.model.file import load

        given = self._own()
        return settings_like(load(self.like), given) if self.like else given

    def _own(self) -> dict[str, Any]:
        n_terms = int(self.terms) if self.terms and self.terms.isdecimal() else self.terms
        return super().given() | _chosen(n_terms=n_terms, keep=self.keep and read_words(self.keep))


@dataclass(frozen=True)
class TrainingOptions(ModelOptions):
    selector: Annotated[
        str | None, text_option("NAME", "How to choose terms (auto), such as chi2 or reduct.")
    ] = None
    learner: Annotated[str | None, text_option("NAME", "svm (the default), logistic or naive-bayes.")] = None
    lexicon: Annotated[str | None, text_option("FILE", "A table of words with a polarity or strength.")] = (
        None
    )
    recall: Annotated[
        list[str] | None, text_option("CLASS=P", "Set this class's boundary to reach a recall.")
    ] = None
    precision: Annotated[
        list[str] | None, text_option("CLASS=P", "Set this class's boundary to reach a precision.")
    ] = None

    def _own(self) -> dict[str, Any]:
        return super()._own() | _chosen(
            selector=self.selector,
            learner=self.learner,
            lexicon=self.lexicon and read_lexicon(self.lexicon),
            recall=self.recall and dict(_level("--recall", goal) for goal in self.recall),
            precision=self.precision and dict(_level("--precision", goal) for goal in self.precision),
        )


def _chosen(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _level(option: str, text: str) -> tuple[str, float]:
    label, _, level = text.rpartition("=")
    try:
        if label:
            return label.strip(), float(level)
    except ValueError:
        pass
    raise TermsiftError(
        f"Cannot read {option} {text}. Give a class and a level, as in {option} negative=0.9."
    )


def check_destination(path: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or that would replace an input."""
    if path is None:
        return
    target = Path(path)
    if path == "-" or target.is_dir():
        raise TermsiftError(f"Cannot write to {path!r}. Name a file.")
    if not target.parent.is_dir():
        raise TermsiftError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    for other in filter(None, inputs):
        if _is_or_holds(other, target):
            harm = "write into" if Path(other).is_dir() else "replace"
            raise TermsiftError(
                f"Writing {path} would {harm} {other}, which this command also uses. Put it elsewhere."
            )


def _is_or_holds(other: str, target: Path) -> bool:
    if other == "-":
        with suppress(OSError):
            return os.path.samestat(os.fstat(0), target.stat())
    elif Path(other).is_dir():
        # A new table in a folder of tables would be read as input next time.
        is_data = target.exists() or target.suffix.lower() not in (".json", ".html", ".htm")
        return is_data and target.resolve().is_relative_to(Path(other).resolve())
    with suppress(OSError):
        return target.samefile(other)
    return target.resolve() == Path(other).resolve()
