"""The charts of a classifier's probabilities: ROC, precision-recall, calibration, distribution."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np

from workbench.analyses.tasks.labels.decisions import Decided
from workbench.analyses.tasks.labels.focus import Focus
from workbench.analyses.tasks.task import Scored
from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.run import Run
from workbench.core.words import counted, quoted
from workbench.data.dataset import Dataset
from workbench.data.recent import Recent
from workbench.data.rules import Rule, Test, between, value_text
from workbench.metrics.labels.probabilities import (
    EDGES,
    Events,
    floats,
    improper,
    reliability,
)
from workbench.report.charts import Axis, Chart, Guide, Histogram, Layer, Line, Points
from workbench.report.histograms import histogram, round_edges
from workbench.report.numbers import written
from workbench.stats.intervals import wilson
from workbench.stats.ranking import Curve, curve

_UNIT = (0.0, 1.0)
_MOST_CLASS_CURVES = 10
_RANGES = Recent(3)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Some records' chances of one event. It outlasts clicks, and so does all that it works out."""

    records: Ints
    chances: Floats
    """Lowest first, so that a selection's are in order too, and are counted by bisection."""
    came_true: Bools
    proper: bool
    curve: Curve

    @cached_property
    def reliability(self) -> tuple[Ints, Ints, Floats, Floats]:
        return reliability(self.chances, self.came_true)

    @cached_property
    def histograms(self) -> list[Histogram]:
        """Of the records on which the event came true, and of the others."""
        edges = round_edges(np.array(_UNIT) if self.proper else self.chances, 20)
        return [histogram(self.chances[side], edges) for side in (self.came_true, ~self.came_true)]

    def split(self, threshold: float) -> Curve:
        """The curve whose one point between its ends is this threshold."""
        true = self.came_true
        above = true[np.searchsorted(self.chances, threshold) :]
        hits, flagged, positives = np.count_nonzero(above), len(above), np.count_nonzero(true)
        return Curve(
            np.array([np.inf, threshold, -np.inf]),
            np.array([0.0, hits, positives]),
            np.array([0.0, flagged - hits, len(true) - positives]),
        )


@dataclass(frozen=True, eq=False)
class _Series:
    """One system's chances of one event, on the records that the charts show."""

    focus: Focus
    column: str
    name: str
    colour: int
    sample: _Sample

    @property
    def curve(self) -> Curve:
        return self.sample.curve

    @cached_property
    def marked(self) -> Bools | None:
        """Which of the sample's records are selected."""
        marked = self.focus.marked
        return None if marked is None else marked.take(self.sample.records)

    def at_least(self, point: int) -> Rule | None:
        threshold = self.curve.thresholds[point]
        column = self.focus.column(self.column)
        return self.focus.rule(between(column, threshold, None)) if point else None

    def tip(self, point: int) -> str:
        found = self.curve
        return (
            f"{self.name}, threshold {written(found.thresholds[point])}\n"
            f"recall {written(found.recall[point], 'fraction')}, "
            f"precision {written(found.precision[point], 'fraction')}, "
            f"false-positive rate {written(found.false_positive_rate[point], 'fraction')}"
        )

    @cached_property
    def marked_points(self) -> Bools | None:
        """The points whose step of the curve holds a selected example."""
        if self.marked is None:
            return None
        starts = np.searchsorted(self.sample.chances, self.curve.thresholds[::-1])
        return _any_from(starts, self.marked)[::-1]


def _any_from(starts: Ints, marked: Bools) -> Bools:
    """Whether any is marked from each of the rising `starts` up to the next one, or to the end."""
    found, filled = np.zeros(len(starts), bool), np.diff(starts, append=len(marked)) > 0
    found[filled] = np.logical_or.reduceat(marked, starts[filled])
    return found


def _counts_from(starts: Ints, marked: Bools) -> Ints:
    """How many are marked in each of the same stretches."""
    stretches = pairwise([*starts.tolist(), len(marked)])
    return np.array([np.count_nonzero(marked[start:end]) for start, end in stretches], np.int64)


