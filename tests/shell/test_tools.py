"""The project's own checks must be able to fail: the layer check, and the benchmark's comparison of answers."""

from pathlib import Path

import pytest

import check_layers
from quern_bench.answers import difference


def test_layer_check_allows_only_used_layers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"low/a.h": "", "side/b.h": "", "high/c.h": '#include "quern/low/a.h"\n#include "quern/side/b.h"\n'}
    for name, text in files.items():
        (check_layers.SOURCES / name).parent.mkdir(parents=True)
        (check_layers.SOURCES / name).write_text(text)
    allowed = check_layers.allowed_layers(
        "quern_layer(low)\nquern_layer(side)\nquern_layer(mid USES low\n PRIVATE side)\nquern_layer(high USES mid)"
    )
    assert check_layers.violations(Path("src/quern/high/c.h"), allowed) == [
        "src/quern/high/c.h:2: layer high may not include src/quern/side/b.h"
    ]


@pytest.mark.parametrize(
    ("actual", "is_right"),
    [
        ("1,a,0.5\n1,b,2.0\n2,c,\n", True),
        ("1,b,2.00\n1,a,0.5000000000001\n2,c,\n", True),  # A tie, and rounding.
        ("2,c,\n1,a,0.5\n1,b,2.0\n", False),
        ("1,a,0.5001\n1,b,2.0\n2,c,\n", False),
        ("1,a,0.5\n1,b,2.0\n2,c,0\n", False),
        ("1,a,0.5\n1,b,2.0\n", False),
    ],
)
def test_benchmark_answer_check(actual, is_right):
    sql = "SELECT k, s, x FROM (SELECT * FROM t ORDER BY s) u ORDER BY u.k ASC LIMIT 3;"
    assert (difference(sql, "k,s,x\n1,a,0.5\n1,b,2.0\n2,c,\n", "k,s,x\n" + actual) is None) == is_right
