"""Lazy relations. Each is a query, which reads the relations that it was made from as it would read views."""

from __future__ import annotations

import operator
import os
import sys

from querndb._errors import CatalogException, InvalidInputException, ParserException
from querndb._fetching import Fetching, describe
from querndb._quoting import parse_one, quote_name, quote_table, quote_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from querndb import _core
    from querndb._connection import Connection
    from querndb._fetching import Description, Row

MAX_SHOWN_ROWS = 10000
_JOINS = {"inner", "left", "right", "full", "outer", "semi", "anti"}
_IS_TAKEN = "FROM quern_table_names() WHERE lower(name) = lower(?)"
_WRITER_OPTIONS = {
    "sep": "delimiter",
    "na_rep": "null",
    "quotechar": "quote",
    "escapechar": "escape",
    "date_format": "dateformat",
    "timestamp_format": "timestampformat",
    "lineterminator": "new_line",
}


def _listed(expressions: Sequence[str]) -> str:
    """The line breaks end any comment."""
    return "\n, ".join(expressions) + "\n"


def _items_of(expressions: str) -> Iterator[str]:
    """Cuts a list at each comma that ends an expression."""
    item = ""
    for piece in expressions.split(","):
        item += piece
        try:
            parse_one(f"SELECT f({item}\n)")
        except ParserException:
            item += ","
        else:
            yield item
            item = ""
    if item:
        yield item[:-1]


def _aggregate_method(function: str) -> Callable[..., Relation]:
    def method(self: Relation, column: str = "*", groups: str = "", projected_columns: str = "") -> Relation:
        return self.apply(function, column, groups, projected_columns=projected_columns)

    method.__name__ = function
    method.__doc__ = f"`{function}(column)` for each of the `groups`, after the `projected_columns`."
    return method


