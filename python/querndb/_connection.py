"""Connections, which are also the cursors of PEP 249."""

from __future__ import annotations

import os
import sys

from querndb import _core
from querndb._errors import ConnectionException, InvalidInputException
from querndb._fetching import Fetching, describe
from querndb._pipes import names_a_pipe
from querndb._progress import Progress
from querndb._quoting import parse_one, quote_name, quote_table
from querndb._relation import Relation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from types import FrameType
    from typing import IO, Any, Literal

    from querndb._fetching import Description, Row

    Parameters = Sequence[object] | Mapping[str, object] | None
    Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | IO[Any]

# The names that DuckDB's module takes from pandas, and those of SQL.
_READER_OPTIONS = {
    "date_format": "dateformat",
    "decimal": "decimal_separator",
    "delimiter": "delim",
    "dtype": "types",
    "escapechar": "escape",
    "lineterminator": "new_line",
    "na_values": "nullstr",
    "quotechar": "quote",
    "skiprows": "skip",
    "timestamp_format": "timestampformat",
}
_PANDAS_TYPES = {"float32": "FLOAT", "float64": "DOUBLE", "object": "VARCHAR", "str": "VARCHAR"}


def _values_of(parameters: Any) -> Sequence[object] | dict[Any, Any] | None:
    if parameters is None or isinstance(parameters, (tuple, list, dict)):
        return parameters
    if hasattr(parameters, "items"):
        return dict(parameters.items())
    if isinstance(parameters, (str, bytes, set)) or not hasattr(parameters, "__iter__"):
        raise InvalidInputException(f"parameters must be a sequence or a mapping, not {type(parameters).__name__}")
    return list(parameters)


