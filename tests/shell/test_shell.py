"""Flags, scripts, errors and dot commands."""

import re

import pytest

from support.shell import ROOT


def test_sample_query_matches_duckdb(quern, duck):
    sql = (
        f"SELECT station, count(*), sum(fare), count(rating) FROM '{ROOT}/examples/trips.parquet' GROUP BY 1 ORDER BY 1"
    )
    assert quern.rows(sql) == duck.rows(sql)


def test_scripts_run_in_order_and_only_queries_print(quern, tmp_path):
    (tmp_path / "add.sql").write_text("\ufeffINSERT INTO t\r\nVALUES (2);\r\n")
    done = quern.run("-c", "CREATE TABLE t AS SELECT 1 AS n", "-f", "add.sql", "-c", "FROM t", "--csv", stdin="oops")
    assert (done.returncode, done.stdout, done.stderr) == (0, "n\n1\n2\n", "")


def test_init_file_comes_before_standard_input(quern, tmp_path):
    (tmp_path / "init.sql").write_text(".mode csv\nCREATE MACRO two() AS 2;")
    assert quern.run("-init", "init.sql", stdin="SELECT two() AS n").stdout == "n\n2\n"


def test_semicolons_and_dots_inside_strings_and_comments(quern):
    script = "SELECT 'a;\n.quit\n'; -- ;\n/* ;\n.quit\n*/\n.print hi\nSELECT 1 +\n.5;;SELECT $$;$$ -- end"
    assert quern.rows(script) == [("a;\n.quit\n",), ("hi",), ("1.5",), (";",)]


def test_strings_end_where_the_dialect_says(quern):
    script = "SET dialect = spark;\nSELECT 'it\\'s;\n';\nRESET dialect; SELECT 'a\\';\n"
    assert quern.rows(script) == [("it's;\n",), ("a\\",)]


def test_statement_of_many_lines_with_semicolons(quern):
    rows = ",\n".join(f"('{number};')" for number in range(20000))
    assert quern.rows(f"SELECT count(*) FROM (VALUES {rows});\n.print done\nSELECT 2") == [
        ("20000",),
        ("done",),
        ("2",),
    ]


@pytest.mark.parametrize(
    ("flags", "output"),
    [([], "1\n3\n"), (["-bail"], "1\n"), (["-c", "SELECT 1; SELECT oops; SELECT 3", "-c", "SELECT 4"], "1\n")],
)
def test_an_error_sets_the_exit_status(quern, flags, output):
    done = quern.run("-csv", "-noheader", *flags, stdin="SELECT 1; SELECT oops; SELECT 3")
    assert (done.returncode, done.stdout) == (1, output)
    assert "oops" in done.stderr


def test_error_points_at_its_line_and_suggests_a_name(quern):
    message = quern.error("CREATE TABLE t(price INTEGER);\n.timer off\n\n-- note\nSELECT 1,\n  prise FROM t;")
    assert '"price"' in message
    assert message.endswith("LINE 6:   prise FROM t\n          ^\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-f", "missing.sql"], "missing.sql"),
        (["-f", "."], "Is a directory"),
        (["-c", "FROM 'missing.parquet'"], "missing.parquet"),
        (["-c", "SELECT 'open"], "Parser Error"),
        (["-c", "SELECT 1 /* open"], "Parser Error"),
        (["-c", "SELECT '\udcff'"], "not valid UTF-8"),
        (["-c", ".timre on"], '"timer"'),
        (["-c", ".timer"], "usage: .timer on|off"),
        (["-c", ".mode xml"], "markdown"),
        (["-c", ".output /dev/full\nSELECT 1"], "No space left"),
        (["-wrong"], "-wrong"),
        (["-html"], "-html"),
        (["-separator", '"'], "double quote"),
        (["-c", ".ma 3"], ".maxrows or .maxwidth"),
        (["-c"], "requires an argument"),
        (["data.db"], "no database file"),
    ],
)
def test_bad_input_is_named(quern, arguments, message):
    done = quern.run(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_a_file_that_reads_itself_is_stopped(quern, tmp_path):
    (tmp_path / "loop.sql").write_text(".read loop.sql\n.read loop.sql\n")
    done = quern.run("-csv", "-noheader", stdin=".read loop.sql\nSELECT 1;\n.quit\nSELECT 2;")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "1\n", 1)


def test_timer(quern):
    output = quern.csv(".timer on\nSELECT 1 AS n; SET threads = 1;\n.timer off\nSELECT 2 AS n;")
    assert re.fullmatch(r"n\n1\n(Run Time \(s\): real \d+\.\d{3}\n){2}n\n2\n", output)


def test_output_and_once(quern, tmp_path):
    script = ".once 'one file.csv'\nSELECT 1;\nSELECT 2;\n.output rest.csv\nSELECT 3;\nSELECT 4;\n.output\nSELECT 5;"
    assert quern.rows(script) == [("2",), ("5",)]
    assert [(tmp_path / name).read_text() for name in ("one file.csv", "rest.csv")] == ["1\n", "3\n4\n"]


