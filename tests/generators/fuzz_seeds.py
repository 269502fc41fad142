"""python -m generators.fuzz_seeds NAME FOLDER: writes the small valid inputs that a libFuzzer target starts from."""

import functools
import io
import itertools
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from support.shell import PROGRAM, ROOT

SLT_STATEMENT = re.compile(rb"^(?:query|statement) .*\n((?:(?!----).+\n)+)", re.MULTILINE)
CREATION = re.compile(rb"CREATE (?:OR REPLACE )?(?:TABLE|VIEW|MACRO) (\w+)")
# In the order of page_fuzzer.cpp.
PAGE_FORMATS = ("quern", "presto", "unsafe_row", "arrow")
PAIR = "{'a': 1.5::DECIMAL(30, 2), 'b': [i = 1, NULL]}"
PAGE_VALUES = ("7", "repeat('éa', i * 3)", "to_hours(i)", PAIR, f"[{PAIR}, NULL]", "MAP {'k': TIME '10:30:00'}")
SUBSTRAIT_QUERIES = (
    "SELECT a / 2, upper(b), CASE WHEN a > 2 THEN b END, a IN (1, 2), DATE '2024-01-31' + INTERVAL '1 month' FROM t",
    "SELECT b, sum(a) FILTER (WHERE a > 1), count(DISTINCT a) FROM t GROUP BY ROLLUP (b) ORDER BY b LIMIT 3",
    "SELECT a, sum(a) OVER (PARTITION BY b ORDER BY a ROWS 2 PRECEDING) FROM t",
    "SELECT t.a FROM t LEFT JOIN t u ON t.a = u.a AND t.b < u.b WHERE t.a IN (SELECT max(a) FROM t)",
    "SELECT a FROM t EXCEPT SELECT * FROM (VALUES (1.5), (NULL))",
)


def _columns() -> Iterator[Any]:
    """Those that every columnar format holds."""
    for values, kind in (
        ([7, -300, 1 << 40, 7], pa.int64()),
        ([*range(30), *[5] * 12, *(n * n % 13 for n in range(40)), 1 << 30], pa.int32()),  # Each kind of run.
        ([1, 1, 1, -128], pa.int8()),
        ([0.5, -2.25], pa.float64()),
        ([0.5, float("nan")], pa.float32()),
        ([True, False], pa.bool_()),
        (["", "short", "longer than twelve bytes", "é"], pa.string()),
        ([b"\xff", b""], pa.binary()),
        ([12345, -1], pa.decimal128(30, 2)),
        ([12345, -1], pa.decimal128(9, 2)),
        ([0, 19000], pa.date32()),
        ([0, 1 << 50], pa.timestamp("us")),
        ([-1000, 10**18], pa.timestamp("ns", "UTC")),
        ([[1, None], []], pa.list_(pa.int32())),
        ([{"a": 1, "b": ["x"]}, {}], pa.struct([("a", pa.int16()), ("b", pa.list_(pa.string()))])),
        ([[("k", 1)], []], pa.map_(pa.string(), pa.int32())),
    ):
        yield _column(values, kind)


def _column(values: list[Any], kind: Any) -> Any:
    return pa.array(list(itertools.islice(itertools.cycle([*values, None]), 150)), kind)


def _columns_beyond_orc() -> Iterator[Any]:
    yield _column([0, 1 << 63], pa.uint64())
    yield _column([0, 86_399_999], pa.time32("ms"))
    yield _column([b"0123456789abcdef"], pa.binary(16))
    yield _column([b"0123456789abcdef"], pa.uuid())
    yield _column([1, -2], pa.float16())
    yield _column([[1, 2]], pa.list_(pa.int8(), 2))
    yield _column([[["a"], None, []]], pa.large_list(pa.list_(pa.large_string())))
    yield pa.nulls(150)


def _files(write: Callable[..., object], columns: Iterable[Any], *choices: Mapping[str, object]) -> Iterator[bytes]:
    """One column each, so that a mutation is likely to hit what is read."""
    for column, options in itertools.product(columns, choices):
        file = io.BytesIO()
        write(pa.table({"c": column}), file, **options)
        yield file.getvalue()


