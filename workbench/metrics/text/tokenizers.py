"""sacreBLEU's tokenizers and ROUGE's words, over columns of Arrow text."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.core.arrays import Ints
from workbench.core.errors import Refusal
from workbench.core.extras import install_command
from workbench.core.run import Run
from workbench.data.cells import buffers
from workbench.metrics.text.characters import (
    PART_BITS,
    SPACE,
    WHITE_SPACE,
    Codes,
    character_table,
    codes_of,
)
from workbench.metrics.text.compiling import warm_up
from workbench.metrics.text.corpus import as_texts, chunk_edges
from workbench.metrics.text.porter import stem
from workbench.metrics.text.sequences import Sequences
from workbench.metrics.text.split import Split

_MTEVAL_REWRITES = (
    ("<skipped>", ""),
    ("-\n", ""),
    ("&quot;", '"'),
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
)
_LONGER_IN_LOWER_CASE = ("İ", "İ".lower())


@dataclass(frozen=True, eq=False)
class Tokens(Sequences):
    """Sequences whose ids are places in `vocabulary`, an Arrow array of text."""

    vocabulary: Any


@dataclass(frozen=True)
class Tokenizer:
    """`name` is one of sacreBLEU's (``13a``, ``zh``, ``none``, …), or ``words`` for ROUGE's."""

    name: str = "13a"
    lowercase: bool = False
    stem: bool = False
    spaced: bool = field(default=False, repr=False)
    """Whether one space between two words counts among the `characters`."""

    @property
    def signature(self) -> str:
        return f"ja-mecab-{_mecab().version()}-IPA" if self.name == "ja-mecab" else self.name

    def split(self, texts: Any) -> Split:
        """Cut an Arrow array of `large_string` that has no nulls."""
        from workbench.metrics.text.kernels.splitting import split

        texts, rules = self._prepared(texts), (self._table, self.name == "13a")
        found, doubtful = split(*buffers(texts), *rules)
        mended = self._mended(texts, doubtful)
        return found if mended is texts else split(*buffers(mended), *rules)[0]

    def words(self, split: Split) -> Sequences:
        """A split's tokens as ids, which are equal for words with one stem if that is wanted."""
        words = split.words
        if not self.stem:
            return words
        return Sequences(_renumbered(self._spellings(split))[0][words.ids], words.starts)

    def characters(self, texts: Any) -> Sequences:
        """The symbols of the texts' split, which `origins` finds in a text."""
        from workbench.metrics.text.kernels.splitting import characters

        if self.name == "none" and not self.lowercase:
            return characters(*buffers(texts), self.spaced)
        split = self.split(texts)
        return characters(split.letters, split.offsets, self.spaced)

    def tokens(self, texts: Any, run: Run) -> Tokens:
        """A whole column (a list, or an Arrow array, in which null is empty text), on all cores."""
        texts = as_texts(texts)

        def work(bounds: tuple[int, int]) -> tuple[Sequences, Any]:
            split = self.split(texts[bounds[0] : bounds[1]])
            return split.words, as_texts(self._spellings(split))

        warm_up("tokens", lambda: self.split(as_texts(["a"])).words, run)
        chunks = run.map(work, chunk_edges(np.diff(buffers(texts)[1])), "Finding words")
        ids, vocabulary = _renumbered(pa.concat_arrays([words for _, words in chunks]))
        own_ids = np.split(ids, np.cumsum([len(words) for _, words in chunks])[:-1])
        for (one, _), own in zip(chunks, own_ids, strict=True):
            run.check()
            one.ids[:] = own.take(one.ids)
        return Tokens(
            np.concatenate([one.ids for one, _ in chunks]),
            np.cumsum(np.concatenate([[0], *(one.lengths for one, _ in chunks)])),
            vocabulary,
        )

    def origins(self, text: str) -> Ints:
        """Where each symbol of the text's split starts and ends in the text as it was given."""
        if self.name == "13a":
            text = text.rstrip()
        bounds = np.arange(len(text))[:, None] + np.arange(2)
        if self.lowercase:
            text, bounds = _replaced(text, bounds, *_LONGER_IN_LOWER_CASE)
            text = text.lower()
        for old, new in _MTEVAL_REWRITES if self.name == "13a" else ():
            text, bounds = _replaced(text, bounds, old, new)
        return np.asarray(bounds[self._table[codes_of(text)] % (1 << PART_BITS) != SPACE])

    @property
    def _table(self) -> Codes:
        return character_table(self.name, self.lowercase)

    def _spellings(self, split: Split) -> list[str]:
        words = split.vocabulary
        if not self.stem:
            return words
        return [stem(word) if len(word) > 3 and word.isascii() else word for word in words]

    def _prepared(self, texts: Any) -> Any:
        """The texts after the steps that all of them need beforehand."""
        if self.name == "ja-mecab":
            parse = _mecab().parse
            lines = (self._rewritten(text).strip() for text in texts.to_pylist())
            # MeCab stops reading at a NUL.
            return as_texts([" \0 ".join(map(parse, line.split("\0"))) for line in lines])
        if self.name in ("zh", "intl"):
            trim = pc.utf8_trim if self.name == "zh" else pc.utf8_rtrim
            return trim(texts, characters=WHITE_SPACE)
        return texts

    def _mended(self, texts: Any, odd: Ints) -> Any:
        """With these texts rewritten, if that changes any of them."""
        given = texts.take(odd).to_pylist() if len(odd) else []
        rewritten = [self._rewritten(text) for text in given]
        if rewritten == given:
            return texts
        places = np.arange(len(texts))
        places[odd] = len(texts) + np.arange(len(odd))
        return pa.concat_arrays([texts, as_texts(rewritten)]).take(places)

    def _rewritten(self, text: str) -> str:
        text = text.lower() if self.lowercase else text
        if self.name == "13a":
            text = text.rstrip()
            for old, new in _MTEVAL_REWRITES:
                text = text.replace(old, new)
        return text


def _renumbered(words: Any) -> tuple[Codes, Any]:
    encoded = as_texts(words).dictionary_encode()
    return np.asarray(encoded.indices).astype(np.uint32), encoded.dictionary


def _replaced(text: str, bounds: Ints, old: str, new: str) -> tuple[str, Ints]:
    """`str.replace`, where each new character gets the bounds of all that it replaces."""
    copies, bounds = np.ones(len(text), dtype=np.int64), bounds.copy()
    for match in re.finditer(re.escape(old), text):
        start, end = match.span()
        copies[start:end] = 0
        copies[start], bounds[start, 1] = len(new), bounds[end - 1, 1]
    return text.replace(old, new), np.repeat(bounds, copies, axis=0)


def _mecab() -> Any:
    """A tagger of one's own, since threads cannot share one."""
    try:
        import ipadic
        import MeCab
    except ImportError as error:
        raise Refusal(
            "the tokenizer ja-mecab needs MeCab and its IPA dictionary, which are not installed",
            remedy=f"Use --tokenize char, or run: {install_command('japanese')}",
        ) from error
    return MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")
