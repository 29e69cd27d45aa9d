"""The difference of two systems on a measure, with its interval and its test."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from workbench.analyses.compare.comparison import Comparison, Pair, Relation
from workbench.analyses.estimates import Slice
from workbench.core.arrays import Floats, Ints
from workbench.core.run import Run
from workbench.data.dataset import System
from workbench.data.rules import Rule, all_of
from workbench.metrics.metric import Prepared
from workbench.report.numbers import Form
from workbench.report.results import Measure, Result
from workbench.stats.corrections import ALPHA, holm_within, trials_for
from workbench.stats.intervals import percentiles
from workbench.stats.paired import bootstrap_p, mcnemar, paired_bootstrap, randomization
from workbench.stats.tally import Tally
from workbench.stats.units import narrowest, outcomes


@dataclass(frozen=True)
class Figures:
    """What was found for one measure. NaN is undefined, or not resampled."""

    n: int
    before: float
    after: float
    low: float = math.nan
    high: float = math.nan
    error: float = math.nan
    """The standard error of the difference."""
    interval: str = ""
    p: float = math.nan
    test: str = ""
    flips: tuple[int, int] | None = None
    """Where each example is right or wrong: how many went from 0 to 1, and from 1 to 0."""


@dataclass(frozen=True, eq=False)
class Contrast:
    baseline: System
    system: System
    measure: Measure
    figures: Figures
    group: str | None = None
    rule: Rule | None = None
    examples: Callable[[Relation], Rule] | None = None
    """Gives the examples on which the system's own score relates so to the baseline's."""
    adjusted: float = math.nan
    """The p-value after Holm's correction for `tests` tests."""
    tests: int = 1

    @property
    def difference(self) -> float:
        return self.figures.after - self.figures.before

    @property
    def gain(self) -> float:
        """The difference, positive where the system is the better."""
        return self.difference if self.measure.higher_is_better else -self.difference

    @property
    def tested(self) -> bool:
        return not math.isnan(self.adjusted)

    @property
    def significant(self) -> bool:
        return self.adjusted < ALPHA

    @property
    def outcome(self) -> str:
        if self.significant:
            return "better" if self.gain > 0 else "worse"
        return "unclear" if self.tested else "not tested"

    def result(self) -> Result:
        """`M_diff`, which opens the examples on which the two systems differ."""
        found = self.figures
        differing = self.examples and self.examples("!=")
        result = self.derived("diff", "difference", self.difference, found.interval)
        if result.value is not None and not math.isnan(found.low + found.high):
            result = replace(result, low=float(found.low), high=float(found.high))
        return replace(result, rule=all_of(result.rule, differing) if differing else result.rule)

    def p_results(self) -> list[Result]:
        found = self.figures
        corrected = f"{found.test}|holm:{self.tests}" if found.test else ""
        return [
            self.derived("p", "p", found.p, found.test, "p"),
            self.derived("p_holm", "p (Holm)", self.adjusted, corrected, "p"),
        ]

    def flip_results(self) -> list[Result]:
        """`fixed` and `broken`, where each example is right or wrong."""
        if self.figures.flips is None:
            return []
        relations: tuple[Relation, ...] = (">", "<")
        flips = list(zip(self.figures.flips, relations, strict=True))
        flips = flips if self.measure.higher_is_better else flips[::-1]
        settings = f"on:{self.measure.title}|baseline:{self.baseline.name}"
        return [
            Measure(name, name.capitalize(), settings, "count", group=self.measure.group).result(
                self.system.name,
                count,
                self.figures.n,
                group=self.group,
                rule=all_of(self.rule, self.examples and self.examples(relation)),
            )
            for name, (count, relation) in zip(("fixed", "broken"), flips, strict=True)
        ]

    def derived(
        self, ending: str, title: str, value: float, method: str, form: Form | None = None
    ) -> Result:
        """The result `M_ending` about this pair."""
        measure = self.measure
        return replace(
            measure,
            name=f"{measure.name}_{ending}",
            title=f"{measure.title} {title}",
            form=form or measure.form,
            settings="|".join(filter(None, (measure.settings, f"baseline:{self.baseline.name}"))),
        ).result(
            self.system.name, value, self.figures.n, method=method, group=self.group, rule=self.rule
        )


def contrast(
    comparison: Comparison,
    prepared: Prepared,
    pair: Pair,
    part: Slice,
    run: Run,
    *,
    tests: int = 1,
    intervals: bool = True,
    only: int | None = None,
) -> list[Contrast]:
    """One pair on a metric's reported measures, uncorrected, fit to be one of `tests` tests.

    `only` is the place of the one measure that is wanted.
    """
    trials = trials_for(tests, comparison.options.resamples)
    places = comparison.reported(prepared) if only is None else (only,)
    found = comparison.once(
        (prepared, places, pair[0].id, pair[1].id, part.rule, trials, intervals),
        lambda: _figures(comparison, prepared, places, pair, part, trials, intervals, run),
    )

    def examples(column: str | None) -> Callable[[Relation], Rule] | None:
        if column is None:
            return None
        return cache(lambda relation: comparison.relation(column, relation, pair, part.records))

    measures = prepared.measures
    return [
        Contrast(*pair, measures[at], figures, part.group, part.rule, examples(measures[at].column))
        for at, figures in found.items()
    ]


