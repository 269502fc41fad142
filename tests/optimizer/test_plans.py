"""What each rule does to a plan, as EXPLAIN shows it, and that the rule is what does it."""

import re

import pytest

TABLES = {
    "sales": "SELECT i AS id, hash(i) % 2000 AS item, hash(-i) % 50 AS shop, i % 97 AS price FROM range(60000) t(i)",
    "items": "SELECT i::UBIGINT AS item, 'brand ' || (i % 200) AS brand FROM range(2000) t(i)",
    "shops": "SELECT i::UBIGINT AS shop, 'town ' || i AS town FROM range(50) t(i)",
}


@pytest.fixture
def explain(quern, duck):
    views = ""
    for name, query in TABLES.items():
        duck.execute(f"COPY ({query}) TO '{name}.parquet'")
        views += f"CREATE VIEW {name} AS FROM '{name}.parquet';"
    return lambda query, settings="": "\n".join(row[0] for row in quern.rows(f"{views} {settings} EXPLAIN {query}"))


def scans(plan):
    return re.findall(r"(\w+)\.parquet", plan)


# The rule, a query, and what holds only with the rule.
CASES = [
    ("prune_columns", "SELECT price FROM sales", lambda plan: "shop" not in plan),
    ("push_filters", "FROM sales JOIN items USING (item) WHERE item = 7", lambda plan: plan.count("filters: ") == 2),
    ("push_filters", "FROM items WHERE item IN (SELECT item FROM sales)", lambda plan: "semi" in plan),
    (
        "push_filters",
        "FROM sales LEFT JOIN items USING (item) JOIN shops ON brand = town",
        lambda plan: not re.search("left|right", plan),
    ),
    (
        "push_filters",
        "FROM sales s, items i WHERE s.item = i.item AND price = 1 AND brand = 'a' OR s.item = i.item AND price = 2",
        lambda plan: "filters: in(price, 1, 2)" in plan and re.search("inner on item = item", plan),
    ),
    (
        "order_joins",
        "FROM shops, items, sales WHERE sales.shop = shops.shop AND sales.item = items.item",
        lambda plan: scans(plan)[0] == "sales" and plan.count("inner on") == 2,
    ),
    (
        "order_joins",
        "FROM shops WHERE NOT EXISTS (FROM sales WHERE shop = shops.shop)",
        lambda plan: "right anti" in plan,
    ),
    ("simplify_joins", "SELECT (SELECT max(id) FROM sales) FROM shops", lambda plan: "single" not in plan),
    (
        "inline_subplans",
        "WITH c AS (SELECT shop, max(id) FROM sales GROUP BY shop) SELECT shop FROM c",
        lambda plan: "With" not in plan,
    ),
    ("inline_subplans", "WITH c AS (FROM sales) FROM c x, c y WHERE x.id = y.id", lambda plan: "With" not in plan),
    ("remove_empty", "FROM sales, (FROM items WHERE false)", lambda plan: not scans(plan)),
    (
        "factor_sums",
        "SELECT sum(id + 1), sum(id + 2), sum(id + 3), sum(id + 4) FROM sales",
        lambda plan: plan.count("sum(id") == 1,
    ),
    (
        "simplify_aggregates",
        "SELECT DISTINCT * FROM (SELECT shop, max(id) FROM sales GROUP BY shop)",
        lambda plan: plan.count("Aggregate") == 1,
    ),
    (
        "push_aggregates",
        "SELECT town, sum(price) FROM sales JOIN shops USING (shop) GROUP BY town",
        lambda plan: plan.count("Aggregate") == 2,
    ),
    (
        "compare_with_extremes",
        "FROM sales s WHERE price >= ALL (SELECT id FROM sales WHERE shop = s.shop)",
        lambda plan: "max(id)" in plan,
    ),
    (
        "share_subplans",
        "SELECT (SELECT min(id) FROM sales), (SELECT max(id) FROM sales)",
        lambda plan: scans(plan) == ["sales"],
    ),
    (
        "share_reduced_scans",
        "FROM sales s JOIN items i USING (item) WHERE brand = 'brand 7'"
        " AND price > (SELECT avg(price) FROM sales WHERE item = i.item)",
        lambda plan: scans(plan).count("sales") == 1,
    ),
    (
        "number_text_keys",
        "SELECT brand, median(x.price) FROM sales x JOIN sales y USING (item) JOIN items USING (item) GROUP BY brand",
        lambda plan: "numbered texts" in plan,
    ),
    (
        "bound_ranks",
        "FROM sales QUALIFY rank() OVER (PARTITION BY shop ORDER BY id) < 4",
        lambda plan: "up to rank 3" in plan,
    ),
    (
        "limit_outer_joins",
        "SELECT id, brand FROM sales LEFT JOIN items USING (item) ORDER BY price + 1 LIMIT 3 OFFSET 2",
        lambda plan: plan.count("first 5") == 2,
    ),
    ("push_limits", "FROM (SELECT id + 1 FROM (FROM sales ORDER BY price)) LIMIT 3", lambda plan: "TopN" in plan),
    ("fuse_top_n", "FROM sales ORDER BY price LIMIT 3 OFFSET 2", lambda plan: "first 5" in plan),
]


