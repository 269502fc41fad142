"""Streams of batches, out of a query and into one."""

import itertools
import weakref

import numpy
import polars
import pyarrow
import pyarrow.dataset
import pytest

import querndb

ENDLESS = "FROM range(1000000000000)"
SCHEMA = pyarrow.schema({"a": pyarrow.int64()})


def reader_of(lists):
    return pyarrow.RecordBatchReader.from_batches(SCHEMA, (pyarrow.record_batch([each], SCHEMA) for each in lists))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT max(a + n) FROM (SELECT a, count(*) OVER () AS n FROM reader)",
        "WITH c AS MATERIALIZED (FROM reader) SELECT max(a) + (SELECT count(*) FROM c) FROM c",
    ],
)
def test_rows_that_are_kept_do_not_pin_the_batches_of_a_stream(con, query):
    """The memory_limit does not count those."""
    alive = weakref.WeakValueDictionary()
    counts = []

    def arrays():
        for i in range(100):
            alive[i] = array = numpy.full(20_000, i)
            counts.append(len(alive))
            yield array

    con.execute("SET threads = 1")
    con.register("reader", reader_of(arrays()))
    assert con.sql(query).fetchall() == [(2_000_099,)]
    assert max(counts) < 50


def test_streams_of_one_connection_are_independent(con):
    con.execute("CREATE TABLE t AS FROM range(9000)")
    first = con.execute("FROM t").fetch_record_batch(1000)
    head = first.read_next_batch()
    second = con.sql("FROM t").to_arrow_reader(4000)
    con.execute("DROP TABLE t")
    con.close()
    assert [len(batch) for batch in second] == [4000, 4000, 1000]
    assert [each for batch in (head, *first) for each in batch[0].to_pylist()] == list(range(9000))


def test_an_endless_query_streams(con):
    assert con.sql(ENDLESS).to_arrow_reader(5).read_next_batch()[0].to_pylist() == [0, 1, 2, 3, 4]
    assert list(itertools.islice(con.sql(ENDLESS), 2)) == [(0,), (1,)]
    assert len(pyarrow.RecordBatchReader.from_stream(con.sql(ENDLESS)).read_next_batch()) > 0


def test_memory_stays_constant(python):
    program = """
        import pyarrow, querndb
        def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        def pipe(rows):
            reader = querndb.sql("FROM range(?)", params=[rows]).to_arrow_reader()
            assert querndb.sql("SELECT count(range) FROM reader").fetchone() == (rows,)
            return peak()
        querndb.execute("SET threads = 2")
        before = pipe(2_000_000)
        print((pipe(100_000_000) - before) // 1024)
    """
    assert int(python(program)) < 100  # MiB, of 800.


def test_rounds_of_one_row_take_little_memory(python):
    program = """
        import querndb
        def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        def collect(rounds):
            counting = f"WITH RECURSIVE w(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM w WHERE i < {rounds})"
            assert querndb.sql(f"{counting} SELECT len(list(i)) FROM w").fetchone() == (rounds,)
            return peak()
        before = collect(1000)
        print((collect(200_000) - before) // 1024)
    """
    assert int(python(program)) < 30  # MiB.


def test_a_late_error_keeps_its_class(con):
    query = "SELECT if(range < 5000000, '1', 'x')::INT FROM range(5000001)"
    with pytest.raises(querndb.ConversionException):
        con.sql(query).to_arrow_reader().read_all()
    with pytest.raises(pyarrow.ArrowInvalid, match="Conversion Error"):
        pyarrow.table(con.sql(query))


def test_a_spent_reader_is_an_error(con):
    reader = reader_of([[1, 2], [], [3]])  # noqa: F841
    assert con.sql("SELECT list(a) FROM reader").fetchall() == [([1, 2, 3],)]
    with pytest.raises(querndb.InvalidInputException, match="read already"):
        con.sql("FROM reader").fetchall()


def test_a_reader_that_one_query_scans_twice_is_right_or_an_error(con):
    con.register("r", reader_of([[1, 2]]))
    try:
        assert con.sql("SELECT count(*) FROM r x, r y").fetchall() == [(4,)]
    except querndb.InvalidInputException as error:
        assert "read already" in str(error)


def test_a_limit_stops_an_endless_reader(con):
    assert con.from_arrow(reader_of([i] for i in itertools.count())).limit(2).fetchall() == [(0,), (1,)]


def test_the_error_of_a_reader_is_reported(con):
    with pytest.raises(querndb.InvalidInputException, match="by zero"):
        con.from_arrow(reader_of([1 // i] for i in (1, 0))).fetchall()


def test_a_query_reads_a_stream_of_its_own_connection(con):
    con.execute("SET threads = 1")
    reader = con.sql("FROM range(1000000)").to_arrow_reader(1000)  # noqa: F841
    con.execute("CREATE TABLE t AS FROM reader")
    assert con.table("t").sum("range").fetchone() == (499999500000,)


def test_datasets_are_opened_for_each_scan(con):
    relation = con.from_arrow(pyarrow.dataset.dataset(pyarrow.table({"a": [1, 2]})))
    assert relation.fetchall() == relation.fetchall() == [(1,), (2,)]


def test_other_libraries_take_a_relation(con):
    assert polars.DataFrame(con.sql("SELECT 'x' AS a")).to_dicts() == [{"a": "x"}]


def test_a_spent_cursor_is_an_error_until_it_executes_again(con):
    cur = con.cursor()
    for number in (1, 2):
        cur.execute("SELECT ? AS n", [number])
        assert con.sql("FROM cur").fetchall() == [(number,)]
        with pytest.raises(querndb.InvalidInputException, match="read already"):
            con.sql("FROM cur").fetchall()


def test_a_cursor_whose_rows_were_fetched_does_not_scan_as_empty(con):
    cur = con.cursor()
    for fetch in (cur.fetchall, cur.df, cur.fetchone):
        cur.execute("SELECT 1")
        fetch()
        with pytest.raises(querndb.InvalidInputException, match="all been fetched"):
            con.sql("FROM cur").fetchall()
    cur.execute("FROM range(2)").fetchone()
    assert con.sql("FROM cur").fetchall() == [(1,)]
    cur.execute("FROM range(0)").fetchall()
    assert con.sql("FROM cur").fetchall() == []


@pytest.mark.parametrize("call", ["read_csv('p.csv')", """sql("FROM read_csv('p.csv')")""", """sql("FROM 'p.csv'")"""])
def test_a_named_pipe_is_opened_once(python, call):
    program = f"""
        import os, pathlib, threading, querndb
        os.mkfifo("p.csv")
        threading.Thread(target=pathlib.Path("p.csv").write_text, args=["a,b\\n1,2\\n"], daemon=True).start()
        print(querndb.connect().{call}.fetchall())
    """
    assert python(program) == "[(1, 2)]\n"
