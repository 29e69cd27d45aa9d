"""The difference of two confusion matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from workbench.analyses.compare.comparison import Comparison, pair_rule
from workbench.analyses.tasks.task import Views
from workbench.core.arrays import Ints
from workbench.core.run import Run
from workbench.core.words import quoted
from workbench.data.dataset import System
from workbench.data.rules import Column, Missing, Rule, all_of, any_of, equals
from workbench.metrics.labels.single import Coded
from workbench.report.charts import Axis, Chart, HeatMap
from workbench.report.grids import Cell, Grid, number_cell
from workbench.report.numbers import written

T = TypeVar("T")
_OWNS = frozenset({"reference", "prediction"})
_MOST_LABELS = 10
_MOST_ROWS = 50
Place = tuple[int, int]
"""A true and a predicted label's code; -1 is no prediction."""


@dataclass(frozen=True, eq=False)
class _Cells:
    """The cell of each of some outputs, in order. A matrix of many classes is mostly empty."""

    numbers: Ints
    width: int

    def __getitem__(self, place: Place) -> int:
        return int(self.counts(np.array([place[0] * self.width + place[1] + 1]))[0])

    def counts(self, numbers: Ints) -> Ints:
        return np.searchsorted(self.numbers, numbers + 1) - np.searchsorted(self.numbers, numbers)

    def has_row(self, true: int) -> bool:
        first, last = np.searchsorted(self.numbers, [true * self.width, (true + 1) * self.width])
        return bool(last > first)


