"""Times Quern beside DuckDB, Polars and DataFusion, and checks every answer against DuckDB's.

The package itself imports no engine. Each runs in a child process (`quern_bench.peers`), so that one's threads
and memory never count against another.
"""
