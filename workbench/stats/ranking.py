"""How well scores put positive units above negative ones: ROC and precision-recall."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.run import Run
from workbench.stats.tally import LEAST_FOR_SHORTCUT, Narrowing, Tally

COARSE_LEVELS = 1024
"""A large set's areas are resampled over about this many levels of score."""
_CACHED_LEVELS = 1 << 16
_Counts = NDArray[np.int32]


class Levels(NamedTuple):
    """The positive and the negative weight at each level of score, highest first, and the weights
    at or above each level: `hits` and `misses`. These have the shape (draws, levels), and may be a
    stretch of a longer ranking, whose whole weights come last."""

    positives: Floats
    negatives: Floats
    hits: Floats
    misses: Floats
    all_positives: Floats
    all_negatives: Floats


RankMeasure = Callable[[Levels], Floats]
"""Gives one value per draw. A ranking's value is the sum of its stretches' values."""


class _Side(NamedTuple):
    """The positive or the negative units of one ranking."""

    units: Ints
    """From the highest score down."""
    reached: Ints
    """How many of them lie at or above each level, after a 0."""

    def running(self, chosen: Bools) -> _Counts:
        """How many of the first so many units are chosen. No step jumps about in much memory, as
        adding each unit to its level would."""
        counts = np.zeros(len(self.units) + 1, np.int32)
        np.cumsum(chosen.take(self.units, mode="clip"), out=counts[1:], dtype=np.int32)
        return counts


def _running(weights: Floats) -> Floats:
    # For a single row of a matrix, numpy would keep the interpreter lock however long it is.
    return np.cumsum(weights[0])[None] if len(weights) == 1 else np.cumsum(weights, axis=1)


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", one, other))


def roc_auc(levels: Levels) -> Floats:
    """The chance that a positive outscores a negative; a tie counts as half."""
    above = _dot(levels.hits, levels.negatives) - _dot(levels.positives, levels.negatives) / 2
    return above / (levels.all_positives * levels.all_negatives)


def average_precision(levels: Levels) -> Floats:
    """The sum over thresholds of the rise in recall times the precision there."""
    flagged = levels.hits + levels.misses
    np.maximum(flagged, np.finfo(float).tiny, out=flagged)
    precision = np.divide(levels.hits, flagged, out=flagged)
    return _dot(precision, levels.positives) / levels.all_positives


def recall_at(false_positive_rate: float) -> RankMeasure:
    """The best true-positive rate of a threshold whose false-positive rate is at most this."""

    def measure(levels: Levels) -> Floats:
        total = levels.all_negatives
        allowed = levels.misses <= (false_positive_rate + 1e-12) * total[:, None]
        recall = (levels.positives * allowed).sum(axis=1) / levels.all_positives
        return np.where(total > 0, recall, np.nan)

    return measure


def ranking_tally(
    scores: Floats,
    positive: Bools,
    *measures: RankMeasure,
    apart: Ints | None = None,
    run: Run | None = None,
) -> Tally:
    """A tally of these measures with a unit per score. A unit whose score is NaN weighs nothing.

    With a column per class in `scores` and `positive`, each measure is the mean of the classes'
    one-against-the-rest values, over the classes where it is defined. Units with different
    numbers in `apart`, such as two systems', are ranked apart and must not be scored together.
    """
    from scipy.sparse import csr_array

    if scores.ndim == 1:
        scores, positive = scores[:, None], positive[:, None]
    known = ~np.isnan(scores)
    sets = [np.arange(len(scores))] if apart is None else _members(apart)
    places = np.zeros(scores.shape, np.int64)
    edges = [0]
    rankings: list[list[tuple[_Side, _Side]]] = [[] for _ in sets]
    for column in range(scores.shape[1]):
        for at, step in (run or Run()).steps(range(len(sets))):
            units = sets[at][known[sets[at], column]]
            units = units[np.argsort(-scores[units, column])]
            step.check()
            places[units, column] = levels = _levels(scores[units, column], positive[units, column])
            if len(sets[at]) >= LEAST_FOR_SHORTCUT:
                rankings[at].append(_sides(units, levels, positive[units, column]))
        count = int(places[:, column].max(initial=0)) + 1
        places[:, column] += edges[-1] + count * ~positive[:, column]
        edges.append(edges[-1] + 2 * count)
    starts = np.arange(len(scores) + 1) * scores.shape[1]
    entries = known.ravel().astype(np.float64), places.ravel(), starts
    return Tally(
        csr_array(entries, shape=(len(scores), edges[-1])),
        partial(_finish, edges, measures),
        narrowed=partial(_narrow, edges, measures),
        filled=scores.shape[1],
        shortcut=partial(_in_order, rankings, apart, len(scores), measures),
    )


def _sides(units: Ints, levels: Ints, positive: Bools) -> tuple[_Side, _Side]:
    count = int(levels.max(initial=0)) + 1
    first, second = (
        _Side(units[side], np.append(0, np.cumsum(np.bincount(levels[side], minlength=count))))
        for side in (positive, ~positive)
    )
    return first, second


def _in_order(
    rankings: Sequence[Sequence[tuple[_Side, _Side]]],
    apart: Ints | None,
    size: int,
    measures: Sequence[RankMeasure],
    units: Ints,
) -> Floats | None:
    """The measures of some units, each class's from one pass down its ranking.

    None unless each unit is there once, in one ranking.
    """
    chosen = np.zeros(size, bool)
    chosen[units] = True
    classes = []
    for sides in rankings[0 if apart is None else apart[units[0]]]:
        counts = [side.running(chosen) for side in sides]
        if sum(own[-1] for own in counts) != len(units):
            return None
        parts = [[measure(one) for measure in measures] for one in _stretches(sides, counts)]
        classes.append(np.sum(parts, axis=0))
    return _averaged(classes)[0, :] if classes else None


