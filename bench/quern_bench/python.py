"""Times the Python package beside DuckDB's: its fixed costs, data in and out, and TPC-H against Quern's own shell."""

import argparse
import fnmatch
import gc
import importlib
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy
import polars
import pyarrow
import pyarrow.compute

from quern_bench import engines
from quern_bench.engines import Setup
from quern_bench.peers import duckdb_peer
from quern_bench.workspace import Workspace, add_place_options

PARTS = ("fixed", "data", "tpch")
# A quick case is run again and again for this long.
MIN_SECONDS = 0.2
Case = Callable[[Any], Any]  # It takes a connection of either engine.

SCAN = (
    "SELECT count(*), sum(id), sum(quantity), sum(price), max(placed), sum(strlen(city)), sum(strlen(note)) FROM data"
)
FIXED_CASES: dict[str, Case] = {
    "execute": lambda connection: connection.execute("SELECT 1").fetchall(),
    "execute with a parameter": lambda connection: connection.execute("SELECT ? + 1", [1]).fetchall(),
    "relation": lambda connection: connection.sql("SELECT 1").fetchall(),
}
FETCHES: dict[str, Case] = {
    "rows": lambda result: result.fetchall(),
    "arrow": lambda result: result.to_arrow_table(),
    "stream": lambda result: sum(len(batch) for batch in result.to_arrow_reader(100_000)),
    "pandas": lambda result: result.df(),
    "polars": lambda result: result.pl(),
    "numpy": lambda result: result.fetchnumpy(),
}


def make_orders(rows: int) -> Any:
    random = numpy.random.default_rng(1)
    cities = pyarrow.array([f"City {number}" for number in range(200)])
    numbers = pyarrow.array(random.integers(0, 10**9, rows)).cast("string")
    return pyarrow.table(
        {
            "id": numpy.arange(rows),
            "quantity": random.integers(1, 50, rows, "int32"),
            "price": pyarrow.array(random.integers(1, 4000, rows) / 4, mask=random.random(rows) < 0.05),
            "placed": (1_700_000_000 + random.integers(0, 10**8, rows)).astype("M8[s]").astype("M8[us]"),
            "city": cities.take(random.integers(0, len(cities), rows)),
            "note": pyarrow.compute.binary_join_element_wise("delivery note", numbers, " "),
        }
    )


def scan(data: Any, connection: Any) -> Any:
    """The query finds `data` by its name."""
    return connection.execute(SCAN).fetchall()


def fetch(form: str, connection: Any) -> Any:
    return FETCHES[form](connection.sql("FROM orders"))


