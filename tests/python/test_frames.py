"""pandas, Polars, pyarrow and NumPy, in and out."""

# ruff: noqa: F841 (Queries read the variables.)

import datetime as dt
import gc
import math
import weakref
from decimal import Decimal

import numpy
import pandas
import polars
import polars.testing
import pyarrow
import pytest

import querndb

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
MOMENTS = [dt.datetime(1969, 12, 31, 23, 59, 59), None, dt.datetime(2024, 10, 27, 0, 30)]
TEXT = ["", None, "ünï 🙂 and longer than twelve bytes"]
UNITS = ["s", "ms", "us", "ns"]
REPEATS = [1, 50001]


def extremes(dtype):
    return [numpy.iinfo(dtype).min, None, numpy.iinfo(dtype).max]


def arrow_columns():
    pa = pyarrow
    point = pa.struct([("x", pa.decimal128(5, 2)), ("tags", pa.list_(pa.string()))])
    yield from (pa.array(extremes(dtype), dtype) for dtype in INTEGERS)
    yield from (pa.array([-0.5, None, math.inf], dtype) for dtype in ("float32", "float64"))
    yield from (pa.array(MOMENTS, pa.timestamp(unit, zone)) for unit in UNITS for zone in (None, "Europe/Paris"))
    yield from (pa.array([-1000, None, 5000], pa.duration(unit)) for unit in UNITS)
    yield pa.array(MOMENTS, pa.timestamp("us", "+05:30"))
    yield pa.array([1, None, -1], pa.timestamp("ns"))
    yield pa.array([True, None, False])
    yield pa.array(TEXT)
    yield pa.array([b"\0", None, b"\xff" * 20])
    yield pa.array([Decimal("-1.50"), None, Decimal("999.99")], pa.decimal128(5, 2))
    yield pa.array([Decimal("9" * 28 + ".0123456789"), None, 0], pa.decimal128(38, 10))
    yield pa.array([dt.date.min, None, dt.date.max])
    yield pa.array([dt.time.min, None, dt.time.max])
    yield pa.array([(1, -2, 3000), None, (0, 0, 0)], pa.month_day_nano_interval())
    yield pa.array([[[1], None], None, []])
    yield pa.array([{"x": 1, "tags": TEXT}, None, {}], point)
    yield pa.array([[("k", 1), ("l", None)], None, []], pa.map_(pa.string(), pa.int32()))
    yield pa.array([b"0123456789abcdef", None, bytes(16)], pa.uuid())
    yield pa.array(['{"a":1}', None, "2"], pa.json_())


@pytest.mark.parametrize("column", list(arrow_columns()), ids=lambda column: str(column.type))
def test_arrow_round_trip(con, column):
    long = pyarrow.concat_arrays([column] * 1500)
    table = pyarrow.table({"v": pyarrow.chunked_array([column, column[:0], long[1:], column[2:]])})
    assert con.sql("FROM 'table'").to_arrow_table().equals(table)
    assert pyarrow.table(con.from_arrow(table)).equals(table)
    assert con.from_arrow(table).limit(0).to_arrow_table().schema == table.schema


def test_other_arrow_layouts(con):
    text = pyarrow.array(TEXT)
    table = pyarrow.table(
        [text.cast(pyarrow.large_string()), text.cast(pyarrow.string_view()), text.dictionary_encode()], list("aab")
    )
    relation = con.from_arrow(table)
    assert (relation.columns, relation.fetchall()) == (["a", "a_1", "b"], [(each,) * 3 for each in TEXT])


def test_a_column_of_a_table_gets_its_layout_back(con):
    pa = pyarrow
    columns = [
        pa.array(TEXT, pa.large_string()),
        pa.array(TEXT, pa.string_view()),
        pa.array(TEXT).dictionary_encode(),
        pa.array([1000, None, 0], pa.time64("ns")),
        pa.array([[1, 2], None, [3, None]], pa.list_(pa.int8(), 2)),
        pa.array([MOMENTS, None, []], pa.large_list(pa.timestamp("ms", "Asia/Tokyo"))),
        pa.array([1, None, 2], pa.decimal32(3, 1)),
    ]
    table = pa.table(columns, list("abcdefg"))
    assert con.from_arrow(table).to_arrow_table().equals(table)
    assert con.from_arrow(table).to_arrow_reader().read_all().equals(table)
    joined = con.sql('SELECT t.* FROM range(1) LEFT JOIN "table" t ON false').to_arrow_table()
    assert (joined.schema, joined.to_pylist()) == (table.schema, [dict.fromkeys("abcdefg")])


