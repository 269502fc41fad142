"""Long delimiters, braces and names of files; and inputs whose plain reading would lose something."""

import random
import re

import pytest


def quoted(text, mark):
    return "'" + text.replace("'", "''") + "'" if mark == "'" else '"' + text.replace('"', '""') + '"'


@pytest.mark.parametrize("delimiter", ["||", "~|~", "§", " | ", "aab", "<<<SEP>>"])
def test_long_delimiters(quern, tmp_path, delimiter):
    draw = random.Random(delimiter)
    pieces = [*delimiter, delimiter, '"', "\n", ",", "x", "word"]
    rows = [
        ("k", *("".join(draw.choices(pieces, k=draw.randrange(6))) or None for _ in range(3))) for _ in range(60_000)
    ]

    def field(text):
        return "" if text is None else quoted(text, '"') if set(text) & {*delimiter, '"', "\n"} else text

    lines = [delimiter.join("wxyz"), *(delimiter.join(map(field, row)) for row in rows)]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    read = f"FROM read_csv('{{}}', delim = '{delimiter}', header = true, all_varchar = true)"
    assert quern.rows(read.format("in.csv")) == rows
    assert (
        quern.rows(f"COPY ({read.format('in.csv')}) TO 'o.csv' (DELIM '{delimiter}');" + read.format("o.csv")) == rows
    )


def test_parts_of_a_delimiter_are_text(quern, tmp_path):
    (tmp_path / "a.csv").write_text("a||b||c\r\n1|2||||3\r\nx|||y||4\r\n")
    assert quern.rows("FROM read_csv('a.csv', sep = '||')") == [("1|2", None, "3"), ("x", "|y", "4")]
    assert quern.rows("SELECT Delimiter FROM sniff_csv('a.csv', sep = '||')") == [("||",)]
    assert "up to 8 bytes" in quern.error("FROM read_csv('a.csv', sep = '123456789')")
    assert "differ from quote" in quern.error("""FROM read_csv('a.csv', sep = '|"')""")


