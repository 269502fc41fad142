"""Data frames, arrays and Arrow streams as tables. No library is imported: an object's library is loaded already."""

from __future__ import annotations

import sys
import weakref
from typing import Any

from querndb import _core
from querndb._errors import InvalidInputException, NotImplementedException

_NUMBER_TYPES = {
    "b1": "BOOLEAN",
    "i1": "TINYINT",
    "i2": "SMALLINT",
    "i4": "INTEGER",
    "i8": "BIGINT",
    "u1": "UTINYINT",
    "u2": "USMALLINT",
    "u4": "UINTEGER",
    "u8": "UBIGINT",
    "f4": "FLOAT",
    "f8": "DOUBLE",
}
_TIMESTAMP_TYPES = {"s": "TIMESTAMP_S", "ms": "TIMESTAMP_MS", "us": "TIMESTAMP", "ns": "TIMESTAMP_NS"}

# A reader that has been scanned looks merely empty, so each keeps its table, which knows that it is spent.
_tables_of_readers: weakref.WeakKeyDictionary[Any, _core.Table] = weakref.WeakKeyDictionary()


def _is_a(value: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in classes))


def table_of(data: Any, name: str) -> _core.Table:
    """`name` is for messages and plans."""
    label = f'{type(data).__name__} "{name}"'
    if _is_a(data, "pandas", "DataFrame", "Series"):
        return _pandas_table(data if data.ndim == 2 else data.to_frame(), label)
    if _is_a(data, "polars", "DataFrame", "LazyFrame", "Series"):
        return _polars_table(data, label)
    if _is_a(data, "pyarrow", "Table", "RecordBatch"):
        # A cast back to an ordered dictionary would make up its order.
        types = {position: each for position, each in enumerate(data.schema.types) if "ordered=1" not in str(each)}
        return _core.arrow_table(label, data.__arrow_c_stream__(), types, {})
    if _is_a(data, "pyarrow", "ChunkedArray"):
        return _core.arrow_table(label, data.__arrow_c_stream__(), {}, {})
    if _is_a(data, "pyarrow.dataset", "Dataset"):
        return _stream_table(lambda: data.scanner().to_reader().__arrow_c_stream__(), label)
    if _is_a(data, "pyarrow.dataset", "Scanner"):
        return _stream_table(lambda: data.to_reader().__arrow_c_stream__(), label)
    if _is_a(data, "querndb._connection", "Connection"):
        return _cursor_table(data, label)
    if hasattr(data, "__arrow_c_stream__"):
        is_read_once = hasattr(data, "read_next_batch") or hasattr(data, "__next__")
        return _reader_table(data, label) if is_read_once else _stream_table(data.__arrow_c_stream__, label)
    if hasattr(data, "__arrow_c_array__"):
        return _core.arrow_array_table(label, *data.__arrow_c_array__())
    if type(data).__name__ == "PyCapsule":
        return _core.arrow_stream(label, data, None)
    if _is_a(data, "numpy", "ndarray") and data.ndim in (1, 2):
        names = data.dtype.names
        data = {field: data[field] for field in names} if names else dict(enumerate(data if data.ndim == 2 else [data]))
        data = data if names else {f"column{position}": array for position, array in data.items()}
    if isinstance(data, dict) and all(
        isinstance(v, (list, tuple)) or _is_a(v, "numpy", "ndarray") for v in data.values()
    ):
        return _core.table_of_columns(label, [_plain_column(str(key), values) for key, values in data.items()])
    raise InvalidInputException(
        f"the {label} cannot be queried. Quern reads relations, pandas and Polars frames, NumPy arrays, "
        "dicts of columns and whatever has the Arrow PyCapsule interface"
    )


def _stream_table(open_stream: Any, label: str) -> _core.Table:
    return _core.arrow_stream(label, open_stream(), open_stream)


def _reader_table(reader: Any, label: str) -> _core.Table:
    try:
        table = _tables_of_readers.get(reader)
    except TypeError:  # It has no weak references.
        return _core.arrow_stream(label, reader.__arrow_c_stream__(), None)
    if table is None:
        table = _tables_of_readers[reader] = _core.arrow_stream(label, reader.__arrow_c_stream__(), None)
    return table


def _cursor_table(cursor: Any, label: str) -> _core.Table:
    """Like a reader, each result of a cursor has one table, which knows when it is spent."""
    table: _core.Table | None = cursor._result_table
    if table is None:
        if cursor._part_of_result().is_used_up():
            raise InvalidInputException(f"the rows of the {label} have all been fetched. Execute its query again")
        table = cursor._result_table = _core.arrow_stream(label, cursor.__arrow_c_stream__(), None)
    return table


def _polars_table(data: Any, label: str) -> _core.Table:
    polars = sys.modules["polars"]
    if not isinstance(data, polars.DataFrame):
        data = data.to_frame() if isinstance(data, polars.Series) else data.collect()
    dtypes, labels = {}, {}
    wide = (polars.Int128, polars.UInt128)
    for position, dtype in enumerate(data.dtypes):
        if isinstance(dtype, polars.Object):
            raise NotImplementedException(f'column "{data.columns[position]}" of the {label} has the dtype Object')
        if dtype.is_nested() or isinstance(dtype, (polars.Enum, polars.Categorical, *wide)):
            dtypes[position] = dtype
        if isinstance(dtype, polars.Enum):
            labels[position] = _core.arrow_column("", dtype.categories.__arrow_c_stream__())
        if isinstance(dtype, wide):  # Arrow has no such integers.
            data = data.with_columns(polars.nth(position).cast(polars.Decimal(38, 0)))
    return _core.arrow_table(label, data.__arrow_c_stream__(), dtypes, labels)


