"""CSV as programs and people write it."""

import csv
import gzip
import random

import pyarrow as pa
import pytest

CLEAN = "id,name,day,price\n1,Ann,2024-02-13,1234.5\n2,Bo,2024-03-01,\n"
CLEAN_ROWS = [("1", "Ann", "2024-02-13", "1234.5"), ("2", "Bo", "2024-03-01", None)]


def read(quern, text, options="", columns="*"):
    (quern.folder / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return quern.rows(f"SELECT {columns} FROM read_csv('a.csv'{options})")


def error_of(quern, text, options=""):
    (quern.folder / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return quern.error(f"SELECT * FROM read_csv('a.csv'{options})")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        "Sales, by day\n\n" + CLEAN,
        CLEAN.replace("\n2", "\n  \n2"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", ").replace(" Bo", '"Bo"'),
        CLEAN.replace("1234.5", "1 234.5"),
        CLEAN.replace("1234.5", "'1,234.5'").replace("Bo", "'Bo'"),
        "Who,,What,\n" + CLEAN,
        "Sales,,,\n" + CLEAN + ",,,\n",
        "Sales,,,\n,,,\n" + CLEAN,
        "sep=;\nid;name;day;price\n1;Ann;13.02.2024;1.234,5\n2;Bo;01.03.2024;\n",
        'id,name,day,price\n"1","Ann",2/13/2024,"1,234.50",\n 2 ,Bo,3/1/2024,"",\n',
        'ID,Name,Day,Price\n1,Ann,13-Feb-2024,1.2345e3\n2,Bo,"March 1, 2024",\n',
    ],
)
def test_other_spellings_give_the_clean_rows(quern, text):
    assert read(quern, text, columns="id + 0, name, day + 0, price") == CLEAN_ROWS


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "-9223372036854775808"], "BIGINT"),
        (["1", "12345678901234567890123"], "HUGEINT"),
        (["1", "0.5", "1e300", "nan"], "DOUBLE"),
        (["0.5", "9007199254740993"], "VARCHAR"),
        (["1e999"], "VARCHAR"),
        (["42", "0042"], "VARCHAR"),
        (["+4930123456"], "VARCHAR"),
        (["NO", "NO"], "VARCHAR"),
        (["TRUE", "false"], "BOOLEAN"),
        (["13/02/24"], "VARCHAR"),
        (["2024-02-30"], "VARCHAR"),
        (["2024-02-01", "2024-02-01T10:30"], "TIMESTAMP"),
        (["2024-02-01 10:30:00.123456789"], "VARCHAR"),
        (["2024-02-01 10:30:00+05:30"], "TIMESTAMP WITH TIME ZONE"),
        (["1:30 PM"], "TIME"),
    ],
)
def test_a_type_is_chosen_only_if_it_loses_nothing(quern, values, expected):
    text = "id,x\n" + "".join(f"1,{value}\n" for value in values)
    assert read(quern, text, columns="DISTINCT typeof(x)") == [(expected,)]


def test_a_late_value_widens_its_column(quern):
    text = "a,b\n" + "1,7\n" * 400_000 + "1.5,007\n"
    assert read(quern, text, columns="sum(a), min(b)") == [("400001.5", "007")]
    # One worker cannot run that far ahead of the consumer, so rows are out by then.
    message = quern.error("SET threads = 1; FROM 'a.csv'")
    assert all(part in message for part in ('"a.csv", line 400002', '"1.5"', "sample_size = -1"))
    assert read(quern, text, ", sample_size = -1")[-1] == ("1.5", "007")


