"""Outputs with their references, and cutting them into batches for the cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.core.arrays import Floats, Ints
from workbench.core.run import Run
from workbench.data.cells import arrow, buffers, cell, whole_array
from workbench.data.dataset import Dataset
from workbench.data.recent import Recent
from workbench.metrics.text.sequences import Pairs, Sequences
from workbench.metrics.text.split import Split

BATCH_BYTES = 1 << 20
QUICK_BATCH_BYTES = 4 << 20
"""For the quick metrics, whose threads would else spend a tenth of their time handing over."""
_LEAST_BATCHES = 16
"""A smaller corpus is cut finer, down to a quarter of the usual size, so that cores share it."""
_BYTES_PER_TEXT = 8
"""What an empty text costs, so that a batch of them is bounded too."""
_CORPORA = Recent(1)


def as_texts(values: Any) -> Any:
    """A list or an Arrow array as one array of `large_string`, with empty text for null."""
    values = whole_array(values)
    if not isinstance(values, pa.Array):
        values = pa.array(values, pa.large_string())
    values = values.cast(pa.large_string())
    return values.fill_null("") if values.null_count else values


def chunk_edges(sizes: Ints, limit: int = BATCH_BYTES) -> list[tuple[int, int]]:
    """Stretches of rows whose sizes add up to about `limit`. There is always one."""
    return _stretches(np.cumsum(sizes + _BYTES_PER_TEXT), limit)


def _stretches(totals: Ints, limit: int) -> list[tuple[int, int]]:
    inner = np.unique(np.searchsorted(totals, np.arange(limit, totals[-1:].sum() + 1, limit)))
    return list(pairwise([0, *inner[inner > 0].tolist(), len(totals)]))


@dataclass(frozen=True, eq=False)
class Batch:
    """Some records as pairs of texts: each output once with each of its references."""

    texts: Any
    outputs: Ints
    references: Ints
    firsts: Ints
    """Each record's first pair, and at the end the number of pairs."""
    groups: Ints
    """Two rows that end in one past the last: each item's first reference, and first output."""

    @classmethod
    def of_one(cls, output: str, references: Sequence[str]) -> "Batch":
        """One record. Its references are the first texts and its output is the last."""
        count = len(references)
        texts = as_texts([*references, output])
        groups = np.array([[0, count], [count, count + 1]])
        return cls(texts, np.full(count, count), np.arange(count), groups[0], groups)

    def pairs(self, texts: Sequences) -> Pairs:
        return Pairs(texts, self.outputs, self.references)

    def word_pairs(self, split: Split) -> Pairs:
        return self.pairs(split.words_within(self.groups))

    def best(self, merits: Callable[[], Floats | Ints]) -> Ints:
        """Each record's pair with the highest merit, the first on a tie."""
        firsts = self.firsts[:-1]
        if len(firsts) == len(self.outputs):
            return firsts
        merit = merits()
        highest = np.repeat(np.maximum.reduceat(merit, firsts), np.diff(self.firsts))
        tops = np.flatnonzero(merit == highest)
        return tops[np.searchsorted(tops, firsts)]


