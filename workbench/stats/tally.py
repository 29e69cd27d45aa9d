"""The shape that every metric takes, so that intervals and tests are written once."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from workbench.core.arrays import Floats, Ints

T = TypeVar("T")
Matrix = Any
"""A two-dimensional numpy array, or a `scipy.sparse.csr_array` where most entries are 0."""
Finish = Callable[[Floats], Floats]
"""From totals of shape (draws, numbers) to values of shape (draws, measures); NaN is undefined."""
_BLOCK_ROWS = 1 << 14
"""So many rows stay in the processor's cache between being gathered and being summed."""
LEAST_FOR_SHORTCUT = 50_000
_FEW_OF_ALL = 8
"""Picking out a sparse row costs about as much as passing over this many."""


@dataclass(frozen=True, eq=False)
class Narrowing:
    """Fewer numbers per unit, whose measures vary between resamples as the exact ones do."""

    merging: Matrix
    """Takes totals to the narrow totals: (numbers, fewer), with a single 1 in each row."""
    finish: Finish
    roughness: str = ""
    """What the signature must say, if the measures are not exactly the same."""

    def merged(self, rows: Matrix) -> Matrix:
        """Rows of totals, narrowed. Sparse ones need only their columns renumbered."""
        from scipy.sparse import csr_array

        if isinstance(rows, np.ndarray):
            return rows @ self.merging
        entries = rows.data, self.merging.indices.take(rows.indices), rows.indptr
        return csr_array(entries, shape=(rows.shape[0], self.merging.shape[1]))