class Confusions:
    """Both systems' counts in each cell of the confusion matrix."""

    def __init__(self, comparison: Comparison) -> None:
        self.baseline, self.system = comparison.baseline, comparison.system
        self._coded, self._repeats = Coded.of(comparison.dataset), comparison.dataset.repeats
        self._has_gaps = bool((self._coded.prediction < 0).any())
        shown = comparison.without(_OWNS)
        self.before, self.after = (self._cells(shown, one) for one in comparison.pair)
        self._selected = None
        if shown is not comparison:
            self._selected = [self._cells(comparison, one) for one in comparison.pair]
        self._shown = shown
        self._places, self._changes, self._mistakes = self._once("confusions", self._differences)

    def _once(self, name: str, compute: Callable[[], T]) -> T:
        """A click on a cell changes only the marks."""
        return self._shown.once((name, self.baseline.id, self.system.id), compute)

    def _differences(self) -> tuple[Ints, Ints, Ints]:
        """The cells that changed, by how much, and the mistakes among them, most grown first."""
        both = np.sort(np.append(self.before.numbers, self.after.numbers))
        filled = both[np.diff(both, prepend=-1) > 0]
        changes = self.after.counts(filled) - self.before.counts(filled)
        true, predicted = np.divmod(filled[changes != 0], self.before.width)
        changes, wrong = changes[changes != 0], np.flatnonzero(true != predicted - 1)
        mistakes = wrong[np.argsort(-changes[wrong], kind="stable")]
        return np.column_stack([true, predicted - 1]), changes, mistakes

    @property
    def differ(self) -> bool:
        return len(self._changes) > 0

    def change(self, place: Place) -> int:
        return self.after[place] - self.before[place]

    def mistakes(self, sign: int, most: int) -> list[Place]:
        """Those that grew (1) or shrank (-1) most."""
        first = self._mistakes[::sign][:most]
        return list(map(tuple, self._places[first[sign * self._changes[first] > 0]].tolist()))

    def label(self, code: int) -> str:
        return self._coded.labels[code] if code >= 0 else "(no prediction)"

    def rule(self, true: int | None, predicted: int | None) -> Rule:
        """The examples that are in a cell, row or column for only one of the two systems.

        Where an example has several outputs of a system, it is any output that is there.
        """
        if self._repeats:
            cell = zip(("reference", "prediction"), (true, predicted), strict=True)
            return all_of(*(equals(name, self._value(at)) for name, at in cell if at is not None))
        columns = [Column("prediction", one.id) for one in (self.baseline, self.system)]
        differ = pair_rule("prediction", "!=", (self.baseline, self.system))
        if self._has_gaps:
            differ = any_of(differ, *map(Missing, columns))
        value = None if predicted is None else self._value(predicted)
        return all_of(
            None if true is None else equals("reference", self.label(true)),
            None if predicted is None else any_of(*(equals(one, value) for one in columns)),
            differ,
        )

    @property
    def grown(self) -> Place | None:
        """The mistake that grew most."""
        return next(iter(self.mistakes(1, 1)), None)

    def described(self, place: Place) -> str:
        true, predicted = (quoted(self.label(code)) for code in place)
        return f"{true} taken for {predicted}: {self.before[place]:,} → {self.after[place]:,}"

    def grid(self, title: str, sign: int) -> Grid:
        return self._once(title, lambda: self._grid(title, sign))

    def _grid(self, title: str, sign: int) -> Grid:
        rows = []
        for place in self.mistakes(sign, _MOST_ROWS):
            rule, change = self.rule(*place), self.change(place)
            rows.append(
                (
                    *(Cell(self.label(code), rule=rule) for code in place),
                    number_cell(self.before[place], "count", rule),
                    number_cell(self.after[place], "count", rule),
                    Cell(written(change, "count", signed=True), change, rule=rule),
                )
            )
        header = ("Reference", "Taken for", "Baseline", "System", "Change")
        return Grid(title, header, tuple(rows), owns=_OWNS)

    def _changed_labels(self) -> list[int]:
        """Those of the mistakes that changed most come first."""
        largest = self._mistakes[np.argsort(-np.abs(self._changes[self._mistakes]), kind="stable")]
        return list(pd.unique(np.append(self._places[largest], self._places)).tolist())

    def chart(self) -> Chart:
        changed = self._once("changed labels", self._changed_labels)
        columns = sorted(changed[:_MOST_LABELS])
        rows = [code for code in columns if code >= 0 and self.before.has_row(code)]
        places = [[(row, column) for column in columns] for row in rows]
        selected = self._selected or []
        marked = [[any(cells[at] for cells in selected) for at in line] for line in places]

        layer = HeatMap(
            np.array([[self.change(at) or np.nan for at in line] for line in places], float),
            "diverging",
            pick=lambda row, column: self.rule(
                None if row is None else rows[row], None if column is None else columns[column]
            ),
            tip=lambda row, column: self.described(places[row][column]),
            marked=np.array(marked) if marked and any(len(c.numbers) for c in selected) else None,
        )
        cut = f" Shown: the {len(columns)} labels in the largest changes."
        return Chart(
            f"Confusions of {self.system.name} minus those of {self.baseline.name}",
            Axis("Predicted", categories=tuple(map(self.label, columns))),
            Axis("Reference", categories=tuple(map(self.label, rows))),
            (layer,),
            caption="A rise is a gain on the diagonal and a loss off it."
            + cut * (len(changed) > len(columns)),
            owns=_OWNS,
            label="Confusions",
        )

    def _value(self, code: int) -> str | None:
        return self.label(code) if code >= 0 else None

    def _cells(self, comparison: Comparison, system: System) -> _Cells:
        coded, width = self._coded, len(self._coded.labels) + 1

        def found() -> _Cells:
            own = comparison.whole.records & comparison.dataset.of_system(system)
            numbers = np.sort(coded.pairs.compress(own)).astype(np.int64) - width
            return _Cells(numbers[np.searchsorted(numbers, 0) :], width)

        return comparison.once(("cells", system.id), found)


def confusions_view(comparison: Comparison, run: Run) -> Views:
    confusions = Confusions(comparison)
    if not confusions.differ:
        return Views(notes=("The two systems have the same confusion matrix.",))
    return Views(
        {"confusion": confusions.chart()},
        {"more": confusions.grid("More often", 1), "fewer": confusions.grid("Less often", -1)},
    )