@dataclass(frozen=True, eq=False)
class Corpus:
    """Each record's output, and each item's references, of which it has at least one."""

    outputs: Any
    references: Any
    firsts: Ints
    """Each item's first reference, and at the end the number of references."""
    item_of: Ints
    rewrite: Callable[[Any], Any] | None = None
    """What is done to an array of the texts before it is counted."""

    @classmethod
    def of(cls, dataset: Dataset) -> "Corpus":
        return _CORPORA.get(dataset, None, lambda: cls._read(dataset))

    @classmethod
    def _read(cls, dataset: Dataset) -> "Corpus":
        outputs = as_texts(arrow(dataset.records["prediction"]))
        if "references" in dataset.items:
            return cls(outputs, *_flattened(arrow(dataset.items["references"])), dataset.item_of)
        references = as_texts(arrow(dataset.items["reference"]))
        return cls(outputs, references, np.arange(len(references) + 1), dataset.item_of)

    @classmethod
    def of_texts(cls, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> "Corpus":
        """Outputs, and for each a list of its references."""
        lists = pa.array(references, pa.large_list(pa.large_string()))
        return cls(as_texts(outputs), *_flattened(lists), np.arange(len(outputs)))

    @cached_property
    def references_each(self) -> str:
        """As sacreBLEU's signatures give it: a number, or ``var``."""
        counts = np.diff(self.firsts)
        return str(counts.max(initial=1)) if (counts == counts[:1]).all() else "var"

    def counted(
        self, count: Callable[[Batch], Ints], run: Run, message: str, limit: int = BATCH_BYTES
    ) -> NDArray[np.int32]:
        """`count`'s row for each record. Records of one item share a batch, and so its tokens."""
        order, totals = self._by_item
        width = count(Batch.of_one("", [""])).shape[1]
        counts = np.empty((len(order), width), np.int32)

        def work(bounds: tuple[int, int]) -> None:
            records = _as_slice(order[bounds[0] : bounds[1]])
            counts[records] = count(self._batch(records))

        finest = min(limit, BATCH_BYTES) // 4
        limit = min(limit, max(int(totals[-1:].sum()) // _LEAST_BATCHES, finest))
        run.map(work, _stretches(totals, limit), message)
        return counts

    @cached_property
    def _by_item(self) -> tuple[Ints, Ints]:
        """The records in the order of their items, and their bytes up to and with each."""
        order = np.argsort(self.item_of, kind="stable")
        sizes = np.diff(buffers(self.references)[1].take(self.firsts)).take(self.item_of)
        sizes += pc.binary_length(self.outputs).to_numpy()
        sizes += _BYTES_PER_TEXT
        totals = sizes.take(order)
        return order, np.cumsum(totals, out=totals)

    def _batch(self, records: Ints | slice) -> Batch:
        items = self.item_of[records]
        low, high = (items[0], items[-1] + 1) if len(items) else (0, 0)
        references = self.references[self.firsts[low] : self.firsts[high]]
        outputs = (
            self.outputs[records] if isinstance(records, slice) else self.outputs.take(records)
        )
        texts = pa.concat_arrays([references, outputs])
        texts = self.rewrite(texts) if self.rewrite else texts
        made = np.arange(len(references), len(texts))
        groups = np.zeros((2, high - low + 1), np.int64)
        groups[0] = self.firsts[low : high + 1] - self.firsts[low]
        np.cumsum(np.bincount(items - low), out=groups[1, 1:])
        groups[1] += len(references)
        if len(references) == high - low:
            return Batch(texts, made, items - low, np.arange(len(items) + 1), groups)
        own = self.firsts[items] - self.firsts[low]
        counts = self.firsts[items + 1] - self.firsts[items]
        firsts = np.concatenate([[0], np.cumsum(counts)])
        wanted = np.repeat(own - firsts[:-1], counts) + np.arange(firsts[-1])
        return Batch(texts, np.repeat(made, counts), wanted, firsts, groups)


def _as_slice(records: Ints) -> Ints | slice:
    """A slice where the records follow one another, since that takes no copying."""
    adjacent = len(records) and (records[1:] - records[:-1] == 1).all()
    return slice(records[0], records[-1] + 1) if adjacent else records


def references_of(dataset: Dataset, item: int) -> list[str]:
    """One item's references, as a `Corpus` has them."""
    if "references" not in dataset.items:
        return [cell(dataset.items["reference"], item) or ""]
    given = cell(dataset.items["references"], item) or []
    return [text for text in given if text is not None] or [""]


def _flattened(lists: Any) -> tuple[Any, Ints]:
    """The members of lists that are not null; a list with none gets one empty text."""
    members = lists.flatten()
    sizes = np.asarray(pc.list_value_length(lists).fill_null(0))
    owners = np.repeat(np.arange(len(lists)), sizes)[np.asarray(members.is_valid())]
    counts = np.bincount(owners, minlength=len(lists))
    texts, bare = as_texts(members.drop_null()), np.flatnonzero(counts == 0)
    if len(bare):
        places = np.insert(np.arange(len(texts)), np.cumsum(counts)[bare], -1)
        texts = as_texts(texts.take(pa.array(places, mask=places < 0)))
    return texts, np.concatenate([[0], np.cumsum(np.maximum(counts, 1))])
