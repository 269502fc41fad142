"""Deals the cases out to tables that fit in memory, and has every process build them."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

from quern_bench.corners import columns
from quern_bench.corners.case import Case
from quern_bench.corners.sessions import Session
from quern_bench.corners.trial import Size

MACHINE_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
# For the tables of all processes. The queries need the rest.
SHARE_OF_MEMORY = 0.4


def _column_widths(shell: Session, variant: str) -> dict[str, int]:
    """Rough bytes for each row."""
    widths = (f"SELECT 16 + avg(strlen({name}::VARCHAR))::INTEGER FROM t;" for name in columns.COLUMNS)
    output = shell.run(columns.create_table(columns.COLUMNS, 100, variant), *widths)
    return dict(zip(columns.COLUMNS, map(int, output.split()), strict=True))


def sharing_tables(
    cases: list[Case], variant: str, sizes: list[Size], shell: Session
) -> Iterator[tuple[set[str], list[Case]]]:
    """The columns of each table, and its cases."""
    widths = _column_widths(shell, variant)
    most_width = SHARE_OF_MEMORY * MACHINE_BYTES / sum(size.rows * len(size.sessions) for size in sizes)
    held: set[str] = set()
    sharing: list[Case] = []

    def widest_first(case: Case) -> list[tuple[int, str]]:
        """So that the cases of a costly column come together."""
        return sorted((-widths[name], name) for name in case.columns)

    for _, alike in groupby(sorted(cases, key=widest_first), key=widest_first):
        more = list(alike)
        if sharing and sum(widths[name] for name in held | more[0].columns) > most_width:
            yield held, sharing
            held, sharing = set(), []
        held |= more[0].columns
        sharing += more
    if sharing:
        yield held, sharing


def load_table(names: set[str], variant: str, sizes: list[Size]) -> None:
    """Side by side, while nothing is timed."""
    with ThreadPoolExecutor() as pool:
        loads = [
            pool.submit(session.load, columns.create_table(names, size.rows, variant))
            for size in reversed(sizes)
            for session in size.sessions
        ]
    for load in loads:
        load.result()
