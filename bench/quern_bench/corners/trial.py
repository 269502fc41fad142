"""Runs one case on every engine: which timings are taken, which are taken again, and what is checked."""

import time
from dataclasses import dataclass, replace

from quern_bench.corners.case import Case
from quern_bench.corners.findings import Finding
from quern_bench.corners.sessions import Session
from quern_bench.corners.timing import Method, Timing, difference, sample_case, time_case
from quern_bench.engines import RunError

MOST_ROWS_IF_QUADRATIC = 10_000
# DuckDB always gets so many times as long as Quern, so no close case is cut short.
SAFE_LEAD = 4
MOST_RETRIES = 3
SECONDS_FOR_RETRIES = 1


@dataclass(frozen=True)
class Size:
    """The sessions that hold the table at one number of rows."""

    rows: int
    peer: Session
    ours: dict[str, Session]  # By interface. Only the largest size has more than the first.

    @property
    def sessions(self) -> list[Session]:
        return [self.peer, *self.ours.values()]

    @property
    def first(self) -> Session:
        return next(iter(self.ours.values()))


class Trial:
    def __init__(self, case: Case, variant: str, sizes: list[Size], method: Method) -> None:
        """Each size is ten times the one before, and the last is the one that is reported."""
        self._case = case
        self._variant = variant
        self._sizes = sizes
        self._method = method
        self._timings: dict[Session, Timing] = {}
        self._faults: dict[Session, str] = {}
        self._reached: list[Size] = []  # By DuckDB.
        self._peer_fault = ""

    def run(self) -> list[Finding]:
        for size in self._sizes:
            for session in size.ours.values():
                self._time(size, session)
        self._climb()
        self._check()
        deadline = time.monotonic() + SECONDS_FOR_RETRIES
        for _ in range(MOST_RETRIES if self._method.retries else 0):
            if time.monotonic() < deadline and any(finding.is_suspect for finding in self._findings()):
                self._time_again()
        return self._findings()

    def _seconds(self, session: Session) -> float:
        return self._timings[session].seconds if session in self._timings else 0

    def _for_peer(self, size: Size) -> Case:
        case = self._case
        return (
            replace(case, setup="", query=case.query.replace("FOLDER", size.first.folder)) if case.shares_file else case
        )

    def _time(self, size: Size, session: Session) -> None:
        is_reported = size in self._sizes[-1 if session is size.peer else -2 :]
        method = self._method if is_reported else replace(self._method, repeats=1)
        try:
            timing = time_case(session, self._for_peer(size) if session is size.peer else self._case, size.rows, method)
        except RunError as error:
            self._faults[session] = str(error)
            return
        known = self._timings.setdefault(session, timing)
        self._timings[session] = replace(known, seconds=min(known.seconds, timing.seconds))

    def _climb(self) -> None:
        """Times DuckDB on ever more rows, until it fails or would take too long."""
        patience = max(self._method.patience, SAFE_LEAD * self._seconds(self._sizes[-1].first))
        last = foreseen = 0.0
        for size in self._sizes:
            if self._case.is_quadratic_in_peer and size.rows > MOST_ROWS_IF_QUADRATIC:
                self._peer_fault = "it is quadratic in DuckDB"
            elif foreseen > patience:
                self._peer_fault = f"DuckDB would take too long: over {patience:.0f} s"
            else:
                self._time(size, size.peer)
                self._peer_fault = self._faults.get(size.peer, "")
            if self._peer_fault:
                return
            self._reached.append(size)
            seconds = self._seconds(size.peer)
            last, foreseen = seconds, seconds * max(10, seconds / last if last else 0)

    def _check(self) -> None:
        """Compares the totals at each size, and samples at the last but one, where they cost a tenth."""
        for size in self._reached:
            sessions = [session for session in size.ours.values() if session not in self._faults]
            case = self._for_peer(size)
            total, sample = self._timings[size.peer].total, None
            try:
                if case.settled_query:
                    case = replace(case, query=case.settled_query)
                    total = time_case(size.peer, case, size.rows, replace(self._method, repeats=1)).total
                if size is self._reached[-2:][0]:
                    sample = sample_case(size.peer, case, size.rows)
            except RunError as error:
                self._peer_fault = str(error)
                continue
            for session in sessions:
                try:
                    fault = "" if sample is None else difference(sample, sample_case(session, self._case, size.rows))
                except RunError as error:
                    fault = str(error)
                if fault := fault or difference(total, self._timings[session].total):
                    self._faults[session] = fault

    def _time_again(self) -> None:
        """Both engines get the same number of tries."""
        largest = self._sizes[-1]
        for session in largest.sessions:
            if session in self._timings:
                self._time(largest, session)
        for tenth in self._sizes[-2:-1]:
            self._time(tenth, tenth.first)

    def _findings(self) -> list[Finding]:
        *smaller, largest = self._sizes
        findings = []
        for interface, session in largest.ours.items():
            finding = Finding(self._case.group, self._case.name, largest.rows, self._variant, interface)
            finding.seconds, finding.peer_seconds = self._seconds(session), self._seconds(largest.peer)
            finding.fault, finding.peer_fault = self._faults.get(session, ""), self._peer_fault
            finding.checked_rows = self._reached[-1].rows if self._reached else 0
            findings.append(finding)
        first = findings[0]
        for size in smaller:
            if size.first in self._faults:
                first.fault = first.fault or f"on {size.rows:,} rows: {self._faults[size.first]}"
            elif size.rows == first.checked_rows:
                first.checked_ratio = self._seconds(size.peer) / self._seconds(size.first)
        if smaller and (tenth := self._seconds(smaller[-1].first)):
            first.growth = first.seconds / tenth
        return findings
