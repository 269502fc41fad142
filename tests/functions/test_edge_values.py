"""Compares the scalar functions with DuckDB's on every combination of edge values: results, failures and types."""

import itertools
import math
import re

import pytest

from functions.edge_values import CALLS, POOLS
from support.shell import parse_csv

_PLACE = re.compile(r"(?<!\{)\{(\w+)\}")
_END = "end of answer"


def _set_up():
    statements = ["SET TimeZone = 'Europe/Helsinki'"]
    for name, (sql_type, values) in POOLS.items():
        rows = ", ".join(f"({i}, CAST({value} AS {sql_type}))" for i, value in enumerate([*values, "NULL"]))
        statements.append(f"CREATE TABLE pool_{name} AS FROM (VALUES {rows}) t(id, v)")
    return ";\n".join(statements) + ";\n"


def _query(call):
    """A failure shows as NULL, and is told apart from a true NULL by a second column."""
    call, _, condition = call.partition(" -- ")
    pools = _PLACE.findall(call)
    names = "abc"[: len(pools)]
    next_name = iter(names)
    expression = _PLACE.sub(lambda _: next(next_name), call).replace("{{", "{").replace("}}", "}")
    tables = ", ".join(f"pool_{pool} {name}_pool({name}_id, {name})" for name, pool in zip(names, pools, strict=True))
    shown = ", ".join(f"{name}::VARCHAR" for name in names)
    return (
        f"SELECT {shown}, TRY({expression})::VARCHAR, TRY([{expression}]) IS NULL, typeof({expression}) FROM {tables} "
        f"WHERE {condition or 'true'} ORDER BY {', '.join(f'{name}_id' for name in names)}"
    )


def _same(expected, actual):
    if expected == actual:
        return True
    if expected[-2:] != actual[-2:] or expected[-1] != "DOUBLE" or None in (expected[-3], actual[-3]):
        return False
    left, right = float(expected[-3]), float(actual[-3])
    return math.isclose(left, right, rel_tol=1e-14) or (math.isnan(left) and math.isnan(right))


def _answers(quern, settings, queries):
    script = settings + _set_up() + "".join(f"{query};\nSELECT '{_END}';\n" for query in queries)
    done = quern.run("-csv", "-noheader", stdin=script)
    assert done.stderr == ""
    groups = itertools.groupby(parse_csv(done.stdout), lambda row: row == (_END,))
    return [list(rows) for is_end, rows in groups if not is_end]


@pytest.mark.parametrize("family", CALLS)
def test_functions_agree_with_duckdb(quern, duck, family):
    queries = [_query(call) for call in CALLS[family]]
    answers = _answers(quern, "", queries)
    assert _answers(quern, "SET batch_size = 3;", queries) == answers
    duck.execute(_set_up())
    differences = []
    for call, query, actual in zip(CALLS[family], queries, answers, strict=True):
        pairs = zip(duck.rows(query), actual, strict=True)
        differences += [f"{call}: {got}, expected {wanted[-3:]}" for wanted, got in pairs if not _same(wanted, got)][:3]
    assert not differences, "\n".join(differences)
