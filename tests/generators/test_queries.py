from generators.queries import Comparison


def test_random_queries_give_the_rows_of_duckdb():
    comparison = Comparison()
    for seed in range(200):
        report = comparison.check(seed)
        assert report is None, report
    assert comparison.num_compared > 150
