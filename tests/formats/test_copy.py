"""COPY: what Quern writes, others read back, and a failed write changes nothing."""

import os
import resource
import signal
import subprocess
import time

import pyarrow.parquet as pq
import pytest

COLUMNS = """i, i % 3 = 0 AS b, (i % 200 - 100)::TINYINT AS t, (i % 7 * 9000)::USMALLINT AS us,
    (i * 800000)::UINTEGER AS u,
    18446744073709551615::UBIGINT - i::UBIGINT AS ub, nullif(i // 100, 3)::INTEGER AS runs, (i / 7)::FLOAT AS f,
    CASE i % 4 WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN '-0.0'::DOUBLE ELSE i / 3 END AS d,
    (i - 99.5)::DECIMAL(9, 2) AS dec,
    (-i * 10000000000000000000)::DECIMAL(38, 3) AS wide, DATE '1960-01-01' + i::INTEGER AS day,
    TIMESTAMP '2024-01-01' + to_microseconds(i) AS ts, TIME '00:00:00' + to_seconds(i) AS clock,
    CASE WHEN i % 5 > 0 THEN repeat('é,"' || chr(10), i % 6) END AS few, 'unique text number ' || i AS many"""
NESTED = """CASE WHEN i % 4 > 0 THEN list_transform(range(i % 3), lambda x: nullif(x + i, 7)) END AS l,
    CASE WHEN i % 5 > 0 THEN {'a': nullif(i % 3, 0), 'b': [[i], NULL, []]} END AS s,
    CASE WHEN i % 6 > 0 THEN map(['k', 'j' || i], [i, NULL]) END AS m, ('\\xFF' || i)::BLOB AS blob,
    to_days(i::INTEGER) AS gap, md5(i::VARCHAR)::UUID AS id, TIMESTAMPTZ '2024-01-01 00:00:00+02' AS instant"""

TARGETS = ["'out/a.csv'", "'out/a.parquet'", "'out' (FORMAT parquet, PARTITION_BY p, OVERWRITE)"]


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def contents_of(folder):
    return {name: (folder / name).read_bytes() for name in names_in(folder)}


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "none"])
def test_parquet_round_trip(quern, duck, codec):
    query = f"SELECT {COLUMNS}, {NESTED} FROM range(5000) r(i)"
    quern.csv(f"SET threads = 4; COPY ({query}) TO 'a.parquet' (COMPRESSION {codec}, ROW_GROUP_SIZE 3000)")
    expected = duck.rows(query)
    assert duck.rows("FROM 'a.parquet'") == expected
    assert quern.rows("SET TimeZone = 'UTC'; FROM 'a.parquet'") == expected
    table = pq.read_table(quern.folder / "a.parquet", columns=["i", "few", "l", "s", "m"])
    assert (
        table.to_pylist() == duck.connection.sql(f"SELECT i, few, l, s, m FROM ({query})").to_arrow_table().to_pylist()
    )


def test_parquet_statistics(quern):
    quern.csv(f"COPY (SELECT {COLUMNS} FROM range(5000) r(i)) TO 'a.parquet'")
    group = pq.read_metadata(quern.folder / "a.parquet").row_group(0)
    statistics = {group.column(i).path_in_schema: group.column(i).statistics for i in range(group.num_columns)}
    assert (statistics["u"].min, statistics["u"].max) == (0, 4999 * 800000)
    assert (statistics["t"].min, statistics["runs"].null_count) == (-100, 100)
    assert (statistics["dec"].physical_type, str(statistics["dec"].min)) == ("INT32", "-99.50")
    assert not statistics["d"].has_min_max


def test_parquet_runs_of_every_length(quern, duck):
    columns = ", ".join(
        f"(i + hash(i // 9) % 3) // {length} % {size} AS c{length}_{size}"
        for length in (2, 5, 11, 70)
        for size in (2, 9, 3000)
    )
    quern.csv(f"COPY (SELECT {columns} FROM range(40000) r(i)) TO 'a.parquet'")
    quern.csv(f"COPY (SELECT {columns} FROM range(40000) r(i)) TO 'a.csv'")
    assert duck.rows("FROM 'a.parquet'") == duck.rows("FROM 'a.csv'")
    assert pq.read_metadata(quern.folder / "a.parquet").row_group(0).column(11).total_compressed_size < 10_000


