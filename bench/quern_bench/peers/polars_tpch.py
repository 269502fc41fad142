"""The TPC-H queries as LazyFrames, with filters placed and joins ordered the way a Polars user would tune them."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal

import polars as pl
from polars import col

Tables = dict[str, pl.LazyFrame]


def _real(name: str) -> pl.Expr:
    return col(name).cast(pl.Float64)  # Faster than decimals in Polars, and close enough for the check.


def _revenue() -> pl.Expr:
    return _real("l_extendedprice") * (1 - _real("l_discount"))


def _during(name: str, start: date, end: date) -> pl.Expr:
    return col(name).is_between(start, end, closed="left")


def _nation(t: Tables, name: str) -> pl.LazyFrame:
    return t["nation"].filter(col("n_name") == name)


def _nations_of(t: Tables, region: str) -> pl.LazyFrame:
    regions = t["region"].filter(col("r_name") == region)
    return t["nation"].join(regions, left_on="n_regionkey", right_on="r_regionkey", how="semi")


def _suppliers_in(t: Tables, nations: pl.LazyFrame) -> pl.LazyFrame:
    return t["supplier"].join(nations, left_on="s_nationkey", right_on="n_nationkey")


def _customers_in(t: Tables, nations: pl.LazyFrame) -> pl.LazyFrame:
    return t["customer"].join(nations, left_on="c_nationkey", right_on="n_nationkey")


def _with_parts(lines: pl.LazyFrame, parts: pl.LazyFrame) -> pl.LazyFrame:
    return lines.join(parts, left_on="l_partkey", right_on="p_partkey")


def _with_orders(lines: pl.LazyFrame, orders: pl.LazyFrame) -> pl.LazyFrame:
    return lines.join(orders, left_on="l_orderkey", right_on="o_orderkey")


def _with_suppliers(lines: pl.LazyFrame, suppliers: pl.LazyFrame) -> pl.LazyFrame:
    return lines.join(suppliers, left_on="l_suppkey", right_on="s_suppkey")


def _with_customers(orders: pl.LazyFrame, customers: pl.LazyFrame) -> pl.LazyFrame:
    return orders.join(customers, left_on="o_custkey", right_on="c_custkey")


def q1(t: Tables) -> pl.LazyFrame:
    return (
        t["lineitem"]
        .filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=_real("l_quantity").sum(),
            sum_base_price=_real("l_extendedprice").sum(),
            sum_disc_price=_revenue().sum(),
            sum_charge=(_revenue() * (1 + _real("l_tax"))).sum(),
            avg_qty=_real("l_quantity").mean(),
            avg_price=_real("l_extendedprice").mean(),
            avg_disc=_real("l_discount").mean(),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


def q2(t: Tables) -> pl.LazyFrame:
    parts = t["part"].filter(col("p_size") == 15, col("p_type").str.ends_with("BRASS"))
    offers = parts.join(t["partsupp"], left_on="p_partkey", right_on="ps_partkey").join(
        _suppliers_in(t, _nations_of(t, "EUROPE")), left_on="ps_suppkey", right_on="s_suppkey"
    )
    return (
        offers.filter(col("ps_supplycost") == col("ps_supplycost").min().over("p_partkey"))
        .select("s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment")
        .sort("s_acctbal", "n_name", "s_name", "p_partkey", descending=[True, False, False, False])
        .head(100)
    )


def q3(t: Tables) -> pl.LazyFrame:
    day = date(1995, 3, 15)
    customers = t["customer"].filter(col("c_mktsegment") == "BUILDING")
    orders = _with_customers(t["orders"].filter(col("o_orderdate") < day), customers)
    return (
        _with_orders(t["lineitem"].filter(col("l_shipdate") > day), orders)
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=_revenue().sum())
        .select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
        .sort("revenue", "o_orderdate", descending=[True, False])
        .head(10)
    )


def q4(t: Tables) -> pl.LazyFrame:
    late = t["lineitem"].filter(col("l_commitdate") < col("l_receiptdate"))
    return (
        t["orders"]
        .filter(_during("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        .join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .group_by("o_orderpriority")
        .agg(order_count=pl.len())
        .sort("o_orderpriority")
    )


def q5(t: Tables) -> pl.LazyFrame:
    orders = t["orders"].filter(_during("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
    return (
        _with_orders(t["lineitem"], _with_customers(orders, _customers_in(t, _nations_of(t, "ASIA"))))
        .join(t["supplier"], left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"])
        .group_by("n_name")
        .agg(revenue=_revenue().sum())
        .sort("revenue", descending=True)
    )


def q6(t: Tables) -> pl.LazyFrame:
    return (
        t["lineitem"]
        .filter(
            _during("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)),
            col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
            col("l_quantity") < 24,
        )
        .select(revenue=(_real("l_extendedprice") * _real("l_discount")).sum())
    )


def q7(t: Tables) -> pl.LazyFrame:
    nations = t["nation"].filter(col("n_name").is_in(["FRANCE", "GERMANY"]))
    lines = t["lineitem"].filter(_during("l_shipdate", date(1995, 1, 1), date(1997, 1, 1)))
    suppliers = _suppliers_in(t, nations).select("s_suppkey", supp_nation="n_name")
    customers = _customers_in(t, nations).select("c_custkey", cust_nation="n_name")
    return (
        _with_orders(_with_suppliers(lines, suppliers), _with_customers(t["orders"], customers))
        .filter(col("supp_nation") != col("cust_nation"))
        .group_by("supp_nation", "cust_nation", l_year=col("l_shipdate").dt.year())
        .agg(revenue=_revenue().sum())
        .sort("supp_nation", "cust_nation", "l_year")
    )


def q8(t: Tables) -> pl.LazyFrame:
    lines = _with_parts(t["lineitem"], t["part"].filter(col("p_type") == "ECONOMY ANODIZED STEEL"))
    orders = t["orders"].filter(_during("o_orderdate", date(1995, 1, 1), date(1997, 1, 1)))
    customers = _customers_in(t, _nations_of(t, "AMERICA")).select("c_custkey")
    return (
        _with_suppliers(_with_customers(_with_orders(lines, orders), customers), _suppliers_in(t, t["nation"]))
        .group_by(o_year=col("o_orderdate").dt.year())
        .agg(mkt_share=pl.when(col("n_name") == "BRAZIL").then(_revenue()).otherwise(0).sum() / _revenue().sum())
        .sort("o_year")
    )


def q9(t: Tables) -> pl.LazyFrame:
    offers = (
        t["partsupp"]
        .join(t["part"].filter(col("p_name").str.contains("green")), left_on="ps_partkey", right_on="p_partkey")
        .join(_suppliers_in(t, t["nation"]), left_on="ps_suppkey", right_on="s_suppkey")
    )
    lines = t["lineitem"].join(offers, left_on=["l_partkey", "l_suppkey"], right_on=["ps_partkey", "ps_suppkey"])
    return (
        _with_orders(lines, t["orders"])
        .group_by(nation="n_name", o_year=col("o_orderdate").dt.year())
        .agg(sum_profit=(_revenue() - _real("ps_supplycost") * _real("l_quantity")).sum())
        .sort("nation", "o_year", descending=[False, True])
    )


def q10(t: Tables) -> pl.LazyFrame:
    orders = t["orders"].filter(_during("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
    returns = _with_orders(t["lineitem"].filter(col("l_returnflag") == "R"), orders)
    lost = returns.group_by("o_custkey").agg(revenue=_revenue().sum())
    return (
        _with_customers(lost, _customers_in(t, t["nation"]))
        .select("o_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment")
        .sort("revenue", descending=True)
        .head(20)
    )


def q11(t: Tables) -> pl.LazyFrame:
    return (
        t["partsupp"]
        .join(_suppliers_in(t, _nation(t, "GERMANY")), left_on="ps_suppkey", right_on="s_suppkey")
        .group_by("ps_partkey")
        .agg(value=(_real("ps_supplycost") * col("ps_availqty")).sum())
        .filter(col("value") > col("value").sum() * 0.0001)
        .sort("value", descending=True)
    )


def q12(t: Tables) -> pl.LazyFrame:
    lines = t["lineitem"].filter(
        col("l_shipmode").is_in(["MAIL", "SHIP"]),
        col("l_commitdate") < col("l_receiptdate"),
        col("l_shipdate") < col("l_commitdate"),
        _during("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)),
    )
    is_high = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return (
        _with_orders(lines, t["orders"])
        .group_by("l_shipmode")
        .agg(high_line_count=is_high.sum(), low_line_count=(~is_high).sum())
        .sort("l_shipmode")
    )


def q13(t: Tables) -> pl.LazyFrame:
    orders = t["orders"].filter(~col("o_comment").str.contains("special.*requests"))
    return (
        t["customer"]
        .join(orders.group_by("o_custkey").agg(c_count=pl.len()), left_on="c_custkey", right_on="o_custkey", how="left")
        .group_by(col("c_count").fill_null(0))
        .agg(custdist=pl.len())
        .sort("custdist", "c_count", descending=True)
    )


def q14(t: Tables) -> pl.LazyFrame:
    lines = t["lineitem"].filter(_during("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
    promoted = pl.when(col("p_type").str.starts_with("PROMO")).then(_revenue()).otherwise(0)
    return _with_parts(lines, t["part"]).select(promo_revenue=100 * promoted.sum() / _revenue().sum())


def q15(t: Tables) -> pl.LazyFrame:
    best = (
        t["lineitem"]
        .filter(_during("l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total_revenue=_revenue().sum())
        .filter(col("total_revenue") == col("total_revenue").max())
    )
    columns = ["l_suppkey", "s_name", "s_address", "s_phone", "total_revenue"]
    return _with_suppliers(best, t["supplier"]).select(columns).sort("l_suppkey")


def q16(t: Tables) -> pl.LazyFrame:
    complaints = t["supplier"].filter(col("s_comment").str.contains("Customer.*Complaints"))
    parts = t["part"].filter(
        col("p_brand") != "Brand#45",
        ~col("p_type").str.starts_with("MEDIUM POLISHED"),
        col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
    )
    return (
        t["partsupp"]
        .join(parts, left_on="ps_partkey", right_on="p_partkey")
        .join(complaints, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(supplier_cnt=col("ps_suppkey").n_unique())
        .sort("supplier_cnt", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def q17(t: Tables) -> pl.LazyFrame:
    parts = t["part"].filter(col("p_brand") == "Brand#23", col("p_container") == "MED BOX")
    return (
        _with_parts(t["lineitem"], parts)
        .filter(_real("l_quantity") < 0.2 * _real("l_quantity").mean().over("l_partkey"))
        .select(avg_yearly=_real("l_extendedprice").sum() / 7)
    )


def q18(t: Tables) -> pl.LazyFrame:
    large = t["lineitem"].group_by("l_orderkey").agg(quantity=_real("l_quantity").sum()).filter(col("quantity") > 300)
    return (
        _with_customers(_with_orders(large, t["orders"]), t["customer"])
        .select("c_name", "o_custkey", "l_orderkey", "o_orderdate", "o_totalprice", "quantity")
        .sort("o_totalprice", "o_orderdate", descending=[True, False])
        .head(100)
    )


def q19(t: Tables) -> pl.LazyFrame:
    def kind(brand: str, size: str, containers: list[str], max_size: int) -> pl.Expr:
        in_container = col("p_container").is_in([f"{size} {container}" for container in containers])
        return (col("p_brand") == brand) & in_container & col("p_size").is_between(1, max_size)

    least_quantity = (
        pl.when(kind("Brand#12", "SM", ["CASE", "BOX", "PACK", "PKG"], 5))
        .then(1)
        .when(kind("Brand#23", "MED", ["BAG", "BOX", "PKG", "PACK"], 10))
        .then(10)
        .when(kind("Brand#34", "LG", ["CASE", "BOX", "PACK", "PKG"], 15))
        .then(20)
    )
    lines = t["lineitem"].filter(
        col("l_shipmode").is_in(["AIR", "AIR REG"]), col("l_shipinstruct") == "DELIVER IN PERSON"
    )
    return (
        _with_parts(lines, t["part"].select("p_partkey", least=least_quantity).drop_nulls("least"))
        .filter(_real("l_quantity").is_between(col("least"), col("least") + 10))
        .select(revenue=_revenue().sum())
    )


def q20(t: Tables) -> pl.LazyFrame:
    lines = t["lineitem"].filter(_during("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
    shipped = (
        _with_parts(lines, t["part"].filter(col("p_name").str.starts_with("forest")))
        .group_by("l_partkey", "l_suppkey")
        .agg(quantity=_real("l_quantity").sum())
    )
    excess = (
        t["partsupp"]
        .join(shipped, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
        .filter(col("ps_availqty") > 0.5 * col("quantity"))
    )
    return (
        _suppliers_in(t, _nation(t, "CANADA"))
        .join(excess, left_on="s_suppkey", right_on="ps_suppkey", how="semi")
        .select("s_name", "s_address")
        .sort("s_name")
    )


def q21(t: Tables) -> pl.LazyFrame:
    is_late = col("l_receiptdate") > col("l_commitdate")
    waiting = _with_orders(
        _with_suppliers(t["lineitem"].filter(is_late), _suppliers_in(t, _nation(t, "SAUDI ARABIA"))),
        t["orders"].filter(col("o_orderstatus") == "F"),
    ).select("l_orderkey", "s_name", waiting_supplier="l_suppkey")
    return (
        t["lineitem"]
        .join(waiting.with_row_index("line"), on="l_orderkey")
        .filter(col("l_suppkey") != col("waiting_supplier"))
        .group_by("line", "s_name")
        .agg(other_late=is_late.any())
        .filter(~col("other_late"))
        .group_by("s_name")
        .agg(numwait=pl.len())
        .sort("numwait", "s_name", descending=[True, False])
        .head(100)
    )


def q22(t: Tables) -> pl.LazyFrame:
    customers = (
        t["customer"]
        .select("c_custkey", balance=_real("c_acctbal"), cntrycode=col("c_phone").str.slice(0, 2))
        .filter(col("cntrycode").is_in(["13", "31", "23", "29", "30", "18", "17"]), col("balance") > 0)
    )
    return (
        customers.filter(col("balance") > col("balance").mean())
        .join(t["orders"], left_on="c_custkey", right_on="o_custkey", how="anti")
        .group_by("cntrycode")
        .agg(numcust=pl.len(), totacctbal=col("balance").sum())
        .sort("cntrycode")
    )


_QUERIES = [q1, q2, q3, q4, q5, q6, q7, q8, q9, q10, q11, q12, q13, q14, q15, q16, q17, q18, q19, q20, q21, q22]
FRAMES: dict[int, Callable[[Tables], pl.LazyFrame]] = dict(enumerate(_QUERIES, start=1))
