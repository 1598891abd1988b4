"""Generate the frozen character table of the text rules.

    pip install opencc regex
    python scripts/make_text_rules.py > src/termsift/text/rules-1.json

Saved models depend on that file, so it never changes: new tables are a new version of the rules.
Version 1 was made with Python 3.11 (Unicode 14.0) and OpenCC 1.4.2. NOTICE credits the sources.
"""

import itertools
import json
import sys
import unicodedata

import opencc
import regex

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1)]
JOINER = "\u200d"
QUOTES = str.maketrans("‘’ʼ“”", "'''\"\"")

IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\u0640]")
HAN = regex.compile(r"[\p{Han}\U00020000-\U0002F7FF\U00030000-\U0003FFFD]")
UNSPACED = regex.compile(
    r"[\p{Hiragana}\p{Katakana}ー\p{Bopomofo}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Yi}]"
)
# The whole of the emoji blocks, so that emoji newer than the table are emoji too.
EMOJI = regex.compile(r"[\p{Extended_Pictographic}\U0001F300-\U0001F64F\U0001F900-\U0001FAFF]")
FLAG = regex.compile(r"\p{Regional_Indicator}")

TO_SIMPLIFIED = opencc.OpenCC("t2s")
REGIONAL_TO_SIMPLIFIED = [opencc.OpenCC("tw2s"), opencc.OpenCC("hk2s")]


def kind(character: str) -> str:
    category = unicodedata.category(character)
    if character in "+#'" + JOINER:
        return {"+": "+", "#": "+", "'": "'", JOINER: "j"}[character]
    if category[0] == "M":
        return "m"
    if FLAG.match(character):
        return "f"
    if EMOJI.match(character):
        return "e"
    if HAN.match(character) and (category[0] in "LN" or (category == "Cn" and ord(character) >= 0x20000)):
        return "h"
    if category[0] == "L" and UNSPACED.match(character):
        return "u"
    if "a" <= character <= "z":
        return "a"
    if category[0] in "LN":
        return "w"
    return "p" if category[0] in "PS" or category == "Co" else " "


def simplify(character: str) -> str:
    if not HAN.match(character):
        return character
    character = TO_SIMPLIFIED.convert(character)
    # A regional table would also rewrite characters that are standard on the mainland, such as 著.
    for table in REGIONAL_TO_SIMPLIFIED:
        if not character.encode("gb2312", "ignore"):
            character = table.convert(character)
    return character


def fold(character: str) -> str:
    if character == JOINER or unicodedata.category(character) in ("Cn", "Cs"):
        return character
    text, previous = character, None
    while text != previous:
        previous = text
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = "".join(map(simplify, IGNORED.sub("", text).translate(QUOTES)))
    return text


def composing() -> list[int]:
    """The characters that NFC may reorder, or merge into the one before."""
    codes = {ord(character) for character in CHARACTERS if unicodedata.combining(character)}
    for character in CHARACTERS:
        if unicodedata.is_normalized("NFC", character):
            codes.update(map(ord, unicodedata.normalize("NFD", character)[1:]))
    return sorted(codes)


def main() -> None:
    runs = itertools.groupby(map(kind, CHARACTERS))
    table = {
        "unicode": unicodedata.unidata_version,
        "opencc": opencc.__version__,
        "kinds": [[name, len(list(run))] for name, run in runs],
        "composing": composing(),
        "folds": {character: folded for character in CHARACTERS if (folded := fold(character)) != character},
    }
    print(json.dumps(table, separators=(",", ":")))


if __name__ == "__main__":
    main()
