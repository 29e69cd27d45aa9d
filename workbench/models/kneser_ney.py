"""The built-in n-gram model: interpolated Kneser-Ney with one discount."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.core.arrays import Floats, Ints
from workbench.core.errors import Refusal
from workbench.core.memory import give_back_memory
from workbench.core.run import Run
from workbench.metrics.tokens import TokenScores
from workbench.models.language import Guess
from workbench.models.ngram_counts import (
    END,
    END_MARK,
    UNKNOWN,
    Counts,
    Ids,
    Lines,
    counted_ngrams,
    encoded,
    following,
)

DISCOUNT = 0.75
HIGHEST_ORDER = 5
TextReader = Callable[[Path, Run], Any]
"""Gives a file's texts as an Arrow array."""

_NAMES = {1: "unigram", 2: "bigram", 3: "trigram"}
_SPACES = np.array([chr(code).isspace() for code in range(0x3002)])
# The counts of a large text outgrow a run's cache, so the latest ones are kept here.
_latest: dict[str, tuple[Counts, tuple[str, ...]]] = {}
_training = threading.Lock()


@dataclass(frozen=True)
class Corpus:
    """A file to train on, whose n-grams are counted when first needed."""

    path: Path
    sha256: str
    depth: int
    read: TextReader

    @classmethod
    def at(cls, path: Path, depth: int, read: TextReader) -> "Corpus":
        try:
            state = path.stat()
            return cls(path, _hashed(path, state.st_size, state.st_mtime_ns), depth, read)
        except OSError as error:
            raise Refusal(
                f"the training text cannot be read ({error.strerror or error})",
                file=str(path),
                remedy="Give --train a text file.",
            ) from error

    def counts(self, run: Run) -> Counts:
        while not _training.acquire(timeout=0.1):
            run.check()
        try:
            if self.sha256 not in _latest or len(_latest[self.sha256][0].levels) < self.depth:
                _latest.clear()
                inner = run.apart()
                _latest[self.sha256] = self._counted(inner), inner.warnings
            counts, warnings = _latest[self.sha256]
        finally:
            _training.release()
        run.warn(*warnings)
        return counts

    def _counted(self, run: Run) -> Counts:
        vocabulary, ids = encoded(
            self.read(self.path, run.part(0, 0.1, f"Reading {self.path.name}")),
            run.part(0.1, 0.3, "Splitting words"),
        )
        if not len(ids):
            raise Refusal("it has no words", file=str(self.path), remedy="Train on another file.")
        if "<s>" in vocabulary or END_MARK in vocabulary:
            run.warn(
                f"{self.path.name} holds <s> or </s>, which count as ordinary words. "
                "Remove them: the model marks each line's start and end itself."
            )
        give_back_memory()
        return counted_ngrams(vocabulary, ids, self.depth, run.part(0.3, 1, "Counting n-grams"))


@dataclass(frozen=True, eq=False)
class _Step:
    """One level's part in the probability at each of some places."""

    keys: Ints
    totals: Ids
    contexts: Ints
    first: Ints
    last: Ints
    """The n-grams that continue each context lie from `first` up to `last`."""
    scale: Floats
    """What one count adds to a probability."""
    passed: Floats
    """The weight that is left for the level below."""

    def followers(self, place: int, size: int) -> tuple[Ints, Floats]:
        """The words seen after one place's context, and their discounted shares."""
        first, last = self.first[place], self.last[place]
        counts = self.totals[first + 1 : last + 1] - self.totals[first:last]
        words = self.keys[first:last] - self.contexts[place] * size
        return words, (counts - DISCOUNT) * self.scale[place]


