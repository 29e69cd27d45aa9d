"""Signs that a metric is gamed: odd ranks, a pull towards length, copies and trivial baselines."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analyses.compare.comparison import FEW, Comparison
from workbench.analyses.compare.contrasts import Contrast
from workbench.analyses.compare.options import CompareOptions
from workbench.analyses.compare.preparing import prepare
from workbench.analyses.compare.scoreboard import Scores, directed, scores_chart, scores_of
from workbench.analyses.compare.summary import QUICK_RECORDS
from workbench.analyses.compare.surface import (
    TEXT_KINDS,
    length_ratios,
    levelled,
    surface_grid,
    surface_sentences,
)
from workbench.analyses.estimates import estimate
from workbench.analyses.gauges import Gauge
from workbench.analyses.logs.views import settings_grid
from workbench.analyses.tasks.task import Views
from workbench.analyses.tasks.text_options import TextOptions
from workbench.core.arrays import Floats
from workbench.core.cache import digest
from workbench.core.options import options_of
from workbench.core.run import Run
from workbench.core.words import counted, quoted
from workbench.data.cells import arrow, is_list, is_text, series
from workbench.data.dataset import ITEM, Dataset, System
from workbench.data.masks import record_mask
from workbench.data.rules import Column, Test, all_of
from workbench.report.charts import Guide
from workbench.report.grids import Cell, Grid, number_cell, result_cell
from workbench.report.numbers import UNDEFINED, written
from workbench.report.results import Measure, Result
from workbench.stats.places import centred_ranks, places, rank_tally, within_groups

_FOLLOWS_LENGTH = 0.3
_PENDING = "The checks that read all examples again are still to come."
_MANY_COPIES = 0.01
_COPY_COLUMNS = frozenset({"prediction", "input", "reference"})
_SCORING_OPTIONS = {*options_of(TextOptions), "positive", "labels"} - {"by", "where"}
"""What a trivial baseline is scored with: not the options that read a system's answers."""


def checks_view(comparison: Comparison, scores: Scores, pair: Contrast | None, run: Run) -> Views:
    """At a glance, a large set gets only the checks that need no more than its scores."""
    dataset = comparison.dataset
    hurried = comparison.options.extent == "glance" and len(dataset.records) > QUICK_RECORDS
    names = tuple(gauge.key for gauge in comparison.gauges)
    name, trivial = (
        ("", {})
        if hurried
        else comparison.once(
            ("trivial", names), lambda: _trivial_scores(comparison, run.part(0, 0.4))
        )
    )
    grid, notes = _ranks(comparison, scores, name, trivial)
    grids = {"ranks": grid}
    lengths, more = (None, [_PENDING]) if hurried else _length_pull(comparison, run.part(0.4, 0.5))
    notes += more
    if dataset.kind in TEXT_KINDS and not hurried:
        grids["outputs"], more = _outputs(comparison, run.part(0.5, 0.6))
        notes += more
        if pair and (found := levelled(comparison, run.part(0.6, 1))):
            grids["surface"] = surface_grid(comparison, pair, found, run.part(1, 1))
            notes += surface_sentences(pair, found)
    further = {"length": lengths, "settings": settings_grid(comparison.dataset.systems)}
    grids |= {key: one for key, one in further.items() if one}
    chart = replace(scores_chart(comparison, run.part(1, 1)), label="")
    if (floor := trivial.get(comparison.lead.key)) and floor.value is not None:
        chart = replace(chart, layers=(*chart.layers, Guide("x", floor.value, name)))
    return Views({"trivial": chart}, grids, tuple(notes or ["These checks found nothing odd."]))


def _ranks(
    comparison: Comparison, scores: Scores, name: str, trivial: dict[str, Result]
) -> tuple[Grid, list[str]]:
    systems, gauges = comparison.dataset.systems, comparison.gauges
    results = [[scores.get((one.id, gauge.measure)) for gauge in gauges] for one in systems]
    merits = np.array([[r.value if r else None for r in row] for row in results], dtype=float)
    merits *= [gauge.sign for gauge in gauges]
    ranks = places(merits)
    notes, rows = [], []
    for place, (system, own, found) in enumerate(zip(systems, ranks, results, strict=True)):
        odd = _odd_rank(own, len(systems))
        if odd is not None and not _clearly_swapped(place, odd, ranks, results):
            odd = None
        if odd is not None:
            rest = np.delete(own, odd)
            span = " to ".join(dict.fromkeys(f"{f(rest):.0f}" for f in (np.nanmin, np.nanmax)))
            notes.append(
                f"{quoted(system.name)} ranks {own[odd]:.0f} on {gauges[odd].measure.title}, "
                f"but {span} on the other metrics."
            )
        cells = [
            replace(result_cell(result), mark=f" #{rank:.0f}", strong=at == odd)
            if result and result.value is not None
            else Cell(UNDEFINED)
            for at, (result, rank) in enumerate(zip(found, own, strict=True))
        ]
        rows.append((Cell(system.name, colour=system.colour), *cells))
    if trivial:
        floors = [trivial.get(gauge.key) for gauge in gauges]
        cells = [Cell(name), *(result_cell(one) if one else Cell(UNDEFINED) for one in floors)]
        rows.append(tuple(replace(cell, muted=True) for cell in cells))
        notes += _beaten(comparison, scores, name, trivial)
    header = ("System", *(directed(gauge.measure) for gauge in gauges))
    bold = any(cell.strong for row in rows for cell in row)
    note = "# gives the rank." + " Bold: a rank far from the other metrics'." * bold
    return Grid("Ranks", header, tuple(rows), (note,)), notes


