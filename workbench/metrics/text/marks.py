"""From the kernels' matches to spans in the original texts."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.arrays import Ints
from workbench.metrics.text.corpus import Batch
from workbench.metrics.text.sequences import Pairs, Sequences
from workbench.metrics.text.split import Split
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.details import Span, Style

MOST_MARKS = 5000
"""Of each text, this many n-grams are marked. The counts always cover the whole."""

_JOINER = "\u200d"
_LONGEST_GLYPH = 32
_UPPERMOST: dict[Style, int] = {"clipped": 1, "match": 2}


@dataclass(frozen=True)
class Marks:
    """Spans with one link are partners. A reference's links are the same for every output."""

    output: tuple[Span, ...]
    references: dict[int, tuple[Span, ...]]
    """The spans of each reference that the score uses, by its place."""
    legend: tuple[tuple[Style, str], ...]
    complete: bool = True


@dataclass(frozen=True, eq=False)
class Marker:
    """The units (words or characters) of one record's references and, last, its output."""

    batch: Batch
    tokenizer: Tokenizer
    units: Sequences
    cuts: Ints
    """Each unit's first symbol."""

    @classmethod
    def of_words(cls, batch: Batch, tokenizer: Tokenizer, split: Split | None = None) -> "Marker":
        split = split or tokenizer.split(batch.texts)
        return cls(batch, tokenizer, tokenizer.words(split), split.cuts)

    @classmethod
    def of_characters(cls, batch: Batch, tokenizer: Tokenizer) -> "Marker":
        characters = tokenizer.characters(batch.texts)
        return cls(batch, tokenizer, characters, np.arange(len(characters.ids) + 1))

    @property
    def output(self) -> int:
        return len(self.batch.texts) - 1

    @property
    def complete(self) -> bool:
        return bool(self.units.lengths.max() <= MOST_MARKS)

    def pairs(self, outputs: Iterable[int], references: Iterable[int]) -> Pairs:
        return Pairs(self.units, np.fromiter(outputs, np.int64), np.fromiter(references, np.int64))

    def link(self, reference: int, start: int) -> int:
        return start * self.output + reference

    def shown(self, text: int, order: int = 1) -> range:
        """The starts of a text's n-grams that get a mark."""
        return range(min(int(self.units.lengths[text]) - order + 1, MOST_MARKS))

    def bounds(self, text: int, start: int, order: int = 1) -> tuple[int, int]:
        """Where an n-gram is in the original text. It never cuts through a letter or an emoji."""
        original, origins = self._originals[text]
        unit = self.units.starts[text]
        first, end = self.cuts[[unit + start, unit + start + order]] - self.cuts[unit]
        return _widened(original, int(origins[first, 0]), int(origins[end - 1, 1]))

    def ngrams(self, references: Sequence[int], order: int, unit: str) -> Marks:
        """Mark clipped matches. The k-th copy in the output is the partner of the k-th in each
        reference."""
        from workbench.metrics.text.kernels.ngrams import match_ngrams

        def matched(text: int, others: Sequence[int]) -> list[int]:
            pairs = self.pairs([text] * len(others), others)
            return list(match_ngrams(pairs, order, pooled=True)[1][order - 1].tolist())

        marked = {}
        for one in references:
            hits = matched(one, [self.output])
            marked[one] = _layered(
                Span(
                    *self.bounds(one, start, order),
                    "match" if hits[start] else "missing",
                    (self.link(one, start),),
                )
                for start in self.shown(one, order)
            )
        name = unit if order == 1 else f"{unit} {order}-gram"
        legend: tuple[tuple[Style, str], ...] = (
            ("match", f"matched {name}"),
            ("clipped", "clipped: repeated too often"),
            ("missing", "missing from the output"),
        )
        spans = self._output_ngrams(references, order, matched(self.output, references))
        return Marks(_layered(spans), marked, legend, self.complete)

    def _output_ngrams(
        self, references: Sequence[int], order: int, hits: list[int]
    ) -> Iterable[Span]:
        offered = {one: self._places(one, order) for one in references}
        for gram, starts in self._places(self.output, order).items():
            theirs = {one: places[gram] for one, places in offered.items() if gram in places}
            most = max(map(len, theirs.values()), default=0)
            for copy, start in enumerate(starts if theirs else ()):
                if start >= MOST_MARKS:
                    break
                bounds = self.bounds(self.output, start, order)
                if hits[start]:
                    links = (
                        self.link(one, at[copy]) for one, at in theirs.items() if copy < len(at)
                    )
                    yield Span(*bounds, "match", tuple(links))
                else:
                    links = (self.link(one, at[-1]) for one, at in theirs.items())
                    tip = f"Copy {copy + 1:,} here, but no reference has more than {most:,}"
                    yield Span(*bounds, "clipped", tuple(links), tip=tip)

    def _places(self, text: int, order: int) -> dict[tuple[int, ...], list[int]]:
        ids = self.units.of(text).tolist()
        places = defaultdict(list)
        for start, gram in enumerate(zip(*(ids[step:] for step in range(order)), strict=False)):
            places[gram].append(start)
        return places

    @cached_property
    def _originals(self) -> list[tuple[str, Ints]]:
        return [(text, self.tokenizer.origins(text)) for text in self.batch.texts.to_pylist()]


def _layered(spans: Iterable[Span]) -> tuple[Span, ...]:
    """N-grams overlap, and a word that is in any matched one should look matched."""
    return tuple(sorted(spans, key=lambda span: (_UPPERMOST.get(span.style, 0), span.start)))


def _widened(text: str, start: int, end: int) -> tuple[int, int]:
    lowest, highest = max(0, start - _LONGEST_GLYPH), min(len(text), end + _LONGEST_GLYPH)
    while start > lowest and _continues(text, start):
        start -= 1
    while end < highest and _continues(text, end):
        end += 1
    return start, end


def _continues(text: str, place: int) -> bool:
    """Whether the character at a place is drawn as one with the character before it."""
    character, before = text[place], text[place - 1]
    if character.isascii() or before.isspace():
        return False
    if _is_flag_letter(character):
        earlier = text[max(0, place - _LONGEST_GLYPH) : place][::-1]
        return next((at for at, c in enumerate(f"{earlier} ") if not _is_flag_letter(c))) % 2 == 1
    return (
        _JOINER in (character, before)
        or unicodedata.category(character).startswith("M")
        or "\U0001f3fb" <= character <= "\U0001f3ff"
        or "\U000e0020" <= character <= "\U000e007f"
    )


def _is_flag_letter(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
