"""Lazy relations, beside DuckDB's where it has the method."""

import datetime
import inspect
import json
from decimal import Decimal

import duckdb
import numpy
import pytest

import querndb

SETUP = """CREATE TABLE a AS SELECT range::INT AS id, (range % 3)::INT AS k, range::INT * 10 AS v FROM range(7);
           CREATE TABLE b AS FROM (VALUES (0, 'zero'), (1, 'one'), (5, 'five')) t(k, word)"""
CHAINS = {
    "filter": lambda a, b: a.filter("v > 10 OR k = 0").filter("id <> 3").select("id, v + 1 AS w"),
    "qualified": lambda a, b: a.filter("a.k = 1").project("a.id, v"),
    "aggregate": lambda a, b: a.aggregate("k, sum(v) AS total").filter("total > 50"),
    "groups": lambda a, b: a.aggregate("count(*)", "k"),
    "limit": lambda a, b: a.order("v DESC").limit(2, offset=1),
    "sorted_by_other": lambda a, b: a.order("k, id DESC").select("v").limit(3),
    "using": lambda a, b: a.join(b, "k").select("k, id, word"),
    "on": lambda a, b: a.join(b, "a.id = b.k", how="left").filter("a.v < 60").select("a.k, b.k, word"),
    "semi": lambda a, b: a.join(b, "k", how="semi"),
    "anti": lambda a, b: a.join(b, "k", how="anti"),
    "outer": lambda a, b: a.join(b, "a.k = b.k", how="outer").aggregate("word, count(id)"),
    "self": lambda a, b: a.set_alias("x").join(a.set_alias("y"), "x.id = y.k").select("x.id, y.id"),
    "cross": lambda a, b: a.cross(b).count("*"),
    "distinct": lambda a, b: a.select("k").distinct(),
    "union": lambda a, b: a.select("k").union(b.select("k")),
    "intersect": lambda a, b: a.select("k").intersect(b.select("k")),
    "except": lambda a, b: a.select("k").except_(b.select("k")),
    "sum": lambda a, b: a.sum("v", groups="k", projected_columns="k"),
    "positions": lambda a, b: a.sum("v", "k", "", "k").union(a.last("k", "k", "k")),
    "window": lambda a, b: a.sum(expression="v, id", window_spec="OVER (PARTITION BY k)", projected_columns="id"),
    "distinct_on": lambda a, b: a.distinct(on=["k"]).select("k"),
    "by_name": lambda a, b: a.select("k").union_by_name(other=b.select("k"), all=False),
    "sums": lambda a, b: a.sum("id, v"),
    "extremes": lambda a, b: a.max("v").union(a.min("v")),
    "quantile": lambda a, b: a.quantile_cont("v", 0.25),
    "arg_max": lambda a, b: a.arg_max("id", "v"),
    "value_counts": lambda a, b: a.value_counts("k"),
    "column": lambda a, b: a["v"].union(a.k),
    "query": lambda a, b: a.query("mine", "WITH c AS (FROM mine) SELECT max(v) FROM c JOIN b USING (k)"),
    "offset": lambda a, b: a.order("v DESC").offset(5),
    "rank": lambda a, b: a.rank("OVER (ORDER BY k)", "id").union(a.rank_dense("OVER (ORDER BY k)", "id")),
    "row_number": lambda a, b: a.row_number("OVER (PARTITION BY k ORDER BY v DESC)", "*"),
    "shares": lambda a, b: a.percent_rank("OVER (ORDER BY k)").union(a.cume_dist("OVER (ORDER BY k)")),
    "n_tile": lambda a, b: a.n_tile("OVER (ORDER BY id)", 3, "id"),
    "lag": lambda a, b: a.lag("nullif(k, 1)", "OVER (ORDER BY id)", 2, "-v", True, "id"),
    "lead": lambda a, b: a.lead("nullif(k, 1)", "OVER (ORDER BY id)", projected_columns="id"),
    "edges": lambda a, b: a.first_value("v", "OVER (ORDER BY id)").union(a.last_value("v", "OVER (ORDER BY id)")),
    "nth_value": lambda a, b: a.nth_value("nullif(k, 1)", "OVER (ORDER BY id)", 2, True, "id"),
}
RESHAPINGS = {
    "rename": lambda a, b: a.rename(k="id", id="k", v='the "value"'),
    "lists": lambda a, b: a.select("[id, v] AS l, k, [1] AS m, [2] AS n").unnest("l", "m"),
    "struct": lambda a, b: a.select("k, {x: id, y: v} AS s, 1 AS z").unnest("s"),
    "pivot": lambda a, b: a.pivot("k", [0, 2], "sum(v)"),
    "pivot_of_join": lambda a, b: a.join(b, "k").filter("v > 0").pivot("word", ["one", "it's"], "max(v)"),
    "unpivot": lambda a, b: a.unpivot("k", "v", name="what", value="how much"),
    "suffix_on": lambda a, b: a.join(b, "a.id = b.k", suffix="_b"),
    "suffix_using": lambda a, b: a.join(b.select("k, 1 AS v"), "k", "outer", "_b"),
    "suffix_self": lambda a, b: a.join(a.set_alias("x"), ["id"], suffix="_2").filter("v_2 > 10"),
    "suffix_semi": lambda a, b: a.join(b, "a.k = b.k", "semi", "_b"),
    "natural": lambda a, b: a.join(b, how="natural", suffix="_b"),
    "positional": lambda a, b: a.join(b, how="positional", suffix="_b"),
    "asof": lambda a, b: a.join(b, "a.id >= b.k", "asof", "_b"),
}


