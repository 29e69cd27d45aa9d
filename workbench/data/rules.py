"""Rules over columns, and the text that spells them. `parsing` reads that text back."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

Operator = Literal["=", "!=", "<", "<=", ">", ">=", "~", "contains"]
KEYWORDS = frozenset({"and", "or", "not", "in", "is", "missing", "contains"})
NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_PLAIN_NAME = re.compile(r"[^\W\d][\w.+]*")


@dataclass(frozen=True)
class Column:
    """A column; with `system`, that system's value on the same item."""

    name: str
    system: str | None = None


@dataclass(frozen=True)
class Difference:
    left: Column
    right: Column


@dataclass(frozen=True)
class Word:
    """An unquoted word right of an operator: the column of that name, else the text."""

    text: str


Quantity: TypeAlias = Column | Difference


@dataclass(frozen=True)
class Test:
    """A comparison. A value is kept as text and read as a number where the column holds those."""

    __test__ = False

    left: Quantity
    operator: Operator
    right: Quantity | Word | str


@dataclass(frozen=True)
class OneOf:
    column: Column
    values: tuple[str, ...]
    title: str = ""
    """What the values have in common, which a chip shows in their place."""


@dataclass(frozen=True)
class Missing:
    column: Column


@dataclass(frozen=True)
class Search:
    """Any text column contains this, in any letter case."""

    text: str


@dataclass(frozen=True)
class Not:
    rule: "Rule"


@dataclass(frozen=True)
class And:
    rules: tuple["Rule", ...]


@dataclass(frozen=True)
class Or:
    rules: tuple["Rule", ...]


Rule: TypeAlias = Test | OneOf | Missing | Search | Not | And | Or


def value_text(value: object) -> str:
    """A cell's value as rules and group names write it, with every digit of a number."""
    if type(value) is str:
        return value
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


def equals(column: Column | str, value: object) -> Rule:
    """`column` has this value; for None, it has none."""
    column = _column(column)
    return Missing(column) if value is None else Test(column, "=", value_text(value))


def one_of(column: Column | str, values: Iterable[object], title: str = "") -> Rule:
    texts = tuple(dict.fromkeys(map(value_text, values)))
    if len(texts) == 1 and not title:
        return equals(column, texts[0])
    return OneOf(_column(column), texts, title)


def between(
    column: Quantity | str, low: float | None, high: float | None, *, closed: bool = False
) -> Rule:
    """From `low` up to `high`, which is inside only if `closed`. None leaves an end open."""
    left = Column(column) if isinstance(column, str) else column
    return all_of(
        None if low is None else Test(left, ">=", value_text(low)),
        None if high is None else Test(left, "<=" if closed else "<", value_text(high)),
    )


def all_of(*rules: Rule | None) -> Rule:
    """Every one of the rules holds. With none, everything is picked."""
    parts = [part for rule in rules if rule for part in _parts(rule, And)]
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def any_of(*rules: Rule) -> Rule:
    parts = list(dict.fromkeys(part for rule in rules for part in _parts(rule, Or)))
    return parts[0] if len(parts) == 1 else Or(tuple(parts))


def columns_of(node: Rule | Quantity | Word | str) -> frozenset[Column]:
    """The columns that a rule names for certain; a `Word` may be one more."""
    match node:
        case Column():
            return frozenset({node})
        case Test(left, _, right) | Difference(left, right):
            return columns_of(left) | columns_of(right)
        case OneOf(column) | Missing(column):
            return frozenset({column})
        case Not(rule):
            return columns_of(rule)
        case And(rules) | Or(rules):
            return frozenset().union(*map(columns_of, rules))
    return frozenset()


def spelled(node: Rule | Quantity | Word | str) -> str:
    """The text that `parsing.parse` turns back into this rule."""
    return _Speller().spell(node)


def caption(rule: Rule, system_names: Mapping[str, str]) -> str:
    """A rule as a chip shows it: no quoting, rounded numbers and the systems' own names."""
    return _Captioner(system_names).spell(rule)


def _column(column: Column | str) -> Column:
    return Column(column) if isinstance(column, str) else column


def _parts(rule: Rule, joined: type[And] | type[Or]) -> tuple[Rule, ...]:
    return rule.rules if isinstance(rule, joined) else (rule,)


def _enclosed(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


def _is_plain(name: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name)) and name.lower() not in KEYWORDS


@lru_cache(maxsize=8)
def _listed(values: tuple[str, ...]) -> str:
    """A click can list thousands, and its selection is spelled for each report and each save."""
    return ", ".join(map(_Speller().value, values))


class _Speller:
    def name(self, name: str) -> str:
        return name if _is_plain(name) else _enclosed(name, "`")

    def system(self, name: str) -> str:
        return name if _is_plain(name) else _enclosed(name, '"')

    def value(self, text: str) -> str:
        return text if NUMBER.fullmatch(text) else _enclosed(text, '"')

    def listed(self, values: tuple[str, ...]) -> str:
        return _listed(values)

    def inner(self, rule: Rule) -> str:
        return f"({self.spell(rule)})" if isinstance(rule, And | Or) else self.spell(rule)

    def spell(self, node: Rule | Quantity | Word | str) -> str:
        match node:
            case str():
                return self.value(node)
            case Word(text):
                return text
            case Column(name, system):
                return self.name(name) + ("" if system is None else f"[{self.system(system)}]")
            case Difference(left, right):
                return f"{self.spell(left)} - {self.spell(right)}"
            case Test(left, operator, Column(name, None)):
                return f"{self.spell(left)} {operator} {self.other_column(name)}"
            case Test(left, operator, right):
                return f"{self.spell(left)} {operator} {self.spell(right)}"
            case OneOf(column, values, ""):
                return f"{self.spell(column)} in ({self.listed(values)})"
            case OneOf(column, values, title):
                return f"{self.spell(OneOf(column, values))} as " + _enclosed(title, '"')
            case Missing(column):
                return f"{self.spell(column)} is missing"
            case Search(text):
                return _enclosed(text, '"')
            case Not(rule):
                return f"not {self.inner(rule)}"
            case And(rules):
                return " and ".join(map(self.inner, rules))
            case Or(rules):
                return " or ".join(map(self.inner, rules))

    def other_column(self, name: str) -> str:
        return _enclosed(name, "`")


class _Captioner(_Speller):
    def __init__(self, system_names: Mapping[str, str]) -> None:
        self._system_names = system_names

    def name(self, name: str) -> str:
        return name

    other_column = name

    def system(self, name: str) -> str:
        return self._system_names.get(name, name)

    def value(self, text: str) -> str:
        long_number = len(text) > 8 and "." in text and NUMBER.fullmatch(text)
        return f"{float(text):.6g}" if long_number else text or '""'

    def listed(self, values: tuple[str, ...]) -> str:
        return ", ".join(map(self.value, values))

    def spell(self, node: Rule | Quantity | Word | str) -> str:
        match node:
            case And((Test(left, ">=", low), Test(same, "<" | "<=" as operator, high))) if (
                left == same
            ):
                upper = "≤" if operator == "<=" else "<"
                return f"{self.spell(low)} ≤ {self.spell(left)} {upper} {self.spell(high)}"
            case OneOf(_, _, title) if title:
                return title
            case OneOf(column, values) if len(values) > 4:
                return f"{self.spell(column)} is one of {len(values):,}"
        return super().spell(node)