def test_parquet_page_indexes_prune(quern):
    columns = "i, nullif(i // 50000, 1) AS n, repeat('x', 300) || (1000000 + i) AS long, (1000000 + i)::VARCHAR AS text"
    quern.csv(f"COPY (SELECT {columns} FROM range(120000) r(i)) TO 'a.parquet'")
    chunk = pq.read_metadata(quern.folder / "a.parquet").row_group(0).column(0)
    assert chunk.has_column_index and chunk.has_offset_index
    for condition, count in [("i = 70000", 1), ("text >= '1119990'", 10), ("n = 2", 20000), ("n IS NULL", 50000)]:
        query = f"SELECT count(long) FROM 'a.parquet' WHERE {condition}"
        assert quern.rows(query) == [(str(count),)]
        assert quern.counter(query, "rows skipped by page") > 20000
    assert quern.rows("SELECT i FROM 'a.parquet' WHERE long = repeat('x', 300) || '1119999'") == [("119999",)]


def test_parquet_bloom_filters_and_metadata(quern, duck):
    options = "BLOOM_FILTER_COLUMNS (n, text), BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.0001, KV_METADATA {'owner': 'é'}"
    quern.csv(f"COPY (SELECT i % 500 * 2 AS n, 'k' || i * 2 AS text FROM range(5000) r(i)) TO 'a.parquet' ({options})")
    for column, value, is_absent in [
        ("n", 500, False),
        ("n", 501, True),
        ("text", "k20", False),
        ("text", "k21", True),
    ]:
        probe = f"SELECT bloom_filter_excludes FROM parquet_bloom_probe('a.parquet', '{column}', {value!r})"
        assert duck.rows(probe) == [(str(is_absent).lower(),)]
        assert quern.counter(f"FROM 'a.parquet' WHERE {column} = {value!r}", "row groups skipped") == is_absent
    assert pq.read_metadata(quern.folder / "a.parquet").metadata == {b"owner": "é".encode()}
    assert '"m"' in quern.error("COPY (SELECT 1 AS n) TO 'a.parquet' (BLOOM_FILTER_COLUMNS m)")


def test_parquet_changes_no_value(quern):
    quern.csv("COPY (SELECT sum(9223372036854775807) AS s FROM range(3)) TO 'a.parquet'")
    assert quern.rows("FROM 'a.parquet'") == [("27670116110564327421",)]
    assert '"gap"' in quern.error("COPY (SELECT INTERVAL 1 MICROSECOND AS gap) TO 'a.parquet'")


@pytest.mark.parametrize("target", ["'a.csv'", "'a.tsv.gz'", "'a.csv.zst'", "'a.jsonl.gz'", "'a.json'", "'a.parquet'"])
def test_a_table_comes_back(quern, target):
    created = f"CREATE TABLE t AS SELECT {COLUMNS} FROM range(5000) r(i);"
    copied = f"{created} COPY t TO {target}; DELETE FROM t; COPY t FROM {target};"
    assert quern.rows(f"{copied} FROM t") == quern.rows(f"{created} FROM t")


def test_text_options(quern):
    rows = "(FROM (VALUES (1, 'NA'), (2, NULL)) v(a, b))"
    assert quern.csv(f"COPY {rows} TO '/dev/stdout' (HEADER false, DELIMITER ';', NULL 'NA')") == '1;"NA"\n2;NA\n'
    assert (
        quern.csv(f"COPY {rows} TO '/dev/stdout' (FORMAT json, ARRAY)") == '[\n{"a":1,"b":"NA"},\n{"a":2,"b":null}\n]\n'
    )
    assert "compression" in quern.error(f"COPY {rows} TO 'a.csv' (COMPRESION gzip)")


def test_no_rows_give_a_file_with_columns(quern, duck):
    quern.csv("COPY (SELECT 1 AS a WHERE false) TO 'new/folder/a.parquet'")
    assert duck.rows("SELECT count(a) FROM 'new/folder/a.parquet'") == [("0",)]


def test_partition_values_stay_text(quern):
    values = [("../../x",), ("007",), ("NULL",), ("a=b/c %41 é",), (None,)]
    rows = ", ".join(f"(1, {'NULL' if value is None else repr(value)})" for (value,) in values)
    quern.csv(f"COPY (FROM (VALUES {rows}) v(n, p)) TO 'out' (FORMAT parquet, PARTITION_BY (p))")
    assert len(os.listdir(quern.folder / "out")) == len(values)
    assert quern.rows("SELECT p FROM 'out/*/*.parquet' ORDER BY p") == values


