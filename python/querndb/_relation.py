"""Lazy relations. Each is a query, which reads the relations that it was made from as it would read views."""

from __future__ import annotations

import itertools
import operator
import sys

from querndb._aggregating import Aggregating
from querndb._errors import CatalogException, InvalidInputException
from querndb._fetching import Fetching, describe
from querndb._quoting import listed, parse_one, quote_name, quote_names, quote_table
from querndb._reshaping import Reshaping
from querndb._windows import Windows
from querndb._writing import Writing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from querndb import _core
    from querndb._connection import Connection
    from querndb._fetching import Description, Row

MAX_SHOWN_ROWS = 10000
_JOINS_WITH_CONDITION = {"inner", "left", "right", "full", "outer", "semi", "anti", "asof"}
_JOINS = _JOINS_WITH_CONDITION | {"cross", "natural", "positional"}
_IS_TAKEN = "FROM quern_table_names() WHERE lower(name) = lower(?)"
_numbers = itertools.count(1)


class Relation(Fetching, Aggregating, Reshaping, Windows, Writing):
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
        self._number = next(_numbers)  # Never used again, since its name in a join outlives the relation.
        self.alias = alias or f"relation_{self._number}"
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
        name = f"${self._number}"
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

    def _followed_by(self, clause: str) -> Relation:
        """For a clause that acts on an item of FROM, and so would come before the filters of a join."""
        source, tables = self._input(self._connection)
        return self._derive(f"FROM {source} {clause}", tables)

    def _run(self, text: str, parameters: Sequence[object] = ()) -> _core.Result:
        """Runs a statement in which "$rows" is this relation."""
        return self._connection._run(text, parameters, **{"$rows": self._query.unnamed()})

    def _part_of_result(self) -> _core.Result:
        self._open = self._open or self._connection._session.run(self._query)
        return self._open

    def _rest_of_result(self) -> _core.Result:
        self.close()
        return self._connection._session.run(self._query)

    def fetchall(self) -> list[Row]:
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
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [name for name, _ in self._fields]

    @property
    def types(self) -> list[str]:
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
        return self._select(condition=listed([filter_expr]))

    def select(self, *expressions: str, groups: str = "") -> Relation:
        """Other columns: a SELECT list, in one string or several."""
        return self.aggregate(expressions, groups) if groups else self._select(listed(expressions))

    project = select

    def select_types(self, types: Sequence[str]) -> Relation:
        """The columns that have one of the types."""
        wanted = self._connection.sql(f"SELECT {listed([f'NULL::{name}' for name in types])}").types
        return self.select(*(quote_name(name) for name, sql_type in self._fields if sql_type in wanted))

    select_dtypes = select_types

    def aggregate(self, aggr_expr: str | Sequence[str], group_expr: str = "") -> Relation:
        """A SELECT list with aggregates. Without `group_expr`, it is grouped by its other columns."""
        expressions = [aggr_expr] if isinstance(aggr_expr, str) else aggr_expr
        return self._select(listed(expressions), f"GROUP BY {group_expr or 'ALL'}")

    def order(self, order_expr: str, *more: str) -> Relation:
        """The rows in order: an ORDER BY list, in one string or several."""
        return self._select(clauses=f"ORDER BY {listed([order_expr, *more])}")

    sort = order

    def limit(self, n: int, offset: int = 0) -> Relation:
        """At most `n` rows, after the first `offset`."""
        return self._select(clauses=f"LIMIT {operator.index(n)} OFFSET {operator.index(offset)}")

    def offset(self, n: int) -> Relation:
        """The rows after the first `n`."""
        return self._select(clauses=f"OFFSET {operator.index(n)}")

    def sample(
        self, n: int | None = None, *, percent: float | None = None, seed: int | None = None, method: str | None = None
    ) -> Relation:
        """`n` random rows, or each row by a chance of `percent`. A `seed` repeats the draw."""
        if n is not None and percent is None:
            size = f"{operator.index(n)} ROWS"
        elif percent is not None and n is None:
            size = f"{float(percent)} PERCENT"
        else:
            raise TypeError("give one of n and percent")
        repeat = "" if seed is None else f"REPEATABLE ({operator.index(seed)})"
        return self._followed_by(f"USING SAMPLE {quote_name(method or 'reservoir')} ({size}) {repeat}")

    def head(self, n: int = 5) -> Relation:
        """The first `n` rows."""
        return self.limit(n)

    def distinct(self, on: str | Sequence[str] | None = None) -> Relation:
        """The rows without their repeats, or one row for each value of the expressions `on`."""
        if on is None:
            return self._select("DISTINCT *")
        return self._select(f"DISTINCT ON ({listed([on] if isinstance(on, str) else on)}) *")

    def unique(self, unique_aggr: str) -> Relation:
        """The distinct values of some columns."""
        return self._select(f"DISTINCT {unique_aggr}\n")

    def describe(self) -> Relation:
        """Statistics of each column, as SUMMARIZE gives them."""
        source, tables = self._input(self._connection)
        return self._derive(f"SUMMARIZE FROM {source}", tables)

    def _join(self, other: Relation, kind: str, condition: str, renamed: dict[str, str]) -> Relation:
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
        pairs = (f"{quote_name(other.alias)}.{quote_name(old)} AS {quote_name(new)}" for old, new in renamed.items())
        return relation.select(f"* RENAME ({', '.join(pairs)})") if renamed else relation

    def join(
        self,
        other_rel: Relation,
        condition: str | Sequence[str] | None = None,
        how: str = "inner",
        suffix: str | None = None,
    ) -> Relation:
        """Joins on a condition, or on the names of columns that both have.

        `how` is "inner", "left", "right", "outer" (or "full"), "semi", "anti" or "asof"; or without a condition,
        "cross", "natural" or "positional". `suffix` is added to the other's columns whose names would repeat.
        """
        how = how.lower()
        if how not in _JOINS:
            raise InvalidInputException(f"how must be one of {', '.join(sorted(_JOINS))}, not {how!r}")
        if (condition is None) == (how in _JOINS_WITH_CONDITION):
            raise InvalidInputException(f"how={how!r} takes {'a' if condition is None else 'no'} condition")
        shared = {name.lower() for name in self.columns} & {name.lower() for name in other_rel.columns}
        if condition is None:
            clause, keys = "", shared if how == "natural" else set()
        elif not isinstance(condition, str):
            clause, keys = f"USING {quote_names(condition)}", {name.lower() for name in condition}
        elif (keys := {name.strip().strip('"').lower() for name in condition.split(",")}) <= shared:
            clause = f"USING ({condition}\n)"
        else:
            clause, keys = f"ON ({condition}\n)", set()
        repeated = set() if how in ("semi", "anti") else shared - keys
        renamed = {name: name + suffix for name in other_rel.columns if suffix and name.lower() in repeated}
        return self._join(other_rel, "FULL" if how == "outer" else how.upper(), clause, renamed)

    def cross(self, other_rel: Relation) -> Relation:
        """Each row with each of the other's."""
        return self.join(other_rel, how="cross")

    def _combine(self, operation: str, other: Relation) -> Relation:
        (left, tables), (right, more) = self._input(self._connection), other._input(self._connection)
        return self._derive(f"FROM {left} {operation} FROM {right}", tables | more)

    def union(self, union_rel: Relation) -> Relation:
        """The rows of both, as UNION ALL."""
        return self._combine("UNION ALL", union_rel)

    def union_by_name(self, other: Relation, *, all: bool = True) -> Relation:
        """The rows of both, with columns matched by name. Without `all`, repeats are left out."""
        return self._combine(f"UNION {'ALL ' if all else ''}BY NAME", other)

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

    # Keeping.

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

    def to_ray_dataset(self) -> Any:
        """A Ray Data dataset. On a cluster, its blocks stay with the tasks that computed them where they can."""
        from querndb.cluster import _to_dataset

        return _to_dataset(self.to_arrow_table)

    # Showing.

    def explain(self, type: str = "standard", format: str | None = None, *, analyze: bool = False) -> str:
        """The plan, as "text", "json" or "html". With `analyze`, the query runs, and the plan has rows and times."""
        analyze = analyze or type.lower() == "analyze"
        result = self._run(f'EXPLAIN ({"ANALYZE, " * analyze}FORMAT {quote_name(format or "text")}) FROM "$rows"')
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

    def show(self, *, max_width: int | None = None, max_rows: int | None = None, null_value: str | None = None) -> None:
        """Prints a table that fits the terminal. It stops reading after 10,000 rows, or `max_rows` if that is more."""
        print(self._as_text(max_width, 20 if max_rows is None else max_rows, null_value))

    def __repr__(self) -> str:
        return self._as_text()
