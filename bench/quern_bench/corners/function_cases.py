"""Makes the cases of functions, casts, aggregates and windows from what the registry lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

from quern_bench.corners.calls import CALLS, CHECKED, FAMILIES, UNTIMED
from quern_bench.corners.case import Case, projection
from quern_bench.corners.columns import FRACTION_TYPES, INTEGER_TYPES, STAMP_TYPES, TYPED_VALUES, typed_column

REGISTRY_QUERY = "SELECT name, family, kind FROM quern_functions();"
OTHER_FAMILY: tuple[str, list[str]] = ("other", [])
GROUPINGS = {"": "", " by few": "few", " by many": "many"}
ORDERED = "PARTITION BY few ORDER BY h"
# The wide ones grow with the table, which is what shows a frame that costs as much as it has rows.
WIDE = "ROWS_IN_T // 20"
FRAMES = (
    "",
    "PARTITION BY few",
    "PARTITION BY many",
    ORDERED,
    "ORDER BY i ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING",
    f"ORDER BY h ROWS {WIDE} PRECEDING",
    f"{ORDERED} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    f"{ORDERED} ROWS BETWEEN i % 9 PRECEDING AND 1 FOLLOWING",
    f"{ORDERED} ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING EXCLUDE CURRENT ROW",
    "ORDER BY m RANGE BETWEEN 50000 PRECEDING AND CURRENT ROW",
    "ORDER BY stamp RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND INTERVAL 1 DAY FOLLOWING EXCLUDE TIES",
    "ORDER BY many GROUPS BETWEEN 2 PRECEDING AND 2 FOLLOWING EXCLUDE GROUP",
)
# One aggregate for each way in which frames are computed.
FRAMED_CALLS = ("sum(n)", "max(x)", "median(n)", "count(DISTINCT small)")


@dataclass(frozen=True)
class Function:
    name: str
    family: str
    kind: str


def _entries_for(name: str, table: dict[str, str]) -> list[str]:
    return [entry for names, entry in table.items() if name in names.split()]


def reason_not_timed(function: Function) -> str:
    return "".join(_entries_for(function.name, UNTIMED))


def calls_of(function: Function) -> list[str]:
    listed = [call for names, calls in CALLS.items() if function.name in names.split() for call in calls]
    usual = FAMILIES.get(function.family, OTHER_FAMILY)[1]
    return [re.sub(r"\$(?!\.)", function.name, call) for call in listed or usual]


def _window(group: str, call: str, window: str, checked: str = "v") -> Case:
    return Case(group, f"{call} OVER ({window})", projection(f"{call} OVER ({window})"), checked)


def _aggregate_cases(function: Function, call: str, checked: str) -> Iterator[Case]:
    for label, key in GROUPINGS.items():
        query = f"SELECT {key} AS i, {call} AS v FROM t GROUP BY {key}" if key else f"SELECT 0 AS i, {call} AS v FROM t"
        case = Case("aggregates", call + label, query, checked)
        if function.name in ("first", "last") and "ORDER BY" not in call:
            case = replace(case, settled_query=query.replace(call, f"{call[:-1]} ORDER BY t.i)"))
        yield case
    if function.name.startswith(("json_group", "weighted")) or "ORDER BY" in call:
        return  # DuckDB has no such windows.
    # These give as much as the frame holds, or DuckDB takes as long as if they did.
    is_narrow = function.name in ("list", "string_agg", "approx_top_k", "approx_quantile", "reservoir_quantile", "mad")
    yield _window("moving", call, f"ORDER BY i ROWS {10 if is_narrow else WIDE} PRECEDING", checked)


def cases_of(function: Function) -> Iterator[Case]:
    checked = "".join(_entries_for(function.name, CHECKED)) or "v"
    for call in [] if reason_not_timed(function) else calls_of(function):
        if function.kind == "aggregate":
            yield from _aggregate_cases(function, call, checked)
        elif function.kind == "window":
            yield from (_window("windows", call, window) for window in (ORDERED, "ORDER BY h"))
        else:
            yield Case(FAMILIES.get(function.family, OTHER_FAMILY)[0], call, projection(call), checked)


def frame_cases() -> Iterator[Case]:
    for frame, call in product(FRAMES, FRAMED_CALLS):
        yield replace(_window("frames", call, frame), is_quadratic_in_peer="DISTINCT" in call and "TIES" in frame)


def cast_cases() -> Iterator[Case]:
    def cast(column: str, target: str) -> Case:
        return Case("casts", f"{column}::{target}", projection(f"{column}::{target}"))

    pairs = [*permutations(("BOOLEAN", *INTEGER_TYPES, *FRACTION_TYPES), 2), *permutations(STAMP_TYPES, 2)]
    pairs += [("TIMESTAMP", "TIME"), ("BIGINT[]", "DOUBLE[]"), ("BIGINT[]", "VARCHAR[]")]
    pairs += [("STRUCT(a BIGINT, b VARCHAR)", "STRUCT(a DOUBLE, b VARCHAR)")]
    pairs += [("MAP(VARCHAR, BIGINT)", "MAP(VARCHAR, DOUBLE)")]
    yield from (cast(typed_column(source), target) for source, target in pairs)
    for each in TYPED_VALUES:
        yield from (cast(typed_column(each), "VARCHAR"), cast(typed_column(each, "text"), each))
        if each in ("BOOLEAN", "BIGINT", "DOUBLE", "TIMESTAMP") or each.startswith(("STRUCT", "MAP")) or "[" in each:
            yield from (cast(typed_column(each), "JSON"), cast(typed_column(each, "json"), each))
    yield from (cast("digits", "INTEGER"), cast("fraction", "DOUBLE"), cast("n", "VARCHAR"), cast("x", "VARCHAR"))
    for failing in ("TRY_CAST(code AS INTEGER)", "TRY_CAST(line AS DATE)", "TRY_CAST(n AS SMALLINT)", "TRY(ln(x - y))"):
        yield Case("casts", failing, projection(failing))
