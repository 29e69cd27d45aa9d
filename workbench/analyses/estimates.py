"""From a tally to results with intervals, and the steps around that which analyses share."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.core.arrays import Bools
from workbench.core.errors import Refusal
from workbench.core.options import Options
from workbench.core.run import Run
from workbench.core.words import listed, quoted
from workbench.data.cells import arrow, is_list, numbers
from workbench.data.dataset import Dataset
from workbench.data.rules import Rule, equals, value_text
from workbench.report.results import Measure, Result
from workbench.stats.intervals import percentiles, wilson
from workbench.stats.resampling import bootstrap
from workbench.stats.tally import Tally

MOST_SLICES = 2000


@dataclass(frozen=True, eq=False)
class Slice:
    """Some records that are scored as a set of their own. The whole set has no group."""

    records: Bools
    group: str | None = None
    rule: Rule | None = None


def slices(dataset: Dataset, records: Bools, by: str | None) -> Iterator[Slice]:
    """`records` as a whole, and then per value of the column `by`, as ``COLUMN=value``."""
    yield Slice(records)
    if by is None:
        return
    column = dataset.column(by)
    if is_list(arrow(column.head(1))):
        raise Refusal(f"the column {quoted(by)} holds lists, so results cannot be split by it")
    codes, values = pd.factorize(column, sort=True)
    found = (np.flatnonzero(np.bincount(codes[records] + 1)) - 1).tolist()
    if len(found) > MOST_SLICES:
        raise Refusal(
            f"the column {quoted(by)} has {len(found):,} values; results can be split "
            f"by at most {MOST_SLICES:,}"
        )
    as_numbers = np.append(np.asarray(numbers(arrow(pd.Series(values)))), np.nan)
    for code in sorted(found, key=lambda c: (c < 0, np.nan_to_num(as_numbers[c], nan=np.inf))):
        value = None if code < 0 else values[code]
        name = "(missing)" if value is None else value_text(value)
        yield Slice(records & (codes == code), f"{by}={name}", equals(by, value))


def wanted_metrics(
    options: Options, known: Collection[str], usual: Sequence[str] | None = None
) -> tuple[str, ...]:
    """The metrics that were asked for, else the usual ones, which default to all."""
    for name in options.metrics:
        if name not in known:
            raise Refusal(
                f"there is no metric {quoted(name)} for these data",
                remedy=f"Choose from {listed(known, most=40)}.",
            )
    return tuple(dict.fromkeys(options.metrics or (known if usual is None else usual)))


def estimate(
    tally: Tally,
    measures: Sequence[Measure],
    system: str | None,
    options: Options,
    run: Run,
    *,
    within: Slice | None = None,
    only: Collection[str] | None = None,
    binary: bool = True,
) -> list[Result]:
    """The tally's measures, or `only` those named, each with its 95% interval.

    Pass ``binary=False`` where units hold several outcomes each, so that Wilson's interval does
    not apply. A measure about a label that none of the units has is left out.
    """
    values = tally.score() if len(tally) else np.full(len(measures), np.nan)
    chosen = [(at, one) for at, one in enumerate(measures) if only is None or one.name in only]
    exact = {at for at, measure in chosen if binary and measure.method == "binary"}
    lows = highs = np.full(len(measures), np.nan)
    method = ""
    if options.resamples and len(tally) > 1 and len(exact) < len(chosen):
        draws = bootstrap([tally], options.resamples, options.seed, run)
        lows, highs = percentiles(draws.values[0])
        method = draws.signature
    results, figures = [], list(zip(values.tolist(), lows.tolist(), highs.tolist(), strict=False))
    group, rule = (within.group, within.rule) if within else (None, None)
    for at, measure in chosen:
        value, low, high = figures[at]
        n = tally.size(measure.size_column)
        if n == 0 and measure.group is not None and math.isnan(value):
            continue
        results.append(
            measure.result(
                system,
                value,
                n,
                wilson(value, n) if at in exact else (low, high),
                method="ci:wilson" if at in exact else method,
                group=group,
                rule=rule,
            )
        )
    return results
