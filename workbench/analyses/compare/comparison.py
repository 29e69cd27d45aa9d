"""One dataset made ready to compare: its baseline, its shared examples and its metrics."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeVar, cast

import numpy as np

from workbench.analyses.compare.alike import questions_of
from workbench.analyses.compare.options import CompareOptions
from workbench.analyses.estimates import Slice
from workbench.analyses.gauges import Gauge, gauges_of, headlines
from workbench.analyses.tasks.task import Scored
from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.run import Run
from workbench.data.dataset import Dataset, System
from workbench.data.recent import Recent
from workbench.data.rules import Column, Rule, Test, value_text
from workbench.data.selection import Picked, Selection, rule_for_items
from workbench.metrics.metric import Prepared
from workbench.stats.tally import Tally

T = TypeVar("T")
Pair = tuple[System, System]
"""A baseline, and the system that is set against it."""
Relation = Literal["<", ">", "=", "!="]
_RELATIONS = {"<": np.less, ">": np.greater, "=": np.equal, "!=": np.not_equal}
CHANGE = "change"
"""The derived column of each output's score minus the baseline's on the same example."""
FEW = 30
"""Fewer examples or clusters than this say little."""
MOST_LISTED = 10_000
_WORTH_THREADS = 50_000
_OF_WHOLES, _OF_SELECTIONS = Recent(3), Recent(3)


@dataclass(frozen=True, eq=False)
class Comparison:
    scored: Scored
    """Its selection picks only records that are `shared`, and its focus is the `system`."""
    options: CompareOptions
    baseline: System
    shared: Bools
    """The records of the examples that every system has."""
    lead: Gauge
    """What the verdict is about."""
    tracked: Gauge | None
    """What the views follow example by example: the lead, or the nearest that can be followed."""
    clusters: Ints | None
    """Each item's cluster, where items are resampled together."""

    @property
    def dataset(self) -> Dataset:
        return self.scored.dataset

    @property
    def system(self) -> System:
        """The system that the views set against the baseline; the baseline, if it is alone."""
        return self.scored.focus

    @property
    def pair(self) -> Pair:
        return self.baseline, self.system

    @property
    def others(self) -> list[System]:
        return [system for system in self.dataset.systems if system != self.baseline]

    @property
    def whole(self) -> Slice:
        return Slice(self.scored.picked.records)

    @cached_property
    def items(self) -> Ints:
        """The selected items."""
        return self._among(self.scored.picked.items)

    def _among(self, items: Bools) -> Ints:
        """Where a mask of items is set. Equal masks share one array."""
        return self.kept(np.packbits(items).tobytes(), lambda: np.flatnonzero(items))

    @cached_property
    def unpaired(self) -> int:
        """How many examples some system lacks."""
        return 0 if self.shared.all() else int((~self.dataset.items_with(self.shared)).sum())

    @cached_property
    def gauges(self) -> list[Gauge]:
        return gauges_of(self.scored)

    def without(self, owned: Collection[str]) -> "Comparison":
        """Less the rules on these columns, for a view that selects by them."""
        selection = self.scored.selection.without(owned)
        if selection == self.scored.selection:
            return self
        return replace(self, scored=selected(self.scored, selection, self.shared))

    def marked(self, shown: "Comparison", rules: Sequence[Rule | None]) -> Bools | None:
        """Which of the marks of a view made from `shown` hold selected examples."""
        if shown is self:
            return None
        masks = (Selection((rule,) if rule else ()).pick(self.dataset).items for rule in rules)
        return np.array([(mask & self.scored.picked.items).any() for mask in masks], dtype=bool)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gives for this selection, kept for later views and later stages.

        It must not refer to the dataset. The key holds whichever systems and metrics it is about.
        """
        options = self.options
        return self.kept((key, options.cluster, options.seed, options.resamples), compute)

    def kept(self, key: Hashable, compute: Callable[[], T]) -> T:
        """As `once`, for what no resampling goes into."""
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])

    @cached_property
    def _known(self) -> dict[Hashable, Any]:
        return _known_of(self.dataset, self.scored.selection)

    def reported(self, prepared: Prepared) -> tuple[int, ...]:
        """The places of a metric's measures that get scores and tests."""
        options, names = self.options, {*self.scored.names, self.lead.measure.name}
        labels = options.extent == "all" or (options.extent == "views" and "tests" in options.views)
        measures = prepared.measures
        places = range(len(measures)) if labels else headlines(prepared)
        return tuple(at for at in places if measures[at].name in names)

    def units(
        self, prepared: Prepared, systems: Sequence[System], part: Slice | None = None
    ) -> tuple[Ints, list[Tally]]:
        """The items that a metric counts for all of `systems`, and each one's units on them."""
        part = part or self.whole
        found = [
            self.kept((prepared, one.id, part.rule), partial(self._units, prepared, one, part))
            for one in systems
        ]
        if all(own is found[0][0] or np.array_equal(own, found[0][0]) for own, _ in found[1:]):
            return found[0][0], [tally for _, tally in found]
        holders = np.bincount(np.concatenate([own for own, _ in found]), minlength=1)
        common = holders == len(found)
        tallies = [
            tally if common[own].all() else tally.take(np.flatnonzero(common[own]))
            for own, tally in found
        ]
        return np.flatnonzero(common), tallies

    def sum_up(self, run: Run) -> None:
        """Score a large selection for all systems side by side. Their tallies keep the values."""
        if len(self.items) > _WORTH_THREADS:
            reported = [one for one in self.scored.prepared if self.reported(one)]
            units = [
                self.units(one, [own])[1][0] for one in reported for own in self.dataset.systems
            ]
            # The widest tallies take longest. If they start first, the cores finish together.
            run.map(Tally.score, sorted(filter(len, units), key=lambda one: -one.rows.shape[1]))

    def _units(self, prepared: Prepared, system: System, part: Slice) -> tuple[Ints, Tally]:
        """Where records are in order and all count, metrics share their places, and systems
        their items."""
        dataset = self.dataset
        if not dataset.in_order or (prepared.counted is not None and not prepared.counted.all()):
            return self.scored.units(prepared, part.records & dataset.of_system(system))

        def places() -> tuple[Ints, Ints]:
            if span := dataset.span_of(system):
                items = self._among(part.records[span])
                return items, items + span.start if span.start else items
            rows = np.flatnonzero(part.records & dataset.of_system(system))
            return dataset.item_of[rows], rows

        items, rows = self.kept(("places", system.id, part.rule), places)
        return items, prepared.tally.take(rows)

    def independent(self, items: Ints, tally: Tally) -> Tally:
        """The units of some items as they are resampled: singly, or in their clusters."""
        if self.clusters is None or not len(items):
            return tally
        return tally.grouped(np.unique(self.clusters[items], return_inverse=True)[1])

    def signed(self, method: str) -> str:
        """The signature of a way of resampling, with the clusters."""
        clustered = method and self.clusters is not None
        return f"{method}|cluster:{self.options.cluster}" if clustered else method

    def values(self, name: str, system: System, records: Bools) -> Floats:
        """For each item, the mean of a per-example column over one system's `records`."""
        dataset = self.dataset
        values = dataset.column(name).to_numpy(dtype=np.float64, na_value=np.nan)
        if span := dataset.span_of(system):
            return np.where(records[span] & np.isfinite(values[span]), values[span], np.nan)
        if dataset.in_order:
            places = dataset.record_of(system)
            found = values[places]
            return np.where(records[places] & (places >= 0) & np.isfinite(found), found, np.nan)
        own = records & dataset.of_system(system) & np.isfinite(values)
        items, size = dataset.item_of[own], len(dataset.items)
        counts = np.bincount(items, minlength=size)
        return np.asarray(np.bincount(items, values[own], size) / np.where(counts, counts, np.nan))

    @property
    def tracked_columns(self) -> frozenset[str]:
        column = self.tracked and self.tracked.measure.column
        return frozenset([column] if column else ())

    def weak_examples(self, system: System, gauge: Gauge | None = None) -> Rule | None:
        """Those that a system gets wrong or, with a graded score, on which it is below its mean."""
        gauge = gauge if gauge and gauge.measure.column else self.tracked
        if gauge is None or (name := gauge.measure.column) is None:
            return None
        column = self.scored.column(name, system)
        worse: Relation = "<" if gauge.sign > 0 else ">"
        if gauge.measure.method == "binary":
            return Test(column, worse, "1" if gauge.sign > 0 else "0")
        values = self.values(name, system, self.whole.records)
        known = values[np.isfinite(values)]
        return Test(column, worse, value_text(float(f"{known.mean():.3g}"))) if len(known) else None

    def titled(self, items: Ints, title: str) -> Rule:
        """The rule for these very items, with the words that its chip shows.

        Of more than a rule can list it picks an even sample, and says so.
        """
        if len(items) > MOST_LISTED:
            title = f"{title} ({MOST_LISTED:,} of {len(items):,})"
            items = items[np.arange(MOST_LISTED) * len(items) // MOST_LISTED]
        return rule_for_items(self.dataset, items, title)

    def takes_whole_items(self, records: Bools) -> bool:
        """Whether a system's column in a rule, which averages an item's records, fits these."""
        dataset = self.dataset
        return not dataset.repeats or bool(
            (dataset.items_with(records)[dataset.item_of] == records).all()
        )

    def relation(self, name: str, operator: Relation, pair: Pair, records: Bools) -> Rule:
        """The examples on which the system's value stands in this relation to the baseline's."""
        if self.takes_whole_items(records):
            return pair_rule(name, operator, pair)
        before, after = (self.values(name, system, records) for system in pair)
        found = _RELATIONS[operator](after, before) & np.isfinite(before + after)
        return rule_for_items(self.dataset, np.flatnonzero(found))


def pair_rule(name: str, operator: Relation, pair: Pair) -> Rule:
    baseline, system = pair
    return Test(Column(name, system.id), operator, Column(name, baseline.id))


def _known_of(dataset: Dataset, selection: Selection) -> dict[Hashable, Any]:
    """What is known of the whole set outlasts any number of clicks."""
    return (_OF_SELECTIONS if selection else _OF_WHOLES).get(dataset, selection, dict)


def selected(scored: Scored, selection: Selection, shared: Bools) -> Scored:
    known = _known_of(scored.dataset, selection)
    if "picked" not in known:
        known["picked"] = _picked(scored.dataset, selection, shared)
    return replace(scored, selection=selection, picked=known["picked"])


def _picked(dataset: Dataset, selection: Selection, shared: Bools) -> Picked:
    """A rule that names one system picks its examples for all, or nothing could be compared."""
    records = selection.pick(dataset).records
    if not all((records & dataset.of_system(system)).any() for system in dataset.systems):
        questions = questions_of(dataset)
        records = np.isin(questions, questions[records])
    records = records & shared
    return Picked(dataset.items_with(records), records)
