"""The task `classification`: one label per example, with or without probabilities."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.analyses.tasks.labels.curves import probability_charts
from workbench.analyses.tasks.labels.decisions import Decided
from workbench.analyses.tasks.labels.details import item_blocks, system_of
from workbench.analyses.tasks.labels.extraction import RAW
from workbench.analyses.tasks.labels.focus import Focus
from workbench.analyses.tasks.labels.matching import reading
from workbench.analyses.tasks.labels.matrix import (
    UNANSWERED,
    Confusion,
    confusion_chart,
    confusions,
    in_chosen_order,
)
from workbench.analyses.tasks.labels.settling import decision_of, settled
from workbench.analyses.tasks.labels.sizes import sizes_chart
from workbench.analyses.tasks.labels.tables import label_grid, label_results, pairs_grid, whole_note
from workbench.analyses.tasks.task import Scored, ScoreOptions, Task, Views
from workbench.core.arrays import Ints
from workbench.core.run import Run
from workbench.core.words import quoted
from workbench.data.cells import cell
from workbench.data.dataset import Dataset
from workbench.data.rules import value_text
from workbench.metrics.labels.counts import PER_LABEL, signed
from workbench.metrics.labels.names import in_order, visible
from workbench.metrics.labels.probabilities import Brier, Calibration, Ranking
from workbench.metrics.labels.single import WHOLE, LabelScores
from workbench.metrics.metric import Metric
from workbench.report.charts import Axis, Bars, Chart
from workbench.report.details import Block, Detail, Passage, SideBySide, Span, Style
from workbench.report.examples import example_title
from workbench.report.grids import Grid
from workbench.report.numbers import written
from workbench.report.results import Result

_LIKELIEST = 6


class Classification(Task):
    leading = ("input", "reference", "prediction", "probability")

    def settle(self, dataset: Dataset, options: ScoreOptions, run: Run) -> Dataset:
        return settled(dataset, options, run)

    def metrics(self, dataset: Dataset, options: ScoreOptions, run: Run) -> Sequence[Metric]:
        decided = decision_of(dataset)
        threshold = (
            "" if decided.threshold is None else f"threshold:{value_text(decided.threshold)}"
        )
        settings = signed(threshold, reading(options))
        metrics: list[Metric] = [LabelScores(decided.positive, options.labels == "all", settings)]
        if decided.ranked and decided.per_class:
            metrics += [Ranking(decided.ranked), Brier(decided.per_class)]
        if decided.calibrated:
            metrics.append(Calibration(decided.calibrated))
        return metrics

    def usual(self, dataset: Dataset, options: ScoreOptions) -> Sequence[str]:
        decided = decision_of(dataset)
        names = [*WHOLE, *PER_LABEL]
        if decided.two_labels:
            names = ["accuracy", *PER_LABEL, "macro_f1", "mcc"]
        if decided.per_class:
            names += [*Ranking.names, *Brier.names]
        return [*names, *Calibration.names] if decided.calibrated else names

    def needs(self, dataset: Dataset, options: ScoreOptions) -> Collection[str]:
        return LabelScores.columns

    def views(self, scored: Scored, results: Sequence[Result], run: Run) -> Views:
        focus, options = Focus.of(scored), scored.options
        decided = decision_of(scored.dataset)
        [matrix] = confusions(scored, [focus.system])
        if not matrix.classes:
            return Views()
        run.check()
        matrix = in_chosen_order(matrix, options.class_order, decided.positive)
        run.check()
        title = focus.titled("Confusion matrix")
        charts = {"confusion": confusion_chart(matrix, options, title, owns=focus.owns)}
        charts |= probability_charts(scored, decided, run) or {
            "distribution": sizes_chart(focus, matrix)
        }
        run.check()
        grids = {"classes": _classes_grid(focus, results, run)}
        if not decided.two_labels:
            pairs = partial(pairs_grid, focus, matrix)
            grids["confused"] = focus.kept(("pairs", options.class_order), pairs)
        filled = {name: grid for name, grid in grids.items() if grid.rows}
        choices = {"positive": _positives(matrix, decided, chosen=options.positive is not None)}
        return Views(charts, filled, whole_note(focus) or _notes(decided), choices)

    def describe(self, scored: Scored, item: int, records: Ints) -> Detail:
        dataset = scored.dataset
        decided = decision_of(dataset)
        opening, closing = item_blocks(dataset, item)
        reference = cell(dataset.items["reference"], item)
        answers = [_answer(dataset, int(record), decided) for record in records]
        labels = [Passage("Reference", reference or "(none)"), *answers]
        blocks: list[Block] = [
            *opening,
            *(SideBySide(tuple(labels[at : at + 3])) for at in range(0, len(labels), 3)),
        ]
        for record, answer in zip(records, answers, strict=True):
            raw = cell(dataset.records[RAW], record) if RAW in dataset.records else None
            if raw is not None and raw != answer.text:
                blocks.append(Passage(f"{answer.label}, as written", raw, colour=answer.colour))
        if decided.class_columns and len(records):
            blocks.append(_likeliest(dataset, int(records[0]), decided, reference))
        return Detail(example_title(dataset, item), (*blocks, *closing))


def _classes_grid(focus: Focus, results: Sequence[Result], run: Run) -> Grid:
    def grid() -> Grid:
        return label_grid(focus, label_results(focus, results, run), "class", focus.behind)

    options = focus.scored.options
    return focus.kept(("classes", focus.scored.names, options.resamples, options.seed), grid)


def _positives(matrix: Confusion, decided: Decided, *, chosen: bool) -> dict[Any, str]:
    if not decided.two_labels:
        return {None: "None", **{label: visible(label) for label in in_order(matrix.rows)}}
    pair = in_order(map(str, (decided.positive, decided.negative)))
    unset = "Automatic" if chosen else f"{visible(str(decided.positive))} (auto)"
    return {None: unset, **{label: visible(label) for label in pair}}


def _notes(decided: Decided) -> tuple[str, ...]:
    if decided.positive is None:
        return ()
    note = f"The positive label is {quoted(decided.positive)}"
    if decided.threshold is not None:
        note += f", predicted where its probability is at least {value_text(decided.threshold)}"
    return (f"{note}.",)


def _answer(dataset: Dataset, record: int, decided: Decided) -> Passage:
    system = system_of(dataset, record)
    text = cell(dataset.records["prediction"], record) or UNANSWERED
    correct = cell(dataset.records["correct"], record)
    asides = [] if correct is None else ["right" if correct else "wrong"]
    chance = cell(dataset.records["probability"], record) if decided.calibrated else None
    if chance is not None:
        of = f"P({decided.positive})" if decided.two_labels else "confidence"
        asides.append(f"{of} {written(chance, 'fraction')}")
    style: Style = "match" if correct else "flagged"
    spans = () if correct is None else (Span(0, len(text), style),)
    return Passage(system.name, text, spans, system.colour, " · ".join(asides))


def _likeliest(dataset: Dataset, record: int, decided: Decided, reference: str | None) -> Chart:
    """The probabilities of the likeliest classes and of the true one."""
    system = system_of(dataset, record)
    chances = {
        label: cell(dataset.records[name], record) or 0.0
        for label, name in decided.class_columns.items()
    }
    ranked = sorted(chances, key=lambda label: -chances[label])
    shown = [label for at, label in enumerate(ranked) if at < _LIKELIEST or label == reference]
    names = tuple(f"{label} (reference)" if label == reference else label for label in shown)
    bars = Bars(np.array([chances[label] for label in shown]), colour=system.colour)
    return Chart(
        f"Likeliest classes: {system.name}", Axis("Probability"), Axis(categories=names), (bars,)
    )


TASK = Classification()
