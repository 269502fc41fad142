"""Filters that run in the scan keep the right rows, and spare the reading of others."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 20_000
BLOOM = {name: {"ndv": 8000} for name in ("id", "band", "few", "many", "real", "word", "text")}
INDEXED = {"row_group_size": 8000, "max_rows_per_page": 170, "write_page_index": True, "bloom_filter_options": BLOOM}


@pytest.fixture
def table(quern, duck, request):
    generator = random.Random(1)

    def column(draw, null_rate=0.1):
        return [None if generator.random() < null_rate else draw(row) for row in range(ROWS)]

    table = pa.table(
        {
            "id": range(ROWS),
            "band": [None if row // 1000 % 7 == 3 else row // 2000 for row in range(ROWS)],
            "few": column(lambda _: generator.randrange(9)),
            "many": column(lambda _: generator.randrange(5000)),
            "real": column(lambda row: float("nan") if row % 3001 == 0 else row / 1000),
            "word": column(lambda _: generator.choice(["ant", "bee", "a rather long cat", "élan"])),
            "text": column(lambda row: f"{row // 300:03} {generator.randrange(10**6)}"),
        }
    )
    layout = {"row_group_size": 1000, "data_page_size": 500, "write_batch_size": 150} | getattr(request, "param", {})
    pq.write_table(table, quern.folder / "t.parquet", **layout)
    duck.connection.register("written", table)
    duck.execute("CREATE TABLE t AS FROM written")
    return table


def make_condition(generator, depth):
    if depth > 0:
        terms = [make_condition(generator, generator.randrange(depth)) for _ in range(generator.randint(2, 4))]
        return "(" + generator.choice([" AND ", " AND ", " OR "]).join(terms) + ")"
    name, limit = generator.choice([("id", ROWS), ("band", 10), ("few", 9), ("many", 5000), ("real", 21)])
    first, second = generator.randrange(limit), generator.randrange(limit)
    return generator.choice(
        [
            f"{name} {generator.choice(['<', '<=', '=', '<>', '>=', '>'])} {first}",
            f"{name} BETWEEN {first} AND {second}",
            f"{name} {generator.choice(['IN', 'NOT IN'])} ({first}, {second})",
            f"{name} IS {generator.choice(['NULL', 'NOT NULL', f'DISTINCT FROM {first}'])}",
            f"coalesce({name}, 3) > few",
            generator.choice(["word = 'bee'", "word > 'b'", "word LIKE '%a%'", "word IS NULL", "text LIKE '%12%'"]),
            f"text < '{generator.randrange(70):03}'",
        ]
    )


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        ({}, "SET threads = 1;"),
        ({}, "SET threads = 4; SET batch_size = 100;"),
        (INDEXED, "SET threads = 1;"),
        (INDEXED, "SET threads = 3; SET morsel_size = 700; SET fixed_partitions = true;"),
    ],
    indirect=["table"],
)
def test_random_conditions(quern, duck, table, settings):
    generator = random.Random(2)
    head = "SELECT count(*), sum(id), sum(many), count(word), min(text) FROM t WHERE "
    queries = [head + make_condition(generator, generator.randrange(3)) for _ in range(200)]
    rows = quern.rows(settings + "CREATE VIEW t AS FROM 't.parquet';" + ";".join(queries))
    for query, row in zip(queries, rows, strict=True):
        assert [row] == duck.rows(query), query


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), sum(a.id) FROM t a JOIN t b ON a.many = b.many WHERE b.id < 40",
        "SELECT count(*), sum(a.id) FROM t a JOIN t b ON a.text = b.text AND a.word = b.word WHERE b.few = 1",
        "SELECT count(*) FROM t WHERE band IN (SELECT few FROM t WHERE id = 5)",
        "SELECT id, text FROM t ORDER BY real DESC NULLS LAST, id LIMIT 12",
        "SELECT id FROM t ORDER BY band NULLS FIRST, id DESC LIMIT 5",
    ],
)
def test_filters_from_joins_and_top_n(quern, duck, table, query):
    assert quern.rows("CREATE VIEW t AS FROM 't.parquet';" + query) == duck.rows(query)


@pytest.mark.parametrize(
    ("rest", "most_read"),
    [
        ("WHERE id BETWEEN 999 AND 1000", 2),
        ("WHERE id IN (5, 19000) OR id > 50000", 2),
        ("WHERE band IS NULL", 3),
        ("WHERE text >= '064'", 1),
        ("ORDER BY id LIMIT 3", 3),
    ],
)
def test_row_groups_are_skipped(quern, table, rest, most_read):
    assert quern.counter(f"SET threads = 1; SELECT id, word FROM 't.parquet' {rest}", "row groups read") <= most_read


def test_pages_without_a_wanted_row_are_not_read(quern):
    table = pa.table({"flag": [row == 150_000 for row in range(200_000)], "wide": range(200_000)})
    pq.write_table(table, quern.folder / "t.parquet", compression="none", use_dictionary=False, data_page_size=65536)
    assert quern.rows("SELECT wide FROM 't.parquet' WHERE flag") == [("150000",)]
    assert quern.counter("SELECT wide FROM 't.parquet' WHERE flag", "bytes read") < 200_000


def test_a_large_row_group_is_shared_and_keeps_its_order(quern):
    rows = 700_000
    table = pa.table({"id": range(rows), "items": [[row] * (row % 3) for row in range(rows)]})
    pq.write_table(table, quern.folder / "t.parquet")
    expected = [(str(row), str([row] * (row % 3))) for row in range(0, rows, 9973)]
    assert quern.rows("SET threads = 4; FROM 't.parquet' WHERE id % 9973 = 0") == expected


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT min(id), max(id), max(many), min(band), max(band), max(few) FROM t",
        "SELECT max(id), min(many) FROM t WHERE few = 3 AND word <> 'ant'",
        "SELECT max(id), max(band) FROM t WHERE id % 1000 = 1001",
        "SELECT max(id) FROM t WHERE id % 18000 > 5 AND id % 18000 < 100",
        "SELECT max(band), max(id) FROM t WHERE band IS NULL",
        "SELECT id, word FROM t ORDER BY id DESC LIMIT 5 OFFSET 1200",
        "SELECT id FROM t WHERE few = 2 ORDER BY band DESC NULLS FIRST, id LIMIT 7",
        "SELECT id FROM t ORDER BY band DESC NULLS LAST, id LIMIT 1",
        "SELECT id + 1, text AS label FROM t ORDER BY label DESC NULLS LAST, id LIMIT 3",
    ],
)
def test_extremes_that_come_late(quern, duck, table, query, threads):
    assert quern.rows(f"SET threads = {threads}; CREATE VIEW t AS FROM 't.parquet'; {query}") == duck.rows(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT min(id), max(id) FROM 't.parquet' WHERE id % 2 < 2",
        "SELECT id, word FROM 't.parquet' ORDER BY id DESC LIMIT 3",
    ],
)
def test_the_most_promising_row_group_rules_out_the_others(quern, table, query):
    assert quern.counter(f"SET threads = 1; {query}", "row groups read") == 1


@pytest.mark.parametrize(
    "writer",
    [
        b"parquet-cpp version 1.5.1-SNAPSHOT",
        b"parquet-cpp-arrow version 4.0.1",
        b"parquet-cpp-arrow version 5.0.0",
        b"Arrow2 - Native Rust implementation of Arrow",
    ],
)
def test_writers_that_miscount_nulls_are_not_believed(quern, writer):
    path = quern.folder / "t.parquet"
    pq.write_table(pa.table({"word": ["ant", "bee", *[None] * 37]}), path)
    written = pq.read_metadata(path)
    data = path.read_bytes()
    start = len(data) - 8 - written.serialized_size
    name = written.created_by.encode()
    footer = data[start:-8].replace(bytes([len(name)]) + name, bytes([len(writer)]) + writer)
    footer = footer.replace(bytes([0x36, 2 * 37]), bytes([0x36, 0]))  # Thrift's field 3, the count of NULLs.
    path.write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert pq.read_metadata(path).row_group(0).column(0).statistics.null_count == 0

    assert quern.rows("SELECT count(*) FROM 't.parquet' WHERE word IS NULL") == [("37",)]
    assert quern.rows("SELECT count(*) FROM 't.parquet' WHERE word IS NOT NULL") == [("2",)]
    assert quern.rows("SELECT count(word) FROM 't.parquet'") == [("2",)]