def test_braces(quern, tmp_path):
    for number, name in enumerate(["a/1.csv", "a/2.csv", "b/1.csv", "c/1.csv", "{x,y}.csv", "x.csv"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"n\n{number}\n")
    for pattern, numbers in [
        ("{b,a}/*.csv", "012"),
        ("{a/{1,2},c/1}.csv", "013"),
        ("{a,a*,none}/1*.csv", "0"),
        ("{b,c}", "23"),
        ("{x,y}.csv", "4"),
    ]:
        assert quern.rows(f"FROM read_csv('{pattern}')") == [(number,) for number in numbers]
    assert quern.rows("FROM glob('{b,c,d}/1.csv')") == [("b/1.csv",), ("c/1.csv",)]
    assert '"b/2.csv"' in quern.error("FROM '{a,b}/2.csv'")
    assert "1024 choices" in quern.error(f"FROM '{'{a,b}' * 40}.csv'")
    assert "not allowed" in quern.error("SET allowed_paths = ['a']; FROM 'a/{.,../b}/1.csv'")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_filename_pattern(quern, tmp_path):
    copy = "COPY (FROM range(3)) TO '{}' (FORMAT parquet, PER_THREAD_OUTPUT, {});"
    quern.rows(copy.format("i", "FILENAME_PATTERN 'part-{i}-x'") + copy.format("plain", "USE_TMP_FILE true"))
    assert names_in(tmp_path / "i") + names_in(tmp_path / "plain") == ["part-0-x.parquet", "data_0.parquet"]
    quern.rows(copy.format("u", "FILENAME_PATTERN '{uuidv7}', OVERWRITE_OR_IGNORE") * 2)
    shape = r"\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}\.parquet"
    assert [bool(re.fullmatch(shape, name)) for name in names_in(tmp_path / "u")] == [True, True]
    assert quern.rows(
        copy.format("i", "FILENAME_PATTERN 'part-{i}-x', APPEND") + "SELECT count(*) FROM 'i/*.parquet'"
    ) == [("6",)]
    for pattern in ("../up", ".hidden", "{date}", ""):
        assert "FILENAME_PATTERN" in quern.error(copy.format("bad", f"FILENAME_PATTERN '{pattern}'"))
    assert "needs a folder" in quern.error("COPY (SELECT 1) TO 'a.csv' (FILENAME_PATTERN 'x')")


def test_one_file_does_not_replace_only_the_first_of_many(quern, tmp_path):
    (tmp_path / "out").mkdir()
    for thread in range(2):  # As DuckDB leaves them.
        (tmp_path / "out" / f"data_{thread}.csv").write_text(f"n\n{thread}\n")
    copy = "COPY (SELECT 7 AS n) TO 'out' (PER_THREAD_OUTPUT, {}); FROM 'out/*.csv'"
    assert 'leave old rows in "data_1.csv"' in quern.error(copy.format("OVERWRITE_OR_IGNORE"))
    assert quern.rows(copy.format("OVERWRITE_OR_IGNORE, FILENAME_PATTERN 'more'")) == [("0",), ("1",), ("7",)]
    assert quern.rows(copy.format("OVERWRITE")) == quern.rows(copy.format("OVERWRITE_OR_IGNORE")) == [("7",)]


def test_files_do_not_replace_only_the_middle_of_many(quern, tmp_path):
    (tmp_path / "out").mkdir()
    for number in (1, 2):
        quern.rows(f"COPY (FROM range(1)) TO 'out/data_{number}.parquet'")
    copy = "COPY (FROM range(4096)) TO 'out' (FORMAT parquet, ROW_GROUP_SIZE 2048, ROW_GROUPS_PER_FILE 1, {})"
    assert 'replace "data_1.parquet" but leave' in quern.error(copy.format("OVERWRITE_OR_IGNORE"))


def test_row_groups_per_file(quern, tmp_path):
    quern.rows("COPY (FROM range(10240)) TO 'out' (FORMAT parquet, ROW_GROUP_SIZE 2048, ROW_GROUPS_PER_FILE 2)")
    counts = quern.rows("SELECT num_row_groups FROM parquet_file_metadata('out/*.parquet')")
    assert counts == [("2",), ("2",), ("1",)]


def test_windows_line_ends(quern, tmp_path):
    quern.rows(r"COPY (SELECT 1 AS a, 'x' AS b) TO 'a.csv' (NEW_LINE '\r\n', ENCODING 'UTF-8')")
    assert (tmp_path / "a.csv").read_bytes() == b"a,b\r\n1,x\r\n"


@pytest.mark.parametrize("name", ["report.xlsx", "a.csv.bz2", "a.json.ZIP"])
def test_an_ending_does_not_lie(quern, tmp_path, name):
    assert "does not write" in quern.error(f"COPY (SELECT 1 AS a) TO '{name}'")
    assert names_in(tmp_path) == []
    quern.rows(f"COPY (SELECT 1 AS a) TO '{name}' (FORMAT csv, COMPRESSION none)")
    assert (tmp_path / name).read_text() == "a\n1\n"


def test_partition_by_an_expression_says_what_to_do(quern):
    assert "with an alias" in quern.error("COPY (SELECT now() AS t, 1) TO 'out' (PARTITION_BY (year(t)))")


@pytest.mark.parametrize("value", ["1.6", "15e-1", '"2.5"', "9007199254740993.5"])
def test_a_given_integer_type_rounds_nothing(quern, tmp_path, value):
    (tmp_path / "a.csv").write_text(f"n\n2.0\n1.5e1\n{value}\n")
    (tmp_path / "a.json").write_text(f'{{"n": 2.0}}\n{{"n": 1.5e1}}\n{{"n": {value}}}\n')
    for read in ("read_csv('a.csv'", "read_json('a.json'"):
        query = f"FROM {read}, columns = {{'n': 'BIGINT'}}"
        assert "has a fraction" in quern.error(query + ")")
        assert quern.rows(query + ", ignore_errors = true)") == [("2",), ("15",)]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_columns_do_not_change_places(quern, name):
    setup = f"COPY (SELECT 'Lee' AS last, 'Ann' AS first) TO '{name}'; CREATE TABLE t (first TEXT, last TEXT);"
    assert '"last" in the place of the column "first"' in quern.error(setup + f"COPY t FROM '{name}'")
    assert quern.rows(setup + f"COPY t (last, first) FROM '{name}'; FROM t") == [("Ann", "Lee")]


def test_an_iceberg_table_is_no_plain_folder(quern, tmp_path):
    quern.rows("COPY (SELECT 1) TO 'lake/data/a.parquet'; COPY (SELECT 1) TO 'lake/metadata/v1.metadata.json'")
    assert "Iceberg" in quern.error("FROM read_parquet('lake')")


def test_a_workbook_is_named(quern, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"PK\x03\x04\x14\x00\xff\xfe")
    assert "Excel workbook" in quern.error("FROM 'a.csv'")


def test_json_says_why_a_field_is_text(quern, tmp_path):
    (tmp_path / "a.json").write_text(
        '{"at": "2026-03-01T10:00:00.123456789Z", "http": {"status": 200}}\n{"http": {"status": "500"}}\n'
    )
    error = quern.error("SELECT year(\"at\") FROM 'a.json'")
    assert "nanoseconds" in error and '"http.status" is VARCHAR' in error


@pytest.mark.parametrize("num_good", [1, 200_000])
def test_a_bad_line_of_a_log_names_the_option(quern, tmp_path, num_good):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n' * num_good + "panic: oops\n")
    assert "ignore_errors = true" in quern.error("SELECT sum(a) FROM 'a.jsonl'")


def test_row_group_size_bytes(quern):
    quern.rows("COPY (FROM range(100000)) TO 'a.parquet' (ROW_GROUP_SIZE_BYTES '100KB')")
    assert quern.rows("SELECT num_row_groups BETWEEN 5 AND 16 FROM parquet_file_metadata('a.parquet')") == [("true",)]


@pytest.mark.parametrize(
    ("column", "shape", "kept"),
    [
        ("STRUCT(a INT, b DOUBLE)", '{"a": %s, "b": 0.5}', "{'a': 2, 'b': 0.5}"),
        ("BIGINT[][]", '[[1], [null, "%s"]]', "[[1], [NULL, 2]]"),
        ("MAP(TEXT, STRUCT(a UTINYINT))", '{"1.5": {"a": %s}}', "{1.5={'a': 2}}"),
    ],
)
def test_a_nested_integer_loses_no_fraction(quern, tmp_path, column, shape, kept):
    values = [shape % number for number in ("2.0", "25e-1", " 1.5")]
    (tmp_path / "a.json").write_text("".join(f'{{"n": {value}}}\n' for value in values))
    (tmp_path / "a.csv").write_text("n\n" + "\n".join(values).replace('"1.5": ', "1.5="))
    for read in ("read_json('a.json'", "read_csv('a.csv', delim = '|', quote = ''"):
        query = f"FROM {read}, columns = {{'n': '{column}'}}"
        assert "has a fraction" in quern.error(query + ")")
        assert quern.rows(query + ", ignore_errors = true)") == [(kept,)]


def test_a_choice_with_braces_of_its_own_must_exist(quern):
    assert 'match "b{x}.csv"' in quern.error("COPY (SELECT 1) TO 'a.csv'; FROM '{a,b{x}}.csv'")