def test_nanoseconds_with_a_zone_are_never_dropped(con):
    table = pyarrow.table({"t": pyarrow.array([1001], pyarrow.timestamp("ns", "UTC"))})
    for data in (table, table.to_pandas(), polars.from_arrow(table)):
        with pytest.raises(querndb.ConversionException, match="nanosecond"):
            con.from_arrow(data).fetchall()


def pandas_frame(repeats):
    columns = {dtype: numpy.array([*extremes(dtype)[::2], 0], dtype) for dtype in INTEGERS}
    columns |= {
        f"masked_{dtype}": pandas.array(extremes(dtype), dtype.title().replace("Ui", "UI")) for dtype in INTEGERS
    }
    for unit in UNITS:
        moments = pandas.DatetimeIndex(MOMENTS).as_unit(unit)
        columns |= {unit: moments, f"zoned_{unit}": moments.tz_localize("UTC").tz_convert("America/Lima")}
        columns[f"delta_{unit}"] = moments - moments[0]
    columns |= {
        "nanos": pandas.to_datetime([1, None, -1]).as_unit("ns"),
        "offset": pandas.DatetimeIndex(MOMENTS, tz=dt.timezone(dt.timedelta(hours=-3, minutes=-30))),
        "float32": numpy.array([0.1, math.nan, -0.0], "f4"),
        "float64": [0.1, math.nan, -math.inf],
        "bool": [True, False, True],
        "masked_bool": pandas.array([True, None, False]),
        "text": pandas.array(TEXT, "str"),
        "category": pandas.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True),
        "number_category": pandas.Categorical([2, None, 7]),
        "bins": pandas.cut([1, math.nan, 9], [0, 5, 10]),
        "mixed_category": pandas.Categorical([1, None, "a"]),
        "decimal": [Decimal("1.10"), None, Decimal("-12345678901234567890.25")],
        "list": [[1, None], None, []],
        "dict": [{"a": 1, "b": "x"}, None, {"a": None, "b": "y"}],
        "bytes": [b"a", None, b""],
    }
    return pandas.DataFrame(columns).iloc[[0, 1, 2] * repeats].reset_index(drop=True)


@pytest.mark.parametrize("repeats", [1, 12001])
def test_pandas_round_trip(con, repeats):
    frame = pandas_frame(repeats)
    back = con.sql("FROM frame").df()
    assert back.dtypes.to_dict() == frame.dtypes.to_dict()
    assert [name for name in frame if not back[name].equals(frame[name])] == []


def test_pandas_views_with_strides(con):
    frame = pandas.DataFrame(numpy.arange(30000).reshape(-1, 3), copy=False)[::-2]
    assert con.sql("FROM frame").fetchall() == list(frame.itertuples(index=False, name=None))


def test_pandas_text_of_every_storage(con):
    dtypes = ["object", "string[python]", "string[pyarrow]", pandas.ArrowDtype(pyarrow.string()), "category"]
    frame = pandas.DataFrame({str(i): pandas.Series(TEXT, dtype=dtype) for i, dtype in enumerate(dtypes)})
    assert con.sql("FROM frame").fetchall() == [(each,) * len(dtypes) for each in TEXT]


def test_objects_of_every_width_of_character(con):
    class Name(str):
        pass

    words = ["ascii", "é" * 9, "Ω" * 9, "🙂", None, math.nan, *["x"] * 5000, Name("sub"), 7]
    rows = con.from_df(pandas.Series(words, dtype=object)).fetchall()
    assert [word for (word,) in rows] == [*words[:5], None, *words[6:-1], "7"]
    with pytest.raises(UnicodeEncodeError):
        con.from_arrow({"v": ["\ud800"]}).fetchall()