def _pandas_table(frame: Any, label: str) -> _core.Table:
    # While this copy lives, pandas copies a column before it changes it.
    frame = frame.copy(deep=False)
    index = frame.index
    columns = []
    for position, name in enumerate(index.names):
        level = index.get_level_values(position) if index.nlevels > 1 else index
        if (
            name is None
            and (index.nlevels > 1 or level.dtype.kind not in "iu")
            and (len(level) > 0 or level.dtype != object)
        ):
            name = f"level_{position}" if index.nlevels > 1 else "index"
        if name is None or (name in frame.columns and level.to_series(index=index).equals(frame[name])):
            continue
        is_taken = str(name).lower() in (str(column).lower() for column in frame.columns)
        columns.append(_pandas_column(f"{name}_index" if is_taken else str(name), level))
    columns += [_pandas_column(str(name), series) for name, series in frame.items()]
    return _core.table_of_columns(label, columns, owner=frame)


def _pandas_column(name: str, series: Any) -> _core.Column:
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    dtype = series.dtype
    if isinstance(dtype, numpy.dtype):
        return _numpy_column(name, series.values, keeps_nan=False)
    array = series.array
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _core.arrow_column(name, array.__arrow_array__().__arrow_c_stream__())
    if isinstance(dtype, pandas.CategoricalDtype):
        return _core.category_column(array.codes, _pandas_column(name, dtype.categories), dtype)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        zone = _zone_name(dtype.tz)
        return _core.number_column(name, "TIMESTAMPTZ", array.asi8, has_sentinels=True, unit=dtype.unit, zone=zone)
    if isinstance(array, (pandas.arrays.IntegerArray, pandas.arrays.FloatingArray, pandas.arrays.BooleanArray)):
        return _numpy_column(name, array._data, keeps_nan=True, mask=array._mask)
    if isinstance(dtype, pandas.StringDtype):
        return _core.object_column(name, "VARCHAR", _unchanging(numpy.asarray(array)), False)
    return _numpy_column(name, numpy.asarray(array), keeps_nan=False)


def _zone_name(zone: Any) -> str:
    """As Arrow spells it, or empty if it has no name."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None:
        return ""
    minutes = int(offset.total_seconds()) // 60
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}" if minutes else "UTC"


def _plain_column(name: str, values: Any) -> _core.Column:
    if isinstance(values, (list, tuple)):
        return _object_column(name, tuple(values), keeps_nan=True)
    if _is_a(values, "numpy.ma", "MaskedArray"):
        return _numpy_column(name, values.data, keeps_nan=True, mask=sys.modules["numpy.ma"].getmaskarray(values))
    return _numpy_column(name, values, keeps_nan=True)


def _unchanging(objects: Any) -> Any:
    """Workers read strings without the GIL, so none may be replaced and freed under them."""
    return objects.copy() if objects.flags.writeable else objects


def _object_column(name: str, objects: Any, keeps_nan: bool) -> _core.Column:
    from querndb._values import column_type

    return _core.object_column(name, column_type(objects, keeps_nan), objects, keeps_nan)


def _numpy_column(name: str, values: Any, keeps_nan: bool, mask: Any = None) -> _core.Column:
    numpy = sys.modules["numpy"]
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if values.dtype == numpy.float16:
        values = values.astype(numpy.float32)
    kind = values.dtype.kind
    if number_type := _NUMBER_TYPES.get(values.dtype.str[1:]):
        return _core.number_column(name, number_type, values, mask, has_sentinels=kind == "f" and not keeps_nan)
    if kind in "mM":
        return _time_column(name, values if mask is None else numpy.where(mask, values.dtype.type("NaT"), values))
    if kind not in "OSTU":
        raise NotImplementedException(f'column "{name}" has the dtype {values.dtype}, which no SQL type holds')
    objects = values.astype(object, copy=False)
    return _object_column(name, _unchanging(objects) if mask is None else numpy.where(mask, None, objects), keeps_nan)


def _time_column(name: str, values: Any) -> _core.Column:
    numpy = sys.modules["numpy"]
    unit, step = numpy.datetime_data(values.dtype)
    kind = values.dtype.kind
    if unit in ("ps", "fs", "as") or (kind == "m" and unit in ("Y", "M")):
        raise NotImplementedException(f'column "{name}" has the dtype {values.dtype}, which no SQL type holds')
    if unit in ("Y", "M", "W", "D") and kind == "M":
        days, is_null = values.astype("M8[D]").view("i8"), numpy.isnat(values)
        if (abs(days[~is_null]) < 2**31 - 1).all():
            return _core.number_column(name, "DATE", days.astype("i4"), is_null)
    if unit not in _TIMESTAMP_TYPES or step != 1:
        unit = unit if unit in _TIMESTAMP_TYPES else "s"
        values = values.astype(f"{kind}8[{unit}]")
    if kind == "m":
        return _core.number_column(name, "INTERVAL", values.view("i8"), has_sentinels=True, unit=unit)
    return _core.number_column(name, _TIMESTAMP_TYPES[unit], values.view("i8"), has_sentinels=True)
