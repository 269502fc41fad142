"""Sorts and windows give the same rows, in the same order, whatever they spill."""

import random

import pytest

LIMITS = ["0B", "300KB", "2MB"]
KEYS = {
    "wide": "hash(i)",
    "few": "nullif(hash(i, 1) % 4, 3)::INTEGER",
    "skewed": "CASE WHEN hash(i, 2) % 10 < 7 THEN 500 ELSE hash(i, 3) % 1000 END::INTEGER",
    "rising": "i // 3",
    "real": "[0.0::DOUBLE, -0.0::DOUBLE, 'nan'::DOUBLE, NULL, 1.5, -i][1 + (hash(i, 4) % 6)::INTEGER]",
    "long": "repeat('a', 100 + (hash(i, 5) % 3)::INTEGER) || nullif(hash(i, 6) % 300, 7)",
    "nested": "{'a': [hash(i, 7) % 3, nullif(hash(i, 8) % 3, 0)], 'b': 'text that is not inline ' || hash(i, 9) % 5}",
}
TABLE = f"SELECT i, {', '.join(f'{sql} AS {name}' for name, sql in KEYS.items())} FROM range(20000) r(i)"
CALLS = [
    "row_number()",
    "rank()",
    "dense_rank()",
    "percent_rank()",
    "cume_dist()",
    "ntile(7)",
    "lag(long)",
    "lead(nested, 3000)",
    "lag(i, (wide % 50)::INTEGER, -i)",
    "lead(few, 2 IGNORE NULLS)",
    "first_value(long)",
    "last_value(few IGNORE NULLS)",
    "nth_value(i, 700)",
    "sum(i)",
    "count(*) FILTER (WHERE few = 1)",
    "max(long)",
    "median(skewed)",
    "quantile_disc(long, 0.3)",
    "mad(skewed)",
    "mode(skewed)",
    "count(DISTINCT long)",
    "sum(DISTINCT skewed)",
]
FRAMES = [
    "",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN 5 PRECEDING AND 2 FOLLOWING",
    "ROWS BETWEEN 4000 PRECEDING AND 1500 FOLLOWING EXCLUDE TIES",
    "GROUPS BETWEEN 300 PRECEDING AND 2 PRECEDING",
    "RANGE BETWEEN 400 PRECEDING AND 20 FOLLOWING",
]


def settings_for(generator, limit):
    return f"""SET threads = {generator.choice([1, 2, 4])}; SET batch_size = {generator.choice([100, 2048])};
        SET morsel_size = {generator.choice([1000, 100000])}; SET operator_memory_limit = '{limit}';"""


def check_against_unlimited(quern, generator, limit, query):
    table, settings = f"CREATE VIEW t AS {TABLE};", settings_for(generator, limit)
    expected = quern.rows(f"SET threads = 1; {table} {query}")
    assert expected
    assert quern.rows(f"{settings} {table} {query}") == expected, (settings, query)
    return f"{settings} {table} {query}"


def spills(quern, statements):
    before, separator, query = statements.rpartition(";")
    return "spilled" in quern.csv(f"{before}{separator} EXPLAIN ANALYZE {query}")


@pytest.mark.parametrize("seed", range(15))
def test_sorts(quern, seed):
    generator = random.Random(seed)
    keys = ", ".join(
        f"{key} {generator.choice(['ASC', 'DESC'])} NULLS {generator.choice(['FIRST', 'LAST'])}"
        for key in generator.sample(sorted(KEYS), generator.choice([1, 1, 2, 3]))
    )
    cut = ["", "LIMIT 100 OFFSET 15000", "", "LIMIT 9000", ""][seed % 5]
    statements = check_against_unlimited(
        quern, generator, LIMITS[seed % 3], f"SELECT i, long FROM t ORDER BY {keys} {cut}"
    )
    assert spills(quern, statements)


