"""The methods of a relation that are short for one window function. Their parameters are DuckDB's."""

from __future__ import annotations

import operator

from querndb._quoting import listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from querndb._relation import Relation


def _rank_method(function: str) -> Callable[..., Relation]:
    def method(self: Windows, window_spec: str, projected_columns: str = "") -> Relation:
        return self._over(function, [], window_spec, projected_columns)

    method.__name__ = function
    method.__doc__ = f'`{function}()` with a `window_spec` such as "OVER (ORDER BY v)", after the `projected_columns`.'
    return method


def _neighbor_method(function: str) -> Callable[..., Relation]:
    def method(
        self: Windows,
        expression: str,
        window_spec: str,
        offset: int = 1,
        default_value: str = "NULL",
        ignore_nulls: bool = False,
        projected_columns: str = "",
    ) -> Relation:
        arguments = [expression, str(operator.index(offset)), default_value]
        return self._over(function, arguments, window_spec, projected_columns, ignore_nulls)

    method.__name__ = function
    method.__doc__ = f"`{function}(expression, offset, default_value)`, where the default is SQL text."
    return method


def _edge_method(function: str) -> Callable[..., Relation]:
    def method(self: Windows, expression: str, window_spec: str = "", projected_columns: str = "") -> Relation:
        return self._over(function, [expression], window_spec or "OVER ()", projected_columns)

    method.__name__ = function
    method.__doc__ = f"`{function}(expression)` of each row's frame, after the `projected_columns`."
    return method


class Windows:
    def select(self, *expressions: str) -> Relation:
        raise NotImplementedError

    def _over(
        self, function: str, arguments: list[str], window: str, projected: str, ignore_nulls: bool = False
    ) -> Relation:
        call = f"{function}({listed(arguments)}{'IGNORE NULLS' if ignore_nulls else ''}) {window}"
        return self.select(projected, call) if projected else self.select(call)

    def n_tile(self, window_spec: str, num_buckets: int, projected_columns: str = "") -> Relation:
        """The number of each row's bucket, when its partition is cut into `num_buckets`."""
        return self._over("ntile", [str(operator.index(num_buckets))], window_spec, projected_columns)

    def nth_value(
        self, expression: str, window_spec: str, offset: int, ignore_nulls: bool = False, projected_columns: str = ""
    ) -> Relation:
        """The value in row `offset` of each row's frame, counted from 1."""
        arguments = [expression, str(operator.index(offset))]
        return self._over("nth_value", arguments, window_spec, projected_columns, ignore_nulls)

    cume_dist = _rank_method("cume_dist")
    dense_rank = rank_dense = _rank_method("dense_rank")
    first_value = _edge_method("first_value")
    lag = _neighbor_method("lag")
    last_value = _edge_method("last_value")
    lead = _neighbor_method("lead")
    percent_rank = _rank_method("percent_rank")
    rank = _rank_method("rank")
    row_number = _rank_method("row_number")
