"""The bootstrap over tallies, with the same draws for every tally that is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.run import Run
from workbench.stats.tally import Finish, Matrix, Narrowing, Tally

Weights = Floats | NDArray[np.uint8]
BUCKETS = 4096
MOST_EXACT_UNITS = 20_000
_BLOCK_NUMBERS = 1 << 21
_BLOCK_PRODUCTS = 1 << 30
_CACHED_NUMBERS = 1 << 16
_COLUMNS_AT_ONCE = 256
_SPARSE_PRODUCTS = 1 << 22
_EXACT_IN_SINGLE = 1 << 24
_MOST_KEPT_WEIGHTS = 20_000_000
_MULTINOMIAL_COST = 8
"""Drawing one kind's count costs about as much as drawing this many single units."""
_CROWDED = 0.02
"""A sparse matrix that is fuller than this is multiplied faster as a dense one."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The units of several tallies in the form that is cheapest to draw from."""

    counts: Ints
    """How many units each row of the matrices stands for."""
    matrices: tuple[Matrix, ...]
    bucketed: bool = False
    """Whether units were summed into random buckets, which approximates drawing them singly."""

    def blocks(self, draws: int, run: Run) -> Iterator[int]:
        """The sizes of blocks of draws that fit in a few megabytes, and take a moment each."""
        widest = max(max(matrix.shape) for matrix in self.matrices)
        filled = sum(matrix.size for matrix in self.matrices)
        size = max(1, min(_BLOCK_NUMBERS // max(widest, 1), _BLOCK_PRODUCTS // max(filled, 1)))
        for done in range(0, draws, size):
            run.progress(done / draws)
            yield min(size, draws - done)


@dataclass(frozen=True, eq=False)
class Draws:
    values: tuple[Floats, ...]
    """For each tally, its measures in each resample: (resamples, measures)."""
    signature: str


def pooled(tallies: Sequence[Tally], seed: int) -> Pool:
    """Tallies over the same units, with equal units merged, or else bucketed if they are many."""
    if merged := _merged(tallies):
        return merged
    return _unmerged(tallies, seed)


def bootstrap(tallies: Sequence[Tally], resamples: int, seed: int, run: Run) -> Draws:
    """Score each tally on `resamples` draws of its units with replacement. Needs one of each.

    Unless units are merged, a tally's draws do not depend on the others'. It then keeps them, for
    its own interval and for every pair that it is part of.
    """

    def alone(tally: Tally, step: Run) -> tuple[Floats, str]:
        def drawn() -> tuple[Floats, str]:
            return _drawn([tally], _unmerged([tally], seed), resamples, seed, step)[0]

        return tally.once(("draws", resamples, seed), drawn)

    if merged := _merged(tallies):
        found = _drawn(tallies, merged, resamples, seed, run)
    else:
        found = [alone(tally, step) for tally, step in run.steps(tallies)]
    method = max((method for _, method in found), key=len)
    return Draws(tuple(values for values, _ in found), f"ci:{method}|seed:{seed}")


def quickest(matrix: Matrix) -> Matrix:
    """The matrix in the form that `weighted` multiplies fastest.

    Single precision is twice as fast, and exact while all sums are small whole numbers.
    """
    sparse = not isinstance(matrix, np.ndarray)
    if sparse and matrix.nnz <= _CROWDED * np.prod(matrix.shape):
        return matrix
    numbers = matrix.data if sparse else matrix
    small = np.abs(numbers).max(initial=0) * matrix.shape[0] < _EXACT_IN_SINGLE
    matrix = matrix.astype(np.float32 if small and (numbers == numbers.round()).all() else float)
    return matrix.toarray() if sparse else matrix


def weighted(weights: Weights, matrix: Matrix, run: Run) -> Floats:
    """`weights` @ a `quickest` matrix. No row of bytes adds up to more than the matrix has rows.

    Bytes become floats a few rows at a time, within the processor's cache. A large product is
    taken in pieces, so that a new selection need not wait for it.
    """
    if not isinstance(matrix, np.ndarray):
        pieces = np.array_split(weights, len(weights) * matrix.nnz // _SPARSE_PRODUCTS + 1)
        return np.vstack(
            [piece.astype(np.float64) @ matrix for piece, _ in run.silent().steps(pieces)]
        )
    if weights.dtype != np.uint8:
        return np.asarray(weights.astype(np.float64, copy=False) @ matrix)
    size = max(_CACHED_NUMBERS // len(matrix), 16, matrix.shape[1])
    totals = np.empty((len(weights), matrix.shape[1]))
    floats = np.empty((min(size, len(weights)), len(matrix)), matrix.dtype)
    for start in range(0, len(weights), size):
        block = weights[start : start + size]
        floats[: len(block)] = block
        for first in range(0, matrix.shape[1], _COLUMNS_AT_ONCE):
            run.check()
            some = slice(first, first + _COLUMNS_AT_ONCE)
            totals[start : start + size, some] = floats[: len(block)] @ matrix[:, some]
    return totals


def _drawn(
    tallies: Sequence[Tally], pool: Pool, resamples: int, seed: int, run: Run
) -> list[tuple[Floats, str]]:
    """Each tally's measures in each resample, with the name of the method."""
    method = f"bootstrap-{resamples}" + (f"-buckets-{BUCKETS}" if pool.bucketed else "")
    run.check()
    narrowings = [_narrowing(tally, pool) for tally in tallies]
    run.check()
    stand_ins = [
        _stand_in(*own, run) for own in zip(tallies, pool.matrices, narrowings, strict=True)
    ]
    pool = replace(pool, matrices=tuple(one.rows for one in stand_ins))
    blocks: list[list[Floats]] = [[] for _ in tallies]
    for weights in _weight_blocks(pool, resamples, seed, run):
        for found, one in zip(blocks, stand_ins, strict=True):
            found.append(one.finished(weighted(weights, one.rows, run)))
    return [
        (np.concatenate(found), f"{method}-{one.roughness}" if one and one.roughness else method)
        for found, one in zip(blocks, narrowings, strict=True)
    ]


def _merged(tallies: Sequence[Tally]) -> Pool | None:
    """One unit of each kind that the tallies' codes tell apart, if the kinds are few."""
    size = len(tallies[0])
    joint = counts = np.zeros(0, np.int64)
    for tally in tallies:
        if tally.codes is None or not tally.repeats:
            return None
        joint = (
            pd.factorize(joint * tally.rows.shape[0] + tally.codes)[0]
            if len(joint)
            else tally.codes
        )
        counts = np.bincount(joint)
        if np.count_nonzero(counts) * _MULTINOMIAL_COST > size:
            return None
    firsts = _firsts(joint, counts > 0)
    return Pool(counts[joint[firsts]], tuple(_matrix(tally.take(firsts)) for tally in tallies))


def _firsts(kinds: Ints, present: Bools) -> Ints:
    """Where each kind that is `present` first stands, rising. Mostly all are near the start."""
    firsts = np.full(len(present), -1)
    for end in (min(_CACHED_NUMBERS, len(kinds)), len(kinds)):
        firsts[kinds[:end][::-1]] = np.arange(end - 1, -1, -1)
        if firsts[present].min(initial=0) >= 0:
            break
    return np.sort(firsts[present])


def _unmerged(tallies: Sequence[Tally], seed: int) -> Pool:
    size = len(tallies[0])
    if size <= MOST_EXACT_UNITS:
        return Pool(np.ones(size, np.int64), tuple(map(_matrix, tallies)))
    matrices = tuple(one.once(("buckets", seed), partial(_buckets, one, seed)) for one in tallies)
    return Pool(np.ones(BUCKETS, np.int64), matrices, bucketed=True)


def _buckets(tally: Tally, seed: int) -> Matrix:
    return tally.dealt(_shuffled(len(tally), seed), BUCKETS)


@lru_cache(maxsize=2)
def _shuffled(size: int, seed: int) -> Ints:
    return np.random.default_rng([seed, 1]).permutation(size)


def _narrowing(tally: Tally, pool: Pool) -> Narrowing | None:
    return tally.narrowed(tally.totals(), pool.bucketed) if tally.narrowed else None


def _stand_in(tally: Tally, matrix: Matrix, narrowing: Narrowing | None, run: Run) -> Tally:
    """The pool's rows of a tally. Rough ones are shifted to give its exact values."""
    finish = tally.finish
    if narrowing is not None:
        matrix, finish = narrowing.merged(matrix), narrowing.finish
    run.check()
    if narrowing is not None and narrowing.roughness:
        finish = partial(_shifted, finish, tally.score() - Tally(matrix, finish).score())
    run.check()
    return Tally(quickest(matrix), finish)


def _shifted(finish: Finish, shift: Floats, totals: Floats) -> Floats:
    return finish(totals) + shift


def _matrix(tally: Tally) -> Matrix:
    return tally.per_unit.astype(np.float64)


def _weight_blocks(pool: Pool, draws: int, seed: int, run: Run) -> Iterator[Weights]:
    """How often each row of the pool is drawn: (draws, rows), some draws at a time."""
    generator, units = np.random.default_rng(seed), int(pool.counts.sum())
    if units > len(pool.counts):
        for size in pool.blocks(draws, run):
            yield generator.multinomial(units, pool.counts / units, size).astype(np.float64)
    elif draws * units > _MOST_KEPT_WEIGHTS:
        for size in pool.blocks(draws, run):
            yield _copies(units, size, generator)
    else:
        # Drawing costs more than summing, and every metric and system of a set draws alike.
        kept = run.cached(("draws", units, draws, seed), lambda _: _copies(units, draws, generator))
        done = 0
        for size in pool.blocks(draws, run):
            yield kept[done : done + size]
            done += size


def _copies(units: int, draws: int, generator: np.random.Generator) -> NDArray[np.uint8]:
    copies = np.empty((draws, units), np.uint8)
    size = max(1, _CACHED_NUMBERS // units)
    for start in range(0, draws, size):
        block = copies[start : start + size]
        picks = generator.integers(0, units, block.shape) + units * np.arange(len(block))[:, None]
        block[:] = np.bincount(picks.ravel(), minlength=block.size).reshape(block.shape)
    return copies
