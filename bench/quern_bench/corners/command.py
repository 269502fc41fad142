"""Times every function, cast, aggregate, frame, operator and format beside DuckDB, and checks the answers."""

import argparse
import os
import re
import time
from contextlib import ExitStack
from math import inf
from pathlib import Path

from quern_bench import engines
from quern_bench.corners import columns, findings
from quern_bench.corners.case import Case
from quern_bench.corners.catalog import read_catalog
from quern_bench.corners.findings import Record
from quern_bench.corners.sessions import INTERFACES, Session, command_of
from quern_bench.corners.tables import MACHINE_BYTES, load_table, sharing_tables
from quern_bench.corners.timing import Method
from quern_bench.corners.trial import Size, Trial
from quern_bench.workspace import add_place_options

# Below this, a query's time is mostly that of planning it.
LEAST_ROWS_FOR_GROWTH = 10_000


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench corners", description=__doc__)
    add = parser.add_argument
    add("-g", "--groups", nargs="+", help="such as text casts joins; --list shows them (default: all)")
    add("-k", "--only", default="", help="only the cases in whose name this regular expression is found")
    add("-n", "--rows", type=int, nargs="+", default=[1000, 10_000_000], help="default: 1000 10000000")
    add("-v", "--variants", choices=columns.VARIANTS, nargs="+", default=columns.VARIANTS, help="default: all")
    add("-i", "--interfaces", choices=INTERFACES, nargs="+", default=INTERFACES, help="default: all")
    add("-t", "--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all CPUs")
    add("-r", "--repeats", type=int, default=2, help="timings of each query; the fastest counts (default: 2)")
    add("--cpu", action="store_true", help="compare CPU time, with one thread on one CPU: for a busy machine")
    add("--timeout", type=float, default=60, help="seconds for one query (default: 60)")
    add("--patience", type=float, default=5, help="DuckDB skips a size that would take it more seconds (default: 5)")
    add("--no-retries", action="store_true", help="do not time again what loses or grows too much")
    add("--record", type=Path, help="append the findings to this file, and skip the cases that it has")
    add("--minutes", type=float, default=inf, help="start no case after so long; 0 only prints the record's summary")
    add("--worst", type=int, default=40, help="how many of the slowest the summary shows (default: 40)")
    add("--list", action="store_true", help="print the cases, and run none")
    add_place_options(parser)
    return parser.parse_args(arguments)


def open_sizes(rows: int, options: argparse.Namespace, stack: ExitStack) -> list[Size]:
    """Ends with `rows`, after its tenth, its hundredth and so on."""

    def session(interface: str, timeout: float = options.timeout) -> Session:
        settings = f"SET threads = {options.threads}; SET TimeZone = 'Europe/Helsinki';"
        if interface != "duckdb" and len(options.interfaces) > 1:  # Each keeps a share of its limit between queries.
            settings += f" SET memory_limit = '{MACHINE_BYTES // len(options.interfaces)}B';"
        return stack.enter_context(Session(command_of(interface, options.quern.resolve()), settings, timeout))

    sizes = [Size(rows, session("duckdb"), {interface: session(interface) for interface in options.interfaces})]
    while (rows := rows // 10) >= LEAST_ROWS_FOR_GROWTH:
        # What surprises here is hopeless on all rows, and a small table is soon built again.
        peer = session("duckdb", min(options.timeout, options.patience + 5))
        sizes.insert(0, Size(rows, peer, {options.interfaces[0]: session(options.interfaces[0])}))
    return sizes


def run_cases(cases: list[Case], options: argparse.Namespace, record: Record) -> int:
    """Runs those that the record lacks, and returns for how many there was no time."""
    method = Method(options.repeats, options.cpu, options.patience, not options.no_retries)
    deadline = time.monotonic() + 60 * options.minutes
    num_left = 0

    def is_due(case: Case, rows: int, variant: str) -> bool:
        is_known = all((case.group, case.name, rows, variant, each) in record.findings for each in options.interfaces)
        return not is_known and (variant == "plain" or columns.differs(case.columns, variant))

    for rows in options.rows:
        with ExitStack() as stack:
            shell = stack.enter_context(Session(command_of("shell", options.quern.resolve())))
            sizes = open_sizes(rows, options, stack)
            for variant in options.variants:
                due = [case for case in cases if is_due(case, rows, variant)]
                for names, sharing in sharing_tables(due, variant, sizes, shell):
                    for case in sharing:
                        if time.monotonic() >= deadline:
                            num_left += 1
                            continue
                        if case is sharing[0]:
                            load_table(names, variant, sizes)
                        found = Trial(case, variant, sizes, method).run()
                        record.add(found)
                        for finding in found:
                            findings.print_row(finding.cells())
    return num_left


def main(arguments: list[str]) -> int:
    options = parse_options(arguments)
    with Session(command_of("shell", options.quern.resolve())) as shell:
        catalog = read_catalog(shell)
    groups = sorted({case.group for case in catalog.cases})
    if unknown := set(options.groups or []) - set(groups):
        raise SystemExit(f"There is no group {unknown.pop()}. Choose from {', '.join(groups)}.")
    cases = [case for case in catalog.cases if case.group in (options.groups or groups)]
    cases = [case for case in cases if re.search(options.only, case.name)]
    if not cases:
        raise SystemExit(f"No case has {options.only} in its name.")
    if options.list:
        print("\n".join(f"{case.group}\t{case.name}\t{case.statement or case.query}" for case in cases))
        return 0
    if options.cpu:
        options.threads = 1
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    versions = ", ".join(engines.version(engine, options.quern) for engine in ("quern", "duckdb"))
    clock = "CPU" if options.cpu else "wall"
    method = f"{versions}, {options.threads} threads, least {clock} time of {options.repeats}"
    record = Record(options.record, method)
    print(method)
    findings.print_header("Every timing", findings.TITLES)
    for finding in record.findings.values():
        findings.print_row(finding.cells())
    num_left = run_cases(cases, options, record)
    found = list(record.findings.values())
    findings.print_summary(found, catalog.untimed, options.worst)
    if num_left:
        print(f"\nCases that are left for another run: {num_left:,}")
    return 1 if any(finding.fault for finding in found) else 0