def probability_charts(scored: Scored, decided: Decided, run: Run) -> dict[str, Chart]:
    calibrated = decided.calibrated
    if calibrated is None:
        return {}
    # The window asks for this on its own thread.
    threshold_range(scored.dataset)
    focus = Focus.of(scored)
    ranked = decided.ranked or calibrated
    series = _series(focus, ranked, run)
    curves = series if ranked == calibrated else _series(focus, calibrated, run)
    subject = _subject(ranked, focus)
    run.check()
    charts = {
        "roc": _roc(focus, series, subject, decided.threshold),
        "pr": _precision_recall(focus, series, subject, decided.threshold),
        "calibration": _calibration(
            focus, [one for one in curves if one.sample.proper], calibrated
        ),
        "distribution": _distribution(next(s for s in curves if s.focus is focus), decided),
    }
    if not any(one.sample.proper for one in curves):
        del charts["calibration"]
    return charts


def threshold_range(dataset: Dataset) -> tuple[float, float]:
    """From 0 to 1, or round numbers that take in all scores where they are no probabilities."""

    def find() -> Floats:
        chances = floats(dataset, "probability")
        return round_edges(chances if improper(dataset, chances).any() else np.array(_UNIT), 10)

    edges = _RANGES.get(dataset, None, find)
    return float(edges[0]), float(edges[-1])


def _subject(events: Events, focus: Focus) -> str:
    if len(events.labels) > _MOST_CLASS_CURVES:
        return focus.titled(f"the {_MOST_CLASS_CURVES} largest classes, each against the rest")
    if len(events.labels) > 1:
        return focus.titled("each class against the rest")
    return quoted(events.labels[0]) if events.labels else "right answers, ranked by confidence"


def _series(focus: Focus, events: Events, run: Run) -> list[_Series]:
    """A series per system, or per class of the system in focus where there are several classes."""
    scored = focus.scored
    read = cache(partial(events.read, scored.dataset))

    @cache
    def outside() -> Bools:
        return improper(scored.dataset, read()[0])

    def sample(of: Focus, at: int) -> _Sample:
        run.check()
        chances, came_true, known = read()
        records = np.flatnonzero(of.records & known)
        records = records.take(np.argsort(chances[:, at].take(records)))
        values = chances[:, at].take(records), came_true[:, at].take(records)
        proper = not (outside() & of.records & known).any()
        run.check()
        return _Sample(records, *values, proper, curve(*values).thinned())

    def one(of: Focus, at: int, name: str, colour: int) -> _Series:
        kept = of.kept((events, at), partial(sample, of, at))
        return _Series(of, events.columns[at], name, colour, kept)

    if len(events.labels) > 1:
        sizes = focus.kept((events, "sizes"), lambda: read()[1][focus.records].sum(axis=0))
        chosen = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASS_CURVES])
        return [one(focus, at, events.labels[at], colour) for colour, at in enumerate(chosen)]
    return [
        one(
            focus if system == focus.system else Focus(scored, system),
            0,
            system.name,
            system.colour,
        )
        for system in scored.dataset.systems
    ]


def _lines(series: list[_Series], x: str, y: str, threshold: float | None) -> list[Layer]:
    """Two of a curve's rates against each other, with a dot where the threshold stands."""
    layers: list[Layer] = []
    for one in series:
        across, up = getattr(one.curve, x), getattr(one.curve, y)
        if y == "precision":
            # The precision at a threshold holds over the rise in recall that leads up to it.
            up = np.append(up[1:], up[-1])
        name = one.name if len(series) > 1 else ""
        layers.append(
            Line(
                across,
                up,
                name,
                one.colour,
                steps=y == "precision",
                pick=one.at_least,
                tip=one.tip,
                marked=one.marked_points,
            )
        )
        if threshold is not None:
            split = one.sample.split(threshold)
            at = np.array([False, split.true_positives[1] + split.false_positives[1] > 0, False])
            label = f"threshold {written(threshold)}"
            place = getattr(split, x)[at], getattr(split, y)[at]
            layers.append(Points(*place, colour=one.colour, labels=(label,) * int(at.sum())))
    return layers


def _diagonal() -> Line:
    return Line(np.array(_UNIT), np.array(_UNIT), colour=None, dashed=True, muted=True)


