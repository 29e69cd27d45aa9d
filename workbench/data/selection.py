"""A selection: rules that all hold. It is never a list of rows, so it survives a reload."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.core.arrays import Bools
from workbench.core.run import Run
from workbench.data.cells import arrow
from workbench.data.dataset import Dataset
from workbench.data.masks import record_mask
from workbench.data.parsing import parse
from workbench.data.recent import Recent
from workbench.data.rules import And, Column, Rule, any_of, columns_of, one_of, spelled

_RUN_COLUMNS = frozenset(map(Column, ("system", "variant", "epoch", "trial", "annotator")))
_MASKS = Recent(12)
"""A click changes one rule of a selection, and each report applies it several times."""


@dataclass(frozen=True, eq=False)
class Picked:
    """What a selection picks from one dataset."""

    items: Bools
    records: Bools


@dataclass(frozen=True)
class Selection:
    """The rules that the window shows as chips and `--where` takes as text."""

    rules: tuple[Rule, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Selection":
        return cls(parse(text))

    def __str__(self) -> str:
        return spelled(And(self.rules))

    def __bool__(self) -> bool:
        return bool(self.rules)

    @property
    def columns(self) -> frozenset[str]:
        return _names(And(self.rules))

    def without(self, owned: Collection[str]) -> "Selection":
        """Less the rules that name only these columns: what a chart that owns them shows."""
        return Selection(tuple(rule for rule in self.rules if not _is_owned(rule, owned)))

    def less(self, system: str) -> "Selection":
        """Less the rules that name a system."""
        return Selection(
            tuple(r for r in self.rules if all(c.system != system for c in columns_of(r)))
        )

    def refined(self, rule: Rule, owned: Collection[str] = (), *, add: bool = False) -> "Selection":
        """After a click: `rule` replaces the earlier rules on its columns and the `owned` ones.

        With `add` it joins the last of those as an alternative.
        """
        owned = {*owned, *_names(rule)}
        earlier = [other for other in self.rules if _is_owned(other, owned)]
        if add and earlier:
            rule = any_of(earlier[-1], rule)
        return Selection((*(other for other in self.without(owned).rules if other != rule), rule))

    def pick(self, dataset: Dataset, run: Run | None = None) -> Picked:
        """The masks of this selection.

        An example is picked whole, with every system's output, if one of its records satisfies
        the rules; that keeps systems comparable. Single records are picked where they are the
        dataset's unit, or where a rule names a run (`system`, `variant`, `epoch`, …).
        """
        if not self.rules:
            return Picked(np.ones(len(dataset.items), bool), np.ones(len(dataset.records), bool))
        whole = And(self.rules)
        records = np.ones(len(dataset.records), bool)
        for rule in self.rules:
            records &= _MASKS.get(dataset, rule, partial(record_mask, dataset, rule, run))
        items = dataset.items_with(records)
        if dataset.unit == "items" and not columns_of(whole) & _RUN_COLUMNS:
            records = dataset.records_with(items)
        return Picked(items, records)


def rule_for_items(dataset: Dataset, items: Iterable[int], title: str = "") -> Rule:
    """The rule that picks these very items, for marks that no range or value describes."""
    keys = dataset.keys.take(np.fromiter(items, np.int64))
    return one_of("key", arrow(keys).to_pylist(), title)


def _names(rule: Rule) -> frozenset[str]:
    return frozenset(column.name for column in columns_of(rule))


def _is_owned(rule: Rule, owned: Collection[str]) -> bool:
    names = _names(rule)
    return bool(names) and names <= set(owned)
