"""Times the reading and writing of files on Quern and its peers, and checks every answer against DuckDB's."""

import argparse
import fnmatch
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow.feather

from quern_bench import answers, engines
from quern_bench.engines import RunError, Setup
from quern_bench.files_cases import CASES, Case
from quern_bench.peers import duckdb_peer
from quern_bench.peers.__main__ import to_csv
from quern_bench.sql_text import quote
from quern_bench.workspace import PACKAGE_PARENT, child_environment, make_folder, module_command

BUILD = PACKAGE_PARENT.parent / "build"
ENGINES = (*engines.ENGINES, "pyarrow")
TITLES = {"read": "Reading, ms", "write": "Writing, ms (MB)", "set": "Sets of Parquet files, ms"}
EXTRA_COLUMNS = {"read": [], "write": ["size against that peer's"], "set": ["first run", "1 thread", "speed-up"]}


@dataclass(frozen=True)
class Outcome:
    times: list[float]
    size: int  # Of the file that was written.

    @property
    def seconds(self) -> float:
        return max(min(self.times), 0.0005)  # The shell's timer rounds to milliseconds.

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.0f}" + (f" ({self.size / 1e6:.1f})" if self.size else "")


def data_folder(data: str, options: argparse.Namespace) -> Path:
    def fill(folder: Path) -> None:
        command = module_command("files_data", data, str(options.rows), folder)
        subprocess.run(command, env=child_environment(), check=True)

    return make_folder(options.data.resolve() / f"files-{options.rows}-{data}", fill)


def duckdb_summary(case: Case, path: Path) -> str:
    with duckdb_peer.connect() as connection:
        source = quote(str(path))
        if path.suffix == ".arrow":
            connection.register(source := "written", pyarrow.feather.read_table(path))
        return to_csv(connection.sql(case.summary_sql(source)).to_arrow_table())


def expected_answer(case: Case, options: argparse.Namespace) -> str:
    folder = data_folder(case.twin, options)
    path = folder.with_suffix(".groups" if case.is_grouped else ".answer")
    if not path.exists():
        path.write_text(duckdb_summary(case, folder / "*.parquet"))
    return path.read_text()


def run_quern(case: Case, target: Path, setup: Setup) -> tuple[list[float], str]:
    script = target.with_suffix(".sql")
    # Like the peers, each run writes a new file. The last is the one that is checked.
    targets = [target.with_stem(f"earlier-{run}") for run in range(1, setup.runs)] + [target]
    # Quern remembers the types of a text file while the options stay the same, and the peers guess them each time.
    fresh = ", sample_size = {}" if case.format in ("csv", "json") else ""
    text = f"SET threads = {setup.threads}; {case.statements(setup.data, target)[0]}\n"
    for run, each in enumerate(targets, 1):
        text += f".timer on\n{case.statements(setup.data, each, fresh.format(run))[1]};\n.timer off\n"
        # The peers remove the last file first. A virtual machine fills pages that were just freed much faster.
        if case.kind == "write" and each != target:
            text += f"COPY (SELECT 1) TO {quote(str(each))};\n"
    script.write_text(text)
    output = engines.execute([str(setup.quern), "-csv", "-bail", "-f", str(script)], setup).output
    parts = re.split(engines.TIMER_LINE, output)
    return [float(seconds) for seconds in parts[1::2]], parts[-3]


def run_peer(engine: str, name: str, target: Path, setup: Setup) -> tuple[list[float], str]:
    command = module_command("files_peers", engine, name, setup.data, target, str(setup.threads), str(setup.runs))
    report = json.loads(engines.execute(command, setup).output)
    return report["seconds"], report["answer"]


def measure(engine: str, name: str, setup: Setup, options: argparse.Namespace) -> Outcome | str:
    case = CASES[name]
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        target = Path(scratch) / f"written.{case.format}"
        try:
            times, answer = (
                run_quern(case, target, setup) if engine == "quern" else run_peer(engine, name, target, setup)
            )
        except RunError as error:
            return f"error: {str(error).splitlines()[0 if engine == 'quern' else -1][:100]}"
        size = target.stat().st_size if case.kind == "write" else 0
        difference = answers.difference(
            "", expected_answer(case, options), duckdb_summary(case, target) if size else answer
        )
        return f"wrong: {difference[:400]}" if difference else Outcome(times, size)


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints a case's row, and returns whether Quern's answers were right."""
    case = CASES[name]
    setup = Setup(options.quern, data_folder(case.data, options), options.threads, options.repeats, 120, pin=True)
    results = {each: measure(each, name, setup, options) for each in options.engines if each in ("quern", *case.peers)}
    cells = [str(results.get(engine, "")) for engine in options.engines]
    ours = results.pop("quern", None)
    is_right = not isinstance(ours, str)
    if isinstance(ours, Outcome):
        peers = [each for each in results.values() if isinstance(each, Outcome)]
        best = min(peers, key=lambda each: each.seconds, default=None)
        cells.append(f"{best.seconds / ours.seconds:.2f}x" if best else "")
        if case.kind == "write" and best:
            cells.append(f"{ours.size / best.size - 1:+.1%}")
        if case.kind == "set":
            serial = measure("quern", name, replace(setup, threads=1), options)
            is_right = isinstance(serial, Outcome)
            speed_up = f"{serial.seconds / ours.seconds:.2f}x" if isinstance(serial, Outcome) else ""
            cells += [f"{ours.times[0] * 1000:.0f}", str(serial), speed_up]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return is_right


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench files", description=__doc__)
    add = parser.add_argument
    add("-n", "--rows", type=int, default=2_000_000, help="default: 2000000")
    add("-c", "--cases", nargs="+", default=["*"], help=f"names or patterns of: {' '.join(CASES)}")
    add("-e", "--engines", type=lambda text: text.split(","), default=ENGINES, help=f"default: {','.join(ENGINES)}")
    add("-t", "--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all CPUs")
    add("-r", "--repeats", type=int, default=3, help="runs of each case; the fastest counts (default: 3)")
    add("--quern", type=Path, default=BUILD / "release" / "quern", help="the shell to time")
    default_data = os.environ.get("QUERN_BENCH_DATA", BUILD / "bench-data")
    add("--data", type=Path, default=default_data, help="default: $QUERN_BENCH_DATA, or build/bench-data")
    options = parser.parse_args(arguments)
    if unknown := [engine for engine in options.engines if engine not in ENGINES]:
        parser.error(f"unknown engine {unknown[0]}")
    if unknown := [pattern for pattern in options.cases if not fnmatch.filter(CASES, pattern)]:
        parser.error(f"no case matches {unknown[0]}")
    return options


def main(arguments: list[str]) -> int:
    options = parse_options(arguments)
    print(", ".join(engines.version(engine, options.quern) for engine in options.engines))
    print(f"{options.rows:,} rows, {options.threads} threads, fastest of {options.repeats} runs")
    chosen = [name for name in CASES if any(fnmatch.fnmatch(name, pattern) for pattern in options.cases)]
    right = []
    for kind, title in TITLES.items():
        if names := [name for name in chosen if CASES[name].kind == kind]:
            columns = [*options.engines, "fastest peer / quern", *EXTRA_COLUMNS[kind]]
            print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
            right += [compare(name, options) for name in names]
    return 0 if all(right) else 1
