"""A dataset: items, and long records that each point at one item."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeVar, cast

import numpy as np
import pyarrow as pa

from workbench.core.arrays import Bools, Ints
from workbench.core.cache import digest
from workbench.core.errors import Refusal
from workbench.core.frames import pd
from workbench.core.words import listed, quoted
from workbench.data.cells import arrow, is_list, is_text
from workbench.data.implied import item_keys, word_counts

T = TypeVar("T")

ITEM = "_item"
"""The column of `records` that holds each record's position in `items`."""


class UnknownColumn(Refusal):
    def __init__(self, name: str, known: Collection[str]) -> None:
        remedy = f"The columns are {listed(known, most=30)}."
        super().__init__(f"there is no column {quoted(name)}", remedy=remedy)
        self.name = name


@dataclass(frozen=True)
class System:
    """What made some of the records: a model, a run, an agent."""

    id: str
    """The name that its file gave. Rules, options and judgments use it, so it never changes."""
    name: str
    """The name to show."""
    colour: int = 0
    """Its place in the palette."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """What its log says about how it was run."""


@dataclass(frozen=True)
class Origin:
    """A file that was read."""

    path: str
    sha256: str


@dataclass(frozen=True)
class ScoreColumn:
    """A numeric column of the records that counts as a metric."""

    name: str
    higher_is_better: bool = True


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples and what systems or people made of them. Never changed once it is made.

    A column that plays a role is named after it (`id`, `input`, `reference`, `prediction`,
    `probability`, …); the others keep their file's names. Text is Arrow-backed, a missing value
    is null, and both frames are indexed from 0. Columns whose names start with ``_`` are not
    shown. `reference` is an item's first reference; `references` lists all of them, and is there
    only if some item does not have exactly one.
    """

    kind: str
    """A key of `readers.kinds.KINDS`: a task such as `generation`, or `votes`, `ratings`, …"""
    items: "pd.DataFrame"
    """One row per example, task, question or benchmark."""
    records: "pd.DataFrame"
    """One row per output, trial, vote, rating or dated score, with the columns `ITEM` and, where
    there are systems, `system`: a categorical of their ids."""
    systems: tuple[System, ...] = ()
    unit: Literal["items", "records"] = "items"
    """What a selection picks and the window counts."""
    scores: tuple[ScoreColumn, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    """Small things that a reader learned about the whole, such as a task's name."""
    id: str = ""
    name: str = ""
    credit: str = ""
    """Shown wherever the data are, exports included: a licence, or that they are simulated."""
    hidden: frozenset[str] = frozenset()
    origins: tuple[Origin, ...] = ()
    warnings: tuple[str, ...] = ()
    fingerprint: str = ""
    """Stands for the content in cache keys. The loader sets it."""
    items_as_read: "pd.DataFrame | None" = None
    """Keys are made from these, so that they stay as they are when a reference is corrected."""
    rivals: tuple[System, ...] = ()
    """The models that are no record's `system`, but meet in its `model_a` and `model_b`."""

    @cached_property
    def _known(self) -> dict[Hashable, Any]:
        """What follows from the items as read and from whose record is whose. Datasets that
        differ only in further columns and in names share it."""
        return {}

    def _once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])

    @property
    def _as_read(self) -> "pd.DataFrame":
        return self.items if self.items_as_read is None else self.items_as_read

    @property
    def item_of(self) -> Ints:
        """Each record's item."""
        return self._once(ITEM, lambda: self.records[ITEM].to_numpy(dtype=np.int64))

    @property
    def keys(self) -> "pd.Series[Any]":
        """Each item's id, else a hash of its input and references; repeats are numbered."""
        return self._once("keys", lambda: item_keys(self._as_read))

    @property
    def lengths(self) -> "pd.Series[Any] | None":
        """Words in each item's input, else its reference; letters, in scripts without spaces."""
        for name in ("input", "text", "reference"):
            items = self._as_read if name in self._as_read else self.items
            if name in items and is_text(arrow(items[name].head(1))):
                return self._once(("lengths", name), partial(word_counts, items[name]))
        return None

    @cached_property
    def grouping_columns(self) -> tuple[str, ...]:
        """The columns worth splitting results by: those whose values often repeat."""
        found = []
        for name in self.column_names():
            column = self.records[name] if name in self.records else self.items[name]
            sample = arrow(column.iloc[:: max(len(column) // 2000, 1)])
            if name != "system" and not is_list(sample) and not pa.types.is_null(sample.type):
                distinct = len(sample.unique())
                found += [name] * (1 < distinct <= max(min(len(sample) // 4, 300), 8))
        return tuple(found)

    @property
    def repeats(self) -> bool:
        """Whether a system has several records of one item: variants, epochs or trials."""
        if not self.systems:
            return len(self.records) > len(self.items)
        return not self.in_order and self._once(
            "repeats", lambda: any(np.bincount(own, minlength=1).max() > 1 for own in self._items())
        )

    @property
    def in_order(self) -> bool:
        """Whether each system's records follow the order of the items, with none twice."""
        return self._once(
            "in order", lambda: all((own[1:] > own[:-1]).all() for own in self._items())
        )

    def _items(self) -> Iterator[Ints]:
        return (self.item_of[self.of_system(system)] for system in self.systems)

    def system(self, name: str | None = None) -> System:
        """The system with this id or name; the first one for None."""
        found = [system for system in self.systems if name in (None, system.id)]
        found = found or [system for system in self.systems if system.name == name]
        if not found:
            known = listed((system.name for system in self.systems), most=12)
            raise Refusal(
                f"there is no system {quoted(name)}", remedy=known and f"The systems are {known}."
            )
        return found[0]

    def of_system(self, system: System) -> Bools:
        """Which records are this system's. The array cannot be written to."""

        def find() -> Bools:
            own = np.asarray(self.records["system"].array == system.id, dtype=bool)
            own.flags.writeable = False
            return own

        return self._once(("system", system.id), find)

    def record_of(self, system: System) -> Ints:
        """Each item's first record by this system, or -1. The array cannot be written to."""

        def find() -> Ints:
            rows = np.flatnonzero(self.of_system(system))[::-1]
            places = np.full(len(self.items), -1)
            places[self.item_of[rows]] = rows
            places.flags.writeable = False
            return places

        return self._once(("records of", system.id), find)

    @property
    def _passes(self) -> int:
        """How often the records go through all items in order; 0 if they do anything else."""

        def count() -> int:
            size = len(self.items)
            if not size or len(self.records) % size:
                return 0
            passes = self.item_of.reshape(-1, size)
            return len(passes) * bool((passes == np.arange(size)).all())

        return self._once("passes", count)

    def span_of(self, system: System) -> slice | None:
        """A system's records, if they stand together and are one for each item in turn."""

        def find() -> slice | None:
            places = self.record_of(system)
            span = slice(int(places[0]), int(places[-1]) + 1) if len(places) else slice(0, 0)
            whole = self.in_order and places.min(initial=0) >= 0
            return span if whole and span.stop - span.start == len(places) else None

        return self._once(("span", system.id), find)

    def items_with(self, records: Bools) -> Bools:
        """Which items have at least one of these records."""
        if self._passes and records.dtype == bool:
            return np.asarray(records.reshape(self._passes, -1).any(axis=0))
        found = np.zeros(len(self.items), dtype=bool)
        found[self.item_of[records]] = True
        return found

    def records_with(self, items: Bools) -> Bools:
        """Which records belong to one of these items."""
        return np.tile(items, self._passes) if self._passes else items[self.item_of]

    def column_names(self) -> list[str]:
        """The columns that a user can see and name in a rule."""
        names = [*self.items.columns, *self.records.columns]
        return [name for name in dict.fromkeys(names) if not name.startswith("_")]

    def has(self, name: str) -> bool:
        return name in self.records or name in self.items

    def column(self, name: str) -> "pd.Series[Any]":
        """A column of the records or of their items, with one value per record."""
        if name in self.records:
            return self.records[name]
        return self.item_column(name).take(self.item_of).reset_index(drop=True)

    def item_column(self, name: str) -> "pd.Series[Any]":
        """A column of the items; `key`, `row` (from 1) and, with text, `length` are implied."""
        if name in self.items:
            return self.items[name]
        if name == "key":
            return self.keys
        if name == "row":
            return pd.Series(np.arange(1, len(self.items) + 1))
        if name == "length" and self.lengths is not None:
            return self.lengths
        raise UnknownColumn(name, self.column_names())

    def with_columns(
        self,
        *,
        items: Mapping[str, Any] | None = None,
        records: Mapping[str, Any] | None = None,
        change: str = "",
        facts: Mapping[str, str] | None = None,
    ) -> "Dataset":
        """This dataset with columns added or replaced.

        Where a replaced column changes scores (a threshold, renamed labels), say how in
        `change`: it gives the result its own fingerprint.
        """
        other = replace(
            self,
            items=_assigned(self.items, items),
            records=_assigned(self.records, records),
            facts={**self.facts, **(facts or {})},
            items_as_read=self._as_read,
            fingerprint=digest(self.fingerprint, change) if change else self.fingerprint,
        )
        if not {ITEM, "system"} & set(records or ()):
            other.__dict__["_known"] = self._known
        return other

    def relabelled(
        self,
        systems: tuple[System, ...],
        rivals: tuple[System, ...],
        name: str,
        hidden: frozenset[str],
    ) -> "Dataset":
        """The same systems and examples under other names."""
        other = replace(self, systems=systems, rivals=rivals, name=name, hidden=hidden)
        other.__dict__["_known"] = self._known
        return other

    def without_systems(self, ids: Collection[str]) -> "Dataset":
        kept = tuple(system for system in self.systems if system.id not in ids)
        rivals = tuple(rival for rival in self.rivals if rival.id not in ids)
        if (kept, rivals) == (self.systems, self.rivals):
            return self
        makers = ["system"] * bool(self.systems) + ["model_a", "model_b"] * bool(self.rivals)
        records = self.records[~self.records[makers].isin(ids).any(axis=1)].reset_index(drop=True)
        if self.systems:
            records["system"] = records["system"].cat.set_categories([one.id for one in kept])
        fingerprint = digest(self.fingerprint, sorted(ids))
        return replace(self, records=records, systems=kept, rivals=rivals, fingerprint=fingerprint)


def _assigned(frame: "pd.DataFrame", columns: Mapping[str, Any] | None) -> "pd.DataFrame":
    if not columns:
        return frame
    frame = frame.copy(deep=False)
    for name, values in columns.items():
        # pandas copies an array that it is given, but not a series.
        shared = isinstance(values, np.ndarray) and values.ndim == 1
        frame[name] = pd.Series(values, frame.index, copy=False) if shared else values
    return frame
