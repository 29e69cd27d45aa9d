"""BLEU, as sacreBLEU computes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from workbench.core.arrays import Floats, Ints
from workbench.core.run import Run
from workbench.core.words import quoted
from workbench.data.dataset import Dataset
from workbench.metrics.metric import Prepared
from workbench.metrics.text.corpus import BATCH_BYTES, QUICK_BATCH_BYTES, Batch, Corpus
from workbench.metrics.text.marks import Marker, Marks
from workbench.metrics.text.sequences import ngram_totals
from workbench.metrics.text.text_metric import (
    Counts,
    TextMetric,
    Working,
    case_of,
    ratio,
    share_cell,
)
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.grids import number_cell
from workbench.report.results import Measure
from workbench.stats.tally import Tally, compact

ORDERS = 4
_MATCHES, _TOTALS = slice(2, 2 + ORDERS), slice(2 + ORDERS, None)
_KEY = (
    "Matches over the output's n-grams, and its length over the reference's. BP is the brevity "
    "penalty. Orders with no match count ½, ¼, … of one."
)


@dataclass(frozen=True)
class Bleu(TextMetric):
    """Counts: the output's length, the closest reference's, 4 × matches, 4 × output n-grams."""

    tokenizer: Tokenizer
    title = "BLEU"
    names = ("bleu",)
    marked_orders = (1, 2, 3, 4)

    @property
    def batch_bytes(self) -> int:
        return BATCH_BYTES if self.tokenizer.name == "ja-mecab" else QUICK_BATCH_BYTES

    def measures(self, references: str) -> tuple[Measure, ...]:
        case, tokens = case_of(self.tokenizer.lowercase), self.tokenizer.signature
        settings = f"nrefs:{references}|{case}|eff:no|tok:{tokens}|smooth:exp"
        return (Measure("bleu", self.title, settings, "score", column="bleu"),)

    def count(self, batch: Batch) -> Ints:
        from workbench.metrics.text.kernels.ngrams import match_ngrams

        pairs = batch.word_pairs(self.tokenizer.split(batch.texts))
        made, wanted = pairs.output_lengths, pairs.reference_lengths
        closest = batch.best(lambda: -2 * np.abs(wanted - made) - (wanted > made))
        matches = match_ngrams(pairs, ORDERS, pooled=True)[0][batch.firsts[1:] - 1]
        totals = ngram_totals(made[closest], ORDERS)
        return np.column_stack([made[closest], wanted[closest], matches, totals])

    def tally(self, counts: Counts) -> Tally:
        return Tally(compact(counts), _corpus_bleu)

    def example_scores(self, counts: Counts) -> Floats:
        return _sentence_bleu(counts)[:, None]

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        prepared = super().prepare(dataset, run)
        outputs, totals = Corpus.of(dataset).outputs, prepared.tally.rows[:, _TOTALS]
        spaced_stop = np.asarray(pc.ends_with(outputs, " ."))
        for system in dataset.systems:
            own, name = dataset.of_system(system), quoted(system.name)
            if totals[own, 0].any() and not totals[own, -1].any():
                run.warn(
                    f"No output of {name} has 4 words, so its BLEU is 0 however right it is: "
                    "the segments are too short for 4-grams. Use chrF."
                )
            if 2 * spaced_stop[own].sum() > own.sum() and self.tokenizer.name != "none":
                run.warn(
                    f"{spaced_stop[own].sum():,} of the {own.sum():,} outputs of {name} end in a "
                    "space and a full stop, so they look tokenised. They are scored as given; "
                    "published BLEU is of detokenised text."
                )
        return prepared

    def mark(self, output: str, references: Sequence[str], order: int | None = None) -> Marks:
        marker = Marker.of_words(Batch.of_one(output, references), self.tokenizer)
        unit = "character" if self.tokenizer.name == "char" else "word"
        return marker.ngrams(range(len(references)), self.marked_order(order), unit)

    def working(self, counts: Counts) -> Working:
        made, wanted = counts[:2].tolist()
        shares = list(zip(counts[_MATCHES].tolist(), counts[_TOTALS].tolist(), strict=True))
        penalty, score = _brevity_penalty(counts[None])[0], _sentence_bleu(counts[None])[0]
        terms = {f"{n}-grams": share_cell(*share) for n, share in enumerate(shares, 1)}
        terms |= {"Length": share_cell(made, wanted), "BP": number_cell(penalty, "fraction")}
        if not shares[0][0]:
            return Working(terms, "No word matches, so BLEU = 0.", _KEY)
        factors, misses = [], 0
        for matches, total in shares[:made]:
            misses += not matches
            factors.append(f"{matches:,}/{total:,}" if matches else f"1/({2**misses}·{total:,})")
        brevity = f"exp(1 − {wanted:,}/{made:,})" if made < wanted else "1"
        mean = f"({' × '.join(factors)})^(1/{len(factors)})"
        return Working(terms, f"BLEU = 100 × {brevity} × {mean} = {score:.2f}", _KEY)


def _brevity_penalty(totals: Floats | Counts) -> Floats:
    return np.asarray(np.exp(np.minimum(1 - ratio(totals[:, 1], totals[:, 0]), 0)))


def _sentence_bleu(totals: Floats | Counts) -> Floats:
    """Over the orders that have n-grams. The k-th with no match counts 1/2^k of a match."""
    product, smoothed = np.ones((2, len(totals)))
    for matches, made in zip(totals[:, _MATCHES].T, totals[:, _TOTALS].T, strict=True):
        smoothed[matches == 0] /= 2
        product *= np.where(made > 0, ratio(np.where(matches > 0, matches, smoothed), made), 1)
    orders = np.maximum((totals[:, _TOTALS] > 0).sum(axis=1), 1)
    return np.where(totals[:, 2] > 0, 100 * _brevity_penalty(totals) * product ** (1 / orders), 0)


def _corpus_bleu(totals: Floats) -> Floats:
    return np.where(totals[:, -1] > 0, _sentence_bleu(totals), 0)[:, None]
