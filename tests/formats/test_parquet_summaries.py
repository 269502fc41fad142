"""`min`, `max` and `count` of a whole column come from footers where those vouch for them, and else from the rows."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = """SELECT i - 7 AS n, if(i >= 2048 AND i % 3 > 0, i::UINTEGER * 700000, NULL) AS late, NULL::INTEGER AS never,
    (i / 7)::DECIMAL(25, 2) AS price, DATE '1969-01-01' + i::INTEGER AS day, if(i = 9, 'é', 'w' || i) AS word,
    repeat('z', 3000) || i AS long, if(i = 5, 'nan'::DOUBLE, -i) AS x, {'a': nullif(i, 3)} AS pair
    FROM range(5000) t(i)"""


def check(quern, calls, files="'t.parquet'"):
    """Compares the answer with that from the rows, and returns whether it came from footers."""
    query = f"SELECT {calls} FROM {files}"
    assert quern.rows(query) == quern.rows(f"CREATE TABLE t AS FROM {files}; SELECT {calls} FROM t")
    return "answers from footers" in str(quern.rows(f"EXPLAIN ANALYZE {query}"))


@pytest.mark.parametrize("writer", ["quern", "duckdb"])
def test_footers_answer_only_what_they_know(quern, duck, writer):
    (quern.rows if writer == "quern" else duck.execute)(f"COPY ({ROWS}) TO 't.parquet' (ROW_GROUP_SIZE 2048)")
    exact = ("n", "late", "never", "price", "day", "word")
    assert check(quern, "count(*), " + ", ".join(f"min({name}), max({name}), count({name})" for name in exact))
    for calls in ("max(long)", "max(x)", "min(x)", "count(pair.a)", "count(DISTINCT n)", "max(n), sum(n)"):
        assert not check(quern, calls)
    assert not check(quern, "max(n) FILTER (n < 5)")
    assert not check(quern, "min(n), count(late)", "(FROM 't.parquet' WHERE n > 10)")


def test_files_that_differ_or_promise_nothing_are_read(quern):
    quern.rows("COPY (SELECT 5 AS n, 1 AS k, 2 AS lone) TO 'a.parquet'; COPY (SELECT 0.5 AS n, 3 AS k) TO 'b.parquet'")
    assert check(quern, "min(k), max(k), count(k)", "'*.parquet'")
    assert not check(quern, "min(n), max(n)", "'*.parquet'")
    assert not check(quern, "count(lone)", "'*.parquet'")
    assert not check(quern, "max(k)", "read_parquet(['a.parquet', 'a.parquet'], union_by_name = false)")
    pq.write_table(pa.table({"k": pa.array([9, None], pa.int32())}), quern.folder / "c.parquet", write_statistics=False)
    assert not check(quern, "max(k)", "'*.parquet'")
    assert not check(quern, "count(k)", "'*.parquet'")


def test_unused_entries_of_a_dictionary_do_not_count(quern):
    words = pa.DictionaryArray.from_arrays(pa.array([1, None, 2]), pa.array(["a", "b", "c", "d"]))
    pq.write_table(pa.table({"word": words}), quern.folder / "t.parquet")
    assert quern.rows("SELECT min(word), max(word), count(word) FROM 't.parquet'") == [("b", "c", "2")]


def test_partition_columns_are_read_and_rewritten_files_are_seen(quern):
    quern.rows("COPY (SELECT i % 3 AS k, i FROM range(9) t(i)) TO 'parts' (FORMAT parquet, PARTITION_BY k)")
    assert check(quern, "min(i), max(i), count(i)", "'parts/*/*.parquet'")
    assert not check(quern, "max(k), max(i)", "'parts/*/*.parquet'")
    write = "COPY (FROM range({}) t(i)) TO 't.parquet';".format
    script = f"{write(3)} PREPARE p AS SELECT max(i), count(i) FROM 't.parquet'; EXECUTE p; {write(500)} EXECUTE p"
    assert quern.run("-csv", "-noheader", "-c", script).stdout == "2,3\n499,500\n"


def test_unused_labels_of_an_enum_from_duckdb_1_do_not_count(quern):
    path = quern.folder / "t.parquet"
    pq.write_table(pa.table({"word": ["ant", "cat"], "n": [1, 2]}), path)
    written = pq.read_metadata(path)
    data = path.read_bytes()
    start = len(data) - 8 - written.serialized_size
    name, writer = written.created_by.encode(), b"DuckDB version v1.4.1 (build b390a7c376)"
    footer = data[start:-8].replace(bytes([len(name)]) + name, bytes([len(writer)]) + writer).replace(b"cat", b"elk")
    path.write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max == "elk"

    assert quern.rows("SELECT max(word) FROM 't.parquet'") == [("cat",)]
    assert check(quern, "max(n), count(word)")
