"""The steps that every analysis of predictions starts with."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from workbench.analyses.estimates import wanted_metrics
from workbench.analyses.logs.detail import with_raw_records
from workbench.analyses.tasks.labels.extraction import extracted
from workbench.analyses.tasks.task import Scored, ScoreOptions, Task, task_named
from workbench.core.options import options_of
from workbench.core.run import Run
from workbench.core.words import counted, quoted
from workbench.data.dataset import Dataset
from workbench.data.recent import Recent
from workbench.data.selection import Selection
from workbench.metrics.means import Mean
from workbench.metrics.metric import Metric, Prepared
from workbench.readers.predictions.build import ABSENT
from workbench.report.details import Detail
from workbench.report.examples import Examples
from workbench.report.numbers import written

_SCORING_OPTIONS = [
    name
    for name in options_of(ScoreOptions)
    if name not in ("where", "by", "system", "seed", "resamples")
]
_SCORES_FIRST = 3
"""With more systems than this, their scores would push the input out of sight."""
_SETTLED, _PREPARED = Recent(3), Recent(3)
"""No selection changes these two steps, so a click repeats neither."""


def score_dataset(
    dataset: Dataset, options: ScoreOptions, run: Run, also: Collection[str] = ()
) -> Scored:
    """Settle a dataset, prepare the metrics that are reported or named, and pick its examples.

    `also` names further metrics or per-example columns to prepare.
    """
    task = task_named(dataset.kind)
    scoring = tuple(getattr(options, name) for name in _SCORING_OPTIONS)
    dataset, metrics = _SETTLED.with_warnings(
        dataset, scoring, partial(_settled, task, dataset, options), run
    )
    known = dict.fromkeys(name for metric in metrics for name in metric.names)
    usual = [*task.usual(dataset, options), *(["mean"] if dataset.scores else [])]
    names = wanted_metrics(options, known, usual)
    selection = Selection.parse(options.where)
    needed = {*names, *also, *selection.columns, options.by, *task.needs(dataset, options)}
    chosen = [metric for metric in metrics if needed & {*metric.names, *metric.columns}]
    dataset, prepared = _PREPARED.with_warnings(
        dataset, repr(chosen), partial(_with_metrics, dataset, chosen), run
    )
    picked = selection.pick(dataset, run.part(1, 1))
    scored = Scored(
        dataset, task, options, names, tuple(known), prepared, selection, picked, later=run.sequel()
    )
    _warn_of_absent(scored, run)
    return scored


def _settled(
    task: Task, dataset: Dataset, options: ScoreOptions, run: Run
) -> tuple[Dataset, list[Metric]]:
    dataset = task.settle(extracted(dataset, options.extract, run), options, run)
    # Always a new dataset, since `Recent` must not be handed its own subject.
    return dataset.with_columns(), [
        *task.metrics(dataset, options, run),
        *map(Mean, dataset.scores),
    ]


def _with_metrics(
    dataset: Dataset, metrics: Sequence[Metric], run: Run
) -> tuple[Dataset, tuple[Prepared, ...]]:
    prepared = tuple(
        _prepared(metric, dataset, part) for metric, part in run.steps(metrics, "Scoring")
    )
    columns = {name: values for one in prepared for name, values in one.columns.items()}
    return with_derived(dataset, columns), prepared


def _warn_of_absent(scored: Scored, run: Run) -> None:
    """Where a run lacks some of the references' ids, say what it scores without them."""
    dataset = scored.dataset
    if ABSENT not in dataset.records or not (measures := scored.measures):
        return
    absent = dataset.records[ABSENT].to_numpy(dtype=bool)
    prepared = next(one for one in scored.prepared if measures[0] in one.measures)
    for system in dataset.systems:
        records = scored.picked.records & dataset.of_system(system)
        if (count := int((records & absent).sum())) and (records & ~absent).any():
            _, tally = scored.units(prepared, records & ~absent)
            value = written(tally.score()[prepared.measures.index(measures[0])], measures[0].form)
            run.warn(
                f"Without the {counted(count, 'example')} that it has no prediction for, "
                f"{quoted(system.name)} scores {value} in {measures[0].title}."
            )


def with_derived(dataset: Dataset, columns: dict[str, object]) -> Dataset:
    """The dataset with per-record columns. A file's column of the same name stays, renamed."""
    items = {f"{name} (file)": dataset.items[name] for name in columns if name in dataset.items}
    kept = {f"{name} (file)": dataset.records[name] for name in columns if name in dataset.records}
    return dataset.with_columns(items=items, records={**kept, **columns})


def examples_of(scored: Scored) -> Examples:
    """The table of examples, led by the per-example values of the reported metrics."""
    dataset = scored.dataset
    forms = {measure.column: measure.form for measure in scored.measures if measure.column}
    by_record = dataset.unit == "records" or dataset.repeats

    def describe(row: int) -> Detail:
        item, records = row, np.flatnonzero(dataset.item_of == row)
        if by_record:
            item, records = int(dataset.item_of[row]), np.array([row])
        others = (dataset.records["system"].take(records) != scored.focus.id).to_numpy()
        records = records[np.argsort(others, kind="stable")]
        return with_raw_records(scored.task.describe(scored, item, records), dataset, records)

    first, *others = scored.task.leading
    # Whether a label is right says less than the label itself does.
    main = [name for name in list(forms)[:1] if name != "correct"]
    leading = (*["system"] * by_record, first, *main, *others, *forms)
    score = main[0] if main and not by_record and len(dataset.systems) <= _SCORES_FIRST else None
    return Examples(dataset, scored.picked, leading, tuple(forms.items()), describe, first=score)


def _prepared(metric: Metric, dataset: Dataset, run: Run) -> Prepared:
    if isinstance(metric, Mean):
        # Attached scores, such as people's ratings, change without changing the fingerprint.
        return metric.prepare(dataset, run)
    return run.cached((dataset.fingerprint, metric), lambda inner: metric.prepare(dataset, inner))