def test_overwrite_and_append_touch_only_their_partitions(quern):
    def copy(rows, mode):
        return f"COPY (SELECT i, i % 3 AS p FROM {rows} r(i)) TO 'out' (FORMAT csv, PARTITION_BY p{mode});"

    quern.csv(copy("range(6)", ""))
    assert "not empty" in quern.error(copy("range(6)", ""))
    read = "SELECT list(i ORDER BY i) FROM 'out/*/*.csv';"
    assert quern.rows(copy("range(9, 10)", ", APPEND") + read) == [("[0, 1, 2, 3, 4, 5, 9]",)]
    assert quern.rows(copy("range(12, 13)", ", OVERWRITE") + read) == [("[1, 2, 4, 5, 12]",)]


def test_a_timeout_after_the_last_row_publishes_nothing(quern):
    copy = "COPY (SELECT i, i % {0} AS p FROM range({0}) r(i)) TO 'out' (FORMAT parquet, PARTITION_BY p, OVERWRITE)"
    quern.csv(copy.format(2))
    # The rows are one morsel, and nearly all of the work comes after it.
    assert "statement_timeout" in quern.error(f"SET statement_timeout = '50ms'; {copy.format(20000)}")
    assert quern.rows("SELECT count(*) FROM 'out/*/*.parquet'") == [("2",)]


def test_file_size(quern):
    quern.csv("COPY (FROM range(20000)) TO 'out' (FORMAT parquet, ROW_GROUP_SIZE 2048, FILE_SIZE_BYTES '20kB')")
    assert len(names_in(quern.folder / "out")) > 2
    assert quern.rows("SELECT count(DISTINCT range) FROM 'out/*.parquet'") == [("20000",)]


@pytest.mark.parametrize("target", ["'out/a.csv'", "'out' (PARTITION_BY p, OVERWRITE)"])
def test_a_failed_write_leaves_the_old_data(quern, target):
    quern.csv(f"COPY (SELECT 1 AS i, 0 AS p) TO {target}")
    before = names_in(quern.folder)
    failing = "SELECT (i // 4000)::TINYINT AS i, 0 AS p FROM range(600000) r(i)"
    assert "range" in quern.error(f"COPY ({failing}) TO {target}")
    assert names_in(quern.folder) == before
    assert quern.rows("FROM 'out/**/*.csv'") == [("1", "0")]


def test_a_full_disk_is_an_error(quern):
    assert "No space left" in quern.error("COPY (FROM range(9)) TO '/dev/full'")


