"""DuckDB, which is also the oracle for answers."""

import os
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa

from quern_bench.duckdb_extensions import load_extension
from quern_bench.peers import Options
from quern_bench.sql_text import quote


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    return connection.execute("SET enable_progress_bar = false")


class DuckDb:
    def __init__(self, tables: dict[str, Path], options: Options) -> None:
        self._connection = connect()
        self._connection.execute(f"SET threads = {options.threads}")
        self._connection.execute("SET parquet_metadata_cache = true")  # Quern keeps footers too.
        self._spill_folder = tempfile.TemporaryDirectory()
        self._connection.execute(f"SET temp_directory = {quote(self._spill_folder.name)}")
        if options.memory_limit_mb:
            self._connection.execute(f"SET memory_limit = '{options.memory_limit_mb}MB'")
        if options.bucket:
            self._use_s3()
        for name, path in tables.items():
            self._connection.execute(options.declaration(name, path))

    def _use_s3(self) -> None:
        load_extension(self._connection, "httpfs")
        variables = {
            "KEY_ID": "ACCESS_KEY_ID",
            "SECRET": "SECRET_ACCESS_KEY",
            "REGION": "REGION",
            "ENDPOINT": "ENDPOINT_URL",
        }
        account = ", ".join(
            f"{key} {quote(os.environ[f'AWS_{name}'].removeprefix('http://'))}" for key, name in variables.items()
        )
        self._connection.execute(f"CREATE SECRET (TYPE s3, {account}, URL_STYLE 'path', USE_SSL false)")
        self._connection.execute("SET enable_external_file_cache = false")

    def run(self, sql: str) -> pa.Table:
        return self._connection.sql(sql).to_arrow_table()
