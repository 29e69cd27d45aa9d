"""Turns the cells of references and predictions into one list of labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.analyses.tasks.label_options import LabelOptions
from workbench.core.arrays import Ints
from workbench.core.cache import digest
from workbench.core.errors import Refusal
from workbench.core.run import Run
from workbench.core.words import listed, quoted
from workbench.metrics.labels.counts import signed
from workbench.metrics.labels.names import in_order, look_alikes, plain_label, plain_labels, visible
from workbench.readers.limits import CLASSES

_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True, eq=False)
class Matched:
    labels: Sequence[str]
    """The references' labels in order, and then those that were only predicted."""
    classes: int
    """How many of them the references have."""
    reference: Ints
    prediction: Ints
    """Each cell's place in `labels`, or -1 where it is missing."""
    named: Mapping[str, str]
    """The label that each further name stands for."""

    @property
    def nbytes(self) -> int:
        return self.reference.nbytes + self.prediction.nbytes + 80 * len(self.labels)


def match_labels(
    references: Any, predictions: Any, options: LabelOptions, run: Run, names: Sequence[str] = ()
) -> Matched:
    """Match two Arrow arrays of text. `names`, such as those of columns, are read as predicted."""
    written, reference_codes = distinct(references)
    answered, prediction_codes = distinct(predictions)
    CLASSES.check(len(written), column="reference")
    true, predicted = renamed(
        plain_labels(written), [*plain_labels(answered), *map(plain_label, names)], options, run
    )
    true, predicted = _as_digits(true, predicted), _as_digits(predicted, true)
    true, predicted = merged(true, _in_the_case_of(set(true), predicted), options, run)
    classes = in_order(set(filter(None, true)))
    named = dict(zip(names, predicted[len(answered) :], strict=True))
    labels = [*classes, *in_order(set(filter(None, predicted)).difference(classes))]
    _warn_of_look_alikes(labels, run)
    places = {label: at for at, label in enumerate(labels)}

    def recoded(found: Sequence[str], codes: Ints) -> Ints:
        return np.array([*(places.get(label, -1) for label in found), -1]).take(codes)

    codes = recoded(true, reference_codes), recoded(predicted, prediction_codes)
    return Matched(labels, len(classes), *codes, named)


def distinct(values: Any) -> tuple[list[str], Ints]:
    """The different texts of an Arrow array, and each cell's place among them or -1."""
    coded = pc.dictionary_encode(values.cast(pa.large_string()))
    return coded.dictionary.to_pylist(), np.asarray(
        coded.indices.fill_null(-1) if coded.null_count else coded.indices
    )


def renamed(
    true: list[str], predicted: list[str], options: LabelOptions, run: Run
) -> tuple[list[str], list[str]]:
    """Both sides after `--rename`, which changes a reference label only if none is predicted so."""
    renames, answers = (
        _known_pairs(options.rename, true, predicted, "--rename", run),
        set(predicted),
    )
    if kept := sorted(renames.keys() & answers & set(true) - set(renames.values())):
        run.warn(
            f"--rename changes predictions only, so the references keep {listed(kept)}. "
            "--merge changes both."
        )
    return (
        [label if label in answers else renames.get(label, label) for label in true],
        [renames.get(label, label) for label in predicted],
    )


def merged(
    true: list[str], predicted: list[str], options: LabelOptions, run: Run
) -> tuple[list[str], list[str]]:
    """Both sides after `--merge`."""
    merges = _known_pairs(options.merge, true, predicted, "--merge", run)
    return [merges.get(one, one) for one in true], [merges.get(one, one) for one in predicted]


def _known_pairs(
    texts: Sequence[str], true: list[str], predicted: list[str], flag: str, run: Run
) -> dict[str, str]:
    known = {*true, *predicted}
    pairs = label_pairs(texts, known, flag)
    if unknown := sorted(pairs.keys() - known):
        run.warn(f"No label is called {listed(unknown)}, so {flag} changes nothing there.")
    return pairs


def label_pairs(texts: Sequence[str], known: Collection[str], flag: str) -> dict[str, str]:
    """``OLD=NEW`` texts as a mapping. Labels may hold ``=``: the known ones show where to cut."""
    pairs = {}
    for text in texts:
        cuts = [
            (plain_label(text[:at]), plain_label(text[at + 1 :]))
            for at, character in enumerate(text)
            if character == "=" and text[:at].strip() and text[at + 1 :].strip()
        ]
        if not cuts:
            raise Refusal(f"{flag} takes OLD=NEW, not {quoted(text)}")
        old, new = max(cuts, key=lambda cut: (cut[0] in known, cut[1] in known))
        pairs[old] = new
    return pairs


def reading(options: LabelOptions) -> str:
    """How labels were read, for cache keys and signatures."""

    def changes(name: str, pairs: Sequence[str]) -> str:
        spelled = ",".join(sorted(pairs))
        return spelled and f"{name}:{spelled if len(spelled) <= 60 else digest(spelled)[:12]}"

    return signed(
        options.extract and f"extract:{options.extract}",
        changes("rename", options.rename),
        changes("merge", options.merge),
    )


def nothing_in_common(true: Sequence[str], predicted: Sequence[str], system: str) -> Refusal:
    wordy = any(len(label.split()) > 2 for label in predicted[:100])
    return Refusal(
        f"no predicted label is a reference label: the predictions are {listed(predicted)}, and "
        f"the references {listed(true)}",
        file=system,
        remedy=("Read the answers out of the text with --extract, or match" if wordy else "Match")
        + " them with --rename OLD=NEW.",
        fix="labels",
    )


def _as_digits(labels: list[str], others: Sequence[str]) -> list[str]:
    """``true`` and ``false`` as 1 and 0, where the other side has only those."""
    digits = set(filter(None, others))
    if digits and digits <= {"0", "1"}:
        return [_TRUTHS.get(label.lower(), label) for label in labels]
    return labels


def _in_the_case_of(classes: Collection[str], predicted: Sequence[str]) -> list[str]:
    spelled: dict[str, str] = {}
    for label in classes:
        spelled[label.casefold()] = "" if label.casefold() in spelled else label
    return [spelled.get(label.casefold()) or label for label in predicted]


def _warn_of_look_alikes(labels: Sequence[str], run: Run) -> None:
    groups = look_alikes(labels)
    if groups:
        shown = "; ".join(listed(map(visible, group)) for group in groups[:4])
        more = f"; and {len(groups) - 4:,} more groups" if len(groups) > 4 else ""
        run.warn(
            f"Some labels look alike but are counted apart: {shown}{more}. "
            "Match Labels (--merge OLD=NEW) joins them."
        )
