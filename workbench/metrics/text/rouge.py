"""ROUGE-1, 2, L and Lsum, as rouge-score computes them, but with the words of every script."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from workbench.core.arrays import Floats, Ints
from workbench.core.errors import Refusal
from workbench.core.run import Run
from workbench.metrics.text.corpus import BATCH_BYTES, QUICK_BATCH_BYTES, Batch
from workbench.metrics.text.marks import MOST_MARKS, Marker, Marks
from workbench.metrics.text.sequences import Pairs, Sequences
from workbench.metrics.text.text_metric import Counts, TextMetric, Working, blocks
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.details import Span, Style
from workbench.report.grids import number_cell
from workbench.report.results import Measure
from workbench.stats.tally import Tally

VARIANTS = ("1", "2", "L", "Lsum")
MOST_TRACED_CELLS = 2_500_000_000
"""The largest product of two lines' lengths whose subsequence is traced; each cell takes a bit."""

_PARTS = {"precision": "precision", "recall": "recall", "f1": "F1"}
_LEGEND: tuple[tuple[Style, str], ...] = (
    ("match", "in the longest common subsequence"),
    ("missing", "not in it"),
)


@dataclass(frozen=True)
class Rouge(TextMetric):
    """Counts: matches, the output's units, the best reference's units.

    Variants 1, 2 and L are counted together, in that order, since finding words takes most time.
    """

    variant: str
    stem: bool = False

    @property
    def title(self) -> str:
        return f"ROUGE-{self.variant}"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"rouge{self.variant}_{part}" for part in _PARTS)

    @property
    def counter(self) -> "Rouge":
        return self if self.variant == "Lsum" else replace(self, variant="1")

    @property
    def batch_bytes(self) -> int:
        return BATCH_BYTES if self.stem or self.variant == "Lsum" else QUICK_BATCH_BYTES

    def measures(self, references: str) -> tuple[Measure, ...]:
        settings = f"nrefs:{references}|case:lc|tok:unicode|stem:{'porter' if self.stem else 'no'}"
        return tuple(
            Measure(name, f"{self.title} {part}", settings, column=name)
            for name, part in zip(self.names, _PARTS.values(), strict=True)
        )

    def count(self, batch: Batch) -> Ints:
        return np.hstack([one.take(_best(batch, one), 0) for one in self._pair_counts(batch)])

    def tally(self, counts: Counts) -> Tally:
        return self._scored(counts, Run(threads=1))[0]

    def _scored(self, counts: Counts, run: Run) -> tuple[Tally, Floats]:
        """The records' own scores are the tally's rows, beside a 1 that counts them."""
        rows = np.empty((len(counts), len(_PARTS) + 1))

        def work(some: slice) -> None:
            rows[some, :-1], rows[some, -1] = self.example_scores(counts[some]), 1

        run.map(work, blocks(len(counts)))
        return Tally(rows, _means), rows[:, :-1].T

    def example_scores(self, counts: Counts) -> Floats:
        return _scores(self._own(counts))

    def mark(self, output: str, references: Sequence[str], order: int | None = None) -> Marks:
        batch = Batch.of_one(output, references)
        [best] = _best(batch, self._own(np.hstack(self._pair_counts(batch)))).tolist()
        marker = Marker.of_words(batch, self._tokenizer)
        if self.variant.isdigit():
            return marker.ngrams([best], int(self.variant), "word")
        pairs, starts = marker.pairs([marker.output], [best]), marker.units.starts
        whole = _Lines(starts, np.arange(len(starts)))
        lines = self._lines(batch)[1] if self.variant == "Lsum" else whole
        if lines.cells(pairs).max() > MOST_TRACED_CELLS:
            return Marks((), {best: ()}, (), complete=False)
        return _subsequence_marks(marker, best, lines.hits(pairs)[1])

    def working(self, counts: Counts) -> Working:
        matches, made, wanted = self._own(counts[None])[0].tolist()
        precision, recall, f1 = self.example_scores(counts[None])[0]
        unit = "word pairs" if self.variant == "2" else "words"
        terms = {"Matches": matches, f"Output {unit}": made, f"Reference {unit}": wanted}
        return Working(
            {name: number_cell(count, "count") for name, count in terms.items()},
            f"P = {matches:,}/{made:,} = {precision:.3f}, R = {matches:,}/{wanted:,} = "
            f"{recall:.3f}, F1 = 2PR / (P + R) = {f1:.3f}",
        )

    @property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer("words", lowercase=True, stem=self.stem)

    def _own(self, counts: Counts | Ints) -> Counts | Ints:
        first = 0 if self.variant == "Lsum" else 3 * VARIANTS.index(self.variant)
        return counts[:, first : first + 3]

    def _pair_counts(self, batch: Batch) -> list[Ints]:
        from workbench.metrics.text.kernels.ngrams import match_ngrams
        from workbench.metrics.text.kernels.subsequences import common_lengths

        if self.variant == "Lsum":
            words, lines = self._lines(batch)
            pairs = batch.pairs(words)
            return [_beside_lengths(_summary_hits(pairs, lines), pairs)]
        split = self._tokenizer.split(batch.texts)
        pairs = batch.pairs(self._tokenizer.words(split)) if self.stem else batch.word_pairs(split)
        single, double = match_ngrams(pairs, 2)[0].T
        return [
            _beside_lengths(single, pairs),
            _beside_lengths(double, pairs, order=2),
            _beside_lengths(common_lengths(pairs), pairs),
        ]

    def _lines(self, batch: Batch) -> tuple[Sequences, "_Lines"]:
        parted = pc.split_pattern(batch.texts, "\n")
        lines = self._tokenizer.words(self._tokenizer.split(parted.flatten()))
        firsts = np.array(parted.offsets, dtype=np.int64)
        # Every pair of lines costs time, so those without words are dropped.
        filled = np.append(np.flatnonzero(lines.lengths), len(lines.lengths))
        words = Sequences(lines.ids, lines.starts[firsts])
        return words, _Lines(lines.starts[filled], np.searchsorted(filled, firsts))