@dataclass(frozen=True)
class KneserNey:
    corpus: Corpus
    order: int

    @property
    def name(self) -> str:
        return _NAMES.get(self.order, f"{self.order}-gram")

    @property
    def signature(self) -> str:
        settings = f"order:{self.order}|discount:{DISCOUNT}|train:{self.corpus.sha256[:12]}"
        return f"model:kneser-ney|{settings}"

    def score(self, texts: Any, run: Run, *, moments: bool = False) -> TokenScores:
        counts = self.corpus.counts(run.part(0, 0.8))
        lines = Lines.of(texts)
        ids = lines.ids(counts.vocabulary)
        chances = np.full(len(ids), 1 / counts.size)
        steps = []
        for step, seen in self._walk(counts, ids):
            chances = np.maximum(seen - DISCOUNT, 0) * step.scale + step.passed * chances
            steps.append(step)
        means = stds = None
        if moments and len(ids):
            means, stds = _moments(steps, counts.size, run.part(0.8, 1, "Weighing other words"))
        owners = np.insert(lines.texts, lines.ends, lines.texts[lines.ends - 1])
        places = np.insert(np.arange(len(lines.words)), lines.ends, len(lines.words))
        marked = pa.concat_arrays([lines.words, pa.array([END_MARK], lines.words.type)])
        return TokenScores(
            starts=np.searchsorted(owners, np.arange(len(texts) + 1)),
            tokens=marked.take(places),
            logprobs=np.log(chances),
            offsets=_offsets(texts, lines),
            means=means,
            stds=stds,
            unknown=ids == UNKNOWN,
        )

    def next_words(self, start: str, count: int, run: Run) -> list[Guess]:
        counts = self.corpus.counts(run)
        known = [counts.vocabulary.get(word, UNKNOWN) for word in start.split("\n")[-1].split()]
        chances = np.full(counts.size, 1 / counts.size)
        for step, _ in self._walk(counts, np.array([*known, END], np.int32)):
            words, shares = step.followers(len(known), counts.size)
            chances *= step.passed[-1]
            chances[words] += shares
        spelled = [END_MARK, *counts.vocabulary]
        best = np.argsort(-chances, kind="stable")[:count]
        return [Guess(spelled[word], float(chances[word])) for word in best]

    def _walk(self, counts: Counts, ids: Ids) -> Iterator[tuple[_Step, Ints]]:
        """From single words up: each level's step, and its count of the n-gram at each place."""
        contexts = np.zeros(len(ids), np.int64)
        for length, level in enumerate(counts.levels[: self.order], 1):
            lower = level.predecessors if length < self.order else None
            totals = level.occurrences if lower is None else lower
            wanted = contexts * counts.size + ids
            first, last, place, after = (
                np.searchsorted(level.keys, key)
                for key in (wanted - ids, wanted - ids + counts.size, wanted, wanted + 1)
            )
            scale = 1 / np.maximum(totals[last] - totals[first], 1)
            passed = np.where(last > first, DISCOUNT * (last - first) * scale, 1.0)
            step = _Step(level.keys, totals, contexts, first, last, scale, passed)
            yield step, totals[after] - totals[place]
            contexts = following(np.where(after > place, after, -1), ids)


def _moments(steps: list[_Step], size: int, run: Run) -> tuple[Floats, Floats]:
    """The mean and the deviation of the log-probability over all words, at each place.

    Words never seen after the previous word keep their lowest-order probability times one factor,
    so their part follows from totals, and only the words seen there are visited.
    """
    base = np.full(size, steps[0].passed[0] / size)
    words, shares = steps[0].followers(0, size)
    base[words] += shares
    whole = _log_sums(base)
    longest = np.zeros(len(steps[0].first), np.int64)
    for length, step in enumerate(steps):
        longest = np.where(step.last > step.first, step.first * len(steps) + length, longest)
    _, distinct, back = np.unique(longest, return_index=True, return_inverse=True)

    sums = np.empty((len(distinct), 2))
    for done, place in enumerate(distinct):
        if done % 500 == 0:
            run.progress(done / len(distinct))
        seen = steps[1].followers(place, size)[0] if len(steps) > 1 else words[:0]
        chances, factor = base[seen], 1.0
        mass, first, second = whole - _log_sums(chances)
        for step in steps[1:]:
            followers, shares = step.followers(place, size)
            factor *= step.passed[place]
            chances *= step.passed[place]
            chances[np.searchsorted(seen, followers)] += shares
        shift = np.log(factor)
        rest = first + shift * mass, second + 2 * shift * first + shift**2 * mass
        sums[done] = _log_sums(chances)[1:] + factor * np.array(rest)
    means, squares = sums[back].T
    return means, np.sqrt(np.maximum(squares - means**2, 0))


def _log_sums(chances: Floats) -> Floats:
    """Σ p, Σ p ln p and Σ p ln² p."""
    logs = np.log(chances)
    weighted = chances * logs
    return np.array([chances.sum(), weighted.sum(), weighted @ logs])


def _offsets(texts: Any, lines: Lines) -> Ints:
    """Each word's place in its text. An end mark has no width, and follows its line's last word."""
    strings = texts.to_pylist()
    codes = np.frombuffer(" ".join(["", *strings, ""]).encode("utf-32-le"), np.uint32)
    edges = np.flatnonzero(np.diff(_SPACES[np.minimum(codes, len(_SPACES) - 1)])).reshape(-1, 2)
    origins = np.cumsum([0, *(len(text) + 1 for text in strings)])
    places: Ints = edges - origins[lines.texts, None]
    return np.insert(places, lines.ends, places[lines.ends - 1][:, [1, 1]], axis=0)


@lru_cache(maxsize=16)
def _hashed(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