@pytest.fixture
def tables(con):
    con.execute(SETUP)
    return con.table("a"), con.table("b")


@pytest.fixture
def peer_tables():
    peer = duckdb.connect(config={"autoinstall_known_extensions": False}).execute(SETUP)
    return peer.table("a"), peer.table("b")


@pytest.mark.parametrize("chain", (CHAINS | RESHAPINGS).values(), ids=CHAINS | RESHAPINGS)
def test_as_in_duckdb(tables, peer_tables, chain):
    assert sorted(chain(*tables).fetchall(), key=repr) == sorted(chain(*peer_tables).fetchall(), key=repr)


@pytest.mark.parametrize("chain", RESHAPINGS.values(), ids=RESHAPINGS)
def test_columns_are_named_as_in_duckdb(tables, peer_tables, chain):
    assert chain(*tables).columns == chain(*peer_tables).columns


def parameters_of(method):
    _, *parameters = inspect.signature(method).parameters.values()
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def test_parameters_have_duckdbs_names_and_order():
    missing = {"show": {"max_col_width", "render_mode"}}
    ours = dict(inspect.getmembers(querndb.Relation, inspect.isfunction))
    theirs = dict(inspect.getmembers(duckdb.DuckDBPyRelation, inspect.isfunction))
    shared = [name for name in ours.keys() & theirs.keys() if not name.startswith("_")]
    assert len(shared) > 60
    for name in shared:
        if "**options" not in str(inspect.signature(ours[name])):
            wanted = [each for each in parameters_of(theirs[name]) if each not in missing.get(name, ())]
            assert parameters_of(ours[name])[: len(wanted)] == wanted, name


def test_order_outlasts_later_steps(con):
    rows = con.sql("FROM range(300000) t(i)").order("i DESC").filter("i % 1000 = 0").select("i + 1").fetchall()
    assert rows == [(i + 1,) for i in range(299000, -1, -1000)]


def test_it_is_lazy_and_runs_for_each_fetch(con, tables):
    con.sql("SELECT error('not run') FROM range(3)")
    big = tables[0].filter("v > 50")
    assert (big.fetchall(), big.shape, big.columns) == ([(6, 0, 60)], (1, 3), ["id", "k", "v"])
    con.execute("INSERT INTO a VALUES (7, 1, 70)")
    assert (big.fetchone(), big.fetchmany(5), big.fetchone()) == ((6, 0, 60), [(7, 1, 70)], None)
    assert list(big) == big.fetchall() == [(6, 0, 60), (7, 1, 70)]


def test_it_is_queried_by_name(con):
    step = con.sql("SELECT ? AS n", params=[1])
    for _ in range(30):
        step = con.sql("SELECT n + ? AS n FROM step", params=[2])
    assert step.fetchall() == [(61,)]
    step.create_view("kept")
    assert con.cursor().sql("FROM kept, step").fetchall() == [(61, 61)]
    assert querndb.connect().sql("FROM step").fetchall() == [(61,)]


def test_a_chain_that_is_too_deep_is_an_error(con):
    relation = con.sql("SELECT 1 AS n")
    with pytest.raises(querndb.Error, match=r"^[^$]*too many methods[^$]*materialize[^$]*$"):
        for _ in range(5000):
            relation = relation.select("n + 1 AS n")
    assert relation.materialize().select("n > 100").fetchall() == [(True,)]


