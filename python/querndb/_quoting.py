"""Names and values as SQL text that stays a name or a value."""

from __future__ import annotations

import operator

from querndb import _core
from querndb._errors import InvalidInputException, ParserException

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_names(names: Iterable[str]) -> str:
    """A list in parentheses."""
    return f"({', '.join(map(quote_name, names))})"


def listed(expressions: Iterable[str]) -> str:
    """The line breaks end any comment."""
    return "\n, ".join(expressions) + "\n"


def quote_table(name: str) -> str:
    """A name that may have a schema before a dot. A part may be in double quotes already."""
    parts, is_quoted = [""], False
    for character in name:
        is_quoted ^= character == '"'
        if character == "." and not is_quoted:
            parts.append("")
        else:
            parts[-1] += character
    if is_quoted:
        return quote_name(name)
    return ".".join(
        quote_name(part[1:-1].replace('""', '"') if part[:1] == part[-1:] == '"' else part) for part in parts
    )


def quote_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value)
    if hasattr(value, "__index__"):
        return str(operator.index(value))
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{quote_value(str(key))}: {quote_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return quote_names(value)
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    raise InvalidInputException(f"an option cannot be of the class {type(value).__name__}")


def parse_one(text: str, session: _core.Session | None = None) -> _core.Statement:
    """In the session's dialect, or without one in DuckDB's, which is the one that this package writes."""
    statements = session.parse(text) if session else _core.parse(text)
    if len(statements) != 1:
        raise ParserException(f"expected one statement, not {len(statements)}")
    return statements[0]
