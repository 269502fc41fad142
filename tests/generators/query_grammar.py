"""Random tables, and random queries over them whose rows, as a multiset, have only one right answer."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

# Doubles are small multiples of a quarter, so that their sums do not depend on the order of adding.
VALUES = {
    "INTEGER": ["0", "1", "1", "2", "2", "3", "5", "-1", "100"] * 3 + ["2147483647", "-2147483648"],
    "BIGINT": ["0", "1", "2", "3", "-2", "4294967296", "9223372036854775807", "-9223372036854775807"],
    "DECIMAL(9,2)": ["0", "1", "1.5", "2", "-0.25", "9999999.99"],
    "DOUBLE": ["0", "1", "2.5", "-0.75", "'NaN'", "'Infinity'", "'-Infinity'", "'-0.0'"],
    "VARCHAR": [
        "''",
        "'a'",
        "'a'",
        "'b'",
        "'ab'",
        "'é'",
        "'a string of over twelve bytes'",
        "'a string of other bytes'",
    ],
    "DATE": ["'2024-02-29'", "'2024-03-01'", "'1969-12-31'", "'9999-01-01'"],
    "BOOLEAN": ["true", "false"],
    "INTEGER[]": ["[]", "[1]", "[1, 2]", "[2, NULL]", "[3, 1, 1]"],
}
COMMON_TYPES = list(VALUES)
STRUCT = "STRUCT(a INTEGER, s VARCHAR)"
MAP = "MAP(VARCHAR, INTEGER)"
RECORDS = "STRUCT(l INTEGER[])[]"
ENUM = "ENUM('m', 'z', 'a')"
# Each script has a few of these as well.
RARE_VALUES = {
    "TINYINT": ["0", "1", "2", "-1", "127", "-128"],
    "UBIGINT": ["0", "1", "2", "9223372036854775808", "18446744073709551615"],
    "HUGEINT": ["0", "1", "-1", "18446744073709551616", str(2**127 - 1), str(1 - 2**127)],
    "DECIMAL(38,4)": ["0", "1", "-0.0001", "922337203685477.5808", "9" * 34 + ".9999"],
    "FLOAT": ["0", "1", "'-0.0'", "'NaN'", "'-Infinity'", "3.4e38", "1e-38"],
    "TIMESTAMP": ["'2024-02-29'", "'2024-02-29 00:00:00.000001'", "'1969-12-31 23:59:59'", "'infinity'", "'-infinity'"],
    "INTERVAL": ["'0 days'", "'1 day'", "'23 hours'", "'1 month'", "'-31 days'"],
    "TIMETZ": ["'10:00:00+02'", "'09:00:00+00'", "'00:30:00+05:30'", "'23:00:00-08'"],
    ENUM: ["'m'", "'z'", "'a'"],
    "UUID": [f"'{digit * 32}'" for digit in "078f"],
    "BLOB": ["''", "'a'", r"'a\x00'", r"'\xFF'", r"'twelve bytes\x00'", "'twelve bytes'"],
    "VARCHAR[]": ["[]", "['']", "[NULL]", "['a', 'b']", "['a string of over twelve bytes', NULL]"],
    "INTEGER[][]": ["[]", "[[]]", "[NULL]", "[[1], [2]]", "[[1, 2]]", "[[NULL], []]"],
    STRUCT: ["(1, 'a')", "(1, NULL)", "(NULL, NULL)", "(2, 'a string of over twelve bytes')"],
    MAP: ["MAP {}", "MAP {'a': 1}", "MAP {'a': NULL}", "MAP {'a': 1, 'b': 2}"],
    RECORDS: ["[]", "[NULL]", "[{l: NULL}]", "[{l: []}]", "[{l: [1]}, {l: [2, NULL]}]"],
}
VALUES |= RARE_VALUES
NUMBERS = ["INTEGER", "BIGINT", "DECIMAL(9,2)"]
COMPARISONS = ["=", "=", "=", "<>", "<", "<=", ">", ">="]

# In a form, {T} is an operand of the result's type, and the other letters are those of OPERANDS.
OPERANDS = {"I": "INTEGER", "L": "BIGINT", "S": "VARCHAR", "B": "BOOLEAN", "D": "DATE", "A": "INTEGER[]"}
GENERAL_FORMS = [
    "CASE WHEN {B} THEN {T} ELSE {T} END",
    "CASE {I} WHEN 1 THEN {T} END",
    "coalesce({T}, {T})",
    "nullif({T}, {T})",
]
FORMS = {
    "INTEGER": ["({T} + {T})", "({T} - 1)", "({T} * {T})", "({T} % 3)", "abs({T})", "{A}[1]", "greatest({T}, {T})"],
    "BIGINT": ["({T} // 2)", "CAST({I} AS BIGINT)", "length({S})", "year({D})", "len({A})"],
    "DECIMAL(9,2)": ["(- {T})", "TRY_CAST({T} + {I} AS DECIMAL(9,2))"],
    "DOUBLE": ["({T} + {T})", "({T} * 2)", "CAST({I} AS DOUBLE)"],
    "VARCHAR": ["({T} || {T})", "upper({T})", "substring({T}, 2, 13)", "CAST({I} AS VARCHAR)"],
    "DATE": ["({T} + {I})"],
    "BOOLEAN": ["({T} AND {T})", "({T} OR {T})", "(NOT {T})", "({S} LIKE 'a%')", "({S} LIKE '%b%')"],
    "INTEGER[]": ["[{I}, {I}]", "list_transform({T}, lambda x: x + 1)", "{T}[2:]", "list_sort({T})"],
    "TINYINT": ["TRY_CAST({I} AS TINYINT)", "({T} + {T})"],
    "UBIGINT": ["TRY_CAST({L} AS UBIGINT)", "({T} // 3)"],
    "HUGEINT": ["CAST({L} AS HUGEINT)", "({T} + {L})", "({T} * {I})"],
    "DECIMAL(38,4)": ["CAST({L} AS DECIMAL(38,4))", "({T} - {T})"],
    "FLOAT": ["(- {T})", "CAST({I} AS FLOAT)"],
    "TIMESTAMP": ["CAST({D} AS TIMESTAMP)", "date_trunc('day', {T})", "({T} + INTERVAL 1 MONTH)"],
    "INTERVAL": ["least({T}, {T})"],
    "TIMETZ": ["coalesce({T}, {T})"],
    ENUM: [f"TRY_CAST({{S}} AS {ENUM})"],
    "UUID": ["least({T}, {T})"],
    "BLOB": ["({T} || {T})", "encode({S})"],
    "VARCHAR[]": ["[{S}, {S}]", "string_split({S}, ' ')", "list_concat({T}, {T})"],
    "INTEGER[][]": ["[{A}, {A}]", "list_reverse({T})"],
    STRUCT: ["struct_pack(a := {I}, s := {S})"],
    MAP: ["map(['a'], [{I}])"],
    RECORDS: ["[struct_pack(l := {A})]", "{T}[:1]"],
}
# How a value of a nested type gives one of a common type.
PARTS = {
    STRUCT: {"INTEGER": ".a", "VARCHAR": ".s"},
    MAP: {"INTEGER": "['a']"},
    RECORDS: {"INTEGER[]": "[1].l"},
    "VARCHAR[]": {"VARCHAR": "[1]"},
    "INTEGER[][]": {"INTEGER[]": "[-1]"},
}
TESTS = [
    "({T} IS NULL)",
    "({T} IS NOT NULL)",
    "({T} IS DISTINCT FROM {T})",
    "({T} IS NOT DISTINCT FROM {T})",
    "({T} BETWEEN {T} AND {T})",
    "({T} IN ({T}, {T}))",
    "({T} NOT IN ({T}, {T}))",
]
FRAMES = [
    "",
    "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP",
    "ROWS 2 PRECEDING",
    "ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
    "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW",
]


@dataclass
class Node:
    """A piece of SQL, with simpler pieces that are as valid in its place."""

    parts: list["Node | str"]
    simpler: list["Node | str"] = field(default_factory=list)

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            if isinstance(part, Node):
                yield from part.walk()


def sql(*parts: Node | str) -> Node:
    return Node(list(parts))


def optional(*parts: Node | str) -> Node:
    return Node(list(parts), [""])


def listed(items: Sequence[Node | str]) -> Node:
    return sql(*[part for item in items for part in (", ", item)][1:])


Columns = list[tuple[str, str]]  # Name and type.


@dataclass(frozen=True)
class Scope:
    tables: dict[str, list[str]]  # The types of the columns c0, c1, ...
    depth: int  # How many more levels of subqueries there may be.
    columns: Columns = field(default_factory=list)
    outer: Columns = field(default_factory=list)

    def nested(self) -> "Scope":
        return Scope(self.tables, self.depth - 1, [], self.outer + self.columns)

    def closed(self) -> "Scope":
        return Scope(self.tables, self.depth - 1)


class Grammar:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.num_names = 0
        rare_types = self.random.sample(list(RARE_VALUES), self.random.choice([0, 1, 2, 4]))
        self.table_types = ["INTEGER", *COMMON_TYPES, *rare_types]
        self.all_types = ["INTEGER", "INTEGER", "VARCHAR", *self.table_types, *rare_types]

    def script(self) -> tuple[Node, Node]:
        """Returns the statements that make the tables, and a query."""
        tables = dict.fromkeys(("t", "u", "v"), self.table_types)
        setup = sql(*[self.table(name) for name in tables])
        return setup, self.query(Scope(tables, self.random.choice([1, 2, 2, 3])), self.types())

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self) -> str:
        self.num_names += 1
        return f"r{self.num_names}"

    def types(self) -> list[str]:
        return self.random.choices(self.all_types, k=self.random.randint(1, 3))

    def literal(self, kind: str) -> str:
        return f"CAST({'NULL' if self.chance(0.15) else self.random.choice(VALUES[kind])} AS {kind})"

    def table(self, name: str) -> Node:
        columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(self.table_types))
        rows = []
        for _ in range(self.random.choice([0, 1, 4, 7, 7, 12])):
            values = ["NULL" if self.chance(0.2) else self.random.choice(VALUES[kind]) for kind in self.table_types]
            rows.append(optional(f"INSERT INTO {name} VALUES ({', '.join(values)});\n"))
        return sql(f"CREATE TABLE {name} ({columns});\n", *rows)

    def leaf(self, scope: Scope, kind: str) -> str:
        columns = scope.outer if scope.outer and self.chance(0.25) else scope.columns
        names = [name for name, other in columns if other == kind]
        names += [name + PARTS[other][kind] for name, other in columns if kind in PARTS.get(other, {})]
        return self.random.choice(names) if names and self.chance(0.85) else self.literal(kind)

    def fill(self, form: str, scope: Scope, kind: str, size: int) -> list[Node | str]:
        first, *rest = form.split("{")
        parts: list[Node | str] = [first]
        for piece in rest:
            parts += [self.expression(scope, OPERANDS.get(piece[0], kind), size - 1), piece[2:]]
        return parts

    def expression(self, scope: Scope, kind: str, size: int = 2) -> Node:
        leaf = self.leaf(scope, kind)
        if size == 0 or self.chance(0.55):
            return sql(leaf)
        if kind == "BOOLEAN" and self.chance(0.7):
            return self.predicate(scope, size)
        if scope.depth > 0 and self.chance(0.25):
            return Node(["(", self.scalar_query(scope.nested(), kind), ")"], [leaf])
        return Node(self.fill(self.random.choice(GENERAL_FORMS + FORMS[kind] * 2), scope, kind, size), [leaf])

    def predicate(self, scope: Scope, size: int = 2) -> Node:
        kind = self.random.choice([kind for _, kind in scope.columns] or self.all_types)
        comparison = self.random.choice(COMPARISONS)
        if size > 1 and self.chance(0.35):
            terms = [self.predicate(scope, size - 1), self.predicate(scope, size - 1)]
            return Node(["(", terms[0], self.random.choice([" AND ", " AND ", " OR "]), terms[1], ")"], [*terms])
        if scope.depth > 0 and self.chance(0.3):
            value = self.expression(scope, kind, 1)
            test = self.random.choice(
                ["EXISTS", "NOT EXISTS", "IN", "NOT IN", f"{comparison} ANY", f"{comparison} ALL"]
            )
            if kind == "INTEGER[]" or kind in PARTS:
                test = "EXISTS"
            return Node(
                ["(", "" if "EXISTS" in test else value, f" {test} (", self.query(scope.nested(), [kind]), "))"],
                ["true"],
            )
        if self.chance(0.3):
            return Node(self.fill(self.random.choice(TESTS), scope, kind, size), ["true"])
        other = self.random.choice(NUMBERS) if kind in NUMBERS and self.chance(0.2) else kind
        return Node(
            [
                "(",
                self.expression(scope, kind, size - 1),
                f" {comparison} ",
                self.expression(scope, other, size - 1),
                ")",
            ],
            ["true"],
        )

    def equality(self, left: Columns, right: Columns) -> str:
        pairs = [(a, b) for a, kind in left for b, other in right if kind == other]
        if not pairs:
            return "true"
        operator = self.random.choice(["="] * 8 + ["IS NOT DISTINCT FROM", "<", ">="])
        return "(" + f" {operator} ".join(self.random.choice(pairs)) + ")"

    def source(self, scope: Scope, may_correlate: bool) -> tuple[Node, Columns]:
        alias = self.name()
        if scope.depth > 0 and self.chance(0.3):
            types = self.types()
            node = sql("(", self.query(scope.nested() if may_correlate else scope.closed(), types), f") {alias}")
        else:
            table = self.random.choice(list(scope.tables))
            types = scope.tables[table]
            node = sql(f"{table} {alias}")
        return node, [(f"{alias}.c{i}", kind) for i, kind in enumerate(types)]

    def joins(self, scope: Scope) -> tuple[Node, Scope]:
        """Returns FROM and WHERE, and the scope after them."""
        node, columns = self.source(scope, True)
        for _ in range(self.random.choice([0, 0, 0, 1, 1, 2])):
            kinds = ["INNER", "INNER", "LEFT", "LEFT", "SEMI", "ANTI"] + ([] if scope.outer else ["RIGHT", "FULL"])
            join = self.random.choice(kinds)
            is_lateral = join == "INNER" and self.chance(0.4)
            right, added = self.source(replace(scope, columns=columns), is_lateral)
            condition = sql(Node([self.equality(columns, added)], ["true"]))
            if self.chance(0.4):
                both = replace(scope, columns=columns + added)
                condition.parts.append(
                    optional(" AND ", self.predicate(both if join == "INNER" else replace(both, depth=0, outer=[]), 1))
                )
            node = sql(node, f" {join} JOIN ", right, " ON ", condition)
            columns = columns if join in ("SEMI", "ANTI") else columns + added
        if self.chance(0.08):
            alias = self.name()
            node = sql(
                node,
                ", unnest(",
                self.expression(replace(scope, columns=columns, depth=0), "INTEGER[]"),
                f") {alias}(c0)",
            )
            columns = [*columns, (f"{alias}.c0", "INTEGER")]
        scope = replace(scope, columns=columns)
        terms = [optional(" AND ", self.equality(columns, scope.outer))] if scope.outer and self.chance(0.7) else []
        if self.chance(0.5):
            terms.append(optional(" AND ", self.predicate(scope)))
        return sql(" FROM ", node, Node([" WHERE true", *terms], [""]) if terms else ""), scope

    def aggregate(self, scope: Scope, kind: str, over: str = "") -> Node:
        scope = replace(scope, outer=[])  # An aggregate of only outer columns would belong to the outer query.
        distinct = "DISTINCT " if self.chance(0.2) else ""
        function, argument_type = self.random.choice(["min", "max"]), kind
        if kind in ("INTEGER", "BIGINT") and self.chance(0.5):
            function, argument_type = "count", self.random.choice(self.all_types)
        elif kind in ("INTEGER", "DOUBLE", "DECIMAL(9,2)") and self.chance(0.6):
            function = "sum"
        elif kind == "BOOLEAN":
            function = self.random.choice(["bool_and", "bool_or", function])
        elif kind in ("INTEGER[]", "VARCHAR[]", "INTEGER[][]") and self.chance(0.6):
            function, argument_type = "list", kind.removesuffix("[]")
        elif kind == "VARCHAR" and self.chance(0.4):
            function = self.random.choice(["string_agg", "first", "last", "median"])
        argument = self.expression(scope, argument_type, 1)
        if function in ("list", "string_agg", "first", "last"):
            value = self.leaf(scope, argument_type)
            argument = sql(f"{value} ORDER BY {value}{self.random.choice(['', ' DESC', ' NULLS FIRST'])}")
        call = (
            sql("count(*)")
            if function == "count" and self.chance(0.5)
            else sql(f"{function}({distinct}", argument, ")")
        )
        if self.chance(0.2):
            call.parts.append(optional(" FILTER (WHERE ", self.predicate(replace(scope, depth=0), 1), ")"))
        return Node(["TRY_CAST(", call, over, f" AS {kind})"], [] if not over else [self.literal(kind)])

    def window(self, scope: Scope, kind: str) -> Node:
        """Ordering by every column leaves ties only between equal rows."""
        names = [name for name, _ in scope.columns]
        self.random.shuffle(names)
        keys = [name + self.random.choice(["", " DESC", " NULLS FIRST"]) for name in names]
        partition = f"PARTITION BY {self.random.choice(names)} " if self.chance(0.6) else ""
        frame = self.random.choice(FRAMES)
        some_keys = keys if "ROWS" in frame else keys[:1]
        if kind in NUMBERS and self.chance(0.3):
            function = self.random.choice(["row_number()", "rank()", "dense_rank()", "ntile(3)"])
            order = ", ".join(keys[:1] if "rank" in function else keys)
            return sql(f"CAST({function} OVER ({partition}ORDER BY {order}) AS {kind})")
        if self.chance(0.3):
            function = self.random.choice(["lag", "lead", "first_value", "last_value"])
            frame = frame if "value" in function else ""
            nulls = self.random.choice(["", " IGNORE NULLS"])
            return sql(
                f"{function}({self.leaf(scope, kind)}{nulls}) OVER ({partition}ORDER BY {', '.join(keys)} {frame})"
            )
        return self.aggregate(
            replace(scope, depth=0), kind, f" OVER ({partition}ORDER BY {', '.join(some_keys)} {frame})"
        )

    def select(self, items: Sequence[Node | str], *rest: Node | str) -> Node:
        distinct = optional("DISTINCT ") if self.chance(0.15) else ""
        return sql("SELECT ", distinct, listed([sql(item, f" AS c{i}") for i, item in enumerate(items)]), *rest)

    def plain_query(self, scope: Scope, types: list[str]) -> Node:
        source, scope = self.joins(scope)
        return self.select([self.expression(scope, kind) for kind in types], source)

    def window_query(self, scope: Scope, types: list[str]) -> Node:
        source, scope = self.joins(scope)
        return self.select(
            [self.window(scope, types[0]), *[self.expression(scope, kind) for kind in types[1:]]], source
        )

    def grouped_query(self, scope: Scope, types: list[str]) -> Node:
        source, scope = self.joins(scope)
        keys = self.random.sample(scope.columns, min(len(scope.columns), self.random.randint(0, 2)))
        names = ", ".join(name for name, _ in keys)
        form = (
            self.random.choice(["{}"] * 4 + ["ROLLUP ({})", "CUBE ({})", "GROUPING SETS (({}), ())"]) if keys else "()"
        )
        grouped = replace(scope, columns=keys)
        items = [
            self.aggregate(scope, kind) if not keys or self.chance(0.6) else self.expression(grouped, kind)
            for kind in types
        ]
        having = optional(" HAVING ", self.aggregate(scope, "INTEGER"), " > ", self.expression(grouped, "INTEGER", 1))
        return self.select(
            items, source, f" GROUP BY {form.format(names)}" if keys else "", having if self.chance(0.3) else ""
        )

    def set_query(self, scope: Scope, types: list[str]) -> Node:
        sides = [self.query(replace(scope, depth=scope.depth - 1), types) for _ in range(2)]
        operation = self.random.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.random.choice(["", " ALL"])
        return Node(["(", sides[0], f") {operation} (", sides[1], ")"], [*sides])

    def with_query(self, scope: Scope, types: list[str]) -> Node:
        name, table_types = self.name(), self.types()
        definition = self.query(scope.closed(), table_types)
        tables = {"t": self.table_types, name: table_types}
        body = self.query(replace(scope, depth=scope.depth - 1, tables=tables), types)
        hint = self.random.choice(["", "MATERIALIZED "])
        return sql(f"WITH {name} AS {hint}(", definition, ") SELECT * FROM (", body, ")")

    def first_rows_query(self, scope: Scope, types: list[str]) -> Node:
        names = ", ".join(f"c{i}" for i in range(len(types)))
        ending = self.random.choice(["<= 2", "= 1", "> 1"])
        inner = self.plain_query(scope, types)
        if self.chance(0.4):
            return Node(["SELECT * FROM (SELECT DISTINCT ON (c0) * FROM (", inner, f") ORDER BY {names})"], [inner])
        return Node(
            ["SELECT * FROM (", inner, f") QUALIFY row_number() OVER (PARTITION BY c0 ORDER BY {names}) {ending}"],
            [inner],
        )

    def recursive_query(self, scope: Scope, types: list[str]) -> Node:
        name = self.name()
        scope = replace(scope, depth=0)
        columns = [(f"{name}.c{i}", kind) for i, kind in enumerate(types)]
        source = sql(name)
        if self.chance(0.6):
            table, added = self.source(scope, False)
            join = self.random.choice(["INNER", "INNER", "LEFT", "SEMI", "ANTI"])
            source = sql(name, f" {join} JOIN ", table, " ON ", self.equality(columns, added))
            columns = columns if join in ("SEMI", "ANTI") else columns + added
        inside = replace(scope, columns=columns)
        names = ", ".join(f"c{i}" for i in range(len(types)))
        step = listed([self.expression(inside, kind) for kind in types])
        return sql(
            f"SELECT {names} FROM (WITH RECURSIVE {name} AS (SELECT *, 0 AS round FROM (",
            self.plain_query(scope, types),
            f") {self.random.choice(['UNION', 'UNION ALL'])} SELECT ",
            step,
            ", round + 1 FROM ",
            source,
            f" WHERE round < 2) FROM {name})",
        )

    def query(self, scope: Scope, types: list[str]) -> Node:
        shapes: list[Callable[[Scope, list[str]], Node]] = [self.window_query]
        shapes += [self.plain_query] * 5 + [self.grouped_query] * 3
        if scope.depth > 0:
            shapes += [
                self.set_query,
                self.with_query,
                self.random.choice([self.first_rows_query, self.recursive_query]),
            ]
        node = self.random.choice(shapes)(scope, types)
        if self.chance(0.15):
            order = self.random.choice(["", " DESC", " NULLS FIRST"])
            limit = f") ORDER BY ALL{order} LIMIT {self.random.randint(0, 4)} OFFSET {self.random.choice([0, 0, 1])}"
            node = Node(["SELECT * FROM (", node, limit], [node])
        return Node([node], ["SELECT " + ", ".join(f"{self.literal(kind)} AS c{i}" for i, kind in enumerate(types))])

    def scalar_query(self, scope: Scope, kind: str) -> Node:
        if self.chance(0.3):
            return sql("SELECT * FROM (", self.query(scope, [kind]), ") ORDER BY 1 LIMIT 1")
        source, scope = self.joins(scope)
        return sql("SELECT ", self.aggregate(scope, kind), source)
