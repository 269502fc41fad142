"""Random tests of a period, which become ranges in WHERE, select the rows for which a select list finds them TRUE.

QUERN_SEEDS sets how many tests each zone gets, in tens.
"""

import os
import random

import pytest

NUM_TESTS = 10 * int(os.environ.get("QUERN_SEEDS", "25"))
TYPES = ["DATE", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ"]
# Days on which the clocks of each zone do something odd.
ODD_DAYS = {
    "UTC": ["1700-01-01", "2259-12-31"],
    "Europe/Berlin": ["2024-03-31", "2024-10-27", "1893-04-01", "2200-10-26"],
    "America/St_Johns": ["2005-10-30", "2005-04-03"],  # Back at 00:01, into the day before.
    "America/Havana": ["2020-11-01", "2024-03-10"],  # A month begins twice, and a day has no midnight.
    "Australia/Lord_Howe": ["2024-04-07", "2024-10-06"],  # By half an hour.
    "Pacific/Apia": ["2011-12-30", "1892-07-04"],  # A day is left out, and one repeated.
}
PLAIN_DAYS = ["1970-01-01", "2021-01-04", "2024-01-01", "2024-03-01"]
UNITS = ["millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year", "isoyear", "decade"]
WIDTHS = ["7 microseconds", "90 minutes", "1 day", "10 days", "5 months"]


def table_of(days):
    """Times around those days, just on and off each half hour, and the extremes. Each column has a type's name."""
    columns = ", ".join(f'TRY_CAST(stamp AS {name}) AS "{name}"' for name in TYPES if name != "TIMESTAMP_NS")
    return f"""CREATE TABLE t AS SELECT row_number() OVER () AS i, {columns},
        coalesce(make_timestamp_ns(TRY(epoch_ns(stamp)) - nanos), TRY_CAST(stamp AS TIMESTAMP_NS)) AS "TIMESTAMP_NS"
    FROM (
        SELECT day + to_minutes(30 * step) - to_microseconds(early) AS stamp, step % 3 * 300 AS nanos
        FROM unnest({days}::TIMESTAMP[]) d(day), range(-60, 60) s(step), unnest([0, 1, 500000]) e(early)
        UNION ALL SELECT stamp, 0
        FROM unnest([TIMESTAMP 'infinity', '-infinity', NULL, '0044-03-15 (BC)', '0001-01-01', '9999-12-31']) x(stamp));
    INSERT INTO t (i, "TIMESTAMPTZ") SELECT -i, "TIMESTAMP" AT TIME ZONE 'UTC' FROM t;"""


def random_test(pick, days):
    period = "{}"
    for _ in range(pick([1, 1, 2, 3])):
        period = pick(
            [
                f"{period}::{pick([name for name in TYPES if name != 'TIMESTAMP_NS'])}",
                f"date_trunc('{pick(UNITS)}', {period})",
                f"time_bucket(INTERVAL '{pick(WIDTHS)}', {period})",
            ]
        )
    period = pick([period] * 6 + ["year({})", f"year({period})::INTEGER", f"extract(isoyear FROM {period})"])
    column = pick([*TYPES, "TIMESTAMPTZ", "TIMESTAMPTZ"])

    def constant():
        near = f"TIMESTAMP '{pick(days)}' + to_minutes({30 * pick(range(-50, 50))})"
        time = pick([near] * 12 + ["'infinity'", "'-infinity'", "NULL"])
        value = period.format(f"({time})::{column}")
        return value if "year(" in period or "isoyear FROM" in period else pick([value, value, f"({time})::TIMESTAMP"])

    tested, comparison = period.format(f'"{column}"'), pick(["=", "<", "<=", ">", ">="])
    return pick(["", "", "NOT "]) + pick(
        [
            f"{tested} {comparison} {constant()}",
            f"{constant()} {comparison} {tested}",
            f"{tested} BETWEEN {constant()} AND {constant()}",
            f"{tested} IN ({constant()}, {constant()})",
        ]
    )


@pytest.mark.parametrize("zone", ODD_DAYS)
def test_a_range_has_the_rows_of_its_period(quern, zone):
    days, pick = ODD_DAYS[zone] + PLAIN_DAYS, random.Random(zone).choice
    tests = [random_test(pick, days) for _ in range(NUM_TESTS)]
    queries = "".join(
        f"SELECT count(*), sum(i * i + i) FROM t WHERE {test};"
        f"SELECT count(*) FILTER ({test}), sum(i * i + i) FILTER ({test}) FROM t;"
        for test in tests
    )
    rows = quern.rows(f"SET TimeZone = '{zone}'; {table_of(days)} {queries}")
    for test, filtered, expected in zip(tests, rows[::2], rows[1::2], strict=True):
        assert filtered == expected, test
