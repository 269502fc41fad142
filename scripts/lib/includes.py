"""Reads the project's `#include "..."` lines. Paths are relative to the root of the checkout."""

import re
from functools import cache
from pathlib import Path

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')
_INCLUDE_FOLDERS = (Path("src"), Path("tests"), Path())


@cache
def direct_includes(file: Path) -> list[tuple[int, Path]]:
    """Returns the line number and the target of each include that names a file of this project."""
    found = []
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if match := _INCLUDE.match(line):
            candidates = (folder / match.group(1) for folder in (file.parent, *_INCLUDE_FOLDERS))
            if target := next((path for path in candidates if path.is_file()), None):
                found.append((number, target.resolve().relative_to(Path.cwd())))
    return found


def with_all_includes(file: Path) -> set[Path]:
    seen, pending = {file}, [file]
    while pending:
        for _, target in direct_includes(pending.pop()):
            if target not in seen:
                seen.add(target)
                pending.append(target)
    return seen
