"""Times single functions over tables in memory, on Quern and on DuckDB, and checks that the answers agree."""

import argparse
import math
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from quern_bench import answers, engines
from quern_bench.function_cases import GROUPS, Group
from quern_bench.peers import duckdb_peer
from quern_bench.workspace import PACKAGE_PARENT

# Runs statements, and returns the rows of the last query as CSV.
Run = Callable[[str], str]
# A small table is queried many times over in one timing, so that the clock's cost does not count.
ROWS_PER_TIMING = 50_000
DIGEST_ROWS = 10_000


@dataclass(frozen=True)
class Case:
    expression: str
    summary: str  # An aggregate of its value `x` that costs little, but needs every row's.

    def query(self) -> str:
        return f"SELECT {self.summary} AS answer FROM (SELECT {self.expression} AS x FROM t);"

    def digest(self) -> str:
        """Depends on each of the first rows' values, where the summary might hide a wrong one."""
        value = "round(x, 4)::DECIMAL(18, 4)" if self.summary == "sum(x)" else "x"
        rows = f"SELECT i, {self.expression} AS x FROM t WHERE i < {DIGEST_ROWS}"
        return f"SELECT sum(md5_number(concat(i, ' ', ({value})::VARCHAR)) % 1000003) AS answer FROM ({rows});"


@dataclass(frozen=True)
class Outcome:
    seconds: float
    answers: tuple[str, str]


def cases_of(group: Group, only: str) -> list[Case]:
    kinds = (
        (group.numbers, "sum(x)"),
        (group.texts, "sum(strlen(x))"),
        (group.times, "max(x)::VARCHAR"),
        (group.lists, "sum(len(x))"),
    )
    return [Case(each, summary) for expressions, summary in kinds for each in expressions if only in each]


@contextmanager
def open_duckdb() -> Iterator[Run]:
    with duckdb_peer.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        yield lambda sql: "".join(f"{row[0]}\n" for row in connection.execute(sql).fetchall())


@contextmanager
def open_quern(shell: Path) -> Iterator[Run]:
    command = [str(shell), "-csv", "-noheader", "-bail"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(sql: str) -> str:
            assert process.stdin and process.stdout
            print(f"{sql}\nSELECT 'done';", file=process.stdin, flush=True)
            last = ""
            for line in process.stdout:
                if line == "done\n":
                    return last
                last = line
            raise SystemExit(f"Quern failed on: {sql[:300]}")

        yield run


def measure(
    engine: AbstractContextManager[Run], group: Group, cases: list[Case], rows: int, options: argparse.Namespace
) -> list[Outcome]:
    copies = math.ceil(ROWS_PER_TIMING / max(rows, 1000))
    outcomes = []
    with engine as run:
        run(f"SET threads = {options.threads}; SET TimeZone = 'Europe/Helsinki';")
        numbers = f"SELECT i, i * 7919 % 1000003 AS r FROM range({rows}) numbers(i)"
        run(f"CREATE TABLE t AS SELECT i, r, {group.columns} FROM ({numbers});")
        for case in cases:
            times = []
            for _ in range(options.repeats):
                start = time.perf_counter()
                answer = run(case.query() * copies)
                times.append((time.perf_counter() - start) / copies)
            outcomes.append(Outcome(min(times), (answer, run(case.digest()))))
    return outcomes


def agree(expected: Outcome, actual: Outcome) -> bool:
    pairs = zip(expected.answers, actual.answers, strict=True)
    return not any(answers.difference("", f"answer\n{one}", f"answer\n{other}") for one, other in pairs)


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench functions", description=__doc__)
    add = parser.add_argument
    add("-n", "--rows", type=int, nargs="+", default=[1000, 10_000_000], help="default: 1000 10000000")
    add("-g", "--groups", choices=GROUPS, nargs="+", default=list(GROUPS), help="default: all")
    add("-k", "--only", default="", help="only the expressions that hold this text")
    add("-t", "--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all CPUs")
    add("-r", "--repeats", type=int, default=3, help="timings of each query; the fastest counts (default: 3)")
    add("--quern", type=Path, default=PACKAGE_PARENT.parent / "build" / "release" / "quern", help="the shell to time")
    return parser.parse_args(arguments)


def compare(name: str, rows: int, options: argparse.Namespace) -> bool:
    """Prints a table for one group, and returns whether every answer was right."""
    group = GROUPS[name]
    cases = cases_of(group, options.only)
    if not cases:
        return True
    theirs = measure(open_duckdb(), group, cases, rows, options)
    ours = measure(open_quern(options.quern), group, cases, rows, options)
    print(f"\n| {name}, {rows:,} rows | duckdb ms | quern ms | duckdb / quern |\n|---|--:|--:|--:|")
    ratios = []
    for case, expected, actual in zip(cases, theirs, ours, strict=True):
        verdict = f"wrong: {actual.answers}, expected {expected.answers}"
        if agree(expected, actual):
            ratios.append(expected.seconds / actual.seconds)
            verdict = f"{ratios[-1]:.2f}x"
        print(f"| `{case.expression}` | {expected.seconds * 1000:.2f} | {actual.seconds * 1000:.2f} | {verdict} |")
    if ratios:
        print(f"| geometric mean (lowest) | | | {geometric_mean(ratios):.2f}x ({min(ratios):.2f}x) |", flush=True)
    return len(ratios) == len(cases)


def main(arguments: list[str]) -> int:
    options = parse_options(arguments)
    versions = ", ".join(engines.version(engine, options.quern) for engine in ("quern", "duckdb"))
    print(f"{versions}, {options.threads} threads, fastest of {options.repeats} timings")
    right = [compare(name, rows, options) for rows in options.rows for name in options.groups]
    return 0 if all(right) else 1
