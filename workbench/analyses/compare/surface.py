"""How much of a gap between two systems' texts is length, punctuation or letter case."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analyses.compare.comparison import Comparison
from workbench.analyses.compare.contrasts import Contrast, untested
from workbench.analyses.estimates import estimate
from workbench.analyses.tasks.generation import tokenizer_for
from workbench.core.cache import Cache
from workbench.core.run import Run
from workbench.core.words import quoted
from workbench.data.cells import arrow, concatenated, is_list, series
from workbench.data.dataset import Dataset
from workbench.metrics.metric import Metric, Prepared
from workbench.metrics.text.bleu import Bleu
from workbench.metrics.text.corpus import Corpus
from workbench.metrics.text.text_metric import TextMetric
from workbench.report.grids import Cell, Grid, result_cell
from workbench.report.numbers import written
from workbench.report.results import Measure, Result
from workbench.stats.units import ratio_tally, unit_values

TEXT_KINDS = frozenset({"generation", "speech", "correction"})
_NOTABLE_SHARE = 1 / 3
_REWRITTEN_AT_ONCE = 10_000
_QUOTATION_MARKS = "[„“”‟«»‹›「」『』＂]"
_LEVELLERS: dict[str, Callable[[Any], Any]] = {
    "Quotation marks": lambda texts: pc.replace_substring_regex(texts, _QUOTATION_MARKS, '"'),
    "Punctuation": lambda texts: pc.replace_substring_regex(texts, r"\pP", " "),
    "Letter case": lambda texts: pc.utf8_lower(texts),
}
_LEVELLED = {
    "Quotation marks": "explain {}: with all of them written alike",
    "Punctuation": "explains {}: without it",
    "Letter case": "explains {}: all in lower case",
}


@dataclass(frozen=True)
class Levelled:
    """The difference on the lead metric once a feature is the same in all texts."""

    feature: str
    prepared: Prepared
    difference: float


def length_ratios(comparison: Comparison, run: Run) -> dict[str, Result]:
    """Each system's tokens over those of the references closest in length, by its id."""
    bleu = Bleu(tokenizer_for(comparison.dataset, comparison.options))
    return comparison.once(("lengths", bleu), lambda: _length_ratios(comparison, bleu, run))


def _length_ratios(comparison: Comparison, bleu: Bleu, run: Run) -> dict[str, Result]:
    dataset = comparison.dataset
    counts = bleu.kept_counts(dataset, run.part(0, 0.5))
    measure = Measure("length_ratio", "Length ratio", f"tok:{bleu.tokenizer.signature}")
    prepared = Prepared((measure,), ratio_tally(counts[:, :1], counts[:, 1:2]))
    ratios = {}
    for system, step in run.part(0.5, 1).steps(dataset.systems):
        items, [tally] = comparison.units(prepared, [system])
        units = comparison.independent(items, tally)
        [ratio] = estimate(units, [measure], system.name, comparison.options, step)
        ratios[system.id] = replace(ratio, n=len(items))
    return ratios


def levelled(comparison: Comparison, run: Run) -> list[Levelled]:
    """Nothing for a lead metric that a file holds or that needs a model."""
    scored, lead = comparison.scored, comparison.lead
    metrics = scored.task.metrics(scored.dataset, scored.options, run)
    metric = next((one for one in metrics if lead.measure.name in one.names), None)
    if metric is None or lead.measure.name.startswith("bertscore"):
        return []
    found = []
    for feature, step in run.steps(list(_LEVELLERS), "Checking punctuation and case"):
        prepared = _prepared_without(feature, metric, scored.dataset, step)
        pair = comparison.pair
        _, tallies = comparison.units(prepared, pair)
        before, after = (tally.score()[lead.at] for tally in tallies)
        found.append(Levelled(feature, prepared, float(after - before)))
    return found


