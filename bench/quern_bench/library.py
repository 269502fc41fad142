"""Times plans through the C++ library beside pyvelox and DuckDB, pages beside memcpy, and runs beside flat vectors."""

import argparse
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from quern_bench import answers
from quern_bench.library_cases import TABLES, cases
from quern_bench.peers import duckdb_peer
from quern_bench.sql_text import quote
from quern_bench.workspace import add_place_options, child_environment, make_folder, module_command

PARTS = ("plans", "pages", "runs")
VELOX_PACKAGES = ("pyvelox==0.2.0", "pyarrow==19.*")  # It is linked against that release of Arrow.


def lines_of(command: Sequence[object]) -> list[list[str]]:
    output = subprocess.check_output(list(map(str, command)), env=child_environment(), text=True)
    return [line.split("\t") for line in output.splitlines()]


def run_quern(part: str, folder: Path, options: argparse.Namespace) -> list[list[str]]:
    return lines_of([options.quern.resolve().with_name("quern_library"), part, folder, options.repeats, options.only])


def run_velox(folder: Path, options: argparse.Namespace) -> list[list[str]]:
    python = options.data.resolve() / ".venv-velox" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
    install = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *VELOX_PACKAGES]
    if subprocess.run(install, check=False).returncode != 0:
        print("pyvelox does not install here, so DuckDB is the only peer.\n")
        return []
    arguments = (folder, str(options.rows), str(options.repeats), options.only)
    return lines_of(module_command("library_velox", *arguments, python=python))


def run_duckdb(folder: Path, options: argparse.Namespace) -> list[list[str]]:
    lines = []
    with duckdb_peer.connect() as connection:
        connection.execute("SET threads = 1")
        for table in TABLES:
            connection.execute(f"CREATE TABLE {table} AS FROM {quote(f'{folder}/{table}.parquet')}")
        for name, case in cases(options.rows).items():
            times = []
            for _ in range(options.repeats if options.only in name else 0):
                start = time.perf_counter()
                (row,) = connection.execute(case.sql).fetchall()
                times.append(time.perf_counter() - start)
            if times:
                lines.append([name, str(min(times)), *map(str, row)])
    return lines


def agree(expected: list[str], actual: list[str]) -> bool:
    return answers.difference("", "answer\n" + ",".join(expected), "answer\n" + ",".join(actual)) is None


def compare_plans(folder: Path, options: argparse.Namespace) -> bool:
    ours = run_quern("plans", folder, options)
    duckdb, velox = ({name: rest for name, *rest in run(folder, options)} for run in (run_duckdb, run_velox))
    print("| plan | pyvelox ms | duckdb ms | quern ms | pyvelox / quern | duckdb / quern |\n|---|--:|--:|--:|--:|--:|")
    ratios = []
    for name, seconds, *answer in ours:
        expected = duckdb[name][1:]
        if not agree(expected, answer):
            print(f"| {name} | wrong: {answer}, expected {expected} |")
            continue
        peers = [
            float(peer[name][0]) if name in peer and agree(expected, peer[name][1:]) else 0 for peer in (velox, duckdb)
        ]
        ratios.append([each / float(seconds) for each in peers])
        times = (f"{each * 1000:.1f}" if each else "-" for each in (*peers, float(seconds)))
        print("|", " | ".join([name, *times, *(f"{ratio:.2f}x" if ratio else "-" for ratio in ratios[-1])]), "|")
    for peer, found in zip(("pyvelox", "duckdb"), zip(*ratios, strict=True), strict=False):
        if known := [ratio for ratio in found if ratio]:
            print(f"\n{peer} / quern: geometric mean {geometric_mean(known):.2f}x, lowest {min(known):.2f}x")
    print()
    return len(ratios) == len(duckdb)


def compare_pages(folder: Path, options: argparse.Namespace) -> bool:
    print("| rows | format | KiB | write GB/s | read GB/s | memcpy GB/s |\n|---|---|--:|--:|--:|--:|")
    for shape, form, size, *times in run_quern("pages", folder, options):
        rates = " | ".join(f"{int(size) / float(seconds) / 1e9:.1f}" for seconds in times)
        print(f"| {shape} | {form} | {int(size) // 1024} | {rates} |")
    print()
    return True  # The program fails if a value does not come back.


def compare_runs(folder: Path, options: argparse.Namespace) -> bool:
    results = {name: rest for name, *rest in run_quern("runs", folder, options)}
    print("| aggregate, rows in a run | flat ms | runs ms | flat / runs |\n|---|--:|--:|--:|")
    is_right = True
    for case in (name.removesuffix("-runs") for name in results if name.endswith("-runs")):
        (flat, *expected), (runs, *answer) = results[f"{case}-flat"], results[f"{case}-runs"]
        is_right &= answer == expected
        verdict = f"{float(flat) / float(runs):.2f}x" if answer == expected else f"wrong: {answer}, expected {expected}"
        print(f"| {case} | {float(flat) * 1000:.1f} | {float(runs) * 1000:.1f} | {verdict} |")
    return is_right


def write_tables(rows: int, folder: Path) -> None:
    with duckdb_peer.connect() as connection:
        for name, query in TABLES.items():
            connection.execute(f"COPY ({query.format(rows=rows)}) TO {quote(f'{folder}/{name}.parquet')}")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench library", description=__doc__)
    add = parser.add_argument
    add("-n", "--rows", type=int, default=5_000_000, help="of the larger table (default: 5000000)")
    add("-p", "--parts", choices=PARTS, nargs="+", default=PARTS, help="default: all")
    add("-k", "--only", default="", help="only the cases whose name holds this text")
    add("-r", "--repeats", type=int, default=3, help="runs of each case; the fastest counts (default: 3)")
    add_place_options(parser)
    options = parser.parse_args(arguments)
    folder = make_folder(options.data.resolve() / f"library-{options.rows}", lambda to: write_tables(options.rows, to))
    print(f"{options.rows:,} rows, 1 thread, fastest of {options.repeats} runs\n")
    compare = {"plans": compare_plans, "pages": compare_pages, "runs": compare_runs}
    right = [compare[part](folder, options) for part in options.parts]
    return 0 if all(right) else 1
