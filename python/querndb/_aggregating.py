"""The methods of a relation that are short for one aggregate function. Their parameters are DuckDB's."""

from __future__ import annotations

from querndb._errors import InvalidInputException, ParserException
from querndb._quoting import parse_one, quote_name, quote_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from querndb._relation import Relation

    Quantiles = float | Iterable[float]


def _quantiles(q: Any) -> str:
    return str([float(share) for share in q] if hasattr(q, "__iter__") else float(q))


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
    def method(
        self: Aggregating, expression: str = "*", groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Relation:
        return self._call(function, expression, "", groups, window_spec, projected_columns)

    method.__name__ = function
    method.__doc__ = f"""`{function}(expression)`, after the `projected_columns`.

    It is for each of the `groups`, or for each row with a `window_spec` such as "OVER (PARTITION BY k)".
    """
    return method


def _groups_method(function: str) -> Callable[..., Relation]:
    def method(self: Aggregating, expression: str = "*", groups: str = "", projected_columns: str = "") -> Relation:
        return self._call(function, expression, "", groups, "", projected_columns)

    method.__name__ = function
    method.__doc__ = f"`{function}(expression)` for each of the `groups`, after the `projected_columns`."
    return method


class Aggregating:
    def select(self, *expressions: str) -> Relation:
        raise NotImplementedError

    def aggregate(self, aggr_expr: str | Sequence[str], group_expr: str = "") -> Relation:
        raise NotImplementedError

    def _call(
        self, function: str, expressions: str, parameter: str, groups: str, window: str, projected: str
    ) -> Relation:
        if groups and window:
            raise InvalidInputException("give groups or window_spec, not both")
        more = f", {parameter}\n" if parameter else ""
        calls = [f"{quote_name(function)}({item}\n{more}) {window}" for item in _items_of(expressions)]
        columns = [projected, *calls] if projected else calls
        return self.select(*columns) if window else self.aggregate(columns, groups)

    def apply(
        self,
        function_name: str,
        function_aggr: str,
        group_expr: str = "",
        function_parameter: str = "",
        projected_columns: str = "",
    ) -> Relation:
        """An aggregate function of each expression in the list `function_aggr`, after the `projected_columns`."""
        return self._call(function_name, function_aggr, function_parameter, group_expr, "", projected_columns)

    def arg_max(
        self, arg_column: str, value_column: str, groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Relation:
        """`arg_column` in the row with the greatest `value_column`."""
        return self._call("arg_max", arg_column, value_column, groups, window_spec, projected_columns)

    def arg_min(
        self, arg_column: str, value_column: str, groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Relation:
        """`arg_column` in the row with the least `value_column`."""
        return self._call("arg_min", arg_column, value_column, groups, window_spec, projected_columns)

    def quantile_cont(
        self, expression: str, q: Quantiles = 0.5, groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Relation:
        """Interpolated quantiles."""
        return self._call("quantile_cont", expression, _quantiles(q), groups, window_spec, projected_columns)

    def quantile_disc(
        self, expression: str, q: Quantiles = 0.5, groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Relation:
        """Quantiles that are values of the column."""
        return self._call("quantile_disc", expression, _quantiles(q), groups, window_spec, projected_columns)

    quantile = quantile_disc

    def string_agg(
        self, expression: str, sep: str = ",", groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Relation:
        """The values with `sep` between them."""
        return self._call("string_agg", expression, quote_value(sep), groups, window_spec, projected_columns)

    def value_counts(self, expression: str, groups: str = "") -> Relation:
        """Each value of a column, and how often it occurs."""
        return self.aggregate([expression, "count(*) AS count"], groups)

    any_value = _aggregate_method("any_value")
    avg = mean = _aggregate_method("avg")
    bit_and = _aggregate_method("bit_and")
    bit_or = _aggregate_method("bit_or")
    bit_xor = _aggregate_method("bit_xor")
    bool_and = _aggregate_method("bool_and")
    bool_or = _aggregate_method("bool_or")
    count = _aggregate_method("count")
    favg = _aggregate_method("favg")
    first = _groups_method("first")
    fsum = _aggregate_method("fsum")
    geomean = _groups_method("geomean")
    histogram = _aggregate_method("histogram")
    last = _groups_method("last")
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
