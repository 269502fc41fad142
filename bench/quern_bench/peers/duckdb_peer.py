"""DuckDB, which is also the oracle for answers."""

from pathlib import Path

import duckdb
import pyarrow as pa

from quern_bench.sql_text import quote


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


class DuckDb:
    def __init__(self, tables: dict[str, Path], threads: int) -> None:
        self._connection = connect()
        self._connection.execute(f"SET threads = {threads}")
        self._connection.execute("SET enable_progress_bar = false")
        self._connection.execute("SET parquet_metadata_cache = true")  # Quern keeps footers too.
        for name, path in tables.items():
            self._connection.execute(f"CREATE VIEW {name} AS FROM read_parquet({quote(str(path))})")

    def run(self, sql: str) -> pa.Table:
        return self._connection.execute(sql).to_arrow_table()
