"""What one timing runs, and how its answer is checked."""

from dataclasses import dataclass
from functools import cached_property

from quern_bench.corners.columns import columns_in

SAMPLE_ROWS = 500
# Of values that SQL leaves open, or that each engine estimates in its own way.
ONLY_NULLS = "v IS NULL"
OPEN_PART = " values: "


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    query: str  # Over the table `t`. Gives a key `i` and a value `v`. ROWS_IN_T and FOLDER are filled in.
    checked: str = "v"  # What is compared of each value.
    setup: str = ""  # Runs first.
    statement: str = ""  # If set, this is timed, and the query checks what it did.
    is_quadratic_in_peer: bool = False  # Then DuckDB runs only on small tables.
    shares_file: bool = False  # Then DuckDB skips the setup, and reads the file that Quern wrote.
    settled_query: str = ""  # If DuckDB's answer depends on its threads, this query gives the right one.

    @cached_property
    def columns(self) -> set[str]:
        return columns_in(f"{self.query} {self.setup} {self.statement}")


def projection(expression: str) -> str:
    return f"SELECT i, {expression} AS v FROM t"


def summary_of(case: Case, sql_type: str) -> str:
    """A query of one value that costs little more than the case's, but needs each of its values.

    What follows OPEN_PART in that value is not compared.
    """
    if sql_type.endswith("]"):
        summary = "sum(len(v))"
    elif sql_type.startswith("MAP"):
        summary = "sum(cardinality(v))"
    elif sql_type.startswith(("STRUCT", "TUPLE")):
        summary = "count(v)"
    elif sql_type.startswith(("TIME", "DATE", "INTERVAL", "UUID", "ENUM", "HUGEINT", "UHUGEINT")):
        summary = "max(v)"
    else:
        texts = dict.fromkeys(("VARCHAR", "JSON"), "sum(strlen(v))")
        summary = {**texts, "BLOB": "sum(octet_length(v))", "BOOLEAN": "sum(v::INTEGER)"}.get(sql_type, "sum(v)")
    compared = f"count(v) || '{OPEN_PART}' || " if case.checked == ONLY_NULLS else ""
    return f"SELECT {compared}coalesce({summary}::VARCHAR, 'NULL') FROM ({case.query});"


def sample_of(query: str, checked: str, rows: int) -> str:
    """Some of the values, and all those of a small result, since a summary might hide a wrong one."""
    text = f"coalesce(({checked})::VARCHAR, 'NULL')"
    is_sampled = f"coalesce(i, 0) < 100 OR i % {rows // SAMPLE_ROWS | 1} = 0"
    return f"SELECT {text} AS answer FROM ({query}) WHERE {is_sampled} ORDER BY i, answer LIMIT {4 * SAMPLE_ROWS};"