@pytest.mark.parametrize(
    ("texts", "sql_type"),
    [(["0", "-0.05", "100"], "(5,2)"), (["0.5"], "(1,1)"), (["1E+3", "1E-7"], "(11,7)"), (["NaN", "1.0"], "(2,1)")],
)
def test_decimals_get_the_digits_that_they_need(con, texts, sql_type):
    relation = con.from_arrow({"v": list(map(Decimal, texts))})
    assert relation.types == [f"DECIMAL{sql_type}"]
    assert relation.fetchall() == [(None if text == "NaN" else Decimal(text),) for text in texts]


def test_an_index_with_meaning_is_kept(con):
    frame = pandas.DataFrame({"k": ["a", "a", "b"], "n": [1, 2, 2], "v": [1, 2, 3]})
    assert con.from_df(frame.groupby("k").v.sum()).to_dicts() == [{"k": "a", "v": 3}, {"k": "b", "v": 3}]
    assert con.from_df(frame.set_index(["k", "n"])).columns == ["k", "n", "v"]
    assert con.from_df(frame.set_axis(list("xyz"))).columns == ["index", "k", "n", "v"]
    assert con.from_df(frame.set_index("k", drop=False)).columns == ["k", "n", "v"]
    assert con.from_df(frame.rename_axis("V")).head(1).to_dicts() == [{"V_index": 0, "k": "a", "n": 1, "v": 1}]
    assert con.from_df(frame[frame.v > 1]).columns == ["k", "n", "v"]
    assert con.from_df(frame.set_axis(list("xyz"))[:0]).columns == ["index", "k", "n", "v"]


@pytest.mark.parametrize(
    ("last", "expected"), [(2.6, 2.6), (2**70, 2**70), (Decimal("2.6"), Decimal("2.6")), ("x", "x"), (math.nan, None)]
)
def test_every_object_counts_for_the_type(con, last, expected):
    frame = pandas.DataFrame({"v": pandas.Series([1] * 5000 + [last], dtype=object)})
    assert con.sql("FROM frame").fetchall()[-1] == (expected,)


def test_nan_is_null_only_where_it_means_missing(con):
    values = numpy.array([math.nan, 1.0])
    for data, count in [(pandas.DataFrame, 1), (pyarrow.table, 2), (polars.DataFrame, 2), (dict, 2)]:
        assert con.from_arrow(data({"v": values})).count("v").fetchone() == (count,)


def test_exact_numbers_stay_exact_in_pandas(con):
    relation = con.sql("""SELECT sum(i) AS total, sum(i) * 4 AS huge, 0.10 AS d, max(i) FILTER (false) AS nothing,
                          DATE '2024-01-02' AS day FROM (VALUES (4611686018427387905)) t(i)""")
    frame = relation.df()
    assert list(map(str, frame.dtypes)) == ["int64", "object", "object", "Int64", "datetime64[us]"]
    assert frame.iloc[0].tolist()[:3] == [2**62 + 1, 2**64 + 4, Decimal("0.10")]
    frame = relation.df(decimal_as_float=True, date_as_object=True)
    assert (frame.d[0], frame.day[0]) == (0.1, dt.date(2024, 1, 2))


def test_results_can_be_changed(con):
    con.execute("CREATE TABLE t AS FROM range(3)")
    frame = con.sql("SELECT range AS a, range AS a FROM t").df()
    frame.loc[0, "a"] = 9
    con.table("t").fetchnumpy()["range"][0] = 9
    assert (frame.a_1[0], con.table("t").fetchone()) == (0, (0,))


