"""Word and character error rates, as jiwer computes them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from workbench.core.arrays import Bools, Floats, Ints
from workbench.core.run import Run
from workbench.core.words import clipped, counted
from workbench.data.dataset import Dataset
from workbench.metrics.metric import Prepared
from workbench.metrics.text.alignment import Script, edit_lists, within_limit, word_edits
from workbench.metrics.text.characters import PART_BITS, POINT, character_table
from workbench.metrics.text.corpus import Batch, Corpus, as_texts
from workbench.metrics.text.marks import MOST_MARKS, Marker, Marks
from workbench.metrics.text.split import Split
from workbench.metrics.text.text_metric import Counts, TextMetric, Working
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.details import Span, Style
from workbench.report.grids import number_cell
from workbench.report.numbers import written
from workbench.report.results import Measure
from workbench.stats.tally import Tally, compact

KINDS = ("substitutions", "deletions", "insertions")
ERRORS = "word_errors"
_LEGEND: tuple[tuple[Style, str], ...] = (
    ("changed", "substituted"),
    ("missing", "deleted"),
    ("extra", "inserted"),
)


@dataclass(frozen=True)
class Spoken(Tokenizer):
    """Words between white space. With `lowercase`, punctuation is deleted as well."""

    name: str = "none"

    def split(self, texts: Any) -> Split:
        split = super().split(texts)
        return split.without(_unspoken(split)) if self.lowercase else split

    def origins(self, text: str) -> Ints:
        bounds, split = super().origins(text), super().split(as_texts([text]))
        if self.lowercase:
            dropped = _unspoken(split)
            bounds, split = bounds[~dropped], split.without(dropped)
        if not self.spaced:
            return bounds
        gaps = split.cuts[1:-1]
        return np.insert(bounds, gaps, np.column_stack([bounds[gaps - 1, 1], bounds[gaps, 0]]), 0)


def _unspoken(split: Split) -> Bools:
    entries = character_table("intl", False).take(split.characters.ids)
    return np.asarray(entries % (1 << PART_BITS) == POINT)


@dataclass(frozen=True)
class ErrorRate(TextMetric):
    """Counts start with the errors and the length of the reference that gives the fewest."""

    unit: ClassVar[str]
    normalize: bool = False

    @abstractmethod
    def marker(self, batch: Batch) -> Marker:
        """The batch's texts in this metric's units."""

    def measures(self, references: str) -> tuple[Measure, ...]:
        settings = f"nrefs:{references}|norm:{'lc+nopunct' if self.normalize else 'no'}"
        name = self.names[0]
        return (
            Measure(name, self.title, settings, "percent", higher_is_better=False, column=name),
        )

    def tally(self, counts: Counts) -> Tally:
        return Tally(compact(counts[:, :2]), _rate)

    def mark(self, output: str, references: Sequence[str], order: int | None = None) -> Marks:
        """What the reference has in place of an error stands as a tag in the output."""
        marker = self.marker(Batch.of_one(output, references))
        [best] = marker.batch.best(lambda: -self._distances(marker)).tolist()
        script = Script.of(marker.pairs([marker.output], [best]), self.unit)
        wanted, made = [], []
        columns = (script.places, script.words, script.removes, script.adds)
        for place, word, removes, adds in zip(
            *(c[:MOST_MARKS].tolist() for c in columns), strict=True
        ):
            end = marker.bounds(marker.output, word - 1)[1] if word else 0
            bounds = marker.bounds(marker.output, word) if adds else (end, end)
            if not removes:
                made.append(Span(*bounds, "extra"))
                continue
            style: Style = "changed" if adds else "missing"
            span = Span(*marker.bounds(best, place), style, (marker.link(best, place),))
            said = clipped(references[best][span.start : span.end]) or "␣"
            wanted.append(span)
            tag = "" if adds and self.unit == "characters" else f"[{said}]"
            made.append(
                Span(*bounds, style, span.links, tag=tag, tip=f"The reference has “{said}”")
            )
        return Marks(tuple(made), {best: tuple(wanted)}, _LEGEND, len(script.pairs) <= MOST_MARKS)

    def _distances(self, marker: Marker) -> Ints:
        from workbench.metrics.text.kernels.levenshtein import distances

        return distances(within_limit(marker.batch.pairs(marker.units), self.unit))

    def _formula(self, errors: str, counts: Counts) -> str:
        score = written(self.example_scores(counts[None])[0, 0], "percent")
        if not counts[1]:
            return f"The reference is empty, so each insertion counts in full: {score}."
        return f"{self.title} = {errors} / {counted(int(counts[1]), self.unit[:-1])} = {score}"


@dataclass(frozen=True)
class Wer(ErrorRate):
    """Further counts: substitutions, deletions, insertions, and which reference was used."""

    title = "WER"
    names = ("wer",)
    unit = "words"

    @property
    def columns(self) -> tuple[str, ...]:
        return ("wer", ERRORS, *KINDS)

    @property
    def tokenizer(self) -> Tokenizer:
        return Spoken(lowercase=self.normalize)

    def marker(self, batch: Batch) -> Marker:
        return Marker.of_words(batch, self.tokenizer)

    def count(self, batch: Batch) -> Ints:
        pairs = batch.word_pairs(self.tokenizer.split(batch.texts))
        kinds = Script.of(pairs).counts(len(pairs))
        errors = kinds.sum(axis=1)
        best = batch.best(lambda: -errors)
        return np.column_stack(
            [errors[best], pairs.reference_lengths[best], kinds[best], best - batch.firsts[:-1]]
        )

    def prepare(self, dataset: Dataset, run: Run) -> Prepared:
        counts, corpus = self.kept_counts(dataset, run.part(0, 0.5)), Corpus.of(dataset)
        wrong = np.flatnonzero(counts[:, 0])
        references = corpus.references.take(corpus.firsts[corpus.item_of[wrong]] + counts[wrong, 5])
        edits = word_edits(references, corpus.outputs.take(wrong), self.tokenizer, run.part(0.5, 1))
        values = (
            self.example_scores(counts)[:, 0],
            edit_lists(wrong[edits["row"]], edits["edit"], len(counts)),
            *counts[:, 2:5].T,
        )
        columns = dict(zip(self.columns, values, strict=True))
        return Prepared(self.measures(corpus.references_each), self.tally(counts), columns)

    def working(self, counts: Counts) -> Working:
        names = ("Substituted", "Deleted", "Inserted", "Words")
        values = [*counts[2:5].tolist(), int(counts[1])]
        terms = {name: number_cell(n, "count") for name, n in zip(names, values, strict=True)}
        return Working(terms, self._formula("({:,} + {:,} + {:,})".format(*values), counts))


@dataclass(frozen=True)
class Cer(ErrorRate):
    title = "CER"
    names = ("cer",)
    unit = "characters"

    def marker(self, batch: Batch) -> Marker:
        tokenizer = Spoken(lowercase=self.normalize, spaced=True)
        return Marker.of_characters(batch, tokenizer)

    def count(self, batch: Batch) -> Ints:
        marker = self.marker(batch)
        errors = self._distances(marker)
        best = batch.best(lambda: -errors)
        return np.column_stack([errors[best], marker.units.lengths[batch.references[best]]])

    def working(self, counts: Counts) -> Working:
        errors, length = counts.tolist()
        terms = {"Edits": number_cell(errors, "count"), "Characters": number_cell(length, "count")}
        return Working(terms, self._formula(counted(errors, "edit"), counts))


def _rate(totals: Floats) -> Floats:
    """Where all is silence, jiwer gives the number of insertions."""
    errors, length = totals[:, :1], totals[:, 1:]
    return np.asarray(errors / np.where(length > 0, length, 1))