class Connection(Fetching):
    """Runs SQL on a database in memory. `connect()` makes one.

    Threads may share a connection for `sql()` and relations. It has one result of `execute()`, so a thread that uses
    that needs its own `cursor()`.
    """

    def __init__(self, session: _core.Session) -> None:
        self._open_session: _core.Session | None = session
        self._result: _core.Result | None = None
        self._result_table: _core.Table | None = None
        self._progress = Progress()
        session.set_progress_handler(self._progress)
        self.rowcount = -1
        """The rows that the last `execute()` or `executemany()` changed, or -1 if it was of another kind."""

    @property
    def _session(self) -> _core.Session:
        if self._open_session is None:
            raise ConnectionException("the connection is closed")
        return self._open_session

    def _table_of(self, data: object, name: str) -> _core.Table:
        if isinstance(data, Relation) and data._connection is self:
            return data._query
        from querndb._tables import table_of

        return table_of(data, name)

    def _find_variable(self, name: str) -> _core.Table | None:
        """Looks among the local and global variables of the code that called this package."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__package__") == "querndb":
            frame = frame.f_back
        for variables in (frame.f_locals, frame.f_globals) if frame else ():
            if name in variables:
                return self._table_of(variables[name], name)
        return None

    def _run_all_but_last(self, query: str) -> _core.Statement | None:
        if not isinstance(query, str):
            raise InvalidInputException(f"a query must be a str, not {type(query).__name__}")
        session = self._session
        statements = session.parse(query)
        for statement in statements[:-1]:
            session.execute(statement, None, self._find_variable).discard()
        return statements[-1] if statements else None

    def _run(self, text: str, parameters: Sequence[object] = (), **tables: _core.Table) -> _core.Result:
        return self._session.execute(parse_one(text), parameters, tables.get)

    # PEP 249.

    def execute(self, query: str, parameters: Parameters = None) -> Connection:
        """Runs the statements of `query`, and opens the result of the last, which alone gets the parameters.

        `?` and `$1` take their values from a sequence, and `$name` from a mapping.
        """
        self._result, self._result_table, self.rowcount = None, None, -1
        if statement := self._run_all_but_last(query):
            self._result = self._session.execute(statement, _values_of(parameters), self._find_variable)
            if not self._result.has_rows and statement.changes_rows:
                self.rowcount = self._result.num_changed_rows
        return self

    def executemany(self, query: str, parameters: Iterable[Parameters]) -> Connection:
        """Runs the last statement of `query` once for each set of parameters."""
        self._result, self._result_table, self.rowcount = None, None, -1
        if statement := self._run_all_but_last(query):
            num_changed = 0
            for values in parameters:
                if self._result:
                    self._result.discard()
                self._result = self._session.execute(statement, _values_of(values), self._find_variable)
                num_changed += self._result.num_changed_rows
            self.rowcount = num_changed if statement.changes_rows else -1
        return self

    def _part_of_result(self) -> _core.Result:
        if self._result is None:
            self._session  # noqa: B018
            raise InvalidInputException("there is no result to fetch: call execute() first")
        if not self._result.has_rows:
            self._result = self._run('SELECT $1::BIGINT AS "Count" WHERE $1 >= 0', [self.rowcount])
        return self._result

    def _rest_of_result(self) -> _core.Result:
        return self._part_of_result()

    @property
    def description(self) -> Description | None:
        """For each column of the result: its name, its SQL type, and for a DECIMAL its precision and scale."""
        if self._result is None or (not self._result.has_rows and self.rowcount < 0):
            return None
        return describe(self._part_of_result().fields)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def cursor(self) -> Connection:
        """Another connection to the same database. It shares the registered tables and functions."""
        cursor = Connection(self._session.duplicate())
        if self._progress.handler != self._progress.draw_bar:
            cursor._progress.handler = self._progress.handler
        return cursor

    duplicate = cursor

    def begin(self) -> Connection:
        """Starts a transaction. Outside one, each statement commits itself."""
        self._run("BEGIN")
        return self

    def commit(self) -> Connection:
        """Commits the open transaction, if there is one."""
        return self._end_transaction("COMMIT")

    def rollback(self) -> Connection:
        """Undoes the open transaction, if there is one."""
        return self._end_transaction("ROLLBACK")

    def _end_transaction(self, statement: str) -> Connection:
        if self._session.in_transaction:
            self._run(statement)
        return self

    def close(self) -> None:
        """Lets go of the connection. The database goes with its last connection and stream."""
        self._result = self._result_table = self._open_session = None

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def install_extension(self, /, extension: str, **options: object) -> None:
        """Does nothing for what is built in, such as "httpfs" and "json", and refuses any other."""
        self._run(f"LOAD {quote_name(extension)}")

    load_extension = install_extension

    def interrupt(self) -> None:
        """Makes the running statement and the open results raise InterruptException. Any thread may call it."""
        self._session.cancel()

    def query_progress(self) -> float:
        """How much of the running statement is done, in percent, or -1. Any thread may call it."""
        fraction = self._progress.fraction
        return -1.0 if fraction is None else 100 * fraction

    def set_progress_handler(self, handler: Callable[[float], object] | None) -> None:
        """Replaces the progress bar by `handler`, which gets a fraction about 20 times a second, or by nothing.

        An exception that it raises stops the statement.
        """
        self._progress.handler = handler

    # Relations.

    def sql(self, query: str, *, alias: str = "", params: Parameters = None) -> Relation | Any:
        """A lazy relation if the last statement of `query` gives rows. Any other statement runs now, and gives None."""
        statement = self._run_all_but_last(query)
        if statement is None:
            return None
        values = _values_of(params)
        # A relation is bound now and again when it runs, but a pipe can be opened only once.
        if statement.is_query and not names_a_pipe(query, values):
            return Relation(self, statement, alias, values)
        result = self._session.execute(statement, values, self._find_variable)
        return Relation._of_result(self, result, alias) if result.has_rows else None

    query = from_query = sql

    def from_substrait(self, plan: bytes) -> Relation:
        """The rows of a Substrait plan in its binary form. Its tables are found as those of a query are."""
        return self.table_function("from_substrait", [plan])

    def table(self, table_name: str) -> Relation:
        """A table or view."""
        relation = Relation(self, parse_one(f"FROM {quote_table(table_name)}"), table_name.rpartition(".")[2])
        relation._table_name = table_name
        return relation

    def view(self, view_name: str) -> Relation:
        """As `table`."""
        return self.table(view_name)

    def values(self, *rows: Sequence[object]) -> Relation:
        """Rows of Python values, with the columns col0, col1 and so on."""
        text = ", ".join(f"({', '.join('?' * len(row))})" for row in rows)
        return self.sql(f"VALUES {text}", params=[value for row in rows for value in row])

    def table_function(self, /, name: str, parameters: Sequence[object] | None = None, **options: object) -> Relation:
        """The rows of a table function. Options that are None are left out."""
        parameters = parameters or ()
        options = {option: value for option, value in options.items() if value is not None}
        arguments = ["?"] * len(parameters) + [f"{quote_name(option)} := ?" for option in options]
        return self.sql(f"FROM {quote_name(name)}({', '.join(arguments)})", params=[*parameters, *options.values()])

    def _read(self, function: str, paths: Any, options: dict[str, object]) -> Relation:
        if hasattr(paths, "read"):
            return self._read_object(function, paths, options)
        paths = os.fspath(paths) if isinstance(paths, (str, os.PathLike)) else [os.fspath(path) for path in paths]
        options = {_READER_OPTIONS.get(option, option): value for option, value in options.items()}
        return self.table_function(function, [paths], **options)

    def _read_object(self, function: str, file: Any, options: dict[str, object]) -> Relation:
        """It may not be readable twice, so its rows are read now, from a copy."""
        import tempfile

        ((folder,),) = self._run("SELECT current_setting('temp_directory')").fetch_rows(1)
        with tempfile.NamedTemporaryFile(prefix="file-object-", dir=folder if os.path.isdir(folder) else None) as copy:
            while piece := file.read(1 << 20):
                copy.write(piece.encode() if isinstance(piece, str) else piece)
            copy.flush()
            return self._read(function, copy.name, options).materialize()

    def read_csv(self, /, path_or_buffer: Paths, **options: object) -> Relation:
        """CSV files, by path, glob, list or file object. The options are those of SQL's `read_csv`, or DuckDB's."""
        if type(header := options.get("header")) is int:  # As in pandas, it is the header's line.
            if header != 0:
                raise InvalidInputException("header is True, False or 0. skiprows passes over the lines above it")
            options["header"] = True
        if isinstance(types := options.get("dtype"), (dict, list)):
            from querndb._functions import sql_type

            pairs = types.items() if isinstance(types, dict) else enumerate(types)
            names = {key: _PANDAS_TYPES.get(name := sql_type(hint), name) for key, hint in pairs}
            options["dtype"] = names if isinstance(types, dict) else list(names.values())
        return self._read("read_csv", path_or_buffer, options)

    def read_json(self, /, path_or_buffer: Paths, **options: object) -> Relation:
        """JSON files, by path, glob or list. The options are those of SQL's `read_json`."""
        return self._read("read_json", path_or_buffer, options)

    def read_parquet(self, /, path_or_buffer: Paths, binary_as_string: bool = False, **options: object) -> Relation:
        """Parquet files, by path, glob or list. The options are those of SQL's `read_parquet`."""
        options.pop("compression", None)  # Each file names its own.
        return self._read("read_parquet", path_or_buffer, {"binary_as_string": binary_as_string or None, **options})

    from_csv_auto = read_csv
    from_parquet = read_parquet

    def from_arrow(self, arrow_object: object) -> Relation:
        """A relation over anything that `register` takes."""
        return Relation._of_table(self, self._table_of(arrow_object, "data"))

    def from_df(self, df: object) -> Relation:
        """As `from_arrow`."""
        return self.from_arrow(df)

    def register(self, view_name: str, python_object: object) -> Connection:
        """Gives a name in SQL to a relation, a data frame, NumPy arrays or an Arrow object, as it is now."""
        self._session.register_table(view_name, self._table_of(python_object, view_name))
        return self

    def unregister(self, view_name: str) -> Connection:
        """Takes back a name that `register` gave."""
        self._session.register_table(view_name, None)
        return self

    def append(self, table_name: str, df: object, *, by_name: bool = False) -> Connection:
        """Inserts the rows of anything that `register` takes."""
        self.from_arrow(df).insert_into(table_name, by_name=by_name)
        return self

    # Functions.

    def create_function(
        self,
        name: str,
        function: Callable[..., object],
        parameters: Sequence[object] | None = None,
        return_type: object = None,
        *,
        type: Literal["native", "arrow"] = "native",
        null_handling: Literal["default", "special"] = "default",
        exception_handling: Literal["default", "return_null"] = "default",
        side_effects: bool | None = None,
    ) -> Connection:
        """Adds or replaces a scalar function.

        Types are SQL names or Python classes, and by default come from the annotations. An "arrow" function takes and
        gives a pyarrow array for a batch of rows. A NULL argument gives NULL, unless `null_handling` is "special". A
        function that may give another result for the same arguments needs `side_effects`, which is assumed of one that
        can be called without any.
        """
        from querndb import _functions

        is_batched = _choice("type", type, "native", "arrow")
        self._session.register_function(
            name,
            _functions.on_batches(function) if is_batched else function,
            "arrow" if is_batched else "native",
            _functions.parameter_types(parameters, function),
            _functions.result_type(return_type, function),
            skips_nulls=not _choice("null_handling", null_handling, "default", "special"),
            is_volatile=_functions.needs_no_argument(parameters, function) if side_effects is None else side_effects,
            ignores_errors=_choice("exception_handling", exception_handling, "default", "return_null"),
        )
        return self

    def create_aggregate(
        self,
        name: str,
        aggregate: Any,
        parameters: Sequence[object] | None = None,
        return_type: object = None,
        *,
        null_handling: Literal["default", "special"] = "default",
    ) -> Connection:
        """Adds or replaces an aggregate function.

        `aggregate` is a function that takes a list of the group's values for each argument, or a class with `step` and
        `finalize`, as in sqlite3. Rows with a NULL are left out, unless `null_handling` is "special". No rows give
        NULL.
        """
        from querndb import _functions

        is_class = hasattr(aggregate, "step")
        types = _functions.parameter_types(parameters, aggregate.step if is_class else aggregate, int(is_class))
        if types and parameters is None and not is_class:
            types = [each[:-2] if each and each.endswith("[]") else None for each in types]
        self._session.register_function(
            name,
            _functions.on_groups(aggregate, not _choice("null_handling", null_handling, "default", "special")),
            "aggregate",
            types,
            _functions.result_type(return_type, aggregate.finalize if is_class else aggregate),
        )
        return self

    def create_table_function(
        self, name: str, function: Callable[..., Any], columns: Mapping[str, object] | None = None
    ) -> Connection:
        """Adds or replaces a function for FROM, which takes constant arguments, by position or name.

        With `columns`, the names and types, it gives or yields rows. Without, it gives a data frame or an Arrow object.
        """
        from querndb import _functions, _tables

        def open_table(*args: object, **kwargs: object) -> _core.Table:
            return _tables.table_of(function(*args, **kwargs), name)

        opener = open_table if columns is None else _functions.on_rows(name, function, columns)
        self._session.register_function(name, opener, "table")
        return self

    def remove_function(self, name: str) -> Connection:
        """Removes a function of any of the three kinds."""
        self._session.unregister_function(name)
        return self


def _choice(option: str, value: str, default: str, other: str) -> bool:
    if value.lower() not in (default, other):
        raise InvalidInputException(f"{option} must be {default!r} or {other!r}, not {value!r}")
    return value.lower() == other
