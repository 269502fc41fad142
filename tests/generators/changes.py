"""Compares Quern with DuckDB on random series of changes to a table of several chunks.

PYTHONPATH=tests python -m generators.changes --seconds 600 --seed 1
"""

import argparse
import itertools
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

from support.oracle import Oracle
from support.shell import Row, Shell, parse_csv

NUM_ROWS = 36_000
NUM_STEPS = 14
SETTINGS = [
    "SET threads = 1;",
    "SET threads = 4; SET batch_size = 333; SET morsel_size = 1000;",
    "SET threads = 2; SET memory_limit = '24MB';",
]
# The values of each type, made from a number.
VALUES = {
    "BIGINT": "({0}) * 1000003",
    "SMALLINT": "({0}) % 100",
    "BOOLEAN": "({0}) % 3 = 0",
    "DOUBLE": "if(({0}) % 9 = 0, 'nan'::DOUBLE, ({0}) / 4)",
    "DECIMAL(30, 2)": "({0}) * 0.25",
    "VARCHAR": "'a text that is not short ' || ({0})",
    "TEXT": "'k' || ({0}) % 7",
    "STRING": "repeat('long', 40) || ({0})",
    "BIGINT[]": "[{0}, NULL, 5][:({0}) % 4]",
    "STRUCT(n BIGINT, s VARCHAR)": "{{'n': nullif(({0}) % 5, 2), 's': 'a field of row ' || ({0})}}",
}


class Changes:
    """Makes statements for the table t, whose column id stays unique."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = (f"c{number}" for number in itertools.count())
        self.types = {next(self.names): self.random.choice(list(VALUES)) for _ in range(3)}
        self.end = 0  # Of the ids so far.

    def value(self, type_name: str, number: str) -> str:
        value = VALUES[type_name].format(f"{number} + {self.random.randrange(50)}")
        is_null = self.random.choice(["false", "false", f"{number} % 10 = 3", f"{number} % 5000 < 2500"])
        return f"CAST(CASE WHEN NOT ({is_null}) THEN {value} END AS {type_name})"

    def row(self, number: str) -> str:
        return ", ".join([number, *(self.value(type_name, number) for type_name in self.types.values())])

    def column(self) -> str:
        return self.random.choice(list(self.types))

    def condition(self, number: str = "id") -> str:
        start, modulus = self.random.randrange(self.end), self.random.choice([2, 3, 10, 64, 1001])
        return self.random.choice(
            [
                f"{number} % {modulus} = {self.random.randrange(modulus)}",
                f"{number} % 10 = 3",
                f"{number} % 7 < 4 AND {number} > {start}",
                f"{number} BETWEEN {start} AND {start + self.random.choice([0, 63, 64, 5000, 17_000])}",
                f"{self.column()} IS NULL AND {number} < {start}",
            ]
        )

    def insert(self, count: int = 0) -> str:
        start = self.end
        self.end += count or self.random.choice([1, 70, 3000, 17_000])
        return f"INSERT INTO t SELECT {self.row('i')} FROM range({start}, {self.end}) r(i)"

    def delete(self) -> str:
        return f"DELETE FROM t WHERE {self.condition()}"

    def assignments(self, number: str) -> str:
        names = self.random.sample(list(self.types), self.random.randint(1, 2))
        return ", ".join(f"{name} = {self.value(self.types[name], number)}" for name in names)

    def update(self) -> str:
        return f"UPDATE t SET {self.assignments('id')} WHERE {self.random.choice(['true', *[self.condition()] * 4])}"

    def merge(self) -> str:
        start = self.random.randrange(self.end)
        self.end += 500
        return f"""MERGE INTO t USING range({start}, {self.end}, {self.random.choice([1, 3, 97])}) r(i) ON id = i
            WHEN MATCHED AND {self.condition("i")} THEN DELETE
            WHEN MATCHED AND {self.condition("i")} THEN UPDATE SET {self.assignments("i")}
            WHEN NOT MATCHED THEN INSERT VALUES ({self.row("i")})"""

    def alter(self) -> str:
        name, type_name = self.column(), self.random.choice(list(VALUES))
        kind = self.random.choice(["add", "retype", "drop" if len(self.types) > 2 else "add"])
        if kind == "drop":
            del self.types[name]
            return f"ALTER TABLE t DROP COLUMN {name}"
        if kind == "add":
            name = next(self.names)
        self.types[name] = type_name
        if kind == "add":
            return f"ALTER TABLE t ADD COLUMN {name} {type_name} DEFAULT {self.value(type_name, '7')}"
        return f"""ALTER TABLE t ALTER {name} DROP DEFAULT;
            ALTER TABLE t ALTER {name} TYPE {type_name} USING {self.value(type_name, "id")}"""

    def check(self) -> str:
        texts = "".join(f", coalesce({name}::VARCHAR, 'NULL')" for name in self.types)
        digest = f"('0x' || md5(concat_ws('|', id{texts}))[:8])::BIGINT"
        return f"""SELECT count(*), min(id), max(id), sum({digest}) FROM t
            WHERE {self.random.choice(["true", "true", self.condition()])}"""

    def transaction(self) -> Iterator[str]:
        types = dict(self.types)
        yield "BEGIN"
        # DuckDB cannot commit an ALTER that follows a change of rows.
        steps = [self.alter] * self.random.randint(0, 1)
        steps += self.random.choices([self.insert, self.delete, self.update, self.merge], k=2)
        yield from (step() for step in steps)
        yield self.check()
        if self.random.random() < 0.7:
            self.types = types
            yield "ROLLBACK"
        else:
            yield "COMMIT"

    def statements(self) -> Iterator[str]:
        columns = ", ".join(f"{name} {type_name}" for name, type_name in self.types.items())
        yield f"CREATE TABLE t (id BIGINT {self.random.choice(['', 'NOT NULL', 'PRIMARY KEY'])}, {columns})"
        yield self.insert(NUM_ROWS)
        steps = [self.insert, self.delete, self.delete, self.delete, self.update, self.update, self.merge, self.alter]
        for _ in range(NUM_STEPS):
            if self.random.random() < 0.15:
                yield from self.transaction()
            else:
                yield self.random.choice(steps)()
            if self.random.random() < 0.3:
                yield self.check()
        yield self.check()


def difference(seed: int) -> str | None:
    """Returns a reproducer if Quern is wrong."""
    statements = list(Changes(seed).statements())
    oracle = Oracle()
    expected: list[Row] = []
    for statement in statements:
        if statement.startswith("SELECT"):
            expected += oracle.rows(statement)
        else:
            oracle.execute(statement)
    script = SETTINGS[seed % len(SETTINGS)] + "".join(f"\n{statement};" for statement in statements)
    done = Shell(Path.cwd()).run("-csv", "-noheader", "-bail", stdin=script)
    actual = parse_csv(done.stdout)
    return None if actual == expected else f"-- seed {seed}\n{script}\n{done.stderr}{actual}\nexpected:\n{expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first series; the others count up")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    num_wrong = 0
    for seed in itertools.count(arguments.seed):
        try:
            if report := difference(seed):
                num_wrong += 1
                print(report, end="\n\n", flush=True)
        except duckdb.Error as error:
            print(f"-- seed {seed}: DuckDB cannot answer: {error}", flush=True)
        if time.monotonic() > deadline:
            print(f"seeds {arguments.seed} to {seed}: {num_wrong} differences")
            break
    return 1 if num_wrong else 0


if __name__ == "__main__":
    sys.exit(main())
