"""From UTF-8 text to its tokens and its characters.

ASCII letters and spaces make up most of most texts, and play the same part wherever they stand. So
they are handled many at a time, and only the other characters are looked up one by one.
"""

import numpy as np

from workbench.core.arrays import Ints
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
    character_table,
)
from workbench.metrics.text.compiling import helper, kernel
from workbench.metrics.text.kernels.bits import (
    BLOCK,
    OVERRUN,
    Bytes,
    Words,
    count_bits,
    note_places,
    within,
)
from workbench.metrics.text.kernels.numbering import KEY_BYTES
from workbench.metrics.text.kernels.scratch import empty
from workbench.metrics.text.sequences import Sequences
from workbench.metrics.text.split import Split

_PART = (1 << PART_BITS) - 1
# What a character's neighbours can make of it, and what lies beyond the ends of a text.
_SPLIT_POINT, _TAIL, _EDGE = 7, 8, 9
_APART = 1 << ALONE | 1 << _SPLIT_POINT
_ALPHABET = 26
_CAPITAL, _SMALL, _AMPERSAND, _LESS, _LINE_END, _DASH, _SIGMA = map(ord, "Aa&<\n-Σ")
_NONE, _ONE, _SIX, _LAST_BIT = map(np.uint64, (0, 1, 6, 63))


def split(data: Bytes, offsets: Ints, table: Codes, mteval: bool) -> tuple[Split, Ints]:
    """The tokens, and the texts that may need a step which no table of characters can take.

    With `mteval`, each text has a space on either side, and markup in it is such a step.
    """
    blocks = (len(data) + KEY_BYTES) // BLOCK + 1
    letters, breaks = empty(blocks * BLOCK, np.uint8), empty(blocks, np.uint64)
    begins, ends = empty(2 * (len(data) + OVERRUN), np.uint32).reshape(2, -1)
    starts, doubtful = np.empty(len(offsets), np.int64), np.empty(len(offsets), np.int64)
    count, doubts = _split(
        data, offsets, table, mteval, letters, breaks, begins, ends, starts, doubtful
    )
    return Split(letters, offsets, begins[:count], ends[:count], starts), doubtful[:doubts]


def characters(data: Bytes, offsets: Ints, spaced: bool) -> Sequences:
    """The code points but for white space. With `spaced`, one space stays between two words."""
    symbols, starts = empty(len(data) + 1, np.uint32), np.empty(len(offsets), np.int64)
    # Numba would compile the kernel again for an array that can be written to.
    data = data.view()
    data.flags.writeable = False
    _characters(data, offsets, character_table("none", False), spaced, symbols, starts)
    return Sequences(symbols[: starts[-1]], starts)


@kernel
def _split(
    data: Bytes,
    offsets: Ints,
    table: Codes,
    mteval: bool,
    letters: Bytes,
    breaks: Words,
    begins: Codes,
    ends: Codes,
    starts: Ints,
    doubtful: Ints,
) -> tuple[int, int]:
    """`breaks` gets a bit at each byte into which no token goes on."""
    _copy(data, np.uint8((table[_CAPITAL] >> PART_BITS) - _CAPITAL), letters)
    plain, others = _ALPHABET * (table[_SMALL] & _PART == LETTER), _NONE
    for block in range(len(breaks)):
        passed = within(letters, block, _SMALL, plain) | within(letters, block, _CAPITAL, plain)
        passed |= within(letters, block, BLANK, 1) | within(letters, block, 0x80, 0x40)
        breaks[block], others = _NONE, note_places(~passed, block, begins, others)
    doubts = _look_up(offsets, begins[:others], table, mteval, letters, breaks, doubtful)
    return _find_tokens(letters, offsets, breaks, begins, ends, starts), doubts


@helper
def _copy(data: Bytes, lowering: np.uint8, letters: Bytes) -> None:
    for at in range(len(data)):
        capital = np.uint8(data[at] - _CAPITAL) < np.uint8(_ALPHABET)
        letters[at] = data[at] + (lowering if capital else np.uint8(0))
    for at in range(len(data), len(letters)):
        letters[at] = BLANK


@helper
def _find_tokens(
    letters: Bytes, offsets: Ints, breaks: Words, begins: Codes, ends: Codes, starts: Ints
) -> int:
    begun = ended = solid = _NONE
    text = 0
    for block in range(len(breaks)):
        carried, solid = solid >> _LAST_BIT, ~within(letters, block, BLANK, 1)
        after_solid = solid << _ONE | carried
        inside = solid & after_solid & ~breaks[block]
        while text < len(offsets) and offsets[text] < BLOCK * (block + 1):
            earlier = (_ONE << np.uint64(offsets[text] % BLOCK)) - _ONE
            starts[text] = begun + count_bits((solid ^ inside) & earlier)
            text += 1
        begun = note_places(solid ^ inside, block, begins, begun)
        ended = note_places(after_solid ^ inside, block, ends, ended)
    return int(begun)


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


@helper
def _look_up(
    offsets: Ints,
    others: Codes,
    table: Codes,
    mteval: bool,
    letters: Bytes,
    breaks: Words,
    doubtful: Ints,
) -> int:
    """To a neighbour it is all the same whether a letter or a space was passed over."""
    other, doubts, edge = 0, 0, SPACE if mteval else _EDGE
    for text in range(len(offsets) - 1):
        reached, end, before, doubt = offsets[text], offsets[text + 1], edge, False
        _set(breaks, reached, 1)
        while other < len(others) and others[np.uint64(other)] < end:
            at = int(others[np.uint64(other)]) & 0xFFFFFFFF
            other += 1
            before = before if at == reached else LETTER
            code, reached = _decoded(letters, at, end)
            entry = table[np.uint64(code)]
            part, lower = entry & _PART, entry >> PART_BITS
            if part >= POINT:
                after = table[_decoded(letters, reached, end)[0]] & _PART if reached < end else edge
                part = _settled(part, before, after)
            if part == SPACE:
                for place in range(at, reached):
                    letters[np.uint64(place)] = BLANK
            elif lower != code:
                doubt |= not _lowered(letters, at, reached, code, lower)
            if mteval and ((code == _AMPERSAND) | (code == _LESS) | (code == _LINE_END)):
                doubt |= code != _LINE_END or (at > 0 and letters[at - 1] == _DASH)
            if part == _TAIL:
                breaks[at >> 6] ^= _ONE << np.uint64(at & 63)
            _set(breaks, at, _APART >> part & 1)
            _set(breaks, reached, (_APART | 1 << _TAIL) >> part & 1)
            before = part
        doubtful[doubts] = text
        doubts += doubt
    return doubts


@kernel
def _characters(
    data: Bytes, offsets: Ints, table: Codes, spaced: bool, symbols: Codes, starts: Ints
) -> None:
    size = 0
    for text in range(len(offsets) - 1):
        starts[text] = size
        at, end, solid = offsets[text], offsets[text + 1], False
        while at < end:
            code, at = _decoded(data, at, end)
            parted, solid = solid & spaced, table[np.uint64(code)] & _PART != SPACE
            # Always writing and only sometimes advancing avoids a branch at every word's end.
            symbols[np.uint64(size)] = code if solid else BLANK
            size += solid | parted
        size -= spaced and not solid and size > starts[text]
    starts[len(offsets) - 1] = size