def contrasts(
    comparison: Comparison, pairs: Sequence[Pair], part: Slice, run: Run, tests: int = 1
) -> list[Contrast]:
    """Every reported measure for these pairs, each measure corrected over the pairs."""
    scored = comparison.scored
    found = [
        one
        for pair, step in run.steps(pairs, "Testing differences")
        for prepared in scored.prepared
        for one in contrast(comparison, prepared, pair, part, step, tests=max(tests, len(pairs)))
    ]
    found.sort(key=lambda one: _place(scored.names, one.measure))
    return corrected(found, lambda one: (one.measure.name, one.measure.group))


def untested(
    comparison: Comparison, measure: Measure, at: int, items: Ints, pair: Sequence[Tally], run: Run
) -> Contrast:
    """The difference on the baseline's and the system's units of some items, with its interval."""
    (first, _), (second, at) = (narrowest(tally, at) for tally in pair)
    first, second = (comparison.independent(items, tally) for tally in (first, second))
    figures, options = (
        Figures(len(items), first.score()[at], second.score()[at]),
        comparison.options,
    )
    if options.resamples and len(first) > 1:
        draws, method = paired_bootstrap(first, second, options.resamples, options.seed, run)
        figures = with_interval(figures, draws[:, at], comparison.signed(method))
    return Contrast(*comparison.pair, measure, figures)


def corrected(
    found: Sequence[Contrast], family: Callable[[Contrast], Hashable] = lambda _: None
) -> list[Contrast]:
    """The contrasts with Holm's correction within each family; by default they are one."""
    numbers: dict[Hashable, int] = {}
    families = np.array([numbers.setdefault(family(one), len(numbers)) for one in found], np.int64)
    adjusted, tests = holm_within(np.array([one.figures.p for one in found]), families)
    tests = np.where(tests, tests, np.bincount(families, minlength=len(tests)))[families]
    return [
        replace(one, adjusted=p, tests=count)
        for one, p, count in zip(found, adjusted.tolist(), tests.tolist(), strict=True)
    ]


def results_of(found: Iterable[Contrast]) -> list[Result]:
    """The command's results. `fixed` and `broken` come once for each system and group."""
    results: dict[tuple[str | None, str | None, str], Result] = {}
    for one in found:
        for result in (one.result(), *one.p_results(), *one.flip_results()):
            results.setdefault((result.system, result.group, result.metric), result)
    return list(results.values())


def _place(names: Sequence[str], measure: Measure) -> int:
    return names.index(measure.name) if measure.name in names else len(names)


def _figures(
    comparison: Comparison,
    prepared: Prepared,
    places: Sequence[int],
    pair: Pair,
    part: Slice,
    trials: int,
    intervals: bool,
    run: Run,
) -> dict[int, Figures]:
    """By each measure's place in the tally."""
    measures = {at: prepared.measures[at] for at in places}
    if not measures:
        return {}
    items, tallies = comparison.units(prepared, pair, part)
    if not len(items):
        return {}
    found = _observed(tallies, measures, prepared.tally)
    if comparison.clusters is None:
        for at, figures in found.items():
            if figures.flips is not None:
                found[at] = replace(figures, p=mcnemar(*figures.flips), test="test:mcnemar-exact")
    first, second = (comparison.independent(items, tally) for tally in tallies)
    if not trials or len(first) < 2:
        return found
    seed = comparison.options.seed
    by_ranks = [at for at in found if measures[at].method == "ranks"]
    by_swaps = [at for at in found if not found[at].test and at not in by_ranks]
    if intervals or by_ranks:
        resamples = trials if by_ranks else comparison.options.resamples
        draws, method = paired_bootstrap(first, second, resamples, seed, run.part(0, 0.6))
        method = comparison.signed(method)
        found = {at: with_interval(one, draws[:, at], method) for at, one in found.items()}
        for at in by_ranks:
            p = float(bootstrap_p(draws[:, [at]])[0])
            found[at] = replace(found[at], p=p, test=f"test:bootstrap|{method}")
    if by_swaps:
        tested = comparison.once(
            (prepared, "swaps", pair[0].id, pair[1].id, part.rule, trials),
            lambda: randomization(first, second, trials, seed, run.part(0.6, 1)),
        )
        test = comparison.signed(tested.signature)
        found |= {at: replace(found[at], p=float(tested.p[at]), test=test) for at in by_swaps}
    return found


def with_interval(figures: Figures, draws: Floats, method: str) -> Figures:
    """With the interval and the standard error that resampled differences give."""
    (low,), (high,) = percentiles(draws[:, None])
    defined = draws[np.isfinite(draws)]
    error = float(defined.std()) if len(defined) > 1 else math.nan
    return replace(figures, low=float(low), high=float(high), error=error, interval=method)


def _observed(
    tallies: Sequence[Tally], measures: dict[int, Measure], source: Tally
) -> dict[int, Figures]:
    """The scores and counts. A measure about a label that neither system meets is left out."""
    before, after = (tally.score() for tally in tallies)
    found = {}
    for at, measure in measures.items():
        n = tallies[0].size(measure.size_column)
        if n or measure.group is None or not np.isnan(after[at] - before[at]):
            flips = _flips(tallies, at, source) if measure.method == "binary" else None
            found[at] = Figures(n, float(before[at]), float(after[at]), flips=flips)
    return found


def _flips(tallies: Sequence[Tally], at: int, source: Tally) -> tuple[int, int] | None:
    """None where an example's several outcomes average to something between 0 and 1."""
    before, after = (outcomes(tally, at, source) for tally in tallies)
    if before is None or after is None:
        return None
    steps = after - before
    return int(np.count_nonzero(steps == 2)), int(np.count_nonzero(steps == -2))
