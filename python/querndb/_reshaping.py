"""The methods of a relation that add, remove or rename columns, or turn them into rows and back."""

from __future__ import annotations

from querndb._errors import BinderException
from querndb._quoting import quote_name, quote_names, quote_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from querndb._relation import Relation


def _heading(value: object) -> str:
    from numbers import Number

    if value is None:
        return "NULL"
    if isinstance(value, (bytes, bytearray, memoryview)):
        return quote_value("".join(f"\\x{byte:02x}" for byte in bytes(value))) + "::BLOB"
    # As text, 0.5 would be rounded to a column of integers.
    return str(value) if isinstance(value, Number) else quote_value(str(value))


class Reshaping:
    @property
    def columns(self) -> list[str]:
        raise NotImplementedError

    def select(self, *expressions: str) -> Relation:
        raise NotImplementedError

    def _followed_by(self, clause: str) -> Relation:
        raise NotImplementedError

    def with_columns(self, /, **columns: str) -> Relation:
        """Adds columns, or replaces those of the same names."""
        known = {name.lower() for name in self.columns}
        named = {name: f"({expression}\n) AS {quote_name(name)}" for name, expression in columns.items()}
        replaced = [text for name, text in named.items() if name.lower() in known]
        star = f"* REPLACE ({', '.join(replaced)})" if replaced else "*"
        return self.select(star, *(text for name, text in named.items() if name.lower() not in known))

    def drop(self, *columns: str) -> Relation:
        """All but these columns."""
        return self.select(f"* EXCLUDE {quote_names(columns)}")

    def rename(self, /, **columns: str) -> Relation:
        """Gives columns other names, as in `rename(old="new")`."""
        pairs = ", ".join(f"{quote_name(old)} AS {quote_name(new)}" for old, new in columns.items())
        return self.select(f"* RENAME ({pairs})" if pairs else "*")

    def unnest(self, *columns: str) -> Relation:
        """Makes a row of each element of these lists, side by side, and a column of each field of these structs."""
        known = {name.lower() for name in self.columns}
        for name in columns:
            if name.lower() not in known:
                raise BinderException(f"the relation has no column {quote_name(name)} to unnest")
        wanted = {quote_name(name).lower() for name in columns}
        names = map(quote_name, self.columns)
        return self.select(*(f"unnest({name}) AS {name}" if name.lower() in wanted else name for name in names))

    def pivot(self, column: str, values: Iterable[object], aggregate: str) -> Relation:
        """Makes a column of `aggregate` for each of these `values` of `column`. The other columns are the groups."""
        headings = ", ".join(map(_heading, values))
        return self._followed_by(f"PIVOT ({aggregate}\nFOR {quote_name(column)} IN ({headings}))")

    def unpivot(self, *columns: str, name: str = "name", value: str = "value") -> Relation:
        """Makes a row of each value of these columns that is not NULL, with its column's name."""
        return self._followed_by(f"UNPIVOT ({quote_name(value)} FOR {quote_name(name)} IN {quote_names(columns)})")
