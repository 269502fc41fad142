"""What a run found, the file that keeps it, and its summary."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

MOST_GROWTH = 13
Key = tuple[str, str, int, str, str]


@dataclass
class Finding:
    group: str
    name: str
    rows: int
    variant: str
    interface: str
    seconds: float = 0
    peer_seconds: float = 0
    growth: float = 0  # Over the time on a tenth of the rows.
    fault: str = ""  # Quern's error or wrong answer.
    peer_fault: str = ""
    checked_rows: int = 0  # The most that DuckDB finished.
    checked_ratio: float = 0  # On those, if they are not all.

    @property
    def key(self) -> Key:
        return self.group, self.name, self.rows, self.variant, self.interface

    @property
    def is_suspect(self) -> bool:
        return 0 < self.ratio < 1 or self.growth > MOST_GROWTH

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds if self.seconds and not self.fault else 0

    def cells(self) -> list[str]:
        place = [self.group, f"`{self.name}`", f"{self.rows:,}", self.variant, self.interface]
        times = (f"{seconds * 1000:.2f}" if seconds else "" for seconds in (self.peer_seconds, self.seconds))
        factors = (f"{factor:.2f}x" if factor else "" for factor in (self.ratio, self.growth))
        instead = f"; {self.checked_ratio:.2f}x on {self.checked_rows:,} rows" if self.checked_ratio else ""
        return [*place, *times, *factors, self.fault[:240] or self.peer_fault[:240] + instead]


class Record:
    """The findings so far. With a path, it starts from those in that file of JSON lines, and appends the new ones."""

    def __init__(self, path: Path | None, method: str) -> None:
        self._path = path
        self.findings: dict[Key, Finding] = {}
        if path is None:
            return
        if not path.exists():
            path.write_text(json.dumps(method) + "\n")
        recorded_method, *lines = map(json.loads, path.read_text().splitlines())
        if recorded_method != method:
            raise SystemExit(f"{path} holds timings of {recorded_method}, and this run is of {method}.")
        self.findings = {finding.key: finding for finding in (Finding(**fields) for fields in lines)}

    def add(self, findings: list[Finding]) -> None:
        self.findings |= {finding.key: finding for finding in findings}
        if self._path:
            with self._path.open("a") as file:
                file.write("".join(json.dumps(asdict(finding)) + "\n" for finding in findings))


TITLES = ["group", "case", "rows", "variant", "interface", "duckdb ms", "quern ms", "duckdb / quern", "growth", "fault"]


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def print_header(heading: str, titles: list[str]) -> None:
    print(f"\n## {heading}\n")
    print_row(titles)
    print_row(["---"] * len(titles))


def _print_findings(heading: str, findings: list[Finding]) -> None:
    if findings:
        print_header(heading, TITLES)
    for finding in findings:
        print_row(finding.cells())


def _print_means(timed: list[Finding]) -> None:
    groups: defaultdict[tuple[int, str, str], list[float]] = defaultdict(list)
    for finding in timed:
        for part in (finding.group, f"all, {finding.variant}", "all"):
            groups[finding.rows, finding.interface, part].append(finding.ratio)
    print_header("DuckDB's time over Quern's", ["rows", "interface", "group", "timings", "mean", "lowest", "below 1"])
    for (rows, interface, part), ratios in sorted(groups.items()):
        figures = [f"{geometric_mean(ratios):.2f}x", f"{min(ratios):.2f}x", str(sum(ratio < 1 for ratio in ratios))]
        print_row([f"{rows:,}", interface, part, str(len(ratios)), *figures])


def _print_untimed(heading: str, reasons: dict[str, str]) -> None:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(f"`{name}`")
    print(f"\n## {heading}\n")
    for reason, sharing in names.items():
        print(f"- {', '.join(sharing)}: {reason}")


def print_summary(findings: list[Finding], untimed: dict[str, str], num_worst: int) -> None:
    timed = sorted((finding for finding in findings if finding.ratio), key=lambda finding: finding.ratio)
    _print_untimed("Not timed", untimed)
    _print_untimed(
        "Timed without DuckDB, so not checked",
        {each.name: each.peer_fault.split(":")[0] for each in findings if not each.checked_rows},
    )
    _print_findings(
        "Compared on fewer rows, and left out of the means",
        sorted((each for each in findings if each.checked_ratio), key=lambda each: each.checked_ratio),
    )
    _print_findings("The slowest beside DuckDB", timed[:num_worst])
    _print_findings(
        f"Over {MOST_GROWTH} times as long as on a tenth of the rows",
        sorted((each for each in findings if each.growth > MOST_GROWTH), key=lambda each: -each.growth),
    )
    _print_findings("Failed or wrong", [finding for finding in findings if finding.fault])
    _print_means(timed)
