"""Two-sided tests, and intervals, for the difference of two systems on the same units."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.core.arrays import Floats, Ints
from workbench.core.run import Run
from workbench.stats.resampling import BUCKETS, Weights, bootstrap, pooled, quickest, weighted
from workbench.stats.tally import Tally

_ROUNDING = 1e-9
"""Differences closer than this share of the scores are ties."""
_LEAST_P = 1e-300


@dataclass(frozen=True, eq=False)
class Tested:
    p: Floats
    """One for each measure of the tallies; NaN where the difference is undefined."""
    signature: str


def mcnemar(fixed: int, broken: int) -> float:
    """The exact test on the examples that only one of two systems gets right.

    >>> round(mcnemar(8, 1), 7)
    0.0390625
    """
    from scipy.special import bdtr

    if abs(fixed - broken) <= 1:
        return 1.0
    return float(np.clip(2 * bdtr(min(fixed, broken), fixed + broken, 0.5), _LEAST_P, 1.0))


def randomization(baseline: Tally, system: Tally, trials: int, seed: int, run: Run) -> Tested:
    """How often swapping the two systems on random units gives a gap as wide as theirs.

    A trial that ties counts, so identical systems get p = 1.
    """
    generator = np.random.default_rng(seed)
    pool = pooled([baseline, system], seed)
    shift = quickest(pool.matrices[1] - pool.matrices[0])
    before, after = baseline.totals(), system.totals()
    first, second = baseline.score(), system.score()
    observed = np.abs(second - first) - _ROUNDING * np.maximum(np.abs(first), np.abs(second))
    as_wide = np.zeros(len(observed))
    defined = np.zeros(len(observed))
    for size in replace(pool, matrices=(shift,)).blocks(trials, run):
        moved = weighted(_swaps(pool.counts, size, generator), shift, run)
        gaps = np.abs(system.finished(after - moved) - baseline.finished(before + moved))
        as_wide += (gaps >= observed).sum(axis=0)
        defined += np.isfinite(gaps).sum(axis=0)
    p = np.where(np.isfinite(observed), (1 + as_wide) / (1 + defined), np.nan)
    buckets = f"-buckets-{BUCKETS}" if pool.bucketed else ""
    return Tested(p, f"test:randomization-{trials}{buckets}|seed:{seed}")


def paired_bootstrap(
    baseline: Tally, system: Tally, resamples: int, seed: int, run: Run
) -> tuple[Floats, str]:
    """System minus baseline in each resample, the same units for both, and the signature."""
    draws = bootstrap([baseline, system], resamples, seed, run)
    return draws.values[1] - draws.values[0], f"paired:yes|{draws.signature}"


def bootstrap_p(differences: Floats) -> Floats:
    """Twice the smaller share of resampled differences on one side of 0, for each column.

    It is never below 1 / (resamples + 1), the least that the resamples can show.
    """
    defined = np.isfinite(differences).sum(axis=0)
    fewer = np.minimum((differences <= 0).sum(axis=0), (differences >= 0).sum(axis=0))
    p = np.clip(2 * fewer / np.maximum(defined, 1), 1 / (defined + 1), 1.0)
    return np.where(defined > 0, p, np.nan)


def _swaps(counts: Ints, trials: int, generator: np.random.Generator) -> Weights:
    """How many units of each row change sides in each trial."""
    if counts.max(initial=1) > 1:
        return generator.binomial(counts, 0.5, (trials, len(counts))).astype(np.float64)
    packed = generator.integers(0, 256, (trials, -(-len(counts) // 8)), dtype=np.uint8)
    return np.unpackbits(packed, axis=1, count=len(counts))
