"""What programs for DuckDB commonly do, and waits that must end."""

import io
import itertools
import threading

import pandas
import pyarrow
import pytest

import querndb


def test_names_from_duckdb(con):
    con.install_extension("httpfs")
    con.load_extension("json")
    with pytest.raises(querndb.NotImplementedException, match="spatial"):
        con.load_extension("spatial")
    assert isinstance(con, querndb.DuckDBPyConnection) and isinstance(con.sql("SELECT 1"), querndb.DuckDBPyRelation)
    con.sql("SELECT 1").create_view("v", replace=False)
    with pytest.raises(querndb.CatalogException):
        con.sql("SELECT 2").create_view("V", replace=False)


def test_file_objects(con):
    assert con.read_csv(io.StringIO("a;b\n1;é\n")).filter("a = 1").fetchall() == [(1, "é")]
    assert con.read_json(io.BytesIO(b'{"a": [1]}')).fetchall() == [([1],)]


def test_write_csv_takes_duckdbs_names(con, tmp_path):
    con.sql("SELECT DATE '2024-03-05' AS d").write_csv(tmp_path / "a.csv", date_format="%d.%m.%Y", header=False)
    assert (tmp_path / "a.csv").read_text() == "05.03.2024\n"


def test_a_function_without_arguments_is_called_for_each_row(con):
    numbers = itertools.count()
    con.create_function("ticket", lambda: next(numbers), return_type=int)
    assert con.sql("SELECT count(DISTINCT ticket()) FROM range(5)").fetchall() == [(5,)]


def test_setseed_needs_no_fetch(con):
    def draw():
        con.sql("SELECT setseed(0.5)")
        return con.sql("SELECT random() FROM range(3)").fetchall()

    assert draw() == draw()


def test_a_secret_takes_parameters(con):
    con.execute("CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?)", ["id", "hush"])
    shown = con.sql("SELECT secret_string FROM quern_secrets()").fetchall()
    assert shown == [("key_id=id;provider=config;secret=(hidden)",)]


def reader_over(connection):
    def batches():
        yield from connection.sql("SELECT 1::BIGINT AS n").to_arrow_table().to_batches()

    return pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"n": pyarrow.int64()}), batches())


def test_a_stream_that_needs_its_readers_connection(con):
    con.create_table_function("lazy", lambda: reader_over(con))
    con.register("registered", reader_over(con))
    for source in ("lazy()", "registered"):
        with pytest.raises(querndb.Error, match=r"its own cursor\(\)"):
            con.execute(f"CREATE TABLE t AS FROM {source}")
    con.register("apart", reader_over(con.cursor()))
    assert con.execute("CREATE TABLE t AS FROM apart; FROM t").fetchall() == [(1,)]


def test_a_commit_that_waits_can_be_stopped(con):
    has_begun, may_end = threading.Event(), threading.Event()

    def hold() -> bool:
        has_begun.set()
        return may_end.wait()

    con.create_function("hold", hold).execute("BEGIN; CREATE TABLE mine AS SELECT 1")
    other = threading.Thread(target=con.cursor().execute, args=["CREATE TABLE theirs AS SELECT hold()"])
    other.start()
    has_begun.wait()
    try:
        con.set_progress_handler(lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            con.execute("COMMIT")
        con.set_progress_handler(None)
        with pytest.raises(querndb.InterruptException):
            con.execute("SET statement_timeout = '1ms'; COMMIT")
    finally:
        may_end.set()
        other.join()
    con.execute("RESET statement_timeout; COMMIT")
    assert con.cursor().execute("FROM mine, theirs").fetchall() == [(1, True)]


def test_own_functions_are_listed_and_suggested(con):
    con.create_function("twice", lambda n: 2 * n, [int], int).create_table_function("readings", lambda: {"n": [1]})
    assert con.sql("SELECT kind FROM quern_functions() WHERE name = 'twice'").fetchall() == [("scalar",)]
    with pytest.raises(querndb.CatalogException, match='mean "readings"'):
        con.sql("FROM reading()")


def test_csv_options_from_pandas(con, tmp_path):
    path = tmp_path / "a.csv"
    con.sql('SELECT 3 AS "1", 4 AS "2"').write_csv(path, quoting="all")
    assert path.read_text() == '1,2\n"3","4"\n'
    assert con.read_csv(path, header=0, dtype={"1": str, "2": "float64"}).to_dicts() == [{"1": "3", "2": 4.0}]
    with pytest.raises(querndb.InvalidInputException, match="skiprows"):
        con.read_csv(path, header=1)
    assert con.execute("SELECT count(*) FROM query_table(?)", [str(path)]).fetchall() == [(2,)]


def test_functions_of_the_module_take_frames_and_a_connection(con):
    frame = pandas.DataFrame({"a": [2, 8]})
    assert querndb.df(frame).geomean("a").fetchall() == [(pytest.approx(4),)]
    assert querndb.arrow(pyarrow.table(frame), connection=con).fsum("a").fetchall() == [(10,)]
    assert querndb.query_df(frame, "v", "SELECT max(a) FROM v").fetchall() == [(8,)]
    con.execute("CREATE TABLE mine AS SELECT 1 AS n")
    assert querndb.sql("FROM mine", connection=con).fetchall() == [(1,)]
    assert querndb.df(connection=con.execute("FROM mine")).n.tolist() == [1]
    assert querndb.arrow(1, connection=con.execute("FROM range(2)")).read_next_batch().num_rows == 1
    con.create_function("same", lambda column: column, [int], int, type=querndb.func.ARROW)
    assert con.sql("SELECT same(3)").fetchall() == [(3,)]


def test_arguments_by_duckdbs_keywords(con, tmp_path):
    frame = pandas.DataFrame({"a": [0]})
    rows = querndb.df(df=frame, connection=con).create_view(view_name="v")
    for ending in ("csv", "json", "parquet"):
        getattr(rows, f"write_{ending}")(file_name=tmp_path / ending)
        assert getattr(querndb, f"read_{ending}")(path_or_buffer=tmp_path / ending).fetchall() == [(0,)]
    for relation in (
        con.from_df(df=frame),
        con.from_arrow(arrow_object=pyarrow.table(frame)),
        querndb.arrow(arrow_object=pyarrow.table(frame)),
        con.view(view_name="v"),
        con.read_parquet(tmp_path / "parquet", True, compression="snappy"),
        con.table_function(name="range", parameters=[1]),
    ):
        assert relation.fetch_record_batch(rows_per_batch=1).read_all().column(0).to_pylist() == [0]


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_pandas_writes_to_a_connection(con):
    frame = pandas.DataFrame({"a": [1], "b": ["x"]})
    frame.to_sql("t", con, index=False)
    frame.to_sql("t", con, index=False, if_exists="append")
    assert con.sql("FROM t").fetchall() == [(1, "x"), (1, "x")]
