"""Turns a rule into a mask over a dataset's records."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.core.arrays import Bools
from workbench.core.errors import Refusal
from workbench.core.frames import pd
from workbench.core.run import Run
from workbench.core.words import quoted
from workbench.data.cells import arrow, is_list, is_numeric, is_text, numbers
from workbench.data.dataset import Dataset
from workbench.data.rules import (
    And,
    Column,
    Difference,
    Missing,
    Not,
    OneOf,
    Operator,
    Or,
    Quantity,
    Rule,
    Search,
    Test,
    Word,
)

_COMPARISONS = {
    "=": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
_SEARCHED_AT_ONCE = 100_000
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def record_mask(dataset: Dataset, rule: Rule, run: Run | None = None) -> Bools:
    """Which records satisfy `rule`. A comparison with a missing value does not."""
    run = run or Run()
    match rule:
        case And(rules):
            everything = np.ones(len(dataset.records), dtype=bool)
            return _combined(np.logical_and, everything, dataset, rules, run)
        case Or(rules):
            nothing = np.zeros(len(dataset.records), dtype=bool)
            return _combined(np.logical_or, nothing, dataset, rules, run)
        case Not(inner):
            return ~record_mask(dataset, inner, run)
        case Search(text):
            names = [name for name in dataset.column_names() if name != "system"]
            searched = [name for name in names if is_text(arrow(_stored(dataset, name).head(1)))]
            tests = tuple(Test(Column(name), "contains", text) for name in searched)
            return record_mask(dataset, Or(tests), run)
        case Missing(column):
            values, per_item = _values(dataset, column)
            return _spread(dataset, pc.is_null(values, nan_is_null=True), per_item)
        case OneOf(column, choices):
            return _each(dataset, column, lambda values: _is_in(values, choices))
        case Test(left, operator, right):
            if isinstance(right, Word):
                right = Column(right.text) if dataset.has(right.text) else right.text
            if (
                isinstance(right, str)
                and (mask := _bounded(dataset, left, operator, right)) is not None
            ):
                return mask
            if isinstance(right, str):
                return _each(
                    dataset, left, lambda values: _against_text(values, operator, right, run)
                )
            if (mask := _between_systems(dataset, left, operator, right)) is not None:
                return mask
            first, second, per_item = _aligned(dataset, left, right)
            return _spread(dataset, _against_column(first, second, operator), per_item)


def system_values(dataset: Dataset, name: str, system: str) -> "pd.Series[Any]":
    """One system's value of a record column for each item; repeated numbers are averaged."""
    chosen = dataset.system(system)
    values = dataset.records[name]
    if dataset.repeats and pd.api.types.is_numeric_dtype(values):
        own = dataset.of_system(chosen)
        means = values[own].astype(float).groupby(dataset.item_of[own]).mean()
        return means.reindex(range(len(dataset.items)))
    if span := dataset.span_of(chosen):
        return values.iloc[span].reset_index(drop=True)
    places = dataset.record_of(chosen)
    return values.take(np.maximum(places, 0)).reset_index(drop=True).where(places >= 0)


def _combined(
    join: np.ufunc, mask: Bools, dataset: Dataset, rules: tuple[Rule, ...], run: Run
) -> Bools:
    for rule in rules:
        join(mask, record_mask(dataset, rule, run), out=mask)
    return mask


def _stored(dataset: Dataset, name: str) -> "pd.Series[Any]":
    return dataset.records[name] if name in dataset.records else dataset.item_column(name)


def _cells(dataset: Dataset, column: Column) -> tuple["pd.Series[Any]", bool]:
    """A column's values, and whether there is one per item or per record."""
    if column.name in dataset.records and column.system is not None:
        return system_values(dataset, column.name, column.system), True
    return _stored(dataset, column.name), column.name not in dataset.records


def _values(dataset: Dataset, quantity: Quantity) -> tuple[Any, bool]:
    """As `_cells`, for any quantity and as an Arrow array."""
    if isinstance(quantity, Difference):
        left, right, per_item = _aligned(dataset, quantity.left, quantity.right)
        return pc.subtract(numbers(left), numbers(right)), per_item
    cells, per_item = _cells(dataset, quantity)
    return arrow(cells), per_item


def _aligned(dataset: Dataset, left: Quantity, right: Quantity) -> tuple[Any, Any, bool]:
    """Two quantities of one length, and whether that is the number of items."""
    pair = _values(dataset, left), _values(dataset, right)
    if pair[0][1] and pair[1][1]:
        return pair[0][0], pair[1][0], True
    first, second = (one.take(dataset.item_of) if per_item else one for one, per_item in pair)
    return first, second, False


def _spread(dataset: Dataset, found: Any, per_item: bool) -> Bools:
    mask = np.asarray(found.fill_null(False), dtype=bool)
    return dataset.records_with(mask) if per_item else mask


