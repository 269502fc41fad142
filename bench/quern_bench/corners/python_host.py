"""Runs each line of the standard input through the Python package of Quern or DuckDB, and prints the rows."""

import csv
import importlib
import sys


def main(package: str, *search_path: str) -> None:
    sys.path[:0] = search_path
    if package == "duckdb":
        connection = importlib.import_module("quern_bench.peers.duckdb_peer").connect()
    else:
        connection = importlib.import_module(package).connect()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for line in filter(str.strip, sys.stdin):
        try:
            if line.startswith(".print "):
                print(line.removeprefix(".print "), end="", flush=True)
            elif line.startswith("SELECT"):
                writer.writerows(connection.execute(line).fetchall())
            else:
                connection.execute(line)
        except Exception as error:
            print(error, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
