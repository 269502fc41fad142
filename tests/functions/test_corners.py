"""`scripts/bench corners` leaves nothing out, and its cases run and agree with DuckDB."""

import json
import re

import pytest

from quern_bench.corners import main, operator_cases, trial
from quern_bench.corners.case import Case
from quern_bench.corners.catalog import NO_CASE, read_catalog
from quern_bench.corners.sessions import Session, command_of
from quern_bench.corners.timing import Method, Timing
from support.shell import PROGRAM, ROOT

SHELL = ["--interfaces", "shell", "--timeout", "3600", "--quern", str(PROGRAM)]


def test_every_function_has_a_case_or_a_reason():
    with Session(command_of("shell", PROGRAM)) as shell:
        catalog = read_catalog(shell)
    assert [name for name, reason in catalog.untimed.items() if reason == NO_CASE] == []


def test_every_kind_of_node_and_join_has_a_case_or_a_reason():
    source = "".join(path.read_text() for path in (ROOT / "src" / "quern" / "plan" / "json").glob("*.cpp"))
    nodes = set(re.findall(r'node_kind<\w+>\(\s*"(\w+)"', source))
    assert nodes == operator_cases.OPERATORS.keys() | operator_cases.UNTIMED_OPERATORS.keys()
    (joins,) = re.findall(r"kJoinTypes\[\] = \{(.*?)\}", source, re.DOTALL)
    assert set(re.findall(r"\w+", joins)) == operator_cases.JOINS.keys()


def test_the_cases_give_duckdbs_answers(capsys):
    """A new function that does not take the usual arguments of its family fails here: see corners/calls.py."""
    options = ["--rows", "200", "--variants", "nulls", "--threads", "1", "--repeats", "1"]
    if main([*options, "--no-retries", *SHELL]) != 0:
        pytest.fail(capsys.readouterr().out.partition("## Failed or wrong")[2])


def test_first_and_last_are_checked_on_several_threads(capsys):
    options = ["--only", r"^(first|last)\(n\)( by .*)?$", "--rows", "300000", "--variants", "nulls", "--threads", "2"]
    assert main([*options, "--repeats", "1", "--no-retries", *SHELL]) == 0, capsys.readouterr().out


def test_a_run_goes_on_from_its_record(tmp_path, capsys):
    path = tmp_path / "record.jsonl"
    options = ["--rows", "200", "--variants", "plain", "--record", str(path), *SHELL]
    main([*options, "--only", "^sqrt"])
    main([*options, "--only", "^(sqrt|cbrt)", "--minutes", "0"])
    assert capsys.readouterr().out.endswith("left for another run: 1\n")
    main([*options, "--only", "^(sqrt|cbrt)"])
    assert [json.loads(line)["name"] for line in path.read_text().splitlines()[1:]] == ["sqrt(x)", "cbrt(x)"]
    assert "| 200 | shell | all | 2 |" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="holds timings of"):
        main([*options, "--repeats", "7"])


def run_trial(monkeypatch, seconds, wrong=""):
    """The sessions are names such as `duckdb 100`, and `seconds` lists the times that each is to take."""
    timed = []

    def time_case(session, *_):
        timed.append(session)
        times = seconds.get(session, [0.001])
        return Timing(times.pop(0) if len(times) > 1 else times[0], "2" if session == wrong else "1")

    monkeypatch.setattr(trial, "time_case", time_case)
    monkeypatch.setattr(trial, "sample_case", lambda *_: "")
    monkeypatch.setattr(trial, "SECONDS_FOR_RETRIES", float("inf"))
    sizes = [trial.Size(rows, f"duckdb {rows}", {"shell": f"quern {rows}"}) for rows in (1, 10, 100)]
    method = Method(repeats=1, counts_cpu=False, patience=5, retries=True)
    (finding,) = trial.Trial(Case("group", "name", ""), "plain", sizes, method).run()
    return finding, timed


def test_duckdb_is_spared_only_what_it_would_lose_by_far(monkeypatch):
    slow = {"duckdb 1": [0.1], "duckdb 10": [1], "duckdb 100": [10], "quern 10": [0.25]}
    finding, timed = run_trial(monkeypatch, {**slow, "quern 100": [2]})
    assert (finding.ratio, finding.checked_rows, finding.checked_ratio, "duckdb 100" in timed) == (0, 10, 4, False)
    assert run_trial(monkeypatch, {**slow, "quern 100": [2]}, wrong="quern 10")[0].fault.startswith("on 10 rows")
    assert run_trial(monkeypatch, {**slow, "quern 100": [2.5]})[0].ratio == 4


def test_a_loss_is_timed_again_on_both_engines(monkeypatch):
    finding, timed = run_trial(monkeypatch, {"duckdb 100": [0.005, 0.004], "quern 100": [0.009, 0.002]})
    assert (finding.ratio, timed.count("duckdb 100"), timed.count("quern 100")) == (2, 2, 2)
    finding, timed = run_trial(monkeypatch, {"duckdb 100": [0.001], "quern 100": [0.002]})
    assert (finding.ratio, timed.count("duckdb 100"), timed.count("quern 100")) == (0.5, 4, 4)
