"""A damaged file gets an error that names it, and never a crash or a huge allocation."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 300
TABLE = pa.table(
    {
        "id": range(ROWS),
        "few": [None if row % 7 == 0 else row % 5 for row in range(ROWS)],
        "flag": [row % 3 == 0 for row in range(ROWS)],
        "price": pa.array(range(ROWS), pa.decimal128(30, 2)),
        "text": [f"some longer text {row % 40}" for row in range(ROWS)],
        "items": [[{"a": row, "b": [None, "x"]}] * (row % 3) for row in range(ROWS)],
    }
)
DELTAS = {"id": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "price": "BYTE_STREAM_SPLIT", "flag": "RLE"}


def write(quern, table=TABLE, **options):
    path = quern.folder / "t.parquet"
    pq.write_table(table, path, store_schema=False, data_page_size=400, write_batch_size=50, **options)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "none"},
        {"compression": "snappy", "use_dictionary": False},
        {"compression": "none", "use_dictionary": False, "column_encoding": DELTAS, "data_page_version": "2.0"},
        {"compression": "zstd", "row_group_size": 100},
    ],
    ids=["dictionary", "plain", "deltas", "zstd"],
)
def test_changed_bytes(quern, options):
    sound = write(quern, **options).read_bytes()
    generator = random.Random(1)
    script = "SET memory_limit = '200MB';"
    for number in range(400):
        data = bytearray(sound)
        for _ in range(generator.randint(1, 3)):
            data[generator.randrange(len(data))] = generator.choice([0, 0x7F, 0xFF, generator.randrange(256)])
        (quern.folder / f"bad{number}.parquet").write_bytes(data)
        script += f"FROM 'bad{number}.parquet' {generator.choice(['', 'WHERE few = 1 AND id < 30'])};\n"
    errors = [line for line in quern.run("-csv", stdin=script).stderr.splitlines() if " Error: " in line]
    assert len(errors) > 50
    # Damage to a column's name or type shows as a query that no longer fits.
    assert [line for line in errors if '"bad' not in line and not line.startswith("Binder")] == []
    assert [line for line in errors if line.startswith("Internal")] == []


@pytest.mark.parametrize("size", [0, 3, 12, 500, -1, -9])
def test_truncated_file(quern, size):
    path = write(quern)
    path.write_bytes(path.read_bytes()[:size])
    assert "t.parquet" in quern.error("SELECT count(*) FROM 't.parquet'")


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_damage_late_in_a_huge_page(quern, duck, codec):
    duck.execute(
        f"COPY (SELECT i || repeat('x', 90) AS s FROM range(100000) r(i)) TO 't.parquet' (COMPRESSION {codec})"
    )
    path = quern.folder / "t.parquet"
    data = path.read_bytes()
    start = len(data) // 2
    path.write_bytes(data[:start] + b"\xff" * 20_000 + data[start + 20_000 :])
    assert '"t.parquet", row group 0, column "s"' in quern.error("SELECT max(len(s)) FROM 't.parquet'")


def test_wrong_checksum(quern):
    path = write(quern, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"longer text 17", b"longer text 71", 1))
    assert 'row group 0, column "text": a page\'s checksum is wrong' in quern.error("FROM 't.parquet'")


@pytest.mark.parametrize("use_dictionary", [True, False])
@pytest.mark.parametrize(
    "values", [[b"ok", b"caf\xe9"], [b"cut \xc3", b"\xa9" + b"x" * 168], [b"cut \xc3", b"x" * 169]]
)
def test_invalid_utf8(quern, use_dictionary, values):
    write(quern, pa.table({"text": pa.array(values).view(pa.string())}), use_dictionary=use_dictionary)
    assert "UTF-8" in quern.error("FROM 't.parquet'")


@pytest.mark.parametrize("field", [2, [2], {"c": 2}])
def test_fields_that_disagree_on_which_struct_is_null(quern, field):
    rows = [None, {"a": 1, "b": field}]
    other = write(quern, pa.table({"s": rows[::-1]}), compression="none", use_dictionary=False).read_bytes()
    path = write(quern, pa.table({"s": rows}), compression="none", use_dictionary=False)
    second_field = pq.read_metadata(path).row_group(0).column(1).data_page_offset
    path.write_bytes(path.read_bytes()[:second_field] + other[second_field:])
    assert 'column "s": a field of a NULL struct has a value' in quern.error("FROM 't.parquet'")


def test_nesting_limit(quern):
    kind = pa.int32()
    for _ in range(101):
        kind = pa.struct([("f", kind)])
    write(quern, pa.table({"deep": pa.nulls(1, kind)}))
    assert "nested more than 100" in quern.error("FROM 't.parquet'")
