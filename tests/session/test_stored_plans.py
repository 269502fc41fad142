"""EXPLAIN (FORMAT PLAN), EXECUTE PLAN and traces, through the shell."""

import codecs
import json
import shutil
import stat
from pathlib import Path

import pytest

from support.tpc import small_workspace

STORED = Path(__file__).parent / "stored"
HOSTS = "CREATE TABLE hosts AS SELECT range AS id, ('10.0.0.' || range)::IPADDRESS AS address FROM range(3);"
VISITS = (STORED / "version_1_sources.sql").read_text()
VISITS_ROWS = [("Lima", "10.0.0.1", "3", "12"), ("Oslo", "10.0.0.0", "4", "18")]


@pytest.fixture
def sources(quern):
    quern.csv("""COPY (SELECT range % 3 AS id, {a: 'x', b: range} AS pair, range % 2 AS k FROM range(10))
                 TO 'parts' (FORMAT parquet, PARTITION_BY k)""")
    (quern.folder / "cities.csv").write_text("id;name\n0;Oslo\n1;Lima\n")


def save(quern, query, before=""):
    done = quern.run("-c", f"{before} EXPLAIN (FORMAT PLAN) {query}")
    assert done.returncode == 0, done.stderr
    (quern.folder / "plan.json").write_text(done.stdout)
    return json.loads(done.stdout)


def test_a_plan_of_version_1_gives_the_rows_of_its_query(quern):
    query = (STORED / "version_1.sql").read_text()
    expected = quern.csv(f"SET TimeZone = 'Asia/Tokyo'; {query}")
    assert expected.count("\n") == 6
    assert quern.csv(f"EXECUTE PLAN '{STORED}/version_1.json'") == expected


def test_sources_and_a_trace_of_version_1(quern, sources):
    assert quern.rows(f"{HOSTS} EXECUTE PLAN '{STORED}/version_1_sources.json'") == VISITS_ROWS
    shutil.rmtree(quern.folder / "parts")
    assert sorted(quern.rows(f"EXECUTE PLAN '{STORED}/version_1.trace'")) == [
        ("0", "10.0.0.0", "0", "Oslo", "0", "4", "18"),
        ("1", "10.0.0.1", "1", "Lima", "1", "3", "12"),
    ]


def test_a_join_of_version_1_keeps_its_order_when_it_spills(quern):
    spill = "SET operator_memory_limit = '0B'; SET batch_size = 7;"
    rows = quern.rows(f"{spill} EXECUTE PLAN '{STORED}/version_1_order.json'")
    assert rows == [(str(n),) for n in range(0, 600, 3)]


def test_a_plan_keeps_its_names_and_its_files(quern, sources):
    save(quern, "SELECT count(*) AS n, count(*) AS again, max(k) AS n FROM 'parts/*/*.parquet'")
    shutil.copytree(quern.folder / "parts/k=0", quern.folder / "parts/k=5")
    assert quern.csv("EXECUTE PLAN 'plan.json'") == "n,again,n\n10,10,1\n"
    assert "Aggregate" in quern.csv("EXPLAIN ANALYZE EXECUTE PLAN 'plan.json'")
    shutil.rmtree(quern.folder / "parts/k=1")
    assert "k=1" in quern.error("EXECUTE PLAN 'plan.json'")


def test_a_source_that_has_changed_is_named(quern, sources):
    save(quern, VISITS, HOSTS)
    assert 'there is no table "hosts"' in quern.error("EXECUTE PLAN 'plan.json'")
    error = quern.error("CREATE TABLE hosts (id BIGINT, address VARCHAR); EXECUTE PLAN 'plan.json'")
    assert (
        'column 2 of "hosts" was "address" IPADDRESS when the plan was written, and is now "address" VARCHAR' in error
    )


def test_types_that_came_from_all_of_a_text_file_stay(quern):
    (quern.folder / "late.csv").write_text("n\n" + "1\n" * 3_000_000 + "1.5\n")
    save(quern, "SELECT sum(n) FROM 'late.csv'", "CREATE TABLE t AS SELECT sum(n) FROM 'late.csv';")
    assert quern.rows("EXECUTE PLAN 'plan.json'") == [("3000001.5",)]


def test_a_plan_as_an_editor_saves_it(quern):
    plan = save(quern, "SELECT range AS größe FROM range(3) WHERE range > 1")
    text = json.dumps(plan, indent=2, sort_keys=True).replace("\n", "\r\n")
    (quern.folder / "plan.json").write_bytes(codecs.BOM_UTF8 + text.encode())
    assert quern.csv("EXECUTE PLAN 'plan.json'") == "größe\n2\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "at version: it has version 2, and this release reads up to 1"),
        ('"quern-plan"', '"other"', "EXPLAIN (FORMAT PLAN) writes"),
        ('"filters"', '"filter"', "at nodes[0].filter: this member is unknown or repeated"),
        ('"kind": "Scan"', '"kind": "Scna"', 'at nodes[0].kind: "Scna" is unknown here. Did you mean "Scan"?'),
        ('"call": ">"', '"call": "+"', "at nodes[0].filters[0]: there is no +(BIGINT, BIGINT) that gives BOOLEAN"),
        ('"call": ">"', '"call": "greater"', 'at nodes[0].filters[0]: Function "greater" does not exist'),
        ('"constant": 1,', '"constant": 1e99,', "at nodes[0].filters[0].args[1].constant: expected a whole number"),
        ('"fields": [0]', '"fields": [1]', "Scan at nodes[0] is not valid: its source has no field 1"),
        ('"nodes": [', '"nodes": [,', "at line 8: Malformed JSON"),
    ],
)
def test_damage_is_named_with_its_place(quern, old, new, message):
    save(quern, "FROM range(3) WHERE range > 1")
    path = quern.folder / "plan.json"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert message in quern.error("EXECUTE PLAN 'plan.json'")