def test_an_error_in_an_earlier_step_has_no_made_up_name(con):
    relation = con.execute("CREATE TABLE gone (a INTEGER)").table("gone").filter("a > 0").select("a")
    con.execute("DROP TABLE gone")
    with pytest.raises(querndb.CatalogException, match=r'^[^$]*table "gone" does not exist[^$]*$'):
        len(relation)


def test_more_ways_to_shape_rows(tables):
    a, b = tables
    assert a.with_columns(v="v + 1", w="-id").drop("k").limit(1, 2).to_dicts() == [{"id": 2, "v": 21, "w": -2}]
    assert a.head(1).union_by_name(b.head(1)).order("id").fetchall() == [(0, 0, 0, None), (None, 0, None, "zero")]
    assert a.describe().select("column_name, max").fetchall() == [("id", "6"), ("k", "2"), ("v", "60")]
    assert a.filter("id = 1 -- why").select("v -- what", "k").fetchall() == [(10, 1)]
    with pytest.raises(querndb.BinderException, match="nope"):
        a.filter("nope")
    with pytest.raises(querndb.ParserException):
        a.select("1; DROP TABLE a; SELECT 2")
    with pytest.raises(querndb.InvalidInputException, match="set_alias"):
        a.join(a, "a.k = a.id")


def test_a_sample_is_drawn_from_the_rows_that_passed(con):
    numbers = con.sql("FROM range(10000) t(i)")
    evens = numbers.join(numbers, "i").filter("i % 2 = 0")
    drawn = sorted(evens.sample(100, seed=7).fetchall())
    assert len(set(drawn)) == 100 and all(i % 2 == 0 for (i,) in drawn)
    assert drawn == sorted(evens.sample(100, seed=7).fetchall()) != sorted(evens.sample(100, seed=8).fetchall())
    assert 400 < len(evens.sample(percent=10, seed=7)) < 600
    with pytest.raises(TypeError, match="n and percent"):
        evens.sample(1, percent=1)


def test_a_pivots_values_stay_values(con):
    days = con.sql("FROM (VALUES (DATE '2024-02-29', 1), (NULL, 2), (NULL, 3)) t(day, n)")
    assert days.pivot("day", [datetime.date(2024, 2, 29), None], "sum(n)").to_dicts() == [{"2024-02-29": 1, "NULL": 5}]
    assert days.select("n").pivot("n", [0.5, Decimal("1.5"), 3.0], "count(*)").fetchall() == [(0, 0, 1)]
    assert con.sql("SELECT 'a\\xFF'::BLOB AS k, 1 AS n").pivot("k", [b"a\xff"], "sum(n)").fetchall() == [(1,)]


def test_a_chain_of_joins_keeps_inputs_that_no_variable_holds(con):
    for absent in range(4):
        con.execute(f"CREATE TABLE s{absent} AS FROM range(5) t(k) WHERE k <> {absent}")
    for _ in range(10):
        joined = con.table("s0").join(con.table("s1"), "k").join(con.table("s2"), "k").join(con.table("s3"), "k")
        assert joined.fetchall() == [(4,)]


def test_quantiles_may_be_any_sequence(con):
    numbers = con.sql("FROM range(5) t(n)")
    for shares in ([0.25, 0.5], (0.25, 0.5), numpy.array([0.25, 0.5])):
        assert numbers.quantile_cont("n", shares).fetchall() == [([1.0, 2.0],)]
    assert numbers.quantile_disc("n", numpy.float32(0.5)).fetchall() == [(2,)]


def test_mistakes_in_shaping_name_their_cause(tables):
    a, b = tables
    for mistake in (lambda: a.rename(nope="x"), lambda: a.unnest("nope"), lambda: a.unpivot("nope")):
        with pytest.raises(querndb.BinderException, match="nope"):
            mistake()
    with pytest.raises(querndb.InvalidInputException, match="takes a condition"):
        a.join(b)
    with pytest.raises(querndb.InvalidInputException, match="takes no condition"):
        a.join(b, "k", "cross")


