"""Standings: ranks among systems, and values set against their group."""

import numpy as np

from workbench.core.arrays import Floats, Ints
from workbench.core.run import Run
from workbench.stats.tally import Tally


def places(merits: Floats) -> Floats:
    """Each row's rank in each column: 1 for the highest, ties sharing the better; NaN stays.

    >>> places(np.array([[0.5], [0.7], [0.7]])).ravel().tolist()
    [3.0, 1.0, 1.0]
    """
    ahead = (merits[None] > merits[:, None]) & ~np.isclose(merits[None], merits[:, None], 1e-12, 0)
    return np.where(np.isnan(merits), np.nan, 1.0 + ahead.sum(axis=1))


def within_groups(values: Floats, groups: Ints) -> Floats:
    """Each value less the mean of its group."""
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return np.asarray(values - means[groups]).round(12)


def rank_tally(x: Floats, y: Floats, units: Ints) -> Tally:
    """Spearman's ρ of `centred_ranks` as a function of sums, with each pair in one of the `units`.

    Resamples keep the ranks that the whole gave.
    """
    sums = [np.bincount(units, terms) for terms in (None, x, y, x * x, y * y, x * y)]
    return Tally(np.column_stack(sums), _correlation)


def centred_ranks(values: Floats, run: Run) -> Floats:
    """Each value's rank as a share, around 0. Equal values get their mean rank; none is NaN."""
    order = np.argsort(values)
    run.check()
    rising = values.take(order)
    edges = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1], [True]]))
    middles = (edges[1:] + edges[:-1]) / 2 / max(len(values), 1) - 0.5
    run.check()
    ranks = np.empty(len(values))
    ranks[order] = np.repeat(middles, np.diff(edges))[: len(values)]
    return ranks


def _correlation(totals: Floats) -> Floats:
    n, x, y, xx, yy, xy = totals.T
    return np.asarray((n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y)))[:, None]
