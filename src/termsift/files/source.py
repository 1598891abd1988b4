"""What the user said about an input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Labels = Literal["required", "optional", "ignored"]


@dataclass(frozen=True)
class Source:
    """Files, folders or "-", and the options for reading them. What is left unset is found from the data."""

    paths: tuple[str, ...]
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None
    header: bool | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    label_map: Mapping[str, str | None] = field(default_factory=dict)
