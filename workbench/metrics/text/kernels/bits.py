"""A bit for each of 64 bytes, so that a kernel passes over them in one step."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from workbench.metrics.text.characters import Codes
from workbench.metrics.text.compiling import helper

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

BLOCK = 64
OVERRUN = 8
"""`note_places` may write so many numbers beyond the last."""
_ONE, _STEP = np.uint64(1), np.uint64(OVERRUN)


def _instruction(function: Callable[..., Any]) -> Callable[..., np.uint64]:
    """What the processor does at once, and numba has no word for. Only kernels can call it."""
    return cast(Callable[..., np.uint64], intrinsic(function))


@_instruction
def within(_: Any, data: Any, block: Any, low: Any, count: Any) -> Any:
    """Which bytes of a block have one of the `count` values from `low` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = ir.VectorType(ir.IntType(8), BLOCK)

        def spread(value: Any) -> Any:
            one = builder.insert_element(row(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), BLOCK)(None))

        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(start, row.as_pointer()), [arguments[1]])
        above = builder.sub(builder.load(place, align=1), spread(arguments[2]))
        found = builder.icmp_unsigned("<", above, spread(arguments[3]))
        return builder.bitcast(found, ir.IntType(BLOCK))

    return types.uint64(data, types.intp, types.uint8, types.uint8), build


@_instruction
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@_instruction
def _lowest_bit(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.cttz(
        arguments[0], ir.IntType(1)(0)
    )


@helper
def note_places(word: np.uint64, block: int, places: Codes, noted: np.uint64) -> np.uint64:
    """Add a block's set bits to the `noted` places, and give their new number.

    Writing too many, and later over them, spares the processor a guess at where the loop ends.
    """
    total, first = noted + count_bits(word), np.uint64(BLOCK * block)
    while True:
        for step in range(OVERRUN):
            places[noted + np.uint64(step)] = first + _lowest_bit(word)
            word &= word - _ONE
        noted += _STEP
        if noted >= total:
            return total