@pytest.mark.parametrize("repeats", REPEATS)
def test_polars_round_trip(con, repeats):
    pl = polars
    columns = {dtype: pl.Series(pyarrow.array(extremes(dtype), dtype)) for dtype in INTEGERS}
    for unit in UNITS[1:]:
        columns[unit] = pl.Series(MOMENTS, dtype=pl.Datetime(unit))
        columns[f"zoned_{unit}"] = columns[unit].dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
        columns[f"delta_{unit}"] = columns[unit] - columns[unit][0]
    columns |= {
        "float": [math.nan, None, 0.1],
        "bool": [True, None, False],
        "text": TEXT,
        "bytes": [b"a" * 13, None, b""],
        "date": [dt.date.min, None, dt.date.max],
        "time": [dt.time.min, None, dt.time.max],
        "decimal": pl.Series([Decimal("1.10"), None, Decimal("-3")], dtype=pl.Decimal(30, 2)),
        "enum": pl.Series(["b", None, "a"], dtype=pl.Enum(["c", "b", "a"])),
        "category": pl.Series(["b", None, "a"], dtype=pl.Categorical),
        "list": [TEXT, None, []],
        "struct": [{"a": 1, "b": [2.5]}, None, {"a": None, "b": None}],
        "array": pl.Series([[1, 2], None, [3, None]], dtype=pl.Array(pl.Int8, 2)),
        "enums": pl.Series([["a"], None, []], dtype=pl.List(pl.Enum(["b", "a"]))),
        "huge": pl.Series([10**37, None, -1], dtype=pl.Int128),
        "nothing": [None] * 3,
    }
    frame = pl.DataFrame(columns)[[0, 1, 2] * repeats]
    polars.testing.assert_frame_equal(con.sql("FROM frame").pl(), frame, check_exact=True)


def test_polars_lazy_frames_and_series(con):
    lazy, series = polars.LazyFrame({"a": [1, 2]}).filter(polars.col("a") > 1), polars.Series("s", ["x"])
    assert con.sql("SELECT a, s, a AS s FROM lazy, series").pl().to_dicts() == [{"a": 2, "s": "x", "s_1": 2}]


def test_a_null_from_a_join_is_no_category(con):
    frame = pandas.DataFrame({"k": [1], "c": pandas.Categorical(["a"]), "d": pandas.Categorical(["a"])})
    back = con.sql("SELECT c, d || '!' AS d FROM range(2) LEFT JOIN frame ON k = range ORDER BY range").df()
    assert (back.c.dtype, back.c.isna().tolist(), back.d[1]) == (frame.c.dtype, [True, False], "a!")


def test_a_union_belongs_to_neither_side(con):
    frame = polars.DataFrame({"e": polars.Series(["a"], dtype=polars.Enum(["a"]))})
    assert con.sql("FROM frame UNION ALL SELECT 'b'").pl()["e"].to_list() == ["a", "b"]


def test_numpy(con):
    arrays = {
        "swapped": numpy.array([1, 2], ">i4"),
        "half": numpy.array([0.5, 2], "f2"),
        "masked": numpy.ma.array([1, 2], mask=[True, False]),
        "day": numpy.array(["2024-01-02", "NaT"], "M8[D]"),
        "text": numpy.array(["a", "ü"]),
    }
    assert con.sql("FROM arrays").fetchall() == [(1, 0.5, None, dt.date(2024, 1, 2), "a"), (2, 2.0, 2, None, "ü")]
    back = con.sql("FROM arrays").fetchnumpy()
    assert (back["swapped"].dtype, back["masked"].tolist(), back["text"].tolist()) == ("i4", [None, 2], ["a", "ü"])
    records = numpy.array([(1, 2.5)], [("a", "i1"), ("b", "f8")])
    assert con.sql("FROM records").to_dicts() == [{"a": 1, "b": 2.5}]


def test_large_arrays_with_a_late_null(con):
    values = con.sql("SELECT nullif(range, 9000000) AS v FROM range(9000002)").fetchnumpy()["v"]
    assert (numpy.flatnonzero(values.mask).tolist(), values.sum()) == ([9000000], sum(range(9000002)) - 9000000)


def test_anything_with_the_capsule_interface(con):
    batch = pyarrow.record_batch({"a": [1, 2]})

    class Stream:
        __arrow_c_stream__ = staticmethod(batch.__arrow_c_stream__)

    class Array:
        __arrow_c_array__ = staticmethod(batch.__arrow_c_array__)

    for data in (Stream(), Array()):  # noqa: B007
        assert con.sql("SELECT sum(x.a * y.a) FROM data x, data y").fetchall() == [(9,)]


