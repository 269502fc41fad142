"""The seeded data of `scripts/bench files`: a table of orders in each format, and skewed sets of Parquet files."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq

from quern_bench.files_cases import WIDE_COLUMNS
from quern_bench.peers import duckdb_peer
from quern_bench.sql_text import quote

ROW_GROUP_SIZE = 122_880
COUNTRIES = ["Germany", "France", "United States", "Brazil", "India", "Japan", "Kenya", "Norway", "Spain", "México"]


def _skewed(random: np.random.Generator, limit: int, rows: int) -> np.ndarray:
    """Numbers below `limit`, of which the small ones are far more common."""
    return (limit * random.random(rows) ** 4).astype(np.int32)


def _words(random: np.random.Generator, count: int) -> pa.Array:
    letters = list("eeeeetttaaaooiinnsshrrdlcumwfgypbvk")
    return pa.array(["".join(random.choice(letters, random.integers(2, 10))) for _ in range(count)])


def _comments(random: np.random.Generator, words: pa.Array, rows: int) -> pa.Array:
    """Up to eleven words. A few hold a comma or quotes, and a fifth are NULL."""
    marked = [f"{word}," if i % 97 == 96 else word for i, word in enumerate(words.to_pylist())]
    marked[500::500] = [f'"{word}"' for word in marked[500::500]]
    offsets = np.concatenate([[0], np.cumsum(random.integers(1, 12, rows))])
    chosen = pa.array(marked).take(_skewed(random, len(marked), offsets[-1]))
    return pc.binary_join(pa.ListArray.from_arrays(offsets, chosen, mask=pa.array(random.random(rows) < 0.2)), " ")


def orders(rows: int) -> pa.Table:
    random = np.random.default_rng(1)
    words = _words(random, 5000)
    seconds = 1_700_000_000 + np.cumsum(random.integers(0, 20, rows))
    mailbox = pc.binary_join_element_wise(
        words.take(random.integers(0, len(words), rows)), pa.array(random.integers(0, 1000, rows)).cast("string"), "."
    )
    return pa.table(
        {
            "id": np.arange(rows) + 10_000_000,
            "customer": _skewed(random, 500_000, rows),
            "quantity": _skewed(random, 50, rows) + 1,
            "price": pa.array(np.round(random.lognormal(3, 1, rows), 2)).cast(pa.decimal128(12, 2)),
            "score": pa.array(np.round(random.random(rows), 6), mask=random.random(rows) < 0.1),
            "is_paid": random.random(rows) < 0.8,
            "due": pa.array((seconds // 86400 + random.integers(0, 60, rows)).astype(np.int32)).cast(pa.date32()),
            "created": pa.array(seconds * 1_000_000).cast(pa.timestamp("us")),
            "country": pa.array(COUNTRIES).take(_skewed(random, len(COUNTRIES), rows)),
            "email": pc.binary_join_element_wise(mailbox, "example.com", "@"),
            "note": _comments(random, words, rows),
        }
    )


def texts(rows: int) -> pa.Table:
    """A fifth as many rows, of long text with commas, quotes and line breaks."""
    random = np.random.default_rng(3)
    words, size = _words(random, 5000), max(rows // 5, 1)
    lines = [_comments(random, words, size).fill_null("«—»") for _ in range(17)]
    paragraphs = [pc.binary_join_element_wise(*lines[first : first + 8], ", ") for first in (1, 9)]
    return pa.table({"id": np.arange(size), "title": lines[0], "body": pc.binary_join_element_wise(*paragraphs, "\n")})


def wide(rows: int) -> pa.Table:
    random = np.random.default_rng(2)
    size = max(rows // 100, 4)
    return pa.table({name: random.integers(0, 10 ** (1 + i % 7), size) for i, name in enumerate(WIDE_COLUMNS)})


def _by_duckdb(name: str, make: Callable[[int], pa.Table] = orders, options: str = "") -> Callable[[int, Path], None]:
    def write(rows: int, folder: Path) -> None:
        with duckdb_peer.connect() as connection:
            connection.register("t", make(rows))
            connection.execute(f"COPY t TO {quote(str(folder / name))} {options}")

    return write


def _write_tiny_csv(rows: int, folder: Path) -> None:
    for number, part in enumerate(pl.DataFrame(orders(rows)).iter_slices(200)):
        part.write_csv(folder / f"{number:05}.csv", datetime_format="%Y-%m-%d %H:%M:%S")


def _write_set(rows: int, folder: Path, sizes: Iterable[int]) -> None:
    table = orders(rows)
    start = 0
    for number, size in enumerate(sizes):
        start = start if start + size <= rows else 0
        pq.write_table(table.slice(start, size), folder / f"{number:05}.parquet")
        start += size


def _write_skewed(rows: int, folder: Path) -> None:
    small = max(rows // 4000, 1)
    _write_set(rows, folder, [small] * 900 + [small * 100] * 100)


def _write_wide(rows: int, folder: Path) -> None:
    table = wide(rows)
    pq.write_table(table, folder / "t.parquet", row_group_size=len(table) // 4)


def _parquet(codec: str, group_size: int = ROW_GROUP_SIZE) -> Callable[[int, Path], None]:
    return lambda rows, folder: pq.write_table(orders(rows), folder / "t.parquet", group_size, compression=codec)


def _arrow(codec: str) -> Callable[[int, Path], None]:
    return lambda rows, folder: pyarrow.feather.write_feather(orders(rows), folder / "t.arrow", compression=codec)


MAKERS: dict[str, Callable[[int, Path], None]] = {
    "parquet": _parquet("snappy"),
    "parquet-zstd": _parquet("zstd"),
    "parquet-by-duckdb": _by_duckdb("t.parquet"),
    "parquet-by-polars": lambda rows, folder: pl.DataFrame(orders(rows)).write_parquet(folder / "t.parquet"),
    "csv": _by_duckdb("t.csv"),
    "csv-gzip": _by_duckdb("t.csv.gz"),
    "csv-zstd": _by_duckdb("t.csv.zst"),
    "csv-texts": _by_duckdb("t.csv", texts),
    "csv-wide": _by_duckdb("t.csv", wide),
    "csv-tiny": _write_tiny_csv,
    "json": _by_duckdb("t.json"),
    "json-gzip": _by_duckdb("t.json.gz"),
    "json-texts": _by_duckdb("t.json", texts),
    "json-array": _by_duckdb("t.json", options="(ARRAY)"),
    "texts": _by_duckdb("t.parquet", texts),
    "orc": lambda rows, folder: pyarrow.orc.write_table(orders(rows), folder / "t.orc", compression="snappy"),
    "arrow": _arrow("uncompressed"),
    "arrow-lz4": _arrow("lz4"),
    "skewed": _write_skewed,
    "one-group": _parquet("snappy", 1 << 26),
    "tiny": lambda rows, folder: _write_set(rows, folder, [max(rows // 20_000, 1)] * 10_000),
    "wide": _write_wide,
}

if __name__ == "__main__":
    MAKERS[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
