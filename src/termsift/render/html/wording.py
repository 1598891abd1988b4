"""The page's sentences, which `languages/` holds for each language."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from termsift.core.errors import check_choice

LANGUAGES = ("en", "zh")


class Wording:
    """
    >>> say = Wording("en")
    >>> say("classes.show_all", n=119), say.count(1, "text"), Wording("zh").count(2000, "text")
    ('Show all 119 classes', '1 text', '2,000 条文本')
    """

    def __init__(self, language: str) -> None:
        check_choice("language", language, LANGUAGES)
        self.sections = _read(language)

    def __call__(self, key: str, **values: Any) -> str:
        section, name = key.split(".")
        return self.sections[section][name].format(**values)

    def count(self, n: float, noun: str) -> str:
        one, many = self.sections["nouns"][noun]
        return f"{n:,.0f} {one if round(n) == 1 else many}"

    def join(self, names: list[Any], limit: int = 3) -> str:
        shown = self("page.comma").join(map(str, names[:limit]))
        return self("page.and_more", shown=shown, n=len(names) - limit) if len(names) > limit else shown


@cache
def _read(language: str) -> dict[str, Any]:
    """The sections of all the language's files: `en.toml`, and any such as `monitor.en.toml`."""
    own = (
        file
        for file in files(__package__).joinpath("languages").iterdir()
        if file.name.endswith(f"{language}.toml")
    )
    return tomllib.loads("\n".join(file.read_text("utf-8") for file in own))