def test_what_could_be_read_two_ways_is_a_question(quern):
    dates = "id,day\n1,01/02/2024\n"
    assert "dateformat" in error_of(quern, dates)
    assert read(quern, dates, columns="id") == [("1",)]
    assert read(quern, dates, ", dateformat = '%m/%d/%Y'") == [("1", "2024-01-02")]
    assert read(quern, dates + "1,01/02/2024\n" * 200_000 + "2,13/02/2024\n", columns="min(day)") == [("2024-02-01",)]
    assert "decimal_separator" in error_of(quern, "a;b\nx;1.234\n")
    assert read(quern, "a;b\n0,5;1.234\n") == [("0.5", "1234")]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a,b\n1,2\n" + "1,2,3\n" * 50, ["line 3", "3 fields"]),
        ("a,b\n1,2\n3,4\nTotal\n", ["line 4", "null_padding"]),
        ('a,b\n1,2\n3,"x\n4,5\n', ["line 3", "never closed"]),
        ('a,b\n1,"x"y\n', ["line 2", "closing quote"]),
        (b"a,b\n1,x\n2,caf\xe9\n", ["line 3", "encoding"]),
        ("", ["empty"]),
        ("a,b\nx,1\ny,2\nTotal,3\n", ["line 4", "skip_footer"]),
        ("a,b\nkg,m\n1,2\n3,4\n5,6\n", ["line 2", "header_rows"]),
    ],
)
def test_bad_rows_are_errors_with_their_line(quern, text, parts):
    message = error_of(quern, text)
    assert all(part in message for part in ["a.csv", *parts]), message


def test_options(quern):
    assert read(quern, "1,2\n3,4\n", columns="column1") == [("2",), ("4",)]
    assert read(quern, "x\na,b\n1,NA\n2,\n", ", skip = 1, nullstr = 'NA'") == [("1", None), ("2", "")]
    assert read(quern, "a,b\n1\n", ", null_padding = true, all_varchar = true") == [("1", None)]
    assert read(quern, "a,b\n007,1.5\n", ", types = {'a': 'INTEGER', 'b': 'DECIMAL(4,2)'}") == [("7", "1.50")]
    assert read(quern, "p:q\n", ", columns = {'a': 'VARCHAR', 'b': 'VARCHAR'}, delim = ':'") == [("p", "q")]
    assert read(quern, 'a,b\n5" pipe,"say \\"hi\\""\n') == [('5" pipe', 'say "hi"')]
    assert read(quern, "a\ncafé €\n".encode("cp1252"), ", encoding = 'windows-1252'") == [("café €",)]
    assert read(quern, CLEAN.encode("utf-16"), ", encoding = 'utf-16'") == CLEAN_ROWS
    assert 'line 3, column "a"' in error_of(quern, "a\n1\nx\n", ", types = ['INTEGER']")


@pytest.mark.parametrize(
    ("text", "num_rows"),
    [
        ("id,name,,\na,b,c,d\ne,f,g,h\n", 2),
        ("id,name,,\n1,x,,\n2,y,,\nz,b,c,d\n5,6,7,8\n", 4),
        ("1,,,\nx,y,z,w\n2,b,c,d\n", 3),
        ("name\nSmith, John\nDoe, Jane\n", 2),
        ("tags\na|b|c\nd|e|f\n", 2),
        ("tags\nx\ny\n\na;b\n", 4),
        ("People,,\n,,\nname,city,job\na,b,c\n", 1),
        ("People\nname,city,job\na,b,c\n", 1),
        ("People\n\nname,city\na,b\n", 1),
        ("sep=;\nname;city\na;b\n", 1),
    ],
)
def test_rows_are_not_taken_for_titles(quern, text, num_rows):
    assert len(read(quern, text)) == num_rows


@pytest.mark.parametrize(
    ("value", "type_name", "options", "expected"),
    [
        ("1.234", "DECIMAL(10,2)", ", decimal_separator = ','", "1234.00"),
        ("2.000", "INTEGER", ", decimal_separator = ','", "2000"),
        ("-1.234,5", "FLOAT", "", "-1234.5"),
        ("01/02/03 10:00", "TIMESTAMP_S", ", timestampformat = '%d/%m/%y %H:%M'", "2003-02-01 10:00:00"),
        ("01/02/03 10 +02", "TIMESTAMPTZ", ", timestampformat = '%d/%m/%y %H %z'", "2003-02-01 08:00:00+00"),
    ],
)
def test_a_given_type_follows_the_given_spelling(quern, value, type_name, options, expected):
    assert read(quern, f"a;b\n{value};\n;x\n", f", types = ['{type_name}']{options}", "a") == [(expected,), (None,)]