@dataclass(frozen=True, eq=False)
class Tally:
    """A few numbers per unit (an example, a vote, a task), and the values that their sums give.

    A slice or a resample is a weight per unit. Where many units hold the same numbers (the cells
    of a confusion matrix), `rows` holds each kind once and `codes` gives each unit's kind.
    """

    rows: Matrix
    finish: Finish
    codes: Ints | None = None
    shares: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """The measures that are one column's total over another's, which spares calling `finish`."""
    narrowed: Callable[[Floats, bool], Narrowing] | None = None
    """For very wide rows: a stand-in to resample, given the totals and whether it may be rough."""
    filled: int = 0
    """For sparse rows that all store the same number of entries: that number. It speeds sums."""
    shortcut: Callable[[Ints], Floats | None] | None = None
    """The measures of many of the rows by a quicker way than their totals, if there is one."""

    def __post_init__(self) -> None:
        # `take` would otherwise lay out all rows anew for each block.
        if isinstance(self.rows, np.ndarray):
            object.__setattr__(self, "rows", np.ascontiguousarray(self.rows))

    def __len__(self) -> int:
        return int(self.rows.shape[0]) if self.codes is None else len(self.codes)

    @property
    def per_unit(self) -> Matrix:
        """A row for each unit."""
        return self.rows if self.codes is None else self.rows[self.codes]

    @property
    def repeats(self) -> bool:
        """Whether there are more units than rows, so that counting kinds is the cheaper way."""
        return len(self) > int(self.rows.shape[0])

    @cached_property
    def _known(self) -> dict[Hashable, Any]:
        return {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What follows from this tally alone, kept as long as the tally is."""
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])

    def totals(self, weights: Floats | None = None) -> Floats:
        """The weighted sum of the units' numbers. Unweighted, it is kept, and cannot be changed."""
        if weights is None:
            return self.once("totals", lambda: _frozen(self._summed(None)))
        return self._summed(weights)

    def _summed(self, weights: Floats | None) -> Floats:
        if isinstance(self.rows, np.ndarray) and not self.repeats:
            return self._gathered(weights)
        if self.filled and self.codes is not None and weights is None:
            amounts, places = self._entries(self.codes)
            return np.asarray(np.bincount(places, amounts, self.rows.shape[1]), dtype=np.float64)
        if self.codes is not None and _FEW_OF_ALL * len(self) < self.rows.shape[0]:
            return Tally(self.per_unit, self.finish)._summed(weights)
        if self.codes is not None:
            weights = np.bincount(self.codes, weights, self.rows.shape[0]).astype(np.float64)
        weights = np.ones(len(self)) if weights is None else weights
        return np.asarray(weights @ self.rows, dtype=np.float64)

    def score(self, weights: Floats | None = None) -> Floats:
        """Each measure's value."""
        if weights is None:
            return self.once("score", self._scored).copy()
        return self.finished(self.totals(weights)[None])[0, :]

    def _scored(self) -> Floats:
        if self.shortcut and self.codes is not None and len(self) >= LEAST_FOR_SHORTCUT:
            with np.errstate(divide="ignore", invalid="ignore"):
                if (values := self.shortcut(self.codes)) is not None:
                    return values
        return self.finished(self.totals()[None])[0, :]

    def size(self, column: int | None) -> int:
        """The total of a column that counts something, or else the number of units."""
        return len(self) if column is None else round(self.totals().item(column))

    def finished(self, totals: Floats) -> Floats:
        """`finish`, with a division by zero quietly giving NaN."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.finish(totals)

    def take(self, units: Ints) -> "Tally":
        """These units alone, in this order. No row is copied."""
        return replace(
            self, codes=np.asarray(units) if self.codes is None else self.codes.take(units)
        )

    def grouped(self, groups: Ints, weights: Floats | None = None) -> "Tally":
        """One unit per group, numbered from 0, for units that must be resampled together."""
        from scipy.sparse import csr_array

        if self.codes is not None and self.repeats:
            rows, kinds = self.rows, self.codes
        else:
            rows, kinds = self.per_unit, np.arange(len(self))
        weights = np.ones(len(self)) if weights is None else weights
        shape = (int(groups.max(initial=-1)) + 1, rows.shape[0])
        summed = csr_array((weights, (groups, kinds)), shape=shape) @ rows
        return replace(self, rows=summed, codes=None, filled=0, shortcut=None)

    def dealt(self, order: Ints, hands: int) -> Matrix:
        """The sums of `hands` groups, to which the units are dealt in turn, in this order."""
        if self.filled:
            return self._dealt_entries(order, hands)
        if not isinstance(self.rows, np.ndarray):
            groups = np.empty(len(order), np.int64)
            groups[order] = np.arange(len(order)) % hands
            return self.grouped(groups).rows
        places = order if self.codes is None else self.codes[order]
        sums = np.zeros((hands, self.rows.shape[1]))
        for start in range(0, len(places), hands):
            block = self.rows.take(places[start : start + hands], axis=0)
            sums[: len(block)] += block
        return sums

    def _entries(self, rows: Ints) -> tuple[Floats, Ints]:
        """What these `filled` rows store, one row after another: the amounts and their columns."""
        amounts, places = (
            stored.reshape(-1, self.filled).take(rows, axis=0).ravel()
            for stored in (self.rows.data, self.rows.indices)
        )
        return amounts, places

    def _dealt_entries(self, order: Ints, hands: int) -> Matrix:
        """A sparse row may name a column twice, so a hand is just its units' entries."""
        from scipy.sparse import csr_array

        rows = order if self.codes is None else self.codes[order]
        dealt = [rows[hand::hands] for hand in range(hands)]
        starts = np.cumsum([0, *map(len, dealt)]) * self.filled
        entries = (*self._entries(np.concatenate(dealt)), starts)
        sums = csr_array(entries, shape=(hands, self.rows.shape[1]))
        return sums.toarray() if sums.nnz > np.prod(sums.shape) else sums

    def _gathered(self, weights: Floats | None) -> Floats:
        summed, ones = np.zeros(self.rows.shape[1]), np.ones(min(len(self), _BLOCK_ROWS))
        for start in range(0, len(self), _BLOCK_ROWS):
            some = slice(start, start + _BLOCK_ROWS)
            block = self.rows[some] if self.codes is None else self.rows.take(self.codes[some], 0)
            if weights is None and len(block) == _BLOCK_ROWS:
                block = _folded(block)
            own = ones[: len(block)] if weights is None else weights[some]
            summed += own @ block.astype(np.float64, copy=False)
        return summed


def compact(rows: Matrix) -> Matrix:
    """Small whole numbers in two bytes each, since a large selection's sum waits for memory."""
    if len(rows) < _BLOCK_ROWS or not 0 <= rows.min() <= rows.max() <= np.iinfo(np.int16).max:
        return rows
    small = rows.astype(np.int16)
    return small if rows.dtype.kind == "i" or (small == rows).all() else rows


def _frozen(values: Floats) -> Floats:
    values.flags.writeable = False
    return values


def _folded(block: Matrix) -> Matrix:
    """Fewer rows with the same sums. Long stretches add faster than short rows do."""
    kind = np.promote_types(block.dtype, np.int32)
    return block.reshape(16, -1).sum(axis=0, dtype=kind).reshape(-1, block.shape[1])


def mean_tally(values: Floats) -> Tally:
    """The means of one or more columns of values, each over the units where it is not NaN."""
    columns = values[:, None] if values.ndim == 1 else values
    known = ~np.isnan(columns)
    return Tally(np.hstack([np.where(known, columns, 0.0), known]), _ratio_of_halves)


def _ratio_of_halves(totals: Floats) -> Floats:
    sums, counts = np.hsplit(totals, 2)
    return sums / counts
