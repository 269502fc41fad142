"""The choices of `create_function`, under the names that DuckDB's module gives them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Final

NATIVE: Final = "native"
ARROW: Final = "arrow"
DEFAULT: Final = "default"
SPECIAL: Final = "special"
