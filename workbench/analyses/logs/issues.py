"""Outputs that were cut off, empty or not parsed: what lowers a score without being an answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.analyses.tasks.labels.focus import Focus
from workbench.analyses.tasks.task import Scored
from workbench.core.arrays import Bools
from workbench.core.words import counted, listed, quoted
from workbench.data.dataset import Dataset, System
from workbench.data.masks import record_mask
from workbench.data.rules import equals
from workbench.readers.logs.exchange import (
    CUT_OFF,
    EMPTY,
    ERROR,
    EXCHANGE,
    ISSUES,
    answer_column,
    readers_of,
    unparsed,
)
from workbench.report.grids import Cell, Grid, number_cell

OWNS = frozenset({ISSUES, "system"})
_TITLES = {CUT_OFF: "Cut off", EMPTY: "Empty", ERROR: "Errors"}
_VERBS = {
    "Cut off": ("was cut off", "were cut off"),
    "Empty": ("is empty", "are empty"),
    "Errors": ("ended in an error", "ended in an error"),
    "Unparsed": ("has no answer that could be read", "have no answer that could be read"),
}
_MOST_SENTENCES = 2


def is_log(dataset: Dataset) -> bool:
    return EXCHANGE in dataset.records


def with_issue(dataset: Dataset, issue: str) -> Bools:
    if not (is_log(dataset) and dataset.has(ISSUES)):
        return np.zeros(len(dataset.records), dtype=bool)
    return record_mask(dataset, equals(ISSUES, issue))


def reader_of(dataset: Dataset, score: str) -> str | None:
    """The filter or scorer whose answers a score rests on, if the log has them."""
    for reader in readers_of(score) if is_log(dataset) else ():
        if dataset.has(answer_column(reader)) or with_issue(dataset, unparsed(reader)).any():
            return reader
    return None


def mostly_unparsed(dataset: Dataset, score: str) -> list[System]:
    """The systems in most of whose outputs a score's filter found no answer."""
    if (reader := reader_of(dataset, score)) is None:
        return []
    failed = with_issue(dataset, unparsed(reader))
    return [one for one in dataset.systems if failed[dataset.of_system(one)].mean() > 0.5]


@dataclass(frozen=True)
class Count:
    """One kind of issue, with a cell for each system by its id."""

    title: str
    cells: dict[str, Cell]

    @property
    def total(self) -> int:
        return round(sum(cell.value or 0 for cell in self.cells.values()))


def counts_beside(scored: Scored, score: str) -> list[Count]:
    """The issues that some selected output has, of those that bear on one score."""
    if not is_log(scored.dataset):
        return []
    reader = reader_of(scored.dataset, score)
    titles = _TITLES if reader is None else {**_TITLES, unparsed(reader): "Unparsed"}
    found = [_count(scored, issue, title) for issue, title in titles.items()]
    return [count for count in found if count.total]


def issues_grid(scored: Scored) -> Grid:
    dataset = scored.dataset
    readers = dict.fromkeys(reader_of(dataset, score.name) for score in dataset.scores)
    issues = [unparsed(reader) for reader in readers if reader is not None]
    titles = {**_TITLES, **{issue: issue[0].upper() + issue[1:] for issue in issues}}
    notes: tuple[str, ...] = ()
    if not dataset.has("stop_reason"):
        del titles[CUT_OFF]
        notes = ("The log gives no stop reasons, so outputs that were cut off cannot be counted.",)
    counts = [_count(scored, issue, title) for issue, title in titles.items()]
    rows = tuple((Cell(count.title), *count.cells.values()) for count in counts)
    header = ("Outputs", *(system.name for system in dataset.systems))
    return Grid("Output issues", header, rows, notes, OWNS)


def issue_sentences(scored: Scored, lead: str) -> list[str]:
    """What a reader of the scores must know: first of the score that leads."""
    failed = list(_failed_extractions(scored.dataset, lead))[:_MOST_SENTENCES]
    counts = counts_beside(scored, lead)
    if not counts:
        return failed
    outputs = counted(int(scored.shown(OWNS)[0].sum()), "output")
    found = ", ".join(counted(count.total, *_VERBS[count.title]) for count in counts)
    return [*failed, f"Of {outputs}, {found}."]


def _failed_extractions(dataset: Dataset, lead: str) -> Iterator[str]:
    names = sorted((score.name for score in dataset.scores), key=lambda name: name != lead)
    for reader, name in {reader_of(dataset, name): name for name in names}.items():
        if reader is not None and (systems := mostly_unparsed(dataset, name)):
            own = np.logical_or.reduce([dataset.of_system(system) for system in systems])
            failed = int(with_issue(dataset, unparsed(reader))[own].sum())
            whose = f" of {listed(one.name for one in systems)}" * (not own.all())
            yield (
                f"{quoted(reader or name)} found no answer in {failed:,} of "
                f"{counted(int(own.sum()), 'output')}{whose}, so its score tells of their format, "
                "not of how good they are."
            )


def _count(scored: Scored, issue: str, title: str) -> Count:
    dataset = scored.dataset
    found = with_issue(dataset, issue)
    if found.any():
        found &= scored.shown(OWNS)[0]
    cells = {}
    for system in dataset.systems:
        size = int((found & dataset.of_system(system)).sum())
        focus = Focus(scored, system)
        rule = focus.rule(equals(focus.column(ISSUES), issue)) if size else None
        cells[system.id] = number_cell(size, "count", rule)
    return Count(title, cells)