def test_a_value_against_the_given_spelling_is_an_error(quern):
    assert "line 3" in error_of(quern, "a;b\n1.234;1\n2.5;2\n", ", types = ['DOUBLE'], decimal_separator = ','")
    assert "line 3" in error_of(quern, "a\n2024-01-02\n2024-01-13\n", ", types = ['DATE'], dateformat = '%Y-%d-%m'")
    assert "dateformat" in error_of(quern, "a\n13/02/24\n", ", types = ['DATE']")


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("a,b\nx,1\ny,2\nTotal,3\n", "skip_footer = 1", [("x", "1"), ("y", "2")]),
        ("a,b\nkg,m\n1,2\n", "header_rows = 2", [("1", "2")]),
        ('# a "note\na,b\n#,\n1,2\n', "comment = '#'", [("1", "2")]),
        ('a,b\n1,"#x"\n# #\n', "comment = '#'", [("1", "#x")]),
        ("a,b\n1,#ff0000\n#2,x\n", "comment = '#', inline_comments = false", [("1", "#ff0000")]),
        (
            'a,b # c,d\r\n1,x#y,z\r\n2,"q#r" # "\r\n3,"s"#\r\n  # e\r\n4,#f\r\n5,t\r\n',
            "comment = '#', inline_comments = true",
            [("1", "x"), ("2", "q#r"), ("3", "s"), ("4", None), ("5", "t")],
        ),
        ("a\n1 # b\n # c\n2#", "comment = '#', inline_comments = true", [("1",), ("2",)]),
        ("a,b\n,\n1,2\n", "skip_empty_rows = true", [("1", "2")]),
        ('a,b\n"",\n', "allow_quoted_nulls = true, force_not_null = ['b']", [(None, "")]),
        ('a,b,c\n"($1,200.50)",7-,\u22123\n', "currency = '$', accounting_signs = true", [("-1200.5", "-7", "-3")]),
        ("a;b\n1 200;3\n", "thousands = ' '", [("1200", "3")]),
        ("a,b\n1,true\n", "auto_type_candidates = ['DOUBLE']", [("1.0", "true")]),
    ],
)
def test_options_for_untidy_files(quern, text, options, rows):
    assert read(quern, text, f", {options}") == rows


@pytest.mark.parametrize(
    ("text", "line"),
    [("a,b\n1,2 # note\n", 2), ("# c\nOrder #,b\n1,2\n", 2), ("a,b\n" + "1,x\n" * 9000 + "2,#f00\n", 9002)],
    ids=["note", "header", "late"],
)
def test_a_comment_character_within_a_row_is_a_question(quern, text, line):
    for options in ("", ", ignore_errors = true"):
        error = error_of(quern, text, f", comment = '#'{options}")
        assert f"line {line}" in error and "inline_comments" in error


def test_a_comment_character_in_the_footer_is_a_question_too(quern):
    text, options = "a,b\nx,2\nTotal,2\n  # note\n", ", comment = '#', skip_footer = 1"
    assert "inline_comments" in error_of(quern, text, options)  # The answer decides which row is the footer.
    assert read(quern, text, f"{options}, inline_comments = true") == [("x", "2")]


def test_inline_comments_at_every_place_of_a_block(quern):
    values = ["x" * (number % 131 + 1) for number in range(3000)]
    forms = ['{},{}#,"#\n', '{},"{}"#"\n', "{},{}\n"]
    text = "a,b\n" + "".join(forms[number % 3].format(number, value) for number, value in enumerate(values))
    rows = read(quern, text, ", comment = '#', inline_comments = true")
    assert rows == [(str(number), value) for number, value in enumerate(values)]


@pytest.mark.parametrize(
    "rows", ["('x', 1), ('y', 2), ('Total', 3)", "('kg', 'm'), ('1', '2'), ('3', '4'), ('5', '6')"]
)
def test_written_rows_are_not_taken_for_a_total_or_a_header(quern, rows):
    assert quern.rows(f"COPY (VALUES {rows}) TO 'a.csv'; FROM 'a.csv'") == quern.rows(f"VALUES {rows}")


