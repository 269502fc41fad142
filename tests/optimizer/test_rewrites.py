"""Compares Quern with DuckDB on random queries of the shapes that the cost-based rules look for.

QUERN_SEEDS sets how many seeds each shape gets.
"""

import os
import random
import re
from collections import Counter

import pytest

SEEDS = int(os.environ.get("QUERN_SEEDS", "25"))
SIZES = {"fact": 3000, "mid": 150, "small": 12}
KEYS = {"k": 150, "j": 12, "v": 40}


@pytest.fixture
def tables(duck):
    """Views over Parquet files, with repeated keys, keys that match nothing, and NULLs."""
    views = ""
    for name, size in SIZES.items():
        columns = ", ".join(
            f"CASE WHEN hash(i, '{name}{key}') % 11 > 0 THEN (hash('{key}{name}', i) % {span})::INTEGER END AS {key}"
            for key, span in KEYS.items()
        )
        duck.execute(
            f"COPY (SELECT i AS id, {columns}, 'name ' || (i % 7) AS s FROM range({size}) t(i)) TO '{name}.parquet'"
        )
        views += f"CREATE VIEW {name} AS FROM '{name}.parquet';"
    duck.execute(views)
    return views


class Shapes:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def test(self, table):
        column = self.pick(*KEYS)
        name, value = f"{table}.{column}", self.random.randrange(KEYS[column])
        return self.pick(
            f"{name} {self.pick('<', '>', '=', '<>', '<=', '>=')} {value}",
            f"{value} {self.pick('<', '>=')} {name}",
            f"{name} BETWEEN {value} AND {value + 5}",
            f"{name} IN ({value}, 3, {self.pick('NULL', 7)})",
            f"{name} IS {self.pick('', 'NOT')} NULL",
            f"{name} + 1 > {value}",
            f"coalesce({name}, 0) < {value}",
            f"{table}.s = 'name {value % 7}'",
        )

    def condition(self, *tables):
        a, b, c, d = (self.test(self.pick(*tables)) for _ in range(4))
        return self.pick(
            "true",
            a,
            a,
            f"{a} AND {b}",
            f"({a} OR {b})",
            f"NOT ({a} AND {b})",
            f"({a} AND {b} OR {c} AND {d})",
            f"({a} AND {b} OR {a} AND {d})",
        )

    def aggregates(self, table, *others):
        calls = ["count(*)", f"count({table}.v)", f"sum({table}.v)", f"min({table}.s)", f"max({table}.k)"]
        calls += [f"avg({table}.v)", f"sum(coalesce({table}.v, 1))", f"count(*) FILTER ({table}.v > 9)"]
        for other in others:
            calls += [f"sum(CASE WHEN {self.test(other)} THEN {table}.v {self.pick('', 'ELSE 0', 'ELSE 1')} END)"]
            calls += [f"count({self.pick('*', f'{table}.j')}) FILTER ({self.test(other)})"]
        return ", ".join(f"{call} AS a{i}" for i, call in enumerate(self.random.sample(calls, 2)))

    def join(self):
        return self.pick("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")

    def equals(self):
        return self.pick("=", "=", "=", "IS NOT DISTINCT FROM")

    def early_aggregate(self):
        keys = self.pick("m.s", "m.s, t.s", "m.id, m.s", "m.s, f.j", "ROLLUP (m.s, t.s)", "m.v, m.v % 2, m.s")
        return f"""SELECT {keys.removeprefix("ROLLUP").strip(" ()")}, {self.aggregates("f", "m", "t")}
            FROM fact f {self.join()} mid m ON f.k {self.equals()} m.{self.pick("id", "k")} AND {self.condition("m")}
            {self.join()} small t ON {self.pick("m.j", "f.j")} = t.{self.pick("id", "j")}
            WHERE {self.condition("m", "t", "f")} GROUP BY {keys}"""

    def join_order(self):
        source, names = "mid t0", ["t0"]
        for i in range(1, self.pick(3, 4, 5, 6)):
            name, kind = f"t{i}", self.pick(self.join(), self.join(), "JOIN", "SEMI JOIN", "ANTI JOIN")
            table, key = self.pick(("mid", "id"), ("mid", "k"), ("small", "id"), ("small", "j"))
            on = f"{name}.{key} {self.equals()} {self.pick(*names)}.{self.pick('id', 'k', 'j', 'j + 1')}"
            source += f" {kind} {table} {name} ON {on} AND {self.condition(name, name, self.pick(*names))}"
            names += [] if kind in ("SEMI JOIN", "ANTI JOIN") else [name]
        return f"SELECT {self.pick(*names)}.id, {self.pick(*names)}.v FROM {source} WHERE {self.condition(*names)}"

    def common_parts(self):
        kind, keys = self.pick(self.join(), "SEMI JOIN", "ANTI JOIN"), self.pick("", "", "GROUP BY f.j")
        on_fact, on_small = self.condition("f"), self.condition("t")
        parts = [
            f"""(SELECT {self.aggregates("f")}
            FROM (FROM fact f WHERE {self.pick(on_fact, on_fact, self.condition("f"))}) f
            {kind} (FROM small t WHERE {self.pick(on_small, self.condition("t"))}) t ON f.j = t.id {keys})"""
            for _ in range(3)
        ]
        return f"SELECT x.a0, x.a1, y.a0 AS b0, y.a1 AS b1, z.a0 AS c0 FROM {parts[0]} x, {parts[1]} y, {parts[2]} z"

    def reduced_scans(self):
        def subquery():
            rows = f"FROM fact g WHERE g.k {self.equals()} {self.pick('f.k', 't.id')} AND {self.condition('g')}"
            return self.pick(
                f"f.v < (SELECT avg(g.v) {rows})",
                f"f.v > (SELECT count(*) {rows})",
                f"{self.pick('', 'NOT')} EXISTS ({rows} AND g.j > f.j)",
                f"f.k {self.pick('', 'NOT')} IN (SELECT g.k FROM fact g WHERE {self.condition('g')})",
            )

        return f"""SELECT f.id, t.s FROM fact f, small t WHERE f.k = t.id AND {self.condition("t")}
            AND {subquery()} {self.pick("AND", "AND", "AND true =")} ({subquery()})"""

    def shared_subplan(self):
        rows = self.pick(
            "SELECT k, j, max(v) AS v, min(s) AS s FROM mid GROUP BY k, j",
            "SELECT m.k, t.j, m.v, t.s FROM mid m JOIN small t ON m.j = t.j",
            "SELECT k, j, rank() OVER (PARTITION BY j ORDER BY v) AS v, s FROM mid",
            "SELECT k, j, count(*) AS v, 'name 1' AS s FROM mid GROUP BY CUBE (k, j)",
        )
        return f"""WITH c AS ({rows}) SELECT a.k, b.v FROM c a {self.join()} c b ON a.j = b.j AND a.k <= b.k
            WHERE {self.condition("a")} AND {self.condition("a", "b")}"""

    def limited_joins(self):
        key = self.pick("f.v", "f.s", "f.k - f.j", "m.v")
        value = self.pick("f.j", "(SELECT count(*) FROM small t WHERE t.v < f.v)", "f.j IN (SELECT j FROM small)")
        return f"""SELECT {key}, f.id, {value} FROM fact f {self.join()} mid m ON f.k = m.k AND {self.condition("m")}
            {self.pick("", "LEFT JOIN small t ON t.j = m.j")} WHERE {self.condition("f", "f", "f", "m")}
            ORDER BY 1 {self.pick("", "DESC", "NULLS FIRST")}, 2 LIMIT {self.pick(1, 30)} OFFSET {self.pick(0, 7)}"""

    def extremes(self):
        comparison, value = self.pick("<", "<=", ">", ">="), self.pick("f.v", "f.id % 50", "f.v // 2 + 3", "f.k")
        rows = f"""FROM (SELECT fact.* FROM fact, range(8)) f WHERE {self.pick("true", "f.v IS NOT NULL", "f.k > 1")}
            AND {self.pick("true", "f.j = m.j", "f.j = m.j AND f.s <> m.s", "f.j IS NOT DISTINCT FROM m.k")}"""
        test = self.pick(
            f"m.v {comparison} {self.pick('ANY', 'ALL')} (SELECT {value} {rows})",
            f"EXISTS (SELECT 1 {rows} AND {value} {comparison} m.v)",
        )
        return self.pick(f"SELECT id, {test} FROM mid m", f"SELECT id FROM mid m WHERE {self.pick('', 'NOT')} ({test})")

    def band_of_time(self):
        """Around the end of a month, where a later time plus a month can be an earlier one."""
        time = f"(TIMESTAMP '2024-01-27' + to_hours(5 * k + v))::{self.pick('DATE', 'TIMESTAMP', 'TIMESTAMPTZ')}"

        def shifted(table):
            return f"{table}.t {self.pick('+', '-')} INTERVAL {self.pick('1 MONTH', '2 DAY', '0 DAY', '5 HOUR')}"

        tests = [f"{shifted('a')} {self.pick('<', '<=', '>', '>=')} {shifted('b')}" for _ in range(2)]
        band = self.pick(" AND ".join(tests), f"a.t BETWEEN {shifted('b')} AND {shifted('b')}")
        return f"""WITH c AS (SELECT id, j, v, {time} AS t FROM mid) SELECT count(*), sum(a.id * b.id)
            FROM c a {self.join()} c b ON {band} AND {self.pick("true", "a.j = b.j", "a.v < b.v")}"""