def surface_sentences(contrast: Contrast, found: list[Levelled]) -> list[str]:
    """The features that take a third or more off a gap, and more than its standard error."""
    gap, form = contrast.difference, contrast.measure.form
    least = max(abs(gap) * _NOTABLE_SHARE, np.nan_to_num(contrast.figures.error), 1e-9)
    explained = {one.feature: (gap - one.difference) * np.sign(gap) for one in found}
    if explained and explained["Punctuation"] < explained["Quotation marks"] + least:
        explained["Punctuation"] *= explained["Quotation marks"] < least
    sentences = []
    for one in found:
        if (part := explained[one.feature]) >= least:
            share = "all" if part >= abs(gap) else written(part, form)
            share += f" of the gap of {written(abs(gap), form)} in {contrast.measure.title}"
            left = written(one.difference, form, signed=True)
            sentences.append(f"{one.feature} {_LEVELLED[one.feature].format(share)}, it is {left}.")
    return sentences


def surface_grid(
    comparison: Comparison, contrast: Contrast, found: list[Levelled], run: Run
) -> Grid:
    rows = [(Cell("Nothing"), result_cell(contrast.result(), signed=True))]
    for one, step in run.steps(found):
        result = _levelled_result(comparison, one, step)
        rows.append((Cell(one.feature, rule=result.rule), result_cell(result, signed=True)))
    note = f"{quoted(contrast.system.name)} minus {quoted(contrast.baseline.name)}."
    header = ("Made alike in all texts", f"{contrast.measure.title} difference")
    return Grid("Punctuation and case", header, tuple(rows), (note,), frozenset({"key"}))


def _levelled_result(comparison: Comparison, one: Levelled, run: Run) -> Result:
    """It opens the examples whose own difference the feature changes."""
    lead, pair = comparison.lead, comparison.pair
    items, tallies = comparison.units(one.prepared, pair)
    measure = replace(lead.measure, settings=f"{lead.measure.settings}|alike:{one.feature.lower()}")
    result = untested(comparison, measure, lead.at, items, tallies, run).result()
    gaps = [
        np.subtract(*(unit_values(tally, lead.at) for tally in both))
        for both in (tallies, comparison.units(lead.prepared, pair)[1])
    ]
    changed = items[~np.isclose(gaps[0], gaps[1], equal_nan=True)]
    rule = comparison.titled(changed, f"affected by {one.feature.lower()}")
    return replace(result, rule=rule if len(changed) else None)


def _prepared_without(feature: str, metric: Metric, dataset: Dataset, run: Run) -> Prepared:
    level = _LEVELLERS[feature]

    def compute(inner: Run) -> Prepared:
        if isinstance(metric, TextMetric):
            # A batch at a time, so that no second copy of all texts is made.
            corpus = Corpus.of(dataset)
            counts = metric.counts(replace(corpus, rewrite=level), inner)
            return Prepared(metric.measures(corpus.references_each), metric.tally(counts))
        names = [name for name in ("input", "reference", "references") if name in dataset.items]
        changed = dataset.with_columns(
            items={name: _rewritten(dataset.items[name], level, inner) for name in names},
            records={"prediction": _rewritten(dataset.records["prediction"], level, inner)},
            change=feature,
        )
        # Neither the warnings nor the counts of these altered texts belong in the user's project.
        quiet = inner.apart()
        quiet.cache = Cache()
        return metric.prepare(changed, quiet)

    return run.cached((dataset.fingerprint, metric, "without", feature), compute)


def _rewritten(column: Any, rewrite: Callable[[Any], Any], run: Run) -> Any:
    """A column of texts, or of lists of them, in pieces so that it can be cancelled."""
    cells = arrow(column)
    texts = cells.flatten() if is_list(cells) else cells
    starts = range(0, max(len(texts), 1), _REWRITTEN_AT_ONCE)
    pieces = [texts[start : start + _REWRITTEN_AT_ONCE] for start in starts]
    texts = concatenated(run.silent().map(rewrite, pieces), run)
    if not is_list(cells):
        return series(texts)
    offsets = np.concatenate([[0], np.cumsum(pc.list_value_length(cells).fill_null(0))])
    places: Any = pa.array(offsets, pa.int64())
    return series(pa.LargeListArray.from_arrays(places, texts))