@pytest.mark.parametrize(("rule", "query", "holds"), CASES, ids=[case[0] for case in CASES])
def test_rule_shapes_the_plan(explain, rule, query, holds):
    assert holds(explain(query))
    assert not holds(explain(query, f"SET disabled_optimizers = '{rule}';"))


def test_rows_are_sorted_back_only_if_they_are_built_and_their_order_shows(explain):
    streamed = explain("FROM sales WHERE item IN (SELECT item FROM items WHERE brand = 'brand 7')")
    assert "in order" in streamed and "Sort" not in streamed
    few_rows = "FROM shops WHERE shop IN (SELECT shop FROM sales)"
    assert "right semi" in explain(few_rows) and "Sort" in explain(few_rows)
    counted = explain(f"SELECT count(*) {few_rows}")
    assert "right semi" in counted and "Sort" not in counted


TIMES = "SET TimeZone = 'Europe/Berlin'; CREATE TABLE t AS SELECT {} AS t FROM range(9000) r(i);"
STAMP = "TIMESTAMP '2023-12-01' + to_hours(i)"


@pytest.mark.parametrize(
    ("column", "test", "filters"),
    [
        (STAMP, "year(t) = 2024", ["t >= '2024-01-01 00:00:00'", "t < '2025-01-01 00:00:00'"]),
        (f"({STAMP})::DATE", "date_trunc('month', t) > '2024-02-01'", ["t >= '2024-03-01'"]),
        (f"({STAMP})::TIMESTAMPTZ", "t::DATE <= '2024-06-30'", ["t < '2024-06-30 22:00:00+00'"]),
    ],
)
def test_a_period_becomes_a_range(explain, column, test, filters):
    plan = explain(f"FROM t WHERE {test}", TIMES.format(column))
    assert all(each in plan for each in filters) and "Filter" not in plan


def test_a_band_of_time_is_a_condition_of_its_join(explain):
    assert "Filter" not in explain("FROM t a JOIN t b ON b.t BETWEEN a.t AND a.t + INTERVAL 1 DAY", TIMES.format(STAMP))


def test_the_first_row_of_each_partition_is_expected(explain):
    plan = explain("FROM t QUALIFY row_number() OVER (PARTITION BY t) = 1", TIMES.format("i % 300"))
    assert "Filter  (about 300 rows)" in plan


def test_only_an_inequality_needs_a_domain(explain):
    query = "SELECT (SELECT count(*) FROM sales WHERE shop {} s.shop) FROM (SELECT DISTINCT shop FROM shops) s"
    assert "outer rows" not in explain(query.format("="))
    assert "outer rows" not in explain(query.format("IS NOT DISTINCT FROM"))
    assert "outer rows" in explain(query.format("<"))


def test_scans_that_other_joins_filter_are_not_shared(explain):
    rows = "sales JOIN shops USING (shop)"
    query = f"""FROM {rows} JOIN items i USING (item) WHERE brand = 'brand 7' AND town = 'town 1'
        AND price > (SELECT avg(price) FROM {rows} WHERE item = i.item AND town = 'town 2')"""
    assert "rows with those keys" not in explain(query)


def test_a_large_star_has_no_cross_product(explain):
    tables = ", ".join(f"shops t{i}" for i in range(63))
    conditions = " AND ".join(f"t{i}.shop = s.{'shop' if i % 2 else 'item'}" for i in range(63))
    assert explain(f"SELECT count(*) FROM {tables}, sales s WHERE {conditions}").count("inner on") == 63


@pytest.mark.parametrize(
    ("rows", "is_kept"), [("t", False), ("t WHERE price > 5", True), ("(SELECT shop, random() AS price FROM t)", True)]
)
def test_whole_partitions_of_a_table_in_memory_are_not_kept_again(explain, rows, is_kept):
    plan = explain(f"SELECT max(price) OVER (PARTITION BY shop) FROM {rows}", "CREATE TABLE t AS FROM sales;")
    assert "Window" not in plan
    assert ("With" in plan) == is_kept
