"""DuckDB, whose dialect Quern speaks, as the source of expected rows."""

import duckdb

from support.shell import Row


class Oracle:
    def __init__(self) -> None:
        self.connection = duckdb.connect(
            config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
        )
        self.connection.execute("SET TimeZone = 'UTC'")

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    def rows(self, sql: str) -> list[Row]:
        """Returns the rows of a query as text, in the form of `Shell.rows`."""
        rows: list[Row] = self.connection.sql(sql).select("CAST(COLUMNS(*) AS VARCHAR)").fetchall()
        return rows
