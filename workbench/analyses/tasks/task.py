"""What a task of `score` and `compare` is, and the table of them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from workbench.analyses.tasks.label_options import LabelOptions
from workbench.analyses.tasks.text_options import TextOptions
from workbench.core.arrays import Bools, Ints
from workbench.core.lazy import imported
from workbench.core.options import option
from workbench.core.run import Run
from workbench.data.dataset import Dataset, System
from workbench.data.rules import Column
from workbench.data.selection import Picked, Selection
from workbench.metrics.metric import Metric, Prepared
from workbench.report.charts import Chart
from workbench.report.details import Detail
from workbench.report.grids import Grid
from workbench.report.results import Measure, Result
from workbench.stats.tally import Tally

TASKS = {
    "classification": "workbench.analyses.tasks.classification:TASK",
    "generation": "workbench.analyses.tasks.generation:TASK",
    "spans": "workbench.analyses.tasks.spans:TASK",
    "multilabel": "workbench.analyses.tasks.multilabel:TASK",
    "qa": "workbench.analyses.tasks.qa:TASK",
    "speech": "workbench.analyses.tasks.speech:TASK",
    "correction": "workbench.analyses.tasks.correction:TASK",
    "scores": "workbench.analyses.tasks.scores:TASK",
}


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(LabelOptions, TextOptions):
    scope: ClassVar[str] = "score"

    system: str | None = option(
        None, "--system", "System", "the system that charts are about", metavar="NAME"
    )


@dataclass(frozen=True, eq=False)
class Scored:
    """A dataset whose metrics are prepared and whose selection is applied."""

    dataset: Dataset
    """As its task settled it, with every prepared per-example column."""
    task: "Task"
    options: ScoreOptions
    names: tuple[str, ...]
    """The metrics to report."""
    known: tuple[str, ...]
    """The metrics that could be."""
    prepared: tuple[Prepared, ...]
    selection: Selection
    picked: Picked
    later: Run = field(default_factory=Run)
    """For `Task.describe`, which outlives the analysis: the same cache and consent."""

    @property
    def focus(self) -> System:
        """The system that charts are about."""
        return self.dataset.system(self.options.system)

    @cached_property
    def measures(self) -> list[Measure]:
        """The measures to report, in the order in which they were asked for."""
        by_name: dict[str, list[Measure]] = {name: [] for name in self.names}
        for prepared in self.prepared:
            for measure in prepared.measures:
                by_name.get(measure.name, []).append(measure)
        return [measure for named in by_name.values() for measure in named]

    def column(self, name: str, system: System | None = None) -> Column:
        """How a rule names one system's column; by default that of the system in focus."""
        several = len(self.dataset.systems) > 1 and name in self.dataset.records
        return Column(name, (system or self.focus).id if several else None)

    def shown(self, owns: Collection[str]) -> tuple[Bools, Bools | None]:
        """For a chart that selects by these columns: the records to show, and those to mark."""
        others = self.selection.without(owns)
        if others == self.selection:
            return self.picked.records, None
        return others.pick(self.dataset).records, self.picked.records

    def units(self, prepared: Prepared, records: Bools) -> tuple[Ints, Tally]:
        """The items, in order, that some records of one system cover, and a unit for each.

        Several records of an item (epochs) are averaged, since they are not independent.
        """
        rows = np.flatnonzero(records if prepared.counted is None else records & prepared.counted)
        items = self.dataset.item_of.take(rows)
        if (items[1:] > items[:-1]).all():
            return items, prepared.tally.take(rows)
        found, groups, sizes = np.unique(items, return_inverse=True, return_counts=True)
        if len(found) == len(items):
            return found, prepared.tally.take(rows[np.argsort(items)])
        return found, prepared.tally.take(rows).grouped(groups, 1 / sizes[groups])


@dataclass(frozen=True)
class Views:
    """What a task shows beside the headline figures."""

    charts: Mapping[str, Chart] = field(default_factory=dict)
    grids: Mapping[str, Grid] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    choices: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """As `Report.choices`."""


class Task(ABC):
    leading: ClassVar[tuple[str, ...]] = ("input", "reference", "prediction")
    """The first columns of the table of examples; the leading score follows the very first."""

    def settle(self, dataset: Dataset, options: ScoreOptions, run: Run) -> Dataset:
        """The dataset as it is scored (labels matched, answers extracted), with its warnings."""
        return dataset

    @abstractmethod
    def metrics(self, dataset: Dataset, options: ScoreOptions, run: Run) -> Sequence[Metric]:
        """Every metric that applies to a settled dataset, set up but not yet prepared."""

    @abstractmethod
    def usual(self, dataset: Dataset, options: ScoreOptions) -> Sequence[str]:
        """The metrics to report when none is asked for; the first leads."""

    def needs(self, dataset: Dataset, options: ScoreOptions) -> Collection[str]:
        """Metrics or columns that the views use, whether or not they are reported."""
        return ()

    @abstractmethod
    def views(self, scored: Scored, results: Sequence[Result], run: Run) -> Views:
        """`results` only spare work: a view must find for itself what is not among them."""

    @abstractmethod
    def describe(self, scored: Scored, item: int, records: Ints) -> Detail:
        """One item in full with these records of it, the system in focus first."""


def task_named(name: str) -> Task:
    return cast(Task, imported(TASKS[name]))