def _odd_rank(ranks: Floats, systems: int) -> int | None:
    """The metric that puts a system furthest from all the others do, if that is far."""
    known = np.flatnonzero(np.isfinite(ranks))
    if len(known) < 2:
        return None
    gaps = [np.abs(ranks[known[known != at]] - ranks[at]).min() for at in known]
    return int(known[np.argmax(gaps)]) if max(gaps) >= max(systems / 3, 1) else None


def _clearly_swapped(
    place: int, odd: int, ranks: Floats, results: list[list[Result | None]]
) -> bool:
    """Whether a system that this one passes on the odd metric alone lies outside its interval."""
    own = results[place][odd]
    sides = np.sign(ranks - ranks[place])
    usual = np.nansum(np.delete(sides, odd, axis=1), axis=1)
    rivals = [results[at][odd] for at in np.flatnonzero(sides[:, odd] * usual < 0)]
    values = [rival.value for rival in rivals if rival and rival.value is not None]
    if own is None or own.low is None or own.high is None:
        return bool(values)
    return any(not own.low <= value <= own.high for value in values)


def _beaten(
    comparison: Comparison, scores: Scores, name: str, trivial: dict[str, Result]
) -> list[str]:
    lead = comparison.lead
    floor = trivial.get(lead.key)
    if floor is None or floor.value is None:
        return []
    return [
        f"{quoted(system.name)} does no better on {lead.measure.title} than a trivial baseline "
        f"({name.lower()}: {written(floor.value, floor.form)})."
        for system in comparison.dataset.systems
        if (own := scores.get((system.id, lead.measure))) and own.value is not None
        if lead.sign * (own.value - floor.value) <= 0
    ]


def _trivial_scores(comparison: Comparison, run: Run) -> tuple[str, dict[str, Result]]:
    """What the majority label, or a copy of the input, scores on the selection, by gauge."""
    dataset, items = comparison.dataset, comparison.items
    names = tuple(dict.fromkeys(g.measure.name for g in comparison.gauges if _has_floor(g)))
    if dataset.kind == "classification" and dataset.items["reference"].iloc[items].notna().any():
        name, label = "Majority label", dataset.items["reference"].iloc[items].mode().iloc[0]
        outputs = series(pa.repeat(pa.scalar(label, pa.large_string()), len(items)))
    elif dataset.kind in TEXT_KINDS and "input" in dataset.items:
        name, outputs = "Copy of the input", dataset.items["input"].iloc[items]
    else:
        return "", {}
    if not (names and len(items)):
        return "", {}
    texts = [column for column in ("input", "reference", "references") if column in dataset.items]
    if dataset.kind == "classification":
        texts = ["reference"]
    kept = dataset.items[texts].iloc[items].reset_index(drop=True)
    if dataset.kind == "classification":
        kept["reference"] = series(arrow(kept["reference"]).cast(pa.large_string()))
    records = {ITEM: np.arange(len(items)), "prediction": outputs.reset_index(drop=True)}
    alone = Dataset(
        dataset.kind,
        kept,
        pd.DataFrame(
            {
                **records,
                "system": pd.Categorical.from_codes(
                    np.zeros(len(items), np.int8), pd.Index([name])
                ),
            }
        ),
        (System(name, name),),
        fingerprint=digest(dataset.fingerprint, name, hashlib.sha256(items.data).digest()),
    )
    return name, _scores_alone(comparison, alone, names, run.apart())


def _has_floor(gauge: Gauge) -> bool:
    """Whether a trivial output can be scored without a file's scores or probabilities."""
    measure = gauge.measure
    return measure.method != "ranks" and measure.name not in ("mean", "brier")