@pytest.mark.parametrize("seed", range(21))
def test_windows(quern, seed):
    generator = random.Random(seed)
    partition = generator.choice(["", "", *(f"PARTITION BY {key}" for key in ["few", "skewed", "long", "nested"])])
    window = f"{partition} ORDER BY {generator.choice(['skewed', 'rising DESC', 'few'])} {FRAMES[seed % 7]}"
    calls = ", ".join(f"{call} OVER w" for call in CALLS)
    query = f"SELECT hash(i, long, {calls}) FROM t WINDOW w AS ({window})"
    statements = check_against_unlimited(quern, generator, LIMITS[seed % 3], query)
    assert seed >= len(LIMITS) or spills(quern, statements)


@pytest.mark.parametrize("limit", LIMITS)
def test_best_rows_of_each_group(quern, limit):
    query = "SELECT i, long FROM t QUALIFY row_number() OVER (PARTITION BY rising ORDER BY few) <= 2"
    assert spills(quern, check_against_unlimited(quern, random.Random(limit), limit, query))


@pytest.mark.parametrize("seed", range(12))
def test_agreement_with_duckdb(quern, duck, seed):
    generator = random.Random(seed)
    duck.execute(f"COPY ({TABLE}) TO 't.parquet'")
    first, second, third = generator.sample(["wide", "few", "skewed", "rising", "long"], 3)
    query = f"""
        SELECT i, rank() OVER (PARTITION BY {first} ORDER BY {second} DESC), lag(long, 2, 'none') OVER w,
            sum(skewed) OVER w, count(few) OVER w, max(long) OVER w
        FROM 't.parquet' WINDOW w AS (PARTITION BY {third} ORDER BY {first}, i {generator.choice(FRAMES[:4])})
        ORDER BY {second} NULLS FIRST, {third} DESC, i
        {generator.choice(["", "OFFSET 7000", "LIMIT 17000 OFFSET 9"])}"""
    limit = [*LIMITS, "1GB"][seed % 4]
    assert quern.rows(f"{settings_for(generator, limit)} {query}") == duck.rows(query)


@pytest.mark.parametrize("partition", ["n", "'country-' || n", "repeat('a long prefix ', 3) || n"])
def test_ranges_of_uneven_sizes(quern, duck, partition):
    rows = "SELECT i, floor(pow(500, i * 7919 % 100003 / 100003))::INTEGER AS n FROM range(200000) r(i)"
    query = f"""SELECT sum(i * place)
        FROM (SELECT i, rank() OVER (PARTITION BY {partition} ORDER BY i * 31 % 9973) AS place FROM ({rows}))"""
    assert quern.rows(f"SET threads = 2; SET morsel_size = 8000; {query}") == duck.rows(query)


@pytest.mark.parametrize(
    ("window", "rule_off"), [("", ""), ("PARTITION BY i < 0", ""), ("PARTITION BY i < 0", "group_whole_partitions")]
)
def test_whole_partition_whose_values_do_not_fit(quern, window, rule_off):
    query = f"""SELECT min(a), max(b), max(c) FROM (
        SELECT count(DISTINCT s) OVER w AS a, median(i) OVER w AS b, mode(least(i, 399990)) OVER w AS c
        FROM (SELECT i, 'a string that is not short ' || i AS s FROM range(400000) r(i)) WINDOW w AS ({window}))"""
    settings = f"SET threads = 2; SET memory_limit = '24MB'; SET disabled_optimizers = '{rule_off}';"
    assert quern.rows(settings + query) == [("400000", "199999.5", "399990")]


@pytest.mark.parametrize("megabytes", [17, 24, 32])
@pytest.mark.parametrize("key", ["i", "hash(i)"])
@pytest.mark.parametrize("value", ["'a field of row ' || i", "{'n': i % 5, 's': 'a field of row ' || i}"])
def test_a_small_limit_leaves_room_to_sort_what_is_held(quern, megabytes, key, value):
    size = megabytes * 14000
    rows = f"SELECT {value} AS v, 'k' || i % 7 AS w FROM range({size}) r(i) ORDER BY {key} OFFSET 1"
    query = f"SET threads = 1; SET memory_limit = '{megabytes}MB'; SELECT count(v), max(w) FROM ({rows})"
    assert quern.rows(query) == [(str(size - 1), "k6")]