def _stretches(sides: Sequence[_Side], counts: Sequence[_Counts]) -> Iterator[Levels]:
    """A ranking in pieces that stay in the processor's cache while they are measured."""
    totals = [own[-1:].astype(np.float64) for own in counts]
    for start in range(0, len(sides[0].reached) - 1, _CACHED_LEVELS):
        hits, misses = (
            own.take(side.reached[None, start : start + _CACHED_LEVELS + 1]).astype(np.float64)
            for side, own in zip(sides, counts, strict=True)
        )
        yield Levels(np.diff(hits), np.diff(misses), hits[:, 1:], misses[:, 1:], *totals)


def _members(groups: Ints) -> list[Ints]:
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def _halves(edges: Sequence[int], totals: NDArray[Any]) -> list[list[NDArray[Any]]]:
    """Each class's positive and negative weights by level."""
    return [np.hsplit(block, 2) for block in np.hsplit(totals, edges[1:-1])]


def _finish(edges: Sequence[int], measures: Sequence[RankMeasure], totals: Floats) -> Floats:
    def measured(positives: Floats, negatives: Floats) -> Floats:
        hits, misses = _running(positives), _running(negatives)
        levels = Levels(positives, negatives, hits, misses, hits[:, -1], misses[:, -1])
        return np.array([measure(levels) for measure in measures])

    return _averaged([measured(*pair) for pair in _halves(edges, totals)])


def _averaged(classes: Sequence[Floats]) -> Floats:
    """From each class's (measures, draws) to (draws, measures)."""
    values = np.array(classes)
    return np.asarray(np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)).T


def _narrow(
    edges: Sequence[int], measures: Sequence[RankMeasure], totals: Floats, rough: bool
) -> Narrowing:
    """Without the levels that these units lack. If `rough`, neighbours are merged as well, so
    that no merged level holds much of either side."""
    from scipy.sparse import csr_array

    # A rate at one threshold, unlike an area, depends on the order within a merged level.
    rough = rough and set(measures) <= {roc_auc, average_precision}
    targets, narrow_edges, roughness = np.empty(len(totals), np.int32), [0], ""
    for sides, own in zip(_halves(edges, totals), _halves(edges, targets), strict=True):
        held = np.logical_or(*sides)
        if rough and np.count_nonzero(held) - 1 > 2 * COARSE_LEVELS:
            levels, roughness = _coarse_levels(*sides), f"levels-{COARSE_LEVELS}"
        else:
            levels = np.maximum(np.cumsum(held) - 1, 0)
        count = int(levels.max()) + 1
        np.add(levels, narrow_edges[-1], out=own[0])
        np.add(levels, narrow_edges[-1] + count, out=own[1])
        narrow_edges.append(narrow_edges[-1] + 2 * count)
    parts = np.ones(len(totals)), targets, np.arange(len(totals) + 1, dtype=np.int32)
    merging = csr_array(parts, shape=(len(totals), narrow_edges[-1]))
    return Narrowing(merging, partial(_finish, narrow_edges, measures), roughness)


def _coarse_levels(positives: Floats, negatives: Floats) -> _Counts:
    """Where the middle of each level lies, by the mean of the two sides' shares above it."""
    halves = positives / (4 * max(positives.sum(), 1))
    halves += negatives / (4 * max(negatives.sum(), 1))
    middles = np.cumsum(halves)
    middles *= 2
    middles -= halves
    middles *= COARSE_LEVELS
    return middles.astype(np.int32)


@dataclass(frozen=True, eq=False)
class Curve:
    """The counts at or above each distinct score, from the highest down, after one for none."""

    thresholds: Floats
    true_positives: Floats
    false_positives: Floats

    @property
    def recall(self) -> Floats:
        return _shares(self.true_positives, self.true_positives[-1])

    @property
    def false_positive_rate(self) -> Floats:
        return _shares(self.false_positives, self.false_positives[-1])

    @property
    def precision(self) -> Floats:
        return _shares(self.true_positives, self.true_positives + self.false_positives)

    def thinned(self, most: int = 1000) -> "Curve":
        """About `most` of its points, evenly spaced along the ROC curve: enough to draw."""
        if len(self.thresholds) <= most:
            return self
        way = np.nan_to_num(self.recall) + np.nan_to_num(self.false_positive_rate)
        kept = np.unique([0, 1, *np.searchsorted(way, np.linspace(0, way[-1], most))])
        return Curve(self.thresholds[kept], self.true_positives[kept], self.false_positives[kept])


def curve(scores: Floats, positive: Bools) -> Curve:
    """The curve of the units whose score is not NaN. Its first threshold is infinite."""
    known = ~np.isnan(scores)
    ordered = np.sort(scores[known])
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])
    distinct, positives = ordered[firsts], np.sort(scores[known & positive])
    hits = np.append(0.0, len(positives) - np.searchsorted(positives, distinct)[::-1])
    misses = np.append(0.0, len(ordered) - firsts[::-1]) - hits
    return Curve(np.append(np.inf, distinct[::-1]), hits, misses)


def _levels(scores: Floats, positive: Bools) -> Ints:
    """The level of each of some falling scores. Neighbouring scores that only negatives have share
    one, which changes no measure under any weights and keeps the tally narrow."""
    ranks = np.cumsum(np.append(False, scores[1:] != scores[:-1])[: len(scores)])
    held = np.bincount(ranks[positive], minlength=ranks.max(initial=0) + 1) > 0
    merged = np.append(0, np.cumsum(held[1:] | held[:-1]))
    return np.asarray(merged[ranks])


def _shares(counts: Floats, totals: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return counts / totals