def limit_file_size():
    """From then on, a write fails part of the way, as on a disk that fills up."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize("target", TARGETS)
def test_a_disk_that_fills_up_leaves_the_old_data(quern, target):
    quern.csv(f"COPY (SELECT 1 AS i, 0 AS p) TO {target}")
    before = contents_of(quern.folder)
    command = [quern.program, "-c", f"COPY (SELECT i, i % 2 AS p FROM range(500000) r(i)) TO {target}"]
    done = subprocess.run(command, cwd=quern.folder, capture_output=True, preexec_fn=limit_file_size, check=False)
    assert (done.returncode, b"Cannot write" in done.stderr) == (1, True)
    assert contents_of(quern.folder) == before


@pytest.mark.parametrize("target", TARGETS)
def test_a_kill_leaves_nothing_that_a_glob_reads(quern, target):
    quern.csv(f"COPY (SELECT 1 AS i, 0 AS p) TO {target}")
    before = contents_of(quern.folder)
    endless = f"COPY (SELECT i, i % 2 AS p FROM range(2000000000) r(i)) TO {target}"
    with subprocess.Popen([quern.program, "-c", endless], cwd=quern.folder) as writer:
        while len(names_in(quern.folder)) < 2 and writer.poll() is None:
            time.sleep(0.005)
        writer.send_signal(signal.SIGKILL)
    assert {name: data for name, data in contents_of(quern.folder).items() if not name.endswith(".part")} == before
    reader = "read_csv" if "csv" in target else "read_parquet"
    assert quern.rows(f"FROM {reader}('out/**')") == [("1", "0")]


def test_a_late_value_never_repeats_rows_on_a_pipe(quern):
    (quern.folder / "a.csv").write_text("a\n" + "12345\n" * 600_000 + "1.5\n")
    assert "sample_size = -1" in quern.error("SET threads = 1; COPY (FROM 'a.csv') TO '/dev/stdout'")
    assert quern.rows("COPY (FROM 'a.csv') TO 'a.parquet'; SELECT count(*) FROM 'a.parquet'") == [("600001",)]


def test_overwrite_replaces_files_of_another_compression(quern):
    quern.csv("COPY (SELECT 1 AS p, 2 AS v) TO 'out' (PARTITION_BY p)")
    quern.csv("COPY (SELECT 1 AS p, 3 AS v) TO 'out' (PARTITION_BY p, OVERWRITE, COMPRESSION gzip)")
    assert quern.rows("SELECT v FROM read_csv('out/*/*')") == [("3",)]


@pytest.mark.parametrize(
    ("form", "old"), [("json", "a.jsonl"), ("parquet", "a.pq"), ("csv", "A.CSV.GZ"), ("arrow", "a.arrows")]
)
def test_overwrite_replaces_files_with_any_ending_of_the_format(quern, tmp_path, form, old):
    quern.csv(f"COPY (SELECT 2 AS v) TO 'out/p=1/{old}'")
    other = tmp_path / "out" / "p=1" / "notes.txt"
    other.write_text("kept")
    quern.csv(f"COPY (SELECT 1 AS p, 3 AS v) TO 'out' (FORMAT {form}, PARTITION_BY p, OVERWRITE)")
    assert quern.rows(f"SELECT v FROM read_{form}('out')") == [("3",)]
    assert other.exists()


def test_appends_keep_apart_and_a_folder_gives_them_all(quern, tmp_path):
    copy = "COPY (SELECT 1 AS k, {} AS n) TO '{}' (FORMAT csv, PARTITION_BY k, APPEND{});"
    quern.csv(copy.format(1, "out", "") + copy.format(2, "other", "") + copy.format(3, "out", ", COMPRESSION gzip"))
    for path in (tmp_path / "other" / "k=1").iterdir():  # What a writer that saw the same old files would add.
        path.rename(tmp_path / "out" / "k=1" / path.name)
    assert quern.rows("SELECT n FROM read_csv('out') ORDER BY n") == [("1",), ("2",), ("3",)]


@pytest.mark.parametrize("folder", ["", "city=New York", "city=New%20York/year=1"])
def test_overwrite_leaves_no_old_rows_of_another_layout(quern, tmp_path, folder):
    old = tmp_path / "out" / folder / "old.csv"
    old.parent.mkdir(parents=True)
    old.write_text("n\n1\n")
    copy = "COPY (SELECT 'New York' AS city, 2 AS n) TO 'out' (FORMAT csv, PARTITION_BY city, OVERWRITE)"
    assert "old.csv" in quern.error(copy)
    assert list(tmp_path.glob("out/**/*.csv")) == [old]


@pytest.mark.parametrize("form", ["parquet", "arrow", "csv", "json"])
@pytest.mark.parametrize("partition", ["", ", PARTITION_BY k"])
def test_every_encoding_of_a_batch_is_written(quern, form, partition):
    """Scans, filters and joins give dictionaries, constants, lazy and narrow columns, which COPY takes as they are."""
    quern.csv("""COPY (SELECT i, 'k' || i % 3 AS k, IF(i % 7 = 0, NULL, 'a longer text ' || i % 50) AS t,
                              (i / 4)::DECIMAL(30, 2) AS d, [i % 5, NULL] AS l, {'a': i % 9} AS s
                       FROM range(20000) r(i)) TO 'in.parquet'""")
    query = """SELECT a.*, b.t AS u, b.l AS m, 'same' AS c, a.d * 2 AS e FROM 'in.parquet' a
               LEFT JOIN (FROM 'in.parquet' WHERE i < 90) b ON a.i % 100 = b.i WHERE a.i % 10 <> 3"""
    options = f"(FORMAT {form}{partition})"
    quern.csv(f"COPY ({query}) TO 'direct' {options}; CREATE TABLE t AS {query}; COPY t TO 'stored' {options}")
    direct, stored = (quern.rows(f"FROM read_{form}('{name}') ORDER BY i") for name in ("direct", "stored"))
    assert len(direct) == 18000 and direct == stored


def test_names_of_folders_stay_as_they_are_stored(quern):
    quern.csv("COPY (SELECT '.a~b.c' AS k, 1 AS n) TO 'out' (PARTITION_BY k)")
    assert [path.name for path in (quern.folder / "out").iterdir()] == ["k=%2Ea%7Eb.c"]
    assert quern.rows("SELECT k FROM read_csv('out')") == [(".a~b.c",)]


def test_days_that_repeat_and_days_at_the_edges(quern):
    days = "DATE '1970-01-01' + [-1, 0, 255, 256, 512, 2899999, 2900000, 3000000, -800000][i % 9 + 1]"
    query = f"SELECT {days} AS d, d + to_microseconds(i * 999999937 % 86400000000) AS ts FROM range(99) r(i)"
    expected = quern.rows(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})")
    assert quern.rows(f"COPY ({query}) TO 't.csv'; FROM read_csv('t.csv', all_varchar = true)") == expected
