"""Confusion matrices, as counts and as charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.analyses.tasks.label_options import LabelOptions
from workbench.analyses.tasks.labels.focus import Focus
from workbench.analyses.tasks.task import Scored
from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.words import counted
from workbench.data.dataset import System
from workbench.data.recent import Recent
from workbench.data.rules import Missing, Not, Rule, all_of, equals, one_of
from workbench.metrics.labels.counts import MOST_LISTED, largest
from workbench.metrics.labels.names import visible
from workbench.metrics.labels.ordering import confused_together
from workbench.metrics.labels.single import Coded
from workbench.report.charts import Axis, Chart, HeatMap
from workbench.report.numbers import written

OTHER = "(other labels)"
UNANSWERED = "(no answer)"
_MOST_STRAY_COLUMNS = 6
_MOST_BY_NAME = 25
_ORDERS = Recent(2)


@dataclass(frozen=True, eq=False)
class Confusion:
    """Counts of references (rows) by predictions (columns). Both start with the same classes."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    classes: int
    counts: Floats
    """NaN is a cell that cannot be filled."""
    pick: Callable[[int | None, int | None], Rule | None] | None = None
    """As `HeatMap.pick`."""
    marked: Bools | None = None

    def reordered(self, classes: Ints) -> "Confusion":
        down, across = (
            np.append(classes, np.arange(self.classes, len(names)))
            for names in (self.rows, self.columns)
        )
        pick = self.pick

        def picked(row: int | None, column: int | None) -> Rule | None:
            return pick and pick(
                None if row is None else int(down[row]),
                None if column is None else int(across[column]),
            )

        return Confusion(
            tuple(self.rows[at] for at in down),
            tuple(self.columns[at] for at in across),
            self.classes,
            self.counts[down].take(across, axis=1),
            picked,
            None if self.marked is None else self.marked[down].take(across, axis=1),
        )


