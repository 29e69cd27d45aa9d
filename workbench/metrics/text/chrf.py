"""chrF and chrF++, as sacreBLEU computes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.arrays import Floats, Ints
from workbench.metrics.text.corpus import Batch
from workbench.metrics.text.marks import Marker, Marks
from workbench.metrics.text.sequences import Pairs, ngram_totals
from workbench.metrics.text.text_metric import (
    Counts,
    TextMetric,
    Working,
    case_of,
    ratio,
    share_cell,
)
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.results import Measure
from workbench.stats.tally import Tally, compact

CHARACTER_ORDERS = 6
WORD_ORDERS = 2


@dataclass(frozen=True)
class Chrf(TextMetric):
    """Counts, for each order of characters and then of words: output, reference, matches."""

    lowercase: bool = False
    words: bool = False
    """Count word n-grams too, which makes it chrF++."""

    @property
    def title(self) -> str:
        return "chrF++" if self.words else "chrF"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.title.lower(),)

    @property
    def marked_orders(self) -> tuple[int, ...]:
        return (1, 2) if self.words else (4, 1, 2, 3, 5, 6)

    def measures(self, references: str) -> tuple[Measure, ...]:
        orders = f"nc:{CHARACTER_ORDERS}|nw:{WORD_ORDERS * self.words}"
        settings = f"nrefs:{references}|{case_of(self.lowercase)}|eff:yes|{orders}|space:no"
        return (Measure(self.names[0], self.title, settings, "score", column=self.names[0]),)

    def count(self, batch: Batch) -> Ints:
        return self._against_best(batch)[1]

    def tally(self, counts: Counts) -> Tally:
        return Tally(compact(counts), lambda totals: _f_score(totals)[:, None])

    def mark(self, output: str, references: Sequence[str], order: int | None = None) -> Marks:
        """chrF marks characters, and chrF++ the words that it adds to them."""
        batch, tokenizer = Batch.of_one(output, references), self._tokenizer
        best, order = self._against_best(batch)[0].tolist(), self.marked_order(order)
        if self.words:
            marker = Marker.of_words(batch, tokenizer, tokenizer.split(batch.texts).peeled())
            return marker.ngrams(best, order, "word")
        return Marker.of_characters(batch, tokenizer).ngrams(best, order, "character")

    def working(self, counts: Counts) -> Working:
        names = [f"{n} char." for n in range(1, CHARACTER_ORDERS + 1)] + ["Words", "Word pairs"]
        orders = counts.reshape(-1, 3).tolist()
        terms = {
            name: share_cell(matches, made, wanted)
            for name, (made, wanted, matches) in zip(names, orders, strict=False)
        }
        [precision], [recall] = _means(counts[None])
        return Working(
            terms,
            f"P = {precision:.3f}, R = {recall:.3f}, {self.title} = 100 × 5PR / (4P + R) = "
            f"{_f_score(counts[None])[0]:.2f}",
            "Matches / the output's n-grams / the reference's. P and R are the mean precision and "
            "recall of these orders.",
        )

    @property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer("none", self.lowercase)

    def _against_best(self, batch: Batch) -> tuple[Ints, Ints]:
        """Each record's pair with the best score, and its counts."""
        characters = self._tokenizer.characters(batch.texts)
        counts = _pair_counts(batch.pairs(characters), CHARACTER_ORDERS)
        if self.words:
            split = self._tokenizer.split(batch.texts)
            words = _pair_counts(batch.word_pairs(split.peeled()), WORD_ORDERS)
            counts = np.hstack([counts, words])
        best = batch.best(lambda: _f_score(counts))
        return best, counts[best]


def _pair_counts(pairs: Pairs, orders: int) -> Ints:
    from workbench.metrics.text.kernels.ngrams import match_ngrams

    wanted = ngram_totals(pairs.reference_lengths, orders)
    made = ngram_totals(pairs.output_lengths, orders) * (wanted > 0)
    counts = np.stack([made, wanted, match_ngrams(pairs, orders)[0]], axis=2)
    return counts.reshape(len(pairs), 3 * orders)


def _means(totals: Floats | Ints | Counts) -> tuple[Floats, Floats]:
    """Precision and recall, summed in sacreBLEU's order so that references tie as they do there."""
    precision, recall, orders = np.zeros((3, len(totals)))
    for first in range(0, totals.shape[1], 3):
        made, wanted, matches = totals[:, first : first + 3].T
        precision += ratio(matches, made)
        recall += ratio(matches, wanted)
        orders += (made > 0) & (wanted > 0)
    return ratio(precision, orders), ratio(recall, orders)


def _f_score(totals: Floats | Ints | Counts) -> Floats:
    precision, recall = _means(totals)
    return 100 * ratio(5 * precision * recall, 4 * precision + recall)
