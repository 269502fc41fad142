"""The ways to fetch rows, which connections and relations share."""

from __future__ import annotations

import sys

from querndb._errors import InvalidInputException

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    import pandas
    import polars
    import pyarrow

    from querndb import _core

    Row = tuple[Any, ...]
    Description = list[tuple[str, str, None, None, int | None, int | None, None]]

BATCH_SIZE = 131072


def describe(fields: list[tuple[str, str]]) -> Description:
    description: Description = []
    for name, sql_type in fields:
        is_decimal = sql_type.startswith("DECIMAL(") and sql_type.endswith(")")
        precision, scale = map(int, sql_type[len("DECIMAL(") : -1].split(",")) if is_decimal else (None, None)
        description.append((name, sql_type, None, None, precision, scale, None))
    return description


def _positive(size: int) -> int:
    if size < 1:
        raise InvalidInputException(f"a batch needs at least 1 row, not {size}")
    return size


class Fetching:
    """On a connection, each method takes up where the one before left off. A relation mostly runs anew."""

    arraysize = 1
    """The rows that `fetchmany` gives by default."""

    def _part_of_result(self) -> _core.Result:
        """The open result, for a fetch that may leave rows."""
        raise NotImplementedError

    def _rest_of_result(self) -> _core.Result:
        """The result for a fetch that takes all the rows that are left."""
        raise NotImplementedError

    def fetchone(self) -> Row | None:
        """The next row, or None at the end."""
        rows = self._part_of_result().fetch_rows(1)
        return rows[0] if rows else None

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """The next `size` rows, or as many as are left."""
        return self._part_of_result().fetch_rows(max(self.arraysize if size is None else size, 0))

    def fetchall(self) -> list[Row]:
        """The rows, as tuples."""
        return self._rest_of_result().fetch_rows(sys.maxsize)

    def fetchnumpy(self, *, decimal_as_float: bool = False) -> dict[str, Any]:
        """A NumPy array for each column. It is a masked array if the column has a NULL."""
        from querndb._frames import to_numpy

        return to_numpy(self._rest_of_result(), decimal_as_float)

    def df(self, *, date_as_object: bool = False, decimal_as_float: bool = False) -> pandas.DataFrame:
        """A pandas DataFrame. DECIMAL values stay exact, as `Decimal` objects, unless `decimal_as_float`."""
        from querndb._frames import to_pandas

        return to_pandas(self._rest_of_result(), sys.maxsize, date_as_object, decimal_as_float)

    def fetch_df_chunk(
        self, vectors_per_chunk: int = 1, *, date_as_object: bool = False, decimal_as_float: bool = False
    ) -> pandas.DataFrame:
        """The next `vectors_per_chunk` times 2,048 rows, as a pandas DataFrame. It is empty at the end."""
        from querndb._frames import to_pandas

        return to_pandas(self._part_of_result(), _positive(vectors_per_chunk) * 2048, date_as_object, decimal_as_float)

    def pl(self, batch_size: int = BATCH_SIZE, *, lazy: bool = False) -> polars.DataFrame | Any:
        """A Polars DataFrame, or with `lazy` a LazyFrame over it."""
        from querndb._frames import to_polars

        frame = to_polars(self._rest_of_result(), _positive(batch_size))
        return frame.lazy() if lazy else frame

    def to_arrow_table(self, batch_size: int = BATCH_SIZE) -> pyarrow.Table:
        """A pyarrow Table, in chunks of at most `batch_size` rows."""
        from querndb._frames import to_arrow_table

        return to_arrow_table(self._rest_of_result(), _positive(batch_size))

    def to_arrow_reader(self, batch_size: int = BATCH_SIZE) -> pyarrow.RecordBatchReader:
        """A pyarrow stream, in constant memory. Later statements on the connection do not disturb it."""
        from querndb._frames import to_arrow_reader

        return to_arrow_reader(self._rest_of_result(), _positive(batch_size))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The Arrow PyCapsule interface, by which any library can stream the rows."""
        return self._rest_of_result().arrow_stream(BATCH_SIZE)

    fetchdf = fetch_df = to_df = df
    fetch_arrow_table = to_arrow_table
    arrow = fetch_arrow_reader = to_arrow_reader

    def fetch_record_batch(self, rows_per_batch: int = BATCH_SIZE) -> pyarrow.RecordBatchReader:
        """As `to_arrow_reader`."""
        return self.to_arrow_reader(rows_per_batch)

    def iter_rows(self, batch_size: int = 1024) -> Iterator[Row]:
        """The rows, one by one, in constant memory."""
        result = self._rest_of_result()
        batches = iter(lambda: result.fetch_rows(_positive(batch_size)), [])
        return (row for rows in batches for row in rows)

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows, as dicts by the names of the columns."""
        from querndb._frames import unique_names

        result = self._rest_of_result()
        names = unique_names(result)
        return [dict(zip(names, row, strict=True)) for row in result.fetch_rows(sys.maxsize)]
