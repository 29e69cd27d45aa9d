"""The first things to know about a difference, each a way to its examples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.analyses.compare.changes import changes_of
from workbench.analyses.compare.comparison import Comparison
from workbench.analyses.compare.confusions import Confusions
from workbench.analyses.compare.contrasts import Contrast
from workbench.analyses.compare.surface import (
    TEXT_KINDS,
    length_ratios,
    levelled,
    surface_sentences,
)
from workbench.analyses.compare.weak import candidates, searched_columns, searches
from workbench.analyses.compare.words import words_of
from workbench.core.run import Run
from workbench.core.words import clipped, counted, listed, quoted
from workbench.report.grids import Cell, Grid
from workbench.report.numbers import written, written_interval
from workbench.report.results import Result

QUICK_RECORDS = 200_000
"""Above this, the findings that read all texts again are left to their own views."""
_PENDING, _NONE = Cell("…", muted=True), Cell("none", muted=True)


@dataclass(frozen=True)
class Summary:
    grid: Grid
    notes: list[str]
    results: list[Result]


def summarised(comparison: Comparison, pair: Contrast | None, run: Run) -> Summary:
    """At a glance the rows are there already, so that nothing moves when their findings come."""
    dataset, finders = comparison.dataset, _finders(comparison)
    found = dict.fromkeys(finders, _PENDING)
    notes: list[str] = []
    ratios: list[Result] = []
    if comparison.options.extent != "glance":
        found = {title: finders[title](step) for title, step in run.part(0, 0.7).steps([*finders])}
        if dataset.kind in TEXT_KINDS:
            ratios = [*length_ratios(comparison, run.part(0.7, 0.7)).values()]
        if pair and _reads_texts(comparison):
            notes = surface_sentences(pair, levelled(comparison, run.part(0.7, 1)))
    if dataset.kind in TEXT_KINDS and not _reads_texts(comparison):
        notes = ["Lost n-grams are in the view Words; punctuation and case in Checks."]
    rows = tuple((Cell(title, rule=cell.rule), cell) for title, cell in found.items())
    header = ("Finding", clipped(comparison.system.name, 40))
    return Summary(Grid("Summary", header, rows, owns=frozenset({"key"})), notes, ratios)


def _finders(comparison: Comparison) -> dict[str, Callable[[Run], Cell]]:
    kind, tracked = comparison.dataset.kind, comparison.tracked
    found: dict[str, Callable[[Run], Cell]] = {}
    if kind in TEXT_KINDS:
        found["Length ratio"] = partial(_length, comparison)
    elif tracked:
        binary = tracked.measure.method == "binary" and not comparison.dataset.repeats
        titles = ("Broken", "Fixed") if binary else ("Worse", "Better")
        found |= {title: partial(_changed, comparison, at) for at, title in enumerate(titles)}
    if searched_columns(comparison.dataset) or comparison.options.saved:
        found["Lost most on"] = partial(_slice, comparison, True)
        found["Weakest on"] = partial(_slice, comparison, False)
    if _reads_texts(comparison):
        found["Lost most often"] = partial(_lost_words, comparison)
    if kind == "classification":
        found["Mistake that grew"] = partial(_mistake, comparison)
    return found


def _reads_texts(comparison: Comparison) -> bool:
    dataset = comparison.dataset
    return dataset.kind in TEXT_KINDS and len(dataset.records) <= QUICK_RECORDS


def _length(comparison: Comparison, run: Run) -> Cell:
    ratios = length_ratios(comparison, run)
    base, own = (ratios[system.id] for system in comparison.pair)
    figure = f"{written(own.value, own.form)} {written_interval(own.low, own.high, own.form)}"
    text = f"{figure.strip()} of the references; baseline {written(base.value, base.form)}"
    return Cell(text, tip=f"{text}\n{own.signature}")


def _changed(comparison: Comparison, at: int, run: Run) -> Cell:
    if (changes := changes_of(comparison)) is None:
        return _NONE
    _, mask, rule = changes.kinds()[at]
    return Cell(counted(int(mask.sum()), "example"), rule=rule)


def _slice(comparison: Comparison, paired: bool, run: Run) -> Cell:
    found = searches(comparison, candidates(comparison), run)
    search = next((one for one in found if one.paired == paired), None)
    if search is None:
        return Cell("no slice can be tested", muted=True)
    if not search.sure:
        return Cell(f"no slice stands out ({search.searched:,} tested)")
    text = search.described(search.sure[0], run)
    return Cell(text, rule=search.sure[0].rule, tip=text)


def _lost_words(comparison: Comparison, run: Run) -> Cell:
    shifts = words_of(comparison, run).lost
    lost = [one for one in shifts if all(word[0].isalnum() for word in one.text.split())][:3]
    if not lost:
        return _NONE
    text = ", ".join(f"{quoted(clipped(one.text))} −{one.before - one.after:,}" for one in lost)
    items = np.unique(np.concatenate([one.examples for one in lost]))
    title = f"{comparison.system.name} lost {listed(one.text for one in lost)}"
    return Cell(text, rule=comparison.titled(items, title), tip=text)


def _mistake(comparison: Comparison, run: Run) -> Cell:
    confusions = Confusions(comparison)
    if (place := confusions.grown) is None:
        return _NONE
    text = confusions.described(place)
    return Cell(text, rule=confusions.rule(*place), tip=text)
