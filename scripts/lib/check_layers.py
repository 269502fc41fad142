"""Checks that each layer includes only the layers that its `quern_layer` call USES, directly or through those."""

import re
import sys
from pathlib import Path

from includes import direct_includes

SOURCES = Path("src/quern")


def allowed_layers(cmake_text: str) -> dict[str, set[str]]:
    """A layer can use only those declared before it, so there can be no cycle."""
    allowed: dict[str, set[str]] = {}
    for name, arguments in re.findall(r"^quern_layer\((\w+)([^)]*)\)", cmake_text, re.MULTILINE):
        uses = re.search(r"\bUSES\b(.*?)(\bPUBLIC\b|\bPRIVATE\b|$)", arguments, re.DOTALL)
        allowed[name] = {name}.union(*(allowed[used] for used in (uses.group(1).split() if uses else [])))
    return allowed


def layer_of(file: Path) -> str | None:
    return file.relative_to(SOURCES).parts[0] if file.is_relative_to(SOURCES) else None


def violations(file: Path, allowed: dict[str, set[str]]) -> list[str]:
    layer = layer_of(file)
    if layer is None:
        return []
    if layer not in allowed:
        return [f"{file}: CMakeLists.txt declares no layer {layer}"]
    return [
        f"{file}:{line}: layer {layer} may not include {target}"
        for line, target in direct_includes(file)
        if layer_of(target) not in allowed[layer]
    ]


def main() -> int:
    allowed = allowed_layers(Path("CMakeLists.txt").read_text())
    found = [violation for name in sys.argv[1:] for violation in violations(Path(name), allowed)]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
