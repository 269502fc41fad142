"""Runs the scalar functions on every combination of edge values, and compares results, failures and types."""

import itertools
import math
import re

import pytest

from functions.edge_values import CALLS, POOLS
from support.shell import parse_csv

_PLACE = re.compile(r"(?<!\{)\{(\w+)\}")
_END = "end of answer"


def _constants(pool):
    sql_type, values = POOLS[pool]
    return [f"CAST({value} AS {sql_type})" for value in [*values, "NULL"]]


def _set_up():
    statements = ["SET TimeZone = 'Europe/Helsinki'"]
    for pool in POOLS:
        rows = ", ".join(f"({number}, {constant})" for number, constant in enumerate(_constants(pool)))
        statements.append(f"CREATE TABLE pool_{pool} AS FROM (VALUES {rows}) t(id, v)")
    return ";\n".join(statements) + ";\n"


def _pools(call):
    return dict(zip("abc", _PLACE.findall(call), strict=False))


def _query(call, fixed=None, number=0):
    """Gives the arguments, the result, whether it failed, and its type. The argument `fixed` is a constant."""
    pools = _pools(call)
    call, _, condition = call.partition(" -- ")
    arguments = (f"({_constants(pool)[number]})" if name == fixed else name for name, pool in pools.items())
    expression = _PLACE.sub(lambda _: next(arguments), call).replace("{{", "{").replace("}}", "}")
    tables = ", ".join(f"pool_{pool} {name}_pool({name}_id, {name})" for name, pool in pools.items())
    shown = ", ".join(f"{name}::VARCHAR" for name in pools)
    only_fixed = f" AND {fixed}_id = {number}" if fixed else ""
    return (
        f"SELECT {shown}, TRY({expression})::VARCHAR, TRY([{expression}]) IS NULL, typeof({expression}) FROM {tables} "
        f"WHERE ({condition or 'true'}){only_fixed} ORDER BY {', '.join(f'{name}_id' for name in pools)}"
    )


def _same_result(expected, actual):
    if expected[-3:-1] == actual[-3:-1]:
        return True
    if expected[-1] != "DOUBLE" or None in (expected[-3], actual[-3]):
        return False
    left, right = float(expected[-3]), float(actual[-3])
    return math.isclose(left, right, rel_tol=1e-14) or (math.isnan(left) and math.isnan(right))


def _same(expected, actual):
    """Quern calls a struct without names a STRUCT too, and does not quote fields named like keywords."""
    return _same_result(expected, actual) and expected[-1].replace("TUPLE", "STRUCT").replace('"', "") == actual[-1]


def _answers(quern, queries, settings=""):
    script = settings + _set_up() + "".join(f"{query};\nSELECT '{_END}';\n" for query in queries)
    return [parse_csv(answer) for answer in quern.csv(script, "-noheader").split(f"{_END}\n")[:-1]]


@pytest.mark.parametrize("family", CALLS)
def test_functions_agree_with_duckdb(quern, duck, family):
    queries = [_query(call) for call in CALLS[family]]
    duck.execute(_set_up())
    differences = []
    for call, query, actual in zip(CALLS[family], queries, _answers(quern, queries), strict=True):
        pairs = zip(duck.rows(query), actual, strict=True)
        differences += [f"{call}: {got}, expected {wanted[-3:]}" for wanted, got in pairs if not _same(wanted, got)][:3]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize("family", CALLS)
def test_batch_size_changes_nothing(quern, family):
    queries = [_query(call) for call in CALLS[family]]
    assert _answers(quern, queries, "SET batch_size = 3;") == _answers(quern, queries)


@pytest.mark.parametrize("family", CALLS)
def test_a_constant_acts_as_a_column_does(quern, family):
    calls = [call for call in CALLS[family] if len(_pools(call)) > 1]
    answers = _answers(quern, map(_query, calls))
    by_arguments = {(call, row[:-3]): row for call, rows in zip(calls, answers, strict=True) for row in rows}
    cases = [
        (call, name, number)
        for call in calls
        for name, pool in _pools(call).items()
        for number in range(len(_constants(pool)))
    ]
    differences = []
    for (call, name, _), rows in zip(cases, _answers(quern, itertools.starmap(_query, cases)), strict=True):
        pairs = ((by_arguments[call, row[:-3]], row) for row in rows)
        differences += [
            f"{call}, {name}: {got}, not {wanted[-3:]}" for wanted, got in pairs if not _same_result(wanted, got)
        ][:1]
    assert not differences, "\n".join(differences)
