"""`score`: how good each system is."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, product
from operator import itemgetter

import numpy as np

from workbench.analyses.analysis import Analysis, each
from workbench.analyses.estimates import Slice, estimate, slices
from workbench.analyses.logs.issues import is_log, issue_sentences
from workbench.analyses.scoring import examples_of, score_dataset
from workbench.analyses.tasks.distribution import metric_choices
from workbench.analyses.tasks.task import TASKS, Scored, ScoreOptions, Views
from workbench.core.run import Run
from workbench.data.dataset import Dataset, System
from workbench.data.rules import all_of
from workbench.metrics.metric import Prepared
from workbench.report.grids import Grid, results_grid
from workbench.report.report import Report
from workbench.report.results import Result

_WORTH_THREADS = 200_000
"""From this many records on, metrics are worked out side by side, and so are views that need
no intervals."""


def score(dataset: Dataset, options: ScoreOptions, run: Run) -> Report:
    scored = score_dataset(dataset, options, run.part(0, 0.7))
    if not scored.picked.records.any():
        run.warn("The selection picks no example.")
    parts = scored_slices(scored)
    found, views = _results_and_views(scored, parts, run.part(0.7, 1))
    results = tuple(chain(*found))
    issues = issue_sentences(scored, "") if is_log(dataset) and dataset.kind != "scores" else ()
    return Report(
        results,
        grids={"scores": _headline(scored, parts, found), **views.grids},
        charts=views.charts,
        examples=examples_of(scored),
        notes=(*views.notes, *issues),
        choices={"metrics": metric_choices(scored), **views.choices},
    )


def _results_and_views(
    scored: Scored, parts: list[Slice], run: Run
) -> tuple[list[list[Result]], Views]:
    def results() -> list[list[Result]]:
        return [results_for(scored, part, step) for part, step in run.part(0, 0.85).steps(parts)]

    if scored.options.resamples or not _is_large(scored):
        found = results()
        return found, scored.task.views(scored, tuple(chain(*found)), run.part(0.85, 1))
    with ThreadPoolExecutor(1) as pool:
        views = pool.submit(scored.task.views, scored, (), run.part(0.85, 1))
        return results(), views.result()


def _is_large(scored: Scored) -> bool:
    return len(scored.dataset.records) >= _WORTH_THREADS


def scored_slices(scored: Scored) -> list[Slice]:
    """The whole selection and its slices by `--by`. Prompt variants are never pooled."""
    dataset, by = scored.dataset, scored.options.by
    records = scored.picked.records
    if not (dataset.repeats and "variant" in dataset.records):
        return list(slices(dataset, records, by))
    variants = list(slices(dataset, records, "variant"))[1:]
    if len(variants) < 2:
        return list(slices(dataset, records, by))
    return [
        Slice(
            part.records,
            "; ".join(filter(None, (variant.group, part.group))),
            all_of(variant.rule, part.rule),
        )
        for variant in variants
        for part in slices(dataset, variant.records, None if by == "variant" else by)
    ]


def results_for(scored: Scored, part: Slice, run: Run) -> list[Result]:
    """Every system's results on one slice."""
    dataset, options = scored.dataset, scored.options
    rows = {
        one.id: np.flatnonzero(part.records & dataset.of_system(one)) for one in dataset.systems
    }
    systems = [one for one in dataset.systems if part.group is None or len(rows[one.id])]
    reported = [one for one in scored.prepared if any(m.name in scored.names for m in one.measures)]

    def results(system: System, prepared: Prepared, run: Run) -> list[Result]:
        counted = rows[system.id]
        if prepared.counted is not None and not prepared.counted.all():
            counted = counted[prepared.counted[counted]]
        if dataset.in_order:
            tally = prepared.tally.take(counted)
        else:
            _, tally = scored.units(prepared, part.records & dataset.of_system(system))
        return estimate(
            tally,
            prepared.measures,
            system.name,
            options,
            run,
            within=part,
            only=scored.names,
            binary=len(tally) == len(counted),
        )

    # The widest tallies take longest. If they start first, the cores finish together.
    pairs = sorted(product(systems, reported), key=lambda pair: -pair[1].tally.rows.shape[1])
    if _is_large(scored):
        found = run.map(lambda pair: results(*pair, run.silent()), pairs, "Finding intervals")
    else:
        found = [results(*pair, step) for pair, step in run.steps(pairs, "Finding intervals")]
    places = {system.id: at for at, system in enumerate(systems)}
    placed = [
        (places[system.id], scored.names.index(result.metric), result)
        for (system, _), own in zip(pairs, found, strict=True)
        for result in own
    ]
    return [result for *_, result in sorted(placed, key=itemgetter(0, 1))]


def _headline(scored: Scored, parts: list[Slice], found: list[list[Result]]) -> Grid:
    """The results about whole sets, where each score from a file counts as a metric."""
    shown = [
        replace(result, metric=f"mean {result.title}", group=part.group)
        if result.metric == "mean"
        else result
        for part, results in zip(parts, found, strict=True)
        for result in results
        if result.group == part.group or result.metric == "mean"
    ]
    everything = [result for results in found for result in results]
    return results_grid("Scores", shown or everything, scored.dataset.systems, group_title="Slice")


ANALYSIS = Analysis("score", ScoreOptions, each(score), kinds=tuple(TASKS))
