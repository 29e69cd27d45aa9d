"""Columns as Arrow arrays, and single cells as Python values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.core.arrays import Bools, Ints
from workbench.core.frames import pd
from workbench.core.run import Run
from workbench.data.rules import NUMBER

_COPIED_AT_ONCE = 1 << 23


def arrow(column: "pd.Series[Any]") -> Any:
    """A column as one Arrow array, in which a missing value is null and categories are values."""
    values = whole_array(pa.array(column, from_pandas=True))
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def whole_array(values: Any) -> Any:
    """An Arrow array in one piece. `combine_chunks` would copy even a single one."""
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def buffers(texts: Any) -> tuple[NDArray[np.uint8], Ints]:
    """The bytes of an array of `large_string`, and where each text starts in them."""
    _, places, data = texts.buffers()
    offsets = np.zeros(1, np.int64)
    if len(texts):
        offsets = np.frombuffer(places, np.int64, len(texts) + 1, 8 * texts.offset)
    content = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    content.flags.writeable = False
    return content, offsets - offsets[0]


def concatenated(pieces: Sequence[Any], run: Run) -> Any:
    """As `pa.concat_arrays`. Much text is copied on all cores, and that can be cancelled."""
    if pieces[0].type != pa.large_string() or sum(one.nbytes for one in pieces) < _COPIED_AT_ONCE:
        return pa.concat_arrays(pieces)
    parts = list(map(buffers, pieces))
    starts = np.cumsum([0, *(len(data) for data, _ in parts)])
    whole = np.empty(starts[-1], np.uint8)
    copies = [
        (
            whole[start : start + len(data)][at : at + _COPIED_AT_ONCE],
            data[at : at + _COPIED_AT_ONCE],
        )
        for start, (data, _) in zip(starts, parts, strict=False)
        for at in range(0, len(data), _COPIED_AT_ONCE)
    ]
    run.silent().map(lambda pair: np.copyto(*pair), copies)
    ends = (offsets[1:] + start for start, (_, offsets) in zip(starts, parts, strict=False))
    known = pa.concat_arrays([one.is_valid() for one in pieces])
    arrays: Any = (known.buffers()[1], np.concatenate([[0], *ends]), whole)
    return pa.Array.from_buffers(pa.large_string(), len(known), list(map(pa.py_buffer, arrays)))


def first_bytes(texts: Any) -> NDArray[np.int8]:
    """Above 32 only where a `large_string` starts with a visible ASCII character."""
    data, offsets = buffers(texts)
    if not len(data):
        return np.zeros(len(texts), np.int8)
    return data.view(np.int8).take(offsets[:-1], mode="clip") * (offsets[1:] > offsets[:-1])


def blanks(texts: Any) -> Bools:
    """Which of some `large_string` texts are empty or all white space. A null one is neither."""
    blank = first_bytes(texts) <= ord(" ")
    if not blank.any():
        return blank
    doubtful = texts if blank.all() else texts.filter(blank)
    found = pc.or_(pc.equal(doubtful, pa.scalar("")), pc.utf8_is_space(doubtful))
    blank[blank] = np.asarray(found.fill_null(False))
    return blank


def series(values: Any) -> "pd.Series[Any]":
    """An Arrow array as a column of a dataset; text and lists are not copied."""
    if is_list(values):
        return pd.Series(pd.arrays.ArrowExtensionArray(values))
    return pd.Series(values.to_pandas())


def is_list(values: Any) -> bool:
    return pa.types.is_list(values.type) or pa.types.is_large_list(values.type)


def is_text(values: Any) -> bool:
    """Whether the cells, or the members of the lists in them, are text."""
    kind = values.type.value_type if is_list(values) else values.type
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def is_numeric(values: Any) -> bool:
    kind = values.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def numbers(values: Any) -> Any:
    """The cells as floats; text that spells no number becomes null."""
    if is_numeric(values):
        return values.cast(pa.float64(), safe=False)
    if is_list(values):
        return pa.nulls(len(values), pa.float64())
    texts = pc.utf8_trim_whitespace(values.cast(pa.large_string()))
    readable = pc.match_substring_regex(texts, f"^{NUMBER.pattern}$")
    return pc.if_else(readable, texts, None).cast(pa.float64())


def cell(column: "pd.Series[Any]", row: int) -> Any:
    """One cell as a plain Python value; None if it is missing or `row` is -1."""
    value = None if row < 0 else column.array[row]
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return value if isinstance(value, str | list) or not pd.isna(value) else None
