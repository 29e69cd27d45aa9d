"""Scores of a classifier's probabilities: how well they rank, and whether they can be believed."""

from dataclasses import dataclass

import numpy as np

from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.run import Run
from workbench.data.dataset import Dataset
from workbench.metrics.labels.single import Coded
from workbench.metrics.metric import Prepared
from workbench.report.results import Measure
from workbench.stats.ranking import average_precision, ranking_tally, roc_auc
from workbench.stats.tally import Tally, mean_tally

BINS = 10
EDGES = np.arange(BINS + 1) / BINS
CLASS_PREFIX = "probability:"


@dataclass(frozen=True)
class Events:
    """Which columns hold the chance of what."""

    columns: tuple[str, ...]
    labels: tuple[str, ...] = ()
    """The label that each column is about. With none, it is the chance of being right."""

    @property
    def settings(self) -> str:
        if len(self.labels) > 1:
            return f"classes:{len(self.labels)}"
        return f"positive:{self.labels[0]}" if self.labels else "of:confidence"

    def read(self, dataset: Dataset) -> tuple[Floats, Bools, Bools]:
        """The chances and what came true, a column per event; and the records that have both."""
        coded = Coded.of(dataset)
        chances = np.column_stack([floats(dataset, name) for name in self.columns])
        places = {label: at for at, label in enumerate(coded.labels)}
        expected = [places[label] for label in self.labels] or coded.prediction[:, None]
        came_true = coded.reference[:, None] == expected
        return chances, came_true, (coded.reference >= 0) & ~np.isnan(chances).any(axis=1)


def floats(dataset: Dataset, name: str) -> Floats:
    return dataset.column(name).to_numpy(dtype=np.float64, na_value=np.nan)


def bin_of(chances: Floats) -> Ints:
    """The bins are [0, 0.1], (0.1, 0.2], …"""
    bins = np.zeros(chances.shape, np.int8)
    for edge in EDGES[1:-1]:
        bins += chances > edge
    return bins.astype(np.int64)


def improper(dataset: Dataset, chances: Floats) -> Bools:
    """The records of the systems that have a value outside 0 to 1."""
    outside = ((chances < 0) | (chances > 1)).reshape(len(chances), -1).any(axis=1)
    systems = dataset.records["system"].cat.codes.to_numpy()
    return np.asarray(np.isin(systems, np.unique(systems[outside])) if outside.any() else outside)


@dataclass(frozen=True)
class Ranking:
    """ROC AUC and average precision; of several classes, the mean of each against the rest."""

    events: Events
    names = ("roc_auc", "average_precision")
    columns = ()

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        chances, came_true, counted = self.events.read(dataset)
        settings = self.events.settings + "|average:macro-ovr" * (chances.shape[1] > 1)
        measures = (
            Measure("roc_auc", "ROC AUC", settings, method="ranks"),
            Measure("average_precision", "Average precision", settings, method="ranks"),
        )
        systems = dataset.records["system"].cat.codes.to_numpy().astype(np.int64)
        tally = ranking_tally(
            chances, came_true, roc_auc, average_precision, apart=systems, run=run
        )
        return Prepared(measures, tally, counted=counted)


@dataclass(frozen=True)
class Brier:
    """The mean squared error of the probabilities, summed over the classes if each has one."""

    events: Events
    names = ("brier",)
    columns = ()

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        chances, came_true, counted = self.events.read(dataset)
        errors = ((chances - came_true) ** 2).sum(axis=1)
        errors[improper(dataset, chances)] = np.nan
        measure = Measure("brier", "Brier score", self.events.settings, higher_is_better=False)
        return Prepared((measure,), mean_tally(errors), counted=counted)


@dataclass(frozen=True)
class Calibration:
    """The expected calibration error of one column."""

    events: Events
    names = ("ece",)
    columns = ()

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        from scipy.sparse import csr_array

        chances, came_true, counted = self.events.read(dataset)
        usable = counted & ~improper(dataset, chances)
        gaps = np.where(usable, chances[:, 0] - came_true[:, 0], 0.0)
        bins = bin_of(chances[:, 0]).astype(np.int8)
        places = np.column_stack([bins, np.full(len(gaps), BINS)])
        rows = csr_array(
            (np.column_stack([gaps, usable]).ravel(), places.ravel(), np.arange(len(gaps) + 1) * 2),
            shape=(len(gaps), BINS + 1),
        )
        settings = f"{self.events.settings}|bins:{BINS}"
        measure = Measure("ece", "ECE", settings, higher_is_better=False, method="ranks")

        def of_records(records: Ints) -> Floats:
            totals = np.full(BINS + 1, np.count_nonzero(usable.take(records)), np.float64)
            totals[:BINS] = np.bincount(bins.take(records), gaps.take(records), BINS)
            return _calibration_error(totals[None])[0, :]

        tally = Tally(rows, _calibration_error, filled=2, shortcut=of_records)
        return Prepared((measure,), tally, counted=counted)


def _calibration_error(totals: Floats) -> Floats:
    return np.asarray(np.abs(totals[:, :BINS]).sum(axis=1, keepdims=True) / totals[:, BINS:])


def reliability(chances: Floats, came_true: Bools) -> tuple[Ints, Ints, Floats, Floats]:
    """The bins that hold something, with their sizes, mean chances and shares that came true."""
    bins = bin_of(chances)
    sizes = np.bincount(bins, minlength=BINS)
    filled = np.flatnonzero(sizes)
    said, seen = (np.bincount(bins, v, BINS)[filled] / sizes[filled] for v in (chances, came_true))
    return filled, sizes[filled], said, seen