def test_allowed_paths_hold_for_the_plan_its_files_and_a_trace(quern, sources):
    save(quern, "FROM 'cities.csv'")
    (quern.folder / "open").mkdir()
    shutil.copy(quern.folder / "plan.json", quern.folder / "open")
    for statement in ("EXECUTE PLAN 'plan.json'", "EXECUTE PLAN 'open/plan.json'", "FROM range(3) ORDER BY 1"):
        error = quern.error(f"SET allowed_paths = ['open']; SET trace_operator = 'Sort'; {statement}")
        assert "outside the allowed_paths" in error
    assert not (quern.folder / "quern.trace").exists()


@pytest.mark.parametrize(
    ("operator", "query"),
    [
        ("Aggregate", "SELECT id, list(pair.b) FROM 'parts/*/*.parquet' GROUP BY id"),
        ("Aggregate", "SELECT count(*) FROM range(5000)"),
        ("join", "SELECT * FROM range(5000) a(n) FULL JOIN range(4990, 5005) b(m) ON n = m"),
        ("Window", "SELECT range, sum(range) OVER (ORDER BY range ROWS 2 PRECEDING) FROM range(5000)"),
        ("Limit", "FROM range(500000) LIMIT 3 OFFSET 300000"),
        ("Sort", "SELECT (range % 2)::VARCHAR::ENUM('1', '0') AS e, range::HUGEINT << 100 FROM range(9) ORDER BY ALL"),
        ("Scan", "FROM 'cities.csv' WHERE id > 0"),
    ],
)
def test_a_replay_gives_the_rows_of_the_operator(quern, sources, operator, query):
    expected = sorted(quern.rows(query), key=str)
    assert sorted(quern.rows(f"SET trace_operator = '{operator}'; {query}"), key=str) == expected
    assert stat.S_IMODE((quern.folder / "quern.trace").stat().st_mode) == 0o600
    shutil.rmtree(quern.folder / "parts")
    for settings in ("", "SET batch_size = 100; SET morsel_size = 300; SET threads = 4;"):
        assert sorted(quern.rows(f"{settings} EXECUTE PLAN 'quern.trace'"), key=str) == expected


def test_a_query_that_fails_leaves_the_trace_that_fails_the_same(quern):
    query = "SELECT min(n) FROM (SELECT sum(1 // (range - 7000)) AS n FROM range(9000) GROUP BY range % 5)"
    assert "Division by zero" in quern.error(f"SET trace_operator = 'Aggregate 2'; SET trace_file = 't'; {query}")
    assert "Division by zero" in quern.error("EXECUTE PLAN 't'")


def test_a_trace_replaces_only_a_trace(quern, sources):
    quern.csv("SET trace_operator = 'Sort'; FROM range(3) ORDER BY 1; FROM range(2) ORDER BY 1 DESC; SELECT 5")
    assert quern.rows("EXECUTE PLAN 'quern.trace'") == [("1",), ("0",)]
    error = quern.error("SET trace_operator = 'Sort'; SET trace_file = 'cities.csv'; FROM range(3) ORDER BY 1")
    assert "is no trace" in error
    assert 'Did you mean "Sort"' in quern.error("SET trace_operator = 'Srot'")


def test_a_damaged_trace(quern):
    whole = (STORED / "version_1.trace").read_bytes()
    for damaged, message in [
        (whole[:-1], "the file ends inside this record"),
        (whole[:16], "the file ends inside this record"),
        (whole.replace(b"quern-trace 1", b"quern-trace 2"), "is not of version 1"),
        (whole + bytes([0] * 4 + [1, 0, 0, 0] * 2 + [7]), "is damaged at byte"),
    ]:
        (quern.folder / "t").write_bytes(damaged)
        assert message in quern.error("EXECUTE PLAN 't'")


@pytest.mark.parametrize("suite", ["tpch", "tpcds"])
def test_benchmark_queries_give_the_same_rows_through_json(quern, suite):
    workspace = small_workspace(suite)
    views = (workspace.data("generator", "snappy") / "views.sql").read_text()
    queries = [path.read_text().strip().rstrip(";") for path in workspace.queries().values()]
    assert len(queries) >= 22
    script = "".join(f".once {i}.json\nEXPLAIN (FORMAT PLAN) {query}\n;\n" for i, query in enumerate(queries))
    done = quern.run("-bail", stdin=views + script)
    assert done.returncode == 0, done.stderr
    replayed = quern.csv("SET threads = 1;" + "".join(f"EXECUTE PLAN '{i}.json';" for i in range(len(queries))))
    assert replayed == quern.csv("SET threads = 1;" + views + "\n;".join(queries))
