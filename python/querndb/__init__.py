"""Quern, an analytical SQL engine, for files, data frames and Arrow.

    >>> import querndb
    >>> querndb.sql("SELECT 6 * 7").fetchall()
    [(42,)]

The functions that share a name with a method of `Connection` call it on `default_connection()`, or on the one
that is given as `connection`.
"""

from __future__ import annotations

from querndb import _core, func, sqltypes
from querndb._connection import Connection
from querndb._databases import connect, default_connection, set_default_connection
from querndb._dbapi import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Date,
    DateFromTicks,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
)
from querndb._errors import (
    BinderException,
    CatalogException,
    ConnectionException,
    ConstraintException,
    ConversionException,
    DamagedFileException,
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    InternalException,
    InterruptException,
    InvalidInputException,
    IOException,
    NotImplementedException,
    NotSupportedError,
    OperationalError,
    OutOfMemoryException,
    OutOfRangeException,
    ParserException,
    ProgrammingError,
    Warning,
)
from querndb._relation import Relation

TYPE_CHECKING = False  # Importing `typing` would take longer than all of this package.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Concatenate, ParamSpec, TypeVar

    from querndb._values import Interval

    _Arguments = ParamSpec("_Arguments")
    _Result = TypeVar("_Result")
else:

    def __getattr__(name):
        if name != "Interval":
            raise AttributeError(f"module 'querndb' has no attribute {name!r}")
        from querndb._values import Interval

        return Interval


__version__ = _core.version
apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"

# For annotations and isinstance() in programs that were written for DuckDB.
DuckDBPyConnection = Connection
DuckDBPyRelation = Relation


def _on_default(method: Callable[Concatenate[Connection, _Arguments], _Result]) -> Callable[_Arguments, _Result]:
    def function(*args: Any, **kwargs: Any) -> _Result:
        return method(kwargs.pop("connection", None) or default_connection(), *args, **kwargs)

    function.__name__ = function.__qualname__ = method.__name__
    function.__doc__ = method.__doc__
    return function


def df(df: object = None, **options: Any) -> Any:
    """The result as a pandas frame, or a relation over the frame that is given."""
    return fetch_df(**options) if df is None else from_df(df, **options)


def arrow(arrow_object: object = None, **options: Any) -> Any:
    """The result as a pyarrow stream, with batches of the size that is given, or a relation over an Arrow object."""
    if arrow_object is None:
        return to_arrow_reader(**options)
    if isinstance(arrow_object, int):
        return to_arrow_reader(arrow_object, **options)
    return from_arrow(arrow_object, **options)


def query_df(df: object, virtual_table_name: str, sql_query: str, **options: Any) -> Relation | Any:
    """Like `sql`, with a data frame under a name."""
    return from_df(df, **options).query(virtual_table_name, sql_query)


append = _on_default(Connection.append)
begin = _on_default(Connection.begin)
close = _on_default(Connection.close)
commit = _on_default(Connection.commit)
create_aggregate = _on_default(Connection.create_aggregate)
create_function = _on_default(Connection.create_function)
create_table_function = _on_default(Connection.create_table_function)
cursor = _on_default(Connection.cursor)
execute = _on_default(Connection.execute)
executemany = _on_default(Connection.executemany)
fetch_arrow_table = _on_default(Connection.fetch_arrow_table)
fetch_df = _on_default(Connection.fetch_df)
fetch_df_chunk = _on_default(Connection.fetch_df_chunk)
fetch_record_batch = _on_default(Connection.fetch_record_batch)
fetchall = _on_default(Connection.fetchall)
fetchdf = _on_default(Connection.fetchdf)
fetchmany = _on_default(Connection.fetchmany)
fetchnumpy = _on_default(Connection.fetchnumpy)
fetchone = _on_default(Connection.fetchone)
from_arrow = _on_default(Connection.from_arrow)
from_csv_auto = _on_default(Connection.from_csv_auto)
from_df = _on_default(Connection.from_df)
from_parquet = _on_default(Connection.from_parquet)
from_query = _on_default(Connection.from_query)
from_substrait = _on_default(Connection.from_substrait)
install_extension = load_extension = _on_default(Connection.install_extension)
interrupt = _on_default(Connection.interrupt)
pl = _on_default(Connection.pl)
query = _on_default(Connection.query)
read_csv = _on_default(Connection.read_csv)
read_json = _on_default(Connection.read_json)
read_parquet = _on_default(Connection.read_parquet)
register = _on_default(Connection.register)
remove_function = _on_default(Connection.remove_function)
rollback = _on_default(Connection.rollback)
sql = _on_default(Connection.sql)
table = _on_default(Connection.table)
table_function = _on_default(Connection.table_function)
to_arrow_reader = _on_default(Connection.to_arrow_reader)
to_arrow_table = _on_default(Connection.to_arrow_table)
unregister = _on_default(Connection.unregister)
values = _on_default(Connection.values)
view = _on_default(Connection.view)

__all__ = [  # noqa: RUF022
    "BINARY", "Binary", "BinderException", "CatalogException", "Connection", "ConnectionException",
    "ConstraintException", "ConversionException", "DATETIME", "DamagedFileException", "DataError", "DatabaseError",
    "Date", "DateFromTicks", "Error", "IOException", "IntegrityError", "InterfaceError", "InternalError",
    "InternalException", "InterruptException", "Interval", "InvalidInputException", "NUMBER", "NotImplementedException",
    "NotSupportedError", "OperationalError", "OutOfMemoryException", "OutOfRangeException", "ParserException",
    "ProgrammingError", "ROWID", "Relation", "STRING", "Time", "TimeFromTicks", "Timestamp", "TimestampFromTicks",
    "Warning", "apilevel", "append", "arrow", "begin", "close", "commit", "connect", "create_aggregate",
    "create_function", "create_table_function", "cursor", "default_connection", "df", "execute", "executemany",
    "fetch_arrow_table", "fetch_df", "fetch_df_chunk", "fetch_record_batch", "fetchall", "fetchdf", "fetchmany",
    "fetchnumpy", "fetchone", "from_arrow", "from_csv_auto", "from_df", "from_parquet", "from_query", "from_substrait",
    "interrupt", "paramstyle", "pl", "query", "read_csv", "read_json", "read_parquet", "register", "remove_function",
    "rollback", "set_default_connection", "sql", "sqltypes", "table", "table_function", "threadsafety",
    "to_arrow_reader", "to_arrow_table", "unregister", "values", "view",
    "DuckDBPyConnection", "DuckDBPyRelation", "install_extension", "load_extension", "func", "query_df",
]  # fmt: skip