def digest(answer: Any) -> Any:
    """What the two engines' answers must agree in: the size, and some rows."""
    if isinstance(answer, int):
        return answer
    if isinstance(answer, dict):
        return [(len(array), array[:: max(len(array) // 50, 1)].tolist()) for array in answer.values()]
    step = max(len(answer) // 50, 1)
    if isinstance(answer, pyarrow.Table):
        answer = polars.from_arrow(answer)
    rows = answer[::step]
    return len(answer), rows if isinstance(rows, list) else rows.rows() if hasattr(rows, "rows") else rows.to_csv()


def data_cases(rows: int, connections: list[Any], patterns: list[str]) -> Iterator[tuple[str, Case]]:
    orders = make_orders(rows)
    forms: dict[str, Callable[[], Any]] = {
        "pandas": orders.to_pandas,
        "pandas-objects": lambda: orders.to_pandas().astype({"city": object, "note": object}),
        "polars": lambda: polars.from_arrow(orders),
        "arrow": lambda: orders,
    }

    def is_chosen(name: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)

    for form, make in forms.items():
        if is_chosen(f"scan-{form}"):
            yield f"scan-{form}", partial(scan, make())
    if chosen := [form for form in FETCHES if is_chosen(f"fetch-{form}")]:
        for connection in connections:
            connection.register("made", orders).execute("CREATE OR REPLACE TABLE orders AS FROM made")
        yield from ((f"fetch-{form}", partial(fetch, form)) for form in chosen)


def fastest(action: Callable[[], Any], options: argparse.Namespace) -> float:
    """Freeing the answer is not timed."""
    clock = time.process_time if options.cpu else time.perf_counter
    best, runs, deadline = math.inf, 0, time.perf_counter() + MIN_SECONDS
    gc.collect()
    while runs < options.repeats or time.perf_counter() < deadline:
        start = clock()
        answer = action()
        best, runs = min(best, clock() - start), runs + 1
        del answer
    return best


def print_header(title: str, other: str) -> None:
    print(f"\n| {title} | querndb | {other} | {other} / querndb |\n|---|--:|--:|--:|")


def print_row(name: str, ours: float, theirs: float) -> float:
    print(f"| {name} | {ours * 1000:.3f} | {theirs * 1000:.3f} | {theirs / ours:.2f}x |", flush=True)
    return theirs / ours


def compare(name: str, case: Case, connections: list[Any], options: argparse.Namespace) -> float:
    ours, theirs = (digest(case(connection)) for connection in connections)
    if ours != theirs:
        sys.exit(f"{name}: Quern gave {ours!r:.300}, and DuckDB {theirs!r:.300}")
    return print_row(name, *(fastest(partial(case, connection), options) for connection in connections))


def import_seconds(module: str, package_parent: Path) -> float:
    program = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    environment = os.environ | {"PYTHONPATH": str(package_parent)}
    return min(float(subprocess.check_output([sys.executable, "-c", program], env=environment)) for _ in range(7))


def tpch_seconds(querndb: Any, query: Path, setup: Setup) -> float:
    """On a new engine, as the shell has for each query."""
    with querndb.connect(config={"threads": setup.threads}) as connection:
        connection.execute((setup.data / "views.sql").read_text())
        times = []
        for sql in [query.read_text()] * setup.runs:
            start = time.perf_counter()
            connection.sql(sql).fetchall()
            times.append(time.perf_counter() - start)
    return min(times)


def compare_tpch(querndb: Any, options: argparse.Namespace) -> None:
    workspace = Workspace(options.data.resolve(), "tpch", options.scale)
    setup = Setup(
        options.quern, workspace.data("generator", "snappy"), options.threads, options.repeats, 300, pin=False
    )
    ours = theirs = 0.0
    for number, query in workspace.queries().items():
        ours += tpch_seconds(querndb, query, setup)
        theirs += engines.measure("quern", number, query, setup).seconds
    print_header(f"TPC-H at scale {options.scale:g}, ms", "shell")
    print_row("sum of the 22 queries", ours, theirs)


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench python", description=__doc__)
    add = parser.add_argument
    add("-p", "--parts", nargs="+", choices=PARTS, default=PARTS)
    add("-n", "--rows", nargs="+", type=int, default=[1000, 10_000_000], help="default: 1000 10000000")
    add("-c", "--cases", nargs="+", default=["*"], help="patterns for the part `data`, such as 'fetch-*'")
    add("-s", "--scale", type=float, default=1, help="of TPC-H (default: 1)")
    add("-t", "--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all CPUs")
    add("-r", "--repeats", type=int, default=3, help="the least runs of a case; the fastest counts (default: 3)")
    add("--cpu", action="store_true", help="time calls by the processor time of all threads, for a busy machine")
    add_place_options(parser)
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    options = parse_options(arguments)
    package_parent = options.quern.resolve().parent / "python"
    sys.path.insert(0, str(package_parent))
    querndb = importlib.import_module("querndb")
    connections = [querndb.connect(), duckdb_peer.connect()]
    for connection in connections:
        connection.execute(f"SET threads = {options.threads}")
    print(
        ", ".join(engines.version(name, options.quern) for name in ("quern", "duckdb", "pandas", "polars", "pyarrow"))
    )
    print(f"{options.threads} threads, fastest of at least {options.repeats} runs")
    if "fixed" in options.parts:
        print_header("Fixed costs, ms", "duckdb")
        print_row("import", *(import_seconds(module, package_parent) for module in ("querndb", "duckdb")))
        for name, case in FIXED_CASES.items():
            compare(name, case, connections, options)
    if "data" in options.parts:
        ratios = []
        for rows in options.rows:
            print_header(f"{rows:,} rows, ms", "duckdb")
            ratios += [compare(*named, connections, options) for named in data_cases(rows, connections, options.cases)]
        if ratios:
            print(f"\nGeometric mean {geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")
    if "tpch" in options.parts:
        compare_tpch(querndb, options)
    return 0
