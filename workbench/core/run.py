"""What slow work is given: progress, cancellation, warnings and a cache."""

import copy
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar, cast

from workbench.core.cache import Cache, digest
from workbench.core.errors import Cancelled

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[float, str], None]
"""Told the share that is done, from 0 to 1, and what is being done. Called on any thread."""


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def meanwhile(work: Callable[[], T], worthwhile: bool) -> Callable[[], T]:
    """Start `work` on a thread of its own if that is `worthwhile`. The result gives its value."""
    if not worthwhile:
        value = work()
        return lambda: value
    pool = ThreadPoolExecutor(1)
    outcome = pool.submit(work)
    pool.shutdown(wait=False)
    return outcome.result


class Run:
    """One piece of work in progress. ``Run()`` is a quiet one with a cache of its own."""

    def __init__(
        self,
        cache: Cache | None = None,
        listener: Listener | None = None,
        threads: int | None = None,
        approved: set[str] | None = None,
        isolated: bool = False,
    ) -> None:
        self.approved = approved
        """The keys of the costly steps that the window's user agreed to. None in scripts and
        commands, whose word is enough."""
        self.isolated = isolated
        """Whether local models run in a child process, as they do for the window."""
        self.cache = cache or Cache()
        self.threads = threads or usable_cores()
        self._listener = listener
        self._stop = threading.Event()
        self._warnings: dict[str, None] = {}
        self._start, self._width = 0.0, 1.0
        self._message = ""

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._warnings)

    def warn(self, *texts: str) -> None:
        """Tell the user something that changes or explains a result. Repeats are dropped."""
        self._warnings.update(dict.fromkeys(texts))

    @property
    def cancelled(self) -> bool:
        return self._stop.is_set()

    def cancel(self) -> None:
        self._stop.set()

    def check(self) -> None:
        """Raise `Cancelled` if the work is no longer wanted."""
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        """Wait, but no longer than the work is wanted."""
        self._stop.wait(seconds)
        self.check()

    def progress(self, share: float, message: str = "") -> None:
        """Say how much of this run is done, and stop here if it was cancelled."""
        self.check()
        self._message = message or self._message
        if self._listener:
            self._listener(self._start + self._width * share, self._message)

    def part(self, start: float, end: float, message: str = "") -> "Run":
        """A run whose whole progress fills the stretch from `start` to `end` of this one."""
        part = copy.copy(self)
        part._start = self._start + self._width * start
        part._width = self._width * (end - start)
        part.progress(0, message)
        return part

    def sequel(self) -> "Run":
        """A quiet run for work that outlives this one, with the same cache and consent."""
        return Run(self.cache, None, self.threads, self.approved, self.isolated)

    def apart(self) -> "Run":
        """A run that shares all but its warnings with this one."""
        other = copy.copy(self)
        other._warnings = {}
        return other

    def silent(self) -> "Run":
        """A run that tells nothing of its progress, for one of several that work side by side."""
        other = copy.copy(self)
        other._listener = None
        return other

    def steps(self, things: Sequence[T], message: str = "") -> Iterator[tuple[T, "Run"]]:
        """Each thing with an equal part of this run."""
        for done, thing in enumerate(things):
            yield thing, self.part(done / len(things), (done + 1) / len(things), message)

    def map(self, work: Callable[[T], R], things: Sequence[T], message: str = "") -> list[R]:
        """`work` on each thing, on all cores. It pays where `work` frees the interpreter lock."""
        if self.threads == 1 or len(things) < 2:
            return [work(thing) for thing, _ in self.steps(things, message)]
        results: list[R] = []
        self.progress(0, message)
        with closing(self.stream(work, things, ahead=len(things))) as found:
            for result in found:
                results.append(result)
                self.progress(len(results) / len(things))
        return results

    def stream(
        self, work: Callable[[T], R], things: Iterable[T], ahead: int = 0
    ) -> Generator[R, None, None]:
        """As `map`, for a caller that makes the things, or uses the results, meanwhile.

        Only so many results are worked out `ahead` of their use; by default two for each core.
        """
        if self.threads == 1:
            yield from map(work, things)
            return
        pool, begun = ThreadPoolExecutor(self.threads), deque[Future[R]]()
        try:
            for thing in things:
                begun.append(pool.submit(work, thing))
                if len(begun) > (ahead or 2 * self.threads):
                    yield begun.popleft().result()
            while begun:
                yield begun.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def cached(
        self, key: tuple[object, ...], compute: Callable[["Run"], T], *, lasting: bool = False
    ) -> T:
        """What `compute` gives, once per `key`; its warnings are given again on each use.

        The key names content and settings, never a selection. A `lasting` value, which must be
        text or a numeric array, is also kept in the open project.
        """
        name = digest(*key)
        value = self.cache.get(name, lasting=lasting)
        warnings = self.cache.get(f"{name}:warnings", lasting=lasting)
        if value is None or warnings is None:
            inner = self.apart()
            value = compute(inner)
            warnings = "\0".join(inner.warnings)
            self.cache.put(name, value, lasting=lasting)
            self.cache.put(f"{name}:warnings", warnings, lasting=lasting)
        self.warn(*filter(None, warnings.split("\0")))
        return cast(T, value)