def _each(dataset: Dataset, quantity: Quantity, test: Callable[[Any], Any]) -> Bools:
    """`test` on each cell. A cell that holds a list passes if one of its members does."""
    if quantity == Column("system") and dataset.systems:
        passed = [
            pc.any(test(pa.array([system.id, system.name]))).as_py() for system in dataset.systems
        ]
        ids = [system.id for system, yes in zip(dataset.systems, passed, strict=True) if yes]
        return dataset.records["system"].isin(ids).to_numpy(dtype=bool)
    if isinstance(quantity, Column) and _stored(dataset, quantity.name).dtype == "category":
        cells, per_item = _cells(dataset, quantity)
        # Each category is tested once. A missing cell's code, -1, finds the last verdict.
        verdicts = test(arrow(pd.Series(cells.cat.categories))).fill_null(False)
        mask = np.append(np.asarray(verdicts, dtype=bool), False).take(cells.cat.codes.to_numpy())
        return dataset.records_with(mask) if per_item else mask
    values, per_item = _values(dataset, quantity)
    if not is_list(values):
        return _spread(dataset, test(values), per_item)
    hits = np.asarray(test(pc.list_flatten(values)).fill_null(False), dtype=bool)
    found = np.zeros(len(values), dtype=bool)
    found[np.asarray(pc.list_parent_indices(values))[hits]] = True
    return _spread(dataset, pa.array(found), per_item)


def _bounded(dataset: Dataset, quantity: Quantity, operator: Operator, text: str) -> Bools | None:
    """The short way for a dragged range, which bounds a column of floats. None for all else."""
    number = _number(text)
    if (
        number is None
        or operator in ("=", "!=", "~", "contains")
        or isinstance(quantity, Difference)
    ):
        return None
    if _stored(dataset, quantity.name).dtype != np.float64:
        return None
    cells, per_item = _cells(dataset, quantity)
    mask: Bools = getattr(np, _COMPARISONS[operator])(cells.to_numpy(), number)
    return dataset.records_with(mask) if per_item else mask


def _between_systems(
    dataset: Dataset, left: Quantity, operator: Operator, right: Quantity
) -> Bools | None:
    """The short way to compare two systems' labels, truths or scores. None for all else."""
    if not (isinstance(left, Column) and isinstance(right, Column)) or left.name != right.name:
        return None
    kind = _stored(dataset, left.name).dtype.name
    if operator not in _COMPARISONS or kind not in ("category", "bool", "boolean", "float64"):
        return None
    (first, per_item), (second, alike) = _cells(dataset, left), _cells(dataset, right)
    if per_item != alike or {first.dtype.name, second.dtype.name} != {kind}:
        return None
    if kind == "category":
        if operator not in ("=", "!="):
            return None
        values = [one.cat.codes.to_numpy() for one in (first, second)]
    elif kind == "boolean":
        values = [one.to_numpy(dtype=bool, na_value=False) for one in (first, second)]
    else:
        values = [one.to_numpy() for one in (first, second)]
    known = first.notna().to_numpy() & second.notna().to_numpy()
    mask: Bools = getattr(np, _COMPARISONS[operator])(*values) & known
    return dataset.records_with(mask) if per_item else mask


def _number(text: str) -> float | None:
    try:
        return float(_TRUTHS.get(text.lower(), text))
    except ValueError:
        return None


def _is_in(values: Any, choices: tuple[str, ...]) -> Any:
    if is_numeric(values):
        wanted = [number for number in map(_number, choices) if number is not None]
        return pc.is_in(numbers(values), pa.array(wanted, pa.float64()))
    return pc.is_in(values.cast(pa.large_string()), pa.array(choices, pa.large_string()))


def _against_text(values: Any, operator: Operator, text: str, run: Run) -> Any:
    if operator == "contains":
        texts = values.cast(pa.large_string())
        parts = [
            texts[at : at + _SEARCHED_AT_ONCE] for at in range(0, len(texts), _SEARCHED_AT_ONCE)
        ]
        found = run.map(lambda part: pc.match_substring(part, text, ignore_case=True), parts)
        return pa.chunked_array(found, pa.bool_()).combine_chunks()
    if operator == "~":
        try:
            return pc.match_substring_regex(values.cast(pa.large_string()), text)
        except pa.ArrowInvalid as error:
            raise Refusal(f"the pattern {quoted(text)} is not valid ({error})") from error
    number = _number(text)
    if is_numeric(values) and number is None:
        raise Refusal(
            f"a column of numbers cannot be compared with {quoted(text)}",
            remedy="Give a number, or another column.",
        )
    if is_numeric(values) or (number is not None and operator not in ("=", "!=")):
        return pc.call_function(_COMPARISONS[operator], [numbers(values), number])
    return pc.call_function(_COMPARISONS[operator], [values.cast(pa.large_string()), text])


def _against_column(left: Any, right: Any, operator: Operator) -> Any:
    if operator == "~":
        raise Refusal("a pattern cannot be a column", remedy="Put the pattern in quotes.")
    if operator == "contains":
        pairs = zip(_texts(left).to_pylist(), _texts(right).to_pylist(), strict=True)
        return pa.array([bool(a and b and b.casefold() in a.casefold()) for a, b in pairs])
    as_numbers = is_numeric(left) or is_numeric(right) or operator not in ("=", "!=")
    convert = numbers if as_numbers else _texts
    return pc.call_function(_COMPARISONS[operator], [convert(left), convert(right)])


def _texts(values: Any) -> Any:
    if is_list(values):
        members = values.cast(pa.large_list(pa.large_string()))
        return pc.binary_join(members, pa.scalar(" ", pa.large_string()))
    return values.cast(pa.large_string())