class Relation(Fetching):
    """A query that has been checked but not run. Each fetch runs it, on the tables and files as they are then.

    Its methods take SQL text, and give a new relation. Variables that it names are kept as they were when it was made.
    """

    def __init__(
        self,
        connection: Connection,
        statement: _core.Statement,
        alias: str = "",
        values: Sequence[object] | dict[Any, Any] | None = None,
        inputs: dict[str, _core.Table] | None = None,
    ) -> None:
        tables = dict(inputs or {})
        find_variable: Callable[[str], _core.Table | None] | None = connection._find_variable

        def lookup(name: str) -> _core.Table | None:
            if name not in tables and find_variable and (table := find_variable(name)):
                tables[name] = table
            return tables.get(name)

        try:
            self._query, self._fields = connection._session.bind(statement, values, lookup)
        finally:
            find_variable = None
        self._connection = connection
        self._statement = statement
        self._tables = tables
        self._open: _core.Result | None = None
        self._plan_text: str | None = None
        self._table_name: str | None = None
        # After a join: the text from FROM on, in which the aliases of both sides can still be named.
        self._joined: tuple[str, tuple[str, ...]] | None = None
        self.alias = alias or f"relation_{id(self._query):x}"
        """What the relation is called in the condition of a join."""

    @staticmethod
    def _of_table(connection: Connection, table: _core.Table, alias: str = "") -> Relation:
        return Relation(connection, parse_one('FROM "$table"'), alias, inputs={"$table": table.unnamed()})

    @staticmethod
    def _of_result(connection: Connection, result: _core.Result, alias: str) -> Relation:
        relation = Relation._of_table(connection, result.fetch_table(), alias)
        if result.is_plan:
            relation._plan_text = "\n".join(line for (line,) in relation.fetchall())
        return relation

    def _input(self, connection: Connection) -> tuple[str, dict[str, _core.Table]]:
        """An item of FROM that reads this relation, and the table that it names."""
        name = f"${id(self._query):x}"
        table = self._query if connection is self._connection else connection._table_of(self, self.alias)
        return f'"{name}" AS {quote_name(self.alias)}', {name: table.unnamed()}

    def _source(self) -> tuple[str, tuple[str, ...], dict[str, _core.Table]]:
        if self._joined:
            return *self._joined, self._tables
        text, tables = self._input(self._connection)
        return text, (), tables

    def _derive(self, text: str, tables: dict[str, _core.Table]) -> Relation:
        return Relation(self._connection, parse_one(text), self.alias, inputs=tables)

    def _select(self, columns: str = "*", clauses: str = "", condition: str = "") -> Relation:
        source, conditions, tables = self._source()
        conditions += (f"({condition})",) if condition else ()
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        relation = self._derive(f"SELECT {columns} FROM {source}{where} {clauses}", tables)
        if self._joined and columns == "*" and not clauses:
            relation._joined = (source, conditions)
        return relation

    def _run(self, text: str, parameters: Sequence[object] = ()) -> _core.Result:
        """Runs a statement in which "$rows" is this relation."""
        return self._connection._run(text, parameters, **{"$rows": self._query.unnamed()})

    def _part_of_result(self) -> _core.Result:
        self._open = self._open or self._connection._session.run(self._query)
        return self._open

    def _rest_of_result(self) -> _core.Result:
        self.close()
        return self._connection._session.run(self._query)

    def fetchall(self) -> builtins.list[Row]:
        """The rows, as tuples. After `fetchone` or `fetchmany`, those that are left."""
        result = self._part_of_result()
        self.close()
        return result.fetch_rows(sys.maxsize)

    def execute(self) -> Relation:
        """Starts the query anew, for `fetchone` and `fetchmany`."""
        self._open = self._connection._session.run(self._query)
        return self

    def close(self) -> None:
        """Stops the query that `fetchone` or `fetchmany` left open."""
        self._open = None

    @property
    def columns(self) -> builtins.list[str]:
        """The names of the columns."""
        return [name for name, _ in self._fields]

    @property
    def types(self) -> builtins.list[str]:
        """The SQL types of the columns."""
        return [sql_type for _, sql_type in self._fields]

    dtypes = types

    @property
    def description(self) -> Description:
        """The columns, as PEP 249 describes them."""
        return describe(self._fields)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns. It runs the query."""
        return len(self), len(self._fields)

    def __len__(self) -> int:
        return int(self._run('SELECT count(*) FROM "$rows"').fetch_rows(1)[0][0])

    def __bool__(self) -> bool:
        return True

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def __getitem__(self, column: str) -> Relation:
        return self.select(quote_name(column))

    def __getattr__(self, column: str) -> Relation:
        if column.startswith("_") or column not in self:
            raise AttributeError(f"the relation has no method or column {column!r}")
        return self[column]

    def __iter__(self) -> Iterator[Row]:
        return self.iter_rows()

    def sql_query(self) -> str:
        """The text of the query. Names that start with $ stand for the relations that it reads."""
        return self._statement.text

    # New relations.

    def set_alias(self, alias: str) -> Relation:
        """The same rows, under another name."""
        return Relation._of_table(self._connection, self._query, alias)

    def filter(self, filter_expr: str) -> Relation:
        """The rows that pass a condition."""
        return self._select(condition=_listed([filter_expr]))

    def select(self, *expressions: str, groups: str = "") -> Relation:
        """Other columns: a SELECT list, in one string or several."""
        return self.aggregate(expressions, groups) if groups else self._select(_listed(expressions))

    project = select

    def select_types(self, types: Sequence[str]) -> Relation:
        """The columns that have one of the types."""
        wanted = self._connection.sql(f"SELECT {_listed([f'NULL::{name}' for name in types])}").types
        return self.select(*(quote_name(name) for name, sql_type in self._fields if sql_type in wanted))

    select_dtypes = select_types

    def with_columns(self, **columns: str) -> Relation:
        """Adds columns, or replaces those of the same names."""
        known = {name.lower() for name in self.columns}
        named = {name: f"({expression}\n) AS {quote_name(name)}" for name, expression in columns.items()}
        replaced = [text for name, text in named.items() if name.lower() in known]
        star = f"* REPLACE ({', '.join(replaced)})" if replaced else "*"
        return self.select(star, *(text for name, text in named.items() if name.lower() not in known))

    def drop(self, *columns: str) -> Relation:
        """All but these columns."""
        return self.select(f"* EXCLUDE ({', '.join(map(quote_name, columns))})")

    def aggregate(self, aggr_expr: str | Sequence[str], group_expr: str = "") -> Relation:
        """A SELECT list with aggregates. Without `group_expr`, it is grouped by its other columns."""
        expressions = [aggr_expr] if isinstance(aggr_expr, str) else aggr_expr
        return self._select(_listed(expressions), f"GROUP BY {group_expr or 'ALL'}")

    def apply(
        self,
        function_name: str,
        function_aggr: str,
        group_expr: str = "",
        function_parameter: str = "",
        projected_columns: str = "",
    ) -> Relation:
        """An aggregate function of each expression in the list `function_aggr`, after the `projected_columns`."""
        more = f", {function_parameter}\n" if function_parameter else ""
        calls = [f"{quote_name(function_name)}({item}\n{more})" for item in _items_of(function_aggr)]
        return self.aggregate([projected_columns, *calls] if projected_columns else calls, group_expr)

    def arg_max(self, arg_column: str, value_column: str, groups: str = "", projected_columns: str = "") -> Relation:
        """`arg_column` in the row with the greatest `value_column`."""
        return self.apply("arg_max", arg_column, groups, value_column, projected_columns)

    def arg_min(self, arg_column: str, value_column: str, groups: str = "", projected_columns: str = "") -> Relation:
        """`arg_column` in the row with the least `value_column`."""
        return self.apply("arg_min", arg_column, groups, value_column, projected_columns)

    def quantile_cont(
        self, column: str, q: float | builtins.list[float] = 0.5, groups: str = "", projected_columns: str = ""
    ) -> Relation:
        """Interpolated quantiles."""
        return self.apply("quantile_cont", column, groups, str(q), projected_columns)

    def quantile_disc(
        self, column: str, q: float | builtins.list[float] = 0.5, groups: str = "", projected_columns: str = ""
    ) -> Relation:
        """Quantiles that are values of the column."""
        return self.apply("quantile_disc", column, groups, str(q), projected_columns)

    quantile = quantile_disc

    def string_agg(self, column: str, sep: str = ",", groups: str = "", projected_columns: str = "") -> Relation:
        """The values with `sep` between them."""
        return self.apply("string_agg", column, groups, quote_value(sep), projected_columns)

    def value_counts(self, column: str) -> Relation:
        """Each value of a column, and how often it occurs."""
        return self.aggregate([column, "count(*) AS count"])

    def order(self, *order_expr: str) -> Relation:
        """The rows in order: an ORDER BY list, in one string or several."""
        return self._select(clauses=f"ORDER BY {_listed(order_expr)}")

    sort = order

    def limit(self, n: int, offset: int = 0) -> Relation:
        """At most `n` rows, after the first `offset`."""
        return self._select(clauses=f"LIMIT {operator.index(n)} OFFSET {operator.index(offset)}")

    def head(self, n: int = 5) -> Relation:
        """The first `n` rows."""
        return self.limit(n)

    def distinct(self) -> Relation:
        """The rows without their repeats."""
        return self._select("DISTINCT *")

    def unique(self, columns: str) -> Relation:
        """The distinct values of some columns."""
        return self._select(f"DISTINCT {columns}\n")

    def describe(self) -> Relation:
        """Statistics of each column, as SUMMARIZE gives them."""
        source, tables = self._input(self._connection)
        return self._derive(f"SUMMARIZE FROM {source}", tables)

    def _join(self, other: Relation, kind: str, condition: str) -> Relation:
        if other.alias.lower() == self.alias.lower() and not self._joined:
            if condition.startswith("ON"):
                raise InvalidInputException(f'both relations are called "{self.alias}": use set_alias() on one')
            other = other.set_alias("")
        left, conditions, tables = self._source()
        if conditions:
            left, tables = self._input(self._connection)
        right, right_tables = other._input(self._connection)
        source = f"{left} {kind} JOIN {right} {condition}"
        relation = Relation(self._connection, parse_one(f"FROM {source}"), inputs=tables | right_tables)
        relation._joined = (source, ())
        return relation

    def join(self, other_rel: Relation, condition: str | Sequence[str], how: str = "inner") -> Relation:
        """Joins on a condition, or on the names of columns that both have.

        `how` is "inner", "left", "right", "outer" (or "full"), "semi" or "anti".
        """
        if how.lower() not in _JOINS:
            raise InvalidInputException(f"how must be one of {', '.join(sorted(_JOINS))}, not {how!r}")
        kind = "FULL" if how.lower() == "outer" else how.upper()
        if not isinstance(condition, str):
            return self._join(other_rel, kind, f"USING ({', '.join(map(quote_name, condition))})")
        names = (name.strip() for name in condition.split(","))
        shared = {name.lower() for name in self.columns} & {name.lower() for name in other_rel.columns}
        is_list = all(name.strip('"').lower() in shared for name in names)
        return self._join(other_rel, kind, f"{'USING' if is_list else 'ON'} ({condition}\n)")

    def cross(self, other_rel: Relation) -> Relation:
        """Each row with each of the other's."""
        return self._join(other_rel, "CROSS", "")

    def _combine(self, operation: str, other: Relation) -> Relation:
        (left, tables), (right, more) = self._input(self._connection), other._input(self._connection)
        return self._derive(f"FROM {left} {operation} FROM {right}", tables | more)

    def union(self, other_rel: Relation) -> Relation:
        """The rows of both, as UNION ALL."""
        return self._combine("UNION ALL", other_rel)

    def union_by_name(self, other_rel: Relation) -> Relation:
        """The rows of both, with columns matched by name."""
        return self._combine("UNION ALL BY NAME", other_rel)

    def intersect(self, other_rel: Relation) -> Relation:
        """As INTERSECT ALL."""
        return self._combine("INTERSECT ALL", other_rel)

    def except_(self, other_rel: Relation) -> Relation:
        """As EXCEPT ALL."""
        return self._combine("EXCEPT ALL", other_rel)

    def query(self, virtual_table_name: str, sql_query: str) -> Relation | Any:
        """Like `Connection.sql`, with this relation under a name."""
        statement = parse_one(sql_query, self._connection._session)
        if not statement.is_query:
            self.create_view(virtual_table_name)
            return self._connection.sql(sql_query)
        (dialect,) = self._connection._run("SELECT current_setting('dialect')").fetch_rows(1)[0]
        mark = "`" if dialect == "spark" else '"'
        name = mark + virtual_table_name.replace(mark, mark * 2) + mark
        text = f"WITH {name} AS (FROM {mark}$rows{mark}) FROM ({statement.text}\n)"
        whole = parse_one(text, self._connection._session)
        return Relation(self._connection, whole, self.alias, inputs={"$rows": self._query.unnamed()})

    def materialize(self) -> Relation:
        """Runs the query now, and gives a relation over its rows."""
        return Relation._of_result(self._connection, self._connection._session.run(self._query), self.alias)

    # Writing.

    def create(self, table_name: str) -> None:
        """Stores the rows as a new table."""
        self._run(f'CREATE TABLE {quote_table(table_name)} AS FROM "$rows"')

    to_table = create

    def create_view(self, view_name: str, replace: bool = True) -> Relation:
        """Registers the relation under a name. Without `replace`, no table or view may have that yet."""
        if not replace and self._connection._run(_IS_TAKEN, [view_name]).fetch_rows(1):
            raise CatalogException(f'"{view_name}" already exists')
        self._connection.register(view_name, self)
        return self

    to_view = create_view

    def insert_into(self, table_name: str, *, by_name: bool = False) -> None:
        """Adds the rows to a table."""
        self._run(f'INSERT INTO {quote_table(table_name)} {"BY NAME" if by_name else ""} FROM "$rows"')

    def insert(self, values: Sequence[object]) -> None:
        """Adds a row to the table that `Connection.table` made this relation from."""
        if self._table_name is None:
            raise InvalidInputException("only a relation from table() takes rows")
        self._run(f"INSERT INTO {quote_table(self._table_name)} VALUES ({', '.join('?' * len(values))})", values)

    def _write(self, path: str | os.PathLike[str], options: dict[str, object]) -> None:
        listed = ", ".join(
            f"{quote_name(_WRITER_OPTIONS.get(name, name))} {quote_value(value)}"
            for name, value in options.items()
            if value is not None
        )
        self._run(f'COPY (FROM "$rows") TO {quote_value(os.fspath(path))} ({listed})')

    def write_parquet(self, file_name: str | os.PathLike[str], **options: object) -> None:
        """Writes Parquet. The options are those of COPY, such as `compression`, `partition_by` and `overwrite`."""
        self._write(file_name, {"format": "parquet", **options})

    def write_csv(self, file_name: str | os.PathLike[str], **options: object) -> None:
        """Writes CSV. The options are those of COPY, and DuckDB's names for them."""
        quoting = options.pop("quoting", None)
        if str(quoting).lower() in ("all", "force", "1"):  # 1 is csv.QUOTE_ALL.
            options["force_quote"] = "*"
        elif quoting not in (None, 0):
            raise InvalidInputException(f"quoting can only be 'all', not {quoting!r}")
        self._write(file_name, {"format": "csv", **options})

    def write_json(self, file_name: str | os.PathLike[str], **options: object) -> None:
        """Writes an object on each line. The options are those of COPY."""
        self._write(file_name, {"format": "json", **options})

    to_parquet = write_parquet
    to_csv = write_csv

    def to_ray_dataset(self) -> Any:
        """A Ray Data dataset. On a cluster, its blocks stay with the tasks that computed them where they can."""
        from querndb.cluster import _to_dataset

        return _to_dataset(self.to_arrow_table)

    # Showing.

    def explain(self, type: str = "standard", *, analyze: bool = False) -> str:
        """The plan. With `analyze`, the query runs, and the plan has its rows and times."""
        result = self._run(f'EXPLAIN {"ANALYZE" if analyze or type.lower() == "analyze" else ""} FROM "$rows"')
        return "\n".join(line for (line,) in result.fetch_rows(sys.maxsize))

    def _as_text(self, max_width: int | None = None, max_rows: int = 20, null_value: str | None = None) -> str:
        if self._plan_text is not None:
            return self._plan_text
        import shutil

        width = max_width or shutil.get_terminal_size((120, 0)).columns
        limit = max(MAX_SHOWN_ROWS, max_rows)
        box = self._run('FROM "$rows" LIMIT ?', [limit + 1]).fetch_box(width, max_rows, null_value)
        table, _, footer = box.rstrip("\n").rpartition("\n")
        count, _, rest = footer.partition(" ")
        return f"{table}\n{f'over {limit}' if int(count) > limit else count} {rest}"

    def show(self, *, max_width: int | None = None, max_rows: int = 20, null_value: str | None = None) -> None:
        """Prints a table that fits the terminal. It stops reading after 10,000 rows, or `max_rows` if that is more."""
        print(self._as_text(max_width, max_rows, null_value))

    def __repr__(self) -> str:
        return self._as_text()

    any_value = _aggregate_method("any_value")
    avg = mean = _aggregate_method("avg")
    bit_and = _aggregate_method("bit_and")
    bit_or = _aggregate_method("bit_or")
    bit_xor = _aggregate_method("bit_xor")
    bool_and = _aggregate_method("bool_and")
    bool_or = _aggregate_method("bool_or")
    count = _aggregate_method("count")
    favg = _aggregate_method("favg")
    first = _aggregate_method("first")
    fsum = _aggregate_method("fsum")
    geomean = _aggregate_method("geomean")
    histogram = _aggregate_method("histogram")
    last = _aggregate_method("last")
    list = _aggregate_method("list")
    max = _aggregate_method("max")
    median = _aggregate_method("median")
    min = _aggregate_method("min")
    mode = _aggregate_method("mode")
    product = _aggregate_method("product")
    std = stddev = stddev_samp = _aggregate_method("stddev_samp")
    stddev_pop = _aggregate_method("stddev_pop")
    sum = _aggregate_method("sum")
    var = variance = var_samp = _aggregate_method("var_samp")
    var_pop = _aggregate_method("var_pop")