def _scores_alone(
    comparison: Comparison, dataset: Dataset, names: tuple[str, ...], run: Run
) -> dict[str, Result]:
    stored = comparison.options.changed()
    kept = {name: value for name, value in stored.items() if name in _SCORING_OPTIONS}
    alone = prepare(dataset, CompareOptions.restored({**kept, "metrics": names}), run)
    scores = scores_of(alone, alone.whole, run)
    return {measure.name: result for (_, measure), result in scores.items() if not measure.group}


def _length_pull(comparison: Comparison, run: Run) -> tuple[Grid | None, list[str]]:
    """How each per-example score goes with being longer than other systems on that example."""
    dataset, records = comparison.dataset, comparison.whole.records
    if dataset.kind == "classification" or "prediction" not in dataset.records:
        return None, []
    outputs = arrow(dataset.records["prediction"])
    if is_list(outputs) or not is_text(outputs) or records.sum() < FEW:
        return None, []

    @cache
    def lengths() -> Floats:
        return np.log1p(np.asarray(pc.utf8_length(outputs).fill_null(0), dtype=np.float64))

    rows, notes = [], []
    for gauge, step in run.steps([one for one in comparison.gauges if one.measure.column]):
        correlation = partial(_length_correlation, comparison, gauge, lengths, step)
        pull = comparison.once(("length pull", gauge.prepared, gauge.at), correlation)
        follows = abs(pull.value or 0) >= _FOLLOWS_LENGTH
        rows.append((Cell(gauge.measure.title), replace(result_cell(pull), strong=follows)))
        if follows:
            side = "longer" if (pull.value or 0) > 0 else "shorter"
            figure = f"{rows[-1][1].text} {rows[-1][1].interval}".strip()
            notes.append(
                f"{gauge.measure.title} follows length: {side} outputs score better (ρ = {figure})."
            )
    within = " Outputs are set against others for the same example." * bool(comparison.others)
    note = f"Spearman's ρ of a better score with a longer output.{within}"
    return Grid("Score and length", ("Metric", "ρ"), tuple(rows), (note,)) if rows else None, notes


def _length_correlation(
    comparison: Comparison, gauge: Gauge, lengths: Callable[[], Floats], run: Run
) -> Result:
    """An example's outputs are resampled together. A click sorts the examples by the score."""
    dataset, name = comparison.dataset, gauge.measure.column or ""
    merit = gauge.sign * dataset.column(name).to_numpy(dtype=np.float64, na_value=np.nan)
    known = comparison.whole.records & np.isfinite(merit)
    holds = dataset.items_with(known)
    items, units = np.flatnonzero(holds), (np.cumsum(holds) - 1)[dataset.item_of[known]]
    groups = units if comparison.others else np.zeros_like(units)
    ranks = []
    for values, step in run.part(0, 0.5).steps((merit, lengths())):
        relative = within_groups(values[known], groups)
        step.check()
        ranks.append(centred_ranks(relative, step))
    run.check()
    outputs = rank_tally(ranks[0], ranks[1], units)
    settings = f"on:{gauge.key}|within:{'example' if comparison.others else 'none'}"
    title = f"{gauge.measure.title} with length"
    measure = Measure("length_correlation", title, settings, column=name)
    tally = comparison.independent(items, outputs)
    [found] = estimate(tally, [measure], None, comparison.options, run.part(0.5, 1))
    return replace(found, n=len(items), higher_is_better=gauge.measure.higher_is_better)


def _outputs(comparison: Comparison, run: Run) -> tuple[Grid, list[str]]:
    """Each system's length ratio, and how often it returns the input where that is wrong."""
    dataset, ratios = comparison.dataset, length_ratios(comparison, run)
    shown = comparison.without(_COPY_COLUMNS)
    with_input = "input" in dataset.items
    rows, notes = [], []
    for system, _ in run.part(1, 1).steps(dataset.systems):
        row = [Cell(system.name, colour=system.colour), result_cell(ratios[system.id])]
        if with_input:
            rule = all_of(
                Test(comparison.scored.column("prediction", system), "=", Column("input")),
                Test(Column("reference"), "!=", Column("input")),
            )
            copies = int(dataset.items_with(record_mask(dataset, rule))[shown.items].sum())
            row.append(number_cell(copies, "count", rule))
            if copies > _MANY_COPIES * len(shown.items):
                notes.append(
                    f"{quoted(system.name)} copies the input in {counted(copies, 'example')}."
                )
        rows.append(tuple(row))
    header = ("System", "Length ratio", *["Copies of the input"] * with_input)
    return Grid("Outputs", header, tuple(rows), owns=_COPY_COLUMNS), notes
