"""What BLEU, chrF, TER and ROUGE share: whole-number counts per record, and marks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.core.arrays import Floats, Ints
from workbench.core.run import Run
from workbench.data.dataset import Dataset
from workbench.metrics.metric import Prepared
from workbench.metrics.text.compiling import warm_up
from workbench.metrics.text.corpus import BATCH_BYTES, Batch, Corpus
from workbench.metrics.text.marks import Marks
from workbench.report.grids import Cell
from workbench.report.results import Measure
from workbench.stats.tally import Tally

Counts = NDArray[np.int32]
_SCORED_AT_ONCE = 1 << 14
"""So many records' scores are worked out within the processor's cache."""
_COUNTS_VERSION = 1
"""Projects keep counts, so this goes up whenever their layout or their rules change."""


@dataclass(frozen=True)
class Working:
    """The arithmetic of one record's score."""

    terms: dict[str, Cell]
    formula: str
    """With the numbers filled in."""
    key: str = ""
    """How to read the terms; the same for every record."""


class TextMetric(ABC):
    """Subclasses are frozen dataclasses. A per-example column is named as its measure."""

    @property
    def batch_bytes(self) -> int:
        """How much text is counted at once, which Cancel has to wait for."""
        return BATCH_BYTES

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    @abstractmethod
    def measures(self, references: str) -> tuple[Measure, ...]:
        """`references` is their number per example, as signatures give it."""

    @abstractmethod
    def count(self, batch: Batch) -> Ints:
        """A row of counts for each record."""

    @abstractmethod
    def tally(self, counts: Counts) -> Tally: ...

    def example_scores(self, counts: Counts) -> Floats:
        """Each record's own values: (records, measures)."""
        tally = self.tally(counts)
        return tally.finished(tally.rows.astype(np.float64))

    @property
    def marked_orders(self) -> tuple[int, ...]:
        """The lengths of the n-grams that `mark` can be asked for, the usual one first."""
        return ()

    def marked_order(self, wanted: int | None) -> int:
        return wanted if wanted and wanted in self.marked_orders else self.marked_orders[0]

    @abstractmethod
    def mark(self, output: str, references: Sequence[str], order: int | None = None) -> Marks:
        """What matches what, by the kernels that count."""

    @abstractmethod
    def working(self, counts: Counts) -> Working:
        """How one record's row of counts gives its score."""

    @property
    def counter(self) -> "TextMetric":
        """The metric whose counts these are, where several share them."""
        return self

    def counts(self, corpus: Corpus, run: Run) -> Counts:
        trial = Batch.of_one("a\nb", ["a"])
        warm_up(self.counter.names[0], lambda: self.count(trial), run)
        return corpus.counted(self.count, run, f"Scoring {self.title}", self.batch_bytes)

    def kept_counts(self, dataset: Dataset, run: Run) -> Counts:
        """A dataset's counts, which its project keeps."""
        key = (dataset.fingerprint, self.counter, "counts", _COUNTS_VERSION)
        return run.cached(key, lambda inner: self.counts(Corpus.of(dataset), inner), lasting=True)

    def _scored(self, counts: Counts, run: Run) -> tuple[Tally, Floats]:
        """The tally, and the records' own scores: (measures, records)."""
        scores = np.empty((len(self.columns), len(counts)))

        def work(some: slice) -> None:
            scores[:, some] = self.example_scores(counts[some]).T

        run.map(work, blocks(len(counts)))
        return self.tally(counts), scores

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        tally, scores = self._scored(self.kept_counts(dataset, run), run.part(1, 1))
        measures = self.measures(Corpus.of(dataset).references_each)
        return Prepared(measures, tally, dict(zip(self.columns, scores, strict=True)))


def blocks(records: int) -> list[slice]:
    return [slice(start, start + _SCORED_AT_ONCE) for start in range(0, records, _SCORED_AT_ONCE)]


def ratio(top: Floats | Ints | Counts, bottom: Floats | Ints | Counts) -> Floats:
    """`top` over `bottom`, and 0 where that is 0."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0))


def share_cell(part: int, *wholes: int) -> Cell:
    """``5/7``."""
    return Cell("/".join(f"{one:,}" for one in (part, *wholes)), part / max(wholes[0], 1))


def case_of(lowercase: bool) -> str:
    return f"case:{'lc' if lowercase else 'mixed'}"
