"""Rewrites a folder of Parquet files with another writer's defaults: `python -m quern_bench.rewrite`."""

import sys
from pathlib import Path

from quern_bench.sql_text import quote

# The row-group length that pyarrow's write_table picks for a whole table.
PYARROW_ROW_GROUP_ROWS = 1024 * 1024


def rewrite_with_pyarrow(source: Path, target: Path, codec: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = pq.ParquetFile(source)
    compression = "none" if codec == "uncompressed" else codec
    with pq.ParquetWriter(target, reader.schema_arrow, compression=compression) as writer:
        for batch in reader.iter_batches(batch_size=PYARROW_ROW_GROUP_ROWS):
            writer.write_table(pa.Table.from_batches([batch]))


def rewrite_with_duckdb(source: Path, target: Path, codec: str) -> None:
    from quern_bench.peers.duckdb_peer import connect

    connect().execute(
        f"COPY (FROM read_parquet({quote(str(source))})) TO {quote(str(target))} (FORMAT parquet, COMPRESSION {codec})"
    )


def main() -> None:
    writer, codec, source, target = sys.argv[1:]
    rewrite = {"pyarrow": rewrite_with_pyarrow, "duckdb": rewrite_with_duckdb}[writer]
    for file in sorted(Path(source).glob("*.parquet")):
        rewrite(file, Path(target) / file.name, codec)


if __name__ == "__main__":
    main()
