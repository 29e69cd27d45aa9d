"""A file that is opened but not yet understood, and what a format is."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.core.arrays import Ints
from workbench.core.errors import Fix, Refusal
from workbench.core.run import Run, meanwhile
from workbench.data.dataset import Origin
from workbench.readers.decoding import GZIP_MAGIC, Decoded, decoded, gunzipped, marked_encoding
from workbench.readers.header import Vocabulary, vocabulary
from workbench.readers.json_text import PLAIN, first_value, json_values, unfenced
from workbench.readers.limits import FILE_SIZE, MEGABYTE
from workbench.readers.source import SourceFile
from workbench.readers.table import Table

HEAD_BYTES = 1 << 16
DELIMITERS = ",;\t"
_WORTH_A_THREAD = _READ_AT_ONCE = 1 << 22


class RawFile:
    """A file's content. Each form of it is made when first asked for, and then kept."""

    def __init__(self, file: SourceFile, kind: str = "", run: Run | None = None) -> None:
        self.file = file
        self.kind = kind
        """The kind of dataset that was asked for, if any."""
        self.path = Path(file.path)
        self.name = unpacked_name(file.path)
        self.stem = PurePath(self.name).stem
        self.suffix = PurePath(self.name).suffix.lower()
        self.warnings: list[str] = []
        stored = self._stored(run or Run())
        self._hashed = meanwhile(partial(hashlib.sha256, stored), len(stored) > _WORTH_A_THREAD)
        self.data = gunzipped(stored, file.path) if stored.startswith(GZIP_MAGIC) else stored

    @cached_property
    def origin(self) -> Origin:
        return Origin(self.file.path, self._hashed().hexdigest())

    def _stored(self, run: Run) -> bytes:
        if self.file.text is not None:
            return self.file.text.encode("utf-8", "replace")
        most = FILE_SIZE.most * MEGABYTE
        try:
            size = self.path.stat().st_size
            FILE_SIZE.check(size / MEGABYTE, file=self.file.path)
            with self.path.open("rb") as stream:
                stored = (
                    _content(stream, size, run) if self.path.is_file() else stream.read(most + 1)
                )
        except FileNotFoundError:
            raise self.refusal("there is no such file", remedy="Check its path.") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise self.refusal(f"it cannot be read ({cause})") from error
        FILE_SIZE.check(len(stored) / MEGABYTE, file=self.file.path)
        return stored

    @cached_property
    def head(self) -> str:
        """The start of the file as text, whatever it holds: enough to recognise a format."""
        start = self.data[:HEAD_BYTES]
        text = start.decode(marked_encoding(start) or "utf-8", "replace").removeprefix("\ufeff")
        return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")

    @cached_property
    def _decoded(self) -> Decoded:
        encoding = self.file.encoding if self.file.text is None else ""
        found = decoded(self.data, encoding, self.file.path)
        self.warnings += filter(None, [found.warning])
        return found

    @property
    def utf8(self) -> bytes:
        """The text as valid UTF-8 with LF line ends and no byte order mark."""
        return self._decoded.utf8

    @cached_property
    def text(self) -> str:
        return self.utf8.decode()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    @cached_property
    def starts_as_json(self) -> bool:
        return unfenced(self.head).lstrip().startswith(("{", "["))

    @cached_property
    def json(self) -> Any:
        """The file as one JSON array or object; None if it is not one."""
        if not self.starts_as_json:
            return None
        try:
            return PLAIN.decode(unfenced(self.text))
        except (ValueError, RecursionError):
            return None

    @cached_property
    def first_object(self) -> dict[str, Any]:
        """The first line of JSONL, the first element of an array, or the file's one object."""
        if not self.starts_as_json:
            return {}
        value = first_value(self.head)
        if value is None and len(self.data) > HEAD_BYTES:
            value = first_value(self.text)
        return value if isinstance(value, dict) else {}

    def objects(self) -> tuple[list[Any], list[int]]:
        """The values of JSONL or of one array, and the line on which each starts."""
        found = json_values(self.text, self.file.path)
        self.warnings += filter(None, [found.warning])
        return found.values, found.lines

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary(self.kind, self.file)

    @cached_property
    def has_header(self) -> bool:
        """Whether the first line names two or more roles."""
        line = self.head.partition("\n")[0].replace('"', "")
        marks = self.file.delimiter or DELIMITERS
        return any(mark in line and self.vocabulary.count(line.split(mark)) > 1 for mark in marks)

    def refusal(
        self, cause: str, *, line: int | None = None, remedy: str = "", fix: Fix | None = None
    ) -> Refusal:
        return Refusal(cause, file=self.file.path, line=line, remedy=remedy, fix=fix)

    def table(
        self, cells: pa.Table, lines: Sequence[int] | Ints | None, format: str, **fields: Any
    ) -> Table:
        """A table from this file. `fields` are those of `Table`."""
        read_as = {"encoding": self._decoded.encoding} if "_decoded" in self.__dict__ else {}
        fields["facts"] = {**read_as, **fields.get("facts", {})}
        fields["warnings"] = tuple(dict.fromkeys((*self.warnings, *fields.get("warnings", ()))))
        numbers = None if lines is None else np.asarray(lines, dtype=np.int64)
        return Table(cells, numbers, self.file, self.origin, format, **fields)


@dataclass(frozen=True)
class Format:
    title: str
    recognises: Callable[[RawFile], bool]
    """Asked of every file that no earlier format took, so it looks at little."""
    read: Callable[[RawFile, Run], Sequence[Table]]
    """Gives no table for a side file that holds no rows of its own."""
    claims: Callable[[Path], bool] | None = None
    """Whether a folder as a whole is in this format. If none is, its entries are tried."""
    read_folder: Callable[[SourceFile, str, Run], Sequence[Table]] | None = None
    """Reads a claimed folder, given the kind that was asked for."""
    stands_for: Callable[[Path], Sequence[Path]] | None = None
    """The files to read in place of one that, by its name, only describes them."""


def _content(stream: io.BufferedReader, size: int, run: Run) -> bytes:
    """A piece at a time, so that a slow disk can be cancelled. The file may differ from `size`."""
    content, filled = io.BytesIO(bytes(size)), 0
    with content.getbuffer() as room:
        while count := stream.readinto(room[filled : filled + _READ_AT_ONCE]):
            filled += count
            run.check()
    content.truncate(filled)
    return content.getvalue() + stream.read()


def unpacked_name(path: str) -> str:
    name = PurePath(path).name
    return name[:-3] if name.lower().endswith(".gz") else name
