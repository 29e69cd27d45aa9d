"""Texts cut into tokens, and the forms in which the metrics take them."""

import string
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workbench.core.arrays import Bools, Ints
from workbench.metrics.text.characters import BLANK, Codes
from workbench.metrics.text.sequences import Sequences

_PUNCTUATION = np.isin(np.arange(256), list(string.punctuation.encode()))
_LONGER_FROM = (0xC0, 0xE0, 0xF0)
"""The first bytes from which a character takes two, three and four."""


@dataclass(frozen=True, eq=False)
class Split:
    """Token k is ``letters[begins[k]:ends[k]]``."""

    letters: NDArray[np.uint8]
    """The texts' UTF-8 as it is compared, with `BLANK` in place of all that is in no token."""
    offsets: Ints
    """Each text's first byte, and at the end their number."""
    begins: Codes
    ends: Codes
    starts: Ints
    """Each text's first token, and at the end their number."""

    @property
    def characters(self) -> Sequences:
        """The tokens' code points."""
        from workbench.metrics.text.kernels.splitting import characters

        return characters(self.letters, self.offsets, spaced=False)

    @property
    def cuts(self) -> Ints:
        """Each token's first place in `characters`, and at the end their number."""
        before = np.append(0, np.cumsum(self._opens_character))
        return np.append(before[self.begins], before[-1])

    @property
    def words(self) -> Sequences:
        return Sequences(self._numbered[0], self.starts)

    def words_within(self, groups: Ints) -> Sequences:
        """As `words` but quicker, where texts are compared only within `Batch.groups`."""
        from workbench.metrics.text.kernels.numbering import number_in_groups

        stretches = self.starts.take(groups)
        return Sequences(
            number_in_groups(self.letters, self.begins, self.ends, stretches), self.starts
        )

    @property
    def vocabulary(self) -> list[str]:
        """The spelling of each id of `words`."""
        text, firsts = self.letters.tobytes(), self._numbered[1]
        bounds = zip(self.begins[firsts].tolist(), self.ends[firsts].tolist(), strict=True)
        return [text[begin:end].decode() for begin, end in bounds]

    def peeled(self) -> "Split":
        """With one ASCII punctuation mark cut off each token's end, or else off its start."""
        firsts, lasts = self.begins, self.ends - 1
        closed, opened = (_PUNCTUATION.take(self.letters.take(end)) for end in (lasts, firsts))
        peeled = np.flatnonzero((lasts > firsts) & (closed | opened))
        cuts = np.where(closed[peeled], lasts[peeled], firsts[peeled] + 1)
        begins, ends = np.insert(firsts, peeled + 1, cuts), np.insert(self.ends, peeled, cuts)
        starts = self.starts + np.searchsorted(peeled, self.starts)
        return Split(self.letters, self.offsets, begins, ends, starts)

    def without(self, dropped: Bools) -> "Split":
        """Without these of its `characters`, and without the tokens that have none left."""
        firsts = np.flatnonzero(self._opens_character)[dropped]
        sizes = 1 + np.digitize(self.letters[firsts], _LONGER_FROM)
        places = np.repeat(firsts + sizes - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        # How many bytes are dropped before each.
        gone = np.repeat(
            np.arange(len(places) + 1, dtype=np.uint32),
            np.diff(places, prepend=-1, append=len(self.letters) - 1),
        )
        begins, ends = (bounds - gone.take(bounds) for bounds in (self.begins, self.ends))
        left = np.flatnonzero(ends > begins)
        return Split(
            np.delete(self.letters, places),
            self.offsets - gone.take(self.offsets),
            begins[left],
            ends[left],
            np.searchsorted(left, self.starts),
        )

    @property
    def _opens_character(self) -> Bools:
        return np.asarray((self.letters & 0xC0 != 0x80) & (self.letters != BLANK))

    @cached_property
    def _numbered(self) -> tuple[Codes, Codes]:
        from workbench.metrics.text.kernels.numbering import number

        return number(self.letters, self.begins, self.ends)
