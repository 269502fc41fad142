"""Random nested tables keep their values from each peer's file to Quern, and from Quern's file to each peer."""

import random

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.random_tables import BYTES, FLAT, random_table

SEEDS = range(12)
CODECS = ["snappy", "zstd", "gzip", "lz4", "uncompressed"]
# DuckDB, which prints the expected rows, has a type of its own for nanoseconds, and quotes nested blobs its own way.
LEAVES = [kind for kind in FLAT if kind not in (pa.time64("ns"), *BYTES[1:])]


def write_by(peer, table, path, codec, duck):
    if peer == "pyarrow":
        pq.write_table(table, path, 170, compression=codec.replace("uncompressed", "none"), write_page_index=True)
    elif peer == "polars":
        pl.DataFrame(table).write_parquet(path, compression=codec, row_group_size=170, data_page_size=500)
    else:
        duck.connection.from_arrow(table).write_parquet(str(path), compression=codec)


def rows_of(table, duck):
    duck.connection.register("given", table)
    return duck.rows("FROM given")


@pytest.mark.parametrize("peer", ["pyarrow", "duckdb", "polars"])
@pytest.mark.parametrize("seed", SEEDS)
def test_both_ways(quern, duck, peer, seed):
    generator = random.Random(seed)
    table = random_table(seed, leaves=LEAVES, maps=peer != "polars")  # Polars makes lists of maps.
    expected = rows_of(table, duck)
    write_by(peer, table, quern.folder / "theirs.parquet", generator.choice(CODECS), duck)
    copied = quern.rows(f"""
        SET TimeZone = 'UTC'; SET threads = 3; SET batch_size = {generator.choice([3, 64, 2048])};
        COPY (FROM 'theirs.parquet') TO 'ours.parquet'
            (COMPRESSION {generator.choice(CODECS)}, ROW_GROUP_SIZE {generator.choice([50, 1000])});
        FROM 'theirs.parquet'; FROM 'ours.parquet'""")
    assert copied == expected * 2
    ours = quern.folder / "ours.parquet"
    if peer == "duckdb":
        assert duck.rows("FROM 'ours.parquet'") == expected
    else:
        read = pq.read_table(ours) if peer == "pyarrow" else pl.read_parquet(ours).to_arrow()
        assert rows_of(read, duck) == expected


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_pages_of_numbers_stay_small_and_readable(quern, duck, codec):
    random_number = "(hash(i) >> 8)::BIGINT"
    query = f"""SELECT i, {random_number} % 1000003 AS key, {random_number} % 2000003 - 1000000 AS signed,
        if(i % 11 = 0, NULL, 1700000000000 + i * 997) AS millis, key::DOUBLE AS whole, key / 100 AS money,
        if(i < 50000, key, {random_number}) AS widening, if(i < 60000, key, 7) AS settling,
        if(i % 9 = 0, NULL, {{'a': if(i % 4 = 0, NULL, i)}}) AS gaps FROM range(100000) t(i)"""
    table = duck.connection.sql(query).to_arrow_table()
    theirs, ours = quern.folder / "theirs.parquet", quern.folder / "ours.parquet"
    pq.write_table(table, theirs, compression=codec, use_dictionary=False)
    quern.csv(f"COPY (FROM 'theirs.parquet') TO 'ours.parquet' (COMPRESSION {codec})")
    quern.csv("COPY (FROM 'ours.parquet') TO 'again.parquet' (COMPRESSION none)")
    assert pq.read_table(ours, page_checksum_verification=True) == table
    assert pq.read_table(quern.folder / "again.parquet") == table
    assert pl.read_parquet(ours).to_arrow() == table
    assert duck.connection.sql("FROM 'ours.parquet'").to_arrow_table() == table
    for column in range(table.num_columns):
        sizes = [pq.read_metadata(path).row_group(0).column(column).total_compressed_size for path in (ours, theirs)]
        assert sizes[0] < 1.15 * sizes[1], table.column_names[column]


@pytest.mark.parametrize("seed", range(3))
def test_chunks_of_many_pages(quern, duck, seed):
    small = random_table(seed, leaves=LEAVES, depth=seed)
    table = small.take(random.Random(seed).choices(range(len(small)), k=80_000))
    pq.write_table(table, quern.folder / "theirs.parquet")
    quern.csv("COPY (FROM 'theirs.parquet') TO 'ours.parquet'")
    duck.connection.register("ours", pq.read_table(quern.folder / "ours.parquet", page_checksum_verification=True))
    duck.connection.register("theirs", table)
    digest = "SELECT md5(string_agg(t::VARCHAR, '')) FROM {} t"
    assert duck.rows(digest.format("ours")) == duck.rows(digest.format("theirs"))
