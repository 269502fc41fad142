"""Writes a suite's standard query texts, one file each. Runs in an environment that has DuckDB's extension for it."""

import sys
from importlib import resources
from pathlib import Path

import duckdb

from quern_bench.sql_text import quote


def main() -> None:
    suite, target = sys.argv[1:]
    package = Path(str(resources.files(f"duckdb_extension_{suite}")))
    extension = next(package.rglob(f"{suite}.duckdb_extension"))
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute(f"LOAD {quote(str(extension))}")
    for number, text in connection.execute(f"SELECT query_nr, query FROM {suite}_queries()").fetchall():
        (Path(target) / f"q{number:02}.sql").write_text(text.strip().rstrip(";") + ";\n")


if __name__ == "__main__":
    main()
