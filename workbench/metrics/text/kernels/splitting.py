"""From UTF-8 text to its tokens and its characters.

ASCII letters and spaces make up most of most texts, and play the same part wherever they stand. So
they are handled many at a time, and only the other characters are looked up one by one.
"""

from typing import NamedTuple

import numpy as np

from workbench.core.arrays import Bools, Ints
from workbench.metrics.text.characters import (
    ALONE,
    BLANK,
    DASH,
    DIGIT,
    LAST_CODE,
    LETTER,
    MARK,
    PART_BITS,
    POINT,
    SPACE,
    Codes,
)
from workbench.metrics.text.compiling import helper, kernel
from workbench.metrics.text.kernels.bits import Bytes, Words, packed, places_of
from workbench.metrics.text.kernels.numbering import KEY_BYTES
from workbench.metrics.text.kernels.scratch import empty

_PART = (1 << PART_BITS) - 1
# What a character's neighbours can make of it, and what lies beyond the ends of a text.
_SPLIT_POINT, _TAIL, _EDGE = 7, 8, 9
_APART = 1 << ALONE | 1 << _SPLIT_POINT
_ALPHABET = 26
_AMPERSAND, _LESS, _LINE_END, _DASH, _SIGMA = map(ord, "&<\n-Σ")
_ONE, _SIX, _LAST_BIT = map(np.uint64, (1, 6, 63))


class Normalised(NamedTuple):
    letters: Bytes
    """The bytes as they are compared. All that parts tokens is `BLANK`, and more of it follows."""
    breaks: Words
    """A bit at each byte into which no token goes on."""
    doubtful: Ints
    """The texts that may need a step which no table of single characters can take."""


