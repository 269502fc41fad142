"""The methods by which a relation writes files. Each runs a COPY."""

from __future__ import annotations

import os

from querndb._errors import InvalidInputException
from querndb._quoting import quote_name, quote_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from querndb import _core

# The names that DuckDB's module takes from pandas, and those of COPY.
_WRITER_OPTIONS = {
    "sep": "delimiter",
    "na_rep": "null",
    "quotechar": "quote",
    "escapechar": "escape",
    "date_format": "dateformat",
    "timestamp_format": "timestampformat",
    "lineterminator": "new_line",
}


class Writing:
    def _run(self, text: str) -> _core.Result:
        """Runs a statement in which "$rows" is the relation."""
        raise NotImplementedError

    def _write(self, path: str | os.PathLike[str], options: dict[str, object]) -> None:
        listed = ", ".join(
            f"{quote_name(_WRITER_OPTIONS.get(name, name))} {quote_value(value)}"
            for name, value in options.items()
            if value is not None
        )
        self._run(f'COPY (FROM "$rows") TO {quote_value(os.fspath(path))} ({listed})')

    def write_parquet(self, file_name: str | os.PathLike[str], **options: object) -> None:
        """Writes Parquet. The options are those of COPY, such as `compression`, `partition_by` and `overwrite`."""
        self._write(file_name, {"format": "parquet", **options})

    def write_csv(self, file_name: str | os.PathLike[str], **options: object) -> None:
        """Writes CSV. The options are those of COPY, and DuckDB's names for them."""
        quoting = options.pop("quoting", None)
        if str(quoting).lower() in ("all", "force", "1"):  # 1 is csv.QUOTE_ALL.
            options["force_quote"] = "*"
        elif quoting not in (None, 0):
            raise InvalidInputException(f"quoting can only be 'all', not {quoting!r}")
        self._write(file_name, {"format": "csv", **options})

    def write_json(self, file_name: str | os.PathLike[str], **options: object) -> None:
        """Writes an object on each line. The options are those of COPY."""
        self._write(file_name, {"format": "json", **options})

    to_parquet = write_parquet
    to_csv = write_csv
