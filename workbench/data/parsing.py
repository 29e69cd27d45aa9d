"""Reads a typed rule: ``bleu[new] - bleu[base] < -5 and not domain in (news, social)``."""

import re
from functools import lru_cache
from typing import NamedTuple, NoReturn, cast

from workbench.core.errors import Refusal
from workbench.core.words import quoted
from workbench.data.rules import (
    KEYWORDS,
    NUMBER,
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

_DEEPEST = 50
_OPERATORS = {"==": "=", "≠": "!=", "≤": "<=", "≥": ">="} | {
    same: same for same in ("=", "!=", "<", "<=", ">", ">=", "~", "contains")
}
_LISTED = re.compile(r'"((?:[^"]|"")*+)", |([0-9]+), ')
"""A value as `spelled` lists it. A click can list thousands, so a run of them is one token."""
_TOKEN = re.compile(
    r"""(?P<listed>(?<=[ ]in[ ]\()(?:(?:"(?:[^"]|"")*+"|[0-9]+),[ ])++)
      | (?P<text>"(?:[^"]|"")*+"|'(?:[^']|'')*+'|“[^”]*”)
      | (?P<name>`(?:[^`]|``)*+`)
      | (?P<sign>[=!<>]=|[=<>~≠≤≥()\[\],])
      | (?P<word>[^\s"'“`=!<>~≠≤≥()\[\],]+)
      | (?P<stray>\S)""",
    re.VERBOSE,
)


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


@lru_cache(maxsize=8)
def parse(text: str) -> tuple[Rule, ...]:
    """The rules that `text` joins with a top-level ``and``; none for blank text."""
    return _Parser(text).whole() if text.strip() else ()


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, found = match.lastgroup or "", match.group()
        if kind in ("text", "name"):
            found = found[1:-1].replace(found[-1] * 2, found[-1])
        elif kind == "word" and (found.lower() in KEYWORDS or found == "-"):
            kind = "sign"
        tokens.append(_Token(kind, found, match.start()))
    return [*tokens, _Token("end", "", len(text))]


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = _tokens(text)
        self._at = 0
        self._depth = 0

    def whole(self) -> tuple[Rule, ...]:
        rules = self._alternatives()
        if self._next.kind != "end":
            self._fail("“and” or “or”")
        return rules

    @property
    def _next(self) -> _Token:
        return self._tokens[self._at]

    def _take(self) -> _Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _skip(self, sign: str) -> bool:
        found = self._next.kind == "sign" and self._next.text.lower() == sign
        self._at += found
        return found

    def _expect(self, sign: str) -> None:
        if not self._skip(sign):
            self._fail(f"“{sign}”")

    def _fail(self, expected: str) -> NoReturn:
        token = self._next
        if token.kind == "stray" and token.text != "!":
            cause = f"the quote at character {token.start + 1} never closes"
        elif token.kind == "end":
            cause = f"expected {expected} at its end"
        else:
            cause = f"expected {expected} at character {token.start + 1}, not {quoted(token.text)}"
        raise Refusal(
            f"in the rule {quoted(self._text)}, {cause}",
            remedy='A rule looks like: bleu < 10 and domain = "social".',
        )

    def _alternatives(self) -> tuple[Rule, ...]:
        branches = [self._conjuncts()]
        while self._skip("or"):
            branches.append(self._conjuncts())
        return branches[0] if len(branches) == 1 else (Or(tuple(map(_joined, branches))),)

    def _conjuncts(self) -> tuple[Rule, ...]:
        rules = [self._unit()]
        while self._skip("and"):
            rules.append(self._unit())
        return tuple(rules)

    def _unit(self) -> Rule:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Refusal(f"a rule can be nested at most {_DEEPEST} deep")
        rule: Rule
        if self._skip("not"):
            rule = Not(self._unit())
        elif self._skip("("):
            rule = _joined(self._alternatives())
            self._expect(")")
        elif self._next.kind == "text":
            rule = Search(self._take().text)
        else:
            rule = self._test()
        self._depth -= 1
        return rule

    def _test(self) -> Rule:
        left = self._quantity()
        if self._next.kind == "sign" and self._next.text.lower() in _OPERATORS:
            operator = cast(Operator, _OPERATORS[self._take().text.lower()])
            return Test(left, operator, self._right())
        if isinstance(left, Difference):
            self._fail("one of = != < <= > >=")
        if self._skip("is"):
            negated = self._skip("not")
            self._expect("missing")
            return Not(Missing(left)) if negated else Missing(left)
        negated = self._skip("not")
        if not self._skip("in"):
            self._fail("one of = != < <= > >= ~ contains, in, is missing")
        rule = OneOf(left, self._values(), self._title())
        return Not(rule) if negated else rule

    def _quantity(self) -> Quantity:
        column = self._column()
        return Difference(column, self._column()) if self._skip("-") else column

    def _column(self) -> Column:
        if self._next.kind not in ("word", "name"):
            self._fail("a column")
        name = self._take().text
        if not self._skip("["):
            return Column(name)
        system = self._value()
        self._expect("]")
        return Column(name, system)

    def _right(self) -> Quantity | Word | str:
        token = self._next
        if token.kind == "name":
            return self._quantity()
        if token.kind != "word":
            return self._value()
        following = self._tokens[self._at + 1]
        if following.kind == "sign" and following.text in ("[", "-"):
            return self._quantity()
        self._take()
        return token.text if NUMBER.fullmatch(token.text) else Word(token.text)

    def _value(self) -> str:
        if self._next.kind not in ("word", "text"):
            self._fail("a value")
        return self._take().text

    def _title(self) -> str:
        if (self._next.kind, self._next.text.lower()) != ("word", "as"):
            return ""
        self._take()
        return self._value()

    def _values(self) -> tuple[str, ...]:
        self._expect("(")
        if self._skip(")"):
            return ()
        run = _LISTED.findall(self._take().text) if self._next.kind == "listed" else []
        values = [number or text.replace('""', '"') for text, number in run]
        values.append(self._value())
        while self._skip(","):
            values.append(self._value())
        self._expect(")")
        return tuple(values)


def _joined(rules: tuple[Rule, ...]) -> Rule:
    return rules[0] if len(rules) == 1 else And(rules)
