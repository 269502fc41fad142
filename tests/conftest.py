"""Fixtures for the tests that drive the shell."""

import pytest

from support.oracle import Oracle
from support.shell import ROOT, Shell


@pytest.fixture
def quern(tmp_path):
    """The shell, running in the test's own empty folder."""
    return Shell(tmp_path)


@pytest.fixture
def duck(tmp_path, monkeypatch):
    """DuckDB, running in the same folder."""
    monkeypatch.chdir(tmp_path)
    return Oracle()


@pytest.fixture
def shared():
    """The folder of outside test files, beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