def parquet() -> Iterator[bytes]:
    from pyarrow.parquet import write_table

    write = functools.partial(write_table, compression="none", store_schema=False)
    columns = [*_columns(), *_columns_beyond_orc()]
    yield from _files(
        write,
        columns,
        {"write_page_index": True, "data_page_size": 64, "write_batch_size": 32, "store_decimal_as_integer": True},
        {"use_dictionary": False, "data_page_version": "2.0"},
        {"compression": "snappy", "use_deprecated_int96_timestamps": True},
    )
    integers = [column for column in columns if column.type in (pa.int32(), pa.int64())]
    strings = [column for column in columns if column.type == pa.string()]
    floats = [column for column in columns if pa.types.is_floating(column.type)]
    for encoding, fitting in (
        ("DELTA_BINARY_PACKED", integers),
        ("DELTA_LENGTH_BYTE_ARRAY", strings),
        ("DELTA_BYTE_ARRAY", strings),
        ("BYTE_STREAM_SPLIT", integers + floats),
    ):
        yield from _files(write, fitting, {"use_dictionary": False, "column_encoding": encoding})
    yield from _files(
        write,
        integers + strings,
        {"bloom_filter_options": {"c": {"ndv": 4}}, "row_group_size": 80},
        *({"compression": codec, "use_dictionary": False} for codec in ("zstd", "gzip", "lz4", "brotli")),
    )


def arrow() -> Iterator[bytes]:
    def write(table: Any, file: io.BytesIO, new: Any, compression: str | None = None) -> None:
        with new(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table, max_chunksize=140)

    strings = _column(["short", "short", "longer than twelve bytes"], pa.string())
    columns = [
        *_columns(),
        *_columns_beyond_orc(),
        strings.dictionary_encode(),
        strings.cast(pa.string_view()),
        pa.RunEndEncodedArray.from_arrays([3, 100, 150], ["a", None, "b"]),
        _column([[1, None], []], pa.list_view(pa.int32())),
        _column([(1, 2, 3000)], pa.month_day_nano_interval()),
        _column([1, -5], pa.duration("s")),
        _column([86_400_000], pa.date64()),
        _column([12345, -1], pa.decimal256(30, 2)),
    ]
    yield from _files(write, columns, {"new": pa.ipc.new_file}, {"new": pa.ipc.new_stream})
    yield from _files(write, [strings], *({"new": pa.ipc.new_file, "compression": codec} for codec in ("lz4", "zstd")))


def orc() -> Iterator[bytes]:
    from pyarrow.orc import write_table

    yield from _files(
        write_table,
        _columns(),
        {"file_version": "0.11"},
        {"dictionary_key_size_threshold": 1.0, "row_index_stride": 32},
        {"compression": "snappy", "row_index_stride": 64},
    )
    yield from _files(write_table, [next(_columns())], *({"compression": codec} for codec in ("zlib", "zstd", "lz4")))


def page() -> Iterator[bytes]:
    for (form_number, form), (type_number, value) in itertools.product(enumerate(PAGE_FORMATS), enumerate(PAGE_VALUES)):
        for column in (value, f"CASE WHEN i <> 2 THEN {value} END"):
            command = [str(PROGRAM.with_name("quern_page")), form, f"SELECT {column} FROM range(4) t(i)"]
            yield bytes([form_number, type_number]) + subprocess.check_output(command)


def snappy() -> Iterator[bytes]:
    noise = random.Random(1).randbytes(300)
    for plain in (b"", b"a" * 5000, b"abc" * 100, noise, noise + bytes(70_000) + noise, Path(__file__).read_bytes()):
        yield pa.compress(plain, "snappy", asbytes=True)


def _sql_tests() -> Iterator[list[bytes]]:
    """The short statements of each file."""
    for path in sorted((ROOT / "tests" / "sql").rglob("*.slt")):
        yield [statement for statement in SLT_STATEMENT.findall(path.read_bytes()) if len(statement) < 300]


def sql_parser() -> Iterator[bytes]:
    for statements in _sql_tests():
        dialect = b""
        for statement in statements:
            yield dialect + statement
            if statement.startswith(b"SET dialect"):
                dialect = statement + b";"


