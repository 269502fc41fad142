"""Times queries with and without each lever, and checks the answers of both.

A lever without a switch is kept from a query by wording it otherwise, which adds a little work of its own.
`scripts/bench kernels` has the snappy decoder, `small` the fixed costs, and `remote` the rule fetch_ahead.
Filtering while decoding goes with push_filters.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from quern_bench import answers, engines
from quern_bench.benchmark import Benchmark
from quern_bench.engines import Measurement, Setup
from quern_bench.workspace import Workspace, add_place_options

SCALES = {"tpch": 1, "tpcds": 1, "weblog": 0.1, "sort": 0.2, "skewed": 0.3}


@dataclass(frozen=True)
class Lever:
    name: str  # Of an optimizer rule, or else of a setting.
    suite: str
    queries: tuple[int, ...]  # Some that it is meant for.
    is_rule: bool = True

    @property
    def switch_off(self) -> str:
        return f"SET disabled_optimizers = '{self.name}'" if self.is_rule else f"SET {self.name} = false"


LEVERS = (
    Lever("sideways_filters", "tpch", tuple(range(1, 23)), is_rule=False),
    Lever("sideways_filters", "weblog", (23, 24, 25), is_rule=False),
    Lever("prune_columns", "tpch", (3, 9, 17, 21)),
    Lever("merge_projections", "tpcds", (2, 9, 28, 88)),
    Lever("push_filters", "tpch", (1, 6)),
    Lever("order_joins", "tpch", (3, 5, 10)),
    Lever("order_joins", "skewed", (1, 2, 3, 8)),
    Lever("share_subplans", "tpcds", (9, 28, 88)),
    Lever("share_reduced_scans", "tpch", (17, 21)),
    Lever("push_aggregates", "tpcds", (2, 4, 11, 22, 59, 74)),
    Lever("simplify_aggregates", "weblog", (34,)),
    Lever("number_text_keys", "tpcds", (47, 57, 67)),
    Lever("load_late", "weblog", (23,)),
    Lever("bound_ranks", "sort", (12, 13)),
    Lever("fuse_top_n", "weblog", (24, 25)),
)


@dataclass(frozen=True)
class Wording:
    """A query of its own over TPC-H, and what takes the place of its {} with and without the lever."""

    name: str
    query: str
    with_it: str
    without: str


def rule_on(query: str, rule: str) -> Wording:
    return Wording(rule, f"SET disabled_optimizers = '{{}}'; {query}", "", rule)


SPREAD = "* 1000000007"
WORDINGS = (
    rule_on(
        "WITH sold AS (FROM lineitem) SELECT sum(l_tax) FROM sold JOIN part ON l_partkey = p_partkey WHERE p_size = 1",
        "inline_subplans",
    ),
    rule_on(
        "SELECT count(*) FROM lineitem WHERE l_quantity > (SELECT avg(p_size) FROM part) AND EXISTS (FROM orders)",
        "simplify_joins",
    ),
    rule_on(
        "SELECT max(o_comment) FROM (FROM nation WHERE false), (SELECT DISTINCT o_comment FROM orders)", "remove_empty"
    ),
    rule_on(
        "SELECT max(share) FROM (SELECT l_tax / sum(l_quantity) OVER (PARTITION BY l_suppkey) AS share FROM lineitem)",
        "group_whole_partitions",
    ),
    rule_on("SELECT o_orderkey + 1 FROM (FROM orders ORDER BY o_totalprice, o_orderkey) LIMIT 10", "push_limits"),
    rule_on(
        "SELECT o_orderkey, c_name FROM orders LEFT JOIN customer ON o_custkey = c_custkey ORDER BY 1 DESC LIMIT 10",
        "limit_outer_joins",
    ),
    rule_on(
        "SELECT count(*) FROM customer"
        " WHERE c_acctbal > ALL (SELECT s_acctbal FROM supplier WHERE s_nationkey = c_nationkey)",
        "compare_with_extremes",
    ),
    Wording(
        "direct_join_tables",
        "SELECT sum(p_size) FROM lineitem JOIN part ON l_partkey {0} = p_partkey {0}",
        "* 1",
        SPREAD,
    ),
    Wording(
        "packed_join_keys",
        "SELECT sum(ps_availqty) FROM lineitem JOIN partsupp"
        " ON l_partkey {0} = ps_partkey {0} AND l_suppkey {0} = ps_suppkey {0}",
        "* 1",
        SPREAD,
    ),
    Wording(
        "direct_group_tables",
        "SELECT max(n) FROM (SELECT count(*) AS n FROM lineitem GROUP BY l_partkey {})",
        "* 1",
        SPREAD,
    ),
    Wording(
        "grouping_by_runs",
        "SELECT max(n) FROM (SELECT sum(l_quantity) AS n FROM lineitem GROUP BY xor(l_orderkey, {}))",
        "0",
        "1365",
    ),
    Wording(
        "required_text",
        "SELECT count(*) FROM orders WHERE regexp_matches(o_comment, '{}')",
        "special.*requests",
        "(special|special).*(requests|requests)",
    ),
)


def cpu_milliseconds(benchmark: Benchmark, queries: tuple[int, ...], setup: Setup) -> float:
    total = 0.0
    for query in queries:
        run = benchmark.checked_run("quern", query, setup)
        if not isinstance(run, Measurement):
            raise SystemExit(f"Query {query} on {setup.data.name} {setup.quern_settings}: {run}")
        total += run.cpu_seconds * 1000
    return total


def compare(lever: Lever, benchmark: Benchmark, setup: Setup) -> tuple[float, float]:
    cpu_milliseconds(benchmark, lever.queries, replace(setup, runs=1))  # Brings the files into the page cache.
    switched_off = replace(setup, quern_settings=lever.switch_off)
    return cpu_milliseconds(benchmark, lever.queries, setup), cpu_milliseconds(benchmark, lever.queries, switched_off)


def compare_wordings(wording: Wording, setup: Setup) -> tuple[float, float]:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "query.sql"
        for words in (wording.with_it, wording.with_it, wording.without):  # The first only reads the files.
            file.write_text(wording.query.format(words))
            runs.append(engines.measure("quern", 0, file, setup))
    if difference := answers.difference(wording.query, runs[1].answer, runs[2].answer):
        raise SystemExit(f"The answers with and without {wording.name} differ: {difference}")
    return runs[1].cpu_seconds * 1000, runs[2].cpu_seconds * 1000


def main(arguments: list[str]) -> int:
    names = sorted({lever.name for lever in LEVERS} | {wording.name for wording in WORDINGS})
    parser = argparse.ArgumentParser(prog="scripts/bench levers", description=__doc__)
    parser.add_argument("--levers", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("-r", "--repeats", type=int, default=3, help="their mean counts (default: 3)")
    add_place_options(parser)
    options = parser.parse_args(arguments)

    def prepare(suite: str) -> tuple[Benchmark, Setup]:
        workspace = Workspace(options.data.resolve(), suite, SCALES[suite])
        data = workspace.data("generator", "snappy")
        threads = len(os.sched_getaffinity(0))
        return Benchmark(workspace), Setup(options.quern.resolve(), data, threads, options.repeats, 300, False)

    def report(name: str, suite: str, queries: str, with_it: float, without: float) -> None:
        place = f"{suite} at scale {SCALES[suite]:g}: {queries}"
        print(f"| `{name}` | {place} | {with_it:.0f} | {without:.0f} | {without / with_it:.2f}x |", flush=True)

    print("| Lever | Queries | CPU ms | Without it | Ratio |\n|---|---|--:|--:|--:|")
    for lever in LEVERS:
        if lever.name in options.levers:
            benchmark, setup = prepare(lever.suite)
            numbers = "all" if len(lever.queries) == len(benchmark.query_files) else ", ".join(map(str, lever.queries))
            report(lever.name, lever.suite, numbers, *compare(lever, benchmark, setup))
    for wording in WORDINGS:
        if wording.name in options.levers:
            report(wording.name, "tpch", "its own", *compare_wordings(wording, prepare("tpch")[1]))
    return 0
