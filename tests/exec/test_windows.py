"""Random windows over random rows, against a plain reading of the standard's frame rules."""

import math
import random
import statistics
from collections import Counter

import pytest

AGGREGATES = {
    "sum(x)": lambda xs: sum(present(xs)) if present(xs) else None,
    "avg(x) FILTER (WHERE x <> 3)": lambda xs: mean([x for x in present(xs) if x != 3]),
    "sum(x / 7)": lambda xs: math.fsum(x / 7 for x in present(xs)) if present(xs) else None,
    "avg(0.25::DOUBLE * x - 9)": lambda xs: mean([0.25 * x - 9 for x in present(xs)]),
    "sum(x * 90000000000000000)": lambda xs: sum(present(xs)) * 90000000000000000 if present(xs) else None,
    "count(*)": len,
    "count(x) FILTER (WHERE x > 2)": lambda xs: sum(x > 2 for x in present(xs)),
    "count(DISTINCT x)": lambda xs: len(set(present(xs))),
    "sum(DISTINCT x)": lambda xs: sum(set(present(xs))) if present(xs) else None,
    "median(x)": lambda xs: float(statistics.median(present(xs))) if present(xs) else None,
    "min(x)": lambda xs: min(present(xs), default=None),
    "bit_xor(x % 2)": lambda xs: sum(present(xs)) % 2 if present(xs) else None,
    "quantile_disc(x, 0.5)": lambda xs: sorted(present(xs))[(len(present(xs)) - 1) // 2] if present(xs) else None,
    "mad(x)": lambda xs: deviation(present(xs)) if present(xs) else None,
    "mad(DISTINCT x)": lambda xs: deviation(distinct(xs)) if present(xs) else None,
    "median(DISTINCT x)": lambda xs: float(statistics.median(distinct(xs))) if present(xs) else None,
    "mode(x)": lambda xs: statistics.mode(present(xs)) if present(xs) else None,
    "mode(repeat('s', 20) || x)": lambda xs: "s" * 20 + str(statistics.mode(present(xs))) if present(xs) else None,
    "mode(DISTINCT x)": lambda xs: present(xs)[0] if present(xs) else None,
    "entropy(x)": lambda xs: entropy(present(xs)),
    "entropy(DISTINCT x)": lambda xs: entropy(distinct(xs)),
    "count(DISTINCT [x, 1]) FILTER (WHERE x > 0)": lambda xs: len(set(present(xs)) - {0}),
    "avg(DISTINCT x) FILTER (WHERE x <> 1)": lambda xs: mean(set(distinct(xs)) - {1}),
    "var_pop(DISTINCT x)": lambda xs: float(statistics.pvariance(distinct(xs))) if present(xs) else None,
}
ORDERED = {
    "string_agg(x::VARCHAR, '')": lambda xs: "".join(map(str, present(xs))) or None,
    "string_agg(DISTINCT x::VARCHAR, '')": lambda xs: "".join(map(str, distinct(xs))) or None,
    "string_agg(x::VARCHAR, '' ORDER BY x DESC)": lambda xs: "".join(map(str, sorted(present(xs))[::-1])) or None,
    "first_value(x)": lambda xs: xs[0] if xs else None,
    "last_value(x IGNORE NULLS)": lambda xs: present(xs)[-1] if present(xs) else None,
    "nth_value(x, 3)": lambda xs: xs[2] if len(xs) > 2 else None,
}
EXCLUDES = ["NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"]


def present(values):
    return [value for value in values if value is not None]


def distinct(values):
    return list(dict.fromkeys(present(values)))


def mean(values):
    return statistics.fmean(values) if values else None


def deviation(values):
    median = statistics.median(values)
    return float(statistics.median(abs(value - median) for value in values))


def entropy(values):
    return float(sum(n / len(values) * math.log2(len(values) / n) for n in Counter(values).values()))


def is_same(text, expected):
    if isinstance(expected, float) and text is not None:
        return math.isclose(float(text), expected, abs_tol=1e-9)
    return text == (None if expected is None else str(expected))


def spell(offset, unbounded):
    if offset is None:
        return f"UNBOUNDED {unbounded}"
    return "CURRENT ROW" if offset == 0 else f"{abs(offset)} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"


def frame_of(position, keys, unit, start, end, exclude):
    """`keys` rise along the partition, with NULL as an infinity."""
    groups = sorted(set(keys))
    places = {"ROWS": range(len(keys)), "GROUPS": [groups.index(key) for key in keys], "RANGE": keys}[unit]
    for other, place in enumerate(places):
        is_own, is_peer = other == position, keys[other] == keys[position]
        is_cut = {"NO OTHERS": False, "CURRENT ROW": is_own, "GROUP": is_peer, "TIES": is_peer and not is_own}[exclude]
        after_start = start is None or place >= places[position] + start
        if after_start and (end is None or place <= places[position] + end) and not is_cut:
            yield other


@pytest.mark.parametrize("seed", range(40))
def test_frames_follow_their_definition(quern, seed):
    generator = random.Random(seed)

    def maybe(limit):
        return None if generator.random() < 0.15 else generator.randrange(limit)

    partitions, spread = generator.choice([1, 3, 20]), generator.choice([4, 200])
    size, num_values = generator.choice([7, 150, 150]), generator.choice([9, 100])
    rows = [(i, generator.randrange(partitions), maybe(spread), maybe(num_values)) for i in range(size)]
    descending, nulls_first = generator.random() < 0.5, generator.random() < 0.5
    unit, exclude = generator.choice(["ROWS", "RANGE", "GROUPS"]), generator.choice(EXCLUDES)
    low, high = sorted(generator.choice([-70, -9, -1, 0, 0, 2, 40]) for _ in range(2))
    start, end = generator.choice([None, low, low]), generator.choice([None, high, high])

    jumps = unit != "RANGE" and start is not None and start < 0 and generator.random() < 0.4

    def key(row):
        return float("-inf" if nulls_first else "inf") if row[2] is None else -row[2] if descending else row[2]

    calls = AGGREGATES | ORDERED
    expected = {}
    for partition in range(partitions):
        members = sorted((row for row in rows if row[1] == partition), key=key)
        for position, row in enumerate(members):
            first = -(row[0] * 37 % 60) if jumps else start
            frame = [members[i][3] for i in frame_of(position, list(map(key, members)), unit, first, end, exclude)]
            expected[row[0]] = [call(frame) for call in calls.values()]

    values = ", ".join(map(str, rows)).replace("None", "NULL::INTEGER")
    start_text = "id * 37 % 60 PRECEDING" if jumps else spell(start, "PRECEDING")
    results = quern.rows(f"""
        SET threads = {generator.choice([1, 4])}; SET batch_size = {generator.choice([3, 2048])};
        SET morsel_size = {generator.choice([16, 100000])};
        SET operator_memory_limit = '{generator.choice(["0B", "1GB"])}';
        SELECT {", ".join(call + " OVER w" for call in calls)} FROM (VALUES {values}) t(id, p, k, x)
        WINDOW w AS (PARTITION BY p ORDER BY k {"DESC" * descending} NULLS {"FIRST" if nulls_first else "LAST"}
            {unit} BETWEEN {start_text} AND {spell(end, "FOLLOWING")} EXCLUDE {exclude})
        ORDER BY id""")
    assert len(results) == size
    for row, result in enumerate(results):
        for call, text, value in zip(calls, result, expected[row], strict=True):
            assert is_same(text, value), (row, call, text, value)


@pytest.mark.parametrize("exclude", ["NO OTHERS", "CURRENT ROW"])
def test_frames_of_many_distinct_values(quern, duck, exclude):
    """The trees over the values have several levels."""
    query = f"""SELECT sum(a * i), sum(b * i), sum(c * i) FROM (
        SELECT i, quantile_disc(x, 0.3) OVER w AS a, count(DISTINCT x) OVER w AS b, (2 * median(x) OVER w)::BIGINT AS c
        FROM (SELECT i, nullif(i * i % 30011, 4) AS x FROM range(20000) r(i))
        WINDOW w AS (ORDER BY i ROWS BETWEEN 200 PRECEDING AND 3 FOLLOWING EXCLUDE {exclude}))"""
    assert quern.rows(query) == duck.rows(query)


def test_totals_keep_the_order_of_rows_that_spill(quern):
    query = """SET threads = 4; SET memory_limit = '32MB';
        SELECT sum(i * place), min(total), max(s) FROM (SELECT *, row_number() OVER () AS place FROM (
            SELECT i, 'a string that is not short ' || i AS s, sum(i) OVER () AS total FROM range(900000) r(i)))"""
    expected = sum(i * (i + 1) for i in range(900000)), sum(range(900000)), "a string that is not short 99999"
    assert quern.rows(query) == [tuple(map(str, expected))]


def test_totals_let_a_table_be_evicted(quern):
    query = """SET threads = 2; SET memory_limit = '40MB';
        CREATE TABLE t AS SELECT i, 'a string that is not short ' || i AS s FROM range(900000) r(i);
        SELECT max(s), max(n) FROM (SELECT s, count(DISTINCT i) OVER () AS n FROM t)"""
    assert quern.rows(query) == [("a string that is not short 99999", "900000")]


@pytest.mark.parametrize("seed", range(6))
def test_moving_sums_of_doubles_are_rounded_once(quern, seed):
    generator = random.Random(seed)
    scale, reach = 2.0 ** generator.randrange(-300, 300), generator.choice([1, 2, 60])
    values = [generator.uniform(-1, 1) * scale * 2.0 ** generator.randrange(40) for _ in range(400)]
    results = quern.rows(f"""
        SET morsel_size = {generator.choice([16, 100000])};
        SELECT sum(x::DOUBLE) OVER (ORDER BY i ROWS {reach} PRECEDING)
        FROM (VALUES {", ".join(f"({i}, '{x!r}')" for i, x in enumerate(values))}) t(i, x) ORDER BY i""")
    assert [float(text) for (text,) in results] == [math.fsum(values[max(i - reach, 0) : i + 1]) for i in range(400)]
