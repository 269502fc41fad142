"""What a worker of a cluster runs, and the pages of rows that pass between its tasks. Nothing here needs Ray."""

from __future__ import annotations

import contextlib
import functools
import mmap
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pickle import PickleBuffer
from typing import IO, Any, NamedTuple

from querndb import _core
from querndb._connection import Connection
from querndb._databases import connect
from querndb._errors import Error, IOException

PageSet = tuple[int, int, int]
"""A stage, one of its tasks, and the partition that the pages are for."""

OUTPUT_SHARE = 4
"""A task keeps one part in so many of its memory for the pages that it gives."""


class PagesLostError(Exception):
    """Pages are gone, or were made anew with other rows, so the query must start again."""


class Stage(NamedTuple):
    """The fields of ClusterStage in session/cluster.h."""

    number: int
    settings: str
    plan: str
    write: str
    num_tasks: int
    num_partitions: int
    is_repeatable: bool
    gives_result: bool

    def __repr__(self) -> str:
        return f"Stage({self.number})"  # The settings may hold credentials.


class Worker(NamedTuple):
    threads: int
    memory: int
    folder: str  # That relative paths start from.
    version: str = _core.version


class Pages(NamedTuple):
    run: bytes | None  # Tells the runs of a task apart. None if it failed.
    buffers: Sequence[Any] = ()

    def of(self, expected_run: bytes | None) -> Sequence[Any]:
        """The buffers, if they are from that run, or for None from any that succeeded."""
        if self.run is None or expected_run not in (None, self.run):
            raise PagesLostError
        return self.buffers


class Report(NamedTuple):
    run: bytes | None
    num_rows: int = 0
    num_bytes: int = 0
    error: Exception | None = None


class Spool:
    """Collects pages for each partition: in memory up to `max_bytes`, and then in a temporary file."""

    def __init__(self, max_bytes: int) -> None:
        self.num_bytes = 0
        self._max_bytes = max_bytes
        self._pages: dict[int, list[bytes | slice]] = {}
        self._file: IO[bytes] | None = None
        self._mapped = memoryview(b"")

    def add(self, partition: int, page: bytes) -> None:
        self.num_bytes += len(page)
        kept = page if self.num_bytes <= self._max_bytes else self._write(page)
        self._pages.setdefault(partition, []).append(kept)

    def _write(self, page: bytes) -> slice:
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            begin = self._file.tell()
            self._file.write(page)
            self._file.flush()
        except OSError as error:
            raise IOException(f"Cannot keep pages in {tempfile.gettempdir()}: {error.strerror}") from None
        return slice(begin, begin + len(page))

    def buffers(self, partition: int) -> list[PickleBuffer]:
        """After the last page. Pickle hands such buffers on without a copy."""
        if self._file:
            with self._file as file:
                self._mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            self._file = None
        pages = self._pages.get(partition, ())
        return [PickleBuffer(self._mapped[page] if isinstance(page, slice) else page) for page in pages]


@functools.lru_cache(maxsize=1)
def _connection_for(worker: Worker, settings: str) -> Connection:
    """It lasts from task to task, with its threads and what it knows of files."""
    if worker.version != _core.version:
        raise IOException(f"a worker has querndb {_core.version}, but the coordinator has {worker.version}")
    limit = worker.memory - worker.memory // OUTPUT_SHARE
    connection = connect(config={"threads": worker.threads, "memory_limit": f"{limit}B"})
    connection._session.follow_settings(settings)
    return connection


def _pages_of(result: _core.Result) -> Iterator[tuple[int, int, bytes]]:
    while rows := result.fetch_rows(1):
        yield rows[0]


def run_task(
    worker: Worker,
    stage: Stage,
    task: int,
    check: Callable[[], None],
    expected: Sequence[tuple[PageSet, bytes | None]],
    *inputs: Pages,
) -> list[Any]:
    """Gives a Report, and then the Pages of each partition, or an Arrow table if the stage gives the result.

    `check` is called first and then often, and raises to stop the task.
    """
    run = os.urandom(16)
    try:
        check()
        with contextlib.chdir(worker.folder if os.path.isdir(worker.folder) else os.curdir):
            pages = [(page_set, given.of(wanted)) for (page_set, wanted), given in zip(expected, inputs, strict=True)]
            connection = _connection_for(worker, stage.settings)
            connection.set_progress_handler(lambda _: check())
            result = connection._session.run_task(stage.plan, stage.write, stage.num_tasks, task, pages)
            if stage.gives_result:
                from querndb._fetching import BATCH_SIZE
                from querndb._frames import to_arrow_table

                table = to_arrow_table(result, BATCH_SIZE)
                return [Report(run, table.num_rows, table.nbytes), table]
            spool, num_rows = Spool(worker.memory // OUTPUT_SHARE), 0
            for partition, count, page in _pages_of(result):
                check()
                spool.add(partition, page)
                num_rows += count
    except (Error, PagesLostError) as error:
        # As a value, since Ray would print an exception once for each partition that nobody reads.
        return [Report(None, error=error), *[Pages(None)] * stage.num_partitions]
    outputs = [Pages(run, spool.buffers(partition)) for partition in range(stage.num_partitions)]
    return [Report(run, num_rows, spool.num_bytes), *outputs]
