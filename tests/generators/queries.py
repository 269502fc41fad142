"""Compares Quern with DuckDB on random queries, each under several settings, and prints a small reproducer.

PYTHONPATH=tests python -m generators.queries --seconds 3600 --seed 1
"""

import argparse
import itertools
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import duckdb

from generators.query_grammar import Grammar, Node
from support.oracle import Oracle
from support.shell import Row, Shell, parse_csv

SETTINGS = [
    "SET threads = 1;",
    "SET threads = 4; SET batch_size = 3; SET morsel_size = 6;",
    "SET enable_optimizer = false; SET sideways_filters = false;",
]
# Whether a row that overflows is reached depends on the order of evaluation, which SQL leaves open.
OPEN_ERRORS = ("Out of Range Error", "Conversion Error")
# Any of a group's equal values may stand for it.
EQUAL_VALUES = {"-0.0": "0.0", "-nan": "nan"}

Rows = Counter[Row]


def multiset(rows: list[Row]) -> Rows:
    return Counter(tuple(EQUAL_VALUES.get(value, value) if value else value for value in row) for row in rows)


class Comparison:
    def __init__(self) -> None:
        self.shell = Shell(Path.cwd())
        self.oracle = Oracle()
        self.num_compared = 0

    def expected(self, setup: Node, query: Node, optimize: bool) -> Rows | None:
        """None if DuckDB cannot answer."""
        self.oracle.execute(f"PRAGMA {'enable' if optimize else 'disable'}_optimizer; BEGIN")
        try:
            self.oracle.execute(str(setup))
            return multiset(self.oracle.rows(str(query)))
        except duckdb.Error:
            return None
        finally:
            try:
                self.oracle.execute("ROLLBACK")
            except duckdb.Error:
                self.oracle = Oracle()

    def actual(self, script: str) -> Rows | str:
        try:
            done = self.shell.run("-csv", "-noheader", "-bail", stdin=script, timeout=20)
        except (AssertionError, subprocess.TimeoutExpired) as failure:
            return str(failure)[:2000]
        return multiset(parse_csv(done.stdout)) if done.returncode == 0 else done.stderr

    def difference(self, setup: Node, query: Node, settings: list[str]) -> tuple[str, str] | None:
        """Returns the settings under which Quern is wrong, and how."""
        expected = self.expected(setup, query, optimize=True)
        if expected is None:
            return None
        self.num_compared += 1
        for setting in settings:
            actual = self.actual(f"{setting}\n{setup}{query};")
            if actual == expected or (isinstance(actual, str) and actual.startswith(OPEN_ERRORS)):
                continue
            if isinstance(actual, str):
                return setting, actual
            # DuckDB is believed only where it agrees with itself.
            if self.expected(setup, query, optimize=False) in (expected, None):
                missing, extra = list((expected - actual).elements()), list((actual - expected).elements())
                return setting, f"missing: {missing[:8]}\nextra: {extra[:8]}"
        return None

    def check(self, seed: int) -> str | None:
        """Returns a reproducer if Quern is wrong."""
        setup, query = Grammar(seed).script()
        found = self.difference(setup, query, SETTINGS)
        if not found:
            return None
        setting = found[0]
        for tree in (query, setup, query):
            shrink(tree, lambda: self.difference(setup, query, [setting]) is not None)
        _, message = self.difference(setup, query, [setting]) or found
        return f"-- seed {seed}\n{setting}\n{setup}{query};\n{message}"


def shrink(tree: Node, still_fails: Callable[[], bool]) -> None:
    for node in tree.walk():
        parts = node.parts
        for simpler in node.simpler:
            node.parts = [simpler]
            if still_fails():
                node.simpler = []
                break
            node.parts = parts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first query; the others count up")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    comparison = Comparison()
    deadline = time.monotonic() + arguments.seconds
    num_wrong = 0
    for seed in itertools.count(arguments.seed):
        if report := comparison.check(seed):
            num_wrong += 1
            print(report, end="\n\n", flush=True)
        if time.monotonic() > deadline:
            print(f"seeds {arguments.seed} to {seed}: {num_wrong} differences")
            break
    return 1 if num_wrong else 0


if __name__ == "__main__":
    sys.exit(main())
