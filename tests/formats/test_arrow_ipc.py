"""Arrow files and streams, both ways, against pyarrow and Polars."""

import datetime
import decimal
import random
import subprocess
import uuid

import polars as pl
import pyarrow as pa
import pytest

from support.file_checks import check_damage, check_reading
from support.random_tables import BYTES, FLAT, maybe, random_table

CODECS = [None, "lz4", "zstd"]
LEAVES = [kind for kind in FLAT if kind == pa.string() or kind not in BYTES]  # See other_layouts for bytes.


def write(path, batches, **options):
    """A stream or a file, by the path's ending."""
    new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
    with new(path, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write(batch)
    return path


def read(path):
    table = (pa.ipc.open_stream if path.suffix == ".arrows" else pa.ipc.open_file)(path).read_all()
    table.validate(full=True)
    return table


@pytest.mark.parametrize("seed", range(12, 18))
def test_round_trip_with_pyarrow(quern, duck, seed):
    table = random_table(seed, rows=2300, leaves=LEAVES)
    ending, codec = [".arrow", ".arrows"][seed % 2], CODECS[seed % 3]
    write(quern.folder / f"in{ending}", table.to_batches(1501), compression=codec)
    check_reading(quern, duck, f"'in{ending}'", table)
    quern.csv(f"COPY (FROM 'in{ending}') TO 'out{ending}' (COMPRESSION {codec or 'none'})")
    duck.connection.register("copied", read(quern.folder / f"out{ending}"))
    assert duck.rows("FROM copied") == duck.rows("FROM written")


@pytest.mark.parametrize("seed", range(3))
def test_round_trip_with_polars(quern, duck, seed):
    table = random_table(10 + seed, rows=2300, leaves=LEAVES, maps=False)
    frame = pl.from_arrow(table)
    frame.write_ipc(quern.folder / "in.feather", compression=CODECS[seed] or "uncompressed")
    frame.write_ipc_stream(quern.folder / "in.arrows")
    check_reading(quern, duck, "'in.feather'", table)
    quern.csv(f"COPY (FROM 'in.arrows') TO 'out.feather' (COMPRESSION {CODECS[seed] or 'none'})")
    assert pl.read_ipc(quern.folder / "out.feather").cast(frame.schema).equals(frame)


def other_layouts(rows):
    """Pairs of an array and a plainer one with the same values."""
    generator = random.Random(1)

    def draw(kind, null_rate=0.2):
        return pa.array([maybe(generator, kind, null_rate) for _ in range(rows)], kind)

    text, numbers, lists = draw(pa.string()), draw(pa.int32()), draw(pa.list_(pa.string()))
    prices, dates = draw(pa.decimal128(7, 2)), draw(pa.date32())
    halves = pa.array([row % 500 / 4 for row in range(rows)], pa.float32())
    triples = pa.array([None if row % 7 == 0 else [row, None, -row] for row in range(rows)])
    runs = pa.array([None if row // 50 % 4 == 0 else f"run {row // 50}" for row in range(rows)])
    casts = [(text, pa.large_string()), (text, pa.string_view()), (draw(pa.binary()), pa.binary_view())]
    casts += [(prices, kind(7, 2)) for kind in (pa.decimal32, pa.decimal64, pa.decimal256)]
    casts += [(dates, pa.date64()), (halves, pa.float16()), (triples, pa.list_(pa.int64(), 3))]
    casts += [(lists, pa.large_list(pa.string_view())), (runs, pa.dictionary(pa.uint16(), pa.string()))]
    yield from ((plain.cast(kind), plain) for plain, kind in casts)
    yield from ((pa.array(lists.to_pylist(), kind(pa.string())), lists) for kind in (pa.list_view, pa.large_list_view))
    yield pa.array(runs.to_pylist(), pa.run_end_encoded(pa.int32(), pa.string())), runs
    yield pa.array(lists.to_pylist(), pa.list_(pa.dictionary(pa.int32(), pa.string()))), lists
    yield from ((array, array) for array in map(draw, BYTES))
    yield pa.nulls(rows), pa.nulls(rows, pa.int8())

    codes = pa.array([generator.choice([5, 2]) for _ in range(rows)], pa.int8())
    chosen = zip(codes.to_pylist(), numbers.to_pylist(), text.to_pylist(), strict=True)
    members = [{"n": n, "t": None} if code == 5 else {"n": None, "t": t} for code, n, t in chosen]
    structs = pa.array([None if row == {"n": None, "t": None} else row for row in members])
    yield pa.UnionArray.from_sparse(codes, [numbers, text], ["n", "t"], [5, 2]), structs
    yield (
        pa.UnionArray.from_dense(codes, pa.array(range(rows), pa.int32()), [numbers, text], ["n", "t"], [5, 2]),
        structs,
    )


@pytest.mark.parametrize(
    "options", [{}, {"compression": "lz4"}, {"metadata_version": pa.ipc.MetadataVersion.V4}], ids=str
)
def test_other_layouts(quern, duck, options):
    rows = 2300 if options else 9000  # More than is read at a time.
    ids = pa.array(range(rows))
    arrays, plain = zip((ids, ids), *other_layouts(rows), strict=True)
    names = ["id", *(f"c{number}" for number in range(1, len(arrays)))]
    write(quern.folder / "t.arrow", [pa.table(arrays, names)], **options)
    check_reading(quern, duck, "'t.arrow'", pa.table(plain, names))


@pytest.mark.parametrize(("binary", "text"), [(pa.binary(), pa.string()), (pa.binary_view(), pa.string_view())])
def test_any_bytes_may_lie_behind_a_null(quern, binary, text):
    values = pa.array(["été".encode(), b"a\xf0", b"longer than inline", b"longer than inline\xf0", b"oat"], binary)
    texts = pa.Array.from_buffers(text, len(values), [pa.py_buffer(bytes([0b10101])), *values.buffers()[1:]])
    texts.validate(full=True)
    write(quern.folder / "t.arrow", [pa.table({"s": texts})])
    rows = quern.rows("SELECT reverse(s), length_grapheme(s)::VARCHAR, strip_accents(s) FROM 't.arrow'")
    nulls = (None, None, None)
    assert rows == [
        ("été", "3", "ete"),
        nulls,
        ("enilni naht regnol", "18", "longer than inline"),
        nulls,
        ("tao", "3", "oat"),
    ]


def test_types(quern):
    key = uuid.UUID(int=2**127 + 5)
    columns = {
        "u": pa.array([key.bytes], pa.uuid()),
        "j": pa.array(['{"a": 1}'], pa.json_()),
        "i": pa.array([pa.MonthDayNano([14, 3, 5000])]),
        "z": pa.array([1], pa.timestamp("s", "Asia/Tokyo")),
        "s": pa.array([1], pa.timestamp("s")),
        "n": pa.array([1], pa.timestamp("ns")),
        "d": pa.array([datetime.timedelta(seconds=90)], pa.duration("ms")),
        "h": pa.array([decimal.Decimal(10**37)], pa.decimal128(38)),
    }
    write(quern.folder / "t.arrow", [pa.table(columns)])
    types = "UUID JSON INTERVAL TIMESTAMP WITH TIME ZONE TIMESTAMP_S TIMESTAMP_NS INTERVAL DECIMAL(38,0)"
    assert " ".join(row[1] for row in quern.rows("DESCRIBE FROM 't.arrow'")) == types
    quern.csv("COPY (FROM 't.arrow') TO 'out.arrow'")
    columns["z"] = columns["z"].cast(pa.timestamp("us", "UTC"))
    columns["d"] = pa.array([pa.MonthDayNano([0, 0, 90 * 10**9])])
    assert read(quern.folder / "out.arrow").equals(pa.table(columns))


def test_nanoseconds_are_not_dropped_silently(quern):
    write(quern.folder / "t.arrow", [pa.table({"t": pa.array([1001], pa.time64("ns"))})])
    assert "truncate_nanoseconds" in quern.error("FROM 't.arrow'")
    assert quern.rows("FROM read_arrow('t.arrow', truncate_nanoseconds = true)") == [("00:00:00.000001",)]


@pytest.mark.parametrize(("ending", "has_deltas"), [(".arrow", True), (".arrows", True), (".arrows", False)])
def test_dictionaries_that_change(quern, duck, ending, has_deltas):
    words = [None if number == 4 else f"word number {number}" for number in range(60)]
    batches = []
    for number in range(1, 20):
        entries = words[: 3 * number] if has_deltas else words[number // 2 * 3 :][:5]
        indices = pa.array([None if row % 9 == 0 else row * 7 % len(entries) for row in range(130)], pa.int8())
        ids = range(130 * number, 130 * number + 130)
        batches.append(pa.record_batch({"id": ids, "word": pa.DictionaryArray.from_arrays(indices, entries)}))
    write(quern.folder / f"t{ending}", batches, emit_dictionary_deltas=has_deltas, compression="zstd")
    plain = pa.Table.from_pylist([row for batch in batches for row in batch.to_pylist()])
    check_reading(quern, duck, f"'t{ending}'", plain)
    query = "SELECT word, count(*) FROM {} WHERE word IS NULL OR word > 'word number 2' GROUP BY ALL ORDER BY ALL"
    assert quern.rows(query.format(f"'t{ending}'")) == duck.rows(query.format("written"))


def test_sets_partitions_and_empty_tables(quern):
    quern.csv("COPY (SELECT i, i % 3 AS k FROM range(200000) t(i)) TO 'parts' (FORMAT arrow, PARTITION_BY k)")
    assert quern.rows("SELECT count(*), sum(i) FROM read_arrow('parts') WHERE k = 1") == [("66667", "6666700000")]
    assert quern.counter("FROM read_arrow('parts') WHERE k = 1", "files skipped") == 2
    assert quern.counter("SELECT count(*) FROM read_arrow('parts')", "bytes read") == 0
    quern.csv("COPY (SELECT 1 AS i, 'a' AS t WHERE false) TO 'none.arrows'; COPY (SELECT 0.5 AS i) TO 'one.arrow'")
    assert read(quern.folder / "none.arrows").schema.names == ["i", "t"]
    assert quern.rows("FROM read_arrow(['none.arrows', 'one.arrow'])") == [("0.5", None)]
    assert quern.rows("CREATE TABLE t (x DOUBLE); COPY t FROM 'one.arrow'; FROM t")[-1] == ("0.5",)


def test_streams_of_older_writers(quern):
    table = pa.table({"a": [1, 2]})
    path = write(quern.folder / "t.arrows", [table], use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
    path.write_bytes(path.read_bytes()[:-4])  # The end marker is optional.
    assert quern.rows("FROM 't.arrows'") == [("1",), ("2",)]


def test_refusals(quern):
    table = pa.table({"a": ["some text that is long"]})
    file, stream = (write(quern.folder / name, [table]).read_bytes() for name in ("t.arrow", "t.arrows"))
    deep = pa.int8()
    for _ in range(100):
        deep = pa.list_(deep)
    for data, message in [
        (b"", "it is empty"),
        (b"a,b\n1,2\n3,4\n", "neither"),
        (b"FEA1" + bytes(20), "version 1 of Feather"),
        (file[:-20], "cut off"),
        (stream[:-20], "ends early"),
        (stream + stream, "more data follows"),
        (file.replace(b"text", b"te\xfft"), 'batch 0, column "a": the text of row 0'),
        (pa.schema({"a": deep}).serialize().to_pybytes(), "over 100 levels"),
    ]:
        (quern.folder / "bad.arrow").write_bytes(data)
        error = quern.error("FROM 'bad.arrow'")
        assert message in error and 'Arrow file "bad.arrow"' in error
    assert "none, lz4 or zstd" in quern.error("COPY (SELECT 1) TO 'x.arrow' (COMPRESSION gzip)")


@pytest.mark.parametrize(("ending", "codec"), [(".arrow", None), (".arrows", "lz4"), (".arrows", None)])
def test_changed_bytes(quern, ending, codec):
    arrays = [array for array, _ in other_layouts(12)]
    table = pa.table([pa.array(range(245, 257)), *arrays], ["id", *(f"c{n}" for n in range(len(arrays)))])
    if ending == ".arrow":
        table = random_table(3, rows=12)
    check_damage(quern, write(quern.folder / f"t{ending}", [table], compression=codec).read_bytes(), ending)


@pytest.mark.parametrize(("form", "reader"), [("arrows", "arrow"), ("arrow", "arrow"), ("parquet", "parquet")])
def test_pipes(quern, form, reader):
    copy = f"COPY (SELECT range AS n, 'row ' || range AS t FROM range(300000)) TO '/dev/stdout' (FORMAT {form})"
    data = subprocess.run([quern.program, "-c", copy], capture_output=True, check=True).stdout
    query = f"SELECT sum(n), max(t) FROM read_{reader}('/dev/stdin');"
    command = [quern.program, "-csv", "-noheader", "-c", query * 2]
    assert subprocess.run(command, input=data, capture_output=True, check=True).stdout == b"44999850000,row 99999\n" * 2
    cut = subprocess.run(command, input=data[: len(data) // 2 + 1], capture_output=True, check=False)
    assert cut.returncode == 1 and b'"/dev/stdin"' in cut.stderr