def sql_binder() -> Iterator[bytes]:
    """Each query comes after the statements that create what it names."""
    for statements in _sql_tests():
        creations: dict[bytes, bytes] = {}
        for statement in statements:
            if created := CREATION.match(statement):
                creations[created[1]] = statement
            elif statement.startswith((b"SELECT", b"FROM", b"WITH", b"PIVOT", b"UNPIVOT")):
                if re.search(rb"(repeat|range|pad)\(.*\d{4}", statement):
                    continue  # Folding a huge constant would take the time of thousands of inputs.
                words = re.findall(rb"\w+", statement)
                yield b";".join([*(text for name, text in creations.items() if name in words), statement])


def zstd() -> Iterator[bytes]:
    """Long enough for the decoder's groups of sequences and its second lanes of Huffman codes."""
    chance = random.Random(1)
    words = [chance.randbytes(size).hex().encode() for size in range(1, 40)]
    for data in (
        b"".join(number.to_bytes(8, "little") for number in sorted(chance.sample(range(9000), 600))),
        b"".join(chance.randrange(3000).to_bytes(8, "little") for _ in range(600)),
        b" ".join(chance.choices(words, k=400)),
        bytes(chance.choices(range(100), k=3000)),
        bytes(chance.choices(range(12), k=8000)),
        bytes(140_000),
    ):
        for level in (-3, 1, 19):
            yield pa.Codec("zstd", level).compress(data, asbytes=True)


def text() -> Iterator[bytes]:
    """The bits of the first byte are options: see text_fuzzer.cpp."""
    for options, content in (
        (0, 'id,name,day\n1,"a, ""b""\nc",2024-01-31\n2,,2024-02-01\n'),
        (0, "Report\n\nx;y\n1,5;31.01.2024\n1.234,5;01.02.2024\nTotal;\n"),
        (0, "\ufeffa\tb\tc\r\n10:30:00\t2024-01-31T10:30:00.5+05:30\ttrue\r\nNULL\t2024-01-31 00:00:00Z\tfalse\r\n"),
        (0, "sep=|\ra|b|c\r007|1e-3|12/31/2024 1:30 PM\r9223372036854775808|NaN|01/02/2024 11:00 AM\r"),
        (0, "a,b\n" + ('-12.5,"' + "long, " * 12 + '""\n"\n') * 3),  # Past the 64 bytes that are scanned at once.
        (1, "a,b\n1,2\n3\n4,5,6\n7,8\n"),
        (2, "a,b,c\n1\n2,é\n3,x,4\n"),
        (8, '# note\na,b\n1,"#x"\n#\n2,y\n'),
        (64, "# note\na,b\n1,#ff0000\n"),
        (4 | 8 | 64, '# note\na,b\n"x\\"y",1 # more\n"\\\\",2\n'),
        (16 | 32, 'price,share\n"$1,200.50",5%\n-$3,12.5%\n'),
        (128, '{"a": 1, "b": [{"c": "\\u00e9"}]}\n{"a": 2.5, "d": null}\n'),
        (128, '[{"at": "2024-01-31 10:30:00", "ok": true},\n {"at": null, "ok": "\\ud83d\\ude00\\n"}]'),
        (128, '{\n "a": [[1], [], [-1e3]]\n}\n{\n "A": 18446744073709551615\n}'),
        (128, ('{"a": [1.5, {}], "b": "' + "long \\\\" * 10 + '"}\n') * 3),
        (128, '1\n"x"\n[2]\n'),
        (128 | 1, '{"a": 1}\n{"a": \n{"a": 3}\n'),
        (128 | 2, '{"m": {"a": 1, "b": 2}}\n{"m": {"c": 3, "d": 4}}\n'),
        (128 | 4, '{"a": {"b": {"c": {"d": [1]}}}}\n'),
    ):
        yield bytes([options]) + content.encode()


def xml() -> Iterator[bytes]:
    yield b"<r><a><b>x &amp; &#60;&#x3e; &quot;&apos;&lt;&gt;</b></a><a></a></r>"


def substrait() -> Iterator[bytes]:
    from datafusion import SessionContext
    from datafusion.substrait import Producer

    context = SessionContext()
    context.from_arrow(pa.table({"a": [1], "b": ["x"]}), "t")
    for query in SUBSTRAIT_QUERIES:
        yield Producer.to_substrait_plan(context.sql(query).logical_plan(), context).encode()


SEEDS = {
    make.__name__: make
    for make in (arrow, orc, page, parquet, snappy, sql_binder, sql_parser, substrait, text, xml, zstd)
}

if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (folder / f"seed-{number}").write_bytes(seed)
