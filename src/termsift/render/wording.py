"""Words as text in one language.

The key `audit.lead` is `lead` in `messages/audit.toml`, which has it in every language. A message is a format
string, or a pair of them for when its `n` is 1 and when it is not. `{class}` and `{classes}`, also with a
capital, are the language's word for those, or for tags if the result is about tags.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from importlib.resources import files
from operator import getitem
from typing import Any

from termsift.core.errors import check_choice
from termsift.core.wording import as_options, inert
from termsift.render.words import Message, Series, Style, Styled, Words, count, say

LANGUAGES = ("en", "zh")
CLASS_WORD = re.compile(r"\{([Cc]lass(?:es)?)\}")


@dataclass(frozen=True)
class Wording:
    """Gives the text of a key, or of any words.

    >>> Wording("en")("common.more", n=1200), Wording("en").count(1, "text"), Wording("zh").count(20, "text")
    ('... and 1,200 more.', '1 text', '20 条文本')
    >>> Wording("en", of_tags=True).count(2, "class")
    '2 tags'
    """

    language: str = "en"
    of_tags: bool = False
    is_command: bool = False  # if so, a Python keyword in a message is spelt as an option

    def __post_init__(self) -> None:
        check_choice("language", self.language, LANGUAGES)

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.text(Message(key, values))

    def count(self, n: float, noun: str) -> str:
        return self.text(count(n, noun))

    def join(self, names: list[Any], limit: int = 3) -> str:
        return self.text(Series(names, limit))

    def title(self, words: Words) -> str:
        """The text with a capital, unless it starts with something of the user's."""
        is_ours = isinstance(words, Message) and not self._template(words.key).startswith("{")
        text = self.text(words)
        return text[:1].upper() + text[1:] if is_ours else text

    def group(self, key: str) -> dict[str, str]:
        """The messages under a key with their blanks unfilled, for a page's script."""
        return {name: self._template(f"{key}.{name}") for name in _entry(key)}

    def text(self, words: Words) -> str:
        return "".join(text for text, _ in self.runs(words))

    def runs(self, words: Words, style: Style = "") -> Iterator[tuple[str, Style]]:
        """Each stretch of the text with its style. Control codes in it are spelt out."""
        match words:
            case Styled(parts, own):
                for part in parts:
                    yield from self.runs(part, own or style)
            case Series(parts, limit, separator):
                shown = self(separator).join(map(self.text, parts[:limit]))
                hidden = len(parts) - len(parts[:limit])
                yield from self.runs(
                    say("common.and_more", shown=shown, n=hidden) if hidden else shown, style
                )
            case Message(key, values):
                filled = {
                    name: self.text(value) if isinstance(value, Message | Styled | Series) else value
                    for name, value in values.items()
                }
                yield inert(self._template(key, values.get("n")).format(**filled)), style
            case _:
                yield inert(str(words)), style

    def _template(self, key: str, n: float | None = None) -> str:
        template = _entry(key)[self.language]
        if isinstance(template, list):
            template = template[n is None or round(n) != 1]
        template = CLASS_WORD.sub(self._class_word, template)
        return as_options(template) if self.is_command else template

    def _class_word(self, blank: re.Match[str]) -> str:
        word = self._template("common.tag" if self.of_tags else "common.class", 1 + blank[1].endswith("es"))
        return word.capitalize() if blank[1].istitle() else word


def _entry(key: str) -> dict[str, Any]:
    file, *names = key.split(".")
    return reduce(getitem, names, _read(file))


@cache
def _read(file: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("messages", f"{file}.toml").read_text("utf-8"))
