"""Which words and n-grams of the references one system gets right and the other misses."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from workbench.analyses.compare.comparison import Comparison
from workbench.analyses.estimates import estimate
from workbench.analyses.tasks.generation import tokenizer_for
from workbench.analyses.tasks.task import Views
from workbench.core.run import Run
from workbench.core.words import quoted
from workbench.data.rules import Rule
from workbench.metrics.text.corpus import Corpus
from workbench.metrics.text.coverage import Coverage, Shift
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.charts import Axis, Bars, Chart
from workbench.report.grids import Cell, Grid, number_cell, result_cell
from workbench.report.numbers import written
from workbench.report.results import Measure, Result
from workbench.stats.units import ratio_tally

_OWNS = frozenset({"key"})
_PER_ORDER = 10
_FREQUENCIES = {1: "1", 2: "2", 3: "3–4", 5: "5–9", 10: "10–99", 100: "100–999", 1000: "1,000+"}


@dataclass(frozen=True, eq=False)
class Words:
    """What two systems match of the references of some examples."""

    lost: list[Shift]
    gained: list[Shift]
    bands: tuple[str, ...]
    """How common a word is in the references."""
    counts: NDArray[np.int32]
    """Each example's words in each band: in the references, and matched by each of the two."""


def words_of(comparison: Comparison, run: Run) -> Words:
    """For the examples that the view shows, which a click on one of its rows leaves alone."""
    shown = comparison.without(_OWNS)
    tokenizer = tokenizer_for(shown.dataset, shown.options)
    key = ("words", tokenizer, *(system.id for system in shown.pair))
    return shown.kept(key, lambda: _counted(shown, tokenizer, run))


def words_view(comparison: Comparison, run: Run) -> Views:
    words = words_of(comparison, run.part(0, 0.7))
    if not words.bands:
        return Views(notes=("The references have no words.",))
    shown = comparison.without(_OWNS)
    names = tuple(system.name for system in shown.pair)
    results = shown.once((words, names), lambda: _accuracies(shown, words, run.part(0.7, 1)))
    rules = shown.kept((words, "rules"), lambda: _band_rules(shown, words))
    shifts = {
        "lost": ("Lost most often", words.lost),
        "gained": ("Gained most often", words.gained),
    }
    grids = {
        name: shown.kept((words, name, shown.system.name), partial(_shifts_grid, shown, *own, run))
        for name, own in shifts.items()
    }
    grids["frequency"] = _frequency_grid(words.bands, results, rules)
    return Views({"frequency": _frequency_chart(shown, words.bands, results, rules)}, grids)


def _counted(shown: Comparison, tokenizer: Tokenizer, run: Run) -> Words:
    dataset, items = shown.dataset, shown.items
    records = []
    for system in shown.pair:
        own = np.flatnonzero(shown.whole.records & dataset.of_system(system))[::-1]
        firsts = np.zeros(len(dataset.items), np.int64)
        firsts[dataset.item_of[own]] = own
        records.append(firsts[items])
    coverage = Coverage.of(Corpus.of(dataset), items, records, tokenizer, run.part(0, 0.5))
    lost, gained = (
        [replace(one, examples=items[one.examples]) for one in shifts]
        for shifts in coverage.shifts(_PER_ORDER, run.part(0.5, 0.9))
    )
    used, counts = coverage.by_frequency(list(_FREQUENCIES), run.part(0.9, 1))
    names = list(_FREQUENCIES.values())
    return Words(lost, gained, tuple(names[band] for band in used), counts)


def _band_rules(shown: Comparison, words: Words) -> list[Rule]:
    differing = (words.counts[1] != words.counts[2]).T
    return [
        shown.titled(shown.items[differs], f"differ in words of frequency {band}")
        for band, differs in zip(words.bands, differing, strict=True)
    ]


def _shifts_grid(shown: Comparison, title: str, shifts: list[Shift], run: Run) -> Grid:
    rows = []
    for shift in shifts:
        run.check()
        change = shift.after - shift.before
        verb = "gained" if change > 0 else "lost"
        rule = shown.titled(shift.examples, f"{shown.system.name} {verb} {quoted(shift.text)}")
        rows.append(
            (
                Cell(shift.text, rule=rule),
                *(number_cell(n, "count", rule) for n in (shift.order, shift.before, shift.after)),
                Cell(written(change, "count", signed=True), change, rule=rule),
            )
        )
    notes = ("Matches with a reference, clipped as in BLEU. Bare punctuation is left to Checks.",)
    header = ("N-gram", "Length", "Baseline", "System", "Change")
    return Grid(title, header, tuple(rows), notes, _OWNS)


def _accuracies(shown: Comparison, words: Words, run: Run) -> list[list[Result]]:
    """For each of the two systems, the share of the references' words in each band it matches."""
    wanted, *matched = words.counts
    measures = [
        Measure("word_accuracy", "Word accuracy", group=f"frequency={name}", size_column=at)
        for at, name in enumerate(words.bands, len(words.bands))
    ]
    tallies = [shown.independent(shown.items, ratio_tally(own, wanted)) for own in matched]
    return [
        estimate(tally, measures, system.name, shown.options, step)
        for (system, tally), step in run.steps(list(zip(shown.pair, tallies, strict=True)))
    ]


def _frequency_chart(
    shown: Comparison, names: tuple[str, ...], results: list[list[Result]], rules: list[Rule]
) -> Chart:
    layers = []
    for system, own in zip(shown.pair, results, strict=True):
        values, lows, highs = np.array([(r.value, r.low, r.high) for r in own], dtype=float).T
        layers.append(
            Bars(values, system.name, system.colour, bounds=(lows, highs), pick=rules.__getitem__)
        )
    return Chart(
        "Word accuracy by frequency",
        Axis("Times that the word occurs in the references", categories=names),
        Axis("Share matched", form="fraction"),
        tuple(layers),
        owns=_OWNS,
    )


def _frequency_grid(names: tuple[str, ...], results: list[list[Result]], rules: list[Rule]) -> Grid:
    rows = tuple(
        (
            Cell(name, rule=rule),
            *(replace(result_cell(result), rule=rule) for result in pair),
            number_cell(pair[0].n, "count", rule),
        )
        for name, rule, *pair in zip(names, rules, *results, strict=True)
    )
    return Grid("By frequency", ("Occurrences", "Baseline", "System", "Words"), rows, owns=_OWNS)
