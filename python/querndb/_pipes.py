"""Whether a query reads a pipe or a terminal, which can be opened only once."""

from __future__ import annotations

import os
import stat
from itertools import pairwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def names_a_pipe(query: str, values: Sequence[object] | dict[Any, Any] | None) -> bool:
    # Only what may be a path costs a system call. No quotes are paired, since a comment may hold a stray one.
    pieces = query.split("'")
    if "read_" not in query.lower():
        return any(_is_pipe(text) for lead, text in pairwise(pieces) if lead.rstrip()[-4:].lower() in ("from", "join"))
    parameters = values.values() if isinstance(values, dict) else values or ()
    paths = [path for value in parameters for path in (value if isinstance(value, (list, tuple)) else [value])]
    return any(map(_is_pipe, pieces[1:-1] + paths))


def _is_pipe(path: object) -> bool:
    if not isinstance(path, (str, os.PathLike)):
        return False
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return False
    return stat.S_ISFIFO(mode) or (stat.S_ISCHR(mode) and str(path).startswith(("/dev/stdin", "/dev/fd/")))
