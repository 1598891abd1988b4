"""The messages: each is in every language, is used, and is there where the code names it."""

import re
import tomllib
from pathlib import Path
from string import Formatter

import pytest

import termsift
from termsift.render.wording import CLASS_WORD, LANGUAGES, Wording
from termsift.render.words import Series, count, say

SOURCE = Path(termsift.__file__).parent
FILES = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in SOURCE.glob("render/messages/*.toml")}
CODE = {path: path.read_text("utf-8") for path in SOURCE.rglob("*") if path.suffix in (".py", ".html", ".js")}
DRAWING = "\n".join(
    code for path, code in CODE.items() if path.relative_to(SOURCE).parts[0] in ("render", "web")
)


def messages(table, key=""):
    if table.keys() & set(LANGUAGES):
        return {key[1:]: table}
    return {k: v for name, inner in table.items() for k, v in messages(inner, f"{key}.{name}").items()}


MESSAGES = messages(FILES)
# A string that starts as a key does. It is a beginning if a value is joined on, or if it names a group.
NAMED = re.findall(rf"""(group\()?["']((?:{"|".join(FILES)})\.[\w.]*)(\{{|' ~|["'])""", DRAWING)
BEGINNINGS = {key + "." * bool(group) for group, key, end in NAMED if group or end in ("{", "' ~")}
WHOLE = {
    key
    for group, key, end in NAMED
    if not group and end in ('"', "'") and not key.endswith((".html", ".css", ".js"))
}


def blanks(message):
    forms = message if isinstance(message, list) else [message]
    fields = [Formatter().parse(CLASS_WORD.sub("", form)) for form in forms]
    return {frozenset(name for _, name, _, _ in own if name) for own in fields}


def test_every_message_has_every_language_with_the_same_blanks():
    assert [key for key, message in MESSAGES.items() if tuple(message) != LANGUAGES] == []
    assert [key for key, own in MESSAGES.items() if len(blanks(own["en"]) | blanks(own["zh"])) > 1] == []


def test_every_key_that_the_code_names_is_there():
    said = re.findall(r"""\b(?:say|title|heading|sentence|note)\(\s*["'](\w+\.[\w.]+)["'][,)]""", DRAWING)
    assert {*WHOLE, *said} - MESSAGES.keys() == set()
    assert [start for start in BEGINNINGS if not any(key.startswith(start) for key in MESSAGES)] == []


def test_no_key_is_unused():
    """A key is named whole, or is a named beginning and then one or two strings that the source has."""
    quoted = re.findall(r"""(?=["']([\w ]+)["'])""", "\n".join(CODE.values()))
    strings = {string.replace(" ", "_") for string in quoted}
    endings = set(re.findall(r"""(?:~ '|\})(_\w+)["']""", DRAWING))

    def is_built(key):
        rests = [key.removeprefix(start) for start in BEGINNINGS if key.startswith(start)]
        cuts = [(rest[:at], rest[at:]) for rest in rests for at in range(1, len(rest))]
        return any(rest in strings for rest in rests) or any(
            value in strings and ending in endings for value, ending in cuts
        )

    assert [key for key in MESSAGES if key not in WHOLE and not is_built(key)] == []


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        (Wording("en"), "1 class, {n} and 1 more"),
        (Wording("en", of_tags=True), "1 tag, {n} and 1 more"),
        (Wording("zh", of_tags=True), "1 个标签、{n}及另外 1 项"),
    ],
)
def test_words_take_the_language_and_the_kind_of_label(wording, text):
    assert wording.text(Series([count(1, "class"), "{n}", "x"], 2)) == text


def test_a_command_spells_our_keywords_as_options_and_leaves_the_users_alone():
    advice = say("comparison.train", method="`top=` {class}", terms=50)
    assert Wording(is_command=True).text(advice).endswith("--selector `top=` {class} --terms 50")
