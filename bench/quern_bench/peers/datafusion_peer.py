"""DataFusion."""

from pathlib import Path

import datafusion
import pyarrow as pa


class DataFusion:
    def __init__(self, tables: dict[str, Path], threads: int) -> None:
        config = datafusion.SessionConfig().with_target_partitions(threads)
        config = config.set("datafusion.execution.collect_statistics", "true")
        self._context = datafusion.SessionContext(config)
        for name, path in tables.items():
            self._context.register_parquet(name, str(path))

    def run(self, sql: str) -> pa.Table:
        return self._context.sql(sql).to_arrow_table()