class _Cells(NamedTuple):
    """The pairs of labels that some records have, and how often. The reference is never missing."""

    reference: Ints
    prediction: Ints
    counts: Ints

    @classmethod
    def of(cls, coded: Coded, records: Bools) -> "_Cells":
        width = len(coded.labels) + 1
        pairs = coded.pairs if records.all() else coded.pairs.compress(records)
        if width * width > 2 * len(pairs):
            filled, counts = np.unique(pairs.astype(np.int64), return_counts=True)
        else:
            counts = np.bincount(pairs)
            filled = np.flatnonzero(counts)
            counts = counts[filled]
        known = filled >= width
        return cls(filled[known] // width - 1, filled[known] % width - 1, counts[known])


@dataclass(frozen=True, eq=False)
class _Layout:
    """Where each label stands. After the named columns come `OTHER` and `UNANSWERED`."""

    names: list[str]
    classes: int
    place: Ints
    """For each label, and last for a missing one."""
    kept: Ints
    """The columns that are shown."""

    @classmethod
    def of(cls, coded: Coded, parts: Sequence[_Cells]) -> "_Layout":
        cells = _Cells(*map(np.concatenate, zip(*parts, strict=True)))
        classes, strays = _axes(coded, cells)
        named = np.append(classes, strays)
        place = np.full(len(coded.labels) + 1, len(named))
        place[named] = np.arange(len(named))
        place[-1] += 1
        columns = place[cells.prediction][place[cells.reference] < len(classes)]
        filled = np.bincount(columns, minlength=len(named) + 2) > 0
        kept = np.flatnonzero(filled | (np.arange(len(filled)) < len(named)))
        return cls([coded.labels[at] for at in named.tolist()], len(classes), place, kept)

    def counts(self, cells: _Cells) -> Floats:
        width = len(self.names) + 2
        places = self.place[cells.reference] * width + self.place[cells.prediction]
        counts = np.bincount(places, cells.counts, width * width).reshape(width, width)
        return counts[: self.classes].take(self.kept, axis=1).astype(np.float64, copy=False)


def confusions(scored: Scored, systems: Sequence[System]) -> list[Confusion]:
    """Each system's matrix of a `classification` dataset, all with the same rows and columns."""
    coded = Coded.of(scored.dataset)
    focuses = [Focus(scored, system) for system in systems]
    # With one system, the axes follow from its records; with several, from all of theirs.
    others = tuple(np.packbits(focus.records).tobytes() for focus in focuses[1:])
    cells = [focus.kept("cells", partial(_Cells.of, coded, focus.records)) for focus in focuses]
    layout = focuses[0].kept(("layout", others), partial(_Layout.of, coded, cells))
    names, kept, classes = layout.names, layout.kept, layout.classes

    def matrix(focus: Focus, own: _Cells) -> Confusion:
        predicted = focus.column("prediction")

        def answer(column: int) -> Rule:
            if column == len(names):
                return all_of(Not(one_of(predicted, names)), Not(Missing(predicted)))
            return equals(predicted, names[column] if column < len(names) else None)

        def pick(row: int | None, column: int | None) -> Rule:
            return focus.rule(
                None if row is None else equals("reference", names[row]),
                None if column is None else answer(int(kept[column])),
            )

        marked = None if focus.marked is None else _Cells.of(coded, focus.records & focus.marked)
        columns = [*names, OTHER, UNANSWERED]
        return Confusion(
            tuple(names[:classes]),
            tuple(columns[at] for at in kept),
            classes,
            focus.kept(("counts", layout), partial(layout.counts, own)),
            pick,
            None if marked is None else layout.counts(marked) > 0,
        )

    return list(map(matrix, focuses, cells))


def _axes(coded: Coded, cells: _Cells) -> tuple[Ints, Ints]:
    """The labels that get a row and a column, and those few that get only a column."""
    true, predicted = (
        np.bincount(side + 1, cells.counts, len(coded.labels) + 1)[1:]
        for side in (cells.reference, cells.prediction)
    )
    is_class = (coded.sizes(coded.reference) > 0) | (len(coded.labels) == 2)
    classes = largest((true + predicted / (len(coded.reference) + 1)) * is_class, MOST_LISTED)
    strays = np.flatnonzero(predicted * ~is_class)
    return classes, strays if len(strays) <= _MOST_STRAY_COLUMNS else strays[:0]


def in_chosen_order(confusion: Confusion, order: str, first: str | None = None) -> Confusion:
    """The matrix in an order of `LabelOptions.class_order`; by name, `first` leads."""
    size = confusion.classes
    if order == "confusion" or (order == "auto" and size > _MOST_BY_NAME):
        together = partial(confused_together, confusion.counts[:size, :size])
        return confusion.reordered(_ORDERS.get(confusion.counts, size, together))
    if order == "size":
        ranks = -confusion.counts[:size].sum(axis=1)
    else:
        ranks = np.array([name != first for name in confusion.rows[:size]])
    return confusion.reordered(np.argsort(ranks, kind="stable"))


def confusion_chart(
    confusion: Confusion,
    options: LabelOptions,
    title: str = "Confusion matrix",
    *,
    unit: str = "example",
    owns: frozenset[str] = frozenset(),
) -> Chart:
    counts = confusion.counts
    across, down = np.nansum(counts, axis=1), np.nansum(counts, axis=0)
    wholes = {"rows": across[:, None], "columns": down[None]}

    def share(row: int, column: int, whole: float) -> str:
        return written(counts[row, column] / whole if whole else None, "percent")

    def tip(row: int, column: int) -> str:
        if np.isnan(counts[row, column]):
            return ""
        return (
            f"Reference: {confusion.rows[row]}\nPrediction: {confusion.columns[column]}\n"
            f"{counted(int(counts[row, column]), unit)}: "
            f"{share(row, column, across[row])} of the row, "
            f"{share(row, column, down[column])} of the column"
        )

    layer = HeatMap(
        counts,
        "errors",
        totals=(across, down),
        pick=confusion.pick,
        tip=tip,
        marked=confusion.marked,
    )
    if options.shares in wholes:
        with np.errstate(invalid="ignore"):
            layer = replace(layer, values=counts / wholes[options.shares], form="percent")
    captions = {
        "rows": "Shares of each row: the diagonal is recall.",
        "columns": "Shares of each column: the diagonal is precision.",
    }
    return Chart(
        title,
        Axis("Prediction", categories=tuple(map(visible, confusion.columns))),
        Axis("Reference", categories=tuple(map(visible, confusion.rows))),
        (layer,),
        caption=captions.get(options.shares, ""),
        owns=owns,
        label="Confusion",
    )
