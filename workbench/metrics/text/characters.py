"""Each tokenizer as a table that says what part every character plays in it."""

import string
import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Parts = NDArray[np.uint8]

SPACE = 0
"""Parts tokens, and is dropped."""
LETTER = 1
DIGIT = 2
ALONE = 3
"""Is a token by itself."""
POINT = 4
"""Stands alone, unless it is inside a number."""
DASH = 5
"""Stands alone after a digit."""
MARK = 6
"""Stays with the character before it."""

BLANK = ord(" ")
PART_BITS = 3
LAST_CODE = 0x10FFFF
WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))

_ASSIGNED = ((0, 0x323AF), (0xE0100, 0xE01EF))
_PICTOGRAPHS = (0x1F000, 0x1FAFF)
_HAN = ((0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
_KANA = ((0x3040, 0x30FF), (0x31F0, 0x31FF), (0xFF66, 0xFF9F), (0x1AFF0, 0x1B16F))
_SOUTH_EAST_ASIAN = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0xA9E0, 0xA9FF),
    (0xAA60, 0xAA7F),
)
SCRIPTS_WITHOUT_SPACES = {"han": _HAN, "kana": _KANA, "other": _SOUTH_EAST_ASIAN}
_APART_IN_ZH = (
    (0x2001, 0x2A6D),
    (0x2E80, 0x2FDF),
    (0x2FF0, 0x303F),
    (0x3100, 0x312F),
    (0x31A0, 0x31EF),
    (0x3200, 0x4DB5),
    (0x4E00, 0x9FBB),
    (0xF900, 0xFA2D),
    (0xFA30, 0xFA6A),
    (0xFA70, 0xFAD9),
    (0xFE10, 0xFE1F),
    (0xFE30, 0xFE4F),
    (0xFF00, 0xFFEF),
)


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


def text_of(codes: Codes) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def character_table(rules: str, lowercase: bool) -> Codes:
    """For each code point, the one that is compared in its place, with its part in the low bits."""
    parts = _PARTS[rules]()
    parts[codes_of(WHITE_SPACE)] = SPACE
    codes = np.arange(LAST_CODE + 1, dtype=np.uint32)
    if lowercase:
        # İ alone lowers to two characters; the tokenizer rewrites the texts that hold it.
        cased = text_of(codes[:0x20000]).replace("İ", "i")
        codes[:0x20000] = codes_of(cased.lower())
        parts[:0x20000] = parts[codes[:0x20000]]
    return np.asarray(codes << PART_BITS | parts, dtype=np.uint32)


@cache
def _categories() -> NDArray[np.str_]:
    """The first letter of each code point's Unicode category.

    Emoji and ideographs that are newer than this Python still count as symbols and letters.
    """
    found = np.full(LAST_CODE + 1, "C")
    for first, last in _ASSIGNED:
        names = "".join(map(unicodedata.category, map(chr, range(first, last + 1))))
        found[first : last + 1] = codes_of(names[::2]).view("<U1")
    for (first, last), category in ((_PICTOGRAPHS, "S"), (_HAN[-1], "L")):
        block = found[first : last + 1]
        block[block == "C"] = category
    return found


def _everything(part: int) -> Parts:
    return np.full(LAST_CODE + 1, part, dtype=np.uint8)


def _mteval() -> Parts:
    parts = _everything(LETTER)
    spelled = ((string.punctuation, ALONE), (string.digits, DIGIT), (".,", POINT), ("-", DASH))
    for characters, part in (*spelled, ("'", LETTER)):
        parts[codes_of(characters)] = part
    return parts


def _chinese() -> Parts:
    parts = _mteval()
    for first, last in _APART_IN_ZH:
        parts[first : last + 1] = ALONE
    return parts


def _by_category(others: int, **chosen: int) -> Parts:
    parts = _everything(others)
    for category, part in chosen.items():
        parts[_categories() == category] = part
    return parts


def _words() -> Parts:
    parts = _by_category(SPACE, L=LETTER, N=DIGIT, M=MARK)
    for first, last in (*_HAN, *_KANA, *_SOUTH_EAST_ASIAN):
        block = parts[first : last + 1]
        block[block == LETTER] = ALONE
    # These two marks only choose how an emoji is drawn, and would be words that nobody can see.
    parts[[0xFE0E, 0xFE0F]] = SPACE
    parts[ord("〇")] = ALONE
    return parts


_PARTS: dict[str, Callable[[], Parts]] = {
    "13a": _mteval,
    "intl": lambda: _by_category(LETTER, N=DIGIT, P=POINT, S=ALONE),
    "zh": _chinese,
    "ja-mecab": lambda: _everything(LETTER),
    "char": lambda: _everything(ALONE),
    "none": lambda: _everything(LETTER),
    "words": _words,
}