def test_how_names_are_found(con):
    t = {"a": ["variable"]}
    assert con.sql("FROM t").fetchall() == [("variable",)]
    con.execute("CREATE TABLE t AS SELECT 'table'")
    assert con.sql("FROM t").fetchall() == [("table",)]
    cursor = con.cursor()
    con.register("T", {"a": ["registered"]})
    assert cursor.sql("FROM t").fetchall() == [("registered",)]
    con.unregister("t")
    assert cursor.sql("FROM t").fetchall() == [("table",)]
    assert con.sql("FROM UNITS_TABLE").count().fetchall() == [(4,)]


UNITS_TABLE = {"unit": UNITS}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (5, 'int "data" cannot be queried'),
        ({"a": [1], "b": []}, '"b" has 0 rows'),
        (pandas.DataFrame(), "no columns"),
        ({"a": numpy.array([1j])}, "complex"),
        ({"a": numpy.zeros((2, 2))}, "one dimension"),
    ],
)
def test_what_is_no_table(con, data, message):
    with pytest.raises(querndb.Error, match=message):
        con.sql("FROM data")


def test_a_registered_frame_is_a_snapshot(con):
    frame = pandas.DataFrame({"a": range(100)})
    con.register("kept", frame)
    frame.loc[0, "a"] = 9
    del frame
    assert con.sql("FROM kept").fetchone() == (0,)


def test_data_is_let_go(con):
    values = numpy.arange(100000)
    watched = weakref.ref(values)
    con.register("kept", {"a": values})
    del values
    assert con.execute("SELECT max(a) FROM kept").fetchall() == [(99999,)]
    con.unregister("kept").execute("SELECT 1")
    gc.collect()
    assert watched() is None


def test_results_outlive_their_database():
    with querndb.connect() as connection:
        table = connection.sql("SELECT range, repeat('x', 20) || range AS s FROM range(9000)").to_arrow_table()
    del connection
    gc.collect()
    table.validate(full=True)
    assert table["s"][8999].as_py() == "x" * 20 + "8999"


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_ordered_categories_keep_their_order(con, library):
    labels, values = ["low", "medium", "high"], ["high", None, "low", "medium"] * 1500
    if library == "pandas":
        frame = pandas.DataFrame({"level": pandas.Categorical(values, labels, ordered=True)})
    else:
        frame = polars.DataFrame({"level": polars.Series(values, dtype=polars.Enum(labels))})
    ranked = con.sql("SELECT DISTINCT level FROM frame ORDER BY level")
    assert ranked.fetchall() == [("low",), ("medium",), ("high",), (None,)]
    assert (ranked.df() if library == "pandas" else ranked.pl())["level"].dtype == frame["level"].dtype
    counts = "count_if(level > 'low'), count_if(level = 'other'), count_if(level LIKE '%i%'), max(upper(level))"
    assert con.sql(f"SELECT max(level), {counts} FROM frame").fetchall() == [("high", 3000, 0, 3000, "MEDIUM")]
    joined = "SELECT count(*) FROM frame JOIN (VALUES ('low'), ('other')) v(level) USING (level)"
    assert con.sql(joined).fetchall() == [(1500,)]
    con.create_function("twice", lambda text: text * 2, return_type=str)
    assert con.sql("SELECT twice(level) FROM frame LIMIT 2").fetchall() == [("highhigh",), (None,)]


def test_bins_sort_by_their_bounds(con):
    frame = pandas.DataFrame({"bin": pandas.cut([15, 1, 5], [0, 2, 10, 20]), "n": [15, 1, 5]})
    assert con.sql("SELECT n FROM frame ORDER BY bin").fetchall() == [(1,), (5,), (15,)]


def test_categories_that_no_enum_holds_stay_text(con):
    frame = pandas.DataFrame({"alike": pandas.Categorical([1, "1"], [1, "1"], ordered=True)})
    frame["none"] = pandas.Categorical([None, None], pandas.Index([], dtype="str"), ordered=True)
    assert con.sql("FROM frame").fetchall() == [("1", None), ("1", None)]
