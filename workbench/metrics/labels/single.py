"""Scores of one predicted label per example."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.core.arrays import Ints
from workbench.core.run import Run
from workbench.data.dataset import Dataset
from workbench.data.recent import Recent
from workbench.data.rules import equals
from workbench.metrics.labels.counts import (
    FORMULAS,
    PER_LABEL,
    RIGHT_OF_ALL,
    TITLES,
    count_rows,
    finish_with,
    label_measures,
    listed_labels,
    of_label,
    signed,
)
from workbench.metrics.metric import Prepared
from workbench.report.results import Measure
from workbench.stats.tally import Matrix, Tally

MACRO = ("macro_f1", "macro_precision", "macro_recall")
WHOLE = ("accuracy", *MACRO, "weighted_f1", "mcc")
_CODED = Recent(1)


@dataclass(frozen=True, eq=False)
class Coded:
    """Each record's true and predicted label as its place in `labels`; -1 where it is missing."""

    labels: Sequence[str]
    reference: Ints
    prediction: Ints

    @classmethod
    def of(cls, dataset: Dataset) -> "Coded":
        """From a dataset whose `reference` and `prediction` share their categories."""
        reference, prediction = dataset.items["reference"].cat, dataset.records["prediction"].cat

        def coded() -> Coded:
            true = np.asarray(reference.codes)[dataset.item_of].astype(np.int64)
            return cls(reference.categories.tolist(), true, np.asarray(prediction.codes, np.int64))

        return _CODED.get(dataset, None, coded)

    @cached_property
    def pairs(self) -> NDArray[np.integer]:
        """Each record's place in a square matrix whose first row and column are for no label."""
        width = len(self.labels) + 1
        kind = np.min_scalar_type(-width * width)
        true, predicted = self.reference.astype(kind), self.prediction.astype(kind)
        return np.asarray((true + 1) * width + (predicted + 1))

    def sizes(self, codes: Ints) -> Ints:
        """How often each label is among `codes`."""
        shift = int(codes.min(initial=0) < 0)
        return np.bincount(codes + 1 if shift else codes, minlength=len(self.labels) + shift)[
            shift:
        ]

    def cells(self) -> tuple[Matrix, Ints]:
        """A row of counts for each filled cell of the confusion matrix, and each record's cell."""
        width = len(self.labels) + 1
        codes, cells = _numbered(self.pairs.astype(np.int64), width**2)
        true, predicted = cells // width - 1, cells % width - 1
        right = (true == predicted) & (true >= 0)
        hits, known, answered = map(np.flatnonzero, (right, true >= 0, predicted >= 0))
        rows = count_rows(
            right,
            (hits, true[hits]),
            (known, true[known]),
            (answered, predicted[answered]),
            len(self.labels),
        )
        return rows, codes


def _numbered(keys: Ints, room: int) -> tuple[Ints, Ints]:
    """Each key's place among the distinct ones, and those. All are below `room`."""
    if room > 4 * len(keys):
        cells, codes = np.unique(keys, return_inverse=True)
        return codes, cells
    filled = np.bincount(keys, minlength=room) > 0
    return (np.cumsum(filled) - 1).take(keys), np.flatnonzero(filled)


@dataclass(frozen=True)
class LabelScores:
    """Accuracy, MCC, and precision, recall and F1 per label and averaged."""

    positive: str | None = None
    all_labels: bool = False
    settings: str = ""
    """How the predictions were read, for the signatures."""

    names = (*WHOLE, *PER_LABEL)
    columns = ("correct",)

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        return self.of_codes(Coded.of(dataset), run, several=len(dataset.systems) > 1)

    def of_codes(self, coded: Coded, run: Run, *, several: bool = False) -> Prepared:
        """`several` says that the records are those of more than one system."""
        counted = coded.reference >= 0
        sizes = coded.sizes(coded.reference).astype(float)
        scope = f"labels:{np.count_nonzero(sizes)}"
        if self.all_labels:
            sizes += coded.sizes(coded.prediction[counted]) / (len(counted) + 1)
            scope = f"{scope}+predicted" if several else f"labels:all-{np.count_nonzero(sizes)}"
        listed = listed_labels(sizes, run)
        measures = [
            Measure("accuracy", "Accuracy", self.settings, method="binary", column="correct"),
            *(
                Measure(name, TITLES[name], signed(scope if name in MACRO else "", self.settings))
                for name in WHOLE[1:]
            ),
        ]
        formulas = [FORMULAS[name] for name in WHOLE]
        if self.positive is not None:
            settings = signed(f"positive:{self.positive}", self.settings)
            measures += [Measure(name, TITLES[name], settings) for name in PER_LABEL]
            formulas += [of_label(name, coded.labels.index(self.positive)) for name in PER_LABEL]
        measures += label_measures(
            coded.labels, listed, self.settings, lambda label: equals("reference", label)
        )
        rows, codes = coded.cells()
        finish = finish_with(formulas, listed, all_labels=self.all_labels)
        tally = Tally(rows, finish, codes, shares={0: RIGHT_OF_ALL})
        correct = pd.arrays.BooleanArray(coded.reference == coded.prediction, ~counted)
        return Prepared(tuple(measures), tally, {"correct": correct}, counted)
