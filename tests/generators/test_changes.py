import pytest

from generators.changes import difference


@pytest.mark.parametrize("seed", range(6))
def test_random_changes_leave_the_rows_of_duckdb(seed):
    report = difference(seed)
    assert report is None, report
