"""Translation edit rate, as sacreBLEU computes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.arrays import Floats, Ints
from workbench.core.words import counted
from workbench.metrics.text.corpus import BATCH_BYTES, Batch
from workbench.metrics.text.marks import MOST_MARKS, Marker, Marks
from workbench.metrics.text.text_metric import Counts, TextMetric, Working, ratio
from workbench.metrics.text.tokenizers import Tokenizer
from workbench.report.details import Span, Style
from workbench.report.grids import number_cell
from workbench.report.numbers import written
from workbench.report.results import Measure
from workbench.stats.tally import Tally, compact

_TOKENIZER = Tokenizer("none", lowercase=True)
_LEGEND: tuple[tuple[Style, str], ...] = (
    ("match", "kept"),
    ("clipped", "shifted"),
    ("changed", "replaced"),
    ("extra", "deleted"),
    ("missing", "inserted"),
)


@dataclass(frozen=True)
class Ter(TextMetric):
    """Counts: the fewest edits, the shifts among them, all references' words, the references."""

    title = "TER"
    names = ("ter",)
    batch_bytes = BATCH_BYTES // 8

    def measures(self, references: str) -> tuple[Measure, ...]:
        settings = f"nrefs:{references}|case:lc|tok:tercom|norm:no|punct:yes|asian:no"
        return (
            Measure("ter", self.title, settings, "score", higher_is_better=False, column="ter"),
        )

    def count(self, batch: Batch) -> Ints:
        from workbench.metrics.text.kernels.edits import count_edits

        pairs = batch.word_pairs(_TOKENIZER.split(batch.texts))
        edits = count_edits(pairs)[0]
        words = np.add.reduceat(pairs.reference_lengths, batch.firsts[:-1])
        return np.column_stack(
            [edits[batch.best(lambda: -edits[:, 0])], words, np.diff(batch.firsts)]
        )

    def tally(self, counts: Counts) -> Tally:
        return Tally(compact(np.column_stack([counts[:, 0], counts[:, 2] / counts[:, 3]])), _rate)

    def mark(self, output: str, references: Sequence[str], order: int | None = None) -> Marks:
        from workbench.metrics.text.kernels.edits import count_edits

        marker = Marker.of_words(Batch.of_one(output, references), _TOKENIZER)
        [best] = marker.batch.best(
            lambda: -count_edits(marker.batch.pairs(marker.units))[0][:, 0]
        ).tolist()
        script = count_edits(marker.pairs([marker.output], [best]))[1]
        partners = script.partners[: marker.units.lengths[best]].tolist()
        links = {place: (marker.link(best, word),) for word, place in enumerate(partners)}
        wanted = []
        for word in marker.shown(best):
            style: Style = "changed" if script.lacking[word] else "match"
            style = "missing" if partners[word] < 0 else style
            wanted.append(Span(*marker.bounds(best, word), style, (marker.link(best, word),)))
        made = []
        for place in np.argsort(script.origins[: marker.units.lengths[-1]])[:MOST_MARKS].tolist():
            shift = script.shifts[place]
            style = "clipped" if shift else "match"
            style = style if not script.wrong[place] else "changed" if place in links else "extra"
            bounds = marker.bounds(marker.output, script.origins[place])
            tip = f"Moved by shift {shift}" if shift else ""
            made.append(Span(*bounds, style, links.get(place, ()), tip=tip))
        return Marks(tuple(made), {best: tuple(wanted)}, _LEGEND, marker.complete)

    def working(self, counts: Counts) -> Working:
        edits, shifts, words, references = counts.tolist()
        length, score = words / references, self.example_scores(counts[None])[0, 0]
        terms = {
            "Shifts": number_cell(shifts, "count"),
            "Word edits": number_cell(edits - shifts, "count"),
            "Reference length": number_cell(length),
        }
        if not words:
            return Working(terms, f"The reference is empty, so TER = {score:.0f}.")
        done = f"{counted(shifts, 'shift')} + {counted(edits - shifts, 'word edit')}"
        key = "The edits are for the closest reference; the length is the mean of all."
        return Working(
            terms,
            f"TER = 100 × ({done}) / {written(length)} = {score:.2f}",
            key if references > 1 else "",
        )


def _rate(totals: Floats) -> Floats:
    edits, length = totals[:, :1], totals[:, 1:]
    return 100 * np.where(length > 0, ratio(edits, length), edits > 0)