def _roc(focus: Focus, series: list[_Series], subject: str, threshold: float | None) -> Chart:
    return Chart(
        f"ROC curve for {subject}",
        Axis("False-positive rate", limits=_UNIT),
        Axis("True-positive rate (recall)", limits=_UNIT),
        (_diagonal(), *_lines(series, "false_positive_rate", "recall", threshold)),
        caption="Each point is one threshold. The dashed line is chance.",
        owns=focus.owns,
        label="ROC",
    )


def _precision_recall(
    focus: Focus, series: list[_Series], subject: str, threshold: float | None
) -> Chart:
    shares = {
        float(np.count_nonzero(one.sample.came_true) / len(one.sample.came_true))
        for one in series
        if len(one.sample.came_true)
    }
    chance = [Guide("y", share, "chance") for share in shares if len(shares) == 1]
    return Chart(
        f"Precision and recall for {subject}",
        Axis("Recall", limits=_UNIT),
        Axis("Precision", limits=_UNIT),
        (*chance, *_lines(series, "recall", "precision", threshold)),
        caption="Each point is one threshold. The area under the steps is the average precision.",
        owns=focus.owns,
        label="Precision-recall",
    )


def _calibration(focus: Focus, series: list[_Series], events: Events) -> Chart:
    outcome = quoted(events.labels[0]) if events.labels else "right"
    layers = [layer for one in series for layer in _reliability(one, outcome, len(series) > 1)]
    return Chart(
        "Calibration",
        Axis("Mean probability" if events.labels else "Mean confidence", limits=_UNIT),
        Axis(f"Share that is {outcome}", limits=_UNIT),
        (_diagonal(), *layers),
        caption="Ten bins of equal width, with 95% Wilson intervals. The dashed line is perfect.",
        owns=focus.owns,
    )


def _reliability(series: _Series, outcome: str, named: bool) -> tuple[Line, Points]:
    bins, sizes, said, seen = series.sample.reliability
    bounds = np.array([wilson(*pair) for pair in zip(seen, sizes, strict=True)]).reshape(-1, 2)
    column = series.focus.column(series.column)

    def pick(point: int) -> Rule:
        low, high = map(value_text, EDGES[bins[point] : bins[point] + 2])
        return series.focus.rule(
            Test(column, ">", low) if bins[point] else None, Test(column, "<=", high)
        )

    def tip(point: int) -> str:
        return (
            f"{series.name}: {counted(int(sizes[point]), 'example')}\n"
            f"said {written(said[point], 'percent')}; "
            f"{written(seen[point], 'percent')} are {outcome}"
        )

    marked = None
    if series.marked is not None:
        starts = np.searchsorted(series.sample.chances, EDGES[1:-1], side="right")
        marked = _any_from(np.append(0, starts), series.marked)[bins]
    return Line(said, seen, series.name if named else "", series.colour), Points(
        said,
        seen,
        colour=series.colour,
        y_bounds=(bounds[:, 0], bounds[:, 1]),
        pick=pick,
        tip=tip,
        marked=marked,
    )


def _distribution(series: _Series, decided: Decided) -> Chart:
    names = ["right", "wrong"]
    if decided.two_labels:
        names = [f"reference: {label}" for label in (decided.positive, decided.negative)]
    layers: list[Layer] = []
    sample, marked = series.sample, series.marked
    for name, whole, side in zip(names, sample.histograms, (True, False), strict=True):
        counts = None
        if marked is not None:
            # Infinite scores come after the last start, and are in no bin.
            starts = np.searchsorted(sample.chances, [*whole.edges[:-1], np.inf])
            own = marked & (sample.came_true == side)
            counts = _counts_from(starts, own)[:-1].astype(np.float64)
        layers.append(Histogram(whole.edges, whole.counts, name, 0 if side else 4, counts))
    if decided.threshold is not None:
        layers.append(Guide("x", decided.threshold, "threshold"))
    label = f"Probability of {quoted(decided.positive)}" if decided.two_labels else "Confidence"
    return Chart(
        series.focus.titled("Distribution of probabilities"),
        Axis(label, column=series.focus.column(series.column)),
        Axis("Examples", form="count"),
        tuple(layers),
        owns=series.focus.owns,
        label="Distribution",
    )
