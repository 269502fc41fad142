"""Compares an engine's answer with DuckDB's. Both are CSV text with a header row."""

import csv
import io
import re
from decimal import Decimal

from quern_bench.sql_text import sort_columns

Row = list[str]
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.IGNORECASE)

# Sums of floats depend on their order, so the last digits may differ.
ROUNDING = Decimal("1e-9")
# Polars and DataFusion give a decimal of few places where DuckDB gives a double, as for avg and division.
DIALECT_ROUNDING = Decimal("1e-4")


def parse(text: str) -> list[Row]:
    return [row or [""] for row in csv.reader(io.StringIO(text))]


def _same_value(expected: str, actual: str, tolerance: Decimal) -> bool:
    if expected == actual:
        return True
    if not (_NUMBER.fullmatch(expected) and _NUMBER.fullmatch(actual)):
        return False
    left, right = Decimal(expected), Decimal(actual)
    if expected.lstrip("-").isdigit():
        return left == right
    return abs(left - right) <= tolerance * max(abs(left), Decimal(1))


def _first_difference(expected: list[Row], actual: list[Row], tolerance: Decimal) -> str | None:
    for number, (left, right) in enumerate(zip(expected, actual, strict=True), start=1):
        if len(left) != len(right) or not all(_same_value(a, b, tolerance) for a, b in zip(left, right, strict=True)):
            return f"row {number} is {right}, expected {left}"
    return None


def _canonical(row: Row) -> list[str]:
    return [f"{float(value):.6e}" if _NUMBER.fullmatch(value) else value for value in row]


def difference(sql: str, expected_text: str, actual_text: str, tolerance: Decimal = ROUNDING) -> str | None:
    """Describes how the answers differ, or returns None. Rows that tie under the query's ORDER BY may swap places."""
    header, *expected = parse(expected_text)
    actual = parse(actual_text)[1:]
    if len(actual) != len(expected):
        return f"{len(actual)} rows, expected {len(expected)}"
    in_order = _first_difference(expected, actual, tolerance)
    if in_order is None:
        return None
    if _first_difference(sorted(expected, key=_canonical), sorted(actual, key=_canonical), tolerance):
        return in_order
    keys = sort_columns(sql, header)
    expected_keys, actual_keys = ([[row[key] for key in keys] for row in rows] for rows in (expected, actual))
    return in_order if _first_difference(expected_keys, actual_keys, tolerance) else None