@pytest.mark.parametrize(
    "shape",
    [
        "early_aggregate",
        "join_order",
        "common_parts",
        "reduced_scans",
        "shared_subplan",
        "limited_joins",
        "extremes",
        "band_of_time",
    ],
)
def test_rewrites_keep_the_rows(quern, duck, tables, shape):
    for seed in range(SEEDS):
        query = getattr(Shapes(seed), shape)()
        assert Counter(quern.rows(tables + query)) == Counter(duck.rows(query)), query


def test_loading_late_keeps_the_rows_and_their_ties(quern, duck):
    duck.execute("""COPY (
        SELECT i AS id, nullif((hash(i) % 90000)::INTEGER, 7) AS n, 'key ' || hash(-i) % 200000 AS s,
            CASE i % 100000 WHEN 1 THEN 'nan' WHEN 2 THEN '-0.0' WHEN 3 THEN '0.0' ELSE i::TEXT END::DOUBLE AS x,
            'a' || i % 3 AS a, 'b' AS b, 'c' AS c, 'd' AS d, 'e' AS e, [i] AS f
        FROM range(520000) t(i)
    ) TO 'wide.parquet'""")
    for rest, order, limit in [
        ("", "n", "10"),
        ("", "n DESC NULLS FIRST", "12"),
        ("", "n NULLS FIRST", "2"),
        ("", "x", "7"),
        ("", "x DESC", "7"),
        ("", "a DESC, id DESC", "3 OFFSET 2"),
        ("", "id % 1000, n", "5"),
        ("WHERE a = 'a1' AND n > 50000", "n", "4"),
        ("WHERE s LIKE '%1999'", "id DESC", "1"),
    ]:
        top = f"FROM 'wide.parquet' {rest} ORDER BY {{}} LIMIT {limit}"
        query = f"SELECT * REPLACE (f[1] AS f, x::VARCHAR AS x) FROM ({top})"
        assert "semi" in str(quern.rows("EXPLAIN " + query.format(order))), order
        assert quern.rows(query.format(order)) == duck.rows(query.format(order + ", id")), order


@pytest.mark.parametrize("keys", ["id, name, born", "ROLLUP ((id, name), born)", "name, born, buyer"])
def test_keys_that_share_a_number_keep_their_groups(quern, duck, keys):
    people = """SELECT nullif(i, 7) AS id, nullif('person number ' || i % 59000, 'person number 9') AS name,
        nullif(i % 80, 3) AS born, i % 59990 AS code
        FROM range(60000) t(i) CROSS JOIN range(2) u(j) WHERE j = 0 OR i < 50"""
    duck.execute(f"COPY ({people}) TO 'people.parquet'")
    duck.execute("COPY (SELECT i % 61000 AS buyer, i % 97 AS price FROM range(2000000) t(i)) TO 'sales.parquet'")
    groups = f"""SELECT name, born, median(price) AS middle, count(*) AS n
        FROM 'sales.parquet' JOIN 'people.parquet' ON buyer = code GROUP BY {keys}"""
    query = f"SELECT count(*), count(name), max(name), sum(born * n), sum(middle * n * length(name)) FROM ({groups})"
    assert re.search(r"by (\w+, )?number\b", quern.csv(f"EXPLAIN {query}"))
    assert quern.rows(query) == duck.rows(query)
