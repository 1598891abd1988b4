"""What every result of the library can do: become plain data, a data frame, text or notebook HTML."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import polars


class Result:
    """The base of everything that an analysis returns."""

    # Gives the module that draws results. The package's root sets it, so that no result has to import it.
    renderer: ClassVar[Callable[[], Any]]
    view: ClassVar[str]

    def __init_subclass__(cls, view: str = "") -> None:
        """`view` names the module in `render/views` that describes this kind of result."""
        cls.view = view

    def to_dict(self) -> dict[str, Any]:
        """The result as plain dictionaries and lists: what the command prints with `--json`."""
        return plain_data(self._document())

    def in_language(self, language: str) -> object:
        """The result to print, or to show in a notebook, in "en" or "zh"."""
        return _Translated(self, language, Result.renderer().as_text(self, language))

    def _document(self) -> Mapping[str, Any]:
        """The members of `to_dict`, which may still hold dataclasses and arrays."""
        return _members(self)

    def __repr__(self) -> str:
        return Result.renderer().as_text(self)

    def _repr_html_(self) -> str:
        return Result.renderer().as_html(self)


@dataclass(frozen=True)
class _Translated:
    result: Result
    language: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return Result.renderer().as_html(self.result, self.language)


class TableResult(Result):
    """A result that is a table."""

    def to_columns(self) -> Mapping[str, Any]:
        """The table as a list or an array for each column: what the command writes with `-o`."""
        raise NotImplementedError

    def to_polars(self) -> "polars.DataFrame":
        """The table as a Polars data frame."""
        import polars

        return polars.DataFrame(plain_data(self.to_columns()), strict=False)

    def to_pandas(self) -> Any:
        """The table as a pandas data frame. pandas must be installed."""
        return import_module("pandas").DataFrame(plain_data(self.to_columns()))


def columns_of(rows: Sequence[Mapping[str, Any]], names: Iterable[str]) -> dict[str, list[Any]]:
    """Rows as named columns, which exist even if there are no rows."""
    return {name: [row[name] for row in rows] for name in names}


def plain_data(value: Any) -> Any:
    """Dataclasses and mappings as dictionaries, and tuples and arrays as lists, at any depth."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain_data(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_data, value))
    return plain_data(_members(value)) if is_dataclass(value) else value


def _members(record: Any) -> dict[str, Any]:
    return {member.name: getattr(record, member.name) for member in fields(record)}