def test_schema_can_be_run_again(quern):
    tables = """CREATE TABLE "it's"("a b" INTEGER PRIMARY KEY, c VARCHAR DEFAULT 'x''y' CHECK (c <> ''));
                CREATE VIEW v AS SELECT c FROM "it's" WHERE "a b" > 1;\n"""
    assert quern.csv(tables + ".tables\n.tables it's") == "it's\nv\nit's\n"
    schema = quern.csv(tables + ".schema")
    assert quern.rows(schema + """INSERT INTO "it's"("a b") VALUES (1), (2); FROM v""") == [("x'y",)]
    assert "CHECK" in quern.error(schema + """INSERT INTO "it's" VALUES (1, '')""")


def test_explain_analyze_counts_rows(quern):
    output = quern.run(
        "-c", f"EXPLAIN ANALYZE SELECT station FROM '{ROOT}/examples/trips.parquet' WHERE id > 1223"
    ).stdout
    assert "trips.parquet" in output
    assert "777" in output


def test_docs_list_every_setting_flag_and_command(quern):
    settings = "".join((ROOT / "docs" / page).read_text() for page in ("settings.md", "remote-files.md"))
    assert [name for (name,) in quern.rows("SELECT name FROM quern_settings()") if f"`{name}`" not in settings] == []
    shell = (ROOT / "docs" / "shell.md").read_text()
    names = re.findall(r"(?:^|\s)([-.][a-z]+)", quern.run("-help").stdout + quern.csv(".help"))
    assert [name for name in names if f"`{name}" not in shell] == []


def test_once_replaces_its_file_only_after_the_query(quern, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    quern.csv(".once a.csv\nSELECT n + 1 AS n FROM 'a.csv';")
    done = quern.run("-csv", stdin=".once a.csv\nSELECT error('late') FROM range(3);\nSELECT 3 AS m;")
    assert (done.stdout, (tmp_path / "a.csv").read_text()) == ("m\n3\n", "n\n2\n")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    ("before", "text"),
    [("DELETE FROM t WHERE oops;", "old"), ("SELECT oops;", "n\n1\n"), (".bail off\nDELETE oops;", "n\n1\n")],
)
@pytest.mark.parametrize(
    "write",
    ["COPY t TO 'a.csv';", "EXPLAIN ANALYZE COPY t TO 'a.csv';", ".once a.csv\nFROM t;", ".output a.csv\nFROM t;"],
)
def test_a_script_writes_no_file_after_a_failed_change(quern, tmp_path, before, write, text):
    (tmp_path / "a.csv").write_text("old")
    done = quern.run("-csv", stdin=f"CREATE TABLE t AS SELECT 1 AS n;\n{before}\n{write}")
    assert (done.returncode, (tmp_path / "a.csv").read_text()) == (1, text)


def test_explain_analyze_of_copy(quern, tmp_path):
    assert "777" in quern.csv("EXPLAIN ANALYZE COPY (FROM range(1000) WHERE range >= 223) TO 'a.csv'")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 778


@pytest.mark.parametrize(
    ("script", "text"),
    [
        (".print top\nSELECT n + 1 AS n FROM 'a.csv';\n.print end\nSELECT 3 AS m;", "top\nn\n2\nend\nm\n3\n"),
        (".print top\nSELECT error('late') FROM range(3);", "n\n1\n"),
        ("SELECT oops;\n.output\nSELECT 2;", "n\n1\n"),
        ("SELECT oops;\nSELECT 3 AS m;", "m\n3\n"),
        (".once /dev/null\nSELECT 2;\n.print only\n.quit", "only\n"),
        (".print gone\n.output a.csv\nSELECT 3 AS m;", "m\n3\n"),
        (".output", ""),
    ],
)
def test_output_keeps_its_file_until_a_query_has_succeeded(quern, tmp_path, script, text):
    (tmp_path / "a.csv").write_text("n\n1\n")
    quern.run("-csv", stdin=".output a.csv\n" + script)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": text}


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        ([":memory:", "-csv"], 'a,b,c\n"x,y",,1\n'),
        (["-csv", ":memory:", "SELECT 1 AS n", "SELECT 2 AS n"], "n\n1\nn\n2\n"),
        (["-batch", "-list"], "a|b|c\nx,y|NULL|1\n"),
        (["-list", "-noheader", "-nullvalue", "", "-separator", ", "], "x,y, , 1\n"),
        (["-separator", ";", "-csv"], "a;b;c\nx,y;;1\n"),
        (["-cmd", ".mode csv", "-cmd", ".sep '\\t'", "-cmd", ".header OFF"], "x,y\t\t1\n"),
        (["-cmd", ".separator ;", "-cmd", ".mode tabs"], "a\tb\tc\nx,y\t\t1\n"),
        (["-cmd", ".mode ndjson", "-s", "SELECT 1 AS n"], '{"n":1}\n'),
        (["-cmd", ".print hi", "-no-stdin"], "hi\n"),
        (["-column", "-cmd", ".q"], ""),
        (["-csv", "-cSELECT 1 AS n", "-f/dev/null"], "n\n1\n"),
    ],
)
def test_flags_and_commands_of_duckdbs_shell(quern, arguments, output):
    done = quern.run(*arguments, stdin="SELECT 'x,y' AS a, NULL AS b, 1 AS c")
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "")


def test_duckdbs_hints_for_parquet_are_accepted(quern):
    copy = "COPY (SELECT 7) TO 'a.parquet' (PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 100);"
    assert quern.rows(copy + "FROM 'a.parquet'") == [("7",)]