def test_writing_and_reading(con, tables, tmp_path):
    b = tables[1]
    b.create('odd "name')
    b.insert_into('odd "name')
    con.append('odd "name', {"word": ["x"]}, by_name=True)
    con.table('odd "name').insert([9, "nine"])
    assert len(con.table('odd "name')) == 8
    b.write_parquet(tmp_path / "it's.parquet", compression="zstd")
    b.write_csv(tmp_path / "b.csv", sep=";", header=False)
    b.write_json(tmp_path / "b.json")
    b.to_parquet(tmp_path / "parts", partition_by=["k"])
    assert (tmp_path / "b.csv").read_text() == "0;zero\n1;one\n5;five\n"
    for read in (
        con.read_parquet(tmp_path / "it's.parquet"),
        con.read_csv([tmp_path / "b.csv"], delimiter=";", names=["k", "word"], dtype={"k": "INT"}),
        con.read_json(tmp_path / "b.json"),
        con.sql("FROM read_json(?)", params=[tmp_path / "b.json"]),
        con.read_parquet(tmp_path / "parts/*/*", hive_partitioning=True),
    ):
        assert read.select("k, word").order("k").fetchall() == b.fetchall()


def test_values(con):
    assert con.values([1, "a"], [2, None]).fetchall() == [(1, "a"), (2, None)]


def test_it_shows_as_a_table(con, capsys):
    con.sql("SELECT 1 AS n, '\x1b[2J' AS s, NULL::DATE AS d").show()
    assert capsys.readouterr().out.splitlines()[1:5] == [
        "│       n │ s       │ d    │",
        "│ integer │ varchar │ date │",
        "├─────────┼─────────┼──────┤",
        "│       1 │ \\x1B[2J │ NULL │",
    ]
    assert repr(con.sql("FROM range(0)")).endswith("\n0 rows")
    assert repr(con.sql("FROM range(10000)")).endswith("\n10000 rows (20 shown)")
    assert repr(con.sql("FROM range(1000000000000)")).endswith("\nover 10000 rows (20 shown)")


def test_plans(con, tables):
    assert "rows: 7" in tables[0].explain("analyze")
    assert json.loads(tables[0].explain(format="json", analyze=True))["operators"][0]["rows"] == 7
    assert repr(con.sql("EXPLAIN FROM a")) == tables[0].explain()


def test_a_pipe_is_opened_once(python):
    program = "import querndb; print(querndb.read_csv('/dev/stdin').sum('a').fetchall())"
    assert python(program, stdin="a\n1\n2\n") == "[(3,)]\n"


def test_the_name_of_a_pipe_as_a_value_leaves_a_relation_lazy(con):
    relation = con.execute("CREATE TABLE paths (p TEXT)").sql("FROM paths WHERE p <> '/dev/stdin'")
    con.execute("INSERT INTO paths VALUES ('x')")
    assert relation.fetchall() == [("x",)]


def test_only_fetches_of_tuples_continue_an_open_result(con):
    relation = con.sql("FROM range(3)")
    for fetch in (relation.df, relation.pl, relation.to_arrow_table, relation.to_dicts):
        assert (relation.fetchone(), len(fetch())) == ((0,), 3)
    assert (relation.fetchone(), relation.fetchall()) == ((0,), [(1,), (2,)])


def test_options_may_be_floats_and_dicts(con, tmp_path):
    path = tmp_path / "t.parquet"
    con.sql("SELECT 1 AS n").write_parquet(path, bloom_filter_false_positive_ratio=0.001, kv_metadata={"it's": "o'k"})
    con.sql("FROM range(5000)").write_parquet(tmp_path / "groups.parquet", row_group_size=numpy.int64(2500))
    assert len(con.table_function("parquet_metadata", [str(tmp_path / "groups.parquet")])) == 2
    pairs = con.table_function("parquet_kv_metadata", [str(path)]).select('"key", "value"').fetchall()
    assert (b"it's", b"o'k") in pairs


def test_an_error_names_the_innermost_relation_that_the_user_named(con):
    con.execute("CREATE TABLE gone (a INTEGER)").table("gone").filter("a > 0").create_view("$mine")
    outer = con.sql('FROM "$mine"').select("a")
    con.execute("DROP TABLE gone")
    with pytest.raises(querndb.CatalogException, match=r'Error: in relation "\$mine": table "gone" does not exist'):
        outer.fetchall()


def test_a_view_reads_a_relation_with_parameters(con):
    con.register("seven", con.sql("SELECT ? AS n", params=[7]))
    con.execute("CREATE VIEW v AS FROM seven")
    assert con.execute("SELECT n, ? FROM v", [8]).fetchall() == [(7, 8)]
