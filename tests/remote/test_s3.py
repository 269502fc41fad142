"""S3, against MinIO, which checks signatures. A proxy in between makes the faults."""

import os
import re
import threading

import pyarrow.csv
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

from quern_bench.s3_server import KEY_ID, REGION, SECRET, minio
from remote.servers import Reply, forward
from support.examples import examples_of
from support.shell import ROOT

pytestmark = pytest.mark.skipif(not os.environ.get("QUERN_MINIO"), reason="QUERN_MINIO names no MinIO program")


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with minio(tmp_path_factory.mktemp("minio")) as started:
        yield started


@pytest.fixture(autouse=True)
def store(port, server, monkeypatch, own_environment):
    """pyarrow's client. Quern reaches the same store through `server`."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    address = {"endpoint_override": f"127.0.0.1:{port}", "scheme": "http", "region": REGION}
    client = pyarrow.fs.S3FileSystem(access_key=KEY_ID, secret_key=SECRET, allow_bucket_creation=True, **address)
    client.create_dir("bucket")
    server.answer = lambda request: forward(request, port)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.address}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_REGION", REGION)
    return client


def put(store, key, data):
    with store.open_output_stream(f"bucket/{key}") as stream:
        stream.write(data)


def test_keys_stay_text(quern, store):
    names = sorted(["a b", "x=1", "p+q", "größe", "100%25", "r&s<t>", "what?", "#1", "q'uote", "[x]"])
    for name in names:
        put(store, f"odd dir+/{name}.csv", b"n\n1\n")
    urls = [f"s3://bucket/odd dir+/{name}.csv" for name in names]
    found = quern.rows("SELECT filename FROM read_csv('s3://bucket/odd dir+/*.csv', filename = true)")
    assert found == [(url,) for url in sorted(urls)]
    for url in urls:
        assert quern.rows("FROM '{}'".format(url.replace("'", "''"))) == [("1",)]


def test_folders_and_globs(quern, store, parquet_bytes):
    for key in ("set/y=1/a.parquet", "set/y=2/a.parquet", "set/y=2/.hidden.parquet", "set-other/y=3/a.parquet"):
        put(store, key, parquet_bytes)
    for path in ("set", "set/", "set/*/*.parquet", "set/**", "se[t]/**/a.*"):
        query = f"SELECT y, count(text) FROM read_parquet('s3://bucket/{path}') GROUP BY y ORDER BY y"
        assert quern.rows(query) == [("1", "200000"), ("2", "200000")]
    assert "No files found" in quern.error("FROM 's3://bucket/set/*.parquet'")
    assert "NoSuchBucket" in quern.error("FROM 's3://absent/a.parquet'")


def test_more_keys_than_a_page_of_a_listing(quern):
    quern.csv("COPY (SELECT range AS k, 1 AS n FROM range(1010)) TO 's3://bucket/many' (FORMAT csv, PARTITION_BY k)")
    assert quern.rows("SELECT count(*), count(DISTINCT file) FROM glob('s3://bucket/many/**')") == [("1010", "1010")]


def test_large_write_goes_in_parts(quern, store, server):
    quern.csv("COPY (SELECT range AS id, hash(range) AS h FROM range(1500000)) TO 's3://bucket/large.parquet'")
    assert sum(request.method == "PUT" for request in server.requests) > 1
    assert pq.read_table("bucket/large.parquet", filesystem=store)["id"].to_pylist() == list(range(1500000))


def test_writing_to_a_folder(quern):
    copy = "COPY (SELECT {} AS k, {} AS n) TO 's3://bucket/out' (FORMAT parquet, PARTITION_BY k{});"
    read = "SELECT k, n FROM 's3://bucket/out/**/*.parquet' ORDER BY ALL"
    quern.csv(copy.format(1, 10, ""))
    assert "not empty" in quern.error(copy.format(2, 20, ""))
    appends = copy.format(1, 11, ", APPEND") + copy.format(2, 20, ", APPEND")
    assert quern.rows(appends + read) == [("1", "10"), ("1", "11"), ("2", "20")]
    assert quern.rows(copy.format(1, 12, ", OVERWRITE") + read) == [("1", "12"), ("2", "20")]


def test_failed_write_is_aborted_and_leaves_the_old_object(quern, server, port, tmp_path):
    quern.csv("COPY (SELECT 1 AS n) TO 's3://bucket/kept.csv'")
    server.answer = lambda request: Reply(403) if request.method == "PUT" else forward(request, port)
    assert "403" in quern.error("SET temp_directory = 'temp'; COPY (SELECT 2 AS n) TO 's3://bucket/kept.csv'")
    assert server.requests[-1].method == "DELETE"
    assert not list((tmp_path / "temp").iterdir())
    assert quern.rows("FROM 's3://bucket/kept.csv'") == [("1",)]


def test_throttling_is_retried(quern, server, port):
    server.answer = lambda request: Reply(503) if len(server.requests) % 2 else forward(request, port)
    assert quern.rows("COPY (SELECT 5 AS n) TO 's3://bucket/slow.csv'; FROM 's3://bucket/slo*.csv'") == [("5",)]


def test_timeout_aborts_an_upload_that_stalls(quern, server, port):
    released = threading.Event()
    server.answer = lambda request: released.wait() if request.method == "PUT" else forward(request, port)
    try:
        assert "statement_timeout" in quern.error(
            "SET statement_timeout = 2000; COPY (SELECT 1) TO 's3://bucket/never.csv'"
        )
    finally:
        released.set()
    assert server.requests[-1].method == "DELETE"


def test_examples_of_the_manual(quern, store, parquet_bytes):
    put(store, "trips/year=2026/a.parquet", parquet_bytes)
    examples = examples_of(ROOT / "docs" / "remote-files.md", "text")[0]
    read, write = (line for line in examples.splitlines() if "s3://" in line)
    script = f"CREATE TABLE trips AS {read} {write.replace('/out', '/manual')}"
    assert quern.rows(script + "SELECT year, count(*) FROM read_parquet('s3://bucket/manual') GROUP BY 1") == [
        ("2026", "200000")
    ]


def test_accounts(quern, store, monkeypatch, tmp_path):
    put(store, "private.csv", b"n\n1\n")
    query = "FROM 's3://bucket/private.csv';"
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert re.search("(?s)AccessDenied.*CREATE SECRET", quern.error(query))

    keys = f"SET s3_access_key_id = '{KEY_ID}'; SET s3_secret_access_key = '{{}}';"
    message = quern.error(keys.format("wrong-secret") + query)
    assert "SignatureDoesNotMatch" in message and "wrong-secret" not in message
    assert SECRET not in quern.csv(keys.format(SECRET) + query + "FROM quern_settings()")

    (tmp_path / ".aws").mkdir()
    profile = (
        f"[default]\naws_access_key_id=other\n[work]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    )
    (tmp_path / ".aws" / "credentials").write_text(profile)
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.delenv("AWS_REGION")  # The server's refusal names the right one.
    assert quern.rows(query) == [("1",)]


def test_a_secret_writes_and_lists_its_scope(quern, server, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    script = f"""CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', ENDPOINT '{server.address}',
                                USE_SSL false, URL_STYLE 'path', SCOPE 's3://bucket/scoped');
        COPY (SELECT range AS k, 7 AS n FROM range(3)) TO 's3://bucket/scoped' (PARTITION_BY k, FILENAME_PATTERN 'p');
        SELECT filename, n FROM 's3://bucket/scoped/k={{0,2}}/*.csv'"""
    assert quern.rows(script) == [(f"s3://bucket/scoped/k={k}/p0.csv", "7") for k in (0, 2)]
    plain = script.replace("scoped", "named").replace("*.csv", "p0.csv")
    assert quern.rows(plain) == [(f"s3://bucket/named/k={k}/p0.csv", "7") for k in (0, 2)]


def test_the_first_request_brings_the_footer(quern, store, server, parquet_bytes):
    put(store, "footer.parquet", parquet_bytes)
    put(store, "nothing.txt", b"")
    assert quern.rows("SELECT count(*) FROM 's3://bucket/footer.parquet'") == [("200000",)]
    assert len(server.requests) == 1
    assert quern.rows("SELECT size FROM read_text('s3://bucket/nothing.txt')") == [("0",)]


def test_folders_are_listed_together_and_by_each_statement(quern, store, server, port):
    """The server lists one folder only once the other has been asked for too."""
    asked = {name: threading.Event() for name in ("left", "right")}
    for name in asked:
        put(store, f"{name}/1.csv", b"n\n1\n")
    views = "CREATE VIEW l AS FROM 's3://bucket/left/*.csv'; CREATE VIEW r AS FROM read_csv('s3://bucket/right/');"

    def answer(request):
        if "list-type" in request.path and any(earlier.method == "PUT" for earlier in server.requests):
            asked["left" if "left" in request.path else "right"].set()
            if not all(each.wait(60) for each in asked.values()):
                return Reply(403)
        return forward(request, port)

    server.answer = answer
    query = "SELECT count(*) FROM l, r;"
    assert quern.rows(f"{views} {query} COPY (SELECT 2 AS n) TO 's3://bucket/left/2.csv'; {query}") == [("1",), ("2",)]
    assert sum("list-type" in request.path for request in server.requests) == 8  # The last query starts twice.


@pytest.mark.parametrize("name", ["glob/*.csv", "slash/", "bare"])
def test_a_query_reads_while_its_folder_is_listed(quern, store, server, port, name):
    """Once the marker has been asked for, the server lists only after a file has been read."""
    file = f"{name.split('/')[0]}/1.csv"
    put(store, file, b"n\n1\n")
    has_begun, has_read = threading.Event(), threading.Event()

    def answer(request):
        if request.path.endswith("marker.csv"):
            has_begun.set()
        elif has_begun.is_set() and request.path.endswith(file):
            has_read.set()
        elif has_begun.is_set() and not has_read.wait(60):
            return Reply(403)
        return forward(request, port)

    server.answer = answer
    put(store, "marker.csv", b"n\n1\n")
    query = f"FROM read_csv('s3://bucket/{name}');"
    assert quern.rows(f"SET remote_cache_size = 0; {query} FROM 's3://bucket/marker.csv'; {query}") == [("1",)] * 3


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_each_statement_sees_the_present_folder(quern, store, server, port, ending):
    """Each request for the marker makes the next change."""
    folder = f"present-{ending}"

    def write(name, number):
        with store.open_output_stream(f"bucket/{folder}/{name}.{ending}") as stream:
            (pq.write_table if ending == "parquet" else pyarrow.csv.write_csv)(pyarrow.table({"n": [number]}), stream)

    changes = [
        lambda: write("a", 1),
        lambda: None,
        lambda: write("a", 2),
        lambda: write("b", 10),
        lambda: store.delete_file(f"bucket/{folder}/a.{ending}"),
    ]

    def answer(request):
        if "marker" in request.path:
            changes.pop(0)()
        return forward(request, port)

    server.answer = answer
    step = "SET VARIABLE v = (SELECT count(*) FROM glob('s3://bucket/marker-*'));"
    step += f"SELECT sum(n) FROM read_{ending}('s3://bucket/{folder}');"
    assert quern.rows(step * 5) == [("1",), ("1",), ("2",), ("12",), ("10",)]


def test_an_object_that_changes_during_a_read_is_an_error(quern, store, server, port, parquet_bytes):
    put(store, "changing.parquet", parquet_bytes)

    def answer(request):
        reply = forward(request, port)
        if len(server.requests) == 1:
            put(store, "changing.parquet", parquet_bytes.replace(b"row", b"ROW"))
        return reply

    server.answer = answer
    assert "changed while it was read" in quern.error("SELECT max(len(text)) FROM 's3://bucket/changing.parquet'")