def test_options_for_writing(quern):
    copy = "COPY (SELECT 1 AS a, 'x', NULL, DATE '2024-02-13', TIMESTAMP '2024-02-13 10:30') TO '/dev/stdout'"
    options = "DATEFORMAT '%d.%m.%Y', TIMESTAMPFORMAT '%H,%M', HEADER false"
    assert quern.csv(f"{copy} ({options}, FORCE_QUOTE (A))") == '"1",x,,13.02.2024,"10,30"\n'
    assert quern.csv(f"{copy} ({options}, QUOTE '\"', FORCE_QUOTE *)") == '"1","x",,"13.02.2024","10,30"\n'
    assert "not a column" in quern.error(f"{copy} (FORCE_QUOTE (z))")


def test_a_limit_stops_opening_files(quern):
    for number in range(200):
        (quern.folder / f"{number}.csv").write_text("a\n1\n")
    assert quern.counter("SET threads = 1; FROM '*.csv' LIMIT 1", "files skipped") > 100


def test_sniff_csv_gives_a_query_that_reads_the_file(quern):
    (quern.folder / "a.csv").write_text("Sales\n\nUnit Price;day\n1,5;13.02.2024\n2;14.02.2024\n")
    [(*found, prompt)] = quern.rows(
        "SELECT Delimiter, SkipRows, HasHeader, Columns[2].type, Prompt FROM sniff_csv('a.csv')"
    )
    assert found == [";", "2", "true", "DATE"]
    assert quern.rows(prompt) == [("1.5", "2024-02-13"), ("2.0", "2024-02-14")]
    assert quern.rows("SELECT sum(unit_price) FROM read_csv('a.csv', normalize_names = true)") == [("3.5",)]


def test_declared_text_is_no_sign_of_a_header(quern):
    columns = ", columns = {'code': 'VARCHAR', '2020': 'VARCHAR'}"
    assert read(quern, "A1,x\n7,y\n", columns) == [("A1", "x"), ("7", "y")]
    assert read(quern, "Code,2020\n7,y\n", columns) == [("7", "y")]


def test_compressed_and_piped_input(quern):
    (quern.folder / "a.csv.gz").write_bytes(gzip.compress(CLEAN[:25].encode()) + gzip.compress(CLEAN[25:].encode()))
    (quern.folder / "a.csv.zst").write_bytes(pa.compress(CLEAN.encode(), "zstd", asbytes=True))
    for name in ("a.csv.gz", "a.csv.zst"):
        assert quern.rows(f"FROM '{name}'") == CLEAN_ROWS
        (quern.folder / name).write_bytes((quern.folder / name).read_bytes()[:-3])
        assert "cut short" in quern.error(f"FROM '{name}'")
    assert quern.run("-csv", "-c", "FROM read_csv('/dev/stdin')", stdin=CLEAN).stdout == CLEAN


def test_files_are_matched_by_name(quern):
    for name, text in {"y=1/a.csv": "a,day\n1,13/02/2024\n", "y=2/b.csv": "c;Day;A\nx;01/02/2024;0,5\n"}.items():
        (quern.folder / name).parent.mkdir()
        (quern.folder / name).write_text(text)
    assert quern.rows("FROM '*/*.csv'") == [("1.0", "2024-02-13", None, "1"), ("0.5", "2024-02-01", "x", "2")]
    assert "files skipped: 1" in quern.csv("EXPLAIN ANALYZE FROM '*/*.csv' WHERE y = 2")


@pytest.mark.parametrize("seed", range(20))
def test_quoted_text_survives_any_chunk_size(quern, seed):
    generator = random.Random(seed)
    pieces = ['"', ",", "\n", "\r\n", "é", "x" * 40, '1,"2"\n', "\\", " "]
    rows = [
        (str(i), *("t" + "".join(generator.choices(pieces, k=generator.randrange(5))) for _ in range(2)))
        for i in range(300)
    ]
    with (quern.folder / "a.csv").open("w", newline="") as file:
        quoting = generator.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(file, quoting=quoting).writerows([("id", "a", "b"), *rows])
    settings = f"SET threads = 4; SET batch_size = 3; SET morsel_size = {generator.choice([3, 17, 500])};"
    assert quern.rows(settings + "FROM 'a.csv'") == rows