def normalised(data: Bytes, offsets: Ints, table: Codes, mteval: bool) -> Normalised:
    """With `mteval`, each text has a space on either side, and markup in it is doubtful."""
    room = (len(data) + KEY_BYTES) // 64 * 64 + 64
    letters, others = empty(room, np.uint8), empty(room, np.uint8)
    letters[len(data) :], others[len(data) :] = BLANK, 0
    lowered = int(table[ord("A")] >> PART_BITS) - ord("A")
    _copy(data, lowered, _ALPHABET * int(table[ord("a")] & _PART == LETTER), letters, others)
    breaks, doubtful = np.zeros(room // 64, np.uint64), np.zeros(len(offsets), bool)
    _look_up(data, offsets, places_of(packed(others)), table, mteval, letters, breaks, doubtful)
    return Normalised(letters, breaks, np.flatnonzero(doubtful))


def token_bounds(letters: Bytes, breaks: Words) -> tuple[Codes, Codes]:
    """Each token's first byte, and the one after its last."""
    solid = packed(np.not_equal(letters, BLANK, out=empty(len(letters), bool)))
    after_solid = solid << _ONE
    after_solid[1:] |= solid[:-1] >> _LAST_BIT
    inside = solid & after_solid & ~breaks
    return places_of(solid ^ inside), places_of(after_solid ^ inside)


def characters(letters: Bytes, offsets: Ints, spaced: bool) -> tuple[Codes, Ints]:
    """The code points but for blanks, and each text's first. `spaced` keeps one between words."""
    symbols, starts = empty(len(letters), np.uint32), np.empty(len(offsets), np.int64)
    _characters(letters, offsets, spaced, symbols, starts)
    return symbols[: starts[-1]], starts


@kernel
def _copy(data: Bytes, lowered: int, plain: int, letters: Bytes, others: Bytes) -> None:
    """Also flag the first byte of each character that is no space, nor one of `plain` letters."""
    shift, count = np.uint8(lowered), np.uint8(plain)
    for at in range(len(data)):
        byte = data[at]
        upper = np.uint8(byte - ord("A")) < np.uint8(_ALPHABET)
        letters[at] = byte + (shift if upper else np.uint8(0))
        letter = np.uint8((byte | 32) - ord("a")) < count
        others[at] = not (letter | (byte == BLANK) | (byte & 0xC0 == 0x80))


@helper
def _decoded(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The code point at a place, and the place after it."""
    code = int(data[np.uint64(at)]) & 0xFF
    at += 1
    if code >= 0x80:
        code &= 0x1F if code < 0xE0 else 0x0F if code < 0xF0 else 0x07
        while at < end and data[at] & 0xC0 == 0x80 and code <= LAST_CODE >> 6:
            code = code << 6 | data[at] & 0x3F
            at += 1
    return code, at


@helper
def _lowered(letters: Bytes, at: int, end: int, code: int, lower: int) -> bool:
    """Put a small letter in its capital's place. False if that alone does not do."""
    size = 1 + (lower >= 0x80) + (lower >= 0x800) + (lower >= 0x10000)
    if size != end - at or code == _SIGMA:
        return False
    for place in range(end - 1, at, -1):
        letters[place] = 0x80 | lower & 0x3F
        lower >>= 6
    letters[at] = lower | (0xFF00 >> size if size > 1 else 0)
    return True


@helper
def _settled(part: int, before: int, after: int) -> int:
    """What a point, dash or mark is between two neighbours.

    The tokenizers' regular expressions consume a point with the character before it, so a point
    that was split that way cannot split the next.
    """
    if part == DASH:
        return ALONE if before == DIGIT else LETTER
    if part == MARK:
        return _TAIL if before == ALONE or before == _TAIL else LETTER  # noqa: SIM109
    if before != DIGIT and before != _SPLIT_POINT and before != _EDGE:
        return _SPLIT_POINT
    return LETTER if after == DIGIT or after == _EDGE else ALONE  # noqa: SIM109


@helper
def _set(bits: Words, at: int, value: int) -> None:
    bits[np.uint64(at) >> _SIX] |= np.uint64(value) << (np.uint64(at) & _LAST_BIT)


@kernel
def _look_up(
    data: Bytes,
    offsets: Ints,
    others: Codes,
    table: Codes,
    mteval: bool,
    letters: Bytes,
    breaks: Words,
    doubtful: Bools,
) -> None:
    """To a neighbour it is all the same whether a letter or a space was passed over."""
    other, edge = 0, SPACE if mteval else _EDGE
    for text in range(len(offsets) - 1):
        reached, end, before = offsets[text], offsets[text + 1], edge
        _set(breaks, reached, 1)
        while other < len(others) and others[np.uint64(other)] < end:
            at = int(others[np.uint64(other)]) & 0xFFFFFFFF
            other += 1
            before = before if at == reached else LETTER
            code, reached = _decoded(data, at, end)
            entry = table[np.uint64(code)]
            part, lower = entry & _PART, entry >> PART_BITS
            if part >= POINT:
                after = table[_decoded(data, reached, end)[0]] & _PART if reached < end else edge
                part = _settled(part, before, after)
            if part == SPACE:
                for place in range(at, reached):
                    letters[np.uint64(place)] = BLANK
            elif lower != code and not _lowered(letters, at, reached, code, lower):
                doubtful[text] = True
            if mteval and ((code == _AMPERSAND) | (code == _LESS) | (code == _LINE_END)):
                doubtful[text] |= code != _LINE_END or (at > 0 and data[at - 1] == _DASH)
            if part == _TAIL:
                breaks[at >> 6] ^= _ONE << np.uint64(at & 63)
            _set(breaks, at, _APART >> part & 1)
            _set(breaks, reached, (_APART | 1 << _TAIL) >> part & 1)
            before = part


@kernel
def _characters(letters: Bytes, offsets: Ints, spaced: bool, symbols: Codes, starts: Ints) -> None:
    size = 0
    for text in range(len(offsets) - 1):
        starts[text] = size
        at, end, solid = offsets[text], offsets[text + 1], False
        while at < end:
            code, at = _decoded(letters, at, end)
            # Always writing and only sometimes advancing avoids a branch at every word's end.
            symbols[np.uint64(size)] = code
            size += (code != BLANK) | (solid & spaced)
            solid = code != BLANK
        size -= spaced and not solid and size > starts[text]
    starts[len(offsets) - 1] = size
