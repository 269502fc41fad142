"""Times one case on one engine, and compares answers."""

import time
from dataclasses import dataclass

from quern_bench import answers
from quern_bench.corners.case import OPEN_PART, Case, sample_of, summary_of
from quern_bench.corners.sessions import Session

# A small table is queried several times in one timing, so that the pipe's cost does not count.
ROWS_PER_TIMING = 5000
# Noise is a small part of a longer timing, so it is not repeated.
LONGEST_REPEATED_SECONDS = 0.05


@dataclass(frozen=True)
class Method:
    repeats: int
    counts_cpu: bool
    patience: float  # DuckDB is spared a size at which it would take more seconds.
    retries: bool  # Whether a case that loses or grows too much is timed again.


@dataclass(frozen=True)
class Timing:
    seconds: float
    total: str  # Sums up the values.


def _run(session: Session, rows: int, *statements: str) -> str:
    text = "\n".join(statements)
    return session.run(text.replace("ROWS_IN_T", str(rows)).replace("FOLDER", session.folder))


def time_case(session: Session, case: Case, rows: int, method: Method) -> Timing:
    """Throws RunError."""

    def summary() -> str:
        described = _run(session, rows, f"SELECT column_type FROM (DESCRIBE {case.query});")
        return summary_of(case, answers.parse(described)[1][0])

    clock = session.cpu_seconds if method.counts_cpu else time.perf_counter
    _run(session, rows, "" if case.setup == session.last_write else case.setup)
    session.last_write = ""
    timed = case.statement or summary()
    copies = max(ROWS_PER_TIMING // max(rows, 1000), 1) if method.repeats > 1 else 1
    times: list[float] = []
    while len(times) < method.repeats and min(times, default=0) < LONGEST_REPEATED_SECONDS:
        start = clock()
        output = _run(session, rows, *[timed] * copies)
        times.append((clock() - start) / copies)
    session.last_write = case.statement or case.setup
    total = _run(session, rows, summary()) if case.statement else output.partition("\n")[0]
    return Timing(min(times), total.partition(OPEN_PART)[0].strip('"\n'))


def sample_case(session: Session, case: Case, rows: int) -> str:
    """A line of CSV for each of some values. Requires that the case needs no files, or was the last to be timed."""
    return _run(session, rows, sample_of(case.query, case.checked, rows))


def difference(expected: str, actual: str) -> str:
    if expected == actual:
        return ""
    return answers.difference("ORDER BY 1", f"answer\n{expected}", f"answer\n{actual}") or ""
