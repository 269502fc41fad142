"""The cases of joins, the other operators, readers and writers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from quern_bench.corners.case import Case, projection

_TENTH = "(FROM t WHERE i % 10 = 0)"
_KEYS = {
    "integer": "a.h = b.h",
    "text": "a.line = b.line AND a.many = b.many",
    "with a residue": "a.many = b.many AND a.x < b.x",
    "not distinct": "a.n IS NOT DISTINCT FROM b.n AND a.many IS NOT DISTINCT FROM b.many AND a.i = b.i",
    "either of two keys": "a.h = b.h OR a.i = b.i + 1",
}


def _pairs(kind: str, condition: str, left: str = "t", right: str = _TENTH) -> str:
    return f"SELECT coalesce(a.i, b.i) AS i, b.m AS v FROM {left} a {kind} JOIN {right} b ON {condition}"


def _kept(kind: str, condition: str, left: str = "t", right: str = _TENTH) -> str:
    return f"SELECT a.i, a.m AS v FROM {left} a {kind} JOIN {right} b ON {condition}"


# By the names that a plan's JSON form gives the kinds of join. The smaller side decides between semi and right_semi.
JOINS = {
    "inner": lambda on: _pairs("INNER", on),
    "left": lambda on: _pairs("LEFT", on),
    "right": lambda on: _pairs("RIGHT", on),
    "full": lambda on: _pairs("FULL", on),
    "single": lambda on: f"SELECT i, (SELECT max(b.m) FROM {_TENTH} b WHERE {on}) AS v FROM t a",
    "semi": lambda on: _kept("SEMI", on),
    "anti": lambda on: _kept("ANTI", on),
    "right_semi": lambda on: _kept("SEMI", on, _TENTH, "t"),
    "right_anti": lambda on: _kept("ANTI", on, _TENTH, "t"),
    "mark": lambda on: f"SELECT i, EXISTS (FROM {_TENTH} b WHERE {on}) AS v FROM t a",
}


def _sorted_by(keys: str, limit: str = "OFFSET 1") -> str:
    return f"SELECT i, m AS v FROM t ORDER BY {keys}, i {limit}"


def _set_operation(operation: str) -> str:
    return f"SELECT n AS i, word AS v FROM t {operation} SELECT m, word FROM t"


_DISTINCT = "SELECT min(i) AS i, count(*) AS v FROM t GROUP BY "
# By the kinds of plan node.
OPERATORS = {
    "Scan": {"table": projection("n"), "range": "SELECT i, i * 3 AS v FROM range(ROWS_IN_T) numbers(i)"},
    "Filter": {
        "and": f"{projection('m')} WHERE few < 50 AND x > y",
        "or": f"{projection('m')} WHERE few = 3 OR line LIKE 'iris%' OR x BETWEEN 5 AND 9000",
        "one month": f"{projection('m')} WHERE date_trunc('month', stamp) = '2020-02-01'",
        "sample": "SELECT 0 AS i, count(m) < ROWS_IN_T AS v FROM t USING SAMPLE 10 PERCENT (bernoulli)",
    },
    "Project": {"logic": projection("(flag AND n > m) OR x < y"), "coalesce": projection("coalesce(n, m, 0)")},
    "Unnest": {
        **{column: projection(f"unnest({column})") for column in ("numbers", "words")},
        **{name: f"SELECT i, e.value AS v FROM t, {name}(doc) e" for name in ("json_each", "json_tree")},
    },
    "Aggregate": {
        **{f"by {keys}": _DISTINCT + keys for keys in ("n", "x", "line", "word, few", "numbers", "pair", "id")},
        "rollup": _DISTINCT + "ROLLUP (word, few)",
        "cube": _DISTINCT + "CUBE (word, few, flag)",
        "distinct on": "SELECT DISTINCT ON (many) many AS i, n AS v FROM t ORDER BY many, h",
        "pivot": "SELECT few AS i, iris AS v FROM (PIVOT t ON word IN ('iris', 'kelp') USING sum(n) GROUP BY few)",
        "unpivot": "SELECT i, v FROM (UNPIVOT (SELECT i, n, m FROM t) ON n, m INTO NAME k VALUE v)",
    },
    "Window": {
        "latest": f"{projection('n')} QUALIFY row_number() OVER (PARTITION BY many ORDER BY h) = 1",
        "latest of a log": f"{projection('line')} QUALIFY row_number() OVER (PARTITION BY few ORDER BY i DESC) = 1",
        "distinct on": "SELECT DISTINCT ON (few) i, line AS v FROM t ORDER BY few, i DESC",
    },
    "Join": {
        "cross": "SELECT i, n + k AS v FROM t, range(5) five(k)",
        "band": _pairs("INNER", "a.h BETWEEN b.h AND b.h + 4294967291 // ROWS_IN_T"),
        "band of time": _pairs(
            "INNER", "a.many // 50 = b.many // 50 AND a.stamp BETWEEN b.stamp AND b.stamp + INTERVAL 30 DAY"
        ),
        "intervals": _pairs("LEFT", "a.i >= b.i AND a.i < b.i + 5"),
        "not in": f"{projection('m')} WHERE n NOT IN (SELECT m FROM {_TENTH} WHERE m IS NOT NULL)",
        "any": projection(f"n > ANY (SELECT m FROM {_TENTH})"),
        "lateral": "SELECT i, v FROM t a, (SELECT b.m AS v FROM t b WHERE b.many = a.many ORDER BY b.h LIMIT 1)",
    },
    "AsOfJoin": {
        "by key": _pairs("ASOF LEFT", "a.few = b.few AND a.h >= b.h"),
        "no key": _pairs("ASOF", "a.h >= b.h"),
    },
    "Sort": {f"by {keys}": _sorted_by(keys) for keys in ("n", "x DESC", "line", "word, born", "numbers", "pair")},
    "TopN": {
        **{f"by {keys}": _sorted_by(keys, "LIMIT 100") for keys in ("n", "line DESC", "i DESC")},
        "over a left join": "SELECT a.i, b.line AS v FROM t a LEFT JOIN t b ON a.many = b.i ORDER BY a.h LIMIT 100",
    },
    "Limit": {"offset": f"{projection('n')} LIMIT ROWS_IN_T // 2 OFFSET ROWS_IN_T // 4"},
    "UnionAll": {
        operation.lower(): _set_operation(operation)
        for operation in ("UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
    },
    "With": {"twice": f"WITH w AS MATERIALIZED ({projection('line')}) FROM w UNION ALL FROM w"},
    "Recursive": {
        "halving": f"WITH RECURSIVE w AS ({projection('few')} UNION ALL SELECT i, v // 4 FROM w WHERE v > 0) FROM w",
        "chain": "WITH RECURSIVE w(i, v) AS (SELECT 0, 0 UNION SELECT i + 1, v + i % 3 FROM w "
        "WHERE i < ROWS_IN_T // 1000) FROM w",
        "walk": "WITH RECURSIVE w(i, v) AS (SELECT 0::BIGINT, 0::BIGINT UNION ALL SELECT w.i + 1, t.many "
        "FROM w JOIN t ON t.i = w.v + w.i WHERE w.i < ROWS_IN_T // 10000 + 20) FROM w",
        "tree": "WITH RECURSIVE w(i, v) AS (SELECT 0::BIGINT, 0 UNION ALL SELECT t.i, v + 1 "
        "FROM w JOIN t ON (t.i + 3) // 4 - 1 = w.i) FROM w",
    },
}
_FOR_HOSTS = "SQL does not plan it on one machine: see `scripts/bench library` and `cluster`"
UNTIMED_OPERATORS = {
    "Values": "its rows are in the query's text",
    "SharedRead": "it is part of With and Recursive",
    **dict.fromkeys(("PartialAggregate", "FinalAggregate", "StreamingAggregate", "MergeJoin"), _FOR_HOSTS),
    **dict.fromkeys(("LocalExchange", "PartitionedOutput", "Exchange", "ScanShares"), _FOR_HOSTS),
}

FORMATS = {
    "parquet": "FORMAT parquet",
    "zstd.parquet": "FORMAT parquet, COMPRESSION zstd",
    "csv": "FORMAT csv",
    "csv.gz": "FORMAT csv, COMPRESSION gzip",
    "json": "FORMAT json",
    "arrow": "FORMAT arrow",
}
UNTIMED_FORMATS = {"ORC": "neither engine writes it: see `scripts/bench files`"}
_STORED_COLUMNS = ("n", "x", "price", "flag", "born", "stamp", "word", "line", "numbers", "pair")


def join_cases() -> Iterator[Case]:
    for (kind, query), (keys, condition) in product(JOINS.items(), _KEYS.items()):
        yield Case("joins", f"{kind}, {keys}", query(condition), is_quadratic_in_peer=" OR " in condition)


def operator_cases() -> Iterator[Case]:
    for node, queries in OPERATORS.items():
        for name, query in queries.items():
            yield Case("plans", f"{node}: {name}", query, is_quadratic_in_peer=name in ("band", "intervals"))


def file_cases() -> Iterator[Case]:
    """Both engines are timed on the same text file, but each on its own binary one, whose layout is its choice."""
    for (ending, options), column in product(FORMATS.items(), _STORED_COLUMNS):
        if ending.startswith("csv") and column in ("numbers", "pair"):
            continue
        path = f"'FOLDER/t.{ending}'"
        write = f"COPY ({projection(column)}) TO {path} ({options});"
        value = "v::TIMESTAMP" if column == "stamp" else "v"  # DuckDB takes those of JSON for text.
        read = Case("readers", f"{ending}: {column}", f"SELECT i, {value} AS v FROM {path}", setup=write)
        is_text = ending.startswith(("csv", "json"))
        yield from (replace(read, group="writers", setup="", statement=write), replace(read, shares_file=is_text))
