"""A bit for each byte of a text, so that 64 bytes are passed over in one step."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from workbench.metrics.text.characters import Codes
from workbench.metrics.text.compiling import kernel
from workbench.metrics.text.kernels.scratch import empty

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

_AT_ONCE = 8
_ONE, _STEP = np.uint64(1), np.uint64(_AT_ONCE)


def packed(flags: NDArray[Any]) -> Words:
    """Flags whose number is a multiple of 64. Bit k of a word is its k-th flag."""
    return np.packbits(flags, bitorder="little").view("<u8")


def places_of(bits: Words) -> Codes:
    """Which bits are set, rising."""
    counts = np.bitwise_count(bits)
    places = empty(int(counts.sum()) + _AT_ONCE, np.uint32)
    _places_of(bits, counts, places)
    return places[:-_AT_ONCE]


@intrinsic  # type: ignore[untyped-decorator]
def _lowest(_: Any, word: Any) -> Any:
    """The place of a word's lowest set bit, or 64: one instruction."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return word(word), build


@kernel
def _places_of(bits: Words, counts: Bytes, places: Codes) -> None:
    """Writing too many and then over them spares a guess at where each word's loop ends."""
    total = np.uint64(0)
    for block in range(len(bits)):
        word, at, first = bits[block], total, np.uint64(64 * block)
        total += counts[block]
        while True:
            for step in range(_AT_ONCE):
                places[at + np.uint64(step)] = first + _lowest(word)
                word &= word - _ONE
            at += _STEP
            if at >= total:
                break