@dataclass(frozen=True, eq=False)
class _Lines:
    starts: Ints
    """Each line's first word."""
    firsts: Ints
    """Each text's first line."""

    def cells(self, pairs: Pairs) -> Ints:
        """For each pair, the product of the lengths of its two longest lines."""
        lengths = np.append(np.diff(self.starts), 0)
        longest = np.maximum.reduceat(lengths, self.firsts[:-1]) * (np.diff(self.firsts) > 0)
        return np.asarray(longest[pairs.outputs] * longest[pairs.references])

    def hits(self, pairs: Pairs) -> tuple[Ints, Ints]:
        from workbench.metrics.text.kernels.subsequences import line_hits

        cells = int(self.cells(pairs).max(initial=0))
        if cells > MOST_TRACED_CELLS:
            raise Refusal(
                "a line of an output and a line of its reference are too long for ROUGE-Lsum: "
                f"their numbers of words multiply to more than {MOST_TRACED_CELLS:,}",
                remedy="Put each sentence on a line of its own, or use ROUGE-L.",
            )
        return line_hits(pairs, self.starts, self.firsts, cells)


def _summary_hits(pairs: Pairs, lines: _Lines) -> Ints:
    """Between two single lines the hits are the subsequence's length, which needs no tracing."""
    from workbench.metrics.text.kernels.subsequences import common_lengths

    several = np.diff(lines.firsts) > 1
    traced = several[pairs.outputs] | several[pairs.references]
    hits = np.empty(len(pairs), np.int64)
    hits[~traced] = common_lengths(pairs.where(~traced))
    hits[traced] = lines.hits(pairs.where(traced))[0]
    return hits


def _subsequence_marks(marker: Marker, reference: int, partners: Ints) -> Marks:
    """Where two lines of the reference claim one output word, the later gets a spare copy."""
    made = marker.units.of(marker.output).tolist()
    claims = [
        (word, at)
        for word, at in enumerate(partners[: marker.units.lengths[reference]].tolist())
        if at >= 0
    ]
    owners = {at: word for word, at in reversed(claims)}
    spare = defaultdict(list)
    for at in reversed(range(len(made))):
        if at not in owners:
            spare[made[at]].append(at)
    owners |= {spare[made[at]].pop(): word for word, at in claims if owners[at] != word}
    output = tuple(
        Span(*marker.bounds(marker.output, at), "match", (marker.link(reference, word),))
        for at, word in sorted(owners.items())[:MOST_MARKS]
    )
    wanted = tuple(
        Span(
            *marker.bounds(reference, word),
            "match" if partners[word] >= 0 else "missing",
            (marker.link(reference, word),),
        )
        for word in marker.shown(reference)
    )
    return Marks(output, {reference: wanted}, _LEGEND, marker.complete)


def _beside_lengths(matches: Ints, pairs: Pairs, order: int = 1) -> Ints:
    lengths = (pairs.output_lengths, pairs.reference_lengths)
    return np.column_stack([matches, *(np.maximum(one - order + 1, 0) for one in lengths)])


def _best(batch: Batch, counts: Counts | Ints) -> Ints:
    return batch.best(lambda: _scores(counts)[:, 2])


def _scores(counts: Counts | Ints) -> Floats:
    """Where a divisor is 0, so are the matches."""
    matches, made, wanted = counts.T
    precision, recall = matches / np.maximum(made, 1), matches / np.maximum(wanted, 1)
    f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
    return np.array([precision, recall, f1]).T


def _means(totals: Floats) -> Floats:
    return totals[:, :-1] / totals[:, -1:]
