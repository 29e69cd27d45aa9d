"""Scores and differences on the slices of one column and on saved selections."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from workbench.analyses.compare.comparison import FEW, Comparison
from workbench.analyses.compare.contrasts import Contrast, contrast, corrected
from workbench.analyses.compare.differences import HOLLOW, difference_axis, difference_row
from workbench.analyses.compare.partitions import Partition, by_column, saved_selections, sliceable
from workbench.analyses.compare.scoreboard import directed, system_scores
from workbench.analyses.compare.weak import candidates, searches
from workbench.analyses.estimates import Slice
from workbench.analyses.forest import Row, forest
from workbench.analyses.gauges import Gauge
from workbench.analyses.tasks.task import Views
from workbench.core.run import Run
from workbench.data.rules import Rule, all_of, columns_of
from workbench.report.charts import Chart
from workbench.report.grids import Cell, Grid, result_cell, size_cell
from workbench.report.numbers import UNDEFINED
from workbench.report.results import Result

_GREY = f"Grey: fewer than {FEW} examples."
Line = tuple[Slice, list[Result | None]]
"""A slice with the baseline's score, and then the system's."""


def slices_view(comparison: Comparison, run: Run) -> Views:
    options = comparison.options
    columns = sliceable(comparison.dataset)
    name = options.slice_by or next(iter(columns), None)
    partitions = [*([by_column(comparison, name)] if name else []), *saved_selections(comparison)]
    if not partitions:
        return Views(notes=("No column describes the examples; save a selection to slice by it.",))
    owns = _columns_named(partitions)
    shown, gauge = comparison.without(owns), comparison.lead
    parts = list(_slices(shown, partitions))
    lines = [_line(shown, gauge, part, step) for part, step in run.part(0, 0.4).steps(parts)]
    found = _contrasts(shown, gauge, parts, run.part(0.4, 0.9))
    charts = {"slice-scores": _scores_chart(comparison, shown, lines)}
    if found:
        charts = {"slices": _differences_chart(comparison, shown, found), **charts}
    grids, notes = _weak_slices(comparison, run.part(0.9, 1))
    return Views(
        {key: replace(chart, owns=owns) for key, chart in charts.items()},
        {"slices": replace(_grid(shown, lines, found), owns=owns), **grids},
        tuple(notes),
    )


def _weak_slices(comparison: Comparison, run: Run) -> tuple[dict[str, Grid], list[str]]:
    if comparison.options.extent == "glance":
        return {}, []
    partitions = candidates(comparison)
    owns = _columns_named([one for one in partitions if not one.saved])
    found = searches(comparison.without(owns), partitions, run)
    grids = {"lost-most" if one.paired else "weakest": one.grid(owns, run) for one in found}
    sure = [one.sentence(run) for one in found if one.sure]
    searched = max((one.searched for one in found), default=0)
    return grids, sure or [f"No slice stands out as weak ({searched:,} tested)."] * bool(found)


def _columns_named(partitions: Sequence[Partition]) -> frozenset[str]:
    rules = [rule for partition in partitions for rule in partition.rules[:1]]
    return frozenset(column.name for column in columns_of(all_of(*rules)))


def _slices(comparison: Comparison, partitions: Sequence[Partition]) -> Iterator[Slice]:
    for partition in partitions:
        codes = partition.codes.astype(np.int32)
        for at, (name, rule) in enumerate(zip(partition.names, partition.rules, strict=True)):
            records = comparison.dataset.records_with(codes == at) & comparison.whole.records
            if records.any():
                yield Slice(records, name, rule)


def _line(comparison: Comparison, gauge: Gauge, part: Slice, run: Run) -> Line:
    systems = [comparison.baseline, *[comparison.system] * bool(comparison.others)]
    scores = (
        system_scores(comparison, gauge.prepared, one, part, run, gauge.at) for one in systems
    )
    return part, [found.get(gauge.measure) for found in scores]


def _contrasts(
    comparison: Comparison, gauge: Gauge, parts: Sequence[Slice], run: Run
) -> list[Contrast]:
    if not comparison.others:
        return []
    pair = comparison.pair
    found = [
        one
        for part, step in run.steps(parts, "Testing slices")
        for one in contrast(
            comparison, gauge.prepared, pair, part, step, tests=len(parts), only=gauge.at
        )
    ]
    return corrected(found)


def _grid(comparison: Comparison, lines: Sequence[Line], found: Sequence[Contrast]) -> Grid:
    by_group = {one.group: one for one in found}
    rows = []
    for part, scores in lines:
        n = max((score.n for score in scores if score), default=0)
        results = scores
        if found:
            one = by_group.get(part.group)
            results = [*((one.result(), one.p_results()[1]) if one else (None, None)), *scores]
        cells = [
            result_cell(result, signed=result.metric.endswith("_diff"))
            if result
            else Cell(UNDEFINED)
            for result in results
        ]
        cells = [Cell(part.group or ""), *cells, size_cell(one.n for one in scores if one)]
        rows.append(tuple(replace(cell, rule=part.rule, muted=n < FEW) for cell in cells))
    title = comparison.lead.measure.title
    values = ("Difference", "p (Holm)", "Baseline", "System") if found else (title,)
    return Grid(
        f"{title} by slice",
        ("Slice", *values, "n"),
        tuple(rows),
        (_GREY,) * any(row[0].muted for row in rows),
    )


def _differences_chart(
    comparison: Comparison, shown: Comparison, found: Sequence[Contrast]
) -> Chart:
    rows = [_greyed(difference_row(one, one.group or ""), one.rule) for one in found]
    chart = forest(
        f"{comparison.system.name} against {comparison.baseline.name}, by slice",
        difference_axis(comparison.lead),
        rows,
        zero=True,
        marked=comparison.marked(shown, [one.rule for one in found]),
    )
    return replace(
        chart, caption=_caption(f"Paired 95% intervals. {HOLLOW}", rows), label="Differences"
    )


def _scores_chart(comparison: Comparison, shown: Comparison, lines: Sequence[Line]) -> Chart:
    rows = [
        _greyed(Row(part.group or "", score, system.colour, series=system.name), part.rule)
        for part, scores in lines
        for system, score in zip(comparison.pair, scores, strict=False)
        if score
    ]
    measure = comparison.lead.measure
    marked = comparison.marked(shown, [row.result.rule for row in rows])
    chart = forest(f"{measure.title} by slice", directed(measure), rows, marked=marked)
    return replace(chart, caption=_caption("95% intervals.", rows), label="Scores")


def _caption(text: str, rows: Sequence[Row]) -> str:
    return f"{text} {_GREY}" if any(row.grey for row in rows) else text


def _greyed(row: Row, rule: Rule | None) -> Row:
    return replace(row, result=replace(row.result, rule=rule), grey=row.result.n < FEW)
