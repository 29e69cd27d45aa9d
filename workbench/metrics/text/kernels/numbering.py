"""From tokens to numbers."""

import numpy as np

from workbench.core.arrays import Ints
from workbench.metrics.text.characters import Codes
from workbench.metrics.text.compiling import helper, kernel
from workbench.metrics.text.kernels.bits import Bytes, Words
from workbench.metrics.text.kernels.scratch import empty, zeros

KEY_BYTES = 16
"""So many bytes are read from each token's start, so the text must go on for as long."""
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xC2B2AE3D27D4EB4F)
_NO_UTF8 = 0xFF
_BEYOND = np.frombuffer(
    b"".join(bytes(size).ljust(KEY_BYTES, bytes([_NO_UTF8])) for size in range(KEY_BYTES + 1)),
    "<u8",
)
"""For each length, the bits of a key's two words that lie beyond the token."""
_NONE, _ONE, _TWO, _EIGHT, _HALF = map(np.uint64, (0, 1, 2, 8, 32))
_KEY, _LONG, _FREE = np.uint64(KEY_BYTES), np.uint64(_NO_UTF8), ~_NONE
_SLOTS_PER_TOKEN, _LEAST_BITS = 2, 10


def number(letters: Bytes, begins: Codes, ends: Codes) -> tuple[Codes, Codes]:
    """An id for each token, equal where the tokens are, and the first token with each id."""
    count = len(begins)
    bits = (count + count // 2 + 1).bit_length()
    ids, firsts = empty(count, np.uint32), empty(count + 1, np.uint32)
    slots, keys = zeros(1 << bits, np.uint32), empty(2 * count + 2, np.uint64)
    known = _number(_eights(letters), begins, ends, 64 - bits, slots, keys, ids, firsts)
    return ids, firsts[1 : known + 1]


def number_in_groups(letters: Bytes, begins: Codes, ends: Codes, groups: Ints) -> Codes:
    """Ids that say whether two tokens are equal only if they are in one group.

    Each row of `groups` cuts some tokens into stretches, and group g has the g-th of each row. A
    group's table stays in the processor's nearest cache, which one for all tokens would not.
    """
    largest = int((groups[:, 1:] - groups[:, :-1]).sum(axis=0).max(initial=0))
    room = max(2 * _SLOTS_PER_TOKEN * largest, 1 << _LEAST_BITS)
    keys, holders = empty(2 * room, np.uint64), empty(room, np.uint32)
    keys.fill(_FREE)
    ids = empty(len(begins), np.uint32)
    _number_in_groups(_eights(letters), begins, ends, groups, keys, holders, ids)
    return ids


def _eights(letters: Bytes) -> Words:
    """Eight bytes from every place, so that a token's key takes two steps whatever its length."""
    return np.ndarray((len(letters) - 7,), "<u8", letters, strides=(1,))


@helper
def _key(eights: Words, start: np.uint64, size: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A token of up to sixteen bytes is its own key, filled up with a byte that UTF-8 never has.

    The key of a longer one starts with that byte and holds a hash, and needs a second look.
    """
    row = _TWO * min(size, _KEY)
    head, tail = eights[start] | _BEYOND[row], eights[start + _EIGHT] | _BEYOND[row + _ONE]
    if size > _KEY:
        return _LONG, _hashed(eights, start, size) + head * _STIR
    return head, tail


@helper
def _hashed(eights: Words, start: np.uint64, size: np.uint64) -> np.uint64:
    """Of a long token, but for its first eight bytes."""
    mixed = size
    while size > _EIGHT:
        size -= _EIGHT
        mixed = (mixed ^ eights[start + size]) * _MIX
        mixed ^= mixed >> _HALF
    return mixed


@helper
def _same(eights: Words, begins: Codes, ends: Codes, token: int, other: int) -> bool:
    """Of two long tokens."""
    first, second = np.uint64(begins[token]), np.uint64(begins[other])
    size = np.uint64(ends[token]) - first
    if size != np.uint64(ends[other]) - second:
        return False
    differences = eights[first] ^ eights[second]
    while size > _EIGHT:
        size -= _EIGHT
        differences |= eights[first + size] ^ eights[second + size]
    return bool(differences == _NONE)


@kernel
def _number(
    eights: Words,
    begins: Codes,
    ends: Codes,
    shift: int,
    slots: Codes,
    keys: Words,
    ids: Codes,
    firsts: Codes,
) -> int:
    """An open hash table whose slots hold an id plus one."""
    known, last = _NONE, np.uint64(len(slots) - 1)
    for token in range(len(ids)):
        start = np.uint64(begins[token])
        size = np.uint64(ends[token]) - start
        head, tail = _key(eights, start, size)
        slot = (head * _STIR + tail * _MIX) >> np.uint64(shift)
        while True:
            found = np.uint64(slots[slot])
            if found == _NONE:
                known += _ONE
                slots[slot] = found = known
                keys[_TWO * found], keys[_TWO * found + _ONE], firsts[found] = head, tail, token
                break
            if keys[_TWO * found] ^ head | keys[_TWO * found + _ONE] ^ tail == _NONE and (
                size <= _KEY or _same(eights, begins, ends, token, firsts[found])
            ):
                break
            slot = (slot + _ONE) & last
        ids[token] = found - _ONE
    return int(known)


@kernel
def _number_in_groups(
    eights: Words, begins: Codes, ends: Codes, groups: Ints, keys: Words, holders: Codes, ids: Codes
) -> None:
    """An open hash table whose slots are the ids. A new token takes the path of a known one."""
    for group in range(groups.shape[1] - 1):
        count, bits = 0, _LEAST_BITS
        for row in range(len(groups)):
            count += groups[row, group + 1] - groups[row, group]
        while 1 << bits < _SLOTS_PER_TOKEN * count:
            bits += 1
        shift, last = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
        for row in range(len(groups)):
            for place in range(groups[row, group], groups[row, group + 1]):
                token = np.uint64(place)
                start = np.uint64(begins[token])
                size = np.uint64(ends[token]) - start
                head, tail = _key(eights, start, size)
                slot = (head * _STIR + tail * _MIX) >> shift
                while True:
                    held = keys[_TWO * slot]
                    unlike = held ^ head | keys[_TWO * slot + _ONE] ^ tail
                    if min(unlike, held ^ _FREE) == _NONE and (
                        size <= _KEY
                        or held == _FREE
                        or _same(eights, begins, ends, place, holders[slot])
                    ):
                        break
                    slot = (slot + _ONE) & last
                keys[_TWO * slot], keys[_TWO * slot + _ONE] = head, tail
                holders[slot], ids[token] = token, slot
        for row in range(len(groups)):
            for place in range(groups[row, group], groups[row, group + 1]):
                keys[_TWO * np.uint64(ids[np.uint64(place)])] = _FREE
