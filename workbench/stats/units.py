"""What single units contribute to a tally's measures."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.core.arrays import Floats, Ints
from workbench.stats.tally import Matrix, Tally

_BLOCK_NUMBERS = 1 << 20
_STEP = 1e-6
_WIDE = 100


def ratio_tally(tops: Matrix, bottoms: Matrix, codes: Ints | None = None) -> Tally:
    """For each column, the sum of `tops` over that of `bottoms`."""
    rows = np.hstack([tops, bottoms])
    return Tally(rows, lambda totals: np.divide(*np.hsplit(totals, 2)), codes)


def narrowest(tally: Tally, measure: int) -> tuple[Tally, int]:
    """A tally and this measure's place in it. Of a wide one, a share needs just two columns."""
    if measure not in tally.shares or tally.codes is None or tally.rows.shape[1] < _WIDE:
        return tally, measure
    tops, bottoms = (_dense(tally.rows[:, [at]])[:, 0] for at in tally.shares[measure])
    kinds, pairs = pd.factorize(tops + 1j * bottoms)
    return ratio_tally(pairs.real[:, None], pairs.imag[:, None], kinds.take(tally.codes)), 0


def unit_values(tally: Tally, measure: int) -> Floats:
    """One measure of each unit, scored alone."""
    if measure in tally.shares:
        tops, bottoms = (_dense(tally.rows[:, [at]]) for at in tally.shares[measure])
        tally, measure = ratio_tally(tops, bottoms, tally.codes), 0
    if tally.codes is not None and not tally.repeats:
        tally = Tally(tally.per_unit, tally.finish)
    kinds, width = tally.rows.shape
    size = max(1, _BLOCK_NUMBERS // width)
    values = np.empty(kinds)
    for start in range(0, kinds, size):
        block = _dense(tally.rows[start : start + size])
        values[start : start + size] = tally.finished(block.astype(np.float64))[:, measure]
    return values if tally.codes is None else values[tally.codes]


def outcomes(tally: Tally, measure: int, source: Tally) -> NDArray[np.int8] | None:
    """1 for each unit that is right, -1 if wrong, 0 if undefined; None if one is partly right.

    The rows of the `source` that the units were taken from are judged only once.
    """

    def of_rows() -> NDArray[np.int8]:
        values = unit_values(replace(tally, codes=None), measure).round(9)
        kinds = [values == 1, values == 0, np.isnan(values)]
        return np.select(kinds, [1, -1, 0], 2).astype(np.int8)

    found = (source if tally.rows is source.rows else tally).once(("outcomes", measure), of_rows)
    found = found if tally.codes is None else found.take(tally.codes)
    return None if (found == 2).any() else found


def influences(tally: Tally, measure: int) -> Floats:
    """Each unit's pull on a measure: a set of units scores about the whole plus their mean pull.

    This lets a corpus score such as BLEU be treated as a mean.
    """
    totals = tally.totals()
    whole = tally.finished(totals[None])[0, measure]
    steps = _STEP * np.maximum(np.abs(totals), 1.0)
    used = np.array(tally.shares[measure]) if measure in tally.shares else np.flatnonzero(totals)
    slopes = np.zeros(len(totals))
    size = max(1, _BLOCK_NUMBERS // len(totals))
    for start in range(0, len(used), size):
        places = used[start : start + size]
        nudged = np.tile(totals, (len(places), 1))
        nudged[np.arange(len(places)), places] += steps[places]
        slopes[places] = (tally.finished(nudged)[:, measure] - whole) / steps[places]
    slopes = np.nan_to_num(slopes) * len(tally)
    pulls = (tally.rows @ slopes)[tally.codes] if tally.repeats else tally.per_unit @ slopes
    return np.asarray(pulls - pulls.mean())


def _dense(matrix: Matrix) -> Matrix:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
