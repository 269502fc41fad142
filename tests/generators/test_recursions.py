"""Random walks over random graphs, whose rounds grow, shrink and join tables that are built once."""

import random

import pytest

from support.oracle import Oracle

SETTINGS = [
    "SET threads = 1;",
    "SET threads = 4; SET batch_size = 16; SET morsel_size = 64;",
    "SET threads = 3; SET batch_size = 100;",
    "SET threads = 2; SET memory_limit = '16MB';",
]
# Each gives the next node and a label, from w and the edges e.
STEPS = [
    "e.b, e.label FROM w JOIN e ON e.a = w.node WHERE true",
    "e.b, e.label FROM e JOIN w ON e.a = w.node AND e.b <> w.node + 1 WHERE true",
    "coalesce(e.b, w.node + 1), e.label FROM w LEFT JOIN e ON e.a = w.node WHERE true",
    "coalesce(e.b, w.node + 1), w.label FROM e RIGHT JOIN w ON e.a = w.node AND e.b % 2 = 0 WHERE true",
    "e.b, w.label FROM e LEFT JOIN w ON e.a = w.node WHERE e.a < 40",
    "e.b, e.label FROM w FULL JOIN e ON e.a = w.node WHERE true",
    "e.b, e.label FROM w JOIN e ON e.a = w.node OR e.a = w.node + 7 WHERE e.b % 2 = 0",
    "e.b, e.label FROM w JOIN e ON e.a > w.node AND e.a <= w.node + 1 WHERE true",
    "e.b, n.label FROM w JOIN e ON e.a = w.node JOIN n ON n.id = e.b WHERE true",
    "e.b, w.label FROM w JOIN e ON e.a = w.node ANTI JOIN n ON n.id = e.b + 1 AND n.id % 5 = 0 WHERE true",
    "g.b, g.label FROM w JOIN (SELECT a, max(b) AS b, min(label) AS label FROM e GROUP BY a) g ON a = node WHERE true",
    "s.b, s.label FROM w JOIN shared s ON s.a = w.node WHERE s.b IN (SELECT a FROM shared)",
    "w.node + 3, w.label FROM w WHERE w.node IN (SELECT a FROM e)",
    "w.node + 3, w.label FROM w WHERE w.node NOT IN (SELECT b FROM e WHERE b % 9 = 0)",
    "w.node + 1, w.label FROM w WHERE NOT EXISTS (FROM e WHERE e.a = w.node AND e.b % 9 = 0)",
    "w.node + 1, (w.node IN (SELECT b FROM e))::TEXT FROM w WHERE true",
    "(SELECT min(b) FROM e WHERE e.a = w.node), w.label FROM w WHERE true",
    "w.node + k, w.label FROM w, (SELECT max(id) % 3 + 1 AS k FROM n) WHERE true",
]


def tables(num_nodes, salt):
    """Most nodes have one edge, and a quarter have two. Some lead to NULL."""
    return f"""
        CREATE TABLE e AS SELECT i * 7919 % {num_nodes} AS a, nullif((i + {salt}) * i % {num_nodes + 1}, 3) AS b,
            'the label of edge ' || i % 50 AS label FROM range({num_nodes * 5 // 4}) r(i);
        CREATE TABLE n AS SELECT i AS id, 'node ' || i % 7 AS label FROM range({num_nodes}) r(i) WHERE i % 11 > 0;"""


def walk(step, chance):
    return f"""WITH RECURSIVE shared AS MATERIALIZED (FROM e WHERE a % 13 > 0), w(round, node, label) AS (
            SELECT 0, i * 3, 'start' FROM range({chance.choice([1, 10, 40, 3000])}) r(i)
            {chance.choice(["UNION", "UNION ALL"])} SELECT round + 1, {step} AND round < {chance.choice([3, 9, 20])})
        SELECT round, count(*), count(node), sum(node), count(label), max(label) FROM w GROUP BY ALL ORDER BY ALL"""


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("num_nodes", [100, 5000, 40_000])
def test_random_walks_give_the_rows_of_duckdb(quern, settings, num_nodes):
    chance = random.Random(f"{settings}{num_nodes}")
    setup = tables(num_nodes, chance.randrange(1000))
    oracle = Oracle()
    oracle.execute(setup)
    for step in chance.sample(STEPS, 12):
        query = walk(step, chance)
        assert quern.rows(settings + setup + query) == oracle.rows(query), query
